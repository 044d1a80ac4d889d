#pragma once

// Each target hands any bytes to a parser of ours, and throws if a property of that parser does not hold.

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/utf8.h"

namespace shell_execute::fuzz {

struct Target {
  std::string_view name;
  void (*check)(std::string_view input);
  std::vector<std::string> seeds;
};

Target AuditTarget();
Target BashTarget();
Target GitTarget();
Target McpTarget();
Target MessagesTarget();
Target PolicyTarget();
Target ServerTarget();
Target SettingsTarget();
Target SshTarget();
Target TerminalTarget();
Target UrlTarget();

inline std::vector<Target> AllTargets() {
  return {AuditTarget(),  BashTarget(),     GitTarget(), McpTarget(),      MessagesTarget(), PolicyTarget(),
          ServerTarget(), SettingsTarget(), SshTarget(), TerminalTarget(), UrlTarget()};
}

inline void Require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it is not true that ") + property);
}

inline bool IsSafeToShow(std::string_view text) { return EscapeForDisplay(text) == text; }

// Removes the first byte, with which an input chooses among a target's checks.
inline unsigned char TakeChoice(std::string_view& input) {
  if (input.empty()) return 0;
  const auto choice = static_cast<unsigned char>(input.front());
  input.remove_prefix(1);
  return choice;
}

}  // namespace shell_execute::fuzz
