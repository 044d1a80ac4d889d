#include "audit/otlp.h"

#include <algorithm>

#include "audit/matching.h"
#include "base/host_name.h"
#include "base/json_writer.h"
#include "base/url.h"
#include "base/utf8.h"
#include "base/version.h"

namespace shell_execute::audit {
namespace {

constexpr size_t kBatchRecords = 512;
constexpr size_t kBatchBytes = 1 << 20;
constexpr size_t kLongValueChars = 1 << 16;
constexpr size_t kShortValueChars = 4096;
constexpr size_t kListBytes = 1 << 14;
constexpr size_t kTraceIdDigits = 32;
constexpr size_t kSpanIdDigits = 16;
constexpr int kSeverityInfo = 9;
constexpr int kSeverityWarn = 13;
constexpr int64_t kNanosecondsPerMillisecond = 1'000'000;

// Writes the members of an `attributes` array. Collectors refuse large requests, so long values are cut.
class AttributeWriter {
 public:
  explicit AttributeWriter(JsonWriter& json) : json_(json) {}

  [[nodiscard]] bool has_cut() const { return has_cut_; }

  void Text(std::string_view key, std::string_view text, size_t max_chars = kShortValueChars) {
    if (text.empty()) return;
    const std::string_view kept = FirstChars(text, max_chars);
    has_cut_ |= kept.size() < text.size();
    Begin(key, "stringValue").String(kept).EndObject().EndObject();
  }

  void Int(std::string_view key, int64_t number) {
    Begin(key, "intValue").String(std::to_string(number)).EndObject().EndObject();
  }
  void Real(std::string_view key, double number) {
    Begin(key, "doubleValue").Double(number).EndObject().EndObject();
  }
  void Flag(std::string_view key, bool value) { Begin(key, "boolValue").Bool(value).EndObject().EndObject(); }

  void Texts(std::string_view key, const std::vector<std::string>& texts) {
    if (texts.empty()) return;
    Begin(key, "arrayValue").BeginObject().Key("values").BeginArray();
    const size_t limit = json_.size() + kListBytes;
    for (const std::string& text : texts) {
      if (json_.size() + text.size() > limit) {
        has_cut_ = true;
        break;
      }
      json_.BeginObject().Key("stringValue").String(text).EndObject();
    }
    json_.EndArray().EndObject().EndObject().EndObject();
  }

 private:
  JsonWriter& Begin(std::string_view key, std::string_view type) {
    return json_.BeginObject().Key("key").String(key).Key("value").BeginObject().Key(type);
  }

