#pragma once

#include <optional>
#include <string>
#include <thread>
#include "base/cancellation.h"
#include "base/files.h"

namespace shell_execute::server {

inline constexpr char kInterruptKey = '\x03';
inline constexpr char kEndKey = '\x04';

// The keys that a client types at a terminal. They go to the prompt and to commands in turn, and a key gets
// its meaning only once it is known who reads it. For one thread at a time.
class TypedKeys {
 public:
  explicit TypedKeys(int source) : source_(source) {}
  TypedKeys(const TypedKeys&) = delete;
  ~TypedKeys() { StopFeeding(); }

  // For the prompt. Unset at the end of the input, or once `cancel` is readable.
  std::optional<char> Next(int cancel);

  // Passes the keys to `fd` until StopFeeding. With `interrupt`, they are for a line that has pipes, so this
  // does what a terminal would for Enter, Ctrl-C and Ctrl-D. Called again, it starts from the first key, and
  // `fd` keeps its number.
  Status StartFeeding(CancellationToken* interrupt);
  [[nodiscard]] int fd() const { return pipe_.read.get(); }

  // Takes back what was not read, and puts `earlier` before it.
  void StopFeeding(const std::string& earlier = "");

 private:
  void Read();
  void Feed();
  void KeepFeeding();
  void TakeBack(bool nothing_was_read);

  const int source_;
  std::string keys_;  // Read from the source, and not passed on yet.
  bool has_source_ended_ = false;

  Pipe pipe_;
  CancellationToken* interrupt_ = nullptr;
  bool was_interrupted_ = false;
  bool has_passed_end_key_ = false;
  std::optional<CancellationToken> done_;
  std::thread feeder_;
};

}  // namespace shell_execute::server
