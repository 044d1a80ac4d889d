// The executor's calls on the journal.

#include <csignal>

#include "base/text.h"
#include "base/utf8.h"
#include "executor/parts.h"
#include "executor/protect/change_checker.h"
#include "journal/location.h"
#include "journal/undo.h"

namespace shell_execute {

namespace {

// What a shell's background jobs change between two commands is in an entry that the next command would
// close.
void EndBackgroundEntry(const ExecutorParts& parts) {
  if (!parts.shell) return;
  CancellationToken no_waiting;
  no_waiting.Cancel(SIGTERM);
  const StatefulShell::Turn turn(*parts.shell, &no_waiting);
  if (turn.is_held() && parts.shell->has_sandbox())
    SandboxLinks::TrackerOf(parts.shell->sandbox())->EndBackgroundEntry();
}

Result<journal::WorkspaceHistory> HistoryIn(const ExecutorParts& parts, const Layout& layout, bool own_only) {
  const Policy& policy = parts.options.policy;
  // Otherwise undo would take back an earlier command in place of the last.
  if (!policy.undo.enabled)
    return Error{"no changes are recorded, since the policy has [undo] enabled = false", ENOTSUP};
  EndBackgroundEntry(parts);
  // Commands that can change nothing have no store, but others may have run in this workspace.
  const std::string store =
      layout.journal.store.empty() ? journal::FindStore(policy.host_env) : layout.journal.store;
  return journal::WorkspaceHistory(store, layout.journal.workspace,
                                   own_only ? std::optional(parts.services.owner) : std::nullopt);
}

Result<journal::WorkspaceHistory> HistoryOf(const ExecutorParts& parts, bool own_only) {
  ASSIGN_OR_RETURN(const Layout layout, parts.sandboxes.Look());
  return HistoryIn(parts, layout, own_only);
}

// Holds an undo that a model asks for to what its commands may do now. Otherwise it could delete a harmless
// file, make the place a protected one, and have undo put the file there.
class ModelUndoCheck {
 public:
  ModelUndoCheck(const ExecutorServices& services, std::shared_ptr<const Layout> layout,
                 const AuditEntry& undo)
      : layout_(std::move(layout)) {
    const auto new_entry = [&undo](AuditEvent event, std::string call) {
      AuditEntry entry = NewEntry(event, std::move(call), undo.cwd);
      entry.parent = undo.id;
      return entry;
    };
    // Waiting for an answer would hold up every other undo.
    const auto nobody = [](const Question&) -> Result<Approval> {
      return Error{"nobody is asked during an undo"};
    };
    checker_ = MakeChangeChecker(services, {layout_, new_entry, nobody, [](const std::string&, bool) {}});
  }

  std::optional<std::string> WhyNot(const journal::Restoration& restoration) {
    const PathGrant* grant = layout_->GrantAt(restoration.path);
    const bool is_writable =
        grant != nullptr && grant->writable && layout_->OnHost(restoration.path) == restoration.on_host;
    if (is_writable && IsAllowed(restoration)) return std::nullopt;
    return "it is protected, so only a person can restore it, with shell-execute undo";
  }

 private:
  bool IsAllowed(const journal::Restoration& restoration) {
    using Ruling = jail::ChangeRuling::Kind;
    using enum jail::ProposedChange::Kind;
    using Kind = journal::Restoration::Kind;
    const mode_t mode = restoration.mode;
    const auto makes = S_ISREG(mode)   ? kWrite
                       : S_ISDIR(mode) ? kMakeFolder
                       : S_ISLNK(mode) ? kMakeLink
                                       : kMakeSpecial;
    jail::ProposedChange change{restoration.kind == Kind::kMake     ? makes
                                : restoration.kind == Kind::kMove   ? kMove
                                : restoration.kind == Kind::kRemove ? kRemove
                                                                    : kSetMode,
                                restoration.path, restoration.other, mode};
    // Like git, undo puts back what was there, so a file is judged by its content and not refused unseen.
    if (change.kind == kWrite) change.program = "git";
    const Ruling ruling = Check(change, -1);
    if (ruling != Ruling::kStage) return ruling == Ruling::kAllow;
    change.kind = kInstall;
    const UniqueFd content = restoration.content();
    return content.valid() && Check(change, content.get()) == Ruling::kAllow;
  }

  // The last change has been made by the time that the next is asked about.
  jail::ChangeRuling::Kind Check(const jail::ProposedChange& change, int file) {
    checker_->EndChange();
    return checker_->Check(change, file).kind;
  }

