#include "server/logs/indexer.h"

#include <set>
#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/url.h"
#include "server/formats/entries.h"
#include "server/formats/failures.h"
#include "server/formats/otlp_reader.h"
#include "server/logs/index_schema.h"
#include "server/logs/place_id.h"

namespace shell_execute::server {
namespace {

// Enough of a hash to tell entries apart. The index proves nothing, so it need not have more.
constexpr size_t kKeptHashDigits = 16;
constexpr uint64_t kEntriesInTransaction = 20'000;

// Only its start is read. A check of every page would hold up a server with a large index for minutes.
bool IsCurrentIndex(const std::string& path) {
  try {
    SqlStatement version =
        SqlDatabase(path).Prepare("SELECT user_version FROM pragma_user_version, sqlite_schema");
    return version.Step() && version.Int(0) == kIndexVersion;
  } catch (const HttpFailure&) {
    return false;
  }
}

}  // namespace

std::string PrepareIndex(const std::string& folder) {
  std::string path = JoinPath(folder, "index.sqlite");
  if (IsCurrentIndex(path)) return path;
  RemoveTree(folder);
  OrFail(MakeFolders(folder, 0700));
  const std::string version = "PRAGMA user_version = " + std::to_string(kIndexVersion);
  SqlDatabase(path).Execute(
      ("PRAGMA journal_mode = WAL; BEGIN;" + (kIndexTables + version) + "; COMMIT").c_str());
  return path;
}

LogIndexer::LogIndexer(const std::string& index, std::vector<std::string> local_logs,
                       std::string received_log, bool is_clustered)
    : local_logs_(std::move(local_logs)),
      received_log_(std::move(received_log)),
      is_clustered_(is_clustered),
      database_(index) {
  database_.Execute(
      "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768; PRAGMA wal_autocheckpoint = 10000");
}

bool LogIndexer::CatchUp() {
  // An entry is in its local log before it is sent anywhere. By opening the received ones first and reading
  // them last, one that is in both is always taken for local.
  std::vector<std::tuple<std::string, Stamp, audit::LogReader>> changed;
  const auto open_if_changed = [&](const std::string& path) {
    const auto known = read_to_the_end_.find(path);
    if (known != read_to_the_end_.end() && known->second.IsCurrent()) return;
    Stamp stamp(path, Notice::kChange);
    if (Result<audit::LogReader> reader = audit::LogReader::Open(path); reader.ok())
      changed.emplace(changed.begin(), path, std::move(stamp), *std::move(reader));
  };
  open_if_changed(received_log_);
  for (const std::string& path : local_logs_) open_if_changed(path);

  const uint64_t before = entries_read_;
  for (const auto& [path, stamp, reader] : changed) {
    places_.clear();
    senders_.clear();
    database_.Execute("BEGIN");
    try {
      const uint64_t count = ReadLog(path, reader, path != received_log_);
      SaveTotals();
      database_.Execute("COMMIT");
      entries_read_ += count;
      if (count == kEntriesInTransaction) break;
      read_to_the_end_.insert_or_assign(path, stamp);
    } catch (const HttpFailure&) {
      database_.Execute("ROLLBACK");
      throw;
    }
  }
  return entries_read_ != before;
}

// Gives the number of entries that it has read, which is at most a transaction's.
uint64_t LogIndexer::ReadLog(const std::string& path, const audit::LogReader& reader, bool is_local) {
  audit::Checkpoint last;
  int64_t last_entry = 0;
  int64_t rewritten = 0;
  SqlStatement cursor =
      database_.Prepare("SELECT line, offset, size, hash, last_entry, rewritten FROM cursors WHERE log = ?");
  if (cursor.With(path).Step()) {
    const auto number = [&](int column) { return static_cast<uint64_t>(cursor.Int(column)); };
    last = {number(0), number(1), number(2), std::string(cursor.Text(3))};
    last_entry = cursor.Int(4);
    rewritten = cursor.Int(5);
  }

  uint64_t count = 0;
  const audit::Checkpoint start = last;
  const auto add = [&](const audit::LogLine& line) -> Status {
    const audit::Record& record = line.record;
    if (record.event.empty()) return Ok();
    // Cutting a log short leaves its chain whole. Only one who has read it before can tell.
    if (is_local && count == 0 && !start.hash.empty() && record.link.prev != start.hash &&
        record.link.torn.empty())
      rewritten = EpochMilliseconds();
    last = {line.place.line, line.offset, line.text.size(), Sha256Hex(line.text)};
    last_entry = record.timestamp;
    AddEntry(line,
             is_local ? last.hash : std::string(line.text.substr(kReceivedLineStart.size(), kHashDigits)),
             is_local);
    return ++count < kEntriesInTransaction ? Ok() : Error{};
  };
  const Status read = reader.ForEachLine(add, start);
  if (count < kEntriesInTransaction) LogIfFailed("read an audit log", read);
  const auto stored = [](uint64_t number) { return static_cast<int64_t>(number); };
  database_.Prepare("INSERT OR REPLACE INTO cursors VALUES (?, ?, ?, ?, ?, ?, ?)")
      .With(path, stored(last.line), stored(last.offset), stored(last.size), last.hash, last_entry, rewritten)
      .Run();
  return count;
}

void LogIndexer::AddEntry(const audit::LogLine& line, const std::string& whole_hash, bool is_local) {
  const audit::Record& record = line.record;
  const std::string_view hash = std::string_view(whole_hash).substr(0, kKeptHashDigits);
  const std::string_view prev = std::string_view(record.link.prev).substr(0, kKeptHashDigits);
  const int64_t way = is_local ? 1 : 2;
  const bool is_new = add_seen_.With(record.timestamp, hash, prev, way).Run() != 0;
  const bool is_new_this_way = is_new || add_way_.With(record.timestamp, hash, 3 - way).Run() != 0;
  if (is_new_this_way && !is_local) LinkReceived(record, hash, prev);
  if (is_new) AddAttempt(line, is_local);
}

// Entries may arrive in any order, so each can close a gap as well as open one.
void LogIndexer::LinkReceived(const audit::Record& record, std::string_view hash, std::string_view prev) {
  const std::string sender = record.user + "@" + record.host;
  auto& [entries, last_entry] = senders_[sender];
  ++entries;
  last_entry = std::max(last_entry, record.timestamp);
  if (record.link.prev != audit::kFirstPrev && drop_end_.With(prev).Run() == 0)
    add_gap_.With(sender, prev, hash, record.timestamp).Run();
  const int followers = drop_gap_.With(hash).Run();
  if (followers == 0) add_end_.With(hash).Run();
  // Several entries follow this one. The status finds that out from a gap that names it.
  if (followers > 1) add_gap_.With(sender, hash, "", record.timestamp).Run();
}

void LogIndexer::AddAttempt(const audit::LogLine& line, bool is_local) {
  const audit::Record& record = line.record;
  const std::string place = PlaceIdOf(record, is_local || (is_clustered_ && NodeOfSandbox(record.session)));
  std::optional<int64_t> key;
  if (!record.is_start() && find_unpaired_.With(place, record.id).Step()) {
    key = find_unpaired_.Int(0);
    find_unpaired_.With();
    drop_unpaired_.With(place, record.id).Run();
  }
  const bool is_first = !key;
  if (is_first) {
    const int64_t first = FirstKeyAt(record.timestamp);
    key = last_key_.With(first + (1 << kBitsOfOrder)).Step() ? std::max(first, last_key_.Int(0) + 1) : first;
    last_key_.With();
  }
  if (record.is_start()) add_unpaired_.With(place, record.id, *key).Run();
  const bool is_decision = record.is_decision() && !record.parent.empty();
  add_attempt_
      .With(*key, static_cast<int64_t>(OutcomeOfEntry(record)), int64_t{is_local}, int64_t{is_decision},
            place, record.id, line.text)
      .Run();
  AddTerms(record, place, *key, is_first);

  PlaceChange& change = places_[place];
  if (change.last_active == 0) change = {record, is_local};
  change.last_active = std::max(change.last_active, record.timestamp);
  change.attempts += is_first && !is_decision ? 1 : 0;
}

void LogIndexer::AddTerms(const audit::Record& record, const std::string& place, int64_t key, bool is_first) {
  using enum TermKind;
  std::set<std::string> terms;
  const auto add = [&](TermKind kind, std::string_view value) {
    if (!value.empty()) terms.insert(Term(kind, value));
  };
  if (is_first) {
    add(kHost, record.host);
    add(kUser, record.user);
    add(kSession, record.session);
    add(kPlace, place);
    for (const std::string& program : record.programs) add(kProgram, BaseName(program));
    if (record.is_decision()) add(kParent, record.parent);
    add(kUrlHost, HostOfLoggedUrl(record.url));
  }
  if (const AttemptOutcome outcome = OutcomeOfEntry(record);
      outcome != AttemptOutcome::kOk && outcome != AttemptOutcome::kRunning)
    add(kOutcome, kAttemptOutcomes[static_cast<size_t>(outcome)]);
  for (const std::string& program : record.started)
    add(kProgram, program == kMoreStarted ? kAnyName : BaseName(program));
  for (const std::string& path : PathsOfEntry(record)) {
    for (const std::string_view name : Split(path, '/')) add(kFile, name);
  }
  if (record.changes && record.changes->truncated) add(kFile, kAnyName);
  for (const std::string& term : terms) add_term_.With(term, key).Run();
}

void LogIndexer::SaveTotals() {
  SqlStatement save_place = database_.Prepare(
      "INSERT INTO places VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) "
      "ON CONFLICT DO UPDATE SET last_active = max(last_active, ?7), attempts = attempts + ?8");
  for (const auto& [id, change] : places_) {
    const audit::Record& sample = change.sample;
    save_place
        .With(id, int64_t{change.is_local}, sample.host, sample.user, sample.session,
              sample.workspace_or_cwd(), change.last_active, change.attempts)
        .Run();
  }
  SqlStatement save_sender = database_.Prepare(
      "INSERT INTO senders VALUES (?1, ?2, ?3) "
      "ON CONFLICT DO UPDATE SET entries = entries + ?2, last_entry = max(last_entry, ?3)");
  for (const auto& [name, totals] : senders_) save_sender.With(name, totals.first, totals.second).Run();
}

}  // namespace shell_execute::server
