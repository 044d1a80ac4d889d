// The console's routes that read the index of the audit logs.

#include <deque>
#include "audit/times.h"
#include "base/byte_order_mark.h"
#include "base/text.h"
#include "base/utf8.h"
#include "server/console/routes.h"
#include "server/logs/index_schema.h"
#include "server/logs/search.h"

namespace shell_execute::server {
namespace {

constexpr Milliseconds kTimeForPage{120};
constexpr Milliseconds kTimeForChart{1000};

AttemptSearch SearchIn(const HttpCall& call) {
  AttemptSearch search{.since = call.NumberParameter("since"),
                       .until = call.NumberParameter("until"),
                       .before_key = call.NumberParameter("before"),
                       .host = call.Parameter("host"),
                       .user = call.Parameter("user"),
                       .session = call.Parameter("session"),
                       .place = call.Parameter("place"),
                       .program = call.Parameter("program"),
                       .file = call.Parameter("file"),
                       .url = call.Parameter("url"),
                       .text = call.Parameter("text"),
                       .id = call.Parameter("id")};
  if (const std::string name = call.Parameter("outcome"); !name.empty()) {
    const auto* found = std::ranges::find(kAttemptOutcomes, name);
    if (found == std::end(kAttemptOutcomes))
      Fail(400, "outcome must be ok, failed, refused, running or allowed");
    search.outcome = static_cast<AttemptOutcome>(found - std::begin(kAttemptOutcomes));
  }
  // A place's timeline lists commands, and each of those opens to its decisions.
  search.skips_decisions =
      !search.place.empty() && search.url.empty() && search.file.empty() && !search.outcome;
  return search;
}

void WriteAttempt(const FoundAttempt& found, JsonWriter& json, size_t most_chars = 64 << 10) {
  audit::Record record = audit::ParseRecord(found.line);
  if (const std::string_view kept = FirstChars(record.command, most_chars);
      kept.size() < record.command.size()) {
    record.command.resize(kept.size());
    record.cut = true;
  }
  json.BeginObject().Key("key").String(std::to_string(found.key)).Key("began").Int(TimeOfKey(found.key));
  json.Key("outcome")
      .String(kAttemptOutcomes[static_cast<size_t>(found.outcome)])
      .Key("place")
      .String(found.place);
  json.Key("isLocal").Bool(found.is_local || NodeOfSandbox(found.place));
  WriteEntryMembers(record, json);
  json.EndObject();
}

std::string PageOf(const SqlDatabase& index, const HttpCall& call) {
  constexpr int64_t kLargestPage = 500;
  int64_t room = call.NumberParameter("limit").value_or(50);
  if (room < 1 || room > kLargestPage) Fail(400, "limit must be from 1 to " + std::to_string(kLargestPage));
  JsonWriter json;
  json.BeginObject().Key("attempts").BeginArray();
  std::optional<int64_t> next =
      SearchAttempts(index, SearchIn(call), Clock::now() + kTimeForPage, [&](const FoundAttempt& found) {
        if (room-- > 0) WriteAttempt(found, json);
        return room >= 0;
      });
  if (room < 0) ++*next;  // The one that did not fit starts the next page.
  json.EndArray();
  if (next) json.Key("next").String(std::to_string(*next)).Key("searchedTo").Int(TimeOfKey(*next));
  return json.EndObject().Take();
}

void VisitOne(const SqlDatabase& index, const std::string& key,
              const std::function<void(const FoundAttempt&)>& visit) {
  const auto wanted = static_cast<int64_t>(std::min<uint64_t>(ParseUnsigned(key).value_or(0), INT64_MAX - 1));
  bool is_there = false;
  SearchAttempts(index, {.before_key = wanted + 1}, Clock::time_point::max(), [&](const FoundAttempt& found) {
    is_there = found.key == wanted;
    if (is_there) visit(found);
    return false;
  });
  if (!is_there) Fail(404, "the audit logs have no such attempt");
}

std::string DetailOf(ServerServices& services, const SqlDatabase& index, const std::string& key) {
  constexpr size_t kMostDecisions = 200;
  const StoredAttempt attempt = AttemptWithKey(index, key);
  JsonWriter json;
  VisitOne(index, key, [&](const FoundAttempt& found) {
    WriteAttempt(found, json.BeginObject().Key("attempt"), SIZE_MAX);
  });
  std::deque<int64_t> oldest;
  const auto keep = [&](const FoundAttempt& found) {
    oldest.push_front(found.key);
    if (oldest.size() > kMostDecisions) oldest.pop_back();
    return true;
  };
  if (!attempt.record.id.empty())
    SearchAttempts(index, {.place = attempt.place, .parent = attempt.record.id}, Clock::time_point::max(),
                   keep);
  json.Key("decisions").BeginArray();
  for (const int64_t each : oldest)
    VisitOne(index, std::to_string(each), [&](const FoundAttempt& found) { WriteAttempt(found, json); });
  json.EndArray();
  if (const std::optional<std::string> output = OutputOfAttempt(services, attempt))
    json.Key("output").String(*output);
  return json.EndObject().Take();
}

Json ChartOf(const SqlDatabase& index, const AttemptSearch& search) {
  constexpr int64_t kMostSteps = 60;
  constexpr int64_t kSecond = 1000;
  constexpr int64_t kStepsInSeconds[] = {1,    5,    15,       60,       300,       900,
                                         1800, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 24 * 3600};
  std::map<int64_t, std::array<int64_t, 3>> by_second;
  const std::optional<int64_t> stopped =
      SearchAttempts(index, search, Clock::now() + kTimeForChart, [&](const FoundAttempt& found) {
        ++by_second[TimeOfKey(found.key) / kSecond]
                   [found.outcome <= AttemptOutcome::kRefused ? static_cast<size_t>(found.outcome) : 0];
        return true;
      });
  const auto second_of = [](int64_t time) { return TimeOfKey(FirstKeyAt(time)) / kSecond; };
  const int64_t newest = by_second.empty() ? 0 : by_second.rbegin()->first;
  const int64_t last = std::max(newest, second_of(search.until.value_or(EpochMilliseconds())));
  const int64_t first = std::min(last, search.since        ? second_of(*search.since)
                                       : by_second.empty() ? last
                                                           : by_second.begin()->first);
  const auto* fitting =
      std::ranges::find_if(kStepsInSeconds, [&](int64_t step) { return last - first < step * kMostSteps; });
  const int64_t day = std::end(kStepsInSeconds)[-1];
  const int64_t step =
      fitting != std::end(kStepsInSeconds) ? *fitting : ((last - first) / kMostSteps / day + 1) * day;

  std::vector<std::array<int64_t, 3>> counts(last / step - first / step + 1);
  for (const auto& [second, by_outcome] : by_second) {
    for (size_t i = 0; i < by_outcome.size(); ++i)
      counts.at(second / step - first / step)[i] += by_outcome[i];
  }
  Json chart = {{"step", step * kSecond}, {"buckets", Json::array()}};
  int64_t start = first / step * step;
  for (const auto& [ok, failed, refused] : counts)
    chart["buckets"].push_back({{"start", std::exchange(start, start + step) * kSecond},
                                {"ok", ok},
                                {"failed", failed},
                                {"refused", refused}});
  if (stopped) chart["countedFrom"] = TimeOfKey(*stopped);
  return chart;
}

// A spreadsheet takes a cell that starts with one of these signs for a formula, unless an apostrophe comes
// first.
std::string CsvCell(std::string_view text) {
  const std::string shown = EscapeForDisplay(text);
  const size_t start = shown.find_first_not_of(' ');
  std::string cell =
      start != std::string::npos && Contains(std::string_view("=+-@"), shown[start]) ? "\"'" : "\"";
  for (const char byte : shown) cell.append(byte == '"' ? 2 : 1, byte);
  return cell + '"';
}

constexpr const char* kCsvHeading =
    "time,outcome,host,user,session,folder,command,exit_code,reason,approval,programs,added,"
    "changed,deleted,url,id\r\n";

std::string CsvRow(const FoundAttempt& found) {
  const audit::Record record = audit::ParseRecord(found.line);
  const Changes changes = record.changes.value_or(Changes{});
  std::vector<std::string> cells = {audit::FormatTime(TimeOfKey(found.key)),
                                    std::string(kAttemptOutcomes[static_cast<size_t>(found.outcome)]),
                                    record.host,
                                    record.user,
                                    record.session,
                                    record.cwd,
                                    record.command,
                                    record.exit_code ? std::to_string(*record.exit_code) : "",
                                    record.reason,
                                    record.approval,
                                    Join(record.programs, " "),
                                    Join(changes.added, " | "),
                                    Join(changes.changed, " | "),
                                    Join(changes.deleted, " | "),
                                    record.url,
                                    record.id};
  for (std::string& cell : cells) cell = CsvCell(cell);
  return Join(cells, ",") + "\r\n";
}

void ExportAttempts(const SqlDatabase& index, HttpCall& call) {
  constexpr size_t kBytesInChunk = 256 << 10;
  const std::string format = call.Parameter("format");
  if (format != "csv" && format != "jsonl") Fail(400, "format must be csv or jsonl");
  AttemptSearch search = SearchIn(call);
  call.SetHeader("Content-Disposition", "attachment; filename=audit." + format);
  call.BeginStream(format == "csv" ? "text/csv; charset=utf-8" : "application/jsonl");
  // Excel needs the mark to read the file as UTF-8.
  std::string chunk = format == "csv" ? std::string(kByteOrderMark) + kCsvHeading : "";
  // The search is let go while the client reads, since an open one keeps the index's own log from being
  // emptied.
  do {
    search.before_key =
        SearchAttempts(index, search, Clock::now() + kTimeForChart, [&](const FoundAttempt& found) {
          JsonWriter json;
          if (format == "jsonl") WriteAttempt(found, json, SIZE_MAX);
          chunk += format == "csv" ? CsvRow(found) : json.Take() + "\n";
          return chunk.size() < kBytesInChunk;
        });
    call.Await(-1, Clock::now());
    call.Send(std::exchange(chunk, {}));
  } while (search.before_key);
  call.EndStream();
}

}  // namespace

StoredAttempt AttemptWithKey(const SqlDatabase& index, const std::string& key) {
  StoredAttempt attempt;
  VisitOne(index, key, [&](const FoundAttempt& found) {
    attempt = {found.key, found.is_local, std::string(found.place), audit::ParseRecord(found.line)};
  });
  return attempt;
}

bool ServeAuditApi(ServerServices& services, HttpCall& call) {
  const auto index = [&] { return SqlDatabase(services.index_path); };
  if (call.Is("GET", "/api/attempts")) {
    call.Respond(200, "application/json", PageOf(index(), call));
  } else if (call.Is("GET", "/api/attempts/*")) {
    call.Respond(200, "application/json", DetailOf(services, index(), call.segment(2)));
  } else if (call.Is("GET", "/api/chart")) {
    call.RespondJson(ChartOf(index(), SearchIn(call)));
  } else if (call.Is("GET", "/api/export")) {
    ExportAttempts(index(), call);
  } else if (call.Is("GET", "/api/logs")) {
    call.RespondJson({{"logs", services.chains.OfAllLogs(index())}});
  } else {
    return false;
  }
  return true;
}

}  // namespace shell_execute::server
