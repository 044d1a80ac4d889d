#include "jail/launcher/processes.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "base/clock.h"
#include "base/files.h"
#include "base/spawn.h"
#include "base/text.h"
#include "jail/launcher/descendants.h"
#include "jail/live_messages.h"

namespace shell_execute::jail {
namespace {

// A process whose tag cannot be read counts as the newest.
uint64_t TagOf(pid_t pid) {
  rlimit limit{};
  return ::prlimit(pid, RLIMIT_LOCKS, nullptr, &limit) == 0 ? TagInLimit(limit.rlim_max) : UINT64_MAX;
}

// Tells whether the process, with all its threads, has ended by the deadline.
bool AwaitEnd(pid_t pid, Clock::time_point deadline) {
  const UniqueFd process = OpenProcess(pid);
  if (!process.valid()) return errno == ESRCH;
  pollfd ended{process.get(), POLLIN};
  return ::poll(&ended, 1, MillisecondsUntil(deadline)) == 1;
}

}  // namespace

std::vector<pid_t> SandboxProcesses(const SandboxState& sandbox) {
  std::vector<pid_t> found;
  if (sandbox.process_broker) {
    for (const ProcessStat& process : Descendants()) found.push_back(process.pid);
    return found;
  }
  for (const std::string& name : ListFolder("/proc")) {
    if (const uint64_t pid = ParseUnsigned(name).value_or(1); pid != 1)
      found.push_back(static_cast<pid_t>(pid));
  }
  return found;
}

void SignalSandbox(const SandboxState& sandbox, int signal) {
  if (sandbox.process_broker) return SignalGroupsOf(Descendants(), signal);
  if (::getpid() == 1) ::kill(-1, signal);  // Anywhere else, this would reach the host's processes.
}

pid_t WaitForChild(const SandboxState& sandbox, pid_t wanted, int& status, int flags) {
  const pid_t pid = ::waitpid(wanted, &status, flags | __WALL);
  const Tracer* tracer = sandbox.file_broker->tracer();
  if (pid <= 0 || tracer == nullptr) return pid;
  return tracer->Intercept(pid, status) || (WIFSTOPPED(status) && (flags & WUNTRACED) == 0) ? kTraceEvent
                                                                                            : pid;
}

void EndSandbox(const SandboxState& sandbox) {
  if (sandbox.process_broker) KillDescendants();  // In a PID namespace the kernel does this.
  ::_exit(EXIT_SUCCESS);
}

std::vector<pid_t> ProcessesFrom(const SandboxState& sandbox, uint64_t first_tag, pid_t shell) {
  std::vector<pid_t> found;
  for (const pid_t pid : SandboxProcesses(sandbox)) {
    if (pid != shell && TagOf(pid) >= first_tag && !AwaitEnd(pid, Clock::now())) found.push_back(pid);
  }
  return found;
}

bool MayHaveJobs(const SandboxState& sandbox, pid_t shell) {
  if (!sandbox.process_broker) return !ProcessesFrom(sandbox, 0, shell).empty();
  // A process that has ended counts, since the scan may have missed a child that it forked.
  return std::ranges::any_of(SandboxProcesses(sandbox), [&](pid_t pid) { return pid != shell; });
}

bool KillFrom(const SandboxState& sandbox, uint64_t first_tag, pid_t shell) {
  // Processes that fork faster than they are found can only be caught by stopping the whole sandbox. The
  // landlock tier does that from the start, since its scan covers all the host's processes and is slow.
  const int rounds_before_stopping = sandbox.process_broker ? 0 : 3;
  constexpr int kMostRounds = 32;
  constexpr Milliseconds kTimeToDie{500};
  std::set<pid_t> seen;
  std::vector<pid_t> killed;
  int rounds = 0;
  for (size_t before = SIZE_MAX; before != seen.size() && rounds < kMostRounds; ++rounds) {
    if (rounds >= rounds_before_stopping) SignalSandbox(sandbox, SIGSTOP);
    before = seen.size();
    for (const pid_t pid : SandboxProcesses(sandbox)) {
      if (pid == shell || TagOf(pid) < first_tag) continue;
      // A process that has ended calls for another round too: it may have forked since the list was read.
      if (!seen.insert(pid).second || AwaitEnd(pid, Clock::now())) continue;
      ::kill(pid, SIGKILL);
      killed.push_back(pid);
    }
  }
  if (rounds > rounds_before_stopping) SignalSandbox(sandbox, rounds == kMostRounds ? SIGKILL : SIGCONT);
  // Wait until they are gone, because the next line may need their ports and locks.
  const Clock::time_point deadline = Clock::now() + kTimeToDie;
  for (const pid_t pid : killed) AwaitEnd(pid, deadline);
  return !killed.empty();
}

}  // namespace shell_execute::jail
