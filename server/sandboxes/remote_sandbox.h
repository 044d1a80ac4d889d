#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include "executor/executor.h"
#include "server/change_feed.h"
#include "server/sandboxes/process.h"
#include "server/sandboxes/sandbox_id.h"
#include "server/sandboxes/sandbox_record.h"
#include "server/sandboxes/templates.h"

namespace shell_execute::server {

class RemoteSandbox;

// The journal is counted apart, or removing a file would free nothing.
struct SandboxDisk {
  uint64_t files = 0;
  uint64_t journal = 0;
  bool is_whole = true;  // False if a folder could not be measured.
};

// The right to call a sandbox's executor. Pausing or killing the sandbox cancels `stop`, and waits for this
// to go.
class SandboxUse {
 public:
  SandboxUse(std::shared_ptr<RemoteSandbox> sandbox, Executor& executor)
      : sandbox_(std::move(sandbox)), executor_(executor) {}
  SandboxUse(const SandboxUse&) = delete;
  ~SandboxUse();

  [[nodiscard]] RemoteSandbox& sandbox() const { return *sandbox_; }
  [[nodiscard]] Executor& executor() const { return executor_; }

  const std::shared_ptr<CancellationToken> stop = std::make_shared<CancellationToken>();
  // These are for a process. They are set before AddProcess, and then only the last two change.
  std::shared_ptr<SandboxProcess> process;
  uint32_t pid = 0;
  std::atomic<Clock::time_point> deadline = Clock::time_point::max();
  std::atomic<bool> is_in_background = false;  // Its command has ended, and what that started goes on.

 private:
  const std::shared_ptr<RemoteSandbox> sandbox_;
  Executor& executor_;
};

// One sandbox: a folder, and an executor while it is running. Safe to call from many threads at once.
// Failures are thrown.
class RemoteSandbox : public std::enable_shared_from_this<RemoteSandbox> {
 public:
  // `origin` is null if the server no longer has the template.
  RemoteSandbox(std::string folder, const SandboxTemplate* origin, SandboxRecord record,
                const std::atomic<bool>& is_draining, ChangeFeed& changes)
      : folder_(std::move(folder)),
        name_(NameOfSandbox(record.id)),
        origin_(origin),
        is_draining_(is_draining),
        changes_(changes),
        record_(std::make_shared<const SandboxRecord>(std::move(record))) {}

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const SandboxTemplate* origin() const { return origin_; }
  [[nodiscard]] std::shared_ptr<const SandboxRecord> record() const;  // As it is at this moment.
  [[nodiscard]] SandboxPhase state() const;
  [[nodiscard]] bool has_copy() const;
  [[nodiscard]] bool is_removed() const { return is_removed_; }

  // Resumes it if it was made to resume on use. Otherwise fails with 502, as E2B does, unless it is running.
  void PrepareForCall();
  // Does the same first, unless it is for a person's review, which can be in any state.
  std::shared_ptr<SandboxUse> Use(bool is_for_review = false);

  // Makes a use's process one that clients can find.
  void AddProcess(SandboxUse& use, std::shared_ptr<SandboxProcess> process);
  [[nodiscard]] std::map<uint32_t, std::shared_ptr<SandboxProcess>> Processes() const;
  [[nodiscard]] bool HasForegroundWork() const;
  void StopProcesses();

  // Both make it run for `timeout` milliseconds from now. The first never shortens its time, and gives
  // whether it had been paused. The second fails with 404 if it is paused.
  bool Resume(int64_t timeout);
  void SetTimeout(int64_t timeout, bool only_extends);
  // Keeps its files until `expires`, or with 0 until it is killed, which also holds if it was paused before.
  // False if it was not running.
  bool Pause(int64_t expires, bool may_end_processes);
  void Kill();

  // Stops the commands that are overdue. Gives true if Expire is due.
  bool CheckDeadlines();
  void Expire();

  // Measures the folder again if a command may have changed it.
  SandboxDisk MeasureDisk();
  [[nodiscard]] SandboxDisk last_disk_usage() const;

 private:
  friend class SandboxUse;

  // The caller of these holds `lifecycle_`.
  void ChangeState(SandboxPhase state, int64_t expires, std::optional<int64_t> timeout = {});
  void KeepRunning(int64_t timeout, bool only_extends);
  void RequireRunning();
  void EndUses();
  void OpenExecutor();
  void BecomePaused(int64_t expires);
  void End(bool keeps_changes);

  const std::string folder_;
  const std::string name_;
  const SandboxTemplate* const origin_;
  const std::atomic<bool>& is_draining_;
  ChangeFeed& changes_;
  std::atomic<bool> is_removed_ = false;
  std::atomic<bool> is_expiring_ = false;

  std::mutex lifecycle_;  // Held for the whole of a change of state, which can take seconds.
  std::unique_ptr<Executor> executor_;

  mutable std::mutex mutex_;  // For the rest, and never held for long.
  std::condition_variable use_ended_;
  std::shared_ptr<const SandboxRecord> record_;
  std::vector<SandboxUse*> uses_;
  uint32_t last_pid_ = 1000;
  bool may_have_changed_ = true;
  bool was_reviewed_ = false;  // It is not running, and yet has an executor.
  SandboxDisk disk_usage_;
};

// Both fail with 502, as E2B does for a sandbox that is not running.
[[noreturn]] void FailAsEnded();
[[noreturn]] void FailAsPaused();

[[noreturn]] void FailAsDraining();

}  // namespace shell_execute::server
