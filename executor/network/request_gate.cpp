#include "executor/network/request_gate.h"

#include <algorithm>

#include "audit/mask.h"
#include "base/utf8.h"
#include "executor/network/unlisted_hosts.h"

namespace shell_execute {

namespace {

using gateway::GatewayDecision;
using Effect = Decision::Effect;

std::vector<std::string> UrlsOf(const std::vector<Credential>& credentials) {
  std::vector<std::string> urls;
  urls.reserve(credentials.size());
  for (const Credential& credential : credentials) urls.push_back(credential.url);
  return urls;
}

std::string MethodOf(const gateway::RequestQuery& query) {
  return query.method.empty() ? "CONNECT" : query.method;
}

// A query is where tokens go, so it is left out.
std::string UrlForTheLog(const Url& url) {
  constexpr size_t kLongestPath = 2048;
  return audit::MaskSecrets(OriginOf(url).append(FirstChars(url.path, kLongestPath)));
}

std::string CallOf(const gateway::RequestQuery& query, const std::string& url) {
  return IsTcp(query.url) ? CallText("tcp", {HostAndPort(query.url)})
                          : CallText("http", {MethodOf(query), url});
}

std::string Subject(const gateway::RequestQuery& query) {
  constexpr size_t kLongestShown = 200;
  if (IsTcp(query.url)) return "a connection to " + HostAndPort(query.url);
  return EscapeForDisplay((query.method.empty() ? "" : query.method + " ")
                              .append(FirstChars(UrlForTheLog(query.url), kLongestShown)));
}

}  // namespace

RequestGate::RequestGate(const ExecutorServices& services)
    : services_(services),
      listed_(ListedDestinations(services.options.policy)),
      with_credentials_(UrlsOf(services.options.policy.credentials)),
      reachable_(PermittedPatterns(services.options.policy.rules)) {
  reachable_.insert(reachable_.end(), listed_.patterns().begin(), listed_.patterns().end());
}

gateway::GatewayCallbacks RequestGate::ForNewGateway() {
  const std::lock_guard lock(mutex_);
  open_.clear();
  return {.decide =
              [this](gateway::RequestQuery query, const Answer& answer) {
                query.jail = services_.activity.SandboxOfClient(query.jail, query.ports);
                Decide(query, answer);
              },
          .may_go_on = [this](uint64_t ticket) { return MayGoOn(ticket); },
          .ended = [this](const gateway::RequestOutcome& outcome) { Ended(outcome); }};
}

bool RequestGate::MayInspect() const {
  const auto turns_on_path = [](const UrlPattern& pattern) {
    return pattern.has_path() && pattern.url().scheme == "https";
  };
  return !services_.options.policy.credentials.empty() || services_.rules.MayInspect() ||
         std::ranges::any_of(reachable_, turns_on_path);
}

bool RequestGate::may_ask() const {
  return services_.options.policy.asks_about_unlisted &&
         services_.options.policy.isolation == Isolation::kJail;
}

// Unset if nobody may be asked to allow it.
std::optional<Unlisted> RequestGate::AsUnlisted(const gateway::RequestQuery& query) const {
  if (!may_ask()) return std::nullopt;
  const std::vector<UrlPattern> permitted = PermittedPatterns(services_.options.policy.rules);
  bool has_credential = false;
  for (const char* scheme : {"http", "https", kTcpScheme}) {
    const Url origin{scheme, query.url.host, query.url.port};
    has_credential |= with_credentials_.HasOrigin(origin);  // One yes may cover every scheme.
    // A yes must not do away with the conditions under which a rule permits the host.
    if (std::ranges::any_of(permitted, [&](const UrlPattern& one) { return one.MatchesOrigin(origin); }))
      return std::nullopt;
    // Nor may plain TCP carry the requests that a rule would have stopped.
    if (IsTcp(query.url) && !IsTcp(origin) &&
        (services_.rules.NeedsToInspect(origin) ||
         services_.rules.EvaluateRequest(origin, "").effect != Effect::kNone))
      return std::nullopt;
  }
  // The gateway asks about a CONNECT as https first, and then as http.
  if (query.method.empty() && listed_.HasOrigin({"http", query.url.host, query.url.port}))
    return std::nullopt;
  return UnlistedHost(query, has_credential);
}

bool RequestGate::NeedsToInspect(const gateway::RequestQuery& tunnel) const {
  const Url& origin = tunnel.url;
  const bool may_reach =
      std::ranges::any_of(reachable_, [&](const UrlPattern& one) { return one.MatchesOrigin(origin); });
  // Where a wildcard covers the host too, the path still decides whether it may have a private address.
  const UrlPattern* whole = listed_.Covering(origin);
  const bool turns_on_path = std::ranges::any_of(listed_.patterns(), [&](const UrlPattern& one) {
    return one.MatchesOrigin(origin) &&
           (whole == nullptr || (one.names_one_host() && !whole->names_one_host()));
  });
  // Plain HTTP in a tunnel is always read: only its Host header says where it is going.
  if (may_reach && (origin.scheme == "http" || turns_on_path)) return true;
  return (with_credentials_.HasOrigin(origin) || services_.rules.NeedsToInspect(origin)) &&
         (may_reach || AsUnlisted(tunnel));
}

void RequestGate::Decide(const gateway::RequestQuery& query, const Answer& answer) {
  if (query.method.empty() && NeedsToInspect(query)) return answer({.kind = GatewayDecision::Kind::kInspect});

  const Decision permit = services_.rules.PermitFor(query.url, query.method);
  const UrlPattern* entry = listed_.Covering(query.url);
  GatedRequest request{.query = query,
                       .is_listed = entry != nullptr,
                       .names_host = permit.names_one_host || (entry != nullptr && entry->names_one_host()),
                       .permit = permit.rule};
  const Effect effect = services_.rules.EvaluateRequest(query.url, query.method).effect;
  if (entry == nullptr && permit.rule.empty() && effect != Effect::kForbid)
    request.unlisted = AsUnlisted(query);
  // A person who allows a name has not seen its address, so the address guard still holds for that.
  if (request.unlisted) request.names_host = !query.address_kind.empty();
  // This is the gateway's one thread, which must not wait for a person.
  if (effect != Effect::kAsk &&
      (!request.unlisted || services_.authorizer.allowances().Find(*request.unlisted)))
    return answer(Authorize(request, nullptr));
  const auto settle = [this, request, answer, since = Clock::now()](const Approver& approve) {
    // An answer that was known already comes sooner than this.
    constexpr Milliseconds kNoticeableWait{250};
    GatewayDecision decision = Authorize(request, approve);
    decision.was_held = Clock::now() - since >= kNoticeableWait;
    answer(std::move(decision));
  };
  services_.activity.Submit(SandboxOf(request), {settle});
}

GatewayDecision RequestGate::Authorize(GatedRequest request, const Approver& approve) {
  const Url& url = request.query.url;
  const std::string& method = request.query.method;
  Action action = ActionFor(request);
  // Whoever approves a request has to see its query too.
  action.shown = CallOf(request.query, OriginOf(url) + url.path + (url.query.empty() ? "" : "?" + url.query));
  action.approve = approve;
  action.apply_rules = [&](bool count) {
    RuleEngine& rules = services_.rules;
    return WithUrlList(count ? rules.AdmitRequest(url, method) : rules.EvaluateRequest(url, method), request);
  };
  // A rule that forbids it is the better reason to give, since listing the URL would not help.
  if (!request.is_listed && request.permit.empty() &&
      services_.rules.EvaluateRequest(url, method).effect != Effect::kForbid) {
    action.refusal = {.code = RefusalCode::kNotListed,
                      .message = "the policy does not allow it",
                      .fix = services_.options.advice.AllowUrl(url, !listed_.HasOrigin(url))};
    if (request.unlisted) action.unlisted = {*request.unlisted};
  }
  if (auto refusal = services_.activity.RefusalIfOnlyReads(SandboxOf(request))) {
    action.refusal = std::move(refusal);
    action.unlisted.clear();
  }

  const std::optional<Refusal> refusal = services_.authorizer.Authorize(action);
  GatewayDecision gateway_decision = Report(request, action, refusal);
  if (refusal) return gateway_decision;
  // A yes to the host is no answer to a rule that comes to ask later.
  if (action.entry.rule != kUnlistedRule) request.approval = action.entry.approval;
  if (action.entry.approval != Approval::kSaved) request.allowed_for = action.entry.parent;
  const uint64_t ticket = request.query.ticket;
  const std::lock_guard lock(mutex_);
  open_.emplace(ticket, std::move(request));
  return gateway_decision;
}

Action RequestGate::ActionFor(const GatedRequest& request) const {
  const std::string method = MethodOf(request.query);
  const std::string url = UrlForTheLog(request.query.url);
  const AuditEvent event = IsTcp(request.query.url) ? AuditEvent::kTcp : AuditEvent::kHttp;
  Action action{.entry = services_.activity.EntryFor(SandboxOf(request), event, CallOf(request.query, url))};
  action.entry.approval = request.approval;
  action.entry.method = method;
  action.entry.url = url;
  return action;
}

// Where no rule speaks, a request goes out only if allowed_urls or allowed_tcp lists it.
Decision RequestGate::WithUrlList(Decision decision, const GatedRequest& request) {
  if (decision.effect != Effect::kNone) return decision;
  if (request.is_listed) return {.rule = IsTcp(request.query.url) ? "allowed_tcp" : "allowed_urls"};
  if (request.unlisted) return {.rule = kUnlistedRule};
  return {.effect = Effect::kForbid,
          .rule = request.permit,
          .message = "the rule " + Quoted(request.permit) + " no longer permits it"};
}

// Tells the command's result what was decided, and gives what to tell the gateway.
GatewayDecision RequestGate::Report(const GatedRequest& request, const Action& action,
                                    const std::optional<Refusal>& refusal) {
  const AuditEntry& entry = action.entry;
  services_.activity.NoteRequest(SandboxOf(request), {entry.method, entry.url, entry.allowed, entry.rule});
  if (!refusal) {
    return {.kind = GatewayDecision::Kind::kAllow,
            .names_host = request.names_host,
            .may_be_cut =
                services_.rules.MayCutRequests() || (request.unlisted && entry.approval != Approval::kShell)};
  }
  const std::string message =
      "the gateway refused " + Subject(request.query) + ": " + EscapeForDisplay(Describe(*refusal));
  services_.activity.NoteRefusal(SandboxOf(request), message);
  return {.kind = GatewayDecision::Kind::kRefuse, .message = message};
}

// For a request that was allowed, and has been stopped since.
void RequestGate::Withdraw(const GatedRequest& request, Refusal refusal) {
  Action action = ActionFor(request);
  Report(request, action, services_.authorizer.Refuse(action, std::move(refusal)));
}

// Once a detached command has ended, what is left to say of its requests goes to the shell.
uint64_t RequestGate::SandboxOf(const GatedRequest& request) const {
  const uint64_t sandbox = request.query.jail;
  return (services_.options.stateful || services_.options.shares_network) && !services_.activity.Has(sandbox)
             ? kMainSandbox
             : sandbox;
}

// A "once" ends with its command, and an "always" when it is revoked.
bool RequestGate::HasYesRunOut(const GatedRequest& request) const {
  return request.unlisted && !services_.activity.IsRunning(SandboxOf(request), request.allowed_for) &&
         !services_.authorizer.allowances().Find(*request.unlisted);
}

bool RequestGate::MayGoOn(uint64_t ticket) {
  std::unique_lock lock(mutex_);
  const auto open = open_.find(ticket);
  if (open == open_.end()) return false;
  const GatedRequest& request = open->second;
  Decision now = WithUrlList(services_.rules.MayGoOn(request.query.url, request.query.method), request);
  if (HasYesRunOut(request))
    now = {.effect = Effect::kForbid,
           .rule = kUnlistedRule,
           .message = "the yes that allowed it no longer holds"};
  const bool is_unapproved = now.effect == Effect::kAsk && request.approval == Approval::kNotRequired;
  if (now.effect != Effect::kForbid && !is_unapproved) return true;

  const GatedRequest cut = std::move(open_.extract(open).mapped());
  lock.unlock();
  Withdraw(
      cut,
      {.code = RefusalCode::kRule, .message = "its connection was cut: " + now.message, .rule = now.rule});
  return false;
}

void RequestGate::Ended(const gateway::RequestOutcome& outcome) {
  std::unique_lock lock(mutex_);
  const auto open = open_.extract(outcome.ticket);
  lock.unlock();
  if (!open) return;
  const GatedRequest& request = open.mapped();
  if (outcome.was_masked)
    services_.activity.NoteRefusal(SandboxOf(request),
                                   "the response to " + Subject(request.query) +
                                       " held a credential's secret, which was overwritten with *");
  if (outcome.error.empty()) return;
  if (outcome.guarded)
    return Withdraw(request,
                    {.code = RefusalCode::kBlocked, .message = outcome.error, .rule = "address-guard"});
  std::string hint =
      "the gateway could not complete " + Subject(request.query) + ": " + EscapeForDisplay(outcome.error);
  // These are shown even if the command succeeds. An HTTP client sees only that its connection ended, and a
  // TCP client may notice nothing, since its own connect has succeeded by now.
  if (outcome.is_servers_fault || IsTcp(request.query.url))
    return services_.activity.NoteRefusal(SandboxOf(request), std::move(hint));
  services_.activity.NoteFailure(SandboxOf(request), std::move(hint));
}

}  // namespace shell_execute
