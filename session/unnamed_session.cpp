#include "session/unnamed_session.h"

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/tell.h"
#include "base/text.h"
#include "base/utf8.h"
#include "session/session_copies.h"
#include "session/tree_walk.h"

namespace shell_execute {
namespace {

constexpr std::string_view kUnnamedPrefix = "unnamed-";
constexpr size_t kMaxExpiryBytes = 64;

// What a session's file `expiry` holds, as two or three numbers.
struct SessionExpiry {
  SessionFolder folder;
  Milliseconds keep;
  uint64_t max_size = 0;
  std::optional<uint64_t> bytes;  // Unset until the session has ended with changes.
  int64_t last_use = 0;           // In epoch milliseconds.
};

std::optional<SessionExpiry> ReadExpiry(const SessionFolder& folder) {
  const Result<std::string> text = ReadFile(folder.expiry(), kMaxExpiryBytes);
  const std::optional<struct stat> status = StatOf(folder.path());
  if (!text.ok() || !status) return std::nullopt;
  const std::vector<std::string_view> words = Split(*text, ' ');
  const auto number = [&](size_t i) { return i < words.size() ? ParseUnsigned(words[i]) : std::nullopt; };
  const std::optional<uint64_t> keep = number(0);
  const std::optional<uint64_t> max_size = number(1);
  if (!keep || !max_size) return std::nullopt;
  return SessionExpiry{folder, Milliseconds(*keep), *max_size, number(2),
                       status->st_mtim.tv_sec * 1000 + status->st_mtim.tv_nsec / 1'000'000};
}

Status WriteExpiry(const SessionExpiry& expiry) {
  return ReplacePrivateFile(expiry.folder.expiry(),
                            std::to_string(expiry.keep.count()) + " " + std::to_string(expiry.max_size) +
                                (expiry.bytes ? " " + std::to_string(*expiry.bytes) : ""));
}

// Returns the session's size on disk.
uint64_t MarkAsKept(SessionExpiry expiry) {
  uint64_t bytes = 0;
  LogIfFailed("measure a session",
              WalkTree(expiry.folder.path(), "session", [&](const TreeEntry& entry) -> Result<bool> {
                bytes += static_cast<uint64_t>(entry.status.st_blocks) * 512;
                return true;
              }));
  expiry.bytes = bytes;
  LogIfFailed("record a session's size", WriteExpiry(expiry));
  return bytes;
}

bool MayHaveChanges(const SessionFolder& folder) {
  Result<SessionCopies> copies = SessionCopies::Open(folder, {});
  const Result<bool> has_changes = copies.ok() ? copies->HasChanges() : copies.error();
  LogIfFailed("look for unapplied changes", has_changes);
  // The supervisor of a killed process may have removed unchanged copies during the scan.
  return (!has_changes.ok() || *has_changes) && !copies::KeptCopies(folder.copies()).empty();
}

void RemoveLocked(const SessionFolder& folder, const SessionLock& lock) {
  const Status removed = folder.Remove();
  LogIfFailed("remove an unnamed session", removed);
  if (removed.ok()) lock.RemoveFiles();
}

// Calls `act` with the session locked, unless it is in use or has been used since it was listed.
void IfUnused(const SessionExpiry& listed, const std::function<void(const SessionLock&)>& act) {
  if (HolderOf(listed.folder)) return;
  const Result<SessionLock> lock = SessionLock::Take(listed.folder);
  if (!lock.ok()) return;
  if (const auto now = ReadExpiry(listed.folder); now && now->last_use == listed.last_use) act(*lock);
  if (!listed.folder.Exists()) lock->RemoveFiles();
}

void DropKept(const SessionExpiry& kept, const std::string& why) {
  IfUnused(kept, [&](const SessionLock& lock) {
    if (MayHaveChanges(kept.folder))
      Tell("removing " + kept.folder.title() + " and its unapplied changes, " + why);
    RemoveLocked(kept.folder, lock);
  });
}

// Newest first.
std::vector<SessionExpiry> ExpiringSessions(const Environment& host_env) {
  std::vector<SessionExpiry> all;
  for (const SessionFolder& folder : SessionFolder::All(host_env)) {
    if (auto expiry = ReadExpiry(folder)) all.push_back(*std::move(expiry));
  }
  std::ranges::sort(all, std::greater(), &SessionExpiry::last_use);
  return all;
}

// The newest work, which takes `bytes`, always stays. Any other session goes if it and the newer ones pass
// the limit that it was kept under, but only after every session with no changes left has gone.
void MakeRoomFor(const SessionFolder& newest, uint64_t bytes) {
  std::vector<SessionExpiry> others = ExpiringSessions(newest.host_env());
  std::erase_if(others,
                [&](const SessionExpiry& one) { return !one.bytes || one.folder.name() == newest.name(); });
  const auto first_without_room = [&] {
    uint64_t total = bytes;
    return std::ranges::find_if(
        others, [&](const SessionExpiry& one) { return (total += one.bytes.value_or(0)) > one.max_size; });
  };
  if (first_without_room() == others.end()) return;
  std::erase_if(others, [](const SessionExpiry& one) {
    IfUnused(one, [&](const SessionLock& lock) {
      if (!MayHaveChanges(one.folder)) RemoveLocked(one.folder, lock);
    });
    return !one.folder.Exists();
  });
  for (auto one = first_without_room(); one != others.end(); one = first_without_room()) {
    DropKept(*one, "to stay within undo.max_size (" + FormatBytes(one->max_size) + ")");
    others.erase(one);
  }
}

std::string InWords(Milliseconds length) {
  const auto days = std::chrono::duration_cast<std::chrono::days>(length);
  if (days != length) return FormatSeconds(length.count()) + " s";
  return std::to_string(days.count()) + (days.count() == 1 ? " day" : " days");
}

// The same environment, but with a state folder of the user's own among the temporary files.
Result<Environment> WithTemporaryState(const Environment& host_env) {
  const std::string parent = host_env.TemporaryRoot(::access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp");
  const std::string root = JoinPath(parent, "shell-execute-sessions-" + std::to_string(::geteuid()));
  RETURN_IF_ERROR(MakeFolders(root, 0700));
  const std::optional<struct stat> status = LinkStatOf(root);
  if (!status || !S_ISDIR(status->st_mode) || status->st_uid != ::geteuid() || (status->st_mode & 077) != 0)
    return Error{Quoted(root) + " is not private to you; set XDG_STATE_HOME to a folder of your own"};
  Variables variables = host_env.variables();
  variables["XDG_STATE_HOME"] = root;
  return Environment(std::move(variables));
}

}  // namespace

UnnamedSession::UnnamedSession(SessionFolder folder, SessionLock lock, const Policy& policy)
    : folder_(std::move(folder)),
      lock_(std::move(lock)),
      bounds_(policy.undo),
      usual_state_folder_(policy.host_env.StateFolder()) {}

std::string UnnamedSession::NewName() { return std::string(kUnnamedPrefix) + RandomHex(4); }

Result<std::unique_ptr<UnnamedSession>> UnnamedSession::Adopt(const SessionFolder& folder,
                                                              const Policy& policy) {
  ASSIGN_OR_RETURN(SessionLock lock, SessionLock::Take(folder));
  return std::unique_ptr<UnnamedSession>(new UnnamedSession(folder, std::move(lock), policy));
}

Result<std::unique_ptr<UnnamedSession>> UnnamedSession::Begin(ExecutorOptions& options) {
  if (!HasWritableCopy(options.policy)) return std::unique_ptr<UnnamedSession>();
  const auto begin_in = [&](const Environment& env) -> Result<std::unique_ptr<UnnamedSession>> {
    ASSIGN_OR_RETURN(SessionFolder folder, SessionFolder::Named(NewName(), env));
    while (folder.Exists()) {
      ASSIGN_OR_RETURN(folder, SessionFolder::Named(NewName(), env));
    }
    ASSIGN_OR_RETURN(std::unique_ptr<UnnamedSession> session, Adopt(folder, options.policy));
    RETURN_IF_ERROR(session->Prepare(options));
    return session;
  };
  Result<std::unique_ptr<UnnamedSession>> session = begin_in(options.policy.host_env);
  if (session.ok()) return session;
  LogIfFailed("make a session in the state folder", session);
  ASSIGN_OR_RETURN(const Environment temporary, WithTemporaryState(options.policy.host_env));
  return begin_in(temporary);
}

Status UnnamedSession::Prepare(ExecutorOptions& options) {
  if (options.workspace) {
    ASSIGN_OR_RETURN(options.workspace, AbsolutePath(*options.workspace));
  }
  RETURN_IF_ERROR(MakeFolders(folder_.path(), 0700));
  RETURN_IF_ERROR(WriteExpiry({folder_, bounds_.keep, bounds_.max_size}));
  std::vector<std::string> notes;
  SessionRecord record;
  ASSIGN_OR_RETURN(record.local, AdmitUse(folder_, {}, {}, options, notes));
  RETURN_IF_ERROR(SaveRecord(folder_, record));
  options.folder_for_copies = folder_.path();
  return Ok();
}

std::string UnnamedSession::End(Leftovers leftovers) {
  if (!lock_) return "";
  const bool is_kept = leftovers != Leftovers::kDrop && MayHaveChanges(folder_);
  uint64_t bytes = 0;
  if (is_kept) {
    bytes = MarkAsKept({folder_, bounds_.keep, bounds_.max_size});
    if (leftovers == Leftovers::kKeepAndTell) TellKept(bytes);
  } else {
    RemoveLocked(folder_, *lock_);
  }
  RemoveExpiredSessions(folder_.host_env());
  if (is_kept) MakeRoomFor(folder_, bytes);
  lock_.reset();
  return is_kept ? folder_.name() : "";
}

void UnnamedSession::TellKept(uint64_t bytes) const {
  const std::string state = folder_.host_env().StateFolder();
  const std::string setting =
      state == usual_state_folder_ ? "" : "XDG_STATE_HOME=" + InSingleQuotes(ParentOf(state)) + " ";
  Tell("commands worked on a copy, and their changes are dropped after " + InWords(bounds_.keep) +
       (bytes > bounds_.max_size ? " or once newer work is kept" : "") +
       " unless you apply them; they are kept as " + folder_.title() + ": " + setting +
       "shell-execute session diff|apply|delete " + folder_.name());
}

void RemoveExpiredSessions(const Environment& host_env) {
  for (const SessionExpiry& session : ExpiringSessions(host_env)) {
    if (!session.bytes) {
      // Its process was killed, so its time starts now.
      IfUnused(session, [&](const SessionLock& lock) {
        if (!MayHaveChanges(session.folder)) return RemoveLocked(session.folder, lock);
        MarkAsKept(session);
        Tell("a process ended before its changes were applied; they are kept as " + session.folder.title());
      });
    } else if (Milliseconds(EpochMilliseconds() - session.last_use) > session.keep) {
      DropKept(session, "which are older than undo.keep (" + InWords(session.keep) + ")");
    }
  }
  for (const SessionFolder& folder : SessionFolder::HalfRemoved(host_env)) {
    if (!folder.name().starts_with(kUnnamedPrefix) || HolderOf(folder)) continue;
    if (const Result<SessionLock> lock = SessionLock::Take(folder); lock.ok() && !folder.Exists())
      RemoveLocked(folder, *lock);
  }
}

}  // namespace shell_execute
