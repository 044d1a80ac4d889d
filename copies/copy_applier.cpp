#include "copies/copy_applier.h"

#include <algorithm>

#include "base/paths.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utf8.h"
#include "copies/describe.h"
#include "copies/git_import.h"
#include "copies/pack.h"

namespace shell_execute::copies {
namespace {

constexpr const char* kProtectedMessage = "the host runs or trusts it, so commands may not change it";
constexpr const char* kStaleMessage = "it was changed in the copy after the review";

// The entry's fingerprint is taken after the content is read, so a concurrent write shows as a change.
Result<ManifestEntry> PackNode(const TreeNode& node, PackWriter& pack) {
  if (!node.entry.has_content()) return ManifestEntry{};
  ManifestEntry entry = node.entry;
  ASSIGN_OR_RETURN(entry.offset, node.file.valid() ? pack.Append(node.span()) : pack.Append(node.target));
  if (struct stat status{}; ::fstat(node.file.get(), &status) == 0)
    entry.fingerprint = EntryOf(status).fingerprint;
  return entry;
}

// The path, at or above `path`, at which the journal has a file or a link. Empty if there is none.
std::string_view WrittenAtOrAbove(const Manifest& journal, std::string_view path) {
  for (; !path.empty(); path = FolderOf(path)) {
    const auto found = journal.entries.find(path);
    if (found != journal.entries.end() && found->second.has_content()) break;
  }
  return path;
}

// Whether a deleted file must go first, because a folder takes its place or a file takes that of its folder.
bool IsInTheWay(const Manifest& journal, const std::string& path) {
  const auto next = journal.entries.lower_bound(path + '/');
  return (next != journal.entries.end() && IsAtOrBelow(next->first, path)) ||
         !WrittenAtOrAbove(journal, path).empty();
}

// Where the host's old file waits: beside its name, unless its folder has to make way for a file.
std::string_view AsideFolderOf(const Manifest& journal, std::string_view path) {
  const std::string_view written = WrittenAtOrAbove(journal, path);
  return FolderOf(written.empty() ? path : written);
}

}  // namespace

CopyApplier::CopyApplier(Copy& copy, const ApplyRequest& request, Applied& outcome)
    : copy_(copy),
      request_(request),
      outcome_(outcome),
      scope_(copy, request.selection.paths),
      host_(copy, request.protected_on_host, request.before_change) {}

void CopyApplier::Skip(const std::string& path, std::string reason, std::string message) {
  outcome_.skipped.push_back({copy_.InJail(path), std::move(reason), std::move(message)});
}

void CopyApplier::SkipFile(const std::string& path, std::string reason, std::string message) {
  Skip(path, std::move(reason), std::move(message));
  const auto packed = pending_.find(path);
  if (packed == pending_.end() ? HasNewContent(path) : packed->second.has_content())
    skipped_files_.push_back(path);
  made_.erase(path);
  pending_.erase(path);
}

bool CopyApplier::HasNewContent(const std::string& path) const {
  const Result<TreeNode> node = TreeNode::OpenBelow(copy_.tree(), path);
  return !node.ok() || node->entry.has_content();
}

Status CopyApplier::Choose() {
  ASSIGN_OR_RETURN(scan_, Scan(copy_));
  for (const Skipped& one : scan_.unreadable) {
    if (scope_.Has(one.path) || scope_.LiesBelow(one.path)) Skip(one.path, "failed", one.message);
    opaque_path_ = copy_.InJail(one.path);
  }
  for (const auto& [path, original] : copy_.originals()) {
    if (copy_.WasApplied(original) && !std::ranges::binary_search(scan_.changed, path))
      applied_earlier_.push_back(path);
  }
  std::erase_if(scan_.changed, [&](const std::string& path) {
    if (!scope_.Has(path) && HasNewContent(path)) unchosen_files_.push_back(path);
    return !scope_.Has(path);
  });
  std::erase_if(scan_.repositories, [&](const CopiedRepository& one) { return !scope_.Has(one.dot_git()); });
  return Ok();
}

Status CopyApplier::Write() {
  RETURN_IF_ERROR(Choose());
  if (scope_.empty()) return Ok();
  ASSIGN_OR_RETURN(const std::optional<Manifest> interrupted, copy_.LoadJournal());
  if (scan_.changed.empty() && scan_.repositories.empty() && !interrupted) return Ok();
  RETURN_IF_ERROR(host_.Open());
  if (interrupted) RETURN_IF_ERROR(RunAs(copy_.user(), [&] { return Recover(*interrupted); }));
  copy_.RemoveJournal();

  has_journal_ = true;
  pack_in_use_ = copy_.pack_size();
  Status done = PackChanges();
  if (done.ok() && !journal_.entries.empty()) {
    done = copy_.SaveJournal(journal_);
    if (done.ok())
      done = RunAs(
          copy_.user(), [&] { return WriteFiles(); }, Privilege::kChown);
  }
  if (!done.ok()) return CloseJournal(done);
  ImportRepositories();
  return Ok();
}

Status CopyApplier::PackChanges() {
  journal_ = {.name = RandomHex(8), .single_file = copy_.single_file()};
  PackWriter pack(copy_.pack(), copy_.pack_size());
  for (const std::string& path : scan_.changed) {
    if (host_.IsProtected(path)) {
      SkipFile(path, "protected", kProtectedMessage);
      continue;
    }
    const Result<TreeNode> node = TreeNode::OpenBelow(copy_.tree(), path);
    if (!node.ok()) {
      SkipFile(path, "failed", node.error().message);
      continue;
    }
    ASSIGN_OR_RETURN(ManifestEntry entry, PackNode(*node, pack));
    if (!entry.has_content() && !copy_.OriginalAt(path).has_content()) {
      // A running command has just renamed or removed it, and the scan may have missed its new name.
      opaque_path_ = copy_.InJail(path);
      continue;
    }
    if (request_.protected_names &&
        request_.protected_names(copy_.OnHost(path), entry.kind == EntryKind::kLink)) {
      SkipFile(path, "protected",
               "the host runs it or what it names; to apply it, add it to workspace.unprotect in the policy");
      continue;
    }
    if (const Diff* reviewed = request_.selection.reviewed; reviewed != nullptr) {
      const auto digest = reviewed->digests.find(copy_.InJail(path));
      RETURN_IF_ERROR(pack.Finish());
      ASSIGN_OR_RETURN(const bool seen, digest == reviewed->digests.end()
                                            ? false
                                            : HasDigest(entry, copy_.pack(), digest->second));
      if (!seen) {
        SkipFile(path, "stale", kStaleMessage);
        continue;
      }
    }
    entry.fingerprint = {};
    journal_.entries[path] = entry;
  }
  return pack.Finish();
}

HostFile CopyApplier::FileAt(int folder, int aside_folder, const std::string& path,
                             const Manifest& journal) const {
  return {folder,
          aside_folder,
          std::string(BaseName(copy_.OnHost(path))),
          Sha256Hex(journal.name + path).substr(0, 16),
          copy_.OriginalAt(path),
          journal.entries.at(path),
          copy_.pack()};
}

Result<bool> CopyApplier::Settle(const std::string& path, const Manifest& journal, Settling how) {
  const UniqueFd aside_folder = host_.Folder(AsideFolderOf(journal, path));
  UniqueFd folder = host_.Folder(FolderOf(path));
  if (!folder.valid() && how != Settling::kCommit && FileAt(-1, aside_folder.get(), path, journal).HasAside())
    folder = host_.MakeFolder(FolderOf(path));
  return aside_folder.valid() ? FileAt(folder.get(), aside_folder.get(), path, journal).Settle(how) : true;
}

Status CopyApplier::Recover(const Manifest& interrupted) {
  if (interrupted.single_file != copy_.single_file()) return Ok();
  for (const auto& [path, entry] : interrupted.entries) {
    if (path.empty() || host_.IsProtected(path)) continue;
    const Result<bool> settled = Settle(path, interrupted, Settling::kRecover);
    if (settled.ok()) continue;
    SkipFile(path, "conflict", settled.error().message);
    std::erase(scan_.changed, path);
  }
  return Ok();
}

Status CopyApplier::WriteFiles() {
  pending_ = journal_.entries;
  for (const auto& [path, entry] : journal_.entries) {
    if (!entry.has_content() && IsInTheWay(journal_, path)) ChangeOne(path);
  }
  for (auto deepest = scan_.gone_folders.rbegin(); deepest != scan_.gone_folders.rend(); ++deepest) {
    if (!WrittenAtOrAbove(journal_, *deepest).empty()) (void)host_.RemoveFolder(*deepest);
  }
  for (const auto& [path, entry] : journal_.entries) {
    if (entry.has_content()) ChangeOne(path);
  }
  host_.RemoveUnusedFolders();
  return Ok();
}

Status CopyApplier::Announce(const std::string& path, const HostFile& file) const {
  if (const Status kept = host_.AnnounceChange(path); !kept.ok())
    return Error{"the host's file cannot be kept for undo: " + kept.error().message};
  // Beside a single file, the temporary files are outside what undo covers.
  if (copy_.single_file()) return Ok();
  // With these, undoing a killed apply removes the temporary files too. They are no reason to skip a change.
  const bool writes = journal_.entries.at(path).has_content();
  if (writes) (void)host_.AnnounceChange(Below(FolderOf(path), file.draft()));
  if (copy_.OriginalAt(path).has_content())
    (void)host_.AnnounceChange(Below(AsideFolderOf(journal_, path), file.aside()));
  return Ok();
}

void CopyApplier::ChangeOne(const std::string& path, const std::string& why_held) {
  const bool writes = journal_.entries.at(path).has_content();
  const UniqueFd aside_folder = writes ? UniqueFd() : host_.Folder(AsideFolderOf(journal_, path));
  const bool adds = !copy_.OriginalAt(path).has_content();
  const UniqueFd folder = adds ? host_.MakeFolder(FolderOf(path)) : host_.Folder(FolderOf(path));
  const int failure = errno;
  const bool gone = failure == ENOENT || failure == ENOTDIR;
  if (folder.valid()) {
    HostFile file = FileAt(folder.get(), (writes ? folder : aside_folder).get(), path, journal_);
    if (auto skipped = file.Change(copy_.user(), why_held, [&] { return Announce(path, file); }))
      return SkipFile(path, std::move(skipped->reason), std::move(skipped->message));
  } else if (failure == ELOOP && (writes || !IsBelowWantedLink(path))) {
    return SkipFile(path, "link", "a folder above it is a symbolic link on the host");
  } else if (gone && writes) {
    return SkipFile(path, "conflict", "the host has no such folder");
  } else if (!gone && failure != ELOOP) {
    return SkipFile(path, "failed", SystemError("cannot write", failure).message);
  }
  made_.insert(path);
}

// This happens after an apply was killed just after it replaced the file's folder with a link.
bool CopyApplier::IsBelowWantedLink(std::string_view path) const {
  const auto wanted = journal_.entries.find(WrittenAtOrAbove(journal_, path));
  if (wanted == journal_.entries.end() || wanted->second.kind != EntryKind::kLink) return false;
  const Result<TreeNode> present = TreeNode::OpenBelow(host_.top(), wanted->first);
  const Result<bool> same = present.ok() ? present->Matches(wanted->second, copy_.pack()) : false;
  return same.ok() && *same;
}

void CopyApplier::ImportRepositories() {
  for (const CopiedRepository& repository : scan_.repositories) {
    std::optional<Skipped> skipped = ImportRepository(repository);
    if (!skipped) {
      imported_.push_back(repository);
      outcome_.changes.changed.push_back(copy_.InJail(repository.dot_git()));
      continue;
    }
    Skip(repository.dot_git(), std::move(skipped->reason), std::move(skipped->message));
    opaque_path_ = copy_.InJail(repository.dot_git());
    if (std::ranges::any_of(repository.changed,
                            [](const auto& ref) { return ref.first.starts_with(kStashPrefix); }))
      skipped_stash_ = opaque_path_;
  }
}

std::optional<Skipped> CopyApplier::ImportRepository(const CopiedRepository& repository) {
  if (!repository.error.empty()) return Skipped{.reason = "failed", .message = repository.error};
  // A submodule's .git is a file, which is protected only so that it cannot be pointed elsewhere.
  const Result<TreeNode> on_host = TreeNode::OpenBelow(host_.top(), repository.dot_git());
  const bool is_pointer = on_host.ok() && on_host->entry.kind == EntryKind::kFile;
  if (host_.IsWithinProtected(is_pointer ? repository.path : Below(repository.dot_git(), "refs")))
    return Skipped{.reason = "protected", .message = kProtectedMessage};
  if (const Diff* reviewed = request_.selection.reviewed; reviewed != nullptr) {
    const auto digest = reviewed->digests.find(copy_.InJail(repository.dot_git()));
    if (digest == reviewed->digests.end() || digest->second != repository.Digest())
      return Skipped{.reason = "stale", .message = kStaleMessage};
  }
  const auto import = [&]() -> Status {
    if (!host_.MakeFolder(repository.path).valid()) return SystemError("cannot open its folder on the host");
    ASSIGN_OR_RETURN(const std::vector<AppliedRef> refs, ImportRefs(request_.git, copy_, repository));
    outcome_.refs.insert(outcome_.refs.end(), refs.begin(), refs.end());
    return Ok();
  };
  const Status imported = RunAs(copy_.user(), import, Privilege::kNoneEvenAfterExec);
  if (imported.ok()) return std::nullopt;
  return Skipped{.reason = imported.error().number == ELOOP ? "link" : "failed",
                 .message = imported.error().message};
}

Status CopyApplier::ForEachReverted(const std::function<void(const std::string&, const TreeNode&)>& visit) {
  if (applied_earlier_.empty()) return Ok();
  // If the folder cannot be opened, none of its files can be read below.
  if (host_.top() < 0) (void)host_.Open();
  return RunAs(copy_.user(), [&] {
    const TreeNode absent;
    for (const std::string& path : applied_earlier_) {
      const Result<TreeNode> on_host = host_.FileAt(path);
      const Result<bool> same = on_host.ok() ? on_host->Matches(copy_.OriginalAt(path), copy_.pack()) : false;
      if (!same.ok() || !*same) visit(path, on_host.ok() ? *on_host : absent);
    }
    return Ok();
  });
}

std::vector<std::string> CopyApplier::TakeBack(const WhyHeld& why_held) {
  const size_t skipped_before = skipped_files_.size();
  for (const std::string& path : std::set(made_)) {
    const std::string why = why_held(copy_.InJail(path), !pending_.at(path).has_content());
    if (why.empty()) continue;
    const Status settled = RunAs(copy_.user(), [&]() -> Status {
      ASSIGN_OR_RETURN(const bool stands, Settle(path, journal_, Settling::kTakeBack));
      if (!stands) SkipFile(path, "held", why);
      return Ok();
    });
    if (!settled.ok()) SkipFile(path, "held", why + "; " + settled.error().message);
  }
  return {skipped_files_.begin() + static_cast<ptrdiff_t>(skipped_before), skipped_files_.end()};
}

Status CopyApplier::Finish(const WhyHeld& why_held) {
  if (!has_journal_) return Ok();
  // On a failure the journal stays, so that the next apply finds the host's old files.
  RETURN_IF_ERROR(RunAs(copy_.user(), [&] { return FinishOnHost(why_held); }));
  Status done = made_.empty() ? Ok() : copy_.SaveManifest();
  if (done.ok()) done = RecordRefs(copy_, imported_);
  return CloseJournal(done);
}

Status CopyApplier::FinishOnHost(const WhyHeld& why_held) {
  for (const auto& [path, entry] : journal_.entries) {
    if (pending_.contains(path) && !made_.contains(path))
      ChangeOne(path, why_held(copy_.InJail(path), /*is_deletion=*/true));
  }
  for (const std::string& path : std::set(made_)) {
    const Result<bool> stands = Settle(path, journal_, Settling::kCommit);
    if (!stands.ok() || !*stands)
      SkipFile(path, "conflict", stands.ok() ? kChangedJustNow : stands.error().message);
  }
  // A deletion drops the originals below its path, so it must be recorded before what has taken its place.
  for (const bool writes : {false, true}) {
    for (const auto& [path, entry] : pending_) {
      if (entry.has_content() != writes) continue;
      Changes& changes = outcome_.changes;
      (!writes                                ? changes.deleted
       : copy_.OriginalAt(path).has_content() ? changes.changed
                                              : changes.added)
          .push_back(copy_.InJail(path));
      copy_.SetOriginal(path, entry);
      outcome_.applied.push_back(copy_.InJail(path));
      pack_in_use_ = std::max(pack_in_use_, entry.offset + entry.size);
    }
  }
  RemoveEmptiedFolders();
  return Ok();
}

// Removes the host folders that are gone from the copy, if this apply touches the deleted subtree that they
// are in.
void CopyApplier::RemoveEmptiedFolders() {
  const std::vector<std::string>& gone = scan_.gone_folders;
  const auto topmost = [&](std::string_view path) {
    while (std::ranges::binary_search(gone, FolderOf(path))) path = FolderOf(path);
    return path;
  };
  std::set<std::string_view> affected;
  for (const auto& [path, entry] : pending_) affected.insert(topmost(path));
  for (auto deepest = gone.rbegin(); deepest != gone.rend(); ++deepest) {
    const std::string& path = *deepest;
    if (!affected.contains(topmost(path)) || host_.IsProtected(path) || !host_.RemoveFolder(path)) continue;
    const auto next = copy_.originals().lower_bound(path + '/');
    if (next == copy_.originals().end() || !IsAtOrBelow(next->first, path)) copy_.SetOriginal(path, {});
  }
}

Status CopyApplier::CloseJournal(Status done) {
  has_journal_ = false;
  copy_.RemoveJournal();
  if (::ftruncate(copy_.pack(), static_cast<off_t>(pack_in_use_)) != 0) return SystemError("cannot write");
  if (done.ok()) return done;
  return Error{(made_.empty() && imported_.empty()
                    ? "nothing of " + Quoted(copy_.wanted().destination) + " was applied"
                    : "the changes were applied, but are still listed") +
                   ": " + EscapeForDisplay(copy_.home_path()) + ": " + done.error().message,
               done.error().number};
}

}  // namespace shell_execute::copies
