#include "executor/network/ssh_sign_request.h"

#include "base/base64.h"
#include "base/sha256.h"
#include "base/ssh_string.h"
#include "base/text.h"
#include "base/utf8.h"

namespace shell_execute {
namespace {

// As `ssh-add -l` prints it.
std::string KeyFingerprint(std::string_view key) {
  const std::string base64 = ToBase64(FromHex(Sha256Hex(key)).value_or(""));
  return "SHA256:" + base64.substr(0, base64.find('='));
}

// What the data to be signed says that it is for: "login as git", or the namespace of `ssh-keygen -Y sign`.
std::string PurposeOfSignature(std::string_view data) {
  constexpr std::string_view kFileSignature = "SSHSIG";
  constexpr char kLoginRequest = 50;
  constexpr size_t kLongestName = 64;
  std::string purpose;
  if (data.starts_with(kFileSignature)) {
    data.remove_prefix(kFileSignature.size());
    purpose = "namespace ";
  } else if (TakeSshString(data) && data.starts_with(kLoginRequest)) {
    data.remove_prefix(1);
    purpose = "login as ";
  } else {
    return "unknown data";
  }
  return purpose + ToValidUtf8(TakeSshString(data).value_or("").substr(0, kLongestName));
}

}  // namespace

std::optional<SshSignRequest> ParseSshSignRequest(std::string_view message) {
  const std::optional<std::string_view> key = TakeSshString(message);
  const std::optional<std::string_view> data = TakeSshString(message);
  if (!key || !data) return std::nullopt;
  return SshSignRequest{KeyFingerprint(*key), PurposeOfSignature(*data)};
}

}  // namespace shell_execute
