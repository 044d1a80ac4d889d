#include <optional>
#include <vector>

#include "base/text.h"
#include "base/url.h"

namespace shell_execute {
namespace {

// A chain of servers may decode a path once each.
constexpr int kMaxDecodings = 4;

// The segments of a path as the most lenient server would read them. Unset if that cannot be determined.
std::optional<std::vector<std::string>> LenientSegments(std::string_view path) {
  std::string text(path);
  for (int decodings = 0;; ++decodings) {
    std::string decoded = PercentDecode(text);
    if (decoded == text) break;
    if (decodings == kMaxDecodings) return std::nullopt;
    text = std::move(decoded);
  }
  text = LowerCase(text);
  // Overlong UTF-8, and the escapes of IIS, can spell a dot or a slash.
  for (const std::string_view odd : {"\xc0", "\xc1", "\xe0\x80", "\xf0\x80", "%u00"}) {
    if (HasText(text, odd)) return std::nullopt;
  }
  std::ranges::replace(text, '\\', '/');

  std::vector<std::string> segments;
  for (const std::string_view segment : Split(text, '/')) {
    std::string name(segment.substr(0, segment.find_first_of(std::string_view(";?#\0", 4))));
    std::erase_if(name, [](unsigned char c) { return c <= ' '; });
    if (!name.empty() && name != ".") segments.push_back(std::move(name));
  }
  return segments;
}

Result<Url> ParsePatternUrl(std::string_view text) {
  if (text.find_first_of("?#") != std::string_view::npos) {
    return Error{"a pattern has no query or fragment: remove all from the \"?\" or \"#\" on"};
  }
  std::string plain(text);
  const size_t scheme_end = plain.find("://");
  if (scheme_end == std::string::npos) return Error{"it must begin with https:// or http://"};
  const size_t host_start = scheme_end + 3;
  if (plain.find('@') < plain.find('/', host_start)) {
    return Error{"a pattern has no user or password: remove them, and add a credential"};
  }
  const bool has_subdomains = plain.compare(host_start, 2, "*.") == 0;
  // Parse the "*" as an ordinary label, so that `*.` before an IP address is an error.
  if (has_subdomains) plain[host_start] = 'x';
  if (HasText(plain, "*")) {
    return Error{
        "a \"*\" stands alone for any public host, or begins a host, as in https://*.example.com/; a path is "
        "a prefix and needs none"};
  }
  ASSIGN_OR_RETURN(Url url, ParseUrl(plain));
  if (has_subdomains) {
    if (url.host == "x") return Error{"a domain must follow \"*.\""};
    url.host[0] = '*';
  }
  return url;
}

}  // namespace

Result<UrlPattern> UrlPattern::Parse(std::string_view text) {
  UrlPattern pattern;
  if (text == "*") {
    pattern.url_.host = "*";
    pattern.url_.path = "/";
    return pattern;
  }
  if (constexpr std::string_view kTcpStart = "tcp://"; text.starts_with(kTcpStart)) {
    ASSIGN_OR_RETURN(pattern.url_, ParseTcpAddress(text.substr(kTcpStart.size())));
    return pattern;
  }
  if (!HasText(text, "://")) {
    Result<Url> meant = ParsePatternUrl("https://" + std::string(text));
    // A server on this machine seldom has a certificate.
    if (meant.ok() && IsLoopbackHost(meant->host)) meant = ParsePatternUrl("http://" + std::string(text));
    if (meant.ok()) return Error{"it has no scheme: write \"" + OriginOf(*meant) + meant->path + "\""};
  }
  ASSIGN_OR_RETURN(pattern.url_, ParsePatternUrl(text));
  return pattern;
}

bool UrlPattern::MatchesOrigin(const Url& url) const {
  if (url_.host == "*") return !IsTcp(url);
  if (url.scheme != url_.scheme || url.port != url_.port) return false;
  return names_one_host() ? url.host == url_.host : url.host.ends_with(std::string_view(url_.host).substr(1));
}

bool UrlPattern::Matches(const Url& url) const {
  if (!MatchesOrigin(url)) return false;
  if (!has_path()) return true;
  if (!url.path.starts_with(url_.path)) return false;
  const std::string_view rest = std::string_view(url.path).substr(url_.path.size());
  if (!rest.empty() && !rest.starts_with('/') && !url_.path.ends_with('/')) return false;
  const auto segments = LenientSegments(rest);
  return segments && !Contains(*segments, "..");
}

bool UrlPattern::MayMatch(const Url& url) const {
  if (!MatchesOrigin(url)) return false;
  if (!has_path() || url.path.empty()) return true;
  const auto prefix = LenientSegments(url_.path);
  const auto segments = LenientSegments(url.path);
  // Where a hidden ".." leads depends on the server.
  if (!prefix || !segments || Contains(*segments, "..")) return true;
  return segments->size() >= prefix->size() && std::equal(prefix->begin(), prefix->end(), segments->begin());
}

bool UrlPattern::has_path() const { return url_.path.size() > 1; }

bool UrlPattern::names_one_host() const { return !url_.host.starts_with('*'); }

}  // namespace shell_execute
