#pragma once

#include <string>
#include "audit/record.h"
#include "base/sha256.h"
#include "server/sandboxes/sandbox_id.h"

namespace shell_execute::server {

inline constexpr std::string_view kShellPlace = "shell.";

// Names the sandbox, the named shell or the workspace in which an entry was made. Only one that `is_ours`
// gets an id that leads to files, so a sender cannot make its entries pass for those of this machine.
inline std::string PlaceIdOf(const audit::Record& record, bool is_ours) {
  constexpr size_t kDigitsOfPlace = 16;
  if (is_ours && NodeOfSandbox(record.session)) return record.session;
  if (is_ours && !record.session.empty()) return std::string(kShellPlace) + record.session;
  const std::string& name = record.session.empty() ? record.workspace_or_cwd() : record.session;
  return (is_ours ? "here." : "away.") +
         Sha256Hex(record.host + '\0' + record.user + '\0' + name).substr(0, kDigitsOfPlace);
}

}  // namespace shell_execute::server
