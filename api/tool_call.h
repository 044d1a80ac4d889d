#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "api/refusal.h"

namespace shell_execute {

// A tool of one of the policy's MCP servers.
struct BrokeredTool {
  std::string server;
  std::string name;
  std::string definition;  // The JSON object that the server listed.
};

struct ToolCatalog {
  std::vector<BrokeredTool> tools;
  std::vector<std::string> failures;  // A line for each server that gave none, escaped for display.
};

// After kStartedTask the work goes on at the server, and may yet fail.
enum class ToolOutcome { kFailed, kSucceeded, kStartedTask };

struct ToolCall {
  std::string server;
  std::string tool;
  std::string arguments = "{}";    // A JSON object.
  std::optional<Refusal> refusal;  // As in RunRequest.
  // Set by a caller with a server of its own, which the policy need not name. It makes the call in place of a
  // broker, once that is authorized. The result is then `{}`, unless the log has failed.
  std::function<ToolOutcome()> perform;
};

struct ToolResult {
  std::optional<Refusal> refusal;  // If set, the server was not called.
  std::string result;  // MCP's result of a call, as JSON. A server that fails gives one with `isError`.
};

}  // namespace shell_execute
