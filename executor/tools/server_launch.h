#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "broker/messages.h"
#include "policy/policy.h"

namespace shell_execute {

// Works out how MCP servers are started. They run outside the jail, so none may run what a command can
// change.
class LaunchPlanner {
 public:
  // `workspace` is empty if there are only binds.
  LaunchPlanner(const Policy& policy, const std::string& workspace);

  [[nodiscard]] Result<broker::Launch> Plan(const McpServer& server) const;

  // For a caller that starts the server itself: the ResolvedMcpServer of bindings-ts/src/own-tools.ts, as
  // JSON. This makes the folder that it is to start in.
  [[nodiscard]] Result<std::string> Resolve(const McpServer& server) const;

  // No command may run if this fails: what it made would pass for protected from then on.
  [[nodiscard]] Status CheckProtectedCodeExists(const std::vector<McpServer>& servers) const;

 private:
  Status PlanProgram(const McpServer& server, broker::Launch& launch) const;
  [[nodiscard]] Variables EnvironmentOf(const McpServer& server) const;
  [[nodiscard]] Result<std::string> FindCommand(const McpServer& server,
                                                const std::string& search_path) const;
  [[nodiscard]] Result<std::string> Argument(const McpServer& server, const std::string& folder,
                                             const std::string& argument) const;
  [[nodiscard]] std::string ChangeablePathIn(const McpServer& server, std::string_view text,
                                             const std::string& folder) const;
  [[nodiscard]] bool MayBeChanged(const std::string& path) const;

  const Variables host_;
  const std::string home_;
  const std::string spare_folder_;  // For a server that is kept out of its base folder.
  const std::vector<std::string> network_variables_;
  const std::vector<std::string> untrusted_;  // Nothing is looked up in these.
  const std::vector<std::string> writable_;   // Those of them that commands write directly.
  std::vector<std::string> protected_;        // As the policy names them.
};

}  // namespace shell_execute
