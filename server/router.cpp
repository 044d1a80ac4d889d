#include "server/router.h"

#include <sys/socket.h>
#include "base/log.h"
#include "base/utf8.h"
#include "server/console/routes.h"
#include "server/e2b/connect.h"
#include "server/e2b/routes.h"

#include "server/formats/otlp_reader.h"
#include "server/metrics.h"

namespace shell_execute::server {
namespace {

// Every route but those for health, for the console's files and for a sandbox's ports passes through here.
std::string AdmitCaller(ServerServices& services, HttpCall& call, KeyRole role) {
  constexpr std::string_view kBearer = "bearer ";
  const std::string authorization = call.HeaderValue("Authorization");
  const std::string bearer =
      LowerCase(authorization).starts_with(kBearer) ? authorization.substr(kBearer.size()) : "";
  std::string caller = services.keys.Admit(role, call.head().Find("X-API-Key").value_or(bearer));
  call.Hold(services.limiter.Count(caller));
  return caller;
}

void ReceiveEntries(ServerServices& services, HttpCall& call) {
  constexpr uint64_t kLargestBatch = 32 << 20;
  if (!call.HeaderValue("Content-Type").starts_with("application/json"))
    Fail(415, "only OTLP's JSON form is supported; in a collector's otlphttp exporter, set encoding: json");
  const ReceivedEntries entries = ReadOtlpLogs(call.ReadDecodedBody(kLargestBatch));
  services.received.Append(entries.lines);
  services.counters.received_entries += entries.count;
  Json answer = Json::object();
  if (entries.rejected > 0)
    answer["partialSuccess"] = {{"rejectedLogRecords", entries.rejected},
                                {"errorMessage", "they are not shell-execute's audit entries"}};
  call.RespondJson(answer);
}

std::optional<PortAddress> PortInHeaders(HttpCall& call) {
  const std::optional<std::string> id = call.head().Find("E2b-Sandbox-Id");
  if (!id) return std::nullopt;
  const uint64_t port =
      ParseUnsigned(call.head().Find("E2b-Sandbox-Port").value_or(std::to_string(kDaemonPort))).value_or(0);
  if (port == 0 || port > UINT16_MAX) Fail(400, "E2b-Sandbox-Port must be a port");
  return PortAddress{*id, static_cast<uint16_t>(port)};
}

// Passes the request on, and gives true, if it is another server's.
bool ForwardTo(ServerServices& services, HttpCall& call, std::optional<uint64_t> node) {
  if (!node || !services.peers.IsElsewhere(*node)) return false;
  services.peers.Forward(call, *node);
  return true;
}

bool ServeProbe(ServerServices& services, HttpCall& call) {
  if (call.Is("GET", "/readyz")) services.sandboxes.CheckNotDraining();
  if (!call.Is("GET", "/healthz") && !call.Is("GET", "/readyz")) return false;
  call.RespondJson({{"node", services.options.node}});
  return true;
}

void Route(ServerServices& services, HttpCall& call) {
  const std::string host = call.HeaderValue("Host");
  // A sandbox's origin serves nothing of the server's own, and the server's own serves no page of a sandbox.
  const std::optional<PortAddress> by_host = services.hosts.SandboxAt(host);
  if (!by_host) services.hosts.CheckOwnHost(host, call.head().Find("Origin"));
  if (const std::optional<PortAddress> address = by_host ? by_host : PortInHeaders(call)) {
    if (!ForwardTo(services, call, NodeOfSandbox(address->sandbox_id)))
      ServeSandboxPort(services, call, *address, by_host.has_value());
    return;
  }
  if (ServeProbe(services, call) || services.pages.Serve(call)) return;

  bool is_served = true;
  if (call.IsUnder("api")) {
    AdmitCaller(services, call, KeyRole::kConsole);
    const bool is_of_place = call.segment_count() > 3 && call.segment(1) == "places";
    const std::optional<uint64_t> node = is_of_place ? NodeOfSandbox(call.segment(2)) : std::nullopt;
    is_served = ForwardTo(services, call, node.value_or(kConsoleNode)) || ServeConsoleApi(services, call);
  } else if (call.Is("POST", "/v1/logs")) {
    AdmitCaller(services, call, KeyRole::kSender);
    if (!ForwardTo(services, call, kConsoleNode)) ReceiveEntries(services, call);
  } else if (call.Is("GET", "/metrics")) {
    AdmitCaller(services, call, KeyRole::kMetrics);
    call.Respond(200, "text/plain; version=0.0.4", MetricsOf(services));
  } else if (call.IsUnder("files") && !call.Parameter("signature").empty()) {
    ServeSignedFile(services, call);
  } else {
    is_served = ServeSandboxApi(services, call, AdmitCaller(services, call, KeyRole::kSandbox));
  }
  if (!is_served) FailAsUnsupported(call.head().method + " " + Quoted(call.head().path()));
}

void ReportFailure(HttpCall& call, const HttpFailure& failure) {
  LOG_AT(failure.status == 500 ? LogLevel::kWarning : LogLevel::kDebug,
         "a request failed with " + std::to_string(failure.status) + ": " + failure.message);
  if (failure.hung_up || call.was_taken_over()) return;
  if (failure.status == 429 || failure.status == 503) call.SetHeader("Retry-After", "1");
  if (IsConnectCall(call)) return SendConnectError(call, failure);
  if (call.status() == 0)
    call.RespondJson({{"code", failure.status}, {"message", failure.message}}, failure.status);
}

// Closing a socket that has unread input resets it, and the client might never see the response.
void Linger(ByteStream& client) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
  ::shutdown(client.fd(), SHUT_WR);
  for (std::string ignored; Clock::now() < deadline && client.Read(ignored, deadline);) ignored.clear();
}

// False if the connection is to be closed.
bool ServeRequest(ServerServices& services, ByteStream& client, std::string& input) {
  HttpCall call(client, input, services.busy_calls);
  try {
    if (!call.ReadHead()) return false;
    Route(services, call);
  } catch (const HttpFailure& failure) {
    ReportFailure(call, failure);
  } catch (const Json::exception& failure) {
    ReportFailure(call,
                  {400, std::string("the request's JSON lacks a member, or has one of the wrong type: ") +
                            failure.what()});
  } catch (const std::exception& failure) {
    ReportFailure(call, {500, failure.what()});
  }
  ++services.counters
        .responses[std::min<size_t>(call.status() / 100, services.counters.responses.size() - 1)];
  if (!call.can_go_on() && call.has_unread_body()) Linger(client);
  return call.can_go_on();
}

}  // namespace

void ServeConnection(ServerServices& services, int socket, const TlsSettings& tls) {
  ++services.counters.connections;
  try {
    ByteStream client(socket, tls);
    for (std::string input; ServeRequest(services, client, input);) {
    }
  } catch (const HttpFailure& failure) {
    LOG_DEBUG("a connection has ended: " + failure.message);
  }
  --services.counters.connections;
}

}  // namespace shell_execute::server
