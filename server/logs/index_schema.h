#pragma once

// The SQLite index of the audit logs. The logs are the record, and all of this follows from them, but for
// what it remembers of lines that have since been removed.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

namespace shell_execute::server {

// An index of another version is thrown away and built again from the logs.
inline constexpr int kIndexVersion = 1;

inline constexpr const char* kIndexTables = R"(
  -- How far each log has been read. `rewritten` is when lines that had been read were found to be gone.
  CREATE TABLE cursors (log TEXT PRIMARY KEY, line, offset, size, hash, last_entry, rewritten);

  -- Every entry once. The time comes first, so that new rows lie together. `ways` has a bit for a local log
  -- and one for the received entries.
  CREATE TABLE seen (time, hash, prev, ways, PRIMARY KEY (time, hash)) WITHOUT ROWID;

  -- A start with its end, or an entry that stands alone. `line` is the last of them.
  CREATE TABLE attempts (key INTEGER PRIMARY KEY, outcome, is_local, is_decision, place, id, line);
  CREATE TABLE unpaired (place, id, key, PRIMARY KEY (place, id)) WITHOUT ROWID;

  -- What each attempt can be found by. See Term.
  CREATE TABLE terms (term, key, PRIMARY KEY (term, key)) WITHOUT ROWID;

  CREATE TABLE places (id TEXT PRIMARY KEY, is_local, host, user, session, workspace, last_active, attempts);
  CREATE INDEX places_by_time ON places (last_active);

  -- The loose ends of the chains of received entries: those that nothing follows yet, and those whose
  -- predecessor has not arrived. A chain can pass from one sender's name to another, as when containers
  -- share a log.
  CREATE TABLE senders (name TEXT PRIMARY KEY, entries, last_entry);
  CREATE TABLE chain_ends (hash PRIMARY KEY) WITHOUT ROWID;
  CREATE TABLE chain_gaps (sender, prev, hash, time, PRIMARY KEY (prev, hash)) WITHOUT ROWID;
  CREATE INDEX gaps_by_sender ON chain_gaps (sender, time);
)";

// An attempt's key is the millisecond at which it began, followed by its place among those of that
// millisecond.
inline constexpr int kBitsOfOrder = 20;
inline int64_t FirstKeyAt(int64_t time) {
  return std::clamp<int64_t>(time, 0, int64_t{1} << 42) << kBitsOfOrder;
}
inline int64_t TimeOfKey(int64_t key) { return key >> kBitsOfOrder; }

enum class TermKind : char {
  kHost = 'h',
  kUser = 'u',
  kSession = 's',
  kPlace = 'w',
  kOutcome = 'o',  // Not for the two that most attempts have had: ok and running.
  kProgram = 'p',  // A base name.
  kFile = 'f',     // One name in a path.
  kUrlHost = 'n',
  kParent = 'd',
};

// Stands for any program or file, in an entry whose list of them was cut short.
inline constexpr std::string_view kAnyName = "/";

inline std::string Term(TermKind kind, std::string_view value) {
  return static_cast<char>(kind) + std::string(value);
}

}  // namespace shell_execute::server
