#include "server/sandboxes/terminal.h"

#include <fcntl.h>
#include <poll.h>
#include <termios.h>
#include <csignal>
#include "base/exit_codes.h"
#include "base/spawn.h"
#include "base/utf8.h"
#include "cli/terminal/command_lines.h"
#include "cli/terminal/foreground.h"
#include "server/formats/failures.h"

namespace shell_execute::server {
namespace {

constexpr char kEraseLineKey = '\x15';
constexpr char kEscapeKey = '\x1b';
constexpr char kEraseKey = '\x7f';

}  // namespace

std::string MessagesOf(const RunResult& result) {
  std::string text =
      result.refusal ? "shell-execute: " + EscapeForDisplay(Describe(*result.refusal)) + "\n" : "";
  for (const std::string& hint : result.hints) text += "shell-execute: " + hint + "\n";
  return text;
}

void SandboxTerminal::Connect(const std::shared_ptr<SandboxTerminal>& terminal, SandboxProcess& process) {
  process.on_resize = [terminal](uint16_t columns, uint16_t rows) {
    const std::lock_guard lock(terminal->mutex_);
    terminal->size_ = {.ws_row = rows, .ws_col = columns};
    if (terminal->master_ >= 0) ::ioctl(terminal->master_, TIOCSWINSZ, &terminal->size_);
  };
}

void SandboxTerminal::StopLine(int signal) {
  const std::lock_guard lock(mutex_);
  if (line_stop_ != nullptr) line_stop_->Cancel(signal);
}

Status SandboxTerminal::Attach(int master) {
  const std::lock_guard lock(mutex_);
  master_ = master;
  ::ioctl(master, TIOCSWINSZ, &size_);
  return keys_.StartFeeding(nullptr);
}

// The command's terminal goes with it, so what was typed ahead is taken out of it for the next prompt.
void SandboxTerminal::Detach() {
  const std::lock_guard lock(mutex_);
  const UniqueFd slave(
      ::ioctl(std::exchange(master_, -1), TIOCGPTPEER, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  termios modes{};
  ::tcgetattr(slave.get(), &modes);
  const bool had_lines = (modes.c_lflag & ICANON) != 0;
  modes.c_lflag &= ~ICANON;
  ::tcsetattr(slave.get(), TCSANOW, &modes);
  std::string unread;
  char keys[4096];
  for (ssize_t count = 0; (count = ::read(slave.get(), keys, sizeof keys)) > 0;) unread.append(keys, count);
  if (had_lines) std::ranges::replace(unread, '\0', kEndKey);  // That is how Linux stores it.
  keys_.StopFeeding(unread);
}

void SandboxTerminal::Show(std::string_view text) const {
  std::string shown;
  for (const char byte : text) shown.append(byte == '\n' ? "\r" : "").push_back(byte);
  if (!WriteAll(screen_.write.get(), shown).ok()) use_.stop->Cancel(SIGHUP);
}

// All that is shown passes through one pipe, and so keeps its order.
template <typename Work>
auto SandboxTerminal::WithScreen(const Work& work) {
  screen_ = OrFail(MakePipe());
  link_ = {screen_.write.get(), true, true, [this](int master) { return Attach(master); },
           [this] { Detach(); }};
  std::thread relay = OrFail(StartQuietThread([this] {
    pollfd watched[] = {{screen_.read.get(), POLLIN}, {use_.stop->fd(), POLLIN}};
    while (::poll(watched, std::size(watched), -1) > 0) {
      if (watched[1].revents != 0) {
        watched[1].fd = -1;
        StopLine(use_.stop->signal());
      }
      if (watched[0].revents == 0) continue;
      char bytes[16 << 10];
      const ssize_t count = ::read(screen_.read.get(), bytes, sizeof bytes);
      if (count <= 0) return;
      use_.process->Publish({ProcessNews::Kind::kScreen, std::string(bytes, count)});
    }
  }));
  const std::shared_ptr<void> closing(nullptr, [&](void*) {
    screen_.write.Reset();
    relay.join();
  });
  return work();
}

CallContext SandboxTerminal::ContextFor(CancellationToken& stop, Approver approve) {
  return {.streams = {.input_fd = keys_.fd(),
                      .on_output = [this](jail::Stream, std::string_view bytes) { Show(bytes); },
                      .terminal = &link_},
          .cancel = &stop,
          .approve = std::move(approve)};
}

// Unset at the end of the input. Ctrl-C gives a line of that key alone.
std::optional<std::string> SandboxTerminal::ReadLine(const std::string& prompt) {
  Show(prompt);
  std::string line;
  const auto read_key = [this] { return keys_.Next(use_.stop->fd()); };
  while (std::optional<char> key = read_key()) {
    if (*key == '\n' || *key == '\r' || *key == kInterruptKey) {
      Show(*key == kInterruptKey ? "^C\n" : "\n");
      return *key == kInterruptKey ? std::string(1, kInterruptKey) : line;
    }
    if (*key == kEndKey && line.empty()) break;
    if (*key == kEraseKey || *key == '\b' || *key == kEraseLineKey) {
      for (size_t count = *key == kEraseLineKey ? CountChars(line) : 1; count > 0 && !line.empty(); --count) {
        line.resize(line.size() - LastChars(line, 1).size());
        Show("\b \b");
      }
    } else if (*key == kEscapeKey) {
      // The arrows and the like do nothing. Such a sequence ends in a letter or a tilde.
      if (const char next = read_key().value_or('\0'); next != '[' && next != 'O') continue;
      while ((key = read_key()) && *key < '@') {
      }
    } else if ((static_cast<unsigned char>(*key) >= ' ' || *key == '\t') &&
               line.size() <= cli::CommandLines::kMaxBytes) {
      line += *key;
      Show({&*key, 1});
    }
  }
  return std::nullopt;
}

int SandboxTerminal::RunPrompt(ShellState first_state,
                               const std::function<Approver(CancellationToken&)>& approver_for) {
  return WithScreen([&] {
    const std::shared_ptr<TerminalShell> shell = use_.executor().OpenTerminalShell(std::move(first_state));
    int status = 0;
    cli::CommandLines lines;
    while (const std::optional<std::string> line = ReadLine(lines.empty() ? "$ " : "> ")) {
      const Result<bool> is_whole = line->starts_with(kInterruptKey) ? Error{} : lines.Add(*line);
      if (is_whole.ok() && !*is_whole) continue;
      const std::string command = lines.Take();
      if (!is_whole.ok() && !is_whole.error().message.empty())
        Show("shell-execute: " + is_whole.error().message + "\n");
      if (!is_whole.ok() || command.empty()) continue;

      CancellationToken stop;
      const auto set_line_stop = [this](CancellationToken* token) {
        const std::lock_guard lock(mutex_);
        line_stop_ = token;
      };
      const std::shared_ptr<void> ending(nullptr, [&](void*) {
        set_line_stop(nullptr);
        keys_.StopFeeding();
      });
      set_line_stop(&stop);
      if (use_.stop->signal() != 0) stop.Cancel(use_.stop->signal());
      OrFail(keys_.StartFeeding(&stop), 503);
      const RunResult result =
          use_.executor().RunTypedLine(*shell, {command}, ContextFor(stop, approver_for(stop)));
      Show(result.job_output.text + MessagesOf(result));
      status = cli::ExitCodeOf(result);
      if (use_.stop->signal() != 0 || (result.ended_shell && stop.signal() == 0 && !result.timed_out)) break;
    }
    return use_.stop->signal() != 0 ? kExitSignalBase + use_.stop->signal() : status;
  });
}

RunResult SandboxTerminal::RunCommand(const RunRequest& request, const Approver& approve) {
  return WithScreen([&] {
    const std::shared_ptr<void> ending(nullptr, [&](void*) { keys_.StopFeeding(); });
    OrFail(keys_.StartFeeding(nullptr), 503);
    RunResult result = use_.executor().Run(request, ContextFor(*use_.stop, approve));
    Show(MessagesOf(result));
    return result;
  });
}

}  // namespace shell_execute::server
