#include "executor/backend/command_questions.h"

#include "base/utf8.h"
#include "executor/protect/change_checker.h"

namespace shell_execute {
namespace {

// After that many, a command's further hosts are refused unasked, so that it cannot flood a person.
constexpr size_t kMostHostsAskedAbout = 32;

// Moving the deadline on by this much, and back afterwards, stops the command's clock.
constexpr Milliseconds kLongerThanAnyQuestion = std::chrono::years(1);

}  // namespace

void CommandQuestions::SettleNext(const jail::AddTime& add_time) {
  if (const std::optional<PendingApproval> pending = activity_.TakePending(sandbox_))
    pending->settle([&](const Question& question) { return Answer(question, add_time); });
}

Result<Approval> CommandQuestions::Answer(const Question& question, const jail::AddTime& add_time) {
  if (question.unlisted.empty()) {
    const Result<Approval> answer = AskInTime(question, add_time);
    // The reason goes to the caller as a hint. The jailed process learns only that it was not approved.
    // A protected file has a hint of its own.
    if (!answer.ok() && question.rule != kProtectedFileRule)
      activity_.NoteRefusal(sandbox_, EscapeForDisplay(answer.error().message));
    return answer.ok() ? *answer : Approval::kDeclined;
  }

  const std::string& host = question.unlisted.front().name;
  if (const auto earlier = about_hosts_.find(host); earlier != about_hosts_.end()) {
    const Result<Approval>& answer = earlier->second;
    if (!answer.ok() || !IsYes(*answer)) return answer;
    // A rule that asks wants an answer for each request. A yes that has been revoked is not saved again.
    if (question.rule == kUnlistedRule) return Approval::kOnce;
  } else if (about_hosts_.size() == kMostHostsAskedAbout) {
    return Error{"one command can ask about " + std::to_string(kMostHostsAskedAbout) + " hosts at most",
                 E2BIG};
  }
  Result<Approval> answer = AskInTime(question, add_time);
  about_hosts_.emplace(host, answer);
  return answer;
}

Result<Approval> CommandQuestions::AskInTime(Question question, const jail::AddTime& add_time) {
  if (is_cut_short_) return Approval::kDeclined;
  question.workspace = layout_.grants.workspace;
  question.grants = layout_.grants;

  const Clock::time_point start = Clock::now();
  const bool stops_clock =
      start < deadline_ && (!question.unlisted.empty() || question.rule == kProtectedFileRule);
  if (stops_clock) add_time(kLongerThanAnyQuestion);
  Result<Approval> answer = approve_(question);
  if (stops_clock) {
    const Milliseconds waited = std::chrono::ceil<Milliseconds>(Clock::now() - start);
    add_time(waited - kLongerThanAnyQuestion);
    deadline_ += waited;
  }
  if (stops_clock || !answer.ok() || !IsYes(*answer) || Clock::now() < deadline_) return answer;
  // The command has been ended, or is about to be, so whoever sent it will assume that nothing was done.
  activity_.NoteRefusal(sandbox_, "an approval came after the time limit, and was not used");
  return Approval::kDeclined;
}

}  // namespace shell_execute
