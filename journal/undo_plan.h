#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "api/history.h"
#include "journal/trees.h"
#include "journal/versions.h"

namespace shell_execute::journal {

// How the names begin under which undo writes a file, or sets one aside while it moves things.
inline constexpr std::string_view kUndoTemporaryPrefix = ".shell-execute-undo-";

// What is left to do to take one PathChange back.
struct UndoStep {
  PathChange change;
  std::string now;                        // Where the file is before the undo.
  PathState seen;                         // What is there.
  std::optional<std::string> git_folder;  // The one that it is in.

  bool leaves = false;    // It is removed from `now`, or moved away.
  bool arrives = false;   // It is made at `change.from`, or moved there.
  bool rewrites = false;  // It gets its old content.
  bool sets_mode = false;
  bool goes_last = false;  // A git object, which the references need until they are restored.

  std::optional<UndoSkip> skip;
  std::vector<UndoStep*> dependents;  // They are skipped if this is.

  [[nodiscard]] bool is_due() const { return !skip && (leaves || arrives || rewrites || sets_mode); }
};

// Compares an entry's changes with the trees as they are now, and decides what to do about each. It changes
// nothing. Make it as the entry's user.
class UndoPlan {
 public:
  using Key = std::pair<uint32_t, std::string>;  // The tree, and a path in it.
  using Index = std::map<Key, UndoStep*>;        // So a folder comes before what is in it.

  struct Inputs {
    const std::vector<JournaledTree>& tree_list;
    Trees& trees;
    const Versions& versions;
    int entry_folder = -1;
    int64_t started_ns = 0;
  };

  UndoPlan(const Inputs& inputs, std::vector<PathChange> changes);
  UndoPlan(const UndoPlan&) = delete;
  UndoPlan& operator=(const UndoPlan&) = delete;

  // Also skips all that depends on the step.
  void Skip(UndoStep& step, UndoSkip::Reason reason, std::string message);
  // Sorted. A git folder appears once.
  [[nodiscard]] std::vector<UndoSkip> Skipped() const;

  [[nodiscard]] std::deque<UndoStep>& steps() { return steps_; }
  [[nodiscard]] const Index& by_origin() const { return by_origin_; }  // Those that existed before.
  [[nodiscard]] const Index& leaving() const { return leaving_; }      // By `now`.
  [[nodiscard]] const Inputs& inputs() const { return inputs_; }
  [[nodiscard]] std::string AsSeen(uint32_t tree, std::string_view path) const;

 private:
  Status LookAtEnd(UndoStep& step);
  Status LookAtOrigin(UndoStep& step);
  Status LookInside(UndoStep& folder);
  void KeepGitConsistent(const Key& git_folder, const std::vector<UndoStep*>& steps);
  void KeepIndexWithHead(UndoStep& index);
  bool WasUsedSince(const Key& git_folder);
  [[nodiscard]] bool WasWrittenSince(const Place& place) const;
  [[nodiscard]] bool IsAsBefore(const Place& place, const PathChange& change) const;
  void Need(UndoStep& step, UndoStep& needed);

  const Inputs inputs_;
  std::deque<UndoStep> steps_;
  Index by_origin_;
  Index by_end_;  // Those that the command left, by the path that it left them at.
  Index by_now_;  // Those of them that are still there, changed or not.
  Index leaving_;
};

}  // namespace shell_execute::journal
