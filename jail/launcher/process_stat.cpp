#include "jail/launcher/process_stat.h"

#include "base/files.h"
#include "base/text.h"

namespace shell_execute::jail {

// The file reads "PID (NAME) STATE PARENT GROUP ...", and the name may hold anything.
std::optional<ProcessStat> ReadProcessStat(pid_t pid) {
  constexpr size_t kMaxStat = 4096;
  constexpr size_t kStartTimeField = 19;
  const Result<std::string> text = ReadFile("/proc/" + std::to_string(pid) + "/stat", kMaxStat);
  if (!text.ok()) return std::nullopt;
  const std::vector<std::string_view> fields =
      Split(std::string_view(*text).substr(text->rfind(')') + 1), ' ');
  if (fields.size() <= kStartTimeField) return std::nullopt;
  const auto number = [&](size_t field) { return ParseUnsigned(fields[field]).value_or(0); };
  return ProcessStat{pid, static_cast<pid_t>(number(1)), static_cast<pid_t>(number(2)),
                     number(kStartTimeField)};
}

}  // namespace shell_execute::jail
