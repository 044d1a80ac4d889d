#include "jail/sandbox.h"

#include <sys/socket.h>

#include <csignal>

#include "base/channel.h"
#include "base/clock.h"
#include "base/exit_codes.h"
#include "base/log.h"
#include "jail/job_pipes.h"
#include "jail/terminal_relay.h"

namespace shell_execute::jail {
namespace {

constexpr std::chrono::seconds kTimeToBuild{60};

// Runs one command, from sending it to delivering the last byte of its output.
class JobExchange {
 public:
  JobExchange(int socket, const Identity& identity, const Job& job, TerminalRelay* terminal = nullptr)
      : socket_(socket), job_(job), terminal_(terminal), pipes_(identity, job) {}

  JobReport Run() {
    if (const Status sent = SendRequest(); !sent.ok()) {
      const Error& error = sent.error();
      report_.outcome = {.failure = {Stage::kStart, error.message, error.number}, .sandbox_spent = true};
      report_.undelivered = error.number == EPIPE || error.number == ECONNRESET;
      return std::move(report_);
    }
    deadline_ = Clock::now() + Milliseconds(job_.command.timeout_ms) + kTimeToAnswer;
    while (!ended_) AwaitEvent();
    pipes_.ExpectNoMore();
    pipes_.Finish(stop_sent_, report_);
    if (terminal_ != nullptr) terminal_->Finish(job_, stop_sent_, report_);
    return std::move(report_);
  }

 private:
  Status SendRequest() {
    SandboxRequest request{.command = job_.command};
    request.command.has_terminal = terminal_ != nullptr;
    request.command.background_ms = job_.streams.background_time.count();
    if (terminal_ != nullptr) RETURN_IF_ERROR(terminal_->Open(socket_));
    return pipes_.Lend([&](std::span<const int> fds) {
      return terminal_ != nullptr ? Send(socket_, request, terminal_->PutInto(fds))
                                  : Send(socket_, request, fds);
    });
  }

  void AwaitEvent() {
    pollfd watched[] = {{socket_, POLLIN}, StopEvent(job_, stop_sent_), {-1}, {-1}};
    if (terminal_ != nullptr) {
      watched[2] = terminal_->WantedForScreen();
      watched[3] = terminal_->WantedForKeys();
    }
    // Taken before the poll, since an output callback may block until after the outcome has come.
    const bool overdue = Clock::now() >= deadline_;
    if (!pipes_.Await(watched, deadline_, [this](Milliseconds time) { MoveDeadline(time); })) return;
    if (watched[0].revents != 0) return TakeOutcome();
    if (terminal_ != nullptr) terminal_->Step(watched[2].revents != 0, watched[3].revents != 0);
    if (watched[1].revents != 0) {
      stop_sent_ = true;
      deadline_ = std::min(deadline_, Clock::now() + kTimeToAnswer);
      LogIfFailed("ask a sandbox to stop its command",
                  Send(socket_, SandboxRequest{.stop_signal = job_.stop->signal()}));
    } else if (overdue) {
      ::shutdown(socket_, SHUT_WR);
      WaitUntilReadable(socket_, Clock::now() + kTimeToAnswer);
      EndWithoutOutcome(stop_sent_ ? Ending::kStopped : Ending::kTimedOut);
    }
  }

  void MoveDeadline(Milliseconds time) {
    if (stop_sent_ || time.count() == 0) return;
    deadline_ += time;
    LogIfFailed("move a command's deadline", Send(socket_, SandboxRequest{.added_ms = time.count()}));
  }

  void TakeOutcome() {
    Result<Outcome> outcome = Receive<Outcome>(socket_);
    if (outcome.ok() && outcome->is_interim) {
      if (!stop_sent_) deadline_ += job_.streams.background_time;
      pipes_.PassOnWhatWaits();
      return job_.streams.on_exit(outcome->signal != 0 ? kExitSignalBase + outcome->signal
                                                       : outcome->exit_code);
    }
    if (outcome.ok()) {
      report_.outcome = *std::move(outcome);
      ended_ = true;
      return;
    }
    EndWithoutOutcome(Ending::kSandboxDied);
    // The kernel gives ECONNRESET only if the request was still unread.
    report_.undelivered = outcome.error().number == ECONNRESET && !stop_sent_;
  }

  void EndWithoutOutcome(Ending ending) {
    report_.outcome = {.ending = ending, .signal = SIGKILL, .sandbox_spent = true};
    ended_ = true;
  }

  const int socket_;
  const Job& job_;
  TerminalRelay* const terminal_;  // Null if the command has none.
  JobPipes pipes_;
  Clock::time_point deadline_;
  bool stop_sent_ = false;
  bool ended_ = false;
  JobReport report_;
};

JobReport RunAtTerminal(int socket, const Identity& identity, const Job& job) {
  TerminalRelay terminal(job.streams);
  Streams piped = job.streams;
  piped.input_fd = -1;
  piped.input.clear();
  const Job without_input{job.command, piped, job.keep_bytes, job.stop, job.shim_channel, job.callback};
  return JobExchange(socket, identity, without_input, &terminal).Run();
}

}  // namespace

const SandboxReport& Sandbox::Build(std::shared_ptr<const Plan> plan) {
  plan_ = std::move(plan);
  // If this fails, the sandbox has usually sent a report that says why.
  LogIfFailed("send a sandbox its plan", Send(socket_.get(), *plan_));
  if (!WaitUntilReadable(socket_.get(), Clock::now() + kTimeToBuild)) {
    report_ = {.failure = {Stage::kMounts, "it took over a minute; is a mounted file system hanging?"}};
  } else if (Result<SandboxReport> report = Receive<SandboxReport>(socket_.get(), &broker_channels_);
             report.ok()) {
    report_ = *std::move(report);
  } else {
    report_ = {.failure = {Stage::kLauncher, "it ended without a word", EPIPE}};
  }
  if (report_.failure.happened()) socket_.Reset();
  LOG_DEBUG(usable() ? "started a sandbox in " + plan_->start_folder
                     : "a sandbox did not start: " + report_.failure.message);
  return report_;
}

Result<std::vector<UniqueFd>> Sandbox::TakeSockets() {
  std::vector<UniqueFd> sockets;
  while (sockets.size() < plan_->listeners.size()) {
    std::vector<UniqueFd> received;
    ASSIGN_OR_RETURN(const bool is_open, Receive<bool>(socket_.get(), &received));
    if (is_open && received.size() != 1) return SystemError("cannot take a jail's socket", EMFILE);
    sockets.push_back(is_open ? std::move(received[0]) : UniqueFd());
  }
  return sockets;
}

JobReport Sandbox::Run(const Job& job) {
  JobReport report = job.streams.terminal != nullptr ? RunAtTerminal(socket_.get(), identity_, job)
                                                     : JobExchange(socket_.get(), identity_, job).Run();
  if (report.outcome.sandbox_spent) {
    LOG_DEBUG("ending a sandbox that cannot be used again");
    socket_.Reset();
  }
  return report;
}

}  // namespace shell_execute::jail
