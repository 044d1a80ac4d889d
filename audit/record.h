#pragma once

// Parses one line of the audit log, for everything that reads the log.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/event.h"
#include "audit/chain.h"

namespace shell_execute::audit {

// What is read back from one line. A field that is absent, or of another type, keeps its default.
struct Record {
  enum class Shape {
    kWhole,    // A JSON object.
    kTorn,     // What an interrupted write leaves: the start of an object, or zeros.
    kForeign,  // Anything else.
  };

  Shape shape = Shape::kForeign;
  uint64_t version = 0;
  ChainLink link;
  std::string event;
  std::string id;
  int64_t timestamp = 0;
  std::string command;
  std::string cwd;
  std::string reason;
  std::string approval;
  std::vector<std::string> programs;
  std::optional<int64_t> exit_code;
  bool timed_out = false;
  std::optional<double> duration_ms;
  bool allowed = false;
  bool cut = false;
  std::string isolation;
  std::string image;
  std::string rule;
  std::string parent;
  std::string method;
  std::string url;
  std::string collector;
  std::optional<Changes> changes;
  std::vector<std::string> started;
  std::string host;
  std::string user;
  std::string session;
  std::string policy;
  std::string workspace;
  std::vector<AuditedBind> binds;
  std::vector<std::string> copies;

  // Whether the entry is about something that a running command did.
  [[nodiscard]] bool is_decision() const {
    return event == "http" || event == "read" || event == "tool" || event == "write" || event == "tcp" ||
           event == "sign";
  }

  // An entry leaves `workspace` out if that is its `cwd`.
  [[nodiscard]] const std::string& workspace_or_cwd() const { return workspace.empty() ? cwd : workspace; }
  // Whether it lists what a shell's background jobs changed between two calls.
  [[nodiscard]] bool is_of_background_jobs() const { return event == "end" && !parent.empty() && !exit_code; }
  // An `end` with the same id follows, unless the writer died first.
  [[nodiscard]] bool is_start() const { return event == "start" || (event == "tool" && allowed); }
};

// `line` is without its newline. JSON that is nested more than 64 deep is foreign.
Record ParseRecord(std::string_view line);

}  // namespace shell_execute::audit
