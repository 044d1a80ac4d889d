// Runs one line of a live shell, from sending it to delivering the last byte of its output.

#include "base/log.h"
#include "base/text.h"
#include "jail/job_pipes.h"
#include "jail/live_shell.h"

namespace shell_execute::jail {

class LiveShell::LineRun {
 public:
  LineRun(LiveShell& shell, const Job& job)
      : shell_(shell),
        job_(job),
        pipes_(shell.sandbox_.identity_, job),
        first_tag_(++shell.lines_ * kTagsOfALine) {}

  JobReport Run(int last_status, uint64_t max_jobs) {
    const Status sent = pipes_.Lend(
        [&](std::span<const int> fds) {
          return shell_.SendRequest({.text = job_.command.line,
                                     .last_status = last_status,
                                     .first_tag = first_tag_,
                                     .max_depth = job_.command.max_depth,
                                     .max_jobs = max_jobs,
                                     .has_shims = job_.command.has_shims},
                                    fds);
        },
        std::exchange(shell_.kept_pipes_, {}));
    if (!sent.ok()) {
      return {.outcome = {.failure = {Stage::kStart, sent.error().message, sent.error().number}},
              .undelivered = !shell_.has_bash()};
    }
    // An output callback can block this thread for any length of time, so PID 1 must enforce the timeout.
    if (job_.streams.on_output) Watch();
    while (shell_.has_bash() && (!done_ || done_->leaving)) AwaitEvent();
    if (!done_ || (done_->forked && done_->excess_tag == 0)) AwaitLateOutput();

    JobReport report;
    pipes_.ExpectOnlyWhatWaits();
    // A slow reader must not make PID 1 think that the line is still running.
    const bool has_reader = job_.streams.output_fd >= 0 || job_.streams.error_fd >= 0 || watched_;
    if (has_reader) report.outcome = Conclude(false, {});
    pipes_.Finish(stop_sent_, report);
    const std::vector<UniqueFd> open_pipes = PipesOfJobs();
    if (!has_reader) {
      report.outcome = Conclude(report.error_output.total != 0, open_pipes);
    } else if (!open_pipes.empty()) {
      shell_.Settle(0, open_pipes);
    }
    if (report.outcome.ending != Ending::kByItself && shell_.has_bash())
      LogIfFailed("make bash forget its killed jobs",
                  shell_.Ask({.kind = DriverRequest::Kind::kForgetEnded}));
    return report;
  }

 private:
  // PID 1 is asked to watch a line only after this long. Most lines end sooner, and never wake it.
  static constexpr Milliseconds kUnwatched{10};

  void Watch() {
    if (std::exchange(watched_, true)) return;
    const int listener = shell_.listener_.get();
    shell_.Tell({WatchRequest::Kind::kWatch, MillisecondsUntil(timeout_at_), first_tag_},
                std::span(&listener, shell_.has_bash() ? 1 : 0));
    deadline_ = timeout_at_ + kTimeToAnswer;
  }

  void MoveDeadline(Milliseconds time) {
    if (stop_sent_) return;
    Watch();
    deadline_ += time;
    shell_.Tell({WatchRequest::Kind::kAddTime, time.count()});
  }

  void AwaitEvent() {
    // A question blocks this thread too, so PID 1 must watch the line before the job's callback runs.
    pollfd watched[] = {{shell_.listener_.get(), POLLIN},
                        {shell_.socket(), POLLIN},
                        StopEvent(job_, stop_sent_),
                        {watched_ ? -1 : job_.callback.fd, POLLIN}};
    const bool overdue = Clock::now() >= deadline_;
    if (!pipes_.Await(watched, deadline_, move_deadline_)) return;
    if (watched[0].revents != 0) {
      if (std::optional<DriverReport> report = shell_.TakeReport()) {
        done_ = std::move(report);
        return;
      }
    }
    if (watched[1].revents != 0) {
      shell_.TakeEvents();
    } else if (watched[2].revents != 0) {
      Watch();
      stop_sent_ = true;
      deadline_ = std::min(deadline_, Clock::now() + kTimeToAnswer);
      shell_.Tell({.kind = WatchRequest::Kind::kStop, .signal = job_.stop->signal()});
    } else if (overdue && watched_) {
      shell_.LoseSandbox({.ending = stop_sent_ ? Ending::kStopped : Ending::kTimedOut, .signal = SIGKILL});
    } else if (overdue || watched[3].revents != 0) {
      Watch();
    }
  }

