#include "bridge/dispatcher.h"

#include <csignal>
#include <stdexcept>

#include "bridge/engine.h"

namespace shell_execute::bridge {
namespace {

constexpr std::chrono::seconds kTimeToShutDown{5};

CallMessage LastMessage(Engine& engine, const DataValue& request, const std::shared_ptr<BindingCall>& call) {
  try {
    return {Topic::kDone, BodyOf(engine.Perform(request, call))};
  } catch (const std::exception& failure) {
    return {Topic::kFailed, failure.what()};
  }
}

}  // namespace

void Dispatcher::Add(int64_t engine) { engines_[engine] = std::make_shared<Engine>(); }

void Dispatcher::Drop(int64_t engine) {
  closing_.erase(engine);
  const auto dropped = engines_.extract(engine);
  if (!dropped) return;
  // Posting fails only if the pool has no thread. Then no call is under way, and closing here cannot block.
  if (!pool_.Post([closing = dropped.mapped()] { closing->Close(); }).ok()) dropped.mapped()->Close();
}

void Dispatcher::Start(int64_t call, int64_t engine, DataValue request, MessageSink send) {
  auto started = std::make_shared<BindingCall>(std::move(send));
  if (request["action"].Text() == "close") {
    closing_.insert(engine);
    StopCallsOn(engine);
  } else if (closing_.contains(engine)) {
    started->Stop(SIGTERM);
  }
  const Status posted = pool_.Post([started, performer = EngineOf(engine), request = std::move(request)] {
    started->Send(LastMessage(*performer, request, started));
  });
  if (!posted.ok()) throw std::runtime_error("cannot start a thread; raise the limit on processes");
  calls_[call] = {std::move(started), engine};
}

std::string Dispatcher::PerformNow(int64_t engine, const DataValue& request) {
  return BodyOf(EngineOf(engine)->Perform(request, std::make_shared<BindingCall>([](const CallMessage&) {})));
}

void Dispatcher::Answer(int64_t call, std::string_view word) {
  if (const auto found = calls_.find(call); found != calls_.end()) found->second.call->Answer(word);
}

void Dispatcher::Stop(int64_t call) {
  if (const auto found = calls_.find(call); found != calls_.end()) found->second.call->Stop(SIGTERM);
}

void Dispatcher::ShutDown() {
  for (const auto& [id, each] : calls_) each.call->Stop(SIGKILL);
  calls_.clear();
  while (!engines_.empty()) Drop(engines_.begin()->first);
  pool_.Drain(Clock::now() + kTimeToShutDown);
}

const std::shared_ptr<Engine>& Dispatcher::EngineOf(int64_t engine) const {
  const auto found = engines_.find(engine);
  if (found == engines_.end()) throw std::runtime_error("it is closed; make a new one");
  return found->second;
}

void Dispatcher::StopCallsOn(int64_t engine) {
  for (const auto& [id, each] : calls_) {
    if (each.engine == engine) each.call->Stop(SIGTERM);
  }
}

}  // namespace shell_execute::bridge
