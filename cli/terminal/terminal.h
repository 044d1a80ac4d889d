#pragma once

// The controlling terminal, on which approvals, reviews and confirmations are asked. It is opened directly,
// so that whoever holds the standard streams can neither see a question nor answer it.

#include <termios.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/cancellation.h"
#include "base/result.h"
#include "base/unique_fd.h"

namespace shell_execute::cli {

struct ScreenSize {
  size_t rows = 24;
  size_t columns = 80;
};

// What to write to a terminal before a question or a prompt, since earlier output may have left it hiding or
// garbling text. Empty for a dumb terminal.
std::string TerminalReset();

// Whether `fd` is a terminal, NO_COLOR is unset or empty, and TERM is not "dumb".
bool WantsColour(int fd);

// While this lives, the terminal is in line mode. Its earlier mode is restored afterwards.
class Terminal {
 public:
  // Waits until no other program asks there, and resets the terminal. Cancelling `stop` ends any wait.
  static Result<std::unique_ptr<Terminal>> Open(const CancellationToken& stop);

  Terminal(UniqueFd fd, const termios& found, const CancellationToken& stop)
      : fd_(std::move(fd)), found_(found), stop_(stop) {}
  ~Terminal();

  [[nodiscard]] ScreenSize size() const;
  [[nodiscard]] int fd() const { return fd_.get(); }

  // False if not all of it was shown.
  bool Show(std::string_view text);

  // The answer, trimmed and in lower case. Whatever was typed before the question is discarded.
  // Unset at the end of input, or if cancelled.
  std::optional<std::string> Ask(std::string_view question);

 private:
  // False if cancelled.
  [[nodiscard]] bool WaitFor(short event) const;

  UniqueFd fd_;
  termios found_;
  const CancellationToken& stop_;
};

}  // namespace shell_execute::cli
