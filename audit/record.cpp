#include "audit/record.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace shell_execute::audit {
namespace {

constexpr int kMaxDepth = 64;

// Handles the parser's events, so that no tree is built for fields that are not wanted.
class RecordBuilder {
 public:
  explicit RecordBuilder(Record& record) : record_(record) {}

  [[nodiscard]] size_t error_position() const { return error_position_; }

  bool start_object(size_t size) {
    if (At("changes")) record_.changes.emplace();
    if (depth_ == 2 && key_ == "binds") record_.binds.emplace_back();
    return start_array(size);
  }
  bool start_array(size_t /*size*/) { return ++depth_ <= kMaxDepth; }
  bool end_object() { return --depth_ >= 0; }
  bool end_array() { return end_object(); }
  static bool null() { return true; }
  static bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool key(std::string& name) {
    if (depth_ == 1) key_ = name;
    inner_key_ = depth_ > 1 ? name : "";
    return true;
  }

  bool boolean(bool value) {
    if (At("timedOut")) record_.timed_out = value;
    if (At("allowed")) record_.allowed = value;
    if (At("cut")) record_.cut = value;
    if (InChanges(2, "truncated")) record_.changes->truncated = value;
    return true;
  }

  bool number_unsigned(uint64_t number) {
    if (At("v")) record_.version = number;
    if (At("follows")) record_.link.follows = number;
    return number_integer(static_cast<int64_t>(std::min<uint64_t>(number, INT64_MAX)));
  }

  bool number_integer(int64_t number) {
    if (At("timestamp")) record_.timestamp = number;
    if (At("exitCode")) record_.exit_code = number;
    return number_float(static_cast<double>(number), {});
  }

  bool number_float(double number, const std::string& /*text*/) {
    if (At("durationMs")) record_.duration_ms = number;
    return true;
  }

  bool string(std::string& text) {
    if (depth_ == 2 && key_ == "programs") record_.programs.push_back(text);
    if (depth_ == 2 && key_ == "started") record_.started.push_back(text);
    if (depth_ == 2 && key_ == "copies") record_.copies.push_back(text);
    if (InChanges(3, "added")) record_.changes->added.push_back(text);
    if (InChanges(3, "changed")) record_.changes->changed.push_back(text);
    if (InChanges(3, "deleted")) record_.changes->deleted.push_back(text);
    if (depth_ == 3 && key_ == "binds" && !record_.binds.empty()) {
      if (inner_key_ == "source") record_.binds.back().source = text;
      if (inner_key_ == "destination") record_.binds.back().destination = text;
    }
    const std::pair<std::string_view, std::string*> fields[] = {
        {"prev", &record_.link.prev},      {"torn", &record_.link.torn},
        {"event", &record_.event},         {"id", &record_.id},
        {"command", &record_.command},     {"cwd", &record_.cwd},
        {"reason", &record_.reason},       {"approval", &record_.approval},
        {"isolation", &record_.isolation}, {"image", &record_.image},
        {"rule", &record_.rule},           {"parent", &record_.parent},
        {"method", &record_.method},       {"url", &record_.url},
        {"collector", &record_.collector}, {"host", &record_.host},
        {"user", &record_.user},           {"session", &record_.session},
        {"policy", &record_.policy},       {"workspace", &record_.workspace},
    };
    for (const auto& [name, field] : fields) {
      if (At(name)) *field = text;
    }
    return true;
  }

  bool parse_error(size_t position, const std::string& /*token*/, const std::exception& /*error*/) {
    error_position_ = position;
    return false;
  }

 private:
  [[nodiscard]] bool At(std::string_view name) const { return depth_ == 1 && key_ == name; }
  [[nodiscard]] bool InChanges(int depth, std::string_view name) const {
    return depth_ == depth && key_ == "changes" && inner_key_ == name && record_.changes;
  }

  Record& record_;
  std::string key_;
  std::string inner_key_;  // The latest key within the value of `key_`.
  int depth_ = 0;
  size_t error_position_ = 0;
};

}  // namespace

Record ParseRecord(std::string_view line) {
  // After a power cut, blocks that were never written read as zeros.
  if (const size_t zero = line.find('\0'); zero != std::string_view::npos) {
    const bool began_as_entry =
        zero == 0 || ParseRecord(line.substr(0, zero)).shape != Record::Shape::kForeign;
    return {.shape = began_as_entry ? Record::Shape::kTorn : Record::Shape::kForeign};
  }
  if (!line.starts_with('{')) return {};

  Record record{.shape = Record::Shape::kWhole};
  RecordBuilder collector(record);
  if (nlohmann::json::sax_parse(line.begin(), line.end(), &collector)) return record;
  const bool ran_out = collector.error_position() > line.size();
  return {.shape = ran_out ? Record::Shape::kTorn : Record::Shape::kForeign};
}

}  // namespace shell_execute::audit
