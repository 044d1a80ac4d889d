#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "jail/broker/requester.h"
#include "jail/broker_messages.h"
#include "jail/plan.h"
#include "journal/log/log_writer.h"

namespace shell_execute::jail {

// One of the two pipes of broker_messages.h. The caller reads it when a command ends, so no thread has to
// wake for each note.
class NotePipe {
 public:
  explicit NotePipe(UniqueFd pipe) : pipe_(std::move(pipe)) {}
  void Add(const std::string& note);

 private:
  UniqueFd pipe_;
  std::set<std::string> unread_;
};

// The broker's end of broker_messages.h. It knows which paths lie in the caller's trees, asks the caller
// about those that it watches, and holds the journal entry that changes go to.
class CallerLink {
 public:
  using Describe = std::function<Result<int>(journal::LogWriter&)>;

  CallerLink(std::vector<WritablePlace> places, UniqueFd queries, UniqueFd started, UniqueFd denials)
      : places_(std::move(places)),
        queries_(std::move(queries)),
        started_(std::move(started)),
        denials_(std::move(denials)) {}

  // The innermost place that holds the path. Null if commands may change nothing there.
  [[nodiscard]] const WritablePlace* PlaceOf(const std::string& path) const;
  // The file as the log names it. It must have a name, in a place.
  [[nodiscard]] journal::ChangedName NameOf(const ResolvedPath& file) const;

  // Comes before each change of `file`. `source` is what is installed, moved or linked there, if anything.
  ChangeRuling Check(ProposedChange change, const ResolvedPath& file, const ResolvedPath* source,
                     const Requester* requester);
  // Comes after it, whether it was made or not.
  void EndChange();
  // Makes a change that Check has allowed: through `describe` if `file` is journaled, and else by calling
  // `change` alone. Gives 0 or an errno.
  int Record(const ResolvedPath& file, const Describe& describe, const journal::LogWriter::Change& change);

  // See BrokerQuery::Kind::kFindHook.
  [[nodiscard]] bool IsHookBlocked(const ProposedChange& hook) const;
  void NoteProgram(const std::string& path) { started_.Add(path); }
  void NoteDenial(const Denial& denial) { denials_.Add(static_cast<char>(denial.kind) + denial.path); }
  void ReportNotKept(const ProposedChange& change, const std::string& why) const;
  void ReportUnreadableProgram(const std::string& path);
  void ReportJobsEnded() const;

  bool OpenEntry();
  void EndEntry() {
    entry_.reset();
    writer_.reset();
  }
  void Acknowledge(BrokerControl control, bool has_open_files) const;
  [[nodiscard]] const journal::LogWriter* writer() const { return writer_.get(); }

 private:
  [[nodiscard]] bool IsWatched(const std::string& path) const;

  const std::vector<WritablePlace> places_;
  const UniqueFd queries_;
  NotePipe started_;
  NotePipe denials_;

  bool is_checked_ = false;  // The caller has been asked about the present change.
  std::optional<OpenedEntry> entry_;
  std::unique_ptr<journal::LogWriter> writer_;  // Null if undo is off.
};

}  // namespace shell_execute::jail
