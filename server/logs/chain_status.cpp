#include "server/logs/chain_status.h"

#include "audit/rotation.h"
#include "audit/times.h"
#include "audit/verify.h"
#include "base/files.h"

namespace shell_execute::server {
namespace {

// A sender gives each entry's hash, but not the line that was hashed. So an edit shows as a gap if it was
// made before the entry was sent, and as a fork if both versions have arrived.
Json StatusOfSender(const SqlDatabase& index, const std::string& name) {
  constexpr int64_t kTimeAroundFork = Milliseconds(std::chrono::hours(24)).count();
  Json status = {{"name", name}, {"isLocal", false}, {"chain", "whole"}, {"findings", Json::array()}};
  std::map<std::string, int64_t> times_by_prev;
  SqlStatement gaps =
      index.Prepare("SELECT prev, time FROM chain_gaps WHERE sender = ? ORDER BY time LIMIT 20");
  for (gaps.With(name); gaps.Step();) times_by_prev.emplace(gaps.Text(0), gaps.Int(1));

  SqlStatement followers = index.Prepare("SELECT count(*) FROM seen WHERE time BETWEEN ? AND ? AND prev = ?");
  for (const auto& [prev, time] : times_by_prev) {
    followers.With(time - kTimeAroundFork, time + kTimeAroundFork, prev).Step();
    const bool is_fork = followers.Int(0) > 1;
    if (status["chain"] != "broken") status["chain"] = is_fork ? "broken" : "gap";
    status["findings"].push_back(
        {{"place", audit::FormatTime(time)},
         {"time", time},
         {"text",
          is_fork ? "two entries follow the same one: the log was edited, or cut short and written again"
                  : "the entry before this one has not arrived: it was not sent, or was edited or removed"}});
  }
  std::ranges::sort(status["findings"].get_ref<Json::array_t&>(), {},
                    [](const Json& each) { return each["time"].get<int64_t>(); });
  return status;
}

}  // namespace

// A log is read whole for this, so a large one that keeps changing gets at most a twentieth of the time.
Json ChainStatus::OfLocalLog(const std::string& path) {
  constexpr int kRestFactor = 20;
  const std::lock_guard lock(mutex_);
  VerifiedLog& known = verified_[path];
  const Clock::time_point start = Clock::now();
  if (!known.stamps.empty() &&
      (start < known.valid_until || std::ranges::all_of(known.stamps, &Stamp::IsCurrent)))
    return known.status;

  known.stamps = {{path, Notice::kChange}};
  for (const std::string& rotated : audit::RotatedFiles(path))
    known.stamps.emplace_back(rotated, Notice::kChange);
  Json& status = known.status = {{"name", path},   {"isLocal", true},  {"entries", 0},
                                 {"lastEntry", 0}, {"chain", "whole"}, {"findings", Json::array()}};
  if (const Result<audit::Verification> verified = audit::Verify(path); verified.ok()) {
    status["entries"] = verified->entries;
    if (verified->breaks.count > 0) status["chain"] = "broken";
    for (const audit::Finding& finding :
         (verified->breaks.count > 0 ? verified->breaks : verified->notes).first)
      status["findings"].push_back({{"place", finding.place}, {"text", finding.text}});
  } else if (verified.error().number != ENOENT) {
    status["chain"] = "unreadable";
    status["findings"].push_back({{"place", path}, {"text", verified.error().message}});
  }
  known.valid_until = start + (Clock::now() - start) * kRestFactor;
  return status;
}

Json ChainStatus::OfAllLogs(const SqlDatabase& index) {
  Json logs = Json::array();
  SqlStatement cursor = index.Prepare("SELECT last_entry, rewritten FROM cursors WHERE log = ?");
  for (const std::string& path : local_logs_) {
    Json& status = logs.emplace_back(OfLocalLog(path));
    if (!cursor.With(path).Step()) continue;
    status["lastEntry"] = cursor.Int(0);
    const std::optional<struct stat> file = StatOf(path);
    const bool is_gone =
        cursor.Int(0) != 0 && (!file || file->st_size == 0) && audit::RotatedFiles(path).empty();
    if (cursor.Int(1) == 0 && !is_gone) continue;
    status["chain"] = "broken";
    status["findings"].push_back(
        {{"place", path},
         {"text", "entries that the server had read are no longer in the log, or were edited"}});
  }
  SqlStatement senders =
      index.Prepare("SELECT name, entries, last_entry FROM senders ORDER BY last_entry DESC LIMIT 10000");
  while (senders.Step()) {
    Json& status = logs.emplace_back(StatusOfSender(index, std::string(senders.Text(0))));
    status["entries"] = senders.Int(1);
    status["lastEntry"] = senders.Int(2);
  }
  return logs;
}

}  // namespace shell_execute::server
