#pragma once

#include <map>
#include <string>
#include <vector>

#include "api/tool_call.h"
#include "broker/server.h"
#include "executor/authorize/services.h"
#include "executor/tools/server_launch.h"

namespace shell_execute {

inline constexpr size_t kLargestToolArguments = 4 << 20;

// An executor's MCP servers, and the calls of their tools. Safe to call from many threads at once.
class Toolbox {
 public:
  Toolbox(const ExecutorServices& services, const std::string& workspace);
  Toolbox(const Toolbox&) = delete;
  ~Toolbox();  // Returns once the servers are gone.

  // In these, `cancel` is a descriptor that turns readable once the answer is no longer wanted, or -1.
  ToolCatalog CatalogOf(const std::string& server, int cancel);
  Result<std::vector<broker::ToolDefinition>> ToolsOf(const std::string& server, int cancel);
  // `action` says on whose behalf: it has an entry, and how to get approval.
  ToolResult Call(ToolCall call, Action action, int cancel);

  // These start no server.
  [[nodiscard]] std::vector<std::string> Warnings() const;
  [[nodiscard]] Status CheckProtectedCodeExists() const;
  [[nodiscard]] const LaunchPlanner& planner() const { return planner_; }

 private:
  [[nodiscard]] std::string Failure(const std::string& server, const Error& error) const;

  const ExecutorServices services_;
  const LaunchPlanner planner_;
  std::map<std::string, broker::ServerHandle> servers_;
};

// `tool("server.tool")`, as the log has it.
std::string CallText(const ToolCall& call);

}  // namespace shell_execute
