#include "cli/terminal/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "base/environment.h"
#include "base/text.h"

namespace shell_execute::cli {
namespace {

constexpr size_t kMaxAnswerBytes = 4096;  // The kernel's own limit.

bool WouldBlock() { return errno == EAGAIN || errno == EINTR; }

// Two programs that asked at once, as in a pipeline, could each read the other's answer. Only the foreground
// process group may ask, so each group has a byte of /dev/tty as its lock. Closing `terminal` releases it.
bool AwaitTurnToAsk(int terminal, const CancellationToken& stop) {
  constexpr int kPauseMilliseconds = 50;
  const struct flock turn { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = ::getpgrp(), .l_len = 1 };
  pollfd stopped{stop.fd(), POLLIN};
  while (::fcntl(terminal, F_SETLK, &turn) != 0) {
    if (errno != EAGAIN || ::poll(&stopped, 1, kPauseMilliseconds) > 0) return false;
  }
  return true;
}

}  // namespace

std::string TerminalReset() {
  const std::string name = Environment::OfThisProcess().Get("TERM");
  if (name == "dumb") return "";
  // The alternate screen is not left: a question shows there too, and it may be that of an editor that ran
  // us.
  std::string reset =
      "\x18\x1b\\"                 // Cancel an unfinished escape sequence, and end a control string.
      "\x1b[?2026l\x1b[!p"         // End synchronized output. The soft reset ends origin mode.
      "\0337\x1b[?69l\x1b[r\0338"  // Remove the margins. That moves the cursor, so save and restore it.
      "\x1b[m\x1b]8;;\x1b\\"       // No attributes, and no link.
      "\x1b(B\x1b)B\x0f"           // ASCII in both character sets, and use the first.
      "\x1b[4l\x1b[?7h\x1b[?25h"   // Overwrite, wrap long lines, and show the cursor.
      "\x1b]104\x1b\\\x1b]110\x1b\\\x1b]111\x1b\\";  // The configured palette, foreground and background.
  if (name.starts_with("linux")) reset += "\x1b]R";  // The console's own way to reset its palette.
  return reset + "\x1b[J";  // Text that was left below the cursor could pass for a part of the question.
}

bool WantsColour(int fd) {
  const Environment environment = Environment::OfThisProcess();
  return ::isatty(fd) == 1 && environment.Get("NO_COLOR").empty() && environment.Get("TERM") != "dumb";
}

Result<std::unique_ptr<Terminal>> Terminal::Open(const CancellationToken& stop) {
  UniqueFd fd(::open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  if (fd.valid() && !AwaitTurnToAsk(fd.get(), stop)) return Error{"the terminal did not become free"};
  termios found{};
  if (!fd.valid() || ::tcgetattr(fd.get(), &found) != 0) return Error{"there is no terminal"};
  // A background job that reads the terminal is suspended, and the user would not know why.
  if (::tcgetpgrp(fd.get()) != ::getpgrp()) return Error{"a background job cannot use the terminal"};

  termios lines = found;
  lines.c_iflag = (lines.c_iflag | ICRNL) & ~(INLCR | IGNCR);
  lines.c_oflag |= OPOST | ONLCR;
  lines.c_lflag |= ICANON | ECHO | ECHOE | ISIG;
  if (::tcsetattr(fd.get(), TCSANOW, &lines) != 0) return SystemError("the terminal cannot be set up");
  auto terminal = std::make_unique<Terminal>(std::move(fd), found, stop);
  if (!terminal->Show(TerminalReset())) return Error{"the terminal cannot be written"};
  return terminal;
}

Terminal::~Terminal() { ::tcsetattr(fd_.get(), TCSANOW, &found_); }

ScreenSize Terminal::size() const {
  winsize window{};
  if (::ioctl(fd_.get(), TIOCGWINSZ, &window) != 0 || window.ws_row == 0 || window.ws_col == 0) return {};
  return {window.ws_row, window.ws_col};
}

bool Terminal::Show(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = ::write(fd_.get(), text.data(), text.size());
    if (count < 0 && !(WouldBlock() && WaitFor(POLLOUT))) return false;
    if (count > 0) text.remove_prefix(count);
  }
  return true;
}

std::optional<std::string> Terminal::Ask(std::string_view question) {
  if (::tcflush(fd_.get(), TCIFLUSH) != 0 || !Show(question)) return std::nullopt;
  std::string line(kMaxAnswerBytes, '\0');
  ssize_t count = -1;
  while (count < 0 && WaitFor(POLLIN)) {
    count = ::read(fd_.get(), line.data(), line.size());
    if (count < 0 && !WouldBlock()) break;
  }
  if (count <= 0 || line[count - 1] != '\n') {
    Show("\n");
    return std::nullopt;
  }
  line.resize(count);
  return LowerCase(Trim(line));
}

bool Terminal::WaitFor(short event) const {
  pollfd watched[] = {{.fd = fd_.get(), .events = event}, {.fd = stop_.fd(), .events = POLLIN}};
  const bool polled = ::poll(watched, std::size(watched), -1) >= 0 || errno == EINTR;
  return polled && stop_.signal() == 0;
}

}  // namespace shell_execute::cli
