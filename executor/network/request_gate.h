#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "executor/authorize/services.h"
#include "gateway/gateway.h"
#include "rules/url_list.h"

namespace shell_execute {

// Answers the gateway's queries: turns each request into an action for the authorizer, with the policy's URLs
// and rules as its check.
class RequestGate {
 public:
  explicit RequestGate(const ExecutorServices& services);

  gateway::GatewayCallbacks ForNewGateway();

  // All that the policy could let out.
  [[nodiscard]] const std::vector<UrlPattern>& reachable() const { return reachable_; }
  // Whether a person may allow more than that.
  [[nodiscard]] bool may_ask() const;
  // Whether the gateway may ever have to terminate TLS, to see the requests in a tunnel.
  [[nodiscard]] bool MayInspect() const;

 private:
  using Answer = std::function<void(gateway::GatewayDecision)>;

  struct GatedRequest {
    gateway::RequestQuery query;
    bool is_listed = false;            // In allowed_urls.
    bool names_host = false;           // What allows it has no wildcard.
    std::string permit;                // The id of a rule that permitted it when it came, if any.
    std::optional<Unlisted> unlisted;  // Set if only a person can allow it.
    Approval approval = Approval::kNotRequired;
    std::string allowed_for;  // The id of the command during which a person allowed it, if one did.
  };

  void Decide(const gateway::RequestQuery& query, const Answer& answer);
  [[nodiscard]] bool NeedsToInspect(const gateway::RequestQuery& tunnel) const;
  [[nodiscard]] std::optional<Unlisted> AsUnlisted(const gateway::RequestQuery& query) const;
  gateway::GatewayDecision Authorize(GatedRequest request, const Approver& approve);
  [[nodiscard]] Action ActionFor(const GatedRequest& request) const;
  static Decision WithUrlList(Decision decision, const GatedRequest& request);
  gateway::GatewayDecision Report(const GatedRequest& request, const Action& action,
                                  const std::optional<Refusal>& refusal);
  void Withdraw(const GatedRequest& request, Refusal refusal);
  [[nodiscard]] uint64_t SandboxOf(const GatedRequest& request) const;

  [[nodiscard]] bool HasYesRunOut(const GatedRequest& request) const;
  bool MayGoOn(uint64_t ticket);
  void Ended(const gateway::RequestOutcome& outcome);

  const ExecutorServices services_;
  const UrlList listed_;
  const UrlList with_credentials_;
  std::vector<UrlPattern> reachable_;

  std::mutex mutex_;
  std::map<uint64_t, GatedRequest> open_;  // Those that were allowed and have not ended, by ticket.
};

}  // namespace shell_execute
