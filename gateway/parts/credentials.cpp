#include "gateway/parts/credentials.h"

#include "base/base64.h"
#include "base/text.h"
#include "gateway/parts/aws_signature.h"

namespace shell_execute::gateway {
namespace {

bool MayCarrySecrets(const Url& url) { return url.scheme == "https" || IsLoopbackHost(url.host); }

std::string BasicToken(const Credential& credential) {
  return ToBase64(credential.username + ":" + credential.secret);
}

}  // namespace

Credentials::Credentials(const std::vector<Credential>& credentials) {
  for (const Credential& credential : credentials) {
    if (const auto pattern = UrlPattern::Parse(credential.url); pattern.ok()) {
      entries_.emplace_back(*pattern, credential);
    }
  }
}

const Credential* Credentials::Choose(const Url& url, std::string_view method) const {
  const std::string lower_method = LowerCase(method);
  if (!MayCarrySecrets(url) || lower_method == "trace" || lower_method == "track") return nullptr;
  for (const auto& [pattern, credential] : entries_) {
    if (pattern.Matches(url) && (credential.methods.empty() || Contains(credential.methods, method))) {
      return &credential;
    }
  }
  return nullptr;
}

bool Credentials::AnyForOrigin(const Url& url) const {
  return MayCarrySecrets(url) &&
         std::ranges::any_of(entries_, [&](const auto& entry) { return entry.first.MatchesOrigin(url); });
}

bool NeedsPayloadHash(const Credential& credential) {
  return credential.kind == "aws" && !FollowsS3Rules(credential.service);
}

Status AddCredential(const Credential& credential, RequestHead& head, std::string_view payload_hash,
                     std::time_t now) {
  // Many servers would otherwise act on a method that the credential is not for.
  if (!credential.methods.empty()) head.RemoveMethodOverrides();
  if (credential.kind == "aws") return SignForAws(credential, head, payload_hash, now);
  if (credential.kind == "bearer") {
    head.Set("Authorization", "Bearer " + credential.secret);
  } else if (credential.kind == "header") {
    head.Set(credential.header, credential.prefix + credential.secret);
  } else if (credential.kind == "basic") {
    head.Set("Authorization", "Basic " + BasicToken(credential));
  } else if (credential.kind == "query") {
    head.RemoveParameter(credential.param);
    head.target = std::string(head.path()) + "?" + std::string(head.query()) +
                  (head.query().empty() ? "" : "&") + PercentEncode(credential.param) + "=" +
                  PercentEncode(credential.secret);
  } else {
    return Error{"the credential is of an unknown kind"};
  }
  return Ok();
}

std::vector<std::string> SecretsOf(const std::vector<Credential>& credentials) {
  std::vector<std::string> secrets;
  for (const Credential& credential : credentials) {
    // An AWS key is never sent, and one this short is a stand-in such as LocalStack's "test", which any text
    // may hold.
    constexpr size_t kShortestAwsKey = 8;
    if (credential.kind != "aws" || credential.secret.size() >= kShortestAwsKey)
      secrets.push_back(credential.secret);
    if (!credential.session_token.empty()) secrets.push_back(credential.session_token);
    if (credential.kind == "basic") secrets.push_back(BasicToken(credential));
  }
  return secrets;
}

}  // namespace shell_execute::gateway
