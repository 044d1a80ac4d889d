// The executor's calls that check and run a command.

#include "allowlist/analysis/builtins.h"
#include "approvals/call_summary.h"
#include "base/exit_codes.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "executor/command_start.h"
#include "executor/parts.h"
#include "executor/unlisted_programs.h"
#include "jail/system_layout.h"

namespace shell_execute {

namespace {

// `live` has the folder, functions and traps that the command starts with, unless it starts afresh.
allowlist::Verdict CheckCommand(const ExecutorParts& parts, const Policy& policy,
                                const std::shared_ptr<const allowlist::LiveCode>& live,
                                std::string_view command, const std::optional<Refusal>& own_refusal) {
  allowlist::Verdict verdict = allowlist::Check(command, policy, parts.setting, live.get());
  if (verdict.allowed()) {
    const Decision decision = parts.rules->EvaluateLine(verdict.calls);
    verdict.rule = decision.rule;
    verdict.rule_asks = decision.effect == Decision::Effect::kAsk;
    if (decision.effect == Decision::Effect::kForbid) verdict.refusal = ForbiddenByRule(decision);
  }
  const auto is_blocked = [](const Refusal& refusal) { return refusal.code == RefusalCode::kBlocked; };
  if (!own_refusal || (is_blocked(*own_refusal) && verdict.refusal && !is_blocked(*verdict.refusal)))
    return verdict;
  return {.programs = std::move(verdict.programs), .refusal = own_refusal};
}

bool IsUnknownProgram(const Refusal& refusal, const ProgramFinder& finder) {
  const std::string& name = refusal.program;
  return refusal.code == RefusalCode::kNotListed && !name.empty() && !HasText(name, "/") &&
         !allowlist::IsBuiltinOrKeyword(name) && !finder.Find(name, /*avoid_shims=*/false);
}

Refusal ShellHasChanged() {
  return {.code = RefusalCode::kDeclined,
          .message = "the shell's folder, functions or traps changed while the command awaited approval",
          .fix = "run it again"};
}

// One command's way through the check, the authorizer and the back end.
class CommandRun {
 public:
  // `turn` is set for a live shell. The check needs it, since what a line means depends on those before it.
  CommandRun(ExecutorParts& parts, const RunRequest& request, const CallContext& context,
             StatefulShell::Turn* turn)
      : parts_(parts),
        request_(request),
        context_(context),
        turn_(turn),
        shell_(turn != nullptr ? &turn->shell() : nullptr),
        checked_code_(shell_ != nullptr ? shell_->code() : StartOf(request)),
        verdict_(CheckCommand(parts, parts.options.policy, checked_code_, request.command, request.refusal)),
        action_(parts.ActionFor(request.command, verdict_.programs, context)) {
    if (!request.folder.empty()) action_.entry.cwd = request.folder;
    action_.shown.insert(0, AsExports(request.variables));
    action_.entry.command += NoteOfVariables(request.variables);
  }

  // A rule that asks still does.
  void SkipApproval() { action_.needs_approval = false; }

  RunResult Run() {
    action_.refusal = turn_ != nullptr && turn_->refusal() ? turn_->refusal() : verdict_.refusal;
    if (auto refusal = CheckStart(request_, parts_.options)) action_.refusal = std::move(refusal);
    if (action_.refusal && action_.refusal->code == RefusalCode::kNotListed) OfferUnlistedPrograms();
    RunResult result = AuthorizeAndRun();
    RemoveProgramsAllowedOnce();
    ExplainMissingPrograms(result);
    result.isolation = parts_.options.policy.isolation;
    result.is_unknown_program =
        shell_ != nullptr && result.refusal && IsUnknownProgram(*result.refusal, parts_.sandboxes.finder());
    return result;
  }

 private:
  RunResult AuthorizeAndRun() {
    const std::unique_ptr<Execution> execution = parts_.backend->Begin(
        {request_.command, verdict_, request_.timeout.value_or(parts_.options.policy.limits.timeout),
         context_, action_.entry, shell_, [this](const Layout&) { return RecheckShell(); }, &request_});
    // A variable can make any program do something else, so then only a rule for the exact text applies.
    if (request_.variables.empty())
      action_.summarize = [this] { return SummarizeCalls(request_.command, checked_code_.get()); };
    action_.apply_rules = [this](bool count) {
      return count ? parts_.rules->AdmitLine(verdict_.calls) : parts_.rules->EvaluateLine(verdict_.calls);
    };
    if (context_.approve) action_.approve = [this](const Question& question) { return Ask(question); };
    action_.prepare = [&] {
      const std::optional<Refusal> refusal = RejoinShell();
      if (!refusal) AddAllowedPrograms();
      return refusal ? refusal : execution->Prepare();
    };
    if (auto refusal = parts_.AuthorizeExecution(action_, *execution, context_))
      return {.refusal = std::move(refusal)};

    if (context_.on_start) context_.on_start();
    RunResult result = execution->Run();
    if (result.refusal) return {.refusal = parts_.authorizer.Refuse(action_, *result.refusal)};
    result.id = action_.entry.id;
    if (shell_ != nullptr) shell_->Conclude(result);
    parts_.rules->LineEnded(verdict_.calls, result.exit_code);
    const Status logged =
        parts_.authorizer.Finish(action_, {result.exit_code, result.timed_out, result.duration_ms});
    if (!logged.ok()) result.hints.push_back(logged.error().message);
    return result;
  }

