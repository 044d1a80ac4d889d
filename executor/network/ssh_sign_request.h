#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace shell_execute {

// What a client asks an SSH agent to sign, as the audit log tells it.
struct SshSignRequest {
  std::string fingerprint;
  std::string purpose;
};

// `message` lacks its length and its type. Nothing if it is cut short.
std::optional<SshSignRequest> ParseSshSignRequest(std::string_view message);

}  // namespace shell_execute
