#include "session/named_shell.h"

#include <poll.h>

#include <csignal>

#include "base/files.h"
#include "base/log.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/utf8.h"
#include "session/derived_options.h"

namespace shell_execute {
namespace {

// The token by which `session stop` ends a call. The caller's own is used if there is one, since an open
// question waits on that token too.
CancellationToken* TokenOf(CallContext& context, std::optional<CancellationToken>& spare) {
  if (context.cancel == nullptr) context.cancel = &spare.emplace();
  return context.cancel;
}

}  // namespace

Result<std::unique_ptr<NamedShell>> NamedShell::Open(const std::string& name, ExecutorOptions options,
                                                     std::string fingerprint) {
  ASSIGN_OR_RETURN(SessionFolder folder, SessionFolder::Named(name, options.policy.host_env));
  if (options.workspace) {
    ASSIGN_OR_RETURN(options.workspace, AbsolutePath(*options.workspace));
  }
  std::unique_ptr<NamedShell> shell(
      new NamedShell(std::move(folder), std::move(options), std::move(fingerprint)));
  RETURN_IF_ERROR(shell->Resume());
  ASSIGN_OR_RETURN(shell->watcher_, StartQuietThread([self = shell.get()] { self->Watch(); }));
  return shell;
}

NamedShell::NamedShell(SessionFolder folder, ExecutorOptions options, std::string fingerprint)
    : folder_(std::move(folder)), options_(std::move(options)), fingerprint_(std::move(fingerprint)) {}

NamedShell::~NamedShell() {
  if (!watcher_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    closing_.Cancel(SIGTERM);
  }
  changed_.notify_all();
  watcher_.join();
}

Status NamedShell::Resume() {
  const bool was_deleted = !stop_reason_.empty() && !folder_.Exists();
  std::vector<std::string> notes;
  // The session that put this shell on a copy may be gone by now, and the real files must stay untouched.
  ExecutorOptions options = options_;
  options.policy.workspace.copy |= has_used_copy_;
  ASSIGN_OR_RETURN(session_, OpenSession::Open(folder_, std::move(options), fingerprint_, notes));
  has_used_copy_ = session_->executor().policy().workspace.copy;
  LOG_DEBUG("opened " + folder_.title());
  SetChecker(&session_->executor());
  if (was_deleted) {
    notes_.push_back(folder_.title() + " was deleted, so this is a new one");
  } else if (!stop_reason_.empty()) {
    notes_.push_back(folder_.title() + " was stopped " + stop_reason_ +
                     ", and has resumed with its files, folder and variables; its functions and "
                     "background jobs are gone");
  }
  for (std::string& note : notes) {
    if (!Contains(notes_, note)) notes_.push_back(std::move(note));
  }
  stop_reason_.clear();
  current_folder_ = session_->current_folder();
  last_use_ = Clock::now();
  changed_.notify_all();
  return Ok();
}

Result<NamedShell::Lease> NamedShell::Enter(CancellationToken* stop) {
  std::unique_lock lock(mutex_);
  // While a stop is ending the running calls, a new call is cancelled instead of waiting: it may come from a
  // callback of one of those calls, and waiting would then deadlock.
  changed_.wait(lock, [this] { return !session_ || stop_reason_.empty() || !calls_.empty(); });
  if (!session_) RETURN_IF_ERROR(Resume());
  if (stop != nullptr && !stop_reason_.empty()) stop->Cancel(SIGTERM);
  calls_.push_back(stop);
  return Lease(*this, stop);
}

NamedShell::Lease::~Lease() {
  if (shell_ == nullptr) return;
  const std::lock_guard lock(shell_->mutex_);
  shell_->calls_.erase(std::ranges::find(shell_->calls_, stop_));
  shell_->last_use_ = Clock::now();
  shell_->changed_.notify_all();
}

void NamedShell::Watch() {
  std::unique_lock lock(mutex_);
  while (closing_.signal() == 0) {
    if (!session_) {
      changed_.wait(lock);
      continue;
    }
    AwaitReasonToStop(lock);
    for (CancellationToken* stop : calls_) {
      if (stop != nullptr) stop->Cancel(SIGTERM);
    }
    changed_.wait(lock, [this] { return calls_.empty(); });
    SetChecker(nullptr);
    session_.reset();
    LOG_DEBUG("stopped " + folder_.title() + " " + stop_reason_);
    changed_.notify_all();
  }
}

// Calls do not wake this thread: it looks again when the earliest possible deadline comes.
void NamedShell::AwaitReasonToStop(std::unique_lock<std::mutex>& lock) {
  const Milliseconds idle_timeout = options_.policy.idle_timeout;
  pollfd watched[] = {{session_->stop_fd(), POLLIN}, {closing_.fd(), POLLIN}};
  while (closing_.signal() == 0 && stop_reason_.empty()) {
    const Clock::time_point deadline = (calls_.empty() ? last_use_ : Clock::now()) + idle_timeout;
    lock.unlock();
    const bool asked = ::poll(watched, std::size(watched), MillisecondsUntil(deadline)) > 0;
    lock.lock();
    if (asked) {
      stop_reason_ = "by shell-execute session stop";
    } else if (calls_.empty() && Clock::now() >= last_use_ + idle_timeout) {
      stop_reason_ = "after " + FormatSeconds(idle_timeout.count()) + " s without a call";
    }
  }
}

void NamedShell::SetChecker(const Executor* executor) {
  const std::lock_guard lock(checker_mutex_);
  checker_ = executor;
}

allowlist::Verdict NamedShell::Check(std::string_view command) {
  if (const std::lock_guard lock(checker_mutex_); checker_ != nullptr) return checker_->Check(command);
  // A fresh executor gives the right verdict, since the session will resume without its functions.
  const Result<std::unique_ptr<Executor>> fresh = Executor::Create(ForCheckingOnly(options_));
  if (fresh.ok()) return (*fresh)->Check(command);
  return {.refusal = {{.code = RefusalCode::kUnavailable, .message = fresh.error().message}}};
}

RunResult NamedShell::Run(const RunRequest& request, CallContext context) {
  std::optional<CancellationToken> spare;
  const Result<Lease> call = Enter(TokenOf(context, spare));
  if (!call.ok()) return {.refusal = RefuseWithoutExecutor(options_, request.command, call.error(), context)};

  RunResult result = call->session().executor().Run(request, context);
  if (result.refusal) return result;

  const std::vector<std::string> notes = TakeNotes();
  result.hints.insert(result.hints.begin(), notes.begin(), notes.end());
  if (const Status saved = Save(call->session()); !saved.ok()) {
    result.hints.push_back(
        EscapeForDisplay("the current folder and variables could not be saved: " + saved.error().message));
  }
  const std::lock_guard lock(mutex_);
  if (!stop_reason_.empty() && result.signal != 0) {
    result.hints.push_back("the command was ended " + stop_reason_);
  }
  return result;
}

std::optional<RunResult> NamedShell::RunExitTrap(const CallContext& context) {
  if (const std::lock_guard lock(mutex_); !session_ || !stop_reason_.empty()) return std::nullopt;
  const Result<Lease> call = Enter();
  return call.ok() ? call->session().executor().RunExitTrap(context) : std::nullopt;
}

FileResult NamedShell::CallFile(const FileCall& call, CallContext context) {
  std::optional<CancellationToken> spare;
  const Result<Lease> entered = Enter(TokenOf(context, spare));
  if (entered.ok()) return entered->session().executor().CallFile(call, context);
  return {.refusal = RefuseWithoutExecutor(options_, CallText(call), entered.error(), context),
          .error = Error{entered.error().message}};
}

ToolResult NamedShell::CallTool(const ToolCall& call, CallContext context) {
  std::optional<CancellationToken> spare;
  const Result<Lease> entered = Enter(TokenOf(context, spare));
  if (entered.ok()) return entered->session().executor().CallTool(call, context);
  return {.refusal = RefuseWithoutExecutor(options_, CallText(call), entered.error(), context)};
}

Status NamedShell::SetVariable(const std::string& name, const std::string& value) {
  ASSIGN_OR_RETURN(const Lease call, Enter());
  RETURN_IF_ERROR(call.session().executor().SetVariable(name, value));
  return Save(call.session());
}

Status NamedShell::Save(OpenSession& session) {
  const std::lock_guard saving(save_mutex_);
  RETURN_IF_ERROR(session.Save());
  const std::lock_guard lock(mutex_);
  current_folder_ = session.current_folder();
  return Ok();
}

std::vector<std::string> NamedShell::TakeNotes() {
  const std::lock_guard lock(mutex_);
  return std::exchange(notes_, {});
}

std::string NamedShell::CurrentFolder() {
  const std::lock_guard lock(mutex_);
  return current_folder_;
}

}  // namespace shell_execute
