#include "executor/settings/carry.h"

#include <fnmatch.h>
#include <re2/re2.h>

#include <cstring>

#include "audit/secret_shapes.h"
#include "base/byte_order_mark.h"
#include "base/files.h"
#include "base/path_walk.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "executor/settings/secrets.h"
#include "executor/settings/tools.h"

namespace shell_execute::settings {
namespace {

constexpr size_t kLargestSettingsFile = 256 << 10;
constexpr size_t kLongestValue = 8 << 10;

bool MatchesAny(const std::vector<std::string_view>& patterns, const std::string& name) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) {
    // Most variables differ from a pattern in their first letter, which is much quicker to see.
    if (pattern[0] != '*' && !EqualsIgnoringCase(pattern.substr(0, 1), std::string_view(name).substr(0, 1)))
      return false;
    return ::fnmatch(std::string(pattern).c_str(), name.c_str(), FNM_CASEFOLD | FNM_EXTMATCH) == 0;
  });
}

bool IsSwitch(const DataValue& value) {
  constexpr std::string_view kWords[] = {"true", "false", "yes", "no", "on", "off"};
  constexpr size_t kMostDigits = 9;
  const auto* text = value.As<std::string>();
  if (text == nullptr) return value.As<bool>() != nullptr || value.Real().has_value();
  return Contains(kWords, LowerCase(*text)) || (text->size() <= kMostDigits && ParseUnsigned(*text));
}

// A mirror, a profile or an index is known by one of these.
std::string IdentityOf(const DataValue& item) {
  if (item.As<DataTable>() == nullptr) return JsonOf(item);
  return JsonOf(item["id"].given() ? item["id"] : item["name"].given() ? item["name"] : item);
}

// Tables are merged. So are Maven's lists and uv's list of indexes, with the stronger file's items first.
void MergeInto(DataValue& merged, DataValue stronger, bool joins_lists) {
  if (merged.As<DataTable>() != nullptr && stronger.As<DataTable>() != nullptr) {
    for (const DataValue& member : stronger.members())
      MergeInto(MemberOf(merged, member.key), member, joins_lists);
    return;
  }
  const bool are_lists = merged.As<DataList>() != nullptr && stronger.As<DataList>() != nullptr;
  if (are_lists && joins_lists) {
    std::ranges::copy(stronger.items(), std::back_inserter(std::get<DataList>(merged.data).items));
    return;
  }
  if (are_lists) {
    std::vector<DataValue>& items = std::get<DataList>(stronger.data).items;
    std::set<std::string> known;
    for (const DataValue& item : items) known.insert(IdentityOf(item));
    for (const DataValue& item : merged.items()) {
      const bool adds_up = item.As<DataTable>() != nullptr || !item.key.empty();
      if (adds_up && !known.contains(IdentityOf(item))) items.push_back(item);
    }
  }
  merged.data = std::move(stronger.data);
}

// A list can be a command line, such as a cargo alias, where only the word before a secret gives it away.
void WithholdSecretArguments(std::vector<DataValue>& words) {
  for (size_t i = 0; i + 1 < words.size(); ++i) {
    const auto* word = words[i].As<std::string>();
    if (word == nullptr) continue;
    if (HasText(*word, kPasswordProgram)) return words.assign(1, {std::string(kWithheld)});
    if (word->starts_with("--") && !HasText(*word, "=") && audit::IsSecretName(*word))
      words[i + 1].data = std::string(kWithheld);
  }
}

// Carries the settings of one row of the table.
class ToolCarrier {
 public:
  ToolCarrier(const ToolSettings& tool, const CarryRequest& request, Carried& carried)
      : tool_(tool), request_(request), carried_(carried) {}

  void CarryVariables() {
    const std::vector<std::string_view> patterns = Split(tool_.variables, ' ');
    for (const auto& [name, value] : request_.host_env.variables()) {
      // The policy's own value wins, and npm takes a name in either case.
      const auto is_same = [&name = name](const auto& own) { return EqualsIgnoringCase(own.first, name); };
      if (!MatchesAny(patterns, name) || std::ranges::any_of(request_.jail_env.variables(), is_same))
        continue;
      origin_ = "$" + name;
      carried_.env[name] = Clean(value);
      carried_.origins.push_back(origin_);
    }
  }

