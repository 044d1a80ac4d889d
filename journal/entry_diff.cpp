// WorkspaceHistory::Diff, which shows one entry as a patch.

#include <fcntl.h>

#include "base/paths.h"
#include "base/sha256.h"
#include "base/text.h"
#include "copies/acting_user.h"
#include "copies/patch.h"
#include "journal/digest.h"
#include "journal/git_folders.h"
#include "journal/history.h"

namespace shell_execute::journal {

namespace {

constexpr uint64_t kMaxShownFile = 16 << 20;
constexpr uint64_t kMaxShownInAll = 64 << 20;

copies::Revision RevisionOf(const PathState& state) {
  using enum copies::EntryKind;
  return {{.kind = S_ISREG(state.mode)   ? kFile
                   : S_ISLNK(state.mode) ? kLink
                                         : kAbsent,
           .mode = state.mode},
          state.link_target};
}

std::optional<std::string> ReadKept(const EntryFile& entry, uint64_t content) {
  const UniqueFd folder(::open(entry.folder().c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  std::optional<std::string> bytes;
  std::ignore = copies::RunAs({entry.header().uid, entry.header().gid}, [&] {
    bytes = ReadContent(folder.get(), std::to_string(content), kMaxShownFile);
    return Ok();
  });
  return bytes;
}

// One file of the patch.
struct ShownFile {
  const PathChange* change = nullptr;
  std::optional<std::string> new_bytes;  // Unset while they have not been found.
};

// The journal keeps only old content. But a file that a later entry changed is that entry's old content.
void FindInLaterEntry(const EntryFile& later, const Versions& versions,
                      std::multimap<FileVersion, ShownFile*>& wanted) {
  const Result<std::vector<PathChange>> changes = later.ReadChanges();
  if (!changes.ok()) return;
  for (const PathChange& change : *changes) {
    if (change.content == 0) continue;
    for (const FileVersion& version : versions.Of(change.before)) {
      for (auto [at, end] = wanted.equal_range(version); at != end; ++at) {
        ShownFile& file = *at->second;
        std::optional<std::string> bytes = file.new_bytes ? std::nullopt : ReadKept(later, change.content);
        const std::string& digest = file.change->digest;
        if (bytes && bytes->size() == file.change->after.size &&
            (digest.empty() || digest == Sha256Hex(*bytes)))
          file.new_bytes = std::move(bytes);
      }
    }
  }
}

}  // namespace

Result<copies::Diff> WorkspaceHistory::Diff(const std::string& id) const {
  ASSIGN_OR_RETURN(const HistoryEntry listed, Find(id));
  if (listed.state == EntryState::kRunning)
    return Error{"the command " + listed.id + " is still running", EBUSY};
  Versions versions;
  ASSIGN_OR_RETURN(const EntryFile entry, Open(listed.id, versions));
  ASSIGN_OR_RETURN(const std::vector<PathChange> changes, entry.ReadChanges());
  const EntryHeader& header = entry.header();
  copies::Diff diff{.added = listed.changes.added,
                    .changed = listed.changes.changed,
                    .deleted = listed.changes.deleted,
                    .root = workspace_};

  std::map<std::string, std::vector<ShownFile>> files;
  std::multimap<FileVersion, ShownFile*> wanted;
  Trees trees(header.trees);
  uint64_t shown_bytes = 0;
  RETURN_IF_ERROR(copies::RunAs({header.uid, header.gid}, [&] {
    for (const PathChange& change : changes) {
      const std::string& relative = change.after.exists() ? change.to : change.from;
      if (change.tree >= header.trees.size() || NamedGitFolder(header.trees[change.tree], relative)) continue;
      const std::string path = JoinPath(header.trees[change.tree].target, relative);
      const bool has_new_bytes =
          S_ISREG(change.after.mode) && (change.content != 0 || !S_ISREG(change.before.mode));
      const uint64_t size =
          std::max(change.content != 0 ? change.before.size : 0, has_new_bytes ? change.after.size : 0);
      if (size > kMaxShownFile || shown_bytes + size > kMaxShownInAll) {
        diff.omitted.push_back({path, "large",
                                "a diff shows files of up to " + FormatBytes(kMaxShownFile) + ", and " +
                                    FormatBytes(kMaxShownInAll) + " in all"});
        continue;
      }
      shown_bytes += size;
      ShownFile& file = files[path].emplace_back(ShownFile{&change, ""});
      if (!has_new_bytes) continue;
      const Result<Place> place = trees.Find(change.tree, change.to);
      file.new_bytes = place.ok() && versions.IsAsLeft(*place, change)
                           ? ReadContent(place->folder, place->name, kMaxShownFile)
                           : std::nullopt;
    }
    return Ok();
  }));
  for (auto& [path, at_path] : files) {
    for (ShownFile& file : at_path) {
      if (!file.new_bytes && !file.change->changed_since)
        wanted.emplace(FileVersion::Of(file.change->after), &file);
    }
  }
  RETURN_IF_ERROR(Scan([&](const EntryFile& later, EntryState /*state*/) {
    if (wanted.empty() || later.header().id == header.id) return false;
    FindInLaterEntry(later, versions, wanted);
    return true;
  }));

  copies::PatchWriter patch;
  for (const auto& [path, at_path] : files) {
    for (const ShownFile& file : at_path) {
      const PathChange& change = *file.change;
      copies::Revision before = RevisionOf(change.before);
      copies::Revision after = RevisionOf(change.after);
      const std::optional<std::string> old_bytes = change.content != 0 ? ReadKept(entry, change.content) : "";
      if (!old_bytes || !file.new_bytes) {
        diff.omitted.push_back({path, old_bytes ? "stale" : "unreadable",
                                old_bytes ? "it has changed since, so what the command wrote is not known"
                                          : "its old content cannot be read"});
        continue;
      }
      before.content += *old_bytes;
      after.content += *file.new_bytes;
      if (before.entry.kind == after.entry.kind && before.content == after.content &&
          before.entry.executable() == after.entry.executable())
        continue;
      const JournaledTree& tree = header.trees[change.tree];
      patch.Add(RelativeTo(path, tree.source == workspace_ ? tree.target : "/"), before, after);
    }
  }
  diff.patch = patch.Take();
  return diff;
}

}  // namespace shell_execute::journal
