#include <string>

#include <re2/re2.h>

#include "base/files.h"
#include "base/json_writer.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/url.h"
#include "base/utf8.h"
#include "policy/credential_checks.h"
#include "policy/json_document.h"
#include "policy/key_readers.h"
#include "policy/keys.h"
#include "policy/mcp_client_keys.h"
#include "policy/mcp_config.h"
#include "policy/mcp_variables.h"
#include "policy/paths.h"

namespace shell_execute {
namespace {

constexpr size_t kMaxServerName = 128;

constexpr std::string_view kServerKeys[] = {"name", "command", "args",    "env",           "cwd",     "data",
                                            "url",  "headers", "timeout", "start_timeout", "disabled"};
constexpr std::string_view kProgramKeys[] = {"args", "env", "cwd", "data"};

// Clients differ on the unit of `timeout`. None that counts seconds takes more than this.
constexpr double kMostSecondsInJson = 3600;

// Whether the text holds a long run of random-looking characters, as an API key does.
bool HasOpaqueRun(std::string_view text) {
  static const RE2 run("([A-Za-z0-9]{20,})");
  re2::StringPiece rest(text.data(), text.size());
  for (std::string found; RE2::FindAndConsume(&rest, run, &found);) {
    if (found.find_first_of("0123456789") != std::string::npos) return true;
  }
  return false;
}

class EntryReader {
 public:
  EntryReader(const Field& table, McpForm form, McpSource& source)
      : table_(table), form_(form), source_(source) {}

  Result<McpEntry> Run(const std::string& base_folder) {
    ASSIGN_OR_RETURN(members_, is_json_ ? table_.Members() : table_.MembersAmong(kServerKeys));
    server_.base_folder = base_folder;
    RETURN_IF_ERROR(ReadName());
    RETURN_IF_ERROR(ApplyEntryLimits(members_, entry_));
    RETURN_IF_ERROR(ReadTimeouts());
    RETURN_IF_ERROR(ReadProgram());
    RETURN_IF_ERROR(ReadAddress());
    // An mcp.json belongs to other programs too, so it may have keys that we do not know.
    for (const Field& member : members_)
      source_.has_literals |= !Contains(kServerKeys, member.key()) && !IsPublicClientKey(member.key());
    if (!entry_.is_disabled) RETURN_IF_ERROR(CheckKind());
    return std::move(entry_);
  }

 private:
  [[nodiscard]] const Field* Find(std::string_view key) const { return FindClientKey(members_, key); }

  Status ReadName() {
    if (!is_json_ && Find("name") == nullptr) return table_.Unmet("needs a name, and a command or a url");
    ASSIGN_OR_RETURN(server_.name, is_json_ ? table_.key() : Find("name")->Text());
    const std::string& name = server_.name;
    if (!name.empty() && name.size() <= kMaxServerName && EscapeForDisplay(name) == name) return Ok();
    return table_.Mistake("an MCP server's name is 1 to " + std::to_string(kMaxServerName) +
                          " bytes of printable text");
  }

  Status ReadTimeouts() {
    if (const Field* timeout = Find("timeout"); timeout != nullptr && !(is_json_ && timeout->Real() == 0)) {
      const double given = timeout->Real().value_or(0);
      const bool is_milliseconds =
          form_ == McpForm::kGeminiOrCopilot || (is_json_ && given > kMostSecondsInJson);
      ASSIGN_OR_RETURN(server_.timeout,
                       is_milliseconds ? timeout->Located(TimeoutOf(given / 1000)) : timeout->Timeout());
    }
    server_.start_timeout = std::min(server_.start_timeout, server_.timeout);
    const Field* start = Find("start_timeout");
    return start == nullptr ? Ok() : Store(start->Timeout(), server_.start_timeout);
  }

  Status ReadProgram() {
    if (const Field* command = Find("command")) {
      ASSIGN_OR_RETURN(server_.command, Word(*command));
      server_.shown = *command->Text();
    }
    RETURN_IF_ERROR(ReadWords("args", server_.args));
    RETURN_IF_ERROR(ReadValues("env", server_.env));
    if (const Field* cwd = Find("cwd")) {
      ASSIGN_OR_RETURN(const std::string written, Word(*cwd));
      ASSIGN_OR_RETURN(server_.cwd, cwd->Located(PathFrom(server_.base_folder, written, table_.env())));
    }
    RETURN_IF_ERROR(ReadWords("data", server_.data));
    for (std::string& path : server_.data)
      RETURN_IF_ERROR(Store(table_.Located(PathFrom(server_.base_folder, path, table_.env())), path));
    return Ok();
  }

