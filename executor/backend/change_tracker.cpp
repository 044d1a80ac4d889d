#include "executor/backend/change_tracker.h"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/files.h"
#include "base/log.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/utf8.h"
#include "executor/protect/hook_check.h"
#include "jail/job_pipes.h"

namespace shell_execute {

namespace {

// The broker may be in the middle of keeping a large file when its command is ended.
constexpr std::chrono::seconds kTimeToEndEntry{60};

// Empties one of the broker's pipes, and returns its records without repeats.
std::vector<std::string> TakeNotes(const UniqueFd& pipe) {
  std::string bytes;
  char piece[4096];
  for (ssize_t count = 0; (count = ::read(pipe.get(), piece, sizeof piece)) > 0;) {
    bytes.append(piece, count);
    if (static_cast<size_t>(count) < sizeof piece && bytes.ends_with('\0')) break;
  }
  std::vector<std::string> notes;
  for (const std::string_view note : Split(bytes, '\0')) {
    if (!Contains(notes, note)) notes.emplace_back(note);
  }
  return notes;
}

}  // namespace

Result<std::shared_ptr<ChangeTracker>> ChangeTracker::Start(const ExecutorServices& services,
                                                            std::vector<UniqueFd> channels) {
  if (channels.size() != 4) return SystemError("cannot reach a jail's broker", EMFILE);
  auto tracker = std::make_shared<ChangeTracker>(services, std::move(channels));
  if (!tracker->control_done_.valid()) return SystemError("cannot reach a jail's broker");
  ASSIGN_OR_RETURN(tracker->thread_, StartQuietThread([self = tracker.get()] { self->Serve(); }));
  return tracker;
}

ChangeTracker::ChangeTracker(const ExecutorServices& services, std::vector<UniqueFd> channels)
    : services_(services),
      queries_(std::move(channels[0])),
      control_(std::move(channels[1])),
      started_(std::move(channels[2])),
      denials_(std::move(channels[3])),
      control_done_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

ChangeTracker::~ChangeTracker() {
  if (!thread_.joinable()) return;
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  EndBackgroundEntry();
  ::shutdown(queries_.get(), SHUT_RDWR);
  thread_.join();
}

void ChangeTracker::EndBackgroundEntry() {
  if (IsRecording()) Control(jail::BrokerControl::kEndEntry, jail::kTimeToAnswer);
}

void ChangeTracker::Begin(TrackedCommand command) {
  TakeNotes(denials_);  // What background jobs were denied meanwhile says nothing about this command.
  EndBackgroundEntry();
  std::unique_lock lock(mutex_);
  latest_ = std::move(command);
  outcome_ = {};
  if (!latest_.layout->journal.store.empty() || latest_.layout->journal.trees.empty())
    outcome_.changes.emplace();
  is_running_ = true;
  const bool has_open_files = std::exchange(has_open_files_, false);
  lock.unlock();
  if (has_open_files) Control(jail::BrokerControl::kKeepOpenFiles, jail::kTimeToAnswer);
}

TrackedOutcome ChangeTracker::End(const jail::Outcome& outcome, const jail::PollCallback& on_question) {
  // The broker may still be at work on the first change of a process that has been killed.
  const bool must_end = IsRecording() || outcome.ending != jail::Ending::kByItself;
  const bool has_ended =
      !must_end || Control(jail::BrokerControl::kEndEntry,
                           outcome.sandbox_spent ? jail::kTimeToAnswer : kTimeToEndEntry, on_question);
  std::vector<std::string> started = TakeNotes(started_);
  const std::vector<std::string> denials = TakeNotes(denials_);
  const std::lock_guard lock(mutex_);
  is_running_ = false;
  if (!has_ended && is_recording_ && outcome_.changes) outcome_.changes->truncated = true;
  outcome_.started = std::move(started);
  for (const std::string& note : denials) {
    if (note != jail::kMorePrograms)
      outcome_.denials.push_back({static_cast<jail::Denial::Kind>(note[0]), note.substr(1)});
  }
  return std::exchange(outcome_, {});
}

bool ChangeTracker::IsRecording() const {
  const std::lock_guard lock(mutex_);
  return is_recording_;
}

// Returns true once the broker has carried it out, or has died.
bool ChangeTracker::Control(jail::BrokerControl control, Milliseconds patience,
                            const jail::PollCallback& on_question) {
  std::unique_lock lock(mutex_);
  ++unanswered_controls_;
  LogIfFailed("reach a jail's broker", Send(control_.get(), control));
  for (Clock::time_point deadline = Clock::now() + patience; has_broker_ && unanswered_controls_ > 0;) {
    if (Clock::now() >= deadline) return false;
    lock.unlock();
    pollfd watched[] = {{control_done_.get(), POLLIN}, {on_question.fd, POLLIN}};
    ::poll(watched, std::size(watched), MillisecondsUntil(deadline));
    eventfd_t count = 0;
    ::eventfd_read(control_done_.get(), &count);
    if (watched[1].revents != 0) {
      on_question.run([](Milliseconds) {});
      deadline = Clock::now() + patience;
    }
    lock.lock();
  }
  return true;
}

void ChangeTracker::Serve() {
  while (true) {
    std::vector<UniqueFd> files;
    const Result<jail::BrokerQuery> query = Receive<jail::BrokerQuery>(queries_.get(), &files);
    if (!query.ok() || !Answer(*query, files.empty() ? -1 : files[0].get()).ok()) break;
  }
  // From now on the broker, if it lives, refuses every change that it would have asked about.
  ::shutdown(queries_.get(), SHUT_RDWR);
  std::unique_lock lock(mutex_);
  // If the broker did not answer in time, it may still write. The entry's next reader finishes it.
  const bool is_abandoned = is_closing_;
  lock.unlock();
  if (!is_abandoned) CloseRecording();
  lock.lock();
  has_broker_ = is_recording_ = false;
  ::eventfd_write(control_done_.get(), 1);
}

Status ChangeTracker::Answer(const jail::BrokerQuery& query, int file) {
  using enum jail::BrokerQuery::Kind;
  if (query.kind == kOpenEntry) return OpenRecording();
  if (query.kind == kFindHook) return AnswerAboutHook(query.change);
  if (query.kind == kControlDone) {
    if (query.control == jail::BrokerControl::kEndEntry) CloseRecording();
    const std::lock_guard lock(mutex_);
    is_recording_ = recording_.has_value();
    has_open_files_ |= query.has_open_files;
    --unanswered_controls_;
    ::eventfd_write(control_done_.get(), 1);
    return Ok();
  }
  if (query.kind == kJobsEnded) {
    // Left open until the next call, the jobs' entry would take in what a person does to their files
    // meanwhile.
    const std::lock_guard lock(mutex_);
    if (is_running_ || !recording_ || unanswered_controls_ > 0) return Ok();
    ++unanswered_controls_;
    return Send(control_.get(), jail::BrokerControl::kEndEntry);
  }
  if (!recording_ && query.kind == kNotKept) {
    std::unique_lock lock(mutex_);
    const uint64_t id = latest_.activity_id;
    lock.unlock();
    if (const auto refusal = services_.activity.RefusalIfOnlyReads(id))
      services_.activity.NoteFailure(id, Quoted(query.change.path) + " was not changed: " + refusal->message);
    return Ok();
  }
  if (!recording_) return Error{"a broker's message came out of turn"};
  if (query.kind == kCheck) return Send(queries_.get(), recording_->checker->Check(query.change, file));
  if (query.kind == kChangeEnded) {
    recording_->checker->EndChange();
    return Ok();
  }
  if (query.kind == kReserve) {
    const Result<uint64_t> room = recording_->entry ? recording_->entry->Reserve(query.bytes) : Error{};
    if (!room.ok()) recording_->why_no_room = room.error().message;
    return Send(queries_.get(), room.ok() ? *room : 0);
  }
  if (query.kind == kUnreadable) {
    Report(Quoted(query.change.path) +
               " is not readable, and so it cannot change files in the sandbox; make it readable, or use a "
               "copy that is",
           false);
    return Ok();
  }
  const bool is_staged = query.change.kind == jail::ProposedChange::Kind::kInstall;
  const std::string& why = query.message.empty() ? recording_->why_no_room : query.message;
  Report(Quoted(query.change.path) + " was not changed" +
             (is_staged ? ": " : ", because the change could not be undone: ") + why,
         is_staged);
  return Ok();
}

Status ChangeTracker::AnswerAboutHook(const jail::ProposedChange& hook) {
  std::unique_lock lock(mutex_);
  const TrackedCommand command = latest_;
  lock.unlock();
  std::string hint =
      command.layout ? WhyHookCannotRun(hook, *command.layout, services_.options.policy.host_env) : "";
  const bool is_blocked = !hint.empty();
  if (is_blocked) {
    services_.activity.NoteRefusal(command.activity_id, std::move(hint));
    // Git ignores the failure of a hook such as post-commit.
    lock.lock();
    outcome_.must_fail |= is_running_;
    lock.unlock();
  }
  return Send(queries_.get(), is_blocked);
}

Status ChangeTracker::OpenRecording() {
  std::unique_lock lock(mutex_);
  is_recording_ = true;
  if (is_closing_ || !latest_.layout) return Send(queries_.get(), jail::OpenedEntry{"no command is running"});
  if (const auto refusal = services_.activity.RefusalIfOnlyReads(latest_.activity_id))
    return Send(queries_.get(), jail::OpenedEntry{refusal->message});
  Recording& recording = recording_.emplace(Recording{latest_, !is_running_, latest_.id});
  lock.unlock();

  TrackedCommand& command = recording.command;
  const std::string& parent = recording.parent;
  if (recording.is_background) {
    command.text = CallText("background", {parent});
    command.id = NewEntry(AuditEvent::kEnd, "", "").id;
  }
  const auto new_entry = [parent, cwd = command.cwd](AuditEvent event, std::string call) {
    AuditEntry entry = NewEntry(event, std::move(call), cwd);
    entry.parent = parent;
    return entry;
  };
  const auto approve = [this, id = command.activity_id](const Question& question) {
    return services_.activity.Ask(id, question, /*cancel=*/-1);
  };
  recording.checker = MakeChangeChecker(
      services_, {command.layout, new_entry, approve,
                  [this](std::string hint, bool fails) { Report(std::move(hint), fails); }});

  const JournalPlace& place = command.layout->journal;
  jail::OpenedEntry opened{.is_journaled = !place.store.empty(), .watched = recording.checker->Watched()};
  if (!opened.is_journaled) return Send(queries_.get(), opened);

  const UndoRules& rules = services_.options.policy.undo;
  auto entry = journal::BeginEntry(place.store, {rules.keep, rules.max_size},
                                   {command.id, command.text, command.cwd, place.workspace, services_.owner,
                                    place.trees, place.identity.host_uid, place.identity.host_gid});
  if (!entry.ok()) return Send(queries_.get(), jail::OpenedEntry{entry.error().message});
  recording.entry = *std::move(entry);

  // A hard link cannot cross mounts, so the broker links old content from the trees as the host has them.
  constexpr size_t kMostTreesLent = 7;
  std::vector<UniqueFd> trees;
  std::vector<int> lent{recording.entry->folder()};
  for (const journal::JournaledTree& tree : place.trees) {
    UniqueFd& top = trees.emplace_back(OpenWithoutLinks(AT_FDCWD, tree.source, O_PATH));
    if (!top.valid() || trees.size() > kMostTreesLent) break;
    lent.push_back(top.get());
  }
  return Send(queries_.get(), opened, lent);
}

void ChangeTracker::CloseRecording() {
  if (!recording_) return;
  recording_->checker->EndChange();
  std::optional<Changes> changes;
  if (recording_->entry) {
    Result<Changes> finished = recording_->entry->Finish();
    if (!finished.ok()) Report("the changes could not be listed: " + finished.error().message, false);
    changes = finished.ok() ? *std::move(finished) : Changes{.truncated = true};
  }
  const Recording ended = *std::exchange(recording_, std::nullopt);
  if (ended.is_background && changes && !changes->empty()) {
    AuditEntry entry = NewEntry(AuditEvent::kEnd, ended.command.text, ended.command.cwd);
    entry.id = ended.command.id;
    entry.parent = ended.parent;
    entry.allowed = true;
    entry.approval = Approval::kNotRequired;
    entry.changes = changes;
    services_.authorizer.Observe(std::move(entry));
  }
  const std::lock_guard lock(mutex_);
  if (changes && is_running_ && ended.command.id == latest_.id) outcome_.changes = std::move(changes);
}

void ChangeTracker::Report(std::string hint, bool fails) {
  services_.activity.NoteRefusal(recording_->command.activity_id, std::move(hint));
  const std::lock_guard lock(mutex_);
  outcome_.must_fail |= fails && !recording_->is_background;
}

}  // namespace shell_execute
