// Admits a request to one of a sandbox's ports.

#include "base/base64.h"
#include "base/sha256.h"
#include "base/utf8.h"
#include "server/e2b/connect.h"
#include "server/e2b/routes.h"
#include "server/http/relay.h"

namespace shell_execute::server {
namespace {

// A link that the SDK has signed lets someone without the token read or write one path, perhaps until some
// time.
bool HasSignatureOf(const SandboxRecord& record, HttpCall& call) {
  const std::optional<int64_t> expiry = call.NumberParameter("signature_expiration");
  const std::string signed_text =
      call.Parameter("path") + (call.head().method == "GET" ? ":read:" : ":write:") +
      call.Parameter("username") + ":" + record.access_token + (expiry ? ":" + std::to_string(*expiry) : "");
  std::string signature = "v1_" + ToBase64(*FromHex(Sha256Hex(signed_text)));
  signature.erase(signature.find('='));
  return call.Is(call.head().method, "/files") && IsSameSecret(call.Parameter("signature"), signature) &&
         (!expiry || *expiry >= EpochMilliseconds() / 1000);
}

void ServeDaemon(ServerServices& services, HttpCall& call, RemoteSandbox& sandbox) {
  const auto record = sandbox.record();
  if (call.Is("GET", "/health")) {
    if (record->state != SandboxPhase::kRunning) FailAsPaused();
    return call.Respond(204);
  }
  if (!IsSameSecret(call.HeaderValue("X-Access-Token"), record->access_token) &&
      !HasSignatureOf(*record, call))
    Fail(401, "this needs the sandbox's access token, or a signature that has not expired");
  call.Hold(services.limiter.Count(record->owner));
  CheckSandboxUser(call);
  sandbox.PrepareForCall();
  if (call.Is("POST", "/process.Process/*")) return ServeProcessCall(services, call, sandbox);
  if (call.Is("POST", "/filesystem.Filesystem/*")) return ServeFilesystemCall(services, call, sandbox);
  if (call.Is("GET", "/files") || call.Is("POST", "/files")) return ServeFileContent(services, call, sandbox);
  FailAsUnsupported(call.head().method + " " + Quoted(call.head().path()));
}

}  // namespace

void ServeSandboxPort(ServerServices& services, HttpCall& call, const PortAddress& address,
                      bool is_own_origin) {
  const std::shared_ptr<RemoteSandbox> sandbox = services.sandboxes.WithId(address.sandbox_id);
  if (!sandbox) FailAsEnded();
  if (address.port == kDaemonPort) return ServeDaemon(services, call, *sandbox);

  constexpr const char* kTrafficHeader = "E2b-Traffic-Access-Token";
  const auto record = sandbox->record();
  if (!record->traffic_token.empty() &&
      !IsSameSecret(call.HeaderValue(kTrafficHeader), record->traffic_token))
    Fail(403, std::string("this sandbox's ports need its token in the header ") + kTrafficHeader);
  // Counted apart, so that visitors cannot use up what the key needs to run commands.
  call.Hold(services.limiter.Count(sandbox->name()));
  const UniqueFd socket = sandbox->Use()->executor().ConnectToPort(address.port);
  if (!socket.valid())
    Fail(502,
         "The sandbox is running but port is not open: nothing listens at " + std::to_string(address.port));
  // Our own secrets stay out of the sandbox. The program there may use the same headers for its own.
  call.head().Remove(kTrafficHeader);
  std::erase_if(call.head().headers, [&](const gateway::Header& header) {
    const std::string_view last_word = std::string_view(header.value).substr(header.value.rfind(' ') + 1);
    return IsSameSecret(last_word, record->access_token) || services.keys.IsKey(last_word);
  });
  // No browser navigates with the headers that name a sandbox. These are for a cache on the way that ignores
  // them.
  const std::vector<gateway::Header> inert = {{"Content-Security-Policy", "default-src 'none'; sandbox"},
                                              {"Cache-Control", "no-store"}};
  RelayCall(call, socket.get(), "the sandbox's port " + std::to_string(address.port),
            is_own_origin ? std::vector<gateway::Header>() : inert);
}

void ServeSignedFile(ServerServices& services, HttpCall& call) {
  for (const std::shared_ptr<RemoteSandbox>& sandbox : services.sandboxes.All()) {
    if (sandbox->state() != SandboxPhase::kEnded && HasSignatureOf(*sandbox->record(), call))
      return ServeDaemon(services, call, *sandbox);
  }
  Fail(401, "the link's signature is wrong or has expired, or its sandbox is not on this server");
}

}  // namespace shell_execute::server
