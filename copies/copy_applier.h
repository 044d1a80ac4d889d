#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "copies/apply.h"
#include "copies/host_file.h"
#include "copies/host_tree.h"
#include "copies/scan.h"
#include "copies/scope.h"

namespace shell_execute::copies {

// Writes one copy's changes to the host, in the steps that ApplyCopies takes for all copies together.
//
// The new content is first copied into the pack, where no command can change it, and listed in the journal.
// Each host file that is replaced stays under a temporary name until Finish, so it can be put back with no
// need for disk space. The manifest is updated last. After a crash, the next apply uses the journal to put
// those files back, and finds the other changes already made.
class CopyApplier {
 public:
  // Gives the reason why the host's file at a path must stay as it is, or "" if there is none.
  using WhyHeld = std::function<std::string(const std::string& seen, bool is_deletion)>;

  CopyApplier(Copy& copy, const ApplyRequest& request, Applied& outcome);

  // Writes the added and changed files and imports the refs. If it fails, it has changed no file.
  Status Write();
  // Puts back the host's files that are held, and gives the paths whose new content is thus unapplied.
  std::vector<std::string> TakeBack(const WhyHeld& why_held);
  // Deletes the files that are not held, and makes all changes final.
  Status Finish(const WhyHeld& why_held);

  // Calls `visit` for each file that was applied earlier and is unchanged in the copy, but differs on the
  // host, as it does after an undo. `on_host` is absent if it cannot be read.
  Status ForEachReverted(const std::function<void(const std::string& path, const TreeNode& on_host)>& visit);

  [[nodiscard]] const Copy& copy() const { return copy_; }
  // The changes that are made or still to be made.
  [[nodiscard]] const Entries& pending() const { return pending_; }
  // The added and changed files that were skipped, and those that were not chosen.
  [[nodiscard]] const std::vector<std::string>& skipped_files() const { return skipped_files_; }
  [[nodiscard]] const std::vector<std::string>& unchosen_files() const { return unchosen_files_; }
  [[nodiscard]] bool was_applied_earlier() const { return !applied_earlier_.empty(); }
  // A path whose new content is unapplied and cannot be compared: an unreadable one, or a repository's .git.
  [[nodiscard]] const std::string& opaque_path() const { return opaque_path_; }
  // The .git of a repository with a stash that was skipped.
  [[nodiscard]] const std::string& skipped_stash() const { return skipped_stash_; }

 private:
  void Skip(const std::string& path, std::string reason, std::string message);
  void SkipFile(const std::string& path, std::string reason, std::string message);
  [[nodiscard]] bool HasNewContent(const std::string& path) const;
  Status Choose();
  Status PackChanges();
  Status Recover(const Manifest& interrupted);
  Status WriteFiles();
  void ImportRepositories();
  std::optional<Skipped> ImportRepository(const CopiedRepository& repository);
  void ChangeOne(const std::string& path, const std::string& why_held = "");
  Status Announce(const std::string& path, const HostFile& file) const;
  Result<bool> Settle(const std::string& path, const Manifest& journal, Settling how);
  [[nodiscard]] HostFile FileAt(int folder, int aside_folder, const std::string& path,
                                const Manifest& journal) const;
  [[nodiscard]] bool IsBelowWantedLink(std::string_view path) const;
  Status FinishOnHost(const WhyHeld& why_held);
  void RemoveEmptiedFolders();
  Status CloseJournal(Status done);

  Copy& copy_;
  const ApplyRequest& request_;
  Applied& outcome_;
  const PathScope scope_;
  HostTree host_;
  ScanResult scan_;
  std::vector<std::string> applied_earlier_;  // Those that the copy has not changed since.
  Manifest journal_;
  bool has_journal_ = false;
  uint64_t pack_in_use_ = 0;
  Entries pending_;
  std::set<std::string> made_;  // The paths in `pending_` that are changed on the host.
  std::vector<CopiedRepository> imported_;
  std::vector<std::string> skipped_files_;
  std::vector<std::string> unchosen_files_;
  std::string opaque_path_;
  std::string skipped_stash_;
};

}  // namespace shell_execute::copies
