#include "copies/host_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <cstdio>

#include "base/text.h"
#include "base/utf8.h"
#include "copies/open_writers.h"

namespace shell_execute::copies {
namespace {

// Copies the ACL and user attributes. Without its ACL, a file's group would get all the rights in the ACL's
// mask.
Status CopyAttributes(int from, int to) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  ::fremovexattr(to, kAccessList);  // Inherited from the folder.
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(0, ::flistxattr(from, names.data(), names.size())));
  for (const std::string_view name : Split(names, '\0')) {
    if (name != kAccessList && name != "security.selinux" && !name.starts_with("user.")) continue;
    const std::string key(name);
    std::string value(XATTR_SIZE_MAX, '\0');
    const ssize_t size = ::fgetxattr(from, key.c_str(), value.data(), value.size());
    if ((size < 0 || ::fsetxattr(to, key.c_str(), value.data(), size, 0) != 0) && name == kAccessList) {
      return SystemError("cannot keep its access list");
    }
  }
  return Ok();
}

mode_t ModeAfter(const ManifestEntry& present, const ManifestEntry& wanted) {
  if (present.executable() == wanted.executable()) return present.mode;
  return wanted.executable() ? present.mode | S_IXUSR | (present.mode & 0044) >> 2 : present.mode & ~0111U;
}

std::optional<Skipped> Conflict(std::string message) {
  return Skipped{.reason = "conflict", .message = std::move(message)};
}

}  // namespace

HostFile::HostFile(int folder, int aside_folder, std::string name, const std::string& token,
                   const ManifestEntry& original, const ManifestEntry& wanted, int pack)
    : folder_(folder),
      aside_folder_(aside_folder),
      name_(std::move(name)),
      token_(token),
      draft_(std::string(kTemporaryPrefix) + token + ".draft"),
      aside_(std::string(kTemporaryPrefix) + token + ".aside"),
      original_(original),
      wanted_(wanted),
      pack_(pack) {}

Result<bool> HostFile::Is(const TreeNode& node, const ManifestEntry& entry) const {
  return entry.has_content() ? node.Matches(entry, pack_) : node.entry.kind == EntryKind::kAbsent;
}

Result<bool> HostFile::Holds(const std::string& name, const ManifestEntry& entry) const {
  ASSIGN_OR_RETURN(const TreeNode node, TreeNode::Open(folder_, name));
  return Is(node, entry);
}

int HostFile::Rename(const std::string& from, const std::string& to, unsigned flags) const {
  return ::renameat2(FolderFor(from), from.c_str(), FolderFor(to), to.c_str(), flags);
}

