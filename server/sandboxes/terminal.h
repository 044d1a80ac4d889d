#pragma once

#include <sys/ioctl.h>
#include <mutex>
#include "server/sandboxes/remote_sandbox.h"
#include "server/sandboxes/typed_keys.h"

namespace shell_execute::server {

// The lines that tell a client why a command was refused, or what else it should know.
std::string MessagesOf(const RunResult& result);

// A client's terminal. An interactive bash would run lines that nobody had checked, so this reads the lines
// itself, and each takes the executor's usual path.
class SandboxTerminal {
 public:
  // `process` has an input, which gets the keys. It is to be that of `use`.
  SandboxTerminal(SandboxUse& use, const SandboxProcess& process) : use_(use), keys_(process.input_fd()) {}

  // Makes the process pass its size to `terminal`.
  static void Connect(const std::shared_ptr<SandboxTerminal>& terminal, SandboxProcess& process);

  // Both give the exit code. The first runs lines until `exit`, and the second one command.
  int RunPrompt(ShellState first_state, const std::function<Approver(CancellationToken&)>& approver_for);
  RunResult RunCommand(const RunRequest& request, const Approver& approve);

 private:
  template <typename Work>
  auto WithScreen(const Work& work);
  CallContext ContextFor(CancellationToken& stop, Approver approve);
  std::optional<std::string> ReadLine(const std::string& prompt);
  void Show(std::string_view text) const;
  void StopLine(int signal);
  Status Attach(int master);
  void Detach();

  SandboxUse& use_;
  Pipe screen_;
  jail::TerminalLink link_;
  TypedKeys keys_;

  std::mutex mutex_;
  winsize size_{.ws_row = 24, .ws_col = 80};
  int master_ = -1;                         // Of the running command's terminal, if it has one.
  CancellationToken* line_stop_ = nullptr;  // Of the running line.
};

}  // namespace shell_execute::server
