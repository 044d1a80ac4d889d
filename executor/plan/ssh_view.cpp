#include "executor/plan/ssh_view.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "executor/settings/ssh_config.h"
#include "jail/tool_client.h"
#include "rules/rule_engine.h"

namespace shell_execute {
namespace {

constexpr const char* kSshFilesFolder = "/run/shell-execute/ssh";

// The lines of a known_hosts or .pub file that have a public key, without their comments. So a setting that
// names any other file shows nothing of it.
std::string PublicKeyLines(std::string text) {
  constexpr size_t kMostWords = 4;  // A marker, the hosts, the key's type and the key.
  std::ranges::replace(text, '\t', ' ');
  std::string kept;
  for (const std::string_view line : Split(text, '\n')) {
    const std::vector<std::string_view> words = Split(Trim(line), ' ');
    for (size_t key = 1; key < std::min(words.size(), kMostWords) && !words[0].starts_with('#'); ++key) {
      const std::string_view type = words[key - 1];
      if (!words[key].starts_with("AAAA") ||
          !(type.starts_with("ssh-") || type.starts_with("ecdsa-") || type.starts_with("sk-")))
        continue;
      kept.append(words[0].begin(), words[key].end()).append("\n");
      break;
    }
  }
  return kept;
}

std::string SshConfigLine(const SshSetting& setting) {
  std::string line = setting.keyword;
  for (const std::string& value : setting.values) {
    // Some settings, such as ProxyJump, take quotes as part of their value.
    const bool is_plain = !value.empty() && value.find_first_of(" \t\"'\\#") == std::string::npos;
    line += is_plain ? " " : " \"";
    for (const char c : value) line += c == '"' || c == '\\' ? std::string{'\\', c} : std::string{c};
    line += is_plain ? "" : "\"";
  }
  return line + "\n";
}

// Writes the host's settings for the jail, with copies of the public keys in the files that they name.
class SshSettingsCopier {
 public:
  SshSettingsCopier(const Environment& env, jail::Spec& spec, Stamps& stamps)
      : env_(env), home_(env.HomeFolder()), files_(spec.network.files), stamps_(stamps) {}

  std::string ConfigText() {
    std::vector<SshSetting> settings = ReadSshConfig(home_, stamps_);
    // These are ssh's defaults as they are outside. The first value that ssh finds wins.
    settings.insert(settings.end(), {{"host", {"*"}},
                                     {"userknownhostsfile", {"~/.ssh/known_hosts", "~/.ssh/known_hosts2"}},
                                     {"globalknownhostsfile", {"/etc/ssh/ssh_known_hosts"}}});
    const std::string user = env_.Get("USER").empty() ? env_.Get("LOGNAME") : env_.Get("USER");
    if (!user.empty() && !HasText(user, "\n")) settings.push_back({"user", {user}});

    std::string text;
    for (SshSetting& setting : settings) {
      if (setting.keyword.ends_with("file") && setting.values[0] != "none" &&
          setting.values[0] != "/dev/null") {
        for (std::string& path : setting.values) path = CopyOf(setting.keyword, path);
        // ssh adds a new host to the first file, so that has to be one that it can write.
        if (setting.keyword == "userknownhostsfile")
          setting.values.insert(setting.values.begin(), "~/.ssh/known_hosts");
      }
      text += SshConfigLine(setting);
    }
    return text;
  }

 private:
  // For an IdentityFile only the .pub beside it is read. From that, ssh knows which of the agent's keys to
  // use.
  std::string CopyOf(const std::string& keyword, const std::string& path) {
    const std::string suffix = keyword == "identityfile" ? ".pub" : "";
    const std::string source = path.ends_with(suffix) ? path : path + suffix;
    const auto [copy, is_new] =
        copies_.try_emplace(source, JoinPath(kSshFilesFolder, std::to_string(copies_.size())));
    if (is_new || !files_.contains(copy->second + suffix)) {
      std::string keys = PublicKeyLines(ReadSshFile(source, home_, stamps_));
      if (!keys.empty()) files_[copy->second + suffix] = std::move(keys);
    }
    return copy->second;
  }

  const Environment& env_;
  const std::string home_;
  std::map<std::string, std::string>& files_;
  Stamps& stamps_;
  std::map<std::string, std::string> copies_;  // Their paths in the jail, by the path that a setting gave.
};

}  // namespace

bool SharesSshSettings(const Policy& policy) {
  const auto is_tcp = [](const UrlPattern& pattern) { return IsTcp(pattern.url()); };
  return policy.ssh_agent || !policy.allowed_tcp.empty() ||
         std::ranges::any_of(PermittedPatterns(policy.rules), is_tcp);
}

Status AddSsh(const LayoutRequest& request, jail::Spec& spec, Stamps& stamps) {
  const Policy& policy = request.policy;
  if (policy.ssh_agent) {
    spec.network.listeners.push_back({.address = kSshAgentPath, .kind = jail::ListenAddress::Kind::kUnix});
    spec.env["SSH_AUTH_SOCK"] = kSshAgentPath;
  }
  const auto is_ssh = [](const std::string& program) { return BaseName(program) == "ssh"; };
  if (spec.landlock_only() || (spec.listed_only && std::ranges::none_of(spec.software.programs, is_ssh)))
    return Ok();

  std::string config;
  if (SharesSshSettings(policy)) config = SshSettingsCopier(policy.host_env, spec, stamps).ConfigText();
  if (request.network != nullptr) {
    ASSIGN_OR_RETURN(spec.software.tool_client, RealPath(request.launcher));
    // Loopback is left alone, since a command may have started a server of its own there.
    config += std::string("match host *,!localhost,!127.*,!::1,!") + jail::kHostName + "\nproxycommand " +
              jail::kToolClientPath + " '%h' %p\n";
  }
  if (!config.empty()) spec.network.files["/etc/ssh/ssh_config"] = std::move(config);
  return Ok();
}

}  // namespace shell_execute
