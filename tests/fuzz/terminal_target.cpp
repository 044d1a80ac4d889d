// A command's output on its way to the user's terminal.

#include "base/text.h"
#include "jail/terminal_filter.h"
#include "tests/fuzz/targets.h"

namespace shell_execute::fuzz {
namespace {

std::string FilterInParts(jail::TerminalInput input, std::string_view output, size_t part) {
  jail::TerminalFilter filter(input);
  std::string safe;
  for (size_t at = 0; at < output.size(); at += part) safe += filter.Filter(output.substr(at, part));
  return safe;
}

void CheckTerminalOutput(std::string_view output) {
  using enum jail::TerminalInput;
  const auto input = TakeChoice(output) == 'C' ? kGoesToCommand : kGoesElsewhere;
  // The line's end finishes whatever character or sequence the output has left open.
  const std::string line = std::string(output) + "\n\nend";
  const std::string safe = FilterInParts(input, line, line.size());
  Require(safe == FilterInParts(input, line, 1), "where output is cut does not change it");
  Require(safe == FilterInParts(input, safe, safe.size()), "dropping a sequence does not make a new one");
  Require(safe.ends_with("\nend"), "no output swallows a later line");
  Require(IsValidUtf8(safe), "the terminal gets UTF-8");
  Require(!HasText(safe, "\x1b]52"), "nothing reaches the clipboard");
}

}  // namespace

Target TerminalTarget() {
  return {"terminal",
          CheckTerminalOutput,
          {
              "E\x1b[1;31mred\x1b[0m \xe2\x82\xac\r\n\x1b]52;c;eA==\a\x1b[6n",
              "E\x1b\x1b]52;c;\x1b\\]52;c;eA==\x1b\\\xc2\x9d;52;c;\xff",
              "C\x1b[?1049h\x1b[?2004h\x1bP$q\"p\x1b\\\x1b]8;;https://example.com\x1b\\x\x1b]11;?\a\x1b(0",
          }};
}

}  // namespace shell_execute::fuzz
