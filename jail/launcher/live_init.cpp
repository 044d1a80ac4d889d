#include "jail/launcher/live_init.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <deque>

#include "base/channel.h"
#include "base/tail_buffer.h"
#include "jail/launcher/kernel.h"
#include "jail/launcher/processes.h"
#include "jail/launcher/spawn.h"
#include "jail/launcher/substitutions.h"
#include "jail/live_messages.h"
#include "jail/output_relay.h"
#include "jail/shim.h"

namespace shell_execute::jail {
namespace {

// Bash starts with the driver's file as its standard output, and loads it from there.
constexpr const char* kLoadDriver = "enable -f /proc/self/fd/1 driver";

// If bash has not left its line this long after it was told to, it is killed.
constexpr Milliseconds kTimeToLeaveLine{1500};
constexpr size_t kMostOpenPipes = 512;

// The line that is running, once the caller has asked for it to be watched.
struct WatchedLine {
  uint64_t first_tag = 0;
  Clock::time_point deadline;
  std::vector<UniqueFd> listener;  // Empty if there is no bash.
  std::optional<Clock::time_point> told_to_end;
  bool bash_has_left = false;
};

class LiveInit {
 public:
  LiveInit(const SandboxState& sandbox, int child_signals, const Guard& guard, Usage& usage)
      : sandbox_(sandbox),
        child_signals_(child_signals),
        guard_(guard),
        usage_(usage),
        spawner_(sandbox, ::access(kShimPath, F_OK) == 0) {}

  void Serve() {
    constexpr size_t kOwnEntries = 5;
    std::vector<pollfd> watched;
    while (true) {
      watched = {{sandbox_.supervisor, POLLIN},
                 {child_signals_, POLLIN},
                 {guard_.fd(), POLLPRI},
                 {sandbox_.caller, POLLIN},
                 {sandbox_.process_broker_fd(), POLLIN}};
      for (const UniqueFd& pipe : open_pipes_) watched.push_back({pipe.get(), POLLIN});
      ::poll(watched.data(), watched.size(), TimeToSleep());
      if (watched[0].revents != 0) return;
      ReadJobPipes(std::span(watched).subspan(kOwnEntries));
      if (watched[1].revents != 0) ReapEnded();
      if (watched[2].revents != 0) Reprotect();
      if (watched[3].revents != 0 && !TakeRequest()) return;
      if (watched[4].revents != 0) sandbox_.process_broker->Answer(shell_);

      const Clock::time_point now = Clock::now();
      if (next_tick_ && now >= *next_tick_) Tick();
      if (line_ && !line_->told_to_end && now >= line_->deadline) EndLine(Ending::kTimedOut, SIGTERM);
      if (substitutions_ && now >= next_look_) LookAtSubstitutions();
    }
  }

 private:
  [[nodiscard]] int TimeToSleep() const {
    if (substitutions_) return MillisecondsUntil(next_look_);
    if (!next_tick_) return -1;
    return MillisecondsUntil(line_ && !line_->told_to_end ? std::min(*next_tick_, line_->deadline)
                                                          : *next_tick_);
  }

  void KeepTicking() {
    if (!next_tick_) next_tick_ = Clock::now() + kTick;
  }

  void SendEvent(const SandboxEvent& event) const {
    if (!Send(sandbox_.caller, event).ok()) EndSandbox(sandbox_);
  }
  void SendEvent(SandboxEvent::Kind kind, Outcome outcome) const { SendEvent({kind, std::move(outcome)}); }

  bool TakeRequest() {
    std::vector<UniqueFd> fds;
    const Result<WatchRequest> request = Receive<WatchRequest>(sandbox_.caller, &fds);
    if (!request.ok()) return false;
    idle_events_ = 0;
    switch (request->kind) {
      case WatchRequest::Kind::kStartShell:
        StartShell(std::move(fds));
        break;
      case WatchRequest::Kind::kKillShell:
        KillShell();
        break;
      case WatchRequest::Kind::kWatch:
        line_ = {request->first_tag, Clock::now() + Milliseconds(request->timeout_ms), std::move(fds)};
        KeepTicking();
        break;
      case WatchRequest::Kind::kAddTime:
        if (line_ && !line_->told_to_end) line_->deadline += Milliseconds(request->timeout_ms);
        break;
      case WatchRequest::Kind::kStop:
        if (line_ && !line_->told_to_end) EndLine(Ending::kStopped, request->signal);
        break;
      case WatchRequest::Kind::kAwaitSubstitutions:
        if (line_) line_->bash_has_left = true;
        substitutions_.emplace(sandbox_, last_shell_, request->first_tag);
        LookAtSubstitutions();
        break;
      case WatchRequest::Kind::kSettle:
        Settle(request->first_tag, std::move(fds));
    }
    return true;
  }

