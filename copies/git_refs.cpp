#include "copies/git_refs.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>
#include <span>

#include "base/files.h"
#include "base/paths.h"
#include "base/sha256.h"
#include "base/text.h"
#include "base/utf8.h"
#include "copies/node.h"

// The file `refs` of a copy is records that each end in a NUL:
//   shell-execute refs 1
//   ID NAME PATH    (any number; PATH is that of the repository's work tree)

namespace shell_execute::copies {
namespace {

constexpr const char* kRefsName = "refs";
constexpr std::string_view kRefsFormat = "shell-execute refs 1";
constexpr std::string_view kRefsDigestPrefix = "refs ";
constexpr std::string_view kKeptPrefixes[] = {kBranchPrefix, kTagPrefix, "refs/notes/"};
constexpr uint64_t kMaxRefListBytes = 128 << 20;
constexpr size_t kMaxLooseRefs = 1'000'000;
constexpr size_t kStashNameSize = 12;

using RefsByRepository = std::map<std::string, GitRefs>;

// The rules of `git check-ref-format`. Git itself ignores a ref that breaks them.
bool IsRefName(std::string_view name) {
  const auto is_forbidden = [](unsigned char c) {
    return c <= ' ' || c == 0x7f || Contains(std::string_view("~^:?*[\\"), static_cast<char>(c));
  };
  const std::string ended = std::string(name) + '/';
  return !name.ends_with('.') && std::ranges::none_of(name, is_forbidden) &&
         std::ranges::none_of(std::array{"..", "@{", "//", "/.", ".lock/"},
                              [&](const char* part) { return HasText(ended, part); });
}

class RefReader {
 public:
  RefReader(int top, const std::string& top_path, const std::string& path) : top_(top), top_path_(top_path) {
    found_.path = path;
  }

  CopiedRepository Run() {
    if (const Status read = ReadRepository(); !read.ok()) {
      // This stand-in for the refs changes when they may have, so only then is the error reported.
      found_.error = "its git refs cannot be read: " + read.error().message;
      found_.refs = {{"unreadable", Sha256Hex(found_.error + reftable_)}};
    }
    return std::move(found_);
  }

 private:
  // Empty if there is no regular file.
  [[nodiscard]] Result<std::string> TextAt(const std::string& path, uint64_t limit = kMaxPathBytes) const {
    ASSIGN_OR_RETURN(const TreeNode node, TreeNode::OpenBelow(top_, path));
    if (node.entry.kind != EntryKind::kFile) return std::string();
    if (node.entry.size > limit) return Error{Quoted(path) + " is larger than " + FormatBytes(limit)};
    ASSIGN_OR_RETURN(const std::string text, node.Read());
    return std::string(Trim(text));
  }

  [[nodiscard]] std::string InGit(std::string_view path) const { return Below(found_.git_folder, path); }

  void Add(const std::string& name, std::string_view id) {
    if (IsObjectId(id) && IsRefName(name)) found_.refs[name] = id;
  }

  void AddStash(std::string_view id) {
    Add(std::string(kStashPrefix).append(id.substr(0, kStashNameSize)), id);
  }

  Status ReadRepository() {
    // A submodule's .git is a file that names the git folder. One outside the copy was read-only to commands.
    constexpr std::string_view kPointer = "gitdir: ";
    found_.git_folder = found_.dot_git();
    ASSIGN_OR_RETURN(const std::string pointer, TextAt(found_.git_folder));
    if (pointer.starts_with(kPointer)) {
      const std::string target =
          NormalPath(JoinPath(JoinPath(top_path_, found_.path), pointer.substr(kPointer.size())));
      if (!IsWithin(target, top_path_)) return Ok();
      found_.git_folder = RelativeTo(target, top_path_);
    }
    // A linked worktree has no objects. Its refs are read with those of its main repository.
    ASSIGN_OR_RETURN(const TreeNode objects, TreeNode::OpenBelow(top_, InGit("objects")));
    if (objects.entry.kind == EntryKind::kAbsent) return Ok();
    ASSIGN_OR_RETURN(reftable_, TextAt(InGit("reftable/tables.list"), kMaxRefListBytes));
    if (!reftable_.empty()) return Error{"they are in the reftable format; use git bundle in the copy"};

    RETURN_IF_ERROR(ReadPacked());
    RETURN_IF_ERROR(ReadLoose());
    RETURN_IF_ERROR(ReadStashes());
    return ReadHeads();
  }