  // Lets the authorizer ask, if listing some programs is all that the line needs.
  void OfferUnlistedPrograms() {
    UnlistedPrograms found =
        FindUnlistedPrograms(verdict_, parts_.options.policy, [this](const Policy& wider) {
          return CheckCommand(parts_, wider, checked_code_, request_.command, request_.refusal);
        });
    if (found.programs.empty()) return;
    if (found.verdict.refusal) {
      action_.refusal = found.verdict.refusal;  // It says why nobody was asked.
    } else if (IsSurelyMissing(*action_.refusal)) {
      action_.refusal->message += ", and it is not installed";
    } else {
      action_.unlisted = unlisted_ = std::move(found.programs);
      verdict_ = std::move(found.verdict);
      for (Unlisted& program : action_.unlisted) {
        if (NeedsNewBash(program.name)) program.note = "bash is restarted for it, which ends background jobs";
      }
    }
  }

  // Nobody is asked about a mistyped name. But an earlier command of the line could install the program, and
  // a changed PATH or a container could have it.
  [[nodiscard]] bool IsSurelyMissing(const Refusal& refusal) const {
    const Policy& policy = parts_.options.policy;
    const bool has_own_path = HasText(request_.command, "PATH") || request_.variables.contains("PATH") ||
                              policy.env.contains("PATH") || Contains(policy.workspace.pass_env, "PATH") ||
                              (shell_ != nullptr && shell_->State().exported.contains("PATH"));
    return !has_own_path && !policy.docker.enabled && verdict_.programs.front() == refusal.program &&
           IsUnknownProgram(refusal, parts_.sandboxes.finder());
  }

  [[nodiscard]] bool NeedsNewBash(const std::string& program) const {
    const std::optional<std::string> path = parts_.sandboxes.finder().Find(program);
    if (shell_ == nullptr || !path || request_.placement != Placement::kInShell) return false;
    const Result<std::string> real = RealPath(*path);
    return ChildrenOf(parts_.options.policy) == Children::kListed || !jail::IsSystemPath(*path) ||
           (real.ok() && !jail::IsSystemPath(*real));
  }

  // A PATH that the shell has set for itself does not get the folder of a program that is allowed later.
  void ExplainMissingPrograms(RunResult& result) const {
    if (result.exit_code != kExitNotFound || result.refusal) return;
    for (const Unlisted& program : unlisted_) {
      const std::optional<std::string> path = parts_.sandboxes.finder().Find(program.name);
      if (!path || HasText(program.name, "/") || !HasText(result.error_output.text, program.name + ": "))
        continue;
      result.hints.push_back(Quoted(program.name) + " is allowed; to run it, add " + Quoted(ParentOf(*path)) +
                             " to PATH");
    }
  }

  // Brings the unlisted programs into the jail, once the authorizer has allowed them all.
  void AddAllowedPrograms() {
    if (!action_.unlisted.empty() || std::exchange(has_added_programs_, true)) return;
    for (const Unlisted& program : unlisted_) parts_.sandboxes.AddProgram(program.name);
  }

  // Under `listed`, a program that stayed in view could be started as any later command's child. In the other
  // modes the list is no barrier to children, so it stays, and a live shell need not be restarted again.
  void RemoveProgramsAllowedOnce() {
    if (unlisted_.empty() || !has_added_programs_ || ChildrenOf(parts_.options.policy) != Children::kListed)
      return;
    for (const Unlisted& program : unlisted_) {
      if (!parts_.authorizer.allowances().Find(program)) parts_.sandboxes.RemoveProgram(program.name);
    }
  }

  Result<Approval> Ask(const Question& question) {
    was_asked_ = true;
    if (turn_ != nullptr && context_.lets_others_pass) turn_->Leave();
    return context_.approve(question);
  }

  // Takes the turn again, if it was given up for the question.
  std::optional<Refusal> RejoinShell() {
    if (turn_ == nullptr || turn_->is_held()) return std::nullopt;
    turn_->Join(context_.cancel);
    if (turn_->refusal()) return turn_->refusal();
    return shell_->code() == checked_code_ ? std::nullopt : std::optional(ShellHasChanged());
  }

