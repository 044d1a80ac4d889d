#include "copies/apply.h"

#include <algorithm>
#include <list>
#include <set>

#include "base/paths.h"
#include "base/utf8.h"
#include "copies/copy_applier.h"
#include "copies/describe.h"
#include "copies/move_detector.h"

namespace shell_execute::copies {
namespace {

class SetApplier {
 public:
  explicit SetApplier(const ApplyRequest& request) : request_(request) {}

  Result<Applied> Run(const std::vector<Copy*>& copies) {
    for (Copy* copy : copies) NoteFailure(*copy, appliers_.emplace_back(*copy, request_, outcome_).Write());
    if (request_.selection.reviewed != nullptr) SkipUndone(*request_.selection.reviewed);
    FindUnapplied();
    const auto why_held = [this](const std::string& seen, bool is_deletion) {
      return WhyHeld(seen, is_deletion);
    };
    // A change that is taken back may be the new home of another file's content in turn.
    for (bool has_more = true; std::exchange(has_more, false);) {
      for (CopyApplier& applier : appliers_) {
        for (const std::string& path : applier.TakeBack(why_held)) {
          AddSkipped(applier.copy(), path);
          has_more = true;
        }
      }
    }
    for (CopyApplier& applier : appliers_) NoteFailure(applier.copy(), applier.Finish(why_held));

    // Once anything is applied, the caller must learn what, so a failure is then only listed as skipped.
    if (!failure_.ok() && outcome_.applied.empty() && outcome_.refs.empty()) return failure_.error();
    std::ranges::sort(outcome_.applied);
    std::ranges::sort(outcome_.changes.changed);
    std::ranges::stable_sort(outcome_.skipped, {}, &Skipped::path);
    return std::move(outcome_);
  }

 private:
  void NoteFailure(const Copy& copy, const Status& status) {
    if (status.ok()) return;
    if (failure_.ok()) failure_ = status;
    skipped_path_ = copy.wanted().destination;
    outcome_.skipped.push_back({skipped_path_, "failed", status.error().message});
  }

  [[nodiscard]] bool IsAsReviewed(const std::string& seen, std::string_view digest) const {
    const Copy* innermost = nullptr;
    for (const CopyApplier& applier : appliers_) {
      if (IsWithin(seen, applier.copy().wanted().destination)) innermost = &applier.copy();
    }
    if (innermost == nullptr) return false;
    const std::string path(RelativeTo(seen, innermost->wanted().destination));
    return StillHasDigest(*innermost, innermost->single_file() ? kSingleName : path, digest);
  }

  // Reports as stale the reviewed changes that have since been reverted in the copy. A change that the copy
  // still has, but that is no longer pending, was applied earlier and is not reported.
  void SkipUndone(const Diff& reviewed) {
    std::set<std::string> handled;
    for (const Skipped& skipped : outcome_.skipped) handled.insert(skipped.path);
    for (const CopyApplier& applier : appliers_) {
      for (const auto& [path, entry] : applier.pending()) handled.insert(applier.copy().InJail(path));
    }
    const auto& chosen = request_.selection.paths;
    for (const auto& [seen, digest] : reviewed.digests) {
      if (handled.contains(seen) || (chosen && !IsWithinAny(seen, *chosen))) continue;
      if (IsRefsDigest(digest) || IsAsReviewed(seen, digest)) continue;
      outcome_.skipped.push_back({seen, "stale", "the copy no longer has this change"});
      if (digest != kDeletedDigest) skipped_path_ = seen;
    }
  }

  void FindUnapplied() {
    // Files are compared only if something is left unapplied, or an earlier apply may have been undone.
    const bool needs_comparing = std::ranges::any_of(appliers_, [](const CopyApplier& applier) {
      return !applier.skipped_files().empty() || !applier.unchosen_files().empty() ||
             !applier.skipped_stash().empty() || applier.was_applied_earlier();
    });
    for (const CopyApplier& applier : appliers_) {
      if (!applier.opaque_path().empty()) skipped_path_ = applier.opaque_path();
      if (!applier.skipped_stash().empty()) skipped_stash_ = applier.skipped_stash();
      for (const auto& [path, entry] : applier.pending()) {
        if (needs_comparing && applier.copy().OriginalAt(path).has_content())
          moves_.AddReplaced(applier.copy(), path, entry);
      }
    }
    if (moves_.HasLosses()) FindReverted();
    for (const CopyApplier& applier : appliers_) {
      for (const std::string& path : applier.unchosen_files()) moves_.AddUnapplied(applier.copy(), path);
      for (const std::string& path : applier.skipped_files()) AddSkipped(applier.copy(), path);
    }
  }

  void FindReverted() {
    for (CopyApplier& applier : appliers_) {
      const Copy& copy = applier.copy();
      NoteFailure(copy, applier.ForEachReverted([&](const std::string& path, const TreeNode& on_host) {
        moves_.AddReverted(copy, path, on_host);
        reverted_.insert(copy.InJail(path));
      }));
    }
  }

  void AddSkipped(const Copy& copy, const std::string& path) {
    moves_.AddUnapplied(copy, path);
    if (skipped_path_.empty()) skipped_path_ = copy.InJail(path);
  }

  [[nodiscard]] std::string WhyHeld(const std::string& seen, bool is_deletion) const {
    if (const std::string home = moves_.NewHomeOf(seen); !home.empty()) {
      return "its content has moved to " + Quoted(home) +
             (reverted_.contains(home) ? ", which was undone or changed on the host after it was applied; "
                                         "restore that on the host, or delete it in the copy too"
                                       : ", which is not applied; apply or discard that too");
    }
    // A stash holds what files had before git overwrote them.
    const std::string& blocker = is_deletion ? skipped_path_ : skipped_stash_;
    if (blocker.empty()) return "";
    return "its content may have moved to " + Quoted(blocker) +
           ", which is not applied; apply or discard that first";
  }

  const ApplyRequest& request_;
  Applied outcome_;
  std::list<CopyApplier> appliers_;
  Status failure_ = Ok();
  MoveDetector moves_;
  std::set<std::string> reverted_;
  std::string skipped_path_;  // One of the skipped paths that have new content, if there are any.
  std::string skipped_stash_;
};

}  // namespace

Result<Applied> ApplyCopies(const std::vector<Copy*>& copies, const ApplyRequest& request) {
  return SetApplier(request).Run(copies);
}

}  // namespace shell_execute::copies
