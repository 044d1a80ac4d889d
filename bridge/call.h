#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "api/data_value.h"
#include "bridge/message.h"
#include "executor/executor.h"

namespace shell_execute::bridge {

// The refusal that a request carries, if any.
std::optional<Refusal> RefusalOf(const DataValue& request);

// A request that is being performed on a pool thread. It sends output, progress and questions to the
// language, and waits for the answers. The Dispatcher makes one for each request.
class BindingCall {
 public:
  explicit BindingCall(MessageSink send) : send_(std::move(send)) {}

  // A context that talks to the language through this call, and stops with it.
  CallContext ContextOf(const DataValue& request, Milliseconds timeout);
  // The request's own refusal. Otherwise, refuses if the context got no descriptor for cancelling it.
  static std::optional<Refusal> RefusalFor(const DataValue& request, const CallContext& context);

  // Has the language make a tool call. One that is stopped meanwhile has failed.
  ToolOutcome PerformTool();

  // These three are for any thread. An answer is to kApprove or to kPerform, or is kOutputTaken.
  void Send(CallMessage message) const { send_(std::move(message)); }
  void Answer(std::string_view word);
  void Stop(int signal);

 private:
  CancellationToken& MakeToken();

  [[nodiscard]] bool is_stopped() const { return token_->signal() != 0; }
  // Returns when `has_come` holds, the call is stopped, or the deadline passes.
  void Await(std::unique_lock<std::mutex>& lock, Clock::time_point deadline,
             const std::function<bool()>& has_come);

  // Empty if the call is stopped first. Nothing is asked after that, so no late answer can pass for the next.
  std::optional<std::string> Ask(Topic topic, std::string_view body);
  Approval Approve(const Question& question);
  void Relay(jail::Stream stream, std::string_view bytes, Milliseconds timeout);

  const MessageSink send_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::string> answer_;
  size_t pieces_not_taken_ = 0;  // Of output.
  int stop_signal_ = 0;          // For a token that is not made yet.
  std::unique_ptr<CancellationToken> token_;

  std::optional<Clock::time_point> output_deadline_;
  size_t unanswered_bytes_ = 0;
};

}  // namespace shell_execute::bridge
