#pragma once

#include <map>

#include "gateway/http/failure.h"
#include "gateway/messages.h"
#include "gateway/proxy/stream.h"

namespace shell_execute::gateway {

// The proxy's side of its socket to the caller, the process that started it and that decides on each request.
class Caller {
 public:
  // Throws if `scope` is aborted first.
  Task<GatewayDecision> Ask(ConnectionScope& scope, Report report);

  void OnAnswer(uint64_t ticket, GatewayDecision decision);
  static void Tell(RequestOutcome outcome);

  uint64_t NewTicket() { return ++last_ticket_; }

 private:
  struct Awaited {
    std::shared_ptr<AsyncEvent> answered = std::make_shared<AsyncEvent>();
    GatewayDecision decision;
  };

  uint64_t last_ticket_ = 0;
  std::map<uint64_t, Awaited*> awaited_;
};

// The caller's decision on one request or tunnel. If that is kAllow, the outcome is reported when this ends.
class Permit {
 public:
  Permit(Caller& caller, ConnectionScope& scope) : caller_(caller), scope_(scope) {}
  Permit(const Permit&) = delete;
  ~Permit() { End(); }

  Task<> Ask(Url url, std::string method);

  // Await this between reading bytes and sending them out. If the caller says no, it aborts the scope and
  // throws.
  Task<> CheckMayGoOn();

  void End();

  // Only the first failure is reported. A routine one is what clients expect, and recover from by themselves.
  void Note(const ProxyFailure& failure, bool is_routine = false);
  void NoteMasked();
  void NoteStatus(unsigned status) { outcome_.status = status; }

  [[nodiscard]] const GatewayDecision& decision() const { return decision_; }
  [[nodiscard]] bool refused() const { return decision_.kind == GatewayDecision::Kind::kRefuse; }

 private:
  Caller& caller_;
  ConnectionScope& scope_;
  GatewayDecision decision_;
  RequestOutcome outcome_;
};

}  // namespace shell_execute::gateway
