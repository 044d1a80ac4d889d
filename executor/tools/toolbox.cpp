#include "executor/tools/toolbox.h"

#include "audit/mask.h"
#include "base/json_writer.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "mcp/framing.h"

namespace shell_execute {
namespace {

constexpr size_t kLongestLoggedTool = 512;
constexpr size_t kDeepestArguments = 60;  // A message has a few levels of its own.

std::string ToolName(const ToolCall& call) {
  return JsonWriter().String(FirstChars(call.server + "." + call.tool, kLongestLoggedTool)).Take();
}

// The rules, the person and the server all get this one text, in which no key is there twice.
std::optional<Refusal> Canonicalize(std::string& arguments) {
  if (arguments.size() > kLargestToolArguments)
    return Refusal{RefusalCode::kTooLong,
                   "a tool's arguments may be " + FormatBytes(kLargestToolArguments) + " at most"};
  const mcp::Json value = mcp::ParseJson(arguments, kDeepestArguments);
  if (!value.is_object()) {
    return Refusal{RefusalCode::kSyntax, "a tool's arguments must be named, in a JSON object that nests " +
                                             std::to_string(kDeepestArguments) + " levels at most"};
  }
  arguments = mcp::Serialize(value);
  return std::nullopt;
}

std::string FailedResult(const std::string& text) {
  JsonWriter json;
  json.BeginObject().Key("content").BeginArray().BeginObject().Key("type").String("text").Key("text").String(
      text);
  return json.EndObject().EndArray().Key("isError").Bool(true).EndObject().Take();
}

std::string AboutServer(const std::string& server, const std::string& text) {
  return "the MCP server " + Quoted(server) + text;
}

Refusal NoSuchServer(const std::string& name) {
  return {RefusalCode::kNotListed, "the policy has no MCP server " + Quoted(name)};
}

}  // namespace

std::string CallText(const ToolCall& call) { return "tool(" + audit::MaskSecrets(ToolName(call)) + ")"; }

Toolbox::Toolbox(const ExecutorServices& services, const std::string& workspace)
    : services_(services), planner_(services.options.policy, workspace) {
  const ExecutorOptions& options = services.options;
  const std::string program = JoinPath(ParentOf(options.launcher), "shell-execute-broker");
  for (const McpServer& server : options.policy.mcp_servers)
    servers_.try_emplace(server.name, program, [this, &server] { return planner_.Plan(server); });
}

Toolbox::~Toolbox() {
  for (auto& [name, server] : servers_) server.HangUp();
}

std::string Toolbox::Failure(const std::string& server, const Error& error) const {
  const auto& all = services_.options.policy.mcp_servers;
  const std::vector<std::string>& warnings = std::ranges::find(all, server, &McpServer::name)->warnings;
  return AboutServer(
      server, " failed: " + error.message + (warnings.empty() ? "" : " (" + Join(warnings, "; ") + ")"));
}

std::vector<std::string> Toolbox::Warnings() const {
  std::vector<std::string> warnings;
  for (const McpServer& server : services_.options.policy.mcp_servers) {
    for (const std::string& warning : server.warnings)
      warnings.push_back(AboutServer(server.name, ": " + warning));
    if (const Result<broker::Launch> launch = planner_.Plan(server); !launch.ok())
      warnings.push_back(AboutServer(server.name, " cannot be used: " + launch.error().message));
  }
  return warnings;
}

Status Toolbox::CheckProtectedCodeExists() const {
  return planner_.CheckProtectedCodeExists(services_.options.policy.mcp_servers);
}

ToolCatalog Toolbox::CatalogOf(const std::string& server, int cancel) {
  Result<std::vector<broker::ToolDefinition>> tools = ToolsOf(server, cancel);
  if (!tools.ok()) return {.failures = {tools.error().message}};
  ToolCatalog catalog;
  for (broker::ToolDefinition& tool : *tools)
    catalog.tools.push_back({server, std::move(tool.name), std::move(tool.definition)});
  return catalog;
}

Result<std::vector<broker::ToolDefinition>> Toolbox::ToolsOf(const std::string& server, int cancel) {
  const auto found = servers_.find(server);
  if (found == servers_.end()) return Error{NoSuchServer(server).message};
  Result<std::vector<broker::ToolDefinition>> tools = found->second.List({.cancel = cancel});
  return tools.ok() ? std::move(tools) : Error{Failure(server, tools.error())};
}

ToolResult Toolbox::Call(ToolCall call, Action action, int cancel) {
  action.entry.command = CallText(call);
  if (!action.refusal) action.refusal = call.refusal;
  if (!action.refusal) action.refusal = Canonicalize(call.arguments);
  if (!action.refusal && !call.perform && !servers_.contains(call.server))
    action.refusal = NoSuchServer(call.server);
  action.shown = "tool(" + ToolName(call) + ", " + call.arguments + ")";
  RuleEngine& rules = services_.rules;
  action.apply_rules = [&](bool count) {
    return count ? rules.AdmitTool(call.server, call.tool, call.arguments)
                 : rules.EvaluateTool(call.server, call.tool, call.arguments);
  };
  const Deadline until_cancelled{.cancel = cancel};
  action.confirm = [&] {
    return until_cancelled.Pause({}).ok() ? std::nullopt : std::optional(AbortedBeforeStart());
  };
  if (auto refusal = services_.authorizer.Authorize(action)) return {.refusal = std::move(refusal)};

  const Clock::time_point start = Clock::now();
  using enum ToolOutcome;
  ToolOutcome outcome = kFailed;
  Result<broker::BrokerReply> reply = broker::BrokerReply{.text = "{}"};
  if (call.perform) {
    outcome = call.perform();
  } else {
    reply = servers_.at(call.server).Call(call.tool, call.arguments, until_cancelled);
    if (reply.ok() && !reply->is_tool_error) outcome = kSucceeded;
  }
  if (outcome == kSucceeded) rules.ToolSucceeded(call.server, call.tool, call.arguments);
  const Status logged = services_.authorizer.Finish(
      action, {outcome == kFailed ? 1 : 0, !reply.ok() && reply.error().number == ETIMEDOUT,
               MillisecondsSince(start)});
  if (!logged.ok()) return {.result = FailedResult(logged.error().message)};
  return {.result = reply.ok() ? std::move(reply->text) : FailedResult(Failure(call.server, reply.error()))};
}

}  // namespace shell_execute
