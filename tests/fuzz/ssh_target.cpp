// What a command asks the user's SSH agent to sign.

#include "base/url.h"
#include "executor/network/ssh_sign_request.h"
#include "tests/fuzz/targets.h"

namespace shell_execute::fuzz {
namespace {

void CheckSignRequest(std::string_view message) {
  constexpr size_t kLongestPurpose = 256;
  const std::optional<SshSignRequest> request = ParseSshSignRequest(message);
  if (!request) return;
  Require(IsValidUtf8(request->purpose) && request->purpose.size() <= kLongestPurpose,
          "a purpose is short text");
  const std::optional<SshSignRequest> longer = ParseSshSignRequest(std::string(message) + "flags");
  Require(longer && longer->fingerprint == request->fingerprint && longer->purpose == request->purpose,
          "what follows the data does not change what is logged");
}

}  // namespace

Target SshTarget() {
  return {"ssh",
          CheckSignRequest,
          {
              PercentDecode("%00%00%00%03key%00%00%00%0dSSHSIG%00%00%00%03git"),
              PercentDecode("%00%00%00%03key%00%00%00%0e%00%00%00%02id%32%00%00%00%03git"),
          }};
}

}  // namespace shell_execute::fuzz
