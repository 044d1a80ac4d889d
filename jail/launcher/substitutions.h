#pragma once

#include <map>
#include <set>

#include "jail/launcher/init.h"

namespace shell_execute::jail {

// The process substitutions, `>(...)`, of one command. No shell waits for them, yet what they print and write
// is a part of the command's result, so PID 1 waits for them once the command itself has ended.
//
// It waits only for those whose input has ended. One that a background job or a live shell's bash can still
// write to, as in `server > >(tee log) &`, may run for ever.
class Substitutions {
 public:
  // `leader` is the process that PID 1 started, and `first_tag` is as in live_messages.h, or 0.
  Substitutions(const SandboxState& sandbox, pid_t leader, uint64_t first_tag)
      : sandbox_(sandbox), leader_(leader), first_tag_(first_tag) {}

  bool AreFinishing();

 private:
  [[nodiscard]] bool FindFinishing() const;

  const SandboxState& sandbox_;
  const pid_t leader_;
  const uint64_t first_tag_;
  std::set<std::string> pipes_;                                                // As /proc names them.
  std::map<std::pair<pid_t, uint64_t>, std::set<std::string>> first_readers_;  // And their pipes.
};

// For SubstitutionPipes.
SubstitutionPipe DescribeSubstitutionPipe(const SandboxState& sandbox, ino_t inode);

}  // namespace shell_execute::jail
