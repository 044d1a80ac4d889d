#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/changes.h"
#include "api/result.h"
#include "api/schema.h"

namespace shell_execute {

constexpr int kFormatVersion = 1;

// Those from kHttp on are decisions about what a running command does. kWrite is about a protected file, kTcp
// about a connection that is not HTTP, and kSign about a signature by the user's SSH agent.
enum class AuditEvent { kStart, kEnd, kRefused, kHttp, kRead, kTool, kWrite, kTcp, kSign };

enum class Approval {
  kNotRequired,  // "not-required": approval was off.
  kOnce,         // "once": a person or a callback said yes.
  kAlways,       // "always": a person said yes, and saved a rule.
  kSaved,        // "saved": a saved rule said yes.
  kDeclined,     // "declined": the answer was no, or nobody could be asked.
  kNotAsked,     // "not-asked": refused before it came to that.
  kShell,        // "shell": a person allowed something unlisted for as long as the shell or executor lasts.
  kReadOnly,     // "read-only": the saved rule for all commands that only read said yes.
};

std::string_view NameOf(AuditEvent event);
std::string_view NameOf(Approval approval);
bool IsYes(Approval approval);

struct AuditedRequest {
  std::string method;
  std::string url;
  bool allowed = false;
  std::string rule;

  static constexpr TypeName kType{"AuditedRequest", "An HTTP request that a command made."};
  void ListFields(auto& field) const {
    field("method", method, "CONNECT for a tunnel.");
    field("url", url, "Without its query.");
    field("allowed", allowed);
    field.IfSet("rule", rule);
  }
};

// Lets a reader of the log tell which host file a path in an entry stands for.
struct AuditedBind {
  std::string source;
  std::string destination;

  static constexpr TypeName kType{"AuditedBind", "A host path, and where commands see it."};
  void ListFields(auto& field) const {
    field("source", source);
    field("destination", destination);
  }
};

// The last item of `started` if some programs are left out.
inline constexpr std::string_view kMoreStarted = "...";

struct AuditEntry {
  AuditEvent event = AuditEvent::kRefused;
  std::string id;         // The same for the entries of one attempt.
  int64_t timestamp = 0;  // Epoch milliseconds.
  std::string command;
  std::string cwd;
  bool allowed = false;
  std::string reason;  // The refusal's code.
  std::vector<std::string> programs;
  Approval approval = Approval::kNotAsked;
  std::string isolation;
  std::string image;
  std::string rule;
  std::optional<int> exit_code;
  std::optional<bool> timed_out;
  std::optional<double> duration_ms;

  // Of a decision, or of what background jobs did between calls: the id of the attempt that was running, or
  // had run last.
  std::string parent;
  std::string method;  // These two are for kHttp and kTcp.
  std::string url;

  std::vector<AuditedRequest> requests;  // The first of a command's, in what a callback gets.

  // For a kEnd. The recorder masks these two and bounds their size.
  std::optional<Changes> changes;    // Unset if nothing recorded them.
  std::vector<std::string> started;  // Absolute paths, without repeats. May end in kMoreStarted.

  // The recorder fills in the rest.
  std::string host;
  std::string user;
  std::string session;
  std::string policy;
  std::string workspace;  // Only if it is not `cwd`.
  std::vector<AuditedBind> binds;
  std::vector<std::string> copies;  // The workspace and the binds' destinations that are private copies.

  static constexpr TypeName kType{"AuditEntry", "The audit entry that ends a call."};

  // The types describe what a callback gets, which is only the last entry of a call. An audit log
  // (`is_stored`) holds every kind of entry, and has one for each request in place of `requests`.
  void ListFields(auto& field, bool is_stored = false) const {
    static constexpr std::string_view kLastEvents[] = {"end", "refused"};
    static constexpr std::string_view kApprovals[] = {"not-required", "once",     "shell",    "always",
                                                      "saved",        "declined", "not-asked"};
    field("v", kFormatVersion);
    field("event", EnumWord{NameOf(event), kLastEvents});
    if (!is_stored || !id.empty()) field("id", id);
    field("timestamp", timestamp, "Epoch milliseconds.");
    field("command", command, "With secrets masked.");
    field("cwd", cwd);
    field("allowed", allowed);
    field.IfSet("reason", RefusalWord(reason));
    field("programs", programs);
    field("approval", EnumWord{NameOf(approval), kApprovals});
    field.IfSet("isolation", EnumWord{isolation, kIsolationsOfRuns});
    field.IfSet("image", image);
    field.IfSet("rule", rule);
    field.IfSet("exitCode", exit_code);
    field.IfSet("timedOut", timed_out);
    field.IfSet("durationMs", duration_ms);
    field.IfSet("changes", changes);
    field.IfSet("started", started, "The programs that it executed. Ends in \"...\" if some are left out.");
    field.IfSet("host", host);
    field.IfSet("user", user);
    field.IfSet("session", session, "The name of the shell, if it has one.");
    field.IfSet("policy", policy, "The preset's name or the file's path.");
    if (is_stored) {
      field.IfSet("workspace", workspace);
      field.IfSet("binds", binds);
      field.IfSet("copies", copies);
      field.IfSet("parent", parent);
      field.IfSet("method", method);
      field.IfSet("url", url);
    } else {
      field.IfSet("requests", requests, "The first of the command's requests. The audit log has them all.");
    }
  }
};

// Writes an entry as an audit log stores it, into an object that the caller has begun and will end.
void WriteStoredFields(const AuditEntry& entry, JsonWriter& json);

}  // namespace shell_execute
