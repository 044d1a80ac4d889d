#pragma once

#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include "base/cancellation.h"
#include "base/clock.h"
#include "base/files.h"
#include "server/formats/json.h"

namespace shell_execute::server {

struct ProcessNews {
  enum class Kind : uint8_t { kOutput, kError, kScreen, kEnd };

  Kind kind;
  std::string bytes;  // For kEnd: why it did not run or was stopped, if it was.
  int exit_code = 0;
};

// A command or a terminal of a sandbox, as clients see it: they follow its output, feed it and signal it.
class SandboxProcess {
 public:
  // Gets the news from its making on. A slow one holds the command up, as a slow terminal would.
  class Follower {
   public:
    explicit Follower(std::shared_ptr<SandboxProcess> process);
    Follower(const Follower&) = delete;
    ~Follower();

    [[nodiscard]] int fd() const { return wake_.get(); }  // Readable when Take has something.
    std::vector<ProcessNews> Take();

   private:
    friend class SandboxProcess;
    const std::shared_ptr<SandboxProcess> process_;
    const UniqueFd wake_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    std::vector<ProcessNews> news_;
    size_t bytes_ = 0;
  };

  SandboxProcess(Json description, std::shared_ptr<CancellationToken> stop, bool has_input);

  // The client's own account of it, with `config` and `tag`, which a listing gives back.
  [[nodiscard]] const Json& description() const { return description_; }
  [[nodiscard]] CancellationToken& stop() const { return *stop_; }
  [[nodiscard]] int input_fd() const { return input_.read.get(); }

  // Nothing is published after a kEnd.
  void Publish(ProcessNews news);

  // These fail with 400 or 409 if the process takes no input, or has no terminal.
  void SendInput(std::string_view bytes);
  void CloseInput();
  void Resize(uint16_t columns, uint16_t rows) const;

  // A terminal sets this before any client can reach the process.
  std::function<void(uint16_t columns, uint16_t rows)> on_resize;

 private:
  const Json description_;
  const std::shared_ptr<CancellationToken> stop_;
  std::mutex input_mutex_;
  Pipe input_;

  std::mutex mutex_;
  std::condition_variable was_taken_;
  std::list<Follower*> followers_;
  std::optional<ProcessNews> end_;
};

}  // namespace shell_execute::server
