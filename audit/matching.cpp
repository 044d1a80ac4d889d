#include "audit/matching.h"

#include <algorithm>

#include "audit/mask.h"
#include "base/path_walk.h"
#include "base/paths.h"
#include "base/text.h"

namespace shell_execute::audit {
namespace {

using PathList = std::vector<std::string>;

// The recorder masks the paths in its lists, so every path is brought to that form before it is compared.
std::string AsLogged(std::string_view folder, std::string_view path) {
  return MaskPath(NormalPath(JoinPath(JoinPath("/", folder), path)));
}

// The places that the entry's commands could change, by both of their names.
PathList PlacesOfEntry(const Record& record) {
  PathList places{AsLogged("/", record.workspace_or_cwd())};
  for (const AuditedBind& bind : record.binds) {
    places.push_back(AsLogged("/", bind.source));
    places.push_back(AsLogged("/", bind.destination));
  }
  return places;
}

// The paths at which the entry's commands saw the file `path`, and `path` itself.
void AddNamesInJail(const std::string& path, const Record& record, PathList& names) {
  names.push_back(path);
  for (const AuditedBind& bind : record.binds) {
    const std::string source = AsLogged("/", bind.source);
    if (IsWithin(source, path)) {
      names.push_back(AsLogged("/", bind.destination));
    } else if (IsWithin(path, source)) {
      names.push_back(AsLogged(bind.destination, RelativeTo(path, source)));
    }
  }
}

bool HoldsAnyOf(const std::string& folder, const PathList& paths) {
  return std::ranges::any_of(paths, [&](const std::string& path) { return IsWithin(path, folder); });
}

bool IsInReach(const Record& record, const PathList& wanted) {
  return std::ranges::any_of(PlacesOfEntry(record), [&](const std::string& place) {
    return HoldsAnyOf(place, wanted) || IsWithinAny(place, wanted);
  });
}

// A direct bind may lie within a copy, so the innermost place decides.
bool IsInCopy(const std::string& path, const Record& record) {
  const auto depth_of = [&](const std::string& place) {
    const std::string logged = AsLogged("/", place);
    return IsWithin(path, logged) ? logged.size() : 0;
  };
  size_t depth = 0;
  for (const std::string& copy : record.copies) depth = std::max(depth, depth_of(copy));
  return depth > 0 && std::ranges::none_of(record.binds, [&](const AuditedBind& bind) {
           return depth_of(bind.destination) > depth;
         });
}

// A git folder is listed without its files, and so is a folder that was moved. A move always deletes a path,
// so without a deletion an added folder is a new one, whose files are listed.
Relevance MatchChanges(const Record& record, const PathList& wanted) {
  const Changes& changes = *record.changes;
  const bool is_apply = record.programs.empty() && record.command.starts_with("apply(");
  Relevance best = Relevance::kNone;
  const std::pair<const PathList*, Relevance> lists[] = {{&changes.added, Relevance::kAdded},
                                                         {&changes.changed, Relevance::kChanged},
                                                         {&changes.deleted, Relevance::kDeleted}};
  for (const auto& [paths, kind] : lists) {
    for (const std::string& path : *paths) {
      if (IsWithinAny(path, wanted) && !is_apply && IsInCopy(path, record)) {
        best = std::max(best, Relevance::kInCopy);
      } else if (IsWithinAny(path, wanted)) {
        best = best <= Relevance::kInCopy || best == kind ? kind : Relevance::kChanged;
      }
      const bool may_sum_up =
          kind != Relevance::kAdded || !changes.deleted.empty() || BaseName(path) == ".git";
      if (may_sum_up && HoldsAnyOf(path, wanted)) best = std::max(best, Relevance::kPerhaps);
    }
  }
  return best;
}

// By what the call names, which is all that there is of a refused call, or of one that the journal missed.
Relevance MatchCall(const Record& record, std::string_view name, const PathList& wanted) {
  const bool is_on_copies = name == "apply" || name == "discard";
  const bool takes_folders =
      !record.changes && (is_on_copies || record.command.ends_with("recursive: true})"));
  const PathList arguments = ArgumentsOfCall(record.command);
  if (arguments.empty())
    return takes_folders && IsInReach(record, wanted) ? Relevance::kPerhaps : Relevance::kNone;
  Relevance best = Relevance::kNone;
  for (const std::string& argument : arguments) {
    const std::string path = AsLogged(record.cwd, argument);
    if (IsWithinAny(path, wanted)) return Relevance::kNamed;
    if (takes_folders && HoldsAnyOf(path, wanted)) best = Relevance::kPerhaps;
  }
  return best;
}

}  // namespace

std::string_view NameOf(Relevance match) {
  constexpr std::string_view kNames[] = {"-",       "-",       "perhaps", "named",  "started",
                                         "in-copy", "changed", "added",   "deleted"};
  return kNames[static_cast<size_t>(match)];
}

Relevance MatchProgram(const Record& record, std::string_view program) {
  const bool is_path = HasText(program, "/");
  const std::string wanted = is_path ? AsLogged(record.cwd, program) : MaskPath(program);
  const auto is_it = [&](const std::string& name) {
    if (!is_path) return name != kMoreStarted && BaseName(name) == wanted;
    return HasText(name, "/") && AsLogged(record.cwd, name) == wanted;
  };
  if (std::ranges::any_of(record.started, is_it)) return Relevance::kStarted;
  if (std::ranges::any_of(record.programs, is_it)) return Relevance::kNamed;
  return Contains(record.started, kMoreStarted) ? Relevance::kPerhaps : Relevance::kNone;
}

FileQuery::FileQuery(const std::string& path, const std::string& folder) : folder_(AsLogged("/", folder)) {
  const std::string whole = JoinPath(folder, path);
  const std::string normal = NormalPath(whole);
  // The last part may be a link that was itself changed, or one through which its target was.
  absolute_ = {AsLogged("/", normal), AsLogged(WalkPath(ParentOf(normal)).end, BaseName(normal)),
               AsLogged("/", WalkPath(whole).end)};
  if (!path.starts_with('/')) in_any_workspace_ = path;
}

void FileQuery::Survey(const Record& record) {
  if (!in_any_workspace_.empty() && !record.cwd.empty() && IsWithinAny(folder_, PlacesOfEntry(record)))
    in_any_workspace_.clear();
}

Relevance FileQuery::MatchOf(const Record& record) const {
  PathList wanted;
  for (const std::string& path : absolute_) AddNamesInJail(path, record, wanted);
  if (!in_any_workspace_.empty()) wanted.push_back(AsLogged(record.workspace_or_cwd(), in_any_workspace_));

  Relevance best = record.changes ? MatchChanges(record, wanted) : Relevance::kNone;
  if (record.changes && record.changes->truncated && IsInReach(record, wanted))
    best = std::max(best, Relevance::kPerhaps);

  const std::string_view name = std::string_view(record.command).substr(0, record.command.find('('));
  if (record.programs.empty() && IsCallOnPaths(name)) return std::max(best, MatchCall(record, name, wanted));
  const bool ran = record.allowed && !record.is_decision() && record.parent.empty() && name != "tool";
  return ran && !record.changes && IsInReach(record, wanted) ? Relevance::kUnrecorded : best;
}

bool IsCallOnPaths(std::string_view name) {
  constexpr std::string_view kCallsOnPaths[] = {"readFile", "writeFile",  "listFiles", "removeFile",
                                                "statFile", "makeFolder", "moveFile",  "read",
                                                "write",    "apply",      "discard"};
  return Contains(kCallsOnPaths, name);
}

std::vector<std::string> ArgumentsOfCall(std::string_view call) {
  const size_t open = call.find('(');
  if (open == std::string_view::npos || !call.ends_with(')')) return {};
  std::string_view list = call.substr(open + 1, call.size() - open - 2);
  if (list.ends_with('}')) list = list.substr(0, list.rfind(", {"));
  if (list.starts_with('[') && list.ends_with(']')) list = list.substr(1, list.size() - 2);
  return ParseRecord(R"({"programs":[)" + std::string(list) + "]}").programs;
}

}  // namespace shell_execute::audit
