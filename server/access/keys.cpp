#include "server/access/keys.h"

#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utf8.h"
#include "server/formats/failures.h"

namespace shell_execute::server {
namespace {

struct RoleNames {
  const char* file;
  const char* variable;
  const char* prefix;  // Some of E2B's clients insist on "e2b_" and hex digits.
};
constexpr RoleNames kRoleNames[] = {{"sandbox", "SHELL_EXECUTE_API_KEY", "e2b_"},
                                    {"console", "SHELL_EXECUTE_CONSOLE_KEY", "console_"},
                                    {"sender", "SHELL_EXECUTE_SENDER_KEY", "sender_"},
                                    {"metrics", "SHELL_EXECUTE_METRICS_KEY", "metrics_"}};

Result<std::string> ReadOrMakeKeyFile(const std::string& path, const char* prefix) {
  constexpr size_t kLargestKeyFile = 1 << 20;
  constexpr size_t kKeyBytes = 20;
  if (!LinkStatOf(path)) {
    RETURN_IF_ERROR(MakeFolders(ParentOf(path), 0700));
    RETURN_IF_ERROR(ReplacePrivateFile(path, prefix + RandomHex(kKeyBytes) + "\n"));
  }
  return ReadFile(path, kLargestKeyFile);
}

Result<std::vector<std::string>> KeysIn(std::string_view written, const std::string& source) {
  constexpr size_t kShortestKey = 16;
  std::string text(WithoutByteOrderMark(written));
  std::ranges::replace_if(
      text, [](char each) { return each == '\n' || each == '\r'; }, ',');
  std::vector<std::string> keys;
  for (const std::string_view part : Split(text, ',')) {
    const std::string_view key = Trim(part);
    if (key.empty()) continue;
    if (!std::ranges::all_of(key, [](char each) { return each > ' ' && each <= '~'; }))
      return Error{"a key in " + source +
                   " has a space, or a character that is not ASCII; save one key on each line, as UTF-8"};
    if (key.size() < kShortestKey)
      return Error{"a key in " + source + " is shorter than " + std::to_string(kShortestKey) +
                   " characters; make one with: openssl rand -hex 20"};
    keys.emplace_back(key);
  }
  if (keys.empty()) return Error{source + " has no key; remove it, and one is made"};
  return keys;
}

}  // namespace

bool IsSameSecret(std::string_view given, std::string_view known) {
  return Sha256Hex(given) == Sha256Hex(known);
}

Result<AccessKeys> AccessKeys::Load(const Environment& env, const std::string& folder) {
  AccessKeys loaded;
  for (size_t i = 0; i < std::size(kRoleNames); ++i) {
    const RoleNames& names = kRoleNames[i];
    const auto role = static_cast<KeyRole>(i);
    std::string text = env.Get(names.variable);
    std::string& source = loaded.sources_[role] = std::string("$") + names.variable;
    if (text.empty()) {
      source = JoinPath(folder, names.file);
      ASSIGN_OR_RETURN(text, ReadOrMakeKeyFile(source, names.prefix));
    }
    ASSIGN_OR_RETURN(const std::vector<std::string> keys, KeysIn(text, source));
    loaded.first_keys_[role] = keys.front();
    for (const std::string& key : keys) {
      const KeyRole known = loaded.roles_by_digest_.emplace(Sha256Hex(key), role).first->second;
      if (known != role)
        return Error{source + " has the same key as " + loaded.SourceOf(known) + "; give each its own"};
    }
  }
  return loaded;
}

std::string AccessKeys::Admit(KeyRole role, std::string_view key) const {
  constexpr size_t kDigitsOfName = 16;
  const auto name_of = [](KeyRole some) { return std::string(kRoleNames[static_cast<size_t>(some)].file); };
  const auto found = roles_by_digest_.find(Sha256Hex(key));
  if (found != roles_by_digest_.end() && found->second == role) return found->first.substr(0, kDigitsOfName);
  const std::string given = key.empty() ? "there is none"
                            : found == roles_by_digest_.end()
                                ? "the one given is unknown"
                                : "the one given is a " + name_of(found->second) + " key";
  Fail(401, "this needs a " + name_of(role) + " key, and " + given +
                "; the server says at its start where its keys are");
}

Environment AccessKeys::WithoutKeys(const Environment& env) {
  Variables variables = env.variables();
  for (const RoleNames& names : kRoleNames) variables.erase(names.variable);
  return Environment(std::move(variables));
}

bool AccessKeys::IsKey(std::string_view text) const { return roles_by_digest_.contains(Sha256Hex(text)); }

}  // namespace shell_execute::server
