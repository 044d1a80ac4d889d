#pragma once

#include <sys/types.h>

#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace shell_execute::jail {

struct SubstitutionPipe {
  std::string name;  // As /proc has it.
  // The processes that could read it when it was opened, each with its start time. These are the
  // substitution, even if they close the pipe later.
  std::vector<std::pair<pid_t, uint64_t>> readers;
};

// The pipes that commands have opened for writing as /dev/fd/N, which is how every shell hands over the input
// of a process substitution, `>(...)`. The broker's thread notes them, and PID 1 takes them.
class SubstitutionPipes {
 public:
  // Called before the first command. `describe` runs on the broker's thread, while the opener waits.
  void DescribeWith(std::function<SubstitutionPipe(ino_t)> describe) { describe_ = std::move(describe); }

  void Note(ino_t pipe) {
    constexpr size_t kMostNoted = 1 << 16;
    SubstitutionPipe described = describe_(pipe);
    const std::lock_guard lock(mutex_);
    if (pipes_.size() == kMostNoted) pipes_.pop_front();
    pipes_.push_back(std::move(described));
  }

  std::deque<SubstitutionPipe> Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(pipes_, {});
  }

 private:
  std::function<SubstitutionPipe(ino_t)> describe_;
  std::mutex mutex_;
  std::deque<SubstitutionPipe> pipes_;
};

}  // namespace shell_execute::jail
