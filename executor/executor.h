#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "allowlist/check/verdict.h"
#include "api/file_call.h"
#include "api/history.h"
#include "api/request.h"
#include "api/result.h"
#include "api/tool_call.h"
#include "copies/changes.h"
#include "executor/authorize/call_context.h"
#include "policy/executor_options.h"

namespace shell_execute {

struct ExecutorParts;
struct TerminalShell;

// The one path of every front end: check, authorize, run, audit. Safe to call from many threads at once.
class Executor {
 public:
  // Fails on wrong configuration only. A jail or a log that cannot be had shows in Run, as `unavailable`.
  static Result<std::unique_ptr<Executor>> Create(ExecutorOptions options);
  Executor(const Executor&) = delete;
  // No call may be under way. Calls RunExitTrap, and returns once every jail and container is gone.
  ~Executor();

  // `own_refusal` is as in RunRequest.
  [[nodiscard]] allowlist::Verdict Check(std::string_view command,
                                         const std::optional<Refusal>& own_refusal = {}) const;
  RunResult Run(const RunRequest& request, const CallContext& given = {});

  // Acts on what a command would see, with a command's rights. Approved and audited as `readFile("PATH")` and
  // so on. A relative path starts at the current folder.
  FileResult CallFile(const FileCall& call, const CallContext& context = {});
  // The same for a kRemove, but it refuses, with the reason, any path that a command could not remove from
  // the workspace. If the system fails to remove it, the exit code is 1 and the error output says why.
  RunResult RemoveFile(const FileCall& call, const CallContext& context = {});

  // The tools of the policy's MCP servers, which are started when first needed.
  ToolCatalog ToolsOf(const std::string& server, const CancellationToken& cancel);
  ToolResult CallTool(const ToolCall& call, const CallContext& context = {});
  // Reads `config` as the mcp.json at the absolute `path`, and gives LaunchPlanner::Resolve of its server
  // `name`. That is `null` if the server is disabled or missing.
  [[nodiscard]] Result<std::string> ResolveMcpServer(const std::string& name, std::string_view config,
                                                     const std::string& path) const;

  // Asks the context's approver about something that the caller does by itself, and audits the answer as
  // `consent("SUBJECT")`. Fails unless that is a yes and the log has it. After a no, the number is ECANCELED.
  Status RequireConsent(const std::string& subject, const CallContext& context);

  // These four are for a stateful executor. Start returns at once, and has the jail built and bash started
  // meanwhile. A failure shows in the first call.
  void Start();
  Result<std::optional<std::string>> GetVariable(const std::string& name);
  Status SetVariable(const std::string& name, const std::string& value);  // And exports it.
  Result<ShellState> State();

  // If the live shell has an EXIT trap, ends its bash with the line `exit`, which has a few seconds. A front
  // end calls this before it closes a shell, to get the trap's output or its audit entry.
  std::optional<RunResult> RunExitTrap(const CallContext& context = {});

  // For the copies, if there are any. `paths` are as commands see them, and a folder stands for all that is
  // in it; unset, they stand for everything. Apply needs approval if the context has an approver, which
  // should show the diff. If that is declined, and the log has it so, the error's number is ECANCELED.
  Result<copies::Diff> Diff();
  Result<copies::Applied> Apply(const copies::Selection& selection, const CallContext& context = {});
  Status Discard(const std::optional<std::vector<std::string>>& paths, const CallContext& context = {});

  // The commands, file calls and undos that have changed the workspace, newest first, whichever process ran
  // them.
  [[nodiscard]] Result<std::vector<HistoryEntry>> History(const HistoryQuery& query = {}) const;
  [[nodiscard]] Result<std::pair<HistoryEntry, copies::Diff>> DiffOfCommand(const std::string& id) const;
  // Audited as `undo("ID")`. A model's request is approved like a command, and any other if the context has
  // an approver, for which `preview` is filled in. If that is declined, the error's number is ECANCELED.
  Result<UndoResult> Undo(const UndoRequest& request, const CallContext& context = {},
                          UndoPreview* preview = nullptr);

  // With `shares_network`: a bash that keeps its state between the lines that a person types. It must not
  // outlive the executor. A live bash cannot have a terminal, so a line that is one program with literal
  // arguments runs beside it, with its folder, its exported variables and the context's terminal.
  std::shared_ptr<TerminalShell> OpenTerminalShell(ShellState first_state);
  RunResult RunTypedLine(TerminalShell& terminal, const RunRequest& request, const CallContext& given);

  // With `shares_network`: a non-blocking connection to a command's server. Invalid if none listens there.
  UniqueFd ConnectToPort(uint16_t port);

  // What a command would get now. If none could run, a warning says why.
  [[nodiscard]] Grants grants() const;
  [[nodiscard]] const Policy& policy() const;
  [[nodiscard]] const std::string& workspace() const;

 private:
  explicit Executor(std::unique_ptr<ExecutorParts> parts);

  const std::unique_ptr<ExecutorParts> parts_;
};

// `readFile("PATH")` and so on, as the log has it.
std::string CallText(const FileCall& call);
std::string CallText(const ToolCall& call);

// Refuses a call as `unavailable`, and audits that, where no executor could be made for it.
Refusal RefuseWithoutExecutor(const ExecutorOptions& options, std::string_view call, const Error& error,
                              const CallContext& context);

}  // namespace shell_execute
