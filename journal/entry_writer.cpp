#include "journal/entry_writer.h"

#include <fcntl.h>

#include <thread>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "copies/acting_user.h"
#include "journal/log/content.h"
#include "journal/net_changes.h"
#include "journal/retention.h"

namespace shell_execute::journal {

namespace {

// A sandbox touches its log a few times a second, so its command ran at most this long after the log's time.
constexpr int64_t kLogSlackNs = 1'000'000'000;
constexpr size_t kMaxStoredCommand = 64 << 10;

// Stores the end of an entry whose writer is gone. Unless it was interrupted, `keep` counts from now.
Status EndEntry(const std::string& store, EntryFile& entry, std::optional<Milliseconds> keep,
                const UndoNotes& notes) {
  const EntryHeader& header = entry.header();
  const UniqueFd folder(::open(entry.folder().c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  Trees trees(header.trees);
  NetChanges net;
  std::string bytes;
  EntryEnd end{.time_ns = NowNanoseconds(),
               .interrupted = !keep,
               .undone = notes.undone,
               .partly_undone = notes.partly_undone};
  RETURN_IF_ERROR(copies::RunAs({header.uid, header.gid}, [&]() -> Status {
    const UniqueFd log = OpenAsOwner(folder.get(), kLogFile, O_RDONLY);
    struct stat status {};
    if (!log.valid() && errno == ENOENT) return Ok();
    if (!log.valid() || ::fstat(log.get(), &status) != 0)
      return SystemError("cannot read the log in " + entry.folder());
    ASSIGN_OR_RETURN(bytes, ReadAll(log.get(), kMaxLogBytes));
    if (end.interrupted)
      end.time_ns = std::min(end.time_ns, StateOf(status, -1, "").modified_ns) + kLogSlackNs;
    net = FindNetChanges({folder.get(), bytes, StartOfEntry(entry.folder()),
                          end.interrupted ? std::optional(end.time_ns) : std::nullopt},
                         trees);
    return Ok();
  }));
  net.aliases.insert(net.aliases.end(), notes.restored.begin(), notes.restored.end());
  end.changes = ListChanges(net.changes, header.trees);

  if (net.changes.empty() && net.aliases.empty() && end.undone.empty() && end.partly_undone.empty()) {
    SettleQuota(store, entry, {.expires_ms = entry.quota().expires_ms});
    RemoveEntry(entry.folder());
    entry.SetEnd({}, {}, std::move(end));
    return Ok();
  }
  if (!entry.SetEnd(net.aliases, net.changes, std::move(end))) return Ok();
  // The end record has all that readers need from the log, in about twice as many bytes.
  ::unlinkat(folder.get(), kLogFile, 0);
  for (const uint64_t content : net.unneeded_content)
    ::unlinkat(folder.get(), std::to_string(content).c_str(), 0);
  // Sparse files take less than their sizes, and the writer reserved what they take. A HostEntry
  // reserves nothing.
  const uint64_t content =
      entry.quota().bytes != 0 ? std::min(entry.quota().bytes, net.content_bytes) : net.content_bytes;
  const uint64_t size = content + 2 * bytes.size() + kBlockSize;
  SettleQuota(store, entry, {size, keep ? EpochMilliseconds() + keep->count() : entry.quota().expires_ms});
  return Ok();
}

}  // namespace

Result<std::unique_ptr<EntryWriter>> EntryWriter::Begin(const std::string& store, const StoreLimits& limits,
                                                        const EntryHeader& header) {
  if (header.id.empty() || header.id.size() > 128 || header.id.find_first_of("/.") != std::string::npos)
    return Error{"\"" + header.id + "\" cannot be the id of a journal entry", EINVAL};
  if (!CheckFormat(store).ok()) RETURN_IF_ERROR(PrepareStore(store));
  RemoveExpired(store);

  auto entry = std::make_unique<EntryWriter>();
  entry->store_ = store;
  entry->limits_ = limits;
  entry->header_ = header;
  entry->header_.command.resize(std::min(header.command.size(), kMaxStoredCommand));
  const std::string workspace = WorkspaceFolder(store, header.workspace);
  entry->path_ = JoinPath(workspace, NewEntryName(header.id));
  // A sweep removes the folder of a workspace that has no entries, and may do so between these two calls.
  while (::mkdir(entry->path_.c_str(), 0700) != 0) {
    if (errno != ENOENT || (::mkdir(workspace.c_str(), 0700) != 0 && errno != EEXIST))
      return SystemError("cannot write to the journal in " + store);
  }
  entry->folder_.Reset(::open(entry->path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!entry->folder_.valid() || (::geteuid() == 0 && ::fchown(entry->folder(), header.uid, header.gid) != 0))
    return SystemError("cannot write to the journal in " + store);
  return entry;
}

Status EntryWriter::Start() {
  if (file_) return Ok();
  const std::string path = path_ + kEntrySuffix;
  if (!lock_ && (::mknod(path.c_str(), S_IFREG | 0600, 0) == 0 || errno == EEXIST)) lock_ = LockFile(path);
  if (!lock_) return SystemError("cannot write to the journal in " + store_);
  ASSIGN_OR_RETURN(
      file_, EntryFile::Start(path_, header_, {.expires_ms = EpochMilliseconds() + limits_.keep.count()}));
  return Ok();
}

Result<uint64_t> EntryWriter::Reserve(uint64_t bytes) {
  RETURN_IF_ERROR(Start());
  return GrowQuota(store_, limits_, *file_, bytes);
}

Result<Changes> EntryWriter::Finish(const UndoNotes& notes) {
  // A LogWriter reserves room before its first record.
  if (!file_) {
    RemoveEntry(path_);
    return Changes();
  }
  const Status ended = EndEntry(store_, *file_, limits_.keep, notes);
  lock_.reset();
  RETURN_IF_ERROR(ended);
  return file_->end()->changes;
}

Result<std::unique_ptr<OpenEntry>> BeginEntry(const std::string& store, const StoreLimits& limits,
                                              const EntryHeader& header) {
  ASSIGN_OR_RETURN(std::unique_ptr<OpenEntry> entry, EntryWriter::Begin(store, limits, header));
  return entry;
}

Result<EntryFile> LoadEntry(const std::string& store, const std::string& folder) {
  ASSIGN_OR_RETURN(EntryFile entry, EntryFile::Open(folder));
  if (entry.end()) return entry;
  // Readers take turns, or one would mistake the other's lock for that of a running command.
  const FileLock turn = LockFile(JoinPath(store, "finish.lock"));
  const FileLock lock = LockFile(folder + kEntrySuffix, LOCK_EX | LOCK_NB);
  // A sandbox outlives the process that started it by a moment.
  for (int tries = 0; lock && tries < 100 && IsLogOpen(folder); ++tries)
    std::this_thread::sleep_for(Milliseconds(10));
  ASSIGN_OR_RETURN(entry, EntryFile::Open(folder));
  if (!entry.end() && lock && !IsLogOpen(folder)) RETURN_IF_ERROR(EndEntry(store, entry, std::nullopt, {}));
  return entry;
}

}  // namespace shell_execute::journal
