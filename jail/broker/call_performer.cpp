#include "jail/broker/call_performer.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "jail/broker/call_parts.h"

namespace shell_execute::jail {

namespace {

using journal::LogWriter;
using Proposed = ProposedChange::Kind;

constexpr int kChangedMeanwhile = -2;  // In place of an errno: the call has to be made again.
constexpr Lookup kName{Lookup::Purpose::kChangeName, false};

Error Fails(int number) { return {.number = number}; }
int ErrnoOf(int result) { return result >= 0 ? 0 : errno; }

// Landlock has no right for a file's mode, and before ABI 3 none for truncating. So these never go to the
// kernel.
bool IsCoveredByLandlock(const FileRequest& request) {
  using enum FileRequest::Kind;
  const int access = request.flags & O_ACCMODE;
  if (request.kind == kOpen)
    return (request.flags & (O_TRUNC | O_PATH)) != O_TRUNC || access == O_WRONLY || access == O_RDWR;
  return request.kind != kTruncate && request.kind != kSetMode && request.kind != kSetAttribute &&
         request.kind != kRemoveAttribute;
}

// True for a path such as /dev/fd/63 if that descriptor is for writing only, and is no standard stream.
bool NamesExtraOutput(const std::string& path, const Requester& requester) {
  if (!path.starts_with("/dev/fd/") && !path.starts_with("/proc/self/fd/")) return false;
  const auto fd = static_cast<int>(ParseUnsigned(BaseName(path)).value_or(0));
  return fd > STDERR_FILENO && requester.IsWriteOnly(fd);
}

bool AreValidOpenFlags(int flags) {
  if ((flags & O_CREAT) != 0 && (flags & O_DIRECTORY) != 0) return false;
  return (flags & O_TMPFILE & ~O_DIRECTORY) == 0 || ((flags & O_DIRECTORY) != 0 && (flags & O_ACCMODE) != 0);
}

// What the kernel says to an open because of the file's type, or its absence. Gives 0 or an errno.
int WhyNotOpenable(const ResolvedPath& file, int flags) {
  if (!file.status) return (flags & O_CREAT) != 0 ? 0 : ENOENT;
  if ((flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL)) return EEXIST;
  if (file.is(S_IFDIR)) return (flags & O_TMPFILE) == O_TMPFILE ? 0 : EISDIR;
  if (file.has_slash || (flags & O_DIRECTORY) != 0) return ENOTDIR;
  return file.is(S_IFLNK) ? ELOOP : 0;
}

// Holds the very file that was resolved, so that its name cannot be given to another before the call is made.
Status HoldNode(ResolvedPath& file) {
  if (file.node.valid()) return Ok();
  file.node.Reset(::openat(file.folder.get(), file.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  return ::fstat(file.node.get(), &*file.status) == 0 ? Ok() : Fails(ENOENT);
}

// The broker must never block, so it opens with O_NONBLOCK. This gives the descriptor the command's flags.
Result<UniqueFd> WithFlags(UniqueFd file, int flags) {
  if (!file.valid() || ((flags & O_NONBLOCK) == 0 && ::fcntl(file.get(), F_SETFL, flags) != 0))
    return Fails(errno);
  return file;
}

// Follows no link, and yet does not leave O_NOFOLLOW among the flags that the command can read back.
Result<UniqueFd> OpenExisting(const ResolvedPath& file, int flags) {
  constexpr int kKnownFlags =
      O_ACCMODE | O_TRUNC | O_APPEND | O_SYNC | O_ASYNC | O_DIRECT | O_NOFOLLOW | O_NOATIME;
  UniqueFd opened =
      OpenWithoutLinks(file.folder.get(), file.name, (flags & kKnownFlags) | O_NONBLOCK | O_NOCTTY);
  // Another sandbox or the host has removed it meanwhile.
  if (!opened.valid() && errno == ENOENT && (flags & O_CREAT) != 0) return Fails(kChangedMeanwhile);
  return WithFlags(std::move(opened), flags);
}

}  // namespace

CallReply CallPerformer::Handle(pid_t thread, const FileRequest& request, std::function<int()> let_open) {
  let_open_ = request.kind == FileRequest::Kind::kOpen ? std::move(let_open) : nullptr;
  paths_read_.clear();
  named_.clear();
  if (request.kind == FileRequest::Kind::kSetUmask) {
    requester_.reset();
    const Clock::time_point now = Clock::now();
    umask_setter_ = now < umask_settles_ && umask_setter_ != thread ? 0 : thread;
    umask_settles_ = now + std::chrono::seconds(1);
    return LeaveToKernel();
  }
  if (!requester_ || !requester_->IsStill(thread)) {
    Result<Requester> opened = Requester::Open(thread);
    requester_ = opened.ok() ? std::optional(*std::move(opened)) : std::nullopt;
  } else if (thread != umask_setter_ && Clock::now() < umask_settles_) {
    requester_->ForgetUmask();
  }
  Result<CallReply> reply = requester_ ? Dispatch(request) : LeaveToKernel();
  caller_.EndChange();
  if (!reply.ok() && reply.error().number == kChangedMeanwhile) return {CallReply::Kind::kTryLater};
  if (!reply.ok())
    reply = reply.error().number == Requester::kNoLastName ? LeaveToKernel() : Done(reply.error().number);
  NoteDenials(request, *reply);
  if (reply->kind == CallReply::Kind::kContinue && !IsCoveredByLandlock(request))
    return Done(rules_.has_mounts ? EROFS : EACCES);
  return *std::move(reply);
}

Result<CallReply> CallPerformer::Dispatch(const FileRequest& request) {
  switch (request.kind) {
    using enum FileRequest::Kind;
    case kOpen:
      return Open(request);
    case kTruncate:
      return Truncate(request);
    case kMakeFolder:
    case kMakeNode:
    case kMakeLink:
      return Make(request);
    case kHardLink:
      return HardLink(request);
    case kRemove:
      return Remove(request);
    case kRename:
      return Rename(request);
    case kBind:
      return Bind(request);
    case kTestExecute:
      return TestExecute(request);
    case kTestRead:
      return TestRead(request);
    case kExecute:
      return Execute(request);
    default:
      return SetAttributes(request);
  }
}

Result<ResolvedPath> CallPerformer::Resolve(const FileRequest::PathArgument& argument, Lookup lookup,
                                            int at_flags) {
  if (!argument.address && (argument.folder < 0 || requester_->IsPathOnly(argument.folder)))
    return Fails(EBADF);
  ASSIGN_OR_RETURN(const std::string path,
                   argument.address ? requester_->ReadText(*argument.address) : std::string());
  if (argument.address) paths_read_.emplace_back(*argument.address, path);
  const bool is_descriptor = !argument.address || (path.empty() && (at_flags & AT_EMPTY_PATH) != 0);
  Result<ResolvedPath> file = is_descriptor ? requester_->ResolveDescriptor(argument.folder)
                                            : requester_->Resolve(argument.folder, path, lookup);
  if (file.ok() && HasUnknownName(*file)) open_files_.FindName(*file);
  if (file.ok() && IsOnDisk(*file)) named_.push_back({file->path, ModeOf(*file) & S_IFMT});
  if (!file.ok() && !file.error().message.empty())
    named_.push_back({.path = file.error().message, .lacks_folder = true});
  return file;
}

// Tells the caller of the paths for which the sandbox may have failed this call. Most calls that fail do so
// in a tree, where they would outside too.
void CallPerformer::NoteDenials(const FileRequest& request, const CallReply& reply) {
  using enum FileRequest::Kind;
  const bool is_left = reply.kind == CallReply::Kind::kContinue;
  if ((!is_left && reply.error == 0) || request.kind == kExecute) return;
  const bool makes_name = request.kind == kMakeFolder || request.kind == kMakeNode ||
                          request.kind == kMakeLink || request.kind == kHardLink;
  for (size_t i = 0; i < named_.size(); ++i) {
    const auto& [path, type, lacks_folder] = named_[i];
    const bool is_source = i == 0 && (request.kind == kRename || request.kind == kHardLink);
    const bool is_stream = request.kind == kOpen && (type == S_IFCHR || type == S_IFIFO);
    if (is_stream || (makes_name && (is_source || type != 0))) continue;
    const WritablePlace* place = caller_.PlaceOf(path);
    const bool is_outside = place == nullptr && (is_left || reply.error == EPERM);
    // The private /tmp is the one writable place that covers files of the host's.
    const bool may_be_hidden =
        reply.error == ENOENT && (place == nullptr || (place->path == "/tmp" && lacks_folder));
    if (!is_outside && !may_be_hidden && reply.error != EROFS && reply.error != EBUSY) continue;
    const bool creates = makes_name || (request.kind == kRename && !is_source) ||
                         (request.kind == kOpen && (request.flags & O_CREAT) != 0);
    caller_.NoteDenial({creates ? Denial::Kind::kCreate : Denial::Kind::kChange, path});
  }
}

// A file whose name was removed while it was open, and that still has a link. That link may be old content in
// the journal, or a watched name, so the file must not be changed.
bool CallPerformer::HasUnknownName(const ResolvedPath& file) const {
  if (file.has_name() || !IsOnDisk(file) || file.status->st_nlink == 0) return false;
  const WritablePlace* place = caller_.PlaceOf(file.path);
  return place == nullptr || place->tree >= 0;
}

// The kernel applies it, since a folder's default ACL takes its place. Commands set their own when they
// start.
Status CallPerformer::TakeUmask() {
  ASSIGN_OR_RETURN(const mode_t mask, requester_->Umask());
  if (std::exchange(own_umask_, mask) != mask) ::umask(mask);
  return Ok();
}

int CallPerformer::Apply(ProposedChange change, const ResolvedPath& file, Describe describe,
                         const Change& make) {
  const ChangeRuling ruling = caller_.Check(std::move(change), file, nullptr, &*requester_);
  return ruling.kind == ChangeRuling::Kind::kAllow ? Record(file, describe, make) : ruling.error;
}

int CallPerformer::Record(const ResolvedPath& file, Describe describe, const Change& make) {
  return caller_.Record(
      file, [&](LogWriter& log) { return (log.*describe)(caller_.NameOf(file), make); }, make);
}

Result<CallReply> CallPerformer::Open(const FileRequest& request) {
  const int flags = request.flags;
  if ((flags & O_PATH) != 0) return LeaveToKernel();
  if (!AreValidOpenFlags(flags)) return Fails(EINVAL);
  const bool creates = (flags & O_CREAT) != 0;
  const bool is_exclusive = creates && (flags & O_EXCL) != 0;
  ASSIGN_OR_RETURN(ResolvedPath file,
                   Resolve(request.path, {creates ? Lookup::Purpose::kCreate : Lookup::Purpose::kUse,
                                          !is_exclusive && (flags & O_NOFOLLOW) == 0}));
  if (const int failure = WhyNotOpenable(file, flags); failure != 0) return Fails(failure);
  if (file.is(S_IFIFO) && !paths_read_.empty() && NamesExtraOutput(paths_read_.back().second, *requester_))
    substitution_pipes_.Note(file.status->st_ino);
  if (const pid_t process = debugging_.ProcessOfMemoryFile(file.path); process != 0) {
    named_.clear();
    ASSIGN_OR_RETURN(UniqueFd memory, debugging_.OpenMemory(process, flags, *requester_));
    return CallReply{.file = std::move(memory), .closes_on_exec = (flags & O_CLOEXEC) != 0};
  }
  if (caller_.PlaceOf(file.path) == nullptr) return LeaveToKernel();
  // Only the kernel can wait for a FIFO's writer.
  if (file.is(S_IFCHR) || file.is(S_IFBLK) || (file.is(S_IFIFO) && (flags & (O_ACCMODE | O_TRUNC)) == 0))
    return LeaveToKernel();

  const bool writes = (flags & (O_ACCMODE | O_TRUNC)) != 0;
  if (let_open_ && file.status && !(writes && file.is(S_IFREG) && (file.has_name() || HasUnknownName(file))))
    return LeaveToKernel();

  Result<UniqueFd> opened = OpenResolved(file, flags, request.mode);
  if (!opened.ok()) {
    const int failure = opened.error().number;
    // The second is for a lease, whose holder has now been told to give it up.
    const bool would_block = (failure == ENXIO && file.is(S_IFIFO)) || failure == EWOULDBLOCK;
    if ((would_block && (flags & O_NONBLOCK) == 0) || (failure == EEXIST && !is_exclusive))
      return CallReply{CallReply::Kind::kTryLater};
    return opened.error();
  }
  CallReply reply{.file = *std::move(opened), .closes_on_exec = (flags & O_CLOEXEC) != 0};
  reply.take_back = [this, path = file.status ? "" : std::move(file.path), fd = reply.file.get()] {
    open_files_.TakeBack(fd, path);
  };
  return reply;
}

Result<UniqueFd> CallPerformer::OpenResolved(ResolvedPath& file, int flags, mode_t mode) {
  if (!file.status || file.is(S_IFDIR)) RETURN_IF_ERROR(TakeUmask());
  const bool writes = (flags & (O_ACCMODE | O_TRUNC)) != 0;
  if (!file.status || (file.is(S_IFREG) && file.folder.valid()))
    return writes || !file.status ? OpenNamed(file, flags, mode) : OpenExisting(file, flags);

  // Nothing that has a name changes, so there is nothing to check or keep.
  RETURN_IF_ERROR(HoldNode(file));
  if (file.is(S_IFREG) && writes && (file.has_name() || HasUnknownName(file)))
    return Fails(file.folder.valid() ? kChangedMeanwhile : EACCES);
  const int own_flags = (flags & ~O_CREAT) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  if (file.is(S_IFDIR)) return WithFlags(UniqueFd(::openat(file.node.get(), ".", own_flags, mode)), flags);
  return WithFlags(UniqueFd(::open(PathOfDescriptor(file.node.get()).c_str(), own_flags & ~O_NOFOLLOW, mode)),
                   flags);
}

Result<UniqueFd> CallPerformer::OpenNamed(const ResolvedPath& file, int flags, mode_t mode) {
  // A file that is new can be taken back, but one that is emptied cannot.
  if (file.status && file.status->st_size > 0 && (flags & O_TRUNC) != 0 && !requester_->HasFreeDescriptor())
    return Fails(EMFILE);
  // Nobody should be asked, and nothing copied, for a call that is bound to fail.
  if (file.status && ::faccessat(file.folder.get(), file.name.c_str(), W_OK, AT_EACCESS) != 0)
    return Fails(errno);
  const ChangeRuling ruling = caller_.Check(
      {.kind = Proposed::kWrite, .path = file.path, .mode = ModeOf(file)}, file, nullptr, &*requester_);
  if (ruling.kind == ChangeRuling::Kind::kStage && !let_open_) {
    ASSIGN_OR_RETURN(const mode_t mask, requester_->Umask());
    return open_files_.Stage(file, flags, mode & ~mask, ruling.holds_readers);
  }
  if (ruling.kind != ChangeRuling::Kind::kAllow) return Fails(ruling.error);

  Result<UniqueFd> opened = UniqueFd();
  const auto open = [&] {
    if (let_open_) return let_open_();
    if (file.status) {
      opened = OpenExisting(file, flags);
    } else {
      opened = UniqueFd(::openat(file.folder.get(), file.name.c_str(), flags | O_EXCL | O_CLOEXEC, mode));
      if (!opened->valid()) opened = Fails(errno);
    }
    return opened.ok() ? 0 : opened.error().number;
  };
  if (const int failure = Record(file, &LogWriter::Overwrite, open); failure != 0) return Fails(failure);
  open_files_.NoteOpened(file.path);
  return opened;
}

Result<CallReply> CallPerformer::Truncate(const FileRequest& request) {
  const auto length = static_cast<off_t>(request.size);
  if (length < 0) return Fails(EINVAL);
  ASSIGN_OR_RETURN(ResolvedPath file, Resolve(request.path, kFollow));
  if (const int failure = WhyNotOpenable(file, O_WRONLY); failure != 0 && failure != ELOOP)
    return Fails(failure);
  if (!file.is(S_IFREG)) return Fails(EINVAL);
  if (IsOnDisk(file) && caller_.PlaceOf(file.path) == nullptr) return LeaveToKernel();
  const bool grows = length > file.status->st_size;
  ASSIGN_OR_RETURN(const UniqueFd opened, OpenResolved(file, O_WRONLY, 0));
  if (grows) RETURN_IF_ERROR(requester_->CheckFileSize(request.size));
  return Done(ErrnoOf(::ftruncate(opened.get(), length)));
}

Result<CallReply> CallPerformer::Make(const FileRequest& request) {
  using enum FileRequest::Kind;
  ASSIGN_OR_RETURN(const std::string text,
                   request.kind == kMakeLink ? requester_->ReadText(*request.other.address) : std::string());
  if (request.kind == kMakeLink && text.empty()) return Fails(ENOENT);
  const uint32_t type = request.kind == kMakeNode ? request.mode & S_IFMT : 0;
  const bool is_device = type == S_IFCHR || type == S_IFBLK;
  if (type != 0 && type != S_IFREG && type != S_IFIFO && type != S_IFSOCK && !is_device)
    return Fails(type == S_IFDIR ? EPERM : EINVAL);
  ASSIGN_OR_RETURN(const ResolvedPath file, Resolve(request.path, kName));
  if (caller_.PlaceOf(file.path) == nullptr) return LeaveToKernel();
  if (file.status) return Fails(EEXIST);
  if (is_device) return Fails(EPERM);
  if (request.kind != kMakeLink) RETURN_IF_ERROR(TakeUmask());

  const int folder = file.folder.get();
  const std::string name = file.written_name();
  const auto make = [&] {
    if (request.kind == kMakeLink) return ErrnoOf(::symlinkat(text.c_str(), folder, name.c_str()));
    if (request.kind == kMakeFolder) return ErrnoOf(::mkdirat(folder, name.c_str(), request.mode));
    return ErrnoOf(::mknodat(folder, name.c_str(), request.mode, static_cast<uint32_t>(request.size)));
  };
  Proposed kind = type == 0 || type == S_IFREG ? Proposed::kWrite : Proposed::kMakeSpecial;
  if (request.kind != kMakeNode)
    kind = request.kind == kMakeLink ? Proposed::kMakeLink : Proposed::kMakeFolder;
  return Done(Apply({kind, file.path, text}, file, &LogWriter::Create, make));
}

Result<CallReply> CallPerformer::HardLink(const FileRequest& request) {
  if ((request.flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return Fails(EINVAL);
  ASSIGN_OR_RETURN(
      ResolvedPath from,
      Resolve(request.other, {.follows = (request.flags & AT_SYMLINK_FOLLOW) != 0}, request.flags));
  if (!from.status) return Fails(ENOENT);
  if (from.has_slash && !from.is(S_IFDIR)) return Fails(ENOTDIR);
  ASSIGN_OR_RETURN(const ResolvedPath to, Resolve(request.path, kName));
  if (caller_.PlaceOf(to.path) == nullptr) return LeaveToKernel();
  if (to.status) return Fails(EEXIST);
  if (to.has_slash || HasUnknownName(from)) return Fails(ENOENT);
  if (caller_.PlaceOf(from.path) != caller_.PlaceOf(to.path)) return Fails(EXDEV);
  RETURN_IF_ERROR(HoldNode(from));

  const bool is_named = from.has_name();
  const ChangeRuling ruling = caller_.Check(
      {Proposed::kHardLink, to.path, is_named ? from.path : "", ModeOf(from)}, to, &from, &*requester_);
  if (ruling.kind != ChangeRuling::Kind::kAllow) return Fails(ruling.error);
  const auto link = [&] {
    return ErrnoOf(::linkat(AT_FDCWD, PathOfDescriptor(from.node.get()).c_str(), to.folder.get(),
                            to.written_name().c_str(), AT_SYMLINK_FOLLOW));
  };
  const auto describe = [&](LogWriter& log) {
    return is_named ? log.Link(caller_.NameOf(from), caller_.NameOf(to), link)
                    : log.Create(caller_.NameOf(to), link);
  };
  const int failure = caller_.Record(to, describe, link);
  if (failure == 0) open_files_.NoteOpened(to.path);
  return Done(failure);
}

Result<CallReply> CallPerformer::Remove(const FileRequest& request) {
  if ((request.flags & ~AT_REMOVEDIR) != 0) return Fails(EINVAL);
  ASSIGN_OR_RETURN(const ResolvedPath file, Resolve(request.path, kName));
  if (caller_.PlaceOf(file.path) == nullptr) return LeaveToKernel();
  if (!file.status) return Fails(ENOENT);
  const auto remove = [&] {
    return ErrnoOf(::unlinkat(file.folder.get(), file.written_name().c_str(), request.flags));
  };
  return Done(Apply({.kind = Proposed::kRemove, .path = file.path, .mode = ModeOf(file)}, file,
                    &LogWriter::Remove, remove));
}

Result<CallReply> CallPerformer::Rename(const FileRequest& request) {
  const int flags = request.flags;
  const bool exchanges = flags == RENAME_EXCHANGE;
  if (flags != 0 && flags != RENAME_NOREPLACE && !exchanges) return Fails(EINVAL);
  ASSIGN_OR_RETURN(const ResolvedPath from, Resolve(request.other, kName));
  ASSIGN_OR_RETURN(const ResolvedPath to, Resolve(request.path, kName));
  const WritablePlace* place = caller_.PlaceOf(from.path);
  if (place == nullptr || caller_.PlaceOf(to.path) == nullptr) return LeaveToKernel();
  // In the jail each place is a mount. Without mounts, this keeps a file from leaving its tree unrecorded.
  if (caller_.PlaceOf(to.path) != place) return Fails(from.path == place->path ? EBUSY : EXDEV);
  if (!from.status || (exchanges && !to.status)) return Fails(ENOENT);
  if (to.status && flags == RENAME_NOREPLACE) return Fails(EEXIST);
  if ((from.has_slash && !from.is(S_IFDIR)) || (to.has_slash && !(exchanges ? to : from).is(S_IFDIR)))
    return LeaveToKernel();  // It fails, with an errno that depends on the kernel's version.
  if (from.path == to.path || (to.is_same_file(*from.status) && to.status->st_nlink > 1 && !to.is(S_IFDIR)))
    return Done(0);

  const ChangeRuling ruling =
      caller_.Check({exchanges ? Proposed::kExchange : Proposed::kMove, to.path, from.path, ModeOf(from)}, to,
                    &from, &*requester_);
  if (ruling.kind == ChangeRuling::Kind::kReplace && !exchanges) {
    const int failure = open_files_.PutContent(to, ruling.content, ModeOf(from));
    const auto remove = [&] { return ErrnoOf(::unlinkat(from.folder.get(), from.name.c_str(), 0)); };
    return Done(failure != 0 ? failure : Record(from, &LogWriter::Remove, remove));
  }
  if (ruling.kind != ChangeRuling::Kind::kAllow) return Fails(ruling.error);
  const auto rename = [&] {
    return ErrnoOf(::renameat2(from.folder.get(), from.written_name().c_str(), to.folder.get(),
                               to.written_name().c_str(), flags));
  };
  const int failure = caller_.Record(
      to,
      [&](LogWriter& log) { return log.Rename(caller_.NameOf(from), caller_.NameOf(to), exchanges, rename); },
      rename);
  if (failure == 0) open_files_.NoteMoved(from.path, to.path, exchanges);
  return Done(failure);
}

// An ACL is an extended attribute, and setting one changes the mode.
Result<CallReply> CallPerformer::SetAttributes(const FileRequest& request) {
  using enum FileRequest::Kind;
  if (request.size > XATTR_SIZE_MAX) return Fails(E2BIG);
  ASSIGN_OR_RETURN(const std::string name,
                   request.kind == kSetMode ? std::string() : requester_->ReadText(*request.other.address));
  ASSIGN_OR_RETURN(const std::string value, requester_->ReadBytes(request.value, request.size));
  ASSIGN_OR_RETURN(ResolvedPath file, Resolve(request.path, {.follows = request.follows}));
  if (!file.status) return Fails(ENOENT);
  if (file.has_slash && !file.is(S_IFDIR)) return Fails(ENOTDIR);
  if (request.kind == kSetMode && file.is(S_IFLNK)) return Fails(EOPNOTSUPP);
  if (HasUnknownName(file) || (!rules_.has_mounts && IsOnDisk(file) && caller_.PlaceOf(file.path) == nullptr))
    return Fails(EPERM);
  RETURN_IF_ERROR(HoldNode(file));
  // On a folder the bit only passes its group on to new files. On a file it would lend that group to others.
  if (request.kind == kSetMode && (request.mode & S_ISGID) != 0 && !file.is(S_IFDIR)) return Fails(EPERM);

  const std::string node = PathOfDescriptor(file.node.get());
  const auto set = [&] {
    if (request.kind == kSetMode) return ErrnoOf(::chmod(node.c_str(), request.mode));
    if (request.kind == kRemoveAttribute) return ErrnoOf(::removexattr(node.c_str(), name.c_str()));
    return ErrnoOf(::setxattr(node.c_str(), name.c_str(), value.data(), value.size(), request.flags));
  };
  const bool keeps_mode = request.kind == kSetMode && (request.mode & 07777) == (ModeOf(file) & 07777);
  // Linux would clear the bit for a user who is not in the folder's group, and nothing could set it again.
  if (keeps_mode && (request.mode & S_ISGID) != 0) return Done(0);
  if (!file.has_name() || keeps_mode) return Done(set());
  return Done(Apply({.kind = Proposed::kSetMode, .path = file.path, .mode = ModeOf(file)}, file,
                    &LogWriter::ChangeMode, set));
}

// The broker cannot bind a socket for another process, so it only notes that the name is about to be made.
// Commands have the Landlock right for that, and for nothing else.
Result<CallReply> CallPerformer::Bind(const FileRequest& request) {
  constexpr size_t kStart = offsetof(sockaddr_un, sun_path);
  if (request.size <= kStart || request.size > sizeof(sockaddr_un)) return LeaveToKernel();
  ASSIGN_OR_RETURN(const std::string address, requester_->ReadBytes(request.value, request.size));
  sa_family_t family = 0;
  std::memcpy(&family, address.data(), sizeof family);
  if (family != AF_UNIX) return LeaveToKernel();
  const Result<ResolvedPath> file = requester_->Resolve(AT_FDCWD, address.c_str() + kStart, kName);
  if (!file.ok() || file->status) return LeaveToKernel();
  const int failure =
      Apply({Proposed::kMakeSpecial, file->path}, *file, &LogWriter::Create, [] { return 0; });
  return failure == 0 ? LeaveToKernel() : Done(failure);
}

}  // namespace shell_execute::jail