  std::shared_ptr<const Layout> layout_;
  std::unique_ptr<ChangeChecker> checker_;
};

// Written as `undo("ID")`. A person who is asked also sees the commands.
Action UndoAction(const ExecutorParts& parts, const std::vector<std::string>& ids,
                  const std::vector<HistoryEntry>& entries, const CallContext& context) {
  constexpr size_t kMostLoggedChars = 16 << 10;
  constexpr size_t kMostShownCommands = 20;
  constexpr size_t kMostShownChars = 200;
  const std::string call = CallText("undo", ids);
  Action action{
      .entry = NewEntry(AuditEvent::kStart, ForTheLog(call, kMostLoggedChars), parts.sandboxes.path()),
      .shown = call,
      .on_audit = context.on_audit};
  for (size_t i = 0; i < std::min(entries.size(), kMostShownCommands); ++i)
    action.shown += "\n# takes back: " + EscapeForDisplay(FirstChars(entries[i].command, kMostShownChars));
  return action;
}

}  // namespace

Result<std::vector<HistoryEntry>> Executor::History(const HistoryQuery& query) const {
  ASSIGN_OR_RETURN(const journal::WorkspaceHistory history, HistoryOf(*parts_, query.own_only));
  return history.List(query.limit);
}

Result<std::pair<HistoryEntry, copies::Diff>> Executor::DiffOfCommand(const std::string& id) const {
  ASSIGN_OR_RETURN(const journal::WorkspaceHistory history, HistoryOf(*parts_, /*own_only=*/false));
  ASSIGN_OR_RETURN(HistoryEntry entry, history.Find(id));
  ASSIGN_OR_RETURN(copies::Diff diff, history.Diff(entry.id));
  return std::pair(std::move(entry), std::move(diff));
}

Result<UndoResult> Executor::Undo(const UndoRequest& request, const CallContext& context,
                                  UndoPreview* preview) {
  ASSIGN_OR_RETURN(const Layout looked, parts_->sandboxes.Look());
  ASSIGN_OR_RETURN(const journal::WorkspaceHistory history, HistoryIn(*parts_, looked, request.own_only));
  ASSIGN_OR_RETURN(const std::vector<HistoryEntry> entries, history.Choose(request));
  if (preview != nullptr) {
    preview->entries = entries;
    ASSIGN_OR_RETURN(preview->skipped, journal::PredictSkips(history, entries.front().id));
  }
  std::vector<std::string> ids;
  ids.reserve(entries.size());
  for (const HistoryEntry& entry : entries) ids.push_back(entry.id);

  Action action = UndoAction(*parts_, ids, entries, context);
  action.needs_approval = request.own_only ? parts_->options.requires_approval : context.approve != nullptr;
  action.approve = ShowingGrants(parts_->WithConsole(context).approve, [&] { return looked.grants; });
  std::shared_ptr<const Layout> layout;
  action.confirm = [&]() -> std::optional<Refusal> {
    if (context.is_cancelled()) return AbortedBeforeStart();
    if (!request.own_only) return std::nullopt;
    const Result<std::shared_ptr<const Layout>> current = parts_->sandboxes.CurrentLayout();
    if (!current.ok()) return CannotPlanJail(current.error());
    layout = *current;
    return std::nullopt;
  };
  if (const std::optional<Refusal> refusal = parts_->authorizer.Authorize(action)) {
    return Error{
        "nothing was undone: " + refusal->message + (refusal->fix.empty() ? "" : "; " + refusal->fix),
        action.IsPlainNo(*refusal) ? ECANCELED : 0};
  }

  const Clock::time_point start = Clock::now();
  std::optional<ModelUndoCheck> check;
  journal::UndoVeto veto;
  if (request.own_only) {
    check.emplace(parts_->services, layout, action.entry);
    veto = [&](const journal::Restoration& restoration) { return check->WhyNot(restoration); };
  }
  const UndoRules& rules = policy().undo;
  Result<UndoResult> undone = journal::Undo(history.store(), {rules.keep, rules.max_size},
                                            {.id = action.entry.id,
                                             .command = action.entry.command,
                                             .cwd = action.entry.cwd,
                                             .workspace = looked.journal.workspace,
                                             .owner = parts_->services.owner,
                                             .undoes = ids},
                                            veto);
  check.reset();

  if (undone.ok()) action.entry.changes = undone->changes;
  const bool is_whole = undone.ok() && undone->skipped.empty();
  const Status logged =
      parts_->authorizer.Finish(action, {is_whole ? 0 : 1, false, MillisecondsSince(start)});
  if (logged.ok()) return undone;
  return Error{(undone.ok() ? "it was undone as " + undone->id + ", with " +
                                  std::to_string(undone->skipped.size()) + " paths skipped"
                            : undone.error().message) +
               "; " + logged.error().message};
}

}  // namespace shell_execute
