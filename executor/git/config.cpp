#include "executor/git/config.h"

#include <array>
#include <cctype>
#include <climits>
#include <utility>

#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/path_walk.h"
#include "base/paths.h"
#include "base/text.h"

namespace shell_execute {
namespace {

class ConfigParser {
 public:
  explicit ConfigParser(std::string_view text) : rest_(WithoutByteOrderMark(text)) {}

  bool Parse(const GitSettingVisitor& visit) {
    // Git cuts a name at a NUL, and its versions differ over the other control characters.
    for (size_t i = 0; i < rest_.size(); ++i) {
      const char c = rest_[i];
      Expect(static_cast<unsigned char>(c) >= ' ' || c == '\t' || c == '\n' || rest_.substr(i, 2) == "\r\n");
    }
    while (!rest_.empty()) {
      const std::string_view start = rest_;
      if (std::isspace(static_cast<unsigned char>(rest_[0])) != 0) {
        Next();
      } else if (Accept('[')) {
        ReadHeader();
      } else if (setting_.key = ReadName(); !setting_.key.empty()) {
        Expect(std::isalpha(static_cast<unsigned char>(start[0])) != 0 && !HasText(setting_.key, "."));
        SkipBlanks();
        const bool has_value = Accept('=');
        Expect(has_value || rest_.empty() || rest_[0] == '\n' || rest_[0] == '\r');
        setting_.is_bare = !has_value;
        setting_.value = has_value ? ReadValue() : "true";
        setting_.written = Trim(start.substr(0, start.size() - rest_.size()));
        visit(setting_);
      } else {
        Expect(rest_[0] == '#' || rest_[0] == ';');
        SkipLine();
      }
    }
    return is_plain_;
  }

 private:
  void Expect(bool holds) { is_plain_ = is_plain_ && holds; }

  // The end of the text reads as the end of a line.
  char Next() {
    if (rest_.starts_with("\r\n")) rest_.remove_prefix(1);
    if (rest_.empty()) return '\n';
    const char c = rest_[0];
    rest_.remove_prefix(1);
    return c;
  }
  bool Accept(char c) { return rest_.starts_with(c) && Next() == c; }
  void SkipBlanks() {
    while (Accept(' ') || Accept('\t')) {
    }
  }
  void SkipLine() {
    while (Next() != '\n') {
    }
  }

  std::string ReadName() {
    std::string name;
    while (!rest_.empty() &&
           (std::isalnum(static_cast<unsigned char>(rest_[0])) != 0 || rest_[0] == '-' || rest_[0] == '.')) {
      name += static_cast<char>(std::tolower(static_cast<unsigned char>(Next())));
    }
    return name;
  }

  void ReadHeader() {
    setting_.section = ReadName();
    std::string subsection;
    if (!Accept(']')) {
      Expect(Accept(' ') || Accept('\t'));
      SkipBlanks();
      char c = Accept('"') ? Next() : '\n';
      for (; c != '"' && c != '\n'; c = Next()) subsection += c == '\\' ? Next() : c;
      Expect(c == '"' && Accept(']'));
      Expect(!subsection.empty() && subsection.size() < PATH_MAX && !HasText(subsection, "\n"));
    }
    Expect(!setting_.section.empty() && setting_.section.size() < PATH_MAX);
    // [section.subsection] is an older way to write a header.
    if (const size_t dot = setting_.section.find('.'); dot != std::string::npos) {
      Expect(dot > 0 && dot + 1 < setting_.section.size() && subsection.empty());
      subsection = setting_.section.substr(dot + 1) + (subsection.empty() ? "" : "." + subsection);
      setting_.section.resize(dot);
    }
    setting_.subsection = subsection.substr(0, PATH_MAX);
  }

