#include "bridge/call.h"

#include "base/tell.h"
#include "base/utf8.h"

namespace shell_execute::bridge {
namespace {

// After a stop or a timeout nobody waits for a slow listener, so output queues up. This bounds the queue.
constexpr size_t kMostUnansweredBytes = 1 << 20;

}  // namespace

std::optional<Refusal> RefusalOf(const DataValue& request) {
  const DataValue& given = request["refusal"];
  if (!given.given()) return std::nullopt;
  using enum RefusalCode;
  Refusal refusal{.code = kUnavailable,
                  .message = given["message"].Text(),
                  .rule = given["rule"].Text(),
                  .fix = given["fix"].Text()};
  for (const RefusalCode code : {kEmpty, kSyntax, kBlocked, kDeclined}) {
    if (given["code"].Text() == NameOf(code)) refusal.code = code;
  }
  return refusal;
}

std::optional<Refusal> BindingCall::RefusalFor(const DataValue& request, const CallContext& context) {
  if (request["refusal"].given() || context.cancel_fd() >= 0) return RefusalOf(request);
  return Refusal{.code = RefusalCode::kUnavailable,
                 .message = "the process has too many open files, so nothing ran",
                 .fix = "lower concurrency, or raise the limit with ulimit -n"};
}

CallContext BindingCall::ContextOf(const DataValue& request, Milliseconds timeout) {
  CallContext context{.streams = {.input = request["stdin"].Text()}, .cancel = &MakeToken()};
  context.on_progress = [this, reported = request["reportsProgress"].IsTrue()](std::string_view line) {
    if (reported) return Send({Topic::kProgress, EscapeForDisplay(line)});
    Tell(line);
  };
  if (request["canApprove"].IsTrue()) {
    context.approve = [this](const Question& asked) { return Approve(asked); };
  }
  if (request["streamsOutput"].IsTrue()) {
    context.streams.on_output = [this, timeout](jail::Stream stream, std::string_view bytes) {
      Relay(stream, bytes, timeout);
    };
  }
  return context;
}

ToolOutcome BindingCall::PerformTool() {
  const std::optional<std::string> word = Ask(Topic::kPerform, "");
  if (word == "succeeded") return ToolOutcome::kSucceeded;
  return word == "started-task" ? ToolOutcome::kStartedTask : ToolOutcome::kFailed;
}

void BindingCall::Answer(std::string_view word) {
  const std::lock_guard lock(mutex_);
  if (word == kOutputTaken) {
    --pieces_not_taken_;
  } else {
    answer_ = word;
  }
  changed_.notify_one();
}

void BindingCall::Stop(int signal) {
  const std::lock_guard lock(mutex_);
  stop_signal_ = signal;
  if (token_) token_->Cancel(signal);
  changed_.notify_one();
}

// The token is made here, on the pool thread, because its descriptor can take milliseconds to open when the
// kernel has to enlarge the descriptor table. That would stall an event loop.
CancellationToken& BindingCall::MakeToken() {
  auto made = std::make_unique<CancellationToken>();
  const std::lock_guard lock(mutex_);
  token_ = std::move(made);
  if (stop_signal_ != 0) token_->Cancel(stop_signal_);
  return *token_;
}

void BindingCall::Await(std::unique_lock<std::mutex>& lock, Clock::time_point deadline,
                        const std::function<bool()>& has_come) {
  // A session that is stopped cancels the token without waking this thread.
  constexpr Milliseconds kLookAtToken{50};
  while (!has_come() && !is_stopped() && Clock::now() < deadline)
    changed_.wait_until(lock, std::min(deadline, Clock::now() + kLookAtToken));
}

std::optional<std::string> BindingCall::Ask(Topic topic, std::string_view body) {
  if (is_stopped()) return std::nullopt;
  const Clock::time_point start = Clock::now();
  Send({topic, std::string(body)});
  std::unique_lock lock(mutex_);
  Await(lock, Clock::time_point::max(), [&] { return answer_.has_value(); });
  // The command's own clock may have stood still meanwhile.
  if (output_deadline_) *output_deadline_ += Clock::now() - start;
  return std::exchange(answer_, std::nullopt);
}

Approval BindingCall::Approve(const Question& question) {
  using enum Approval;
  const std::optional<std::string> word = Ask(Topic::kApprove, ToJson(question));
  for (const Approval yes : {kOnce, kShell, kAlways}) {
    // Only what is unlisted can be allowed for longer than once.
    if (word == NameOf(yes) && (yes == kOnce || !question.unlisted.empty())) return yes;
  }
  return kDeclined;
}

// The command waits for the listener, which bounds memory; but no listener holds the call past its timeout.
void BindingCall::Relay(jail::Stream stream, std::string_view bytes, Milliseconds timeout) {
  std::unique_lock lock(mutex_);
  if (unanswered_bytes_ > kMostUnansweredBytes) return;
  if (!output_deadline_) output_deadline_ = Clock::now() + timeout;
  ++pieces_not_taken_;
  lock.unlock();
  Send({stream == jail::Stream::kOutput ? Topic::kOutput : Topic::kErrorOutput, std::string(bytes)});
  lock.lock();
  Await(lock, *output_deadline_, [&] { return pieces_not_taken_ == 0; });
  if (pieces_not_taken_ != 0) unanswered_bytes_ += bytes.size();
}

}  // namespace shell_execute::bridge
