#include "executor/tools/server_launch.h"

#include "audit/mask.h"
#include "base/files.h"
#include "base/json_writer.h"
#include "base/path_walk.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "executor/plan/network_view.h"
#include "executor/plan/program_finder.h"
#include "executor/plan/protection.h"
#include "jail/system_layout.h"
#include "policy/mcp_server.h"

namespace shell_execute {
namespace {

// Shorter values would be found in ordinary text.
constexpr size_t kShortestPrivateValue = 4;
constexpr size_t kShortestSecret = 8;

void NotePrivate(const std::string& value, bool is_secret, broker::Launch& launch) {
  if (value.size() >= kShortestPrivateValue) launch.private_values.push_back(value);
  if (value.size() >= kShortestSecret && is_secret && !value.starts_with('/'))
    launch.secrets.push_back(value);
}

bool LooksSecret(const std::string& name, const std::string& value) {
  const std::string assignment = name + "=" + value;
  return audit::MaskSecrets(assignment) != assignment;
}

// The password and the query's values, if `text` is a URL.
void NotePartsOfUrl(std::string_view text, broker::Launch& launch) {
  const size_t scheme_end = text.find("://");
  if (scheme_end == std::string_view::npos) return;
  text.remove_prefix(scheme_end + 3);
  const std::string_view authority = text.substr(0, text.find('/'));
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const std::string_view login = authority.substr(0, at);
    NotePrivate(std::string(login.substr(login.find(':') + 1)), /*is_secret=*/HasText(login, ":"), launch);
  }
  if (!HasText(text, "?")) return;
  for (const std::string_view pair : Split(text.substr(text.find('?') + 1), '&')) {
    const std::string value(pair.substr(pair.find('=') + 1));
    NotePrivate(value, LooksSecret(std::string(pair.substr(0, pair.find('='))), value), launch);
  }
}

void NoteValue(const std::string& name, const std::string& value, broker::Launch& launch) {
  const bool is_login = LowerCase(name).ends_with("authorization") || LowerCase(name) == "cookie";
  NotePrivate(value, is_login || LooksSecret(name, value), launch);
  // What follows "Bearer" is a secret by itself.
  if (is_login) NotePrivate(value.substr(value.rfind(' ') + 1), /*is_secret=*/true, launch);
  NotePartsOfUrl(value, launch);
}

// Tells the broker which of an entry's values to mask in what the server says.
void NoteSecrets(const McpServer& server, broker::Launch& launch) {
  for (const auto* values : {&server.env, &server.headers, &server.variables}) {
    for (const auto& [name, value] : *values) NoteValue(name, value, launch);
  }
  NotePartsOfUrl(server.url, launch);
  std::string before;
  for (const std::string& argument : server.args) {
    // As in --token VALUE, and --token=VALUE.
    if (!audit::MaskSecrets(before + " " + argument).ends_with(argument))
      NotePrivate(argument.starts_with('-') ? argument.substr(argument.find('=') + 1) : argument, true,
                  launch);
    NotePartsOfUrl(argument, launch);
    before = argument;
  }
}

constexpr const char* kInheritedVariables[] = {"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "USER"};

// Set for servers, so that an mcp.json which names shell-execute itself does not start it without end.
constexpr const char* kBrokeredMark = "SHELL_EXECUTE_BROKERED";

// What may be a path in "--require=/a", "/a:/b" or "cd ~/a && node b.js".
std::vector<std::string> PossiblePaths(std::string_view text, const std::string& home) {
  std::vector<std::string> words = {std::string(text), std::string(text.substr(text.find('=') + 1))};
  if (text.starts_with('-') && text.size() > 2) words.emplace_back(text.substr(2));
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of(" \t\n=:,;&|<>()'\""), text.size());
    words.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  std::erase(words, "");
  for (std::string& word : words) {
    for (const std::string_view start : {"~/", "$HOME/"}) {
      if (word.starts_with(start)) word.replace(0, start.size() - 1, home);
    }
  }
  return words;
}

bool IsData(const McpServer& server, const std::string& path) {
  return Contains(server.data, NormalPath(path)) && !HasText(path + "/", "/../");
}

bool MayRunFrom(const McpServer& server, const std::string& place, const std::string& home) {
  if (!server.url.empty()) return false;
  std::vector<std::string> texts = server.args;
  texts.insert(texts.end(), {server.command, server.cwd});
  for (const auto& [name, value] : server.env) texts.push_back(value);
  for (const std::string& word : PossiblePaths(Join(texts, " "), home)) texts.push_back(word);
  return std::ranges::any_of(texts, [&](const std::string& text) {
    const std::string path = JoinPath(server.cwd.empty() ? server.base_folder : server.cwd, text);
    return IsWithin(WalkPath(path).end, place) && !IsData(server, path);
  });
}

Error CouldBeChanged(const std::string& what, bool may_be_data) {
  return {"it runs outside the jail, and commands could change " + what +
          "; keep its code outside the workspace, or name all of that in workspace.protect" +
          (may_be_data ? "; if it runs nothing from there, name the path in its `data`" : "")};
}

std::vector<std::string> DirectlyWritable(Policy policy, const std::string& workspace) {
  std::erase_if(policy.binds, [](const Bind& bind) { return bind.copy; });
  return UntrustedFolders(policy, policy.workspace.copy || IsWorkspaceReadOnly(policy) ? "" : workspace);
}

}  // namespace

