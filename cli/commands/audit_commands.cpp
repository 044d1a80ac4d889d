#include "cli/commands/audit_commands.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdio>
#include <map>

#include "audit/query.h"
#include "audit/times.h"
#include "audit/verify.h"
#include "base/clock.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/json_writer.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/terminal/report.h"

namespace shell_execute::cli {
namespace {

constexpr int kExitBroken = 1;
constexpr size_t kHashDigits = 64;
constexpr size_t kOutputBatchBytes = 1 << 16;

Result<std::string> ExpectedHash(std::string text) {
  text = LowerCase(text);
  const bool is_hex = text.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (text.empty() || (text.size() == kHashDigits && is_hex)) return text;
  return Error{"--expect takes the 64 hex digits that `audit verify` printed, not " + Quoted(text)};
}

std::string Counted(uint64_t count, const char* one, const char* many) {
  return std::to_string(count) + " " + (count == 1 ? one : many);
}

void TellFindings(const audit::FindingList& findings, const char* one, const char* many) {
  for (const audit::Finding& finding : findings.first) Tell(finding.place + ": " + finding.text);
  if (const uint64_t more = findings.count - findings.first.size(); more > 0) {
    Tell("and " + Counted(more, one, many));
  }
}

std::string OutcomeText(const audit::Record& last) {
  if (last.event == "start") return "no end";
  if (last.is_decision() && last.allowed) return "allowed";
  if (last.is_decision() || last.event == "refused")
    return last.reason.empty() ? "refused" : "refused: " + last.reason;
  if (last.is_of_background_jobs()) return "in the background";
  if (last.timed_out) return "timed out";
  return last.exit_code ? "exit " + std::to_string(*last.exit_code) : last.event;
}

std::string DurationText(const audit::Record& last) {
  if (!last.duration_ms) return "-";
  const bool is_short = *last.duration_ms < 1000;
  char text[32];
  std::snprintf(text, sizeof text, is_short ? "%.1f ms" : "%.1f s",
                *last.duration_ms / (is_short ? 1 : 1000));
  return text;
}

// The command is the last column and is never shortened, since that could hide the part that matters.
std::string AttemptRow(const AuditShowOptions& options, const std::array<std::string, 8>& cells) {
  const bool is_search = !options.file.empty() || !options.program.empty();
  const size_t widths[] = {22, 24, 10, 14, options.logs.size() > 1 ? 28U : 0U, 18, is_search ? 9U : 0U};
  std::string row;
  for (size_t i = 0; i < std::size(widths); ++i) {
    if (widths[i] > 0) row += Column(EscapeForDisplay(cells[i]), widths[i]);
  }
  return row + EscapeForDisplay(cells.back()) + "\n";
}

std::string TableRow(const AuditShowOptions& options, const audit::LoggedAttempt& attempt) {
  const audit::Record& last = attempt.last;
  return AttemptRow(
      options,
      {audit::FormatTime(attempt.began), OutcomeText(last), DurationText(last),
       last.is_decision() ? "-" : last.approval, last.host.empty() ? "-" : last.user + "@" + last.host,
       std::string(BaseName(last.workspace_or_cwd())), std::string(NameOf(attempt.match)), last.command});
}

std::string JsonLines(const audit::LoggedAttempt& attempt) {
  std::string text;
  for (const std::string& line : attempt.lines) text += TerminalSafeJson(line) + "\n";
  return text;
}

}  // namespace

Result<std::string> AuditLogPath(const std::string& named) {
  if (!named.empty()) return named;
  const std::string state = Environment::OfThisProcess().StateFolder();
  if (state.empty()) return Error{"there is no home folder to find the audit log in; name the FILE"};
  return JoinPath(state, "audit.jsonl");
}

Result<std::optional<int64_t>> SinceOf(const std::string& text) {
  const std::optional<int64_t> since = audit::ParseSince(text, EpochMilliseconds());
  if (since || text.empty()) return since;
  return Error{
      "--since takes an age (10m, 2h, 7d) or a time in UTC (2026-01-31, 2026-01-31T09:00:00Z), not " +
      Quoted(text)};
}

void TellOfSkippedLines(uint64_t count) {
  if (count > 0) {
    Tell("skipped " + Counted(count, "line that is not an entry", "lines that are not entries") +
         "; `audit verify` says why");
  }
}

int AuditVerify(const AuditVerifyOptions& options) {
  const Result<std::string> path = AuditLogPath(options.file);
  if (!path.ok()) return Fail(path.error());
  const Result<std::string> expected = ExpectedHash(options.expect);
  if (!expected.ok()) return Fail(expected.error());
  const Result<audit::Verification> found = audit::Verify(*path, *expected);
  if (!found.ok()) return Fail(found.error());

  TellFindings(found->notes, "more torn line", "more torn lines");
  TellFindings(found->breaks, "more break", "more breaks");
  const bool lost_expected = !expected->empty() && found->expected_place.empty();
  if (lost_expected) {
    Tell("the expected hash is not in the log: it was cut short or rewritten, or a rotated file is gone");
  }
  if (found->breaks.count > 0 || lost_expected) return Fail({"the chain is broken"}, kExitBroken);

  if (!expected->empty()) Tell("the expected hash is at " + found->expected_place);
  Tell("the chain is whole: " + Counted(found->entries, "entry", "entries") + " in " +
       Counted(found->files, "file", "files") + "; keep the last hash elsewhere, for --expect");
  return Print(found->last_hash + "\n");
}

int AuditShow(const AuditShowOptions& options) {
  const Result<std::string> first_log = AuditLogPath(options.logs.empty() ? "" : options.logs.front());
  if (!first_log.ok()) return Fail(first_log.error());
  const Result<std::optional<int64_t>> since = SinceOf(options.since);
  if (!since.ok()) return Fail(since.error());
  const bool is_relative = !options.file.empty() && !options.file.starts_with('/');
  const Result<std::string> folder = RealPath(is_relative ? "." : "/");
  if (!folder.ok()) return Fail(folder.error());
  const audit::AttemptFilter filter{.refused = options.refused,
                                    .failed = options.failed,
                                    .program = options.program,
                                    .since = *since,
                                    .file = options.file,
                                    .folder = *folder};

  std::string output;
  bool any = false;
  int exit_code = 0;
  const auto show = [&](const std::string& text) {
    if (!std::exchange(any, true) && !options.json)
      output =
          AttemptRow(options, {"TIME", "RESULT", "TOOK", "APPROVAL", "WHO", "WORKSPACE", "MATCH", "COMMAND"});
    output += text;
    if (output.size() >= kOutputBatchBytes && exit_code == 0) exit_code = Print(std::exchange(output, {}));
  };
  // One log is shown as it is read. Several are held until they can be merged.
  std::multimap<int64_t, std::string> by_time;
  const Result<audit::SearchGaps> gaps = audit::ForEachAttempt(
      options.logs.empty() ? std::vector{*first_log} : options.logs, filter,
      [&](const audit::LoggedAttempt& attempt) {
        std::string text = options.json ? JsonLines(attempt) : TableRow(options, attempt);
        if (options.logs.size() > 1) {
          by_time.emplace(attempt.last.timestamp, std::move(text));
        } else {
          show(text);
        }
        return exit_code == 0 ? Ok() : Status(Error{});
      });
  for (const auto& [time, text] : by_time) show(text);
  if (exit_code != 0) return exit_code;
  exit_code = Print(output);
  if (!gaps.ok()) return Fail(gaps.error());
  TellOfSkippedLines(gaps->skipped_lines);
  if (!any && !options.json) Tell("no attempt to show");
  if (gaps->unrecorded > 0) {
    Tell(Counted(gaps->unrecorded, "command", "commands") + " that could have changed " +
         Quoted(options.file) +
         " left no list of changes: in Docker, with undo off, with no end, or under an older version");
  }
  return exit_code;
}

}  // namespace shell_execute::cli
