#include "executor/executor.h"

#include <unistd.h>

#include <algorithm>

#include "approvals/console_client.h"
#include "audit/mask.h"
#include "base/log.h"
#include "base/paths.h"
#include "docker-escalation/backend/docker_backend.h"
#include "executor/backend/landlock_backend.h"
#include "executor/parts.h"
#include "executor/plan/landlock_tier.h"
#include "executor/plan/read_rules.h"
#include "jail/shim.h"
#include "policy/mcp_config.h"

namespace shell_execute {

namespace {

std::unique_ptr<Backend> MakeBackend(const ExecutorServices& services, SandboxProvider& sandboxes,
                                     SandboxLinks& links) {
  const Policy& policy = services.options.policy;
  if (IsLandlockOnly(policy)) return std::make_unique<LandlockBackend>(services, sandboxes, links);
  if (policy.docker.enabled) return std::make_unique<DockerBackend>(services, sandboxes, links);
  return std::make_unique<JailBackend>(services, sandboxes, links);
}

// The log must exist before the shell's jail is planned, or the plan would not protect it.
Result<StatefulShell*> LiveShellOf(ExecutorParts& parts) {
  if (!parts.shell) return Error{"only a stateful shell keeps variables and a current folder", EINVAL};
  if (const auto refusal = parts.authorizer.OpenLog()) return Error{refusal->message};
  return parts.shell.get();
}

}  // namespace

ExecutorParts::ExecutorParts(ExecutorOptions given, WorkspaceFolders folders,
                             std::unique_ptr<RuleEngine> rule_engine)
    : options(std::move(given)),
      authorizer(options, folders.workspace()),
      rules(std::move(rule_engine)),
      toolbox(services, folders.workspace()),
      sandboxes(options, std::move(folders), &links),
      backend(MakeBackend(services, sandboxes, links)),
      setting{options.advice, sandboxes.path(),
              [this](std::string_view path, std::string_view name) {
                return sandboxes.finder().IsSameProgram(path, name);
              },
              jail::kShimPath,
              [this](std::string_view name) {
                if (name.starts_with('/')) return ::access(std::string(name).c_str(), X_OK) == 0;
                return sandboxes.finder().Find(name).has_value();
              }},
      shell(options.stateful ? std::make_unique<StatefulShell>(options, sandboxes, setting) : nullptr) {
  // A program that came into view only when it was first named could cost a live shell its bash.
  if (shell && options.policy.asks_about_unlisted) {
    for (const std::string& program : authorizer.allowances().SavedPrograms()) sandboxes.AddProgram(program);
  }
  rules->OnRead([this](const std::string& path, const std::string& rule) {
    AuditEntry entry = activity.EntryFor(kMainSandbox, AuditEvent::kRead, CallText("read", {path}));
    if (!options.stateful) entry.parent.clear();  // Any of the commands may have read it.
    entry.rule = rule;
    authorizer.Observe(std::move(entry));
  });
}

CallContext ExecutorParts::WithConsole(CallContext context) const {
  if (!options.policy.ask_console) return context;
  context.approve = [this, own = std::move(context.approve),
                     cancel = context.cancel_fd()](const Question& question) {
    Result<Approval> answer = own ? own(question) : Error{};
    if (answer.ok() || answer.error().number != 0) return answer;
    const std::string session(options.kept_folder ? BaseName(*options.kept_folder) : "");
    return AskInConsole(question, options.policy, session, cancel);
  };
  return context;
}

Action ExecutorParts::ActionFor(std::string_view text, const std::vector<std::string>& programs,
                                const CallContext& context) const {
  Action action{
      .entry = NewEntry(AuditEvent::kStart,
                        ForTheLog(text, options.policy.limits.max_command_length, programs), CurrentFolder()),
      .shown = std::string(text),
      .programs = programs,
      .needs_approval = options.requires_approval,
      .approve = context.approve,
      .on_audit = context.on_audit};
  for (const std::string& program : programs) action.entry.programs.push_back(audit::MaskSecrets(program));
  return action;
}

std::optional<Refusal> ExecutorParts::AuthorizeExecution(Action& action, Execution& execution,
                                                         const CallContext& context) {
  if (!action.prepare) action.prepare = [&] { return execution.Prepare(); };
  action.approve = ShowingGrants(action.approve, [&] { return execution.layout().grants; });
  action.confirm = [&]() -> std::optional<Refusal> {
    if (auto refusal = execution.Reserve()) return refusal;
    if (context.is_cancelled()) return AbortedBeforeStart();
    if (const Status exists = toolbox.CheckProtectedCodeExists(); !exists.ok())
      return Refusal{RefusalCode::kUnavailable, exists.error().message};
    const Status watched = rules->watches_reads() ? rules->Watch(FileViewOf(execution.layout())) : Ok();
    return watched.ok() ? std::nullopt : std::optional(CannotPlanJail(watched.error()));
  };
  std::optional<Stamp> log;
  if (options.policy.audit.log) log.emplace(*options.policy.audit.log, Notice::kReplacement);
  if (auto refusal = authorizer.Authorize(action)) return refusal;

  // The entry that was just written may have rotated the log, and the new file must be protected too.
  if (!log || log->IsCurrent() || execution.layout().IsCurrent()) return std::nullopt;
  const std::optional<Refusal> refusal = execution.Prepare();
  return refusal ? std::optional(authorizer.Refuse(action, *refusal)) : std::nullopt;
}

Approver ShowingGrants(const Approver& approve, std::function<Grants()> grants) {
  if (!approve) return nullptr;
  return [approve, grants = std::move(grants)](Question question) {
    question.grants = grants();
    question.workspace = question.grants.workspace;
    return approve(question);
  };
}

Result<std::unique_ptr<Executor>> Executor::Create(ExecutorOptions options) {
  if (std::ranges::any_of(options.policy.mcp_servers, [](const auto& server) { return !server.url.empty(); }))
    std::ranges::move(TrustedFiles(HostNetworkVariables(options.policy.host_env)),
                      std::back_inserter(options.own_files));
  ASSIGN_OR_RETURN(WorkspaceFolders folders, PrepareWorkspaceFolders(options));
  ASSIGN_OR_RETURN(
      std::unique_ptr<RuleEngine> rule_engine,
      RuleEngine::Create(options.policy.rules, ListedDestinations(options.policy), options.kept_folder));
  return std::unique_ptr<Executor>(new Executor(
      std::make_unique<ExecutorParts>(std::move(options), std::move(folders), std::move(rule_engine))));
}

Executor::Executor(std::unique_ptr<ExecutorParts> parts) : parts_(std::move(parts)) {}

Executor::~Executor() { RunExitTrap(); }

ToolCatalog Executor::ToolsOf(const std::string& server, const CancellationToken& cancel) {
  return parts_->toolbox.CatalogOf(server, cancel.fd());
}

ToolResult Executor::CallTool(const ToolCall& call, const CallContext& context) {
  return parts_->toolbox.Call(
      call,
      {.entry = NewEntry(AuditEvent::kTool, "", parts_->CurrentFolder()),
       .needs_approval = parts_->options.requires_approval,
       .approve = ShowingGrants(parts_->WithConsole(context).approve, [this] { return grants(); }),
       .on_audit = context.on_audit},
      context.cancel_fd());
}

Result<std::string> Executor::ResolveMcpServer(const std::string& name, std::string_view config,
                                               const std::string& path) const {
  Policy read;
  read.host_env = policy().host_env;
  RETURN_IF_ERROR(AddMcpConfigText(config, path, read));
  const auto server = std::ranges::find(read.mcp_servers, name, &McpServer::name);
  if (server == read.mcp_servers.end()) return std::string("null");
  return parts_->toolbox.planner().Resolve(*server);
}

Status Executor::RequireConsent(const std::string& subject, const CallContext& context) {
  Action action = parts_->ActionFor(CallText("consent", {subject}), {}, context);
  action.needs_approval = true;
  if (const std::optional<Refusal> refusal = parts_->authorizer.Authorize(action)) {
    return action.IsPlainNo(*refusal) ? Error{"consent was not given", ECANCELED} : Error{refusal->message};
  }
  // Without this, a search for a file would count the entry among those that may have changed it.
  action.entry.changes.emplace();
  return parts_->authorizer.Finish(action, {});
}

void Executor::Start() {
  const Result<StatefulShell*> shell = LiveShellOf(*parts_);
  LogIfFailed("start the shell", shell);
  if (shell.ok()) (*shell)->StartAhead();
}

Result<std::optional<std::string>> Executor::GetVariable(const std::string& name) {
  ASSIGN_OR_RETURN(StatefulShell* const shell, LiveShellOf(*parts_));
  return shell->GetVariable(name);
}

Status Executor::SetVariable(const std::string& name, const std::string& value) {
  ASSIGN_OR_RETURN(StatefulShell* const shell, LiveShellOf(*parts_));
  return shell->SetVariable({name, value, /*exported=*/true});
}

Result<ShellState> Executor::State() {
  if (!parts_->shell) return LiveShellOf(*parts_).error();
  return parts_->shell->State();
}

UniqueFd Executor::ConnectToPort(uint16_t port) { return parts_->links.ConnectToPort(port); }

Grants Executor::grants() const {
  Result<Layout> layout = parts_->sandboxes.Look();
  if (!layout.ok())
    return {.workspace = workspace(), .warnings = {"no command can run: " + layout.error().message}};
  std::ranges::move(parts_->toolbox.Warnings(), std::back_inserter(layout->grants.warnings));
  return std::move(layout->grants);
}

const Policy& Executor::policy() const { return parts_->options.policy; }

const std::string& Executor::workspace() const { return parts_->sandboxes.path(); }

Refusal RefuseWithoutExecutor(const ExecutorOptions& options, std::string_view call, const Error& error,
                              const CallContext& context) {
  Action action{
      .entry = NewEntry(AuditEvent::kStart, ForTheLog(call, options.policy.limits.max_command_length),
                        options.workspace.value_or("")),
      .on_audit = context.on_audit};
  return Authorizer(options).Refuse(action, {RefusalCode::kUnavailable, error.message});
}

}  // namespace shell_execute
