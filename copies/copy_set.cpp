#include "copies/copy_set.h"

#include <fcntl.h>

#include <algorithm>
#include <list>
#include <set>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "copies/apply.h"
#include "copies/copy.h"
#include "copies/describe.h"
#include "copies/discard.h"
#include "copies/scan.h"

namespace shell_execute::copies {
namespace {

using Copies = std::vector<std::unique_ptr<Copy>>;
using ChosenPaths = std::optional<std::vector<std::string>>;

// Locks the writable copies against other processes, and reloads their manifests.
class HeldCopies {
 public:
  Status Hold(const Copies& all) {
    for (const std::unique_ptr<Copy>& copy : all) {
      if (!copy->wanted().readonly) held_.push_back(copy.get());
    }
    // Every process locks in the same order, to avoid deadlock.
    std::ranges::sort(held_, {}, &Copy::home_path);
    for (Copy* copy : held_) {
      locks_.emplace_back(copy->home());
      if (const Status fresh = copy->Refresh(); !fresh.ok()) {
        return Error{"the copy of " + Quoted(copy->wanted().name) +
                     " cannot be used: " + fresh.error().message};
      }
    }
    std::ranges::sort(held_, {}, [](const Copy* copy) { return copy->wanted().destination; });
    return Ok();
  }

  [[nodiscard]] const std::vector<Copy*>& all() const { return held_; }

