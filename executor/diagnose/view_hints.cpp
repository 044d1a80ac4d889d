#include "base/files.h"
#include "base/path_walk.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "executor/diagnose/complaint.h"
#include "executor/diagnose/hints.h"
#include "executor/diagnose/network_hints.h"
#include "executor/diagnose/path_hints.h"
#include "executor/plan/landlock_tier.h"
#include "jail/planner.h"

namespace shell_execute {
namespace {

using jail::MountKind;

constexpr size_t kMostLines = 40;

class Explainer {
 public:
  Explainer(const FinishedCommand& command, const Layout& layout, const ProgramFinder& finder)
      : command_(command), layout_(layout), plan_(*layout.plan), finder_(finder) {}

  // Empty if the jail is not to blame for this line.
  [[nodiscard]] std::string Explain(std::string_view line) const {
    if (IsLandlockOnly(command_.policy)) return LandlockHint(command_, layout_, line);
    if (std::string hint = NetworkHint(command_, layout_, line); !hint.empty()) return hint;
    if (const std::string program = MissingProgramIn(line); !program.empty()) {
      return IsCredible(program) ? AbsentProgram(program) : "";
    }
    if (plan_.listed_only && command_.surely_complained() && HasText(line, "failed to map segment")) {
      return std::string("only listed programs and system libraries can be executed; ") + kSetToolchain;
    }
    if (SaysAny(line, {"unable to unlink old", "unable to create file"}) && HasText(line, "Read-only") &&
        IsInsideRepository()) {
      return "git could not update files outside the workspace, so the work tree is only partly changed; "
             "make "
             "the repository's top folder the workspace, and run `git status`";
    }
    if (command_.failed() && HasText(line, "Operation not permitted") &&
        layout_.plan->brokering != jail::Brokering::kNotify && HasSetgidFolders()) {
      return R"(on this host no setgid bit can be set, and the folders here have one; set umask = "002" )"
             "in the policy for git, and copy folders without their modes";
    }
    if (SaysAny(line, {"No such file", "ENOENT", "Cannot find module"})) {
      return FirstOf(line, &Explainer::Hidden);
    }
    if (SaysAny(line, {"Permission denied", "EACCES"})) {
      if (std::string hint = FirstOf(line, &Explainer::Concealed); !hint.empty()) return hint;
    }
    return "";
  }

  // An activated virtual environment, say.
  [[nodiscard]] std::string SkippedProgram() const {
    for (const std::string& folder : finder_.skipped_folders()) {
      for (const std::string& name : command_.programs) {
        const std::string path = JoinPath(folder, name);
        if (HasText(name, "/") || !IsWithin(path, layout_.grants.workspace) || !StatOf(path)) continue;
        const std::string relative = "./" + std::string(RelativeTo(path, layout_.grants.workspace));
        return "the jail's PATH has no folder of the workspace, so " + Quoted(name) + " was not " +
               Quoted(relative) + "; write that path, and " + command_.advice.AllowProgram(relative);
      }
    }
    return "";
  }

 private:
  using PathHint = std::string (Explainer::*)(const std::string& written) const;

  [[nodiscard]] bool IsCredible(const std::string& subject) const {
    return command_.surely_complained() || HasText(command_.line, subject);
  }

  [[nodiscard]] bool IsInsideRepository() const {
    return Contains(command_.programs, "git") &&
           std::ranges::any_of(layout_.projects, [](const Project& project) {
             return project.repository && project.repository->work_tree != project.folder;
           });
  }

  [[nodiscard]] bool HasSetgidFolders() const {
    const auto has_bit = [](const std::string& folder) {
      const auto status = StatOf(folder);
      return status && (status->st_mode & S_ISGID) != 0;
    };
    return std::ranges::any_of(layout_.projects, [&](const Project& project) {
      return has_bit(project.folder) || (project.repository && has_bit(project.repository->common_folder));
    });
  }

  [[nodiscard]] std::string FirstOf(std::string_view line, PathHint hint_for) const {
    for (const std::string& path : PathsIn(line)) {
      // After a `cd`, there is no telling where ".." leads. No bind would give a command the terminal.
      if ((path.starts_with("..") && Contains(command_.programs, "cd")) || path == "/dev/tty") continue;
      if (!IsCredible(path)) continue;
      if (std::string hint = (this->*hint_for)(path); !hint.empty()) return hint;
    }
    return "";
  }

  [[nodiscard]] std::string InView(const std::string& written) const {
    return NormalPath(JoinPath(command_.folder, written));
  }

  [[nodiscard]] bool IsShown(const std::string& path) const { return IsInView(plan_, path); }

  [[nodiscard]] std::string AbsentProgram(const std::string& written) const {
    const std::optional<std::string> path = finder_.Find(written);
    return !path || IsShown(*path) ? "" : AbsentProgramHint(command_, written);
  }

  [[nodiscard]] std::string Hidden(const std::string& written) const {
    if (!command_.failed() && !HasText(command_.line, written)) return "";
    const std::string in_view = InView(written);
    if (IsWithin(in_view, layout_.private_home) && !command_.policy.host_env.HomeFolder().empty()) {
      if (!LinkStatOf(
              JoinPath(command_.policy.host_env.HomeFolder(), RelativeTo(in_view, layout_.private_home))))
        return "";
      return "the jail has a home folder of its own, without the host's " +
             Quoted("~/" + std::string(RelativeTo(in_view, layout_.private_home))) +
             "; to show it, add a [[bind]] to the policy";
    }
    const PathWalk walk = WalkPath(JoinPath(command_.folder, written));
    if (!walk.exists) return "";
    if (IsShown(walk.end)) {
      if (IsShown(in_view)) return "";
      return Quoted(written) + " goes through a link that the jail does not have; use " + Quoted(walk.end);
    }
    return IsSystemProgram(walk.end) ? AbsentProgram(std::string(BaseName(walk.end)))
                                     : HiddenPathHint(walk.end);
  }

  [[nodiscard]] std::string Concealed(const std::string& written) const {
    if (!IsWithinAny(InView(written), plan_.concealed)) return "";
    return Quoted(InView(written)) +
           " cannot be opened in the jail: a rule forbids reading it, or it is a policy " +
           "with a secret in it";
  }

  const FinishedCommand& command_;
  const Layout& layout_;
  const jail::Plan& plan_;
  const ProgramFinder& finder_;
};

}  // namespace

std::vector<std::string> ViewHints(const FinishedCommand& command, const Layout& layout,
                                   const ProgramFinder& finder) {
  std::vector<std::string> hints = DenialHints(command, layout);
  const std::string complaints = command.Complaints();
  const std::vector<std::string_view> lines = Split(complaints, '\n');
  const Explainer explainer(command, layout, finder);
  for (size_t i = lines.size() - std::min(lines.size(), kMostLines); i < lines.size(); ++i) {
    AddHint(explainer.Explain(lines[i]), hints);
  }
  if (command.failed() && !lines.empty()) {
    if (std::string hint = explainer.SkippedProgram(); !hint.empty()) hints.push_back(std::move(hint));
  }
  return hints;
}

}  // namespace shell_execute
