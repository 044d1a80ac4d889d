#include "journal/undo.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "copies/acting_user.h"
#include "journal/host_entry.h"
#include "journal/restore.h"

namespace shell_execute::journal {

namespace {

constexpr size_t kMaxListedSkips = 1000;

// An entry that is being undone.
struct UndoTarget {
  std::string folder;
  EntryHeader header;
  EntryState state = EntryState::kDone;
  FileLock pin;  // Keeps it in the store.
};

// The targets, the killed undos of them, and what has been restored or rewritten since the oldest.
struct UndoScope {
  std::vector<UndoTarget> targets;
  std::vector<EntryHeader> killed_undos;
  Versions versions;
};

Result<UndoScope> FindScope(const WorkspaceHistory& history, const std::vector<std::string>& ids) {
  UndoScope scope;
  const std::set<std::string> wanted(ids.begin(), ids.end());
  const auto is_wanted = [&](const std::string& id) { return wanted.contains(id); };
  RETURN_IF_ERROR(history.Scan([&](const EntryFile& entry, EntryState state) {
    if (!entry.end()) return true;
    if (const auto aliases = entry.ReadAliases(); aliases.ok()) scope.versions.Add(*aliases);
    const EntryHeader& header = entry.header();
    if (is_wanted(header.id)) {
      if (FileLock pin = LockFile(entry.folder() + kEntrySuffix, LOCK_SH))
        scope.targets.push_back({entry.folder(), header, state, std::move(pin)});
    } else if (entry.end()->interrupted && !entry.end()->changes.empty() && state == EntryState::kDone &&
               std::ranges::any_of(header.undoes, is_wanted)) {
      scope.killed_undos.push_back(header);
    }
    return scope.targets.size() < wanted.size();
  }));
  if (wanted.empty() || scope.targets.size() < wanted.size())
    return Error{"nothing was changed: the command is no longer in the history, or is still running", ENOENT};
  return scope;
}

// Plans one target. Its changes are renumbered for `tree_list`, which has the trees of all targets.
class TargetPlan {
 public:
  Status Make(const UndoTarget& target, const std::vector<JournaledTree>& tree_list, Trees& trees,
              const Versions& versions) {
    ASSIGN_OR_RETURN(const EntryFile entry, EntryFile::Open(target.folder));
    ASSIGN_OR_RETURN(std::vector<PathChange> changes, entry.ReadChanges());
    const std::vector<JournaledTree>& own = target.header.trees;
    std::erase_if(changes, [&](const PathChange& change) { return change.tree >= own.size(); });
    for (PathChange& change : changes)
      change.tree = std::ranges::find(tree_list, own[change.tree]) - tree_list.begin();
    folder_.Reset(::open(target.folder.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    return copies::RunAs({target.header.uid, target.header.gid}, [&] {
      plan_.emplace(UndoPlan::Inputs{tree_list, trees, versions, folder_.get(), StartOfEntry(target.folder)},
                    std::move(changes));
      return Ok();
    });
  }

  UndoPlan& operator*() { return *plan_; }
  UndoPlan* operator->() { return &*plan_; }

 private:
  UniqueFd folder_;
  std::optional<UndoPlan> plan_;
};

Status TakeTreesAndUser(const std::vector<UndoTarget>& targets, EntryHeader& header) {
  header.uid = targets.front().header.uid;
  header.gid = targets.front().header.gid;
  header.trees.clear();
  for (const UndoTarget& target : targets) {
    if (target.header.uid != header.uid)
      return Error{"nothing was changed: these commands ran as different users, so undo them one by one",
                   EINVAL};
    for (const JournaledTree& tree : target.header.trees) {
      if (!Contains(header.trees, tree)) header.trees.push_back(tree);
    }
  }
  return Ok();
}

Result<UndoResult> UndoInTurn(const WorkspaceHistory& history, const StoreLimits& limits, EntryHeader header,
                              const UndoVeto& veto) {
  ASSIGN_OR_RETURN(UndoScope scope, FindScope(history, header.undoes));
  UndoResult result{.id = header.id, .undoes = header.undoes};
  for (EntryHeader killed : scope.killed_undos) {
    killed.undoes = {killed.id};
    killed.command = "undo(\"" + killed.id + "\")";
    killed.id = RandomHex(8);
    RETURN_IF_ERROR(UndoInTurn(history, limits, killed, veto));
  }
  if (!scope.killed_undos.empty()) {
    ASSIGN_OR_RETURN(scope, FindScope(history, header.undoes));
  }
  RETURN_IF_ERROR(TakeTreesAndUser(scope.targets, header));

  const copies::User user{header.uid, header.gid};
  ASSIGN_OR_RETURN(const std::unique_ptr<HostEntry> entry, HostEntry::Begin(history.store(), limits, header));

  UndoNotes notes;
  for (const UndoTarget& target : scope.targets) {
    TargetPlan plan;
    RETURN_IF_ERROR(plan.Make(target, header.trees, entry->trees(), scope.versions));
    ASSIGN_OR_RETURN(const std::vector<VersionAlias> restored, Restore(*plan, entry->log(), user, veto));
    scope.versions.Add(restored);
    notes.restored.insert(notes.restored.end(), restored.begin(), restored.end());

    const std::vector<UndoSkip> skipped = plan->Skipped();
    const size_t listed = std::min(skipped.size(), kMaxListedSkips - result.skipped.size());
    std::copy_n(skipped.begin(), listed, std::back_inserter(result.skipped));
    const bool did_something = std::ranges::any_of(plan->steps(), &UndoStep::is_due);
    if (skipped.empty() && (did_something || target.state != EntryState::kUndone))
      notes.undone.push_back(target.header.id);
    if (!skipped.empty() && did_something) notes.partly_undone.push_back(target.header.id);
  }
  ASSIGN_OR_RETURN(result.changes, entry->Finish(notes));
  return result;
}

}  // namespace

Result<UndoResult> Undo(const std::string& store, const StoreLimits& limits, EntryHeader header,
                        const UndoVeto& veto) {
  RETURN_IF_ERROR(CheckFormat(store));
  // One lock serves all workspaces, since several can share a bind.
  const FileLock turn = LockFile(JoinPath(store, "undo.lock"));
  if (!turn) return SystemError("cannot lock the journal in " + store);
  const WorkspaceHistory history(store, header.workspace);
  return UndoInTurn(history, limits, std::move(header), veto);
}

Result<std::vector<UndoSkip>> PredictSkips(const WorkspaceHistory& history, const std::string& id) {
  ASSIGN_OR_RETURN(const UndoScope scope, FindScope(history, {id}));
  // The half-done work of a killed undo would look like somebody else's changes.
  if (!scope.killed_undos.empty()) return std::vector<UndoSkip>();
  const UndoTarget& target = scope.targets.front();
  Trees trees(target.header.trees);
  TargetPlan plan;
  RETURN_IF_ERROR(plan.Make(target, target.header.trees, trees, scope.versions));
  return plan->Skipped();
}

}  // namespace shell_execute::journal
