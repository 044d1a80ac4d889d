#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "api/data_value.h"
#include "base/thread_pool.h"
#include "bridge/message.h"

namespace shell_execute::bridge {

class BindingCall;
class Engine;

// All that a language binding talks to: its engines and their calls, by numbers that it chooses. Requests are
// performed on threads that never touch the language. For one thread at a time.
class Dispatcher {
 public:
  void Add(int64_t engine);

  // Closes it in the background, if it is still open, and forgets it.
  void Drop(int64_t engine);

  // Returns at once. A request to close stops the engine's other calls, even those that come after it.
  void Start(int64_t call, int64_t engine, DataValue request, MessageSink send);

  // Performs on this thread a request that asks no question. Gives the body of its last message.
  std::string PerformNow(int64_t engine, const DataValue& request);

  // `word` is "once", "shell" or "always" for a yes, the outcome of a tool call, or kOutputTaken.
  void Answer(int64_t call, std::string_view word);
  void Stop(int64_t call);
  void Forget(int64_t call) { calls_.erase(call); }

  // Called when Node or Python exits. Waits a few seconds at most, so that commands get their last audit
  // entry and no jail is left.
  void ShutDown();

 private:
  struct CallOnEngine {
    std::shared_ptr<BindingCall> call;
    int64_t engine;
  };

  [[nodiscard]] const std::shared_ptr<Engine>& EngineOf(int64_t engine) const;
  void StopCallsOn(int64_t engine);

  ThreadPool pool_;
  std::unordered_map<int64_t, std::shared_ptr<Engine>> engines_;
  std::unordered_set<int64_t> closing_;
  std::unordered_map<int64_t, CallOnEngine> calls_;
};

}  // namespace shell_execute::bridge