  void CarryFiles(Stamps& stamps) {
    DataValue merged{DataTable{}};
    std::set<std::string> seen;
    for (const std::string_view entry : Split(tool_.sources, ' ')) {
      for (const std::string& path : PathsOf(entry, request_.host_env)) {
        if (!stamps.emplace_back(path, Notice::kChange).existed() || !seen.insert(WalkPath(path).end).second)
          continue;
        origin_ = path;
        may_expand_ = !entry.starts_with('^');
        Result<DataValue> table = Read(path, stamps);
        if (!table.ok()) {
          Note("the settings in " + Quoted(path) +
               " do not hold in the jail, so a registry that it names is " +
               "not used: " + table.error().message);
        } else if (Filter(*table, "")) {
          MergeInto(merged, *std::move(table), tool_.joins_lists);
          carried_.origins.push_back(path);
        }
      }
    }
    for (const OwnSetting& own : request_.own) {
      if (own.tool == tool_.name) MemberOf(merged, own.key).data = own.value;
    }
    for (std::string& path : PathsOf(tool_.destination, request_.jail_env)) {
      carried_.files.push_back({std::move(path), merged.members().empty() ? "" : tool_.format->write(merged),
                                std::string(tool_.programs)});
    }
  }

 private:
  void Note(std::string text, std::string signs = "") {
    ToolNote note{std::string(tool_.programs), std::move(text), std::move(signs)};
    if (!Contains(carried_.notes, note)) carried_.notes.push_back(std::move(note));
  }

  // What the first part of a path in the table stands for. Empty if it is not set.
  [[nodiscard]] std::string FolderFor(std::string_view start, const Environment& env) const {
    if (start == "~") return env.HomeFolder();
    if (start == "$XDG_CONFIG_HOME") return env.UserConfigRoot();
    if (start.starts_with('$')) return env.Get(start.substr(1));
    const std::string program = request_.find(start.substr(1));
    return program.empty() ? "" : ParentOf(ParentOf(WalkPath(program).end));
  }

  [[nodiscard]] std::vector<std::string> PathsOf(std::string_view entry, const Environment& env) const {
    std::vector<std::string> paths;
    if (entry.starts_with('^')) {
      for (std::string folder = request_.top_folder; folder.size() > 1;) {
        folder = ParentOf(folder);
        paths.insert(paths.begin(), JoinPath(folder, entry.substr(2)));
      }
      return paths;
    }
    for (const std::string_view choice : Split(entry, '|')) {
      const std::string_view start = choice.substr(0, choice.find('/'));
      const std::string path = (start.empty() ? "" : FolderFor(start, env));
      if (path.empty() && !start.empty()) continue;
      // A value such as GOENV=off names no file.
      if (start.empty() || path.starts_with('/'))
        paths.push_back(NormalPath(path + std::string(choice.substr(start.size()))));
      break;
    }
    return paths;
  }

  Result<DataValue> Read(const std::string& path, Stamps& stamps) const {
    const PathWalk walk = WalkPath(path);
    if (walk.end != path) stamps.emplace_back(walk.end, Notice::kChange);
    if (walk.end == "/dev/null" || (!walk.exists && walk.closed_folder.empty()))
      return DataValue{DataTable{}};
    if (tool_.format == nullptr) {
      if (IsFolder(path) && ListFolder(path).empty()) return DataValue{DataTable{}};
      return Error{"secrets cannot be told from the rest of a script; if it has none, add a [[bind]] for it"};
    }
    // A command could otherwise have any file of the host's read, or any of its variables expanded.
    if (request_.is_in_reach(path)) return Error{"commands can change that file"};
    ASSIGN_OR_RETURN(const std::string text, ReadUntrustedFile(walk.end, kLargestSettingsFile));
    if (Contains(text, '\0')) return Error{"it is not UTF-8 text"};
    return tool_.format->read(WithoutByteOrderMark(text));
  }

  // Removes from `value`, which is at `key`, all that is not to be carried. False if nothing is left.
  bool Filter(DataValue& value, const std::string& key) {
    auto* table = std::get_if<DataTable>(&value.data);
    auto* list = std::get_if<DataList>(&value.data);
    if (table != nullptr || list != nullptr) {
      std::vector<DataValue>& parts = table != nullptr ? table->members : list->items;
      if (list != nullptr) WithholdSecretArguments(parts);
      std::vector<DataValue> kept;
      for (DataValue& part : parts) {
        if (!Filter(part, key.empty() || part.key.empty() ? key + part.key : key + "." + part.key)) continue;
        if (HasText(part.key, "://")) part.key = Clean(part.key);
        kept.push_back(std::move(part));
      }
      parts = std::move(kept);
      return !parts.empty();
    }
    auto* text = std::get_if<std::string>(&value.data);
    if (text != nullptr && MatchesAny(texts_, key)) {
      *text = Clean(tool_.expands_variables ? Expand(*text) : *text);
      return true;
    }
    if (IsSecretName(key.substr(key.rfind('.') + 1))) {
      NoteLogin();
      return false;
    }
    if (IsSwitch(value) && MatchesAny(switches_, key) && !HasText(key, "/")) return true;
    if (!tool_.missed.empty() && MatchesAny({tool_.missed}, key)) {
      Note("the settings " + Quoted(tool_.missed) + " of " + Quoted(origin_) + " do not hold in the jail, " +
           "since they may be secret; if the build needs them, put them in the project or the policy");
    }
    return false;
  }

