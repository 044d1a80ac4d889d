#pragma once

#include <poll.h>

#include <functional>
#include <span>
#include <vector>

#include "base/clock.h"
#include "jail/input_feed.h"
#include "jail/sandbox.h"

namespace shell_execute::jail {

// PID 1 enforces the timeout and a stop. If it has not answered this long after, the supervisor kills it.
inline constexpr std::chrono::seconds kTimeToAnswer{3};

bool WaitUntilReadable(int fd, Clock::time_point deadline);

// What to poll for the job's cancellation token. It is ignored by poll once the cancellation has been `seen`.
pollfd StopEvent(const Job& job, bool seen);

// A pipe that the jail's processes own, so that they can open it again by name, as /dev/stdout.
Result<Pipe> MakePipeFor(const Identity& identity);

// The caller's side of one job's standard streams.
class JobPipes {
 public:
  JobPipes(const Identity& identity, const Job& job) : identity_(identity), job_(job) {}

  // Makes the pipes, and calls `send` with the command's ends, in the order of a SandboxRequest. If the two
  // output pipes `kept` from the last job can be reused, `send` gets no descriptors.
  Status Lend(const std::function<Status(std::span<const int>)>& send, std::vector<UniqueFd> kept = {});

  // Polls the pipes and at most four `others` once, and moves the bytes that are ready. Returns false if a
  // signal or the job's callback ran instead, in which case the caller should poll again. The callback gets
  // `add_time`.
  bool Await(std::span<pollfd> others, Clock::time_point deadline, const AddTime& add_time);

  [[nodiscard]] bool outputs_ended() const {
    return output_.Wanted().fd < 0 && error_output_.Wanted().fd < 0;
  }

  // Call one of these before Finish. OutputRelay describes them.
  void PassOnWhatWaits();
  void ExpectNoMore();
  void ExpectOnlyWhatWaits();

  // Waits for a slow reader as any program would, but not long once the job has been `stopped`.
  void Finish(bool stopped, JobReport& report);

  // The output pipes to which background jobs may still write.
  std::vector<UniqueFd> TakeOpenPipes();

 private:
  Result<UniqueFd> Connect(OutputRelay& relay, Stream stream) const;

  const Identity& identity_;
  const Job& job_;
  OutputRelay output_;
  OutputRelay error_output_;
  InputFeed input_;
  bool merged_ = false;
};

}  // namespace shell_execute::jail
