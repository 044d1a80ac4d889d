#include "copies/copy.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>

#include "base/files.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utf8.h"
#include "copies/git_refs.h"
#include "copies/node.h"
#include "copies/take.h"

namespace shell_execute::copies {
namespace {

constexpr const char* kPackName = "originals";
constexpr const char* kManifestName = "manifest";
constexpr const char* kJournalName = "applying";
constexpr uint64_t kMaxManifestBytes = 1 << 30;

std::string StoredName(std::string_view name) { return Sha256Hex(name).substr(0, 16); }

}  // namespace

FolderLock::FolderLock(int folder) : folder_(OpenFolder(folder, "")) {
  while (::flock(folder_.get(), LOCK_EX) != 0 && errno == EINTR) {
  }
}

FolderLock::~FolderLock() { ::flock(folder_.get(), LOCK_UN); }

Result<std::unique_ptr<Copy>> Copy::Open(const CopySpec& wanted, const CopyOptions& options, int folder) {
  auto copy = std::make_unique<Copy>();
  const std::string stored = StoredName(wanted.name);
  copy->wanted_ = wanted;
  copy->user_ = {options.uid, options.gid};
  copy->home_path_ = JoinPath(options.folder, stored);
  std::vector<std::string> mounted = options.covered;
  for (const CopySpec& other : options.wanted) mounted.push_back(other.destination);
  for (const std::string& path : mounted) {
    if (path != wanted.destination && IsWithin(path, wanted.destination)) {
      copy->covered_.emplace_back(RelativeTo(path, wanted.destination));
    }
  }

  copy->home_ = OpenFolder(folder, stored);
  if (copy->home_.valid() || errno != ENOENT) {
    const Status opened = copy->Reopen();
    if (opened.ok()) return copy;
    return Error{"the kept copy of " + Quoted(wanted.name) + " cannot be used: " + opened.error().message +
                     "; to take a new one, remove " + EscapeForDisplay(copy->home_path_),
                 opened.error().number};
  }
  // The copy is made under a temporary name, and renamed once it is complete.
  const std::string partial = copy->home_path_ + ".partial";
  RemoveTree(partial);
  Status taken = copy->Take(options, folder, stored + ".partial");
  if (taken.ok() && ::rename(partial.c_str(), copy->home_path_.c_str()) != 0) {
    taken = SystemError("cannot write");
  }
  if (taken.ok()) return copy;
  RemoveTree(partial);
  Error error{"cannot copy " + Quoted(wanted.source) + ": " + taken.error().message, taken.error().number};
  if (IsOutOfSpace(error)) {
    error.message += "; make room in " + EscapeForDisplay(options.folder) +
                     " for twice its size, or bind it with mode = \"direct\"";
  }
  return error;
}

std::optional<std::string> Copy::NameOfKept(int folder, const std::string& stored) {
  const Result<TreeNode> manifest = TreeNode::OpenBelow(folder, Below(stored, kManifestName));
  if (!manifest.ok() || manifest->entry.kind != EntryKind::kFile) return std::nullopt;
  const Result<std::string> start = ReadSpan({manifest->file.get(), 0, 2 * kMaxPathBytes});
  if (!start.ok()) return std::nullopt;
  const std::vector<std::string_view> records = Split(*start, '\0');
  if (records.size() < 2 || StoredName(records[1]) != stored) return std::nullopt;
  return std::string(records[1]);
}

Status Copy::Take(const CopyOptions& options, int folder, const std::string& stored) {
  if (::mkdirat(folder, stored.c_str(), S_IRWXU) != 0) return SystemError("cannot write");
  home_ = OpenFolder(folder, stored);
  if (!home_.valid() || ::mkdirat(home(), kTreeName, S_IRWXU) != 0) return SystemError("cannot write");
  tree_ = OpenFolder(home(), kTreeName);
  pack_ = OpenWithoutLinks(home(), kPackName, O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (!tree_.valid() || !pack_.valid()) return SystemError("cannot write");
  ASSIGN_OR_RETURN(manifest_, TakeCopy(wanted_, options, tree(), pack()));
  manifest_.entries.at("").offset = pack_size();
  RETURN_IF_ERROR(WriteOwnFile(kManifestName, Serialize(manifest_), /*durably=*/false));
  loaded_ = ManifestOnDisk();
  return RecordFirstRefs(*this);
}

Status Copy::Reopen() {
  if (!home_.valid()) return SystemError("cannot open it");
  const FolderLock lock(home());
  tree_ = OpenWithoutLinks(home(), kTreeName, O_PATH | O_DIRECTORY);
  if (!tree_.valid()) return SystemError("cannot open its tree");
  ASSIGN_OR_RETURN(const ManifestEntry packed, EntryAt(home(), kPackName));
  if (packed.kind != EntryKind::kFile) return Error{"its originals are missing"};
  pack_ = OpenWithoutLinks(home(), kPackName, O_RDWR);
  if (!pack_.valid()) return SystemError("cannot open its originals");
  RETURN_IF_ERROR(Refresh());
  if (single_file()) {
    ASSIGN_OR_RETURN(const ManifestEntry file, EntryAt(tree(), kSingleName));
    if (file.kind != EntryKind::kFile) return Error{"its file is missing"};
  }
  if (const auto source = StatOf(wanted_.source); source && S_ISDIR(source->st_mode) == single_file()) {
    return Error{std::string("it is of a ") + (single_file() ? "file" : "folder") + ", and " +
                 Quoted(wanted_.source) + " is not"};
  }
  return GiveToUser();
}

Status Copy::Refresh() {
  const FileFingerprint on_disk = ManifestOnDisk();
  if (on_disk == loaded_ && !manifest_.entries.empty()) return Ok();
  ASSIGN_OR_RETURN(Manifest manifest, Load(kManifestName));
  if (manifest.name != wanted_.name) return Error{"its manifest is that of " + Quoted(manifest.name)};
  if (!manifest.entries.contains("")) return Error{"its manifest is damaged"};
  for (const auto& [path, entry] : manifest.entries) {
    const auto folder = manifest.entries.find(FolderOf(path));
    if (entry.kind == EntryKind::kAbsent || folder == manifest.entries.end() ||
        folder->second.kind != EntryKind::kFolder) {
      return Error{"its manifest has a bad entry for " + Quoted(path)};
    }
  }
  manifest_ = std::move(manifest);
  loaded_ = on_disk;
  return Ok();
}

// A copy that root restored belongs to root. The top folder is changed last, so its owner shows that all are
// done.
Status Copy::GiveToUser() const {
  struct stat top {};
  if (::geteuid() != 0 || (::fstat(tree(), &top) == 0 && top.st_uid == user_.uid)) return Ok();
  for (std::vector<std::string> folders{""}; !folders.empty();) {
    const std::string path = std::move(folders.back());
    folders.pop_back();
    const UniqueFd folder = OpenFolder(tree(), path);
    if (!folder.valid()) continue;
    ASSIGN_OR_RETURN(const std::vector<ListedName> names, ListNames(folder.get()));
    for (const ListedName& listed : names) {
      if (::fchownat(folder.get(), listed.name.c_str(), user_.uid, user_.gid, AT_SYMLINK_NOFOLLOW) != 0) {
        return SystemError("cannot change its owner");
      }
      if (!listed.is_file) folders.push_back(Below(path, listed.name));
    }
  }
  if (::fchownat(tree(), "", user_.uid, user_.gid, AT_EMPTY_PATH) == 0) return Ok();
  return SystemError("cannot change its owner");
}

Result<std::string> Copy::ReadOwnFile(const char* name) const {
  ASSIGN_OR_RETURN(const TreeNode node, TreeNode::Open(home(), name));
  if (node.entry.kind != EntryKind::kFile) return Error{"its " + std::string(name) + " is missing", ENOENT};
  if (node.entry.size > kMaxManifestBytes) {
    return Error{"its " + std::string(name) + " is larger than " + FormatBytes(kMaxManifestBytes)};
  }
  return node.Read();
}

Result<Manifest> Copy::Load(const char* name) const {
  ASSIGN_OR_RETURN(const std::string text, ReadOwnFile(name));
  return ParseManifest(text, pack_size());
}

Status Copy::WriteOwnFile(const char* name, std::string_view text, bool durably) const {
  constexpr const char* kDraft = "draft";
  ::unlinkat(home(), kDraft, 0);
  const UniqueFd file = OpenWithoutLinks(home(), kDraft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (!file.valid()) return SystemError("cannot write");
  Status written = WriteAll(file.get(), text);
  if (written.ok() && ((durably && (::fdatasync(pack()) != 0 || ::fdatasync(file.get()) != 0)) ||
                       ::renameat(home(), kDraft, home(), name) != 0)) {
    written = SystemError("cannot write");
  }
  if (!written.ok()) ::unlinkat(home(), kDraft, 0);
  return written;
}

Status Copy::SaveManifest() {
  Status stored = WriteOwnFile(kManifestName, Serialize(manifest_), /*durably=*/true);
  loaded_ = stored.ok() ? ManifestOnDisk() : FileFingerprint{};
  return stored;
}

Status Copy::SaveJournal(const Manifest& journal) const {
  return WriteOwnFile(kJournalName, Serialize(journal), /*durably=*/true);
}

Result<std::optional<Manifest>> Copy::LoadJournal() const {
  Result<Manifest> journal = Load(kJournalName);
  if (journal.ok()) return std::optional(*std::move(journal));
  if (journal.error().number == ENOENT) return std::optional<Manifest>();
  return Error{"the record of an earlier apply cannot be read; remove " +
               EscapeForDisplay(JoinPath(home_path_, kJournalName))};
}

void Copy::RemoveJournal() const { ::unlinkat(home(), kJournalName, 0); }

FileFingerprint Copy::ManifestOnDisk() const {
  const Result<ManifestEntry> entry = EntryAt(home(), kManifestName);
  return entry.ok() ? entry->fingerprint : FileFingerprint{};
}

void Copy::SetOriginal(const std::string& path, const ManifestEntry& entry) {
  Entries& entries = manifest_.entries;
  // '0' is the character after '/', so this erases everything below `path`.
  entries.erase(entries.lower_bound(path + '/'), entries.lower_bound(path + '0'));
  if (entry.kind == EntryKind::kAbsent) {
    entries.erase(path);
    return;
  }
  entries[path] = entry;
  for (std::string_view up = FolderOf(path); OriginalAt(up).kind != EntryKind::kFolder; up = FolderOf(up)) {
    entries[std::string(up)] = {.kind = EntryKind::kFolder, .mode = 0755, .mtime = entry.mtime};
  }
}

ManifestEntry Copy::OriginalAt(std::string_view path) const {
  const auto found = manifest_.entries.find(path);
  return found == manifest_.entries.end() ? ManifestEntry{} : found->second;
}

// An apply appends to the pack, and the top folder's offset is where the pack ended when the copy was taken.
// If a manifest has 0 there, every file counts as applied, which only makes an apply check more.
bool Copy::WasApplied(const ManifestEntry& original) const {
  return original.has_content() && original.offset >= OriginalAt("").offset;
}

bool Copy::Ignores(std::string_view path) const {
  return single_file() ? path != kSingleName : IsUntracked(BaseName(path)) || Contains(covered_, path);
}

std::string Copy::MountedPath() const {
  return JoinPath(home_path_, single_file() ? Below(kTreeName, kSingleName) : kTreeName);
}

uint64_t Copy::pack_size() const {
  struct stat status {};
  return ::fstat(pack(), &status) == 0 ? status.st_size : 0;
}

std::string Copy::Under(const std::string& top, std::string_view path) const {
  return single_file() ? top : JoinPath(top, path);
}

}  // namespace shell_execute::copies