  void StartShell(std::vector<UniqueFd> fds) {
    sandbox_.file_broker->SetShell(Debugging::kShellIsStarting);
    const Result<pid_t> started = spawner_.Start({.line = kLoadDriver}, std::move(fds));
    sandbox_.file_broker->SetShell(started.ok() ? *started : 0);
    if (!started.ok())
      return SendEvent(SandboxEvent::Kind::kShellEnded, {FailureAt(Stage::kStart, started.error())});
    last_shell_ = shell_ = *started;
    // A BASH_ENV script from the policy may start background processes, which must be held to the limits.
    if (std::ranges::any_of(sandbox_.plan.env,
                            [](const std::string& pair) { return pair.starts_with("BASH_ENV="); }))
      KeepTicking();
  }

  void KillShell() {
    if (shell_ == 0) return;
    ::kill(shell_, SIGKILL);
    int status = 0;
    pid_t ended = kTraceEvent;
    while (ended == kTraceEvent) ended = WaitForChild(sandbox_, shell_, status, 0);
    if (ended == shell_) NoteEndOfShell(status);
  }

  void NoteEndOfShell(int status) {
    shell_ = 0;
    sandbox_.file_broker->SetShell(0);
    KeepTicking();
    SendEvent(SandboxEvent::Kind::kShellEnded, {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
                                                .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0});
  }

  void ReapEnded() {
    signalfd_siginfo pending{};
    [[maybe_unused]] const ssize_t cleared = ::read(child_signals_, &pending, sizeof pending);
    // Bounded, so that a stream of dying orphans cannot keep the deadline from being looked at.
    constexpr int kBatch = 256;
    for (int reaped = 0; reaped < kBatch; ++reaped) {
      int status = 0;
      const pid_t pid = WaitForChild(sandbox_, -1, status, WNOHANG | WUNTRACED);
      if (pid <= 0) return;
      if (pid != shell_) continue;
      if (WIFSTOPPED(status)) {
        ::kill(shell_, SIGCONT);  // No other process would resume it.
      } else {
        NoteEndOfShell(status);
      }
    }
    ::kill(::getpid(), SIGCHLD);
  }

  void LookAtSubstitutions() {
    constexpr Milliseconds kPause{10};
    const bool is_cut_short = line_ && line_->told_to_end;
    if (!is_cut_short && substitutions_->AreFinishing()) {
      next_look_ = Clock::now() + kPause;
      return;
    }
    substitutions_.reset();
    SendEvent(SandboxEvent::Kind::kSubstitutionsEnded, {});
  }

  // The caller reads nothing between calls, so PID 1 empties the pipes that background jobs still write to.
  void ReadJobPipes(std::span<const pollfd> pipes) {
    for (size_t i = 0; i < pipes.size(); ++i) {
      if (pipes[i].revents != 0) ReadWhatWaits(open_pipes_[i]);
    }
    std::erase_if(open_pipes_, [](const UniqueFd& pipe) { return !pipe.valid(); });
  }

  // The pipe does not block. It is closed once it is empty and has no writer.
  void ReadWhatWaits(UniqueFd& pipe) {
    std::string bytes(std::max<size_t>(BytesIn(pipe.get()), 1), '\0');
    const ssize_t count = ::read(pipe.get(), bytes.data(), bytes.size());
    if (count > 0) job_output_.Append({bytes.data(), static_cast<size_t>(count)});
    if (count == 0) pipe.Reset();
  }

  void Reprotect() {
    std::string replaced;
    if (!guard_.Restore(replaced)) {
      SignalSandbox(sandbox_, SIGKILL);
      SendEvent(SandboxEvent::Kind::kShellEnded, {.ending = Ending::kProtectionLost,
                                                  .signal = SIGKILL,
                                                  .replaced_file = replaced,
                                                  .sandbox_spent = true});
      EndSandbox(sandbox_);
    }
    if (replaced.empty()) return;
    if (line_) {
      outcome_.replaced_file = replaced;
    } else if (!ProcessesFrom(sandbox_, 0, shell_).empty()) {
      SendIdleEvent({.replaced_file = replaced});
    }
  }

  // The caller reads nothing between calls, so the number of events is limited to keep the socket from
  // filling.
  void SendIdleEvent(Outcome outcome) {
    constexpr int kMostUnread = 8;
    if (idle_events_ == kMostUnread) return;
    ++idle_events_;
    SendEvent(SandboxEvent::Kind::kWhileIdle, std::move(outcome));
  }

  void Tick() {
    Reprotect();
    if (const Ending excess = usage_.Excess(); excess != Ending::kByItself) EnforceLimit(excess);
    if (line_ && line_->told_to_end) Escalate();
    next_tick_.reset();
    if (line_ || LookForJobs()) KeepTicking();
  }

  bool LookForJobs() {
    const bool may_have_jobs = MayHaveJobs(sandbox_, shell_);
    sandbox_.file_broker->SetJobsAreRunning(may_have_jobs);
    return may_have_jobs;
  }

