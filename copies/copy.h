#pragma once

// One of a CopySet's copies on disk. It is a folder, named after a hash of the copy's name, that holds:
//   tree/      what commands see; for a single file, tree/file
//   originals  the pack: the original content of every file, concatenated
//   manifest   the original entries, which point into the pack
//   refs       the original refs of its git repositories, if it has any
//   applying   the journal of an apply that is in progress or was killed

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "base/unique_fd.h"
#include "copies/acting_user.h"
#include "copies/copy_set.h"
#include "copies/manifest.h"

namespace shell_execute::copies {

inline constexpr const char* kTreeName = "tree";

// Keeps other processes out of a folder of ours.
class FolderLock {
 public:
  explicit FolderLock(int folder);
  FolderLock(const FolderLock&) = delete;
  ~FolderLock();

 private:
  const UniqueFd folder_;  // Reopened, or a forked process would share the lock.
};

class Copy {
 public:
  // Opens the copy kept in `folder`, or makes it if there is none. `folder` is `options.folder`, opened and
  // locked.
  static Result<std::unique_ptr<Copy>> Open(const CopySpec& wanted, const CopyOptions& options, int folder);

  // The name of the copy that is kept as `stored` in `folder`, if that is one.
  static std::optional<std::string> NameOfKept(int folder, const std::string& stored);

  // Reads the manifest again if another process has replaced it. Call it with home() locked.
  Status Refresh();
  Status SaveManifest();

  // Records `entry` as the original at `path`, or removes it for kAbsent. Adds missing parents and drops
  // children.
  void SetOriginal(const std::string& path, const ManifestEntry& entry);
  // Of kind kAbsent if there is none.
  [[nodiscard]] ManifestEntry OriginalAt(std::string_view path) const;

  // Whether an original is a file or link that an apply wrote to the host, and not one that was copied.
  [[nodiscard]] bool WasApplied(const ManifestEntry& original) const;

  // For the files beside the tree. The error's number is ENOENT if there is none. A write is atomic.
  [[nodiscard]] Result<std::string> ReadOwnFile(const char* name) const;
  Status WriteOwnFile(const char* name, std::string_view text, bool durably) const;

  Status SaveJournal(const Manifest& journal) const;
  [[nodiscard]] Result<std::optional<Manifest>> LoadJournal() const;
  void RemoveJournal() const;

  // Whether this path is excluded from tracking. Its parent folder is assumed to be tracked.
  [[nodiscard]] bool Ignores(std::string_view path) const;

  // A path in the tree, as commands see it and as the host does.
  [[nodiscard]] std::string InJail(std::string_view path) const { return Under(wanted_.destination, path); }
  [[nodiscard]] std::string OnHost(std::string_view path) const { return Under(wanted_.source, path); }

  [[nodiscard]] std::string MountedPath() const;
  [[nodiscard]] const std::string& home_path() const { return home_path_; }
  [[nodiscard]] const CopySpec& wanted() const { return wanted_; }
  [[nodiscard]] User user() const { return user_; }
  [[nodiscard]] int home() const { return home_.get(); }
  [[nodiscard]] int tree() const { return tree_.get(); }
  [[nodiscard]] int pack() const { return pack_.get(); }
  [[nodiscard]] uint64_t pack_size() const;
  [[nodiscard]] bool single_file() const { return manifest_.single_file; }
  [[nodiscard]] Entries& originals() { return manifest_.entries; }
  [[nodiscard]] const Entries& originals() const { return manifest_.entries; }
  [[nodiscard]] const std::vector<std::string>& covered() const { return covered_; }

 private:
  Status Take(const CopyOptions& options, int folder, const std::string& stored);
  Status Reopen();
  Status GiveToUser() const;
  [[nodiscard]] Result<Manifest> Load(const char* name) const;
  [[nodiscard]] FileFingerprint ManifestOnDisk() const;
  [[nodiscard]] std::string Under(const std::string& top, std::string_view path) const;

  CopySpec wanted_;
  User user_;
  std::vector<std::string> covered_;  // Paths in the tree.
  std::string home_path_;
  UniqueFd home_;
  UniqueFd tree_;
  UniqueFd pack_;
  Manifest manifest_;
  FileFingerprint loaded_;
};

}  // namespace shell_execute::copies
