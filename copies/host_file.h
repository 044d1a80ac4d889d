#pragma once

// Applies one change to a host file that other programs may be changing too.
//
// The new content is written to a draft beside the file, and the two are swapped atomically. The displaced
// file is then compared with the original: if it is unchanged it is kept aside until the apply ends, and
// otherwise it is swapped back. So the file is always whole, and a concurrent write on the host is never
// lost.

#include <functional>
#include <optional>
#include <string>

#include "base/result.h"
#include "copies/acting_user.h"
#include "copies/changes.h"
#include "copies/manifest.h"
#include "copies/node.h"

namespace shell_execute::copies {

inline constexpr const char* kChangedJustNow = "it was changed on the host just now";

// What HostFile::Settle does with a displaced file that still has the original content.
enum class Settling {
  kCheck,     // Leaves it aside.
  kCommit,    // Removes it.
  kTakeBack,  // Puts it back, or else beside its name.
  kRecover,   // Puts it back, or removes it if its name has been used since. This follows a killed apply.
};

class HostFile {
 public:
  // Both entries point into `pack`; one with no content stands for no file. `token` names the temporary
  // files. The displaced file waits in `aside_folder`, which differs from `folder` only for a deletion.
  HostFile(int folder, int aside_folder, std::string name, const std::string& token,
           const ManifestEntry& original, const ManifestEntry& wanted, int pack);

  // Gives the reason and the message if the file was left as it is. With a `why_held`, it is left even if
  // nothing else speaks against the change. Otherwise call Settle afterwards. `announce` is called once all
  // checks have passed, before anything is written. If it fails, nothing is.
  std::optional<Skipped> Change(User user, const std::string& why_held,
                                const std::function<Status()>& announce);

  // Removes the temporary files, including those of a killed apply. Returns whether the change stays in
  // place. Fails if a displaced host file could not be moved back.
  Result<bool> Settle(Settling how);
  [[nodiscard]] bool HasAside() const;

  // The names of the temporary files.
  [[nodiscard]] const std::string& draft() const { return draft_; }
  [[nodiscard]] const std::string& aside() const { return aside_; }

 private:
  [[nodiscard]] Result<bool> Is(const TreeNode& node, const ManifestEntry& entry) const;
  [[nodiscard]] Result<bool> Holds(const std::string& name, const ManifestEntry& entry) const;
  Result<std::optional<Skipped>> TryChange(User user, const std::string& why_held,
                                           const std::function<Status()>& announce);
  Status CheckRights(const TreeNode& present, User user, struct stat& status) const;
  Status WriteDraft(const TreeNode& present, const struct stat& status) const;
  Status Replace(bool exists) const;
  [[nodiscard]] int FolderFor(const std::string& name) const {
    return name == name_ || name == draft_ ? folder_ : aside_folder_;
  }
  [[nodiscard]] int Rename(const std::string& from, const std::string& to, unsigned flags) const;
  [[nodiscard]] int MoveToFreeName(const std::string& from, const std::string& to) const;

  const int folder_;
  const int aside_folder_;
  const std::string name_;
  const std::string token_;
  const std::string draft_;  // Our new content, possibly incomplete.
  const std::string aside_;  // Our complete new content, or the displaced host file.
  const ManifestEntry original_;
  const ManifestEntry wanted_;
  const int pack_;
};

}  // namespace shell_execute::copies