  Status ReadPacked() {
    ASSIGN_OR_RETURN(const std::string packed, TextAt(InGit("packed-refs"), kMaxRefListBytes));
    for (const std::string_view line : Split(packed, '\n')) {
      const std::vector<std::string_view> words = Split(line, ' ');
      const auto is_kept = [&](std::string_view prefix) { return words[1].starts_with(prefix); };
      if (words.size() == 2 && std::ranges::any_of(kKeptPrefixes, is_kept))
        Add(std::string(words[1]), words[0]);
    }
    return Ok();
  }

  Result<std::vector<ListedName>> NamesIn(const std::string& folder) {
    const UniqueFd opened = OpenFolder(top_, InGit(folder));
    if (!opened.valid() && (errno == ENOENT || errno == ENOTDIR)) return std::vector<ListedName>();
    if (!opened.valid()) return SystemError("cannot read");
    ASSIGN_OR_RETURN(std::vector<ListedName> names, ListNames(opened.get()));
    if ((count_ += names.size()) <= kMaxLooseRefs) return names;
    return Error{"there are more than " + std::to_string(kMaxLooseRefs)};
  }

  Status ReadLoose() {
    for (std::vector<std::string> folders(std::begin(kKeptPrefixes), std::end(kKeptPrefixes));
         !folders.empty();) {
      const std::string folder = std::move(folders.back());
      folders.pop_back();
      ASSIGN_OR_RETURN(const std::vector<ListedName> names, NamesIn(folder));
      for (const ListedName& listed : names) {
        ASSIGN_OR_RETURN(const std::string id, TextAt(InGit(folder + listed.name)));
        Add(folder + listed.name, id);
        if (id.empty()) folders.push_back(folder + listed.name + '/');
      }
    }
    return Ok();
  }

  // The list of stashes is the reflog of refs/stash, whose lines start with the old id and the new one.
  Status ReadStashes() {
    ASSIGN_OR_RETURN(const std::string latest, TextAt(InGit("refs/stash")));
    AddStash(latest);
    ASSIGN_OR_RETURN(const std::string log, TextAt(InGit("logs/refs/stash"), kMaxRefListBytes));
    for (const std::string_view line : Split(log, '\n')) {
      if (const std::vector<std::string_view> words = Split(line, ' '); words.size() > 1) AddStash(words[1]);
    }
    return Ok();
  }

  Status ReadHeads() {
    constexpr std::string_view kSymbolic = "ref: ";
    ASSIGN_OR_RETURN(const std::string head, TextAt(InGit("HEAD")));
    Add("HEAD", head);
    if (head.starts_with(std::string(kSymbolic).append(kBranchPrefix)) &&
        IsRefName(head.substr(kSymbolic.size())))
      found_.branch = head.substr(kSymbolic.size());
    ASSIGN_OR_RETURN(const std::vector<ListedName> worktrees, NamesIn("worktrees"));
    for (const ListedName& worktree : worktrees) {
      const std::string name = "worktrees/" + worktree.name + "/HEAD";
      ASSIGN_OR_RETURN(const std::string id, TextAt(InGit(name)));
      Add(name, id);
    }
    return Ok();
  }

