#pragma once

// The processes below this one, found through /proc. It must be a subreaper, so that orphans stay below it.

#include <sys/types.h>

#include <vector>

#include "base/result.h"
#include "jail/launcher/process_stat.h"

namespace shell_execute::jail {

// Also fails unless /proc shows every process, by the numbers that signals use.
Status BecomeSubreaper();

// Includes zombies. Leaves out the `spared` children and everything below them.
std::vector<ProcessStat> Descendants(const std::vector<pid_t>& spared = {});

// `pid` may be a thread's.
bool IsDescendant(pid_t pid);
bool IsGroupOfDescendants(pid_t group);

// Signals whole process groups, since a process cannot escape a group signal by forking. A command starts in
// a session of its own, so its groups have no other members.
void SignalGroupsOf(const std::vector<ProcessStat>& processes, int signal);

// Returns once they are all reaped.
void KillDescendants(const std::vector<pid_t>& spared = {});

}  // namespace shell_execute::jail
