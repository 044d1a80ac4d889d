#include <fcntl.h>

#include <climits>
#include <cstdio>
#include <ctime>

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "copies/copy.h"
#include "copies/node.h"
#include "jail/plan.h"
#include "rules/history.h"
#include "session/portable_state.h"
#include "session/snapshot/credential_files.h"
#include "session/snapshot/snapshot.h"
#include "session/snapshot/zip_file.h"
#include "session/tree_walk.h"

namespace shell_execute::snapshot {
namespace {

constexpr size_t kMaxGitConfig = 4 << 20;
constexpr size_t kPackBlock = 256 << 10;

// Whether a copy of `path`, which is kept in `tree`, has credentials of `home`.
bool CopiesCredentials(const std::string& path, const std::string& tree, const std::string& home) {
  if (home.empty()) return false;
  return std::ranges::any_of(HomeCredentials(), [&](std::string_view known) {
    const std::string place = JoinPath(home, known);
    return IsWithin(path, place) ||
           (IsWithin(place, path) && LinkStatOf(JoinPath(tree, RelativeTo(place, path))));
  });
}

// Whether a change to `path` is one that an apply writes to the host. A copy's files are below `top`.
bool IsApplicable(std::string_view path, std::string_view top) {
  return top != "home" && IsWithin(path, top) &&
         std::ranges::none_of(Split(RelativeTo(path, top), '/'), copies::IsUntracked);
}

// A store that is in a real .git folder or in the home folder is left out before it gets here.
bool IsFilteredByLine(std::string_view path) {
  return IsGitConfig(path) || (IsGitCredentialStore(path) && path.ends_with("credentials"));
}

// The git files with credentials that a copy was taken with. Filtering one would hide nothing, since the
// originals hold it too, and an apply would then remove those lines from the host's file.
struct OriginalCredentials {
  std::set<std::string> paths;  // In the snapshot.
  std::set<std::string, std::less<>> lines;

