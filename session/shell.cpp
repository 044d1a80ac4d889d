#include "session/shell.h"

#include "base/utf8.h"
#include "session/named_shell.h"
#include "session/unnamed_session.h"

namespace shell_execute {

Result<std::unique_ptr<Shell>> Shell::Create(ShellOptions options) {
  options.executor.stateful = true;
  std::unique_ptr<Shell> shell(new Shell());
  if (options.session) {
    ASSIGN_OR_RETURN(shell->named_,
                     NamedShell::Open(*options.session, std::move(options.executor), options.fingerprint));
  } else {
    ASSIGN_OR_RETURN(shell->unnamed_, UnnamedSession::Begin(options.executor));
    ASSIGN_OR_RETURN(shell->executor_, Executor::Create(std::move(options.executor)));
    shell->executor_->Start();
  }
  return shell;
}

Shell::Shell() = default;
Shell::~Shell() = default;

template <typename Act>
auto Shell::WithExecutor(Act act) -> decltype(act(std::declval<Executor&>())) {
  if (executor_) return act(*executor_);
  ASSIGN_OR_RETURN(const NamedShell::Lease call, named_->Enter());
  return act(call.session().executor());
}

allowlist::Verdict Shell::Check(std::string_view command) {
  return named_ ? named_->Check(command) : executor_->Check(command);
}

RunResult Shell::Run(const RunRequest& request, const CallContext& context) {
  return named_ ? named_->Run(request, context) : executor_->Run(request, context);
}

std::optional<RunResult> Shell::RunExitTrap(const CallContext& context) {
  return named_ ? named_->RunExitTrap(context) : executor_->RunExitTrap(context);
}

FileResult Shell::CallFile(const FileCall& call, const CallContext& context) {
  return named_ ? named_->CallFile(call, context) : executor_->CallFile(call, context);
}

ToolCatalog Shell::ToolsOf(const std::string& server, CancellationToken& stop) {
  if (executor_) return executor_->ToolsOf(server, stop);
  const Result<NamedShell::Lease> call = named_->Enter(&stop);
  if (!call.ok()) return {.failures = {EscapeForDisplay(call.error().message)}};
  return call->session().executor().ToolsOf(server, stop);
}

ToolResult Shell::CallTool(const ToolCall& call, const CallContext& context) {
  return named_ ? named_->CallTool(call, context) : executor_->CallTool(call, context);
}

Result<std::string> Shell::ResolveMcpServer(const std::string& name, std::string_view config,
                                            const std::string& path) {
  return WithExecutor(
      [&](const Executor& executor) { return executor.ResolveMcpServer(name, config, path); });
}

Status Shell::RequireConsent(const std::string& subject, const CallContext& context) {
  if (executor_) return executor_->RequireConsent(subject, context);
  ASSIGN_OR_RETURN(const NamedShell::Lease call, named_->Enter(context.cancel));
  return call.session().executor().RequireConsent(subject, context);
}

Result<std::optional<std::string>> Shell::GetVariable(const std::string& name) {
  return WithExecutor([&](Executor& executor) { return executor.GetVariable(name); });
}

Status Shell::SetVariable(const std::string& name, const std::string& value) {
  return named_ ? named_->SetVariable(name, value) : executor_->SetVariable(name, value);
}

Result<copies::Diff> Shell::Diff() {
  return WithExecutor([](Executor& executor) { return executor.Diff(); });
}

Result<copies::Applied> Shell::Apply(const copies::Selection& selection, const CallContext& context) {
  return WithExecutor([&](Executor& executor) { return executor.Apply(selection, context); });
}

Status Shell::Discard(const std::optional<std::vector<std::string>>& paths, const CallContext& context) {
  return WithExecutor([&](Executor& executor) { return executor.Discard(paths, context); });
}

Result<std::vector<HistoryEntry>> Shell::History(const HistoryQuery& query) {
  return WithExecutor([&](const Executor& executor) { return executor.History(query); });
}

Result<UndoResult> Shell::Undo(const UndoRequest& request, const CallContext& context) {
  if (executor_) return executor_->Undo(request, context);
  ASSIGN_OR_RETURN(const NamedShell::Lease call, named_->Enter(context.cancel));
  return call.session().executor().Undo(request, context);
}

const Policy& Shell::policy() const { return named_ ? named_->policy() : executor_->policy(); }

Result<std::string> Shell::CurrentFolder() {
  if (named_) return named_->CurrentFolder();
  ASSIGN_OR_RETURN(const ShellState state, executor_->State());
  return state.folder.empty() ? executor_->workspace() : state.folder;
}

std::vector<std::string> Shell::TakeNotes() {
  return named_ ? named_->TakeNotes() : std::vector<std::string>();
}

}  // namespace shell_execute