  // Bash does not wait for a process substitution or a coprocess, though what they print belongs to the line.
  // PID 1 knows when those of the form `>(...)` have ended. The others may run for ever, so they get a
  // moment.
  void AwaitLateOutput() {
    shell_.awaits_substitutions_ = true;
    // A callback may have blocked this thread until after the deadline.
    if (watched_) deadline_ = std::max(deadline_, Clock::now() + kTimeToAnswer);
    if (shell_.has_sandbox())
      shell_.Tell({.kind = WatchRequest::Kind::kAwaitSubstitutions, .first_tag = first_tag_});
    while (shell_.has_sandbox() && shell_.awaits_substitutions_) AwaitEvent();

    const std::string& line = job_.command.line;
    if (!HasText(line, ">(") && !HasText(line, "<(") && !HasText(line, "coproc")) return;
    const Clock::time_point deadline = Clock::now() + Milliseconds(100);
    while (!pipes_.outputs_ended() && Clock::now() < deadline) pipes_.Await({}, deadline, move_deadline_);
  }

  std::vector<UniqueFd> PipesOfJobs() {
    // Pipes are kept for the next line only while this process has few descriptors open.
    constexpr int kFewDescriptors = 256;
    std::vector<UniqueFd> pipes = pipes_.TakeOpenPipes();
    if (!done_ || !done_->kept_streams) return pipes;
    if (shell_.has_bash() && !pipes.empty() && pipes.back().get() < kFewDescriptors)
      shell_.kept_pipes_ = std::move(pipes);
    return {};
  }

  Outcome Conclude(bool wrote_errors, const std::vector<UniqueFd>& open_pipes) {
    const DriverReport done = done_.value_or(DriverReport{});
    const bool uneventful = shell_.has_bash() && !watched_ && !wrote_errors && open_pipes.empty() &&
                            !done.forked && done.status == 0 && !shell_.has_job_pipes_;
    if (uneventful) return {};

    const bool outlived_bash = !shell_.has_bash();
    Outcome outcome = shell_.Settle(done.excess_tag, open_pipes);
    if (!shell_.has_sandbox()) return outcome;
    outcome.exit_code = outlived_bash ? shell_.bash_ending_.exit_code : done.status & UINT8_MAX;
    outcome.signal = outlived_bash ? shell_.bash_ending_.signal : 0;
    if (done.excess_tag != 0 && outcome.ending == Ending::kByItself) outcome.ending = Ending::kJobLimit;
    if (outlived_bash) shell_.bash_ending_.ending = outcome.ending;
    return outcome;
  }

  LiveShell& shell_;
  const Job& job_;
  JobPipes pipes_;
  const uint64_t first_tag_;
  const Clock::time_point timeout_at_ = Clock::now() + Milliseconds(job_.command.timeout_ms);
  Clock::time_point deadline_ = std::min(timeout_at_, Clock::now() + kUnwatched);
  const AddTime move_deadline_ = [this](Milliseconds time) { MoveDeadline(time); };
  bool watched_ = false;
  bool stop_sent_ = false;
  std::optional<DriverReport> done_;
};

JobReport LiveShell::Run(const Job& job, int last_status, uint64_t max_jobs) {
  return LineRun(*this, job).Run(last_status, max_jobs);
}

}  // namespace shell_execute::jail
