#pragma once

// The results of CopySet's diff and apply. Paths are absolute, as commands see them, and lists are sorted.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/changes.h"
#include "api/schema.h"
#include "base/result.h"

namespace shell_execute::copies {

struct Skipped {
  std::string path;
  std::string reason;
  std::string message;

  static constexpr TypeName kType{"Skipped", "A file that a patch lacks, or that was not applied."};
  void ListFields(auto& field) const {
    static constexpr std::string_view kReasons[] = {"conflict", "protected", "link",  "stale",
                                                    "held",     "failed",    "large", "unreadable"};
    field("path", path);
    field("reason", EnumWord{reason, kReasons});
    field("message", message);
  }
};

struct ChangedRef {
  std::string repository;
  std::string name;
  std::string id;

  static constexpr TypeName kType{"ChangedRef",
                                  "A git branch, tag or stash that was made or moved in a copy."};
  void ListFields(auto& field) const {
    field("repository", repository, "Its work tree, as commands see it.");
    field("name", name);
    field("id", id);
  }
};

struct AppliedRef {
  ChangedRef source;
  std::string ref;
  std::string command;

  static constexpr TypeName kType{"AppliedRef", "A git ref of a copy that is now in the host's repository."};
  void ListFields(auto& field) const {
    source.ListFields(field);
    field("ref", ref, "Its name on the host.");
    field("command", command, "What a person can run there to take it over.");
  }
};

struct Diff {
  std::vector<std::string> added;
  std::vector<std::string> changed;
  std::vector<std::string> deleted;
  std::vector<ChangedRef> refs;

  std::string patch;  // Valid UTF-8, for `git apply` in `root`.
  std::string root;   // The deepest host folder that holds all sources. Empty if a source is unknown.

  // Paths missing from the patch: "large" ones, which can still be applied, and "unreadable" ones.
  std::vector<Skipped> omitted;

  std::map<std::string, std::string>
      digests;  // A digest of each path's new content, and of each .git's refs.

  [[nodiscard]] bool empty() const {
    return added.empty() && changed.empty() && deleted.empty() && refs.empty() && omitted.empty();
  }

  static constexpr TypeName kType{
      "Diff", "How the copies differ from what was copied. Paths are as commands see them."};
  void ListFields(auto& field) const {
    field("added", added);
    field("changed", changed);
    field("deleted", deleted);
    field("patch", patch, "For `git apply` in the host folder `root`.");
    field("root", root);
    field.IfSet("omitted", omitted, "What the patch lacks, because it is `large` or `unreadable`.");
    field.IfSet("refs", refs, "Commits, branches, tags and stashes. The patch lacks them too.");
  }
};

struct Selection {
  std::optional<std::vector<std::string>> paths;  // Unset: all.

  // If set, only the changes in this diff are applied, and a path that has changed again is skipped as
  // "stale". A path that has been applied since the review is not reported.
  const Diff* reviewed = nullptr;
};

struct Applied {
  std::vector<std::string> applied;
  std::vector<Skipped> skipped;
  Changes changes;  // `applied` again, by what became of each path. For the audit log.
  std::vector<AppliedRef> refs;

  static constexpr TypeName kType{"Applied", "Which changes reached the host, and which did not."};
  void ListFields(auto& field) const {
    field("applied", applied);
    field("skipped", skipped);
    field.IfSet("refs", refs);
  }
};

// Whether `apply` must leave a host path alone, which the copy has as a link or not.
using ProtectedNames = std::function<bool(const std::string& path, bool is_link)>;

// Called, as the copy's user, before `apply` changes a host path. If it fails, that path stays as it is.
using BeforeHostChange = std::function<Status(const std::string& path)>;

}  // namespace shell_execute::copies
