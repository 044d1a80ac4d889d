#pragma once

// Which of a tree's paths belong to a git repository. A git folder is given as a path in the tree, and is ""
// if the tree is one, as it is for a workspace that is a subfolder, a linked worktree or a submodule.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "journal/trees.h"

namespace shell_execute::journal {

// Goes by names alone, so a command cannot make existing files pass for git's.
std::optional<std::string_view> NamedGitFolder(const JournaledTree& tree, std::string_view path);

// Whether `path` is at or below the `objects` of that repository, of its submodules or of Git LFS.
bool IsInGitObjects(std::string_view git_folder, std::string_view path);

// Also finds a git folder of any other name, such as a bare repository, by what it holds now.
class GitFolderFinder {
 public:
  GitFolderFinder(const std::vector<JournaledTree>& tree_list, Trees& trees)
      : tree_list_(tree_list), trees_(trees) {}

  std::optional<std::string> FolderOf(uint32_t tree, const std::string& path);

 private:
  bool HoldsRepository(uint32_t tree, const std::string& folder);

  const std::vector<JournaledTree>& tree_list_;
  Trees& trees_;
  std::map<std::pair<uint32_t, std::string>, bool> known_;
};

}  // namespace shell_execute::journal
