#include "executor/authorize/sandbox_activity.h"

#include <sys/eventfd.h>

#include <atomic>
#include <utility>

#include "base/deadline.h"
#include "base/text.h"
#include "executor/authorize/authorizer.h"
#include "executor/authorize/client_lookup.h"

namespace shell_execute {

namespace {

constexpr size_t kMostRequestsNoted = 100;
constexpr size_t kMostHintsNoted = 3;

void NoteHintOnce(std::string hint, std::vector<std::string>& hints) {
  if (hints.size() < kMostHintsNoted && !Contains(hints, hint)) hints.push_back(std::move(hint));
}

void DropAbandoned(std::deque<PendingApproval>& pending) {
  std::erase_if(pending, [](const PendingApproval& one) { return one.is_abandoned && one.is_abandoned(); });
}

Result<Approval> SayNo(const Question& question) {
  if (!question.unlisted.empty()) return Error{"there is nobody to ask"};
  return Approval::kDeclined;
}

}  // namespace

int SandboxActivity::Begin(uint64_t sandbox, const AuditEntry& command, bool may_ask, bool only_reads) {
  const std::lock_guard lock(mutex_);
  LatestCommand& latest = commands_[sandbox];
  latest.id = command.id;
  latest.cwd = command.cwd;
  latest.is_running = true;
  latest.only_reads = only_reads;
  if (may_ask) latest.has_pending.Reset(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  return latest.has_pending.get();
}

std::optional<PendingApproval> SandboxActivity::TakePending(uint64_t sandbox) {
  const std::lock_guard lock(mutex_);
  LatestCommand& latest = commands_[sandbox];
  DropAbandoned(latest.pending);
  std::optional<PendingApproval> taken;
  if (!latest.pending.empty()) {
    taken = std::move(latest.pending.front());
    latest.pending.pop_front();
  }
  eventfd_t count = 0;
  if (latest.pending.empty()) ::eventfd_read(latest.has_pending.get(), &count);
  return taken;
}

ActivityReport SandboxActivity::End(uint64_t sandbox) {
  std::unique_lock lock(mutex_);
  commands_[sandbox].is_running = false;
  commands_[sandbox].has_pending.Reset();
  const std::deque<PendingApproval> left = std::exchange(commands_[sandbox].pending, {});
  lock.unlock();
  for (const PendingApproval& pending : left) pending.settle(SayNo);
  lock.lock();
  return std::exchange(commands_[sandbox].report, {});
}

void SandboxActivity::AddDetached(uint64_t sandbox, UniqueFd proc) {
  const std::lock_guard lock(mutex_);
  commands_.try_emplace(sandbox);
  if (proc.valid()) detached_procs_[sandbox] = std::make_shared<const UniqueFd>(std::move(proc));
}

uint64_t SandboxActivity::SandboxOfClient(uint64_t listening, TcpPorts ports) const {
  std::unique_lock lock(mutex_);
  const auto candidates = detached_procs_;
  lock.unlock();
  std::string socket_name;
  for (const auto& [sandbox, proc] : candidates) {
    if (socket_name.empty()) socket_name = ClientSocketName(proc->get(), ports);
    if (!socket_name.empty() && HoldsSocket(proc->get(), socket_name)) return sandbox;
  }
  return listening;
}

bool SandboxActivity::Has(uint64_t sandbox) const {
  const std::lock_guard lock(mutex_);
  return commands_.contains(sandbox);
}

void SandboxActivity::Remove(uint64_t sandbox) {
  const std::lock_guard lock(mutex_);
  commands_.erase(sandbox);
  detached_procs_.erase(sandbox);
}

AuditEntry SandboxActivity::EntryFor(uint64_t sandbox, AuditEvent event, std::string call) const {
  AuditEntry entry = NewEntry(event, std::move(call), "");
  const std::lock_guard lock(mutex_);
  if (const auto latest = commands_.find(sandbox); latest != commands_.end()) {
    entry.parent = latest->second.id;
    entry.cwd = latest->second.cwd;
  }
  return entry;
}

bool SandboxActivity::IsRunning(uint64_t sandbox, const std::string& command_id) const {
  const std::lock_guard lock(mutex_);
  const auto latest = commands_.find(sandbox);
  return latest != commands_.end() && latest->second.is_running && latest->second.id == command_id;
}

std::optional<Refusal> SandboxActivity::RefusalIfOnlyReads(uint64_t sandbox) const {
  const std::lock_guard lock(mutex_);
  const auto latest = commands_.find(sandbox);
  if (latest == commands_.end() || !latest->second.only_reads) return std::nullopt;
  return Refusal{.code = RefusalCode::kDeclined,
                 .message =
                     "the command was approved as one that only reads; to be asked about it instead, put "
                     "`command` before it"};
}

void SandboxActivity::Submit(uint64_t sandbox, PendingApproval pending) {
  std::unique_lock lock(mutex_);
  const auto latest = commands_.find(sandbox);
  if (latest == commands_.end() || !latest->second.has_pending.valid()) {
    lock.unlock();
    return pending.settle(SayNo);
  }
  DropAbandoned(latest->second.pending);
  latest->second.pending.push_back(std::move(pending));
  ::eventfd_write(latest->second.has_pending.get(), 1);
}

Result<Approval> SandboxActivity::Ask(uint64_t sandbox, const Question& question, int cancel) {
  // Shared, because the answer may come after the client has gone and this function has returned.
  struct AnswerSlot {
    UniqueFd is_filled{::eventfd(0, EFD_CLOEXEC)};
    std::atomic<Approval> approval = Approval::kDeclined;
  };
  const auto slot = std::make_shared<AnswerSlot>();
  if (!slot->is_filled.valid()) return SystemError("cannot ask for approval");
  const auto settle = [question, waiting = std::weak_ptr(slot)](const Approver& approve) {
    const Result<Approval> answer = approve(question);
    if (const std::shared_ptr<AnswerSlot> open = waiting.lock()) {
      if (answer.ok()) open->approval = *answer;
      ::eventfd_write(open->is_filled.get(), 1);
    }
  };
  Submit(sandbox, {settle, [waiting = std::weak_ptr(slot)] { return waiting.expired(); }});
  RETURN_IF_ERROR((Deadline{.cancel = cancel}.Await(slot->is_filled.get())));
  return slot->approval.load();
}

void SandboxActivity::NoteRequest(uint64_t sandbox, AuditedRequest request) {
  const std::lock_guard lock(mutex_);
  const auto latest = commands_.find(sandbox);
  if (latest != commands_.end() && latest->second.report.requests.size() < kMostRequestsNoted)
    latest->second.report.requests.push_back(std::move(request));
}

void SandboxActivity::NoteRefusal(uint64_t sandbox, std::string hint) {
  const std::lock_guard lock(mutex_);
  if (const auto latest = commands_.find(sandbox); latest != commands_.end())
    NoteHintOnce(std::move(hint), latest->second.report.refusals);
}

void SandboxActivity::NoteFailure(uint64_t sandbox, std::string hint) {
  const std::lock_guard lock(mutex_);
  if (const auto latest = commands_.find(sandbox); latest != commands_.end())
    NoteHintOnce(std::move(hint), latest->second.report.failures);
}

}  // namespace shell_execute
