#pragma once

// A copy's manifest: the list of what was copied. The content is in a second file, the pack, to which entries
// point.

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/result.h"

namespace shell_execute::copies {

inline constexpr size_t kMaxPathBytes = 4000;
inline constexpr size_t kMaxEntries = 2'000'000;

// A copy of a single file is a tree with one entry, of this name.
inline constexpr const char* kSingleName = "file";
// How the names of our temporary files on the host begin.
inline constexpr std::string_view kTemporaryPrefix = ".shell-execute-apply-";

enum class EntryKind : char { kAbsent = '-', kFile = 'f', kLink = 'l', kFolder = 'd', kSpecial = 's' };

// A file is unchanged as long as this is, because no command can set a ctime.
struct FileFingerprint {
  uint64_t inode = 0;
  uint64_t ctime = 0;
  bool operator==(const FileFingerprint&) const = default;
};

struct ManifestEntry {
  EntryKind kind = EntryKind::kAbsent;
  uint32_t mode = 0;
  uint64_t size = 0;    // Of a file, or of a link's target.
  uint64_t offset = 0;  // In the pack. For the top folder, see Copy::WasApplied.
  int64_t mtime = 0;    // Seconds.
  uint32_t mtime_nanoseconds = 0;
  FileFingerprint fingerprint;  // Of the tree's file when it last matched this entry, or zero.

  [[nodiscard]] bool has_content() const { return kind == EntryKind::kFile || kind == EntryKind::kLink; }
  [[nodiscard]] bool executable() const { return kind == EntryKind::kFile && (mode & S_IXUSR) != 0; }
};

// Fills in every field but the offset.
ManifestEntry EntryOf(const struct stat& status);

// By path from the top of the tree, which is itself "".
using Entries = std::map<std::string, ManifestEntry, std::less<>>;

struct Manifest {
  std::string name;
  bool single_file = false;
  Entries entries;
};

// Whether a file or folder of this name is ignored when looking for changes: `.git`, names that some file
// systems treat as `.git`, and our temporary files.
bool IsUntracked(std::string_view name);

// Paths within a tree. The folder of a name at the top is "".
std::string Below(std::string_view folder, std::string_view name);
std::string_view FolderOf(std::string_view path);
bool IsAtOrBelow(std::string_view path, std::string_view folder);

std::string Serialize(const Manifest& manifest);

// Treats `text` as untrusted: no path in the result leaves the tree or is untracked, and no entry points
// outside the pack.
Result<Manifest> ParseManifest(std::string_view text, uint64_t pack_size);

}  // namespace shell_execute::copies
