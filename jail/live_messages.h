#pragma once

// A live shell is one bash that stays in its sandbox and runs line after line. The driver (jail/driver/) is
// loaded into that bash and takes the lines straight from the caller. PID 1 is told of a line only if it
// starts a process, fails or takes long.
//
//   caller -> sandbox   a SandboxRequest with `goes_live`; then WatchRequests
//   sandbox -> caller   SandboxEvent
//   driver -> caller    DriverHello, with a listening socket
//   driver -> caller    DriverReport, on a new connection each time
//   caller -> driver    DriverRequest, on that connection, which both then close
//
// So while a line runs, bash has no descriptor of ours that the line could close, read or write to. A report
// counts only if the kernel says that bash itself has connected, and if it has the request's token.

#include <csignal>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "jail/messages.h"

namespace shell_execute::jail {

// Makes bash drop the rest of its line.
inline int InterruptSignal() { return SIGRTMAX; }

// A tag says which line started a process, even if the process has become an orphan. Tags rise with each
// line, and with each child of bash within a line. A timeout kills every process whose tag is that of the
// line or later.
inline constexpr uint64_t kTagsOfALine = 1 << 24;

// The tag is kept in the hard RLIMIT_LOCKS, which children inherit and Linux no longer enforces. A later tag
// is a lower limit, and no process of a sandbox can raise a hard limit, so none can pass for an earlier
// line's.
constexpr uint64_t LimitForTag(uint64_t tag) { return ~tag; }
constexpr uint64_t TagInLimit(uint64_t limit) { return ~limit; }

// The driver needs this many descriptors to receive a request.
inline constexpr uint64_t kLeastOpenFiles = 5;

// In the landlock tier the driver asks the sandbox's syscall broker for its sockets, with
// socket(kDriverFamily, kind, 0).
inline constexpr int kDriverFamily = 0x5e11;
inline constexpr int kDriverListener = 1;
inline constexpr int kDriverConnection = 2;  // To the last listener.

// The most bytes of variables, and separately of functions, in a ShellView. The rest are left out.
inline constexpr size_t kMostViewBytes = 8 << 20;

// The most bytes that are kept of what background jobs print after their lines have ended.
inline constexpr size_t kMostJobOutput = 64 << 10;

struct ShellVariable {
  std::string name;
  std::string value;
  bool exported = false;

  auto Fields() { return std::tie(name, value, exported); }
};

struct ShellFunction {
  std::string name;
  std::string text;  // Its definition, as `declare -f` prints it.
  bool exported = false;
  bool readonly = false;

  auto Fields() { return std::tie(name, text, exported, readonly); }
};

// The state that earlier lines have left in a shell.
struct ShellView {
  std::string folder;                    // As bash names it, which may be through links.
  std::string real_folder;               // Without links. Empty if the folder has been removed.
  std::vector<ShellVariable> variables;  // Those that differ from a fresh shell's, without arrays.
  std::vector<ShellFunction> functions;
  std::vector<std::string> traps;
  std::vector<std::string> unset;  // The variables of a fresh shell that have been unset.
  int32_t umask = -1;              // Negative if unknown.
  bool extglob = false;
  bool posix = false;
  bool has_exit_trap = false;  // One of `traps` runs when bash exits.

  auto Fields() {
    return std::tie(folder, real_folder, variables, functions, traps, unset, umask, extglob, posix,
                    has_exit_trap);
  }
};

struct DriverHello {
  auto Fields() { return std::tie(); }
};

struct DriverRequest {
  enum class Kind : uint8_t {
    kRun,          // Runs `text`. Comes with its streams, unless it reuses those of the last line.
    kGet,          // Reads the variable that `text` names.
    kSet,          // Sets the first variable of `view`.
    kRestore,      // Restores as much of `view` as it can.
    kDropHooks,    // Removes every trap, and the function that `text` names.
    kForgetEnded,  // Clears killed jobs, which bash would report during the next line.
  };

  Kind kind = Kind::kRun;
  std::string token;
  std::string text;
  ShellView view;

  int32_t last_status = 0;  // For `$?`.
  uint64_t first_tag = 0;
  uint64_t max_depth = 0;
  uint64_t max_jobs = 0;
  bool has_shims = false;

  auto Fields() {
    return std::tie(kind, token, text, view, last_status, first_tag, max_depth, max_jobs, has_shims);
  }
};

struct DriverReport {
  std::string token;
  int32_t status = 0;  // The exit status. For kGet and kSet, 1 if the variable is unset or cannot be set.
  std::string value;
  bool leaving = false;  // Bash is about to exit.
  bool forked = false;
  bool kept_streams = false;  // Nothing else has the line's pipes, so they can serve the next.
  uint64_t excess_tag = 0;    // If set, the first tag of the job that exceeded `max_jobs`.
  std::string view;           // An encoded ShellView, if it has changed.

  auto Fields() { return std::tie(token, status, value, leaving, forked, kept_streams, excess_tag, view); }
};

// From the caller to the PID 1 of a live shell.
struct WatchRequest {
  enum class Kind : uint8_t {
    kStartShell,  // Comes with the driver's file, a pipe for errors, and a socket for the DriverHello.
    kKillShell,
    // A line is running, with `timeout_ms` left and tags from `first_tag`. Comes with the driver's listener.
    kWatch,
    kAddTime,             // Moves that line's deadline by `timeout_ms`.
    kStop,                // Stops that line with `signal`.
    kAwaitSubstitutions,  // Bash has left the line with tags from `first_tag`.
    // The line is over. Kills from `first_tag`, if set. Comes with pipes that jobs still write to.
    kSettle,
  };

  Kind kind = Kind::kWatch;
  int64_t timeout_ms = 0;
  uint64_t first_tag = 0;
  int32_t signal = 0;

  auto Fields() { return std::tie(kind, timeout_ms, first_tag, signal); }
};

// From the PID 1 of a live shell to the caller.
struct SandboxEvent {
  enum class Kind : uint8_t {
    kSettled,             // The answer to kSettle.
    kSubstitutionsEnded,  // The answer to kAwaitSubstitutions.
    kShellEnded,          // With its exit code or signal, or the failure to start it.
    kWhileIdle,           // A limit or a replaced file affected background jobs between two lines.
  };

  Kind kind = Kind::kSettled;
  Outcome outcome;

  // The rest is for kSettled.
  std::string job_output;  // The end of what has come through the jobs' pipes since the last kSettled.
  uint64_t job_output_dropped = 0;
  bool has_job_pipes = false;     // More may come.
  bool killed_processes = false;  // The request's `first_tag` matched some.

  auto Fields() {
    return std::tie(kind, outcome, job_output, job_output_dropped, has_job_pipes, killed_processes);
  }
};

}  // namespace shell_execute::jail
