// Creates, lists, pauses and kills sandboxes.

#include <random>
#include "audit/times.h"
#include "base/log.h"
#include "base/utf8.h"
#include "executor/command_start.h"
#include "server/e2b/routes.h"

namespace shell_execute::server {
namespace {

// The SDKs choose their calls by this. It is the first that has all which is served here, and the next has
// more.
constexpr const char* kDaemonVersion = "0.5.7";
constexpr int64_t kDefaultSeconds = 300;

int64_t TimeoutIn(const Json& request, const char* name = "timeout") {
  constexpr int64_t kMostSeconds = 30 * 24 * 3600;
  const double seconds = request.value(name, double{kDefaultSeconds});
  if (seconds < 0 || seconds > kMostSeconds)
    Fail(400, std::string(name) + " must be from 0 to " + std::to_string(kMostSeconds) + " seconds");
  return static_cast<int64_t>(seconds * 1000);
}

// An option that was ignored would leave the client believing in something that is not so.
void RefuseOtherOptions(const Json& request, std::string_view known) {
  for (const auto& [name, value] : request.items()) {
    if (!HasSpacedWord(known, name) && !(value.is_structured() && value.empty()))
      FailAsUnsupported("the option " + Quoted(name));
  }
}

Json DescribeSandbox(ServerServices& services, const RemoteSandbox& sandbox, bool with_tokens) {
  const auto record = sandbox.record();
  const bool is_paused = record->state == SandboxPhase::kPaused;
  Json shown = {
      {"sandboxID", record->id},
      {"templateID", record->template_name},
      {"alias", record->template_name},
      {"clientID", std::to_string(services.options.node)},
      {"envdVersion", kDaemonVersion},
      {"state", NameOf(record->state)},
      {"metadata", record->metadata},
      {"startedAt", ExactTime(record->started)},
      {"endAt", ExactTime(is_paused ? record->started + record->timeout : record->expires)},
      {"expiresAt", is_paused && record->expires != 0 ? Json(ExactTime(record->expires)) : Json()},
      {"pausedRetentionSeconds", nullptr},
      {"lifecycle",
       {{"onTimeout", record->pauses_at_timeout ? "pause" : "kill"}, {"autoResume", record->resumes_on_use}}},
      {"cpuCount", std::thread::hardware_concurrency()},
      {"memoryMB", sandbox.origin() != nullptr ? sandbox.origin()->options.policy.limits.memory >> 20 : 0},
      {"diskSizeMB", services.options.max_disk >> 20},
      {"domain", services.options.sandbox_domain}};
  if (with_tokens) shown["envdAccessToken"] = record->access_token;
  if (with_tokens && !record->traffic_token.empty()) shown["trafficAccessToken"] = record->traffic_token;
  return shown;
}

SandboxRecord RecordFor(ServerServices& services, const Json& request) {
  constexpr size_t kMostMetadataBytes = 64 << 10;
  using Texts = std::map<std::string, std::string>;
  RefuseOtherOptions(request,
                     " templateID timeout metadata envVars secure autoPause autoPauseMemory autoResume "
                     "allow_internet_access network ");
  if (request.value("autoPauseMemory", false)) FailAsUnsupported("keeping memory at a timeout");
  const Json network = request.value("network", Json::object());
  RefuseOtherOptions(network, " allowPublicTraffic ");
  SandboxRecord record{.template_name = request.value("templateID", "base"),
                       .traffic_token = network.value("allowPublicTraffic", true) ? "" : RandomHex(24),
                       .metadata = request.value("metadata", Texts()),
                       .variables = request.value("envVars", Texts()),
                       .pauses_at_timeout = request.value("autoPause", false),
                       .resumes_on_use = request.value("/autoResume/enabled"_json_pointer, false),
                       .timeout = TimeoutIn(request)};
  const auto found = services.templates.find(record.template_name);
  if (found == services.templates.end()) {
    std::vector<std::string> names;
    for (const auto& [name, each] : services.templates) names.push_back(name);
    Fail(404, "the template " + Quoted(record.template_name) + " was not found; this server has " +
                  Join(names, ", "));
  }
  if (!request.value("allow_internet_access", true) && found->second.has_network)
    Fail(400,
         "the template " + Quoted(record.template_name) + " can use the network; choose one that cannot");
  if (Dump(record.metadata).size() > kMostMetadataBytes)
    Fail(413, "the metadata is over " + FormatBytes(kMostMetadataBytes));
  if (const auto refusal = CheckStart({.variables = record.variables}, found->second.options))
    Fail(400, Describe(*refusal));
  return record;
}

gateway::RequestHead RequestForPeer(HttpCall& call) {
  gateway::Head request = call.head();
  request.RemoveHopByHop();
  request.Remove("Expect");
  request.Remove("Origin");
  return {request.method, request.target, request.headers};
}

bool MeansFull(unsigned status) { return status == 413 || status == 429 || status == 503; }

// Gives the first answer of another server that has room.
std::optional<std::pair<unsigned, std::string>> CreateElsewhere(ServerServices& services, HttpCall& call) {
  if (Peers::WasForwarded(call)) return std::nullopt;
  std::vector<uint64_t> nodes = services.peers.OtherNodes();
  std::ranges::shuffle(nodes, std::random_device());

  for (const uint64_t node : nodes) {
    try {
      auto answer = services.peers.Fetch(node, RequestForPeer(call), *call.kept_body(),
                                         Clock::now() + std::chrono::minutes(5));
      if (!MeansFull(answer.first)) return answer;
    } catch (const HttpFailure&) {
      continue;
    }
  }
  return std::nullopt;
}

void CreateSandbox(ServerServices& services, HttpCall& call, const std::string& owner) {
  SandboxRecord record = RecordFor(services, call.ReadObject());
  record.owner = owner;
  record.creation_key = call.HeaderValue("Idempotency-Key");
  std::shared_ptr<RemoteSandbox> sandbox;
  try {
    sandbox = services.sandboxes.Create(std::move(record));
  } catch (const HttpFailure& failure) {
    const auto answer = MeansFull(failure.status) ? CreateElsewhere(services, call) : std::nullopt;
    if (!answer) throw;
    return call.Respond(answer->first, "application/json", answer->second);
  }
  call.RespondJson(DescribeSandbox(services, *sandbox, /*with_tokens=*/true), 201);
}

bool PassesFilters(const SandboxRecord& record, HttpCall& call) {
  const std::string states = call.IsUnder("v2") ? call.Parameter("state") : "running";
  const std::string wanted_template = call.Parameter("template");
  // The SDKs encode each name and value once more than a query needs.
  const auto has_pair = [&](const auto& pair) {
    const auto found = record.metadata.find(PercentDecode(pair.first));
    return found != record.metadata.end() && found->second == PercentDecode(pair.second);
  };
  return record.state != SandboxPhase::kEnded &&
         (states.empty() || Contains(Split(states, ','), NameOf(record.state))) &&
         (wanted_template.empty() || wanted_template == record.template_name) &&
         std::ranges::all_of(ParseQuery(call.Parameter("metadata")), has_pair);
}

// Each server of a cluster gives one more than a page, so that the first can tell whether there is a next.
void ListSandboxes(ServerServices& services, HttpCall& call, const std::string& owner) {
  if (!call.Parameter("startedAfter").empty()) FailAsUnsupported("the filter startedAfter");
  Json::array_t listed;
  for (const std::shared_ptr<RemoteSandbox>& sandbox : services.sandboxes.All()) {
    if (const auto record = sandbox->record(); record->owner == owner && PassesFilters(*record, call))
      listed.push_back(DescribeSandbox(services, *sandbox, /*with_tokens=*/false));
  }
  const bool is_part = Peers::WasForwarded(call);
  for (const uint64_t node : is_part ? std::vector<uint64_t>() : services.peers.OtherNodes()) {
    try {
      const auto [status, body] =
          services.peers.Fetch(node, RequestForPeer(call), "", Clock::now() + std::chrono::seconds(30));
      if (status != 200) return call.Respond(status, "application/json", body);
      for (Json& sandbox : Json::parse(body)) listed.push_back(std::move(sandbox));
    } catch (const HttpFailure& failure) {
      if (call.status() != 0) throw;
      LOG_WARNING("a listing leaves some sandboxes out: " + failure.message);
    }
  }

  const auto token_of = [](const Json& sandbox) {
    return sandbox.at("startedAt").get<std::string>() +
           NameOfSandbox(sandbox.at("sandboxID").get<std::string>());
  };
  const auto comes_first = [ascends = call.Parameter("order") == "asc"](const std::string& one,
                                                                        const std::string& other) {
    return ascends ? one < other : one > other;
  };
  if (const std::string last = call.Parameter("nextToken"); !last.empty())
    std::erase_if(listed, [&](const Json& sandbox) { return !comes_first(last, token_of(sandbox)); });
  std::ranges::sort(listed, comes_first, token_of);
  const size_t limit = std::clamp<int64_t>(
      call.NumberParameter("limit").value_or(call.IsUnder("v2") ? 100 : INT32_MAX), 1, INT32_MAX);
  if (listed.size() > limit) {
    call.SetHeader("X-Next-Token", token_of(listed[limit - 1]));
    listed.resize(limit + (is_part ? 1 : 0));
  }
  call.RespondJson(listed);
}

// Only files are kept. To end a process unasked would be to lose work, so the client has to say that it may.
void PauseSandbox(RemoteSandbox& sandbox, const Json& request) {
  if (!sandbox.Pause(0, /*may_end_processes=*/!request.value("memory", true)))
    Fail(409, "the sandbox is paused already");
}

void ServeOneSandbox(ServerServices& services, HttpCall& call, RemoteSandbox& sandbox,
                     const std::string& action) {
  const std::string& method = call.head().method;
  if (method == "GET" && action.empty())
    return call.RespondJson(DescribeSandbox(services, sandbox, /*with_tokens=*/true));
  const Json request = call.ReadObject();
  unsigned status = 204;
  if (method == "DELETE" && action.empty()) {
    sandbox.Kill();
  } else if (method == "POST" && (action == "connect" || action == "resume")) {
    RefuseOtherOptions(request, " timeout memory autoPause ");
    status = sandbox.Resume(TimeoutIn(request)) ? 201 : 200;
  } else if (method == "POST" && (action == "timeout" || action == "refreshes")) {
    sandbox.SetTimeout(TimeoutIn(request, action == "timeout" ? "timeout" : "duration"),
                       /*only_extends=*/action != "timeout");
  } else if (method == "POST" && action == "pause") {
    PauseSandbox(sandbox, request);
  } else {
    FailAsUnsupported(method + " " + Quoted(action) + " on a sandbox");
  }
  services.changes.Announce(ChangeTopic::kSandboxes);
  status == 204 ? call.Respond(status)
                : call.RespondJson(DescribeSandbox(services, sandbox, /*with_tokens=*/true), status);
}

}  // namespace

std::string ExactTime(int64_t epoch_milliseconds) {
  std::string text = audit::FormatTime(std::max<int64_t>(epoch_milliseconds, 0));
  return text.insert(text.size() - 1,
                     "." + std::to_string(1000 + std::max<int64_t>(epoch_milliseconds, 0) % 1000).substr(1));
}

bool ServeSandboxApi(ServerServices& services, HttpCall& call, const std::string& owner) {
  const size_t first = call.IsUnder("v2") ? 1 : 0;
  const size_t count = call.segment_count() - first;
  if (count == 0 || count > 3 || call.segment(first) != "sandboxes") return false;
  if (count == 1) {
    if (call.head().method != "GET" && call.head().method != "POST") return false;
    (call.head().method == "GET" ? ListSandboxes : CreateSandbox)(services, call, owner);
    return true;
  }
  const std::string& id = call.segment(first + 1);
  if (const std::optional<uint64_t> node = NodeOfSandbox(id); node && services.peers.IsElsewhere(*node)) {
    services.peers.Forward(call, *node);
    return true;
  }
  const std::shared_ptr<RemoteSandbox> sandbox = services.sandboxes.WithId(id);
  if (!sandbox || sandbox->record()->owner != owner)
    Fail(404, "the sandbox " + Quoted(id) + " was not found");
  ServeOneSandbox(services, call, *sandbox, count == 3 ? call.segment(first + 2) : "");
  return true;
}

}  // namespace shell_execute::server
