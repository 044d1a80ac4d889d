#include "copies/host_tree.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"

namespace shell_execute::copies {

HostTree::HostTree(const Copy& copy, const std::vector<std::string>& protected_on_host,
                   BeforeHostChange before_change)
    : copy_(copy), before_change_(std::move(before_change)) {
  for (const std::string& path : protected_on_host) protected_.push_back(LowerCase(path));
}

Status HostTree::Open() {
  const std::string& source = copy_.wanted().source;
  if (source.empty()) {
    return Error{"the copy at " + Quoted(copy_.wanted().destination) +
                 " has no source on this machine to apply it to; name one in a bind, or as the workspace"};
  }
  top_ = OpenWithoutLinks(AT_FDCWD, copy_.single_file() ? ParentOf(source) : source, O_PATH | O_DIRECTORY);
  if (top_.valid()) return Ok();
  return errno == ELOOP
             ? Error{"cannot apply to " + Quoted(source) + ": a symbolic link has taken its place", ELOOP}
             : SystemError("cannot apply to " + Quoted(source), errno);
}

Status HostTree::AnnounceChange(std::string_view path) const {
  return before_change_ ? before_change_(copy_.OnHost(path)) : Ok();
}

Result<TreeNode> HostTree::FileAt(std::string_view path) const {
  return TreeNode::OpenBelow(top(), copy_.single_file() ? BaseName(copy_.wanted().source) : path);
}

UniqueFd HostTree::Folder(std::string_view path) const {
  return OpenWithoutLinks(top(), path.empty() ? "." : std::string(path), O_PATH | O_DIRECTORY);
}

UniqueFd HostTree::MakeFolder(std::string_view path) {
  std::vector<std::string_view> missing;
  UniqueFd folder = Folder(path);
  for (; !folder.valid() && errno == ENOENT && !path.empty(); folder = Folder(path = FolderOf(path))) {
    missing.push_back(path);
  }
  for (; folder.valid() && !missing.empty(); missing.pop_back()) {
    struct stat inside {};
    const bool is_in_copy = ::fstat(OpenFolder(copy_.tree(), missing.back()).get(), &inside) == 0;
    const mode_t mode = is_in_copy ? inside.st_mode : copy_.OriginalAt(missing.back()).mode;
    const std::string name(BaseName(missing.back()));
    if (const Status announced = AnnounceChange(missing.back()); !announced.ok()) {
      errno = announced.error().number != 0 ? announced.error().number : EIO;
      return {};
    }
    if (::mkdirat(folder.get(), name.c_str(), (mode & 0775) | S_IRWXU) == 0) {
      made_.emplace_back(missing.back());
    } else if (errno != EEXIST) {
      return {};
    }
    folder = OpenWithoutLinks(folder.get(), name, O_PATH | O_DIRECTORY);
  }
  return folder;
}

bool HostTree::RemoveFolder(const std::string& path) const {
  if (!Folder(path).valid()) return errno == ENOENT;
  if (!AnnounceChange(path).ok()) return false;
  const UniqueFd parent = Folder(FolderOf(path));
  const std::string name(BaseName(path));
  return (parent.valid() && ::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR) == 0) || errno == ENOENT;
}

void HostTree::RemoveUnusedFolders() {
  for (; !made_.empty(); made_.pop_back()) (void)RemoveFolder(made_.back());
}

bool HostTree::IsWithinProtected(const std::string& path) const {
  return IsWithinAny(LowerCase(copy_.OnHost(path)), protected_);
}

bool HostTree::IsProtected(const std::string& path) const {
  const std::string on_host = LowerCase(copy_.OnHost(path));
  return IsWithinProtected(path) ||
         std::ranges::any_of(protected_, [&](const std::string& kept) { return IsWithin(kept, on_host); });
}

}  // namespace shell_execute::copies
