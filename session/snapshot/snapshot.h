#pragma once

// A session as a zip file:
//   snapshot.json   the format's version, the current folder and the variables
//   rule-history    if rules have remembered anything
//   home/
//   copies/ID/      manifest, originals and tree/

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "session/session_folder.h"

namespace shell_execute::snapshot {

inline constexpr std::string_view kRecordName = "snapshot.json";
inline constexpr size_t kMaxEntryPath = 4000;

struct RestoreLimits {
  uint64_t bytes = 4ULL << 30;  // Unpacked, and of the file itself.
  uint64_t entries = 1'000'000;
};

struct Written {
  uint64_t bytes = 0;  // Unpacked.
  std::vector<std::string> left_out;
  std::set<std::string> with_credentials;  // The project's own git files, which are never filtered.
};

// The caller must hold the session's lock. If one of these fails, what it would replace is unchanged.
Result<Written> Write(const SessionFolder& session, const std::string& file);
Status Restore(const std::string& file, const SessionFolder& session, const RestoreLimits& limits);

enum class AllowedEntry { kNone, kFolder, kFile, kAnything };

// What a snapshot may hold at a relative, normal path.
AllowedEntry AllowedEntryAt(std::string_view path);

}  // namespace shell_execute::snapshot