  Status ReadAddress() {
    for (const char* key : {"url", "serverUrl", "httpUrl"}) {
      if (const Field* url = Find(key)) {
        ASSIGN_OR_RETURN(server_.url, Word(*url));
        source_.has_literals |= url->Text()->find_first_of("?@") != std::string::npos;
      }
    }
    RETURN_IF_ERROR(ReadValues("headers", server_.headers));
    if (!server_.url.empty()) entry_.Refuse(ProblemWithAddress());
    return Ok();
  }

  std::string ProblemWithAddress() {
    const Result<Url> url = ParseUrl(server_.url);
    if (!url.ok()) return "its url is not an http or https URL";
    server_.shown = OriginOf(*url);
    if (url->scheme == "http" && !IsLoopbackHost(url->host) &&
        (!server_.headers.empty() || HasText(server_.url, "@"))) {
      return "headers and passwords go over plain HTTP only to loopback; use https://";
    }
    for (const auto& [name, value] : server_.headers) {
      if (const Status checked = CheckHeader(name, value); !checked.ok()) return checked.error().message;
    }
    return "";
  }

  [[nodiscard]] Status CheckKind() {
    if (server_.command.empty() == server_.url.empty()) {
      if (!is_json_) return table_.Unmet("needs a name, and either a command or a url");
      entry_.Refuse("it needs either a command or a url");
    }
    for (const Field& member : members_) {
      const bool is_misplaced =
          server_.url.empty() ? member.key() == "headers" : Contains(kProgramKeys, member.key());
      if (is_misplaced && !is_json_)
        return member.Unmet(server_.url.empty() ? "goes with a url" : "goes with a command");
    }
    return Ok();
  }

  Result<std::string> Word(const Field& field) {
    ASSIGN_OR_RETURN(const std::string written, ValueText(field));
    source_.words += written + " ";
    source_.has_literals |= HasOpaqueRun(written) || HasText(written, ":-");
    return field.Located(variables_.Expand(written));
  }

  Status ReadWords(std::string_view key, std::vector<std::string>& words) {
    if (Find(key) == nullptr) return Ok();
    ASSIGN_OR_RETURN(const std::vector<Field> items, Find(key)->Items(R"(["server.js"])"));
    for (const Field& item : items) RETURN_IF_ERROR(Store(Word(item), words.emplace_back()));
    return Ok();
  }

  [[nodiscard]] Result<std::string> ValueText(const Field& field) const {
    if (const std::optional<double> number = field.Real(); number && is_json_)
      return JsonWriter().Double(*number).Take();
    if (const Result<bool> flag = field.Flag(); flag.ok() && is_json_) return JsonWriter().Bool(*flag).Take();
    return field.Text();
  }

  Status ReadValues(std::string_view key, std::map<std::string, std::string>& values) {
    if (Find(key) == nullptr) return Ok();
    ASSIGN_OR_RETURN(const std::vector<Field> members, Find(key)->Members());
    for (const Field& member : members) {
      if (member.key().empty() || member.key().find_first_of(std::string_view("=\0", 2)) != std::string::npos)
        return member.Mistake("a name in " + std::string(key) + " is empty, or has = or NUL in it");
      ASSIGN_OR_RETURN(const std::string written, ValueText(member));
      ASSIGN_OR_RETURN(values[member.key()], member.Located(variables_.Expand(written)));
      source_.has_literals |= !variables_.IsOnlyAVariable(written);
    }
    return Ok();
  }