int HostFile::MoveToFreeName(const std::string& from, const std::string& to) const {
  if (Rename(from, to, RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL || ::linkat(FolderFor(from), from.c_str(), FolderFor(to), to.c_str(), 0) != 0)
    return -1;
  return ::unlinkat(FolderFor(from), from.c_str(), 0);
}

std::optional<Skipped> HostFile::Change(User user, const std::string& why_held,
                                        const std::function<Status()>& announce) {
  Result<std::optional<Skipped>> outcome = TryChange(user, why_held, announce);
  return outcome.ok() ? *std::move(outcome) : Skipped{.reason = "failed", .message = outcome.error().message};
}

Result<std::optional<Skipped>> HostFile::TryChange(User user, const std::string& why_held,
                                                   const std::function<Status()>& announce) {
  using MaybeSkipped = std::optional<Skipped>;
  ASSIGN_OR_RETURN(const TreeNode present, TreeNode::Open(folder_, name_));
  const EntryKind kind = present.entry.kind;
  ASSIGN_OR_RETURN(const bool already, Is(present, wanted_));
  if (already || (!wanted_.has_content() && kind == EntryKind::kFolder)) return MaybeSkipped();
  ASSIGN_OR_RETURN(const bool untouched, Is(present, original_));
  if (!untouched) {
    if (kind == EntryKind::kLink && original_.kind != EntryKind::kLink) {
      return MaybeSkipped({.reason = "link", .message = "it is now a symbolic link on the host"});
    }
    return Conflict(kind == EntryKind::kAbsent   ? "it was deleted on the host after the copy was taken"
                    : kind == EntryKind::kFolder ? "it is a folder on the host"
                    : original_.has_content()    ? "it was changed on the host after the copy was taken"
                                                 : "the host has another file of that name");
  }
  if (IsOpenForWriting(present.file.get())) return Conflict("a program on the host has it open for writing");
  struct stat status {};
  if (kind != EntryKind::kAbsent) RETURN_IF_ERROR(CheckRights(present, user, status));
  if (!why_held.empty()) return MaybeSkipped({.reason = "held", .message = why_held});

  RETURN_IF_ERROR(announce());
  Status replaced = wanted_.has_content() ? WriteDraft(present, status) : Ok();
  if (replaced.ok()) replaced = Replace(kind != EntryKind::kAbsent);
  const Result<bool> stands = Settle(replaced.ok() ? Settling::kCheck : Settling::kCommit);
  if (!stands.ok()) return Conflict(stands.error().message);
  if (!replaced.ok() && replaced.error().number != EEXIST && replaced.error().number != ENOENT) {
    return replaced.error();
  }
  return replaced.ok() && *stands ? MaybeSkipped() : Conflict(kChangedJustNow);
}

// Renaming over a file needs only write access to its folder, so also check that the user could write the
// file.
Status HostFile::CheckRights(const TreeNode& present, User user, struct stat& status) const {
  struct stat folder {};
  if (::fstatat(folder_, name_.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0 ||
      ::fstat(folder_, &folder) != 0) {
    return SystemError("cannot read");
  }
  if (status.st_uid == user.uid) return Ok();
  if ((folder.st_mode & S_ISVTX) != 0 && folder.st_uid != user.uid) return SystemError("cannot write", EPERM);
  if (present.entry.kind == EntryKind::kFile && wanted_.has_content() &&
      ::faccessat(folder_, name_.c_str(), W_OK, AT_EACCESS | AT_SYMLINK_NOFOLLOW) != 0) {
    return SystemError("cannot write");
  }
  return Ok();
}

Status HostFile::WriteDraft(const TreeNode& present, const struct stat& status) const {
  if (wanted_.kind == EntryKind::kLink) {
    ASSIGN_OR_RETURN(const std::string target, ReadSpan(SpanOf(wanted_, pack_)));
    if (::symlinkat(target.c_str(), folder_, draft_.c_str()) != 0) return SystemError("cannot write");
  } else {
    const bool inherits = present.entry.kind == EntryKind::kFile;
    const UniqueFd file(::openat(folder_, draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                 inherits ? S_IRUSR | S_IWUSR : (wanted_.mode & 0775) | S_IRUSR));
    if (!file.valid()) return SystemError("cannot write");
    RETURN_IF_ERROR(FillFile(file.get(), SpanOf(wanted_, pack_)));
    if (inherits) {
      RETURN_IF_ERROR(CopyAttributes(present.file.get(), file.get()));
      // Without the sync, a power cut could lose both versions.
      if (::fchmod(file.get(), ModeAfter(present.entry, wanted_)) != 0 || ::fdatasync(file.get()) != 0) {
        return SystemError("cannot write");
      }
    }
  }
  if (present.entry.has_content() &&
      ::fchownat(folder_, draft_.c_str(), status.st_uid, status.st_gid, AT_SYMLINK_NOFOLLOW) != 0) {
    return SystemError("cannot keep its owner and group");
  }
  return Ok();
}

Status HostFile::Replace(bool exists) const {
  bool done = false;
  if (!wanted_.has_content()) {
    done = Rename(name_, aside_, 0) == 0;
  } else if (!exists) {
    done = MoveToFreeName(draft_, name_) == 0;
  } else if (Rename(draft_, aside_, 0) == 0) {
    // Where the file system cannot swap, two renames leave the name briefly missing.
    done = Rename(aside_, name_, RENAME_EXCHANGE) == 0 ||
           (errno == EINVAL && Rename(aside_, draft_, 0) == 0 && Rename(name_, aside_, 0) == 0 &&
            MoveToFreeName(draft_, name_) == 0);
  }
  return done ? Ok() : SystemError("cannot write");
}

bool HostFile::HasAside() const {
  const Result<ManifestEntry> aside = EntryAt(aside_folder_, aside_);
  return aside.ok() && aside->kind != EntryKind::kAbsent;
}

Result<bool> HostFile::Settle(Settling how) {
  const auto certainly = [](const Result<bool>& answer) { return answer.ok() && *answer; };
  const auto remove_aside = [&](bool stands) {
    ::unlinkat(aside_folder_, aside_.c_str(), 0);
    return stands;
  };
  ::unlinkat(folder_, draft_.c_str(), 0);
  if (const Result<TreeNode> aside = TreeNode::Open(aside_folder_, aside_); aside.ok()) {
    if (aside->entry.kind == EntryKind::kAbsent) return true;
    if (!IsOpenForWriting(aside->file.get())) {
      const bool name_is_due = wanted_.has_content() && certainly(Holds(name_, {}));
      if (!name_is_due && how != Settling::kTakeBack && certainly(Is(*aside, original_))) {
        if (how == Settling::kCheck) return true;
        if (how == Settling::kCommit || !certainly(Holds(name_, wanted_))) return remove_aside(true);
      }
      if (certainly(Is(*aside, wanted_))) return remove_aside(true);
    }
  }
  if (MoveToFreeName(aside_, name_) == 0) return false;
  if (wanted_.has_content() && certainly(Holds(name_, wanted_)) &&
      Rename(aside_, name_, RENAME_EXCHANGE) == 0) {
    const Result<TreeNode> ours = TreeNode::Open(folder_, aside_);
    if (ours.ok() && !IsOpenForWriting(ours->file.get()) && certainly(Is(*ours, wanted_)))
      return remove_aside(false);
  }
  // The name has been taken, so both files are kept.
  const std::string spare = std::string(FirstChars(name_, 50)) + ".host-" + token_;
  return Error{(how == Settling::kTakeBack
                    ? "its name is taken, so the host's file is kept as "
                    : std::string(kChangedJustNow) + "; one of the host's versions is kept beside it as ") +
               Quoted(MoveToFreeName(aside_, spare) == 0 ? spare : aside_)};
}

}  // namespace shell_execute::copies
