#include "jail/launcher/init.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <csignal>

#include "base/channel.h"
#include "base/clock.h"
#include "jail/launcher/guard.h"
#include "jail/launcher/kernel.h"
#include "jail/launcher/live_init.h"
#include "jail/launcher/processes.h"
#include "jail/launcher/spare_shell.h"
#include "jail/launcher/spawn.h"
#include "jail/launcher/substitutions.h"
#include "jail/launcher/usage.h"

namespace shell_execute::jail {
namespace {

// After the command has ended, what it has left running gets this long to finish. The time is renewed while
// a process substitution is finishing.
constexpr Milliseconds kTimeForStragglers{100};

UniqueFd ChildSignals(const SandboxState& sandbox) {
  sigset_t child;
  ::sigemptyset(&child);
  ::sigaddset(&child, SIGCHLD);
  // Other signals keep their default action, which the kernel ignores for the init of a PID namespace. In the
  // landlock tier there is no such namespace, so they stay blocked.
  ::sigprocmask(sandbox.process_broker ? SIG_BLOCK : SIG_SETMASK, &child, nullptr);
  return UniqueFd(::signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK));
}

// PID 1 opens the terminal, because the caller cannot reach the sandbox's own devpts.
Status SendNewTerminal(int caller) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  const UniqueFd master(::open("/dev/ptmx", kFlags));
  const bool unlocked = master.valid() && ::unlockpt(master.get()) == 0;
  const UniqueFd slave(unlocked ? ::ioctl(master.get(), TIOCGPTPEER, kFlags) : -1);
  if (!slave.valid()) return Send(caller, FailureAt(Stage::kStart, SystemError("cannot open a terminal")));
  const int ends[] = {master.get(), slave.get()};
  return Send(caller, Failure{}, ends);
}

class Init {
 public:
  explicit Init(const SandboxState& sandbox)
      : sandbox_(sandbox), guard_(sandbox), usage_(sandbox), spawner_(sandbox) {}

  void Serve() {
    while (children_.valid()) {
      pollfd watched[] = {{sandbox_.caller, POLLIN},
                          {sandbox_.supervisor, POLLIN},
                          {guard_.fd(), POLLPRI},
                          {spare_.fd(), POLLIN}};
      const int events = ::poll(watched, std::size(watched), spare_.IdleTimeToStart());
      if (events == 0) spare_.Start();
      if (events <= 0) continue;
      // Exiting here leaves any request unread, which tells the caller that it can retry in another sandbox.
      if (watched[1].revents != 0 || (watched[2].revents != 0 && guard_.FirstLost() != nullptr)) return;
      if (watched[3].revents != 0) spare_.TakeEvent();
      if (watched[0].revents == 0) continue;

      std::vector<UniqueFd> streams;
      const Result<SandboxRequest> request = Receive<SandboxRequest>(sandbox_.caller, &streams);
      if (!request.ok()) return;
      // These two are for a command that has ended since.
      if (request->stop_signal != 0 || request->added_ms != 0) continue;
      if (request->goes_live) {
        spare_.Discard();
        return ServeLiveShell(sandbox_, children_.get(), guard_, usage_);
      }
      if (request->wants_terminal) {
        if (!SendNewTerminal(sandbox_.caller).ok()) return;
        continue;
      }
      Run(request->command, std::move(streams));
      if (!Send(sandbox_.caller, outcome_).ok() || outcome_.sandbox_spent) return;
    }
  }

 private:
  void Run(const Command& command, std::vector<UniqueFd> streams) {
    outcome_ = {};
    stragglers_end_ = Clock::time_point::max();
    const Result<pid_t> started = spawner_.Start(command, std::move(streams), &spare_);
    if (!started.ok()) {
      outcome_ = {.failure = FailureAt(Stage::kStart, started.error()), .sandbox_spent = true};
      return;
    }
    leader_ = *started;
    has_terminal_ = command.has_terminal;
    deadline_ = Clock::now() + Milliseconds(command.timeout_ms);
    background_end_.reset();
    if (command.background_ms > 0) background_end_ = Clock::now() + Milliseconds(command.background_ms);
    is_in_background_ = false;
    substitutions_.emplace(sandbox_, leader_, /*first_tag=*/0);
    Supervise();
    sandbox_.file_broker->substitution_pipes().Take();
    usage_.Report(outcome_);
    if (sandbox_.process_broker && sandbox_.process_broker->needs_replacing()) outcome_.sandbox_spent = true;
  }

