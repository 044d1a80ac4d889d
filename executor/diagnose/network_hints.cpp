#include "executor/diagnose/network_hints.h"

#include <re2/re2.h>

#include <cstdlib>
#include <optional>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "executor/diagnose/complaint.h"
#include "executor/plan/ssh_view.h"
#include "executor/settings/ssh_config.h"
#include "rules/url_list.h"

namespace shell_execute {
namespace {

constexpr uint16_t kSshPort = 22;
constexpr size_t kLargestTableRead = 4 << 20;

// How a client that speaks no HTTP says which server it could not reach: the host, and the port if it tells.
struct TcpComplaint {
  const char* pattern;
  uint16_t usual_port;
};
constexpr TcpComplaint kTcpComplaints[] = {
    {R"(^ssh: connect to host (\S+) port (\d+))", kSshPort},
    {R"(^ssh: Could not resolve hostname (\S+):())", kSshPort},
    {R"x(connection to server at "([^"]+)"[^,]*, port (\d+))x", 5432},
    {R"x(could not translate host name "([^"]+)"())x", 5432},
    {R"((?:connect to Redis at|Connection to|connecting to) ([\w.-]+):(\d+))", 0},
    {R"((?:server on|server host) '([\w.-]+):?(\d*)')", 3306},
    {R"(/dev/tcp/([^/ ]+)/(\d+))", 0},
};

// What the pattern's one group matches, or "".
std::string FirstGroup(std::string_view text, const std::string& pattern) {
  std::string group;
  RE2::PartialMatch({text.data(), text.size()}, pattern, &group);
  return group;
}

// The ports on which something listens on the host.
std::vector<std::string> ListeningHostPorts() {
  std::vector<std::string> ports;
  for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    const Result<std::string> text = ReadFile(table, kLargestTableRead);
    for (const std::string_view row : Split(text.ok() ? std::string_view(*text) : "", '\n')) {
      const std::vector<std::string_view> fields = Split(row, ' ');
      if (fields.size() < 4 || fields[3] != "0A") continue;
      const std::string hex(fields[1].substr(fields[1].find(':') + 1));
      ports.push_back(std::to_string(std::strtoul(hex.c_str(), nullptr, 16)));
    }
  }
  return ports;
}

// A number in the text that is one of those ports, or "".
std::string HostPortIn(std::string_view text) {
  std::string digits(text);
  std::ranges::replace_if(
      digits, [](char c) { return c < '0' || c > '9'; }, ' ');
  const std::vector<std::string> ports = ListeningHostPorts();
  for (const std::string_view number : Split(digits, ' ')) {
    if (Contains(ports, number)) return std::string(number);
  }
  return "";
}

class NetworkExplainer {
 public:
  NetworkExplainer(const FinishedCommand& command, const Layout& layout, std::string_view line)
      : command_(command), policy_(command.policy), layout_(layout), line_(line) {}

  [[nodiscard]] std::string Explain() const {
    if (std::string hint = SshLogin(); !hint.empty()) return hint;
    if (HasText(line_, "PKIX path building failed") && layout_.grants.env.contains("NODE_EXTRA_CA_CERTS")) {
      return "if this URL's entry has a path, a rule or a credential, the gateway answers with its own "
             "certificate, "
             "which only the JDK's default trust store has; allow the whole host, or do without "
             "javax.net.ssl.trustStore";
    }
    if (HasText(line_, "/.s.PGSQL.")) return PostgresSocket();
    if (SaysAny(line_,
                {"ould not resolve", "etwork is unreachable", "failure in name resolution", "ENOTFOUND",
                 "Name or service not known", "EAI_AGAIN", "ENETUNREACH", "unable to resolve host",
                 "unable to look up", "UnknownHostException", "Unknown host", "server host '"})) {
      return Unreachable();
    }
    if (SaysAny(line_, {"Connection refused", "ECONNREFUSED", "Failed to connect", " refused. Check", "(111)",
                        "(115)"}))
      return Refused();
    return "";
  }

 private:
  [[nodiscard]] std::string SshLogin() const {
    const bool lacks_agent =
        SaysAny(line_, {"Permission denied (publickey", "connection to your authentication agent",
                        "Couldn't get agent socket", "No private key found for public key"});
    // This is all that ssh says when the gateway has refused it, or could not connect.
    const bool was_stopped = HasText(line_, "Connection closed by UNKNOWN");
    const bool is_unknown = HasText(line_, "Host key verification failed");
    if (is_unknown && SharesSshSettings(policy_))
      return "ssh trusts the hosts in the user's known_hosts; connect to this one once outside the jail, to "
             "check its key";
    if (policy_.ssh_agent || !(lacks_agent || was_stopped || is_unknown)) return "";
    return "the user's SSH keys stay outside the jail; to use them through the agent, with their known hosts "
           "and "
           "settings, " +
           command_.advice.grant_ssh_agent;
  }

  // Unless it is given a host, a PostgreSQL client looks for the server's unix socket.
  [[nodiscard]] std::string PostgresSocket() const {
    const std::string port = HostPortIn(FirstGroup(line_, R"(/\.s\.PGSQL\.(\d+))"));
    if (port.empty()) return "";
    const Url server = *ParseTcpAddress("localhost:" + port);
    return "the host's unix sockets are not in the jail; connect with -h localhost" +
           (IsListed(server) ? "" : ", and " + Grants(server));
  }

  [[nodiscard]] std::string Unreachable() const {
    if (const std::optional<Url> server = TcpServer()) return Unlisted(*server);
    const std::optional<Url> url = NamedUrl();
    if (HasGateway()) {
      return "only what the policy allows leaves the jail, through its gateway; a server that speaks no HTTP "
             "needs its "
             "HOST:PORT in allowed_tcp";
    }
    std::string host = FirstGroup(line_, R"((?:UnknownHostException:|Unknown host) ([\w.-]+))");
    return "the jail has no network, since the policy allows no URL; to allow one, " +
           command_.advice.AllowUrl(url.value_or(Url{"https", host.empty() ? "HOST" : host, 443}), true);
  }

  [[nodiscard]] std::string Refused() const {
    std::optional<Url> server = TcpServer();
    // Where there is a gateway every name resolves to it, and it listens only on the ports that it serves.
    if (server && !IsLoopbackHost(server->host)) return Unlisted(*server);
    if (const std::optional<Url> url = NamedUrl(); !server && url && !IsLoopbackHost(url->host) &&
                                                   HasGateway() && HasText(line_, gateway::kDirectAddress)) {
      return Unlisted(*url);
    }
    const std::string port = HostPortIn(server ? std::to_string(server->port) : std::string(line_));
    if (port.empty()) return server ? "" : RefusedAtUnknownPort();
    if (!server) server = NamedUrl();
    if (!server || std::to_string(server->port) != port) server = *ParseTcpAddress("localhost:" + port);
    if (IsListed(*server)) return "";
    return "the jail has a loopback network of its own, so it cannot reach the host's servers; start the "
           "server in "
           "the same command, or " +
           Grants(*server);
  }

  // Python, for one, says only "[Errno 111] Connection refused".
  [[nodiscard]] std::string RefusedAtUnknownPort() const {
    if (!line_.ends_with("[Errno 111] Connection refused") &&
        !line_.ends_with("[Errno 111] Connection refused>"))
      return "";
    const std::optional<Url> url = NamedUrl();
    if (url &&
        (!IsLoopbackHost(url->host) || IsListed(*url) || HostPortIn(std::to_string(url->port)).empty()))
      return "";
    return "the jail has a loopback network of its own, so if that server runs on the host, " +
           (url ? Grants(*url) : "add its localhost:PORT to allowed_tcp in the policy");
  }

  [[nodiscard]] std::string Unlisted(const Url& server) const {
    if (IsListed(server)) return "";
    return "the policy does not allow connections to " + HostAndPort(server) + "; " + Grants(server);
  }

  [[nodiscard]] std::string Grants(const Url& server) const {
    const bool needs_keys = line_.starts_with("ssh: ") && !policy_.ssh_agent;
    return command_.advice.AllowUrl(server, /*whole_origin=*/true) +
           (needs_keys ? ", and to log in with the user's keys, " + command_.advice.grant_ssh_agent : "");
  }

  [[nodiscard]] bool IsListed(const Url& server) const {
    return UrlList(ListedDestinations(policy_)).HasOrigin(server);
  }

  [[nodiscard]] bool HasGateway() const {
    return std::ranges::any_of(layout_.plan->listeners, [](const jail::ListenAddress& listener) {
      return listener.kind == jail::ListenAddress::Kind::kUdp;
    });
  }

  // The first http or https URL in the complaint, or else in the command.
  [[nodiscard]] std::optional<Url> NamedUrl() const {
    for (const std::string_view text : {line_, command_.line}) {
      if (Result<Url> url = ParseUrl(FirstGroup(text, R"((https?://[^ '"\n);]+))")); url.ok())
        return *std::move(url);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Url> TcpServer() const {
    for (const TcpComplaint& complaint : kTcpComplaints) {
      std::string host;
      std::string port;
      if (!RE2::PartialMatch({line_.data(), line_.size()}, complaint.pattern, &host, &port)) continue;
      if (port.empty()) port = PortMeantFor(host);
      // Without the user's settings, ssh took an alias for a host's name.
      if (complaint.usual_port == kSshPort && !SharesSshSettings(policy_)) FollowSshAlias(host, port);
      if (port.empty()) port = std::to_string(complaint.usual_port);
      const Result<Url> server = ParseTcpAddress((HasText(host, ":") ? "[" + host + "]" : host) + ":" + port);
      if (server.ok()) return *server;
    }
    return std::nullopt;
  }

  // A client that cannot look a name up does not say the port. The command or a git remote may.
  [[nodiscard]] std::string PortMeantFor(const std::string& host) const {
    const std::string after_host = RE2::QuoteMeta(host) + R"(:(\d+)\b)";
    std::string port = FirstGroup(command_.line, after_host);
    if (port.empty()) port = FirstGroup(command_.line, R"((?i)(?:\s-p ?|port[= ])(\d+)\b)");
    for (const Project& project : layout_.projects) {
      if (!port.empty() || !project.repository) continue;
      const Result<std::string> config =
          ReadUntrustedFile(JoinPath(project.repository->common_folder, "config"), kLargestTableRead);
      if (config.ok()) port = FirstGroup(*config, R"(ssh://(?:\S*@)?)" + after_host);
    }
    return port;
  }

  void FollowSshAlias(std::string& host, std::string& port) const {
    Stamps unused;
    const std::vector<SshSetting> settings = ReadSshConfig(policy_.host_env.HomeFolder(), unused);
    if (port.empty()) port = SshValueFor(settings, host, "port");
    std::string name = SshValueFor(settings, host, "hostname");
    if (const size_t token = name.find("%h"); token != std::string::npos) name.replace(token, 2, host);
    if (!name.empty()) host = std::move(name);
  }

  const FinishedCommand& command_;
  const Policy& policy_;
  const Layout& layout_;
  const std::string_view line_;
};

}  // namespace

std::string NetworkHint(const FinishedCommand& command, const Layout& layout, std::string_view line) {
  if (!command.failed()) return "";
  return NetworkExplainer(command, layout, line).Explain();
}

}  // namespace shell_execute
