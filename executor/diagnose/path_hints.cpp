#include "executor/diagnose/path_hints.h"

#include "allowlist/analysis/program_lists.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "executor/plan/landlock_tier.h"
#include "jail/planner.h"
#include "jail/system_layout.h"

namespace shell_execute {

void AddHint(std::string hint, std::vector<std::string>& hints) {
  constexpr size_t kMostHints = 4;
  if (!hint.empty() && hints.size() < kMostHints && !Contains(hints, hint)) hints.push_back(std::move(hint));
}

bool IsInView(const jail::Plan& plan, const std::string& path) {
  using enum jail::MountKind;
  const jail::Mount* mount = jail::MountAt(plan, path);
  if (mount != nullptr && mount->kind == kAbsent) return false;
  if (mount != nullptr && mount->kind != kEmpty && mount->kind != kScratch) return true;
  return std::ranges::any_of(plan.mounts,
                             [&](const jail::Mount& step) { return IsWithin(step.target, path); });
}

bool IsSystemProgram(const std::string& path) {
  return jail::IsSystemPath(path) && BaseName(ParentOf(path)) == "bin";
}

std::string AbsentProgramHint(const FinishedCommand& command, std::string_view program) {
  const std::string effect = IsLandlockOnly(command.policy) ? "cannot be run" : "does not exist in the jail";
  if (allowlist::IsHardExcluded(program)) {
    return Quoted(BaseName(program)) + " " + effect +
           R"(; if a script needs it, set commands.children = "any" in the policy, as the dev preset does)";
  }
  return Quoted(program) + " is not listed, so it " + effect + "; " + command.advice.AllowProgram(program);
}

std::string HiddenPathHint(const std::string& path) {
  return Quoted(path) +
         " is outside the workspace, so the jail hides it; to show it, add a [[bind]] to the policy";
}

std::string LandlockPathHint(const std::string& path, bool is_readable) {
  if (ParentOf(path) == "/tmp") return "landlock isolation has no /tmp of its own; use \"$TMPDIR\"";
  return Quoted(path) + " is outside the workspace, so landlock isolation does not let it be " +
         (is_readable ? "written" : "opened");
}

}  // namespace shell_execute
