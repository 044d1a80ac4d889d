#include "jail/launcher/descendants.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <map>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "jail/launcher/kernel.h"

namespace shell_execute::jail {
namespace {

// Checks for the hidepid mount option. Seeing PID 1 is not proof enough: under hidepid it shows if the user
// owns it, while a process that is not dumpable stays hidden.
bool HidesProcesses() {
  constexpr size_t kMaxMountTable = 64 << 20;
  const Result<std::string> table = ReadFile("/proc/self/mounts", kMaxMountTable);
  if (!table.ok()) return true;
  bool hides = false;
  for (const std::string_view line : Split(*table, '\n')) {
    if (HasText(line, " /proc proc ")) hides = HasText(line, "hidepid=");
  }
  return hides && ::geteuid() != 0;
}

bool HasChildren() {
  siginfo_t unused{};
  return ::waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

}  // namespace

Status BecomeSubreaper() {
  if (ReadLink("/proc/self") != std::to_string(::getpid()))
    return Error{"/proc is missing, or is that of another PID namespace", ESRCH};
  if (!ReadProcessStat(1) || HidesProcesses())
    return Error{"/proc hides processes, so a command could hide from its timeout", ESRCH};
  return Called(::prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot become a subreaper");
}

std::vector<ProcessStat> Descendants(const std::vector<pid_t>& spared) {
  if (!HasChildren()) return {};
  std::map<pid_t, std::vector<ProcessStat>> by_parent;
  for (const std::string& name : ListFolder("/proc")) {
    const auto pid = static_cast<pid_t>(ParseUnsigned(name).value_or(0));
    if (pid == 0 || Contains(spared, pid)) continue;
    if (const std::optional<ProcessStat> process = ReadProcessStat(pid))
      by_parent[process->parent].push_back(*process);
  }
  std::vector<ProcessStat> found = std::exchange(by_parent[::getpid()], {});
  for (size_t i = 0; i < found.size(); ++i) {
    const std::vector<ProcessStat> children = std::exchange(by_parent[found[i].pid], {});
    found.insert(found.end(), children.begin(), children.end());
  }
  return found;
}

bool IsDescendant(pid_t pid) {
  // An ancestor may end on the way up, and the process then has another.
  constexpr int kTries = 4;
  for (int tries = 0; tries < kTries; ++tries) {
    for (std::optional<ProcessStat> step = ReadProcessStat(pid); step; step = ReadProcessStat(step->parent)) {
      if (step->parent == ::getpid()) return true;
      if (step->parent <= 1) return false;
    }
  }
  return false;
}

bool IsGroupOfDescendants(pid_t group) {
  if (group <= 1 || group == ::getpgrp()) return false;
  const auto is_member = [&](const ProcessStat& process) { return process.group == group; };
  return IsDescendant(group) || std::ranges::any_of(Descendants(), is_member);
}

void SignalGroupsOf(const std::vector<ProcessStat>& processes, int signal) {
  std::set<pid_t> targets;
  for (const ProcessStat& process : processes) {
    // A child that has only just been made is still in our group.
    const bool has_own_group = process.group > 1 && process.group != ::getpgrp();
    targets.insert(has_own_group ? -process.group : process.pid);
  }
  for (const pid_t target : targets) ::kill(target, signal);
}

// Every descendant has an ancestor that is our child, which stays listed until we reap it. So an empty list
// means that none is left.
void KillDescendants(const std::vector<pid_t>& spared) {
  for (auto left = Descendants(spared); !left.empty(); left = Descendants(spared)) {
    SignalGroupsOf(left, SIGKILL);
    ::poll(nullptr, 0, 1);
    for (const ProcessStat& process : left) ::waitpid(process.pid, nullptr, WNOHANG | __WALL);
  }
}

}  // namespace shell_execute::jail
