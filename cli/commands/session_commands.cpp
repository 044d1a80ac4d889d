#include "cli/commands/session_commands.h"

#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/terminal/report.h"
#include "cli/terminal/review.h"
#include "cli/terminal/stop_signals.h"
#include "cli/terminal/terminal.h"
#include "session/session_copies.h"
#include "session/session_lock.h"

namespace shell_execute::cli {
namespace {

int ExitWith(const Result<int>& outcome) {
  return outcome.ok() ? *outcome : Fail(outcome.error(), kExitSessionError);
}

struct LockedSession {
  SessionFolder folder;
  SessionLock lock;
};

Result<LockedSession> LockSession(const std::string& name) {
  ASSIGN_OR_RETURN(SessionFolder folder, SessionFolder::Find(name, Environment::OfThisProcess()));
  ASSIGN_OR_RETURN(SessionLock lock, SessionLock::Take(folder));
  return LockedSession{std::move(folder), std::move(lock)};
}

Result<copies::Selection> SelectionOf(const SessionOptions& options, const SessionCopies& copies) {
  copies::Selection selection{.paths = options.paths};
  if (!selection.paths) return selection;
  for (std::string& path : *selection.paths) {
    ASSIGN_OR_RETURN(path, copies.Locate(path));
  }
  return selection;
}

// "", or a phrase that says what would be lost with the session.
std::string UnappliedIn(const SessionFolder& folder) {
  Result<SessionCopies> copies = SessionCopies::Open(folder, {});
  const Result<copies::Diff> diff = copies.ok() ? copies->Changes() : copies.error();
  if (!diff.ok()) return "may have changes that were not applied";
  if (diff->empty()) return "";
  const size_t count = diff->added.size() + diff->changed.size() + diff->deleted.size();
  return "has unapplied changes" +
         (count == 0 ? "" : " to " + std::to_string(count) + (count == 1 ? " path" : " paths")) +
         (diff->refs.empty() ? "" : ", with " + CountOfRefs(diff->refs.size()));
}

// Whether the person at the terminal agrees to `action`, given the `fact`.
Result<bool> Confirm(const std::string& fact, const std::string& action) {
  CancellationToken stop;
  const StopSignals signals(stop);
  const Result<std::unique_ptr<Terminal>> terminal = Terminal::Open(stop);
  if (!terminal.ok()) return Error{fact + ", and " + terminal.error().message + " to ask at; add --yes"};
  const std::optional<std::string> answer =
      (*terminal)->Ask("shell-execute: " + EscapeForDisplay(fact) + ".\n" + action + "? [y/N] ");
  if (answer == "y" || answer == "yes") return true;
  Tell("nothing was changed");
  return false;
}

bool IsSubfolderOfRepository(const std::string& folder) {
  for (std::string up = folder;; up = ParentOf(up)) {
    if (LinkStatOf(JoinPath(up, ".git"))) return up != folder;
    if (up == ParentOf(up)) return false;
  }
}

// In a subfolder of a repository, a plain `git apply` skips every path and still succeeds. A restored
// session has no `root` yet, so its patch is probably meant for the current folder.
void TellHowToApply(const std::string& root) {
  const Result<std::string> folder = RealPath(root.empty() ? "." : root);
  if (!folder.ok() || !IsSubfolderOfRepository(*folder)) return;
  Tell("a plain git apply would skip this patch in a subfolder of a repository; run in " +
       (root.empty() ? "the workspace" : root) + ": git --work-tree=. apply");
}

Result<int> ShowSessionDiff(const SessionOptions& options) {
  ASSIGN_OR_RETURN(const SessionFolder folder,
                   SessionFolder::Find(options.name, Environment::OfThisProcess()));
  ASSIGN_OR_RETURN(SessionCopies copies, CopiesOf(folder, options.config));
  ASSIGN_OR_RETURN(const copies::Diff diff, copies.Changes());
  if (options.json) return Print(ToJson(diff) + "\n");
  if (copies::KeptCopies(folder.copies()).empty()) {
    Tell(folder.title() + " has no copy: its commands change the real files (see --copy)");
    return 0;
  }
  if (::isatty(STDOUT_FILENO) != 0) {
    if (!diff.empty()) return Print(RenderDiff(diff, WantsColour(STDOUT_FILENO)));
    Tell("there are no changes");
  }
  for (const copies::Skipped& omitted : diff.omitted) {
    Tell("the patch lacks " + omitted.path + ": " + omitted.message);
  }
  if (!diff.refs.empty())
    Tell("the patch lacks " + CountOfRefs(diff.refs.size()) + ", which only session apply can import");
  if (!diff.patch.empty()) TellHowToApply(diff.root);
  return Print(diff.patch);
}

Result<int> ApplySession(const SessionOptions& options) {
  ASSIGN_OR_RETURN(const LockedSession session, LockSession(options.name));
  ASSIGN_OR_RETURN(SessionCopies copies, CopiesOf(session.folder, options.config));
  ASSIGN_OR_RETURN(const copies::Selection selection, SelectionOf(options, copies));
  ASSIGN_OR_RETURN(const copies::Diff diff, copies.Changes());
  RETURN_IF_ERROR(copies.CheckSources(diff, selection));
  if (diff.empty()) {
    Tell("there are no changes");
    return 0;
  }
  Reviewed reviewed;
  if (options.yes) {
    ASSIGN_OR_RETURN(reviewed.applied, copies.Apply(selection));
    TellApplied(reviewed.applied);
  } else {
    const auto apply = [&](const copies::Selection& seen, const CallContext& context) {
      return copies.Apply(seen, context);
    };
    ASSIGN_OR_RETURN(reviewed, ReviewChanges(diff, apply, selection.paths));
  }
  if (reviewed.answer == ReviewAnswer::kNobodyToAsk) {
    return Error{"there is no terminal to review the changes at; see session diff, then add --yes"};
  }
  return reviewed.applied.skipped.empty() ? 0 : kExitSessionError;
}

Result<int> DiscardInSession(const SessionOptions& options) {
  ASSIGN_OR_RETURN(const LockedSession session, LockSession(options.name));
  ASSIGN_OR_RETURN(SessionCopies copies, CopiesOf(session.folder, options.config));
  ASSIGN_OR_RETURN(const copies::Selection selection, SelectionOf(options, copies));
  RETURN_IF_ERROR(copies.Discard(selection.paths));
  return 0;
}

Result<int> StopNamed(const SessionOptions& options) {
  ASSIGN_OR_RETURN(const SessionFolder folder,
                   SessionFolder::Find(options.name, Environment::OfThisProcess()));
  ASSIGN_OR_RETURN(const bool was_held, StopSession(folder));
  Tell(folder.title() + (was_held ? " is stopped" : " was not running"));
  return 0;
}

Result<int> DeleteSession(const SessionOptions& options) {
  ASSIGN_OR_RETURN(const LockedSession session, LockSession(options.name));
  if (const std::string loss = options.yes ? "" : UnappliedIn(session.folder); !loss.empty()) {
    ASSIGN_OR_RETURN(const bool agreed, Confirm(session.folder.title() + " " + loss, "Delete it"));
    if (!agreed) return 0;
  }
  RETURN_IF_ERROR(session.folder.Remove());
  session.lock.RemoveFiles();
  return 0;
}

Result<int> WriteSnapshot(const SessionOptions& options) {
  ASSIGN_OR_RETURN(const LockedSession session, LockSession(options.name));
  const std::optional<struct stat> old = LinkStatOf(options.file);
  if (old && !S_ISREG(old->st_mode)) return Error{Quoted(options.file) + " exists and is not a regular file"};
  if (old && !options.yes) {
    ASSIGN_OR_RETURN(const bool agreed, Confirm(Quoted(options.file) + " exists", "Overwrite it"));
    if (!agreed) return 0;
  }
  const Result<snapshot::Written> written = snapshot::Write(session.folder, options.file);
  if (!written.ok()) return Error{"cannot make " + Quoted(options.file) + ": " + written.error().message};
  for (const std::string& line : written->left_out) Tell("left out " + line);
  for (const std::string& path : written->with_credentials)
    Tell("the snapshot includes the credentials in " + path +
         ", since the project's own files are kept whole");
  if (written->bytes > options.limits.bytes) {
    Tell("it unpacks to more than " + FormatBytes(options.limits.bytes) + ", so restore will need --max-mib");
  }
  return 0;
}

Result<int> RestoreLocked(const SessionOptions& options, const SessionFolder& folder) {
  if (folder.Exists() && !options.yes) {
    const std::string loss = UnappliedIn(folder);
    ASSIGN_OR_RETURN(
        const bool agreed,
        Confirm(folder.title() + " exists" + (loss.empty() ? "" : " and " + loss), "Replace it"));
    if (!agreed) return 0;
  }
  if (const Status restored = snapshot::Restore(options.file, folder, options.limits); !restored.ok()) {
    return Error{"cannot restore " + Quoted(options.file) + ": " + restored.error().message};
  }
  Tell("restored " + folder.title() + "; to go on with it, in your project: shell-execute shell --session " +
       folder.name());
  return 0;
}

Result<int> RestoreSnapshot(const SessionOptions& options) {
  ASSIGN_OR_RETURN(const SessionFolder folder,
                   SessionFolder::Named(options.name, Environment::OfThisProcess()));
  ASSIGN_OR_RETURN(const SessionLock lock, SessionLock::Take(folder));
  Result<int> outcome = RestoreLocked(options, folder);
  if (!folder.Exists()) lock.RemoveFiles();
  return outcome;
}

}  // namespace

Result<SessionCopies> CopiesOf(const SessionFolder& folder, Config config) {
  // Changes go only where the user says, so the current folder and a default policy's binds are not used.
  config.default_workspace = DefaultWorkspace::kTemporary;
  config.ignores_file_binds = !config.policy;
  ASSIGN_OR_RETURN(ExecutorOptions options, CliExecutorOptions(config));
  if (options.workspace && !IsFolder(*options.workspace)) {
    return Error{"--cwd must be a folder that exists, and " + Quoted(*config.cwd) + " is not"};
  }
  return SessionCopies::Open(folder, std::move(options));
}

int SessionDiff(const SessionOptions& options) { return ExitWith(ShowSessionDiff(options)); }
int SessionApply(const SessionOptions& options) { return ExitWith(ApplySession(options)); }
int SessionDiscard(const SessionOptions& options) { return ExitWith(DiscardInSession(options)); }
int SessionStop(const SessionOptions& options) { return ExitWith(StopNamed(options)); }
int SessionDelete(const SessionOptions& options) { return ExitWith(DeleteSession(options)); }
int SessionSnapshot(const SessionOptions& options) { return ExitWith(WriteSnapshot(options)); }
int SessionRestore(const SessionOptions& options) { return ExitWith(RestoreSnapshot(options)); }

}  // namespace shell_execute::cli
