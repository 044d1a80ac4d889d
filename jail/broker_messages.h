#pragma once

// What a sandbox's syscall broker and its caller say to each other. The broker makes every change to a file
// on the commands' behalf; the caller decides where old content goes and what is protected. The executor's
// ChangeTracker is the caller's end.
//
//   broker -> caller   a BrokerQuery on the first socket; then caller -> broker, its answer, if it has one
//   caller -> broker   a BrokerControl on the second socket; then broker -> caller, kControlDone on the first
//   broker -> caller   the path of each program that is executed, and a NUL, on a pipe
//   broker -> caller   each Denial's kind, its path and a NUL, on a second pipe

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace shell_execute::jail {

// The paths whose changes the caller wants to be asked about, besides every move of a folder and every new
// symbolic link. Names are in lower case, and match in any case, since a file system may ignore it.
struct WatchList {
  std::vector<std::string> names;    // The last part of a path.
  std::vector<std::string> folders;  // Any part of a path within its tree.
  std::vector<std::string> paths;    // As commands see them, with all that is above and below them.

  auto Fields() { return std::tie(names, folders, paths); }
};

// A change that a command wants to make in one of the plan's trees. Paths are as commands see them, absolute
// and through no link.
struct ProposedChange {
  enum class Kind : uint8_t {
    kWrite,    // Opens `path` for writing, creates it as a file, or truncates it.
    kInstall,  // The command has closed the file that kStage gave it for `path`.
    kMakeFolder,
    kMakeLink,     // A symbolic link to the text `other`.
    kMakeSpecial,  // A FIFO or a socket.
    kHardLink,     // Gives the file `other` the further name `path`. `other` is empty if it has no name yet.
    kMove,         // From `other` to `path`.
    kExchange,     // Swaps `other` and `path`.
    kRemove,
    kSetMode,  // Or an extended attribute, which can hold the mode.
  };

  Kind kind = Kind::kWrite;
  std::string path;
  std::string other;
  uint32_t mode = 0;    // Type and mode of what is written, moved, linked or removed. 0 if it does not exist.
  std::string program;  // The file that the process is running. A command can fake this.

  auto Fields() { return std::tie(kind, path, other, mode, program); }
};

struct ChangeRuling {
  enum class Kind : uint8_t {
    kDeny,
    kAllow,
    // For kWrite: the command gets a file with no name. Once nothing can write to it any more, a kInstall
    // asks whether to put it in place. If it is still open when the entry ends, a copy is asked about.
    kStage,
    // For the kMove of a file: `path` gets a new file with `content`, and `other` is removed. So no
    // descriptor or link that the command holds leads to the file that was checked.
    kReplace,
  };

  Kind kind = Kind::kDeny;
  int32_t error = 0;  // The errno of kDeny. 0 stands for EACCES.
  std::string content;
  // For kStage of a file that is read as soon as its writer has ended: a reader waits until it is in place.
  bool holds_readers = false;

  auto Fields() { return std::tie(kind, error, content, holds_readers); }
};

// Checked content has this name until it takes a file's place. The caller must let no command touch it.
inline constexpr const char* kCheckedCopyName = ".shell-execute-checked";

inline constexpr const char* kGitHookNames =
    " applypatch-msg commit-msg fsmonitor-watchman p4-changelist p4-post-changelist p4-pre-submit "
    "p4-prepare-changelist post-applypatch post-checkout post-commit post-index-change post-merge "
    "post-receive post-rewrite post-update pre-applypatch pre-auto-gc pre-commit pre-merge-commit pre-push "
    "pre-rebase pre-receive prepare-commit-msg proc-receive push-to-checkout reference-transaction "
    "sendemail-validate update ";

enum class BrokerControl : uint8_t {
  kEndEntry,
  kKeepOpenFiles,  // Opens an entry now, and keeps the files that earlier entries left open for writing.
};

struct BrokerQuery {
  enum class Kind : uint8_t {
    kOpenEntry,  // Before the first change in a tree since the last kEndEntry. The answer is an OpenedEntry.
    kReserve,    // Room for `bytes` more. The answer is a uint64_t, which is 0 for a refusal.
    // The answer is a ChangeRuling. A kInstall, or the kMove of a file, comes with the new content, open for
    // reading.
    kCheck,
    kChangeEnded,  // The change that was checked last has been made, or has failed. It has no answer.
    kNotKept,  // The change of `change.path` failed, since its old state could not be kept. It has no answer.
    // Git is looking for the hook `change.path`. In the sandbox that is the file `change.other`, with
    // `change.mode`, or none if that is empty. The answer is a bool: true if the host's git would run the
    // hook and the sandbox's cannot.
    kFindHook,
    kControlDone,  // Has no answer either.
    kUnreadable,   // Nor has this: the program `change.path` can be run but not read, so it can change no
                   // file.
    kJobsEnded,    // Nor has this: an entry is open, and the live shell has no background job.
  };

  Kind kind = Kind::kOpenEntry;
  ProposedChange change;
  uint64_t bytes = 0;
  std::string message;                               // For kNotKept.
  BrokerControl control = BrokerControl::kEndEntry;  // These two are for kControlDone.
  bool has_open_files = false;                       // Some file of an ended entry is still open for writing.

  auto Fields() { return std::tie(kind, change, bytes, message, control, has_open_files); }
};

// If `is_journaled`, it comes with the entry's folder, and then with the first few trees as the host has
// them.
struct OpenedEntry {
  std::string failure;  // If set, no change may be made.
  bool is_journaled = false;
  WatchList watched;

  auto Fields() { return std::tie(failure, is_journaled, watched); }
};

// A call that failed, perhaps because of the sandbox. The caller checks that against the host, and gives a
// hint.
struct Denial {
  enum class Kind : char {
    kCreate = 'c',      // `path` was to be made, or written if it exists.
    kChange = 'w',      // `path` was to be written, moved or removed, so it has to exist.
    kExecute = 'x',     // There is no program at `path`.
    kMultiCall = 'm',   // A multi-call file was to act as the program that has `path` as its name.
    kTrace = 't',       // The program `path` tried to trace a process, and the plan has no `debugging`.
    kTraceShell = 's',  // The program `path` tried to trace a live shell's bash.
    kNamespace = 'n',   // The program `path` tried to make a namespace.
  };

  Kind kind = Kind::kCreate;
  std::string path;  // Absolute, as commands see it.
};

// On the first pipe in place of a path, once it has no room for more.
inline constexpr const char* kMorePrograms = "...";

}  // namespace shell_execute::jail
