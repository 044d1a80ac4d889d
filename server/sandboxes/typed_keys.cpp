#include "server/sandboxes/typed_keys.h"

#include <fcntl.h>
#include <poll.h>
#include <algorithm>
#include <csignal>
#include "base/deadline.h"
#include "base/spawn.h"

namespace shell_execute::server {

void TypedKeys::Read() {
  char keys[4096];
  const ssize_t count = ::read(source_, keys, sizeof keys);
  has_source_ended_ = count <= 0;
  if (count > 0) keys_.append(keys, count);
}

std::optional<char> TypedKeys::Next(int cancel) {
  if (keys_.empty() && Deadline{.cancel = cancel}.Await(source_).ok()) Read();
  if (keys_.empty()) return std::nullopt;
  const char key = keys_.front();
  keys_.erase(0, 1);
  return key;
}

// Passes on as much as the pipe takes.
void TypedKeys::Feed() {
  size_t end = std::string::npos;
  if (interrupt_ != nullptr) {
    // As at a real terminal, Ctrl-C drops what was typed before it. What follows is for the prompt.
    if (const size_t last = keys_.rfind(kInterruptKey); last != std::string::npos) {
      keys_.erase(0, last + 1);
      was_interrupted_ = true;
      interrupt_->Cancel(SIGINT);
    }
    std::ranges::replace(keys_, '\r', '\n');
    end = keys_.find(kEndKey);
  }
  if (was_interrupted_ || !pipe_.write.valid()) return;
  const size_t count =
      std::max<ssize_t>(::write(pipe_.write.get(), keys_.data(), std::min(end, keys_.size())), 0);
  has_passed_end_key_ = count == end;
  keys_.erase(0, count + (has_passed_end_key_ ? 1 : 0));
  if (has_passed_end_key_ || (has_source_ended_ && keys_.empty())) pipe_.write.Reset();
}

void TypedKeys::KeepFeeding() {
  constexpr size_t kMostKeysAhead = 64 << 10;  // With more than this waiting, the client waits too.
  while (true) {
    pollfd watched[] = {{done_->fd(), POLLIN},
                        {has_source_ended_ || keys_.size() >= kMostKeysAhead ? -1 : source_, POLLIN},
                        {was_interrupted_ || keys_.empty() ? -1 : pipe_.write.get(), POLLOUT}};
    if (::poll(watched, std::size(watched), -1) < 0 || watched[0].revents != 0) return;
    if (watched[1].revents != 0) Read();
    Feed();
  }
}

Status TypedKeys::StartFeeding(CancellationToken* interrupt) {
  TakeBack(/*nothing_was_read=*/true);
  ASSIGN_OR_RETURN(Pipe next, MakePipe());
  if (!pipe_.read.valid()) {
    pipe_.read = std::move(next.read);
  } else if (::dup3(next.read.get(), pipe_.read.get(), O_CLOEXEC) < 0) {
    return SystemError("cannot pass the keys on");
  }
  pipe_.write = std::move(next.write);
  ::fcntl(pipe_.write.get(), F_SETFL, O_NONBLOCK);
  interrupt_ = interrupt;
  if (done_.emplace().fd() < 0) return SystemError("cannot pass the keys on");
  Feed();
  ASSIGN_OR_RETURN(feeder_, StartQuietThread([this] { KeepFeeding(); }));
  return Ok();
}

void TypedKeys::TakeBack(bool nothing_was_read) {
  constexpr size_t kLargestPipe = 16 << 20;
  if (feeder_.joinable()) {
    done_->Cancel(SIGTERM);
    feeder_.join();
  }
  pipe_.write.Reset();
  const Result<std::string> rest = ReadAll(pipe_.read.get(), kLargestPipe);
  std::string unread = rest.ok() ? *rest : "";
  // A line that has not read as far as a Ctrl-D leaves it for a later one.
  if (std::exchange(has_passed_end_key_, false) && (nothing_was_read || !unread.empty())) unread += kEndKey;
  if (!std::exchange(was_interrupted_, false)) keys_.insert(0, unread);
}

void TypedKeys::StopFeeding(const std::string& earlier) {
  TakeBack(/*nothing_was_read=*/false);
  keys_.insert(0, earlier);
}

}  // namespace shell_execute::server
