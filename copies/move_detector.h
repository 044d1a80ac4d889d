#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "copies/copy.h"
#include "copies/node.h"

namespace shell_execute::copies {

// Tells ApplyCopies whether the content of a file that would be deleted or overwritten has moved to a file
// that is not applied. Files are compared by their lines, so a move is still found after an edit, or when
// files were split or joined. Content that cannot be read counts as not moved.
class MoveDetector {
 public:
  // Adds a file of the host that `wanted` would replace. Add all of these first.
  void AddReplaced(const Copy& copy, const std::string& path, const ManifestEntry& wanted);
  void AddUnapplied(const Copy& copy, const std::string& path);
  // Adds an applied file that the host has changed or lost since. Only the lines that `on_host` lacks count.
  void AddReverted(const Copy& copy, const std::string& path, const TreeNode& on_host);

  // Whether any replaced file loses enough lines for AddReverted to matter.
  [[nodiscard]] bool HasLosses() const;

  // The unapplied file that the content has moved to, or "". Both paths are as commands see them.
  [[nodiscard]] std::string NewHomeOf(const std::string& replaced) const;

 private:
  struct LineSample {
    std::map<size_t, size_t> lost;  // The sizes, by hash, of the sampled lines that the new content lacks.
    size_t bytes = 0;               // Of all sampled lines.
    bool is_deleted = false;

    // Moving some lines out of a file is an ordinary edit, so a file that stays must have lost more.
    [[nodiscard]] bool IsMove(size_t moved) const {
      return moved != 0 && moved >= bytes / (is_deleted ? 4 : 2);
    }
  };

  std::map<std::string, LineSample> samples_;
  std::vector<std::string> unapplied_;
  // For the hash of each lost line, the number in `unapplied_`, from 1, of a file that has it, or else 0.
  std::unordered_map<size_t, size_t> homes_;
  std::map<std::string, std::string, std::less<>> added_by_name_;
};

}  // namespace shell_execute::copies
