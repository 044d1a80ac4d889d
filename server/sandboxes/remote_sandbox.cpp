#include "server/sandboxes/remote_sandbox.h"

#include <csignal>
#include "base/disk_usage.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/utf8.h"
#include "server/formats/failures.h"

namespace shell_execute::server {
namespace {

constexpr size_t kMostUsesOfSandbox = 128;
constexpr Milliseconds kTimeForReview = std::chrono::days(7);

}  // namespace

// E2B's SDKs tell these from a network failure by the words "was not found".
void FailAsEnded() { Fail(502, "The sandbox was not found: it was killed, or its time ran out"); }
void FailAsPaused() { Fail(502, "The sandbox was not found: it is paused; connect to it to resume it"); }

SandboxUse::~SandboxUse() {
  stop->Cancel(SIGKILL);  // Wakes whoever waits to send input.
  const std::lock_guard lock(sandbox_->mutex_);
  std::erase(sandbox_->uses_, this);
  sandbox_->may_have_changed_ = true;
  sandbox_->use_ended_.notify_all();
}

std::shared_ptr<const SandboxRecord> RemoteSandbox::record() const {
  const std::lock_guard lock(mutex_);
  return record_;
}

SandboxPhase RemoteSandbox::state() const { return record()->state; }

bool RemoteSandbox::has_copy() const {
  return origin_ != nullptr && HasWritableCopy(origin_->options.policy);
}

void RemoteSandbox::OpenExecutor() {
  if (executor_) return;
  if (origin_ == nullptr)
    Fail(409, "the server no longer has the template " + Quoted(record()->template_name) +
                  "; its operator can add it again");
  executor_ = OrFail(Executor::Create(OrFail(origin_->OptionsIn(folder_))));
}

std::shared_ptr<SandboxUse> RemoteSandbox::Use(bool is_for_review) {
  const std::lock_guard one_change(lifecycle_);
  const SandboxPhase now = state();
  if (is_removed_ || (now == SandboxPhase::kEnded && !is_for_review)) FailAsEnded();
  if (now == SandboxPhase::kPaused && !is_for_review) FailAsPaused();
  OpenExecutor();
  auto use = std::make_shared<SandboxUse>(shared_from_this(), *executor_);
  const std::lock_guard lock(mutex_);
  if (use->stop->fd() < 0) Fail(503, "the server has run out of descriptors");
  if (uses_.size() >= kMostUsesOfSandbox && !is_for_review)
    Fail(429,
         "a sandbox can have " + std::to_string(kMostUsesOfSandbox) + " commands and file calls at once");
  uses_.push_back(use.get());
  was_reviewed_ = now != SandboxPhase::kRunning;
  return use;
}

void RemoteSandbox::AddProcess(SandboxUse& use, std::shared_ptr<SandboxProcess> process) {
  const std::lock_guard lock(mutex_);
  use.pid = ++last_pid_;
  use.process = std::move(process);
}

std::map<uint32_t, std::shared_ptr<SandboxProcess>> RemoteSandbox::Processes() const {
  const std::lock_guard lock(mutex_);
  std::map<uint32_t, std::shared_ptr<SandboxProcess>> processes;
  for (const SandboxUse* use : uses_) {
    if (use->process) processes[use->pid] = use->process;
  }
  return processes;
}

bool RemoteSandbox::HasForegroundWork() const {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(uses_, [](const SandboxUse* use) { return !use->is_in_background; });
}

void RemoteSandbox::StopProcesses() {
  for (const auto& [pid, process] : Processes()) process->stop().Cancel(SIGKILL);
}

void RemoteSandbox::EndUses() {
  std::unique_lock lock(mutex_);
  for (SandboxUse* use : uses_) use->stop->Cancel(SIGKILL);
  use_ended_.wait(lock, [&] { return uses_.empty(); });
}

void RemoteSandbox::ChangeState(SandboxPhase state, int64_t expires, std::optional<int64_t> timeout) {
  SandboxRecord next = *record();
  next.timeout = timeout.value_or(next.timeout);
  next.state = state;
  next.expires = expires;
  // A full disk must not keep a sandbox from stopping. After a restart it is paused, whatever is stored.
  LogIfFailed("save a sandbox's state", SaveSandboxRecord(folder_, next));
  const std::lock_guard lock(mutex_);
  record_ = std::make_shared<const SandboxRecord>(std::move(next));
}

bool RemoteSandbox::KeepRunning(int64_t timeout, bool only_extends) {
  const std::lock_guard one_change(lifecycle_);
  const SandboxPhase before = state();
  if (before == SandboxPhase::kEnded) Fail(404, "the sandbox was killed, or its time ran out");
  OpenExecutor();  // For a new sandbox this takes the copies, which its timeout does not count.
  const int64_t expires = EpochMilliseconds() + timeout;
  std::unique_lock lock(mutex_);
  if (only_extends && before == SandboxPhase::kRunning && record_->expires >= expires) return false;
  was_reviewed_ = false;
  lock.unlock();
  ChangeState(SandboxPhase::kRunning, expires, timeout);
  return before == SandboxPhase::kPaused;
}

void RemoteSandbox::BecomePaused(int64_t expires) {
  ChangeState(SandboxPhase::kPaused, expires);
  EndUses();
  executor_.reset();
}

bool RemoteSandbox::Pause(int64_t expires) {
  const std::lock_guard one_change(lifecycle_);
  if (state() != SandboxPhase::kRunning) return false;
  BecomePaused(expires);
  return true;
}

void RemoteSandbox::End(bool keeps_changes) {
  if (is_removed_) return;
  if (state() != SandboxPhase::kEnded)
    ChangeState(SandboxPhase::kEnded, EpochMilliseconds() + kTimeForReview.count());
  EndUses();
  bool is_kept = keeps_changes && has_copy();
  try {
    if (is_kept) OpenExecutor();
    if (is_kept) is_kept = !OrFail(executor_->Diff()).empty();
  } catch (const HttpFailure& failure) {
    LOG_WARNING("keeping " + name_ + ", whose changes cannot be read: " + failure.message);
  }
  executor_.reset();
  if (is_kept) return;
  is_removed_ = true;
  RemoveTree(folder_);
}

void RemoteSandbox::Kill() {
  const std::lock_guard one_change(lifecycle_);
  End(/*keeps_changes=*/true);
}

bool RemoteSandbox::CheckDeadlines() {
  const std::lock_guard lock(mutex_);
  for (SandboxUse* use : uses_) {
    if (Clock::now() >= use->deadline.load()) use->stop->Cancel(SIGKILL);
  }
  const bool is_due =
      (record_->expires != 0 && EpochMilliseconds() >= record_->expires) || (was_reviewed_ && uses_.empty());
  return is_due && !is_expiring_.exchange(true);
}

void RemoteSandbox::Expire() {
  const std::lock_guard one_change(lifecycle_);
  const auto now = record();
  if (now->expires == 0 || EpochMilliseconds() < now->expires) {
    // Only the executor of a review may be due, which no client needs.
    std::unique_lock lock(mutex_);
    const bool closes = uses_.empty() && std::exchange(was_reviewed_, false);
    lock.unlock();
    if (closes && now->state == SandboxPhase::kEnded) End(/*keeps_changes=*/true);
    if (closes) executor_.reset();
  } else if (now->state == SandboxPhase::kRunning && now->pauses_at_timeout) {
    BecomePaused(0);
  } else {
    End(/*keeps_changes=*/now->state != SandboxPhase::kEnded);
  }
  is_expiring_ = false;
}

SandboxDisk RemoteSandbox::MeasureDisk() {
  std::unique_lock lock(mutex_);
  if (!std::exchange(may_have_changed_, false) && uses_.empty()) return disk_usage_;
  lock.unlock();
  const DiskUsage all = MeasureDiskUsage(folder_);
  const uint64_t journal =
      std::min(all.bytes, MeasureDiskUsage(JoinPath(folder_, "state/shell-execute/journal")).bytes);
  lock.lock();
  return disk_usage_ = {all.bytes - journal, journal, all.is_whole};
}

SandboxDisk RemoteSandbox::last_disk_usage() const {
  const std::lock_guard lock(mutex_);
  return disk_usage_;
}

}  // namespace shell_execute::server
