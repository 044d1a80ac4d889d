#pragma once

#include <string>
#include <string_view>

#include "policy/policy.h"

namespace shell_execute {

// Adds the servers of an mcp.json that has been read already. `path` is absolute.
Status AddMcpConfigText(std::string_view text, const std::string& path, Policy& policy);

}  // namespace shell_execute