LaunchPlanner::LaunchPlanner(const Policy& policy, const std::string& workspace)
    : host_(policy.host_env.variables()),
      home_(policy.host_env.Get("HOME")),
      spare_folder_(
          policy.host_env.StateFolder().empty() ? "" : JoinPath(policy.host_env.StateFolder(), "servers")),
      network_variables_(HostNetworkVariables(policy.host_env)),
      untrusted_(UntrustedFolders(policy, workspace)),
      writable_(DirectlyWritable(policy, workspace)) {
  for (const std::string& path : policy.workspace.protect) {
    if (!workspace.empty() || path.starts_with('/')) protected_.push_back(JoinPath(workspace, path));
  }
}

Result<broker::Launch> LaunchPlanner::Plan(const McpServer& server) const {
  if (!server.problem.empty()) return Error{server.problem};
  broker::Launch launch{.url = server.url,
                        .has_only_tools = server.only_tools.has_value(),
                        .only_tools = server.only_tools.value_or(std::vector<std::string>()),
                        .hidden_tools = server.hidden_tools,
                        .start_timeout_ms = server.start_timeout.count(),
                        .timeout_ms = server.timeout.count()};
  NoteSecrets(server, launch);
  if (server.url.empty()) {
    RETURN_IF_ERROR(PlanProgram(server, launch));
    return launch;
  }
  launch.network_variables = network_variables_;
  for (const auto& [name, value] : server.headers) launch.headers.push_back(name + ": " + value);
  return launch;
}

Result<std::string> LaunchPlanner::Resolve(const McpServer& server) const {
  ASSIGN_OR_RETURN(const broker::Launch launch, Plan(server));
  if (launch.makes_folder) RETURN_IF_ERROR(MakeFolders(launch.folder, 0700));
  JsonWriter json;
  json.BeginObject().Key("warnings").Strings(server.warnings).Key("hiddenTools").Strings(server.hidden_tools);
  if (server.only_tools) json.Key("onlyTools").Strings(*server.only_tools);
  if (server.url.empty()) {
    json.Key("command").String(launch.argv.front()).Key("args");
    json.Strings({launch.argv.begin() + 1, launch.argv.end()}).Key("cwd").String(launch.folder);
    json.Key("env").BeginObject();
    for (const auto& [name, value] : EnvironmentOf(server)) {
      if (name != kBrokeredMark) json.Key(name).String(value);
    }
  } else {
    json.Key("url").String(server.url).Key("headers").BeginObject();
    for (const auto& [name, value] : server.headers) json.Key(name).String(value);
  }
  return json.EndObject().EndObject().Take();
}

Status LaunchPlanner::CheckProtectedCodeExists(const std::vector<McpServer>& servers) const {
  for (const std::string& named : protected_) {
    const PathWalk missing = WalkPath(named);
    if (missing.exists || !IsWithinAny(missing.end, writable_)) continue;
    for (const McpServer& server : servers) {
      if (!MayRunFrom(server, missing.end, home_)) continue;
      return Error{Quoted(named) +
                   " in workspace.protect does not exist, so a command could make it, and the MCP server " +
                   Quoted(server.name) + " would run that outside the jail; make it first"};
    }
  }
  return Ok();
}