  const Field& table_;
  const McpForm form_;
  const bool is_json_ = form_ != McpForm::kPolicy;
  McpSource& source_;
  std::vector<Field> members_;
  McpEntry entry_;
  McpServer& server_ = entry_.server;
  McpVariables variables_{table_.env().variables(), form_, entry_};
};

// One server's keys. Adds to `source` what is written in them. No error quotes a value.
Result<McpEntry> ReadMcpEntry(const Field& table, McpForm form, const std::string& base_folder,
                              McpSource& source) {
  return EntryReader(table, form, source).Run(base_folder);
}

constexpr size_t kMaxServers = 64;
constexpr size_t kMaxConfigSize = 1 << 20;

// An entry replaces an earlier file's server of the same name. A disabled entry thus removes it.
Status AddEntry(const Field& table, McpEntry entry, Policy& policy) {
  std::erase_if(policy.mcp_servers, [&](const McpServer& old) { return old.name == entry.server.name; });
  if (!entry.is_disabled) policy.mcp_servers.push_back(std::move(entry.server));
  if (policy.mcp_servers.size() <= kMaxServers) return Ok();
  return table.Mistake("there are more than " + std::to_string(kMaxServers) + " MCP servers");
}

// Adds the servers of an mcp.json, at an absolute path.
Status AddMcpConfig(const std::string& path, Policy& policy) {
  const Result<std::string> text = ReadFile(path, kMaxConfigSize);
  if (!text.ok()) {
    const int failure = text.error().number;
    if (failure != EFBIG) return SystemError("cannot read the MCP config " + EscapeForDisplay(path), failure);
    return Error{"the MCP config " + EscapeForDisplay(path) + " is larger than " +
                 FormatBytes(kMaxConfigSize)};
  }
  return AddMcpConfigText(*text, path, policy);
}

}  // namespace

Status AddMcpConfigText(std::string_view text, const std::string& path, Policy& policy) {
  ASSIGN_OR_RETURN(const DataValue document, ParseJsonDocument(text, path));
  const Field root(document, path, policy.host_env);
  const Result<std::vector<Field>> members = root.Members();
  const Field* servers = nullptr;
  for (const char* key : {"mcpServers", "servers"}) {
    if (members.ok() && servers == nullptr) servers = FindClientKey(*members, key);
  }
  if (servers == nullptr)
    return root.Mistake(R"(there is no "mcpServers"; write {"mcpServers": {"name": {...}}})");

  // Whatever else a client keeps in the file may be secret too, and so may a comment.
  McpSource source{path, /*has_literals=*/members->size() > 1 || HasJsonComments(text)};
  ASSIGN_OR_RETURN(const std::vector<Field> tables, servers->Members());
  const bool is_gemini_or_copilot = HasText(path, "/.gemini/") || HasText(path, "/.copilot/");
  const McpForm form = is_gemini_or_copilot ? McpForm::kGeminiOrCopilot : McpForm::kJson;
  for (const Field& table : tables) {
    ASSIGN_OR_RETURN(McpEntry entry, ReadMcpEntry(table, form, ParentOf(path), source));
    RETURN_IF_ERROR(ApplyFileLimits(root, entry));
    RETURN_IF_ERROR(AddEntry(table, std::move(entry), policy));
  }
  policy.mcp_sources.push_back(std::move(source));
  if (!Contains(policy.files, path)) policy.files.push_back(path);
  return Ok();
}

Status ReadMcpServers(const Field& list, Policy& policy) {
  ASSIGN_OR_RETURN(const std::vector<Field> tables, list.Items("[[mcp]] tables"));
  McpSource source{std::string(list.file())};
  ASSIGN_OR_RETURN(const std::string folder, policy.is_config_file ? RealPath(".") : ParentOf(source.file));
  std::vector<std::string> names;
  for (const Field& table : tables) {
    ASSIGN_OR_RETURN(McpEntry entry, ReadMcpEntry(table, McpForm::kPolicy, folder, source));
    if (Contains(names, entry.server.name))
      return table.Mistake("two MCP servers are named " + Quoted(entry.server.name));
    names.push_back(entry.server.name);
    RETURN_IF_ERROR(AddEntry(table, std::move(entry), policy));
  }
  policy.mcp_sources.push_back(std::move(source));
  return Ok();
}

Status ReadMcpConfig(const Field& field, Policy& policy) {
  ASSIGN_OR_RETURN(const std::string path, field.HostPath());
  return field.Located(AddMcpConfig(path, policy));
}

}  // namespace shell_execute