  // A file that has been moved is known by its lines.
  [[nodiscard]] bool AreIn(const std::string& path, std::string_view text) const {
    return paths.contains(path) || std::ranges::any_of(Split(text, '\n'), [&](std::string_view line) {
             return lines.contains(line);
           });
  }
};

Result<OriginalCredentials> FindOriginalCredentials(const std::string& copy_folder, const std::string& top) {
  const UniqueFd folder(::open(copy_folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  ASSIGN_OR_RETURN(const copies::TreeNode pack, copies::TreeNode::Open(folder.get(), "originals"));
  ASSIGN_OR_RETURN(const copies::TreeNode listing, copies::TreeNode::Open(folder.get(), "manifest"));
  ASSIGN_OR_RETURN(const std::string listed, listing.Read());
  ASSIGN_OR_RETURN(const copies::Manifest manifest, copies::ParseManifest(listed, pack.entry.size));
  OriginalCredentials found;
  for (const auto& [name, entry] : manifest.entries) {
    const std::string path = JoinPath(top, name);
    if (entry.kind != copies::EntryKind::kFile || entry.size > kMaxGitConfig || !IsFilteredByLine(path))
      continue;
    ASSIGN_OR_RETURN(const std::string text, copies::ReadSpan(copies::SpanOf(entry, pack.file.get())));
    if (WithoutGitCredentials(text) == text) continue;
    found.paths.insert(path);
    for (const std::string_view line : Split(text, '\n')) {
      if (WithoutGitCredentials(line) != line) found.lines.emplace(line);
    }
  }
  return found;
}

class Packer {
 public:
  Packer(const SessionFolder& session, SessionRecord record, ZipWriter zip)
      : session_(session), record_(std::move(record)), zip_(std::move(zip)) {}

  Result<Written> Run() {
    const std::string text =
        ToJson(SessionRecord{PortableState(record_, session_.host_env(), written_.left_out)});
    RETURN_IF_ERROR(AddText({std::string(kRecordName), S_IFREG | 0600, std::time(nullptr)}, text));
    if (LinkStatOf(JoinPath(session_.path(), rules::kHistoryFile))) {
      ASSIGN_OR_RETURN(const std::string history, rules::History::Portable(session_.path()));
      RETURN_IF_ERROR(AddText({rules::kHistoryFile, S_IFREG | 0600, std::time(nullptr)}, history));
    }
    if (IsFolder(session_.home())) RETURN_IF_ERROR(AddTree("home", "home", "~"));

    const UniqueFd copies(::open(session_.copies().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    std::vector<std::string> folders = ListSubfolders(session_.copies());
    std::ranges::sort(folders);
    for (const std::string& stored : folders) {
      const std::optional<std::string> name = copies::Copy::NameOfKept(copies.get(), stored);
      if (name) RETURN_IF_ERROR(AddCopy(*name, "copies/" + stored));
    }
    RETURN_IF_ERROR(zip_.Finish());
    return std::move(written_);
  }

 private:
  // A copy is included whole or not at all, since its originals are stored in a single file.
  Status AddCopy(const std::string& name, const std::string& path) {
    const std::string tree = JoinPath(session_.path(), path + "/tree");
    const auto origin = record_.local.origins.find(name);
    const Result<std::string> home = RealPath(session_.host_env().HomeFolder());
    if (CopiesCredentials(name, tree, "/home/lash") ||
        (origin != record_.local.origins.end() && home.ok() &&
         CopiesCredentials(origin->second.source, tree, *home))) {
      written_.left_out.push_back("the whole copy of " + name + ", which has credentials of a home folder");
      return Ok();
    }
    const std::string top = path + "/tree";
    ASSIGN_OR_RETURN(originals_, FindOriginalCredentials(JoinPath(session_.path(), path), top));
    for (const std::string& own : originals_.paths)
      written_.with_credentials.insert(JoinPath(name, RelativeTo(own, top)));
    return AddTree(path, top, name);
  }

  // In messages, `top` is called `shown_top`.
  Status AddTree(const std::string& path, const std::string& top, const std::string& shown_top) {
    return WalkTree(JoinPath(session_.path(), path), path, [&](const TreeEntry& entry) -> Result<bool> {
      if (AllowedEntryAt(entry.path) == AllowedEntry::kNone) return false;
      const std::string shown =
          IsWithin(entry.path, top) ? JoinPath(shown_top, RelativeTo(entry.path, top)) : entry.path;
      // The next shell gets its own, from the settings of the user there.
      if (top == "home" && S_ISREG(entry.status.st_mode) && entry.status.st_mtime == jail::kSeededFileTime)
        return false;
      // The next shell writes a new one, with the name of the user there.
      if (entry.path == "home/.gitconfig") return LeaveOut(shown + ", which names this machine's user");
      const bool is_applicable = IsApplicable(entry.path, top);
      if ((top == "home" && Contains(HomeCredentials(), RelativeTo(entry.path, top))) ||
          (!is_applicable && IsGitCredentialStore(entry.path))) {
        return LeaveOut(shown + ", where credentials are kept");
      }
      const mode_t mode = entry.status.st_mode;
      if (!S_ISREG(mode) && !S_ISDIR(mode) && !S_ISLNK(mode)) return LeaveOut(shown + ", a socket or a pipe");
      RETURN_IF_ERROR(AddEntry(entry, shown, is_applicable));
      return true;
    });
  }

  bool LeaveOut(std::string what) {
    written_.left_out.push_back(std::move(what));
    return false;
  }

  Status AddEntry(const TreeEntry& entry, const std::string& shown, bool is_applicable) {
    if (entry.path.size() > kMaxEntryPath) {
      return Error{"the path " + Quoted(shown) + " is longer than " + FormatBytes(kMaxEntryPath)};
    }
    if (++entries_ > RestoreLimits().entries) {
      return Error{"it has more than " + std::to_string(RestoreLimits().entries) + " files and folders"};
    }
    ZipEntry header{entry.path, entry.status.st_mode & (S_IFMT | ACCESSPERMS), entry.status.st_mtime};
    if (S_ISLNK(header.mode)) {
      char target[PATH_MAX];
      const ssize_t size = ::readlinkat(entry.folder, entry.name.c_str(), target, sizeof target);
      if (size < 0) return SystemError("cannot read a link");
      header.target.assign(target, size);
      written_.bytes += size;
    }
    if (!S_ISREG(header.mode)) return zip_.Begin(header);

    ASSIGN_OR_RETURN(const UniqueFd file, OpenEntry(entry));
    if (!IsFilteredByLine(entry.path)) return AddContent(std::move(header), file.get());
    const Result<std::string> config = ReadAll(file.get(), kMaxGitConfig);
    if (!config.ok()) return Error{Quoted(shown) + ": " + config.error().message};
    const std::string cleaned = WithoutGitCredentials(*config);
    if (cleaned == *config) return AddText(std::move(header), cleaned);
    if (is_applicable && originals_.AreIn(entry.path, *config)) {
      written_.with_credentials.insert(shown);
      return AddText(std::move(header), *config);
    }
    LeaveOut("the credentials in " + shown);
    return AddText(std::move(header), cleaned);
  }

  Status AddText(ZipEntry header, std::string_view text) {
    written_.bytes += header.size = text.size();
    RETURN_IF_ERROR(zip_.Begin(header));
    return text.empty() ? Ok() : zip_.Add(text);
  }

  Status AddContent(ZipEntry header, int file) {
    struct stat status {};
    if (::fstat(file, &status) != 0) return SystemError("cannot read a file");
    written_.bytes += header.size = status.st_size;
    RETURN_IF_ERROR(zip_.Begin(header));
    for (uint64_t left = header.size; left > 0;) {
      const ssize_t count = ::read(file, buffer_.data(), std::min<uint64_t>(left, buffer_.size()));
      if (count <= 0) return Error{"cannot read all of " + Quoted(header.path)};
      RETURN_IF_ERROR(zip_.Add({buffer_.data(), static_cast<size_t>(count)}));
      left -= count;
    }
    return Ok();
  }

  const SessionFolder& session_;
  const SessionRecord record_;
  ZipWriter zip_;
  Written written_;
  OriginalCredentials originals_;  // Of the copy that is being added.
  uint64_t entries_ = 1;
  std::string buffer_ = std::string(kPackBlock, '\0');
};

Result<Written> PackInto(int fd, const SessionFolder& session) {
  ASSIGN_OR_RETURN(SessionRecord record, LoadRecord(session));
  ASSIGN_OR_RETURN(ZipWriter zip, ZipWriter::Open(fd));
  ASSIGN_OR_RETURN(Written written, Packer(session, std::move(record), std::move(zip)).Run());
  if (::fsync(fd) != 0) return SystemError("cannot write");
  return written;
}

}  // namespace

Result<Written> Write(const SessionFolder& session, const std::string& file) {
  const Result<std::string> parent = RealPath(ParentOf(file));
  const Result<std::string> own = RealPath(session.path());
  if (parent.ok() && own.ok() && IsWithin(*parent, *own))
    return Error{"it cannot go into the session itself"};

  // Where the file system allows, the file has no name until it is complete, so an interruption leaves
  // nothing.
  const std::string draft = JoinPath(ParentOf(file), ".shell-execute-snapshot-" + RandomHex(8));
  UniqueFd output(::open(ParentOf(file).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  const bool is_nameless = output.valid();
  if (!is_nameless) output.Reset(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!output.valid()) return SystemError("cannot write");

  Result<Written> written = PackInto(output.get(), session);
  const std::string opened = PathOfDescriptor(output.get());
  if (written.ok() &&
      ((is_nameless && ::linkat(AT_FDCWD, opened.c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0) ||
       std::rename(draft.c_str(), file.c_str()) != 0)) {
    written = SystemError("cannot write");
  }
  if (!written.ok()) ::unlink(draft.c_str());
  return written;
}

}  // namespace shell_execute::snapshot