 private:
  std::vector<Copy*> held_;
  std::list<FolderLock> locks_;
};

// JSON shows each byte that is not UTF-8 as U+FFFD, and callers hand such paths back. This gives the changed
// paths, and the folders above them, that are shown as `shown`.
Result<std::set<std::string>> PathsShownAs(const std::string& shown, const HeldCopies& held) {
  std::set<std::string> found;
  for (Copy* copy : held.all()) {
    ASSIGN_OR_RETURN(ScanResult scan, Scan(*copy));
    for (const Skipped& one : scan.unreadable) scan.changed.push_back(one.path);
    for (const CopiedRepository& repository : scan.repositories) scan.changed.push_back(repository.dot_git());
    for (const std::string& changed : scan.changed) {
      for (std::string seen = copy->InJail(changed); seen != "/"; seen = ParentOf(seen)) {
        if (ToValidUtf8(seen) == shown) found.insert(seen);
      }
    }
  }
  return found;
}

Result<ChosenPaths> CheckChoice(const ChosenPaths& paths, const Copies& copies, const HeldCopies& held,
                                const Diff* reviewed) {
  if (!paths) return paths;
  std::vector<std::string> checked;
  for (const std::string& given : *paths) {
    if (!given.starts_with('/') || given.find('\0') != std::string::npos) {
      return Error{Quoted(given) + " is not an absolute path; name it as the diff does", EINVAL};
    }
    const std::string path = NormalPath(given);
    std::set<std::string> meant;
    if (HasText(path, "\uFFFD")) {
      ASSIGN_OR_RETURN(meant, PathsShownAs(path, held));
    }
    if (meant.size() > static_cast<size_t>(std::ranges::count(*paths, given))) {
      return Error{Quoted(path) + " stands for " + std::to_string(meant.size()) +
                       " names that are not UTF-8; name it once for each, or name their folder",
                   EINVAL};
    }
    checked.insert(checked.end(), meant.begin(), meant.end());
    if (!meant.empty()) continue;
    if ((reviewed == nullptr || !reviewed->digests.contains(path)) &&
        std::ranges::none_of(copies, [&](const auto& copy) { return IsKnown(*copy, path); })) {
      return Error{Quoted(path) + " is not a tracked path of any copy; name it as the diff does", ENOENT};
    }
    checked.push_back(path);
  }
  return ChosenPaths(std::move(checked));
}

}  // namespace

std::vector<std::string> KeptCopies(const std::string& folder) {
  const UniqueFd opened(::open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  std::vector<std::string> names;
  for (const std::string& stored : ListSubfolders(folder)) {
    if (auto name = Copy::NameOfKept(opened.get(), stored)) names.push_back(*std::move(name));
  }
  std::ranges::sort(names);
  return names;
}

CopySet::CopySet() = default;
CopySet::~CopySet() = default;

Result<std::unique_ptr<CopySet>> CopySet::Open(CopyOptions options) {
  std::unique_ptr<CopySet> set(new CopySet);
  if (options.wanted.empty()) return set;
  RETURN_IF_ERROR(MakeFolders(options.folder, S_IRWXU));
  ASSIGN_OR_RETURN(options.folder, RealPath(options.folder));
  set->folder_ = options.folder;
  const UniqueFd folder = OpenWithoutLinks(AT_FDCWD, options.folder, O_RDONLY | O_DIRECTORY);
  if (!folder.valid()) return SystemError("cannot open " + Quoted(options.folder));
  const FolderLock lock(folder.get());
  for (const CopySpec& wanted : options.wanted) {
    if (!set->TreeOf(wanted.name).empty()) return Error{"there are two copies at " + Quoted(wanted.name)};
    ASSIGN_OR_RETURN(std::unique_ptr<Copy> copy, Copy::Open(wanted, options, folder.get()));
    set->copies_.push_back(std::move(copy));
  }
  return set;
}

std::string CopySet::TreeOf(std::string_view name) const {
  for (const std::unique_ptr<Copy>& copy : copies_) {
    if (copy->wanted().name == name) return copy->MountedPath();
  }
  return "";
}

Result<Diff> CopySet::Changes() {
  const std::lock_guard lock(mutex_);
  HeldCopies held;
  RETURN_IF_ERROR(held.Hold(copies_));
  // Without the sources, the patch is laid out as commands see the copies.
  const bool on_host =
      std::ranges::none_of(held.all(), [](const Copy* copy) { return copy->wanted().source.empty(); });
  const auto place = [&](const Copy* copy) {
    return on_host ? copy->wanted().source : copy->wanted().destination;
  };
  std::string root;
  for (const Copy* copy : held.all()) {
    const std::string folder = copy->single_file() ? ParentOf(place(copy)) : place(copy);
    if (root.empty()) root = folder;
    while (!IsWithin(folder, root) && ParentOf(root) != root) root = ParentOf(root);
  }
  Describer describer;
  for (Copy* copy : held.all())
    RETURN_IF_ERROR(describer.Add(*copy, std::string(RelativeTo(place(copy), root))));
  Diff diff = describer.Finish();
  if (on_host) diff.root = root;
  return diff;
}

Result<bool> CopySet::HasChanges() {
  const std::lock_guard lock(mutex_);
  HeldCopies held;
  RETURN_IF_ERROR(held.Hold(copies_));
  for (Copy* copy : held.all()) {
    ASSIGN_OR_RETURN(const ScanResult scan, Scan(*copy));
    if (scan.has_changes()) return true;
  }
  return false;
}

Result<Applied> CopySet::Apply(const Selection& selection, const std::vector<std::string>& protected_on_host,
                               const ProtectedNames& protected_names, const std::string& git,
                               const BeforeHostChange& before_change) {
  const std::lock_guard lock(mutex_);
  HeldCopies held;
  RETURN_IF_ERROR(held.Hold(copies_));
  ApplyRequest request{selection, protected_on_host, protected_names, git, before_change};
  ASSIGN_OR_RETURN(request.selection.paths, CheckChoice(selection.paths, copies_, held, selection.reviewed));
  request.protected_on_host.push_back(folder_);
  return ApplyCopies(held.all(), request);
}

Status CopySet::Discard(const std::optional<std::vector<std::string>>& paths) {
  const std::lock_guard lock(mutex_);
  HeldCopies held;
  RETURN_IF_ERROR(held.Hold(copies_));
  ASSIGN_OR_RETURN(const ChosenPaths chosen, CheckChoice(paths, copies_, held, nullptr));
  for (Copy* copy : held.all()) {
    if (const PathScope scope(*copy, chosen); !scope.empty()) RETURN_IF_ERROR(DiscardInCopy(*copy, scope));
  }
  return Ok();
}

}  // namespace shell_execute::copies
