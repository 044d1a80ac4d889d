#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "copies/copy.h"
#include "copies/node.h"

namespace shell_execute::copies {

// The folders of a copy's source on the host, for CopyApplier. Paths are those of the copy's tree, and no
// link is followed. A folder that cannot be had is an invalid descriptor, with errno set.
class HostTree {
 public:
  HostTree(const Copy& copy, const std::vector<std::string>& protected_on_host,
           BeforeHostChange before_change);

  Status Open();
  [[nodiscard]] int top() const { return top_.get(); }

  // Call it only for a change that is about to be made: undo takes back whatever happens to the path from
  // then until the apply ends. MakeFolder and RemoveFolder do this themselves.
  Status AnnounceChange(std::string_view path) const;

  // What the host has now in place of a file of the copy.
  [[nodiscard]] Result<TreeNode> FileAt(std::string_view path) const;
  [[nodiscard]] UniqueFd Folder(std::string_view path) const;
  // Like `mkdir -p`, with the modes that the folders have in the copy.
  UniqueFd MakeFolder(std::string_view path);
  // Whether the folder is gone afterwards. Only an empty one is removed.
  [[nodiscard]] bool RemoveFolder(const std::string& path) const;
  // Removes the folders that MakeFolder made, where they have stayed empty.
  void RemoveUnusedFolders();

  [[nodiscard]] bool IsWithinProtected(const std::string& path) const;
  // Also true above a protected file, where a link or a file would redirect or block it.
  [[nodiscard]] bool IsProtected(const std::string& path) const;

 private:
  const Copy& copy_;
  const BeforeHostChange before_change_;
  std::vector<std::string> protected_;  // In lower case, since the host's file system may ignore case.
  UniqueFd top_;
  std::vector<std::string> made_;
};

}  // namespace shell_execute::copies
