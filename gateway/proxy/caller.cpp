#include "gateway/proxy/caller.h"

#include "base/channel.h"
#include "gateway/parts/address_guard.h"

namespace shell_execute::gateway {

Task<GatewayDecision> Caller::Ask(ConnectionScope& scope, Report report) {
  const uint64_t ticket = report.question.ticket;
  if (!Send(kCallerSocket, report).ok()) Fail(502, "the gateway is ending");
  Awaited awaited;
  awaited_[ticket] = &awaited;
  try {
    co_await scope.WaitFor(awaited.answered);
  } catch (const ProxyFailure&) {
    if (awaited_.erase(ticket) == 0) OnAnswer(ticket, awaited.decision);
    throw;
  }
  co_return std::move(awaited.decision);
}

void Caller::OnAnswer(uint64_t ticket, GatewayDecision decision) {
  if (const auto awaited = awaited_.extract(ticket)) {
    awaited.mapped()->decision = std::move(decision);
    awaited.mapped()->answered->Set();
  } else if (decision.kind == GatewayDecision::Kind::kAllow) {
    // If this answered kMayGoOn, the outcome was already reported. The caller ignores a duplicate.
    Tell({.ticket = ticket, .error = "the connection was closed"});
  }
}

void Caller::Tell(RequestOutcome outcome) {
  (void)Send(kCallerSocket, Report{.kind = Report::Kind::kOutcome, .outcome = std::move(outcome)});
}

Task<> Permit::Ask(Url url, std::string method) {
  End();
  outcome_.ticket = caller_.NewTicket();
  Report report{.question = {outcome_.ticket, scope_.jail(), std::move(url), std::move(method)}};
  report.question.ports = PortsOfAccepted(scope_.client().fd());
  const std::string& host = report.question.url.host;
  if (IsAddressText(host)) report.question.address_kind = WhyNotPublic(host).value_or("");
  if (IsLoopbackHost(host)) report.question.address_kind = "loopback";
  decision_ = co_await caller_.Ask(scope_, std::move(report));
}

Task<> Permit::CheckMayGoOn() {
  if (!decision_.may_be_cut) co_return;
  Report report{.kind = Report::Kind::kMayGoOn, .question = {.ticket = outcome_.ticket}};
  const GatewayDecision answer = co_await caller_.Ask(scope_, std::move(report));
  if (answer.kind == GatewayDecision::Kind::kAllow) co_return;
  const ProxyFailure cut{403, "the connection was cut, as the policy no longer allows it"};
  Note(cut);
  scope_.Abort();
  throw ProxyFailure(cut);
}

void Permit::Note(const ProxyFailure& failure, bool is_routine) {
  if (!outcome_.error.empty()) return;
  outcome_.error = failure.message;
  outcome_.guarded = failure.guarded;
  outcome_.is_servers_fault = !failure.is_refusal() && !is_routine && scope_.client().is_open();
  // Report before the client sees the failure, since its command may then end at once. End's duplicate is
  // ignored.
  if (decision_.kind == GatewayDecision::Kind::kAllow) Caller::Tell(outcome_);
}

// As with a failure, the report comes before the client can end.
void Permit::NoteMasked() {
  outcome_.was_masked = true;
  Caller::Tell(outcome_);
}

void Permit::End() {
  if (decision_.kind == GatewayDecision::Kind::kAllow) Caller::Tell(std::move(outcome_));
  decision_ = {};
  outcome_ = {};
}

}  // namespace shell_execute::gateway
