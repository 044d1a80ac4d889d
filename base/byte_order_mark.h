#pragma once

#include <string_view>

namespace shell_execute {

// Some editors, on Windows above all, start a UTF-8 file with this.
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

inline std::string_view WithoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

}  // namespace shell_execute
