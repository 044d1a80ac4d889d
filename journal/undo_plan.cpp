#include "journal/undo_plan.h"

#include <fcntl.h>

#include <algorithm>
#include <ranges>

#include "base/paths.h"
#include "base/utf8.h"
#include "copies/open_writers.h"
#include "journal/digest.h"
#include "journal/git_folders.h"
#include "journal/log/content.h"

namespace shell_execute::journal {

namespace {

using Reason = UndoSkip::Reason;

UndoStep* StepAt(const UndoPlan::Index& index, uint32_t tree, const std::string& path) {
  const auto found = index.find({tree, path});
  return found == index.end() ? nullptr : found->second;
}

// The nearest folder above `path` that the command moved or deleted.
UndoStep* DisplacedFolderAbove(const UndoPlan::Index& index, uint32_t tree, const std::string& path) {
  for (std::string above = FolderAbove(path); !above.empty(); above = FolderAbove(above)) {
    UndoStep* folder = StepAt(index, tree, above);
    if (folder != nullptr && (folder->change.moved || !folder->change.after.exists())) return folder;
  }
  return nullptr;
}

const std::string& PathOfStep(const UndoStep& step) {
  return step.change.after.exists() ? step.change.to : step.change.from;
}

}  // namespace

UndoPlan::UndoPlan(const Inputs& inputs, std::vector<PathChange> changes) : inputs_(inputs) {
  inputs_.trees.Forget();
  std::map<Key, std::vector<UndoStep*>> git_folders;
  GitFolderFinder finder(inputs_.tree_list, inputs_.trees);
  for (PathChange& given : changes) {
    UndoStep& step = steps_.emplace_back(UndoStep{.change = std::move(given)});
    const PathChange& change = step.change;
    if (change.before.exists()) by_origin_[{change.tree, change.from}] = &step;
    if (change.after.exists()) by_end_[{change.tree, change.to}] = &step;
    if (change.before.exists()) step.git_folder = finder.FolderOf(change.tree, change.from);
    if (!step.git_folder) step.git_folder = finder.FolderOf(change.tree, PathOfStep(step));
    if (step.git_folder) git_folders[{change.tree, *step.git_folder}].push_back(&step);
  }
  const auto look = [this](const Index& index, Status (UndoPlan::*at)(UndoStep&)) {
    for (const auto& [key, step] : index) {
      if (const Status looked = (this->*at)(*step); !looked.ok())
        Skip(*step, Reason::kFailed, looked.error().message);
    }
  };
  look(by_end_, &UndoPlan::LookAtEnd);
  look(by_origin_, &UndoPlan::LookAtOrigin);
  look(leaving_, &UndoPlan::LookInside);
  for (const auto& [git_folder, steps] : git_folders) KeepGitConsistent(git_folder, steps);
}

// Finds what the command left, and checks that it is still so.
Status UndoPlan::LookAtEnd(UndoStep& step) {
  const PathChange& change = step.change;
  const Versions& versions = inputs_.versions;
  step.now = change.to;
  if (UndoStep* folder = DisplacedFolderAbove(by_end_, change.tree, change.to)) {
    step.now = folder->now + change.to.substr(folder->change.to.size());
    Need(step, *folder);
  }
  ASSIGN_OR_RETURN(Place place, inputs_.trees.Find(change.tree, step.now));
  bool is_as_left = versions.IsAsLeft(place, change);
  bool is_home = !change.moved;
  if (change.moved && !is_as_left) {
    // An earlier undo, or a person, may have moved it back.
    place.holder.reset();
    ASSIGN_OR_RETURN(const Place origin, inputs_.trees.Find(change.tree, change.from));
    is_as_left = versions.IsAsLeft(origin, change);
    is_home = is_as_left || (IsAsBefore(origin, change) && versions.IsSame(origin.state(), change.before));
    if (is_home) step.now = change.from;
    ASSIGN_OR_RETURN(place, inputs_.trees.Find(change.tree, step.now));
  }
  step.seen = place.state();

  if (!change.before.exists()) {
    const UndoStep* older = StepAt(by_origin_, change.tree, step.now);
    const bool older_is_back = older != nullptr && versions.IsSame(step.seen, older->change.before) &&
                               !versions.IsSame(step.seen, change.after);
    // The file may have moved with its folder, and would come back with that.
    const UndoStep* folder = StepAt(by_end_, change.tree, FolderAbove(change.to));
    if (place.folder < 0 && (folder == nullptr || folder->change.before.exists()))
      Skip(step, Reason::kChanged, "the folder that held it has been moved or removed since");
    if (!step.seen.exists() || older_is_back) return Ok();
    is_as_left = (is_as_left && step.seen.mode == change.after.mode) ||
                 (S_ISREG(step.seen.mode) && BaseName(step.now).starts_with(kUndoTemporaryPrefix));
  } else if (is_home && IsAsBefore(place, change) && step.seen.mode == change.before.mode) {
    return Ok();
  } else if (!change.moved && S_ISDIR(step.seen.mode) && step.seen.mode != change.after.mode) {
    is_as_left = false;
  }
  if (step.seen.exists()) by_now_[{change.tree, step.now}] = &step;
  if (!is_as_left) {
    Skip(step, Reason::kChanged, step.seen.exists() ? "it has changed since" : "it has been removed since");
    return Ok();
  }

  const bool loses_content = S_ISREG(step.seen.mode) && (!S_ISREG(change.before.mode) || change.content != 0);
  if (loses_content && copies::IsOpenForWriting(OpenAsOwner(place.folder, place.name, O_RDONLY).get())) {
    Skip(step, Reason::kChanged, "a program has it open for writing; end that, and undo again");
    return Ok();
  }

  step.leaves = !change.before.exists() || !is_home;
  if (step.leaves) leaving_[{change.tree, step.now}] = &step;
  if (!change.before.exists()) return Ok();
  step.arrives = !is_home;
  step.rewrites = change.content != 0 || (change.before.mode & S_IFMT) != (change.after.mode & S_IFMT) ||
                  change.before.link_target != change.after.link_target;
  step.sets_mode =
      !step.rewrites && change.before.mode != change.after.mode && step.seen.mode == change.after.mode;
  return Ok();
}

// Checks that the old name will be free, and that its folder will be there.
Status UndoPlan::LookAtOrigin(UndoStep& step) {
  const PathChange& change = step.change;
  const bool was_deleted = !change.after.exists();
  if (!was_deleted && !step.arrives) return Ok();
  step.arrives = true;
  std::string slot = change.from;
  if (UndoStep* folder = DisplacedFolderAbove(by_origin_, change.tree, change.from)) {
    Need(step, *folder);
    if (folder->arrives && !folder->change.moved) return Ok();
    slot = folder->now + change.from.substr(folder->change.from.size());
  }
  if (step.skip) return Ok();
  ASSIGN_OR_RETURN(const Place place, inputs_.trees.Find(change.tree, slot));
  UndoStep* occupant = StepAt(by_now_, change.tree, slot);
  if (place.folder < 0) {
    Skip(step, Reason::kChanged, "the folder that held it has been removed or replaced since");
  } else if (occupant != nullptr && (occupant->leaves || occupant->skip)) {
    Need(step, *occupant);
  } else if (was_deleted && IsAsBefore(place, change)) {
    step.arrives = false;
    step.now = slot;
  } else if (place.status) {
    Skip(step, Reason::kChanged,
         was_deleted
             ? "another file has taken its name since"
             : "another file has since taken its old name, " + Quoted(AsSeen(change.tree, change.from)));
  }
  return Ok();
}

// A folder that the command made can go only if all that is in it goes.
Status UndoPlan::LookInside(UndoStep& folder) {
  if (folder.arrives || folder.skip || !S_ISDIR(folder.seen.mode)) return Ok();
  ASSIGN_OR_RETURN(const std::vector<std::string> names, inputs_.trees.List(folder.change.tree, folder.now));
  for (const std::string& name : names) {
    UndoStep* inside = StepAt(by_now_, folder.change.tree, PathBelow(folder.now, name));
    if (inside != nullptr && (inside->leaves || inside->skip)) {
      Need(folder, *inside);
    } else {
      Skip(folder, Reason::kChanged, "it now holds other files, such as " + Quoted(name));
    }
  }
  return Ok();
}

// A repository's references, index and logs must agree, so they are restored all together or not at all.
// Objects are safe to bring back, and safe to leave. They are removed only if nothing newer can refer to
// them.
void UndoPlan::KeepGitConsistent(const Key& git_folder, const std::vector<UndoStep*>& steps) {
  // New objects go with the rest if their git folder is new or has moved, or if they are in the way.
  const bool is_whole = std::ranges::any_of(steps, [&](const UndoStep* step) {
    const PathChange& change = step->change;
    if (!change.after.exists() || change.before.exists()) return false;
    return change.to == git_folder.second ||
           (IsInGitObjects(git_folder.second, change.to) &&
            (by_origin_.contains({change.tree, change.to}) ||
             DisplacedFolderAbove(by_end_, change.tree, change.to) != nullptr));
  });
  std::vector<UndoStep*> together;
  std::vector<UndoStep*> new_objects;
  for (UndoStep* step : steps) {
    const bool is_object =
        !is_whole &&
        IsInGitObjects(git_folder.second, step->change.before.exists() ? step->change.from : step->change.to);
    if (!is_object) {
      together.push_back(step);
      if (step->is_due() && MayBeGitIndex(step->now)) KeepIndexWithHead(*step);
    } else if (!step->change.before.exists()) {
      new_objects.push_back(step);
    }
  }
  const bool objects_stay =
      !new_objects.empty() &&
      (std::ranges::any_of(new_objects, [](const UndoStep* step) { return step->skip.has_value(); }) ||
       WasUsedSince(git_folder));
  for (UndoStep* object : new_objects) {
    object->goes_last = true;
    if (objects_stay) {
      object->leaves = false;
      object->skip.reset();
    } else if (!together.empty()) {
      Need(*object, *together.front());
    }
  }
  for (UndoStep* step : together) {
    Need(*step, *together.front());
    Need(*together.front(), *step);
  }
  // References must not come back without the objects that they name.
  for (UndoStep* step : steps) {
    if (step->arrives && !together.empty()) Need(*together.front(), *step);
  }
}

// After a later commit, the old index would stage the reverse of what was committed.
void UndoPlan::KeepIndexWithHead(UndoStep& index) {
  const Result<Place> log =
      inputs_.trees.Find(index.change.tree, PathBelow(FolderAbove(index.now), "logs/HEAD"));
  if (log.ok() && log->status && WasWrittenSince(*log)) Skip(index, Reason::kChanged, "HEAD has moved since");
}

// Whether anything but the command has written to the repository since the command began. Objects are left
// out, so this looks at little more than the references.
bool UndoPlan::WasUsedSince(const Key& git_folder) {
  const uint32_t tree = git_folder.first;
  for (std::vector<std::string> folders = {git_folder.second}; !folders.empty();) {
    const std::string folder = std::move(folders.back());
    folders.pop_back();
    const Result<std::vector<std::string>> names = inputs_.trees.List(tree, folder);
    if (!names.ok()) return true;
    for (const std::string& name : *names) {
      const std::string path = PathBelow(folder, name);
      if (IsInGitObjects(git_folder.second, path)) continue;
      const Result<Place> place = inputs_.trees.Find(tree, path);
      if (!place.ok()) return true;
      if (S_ISDIR(place->state().mode)) {
        folders.push_back(path);
      } else if (WasWrittenSince(*place)) {
        return true;
      }
    }
  }
  return false;
}

bool UndoPlan::WasWrittenSince(const Place& place) const {
  if (const UndoStep* own = StepAt(by_now_, place.tree, place.path)) return own->skip.has_value();
  return std::ranges::none_of(inputs_.versions.Of(place.state()), [&](const FileVersion& version) {
    return version.modified_ns < inputs_.started_ns;
  });
}

// A folder's mode is not compared.
bool UndoPlan::IsAsBefore(const Place& place, const PathChange& change) const {
  const PathState state = place.state();
  if (S_ISDIR(change.before.mode)) return S_ISDIR(state.mode);
  if (state.mode != change.before.mode || state.link_target != change.before.link_target) return false;
  if (!S_ISREG(state.mode) || (change.content == 0 && change.after.exists())) return true;
  return state.size == change.before.size &&
         HaveSameBytes(place.folder, place.name, inputs_.entry_folder, std::to_string(change.content));
}

void UndoPlan::Need(UndoStep& step, UndoStep& needed) {
  needed.dependents.push_back(&step);
  if (needed.skip && !step.skip)
    Skip(step, Reason::kDepends, "it depends on " + Quoted(needed.skip->path) + ", which was skipped");
}

void UndoPlan::Skip(UndoStep& step, Reason reason, std::string message) {
  // What is wrong with the path itself says more than what it depends on.
  if (step.skip && step.skip->reason != Reason::kDepends) return;
  step.skip = UndoSkip{AsSeen(step.change.tree, PathOfStep(step)), reason, std::move(message)};
  const std::string cause = "it depends on " + Quoted(step.skip->path) + ", which was skipped";
  for (std::vector<UndoStep*> next = step.dependents; !next.empty();) {
    UndoStep& dependent = *next.back();
    next.pop_back();
    if (dependent.skip) continue;
    dependent.skip = UndoSkip{AsSeen(dependent.change.tree, PathOfStep(dependent)), Reason::kDepends, cause};
    next.insert(next.end(), dependent.dependents.begin(), dependent.dependents.end());
  }
}

std::vector<UndoSkip> UndoPlan::Skipped() const {
  std::map<std::string, UndoSkip> by_path;
  for (const UndoStep& step : steps_) {
    if (!step.skip) continue;
    UndoSkip skip = *step.skip;
    const std::string git_folder = step.git_folder ? AsSeen(step.change.tree, *step.git_folder) : skip.path;
    if (git_folder != skip.path && IsWithin(skip.path, git_folder)) {
      skip.message = Quoted(RelativeTo(skip.path, git_folder)) + ": " + skip.message +
                     ". The repository was left as it is, so that it stays consistent";
      skip.path = git_folder;
    }
    const auto [known, is_first] = by_path.try_emplace(skip.path, skip);
    if (known->second.reason == Reason::kDepends && skip.reason != Reason::kDepends) known->second = skip;
  }
  std::vector<UndoSkip> skipped;
  skipped.reserve(by_path.size());
  for (auto& [path, skip] : by_path) skipped.push_back(std::move(skip));
  return skipped;
}

std::string UndoPlan::AsSeen(uint32_t tree, std::string_view path) const {
  return JoinPath(inputs_.tree_list[tree].target, path);
}

}  // namespace shell_execute::journal
