#include "executor/network/ssh_agent_relay.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <optional>

#include "base/helper_process.h"
#include "base/ssh_string.h"
#include "base/text.h"
#include "base/utf8.h"
#include "executor/network/ssh_sign_request.h"

namespace shell_execute {
namespace {

constexpr size_t kMostAgentClients = 64;
constexpr size_t kLargestAgentMessage = 256 << 10;  // As in OpenSSH's agent.

// The first byte of a message of the agent protocol.
constexpr char kAgentFailure = 5;
constexpr char kAgentListKeys = 11;
constexpr char kAgentSign = 13;
constexpr char kAgentExtension = 27;

// Gives up as soon as `client` is shut down, since an agent may wait for ever for a person to touch a key.
std::optional<std::string> ReceiveExactly(int socket, size_t size, int client) {
  std::string bytes(size, '\0');
  for (size_t filled = 0; filled < size;) {
    pollfd watched[] = {{socket, POLLIN}, {client, 0}};
    if (TEMP_FAILURE_RETRY(::poll(watched, 2, -1)) < 0 || watched[0].revents == 0) return std::nullopt;
    const ssize_t got = ::recv(socket, bytes.data() + filled, size - filled, 0);
    if (got <= 0) return std::nullopt;
    filled += got;
  }
  return bytes;
}

// Without its length, and never empty.
std::optional<std::string> ReceiveAgentMessage(int socket, int client) {
  const size_t size = SshLengthAt(ReceiveExactly(socket, kSshLengthBytes, client).value_or(""));
  return size == 0 || size > kLargestAgentMessage ? std::nullopt : ReceiveExactly(socket, size, client);
}

bool SendAgentMessage(int socket, std::string_view message) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(message.size() >> shift);
  bytes += message;
  return ::send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL) == static_cast<ssize_t>(bytes.size());
}

Result<UniqueFd> ConnectToAgent(const std::string& path) {
  const std::string action = "cannot reach the SSH agent at " + Quoted(path);
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return SystemError(action, ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  UniqueFd agent(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  SetSocketTimeouts(agent.get());
  if (::connect(agent.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    return SystemError(action);
  return agent;
}

}  // namespace

Status CheckSshAgent(const Policy& policy) {
  if (!policy.ssh_agent || !policy.host_env.Get("SSH_AUTH_SOCK").empty()) return Ok();
  return Error{
      "the SSH agent is granted, but SSH_AUTH_SOCK is not set; start ssh-agent, and give shell-execute that "
      "variable"};
}

SshAgentRelay::SshAgentRelay(const ExecutorServices& services, uint64_t sandbox, UniqueFd listener)
    : services_(services),
      sandbox_(sandbox),
      workers_(std::move(listener), kMostAgentClients, AcceptConnection,
               [this](int client) { Serve(client); }) {}

// Each client has a connection of its own, because the agent ties a key's restrictions to the connection.
void SshAgentRelay::Serve(int client) {
  const Result<UniqueFd> agent = ConnectToAgent(services_.options.policy.host_env.Get("SSH_AUTH_SOCK"));
  while (const std::optional<std::string> request = ReceiveAgentMessage(client, client)) {
    std::optional<std::string> answer = std::string{kAgentFailure};
    if (!agent.ok()) {
      services_.activity.NoteFailure(sandbox_, agent.error().message);
    } else if (MayPass(*request)) {
      answer =
          SendAgentMessage(agent->get(), *request) ? ReceiveAgentMessage(agent->get(), client) : std::nullopt;
    }
    if (!answer || !SendAgentMessage(client, *answer)) return;
  }
}

bool SshAgentRelay::MayPass(std::string_view request) {
  const char kind = request[0];
  request.remove_prefix(1);
  if (kind == kAgentListKeys) return true;
  if (kind == kAgentSign) return AuthorizeSignature(request);
  // This one tells the agent which server a login is for. Clients expect any other extension to be missing.
  if (kind == kAgentExtension) return TakeSshString(request) == "session-bind@openssh.com";
  services_.activity.NoteRefusal(sandbox_,
                                 "commands may only list the SSH agent's keys and sign with them; add, "
                                 "remove or lock keys outside the jail");
  return false;
}

bool SshAgentRelay::AuthorizeSignature(std::string_view request) {
  const std::optional<SshSignRequest> wanted = ParseSshSignRequest(request);
  if (!wanted) return false;
  const std::string call = CallText("sign", {wanted->fingerprint, wanted->purpose});
  Action action{.entry = services_.activity.EntryFor(sandbox_, AuditEvent::kSign, call), .shown = call};
  action.refusal = services_.activity.RefusalIfOnlyReads(sandbox_);
  const std::optional<Refusal> refusal = services_.authorizer.Authorize(action);
  if (refusal) services_.activity.NoteRefusal(sandbox_, "a signature was refused: " + Describe(*refusal));
  return !refusal;
}

}  // namespace shell_execute
