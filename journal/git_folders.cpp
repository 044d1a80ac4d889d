#include "journal/git_folders.h"

#include <algorithm>
#include <array>

#include "base/paths.h"
#include "base/text.h"

namespace shell_execute::journal {

std::optional<std::string_view> NamedGitFolder(const JournaledTree& tree, std::string_view path) {
  if (BaseName(tree.target) == ".git" || HasText(tree.target, "/.git/modules/") ||
      HasText(tree.target, "/.git/worktrees/"))
    return path.substr(0, 0);
  for (size_t at = path.find(".git"); at != std::string_view::npos; at = path.find(".git", at + 1)) {
    const size_t end = at + 4;
    if ((at == 0 || path[at - 1] == '/') && (end == path.size() || path[end] == '/'))
      return path.substr(0, end);
  }
  return std::nullopt;
}

bool IsInGitObjects(std::string_view git_folder, std::string_view path) {
  if (!git_folder.empty() && !IsWithin(path, git_folder)) return false;
  const std::string rest = "/" + std::string(path.substr(git_folder.size())) + "/";
  const size_t objects = rest.find("/objects/");
  // A branch may be called "objects".
  return objects != std::string::npos && rest.find("/refs/") > objects;
}

std::optional<std::string> GitFolderFinder::FolderOf(uint32_t tree, const std::string& path) {
  if (const auto named = NamedGitFolder(tree_list_[tree], path)) return std::string(*named);
  for (size_t end = 0; end != std::string::npos; end = path.find('/', end + 1)) {
    if (HoldsRepository(tree, path.substr(0, end))) return path.substr(0, end);
  }
  return std::nullopt;
}

// By the same three names as git.
bool GitFolderFinder::HoldsRepository(uint32_t tree, const std::string& folder) {
  const auto [known, is_new] = known_.try_emplace({tree, folder});
  if (!is_new) return known->second;
  return known->second = std::ranges::all_of(std::array{"HEAD", "objects", "refs"}, [&](const char* name) {
           const Result<Place> place = trees_.Find(tree, PathBelow(folder, name));
           return place.ok() && place->status;
         });
}

}  // namespace shell_execute::journal
