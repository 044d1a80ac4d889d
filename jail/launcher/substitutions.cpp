#include "jail/launcher/substitutions.h"

#include <unistd.h>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "jail/launcher/process_stat.h"
#include "jail/launcher/processes.h"

namespace shell_execute::jail {
namespace {

struct PipeEnds {
  std::set<std::string> reads;
  std::set<std::string> writes;
};

// The ends of the `wanted` pipes that a process holds.
PipeEnds PipeEndsOf(pid_t pid, const std::set<std::string>& wanted) {
  PipeEnds ends;
  const std::string descriptors = "/proc/" + std::to_string(pid) + "/fd";
  for (const std::string& fd : ListFolder(descriptors)) {
    const std::string link = JoinPath(descriptors, fd);
    const std::string pipe = ReadLink(link).value_or("");
    // The link's mode tells how the descriptor was opened.
    const std::optional<struct stat> status = wanted.contains(pipe) ? LinkStatOf(link) : std::nullopt;
    if (status) ((status->st_mode & S_IWUSR) != 0 ? ends.writes : ends.reads).insert(pipe);
  }
  return ends;
}

std::pair<pid_t, uint64_t> WithStartTime(pid_t pid) {
  return {pid, ReadProcessStat(pid).value_or(ProcessStat{}).start_time};
}

// A substitution's parent is the shell that writes to it. A job that the substitution starts also holds the
// pipe, for the moment until it has been given /dev/null, but its parent does not write.
bool IsSubstitutionOf(pid_t pid, const std::string& pipe) {
  if (PipeEndsOf(pid, {pipe}).reads.empty()) return false;
  const std::optional<ProcessStat> process = ReadProcessStat(pid);
  return process && !PipeEndsOf(process->parent, {pipe}).writes.empty();
}

}  // namespace

SubstitutionPipe DescribeSubstitutionPipe(const SandboxState& sandbox, ino_t inode) {
  SubstitutionPipe pipe{"pipe:[" + std::to_string(inode) + "]"};
  // One scan can miss a new process that is moving the pipe to its standard input.
  for (int scans = 0; scans < 2 && pipe.readers.empty(); ++scans) {
    for (const pid_t pid : SandboxProcesses(sandbox)) {
      if (IsSubstitutionOf(pid, pipe.name)) pipe.readers.push_back(WithStartTime(pid));
    }
  }
  return pipe;
}

bool Substitutions::AreFinishing() {
  // One scan can miss a process that forks or moves a descriptor meanwhile, or whose writer ends meanwhile. A
  // substitution may also have opened the pipe of another just before it ended.
  constexpr int kMostScans = 16;
  int scans = 0;
  for (int scans_left = pipes_.empty() ? 0 : 2;; --scans_left) {
    for (SubstitutionPipe& pipe : sandbox_.file_broker->substitution_pipes().Take()) {
      for (auto& reader : pipe.readers) first_readers_[std::move(reader)].insert(pipe.name);
      pipes_.insert(std::move(pipe.name));
      scans_left = 2;
    }
    // A background job that keeps making substitutions must not hold the call.
    if (scans_left == 0 || ++scans > kMostScans) return false;
    if (FindFinishing()) return true;
  }
}

bool Substitutions::FindFinishing() const {
  const std::vector<pid_t> of_command = ProcessesFrom(sandbox_, first_tag_, leader_);
  std::set<std::string> read;
  std::set<std::string> written;
  for (const pid_t pid : SandboxProcesses(sandbox_)) {
    PipeEnds ends = PipeEndsOf(pid, pipes_);
    // A substitution that has only just been forked still holds both ends of its pipe.
    std::ranges::set_difference(ends.writes, ends.reads, std::inserter(written, written.end()));
    const pid_t session = ::getsid(pid);
    const bool is_daemon = session != ::getsid(0) && session != leader_;
    if (is_daemon || !Contains(of_command, pid)) continue;
    read.merge(ends.reads);
    if (const auto first = first_readers_.find(WithStartTime(pid)); first != first_readers_.end())
      read.insert(first->second.begin(), first->second.end());
  }
  return !std::ranges::includes(written, read);
}

}  // namespace shell_execute::jail