Status LaunchPlanner::PlanProgram(const McpServer& server, broker::Launch& launch) const {
  if (host_.contains(kBrokeredMark))
    return Error{"this shell-execute is itself a brokered server, and starts no others"};

  // npx and python -m load code from the working folder.
  if (!server.cwd.empty() && MayBeChanged(server.cwd) && !IsData(server, server.cwd))
    return CouldBeChanged("its cwd " + Quoted(server.cwd), /*may_be_data=*/true);
  launch.folder = server.cwd;
  if (server.cwd.empty()) {
    const bool is_trusted =
        !ProgramFinder("", untrusted_).IsInReach(server.base_folder) && !MayBeChanged(server.base_folder);
    launch.folder = is_trusted ? server.base_folder : spare_folder_;
    launch.makes_folder = !is_trusted;
    if (launch.folder.empty())
      return Error{"there is no state folder to start it in; set HOME, or give it a cwd"};
  }
  if (!launch.makes_folder && !IsFolder(launch.folder))
    return Error{"its cwd " + Quoted(launch.folder) + " is not a folder"};

  Variables env = EnvironmentOf(server);
  for (const auto& [name, value] : env) {
    if (!ChangeablePathIn(server, value, name.ends_with("PATH") || HasText(value, "./") ? launch.folder : "")
             .empty())
      return CouldBeChanged("a path in its variable " + Quoted(name), /*may_be_data=*/true);
    launch.env.push_back(name + "=" + value);
  }
  ASSIGN_OR_RETURN(launch.argv.emplace_back(), FindCommand(server, env["PATH"]));
  for (const std::string& argument : server.args) {
    ASSIGN_OR_RETURN(launch.argv.emplace_back(), Argument(server, launch.folder, argument));
  }
  return Ok();
}

Variables LaunchPlanner::EnvironmentOf(const McpServer& server) const {
  Variables env(server.env.begin(), server.env.end());
  for (const char* name : kInheritedVariables) {
    if (const auto found = host_.find(name); found != host_.end()) env.insert(*found);
  }
  env["PATH"] = Join(ProgramFinder(env["PATH"], untrusted_).folders(), ":");
  env[kBrokeredMark] = "1";
  return env;
}

Result<std::string> LaunchPlanner::FindCommand(const McpServer& server,
                                               const std::string& search_path) const {
  const std::string what = "its command " + Quoted(server.shown);
  const std::optional<std::string> path =
      HasText(server.command, "/")
          ? JoinPath(server.cwd.empty() ? server.base_folder : server.cwd, server.command)
          : ProgramFinder(search_path, untrusted_).Find(server.command);
  if (!path) return Error{what + " is not on PATH, leaving out the folders that commands can write"};
  if (MayBeChanged(*path)) return CouldBeChanged(what, /*may_be_data=*/false);
  return *path;
}

Result<std::string> LaunchPlanner::Argument(const McpServer& server, const std::string& folder,
                                            const std::string& argument) const {
  // A server that is kept out of its base folder still finds what it was meant to have there.
  std::string meant = argument;
  if (server.cwd.empty() && folder != server.base_folder && !argument.empty() && !argument.starts_with('/')) {
    const std::string beside = JoinPath(server.base_folder, argument);
    if (IsData(server, beside) || (argument.find_first_of("./") != std::string::npos && LinkStatOf(beside)))
      meant = IsData(server, beside) ? NormalPath(beside) : beside;
  }
  const std::string path = ChangeablePathIn(server, meant, folder);
  if (path.empty()) return meant;
  return CouldBeChanged(Quoted(audit::MaskSecrets(NormalPath(path))) + " in its args", /*may_be_data=*/true);
}

// With no `folder`, only absolute paths count.
std::string LaunchPlanner::ChangeablePathIn(const McpServer& server, std::string_view text,
                                            const std::string& folder) const {
  if (text.starts_with('/') && IsData(server, std::string(text))) return "";
  for (const std::string& word : PossiblePaths(text, home_)) {
    if (!word.starts_with('/') && (folder.empty() || (IsData(server, folder) && !HasText(word, "."))))
      continue;
    std::string path = JoinPath(folder, word);
    if (!IsData(server, path) && MayBeChanged(path)) return path;
  }
  return "";
}

bool LaunchPlanner::MayBeChanged(const std::string& path) const {
  std::vector<std::string> read_only;
  std::vector<std::string> pinned;
  for (const std::string& named : protected_) {
    const PathWalk walk = WalkPath(named);
    if (!walk.exists) continue;
    read_only.push_back(walk.end);
    pinned.insert(pinned.end(), walk.passed.begin(), walk.passed.end());
  }
  const auto is_writable = [&](const std::string& step) {
    const auto holds_it = [&](const std::string& folder) {
      return IsWithin(step, folder) && (folder != "/" || (step != "/" && !jail::IsSystemPath(step)));
    };
    return std::ranges::any_of(writable_, holds_it) && !IsWithinAny(step, read_only);
  };
  const PathWalk walk = WalkPath(path);
  return is_writable(walk.end) || std::ranges::any_of(walk.passed, [&](const std::string& step) {
           return is_writable(step) && !Contains(pinned, step);
         });
}

}  // namespace shell_execute
