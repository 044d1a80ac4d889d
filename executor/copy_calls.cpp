// The executor's calls on its copies.

#include <set>

#include "base/json_writer.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/text.h"
#include "executor/parts.h"
#include "executor/protect/host_record.h"
#include "executor/protect/protected_paths.h"
#include "journal/host_entry.h"
#include "journal/location.h"

namespace shell_execute {

namespace {

using ChosenInCopies = std::optional<std::vector<std::string>>;

ChosenInCopies FromFolder(const std::string& folder, ChosenInCopies paths) {
  if (!paths) return paths;
  for (std::string& path : *paths) {
    if (!path.empty()) path = JoinPath(folder, path);
  }
  return paths;
}

// Written as `apply()` or `apply(["PATH"])`.
Action CopyAction(const ExecutorParts& parts, std::string_view name, const ChosenInCopies& paths,
                  const CallContext& context) {
  constexpr size_t kMostLoggedChars = 16 << 10;
  const std::string list = paths ? JsonWriter().Strings(*paths).Take() : "";
  const std::string start = std::string(name) + "(";
  return {.entry = NewEntry(AuditEvent::kStart, start + ForTheLog(list, kMostLoggedChars) + ")",
                            parts.sandboxes.path()),
          .shown = start + list + ")",
          .on_audit = context.on_audit};
}

Status AuthorizeCopyAction(Authorizer& authorizer, Action& action) {
  const std::optional<Refusal> refusal = authorizer.Authorize(action);
  if (!refusal) return Ok();
  return Error{"nothing was changed: " + refusal->message, action.IsPlainNo(*refusal) ? ECANCELED : 0};
}

// Null if undo is off. The entry is in the history of the real folder and in the user's own store, since it
// must outlast the copy. It has no owner, so that a model cannot take back what a person has applied.
Result<std::unique_ptr<journal::HostEntry>> BeginApplyEntry(const Policy& policy, const JournalPlace& place,
                                                            const AuditEntry& apply) {
  const std::string store = policy.undo.enabled ? journal::FindStore(policy.host_env) : "";
  if (store.empty() || place.trees.empty()) return std::unique_ptr<journal::HostEntry>();
  return journal::HostEntry::Begin(store, {policy.undo.keep, policy.undo.max_size},
                                   {.id = apply.id,
                                    .command = apply.command,
                                    .cwd = apply.cwd,
                                    .workspace = place.workspace,
                                    .trees = place.trees,
                                    .uid = place.identity.host_uid,
                                    .gid = place.identity.host_gid});
}

Result<copies::Applied> ApplyUnprotected(ExecutorParts& parts, const copies::Selection& chosen,
                                         const AuditEntry& apply) {
  ASSIGN_OR_RETURN(const Layout layout, parts.sandboxes.LookWithoutCopies());
  ProtectedPaths paths(layout, parts.options.policy);
  ASSIGN_OR_RETURN(const auto entry, BeginApplyEntry(parts.options.policy, layout.journal, apply));
  Result<copies::Applied> outcome = parts.sandboxes.copies().Apply(
      chosen, layout.protected_on_host,
      [&](const std::string& path, bool is_link) { return paths.IsKeptFromCopies(path, is_link); },
      parts.sandboxes.finder().Find("git", /*avoid_shims=*/true).value_or(""),
      [&](const std::string& path) { return entry ? entry->KeepOldState(path) : Ok(); });
  // If this fails, the next reader of the history finishes the entry.
  if (entry) LogIfFailed("end the journal's entry", entry->Finish());
  ASSIGN_OR_RETURN(copies::Applied applied, std::move(outcome));
  // Commands made all the commits of a new repository, so the protected files in them are not the host's.
  std::set<std::string> noted;
  for (const copies::AppliedRef& ref : applied.refs) {
    if (ref.ref != ref.source.name || !noted.insert(ref.source.repository).second) continue;
    const std::string git_folder = JoinPath(layout.OnHost(ref.source.repository), ".git");
    LogIfFailed("note a new repository",
                HostRecord(parts.options.policy.host_env.StateFolder(), git_folder).NoteNewRepository());
  }
  return applied;
}

// A refusal carries no error number, only its text.
bool IsLogFull(const Error& error) {
  return HasText(error.message, SystemError("", ENOSPC).message) ||
         HasText(error.message, SystemError("", EDQUOT).message);
}

}  // namespace

Result<copies::Diff> Executor::Diff() { return parts_->sandboxes.copies().Changes(); }

Result<copies::Applied> Executor::Apply(const copies::Selection& selection, const CallContext& context) {
  const copies::Selection chosen{FromFolder(workspace(), selection.paths), selection.reviewed};
  Action action = CopyAction(*parts_, "apply", chosen.paths, context);
  action.needs_approval = context.approve != nullptr;
  action.approve = context.approve;
  RETURN_IF_ERROR(AuthorizeCopyAction(parts_->authorizer, action));

  const Clock::time_point start = Clock::now();
  Result<copies::Applied> applied = ApplyUnprotected(*parts_, chosen, action.entry);
  if (applied.ok()) action.entry.changes = applied->changes;
  const bool is_whole = applied.ok() && applied->skipped.empty();
  const Status logged =
      parts_->authorizer.Finish(action, {is_whole ? 0 : 1, false, MillisecondsSince(start)});
  if (logged.ok()) return applied;
  if (!applied.ok()) return Error{applied.error().message + "; " + logged.error().message};
  return Error{std::to_string(applied->applied.size()) + " paths were applied and " +
               std::to_string(applied->skipped.size()) + " skipped, which diff still shows; " +
               logged.error().message};
}

Status Executor::Discard(const std::optional<std::vector<std::string>>& paths, const CallContext& context) {
  const ChosenInCopies chosen = FromFolder(workspace(), paths);
  Action action = CopyAction(*parts_, "discard", chosen, context);
  Status logged = AuthorizeCopyAction(parts_->authorizer, action);
  if (!logged.ok() && !IsLogFull(logged.error())) return logged;

  const Clock::time_point start = Clock::now();
  Status discarded = parts_->sandboxes.copies().Discard(chosen);
  // The copies may be what has filled the log's disk, so there the discard comes first and is logged after.
  if (!logged.ok()) {
    action = CopyAction(*parts_, "discard", chosen, context);
    logged = parts_->authorizer.Authorize(action) ? Error{"that is not in the audit log, whose disk is full"}
                                                  : Ok();
  }
  if (logged.ok())
    logged = parts_->authorizer.Finish(action, {discarded.ok() ? 0 : 1, false, MillisecondsSince(start)});
  if (logged.ok()) return discarded;
  return Error{(discarded.ok() ? "the changes were discarded" : discarded.error().message) + "; " +
               logged.error().message};
}

}  // namespace shell_execute
