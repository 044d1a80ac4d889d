// The console's routes for diffs, undo, apply and discard. Those under /api/places/NAME/commands are how the
// console's server reaches the sandboxes of the others in a cluster.

#include "base/paths.h"
#include "base/sha256.h"
#include "base/url.h"
#include "base/utf8.h"
#include "cli/commands/session_commands.h"
#include "copies/copy.h"
#include "server/console/routes.h"
#include "server/logs/place_id.h"
#include "session/session_lock.h"

namespace shell_execute::server {
namespace {

constexpr const char* kJsonType = "application/json";

std::shared_ptr<SandboxUse> ReviewOfSandbox(ServerServices& services, const std::string& name) {
  const std::shared_ptr<RemoteSandbox> sandbox = services.sandboxes.Named(name);
  if (!sandbox) Fail(404, "the sandbox has ended, and its files are gone");
  return sandbox->Use(/*is_for_review=*/true);
}

// A journal is named after the host folder that commands change: the workspace, a copy, or the first writable
// bind. The log does not say which it was.
std::vector<std::string> FoldersThatMayNameJournal(const audit::Record& record, const Environment& env) {
  std::vector<std::string> folders = {record.workspace_or_cwd()};
  for (const AuditedBind& bind : record.binds) folders.push_back(bind.source);
  if (const Result<SessionFolder> session = SessionFolder::Find(record.session, env); session.ok()) {
    for (const std::string& copy : ListSubfolders(session->copies()))
      folders.push_back(JoinPath(JoinPath(session->copies(), copy), copies::kTreeName));
  }
  std::erase_if(folders, [](const std::string& folder) { return !IsFolder(folder); });
  return folders;
}

// It runs no command, and writes to the server's own audit log.
std::unique_ptr<Executor> ExecutorThatKnows(ServerServices& services, const audit::Record& record) {
  const Policy& own = services.templates.at("base").options.policy;
  std::optional<Error> failure;
  for (const std::string& folder : FoldersThatMayNameJournal(record, services.env)) {
    Config config = cli::CliConfig();
    config.policy = "agent";
    config.cwd = folder;
    config.allow_unsafe_cwd = true;
    ExecutorOptions options = OrFail(cli::CliExecutorOptions(config));
    options.policy.audit = own.audit;
    options.policy.undo = {true, own.undo.keep, own.undo.max_size};
    Result<std::unique_ptr<Executor>> executor = Executor::Create(options);
    const auto history = executor.ok() ? (*executor)->History({.limit = SIZE_MAX}) : executor.error();
    if (history.ok() && std::ranges::find(*history, record.id, &HistoryEntry::id) != history->end())
      return *std::move(executor);
    if (!history.ok() && !failure) failure = history.error();
  }
  Fail(404, failure ? failure->message
                    : "the journal has no command with this id: it changed no file, its entry has expired, "
                      "or its workspace is gone");
}

void ServeCommand(Executor& executor, const std::string& id, HttpCall& call) {
  if (id.empty()) Fail(404, "the journal has nothing on this entry");
  if (call.head().method == "POST") {
    call.ReadObject();
    return call.Respond(200, kJsonType, ToJson(OrFail(executor.Undo({.id = id}), 409)));
  }
  const auto [entry, diff] = OrFail(executor.DiffOfCommand(id), 404);
  JsonWriter json;
  WriteMembers(json.BeginObject(), entry);
  WriteJson(json.Key("diff"), diff);
  call.Respond(200, kJsonType, json.EndObject().Take());
}

std::string PathOfCommand(const StoredAttempt& attempt, const std::string& last) {
  return "/api/places/" + attempt.place + "/commands/" + PercentEncode(attempt.record.id) + "/" + last;
}

void ServeAttempt(ServerServices& services, HttpCall& call) {
  const StoredAttempt attempt = AttemptWithKey(SqlDatabase(services.index_path), call.segment(2));
  if (const std::optional<uint64_t> node = NodeOfSandbox(attempt.place)) {
    if (!services.peers.IsElsewhere(*node))
      return ServeCommand(ReviewOfSandbox(services, attempt.place)->executor(), attempt.record.id, call);
    call.head().target = PathOfCommand(attempt, call.segment(3));
    call.head().Remove(Peers::kForwardedHeader);
    return services.peers.Forward(call, *node);
  }
  if (!attempt.is_local) Fail(404, "it ran on another machine; use shell-execute history there");
  ServeCommand(*ExecutorThatKnows(services, attempt.record), attempt.record.id, call);
}

std::string DigestOf(const copies::Diff& diff) { return Sha256Hex(ToJson(diff) + Dump(diff.digests)); }

// `copies` is a sandbox's executor or a session's copies.
void ServeCopy(auto& copies, const copies::Diff& diff, HttpCall& call) {
  if (call.segment(3) == "changes")
    return call.Respond(200, kJsonType,
                        JsonWriter()
                            .BeginObject()
                            .Key("diff")
                            .Raw(ToJson(diff))
                            .Key("review")
                            .String(DigestOf(diff))
                            .EndObject()
                            .Take());
  const Json chosen = call.ReadObject();
  if (chosen.at("review") != DigestOf(diff))
    Fail(409, "the copy has changed since you looked at it; review it again");
  copies::Selection selection{.reviewed = &diff};
  if (chosen.contains("paths")) selection.paths = chosen["paths"].get<std::vector<std::string>>();
  if constexpr (requires { copies.CheckSources(diff, selection); }) {
    if (call.segment(3) == "apply") OrFail(copies.CheckSources(diff, selection), 409);
  }
  if (call.segment(3) == "apply")
    return call.Respond(200, kJsonType, ToJson(OrFail(copies.Apply(selection), 409)));
  OrFail(copies.Discard(selection.paths), 409);
  call.RespondJson(Json::object());
}

void ServeCopyOfPlace(ServerServices& services, HttpCall& call) {
  const std::string& place = call.segment(2);
  if (place.starts_with(kShellPlace)) {
    const SessionFolder folder =
        OrFail(SessionFolder::Find(place.substr(kShellPlace.size()), services.env), 404);
    std::optional<SessionLock> lock;
    if (call.head().method == "POST") lock.emplace(OrFail(SessionLock::Take(folder), 409));
    Config config = cli::CliConfig();
    config.Override("audit.log", {*services.templates.at("base").options.policy.audit.log});
    SessionCopies copies = OrFail(cli::CopiesOf(folder, config), 409);
    return ServeCopy(copies, OrFail(copies.Changes()), call);
  }
  if (!NodeOfSandbox(place)) Fail(404, "commands here change the real files, so there is no copy");
  const std::shared_ptr<SandboxUse> use = ReviewOfSandbox(services, place);
  ServeCopy(use->executor(), OrFail(use->executor().Diff()), call);
}

}  // namespace

std::optional<std::string> OutputOfAttempt(ServerServices& services, const StoredAttempt& attempt) {
  const std::optional<uint64_t> node = NodeOfSandbox(attempt.place);
  if (!node) return std::nullopt;
  if (!services.peers.IsElsewhere(*node)) return services.outputs.Find(attempt.record.id);
  try {
    const auto [status, output] =
        services.peers.Fetch(*node,
                             {"GET",
                              PathOfCommand(attempt, "output"),
                              {{"Authorization", "Bearer " + services.keys.FirstKey(KeyRole::kConsole)}}},
                             "", Clock::now() + std::chrono::seconds(5));
    return status == 200 ? std::optional(output) : std::nullopt;
  } catch (const HttpFailure&) {
    return std::nullopt;  // The entry is worth showing while that server is away.
  }
}

bool ServeReviewApi(ServerServices& services, HttpCall& call) {
  if (call.Is("GET", "/api/attempts/*/diff") || call.Is("POST", "/api/attempts/*/undo")) {
    ServeAttempt(services, call);
  } else if (call.Is("GET", "/api/places/*/changes") || call.Is("POST", "/api/places/*/apply") ||
             call.Is("POST", "/api/places/*/discard")) {
    ServeCopyOfPlace(services, call);
  } else if (call.Is("GET", "/api/places/*/commands/*/diff") ||
             call.Is("POST", "/api/places/*/commands/*/undo")) {
    ServeCommand(ReviewOfSandbox(services, call.segment(2))->executor(), call.segment(4), call);
  } else if (call.Is("GET", "/api/places/*/commands/*/output")) {
    const std::optional<std::string> output = services.outputs.Find(call.segment(4));
    call.Respond(output ? 200 : 404, "text/plain; charset=utf-8", output.value_or(""));
  } else {
    return false;
  }
  return true;
}

}  // namespace shell_execute::server