  const int top_;
  const std::string& top_path_;
  CopiedRepository found_;
  std::string reftable_;
  size_t count_ = 0;
};

RefsByRepository RefsInOriginalFolders(const Copy& copy, int top, const std::string& top_path) {
  RefsByRepository all;
  for (const auto& [path, entry] : copy.originals()) {
    if (entry.kind != EntryKind::kFolder ||
        ::faccessat(top, Below(path, kDotGit).c_str(), F_OK, AT_SYMLINK_NOFOLLOW) != 0) {
      continue;
    }
    all[path] = ReadRepositoryRefs(top, top_path, path).refs;
  }
  return all;
}

Result<RefsByRepository> LoadRefs(const Copy& copy) {
  const Result<std::string> text = copy.ReadOwnFile(kRefsName);
  if (!text.ok() && text.error().number == ENOENT) {
    // With no record, whatever the host has now is no change.
    const std::string& source = copy.wanted().source;
    return RefsInOriginalFolders(copy, OpenWithoutLinks(AT_FDCWD, source, O_PATH | O_DIRECTORY).get(),
                                 source);
  }
  if (!text.ok()) return text.error();
  const Error damaged{"the record of git's refs cannot be read; remove " +
                      EscapeForDisplay(JoinPath(copy.home_path(), kRefsName))};
  const std::vector<std::string_view> records = Split(*text, '\0');
  if (records.empty() || records[0] != kRefsFormat) return damaged;
  RefsByRepository all;
  for (const std::string_view record : std::span(records).subspan(1)) {
    const size_t name = record.find(' ') + 1;
    const size_t path = record.find(' ', name) + 1;
    if (path == 0) return damaged;
    all[std::string(record.substr(path))].emplace(record.substr(name, path - name - 1),
                                                  record.substr(0, name - 1));
  }
  return all;
}

Status StoreRefs(const Copy& copy, const RefsByRepository& all, bool durably) {
  std::string text = std::string(kRefsFormat) + '\0';
  for (const auto& [path, refs] : all) {
    for (const auto& [name, id] : refs)
      text.append(id).append(" ").append(name).append(" ").append(path) += '\0';
  }
  return copy.WriteOwnFile(kRefsName, text, durably);
}

GitRefs ChangedRefs(const GitRefs& before, const GitRefs& now) {
  // A detached HEAD is no work of its own if a ref holds, or held, its commit.
  const auto is_detached = [](const std::string& name) { return !name.starts_with("refs/"); };
  std::set<std::string_view> held;
  for (const auto& [name, id] : before) held.insert(id);
  for (const auto& [name, id] : now) {
    if (!is_detached(name)) held.insert(id);
  }
  GitRefs changed;
  for (const auto& [name, id] : now) {
    const auto old = before.find(name);
    if (is_detached(name) ? !held.contains(id) : old == before.end() || old->second != id) changed[name] = id;
  }
  return changed;
}

}  // namespace

std::string CopiedRepository::Digest() const {
  std::string text;
  for (const auto& [name, id] : changed) text.append(id).append(" ").append(name) += '\n';
  return std::string(kRefsDigestPrefix) + Sha256Hex(text);
}

bool IsObjectId(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool IsRefsDigest(std::string_view digest) { return digest.starts_with(kRefsDigestPrefix); }

CopiedRepository ReadRepositoryRefs(int top, const std::string& top_path, const std::string& path) {
  return RefReader(top, top_path, path).Run();
}

Result<std::vector<CopiedRepository>> FindChangedRepositories(const Copy& copy,
                                                              const std::vector<std::string>& paths) {
  std::vector<CopiedRepository> found;
  if (paths.empty()) return found;
  ASSIGN_OR_RETURN(RefsByRepository originals, LoadRefs(copy));
  for (const std::string& path : paths) {
    CopiedRepository repository = ReadRepositoryRefs(copy.tree(), copy.wanted().destination, path);
    repository.changed = ChangedRefs(originals[path], repository.refs);
    if (!repository.changed.empty()) found.push_back(std::move(repository));
  }
  std::ranges::sort(found, {}, &CopiedRepository::path);
  return found;
}

Status RecordFirstRefs(const Copy& copy) {
  const RefsByRepository all = RefsInOriginalFolders(copy, copy.tree(), copy.wanted().destination);
  return all.empty() ? Ok() : StoreRefs(copy, all, /*durably=*/false);
}

Status RecordRefs(const Copy& copy, const std::vector<CopiedRepository>& repositories) {
  if (repositories.empty()) return Ok();
  ASSIGN_OR_RETURN(RefsByRepository all, LoadRefs(copy));
  for (const CopiedRepository& repository : repositories) all[repository.path] = repository.refs;
  return StoreRefs(copy, all, /*durably=*/true);
}

}  // namespace shell_execute::copies
