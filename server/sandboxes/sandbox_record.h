#pragma once

#include <map>
#include <string>
#include <vector>
#include "base/result.h"

namespace shell_execute::server {

// An ended sandbox is gone for its client. It is kept only while its copy has changes for a person to review.
enum class SandboxPhase : uint8_t { kRunning, kPaused, kEnded };
std::string NameOf(SandboxPhase state);

// A host file or folder of which a sandbox has a copy.
struct SandboxCopy {
  std::string source;
  std::string destination;
  bool is_writable = false;

  bool operator==(const SandboxCopy&) const = default;
};

// What is stored about a sandbox, as sandbox.json in its folder. Times are epoch milliseconds.
struct SandboxRecord {
  std::string id;
  std::string template_name;
  std::string owner;  // The name of the key that made it.
  std::string access_token;
  std::string traffic_token;  // If set, its ports can be reached only with this.
  std::string creation_key;   // The client's Idempotency-Key, if it gave one.
  std::map<std::string, std::string> metadata;
  std::map<std::string, std::string> variables;
  std::vector<SandboxCopy> copies;  // As its template had them when it was made.
  bool pauses_at_timeout = false;
  bool resumes_on_use = false;

  SandboxPhase state = SandboxPhase::kRunning;
  int64_t started = 0;
  int64_t timeout = 0;  // The length of the last one that was set.
  int64_t expires = 0;  // When its present state ends. 0: never.
};

Status SaveSandboxRecord(const std::string& folder, const SandboxRecord& record);
Result<SandboxRecord> LoadSandboxRecord(const std::string& folder);

}  // namespace shell_execute::server
