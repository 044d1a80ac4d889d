#include "jail/broker/file_broker.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <cstring>

#include "base/files.h"
#include "base/spawn.h"
#include "base/text.h"

namespace shell_execute::jail {

namespace {

// Debian 12's headers lack these two. With the flag, Linux 6.6 switches straight between the two threads.
constexpr unsigned long kSetListenerFlags = SECCOMP_IOW(4, __u64);
constexpr unsigned long kWakeOnSameCpu = 1;

// The kernel's own code for a call that a signal has interrupted, and that is to be restarted or to give
// EINTR.
constexpr int kRestartAfterSignal = 512;
constexpr int kUpkeepMilliseconds = 2;
constexpr int kTouchMilliseconds = 200;
constexpr size_t kMostWaiting = 4096;

bool IsStillWaiting(const HandedCall& call) {
  return ::ioctl(call.listener->calls.get(), SECCOMP_IOCTL_NOTIF_ID_VALID, &call.notice.id) == 0;
}

// A thread whose call has been taken wakes only to be killed, so the broker has to look for other signals.
bool HasSignalPending(pid_t thread) {
  const Result<std::string> status = ReadFile("/proc/" + std::to_string(thread) + "/status", 1 << 20);
  if (!status.ok()) return false;
  const auto mask = [&](std::string_view key) {
    const size_t at = status->find(key);
    return at == std::string::npos ? 0 : std::strtoull(status->c_str() + at + key.size(), nullptr, 16);
  };
  // The kernel gives a signal for a whole process to its first thread, if that does not block it.
  const bool is_first = HasText(*status, "\nTgid:\t" + std::to_string(thread) + "\n");
  return ((mask("\nSigPnd:") | (is_first ? mask("\nShdPnd:") : 0)) & ~mask("\nSigBlk:")) != 0;
}

}  // namespace

bool SendReply(const HandedCall& call, const CallReply& reply) {
  const int calls = call.listener->calls.get();
  seccomp_notif_resp response{.id = call.notice.id, .error = -reply.error};
  if (reply.kind == CallReply::Kind::kContinue) response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  if (reply.file.valid()) {
    seccomp_notif_addfd addition{.id = call.notice.id,
                                 .flags = SECCOMP_ADDFD_FLAG_SEND,
                                 .srcfd = static_cast<uint32_t>(reply.file.get()),
                                 .newfd_flags = reply.closes_on_exec ? O_CLOEXEC : 0U};
    if (::ioctl(calls, SECCOMP_IOCTL_NOTIF_ADDFD, &addition) >= 0) return true;
    // Linux 5.13 cannot add a descriptor and answer in one step.
    addition.flags = 0;
    response.val = errno == EINVAL ? ::ioctl(calls, SECCOMP_IOCTL_NOTIF_ADDFD, &addition) : -1;
    if (response.val < 0) response = {.id = call.notice.id, .error = -errno};
    if (response.error == -EMFILE && reply.take_back) reply.take_back();
  }
  return ::ioctl(calls, SECCOMP_IOCTL_NOTIF_SEND, &response) == 0;
}

Result<FileBroker*> FileBroker::Start(const Plan& plan, FileCallRules rules, UniqueFd writable_proc,
                                      Forward forward, const std::function<Status()>& confine,
                                      std::vector<UniqueFd>& channels) {
  ASSIGN_OR_RETURN(SocketPair queries, MakeSocketPair());
  ASSIGN_OR_RETURN(SocketPair control, MakeSocketPair());
  ASSIGN_OR_RETURN(SocketPair inbox, MakeSocketPair());
  ASSIGN_OR_RETURN(Pipe started, MakePipe());
  ASSIGN_OR_RETURN(Pipe denials, MakePipe());
  for (const UniqueFd* end : {&started.read, &started.write, &denials.read, &denials.write})
    ::fcntl(end->get(), F_SETFL, O_NONBLOCK);
  channels.push_back(std::move(queries.far));
  channels.push_back(std::move(control.far));
  channels.push_back(std::move(started.read));
  channels.push_back(std::move(denials.read));

  auto* broker = new FileBroker(plan, std::move(rules), std::move(writable_proc), std::move(forward),
                                std::move(queries.near), std::move(started.write), std::move(denials.write));
  broker->control_ = std::move(control.near);
  broker->inbox_ = std::move(inbox);
  if (plan.brokering == Brokering::kTrace) {
    ASSIGN_OR_RETURN(Pipe events, MakePipe());
    broker->tracer_.emplace(broker->performer_, std::move(events));
  }
  // Nothing waits for this step, so that both threads install their filters at once. If it fails, so must
  // all.
  ASSIGN_OR_RETURN(std::thread thread, StartQuietThread([broker, confine] {
                     if (confine().ok()) broker->Serve();
                     ::_exit(EXIT_FAILURE);
                   }));
  thread.detach();
  return broker;
}

bool FileBroker::AddListener(int calls, int own_proc) const {
  const int lent[] = {calls, own_proc};
  return Send(inbox_.far.get(), true, std::span(lent, own_proc >= 0 ? 2 : 1)).ok();
}

void FileBroker::Serve() {
  constexpr size_t kOwnEntries = 3;
  std::vector<pollfd> watched;
  Clock::time_point next_upkeep;
  while (true) {
    watched = {{inbox_.near.get(), POLLIN}, {control_.get(), POLLIN}, {tracer_ ? tracer_->fd() : -1, POLLIN}};
    for (const auto& listener : listeners_) watched.push_back({listener->calls.get(), POLLIN});
    const bool must_retry = !waiting_.empty() || open_files_.has_staged();
    const int events = ::poll(watched.data(), watched.size(),
                              must_retry                    ? kUpkeepMilliseconds
                              : caller_.writer() != nullptr ? kTouchMilliseconds
                                                            : -1);
    if (events == 0 && !must_retry && expects_jobs_ && !jobs_are_running_) caller_.ReportJobsEnded();

    // First, since the next call may look for a file that its program has just closed.
    if (open_files_.has_staged()) open_files_.InstallStaged(/*all=*/false);
    for (size_t i = listeners_.size(); i-- > 0;) {
      const short events = watched[kOwnEntries + i].revents;
      if ((events & POLLIN) != 0) {
        TakeCall(listeners_[i]);
      } else if (events != 0) {
        listeners_.erase(listeners_.begin() + static_cast<ptrdiff_t>(i));
      }
    }
    if (tracer_ && watched[2].revents != 0) tracer_->HandleEvents();
    if (watched[0].revents != 0) TakeListener();
    if (watched[1].revents != 0) TakeControl();
    if (const Clock::time_point now = Clock::now(); now >= next_upkeep) {
      next_upkeep = now + Milliseconds(kUpkeepMilliseconds);
      RetryWaiting();
      if (caller_.writer() != nullptr) caller_.writer()->Touch();
    }
  }
}

void FileBroker::TakeListener() {
  std::vector<UniqueFd> fds;
  if (!Receive<bool>(inbox_.near.get(), &fds).ok() || fds.empty()) return;
  ::ioctl(fds[0].get(), kSetListenerFlags, kWakeOnSameCpu);
  fds.resize(2);
  listeners_.push_back(std::make_shared<CallListener>(CallListener{std::move(fds[0]), std::move(fds[1])}));
}

void FileBroker::TakeControl() {
  const Result<BrokerControl> control = Receive<BrokerControl>(control_.get());
  if (!control.ok()) {
    control_.Reset();
    return caller_.EndEntry();
  }
  if (*control == BrokerControl::kKeepOpenFiles) {
    open_files_.KeepStillOpen();
    return caller_.Acknowledge(*control, false);
  }
  open_files_.InstallStaged(/*all=*/true);
  const bool has_open_files = expects_jobs_ && caller_.writer() != nullptr && open_files_.FindStillOpen();
  caller_.EndEntry();
  caller_.Acknowledge(*control, has_open_files);
}

void FileBroker::TakeCall(const std::shared_ptr<const CallListener>& listener) {
  HandedCall call{listener};
  if (::ioctl(listener->calls.get(), SECCOMP_IOCTL_NOTIF_RECV, &call.notice) != 0)
    return;  // It was interrupted.
  const std::optional<FileRequest> request = DecodeFileRequest(call.notice.data);
  if (!request) {
    const std::optional<int> error = debugging_.Judge(call.notice);
    if (!error) return forward_(std::move(call));
    return static_cast<void>(
        SendReply(call, {*error == 0 ? CallReply::Kind::kContinue : CallReply::Kind::kResult, *error}));
  }
  auto process = static_cast<pid_t>(call.notice.pid);
  const bool is_first_program =
      request->kind == FileRequest::Kind::kExecute && first_program_.compare_exchange_strong(process, 0);
  // The kernel would give the bit to a file too, and Landlock has no say in modes.
  if (lets_all_pass_ && request->kind == FileRequest::Kind::kSetMode && (request->mode & S_ISGID) != 0)
    return static_cast<void>(SendReply(call, {.error = EPERM}));
  if (lets_all_pass_ || is_first_program)
    return static_cast<void>(SendReply(call, {CallReply::Kind::kContinue}));
  if (Answer(call, *request)) return;
  if (waiting_.size() < kMostWaiting) return waiting_.push_back(std::move(call));
  SendReply(call, {.error = ENFILE});
}

// A program may use one buffer for one path after another, so the same registers do not prove a repeat.
bool FileBroker::UnansweredCall::IsRepeatedBy(const seccomp_notif& next) const {
  if (notice.pid != next.pid || std::memcmp(&notice.data, &next.data, sizeof next.data) != 0) return false;
  Result<Requester> requester = Requester::Open(static_cast<pid_t>(next.pid));
  return requester.ok() && std::ranges::all_of(paths, [&](const auto& path) {
           const Result<std::string> text = requester->ReadText(path.first);
           return text.ok() && *text == path.second;
         });
}

bool FileBroker::Answer(const HandedCall& call, const FileRequest& request) {
  // Before Linux 5.19 a signal can interrupt a call that is being made, and the thread then asks again.
  // Making it twice would turn the success of a mkdir, say, into an error.
  const bool is_repeat = unanswered_ && unanswered_->IsRepeatedBy(call.notice);
  CallReply reply = is_repeat ? std::move(unanswered_->reply)
                              : performer_.Handle(static_cast<pid_t>(call.notice.pid), request);
  const CallPerformer::PathsRead paths =
      is_repeat ? std::exchange(unanswered_, std::nullopt)->paths : CallPerformer::PathsRead();
  if (reply.kind == CallReply::Kind::kTryLater) return false;
  if (SendReply(call, reply)) return true;
  // An open can be made again unless it is exclusive, and its file must not stay open if nobody asks again.
  if (reply.kind == CallReply::Kind::kResult && (!reply.file.valid() || (request.flags & O_EXCL) != 0))
    unanswered_ = {call.notice, is_repeat ? paths : performer_.paths_read(), std::move(reply)};
  return true;
}

void FileBroker::RetryWaiting() {
  waiting_.remove_if([this](const HandedCall& call) {
    if (!IsStillWaiting(call) || Answer(call, *DecodeFileRequest(call.notice.data))) return true;
    return HasSignalPending(static_cast<pid_t>(call.notice.pid)) &&
           SendReply(call, {.error = kRestartAfterSignal});
  });
}

}  // namespace shell_execute::jail
