#include "cli/arguments/serve_arguments.h"

#include <unistd.h>

#include "base/exit_codes.h"
#include "base/paths.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/url.h"
#include "base/utf8.h"
#include "cli/arguments/common_arguments.h"
#include "cli/installation.h"
#include "cli/terminal/report.h"
#include "policy/value_type.h"

namespace shell_execute::cli {
namespace {

Reader EachText(std::vector<std::string>& texts) {
  return [&texts](const std::string& value) { return SomeText(texts.emplace_back())(value); };
}

Reader WholeNumber(uint64_t& target, uint64_t least, uint64_t most) {
  return [&target, least, most](const std::string& value) -> Status {
    target = ParseUnsigned(value).value_or(UINT64_MAX);
    if (target >= least && target <= most) return Ok();
    return Error{"must be a whole number from " + std::to_string(least) + " to " + std::to_string(most)};
  };
}

Reader SomeBytes(uint64_t& target) {
  return [&target](const std::string& value) -> Status {
    target = ParseSize(value).value_or(0);
    return target > 0 ? Ok() : Error{"must be a size, such as 512MiB"};
  };
}

Status ReadTemplate(const std::string& value, std::map<std::string, std::string>& templates) {
  const size_t equals = value.find('=');
  const std::string name = value.substr(0, equals);
  if (equals == std::string::npos || equals + 1 == value.size() || name.empty() ||
      PercentEncode(name) != name)
    return Error{"must be NAME=POLICY, with a name of letters, digits, dots, hyphens and underscores"};
  if (!templates.emplace(name, value.substr(equals + 1)).second)
    return Error{"must not name " + Quoted(name) + " twice"};
  return Ok();
}

}  // namespace

void AddServeOptions(ArgumentParser& parser, ServeOptions& options) {
  constexpr uint64_t kMostOfAnything = 1'000'000;
  constexpr uint64_t kLastNode = 9999;
  AddCommonOptions(parser, options.config);
  parser.Flag("--yes", "Do not ask for approval", options.yes);
  parser.RepeatedOption("--template", "NAME=POLICY", "Offer this preset or policy file as a template",
                        [&](const std::string& value) { return ReadTemplate(value, options.templates); });
  parser.RepeatedOption("--log", "FILE", "Show this audit log in the console too", EachText(options.logs));
  parser.Option("--listen", "HOST:PORT", "Where to listen (default: 127.0.0.1:7465)",
                SomeText(options.listen));
  parser.Option("--tls-cert", "FILE", "Speak TLS, with this certificate chain",
                SomeText(options.tls_certificate));
  parser.Option("--tls-key", "FILE", "The certificate's private key", SomeText(options.tls_key));
  parser.Flag("--behind-proxy", "State that a proxy provides TLS", options.is_behind_proxy);
  parser.RepeatedOption("--host", "NAME", "A name by which clients reach the server",
                        EachText(options.hosts));
  parser.Option("--sandbox-domain", "NAME", "Serve sandboxes' ports at PORT-ID.NAME (default: localhost)",
                SomeText(options.sandbox_domain));
  parser.Option("--approval-timeout", "SECONDS", "Decline a question after this long (default: 120)",
                [&](const std::string& value) { return ReadTimeout(value, options.approval_timeout); });
  parser.Option("--drain-timeout", "SECONDS", "How long commands may go on after SIGTERM (default: 20)",
                [&](const std::string& value) { return ReadTimeout(value, options.drain_timeout); });
  parser.Option("--max-sandboxes", "N", "The most sandboxes for each key (default: 1000)",
                WholeNumber(options.max_sandboxes, 1, kMostOfAnything));
  parser.Option("--max-requests", "N", "The most requests a second for each key (default: 5000)",
                WholeNumber(options.max_requests, 1, kMostOfAnything));
  parser.Option("--max-body", "SIZE", "The largest upload (default: 256MiB)", SomeBytes(options.max_body));
  parser.Option("--max-disk", "SIZE", "The most disk for each key's sandboxes (default: 50GiB)",
                SomeBytes(options.max_disk));
  parser.RepeatedOption("--peer", "HOST:PORT", "Where the other servers of a cluster are",
                        EachText(options.peers));
  parser.Option("--node", "N", "This server's number in the cluster; 0 has the console (default: 0)",
                WholeNumber(options.node, 0, kLastNode));
}

int ParseServe(ArgumentParser& parser) {
  ServeOptions options;
  AddServeOptions(parser, options);
  std::vector<std::string> argv = parser.words();
  return parser.ParseThen([&]() -> Result<int> {
    ASSIGN_OR_RETURN(const OwnPrograms own, FindOwnPrograms());
    argv.insert(argv.begin(), JoinPath(ParentOf(own.self), kServerProgram));
    ::execv(argv[0].c_str(), NullEnded(argv).data());
    return Fail(Error{SystemError("cannot start " + Quoted(argv[0])).message +
                      "; a build from source lacks the server, so run scripts/serve in a clone, or install "
                      "what scripts/package makes"},
                kExitUnavailable);
  });
}

}  // namespace shell_execute::cli
