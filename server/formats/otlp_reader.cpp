#include "server/formats/otlp_reader.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <unordered_map>
#include "base/text.h"
#include "server/formats/entries.h"
#include "server/formats/failures.h"

namespace shell_execute::server {
namespace {

using audit::Record;

// One of a log record's attributes. Every value is kept as text, since OTLP sends whole numbers either way.
struct OtlpAttribute {
  std::string name;
  std::vector<std::string> values;
};

template <typename Number>
std::optional<Number> NumberIn(const std::string& text) {
  Number number{};
  return std::from_chars(text.data(), text.data() + text.size(), number).ec == std::errc()
             ? std::optional(number)
             : std::nullopt;
}

void ApplyAttribute(OtlpAttribute& attribute, Record& record, std::string& uid) {
  static const std::unordered_map<std::string_view, std::string Record::*> kTexts = {
      {"event", &Record::event},
      {"id", &Record::id},
      {"reason", &Record::reason},
      {"rule", &Record::rule},
      {"host", &Record::host},
      {"user.name", &Record::user},
      {"session", &Record::session},
      {"policy", &Record::policy},
      {"workspace", &Record::workspace},
      {"parent", &Record::parent},
      {"approval", &Record::approval},
      {"isolation", &Record::isolation},
      {"url.full", &Record::url},
      {"http.request.method", &Record::method},
      {"container.image.name", &Record::image},
      {"process.working_directory", &Record::cwd}};
  constexpr std::string_view kOurs = "shell_execute.";
  if (attribute.values.empty()) return;
  const std::string_view name =
      std::string_view(attribute.name).substr(attribute.name.starts_with(kOurs) ? kOurs.size() : 0);
  std::string& value = attribute.values.front();
  if (const auto text = kTexts.find(name); text != kTexts.end()) return value.swap(record.*text->second);
  if (name.starts_with("changes.") && !record.changes) record.changes.emplace();

  if (name == "log.record.uid") uid.swap(value);
  if (name == "prev") record.link.prev.swap(value);
  if (name == "allowed") record.allowed = value == "true";
  if (name == "timed_out") record.timed_out = value == "true";
  if (name == "cut") record.cut = value == "true";
  if (name == "process.exit.code") record.exit_code = NumberIn<int64_t>(value);
  if (name == "duration_ms") record.duration_ms = NumberIn<double>(value);
  if (name == "programs") record.programs.swap(attribute.values);
  if (name == "started") record.started.swap(attribute.values);
  if (name == "copies") record.copies.swap(attribute.values);
  if (name == "changes.added") record.changes->added.swap(attribute.values);
  if (name == "changes.changed") record.changes->changed.swap(attribute.values);
  if (name == "changes.deleted") record.changes->deleted.swap(attribute.values);
  if (name == "changes.truncated") record.changes->truncated = value == "true";
  if (name != "binds") return;
  for (const std::string& bind : attribute.values) {
    const size_t colon = std::min(bind.find(":/"), bind.size());
    record.binds.push_back({bind.substr(0, colon), bind.substr(std::min(colon + 1, bind.size()))});
  }
}

bool IsHash(const std::string& text) { return text.size() == kHashDigits && FromHex(text); }

// Handles the parser's events, since building a tree would take several times as long.
class OtlpVisitor {
 public:
  ReceivedEntries entries;

  bool start_object(size_t size) { return start_array(size); }
  bool start_array(size_t /*size*/) {
    if (depth_ == kListOfRecords - 1) is_in_records_ = key_ == "logRecords";
    if (depth_ == kRecord) record_key_ = key_;
    return ++depth_ <= kDeepestOtlp;
  }
  bool end_array() { return --depth_ >= 0; }
  bool end_object() {
    if (is_in_records_ && depth_ == kAttribute) {
      ApplyAttribute(attribute_, record_, uid_);
      attribute_.name.clear();
      attribute_.values.clear();
    }
    if (is_in_records_ && depth_ == kRecord) FinishRecord();
    return end_array();
  }
  bool key(std::string& name) {
    key_ = name;
    return true;
  }
  bool string(const std::string& text) {
    constexpr int64_t kNanosecondsInMillisecond = 1'000'000;
    if (!is_in_records_ || depth_ < kRecord) return true;
    if (depth_ == kRecord) {
      if (key_ == "timeUnixNano")
        record_.timestamp = NumberIn<int64_t>(text).value_or(0) / kNanosecondsInMillisecond;
    } else if (record_key_ == "body") {
      record_.command = text;
    } else if (record_key_ == "attributes") {
      (depth_ == kAttribute ? attribute_.name : attribute_.values.emplace_back()) = text;
    }
    return true;
  }
  bool boolean(bool value) { return string(value ? "true" : "false"); }
  bool number_integer(int64_t number) { return string(std::to_string(number)); }
  bool number_unsigned(uint64_t number) { return string(std::to_string(number)); }
  bool number_float(double /*number*/, const std::string& text) { return string(text); }
  static bool null() { return true; }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }
  static bool parse_error(size_t /*position*/, const std::string& /*token*/,
                          const std::exception& /*error*/) {
    return false;
  }

 private:
  // The depths in {resourceLogs: [{scopeLogs: [{logRecords: [{attributes: [{key, value}]}]}]}]}.
  static constexpr int kListOfRecords = 6;
  static constexpr int kRecord = 7;
  static constexpr int kAttribute = 9;
  static constexpr int kDeepestOtlp = 64;

  void FinishRecord() {
    constexpr size_t kLongestReceivedLine = 4 << 20;
    const Record record = std::exchange(record_, {});
    const std::string uid = std::exchange(uid_, {});
    JsonWriter json;
    json.BeginObject()
        .Key("uid")
        .String(uid)
        .Key("v")
        .Int(kFormatVersion)
        .Key("prev")
        .String(record.link.prev);
    WriteEntryMembers(record, json);
    if (!IsHash(uid) || !IsHash(record.link.prev) || record.event.empty() ||
        json.size() > kLongestReceivedLine) {
      ++entries.rejected;
      return;
    }
    entries.lines.append(json.EndObject().Take()).push_back('\n');
    ++entries.count;
  }

  int depth_ = 0;
  bool is_in_records_ = false;
  std::string key_;
  std::string record_key_;  // The member of the log record that is being read.
  OtlpAttribute attribute_;
  Record record_;
  std::string uid_;
};

}  // namespace

ReceivedEntries ReadOtlpLogs(std::string_view request) {
  OtlpVisitor visitor;
  if (!Trim(request).starts_with('{') || !nlohmann::json::sax_parse(request.begin(), request.end(), &visitor))
    Fail(400, "the body must be OTLP's JSON, nested at most 64 deep");
  return std::move(visitor.entries);
}

}  // namespace shell_execute::server