  // Commands lack the host's variables, so this replaces ${NAME}, ${NAME:-default}, Maven's ${env.NAME} and
  // Bun's $NAME.
  std::string Expand(const std::string& text) {
    static const re2::LazyRE2 kVariable = {R"((?s)(.*?)(\$\{(?:env\.)?(\w+)\??(?::?-([^}]*))?\}|\$(\w+)))",
                                           RE2::Latin1};
    if (!HasText(text, "$")) return text;
    std::string expanded;
    re2::StringPiece rest(text);
    for (std::string before, whole, name, fallback, bare;
         RE2::Consume(&rest, *kVariable, &before, &whole, &name, &fallback, &bare);) {
      name += bare;
      std::string value = request_.host_env.Get(name);
      if (value.empty()) value = fallback.empty() ? whole : fallback;
      expanded += before + (IsSecretName(name) || !may_expand_ ? std::string(kWithheld) : value);
    }
    return expanded + std::string(rest);
  }

  void NoteLogin() {
    Note("the credentials in " + Quoted(origin_) + " stay outside the jail; to have the gateway send them, " +
             "add a [[cred]] for the registry to the policy",
         "401 403 E401 E403 ENEEDAUTH Unauthorized");
  }

  std::string Clean(const std::string& value) {
    CleanText clean =
        value.size() > kLongestValue ? CleanText{std::string(kWithheld)} : WithoutSecrets(value);
    if (clean.had_login) NoteLogin();
    if (HasText(clean.text, kWithheld)) {
      Note("a setting in " + Quoted(origin_) + " seems to hold a secret, so in the jail it is " +
           Quoted(clean.text) + "; to give commands its real value, set it under [env] in the policy");
    }
    if (clean.text != value || HasText(clean.text, kWithheld)) carried_.with_secret_urls.insert(tool_.name);
    if (!tool_.programs.empty()) NoteHiddenPaths(clean.text);
    return std::move(clean.text);
  }

  // pip, for one, passes over a folder of packages that it cannot find, and asks the index.
  void NoteHiddenPaths(std::string value) {
    std::ranges::replace_if(
        value, [](char c) { return c == ',' || c == '|'; }, ' ');
    for (std::string_view word : Split(value, ' ')) {
      if (const size_t at = word.find("file://"); at != std::string_view::npos)
        word.remove_prefix(at + std::strlen("file://"));
      const std::string path = word.starts_with("~/")
                                   ? JoinPath(request_.host_env.HomeFolder(), word.substr(2))
                                   : std::string(word);
      if (!path.starts_with('/') || !StatOf(path) || request_.is_shown(NormalPath(path))) continue;
      Note(Quoted(origin_) + " names " + Quoted(path) +
           ", which the jail hides; to show it, add a [[bind]] to the policy");
    }
  }

  const ToolSettings& tool_;
  const CarryRequest& request_;
  Carried& carried_;
  const std::vector<std::string_view> texts_ = Split(tool_.texts, ' ');
  const std::vector<std::string_view> switches_ = Split(tool_.switches, ' ');
  std::string origin_;  // The file or variable that is being read.
  // False for a file above the workspace. A command may have written it while that folder was a workspace.
  bool may_expand_ = false;
};

}  // namespace

Carried CarrySettings(const CarryRequest& request, Stamps& stamps) {
  Carried carried;
  for (const ToolSettings& tool : KnownTools()) {
    if (!tool.programs.empty() && std::ranges::none_of(Split(tool.programs, ' '), request.can_run)) continue;
    ToolCarrier carrier(tool, request, carried);
    carrier.CarryVariables();
    carrier.CarryFiles(stamps);
  }
  return carried;
}

}  // namespace shell_execute::settings
