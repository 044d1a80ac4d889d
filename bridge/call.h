#pragma once

#include <atomic>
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

  // These three are for any thread. An answer is to kApprove, to kPerform, or to a piece of output.
  void Send(CallMessage message) const { send_(std::move(message)); }
  void Answer(std::string_view word);
  void Stop(int signal);

 private:
  CancellationToken& MakeToken();

  // Empty if the call is stopped, or the deadline passes, first.
  std::optional<std::string> Ask(Topic topic, std::string_view body, Clock::time_point deadline);
  Approval Approve(const Question& question);
  void Relay(jail::Stream stream, std::string_view bytes, Milliseconds timeout);

  const MessageSink send_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<std::string> answer_;
  std::atomic<int> stop_signal_ = 0;
  std::unique_ptr<CancellationToken> token_;

  std::optional<Clock::time_point> output_deadline_;
  size_t unanswered_bytes_ = 0;
};

}  // namespace shell_execute::bridge
