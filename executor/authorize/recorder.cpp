#include "executor/authorize/recorder.h"

#include <set>

#include "audit/cursor.h"
#include "audit/mask.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/host_name.h"
#include "base/log.h"
#include "base/paths.h"

namespace shell_execute {
namespace {

// With these, an entry fits a line even if its command and its programs are as long as they can be.
constexpr size_t kMostBytesOfChanges = 128 << 10;  // For each of the three lists.
constexpr size_t kMostBytesOfStarted = 64 << 10;

// Returns false if some had to be left out.
bool MaskAndBound(std::vector<std::string>& paths, size_t max_bytes) {
  std::set<std::string> seen;
  size_t bytes = 0;
  for (const std::string& path : std::exchange(paths, {})) {
    std::string masked = audit::MaskPath(path);
    if (!seen.insert(masked).second) continue;
    if ((bytes += masked.size() + 1) > max_bytes) return false;
    paths.push_back(std::move(masked));
  }
  return true;
}

void MaskAndBoundPaths(AuditEntry& entry) {
  if (!MaskAndBound(entry.started, kMostBytesOfStarted)) entry.started.emplace_back(kMoreStarted);
  if (!entry.changes) return;
  for (auto* paths : {&entry.changes->added, &entry.changes->changed, &entry.changes->deleted}) {
    if (!MaskAndBound(*paths, kMostBytesOfChanges)) entry.changes->truncated = true;
  }
}

AuditEntry OriginOfEntries(const ExecutorOptions& options, const std::string& workspace) {
  AuditEntry origin{.host = NameOfThisHost(),
                    .user = NameOfThisUser(),
                    .session = std::string(options.kept_folder ? BaseName(*options.kept_folder) : ""),
                    .policy = options.policy.name,
                    .workspace = workspace};
  if (options.policy.workspace.copy) origin.copies.push_back(workspace);
  for (const Bind& bind : options.policy.binds) {
    if (bind.copy) origin.copies.push_back(bind.destination);
    const Result<std::string> source = RealPath(bind.source);
    origin.binds.push_back({source.ok() ? *source : bind.source, bind.destination});
  }
  return origin;
}

}  // namespace

Recorder::Recorder(const ExecutorOptions& options, const std::string& workspace)
    : rules_(options.policy.audit),
      launcher_(options.launcher),
      tier_(options.policy.isolation),
      origin_(OriginOfEntries(options, workspace)) {}

std::string SenderBeside(const std::string& launcher) {
  const std::string neighbour = launcher.empty() ? ReadLink("/proc/self/exe").value_or("/") : launcher;
  return JoinPath(ParentOf(neighbour), audit::kSenderName);
}

Result<audit::SendJob> SendJobFor(const Collector& collector, const std::string& log) {
  // Between a rotation and the next entry, only the folder is there.
  ASSIGN_OR_RETURN(const std::string folder, RealPath(ParentOf(log)));
  return audit::SendJob{.log = JoinPath(folder, BaseName(log)),
                        .endpoint = collector.endpoint,
                        .headers = collector.headers,
                        .secrets = collector.secrets,
                        .variables = collector.variables};
}

Status Recorder::Open() {
  if (!rules_.log && !rules_.collector) return Ok();
  if (!rules_.log)
    return Error{"entries reach a collector through the audit log, and there is none; set audit.log"};
  const std::lock_guard lock(mutex_);
  if (file_) return Ok();
  ASSIGN_OR_RETURN(auto file, audit::LogFile::Open(*rules_.log, rules_.rotate_size));
  if (rules_.collector) RETURN_IF_ERROR(PrepareSending());
  file_ = std::move(file);
  return Ok();
}

// The cursor is made now, so that it exists when a jail is planned, and can be protected.
Status Recorder::PrepareSending() {
  sender_ = SenderBeside(launcher_);
  RETURN_IF_ERROR(audit::CheckSender(sender_));
  ASSIGN_OR_RETURN(job_, SendJobFor(*rules_.collector, *rules_.log));
  collector_id_ = audit::CollectorId(job_.endpoint);
  RETURN_IF_ERROR(audit::CursorFile::Open(audit::CursorPath(job_.log, job_.endpoint)));
  return Ok();
}

Status Recorder::Record(AuditEntry& entry) {
  entry.timestamp = EpochMilliseconds();
  if (tier_ != Isolation::kJail) entry.isolation = NameOf(tier_);
  entry.host = origin_.host;
  entry.user = origin_.user;
  entry.session = origin_.session;
  entry.policy = origin_.policy;
  entry.workspace = origin_.workspace != entry.cwd ? origin_.workspace : "";
  entry.binds = origin_.binds;
  entry.copies = origin_.copies;
  MaskAndBoundPaths(entry);
  Status written = Open();
  if (written.ok() && rules_.log) written = file_->Append(entry, collector_id_);
  // If this fails, the entry waits in the file for the next sender.
  if (written.ok() && rules_.collector)
    LogIfFailed("start the log sender", audit::EnsureFollower(sender_, job_));
  return written;
}

}  // namespace shell_execute