  // Returns when no process is left.
  void Supervise() {
    Clock::time_point next_tick = Clock::now() + kTick;
    while (true) {
      pollfd watched[] = {{children_.get(), POLLIN},
                          {sandbox_.caller, POLLIN},
                          {guard_.fd(), POLLPRI},
                          {sandbox_.process_broker_fd(), POLLIN},
                          {sandbox_.supervisor, POLLRDHUP}};
      ::poll(watched, std::size(watched),
             MillisecondsUntil(std::min({deadline_, next_tick, stragglers_end_})));
      if (watched[0].revents != 0 && !ReapEnded()) return;
      if (watched[1].revents != 0) TakeRequest();
      if (watched[3].revents != 0) sandbox_.process_broker->Answer(0);
      if (watched[4].revents != 0) EndSandbox(sandbox_);

      const Clock::time_point now = Clock::now();
      const bool ticked = now >= next_tick;
      if ((ticked || watched[2].revents != 0) && !guard_.Restore(outcome_.replaced_file)) {
        outcome_.sandbox_spent = true;
        return KillAll(Ending::kProtectionLost);
      }
      if (ticked) {
        if (const Ending excess = usage_.Excess(); excess != Ending::kByItself) return KillAll(excess);
        next_tick = Clock::now() + kTick;
      }
      if (now < std::min(deadline_, stragglers_end_)) continue;
      if (!IsRunningFreely() && !GoToBackground()) {
        // The last of them may have ended since the poll.
        outcome_.left_processes = outcome_.ending == Ending::kByItself && ReapEnded();
        return KillAll(outcome_.ending);
      }
      stragglers_end_ = is_in_background_ ? Clock::time_point::max() : now + kTimeForStragglers;
      if (now >= deadline_) AskToEnd(Ending::kTimedOut, SIGTERM);
    }
  }

  bool IsRunningFreely() {
    return outcome_.ending == Ending::kByItself &&
           (leader_ != 0 || is_in_background_ || substitutions_->AreFinishing());
  }

  // If what the command has left may go on, tells the caller how the command itself ended.
  bool GoToBackground() {
    if (outcome_.ending != Ending::kByItself || !background_end_ || !ReapEnded()) return false;
    Outcome interim = outcome_;
    interim.is_interim = true;
    deadline_ = *background_end_;
    is_in_background_ = Send(sandbox_.caller, interim).ok();
    return is_in_background_;
  }

  void TakeRequest() {
    const Result<SandboxRequest> request = Receive<SandboxRequest>(sandbox_.caller);
    if (!request.ok()) EndSandbox(sandbox_);
    // What may still go to the background has to be stopped, or given its time, like the command itself.
    if (outcome_.ending != Ending::kByItself || !(background_end_ || IsRunningFreely())) return;
    deadline_ += Milliseconds(request->added_ms);
    if (background_end_) *background_end_ += Milliseconds(request->added_ms);
    if (request->stop_signal != 0) AskToEnd(Ending::kStopped, request->stop_signal);
  }

  void AskToEnd(Ending ending, int signal) {
    outcome_.ending = ending;
    deadline_ = Clock::now() + kGracePeriod;
    stragglers_end_ = Clock::time_point::max();
    SignalSandbox(sandbox_, signal);
  }

  void KillAll(Ending ending) {
    if (outcome_.ending == Ending::kByItself) outcome_.ending = ending;
    // Without a PID namespace, one round may miss some.
    constexpr int kPause = 10;
    pollfd ended{children_.get(), POLLIN};
    do {
      SignalSandbox(sandbox_, SIGKILL);
      ::poll(&ended, 1, kPause);
    } while (ReapEnded());
  }

  // Tells whether any process is left.
  bool ReapEnded() {
    signalfd_siginfo pending{};
    [[maybe_unused]] const ssize_t cleared = ::read(children_.get(), &pending, sizeof pending);
    // Bounded, so that a stream of dying orphans cannot keep the deadline from being looked at.
    constexpr int kBatch = 256;
    for (int reaped = 0; reaped < kBatch; ++reaped) {
      if (const pid_t pid = ReapOne(); pid <= 0) return pid == 0;
    }
    ::kill(::getpid(), SIGCHLD);
    return true;
  }

  pid_t ReapOne() {
    int status = 0;
    const pid_t pid = WaitForChild(sandbox_, -1, status, WNOHANG | (has_terminal_ ? WUNTRACED : 0));
    if (pid <= 0 || pid != leader_) return pid;
    // Some programs stop themselves on Ctrl-Z. No shell would resume this one, and no key would end it.
    if (WIFSTOPPED(status)) {
      ::kill(-pid, SIGCONT);
      return pid;
    }
    if (WIFEXITED(status)) outcome_.exit_code = WEXITSTATUS(status);
    if (WIFSIGNALED(status)) outcome_.signal = WTERMSIG(status);
    if (outcome_.ending == Ending::kByItself) stragglers_end_ = Clock::now() + kTimeForStragglers;
    leader_ = 0;
    return pid;
  }

  const SandboxState& sandbox_;
  const UniqueFd children_ = ChildSignals(sandbox_);
  const Guard guard_;
  Usage usage_;
  const Spawner spawner_;
  SpareShell spare_{sandbox_, spawner_, usage_};

  Outcome outcome_;
  pid_t leader_ = 0;  // 0 once it has ended.
  bool has_terminal_ = false;
  Clock::time_point deadline_;
  Clock::time_point stragglers_end_;
  std::optional<Clock::time_point> background_end_;
  bool is_in_background_ = false;
  std::optional<Substitutions> substitutions_;
};

}  // namespace

void ServeCommands(const SandboxState& sandbox) { Init(sandbox).Serve(); }

}  // namespace shell_execute::jail
