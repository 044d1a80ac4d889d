#pragma once

// The entry point of copies/: private copies of host files that commands change in place of the originals,
// until the changes are applied or discarded.

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "copies/changes.h"

namespace shell_execute::copies {

class Copy;

struct CopySpec {
  std::string name;         // Identifies a kept copy: a bind's destination, or "workspace".
  std::string source;       // The real path of a host file or folder. A kept copy needs it only to apply.
  std::string destination;  // Where commands see it.
  bool readonly = false;    // If set, it is never diffed or applied.
};

struct CopyOptions {
  // Where the copies are. It can be moved to another machine, and holds no host path.
  std::string folder;
  std::vector<CopySpec> wanted;

  // The user that commands run as. The copies belong to that user, and hold only what that user can read.
  uint32_t uid = 0;
  uint32_t gid = 0;

  std::function<void(std::string_view)> on_progress;  // Called on the thread that calls Open.

  // Other mount points, as commands see them. Whatever a copy has under one is never listed, applied or
  // discarded. The destinations in `wanted` need not be repeated here.
  std::vector<std::string> covered;

  std::vector<std::string> left_out;  // Real paths of host files to exclude from every copy.

  // Polled from several threads while Open makes a copy. Once it returns true, Open fails with ECANCELED and
  // removes the partial copy.
  std::function<bool()> should_stop;
};

inline bool IsOutOfSpace(const Error& error) { return error.number == ENOSPC || error.number == EDQUOT; }

// The names of the whole copies that are kept in a folder, sorted.
std::vector<std::string> KeptCopies(const std::string& folder);

// An executor's private copies of host files. Safe to call from many threads at once, and while commands
// change the copies.
class CopySet {
 public:
  // Makes the copies that the folder does not have yet.
  static Result<std::unique_ptr<CopySet>> Open(CopyOptions options);
  ~CopySet();

  // The host path to mount for a wanted copy. It stays the same file or folder.
  [[nodiscard]] std::string TreeOf(std::string_view name) const;

  Result<Diff> Changes();
  // Whether Changes() would list anything. It is quicker, since it makes no patch.
  Result<bool> HasChanges();
  // `git` is the path of the host's git. Without it, commits are skipped.
  Result<Applied> Apply(const Selection& selection, const std::vector<std::string>& protected_on_host,
                        const ProtectedNames& protected_names = {}, const std::string& git = "",
                        const BeforeHostChange& before_change = {});
  Status Discard(const std::optional<std::vector<std::string>>& paths);

 private:
  CopySet();

  std::string folder_;
  std::vector<std::unique_ptr<Copy>> copies_;
  std::mutex mutex_;
};

}  // namespace shell_execute::copies
