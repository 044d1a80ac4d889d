#include "server/sandboxes/sandbox_record.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/url.h"
#include "base/utf8.h"
#include "server/formats/json.h"

namespace shell_execute::server {
namespace {

constexpr int kSandboxFormat = 1;
constexpr const char* kSandboxStates[] = {"running", "paused", "ended"};

void VisitStoredFields(auto& record, const auto& visit) {
  visit("id", record.id);
  visit("template", record.template_name);
  visit("owner", record.owner);
  visit("accessToken", record.access_token);
  visit("trafficToken", record.traffic_token);
  visit("creationKey", record.creation_key);
  visit("metadata", record.metadata);
  visit("variables", record.variables);
  visit("pausesAtTimeout", record.pauses_at_timeout);
  visit("resumesOnUse", record.resumes_on_use);
  visit("started", record.started);
  visit("timeout", record.timeout);
  visit("expires", record.expires);
}

}  // namespace

std::string NameOf(SandboxPhase state) { return kSandboxStates[static_cast<size_t>(state)]; }

Status SaveSandboxRecord(const std::string& folder, const SandboxRecord& record) {
  Json stored = {{"v", kSandboxFormat}, {"state", NameOf(record.state)}};
  VisitStoredFields(record, [&](const char* name, const auto& value) { stored[name] = value; });
  Json& copies = stored["copies"] = Json::array();
  // The paths are encoded, since they need not be UTF-8.
  for (const SandboxCopy& copy : record.copies)
    copies.push_back({{"source", PercentEncode(copy.source, "/")},
                      {"destination", PercentEncode(copy.destination, "/")},
                      {"writable", copy.is_writable}});
  return ReplacePrivateFile(JoinPath(folder, "sandbox.json"), Dump(stored) + "\n");
}

Result<SandboxRecord> LoadSandboxRecord(const std::string& folder) {
  constexpr size_t kLargestRecord = 32 << 20;
  const std::string path = JoinPath(folder, "sandbox.json");
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kLargestRecord));
  try {
    const Json stored = Json::parse(text);
    if (stored.at("v") != kSandboxFormat)
      return Error{Quoted(path) + " is from a newer shell-execute; use that"};
    SandboxRecord record;
    VisitStoredFields(record, [&](const char* name, auto& value) { stored.at(name).get_to(value); });
    for (const Json& copy : stored.at("copies"))
      record.copies.push_back({PercentDecode(copy.at("source").get<std::string>()),
                               PercentDecode(copy.at("destination").get<std::string>()),
                               copy.at("writable").get<bool>()});
    const std::string state = stored.at("state");
    record.state = state == "running" ? SandboxPhase::kRunning
                   : state == "ended" ? SandboxPhase::kEnded
                                      : SandboxPhase::kPaused;
    return record;
  } catch (const Json::exception& failure) {
    return Error{Quoted(path) + " is damaged: " + failure.what()};
  }
}

}  // namespace shell_execute::server
