#include "journal/net_changes.h"

#include <algorithm>
#include <deque>
#include <set>
#include <thread>

#include "base/paths.h"
#include "base/text.h"
#include "base/wire.h"
#include "journal/digest.h"
#include "journal/git_folders.h"
#include "journal/log/content.h"

namespace shell_execute::journal {

namespace {

constexpr size_t kMaxListedPaths = 1000;
constexpr size_t kMaxListedBytes = 64 << 10;
// How much one entry's end reads, to find files that were rewritten with the same bytes, and to hash new
// ones.
constexpr uint64_t kCompareBudget = 16 << 20;
constexpr uint64_t kHashBudget = 1 << 20;
constexpr int64_t kSecond = 1'000'000'000;

bool StaysInTree(std::string_view path) {
  const std::string slashed = "/" + std::string(path) + "/";
  return path.empty() || !(HasText(slashed, "//") || HasText(slashed, "/./") || HasText(slashed, "/../") ||
                           HasText(path, {"\0", 1}));
}

// The log may end in a torn record, and the entry's user could have written anything.
bool TakeRecord(std::string_view& bytes, LogRecord& record) {
  return wire::Take(bytes, record) && record.kind <= LogRecord::Kind::kExchange && StaysInTree(record.path) &&
         StaysInTree(record.to) &&
         (record.kind == LogRecord::Kind::kBefore || (!record.path.empty() && !record.to.empty()));
}

int64_t ChangeTimeOf(const struct stat& status) {
  return status.st_ctim.tv_sec * kSecond + status.st_ctim.tv_nsec;
}

// Follows each file that the log names from its first path to its last.
class LogReplay {
 public:
  struct File : PathChange {
    bool has_before = false;    // The second side of an exchange has no record of its state.
    bool is_described = false;  // By a kBefore.
  };

  void Add(const LogRecord& record) {
    File& file = At(record.tree, record.path);
    // A kBefore knows better than an earlier move, since the file may have been written through another name.
    if (!file.has_before || (record.kind == LogRecord::Kind::kBefore && !file.is_described))
      file.before = record.state;
    file.has_before = true;
    if (record.kind == LogRecord::Kind::kBefore) {
      file.is_described = true;
      if (file.content == 0 && S_ISREG(file.before.mode)) file.content = record.content;
      return;
    }
    if (record.kind == LogRecord::Kind::kExchange) At(record.tree, record.to).moved = true;
    file.moved = any_moved_ = true;
    present_.Follow(record);
  }

  // What was moved and moved back has not moved, unless the folder around it is another one now.
  void CancelRoundTrips() {
    for (const auto& [key, file] : present_.values()) {
      if (!file->moved || file->from != key.second) continue;
      file->moved = false;
      for (std::string above = FolderAbove(key.second); !above.empty(); above = FolderAbove(above)) {
        const File* folder = Find(key.first, above);
        if (folder != nullptr && (folder->moved || !S_ISDIR(folder->before.mode))) file->moved = true;
      }
    }
  }

  std::deque<File>& files() { return files_; }
  // Those that no move has replaced, by their last path.
  PathTracker<File*>::Map& present() { return present_.values(); }

 private:
  File* Find(uint32_t tree, const std::string& path) {
    const auto found = present_.values().find({tree, path});
    return found == present_.values().end() ? nullptr : found->second;
  }

  File& At(uint32_t tree, const std::string& path) {
    File*& file = present_.values()[{tree, path}];
    if (file != nullptr) return *file;
    file = &files_.emplace_back(File{{.tree = tree, .from = path}});
    for (std::string above = FolderAbove(path); any_moved_ && !above.empty(); above = FolderAbove(above)) {
      if (const File* folder = Find(tree, above)) {
        file->from = folder->from + path.substr(above.size());
        break;
      }
    }
    return *file;
  }

  std::deque<File> files_;
  PathTracker<File*> present_;
  bool any_moved_ = false;
};

// Notes how the command left each file.
class EndReader {
 public:
  explicit EndReader(const EndedLog& log) : log_(log) {}

  void Read(LogReplay::File& file, const Place& place) {
    file.after = place.state();
    if (!file.has_before) file.before = file.after;
    if (!place.status || S_ISDIR(file.after.mode)) return;
    file.changed_since = log_.interrupted_ns && ChangeTimeOf(*place.status) > *log_.interrupted_ns;
    if (!S_ISREG(file.after.mode)) return;
    if (file.content != 0 && HasOldBytes(file, place)) {
      file.content = 0;
    } else if (MayBeGitIndex(file.to) || IsRacy(file.after)) {
      file.digest = DigestOf(place.folder, place.name, file.to);
    }
  }

  // Past the budget for hashing, it is cheaper to wait until no later write can get the same time.
  void WaitIfNeeded() const {
    for (int tries = 0; tries < 20 && NowNanoseconds(CLOCK_REALTIME_COARSE) <= unhashed_ns_; ++tries)
      std::this_thread::sleep_for(Milliseconds(1));
  }

 private:
  bool HasOldBytes(const PathChange& file, const Place& place) {
    if (file.before.size != file.after.size) return false;
    // A program can put back a file's mtime, but not its ctime. The margin is for coarse clocks.
    if (FileVersion::Of(file.before) == FileVersion::Of(file.after) &&
        ChangeTimeOf(*place.status) < log_.started_ns - 2 * kSecond)
      return true;
    if (file.after.size > kCompareBudget - compared_) return false;
    compared_ += file.after.size;
    return HaveSameBytes(log_.folder, std::to_string(file.content), place.folder, place.name);
  }