  std::string ReadValue() {
    SkipBlanks();
    std::string value;
    size_t without_blanks = 0;
    bool quoted = false;
    for (char c = Next(); c != '\n'; c = Next()) {
      if (!quoted && (c == '#' || c == ';')) {
        SkipLine();
        break;
      }
      if (c == '"') {
        quoted = !quoted;
      } else if (c != '\\') {
        value += c;
      } else if (const char escaped = Next(); escaped != '\n') {
        Expect(HasText(R"(ntb"\)", {&escaped, 1}));
        value += escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped == 'b' ? '\b' : escaped;
      }
      if (quoted || (c != ' ' && c != '\t')) without_blanks = value.size();
    }
    Expect(!quoted);
    value.resize(without_blanks);
    return value;
  }

  std::string_view rest_;
  GitSetting setting_;
  bool is_plain_ = true;
};

// Besides includes. A subsection does not matter, so gpg.ssh.allowedSignersFile is among them.
constexpr std::string_view kKeysOfPaths =
    " blame.ignorerevsfile commit.template core.attributesfile core.excludesfile core.hookspath "
    "diff.orderfile fetch.skiplist format.signaturefile fsck.skiplist gpg.allowedsignersfile "
    "gpg.revocationfile http.sslcainfo init.templatedir mailmap.file receive.skiplist user.signingkey ";

std::string WithEscapes(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n' || c == '\t') escaped += '\\';
    escaped += c == '\n' ? 'n' : c == '\t' ? 't' : c;
  }
  return escaped;
}

// Quotes are left out where they can be, since tools such as ripgrep read some values with a pattern.
std::string WrittenValue(const std::string& value) {
  const bool needs_quotes = value != Trim(value) || value.find_first_of("#;\r") != std::string::npos;
  return needs_quotes ? "\"" + WithEscapes(value) + "\"" : WithEscapes(value);
}

void AddNamedSetting(std::string_view name, const std::optional<std::string>& value,
                     std::vector<GitSetting>& out) {
  const size_t first = name.find('.');
  const size_t last = name.rfind('.');
  if (first == std::string_view::npos || HasText(name, "\n")) return;
  out.push_back({.section = LowerCase(name.substr(0, first)),
                 .subsection = std::string(first == last ? "" : name.substr(first + 1, last - first - 1)),
                 .key = LowerCase(name.substr(last + 1)),
                 .value = value.value_or("true"),
                 .is_bare = !value});
}

// Removes and returns a word in a shell's single quotes, in which git writes a quote as '\''.
std::optional<std::string> TakeQuotedWord(std::string_view& text) {
  std::optional<std::string> word;
  while (text.starts_with('\'') && text.find('\'', 1) != std::string_view::npos) {
    const size_t end = text.find('\'', 1);
    word = word.value_or("").append(text.substr(1, end - 1));
    text.remove_prefix(end + 1);
    if (text.size() < 3 || text[0] != '\\') break;
    word->push_back(text[1]);
    text.remove_prefix(2);
  }
  return word;
}

}  // namespace

bool ForEachGitSetting(std::string_view text, const GitSettingVisitor& visit) {
  return ConfigParser(text).Parse(visit);
}

std::string IncludedFile(const GitSetting& setting, std::string_view config_file, const Environment& env) {
  if ((setting.section != "include" && setting.section != "includeif") || setting.key != "path" ||
      setting.value.empty()) {
    return "";
  }
  return JoinPath(ParentOf(config_file), FromHostHome(setting.value, env));
}

std::string FromHostHome(std::string_view path, const Environment& env) {
  const std::string_view first = path.substr(0, path.find('/'));
  const bool is_home = first == "~" || (first.starts_with('~') && first.substr(1) == NameOfThisUser());
  return is_home ? env.HomeFolder().append(path.substr(first.size())) : std::string(path);
}

std::string PathNamedBy(const GitSetting& setting, std::string_view config_file, const Environment& env) {
  std::string path = IncludedFile(setting, config_file, env);
  if (HasSpacedWord(kKeysOfPaths, setting.section + "." + setting.key)) {
    constexpr std::string_view kOptional = ":(optional)";
    path =
        FromHostHome(setting.value.substr(setting.value.starts_with(kOptional) ? kOptional.size() : 0), env);
  }
  return path.starts_with('/') ? path : "";
}

GitConfigFiles UserGitConfigs(const Environment& env) {
  const auto chosen = [&](std::string_view variable, const std::string& otherwise) {
    if (!env.variables().contains(variable)) return otherwise;
    const Result<std::string> path = AbsolutePath(env.Get(variable));
    return path.ok() && !env.Get(variable).empty() ? *path : "";
  };
  GitConfigFiles files;
  if (!HasSpacedWord(" 1 on true yes ", LowerCase(env.Get("GIT_CONFIG_NOSYSTEM"))))
    files.system = chosen("GIT_CONFIG_SYSTEM", "/etc/gitconfig");
  const bool has_home = !env.HomeFolder().empty();
  if (has_home && !env.variables().contains("GIT_CONFIG_GLOBAL"))
    files.xdg = JoinPath(env.UserConfigRoot(), "git/config");
  files.global = chosen("GIT_CONFIG_GLOBAL", has_home ? JoinPath(env.HomeFolder(), ".gitconfig") : "");
  return files;
}

std::vector<GitSetting> GitSettingsInEnvironment(const Environment& env) {
  std::vector<GitSetting> settings;
  const uint64_t count = ParseUnsigned(env.Get("GIT_CONFIG_COUNT")).value_or(0);
  for (size_t i = 0; i < std::min<uint64_t>(count, env.variables().size()); ++i) {
    const std::string number = std::to_string(i);
    AddNamedSetting(env.Get("GIT_CONFIG_KEY_" + number), env.Get("GIT_CONFIG_VALUE_" + number), settings);
  }
  // `git -c` leaves 'name'='value' there for its children. Before 2.31 it left 'name=value'.
  const std::string parameters = env.Get("GIT_CONFIG_PARAMETERS");
  std::string_view rest = Trim(parameters);
  while (const std::optional<std::string> word = TakeQuotedWord(rest)) {
    if (rest.starts_with('=')) {
      rest.remove_prefix(1);
      AddNamedSetting(*word, TakeQuotedWord(rest), settings);
    } else if (const size_t sign = word->find('='); sign != std::string::npos) {
      AddNamedSetting(word->substr(0, sign), word->substr(sign + 1), settings);
    } else {
      AddNamedSetting(*word, std::nullopt, settings);
    }
    rest = Trim(rest);
  }
  if (env.variables().contains("GIT_TEMPLATE_DIR"))
    AddNamedSetting("init.templatedir", env.Get("GIT_TEMPLATE_DIR"), settings);
  return settings;
}

std::string GitConfigText(const std::vector<GitSetting>& settings) {
  std::string text;
  std::string last_header;
  for (const GitSetting& setting : settings) {
    std::string header = "[" + setting.section + (setting.subsection.empty() ? "" : " \"");
    for (const char c : setting.subsection) header.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    header += setting.subsection.empty() ? "]\n" : "\"]\n";
    if (std::exchange(last_header, header) != header) text += header;
    text += "\t\t" + setting.key + (setting.is_bare ? "" : " = " + WrittenValue(setting.value)) + "\n";
  }
  return text;
}

ConfiguredPaths ReadConfiguredPaths(std::vector<std::string> files, const Environment& env, Stamps& stamps) {
  constexpr size_t kMostFiles = 256;  // Includes can form a loop.
  ConfiguredPaths found{.files = std::move(files)};
  for (size_t i = 0; i < std::min(found.files.size(), kMostFiles); ++i) {
    const std::string file = found.files[i];
    const std::string real = WalkPath(file).end;
    stamps.emplace_back(real, Notice::kChange);
    const Result<std::string> text = ReadUntrustedFile(real, kMaxGitConfigBytes);
    if (!text.ok()) {
      if (!Contains(std::array{ENOENT, ENOTDIR, EINVAL, ELOOP}, text.error().number))
        found.unread.push_back(real);
      continue;
    }
    ForEachGitSetting(*text, [&](const GitSetting& setting) {
      if (setting.section == "core" && setting.key == "hookspath" && !setting.value.empty())
        found.hooks.push_back(FromHostHome(setting.value, env));
      std::string included = IncludedFile(setting, file, env);
      if (std::string named = PathNamedBy(setting, file, env);
          !named.empty() && included.empty() && setting.key != "hookspath")
        (setting.key == "templatedir" ? found.templates : found.data).push_back(std::move(named));
      if (!included.empty() && found.files.size() <= kMostFiles && !Contains(found.files, included))
        found.files.push_back(std::move(included));
    });
  }
  if (found.files.size() > kMostFiles) found.unread.push_back(found.files[0]);
  return found;
}

}  // namespace shell_execute