  JsonWriter& json_;
  bool has_cut_ = false;
};

// The X in a decision's `read("X")` or `tool("X")`. Empty if the entry was cut short.
std::string SubjectOf(const Record& record) {
  const std::vector<std::string> arguments = ArgumentsOfCall(record.command);
  return arguments.size() == 1 ? arguments.front() : "";
}

void WriteOriginAttributes(const Record& record, AttributeWriter& attributes) {
  attributes.Text("shell_execute.host", record.host);
  attributes.Text("user.name", record.user);
  attributes.Text("shell_execute.session", record.session);
  attributes.Text("shell_execute.policy", record.policy);
  attributes.Text("shell_execute.workspace", record.workspace);
  std::vector<std::string> binds;
  binds.reserve(record.binds.size());
  for (const AuditedBind& bind : record.binds) binds.push_back(bind.source + ":" + bind.destination);
  attributes.Texts("shell_execute.binds", binds);
  attributes.Texts("shell_execute.copies", record.copies);
}

void WriteDecisionAttributes(const Record& record, AttributeWriter& attributes) {
  attributes.Text("shell_execute.parent", record.parent);
  if (record.event == "read" || record.event == "write") attributes.Text("file.path", SubjectOf(record));
  if (record.event == "tool") attributes.Text("gen_ai.tool.name", SubjectOf(record));
  const bool is_tcp = record.event == "tcp";
  if (!is_tcp) attributes.Text("http.request.method", record.method);
  attributes.Text("url.full", record.url);
  if (const Result<Url> url = is_tcp ? ParseTcpAddress(SubjectOf(record)) : ParseUrl(record.url); url.ok()) {
    attributes.Text("server.address", url->host);
    attributes.Int("server.port", url->port);
  }
}

void WriteAttemptAttributes(const Record& record, AttributeWriter& attributes) {
  attributes.Text("process.command_line", record.command, kLongValueChars);
  attributes.Texts("shell_execute.programs", record.programs);
  attributes.Text("shell_execute.approval", record.approval);
  attributes.Text("shell_execute.isolation", record.isolation);
  attributes.Text("container.image.name", record.image);
  if (record.exit_code) attributes.Int("process.exit.code", *record.exit_code);
  if (record.event == "end") attributes.Flag("shell_execute.timed_out", record.timed_out);
  if (record.duration_ms) attributes.Real("shell_execute.duration_ms", *record.duration_ms);
  if (record.is_of_background_jobs()) attributes.Text("shell_execute.parent", record.parent);
  attributes.Texts("shell_execute.started", record.started);
  if (!record.changes) return;
  attributes.Texts("shell_execute.changes.added", record.changes->added);
  attributes.Texts("shell_execute.changes.changed", record.changes->changed);
  attributes.Texts("shell_execute.changes.deleted", record.changes->deleted);
  attributes.Flag("shell_execute.changes.truncated", record.changes->truncated);
}

// The record depends only on the log line, so one that is sent twice is the same both times.
void WriteLogRecord(const Record& record, const std::string& hash, JsonWriter& json) {
  const int64_t time = std::clamp<int64_t>(record.timestamp, 0, INT64_MAX / kNanosecondsPerMillisecond);
  const std::string nanoseconds = std::to_string(time * kNanosecondsPerMillisecond);
  const bool warns = !record.allowed || record.timed_out;
  const std::string& span = record.id.empty() ? hash : record.id;
  const std::string& trace = record.parent.empty() ? span : record.parent;
  const std::string_view body = FirstChars(record.command, kLongValueChars);

  json.BeginObject().Key("timeUnixNano").String(nanoseconds).Key("observedTimeUnixNano").String(nanoseconds);
  json.Key("severityNumber").Int(warns ? kSeverityWarn : kSeverityInfo);
  json.Key("severityText").String(warns ? "WARN" : "INFO");
  json.Key("eventName")
      .String(std::string("shell_execute.").append(FirstChars(record.event, kShortValueChars)));
  json.Key("traceId").String(Sha256Hex("trace:" + trace).substr(0, kTraceIdDigits));
  json.Key("spanId").String(Sha256Hex("span:" + span).substr(0, kSpanIdDigits));
  json.Key("body").BeginObject().Key("stringValue").String(body).EndObject();

  AttributeWriter attributes(json.Key("attributes").BeginArray());
  attributes.Text("log.record.uid", hash);
  attributes.Text("shell_execute.prev", record.link.prev);
  attributes.Text("shell_execute.event", record.event);
  attributes.Text("shell_execute.id", record.id);
  attributes.Flag("shell_execute.allowed", record.allowed);
  attributes.Text("shell_execute.reason", record.reason);
  attributes.Text("shell_execute.rule", record.rule);
  attributes.Text("process.working_directory", record.cwd);
  WriteOriginAttributes(record, attributes);
  (record.is_decision() ? WriteDecisionAttributes : WriteAttemptAttributes)(record, attributes);
  if (record.cut || attributes.has_cut() || body.size() < record.command.size()) {
    attributes.Flag("shell_execute.cut", true);
  }
  json.EndArray().EndObject();
}

void BeginExportRequest(JsonWriter& json) {
  json.BeginObject().Key("resourceLogs").BeginArray().BeginObject().Key("resource").BeginObject();
  AttributeWriter resource(json.Key("attributes").BeginArray());
  resource.Text("service.name", "shell-execute");
  resource.Text("host.name", NameOfThisHost());
  json.EndArray().EndObject().Key("scopeLogs").BeginArray().BeginObject().Key("scope").BeginObject();
  json.Key("name").String("shell-execute.audit").Key("version").String(Version()).EndObject();
  json.Key("logRecords").BeginArray();
}

bool IsSelected(const Record& record, const ExportSelection& selection) {
  if (selection.since && record.timestamp < *selection.since) return false;
  return selection.collector.empty() || record.collector == selection.collector;
}

}  // namespace

Result<uint64_t> ForEachBatch(const std::string& path, const ExportSelection& selection,
                              const std::function<Status(const Batch&)>& visit) {
  ASSIGN_OR_RETURN(const LogReader reader, LogReader::Open(path));
  JsonWriter json;
  Batch batch;
  uint64_t skipped = 0;
  const auto hand_over = [&] {
    if (batch.records > 0)
      batch.json = json.EndArray().EndObject().EndArray().EndObject().EndArray().EndObject().Take();
    return visit(std::exchange(batch, {}));
  };
  const auto add = [&](const LogLine& line) {
    const Record& record = line.record;
    if (record.event.empty()) {
      ++skipped;
      return Ok();
    }
    batch.last = {line.place.line, line.offset, line.text.size(), Sha256Hex(line.text)};
    if (!IsSelected(record, selection)) return Ok();
    if (batch.records == 0) BeginExportRequest(json);
    if (batch.records == 0 || record.timestamp < batch.earliest) batch.earliest = record.timestamp;
    WriteLogRecord(record, batch.last.hash, json);
    return ++batch.records == kBatchRecords || json.size() >= kBatchBytes ? hand_over() : Ok();
  };
  const Status read = reader.ForEachLine(add, selection.after);
  // Even after a read error, deliver the entries that came before it.
  if (!batch.last.hash.empty()) RETURN_IF_ERROR(hand_over());
  RETURN_IF_ERROR(read);
  return skipped;
}

}  // namespace shell_execute::audit
