#pragma once

#include <map>
#include <string>
#include "cli/arguments/serve_arguments.h"
#include "policy/executor_options.h"
#include "server/sandboxes/sandbox_record.h"

namespace shell_execute::server {

inline constexpr const char* kSandboxUser = "user";
inline constexpr const char* kSandboxHome = "/home/user";

// A policy that the operator has named.
struct SandboxTemplate {
  ExecutorOptions options;  // With a workspace, each sandbox gets a copy of that beside its home folder.

  std::string in_force;             // As `policy show` prints it.
  std::vector<SandboxCopy> copies;  // Sorted by destination.
  bool has_network = false;

  [[nodiscard]] std::string start_folder() const { return options.workspace.value_or(kSandboxHome); }

  // For the sandbox that is kept in `folder`. Its journal, caches and saved approvals are there too, so it
  // shares none with another.
  [[nodiscard]] Result<ExecutorOptions> OptionsIn(const std::string& folder) const;
};

using SandboxTemplates = std::map<std::string, SandboxTemplate>;

// Fails for a policy under which sandboxes could see one another. `scratch` is a folder that it may make and
// remove.
Result<SandboxTemplates> LoadTemplates(const cli::ServeOptions& serve, const std::string& scratch);

}  // namespace shell_execute::server
