// The formats that have one setting on a line.

#include <algorithm>

#include "base/text.h"
#include "executor/settings/formats.h"

namespace shell_execute::settings {
namespace {

// Empty lines are included, so that an error can give its line's number.
std::vector<std::string_view> LinesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, text.find_first_of("\r\n")));
    text.remove_prefix(lines.back().size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  }
  return lines;
}

bool IsBlankOrComment(std::string_view trimmed) {
  return trimmed.empty() || trimmed.starts_with('#') || trimmed.starts_with(';');
}

// A key or a value as npm reads it: without its quotes if it has them, and else up to a comment.
std::string NpmWord(std::string_view written) {
  std::string_view text = Trim(written);
  const bool quoted = text.size() > 1 && text.back() == text[0] && (text[0] == '"' || text[0] == '\'');
  if (quoted) text = text.substr(1, text.size() - 2);
  std::string word;
  for (size_t at = 0; at < text.size() && (quoted || (text[at] != ';' && text[at] != '#')); ++at) {
    if (text[at] == '\\' && at + 1 < text.size() && HasText(quoted ? "\\\"" : "\\;#", text.substr(at + 1, 1)))
      ++at;
    word += text[at];
  }
  return std::string(Trim(word));
}

Result<DataValue> ReadNpmrc(std::string_view text) {
  constexpr std::string_view kSwitchLetters = "abcdefghijklmnopqrstuvwxyz-";
  DataValue table{DataTable{}};
  for (const std::string_view written : LinesOf(text)) {
    const std::string_view line = Trim(written);
    if (IsBlankOrComment(line)) continue;
    if (line.starts_with('[') && line.ends_with(']')) break;  // npm uses nothing from a section.
    const size_t equals = line.find('=');
    const std::string key = NpmWord(line.substr(0, equals));
    // A word on its own turns a switch on. Unless it is spelled like one, it may be a pasted token.
    if (equals == std::string_view::npos && key.find_first_not_of(kSwitchLetters) != std::string::npos)
      continue;
    std::string value = equals == std::string_view::npos ? "true" : NpmWord(line.substr(equals + 1));
    if (!key.ends_with("[]")) {
      MemberOf(table, key).data = std::move(value);
      continue;
    }
    DataValue& list = MemberOf(table, key.substr(0, key.size() - 2));
    if (list.As<DataList>() == nullptr) list.data = DataList{};
    std::get<DataList>(list.data).items.push_back({std::move(value)});
  }
  return table;
}

std::string WriteNpmrc(const DataValue& table) {
  std::string text;
  const auto add = [&](const std::string& key, const DataValue& value) {
    const bool is_plain = value.Text().find_first_of(";#\"'\\\r\n") == std::string::npos;
    text += key + "=" + (is_plain ? value.Text() : JsonOf(value)) + "\n";
  };
  for (const DataValue& member : table.members()) {
    if (member.As<DataList>() == nullptr) {
      add(member.key, member);
    } else {
      for (const DataValue& item : member.items()) add(member.key + "[]", item);
    }
  }
  return text;
}

Result<DataValue> ReadYarnrc(std::string_view text) {
  DataValue table{DataTable{}};
  for (const std::string_view written : LinesOf(text)) {
    const std::string_view line = Trim(written);
    const size_t space = line.find_first_of(" \t");
    if (IsBlankOrComment(line) || space == std::string_view::npos) continue;
    std::string_view key = line.substr(0, space);
    std::string_view value = Trim(line.substr(space));
    if (key.ends_with(':')) key.remove_suffix(1);
    if (value.starts_with('"')) value = value.substr(0, value.find('"', 1) + 1);
    MemberOf(table, NpmWord(key)).data = NpmWord(value);
  }
  return table;
}

std::string WriteYarnrc(const DataValue& table) {
  std::string text;
  for (const DataValue& member : table.members()) {
    const std::string value = member.Text();
    const bool is_bare = value == "true" || value == "false" || ParseUnsigned(value);
    text += JsonOf({member.key}) + " " + (is_bare ? value : JsonOf(member)) + "\n";
  }
  return text;
}

Result<DataValue> ReadGoEnv(std::string_view text) {
  DataValue table{DataTable{}};
  for (const std::string_view line : LinesOf(text)) {
    const size_t equals = line.find('=');
    if (equals != std::string_view::npos && line[0] >= 'A' && line[0] <= 'Z')
      MemberOf(table, line.substr(0, equals)).data = std::string(line.substr(equals + 1));
  }
  return table;
}

std::string WriteGoEnv(const DataValue& table) {
  std::string text;
  for (const DataValue& member : table.members()) text += member.key + "=" + member.Text() + "\n";
  return text;
}

// pip takes "--Index_URL" for "index-url".
std::string PipKey(std::string_view written) {
  std::string key = LowerCase(Trim(written));
  std::ranges::replace(key, '_', '-');
  return key.starts_with("--") ? std::string(Trim(std::string_view(key).substr(2))) : key;
}

Result<DataValue> ReadPipIni(std::string_view text) {
  DataValue table{DataTable{}};
  DataValue* section = nullptr;
  std::string* value = nullptr;  // A line that is indented further than its key continues it.
  size_t key_indent = 0;
  size_t number = 0;
  for (const std::string_view written : LinesOf(text)) {
    ++number;
    const std::string_view line = Trim(written);
    if (IsBlankOrComment(line)) continue;
    const size_t indent = written.find_first_not_of(" \t");
    const size_t separator = line.find_first_of("=:");
    if (value != nullptr && indent > key_indent) {
      value->append(value->empty() ? "" : " ").append(line);
    } else if (line.starts_with('[') && HasText(line, "]")) {
      section = &MemberOf(table, line.substr(1, line.rfind(']') - 1));
      if (!section->given()) section->data = DataTable{};
      value = nullptr;
    } else if (section == nullptr || separator == std::string_view::npos || PipKey(line).starts_with('[')) {
      return MalformedAt(number);
    } else {
      value = &MemberOf(*section, PipKey(line.substr(0, separator)))
                   .data.emplace<std::string>(Trim(line.substr(separator + 1)));
      key_indent = indent;
    }
  }
  return table;
}

std::string WritePipIni(const DataValue& table) {
  std::string text;
  for (const DataValue& section : table.members()) text += "[" + section.key + "]\n" + WriteGoEnv(section);
  return text;
}

}  // namespace

const SettingsFormat kNpmrc{ReadNpmrc, WriteNpmrc};
const SettingsFormat kYarnrc{ReadYarnrc, WriteYarnrc};
const SettingsFormat kGoEnv{ReadGoEnv, WriteGoEnv};
const SettingsFormat kPipIni{ReadPipIni, WritePipIni};

Error MalformedAt(size_t line) { return Error{"line " + std::to_string(line) + " is malformed"}; }

DataValue& MemberOf(DataValue& table, std::string_view key) {
  std::vector<DataValue>& members = std::get<DataTable>(table.data).members;
  const auto found = std::ranges::find(members, key, &DataValue::key);
  return found != members.end() ? *found : members.emplace_back(DataValue{.key = std::string(key)});
}

}  // namespace shell_execute::settings
