#include "journal/versions.h"

#include "journal/digest.h"

namespace shell_execute::journal {

void Versions::Add(const std::vector<VersionAlias>& aliases) {
  for (const VersionAlias& alias : aliases) aliases_[alias.version].insert(alias.stands_for);
}

std::set<FileVersion> Versions::Of(const PathState& state) const {
  std::set<FileVersion> all;
  for (std::vector<FileVersion> next = {FileVersion::Of(state)}; !next.empty();) {
    const FileVersion version = next.back();
    next.pop_back();
    const auto older = aliases_.find(version);
    if (all.insert(version).second && older != aliases_.end())
      next.insert(next.end(), older->second.begin(), older->second.end());
  }
  return all;
}

bool Versions::IsAsLeft(const Place& place, const PathChange& change) const {
  const PathState state = place.state();
  const PathState& left = change.after;
  if (S_ISDIR(left.mode)) return S_ISDIR(state.mode) && (!change.moved || IsSame(state, left));
  if (change.changed_since || state.mode != left.mode || state.link_target != left.link_target) return false;
  if (!S_ISREG(left.mode)) return true;

  const auto has_digest = [&] { return change.digest == DigestOf(place.folder, place.name, change.to); };
  if (MayBeGitIndex(change.to) && !change.digest.empty()) return has_digest();
  // Not every file system keeps inode numbers, so they count only where two files may have changed places.
  const bool is_same = IsSame(state, left) || (!change.moved && state.modified_ns == left.modified_ns);
  return is_same && state.size == left.size && (change.digest.empty() || has_digest());
}

}  // namespace shell_execute::journal
