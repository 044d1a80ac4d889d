#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "session/open_session.h"

namespace shell_execute {

// The part of Shell that keeps a session running while it is in use. A watcher thread stops the session,
// which releases its lock, when it has been idle or on `session stop`. The next call resumes it.
class NamedShell {
 public:
  // The session is not stopped while a lease on it exists.
  class Lease {
   public:
    Lease(Lease&& other) noexcept
        : shell_(std::exchange(other.shell_, nullptr)), session_(other.session_), stop_(other.stop_) {}
    ~Lease();

    [[nodiscard]] OpenSession& session() const { return *session_; }

   private:
    friend class NamedShell;
    Lease(NamedShell& shell, CancellationToken* stop)
        : shell_(&shell), session_(shell.session_.get()), stop_(stop) {}

    NamedShell* shell_;
    OpenSession* session_;
    CancellationToken* stop_;
  };

  static Result<std::unique_ptr<NamedShell>> Open(const std::string& name, ExecutorOptions options,
                                                  std::string fingerprint);
  NamedShell(const NamedShell&) = delete;
  ~NamedShell();

  // Resumes the session if it is stopped. `session stop` cancels `stop`, and then waits for the lease to end.
  Result<Lease> Enter(CancellationToken* stop = nullptr);

  allowlist::Verdict Check(std::string_view command);
  RunResult Run(const RunRequest& request, CallContext context);
  std::optional<RunResult> RunExitTrap(const CallContext& context);
  FileResult CallFile(const FileCall& call, CallContext context);
  ToolResult CallTool(const ToolCall& call, CallContext context);
  Status SetVariable(const std::string& name, const std::string& value);
  std::vector<std::string> TakeNotes();
  std::string CurrentFolder();

  [[nodiscard]] const Policy& policy() const { return options_.policy; }

 private:
  NamedShell(SessionFolder folder, ExecutorOptions options, std::string fingerprint);

  Status Resume();
  Status Save(OpenSession& session);
  void SetChecker(const Executor* executor);
  void Watch();
  void AwaitReasonToStop(std::unique_lock<std::mutex>& lock);

  const SessionFolder folder_;
  const ExecutorOptions options_;
  const std::string fingerprint_;
  CancellationToken closing_;

  std::mutex save_mutex_;

  // Check has a mutex of its own, because `mutex_` is held for as long as a jail is being built or ended.
  std::mutex checker_mutex_;
  const Executor* checker_ = nullptr;  // The executor of `session_`.

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unique_ptr<OpenSession> session_;   // Null while it is stopped.
  std::vector<CancellationToken*> calls_;  // One for each call under way; null if it cannot be stopped.
  Clock::time_point last_use_;
  std::string stop_reason_;  // Set from the decision to stop until it resumes.
  std::vector<std::string> notes_;
  std::string current_folder_;
  bool has_used_copy_ = false;  // Of the workspace.

  std::thread watcher_;
};

}  // namespace shell_execute
