#include "session/session_copies.h"

#include <utility>

#include "audit/cursor.h"
#include "base/files.h"
#include "base/path_walk.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "executor/plan/bind_places.h"
#include "executor/plan/layout.h"
#include "session/derived_options.h"

namespace shell_execute {
namespace {

// Where a restored workspace is shown until its source is named.
constexpr const char* kUnplacedWorkspace = "/workspace";

std::string CopyTitle(const std::string& name) {
  return name == kWorkspaceCopy ? "the workspace" : EscapeForDisplay(name);
}

std::string RealSource(const std::string& path) { return WalkPath(path).end; }

CopyOrigins OriginsIn(const ExecutorOptions& options) {
  CopyOrigins origins;
  if (options.workspace && options.policy.workspace.copy) {
    origins[kWorkspaceCopy] = {RealSource(*options.workspace), IsWorkspaceReadOnly(options.policy)};
  }
  for (const Bind& bind : options.policy.binds) {
    if (bind.copy) origins[bind.destination] = {RealSource(bind.source), bind.readonly};
  }
  return origins;
}

Status CheckSameSource(const SessionFolder& folder, const std::string& name, const CopyOrigin& known,
                       const CopyOrigin& named) {
  if (known.source == named.source) return Ok();
  return Error{folder.title() + " holds a copy of " + Quoted(known.source) + " as " + CopyTitle(name) +
               ", not one of " + Quoted(named.source) + "; use that source, or another session name"};
}

// Git's files are left out, since they are found again at each use.
std::set<std::string> ProtectedBy(const ExecutorOptions& options, const std::string& workspace) {
  const Policy& policy = options.policy;
  std::set<std::string> paths(policy.files.begin(), policy.files.end());
  paths.insert(options.own_files.begin(), options.own_files.end());
  if (policy.audit.log) paths.insert(*policy.audit.log);
  if (policy.audit.log && policy.audit.collector)
    paths.insert(audit::CursorPath(*policy.audit.log, policy.audit.collector->endpoint));
  if (!policy.docker.seccomp_profile.empty()) paths.insert(policy.docker.seccomp_profile);
  for (const std::string& path : policy.workspace.protect) {
    if (!workspace.empty() || path.starts_with('/')) paths.insert(JoinPath(workspace, path));
  }
  return paths;
}

// A read-only copy is left out of every review. But one that this machine has only read may have brought
// changes with it in a snapshot, and then it must not be.
Status IncludeChangedCopies(copies::CopyOptions& options) {
  for (copies::CopySpec& wanted : options.wanted) {
    if (!wanted.readonly) continue;
    copies::CopyOptions only_this = options;
    for (const copies::CopySpec& other : options.wanted) only_this.covered.push_back(other.destination);
    only_this.wanted = {wanted};
    only_this.wanted[0].readonly = false;
    ASSIGN_OR_RETURN(const std::unique_ptr<copies::CopySet> set, copies::CopySet::Open(std::move(only_this)));
    ASSIGN_OR_RETURN(copies::Diff diff, set->Changes());
    // Version 0.1.0 recorded no refs, so those of its copies also differ when only the host has moved on.
    if (!LinkStatOf(JoinPath(ParentOf(set->TreeOf(wanted.name)), "refs"))) diff.refs.clear();
    wanted.readonly = diff.empty();
  }
  return Ok();
}

}  // namespace

Result<LocalFacts> AdmitUse(const SessionFolder& folder, const std::vector<std::string>& kept,
                            const LocalFacts& before, ExecutorOptions& options,
                            std::vector<std::string>& notes) {
  // A user who forgets --copy must not have commands change the real project.
  if (options.workspace && Contains(kept, kWorkspaceCopy)) options.policy.workspace.copy = true;
  LocalFacts facts = before;
  facts.workspace = options.workspace ? RealSource(*options.workspace) : "";
  for (const Bind& bind : options.policy.binds) {
    facts.bind_sources.insert(RealSource(bind.source));
    if (bind.copy || !Contains(kept, bind.destination)) continue;
    return Error{folder.title() + " holds a copy at " + Quoted(bind.destination) +
                 R"(; bind that with mode = "copy", or use another session name)"};
  }

  const CopyOrigins origins = OriginsIn(options);
  for (const auto& [name, origin] : origins) {
    const auto known = before.origins.find(name);
    if (Contains(kept, name) && known != before.origins.end()) {
      RETURN_IF_ERROR(CheckSameSource(folder, name, known->second, origin));
    } else if (Contains(kept, name)) {
      notes.push_back("the restored copy of " + CopyTitle(name) + " now belongs to " +
                      EscapeForDisplay(origin.source));
    }
    facts.origins[name] = origin;
    // Changes from an earlier use are still there to be applied.
    if (known != before.origins.end()) facts.origins[name].readonly &= known->second.readonly;
  }
  // What was protected when a change was made still holds when it is applied.
  facts.protected_paths.merge(ProtectedBy(options, facts.workspace));
  return facts;
}

Result<SessionCopies> SessionCopies::Open(const SessionFolder& folder, ExecutorOptions named) {
  named.policy.workspace.copy = true;
  const CopyOrigins named_origins = OriginsIn(named);
  SessionCopies session(folder, std::move(named));
  ASSIGN_OR_RETURN(session.record_, LoadRecord(folder));
  CopyOrigins& origins = session.record_.local.origins;
  for (const std::string& name : copies::KeptCopies(folder.copies())) {
    if (const auto given = named_origins.find(name); given != named_origins.end()) {
      const CopyOrigin& known = origins.try_emplace(name, given->second).first->second;
      RETURN_IF_ERROR(CheckSameSource(folder, name, known, given->second));
    }
    copies::CopySpec wanted{.name = name};
    if (const auto origin = origins.find(name); origin != origins.end()) {
      wanted.source = origin->second.source;
      wanted.readonly = origin->second.readonly;
    }
    const std::string workspace = wanted.source.empty() ? kUnplacedWorkspace : wanted.source;
    wanted.destination = name == kWorkspaceCopy ? workspace : RealDestination(name);
    session.wanted_.push_back(std::move(wanted));
  }

  // The home folder belongs to the user that commands last ran as.
  const std::optional<struct stat> owner = LinkStatOf(folder.home());
  copies::CopyOptions options{.folder = folder.copies(),
                              .wanted = session.wanted_,
                              .uid = owner ? owner->st_uid : ::geteuid(),
                              .gid = owner ? owner->st_gid : ::getegid()};
  RETURN_IF_ERROR(IncludeChangedCopies(options));
  session.wanted_ = options.wanted;
  ASSIGN_OR_RETURN(session.set_, copies::CopySet::Open(std::move(options)));
  return session;
}

Result<copies::Diff> SessionCopies::Changes() { return set_->Changes(); }

Status SessionCopies::Discard(const std::optional<std::vector<std::string>>& paths) {
  // Only an executor audits a discard, but one cannot be made unless the sources exist.
  const auto has_source = [](const copies::CopySpec& wanted) {
    return wanted.readonly || StatOf(wanted.source);
  };
  if (!std::ranges::all_of(wanted_, has_source)) return set_->Discard(paths);
  const Result<std::unique_ptr<Executor>> executor = MakeExecutor();
  if (executor.ok()) return (*executor)->Discard(paths);
  if (!copies::IsOutOfSpace(executor.error())) return executor.error();
  RETURN_IF_ERROR(set_->Discard(paths));
  return Error{"the changes were discarded, but that is not in the audit log: " + executor.error().message};
}

Status SessionCopies::CheckSources(const copies::Diff& diff, const copies::Selection& selection) const {
  std::vector<std::string> git_folders;
  git_folders.reserve(diff.refs.size());
  for (const copies::ChangedRef& ref : diff.refs) git_folders.push_back(JoinPath(ref.repository, ".git"));
  for (const copies::CopySpec& wanted : wanted_) {
    if (!wanted.source.empty()) continue;
    const auto needs_it = [&](const std::string& path) {
      return IsWithin(path, wanted.destination) && (!selection.paths || IsWithinAny(path, *selection.paths));
    };
    for (const auto* paths : {&diff.added, &diff.changed, &diff.deleted, &std::as_const(git_folders)}) {
      if (std::ranges::none_of(*paths, needs_it)) continue;
      return Error{"a snapshot does not say where " + CopyTitle(wanted.name) + " is on this machine; " +
                   (wanted.name == kWorkspaceCopy
                        ? "name it with --cwd DIR"
                        : "name a policy that binds a copy there with --policy FILE")};
    }
  }
  return Ok();
}

Result<std::unique_ptr<Executor>> SessionCopies::MakeExecutor() const {
  ExecutorOptions options = ForReviewOnly(named_, wanted_, record_.local.protected_paths);
  options.kept_folder = folder_.path();
  return Executor::Create(std::move(options));
}

Result<copies::Applied> SessionCopies::Apply(const copies::Selection& selection, const CallContext& context) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Executor> executor, MakeExecutor());
  ASSIGN_OR_RETURN(copies::Applied applied, executor->Apply(selection, context));
  // The sources are remembered only now, since a folder in which nothing applies was probably a mistake.
  if (!applied.applied.empty() || !applied.refs.empty()) RETURN_IF_ERROR(SaveRecord(folder_, record_));
  return applied;
}

Result<std::string> SessionCopies::Locate(const std::string& path) const {
  if (path.starts_with('/')) return NormalPath(path);
  const Result<std::string> here = RealPath(".");
  const copies::CopySpec* main = wanted_.size() == 1 ? wanted_.data() : nullptr;
  for (const copies::CopySpec& wanted : wanted_) {
    if (wanted.name == kWorkspaceCopy) main = &wanted;
  }
  for (const copies::CopySpec& wanted : wanted_) {
    if (!here.ok() || wanted.source.empty() || !IsWithin(*here, wanted.source)) continue;
    const std::string on_host = NormalPath(JoinPath(*here, path));
    if (IsWithin(on_host, wanted.source)) {
      return NormalPath(JoinPath(wanted.destination, RelativeTo(on_host, wanted.source)));
    }
  }
  if (main != nullptr) return NormalPath(JoinPath(main->destination, path));
  return Error{Quoted(path) + " could be in any of the copies; give the whole path, as commands see it"};
}

}  // namespace shell_execute
