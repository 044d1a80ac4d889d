#pragma once

// The caller's end of the gateway. The proxy itself is the program shell-execute-gateway, so that callers
// load no TLS library, and hostile traffic is parsed in no process of theirs.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "base/credential.h"
#include "base/result.h"
#include "base/tcp_ports.h"
#include "base/unique_fd.h"
#include "base/url.h"

namespace shell_execute::gateway {

// The role of a socket that the gateway serves in a jail's network namespace.
enum class SocketRole : uint8_t {
  kProxy,   // Listens for clients that know of the proxy.
  kDirect,  // Listens for clients that ignore the proxy. Host or the TLS name gives the server.
  kNames,   // Answers every DNS query with `kDirectAddress` or a TcpRoute's, without a real lookup.
};
inline constexpr const char* kDirectAddress = "127.0.0.80";

// A listener in the jail whose connections all go to one server, as plain TCP.
struct TcpRoute {
  std::string address;  // The listener's. Its port is the server's. The server's name resolves to it.
  Url server;

  auto Fields() { return std::tie(address, server); }
};

// Asks the caller whether a request or a tunnel may go out. It is asked before any name is looked up.
struct RequestQuery {
  uint64_t ticket = 0;  // Identifies this query.
  uint64_t jail = 0;    // As given to Serve.
  Url url;
  std::string method;  // Empty for a tunnel.
  TcpPorts ports;      // Of the client's connection to the gateway.
  // If the host is itself an address that is not public, the address guard's word for it, such as "loopback".
  std::string address_kind;

  auto Fields() { return std::tie(ticket, jail, url, method, ports, address_kind); }
};

struct GatewayDecision {
  enum class Kind : uint8_t {
    kRefuse,
    kAllow,
    kInspect,  // For a tunnel: terminate its TLS, and ask about each request.
  };

  Kind kind = Kind::kRefuse;
  std::string message;      // The text of the 403.
  bool names_host = false;  // The policy names this exact host, so it may have a private address.
  bool may_be_cut = false;  // Ask `may_go_on` before each chunk that goes out.
  bool was_held = false;    // It waited for a person, so the client may have given up.

  auto Fields() { return std::tie(kind, message, names_host, may_be_cut, was_held); }
};

// Reported once for each query that was answered with kAllow.
struct RequestOutcome {
  uint64_t ticket = 0;
  uint32_t status = 0;   // The server's, if one was seen.
  bool guarded = false;  // The address guard refused it.
  std::string error;     // Why it failed, if it did.
  // It failed on the server's side while the client was still waiting, so the user should be told why.
  bool is_servers_fault = false;
  bool was_masked = false;  // A secret was overwritten in the response's body.

  auto Fields() { return std::tie(ticket, status, guarded, error, is_servers_fault, was_masked); }
};

// The caller's callbacks. They are called in order, on one thread that the Gateway owns.
struct GatewayCallbacks {
  // `answer` may be called later, from any thread.
  std::function<void(const RequestQuery&, std::function<void(GatewayDecision)> answer)> decide;
  std::function<bool(uint64_t ticket)> may_go_on;
  std::function<void(const RequestOutcome&)> ended;
};

// docs/guides/gateway.md lists these. Only tests change them.
struct GatewayTimeouts {
  int64_t handshake_ms = 30'000;  // For TLS, and to connect to a server's last address.
  int64_t head_ms = 120'000;      // For a request's head, idleness included.

  auto Fields() { return std::tie(handshake_ms, head_ms); }
};

struct GatewayConfig {
  std::string program;  // The path of shell-execute-gateway.
  std::vector<Credential> credentials;
  bool inspects = false;          // TLS may be terminated, so a certificate authority is needed.
  bool starts_on_demand = false;  // The program waits for the first client. Has no effect if it `inspects`.

  // The host's proxy and certificate variables, as NAME=value.
  std::vector<std::string> env;
  std::vector<TcpRoute> tcp_routes;
  GatewayTimeouts timeouts;
};

// Safe to call from many threads at once.
class Gateway {
 public:
  // Waits for the program only if it `inspects`. The program ends with this object, or with the caller.
  static Result<std::unique_ptr<Gateway>> Start(GatewayConfig config, GatewayCallbacks callbacks);
  Gateway(const Gateway&) = delete;
  ~Gateway();  // Reports the remaining outcomes first, so a callback must not call it.

  // The certificate authority, in PEM. Empty unless `inspects` was set.
  [[nodiscard]] const std::string& authority() const;

  // False once the program has died.
  [[nodiscard]] bool alive() const;

  // Waits until the callbacks have been told of every failure that a client has seen. A callback must not
  // call it.
  void CatchUp();

  // Waits, for a few seconds at most, until what the jail's clients wrote to TCP routes has gone out. A
  // client may write and exit before the gateway has even connected. With `has_processes`, only clients that
  // have closed their end are waited for.
  void FlushTcp(uint64_t jail, bool has_processes);

  Status Serve(uint64_t jail, SocketRole role, UniqueFd socket);

  // Closes the jail's sockets and connections, without waiting. Their outcomes follow.
  void Drop(uint64_t jail);

 private:
  struct GatewayState;
  explicit Gateway(std::shared_ptr<GatewayState> state);

  std::shared_ptr<GatewayState> state_;  // Shared with `answer` functions, which may outlive this.
};

}  // namespace shell_execute::gateway
