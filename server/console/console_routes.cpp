// The console's routes for its status, questions, places and policies.

#include <set>
#include <thread>
#include "approvals/console_client.h"
#include "base/host_name.h"
#include "base/paths.h"
#include "base/utf8.h"
#include "base/version.h"
#include "cli/commands/policy_gaps.h"
#include "copies/copy_set.h"
#include "server/console/routes.h"
#include "server/http/relay.h"
#include "server/logs/place_id.h"
#include "session/session_folder.h"

namespace shell_execute::server {
namespace {

constexpr const char* kAgentsSocket = "agents.sock";

void StreamChanges(ChangeFeed& changes, HttpCall& call) {
  constexpr std::chrono::seconds kTimeBetweenComments{15};
  constexpr Milliseconds kLeastTimeBetweenEvents{100};
  ChangeFeed::ChangeWatch watch(changes);
  call.SetBusy(false);
  call.BeginStream("text/event-stream");
  while (true) {
    call.Await(watch.fd(), Clock::now() + kTimeBetweenComments);
    const unsigned topics = watch.Take();
    std::string events = topics == 0 ? ":\n\n" : "";
    for (size_t i = 0; i < std::size(kChangeTopics); ++i) {
      if ((topics >> i & 1) != 0) events.append("data: ").append(kChangeTopics[i]).append("\n\n");
    }
    call.Send(events);
    call.Await(-1, Clock::now() + kLeastTimeBetweenEvents);
  }
}

void AddWhatIsKnownHere(ServerServices& services, Json& place) {
  const std::string id = place["id"];
  place["kind"] = NodeOfSandbox(id)                              ? "sandbox"
                  : !place["session"].get<std::string>().empty() ? "shell"
                                                                 : "workspace";
  place["hasCopy"] = false;
  if (id.starts_with(kShellPlace)) {
    const Result<SessionFolder> folder = SessionFolder::Find(place["session"], services.env);
    place["hasCopy"] = folder.ok() && !copies::KeptCopies(folder->copies()).empty();
  } else if (const std::optional<uint64_t> node = NodeOfSandbox(id);
             node && services.peers.IsElsewhere(*node)) {
    place["isLocal"] = true;
    place["hasCopy"] = services.options.config.cwd.has_value();
  } else if (node) {
    const std::shared_ptr<RemoteSandbox> sandbox = services.sandboxes.Named(id);
    place["state"] = NameOf(sandbox ? sandbox->state() : SandboxPhase::kEnded);
    if (!sandbox) return;
    place["template"] = sandbox->record()->template_name;
    place["hasCopy"] = sandbox->has_copy();
  }
}

Json ListPlaces(ServerServices& services) {
  Json places = Json::array();
  std::set<std::string> listed;
  const auto add = [&](const std::string& id, Json place) {
    if (!listed.insert(id).second) return;
    place["id"] = id;
    AddWhatIsKnownHere(services, place);
    places.push_back(std::move(place));
  };
  SqlStatement row =
      SqlDatabase(services.index_path).Prepare("SELECT * FROM places ORDER BY last_active DESC LIMIT 500");
  while (row.Step()) {
    add(std::string(row.Text(0)), {{"isLocal", row.Int(1) != 0},
                                   {"host", row.Text(2)},
                                   {"user", row.Text(3)},
                                   {"session", row.Text(4)},
                                   {"workspace", row.Text(5)},
                                   {"lastActive", row.Int(6)},
                                   {"attempts", row.Int(7)}});
  }
  const Json unused = {
      {"isLocal", true}, {"host", NameOfThisHost()}, {"user", NameOfThisUser()}, {"attempts", 0}};
  const auto add_unused = [&](const std::string& id, const std::string& session, const char* workspace,
                              int64_t time) {
    Json place = unused;
    place.update({{"session", session}, {"workspace", workspace}, {"lastActive", time}});
    add(id, std::move(place));
  };
  for (const auto& sandbox : services.sandboxes.All())
    add_unused(sandbox->name(), sandbox->name(), kSandboxHome, sandbox->record()->started);
  // The work of a run on a copy is kept in a session that its entries do not name.
  for (const SessionFolder& folder : SessionFolder::All(services.env)) {
    const std::optional<struct stat> status = StatOf(folder.path());
    if (status && !copies::KeptCopies(folder.copies()).empty())
      add_unused(std::string(kShellPlace) + folder.name(), folder.name(), "", status->st_mtim.tv_sec * 1000);
  }
  return places;
}

Json SuggestionFor(ServerServices& services, HttpCall& call) {
  const auto found = services.templates.find(call.segment(2));
  if (found == services.templates.end()) Fail(404, "there is no template " + Quoted(call.segment(2)));
  const Policy& policy = found->second.options.policy;
  cli::PolicyGaps all;
  for (const std::string& log : {*policy.audit.log, services.received.path()}) {
    if (!StatOf(log)) continue;
    cli::PolicyGaps gaps = OrFail(cli::FindPolicyGaps(log, policy, call.NumberParameter("since")));
    all.programs.merge(gaps.programs);
    all.urls.merge(gaps.urls);
    all.limits.merge(gaps.limits);
    all.has_more |= gaps.has_more;
    for (const auto& [code, count] : gaps.left_refused) all.left_refused[code] += count;
  }
  const std::string additions = cli::AdditionsFor(policy, all);
  return {{"toml", additions.empty() ? "" : cli::SuggestedPolicy(policy.name, additions)},
          {"notes", cli::WhatIsLeft(all)}};
}

}  // namespace

bool ServeConsoleApi(ServerServices& services, HttpCall& call) {
  constexpr uint64_t kLargestForm = 32 << 20;
  if (call.Is("GET", "/api/status")) {
    call.RespondJson({{"version", Version()},
                      {"host", NameOfThisHost()},
                      {"now", EpochMilliseconds()},
                      {"hasAgents", ConnectInServerFolder(services.env, kAgentsSocket).ok()}});
  } else if (call.Is("GET", "/api/events")) {
    StreamChanges(services.changes, call);
  } else if (call.Is("GET", "/api/questions")) {
    call.RespondJson({{"questions", services.questions.List()}});
  } else if (call.Is("POST", "/api/questions/*")) {
    services.questions.Answer(call.segment(2), call.ReadObject().at("answer"));
    call.RespondJson(Json::object());
  } else if (call.Is("POST", "/api/questions")) {  // From another server of the cluster.
    CancellationToken stop;
    call.SetBusy(false);
    call.RespondJson(
        {{"answer", OrFail(services.questions.Ask(call.ReadBody(kLargestForm), stop, call.socket()), 409)}});
  } else if (call.Is("GET", "/api/places")) {
    call.RespondJson({{"places", ListPlaces(services)}});
  } else if (call.Is("GET", "/api/policies")) {
    Json policies = Json::array();
    for (const auto& [name, each] : services.templates)
      policies.push_back(
          {{"template", name}, {"policy", each.options.policy.name}, {"inForce", each.in_force}});
    call.RespondJson({{"policies", policies}});
  } else if (call.Is("GET", "/api/policies/*/suggestion")) {
    call.RespondJson(SuggestionFor(services, call));
  } else if (call.segment_count() > 1 && call.segment(1) == "agents") {
    const Result<UniqueFd> agents = ConnectInServerFolder(services.env, kAgentsSocket);
    if (!agents.ok())
      Fail(503, "no agents are served; start shell-execute-agents serve in place of shell-execute serve");
    RelayCall(call, agents->get(), "shell-execute-agents");
  } else {
    return ServeAuditApi(services, call) || ServeReviewApi(services, call);
  }
  return true;
}

}  // namespace shell_execute::server
