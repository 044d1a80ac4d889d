#include "executor/settings/secrets.h"

#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "audit/mask.h"
#include "base/text.h"

namespace shell_execute::settings {
namespace {

constexpr std::string_view kSecretWords[] = {"auth", "cred", "key", "otp", "pass", "pwd", "secret", "token"};

// Some registries take their token as a folder of the URL. A name, or a UUID that names a feed, is not one.
bool LooksRandom(std::string_view word) {
  constexpr size_t kShortestToken = 16;
  constexpr size_t kShortestHexToken = 20;
  constexpr size_t kMostWordsInName = 5;
  if (word.size() < kShortestToken) return false;
  const auto count = [&](int (*is_kind)(int)) -> size_t {
    return std::ranges::count_if(word, [&](unsigned char c) { return is_kind(c) != 0; });
  };
  if (count(isdigit) > 0 && word.size() >= kShortestHexToken && count(isalnum) == word.size()) return true;
  return count(islower) > 0 && count(isupper) > (count(isdigit) > 0 ? 1 : kMostWordsInName) &&
         !std::ranges::any_of(word, [](char c) { return c == '.' || c == ':'; }) &&
         count(isalnum) + 2 >= word.size();
}

void MaskRandomFolders(CleanText& clean) {
  for (size_t at = clean.text.find("://"); (at = clean.text.find('/', at)) != std::string::npos;) {
    ++at;
    const size_t size = std::min(clean.text.find_first_of("/ ,|", at), clean.text.size()) - at;
    if (clean.text[at - 2] == '/' || !LooksRandom(clean.text.substr(at, size))) continue;
    clean.text.replace(at, size, kWithheld);
  }
}

// The patterns match bytes, since a password may be saved in another encoding than UTF-8.
void RemoveLogins(CleanText& clean) {
  // SSH needs its user name, which is no secret. No other scheme of a registry ends in "h".
  static const re2::LazyRE2 kSshPassword = {R"((ssh://[^/\s:@]*):[^/\s]*@)", RE2::Latin1};
  static const re2::LazyRE2 kUserInfo = {R"(([^h]://)[^/\s]*@)", RE2::Latin1};
  static const re2::LazyRE2 kQuery = {R"((://[^\s?]*)\?(?:[^\s,|]*))", RE2::Latin1};
  // What is left of a password that has a slash or a space in it, or whose URL has no scheme.
  static const re2::LazyRE2 kStrayLogin = {
      R"(:(?:[^/\d]|\d+[^/\d,|\s])[^@]*@|:\d*@|://[^@]*/[^@]*@[\w-]+\.\w|(?:^|[,|])[^/\s@,|]+@[a-zA-Z][\w-]*\.)",
      RE2::Latin1};
  // What is left of one whose end was taken for a query, or for another URL: a port that is no number.
  static const re2::LazyRE2 kStartOfLogin = {R"(://[^/\s@\[:]*:\d*[^/\d,|\s])", RE2::Latin1};
  std::string& text = clean.text;
  const bool may_have_login = HasText(text, "@");
  if (may_have_login) {
    clean.had_login = RE2::GlobalReplace(&text, *kSshPassword, R"(\1@)") > 0;
    clean.had_login |= RE2::GlobalReplace(&text, *kUserInfo, R"(\1)") > 0;
  }
  if (HasText(text, "?")) clean.had_login |= RE2::GlobalReplace(&text, *kQuery, R"(\1)") > 0;
  if (may_have_login && (RE2::PartialMatch(text, *kStrayLogin) || RE2::PartialMatch(text, *kStartOfLogin)))
    text = "https://" + std::string(kWithheld) + ".invalid/";
}

}  // namespace

bool IsSecretName(std::string_view name) {
  const std::string lower = LowerCase(name);
  return std::ranges::any_of(kSecretWords, [&](std::string_view word) { return HasText(lower, word); });
}

CleanText WithoutSecrets(std::string_view text) {
  constexpr std::string_view kAuditMask = "[masked]";
  if (HasText(text, kPasswordProgram)) return {std::string(kWithheld)};
  CleanText clean{std::string(text)};
  RemoveLogins(clean);
  MaskRandomFolders(clean);
  clean.text = audit::MaskSecrets(clean.text);
  for (size_t at = 0; (at = clean.text.find(kAuditMask, at)) != std::string::npos;)
    clean.text.replace(at, kAuditMask.size(), kWithheld);
  return clean;
}

}  // namespace shell_execute::settings
