#include "server/sandboxes/remote_sandbox.h"

#include <csignal>
#include "base/disk_usage.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/text.h"
#include "base/utf8.h"
#include "server/formats/failures.h"

namespace shell_execute::server {
namespace {

constexpr size_t kMostUsesOfSandbox = 128;
constexpr Milliseconds kTimeForReview = std::chrono::days(7);

std::string DescribeCopies(const std::vector<SandboxCopy>& copies) {
  std::vector<std::string> parts;
  parts.reserve(copies.size());
  for (const SandboxCopy& copy : copies)
    parts.push_back((copy.is_writable ? "a copy of " : "a read-only copy of ") + Quoted(copy.source) +
                    (copy.destination == copy.source ? "" : " at " + Quoted(copy.destination)));
  return parts.empty() ? "no copy" : Join(parts, " and ");
}

}  // namespace

// E2B's SDKs tell these from a network failure by the words "was not found".
void FailAsEnded() { Fail(502, "The sandbox was not found: it was killed, or its time ran out"); }
void FailAsPaused() { Fail(502, "The sandbox was not found: it is paused; connect to it to resume it"); }
void FailAsDraining() { Fail(503, "the server is shutting down; try again"); }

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
  return std::ranges::any_of(record()->copies, &SandboxCopy::is_writable);
}

void RemoteSandbox::OpenExecutor() {
  if (executor_) return;
  if (origin_ == nullptr)
    Fail(409, "the server no longer has the template " + Quoted(record()->template_name) +
                  "; its operator can add it again");
  // A kept copy does not know its source, so it would be applied to whichever the template has now.
  if (const auto made = record(); made->copies != origin_->copies)
    Fail(409, "the sandbox was made with " + DescribeCopies(made->copies) + ", and the template " +
                  Quoted(made->template_name) + " now has " + DescribeCopies(origin_->copies) +
                  "; the server's operator can start it with the earlier --cwd and policy");
  executor_ = OrFail(Executor::Create(OrFail(origin_->OptionsIn(folder_))));
}

void RemoteSandbox::RequireRunning() {
  constexpr Milliseconds kLeastTimeAfterResuming = std::chrono::minutes(5);
  const auto now = record();
  if (now->state == SandboxPhase::kRunning) return;
  if (now->state == SandboxPhase::kEnded) FailAsEnded();
  if (!now->resumes_on_use) FailAsPaused();
  try {
    KeepRunning(std::max<int64_t>(now->timeout, kLeastTimeAfterResuming.count()), /*only_extends=*/false);
  } catch (const HttpFailure& failure) {
    // In a file call, the SDKs would take 409 to mean that the file exists.
    Fail(failure.status == 409 ? 502 : failure.status, failure.message);
  }
  changes_.Announce(ChangeTopic::kSandboxes);
}

void RemoteSandbox::PrepareForCall() {
  const std::lock_guard one_change(lifecycle_);
  RequireRunning();
}

std::shared_ptr<SandboxUse> RemoteSandbox::Use(bool is_for_review) {
  const std::lock_guard one_change(lifecycle_);
  if (is_removed_) FailAsEnded();
  if (!is_for_review) RequireRunning();
  const SandboxPhase now = state();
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

void RemoteSandbox::KeepRunning(int64_t timeout, bool only_extends) {
  const SandboxPhase before = state();
  if (before == SandboxPhase::kEnded) Fail(404, "the sandbox was killed, or its time ran out");
  if (before == SandboxPhase::kPaused && is_draining_) FailAsDraining();
  OpenExecutor();  // For a new sandbox this takes the copies, which its timeout does not count.
  const int64_t expires = EpochMilliseconds() + timeout;
  std::unique_lock lock(mutex_);
  if (only_extends && before == SandboxPhase::kRunning && record_->expires >= expires) return;
  was_reviewed_ = false;
  lock.unlock();
  ChangeState(SandboxPhase::kRunning, expires, timeout);
}

bool RemoteSandbox::Resume(int64_t timeout) {
  const std::lock_guard one_change(lifecycle_);
  const bool was_paused = state() == SandboxPhase::kPaused;
  KeepRunning(timeout, /*only_extends=*/true);
  return was_paused;
}

void RemoteSandbox::SetTimeout(int64_t timeout, bool only_extends) {
  const std::lock_guard one_change(lifecycle_);
  if (state() == SandboxPhase::kPaused) Fail(404, "the sandbox is paused; connect to it to resume it");
  KeepRunning(timeout, only_extends);
}

void RemoteSandbox::BecomePaused(int64_t expires) {
  ChangeState(SandboxPhase::kPaused, expires);
  EndUses();
  executor_.reset();
}

bool RemoteSandbox::Pause(int64_t expires, bool may_end_processes) {
  const std::lock_guard one_change(lifecycle_);
  if (state() == SandboxPhase::kPaused && expires == 0) ChangeState(SandboxPhase::kPaused, 0);
  if (state() != SandboxPhase::kRunning) return false;
  if (!may_end_processes && !Processes().empty())
    Fail(400,
         "pausing running processes is not supported, since only files are kept; kill them, or pause without "
         "keeping memory");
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
    // A file call would resume it anyway, so one that is under way may finish first.
    std::unique_lock lock(mutex_);
    const bool waits = now->resumes_on_use &&
                       std::ranges::any_of(uses_, [](const SandboxUse* use) { return !use->process; });
    lock.unlock();
    if (!waits) BecomePaused(0);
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