  // A limit was exceeded. The running line is killed first, and the background jobs only if that does not
  // help.
  void EnforceLimit(Ending excess) {
    Outcome seen{.ending = excess};
    usage_.Report(seen);
    seen.sandbox_spent = false;
    if (!line_) {
      if (!KillFrom(sandbox_, 0, shell_) && usage_.Excess() != Ending::kByItself) KillShell();
      SendIdleEvent(seen);
      return usage_.Report(seen);
    }
    outcome_.hit_memory_limit |= seen.hit_memory_limit;
    outcome_.hit_process_limit |= seen.hit_process_limit;
    if (line_->told_to_end) {
      if (!KillFrom(sandbox_, line_->first_tag, shell_)) {
        const bool had_jobs = KillFrom(sandbox_, 0, shell_);
        outcome_.left_processes |= had_jobs;
        // Bash itself holds the memory, and may still be taking more.
        if (!had_jobs && usage_.Excess() == Ending::kMemoryLimit) KillShell();
      }
    } else {
      EndLine(excess, SIGSTOP);
      KillFrom(sandbox_, line_->first_tag, shell_);
    }
    usage_.Report(seen);  // Resets the counters, which rose while we were killing.
  }

  void EndLine(Ending ending, int signal) {
    outcome_.ending = ending;
    line_->told_to_end = Clock::now();
    // Bash is interrupted first, or it would go on to the next command of the line.
    if (shell_ != 0) ::kill(shell_, InterruptSignal());
    for (const pid_t pid : ProcessesFrom(sandbox_, line_->first_tag, shell_)) ::kill(pid, signal);
  }

  void Escalate() {
    const auto waited = Clock::now() - *line_->told_to_end;
    if (shell_ != 0) ::kill(shell_, InterruptSignal());
    if (waited >= kGracePeriod) KillFrom(sandbox_, line_->first_tag, shell_);
    // Bash's report waits here while the caller is busy with a question or a callback. A process that
    // connects in its place gains nothing, since a caller that gets no report ends the whole sandbox.
    pollfd report{line_->listener.empty() ? -1 : line_->listener[0].get(), POLLIN};
    line_->bash_has_left |= ::poll(&report, 1, 0) == 1;
    if (waited >= kTimeToLeaveLine && !line_->bash_has_left) KillShell();
  }

  void Settle(uint64_t kill_from, std::vector<UniqueFd> pipes) {
    const bool killed = kill_from != 0 && KillFrom(sandbox_, kill_from, shell_);
    if (line_ && line_->told_to_end) {
      constexpr int kPause = 5;
      while (Clock::now() < *line_->told_to_end + kGracePeriod &&
             !ProcessesFrom(sandbox_, line_->first_tag, shell_).empty())
        ::poll(nullptr, 0, kPause);
      KillFrom(sandbox_, line_->first_tag, shell_);
    }
    Reprotect();
    Outcome seen;
    usage_.Report(seen);
    outcome_.hit_memory_limit |= seen.hit_memory_limit;
    outcome_.hit_process_limit |= seen.hit_process_limit;
    outcome_.scratch_full = seen.scratch_full;
    outcome_.out_of_inodes = seen.out_of_inodes;
    line_.reset();
    outcome_.has_jobs = LookForJobs();
    if (outcome_.has_jobs) KeepTicking();

    for (UniqueFd& pipe : open_pipes_) ReadWhatWaits(pipe);
    std::erase_if(open_pipes_, [](const UniqueFd& pipe) { return !pipe.valid(); });
    for (UniqueFd& pipe : pipes) open_pipes_.push_back(std::move(pipe));
    while (open_pipes_.size() > kMostOpenPipes) open_pipes_.pop_front();
    const uint64_t dropped = job_output_.dropped();
    SendEvent({.outcome = std::exchange(outcome_, {}),
               .job_output = job_output_.Take(),
               .job_output_dropped = dropped,
               .has_job_pipes = !open_pipes_.empty(),
               .killed_processes = killed});
  }

  const SandboxState& sandbox_;
  const int child_signals_;
  const Guard& guard_;
  Usage& usage_;
  const Spawner spawner_;

  pid_t shell_ = 0;
  pid_t last_shell_ = 0;  // Stays set when that bash has ended.
  std::optional<WatchedLine> line_;
  Outcome outcome_;
  std::optional<Clock::time_point> next_tick_;  // Unset while there is nothing but an idle bash.
  std::deque<UniqueFd> open_pipes_;
  TailBuffer job_output_{kMostJobOutput};
  std::optional<Substitutions> substitutions_;  // Set while the caller waits for them.
  Clock::time_point next_look_;
  int idle_events_ = 0;
};

}  // namespace

void ServeLiveShell(const SandboxState& sandbox, int child_signals, const Guard& guard, Usage& usage) {
  sandbox.file_broker->ExpectBackgroundJobs();
  LiveInit(sandbox, child_signals, guard, usage).Serve();
}

}  // namespace shell_execute::jail
