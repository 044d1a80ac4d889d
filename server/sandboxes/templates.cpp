#include "server/sandboxes/templates.h"

#include "base/files.h"
#include "base/path_walk.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/utf8.h"
#include "cli/commands/commands.h"
#include "executor/executor.h"
#include "executor/plan/workspace.h"
#include "server/access/keys.h"

namespace shell_execute::server {
namespace {

// A client cannot change the server's arguments, so it is told who can.
Advice SandboxAdvice() {
  const auto ask_for = [](const std::string& what) { return "ask the server's operator for " + what; };
  return {.allow_program = ask_for("a template that allows {}"),
          .allow_url = ask_for("a template that allows {}"),
          .allow_tcp = ask_for("a template that allows {}"),
          .grant_ssh_agent = ask_for("a template with ssh_agent"),
          .delete_file = "call the SDK's files.remove",
          .undo = "a person can undo that in the console",
          .raise_timeout = "pass a longer timeout, or " + ask_for("one"),
          .allow_unsafe_workspace = "name a project folder with --cwd, or add --allow-unsafe-cwd",
          .choose_landlock = "serve needs the jail",
          .approve = ask_for("--yes"),
          .reach_a_person = "a person has to answer in the console"};
}

Status CheckKeepsSandboxesApart(const Policy& policy) {
  if (policy.isolation != Isolation::kJail)
    return Error{"only the jail keeps sandboxes apart; remove isolation"};
  if (policy.docker.takes_all())
    return Error{"a container cannot hold a sandbox; set docker.scope to \"inline\""};
  if (!policy.publish.empty())
    return Error{"all of a sandbox's ports are reached through the server; remove publish"};
  for (const Bind& bind : policy.binds) {
    if (IsWithin(kSandboxHome, bind.destination))
      return Error{"the bind " + Quoted(bind.destination) +
                   " would cover a sandbox's home; to give it a project, use --cwd"};
  }
  return Ok();
}

// Plans a jail for a sandbox that never runs, to find out now what would fail every real one.
Status TryOut(SandboxTemplate& made, const std::string& scratch, const std::string& state_folder) {
  ASSIGN_OR_RETURN(ExecutorOptions options, made.OptionsIn(scratch));
  options.kept_folder.reset();
  options.defers_copies = true;
  ASSIGN_OR_RETURN(const std::unique_ptr<Executor> executor, Executor::Create(std::move(options)));
  const Grants grants = executor->grants();
  for (const PathGrant& grant : grants.paths) {
    if (grant.source.empty() || IsWithin(grant.source, scratch)) continue;
    if (grant.writable && !grant.copy)
      return Error{"all sandboxes would share the writable " + grant.purpose + " " + Quoted(grant.path) +
                   "; make it read-only, or a copy"};
    if (IsWithin(state_folder, grant.source) || IsWithin(grant.source, state_folder)) {
      return Error{"sandboxes would see " + Quoted(grant.source) +
                   ", and with it the server's keys or one another; " +
                   "move the state folder with XDG_STATE_HOME"};
    }
  }
  made.has_network = !grants.network.empty() || executor->policy().docker.enabled;
  Policy shown = executor->policy();
  shown.requires_approval = made.options.requires_approval;
  made.in_force = cli::GrantsAsText(shown, grants);
  return Ok();
}

// Links in the sources are resolved once, so that one which changes later cannot redirect an apply.
Status SettleCopies(SandboxTemplate& made) {
  Policy& policy = made.options.policy;
  if (const std::optional<std::string>& workspace = made.options.workspace)
    made.copies.push_back({*workspace, *workspace, !IsWorkspaceReadOnly(policy)});
  for (Bind& bind : policy.binds) {
    if (!bind.copy) continue;
    ASSIGN_OR_RETURN(bind.source, RealPath(bind.source));
    made.copies.push_back({bind.source, bind.destination, !bind.readonly});
  }
  std::ranges::sort(made.copies, {}, &SandboxCopy::destination);
  return Ok();
}

Result<SandboxTemplate> LoadTemplate(Config config, bool yes, const std::string& scratch) {
  config.advice = SandboxAdvice();
  ASSIGN_OR_RETURN(ExecutorOptions options, cli::OptionsForRunning(config, yes));
  Policy& policy = options.policy;
  RETURN_IF_ERROR(CheckKeepsSandboxesApart(policy));
  // A preset's timeout suits a command at a terminal. Here the client gives each command its own.
  if (policy.files.empty() && !config.Overrides("limits.timeout"))
    policy.limits.timeout = std::chrono::hours(24);
  policy.ask_console = false;
  policy.host_env = AccessKeys::WithoutKeys(policy.host_env);

  SandboxTemplate made;
  if (config.cwd) {
    ASSIGN_OR_RETURN(options.workspace, ResolveWorkspace(*options.workspace, options.allow_unsafe_workspace,
                                                         policy.host_env, options.advice));
    if (IsWithin(kSandboxHome, *options.workspace))
      return Error{"--cwd cannot hold " + Quoted(kSandboxHome) +
                   ", which is a sandbox's home; name a project folder"};
  } else {
    options.workspace.reset();
  }
  policy.workspace.copy = options.workspace.has_value();
  options.binds_only = !options.workspace;
  options.shares_network = true;
  options.user_name = kSandboxUser;
  options.on_progress = nullptr;
  made.options = std::move(options);
  const Status tried = TryOut(made, scratch, WalkPath(config.environment.StateFolder()).end);
  RemoveTree(scratch);
  RETURN_IF_ERROR(tried);
  RETURN_IF_ERROR(SettleCopies(made));
  return made;
}

}  // namespace

Result<ExecutorOptions> SandboxTemplate::OptionsIn(const std::string& folder) const {
  ExecutorOptions own = options;
  Policy& policy = own.policy;
  const std::string files = JoinPath(folder, "files");
  RETURN_IF_ERROR(MakeFolders(files, 0700));
  // The audit log has the last part of this path as the session.
  own.kept_folder = JoinPath(JoinPath(folder, "kept"), BaseName(folder));
  // As a bind, the home folder has its changes recorded. Beside a workspace it is the usual private one.
  if (!own.workspace)
    policy.binds.push_back(
        {.source = files, .destination = kSandboxHome, .readonly = IsWorkspaceReadOnly(policy)});
  Variables variables = policy.host_env.variables();
  variables["XDG_STATE_HOME"] = JoinPath(folder, "state");
  policy.host_env = Environment(std::move(variables));
  return own;
}

Result<SandboxTemplates> LoadTemplates(const cli::ServeOptions& serve, const std::string& scratch) {
  std::map<std::string, Config> configs = {{"base", serve.config}};
  for (const auto& [name, policy] : serve.templates) (configs[name] = serve.config).policy = policy;
  SandboxTemplates templates;
  for (const auto& [name, config] : configs) {
    Result<SandboxTemplate> loaded = LoadTemplate(config, serve.yes, scratch);
    if (!loaded.ok()) return Error{"the template " + Quoted(name) + ": " + loaded.error().message};
    templates.emplace(name, *std::move(loaded));
  }
  return templates;
}

}  // namespace shell_execute::server
