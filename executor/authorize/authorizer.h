#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "api/question.h"
#include "api/refusal.h"
#include "executor/authorize/allowances.h"
#include "executor/authorize/recorder.h"
#include "policy/executor_options.h"
#include "rules/rule_set.h"

namespace shell_execute {

// Something that an agent wants done, on its way through the authorizer. Every function may be left unset.
struct Action {
  using Check = std::function<std::optional<Refusal>()>;

  // What the log is to say; NewEntry starts one. A kStart becomes a kRefused if the action is refused, and
  // the other events keep their name. The authorizer fills in the verdict, the approval and the rule.
  AuditEntry entry;
  // What a person is shown. Unlike the entry, these are neither masked nor shortened.
  std::string shown;
  std::vector<std::string> programs;
  std::function<std::vector<CallSummary>()> summarize;  // Called only if there is a question.

  std::optional<Refusal> refusal;  // Set if it has failed a check already.
  // If set, `refusal` is only about these, and a person may lift it. The authorizer removes those allowed.
  std::vector<Unlisted> unlisted;
  bool needs_approval = false;  // Even if no rule asks about it. A rule that permits it spares the question.

  // What the rules say of it. With `count`, they also count it, in one step, unless they forbid it.
  std::function<rules::Decision(bool count)> apply_rules;
  // Makes it ready. Runs before the question, so that nobody approves what cannot be done, and again after.
  Check prepare;
  Approver approve;
  // Runs last before it is counted and logged, for what is too costly to do for an action that is declined.
  Check confirm;

  std::function<void(const AuditEntry&)> on_audit;  // Gets the `end` or `refused` entry.
  bool refusal_is_unlogged = false;                 // Set by the authorizer, whose refusal then says so too.

  // Whether it was declined and nothing else went wrong.
  [[nodiscard]] bool IsPlainNo(const Refusal& given) const {
    return given.code == RefusalCode::kDeclined && !refusal_is_unlogged;
  }
};

// How an action ended.
struct ActionOutcome {
  int exit_code = 0;
  bool timed_out = false;
  double duration_ms = 0;
};

// The one place that decides, asks and audits: for commands, file calls, requests, tool calls and calls on
// the copies. Each executor has one. Safe to call from many threads at once.
class Authorizer {
 public:
  // `workspace` is its real path, or empty if there is none.
  explicit Authorizer(const ExecutorOptions& options, const std::string& workspace = "")
      : advice_(options.advice), recorder_(options, workspace), allowances_(options.policy, workspace) {}

  // Makes the audit log, if there is to be one. Do this before a jail is planned, so that the plan protects
  // it.
  std::optional<Refusal> OpenLog();

  // Gives nothing if the action may go ahead, and then the log has it. A refusal is logged too.
  std::optional<Refusal> Authorize(Action& action);

  // What earlier answers allow, so that Authorize would not ask about it.
  [[nodiscard]] const Allowances& allowances() const { return allowances_; }

  // For an action that fails, or is withdrawn, after it was authorized.
  Refusal Refuse(Action& action, Refusal refusal);

  // Logs the end of an action. An error says which entries are missing from the log, and must reach the
  // caller.
  Status Finish(Action& action, const ActionOutcome& outcome);

  // Logs what has happened without being authorized, such as a read that sets off a rule. Nobody waits for
  // that, so a failure is reported by the next Finish.
  void Observe(AuditEntry entry);

 private:
  std::optional<Refusal> Decide(Action& action);
  Approval RemoveAllowed(std::vector<Unlisted>& unlisted) const;
  std::optional<Refusal> Ask(Action& action, const rules::Decision& decision);
  Status Record(Action& action);

  const Advice advice_;
  Recorder recorder_;
  Allowances allowances_;

  std::mutex mutex_;
  std::string unlogged_;  // What Observe could not log.
};

// An entry with a fresh id. `command` must be masked already.
AuditEntry NewEntry(AuditEvent event, std::string command, std::string cwd);

// How anything but a command is written for the log and for a person: `readFile("a")`. That is not valid
// bash, so no command that runs can pass for it.
std::string CallText(std::string_view name, const std::vector<std::string>& arguments);

// The text masked and, past `max_chars`, cut: a refused request can be of any length, and the log must not
// be.
std::string ForTheLog(std::string_view text, size_t max_chars, const std::vector<std::string>& programs = {});

Refusal ForbiddenByRule(const rules::Decision& decision);
Refusal AbortedBeforeStart();

// Rounded as results and entries give it.
double MillisecondsSince(Clock::time_point start);

}  // namespace shell_execute
