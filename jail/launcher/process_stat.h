#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>

namespace shell_execute::jail {

// What /proc/PID/stat says of a process.
struct ProcessStat {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t group = 0;
  uint64_t start_time = 0;  // Tells it from a later process that has the same number.
};

// Unset if the process is gone.
std::optional<ProcessStat> ReadProcessStat(pid_t pid);

}  // namespace shell_execute::jail