  // Whether an edit from now on could leave the file's size and time as they are, so that it needs a hash.
  bool IsRacy(const PathState& state) {
    const bool has_whole_seconds = state.modified_ns % kSecond == 0;
    const int64_t tick = has_whole_seconds ? 2 * kSecond : 0;
    if (state.size == 0 || state.modified_ns < now_ns_ - tick || state.modified_ns > now_ns_ + kSecond)
      return false;
    if (state.size <= kHashBudget - hashed_) {
      hashed_ += state.size;
      return true;
    }
    if (!has_whole_seconds) unhashed_ns_ = std::max(unhashed_ns_, state.modified_ns);
    return has_whole_seconds;
  }

  const EndedLog& log_;
  const int64_t now_ns_ = NowNanoseconds(CLOCK_REALTIME_COARSE);
  uint64_t compared_ = 0;
  uint64_t hashed_ = 0;
  int64_t unhashed_ns_ = 0;
};

void AddNetChange(PathChange file, NetChanges& net) {
  const PathState& before = file.before;
  const PathState& after = file.after;
  if (!before.exists() || !after.exists()) {
    file.moved = false;
    if (before.exists() || after.exists()) net.changes.push_back(std::move(file));
    return;
  }
  if (S_ISDIR(before.mode) != S_ISDIR(after.mode)) {
    net.changes.push_back({.tree = file.tree, .from = file.from, .before = before, .content = file.content});
    file.before = {};
    file.content = 0;
    AddNetChange(std::move(file), net);
    return;
  }
  const bool has_same_content = (before.mode & S_IFMT) == (after.mode & S_IFMT) && file.content == 0 &&
                                before.link_target == after.link_target;
  if (has_same_content && !file.changed_since && FileVersion::Of(before) != FileVersion::Of(after))
    net.aliases.push_back({FileVersion::Of(after), FileVersion::Of(before)});
  if (file.moved || !has_same_content || before.mode != after.mode) net.changes.push_back(std::move(file));
}

}  // namespace

NetChanges FindNetChanges(const EndedLog& log, Trees& trees) {
  LogReplay replay;
  std::set<uint64_t> unneeded;
  std::string_view rest = log.bytes;
  for (LogRecord record; TakeRecord(rest, record);) {
    if (log.interrupted_ns && rest.empty() && record.kind != LogRecord::Kind::kBefore) {
      // The writer may have died before it made its last move.
      const Result<Place> source = trees.Find(record.tree, record.path);
      if (source.ok() && source->status && source->status->st_ino == record.state.inode) break;
    }
    if (record.content != 0) unneeded.insert(record.content);
    replay.Add(record);
  }
  replay.CancelRoundTrips();

  EndReader reader(log);
  for (const auto& [key, file] : replay.present()) {
    file->to = key.second;
    if (const Result<Place> place = trees.Find(key.first, key.second); place.ok()) reader.Read(*file, *place);
  }
  reader.WaitIfNeeded();

  NetChanges net;
  for (LogReplay::File& file : replay.files()) AddNetChange(std::move(file), net);
  // Otherwise a mere `git status` would be the last command that changed anything.
  if (net.changes.size() == 1) {
    const PathChange& only = net.changes.front();
    if (MayBeGitIndex(only.to) && !only.moved && !only.digest.empty() &&
        only.digest == DigestOf(log.folder, std::to_string(only.content), only.to))
      net.changes.clear();
  }

  for (const PathChange& change : net.changes) {
    if (unneeded.erase(change.content) > 0) net.content_bytes += std::max(change.before.size, kBlockSize);
  }
  net.unneeded_content.assign(unneeded.begin(), unneeded.end());
  return net;
}

Changes ListChanges(const std::vector<PathChange>& changes, const std::vector<JournaledTree>& trees) {
  enum Event : uint8_t { kNone = 0, kAppeared = 1, kVanished = 2 };
  std::map<std::string, int> events;
  const auto note = [&](uint32_t tree, std::string_view path, Event event) {
    if (tree >= trees.size()) return;
    const std::string_view listed = NamedGitFolder(trees[tree], path).value_or(path);
    events[JoinPath(trees[tree].target, listed)] |= listed == path ? event : kNone;
  };
  for (const PathChange& change : changes) {
    const bool stayed = change.before.exists() && change.after.exists() && !change.moved;
    if (change.before.exists() && !stayed) note(change.tree, change.from, kVanished);
    if (change.after.exists()) note(change.tree, change.to, stayed ? kNone : kAppeared);
  }

  Changes listed;
  std::map<const void*, size_t> bytes;
  for (const auto& [path, event] : events) {
    std::vector<std::string>& list = event == kAppeared   ? listed.added
                                     : event == kVanished ? listed.deleted
                                                          : listed.changed;
    if (list.size() < kMaxListedPaths && (bytes[&list] += path.size()) <= kMaxListedBytes) {
      list.push_back(path);
    } else {
      listed.truncated = true;
    }
  }
  return listed;
}

}  // namespace shell_execute::journal
