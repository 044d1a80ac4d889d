#pragma once

// Decides whether an entry is about a given file or program, for `audit show`.

#include <string>
#include <string_view>
#include <vector>

#include "audit/record.h"

namespace shell_execute::audit {

// How an entry bears on what is looked for, from the weakest answer to the strongest.
enum class Relevance {
  kNone,
  kUnrecorded,  // A command ran where it could reach the file, and its entry lists no changes.
  kPerhaps,     // A list is cut short, or has a folder that the file may have been in.
  kNamed,       // The command line names the program, or the call names the file.
  kStarted,
  kInCopy,  // It changed a private copy of the file, and not the file.
  kChanged,
  kAdded,
  kDeleted,
};

std::string_view NameOf(Relevance match);

// `program` is a base name or a path. A relative path starts at the entry's `cwd`.
Relevance MatchProgram(const Record& record, std::string_view program);

// A file or folder to look for, by its path on the host or as commands see it.
class FileQuery {
 public:
  // `folder` is absolute, and is where a relative `path` starts.
  FileQuery(const std::string& path, const std::string& folder);

  // Show it every entry first. If `folder` lies in none of their workspaces and binds, as when the logs come
  // from another machine, a relative path also starts at each entry's workspace.
  void Survey(const Record& record);

  [[nodiscard]] Relevance MatchOf(const Record& record) const;

 private:
  std::string folder_;
  std::vector<std::string> absolute_;  // As given, and with links resolved.
  std::string in_any_workspace_;       // Empty if the path is not to be looked for in that way.
};

// Whether a call of this name, such as readFile, has paths as its arguments.
bool IsCallOnPaths(std::string_view name);

// The paths in a call such as `read("PATH")` or `apply(["PATH"])`, or the name in `tool("NAME")`.
std::vector<std::string> ArgumentsOfCall(std::string_view call);

}  // namespace shell_execute::audit
