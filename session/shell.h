#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "executor/executor.h"

namespace shell_execute {

class NamedShell;
class UnnamedSession;

struct ShellOptions {
  ExecutorOptions executor;
  std::optional<std::string> session;  // A name under which the shell is kept on disk.

  // A policy fingerprint. If it is set, the session is opened only if every earlier use had the same one, so
  // that its files and variables hold nothing that another policy let in.
  std::string fingerprint;
};

// A stateful executor, which under a name outlives its process. The calls are those of Executor. Safe to call
// from many threads at once.
class Shell {
 public:
  // Also starts bash. An error's number is EBUSY if another shell is using the name.
  static Result<std::unique_ptr<Shell>> Create(ShellOptions options);
  Shell(const Shell&) = delete;

  // No call may be under way. Without a name, unapplied changes are kept as an UnnamedSession.
  ~Shell();

  // Check neither resumes a stopped session nor waits for one that is resuming.
  allowlist::Verdict Check(std::string_view command);
  RunResult Run(const RunRequest& request, const CallContext& context = {});
  std::optional<RunResult> RunExitTrap(const CallContext& context);  // Does not resume a stopped session.
  FileResult CallFile(const FileCall& call, const CallContext& context = {});
  ToolCatalog ToolsOf(const std::string& server, CancellationToken& stop);
  ToolResult CallTool(const ToolCall& call, const CallContext& context = {});
  Result<std::string> ResolveMcpServer(const std::string& name, std::string_view config,
                                       const std::string& path);
  Status RequireConsent(const std::string& subject, const CallContext& context);

  Result<std::optional<std::string>> GetVariable(const std::string& name);
  Status SetVariable(const std::string& name, const std::string& value);

  Result<copies::Diff> Diff();
  Result<copies::Applied> Apply(const copies::Selection& selection, const CallContext& context = {});
  Status Discard(const std::optional<std::vector<std::string>>& paths, const CallContext& context = {});

  Result<std::vector<HistoryEntry>> History(const HistoryQuery& query = {});
  Result<UndoResult> Undo(const UndoRequest& request, const CallContext& context = {});

  [[nodiscard]] const Policy& policy() const;

  // The current folder, as commands see it. This does not resume a stopped session.
  Result<std::string> CurrentFolder();

  // Takes the notes that a named shell would otherwise add to the hints of its next command.
  std::vector<std::string> TakeNotes();

 private:
  Shell();

  // Calls `act` with the executor. Fails if a stopped session cannot be resumed.
  template <typename Act>
  auto WithExecutor(Act act) -> decltype(act(std::declval<Executor&>()));

  std::unique_ptr<UnnamedSession> unnamed_;  // Null if it has a name or no copies.
  // One of the two is set.
  std::unique_ptr<Executor> executor_;
  std::unique_ptr<NamedShell> named_;
};

}  // namespace shell_execute
