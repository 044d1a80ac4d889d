#include "server/sandboxes/process.h"

#include <fcntl.h>
#include <poll.h>
#include "server/formats/failures.h"

namespace shell_execute::server {

SandboxProcess::Follower::Follower(std::shared_ptr<SandboxProcess> process) : process_(std::move(process)) {
  if (!wake_.valid()) Fail(503, SystemError("cannot follow the process").message);
  const std::lock_guard lock(process_->mutex_);
  process_->followers_.push_back(this);
  if (!process_->end_) return;
  news_.push_back(*process_->end_);
  ::eventfd_write(wake_.get(), 1);
}

SandboxProcess::Follower::~Follower() {
  const std::lock_guard lock(process_->mutex_);
  process_->followers_.remove(this);
  process_->was_taken_.notify_all();
}

std::vector<ProcessNews> SandboxProcess::Follower::Take() {
  const std::lock_guard lock(process_->mutex_);
  eventfd_t ignored = 0;
  ::eventfd_read(wake_.get(), &ignored);
  bytes_ = 0;
  process_->was_taken_.notify_all();
  return std::exchange(news_, {});
}

SandboxProcess::SandboxProcess(Json description, std::shared_ptr<CancellationToken> stop, bool has_input)
    : description_(std::move(description)), stop_(std::move(stop)) {
  if (!has_input) return;
  input_ = OrFail(MakePipe(), 503);
  ::fcntl(input_.write.get(), F_SETFL, O_NONBLOCK);
}

void SandboxProcess::Publish(ProcessNews news) {
  constexpr size_t kMostWaitingBytes = 1 << 20;
  constexpr Milliseconds kTimeBetweenLooksAtStop{100};
  std::unique_lock lock(mutex_);
  const auto is_full = [](const Follower* follower) { return follower->bytes_ > kMostWaitingBytes; };
  while (stop_->signal() == 0 && std::ranges::any_of(followers_, is_full))
    was_taken_.wait_for(lock, kTimeBetweenLooksAtStop);
  if (end_) return;
  for (Follower* follower : followers_) {
    follower->bytes_ += news.bytes.size() + sizeof news;
    follower->news_.push_back(news);
    ::eventfd_write(follower->wake_.get(), 1);
  }
  if (news.kind == ProcessNews::Kind::kEnd) end_ = std::move(news);
}

void SandboxProcess::SendInput(std::string_view bytes) {
  constexpr int kMillisecondsForInput = 60'000;
  const std::lock_guard one_writer(input_mutex_);
  if (!input_.write.valid()) Fail(400, "the process's input is closed; start it with stdin set to true");
  for (std::string_view rest = bytes; !rest.empty();) {
    pollfd watched[] = {{input_.write.get(), POLLOUT}, {stop_->fd(), POLLIN}};
    if (::poll(watched, std::size(watched), kMillisecondsForInput) == 0)
      Fail(408, "the process has read none of its input for a minute");
    if (watched[0].revents == 0) Fail(404, "the process has ended before it read this input");
    rest.remove_prefix(std::max<ssize_t>(::write(input_.write.get(), rest.data(), rest.size()), 0));
  }
}

void SandboxProcess::CloseInput() {
  const std::lock_guard lock(input_mutex_);
  input_.write.Reset();
}

void SandboxProcess::Resize(uint16_t columns, uint16_t rows) const {
  if (!on_resize) Fail(400, "the process has no terminal");
  on_resize(columns, rows);
}

}  // namespace shell_execute::server
