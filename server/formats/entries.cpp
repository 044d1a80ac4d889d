#include "server/formats/entries.h"

#include "api/schema.h"
#include "audit/matching.h"
#include "base/paths.h"
#include "base/text.h"

namespace shell_execute::server {

AttemptOutcome OutcomeOfEntry(const audit::Record& record) {
  using enum AttemptOutcome;
  if (!record.allowed) return kRefused;
  if (record.is_start()) return kRunning;
  if (record.is_decision()) return kAllowed;
  return record.exit_code.value_or(0) == 0 ? kOk : kFailed;
}

std::vector<std::string> PathsOfEntry(const audit::Record& record) {
  std::vector<std::string> paths;
  if (record.changes) {
    for (const auto* list : {&record.changes->added, &record.changes->changed, &record.changes->deleted})
      paths.insert(paths.end(), list->begin(), list->end());
  }
  const std::string_view call = std::string_view(record.command).substr(0, record.command.find('('));
  if (record.programs.empty() && audit::IsCallOnPaths(call)) {
    for (const std::string& path : audit::ArgumentsOfCall(record.command))
      paths.push_back(NormalPath(JoinPath(JoinPath("/", record.cwd), path)));
  }
  return paths;
}

std::string HostOfLoggedUrl(std::string_view url) {
  if (const size_t scheme = url.find("://"); scheme != std::string_view::npos) url.remove_prefix(scheme + 3);
  return LowerCase(url.substr(0, url.starts_with('[') ? url.find(']') + 1 : url.find_first_of(":/")));
}

void WriteEntryMembers(const audit::Record& record, JsonWriter& json) {
  FieldWriter field(json);
  field("event", record.event);
  field("id", record.id);
  field("timestamp", record.timestamp);
  field("command", record.command);
  field("cwd", record.cwd);
  field("allowed", record.allowed);
  field("programs", record.programs);
  field.IfSet("reason", record.reason);
  field.IfSet("approval", record.approval);
  field.IfSet("isolation", record.isolation);
  field.IfSet("image", record.image);
  field.IfSet("rule", record.rule);
  field.IfSet("exitCode", record.exit_code);
  field.If(record.timed_out, "timedOut", true);
  field.IfSet("durationMs", record.duration_ms);
  field.IfSet("changes", record.changes);
  field.IfSet("started", record.started);
  field.IfSet("host", record.host);
  field.IfSet("user", record.user);
  field.IfSet("session", record.session);
  field.IfSet("policy", record.policy);
  field.IfSet("workspace", record.workspace);
  field.IfSet("binds", record.binds);
  field.IfSet("copies", record.copies);
  field.IfSet("parent", record.parent);
  field.IfSet("method", record.method);
  field.IfSet("url", record.url);
  field.If(record.cut, "cut", true);
}

}  // namespace shell_execute::server
