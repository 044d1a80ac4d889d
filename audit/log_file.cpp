#include "audit/log_file.h"

#include <fcntl.h>

#include <cstdio>

#include "audit/append_lock.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/utf8.h"

namespace shell_execute::audit {
namespace {

constexpr size_t kMaxLinkBytes = 256;
constexpr size_t kCutCommandChars = 1 << 20;
constexpr size_t kCutProgramsBytes = 1 << 20;
constexpr size_t kCutFieldChars = 4096;

Error LogError(const std::string& path, const Error& cause) {
  return Error{"cannot write the audit log " + Quoted(path) + ": " + cause.message, cause.number};
}

Error NotRegular(mode_t mode) {
  const std::string kind = S_ISLNK(mode) ? "a symbolic link" : S_ISDIR(mode) ? "a folder" : "a special file";
  return Error{"it is " + kind + "; name a regular file", EINVAL};
}

AuditEntry CutToFit(AuditEntry entry) {
  entry.command.resize(FirstChars(entry.command, kCutCommandChars).size());
  for (std::string* text : {&entry.id, &entry.cwd, &entry.reason, &entry.isolation, &entry.image, &entry.rule,
                            &entry.parent, &entry.method, &entry.url, &entry.policy, &entry.workspace}) {
    text->resize(FirstChars(*text, kCutFieldChars).size());
  }
  size_t bytes = 0;
  std::erase_if(entry.programs,
                [&](const std::string& name) { return (bytes += name.size() + 1) > kCutProgramsBytes; });
  entry.binds.clear();
  entry.copies.clear();
  return entry;
}

// Returns an unclosed JSON object, without its chain link. An oversized entry is cut, because a command that
// was refused for its length must still be logged.
JsonWriter FieldsOf(const AuditEntry& entry) {
  JsonWriter whole;
  WriteStoredFields(entry, whole.BeginObject());
  if (whole.size() + kMaxLinkBytes <= kMaxLineBytes) return whole;
  JsonWriter cut;
  WriteStoredFields(CutToFit(entry), cut.BeginObject());
  cut.Key("cut").Bool(true);
  return cut;
}

std::string LineOf(JsonWriter fields, const ChainLink& link) {
  if (link.follows > 0) fields.Key("follows").Unsigned(link.follows);
  return fields.StringIfAny("torn", link.torn).Key("prev").String(link.prev).EndObject().Take();
}

}  // namespace

Result<std::unique_ptr<LogFile>> LogFile::Open(const std::string& path, uint64_t rotate_size,
                                               Milliseconds lock_timeout) {
  if (const Status made = MakeFolders(ParentOf(path), 0700); !made.ok()) return LogError(path, made.error());
  const Result<std::string> folder = RealPath(ParentOf(path));
  if (!folder.ok()) return LogError(path, folder.error());

  std::unique_ptr<LogFile> log(new LogFile(JoinPath(*folder, BaseName(path)), rotate_size, lock_timeout));
  if (const Status opened = log->Reopen(); !opened.ok()) return LogError(path, opened.error());
  return log;
}

Status LogFile::Append(const AuditEntry& entry, std::string_view collector) {
  const Status appended = AppendFields(FieldsOf(entry).StringIfAny("collector", collector));
  return appended.ok() ? Ok() : LogError(path_, appended.error());
}

Status LogFile::Reopen() {
  // Merely opening a device or a FIFO can have effects.
  if (const auto found = LinkStatOf(path_); found && !S_ISREG(found->st_mode))
    return NotRegular(found->st_mode);

  constexpr int kFlags = O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY;
  UniqueFd file = OpenWithoutLinks(AT_FDCWD, path_, kFlags, 0600);
  if (!file.valid() && errno == ENOENT) {
    RETURN_IF_ERROR(MakeFolders(ParentOf(path_), 0700));
    file = OpenWithoutLinks(AT_FDCWD, path_, kFlags, 0600);
  }
  if (!file.valid() && errno == ELOOP) return Error{"a part of its path has become a symbolic link", ELOOP};
  struct stat status {};
  if (!file.valid() || ::fstat(file.get(), &status) != 0) return SystemError("cannot open it");
  if (!S_ISREG(status.st_mode)) return NotRegular(status.st_mode);

  file_ = std::move(file);
  identity_ = status;
  opener_ = ::getpid();
  tail_.reset();
  return Ok();
}

Status LogFile::AppendFields(const JsonWriter& fields) {
  // The deadline is set before taking the mutex, so that the waits of queued threads do not add up.
  const Clock::time_point deadline = Clock::now() + lock_timeout_;
  const std::lock_guard one_thread(mutex_);
  // A forked child shares its parent's open file, and would share its lock.
  if (opener_ != ::getpid()) RETURN_IF_ERROR(Reopen());
  while (true) {
    const bool last_try = Clock::now() >= deadline;
    ASSIGN_OR_RETURN(const AppendOutcome outcome, TryAppend(fields, deadline));
    if (outcome == AppendOutcome::kWritten) return Ok();
    if (last_try) return Error{"another process keeps replacing it; end that process", ETIMEDOUT};
    RETURN_IF_ERROR(Reopen());
  }
}

Result<LogFile::AppendOutcome> LogFile::TryAppend(const JsonWriter& fields, Clock::time_point deadline) {
  ASSIGN_OR_RETURN(const AppendLock lock, AppendLock::Take(file_.get(), deadline));
  const auto found = LinkStatOf(path_);
  if (!found || found->st_dev != identity_.st_dev || found->st_ino != identity_.st_ino) {
    return AppendOutcome::kFileMoved;
  }
  const auto size = static_cast<uint64_t>(found->st_size);
  if (!tail_ || tail_->size != size) {
    ASSIGN_OR_RETURN(tail_, ReadTail(path_, file_.get(), size));
  }

  std::string line = LineOf(fields, tail_->next);
  // Rotation waits for a whole entry after a torn line, so that a rotated file always ends in a whole line.
  const bool ends_whole = size > 0 && !tail_->lacks_newline && tail_->next.torn.empty();
  if (ends_whole && size + line.size() >= rotate_size_ && Rotate()) return AppendOutcome::kFileMoved;

  std::string hash = Sha256Hex(line);
  if (tail_->lacks_newline) line.insert(0, 1, '\n');
  line += '\n';
  RETURN_IF_ERROR(WriteAll(file_.get(), line));
  tail_ = Tail{.size = size + line.size(), .next = {.prev = std::move(hash)}};
  return AppendOutcome::kWritten;
}

// Rotation is a single rename. The next writer finds no log, and starts one that links to the renamed file's
// last line. If the rename fails the log keeps growing, which is better than losing an entry.
bool LogFile::Rotate() {
  const std::optional<std::string> target = NextRotatedFile(path_);
  if (!target || ::rename(path_.c_str(), target->c_str()) != 0) return false;
  // Without this, a power cut could keep the new file's first line and lose the line that it links to.
  ::fdatasync(file_.get());
  return true;
}

}  // namespace shell_execute::audit