  // Bash may have been replaced, and the new one may be in another folder or lack a function.
  std::optional<Refusal> RecheckShell() {
    if (shell_ == nullptr) return std::nullopt;
    if (was_asked_ && shell_->folder() != action_.entry.cwd) return ShellHasChanged();
    action_.entry.cwd = shell_->folder();
    if (std::exchange(checked_code_, shell_->code()) == shell_->code()) return std::nullopt;
    Policy policy = parts_.options.policy;
    for (const Unlisted& program : unlisted_) policy.programs.push_back(program.name);
    const allowlist::Verdict anew =
        CheckCommand(parts_, policy, checked_code_, request_.command, std::nullopt);
    const bool is_same =
        anew.inline_code.languages.empty() || anew.inline_code.line == verdict_.inline_code.line;
    if (anew.refusal || is_same) return anew.refusal;
    return Refusal{.code = RefusalCode::kUnavailable,
                   .message = "the shell lost its functions before the command could start",
                   .fix = "run it again"};
  }

  ExecutorParts& parts_;
  const RunRequest& request_;
  const CallContext& context_;
  StatefulShell::Turn* const turn_;
  StatefulShell* const shell_;
  std::shared_ptr<const allowlist::LiveCode> checked_code_;
  allowlist::Verdict verdict_;
  Action action_;
  std::vector<Unlisted> unlisted_;  // The programs that only a person can allow.
  bool has_added_programs_ = false;
  bool was_asked_ = false;
};

// The line that set the trap was approved, so nobody is asked again.
std::optional<RunResult> RunExitTrapOf(StatefulShell& shell, ExecutorParts& parts,
                                       const CallContext& context) {
  // `session stop` and a process that exits both wait longer than this for a shell to close.
  constexpr Milliseconds kTimeForExitTrap{3000};
  if (!shell.HasExitTrap()) return std::nullopt;
  const RunRequest request{"exit", std::min(kTimeForExitTrap, parts.options.policy.limits.timeout)};
  StatefulShell::Turn turn(shell, context.cancel);
  CommandRun run(parts, request, context, &turn);
  run.SkipApproval();
  return run.Run();
}

}  // namespace

std::optional<RunResult> Executor::RunExitTrap(const CallContext& context) {
  return parts_->shell ? RunExitTrapOf(*parts_->shell, *parts_, context) : std::nullopt;
}

struct TerminalShell {
  TerminalShell(ExecutorParts& parts, ShellState first_state)
      : options(WithState(parts.options, std::move(first_state))),
        shell(options, parts.sandboxes, parts.setting) {}

  static ExecutorOptions WithState(ExecutorOptions options, ShellState state) {
    options.first_state = std::move(state);
    return options;
  }

  const ExecutorOptions options;
  StatefulShell shell;
  bool has_own_limits = false;  // A umask or a ulimit, which a program beside it would not get.
};

std::shared_ptr<TerminalShell> Executor::OpenTerminalShell(ShellState first_state) {
  return std::make_shared<TerminalShell>(*parts_, std::move(first_state));
}

RunResult Executor::RunTypedLine(TerminalShell& terminal, const RunRequest& request,
                                 const CallContext& given) {
  CallContext context = parts_->WithConsole(given);
  StatefulShell& shell = terminal.shell;
  StatefulShell::Turn turn(shell, context.cancel);
  const allowlist::Verdict verdict = CheckCommand(*parts_, policy(), shell.code(), request.command, {});
  terminal.has_own_limits |= Contains(verdict.programs, "umask") || Contains(verdict.programs, "ulimit");
  RunRequest beside = request;
  beside.folder = shell.folder();
  beside.variables = shell.State().exported;
  beside.variables.erase("PS1");  // A virtual environment exports it, and only a prompt reads it.
  if (verdict.plain_argv.empty() || shell.code()->functions.contains(verdict.plain_argv[0]) ||
      terminal.has_own_limits || CheckStart(beside, parts_->options) || !turn.is_held()) {
    context.streams.terminal = nullptr;
    return CommandRun(*parts_, request, context, &turn).Run();
  }
  RunResult result = CommandRun(*parts_, beside, context, nullptr).Run();
  if (!result.refusal) shell.Conclude(result);
  return result;
}

allowlist::Verdict Executor::Check(std::string_view command,
                                   const std::optional<Refusal>& own_refusal) const {
  return CheckCommand(*parts_, policy(), parts_->shell ? parts_->shell->code() : nullptr, command,
                      own_refusal);
}

RunResult Executor::Run(const RunRequest& request, const CallContext& given) {
  const CallContext context = parts_->WithConsole(given);
  if (!parts_->shell) return CommandRun(*parts_, request, context, nullptr).Run();
  const auto run_in = [&](StatefulShell& shell) {
    StatefulShell::Turn turn(shell, context.cancel);
    return CommandRun(*parts_, request, context, &turn).Run();
  };
  if (request.placement == Placement::kInShell) return run_in(*parts_->shell);

  StatefulShell detached(*parts_->shell, [this](jail::LiveShell& live) {
    parts_->links.Detach(live.sandbox(), live.OpenProc());
  });
  RunResult result = run_in(detached);
  const bool ran_to_its_end = !result.refusal && !result.timed_out && result.signal == 0;
  if (request.placement == Placement::kDetachedThenAdopt && ran_to_its_end) parts_->shell->Adopt(detached);
  RunExitTrapOf(detached, *parts_, {.streams = {.on_output = context.streams.on_output}});
  return result;
}

}  // namespace shell_execute
