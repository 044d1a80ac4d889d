#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/question.h"
#include "api/refusal.h"
#include "base/tcp_ports.h"
#include "base/unique_fd.h"

namespace shell_execute {

// The id of a stateful executor's own sandbox.
inline constexpr uint64_t kMainSandbox = 0;

// A request, a tool call or a protected write of a running command that needs a person. Only the thread that
// runs the command may ask one, so the work waits for that thread.
struct PendingApproval {
  std::function<void(const Approver&)> settle;  // If nobody can be asked, it gets an approver that says no.
  std::function<bool()> is_abandoned;           // If set: whether the process that wanted the answer is gone.
};

// What a command's requests and tool calls add to its result and its audit entry.
struct ActivityReport {
  std::vector<AuditedRequest> requests;
  std::vector<std::string> refusals;  // Hints in any case.
  std::vector<std::string> failures;  // Hints if the command failed.
};

// Connects the threads that serve a sandbox's requests and tool calls with the thread that runs its command.
// Safe to call from many threads at once.
class SandboxActivity {
 public:
  // For the command's thread. The descriptor that Begin gives is readable while approvals are pending; it is
  // -1 unless `may_ask`. End declines those that are left.
  int Begin(uint64_t sandbox, const AuditEntry& command, bool may_ask, bool only_reads = false);
  std::optional<PendingApproval> TakePending(uint64_t sandbox);
  ActivityReport End(uint64_t sandbox);

  // For the sandbox of a detached command, which shares the network of kMainSandbox. `proc` is its /proc.
  void AddDetached(uint64_t sandbox, UniqueFd proc);
  // The sandbox that has made a connection to a listener of the sandbox `listening`. That is `listening`
  // itself, unless a process of a detached command is seen to hold the connection.
  [[nodiscard]] uint64_t SandboxOfClient(uint64_t listening, TcpPorts ports) const;
  [[nodiscard]] bool Has(uint64_t sandbox) const;
  void Remove(uint64_t sandbox);

  // For the serving threads. The entry has the sandbox's latest command as its parent, and that one's folder.
  [[nodiscard]] AuditEntry EntryFor(uint64_t sandbox, AuditEvent event, std::string call) const;
  [[nodiscard]] bool IsRunning(uint64_t sandbox, const std::string& command_id) const;
  // For each change, request, tool call and signature. It is set if the latest command was approved as one
  // that only reads, even after its end, since the gateway may come to a request later than that.
  [[nodiscard]] std::optional<Refusal> RefusalIfOnlyReads(uint64_t sandbox) const;
  // Between two commands an approval is declined at once, and a note waits for the next command.
  void Submit(uint64_t sandbox, PendingApproval pending);
  // Submits the question, and waits for the answer or until `cancel` is readable.
  Result<Approval> Ask(uint64_t sandbox, const Question& question, int cancel);
  void NoteRequest(uint64_t sandbox, AuditedRequest request);
  void NoteRefusal(uint64_t sandbox, std::string hint);
  void NoteFailure(uint64_t sandbox, std::string hint);

 private:
  struct LatestCommand {
    std::string id;
    std::string cwd;
    bool is_running = false;
    bool only_reads = false;
    UniqueFd has_pending;  // An eventfd.
    std::deque<PendingApproval> pending;
    ActivityReport report;
  };

  mutable std::mutex mutex_;
  std::map<uint64_t, LatestCommand> commands_;
  std::map<uint64_t, std::shared_ptr<const UniqueFd>> detached_procs_;
};

}  // namespace shell_execute
