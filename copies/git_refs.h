#pragma once

// Finds the commits, branches, tags and stashes that commands have made in a copy's git repositories, for
// Scan. A copy's .git is untrusted, so git is never run in it: its refs are read here, as plain files.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "copies/copy.h"

namespace shell_execute::copies {

inline constexpr const char* kDotGit = ".git";
inline constexpr std::string_view kBranchPrefix = "refs/heads/";
inline constexpr std::string_view kTagPrefix = "refs/tags/";
inline constexpr std::string_view kStashPrefix = "refs/stash/";

// Object ids by ref name. Each stash is "refs/stash/" and the start of its id. A detached HEAD is "HEAD".
using GitRefs = std::map<std::string, std::string>;

struct CopiedRepository {
  std::string path;        // Of its work tree, within the copy's tree.
  std::string git_folder;  // Within the copy's tree too.
  std::string branch;      // The full name of the branch that is checked out, if there is one.
  GitRefs refs;
  GitRefs changed;    // Those of `refs` that are new or have moved since they were last recorded.
  std::string error;  // Why the refs cannot be read, if they cannot.

  // The path that stands for all its refs when paths are chosen, reviewed or skipped.
  [[nodiscard]] std::string dot_git() const { return Below(path, kDotGit); }
  [[nodiscard]] std::string Digest() const;
};

bool IsObjectId(std::string_view text);
bool IsRefsDigest(std::string_view digest);

// Reads the repository whose work tree is at `path` below `top`, following no link. `top_path` is where git
// saw `top`.
CopiedRepository ReadRepositoryRefs(int top, const std::string& top_path, const std::string& path);

// The repositories with changed refs, among the folders at `paths`.
Result<std::vector<CopiedRepository>> FindChangedRepositories(const Copy& copy,
                                                              const std::vector<std::string>& paths);

// Records the refs of a copy that has just been taken.
Status RecordFirstRefs(const Copy& copy);

// Records these repositories' refs as the originals, so that they no longer count as changes.
Status RecordRefs(const Copy& copy, const std::vector<CopiedRepository>& repositories);

}  // namespace shell_execute::copies
