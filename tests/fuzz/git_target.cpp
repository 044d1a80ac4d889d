// Git's configs, steps, objects and refs, which a command can write.

#include <fcntl.h>

#include "base/text.h"
#include "base/url.h"
#include "copies/git_refs.h"
#include "executor/git/config.h"
#include "executor/git/harmless.h"
#include "executor/git/objects.h"
#include "tests/fuzz/targets.h"
#include "tests/support/folders.h"

namespace shell_execute::fuzz {
namespace {

void CheckConfig(std::string_view text) {
  GitSetting last;
  // Two ends of line, since a backslash may take the first.
  ForEachGitSetting(std::string(text) + "\n\n[include]\npath = last\n", [&](const GitSetting& setting) {
    Require(!setting.key.empty() && setting.section + setting.key == LowerCase(setting.section + setting.key),
            "a setting has a name, in lower case");
    last = setting;
  });
  Require(IncludedFile(last, "/git/config", {}) == "/git/last", "no text hides a later include");
  std::vector<GitSetting> settings;
  if (ForEachGitSetting(text, [&](const GitSetting& setting) { settings.push_back(setting); })) {
    size_t count = 0;
    ForEachGitSetting(GitConfigText(settings), [&](const GitSetting& again) {
      Require(count < settings.size() && again.Name() == settings[count].Name() &&
                  again.value == settings[count].value,
              "a carried setting reads as it did");
      ++count;
    });
    Require(count == settings.size(), "every setting is carried");
  }
  const auto no_work_tree = [](const std::string&) { return false; };
  Require(CheckConfigChange("", std::string(text) + "\n\n[core]\npager = x\n", no_work_tree).has_value(),
          "no text makes a later program harmless");
  const auto objection = CheckConfigChange("", text, no_work_tree);
  Require(!objection || IsSafeToShow(objection->words), "an objection is safe to show");
}

void CheckSteps(std::string_view text) {
  Require(CheckStepsChange(text, std::string(text) + "\nexec a\n").has_value(), "one more exec is noticed");
  Require(HasText(text, {"\0", 1}) || !CheckStepsChange(text, text), "the same steps are harmless");
}

void CheckObjectParts(std::string_view bytes) {
  const std::string base = "0123456789";
  const std::optional<std::string> result = ApplyGitDelta(base, bytes);
  Require(!result || (result->size() <= kMaxGitObjectBytes && !ApplyGitDelta(base + "a", bytes)),
          "a delta is bounded, and for one size of base");
  const std::optional<GitTreeEntry> entry = FindGitTreeEntry(bytes, "a", 40);
  Require(!entry || LeadingGitId(entry->id) == entry->id, "a tree's entry has an id");
  for (const std::string& id : GitHeaderIds(bytes, "parent"))
    Require(LeadingGitId(id) == id, "a parent is an id");
}

// The bytes are both a loose object and a pack, whose index has the object at the pack's start.
void CheckObjectFiles(std::string_view bytes) {
  static const test::TempFolder folder;
  const std::string id = GitObjectId("blob", "a", 40);
  std::string index(8, '\0');
  for (int first_byte = 0; first_byte < 256; ++first_byte)
    index +=
        PercentDecode(first_byte < std::stoi(id.substr(0, 2), nullptr, 16) ? "%00%00%00%00" : "%00%00%00%01");
  for (size_t i = 0; i < id.size(); i += 2) index += PercentDecode("%" + id.substr(i, 2));
  folder.Write("packed/pack/p.idx", index + std::string(8, '\0'));
  folder.Write("packed/pack/p.pack", std::string(bytes));
  folder.Write("loose/" + id.substr(0, 2) + "/" + id.substr(2), std::string(bytes));
  for (const char* kind : {"packed", "loose"}) {
    const std::optional<GitObject> object = GitObjectReader(folder / kind).Read(id);
    Require(!object || (object->type == "blob" && object->content == "a"),
            "an object is the one that was asked for");
  }
}

// The text is each of the files that hold refs. What is read becomes arguments and input of the host's git.
void CheckRefs(std::string_view text) {
  static const test::TempFolder folder;
  folder.Write(".git/objects/none", "");
  for (const char* name :
       {"HEAD", "packed-refs", "refs/heads/a", "refs/stash", "logs/refs/stash", "worktrees/w/HEAD"})
    folder.Write(std::string(".git/") + name, std::string(text));
  const UniqueFd top(::open(folder.path().c_str(), O_PATH | O_CLOEXEC));
  const copies::CopiedRepository repository = copies::ReadRepositoryRefs(top.get(), folder.path(), "");
  const auto is_one_word = [](std::string_view name) {
    return !HasText(name, "..") &&
           std::ranges::none_of(name, [](unsigned char c) { return c <= ' ' || c == ':' || c == '*'; });
  };
  Require(is_one_word(repository.branch), "the branch is one word");
  Require(!copies::IsObjectId(text) || repository.refs.contains("refs/heads/a"), "a branch is found");
  for (const auto& [name, id] : repository.refs) {
    Require(is_one_word(name) && copies::IsObjectId(id), "a ref is one word, and has an id");
    Require(!name.starts_with("refs/replace/") && !name.starts_with('-'), "no ref changes how git behaves");
  }
}

void CheckGitFile(std::string_view input) {
  const unsigned choice = TakeChoice(input);
  (choice == 'S'   ? CheckSteps
   : choice == 'R' ? CheckRefs
   : choice == 'O' ? CheckObjectParts
   : choice == 'F' ? CheckObjectFiles
                   : CheckConfig)(input);
}

}  // namespace

Target GitTarget() {
  return {
      "git",
      CheckGitFile,
      {
          // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): one seed, on two lines.
          "C\xef\xbb\xbf# a\n[Core] Bare\n[includeIf \"gitdir:~/a\\\"b\"]\r\n\tpath = \" c;\" d \\\n "
          "e\\t ; f",
          "C[remote \"o\"]\nurl = git@example.com:a/b\n[submodule \"s\"]\nupdate = !a\n",
          "Spick 12ab one\n# note\n x make\r\nupdate-ref refs/heads/a\n",
          PercentDecode("O%0a%05%91%02%03%02ab"),
          PercentDecode("O100644 a%00") + std::string(20, 'i'),
          "Oparent " + std::string(40, 'a') + "\n\nmessage",
          "R" + std::string(40, 'a'),
          "Rref: refs/heads/main",
          "R" + std::string(40, 'a') + " refs/tags/v1\n" + std::string(40, 'b') + " " + std::string(40, 'c'),
          PercentDecode("F%31%78%9c%4b%04%00%00%62%00%62"),
      }};
}

}  // namespace shell_execute::fuzz
