#include "executor/settings/ssh_config.h"

#include <fnmatch.h>
#include <glob.h>

#include <optional>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"

namespace shell_execute {
namespace {

constexpr size_t kLargestSshFile = 4 << 20;
constexpr size_t kMostSshConfigFiles = 64;

// The last four name files, of which commands get only the public keys.
constexpr std::string_view kHarmlessSshKeywords =
    " hostname user port hostkeyalias proxyjump stricthostkeychecking checkhostip identitiesonly "
    "addressfamily "
    "connecttimeout connectionattempts serveraliveinterval serveralivecountmax tcpkeepalive compression "
    "ciphers "
    "macs kexalgorithms hostkeyalgorithms pubkeyacceptedalgorithms pubkeyacceptedkeytypes "
    "casignaturealgorithms "
    "preferredauthentications pubkeyauthentication batchmode loglevel requesttty "
    "nohostauthenticationforlocalhost identityfile certificatefile userknownhostsfile globalknownhostsfile ";

// "Keyword value", "Keyword=value" or "Keyword 'a value' # comment". Unset if the line has no setting.
std::optional<SshSetting> ParseSshLine(std::string_view line) {
  line = Trim(line);
  const size_t keyword_end = line.find_first_of(" \t=");
  if (keyword_end == std::string_view::npos || line.starts_with('#') || Contains(line, '\0'))
    return std::nullopt;
  SshSetting setting{LowerCase(line.substr(0, keyword_end))};
  line = Trim(line.substr(keyword_end));
  if (line.starts_with('=')) line = Trim(line.substr(1));
  while (!line.empty() && !line.starts_with('#')) {
    std::string& value = setting.values.emplace_back();
    char quote = 0;
    for (; !line.empty() && (quote != 0 || (line[0] != ' ' && line[0] != '\t')); line.remove_prefix(1)) {
      if (line[0] == '\\' && line.size() > 1 && Contains(std::string_view("\\\"' "), line[1])) {
        line.remove_prefix(1);
        value += line[0];
      } else if (quote == 0 ? line[0] == '"' || line[0] == '\'' : line[0] == quote) {
        quote = quote == 0 ? line[0] : '\0';
      } else {
        value += line[0];
      }
    }
    line = Trim(line);
  }
  return setting.values.empty() ? std::nullopt : std::optional(std::move(setting));
}

// The other criteria run a command, or ask about the local user or network, which differ in the jail.
bool CanMatchInJail(const SshSetting& match) {
  for (size_t at = 0; at < match.values.size(); ++at) {
    const std::string criterion =
        LowerCase(match.values[at].substr(match.values[at].starts_with('!') ? 1 : 0));
    if (HasSpacedWord(" host originalhost user ", criterion)) {
      ++at;
    } else if (!HasSpacedWord(" all canonical final ", criterion)) {
      return false;
    }
  }
  return true;
}

bool MatchesEveryHost(const SshSetting& block) {
  return block.values.size() == 1 && LowerCase(block.values[0]) == (block.keyword == "host" ? "*" : "all");
}

std::string WithSshHome(const std::string& path, const std::string& home) {
  for (const std::string_view start : {"~/", "%d/"}) {
    if (path.starts_with(start)) return JoinPath(home, path.substr(start.size()));
  }
  return path;
}

class SshConfigReader {
 public:
  SshConfigReader(const std::string& home, Stamps& stamps) : home_(home), stamps_(stamps) {}

  // NOLINTBEGIN(misc-no-recursion): the number of files is bounded.
  // Relative paths in Include start at `folder`. `outer` is the block that the file is included in.
  void Read(const std::string& path, const std::string& folder, const SshSetting& outer) {
    if (++files_ > kMostSshConfigFiles) return;
    const std::string text = ReadSshFile(path, home_, stamps_);
    std::optional<SshSetting> block = outer;  // Unset within a block that is left out.
    settings_.push_back(outer);
    for (const std::string_view line : Split(text, '\n')) {
      const std::optional<SshSetting> setting = ParseSshLine(line);
      if (!setting) continue;
      if (setting->keyword == "host" || setting->keyword == "match") {
        // A block within another applies only if both do, which one flat list cannot say.
        block = MatchesEveryHost(*setting) ? outer : *setting;
        if (!MatchesEveryHost(*setting) && !MatchesEveryHost(outer)) block.reset();
        if (setting->keyword == "match" && !CanMatchInJail(*setting)) block.reset();
        if (block) settings_.push_back(*block);
      } else if (block && setting->keyword == "include") {
        for (const std::string& pattern : setting->values) Include(pattern, folder, *block);
        settings_.push_back(*block);
      } else if (block && HasSpacedWord(kHarmlessSshKeywords, setting->keyword)) {
        settings_.push_back(*setting);
      }
    }
  }

  std::vector<SshSetting> Take() { return std::move(settings_); }

 private:
  void Include(const std::string& written, const std::string& folder, const SshSetting& block) {
    const std::string expanded = WithSshHome(written, home_);
    const std::string pattern = expanded.starts_with('/') ? expanded : JoinPath(folder, expanded);
    glob_t found{};
    ::glob(pattern.c_str(), 0, nullptr, &found);
    for (size_t i = 0; i < found.gl_pathc; ++i) Read(found.gl_pathv[i], folder, block);
    ::globfree(&found);
  }
  // NOLINTEND(misc-no-recursion)

  const std::string& home_;
  Stamps& stamps_;
  std::vector<SshSetting> settings_;
  size_t files_ = 0;
};

bool SshHostLineMatches(const std::vector<std::string>& patterns, const std::string& name) {
  bool matches = false;
  for (const std::string& pattern : patterns) {
    const bool excludes = pattern.starts_with('!');
    if (::fnmatch(pattern.c_str() + (excludes ? 1 : 0), name.c_str(), 0) != 0) continue;
    if (excludes) return false;
    matches = true;
  }
  return matches;
}

}  // namespace

std::vector<SshSetting> ReadSshConfig(const std::string& home, Stamps& stamps) {
  const SshSetting everywhere{"host", {"*"}};
  SshConfigReader reader(home, stamps);
  reader.Read("~/.ssh/config", JoinPath(home, ".ssh"), everywhere);
  reader.Read("/etc/ssh/ssh_config", "/etc/ssh", everywhere);
  return reader.Take();
}

std::string SshValueFor(const std::vector<SshSetting>& settings, const std::string& name,
                        std::string_view keyword) {
  bool applies = true;
  for (const SshSetting& setting : settings) {
    if (setting.keyword == "host") applies = SshHostLineMatches(setting.values, name);
    if (setting.keyword == "match") applies = false;
    if (applies && setting.keyword == keyword) return setting.values[0];
  }
  return "";
}

std::string ReadSshFile(const std::string& written, const std::string& home, Stamps& stamps) {
  const std::string path = WithSshHome(written, home);
  if (!path.starts_with('/')) return "";
  stamps.emplace_back(path, Notice::kChange);
  const Result<std::string> real = RealPath(path);
  if (!real.ok()) return "";
  if (*real != path) stamps.emplace_back(*real, Notice::kChange);
  Result<std::string> text = ReadUntrustedFile(*real, kLargestSshFile);
  return text.ok() ? *std::move(text) : "";
}

}  // namespace shell_execute
