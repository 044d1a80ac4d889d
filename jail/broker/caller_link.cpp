#include "jail/broker/caller_link.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <climits>

#include "base/channel.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"

namespace shell_execute::jail {

namespace {

template <typename Answer>
Result<Answer> AskCaller(int socket, const BrokerQuery& query, int file = -1,
                         std::vector<UniqueFd>* fds = nullptr) {
  const int lent[] = {file};
  RETURN_IF_ERROR(Send(socket, query, std::span(lent, file >= 0 ? 1 : 0)));
  return Receive<Answer>(socket, fds);
}

bool HasMoved(const ResolvedPath& file) {
  return file.folder.valid() && ReadLink(PathOfDescriptor(file.folder.get())) != ParentOf(file.path);
}

}  // namespace

const WritablePlace* CallerLink::PlaceOf(const std::string& path) const {
  const WritablePlace* innermost = nullptr;
  for (const WritablePlace& place : places_) {
    if (IsWithin(path, place.path) && (innermost == nullptr || place.path.size() > innermost->path.size()))
      innermost = &place;
  }
  return innermost;
}

journal::ChangedName CallerLink::NameOf(const ResolvedPath& file) const {
  const WritablePlace& place = *PlaceOf(file.path);
  return {static_cast<uint32_t>(place.tree), std::string(RelativeTo(file.path, place.path)),
          file.folder.get(), file.name, file.status};
}

bool CallerLink::OpenEntry() {
  if (entry_) return entry_->failure.empty();
  std::vector<UniqueFd> fds;
  Result<OpenedEntry> opened =
      AskCaller<OpenedEntry>(queries_.get(), {BrokerQuery::Kind::kOpenEntry}, -1, &fds);
  entry_ = opened.ok() ? *std::move(opened) : OpenedEntry{opened.error().message};
  if (entry_->is_journaled && fds.empty()) entry_->failure = "the sandbox has too many open files";
  if (!entry_->failure.empty() || !entry_->is_journaled) return entry_->failure.empty();

  const auto reserve = [this](uint64_t bytes) -> Result<uint64_t> {
    ASSIGN_OR_RETURN(
        const auto granted,
        AskCaller<uint64_t>(queries_.get(), {.kind = BrokerQuery::Kind::kReserve, .bytes = bytes}));
    if (granted < bytes) return Error{};  // The caller knows why.
    return granted;
  };
  UniqueFd folder = std::move(fds.front());
  fds.erase(fds.begin());
  auto writer = journal::LogWriter::Open(std::move(folder), std::move(fds), reserve);
  if (writer.ok()) {
    writer_ = *std::move(writer);
  } else {
    entry_->failure = writer.error().message;
  }
  return writer_ != nullptr;
}

bool CallerLink::IsWatched(const std::string& path) const {
  const WritablePlace* place = PlaceOf(path);
  if (place == nullptr) return false;
  const WatchList& watched = entry_->watched;
  const std::string lower = LowerCase(path);
  const auto holds_it = [&](const std::string& top) {
    const std::string lower_top = LowerCase(top);
    return IsWithin(lower, lower_top) || IsWithin(lower_top, lower);
  };
  const auto is_watched_folder = [&](std::string_view part) { return Contains(watched.folders, part); };
  return Contains(watched.names, BaseName(lower)) || std::ranges::any_of(watched.paths, holds_it) ||
         std::ranges::any_of(Split(std::string_view(lower).substr(place->path.size()), '/'),
                             is_watched_folder);
}

ChangeRuling CallerLink::Check(ProposedChange change, const ResolvedPath& file, const ResolvedPath* source,
                               const Requester* requester) {
  using enum ProposedChange::Kind;
  const WritablePlace* place = PlaceOf(change.path);
  if (place == nullptr || place->tree < 0) return {ChangeRuling::Kind::kAllow};
  if (!OpenEntry()) {
    ReportNotKept(change, entry_->failure);
    return {ChangeRuling::Kind::kDeny, EDQUOT};
  }
  const bool has_source = change.kind == kMove || change.kind == kExchange || change.kind == kHardLink;
  const bool moves_folder = change.kind == kExchange || (change.kind == kMove && S_ISDIR(change.mode));
  const bool makes_link = change.kind == kMakeLink || (has_source && S_ISLNK(change.mode));
  if (change.kind != kInstall && !moves_folder && !makes_link && !IsWatched(change.path) &&
      !(has_source && IsWatched(change.other)))
    return {ChangeRuling::Kind::kAllow};

  const bool shows_content = (change.kind == kInstall || change.kind == kMove) && source->is(S_IFREG);
  const UniqueFd content = shows_content ? OpenForReading(*source) : UniqueFd();
  if (requester != nullptr) change.program = requester->Program();
  Result<ChangeRuling> ruling =
      AskCaller<ChangeRuling>(queries_.get(), {BrokerQuery::Kind::kCheck, std::move(change)}, content.get());
  is_checked_ = true;
  if (!ruling.ok()) ruling = ChangeRuling{};
  // From the query until EndChange, no other sandbox can move a folder. One may have done so just before.
  if (HasMoved(file) || (source != nullptr && HasMoved(*source))) ruling = ChangeRuling{.error = ENOENT};
  if (ruling->error == 0) ruling->error = EACCES;
  return *std::move(ruling);
}

void CallerLink::EndChange() {
  if (std::exchange(is_checked_, false))
    static_cast<void>(Send(queries_.get(), BrokerQuery{BrokerQuery::Kind::kChangeEnded}));
}

int CallerLink::Record(const ResolvedPath& file, const Describe& describe,
                       const journal::LogWriter::Change& change) {
  const WritablePlace* place = PlaceOf(file.path);
  if (place == nullptr || place->tree < 0 || !writer_) return change();
  const Result<int> made = describe(*writer_);
  if (made.ok()) return *made;
  ReportNotKept({.path = file.path}, made.error().message);
  return made.error().number == ENOSPC ? ENOSPC : EDQUOT;
}

bool CallerLink::IsHookBlocked(const ProposedChange& hook) const {
  const Result<bool> is_blocked = AskCaller<bool>(queries_.get(), {BrokerQuery::Kind::kFindHook, hook});
  return is_blocked.ok() && *is_blocked;
}

void CallerLink::ReportNotKept(const ProposedChange& change, const std::string& why) const {
  static_cast<void>(Send(queries_.get(),
                         BrokerQuery{.kind = BrokerQuery::Kind::kNotKept, .change = change, .message = why}));
}

void CallerLink::ReportUnreadableProgram(const std::string& path) {
  if (!OpenEntry()) return;
  static_cast<void>(Send(queries_.get(), BrokerQuery{BrokerQuery::Kind::kUnreadable, {.path = path}}));
}

void CallerLink::ReportJobsEnded() const {
  static_cast<void>(Send(queries_.get(), BrokerQuery{BrokerQuery::Kind::kJobsEnded}));
}

void CallerLink::Acknowledge(BrokerControl control, bool has_open_files) const {
  static_cast<void>(Send(queries_.get(), BrokerQuery{.kind = BrokerQuery::Kind::kControlDone,
                                                     .control = control,
                                                     .has_open_files = has_open_files}));
}

void NotePipe::Add(const std::string& note) {
  constexpr int kMostUnreadBytes = 32 << 10;  // Half of what a pipe holds.
  int unread = 0;
  ::ioctl(pipe_.get(), FIONREAD, &unread);
  if (unread == 0) unread_.clear();
  const std::string& noted = unread < kMostUnreadBytes ? note : std::string(kMorePrograms);
  if (unread_.insert(noted).second) {
    [[maybe_unused]] const ssize_t written = ::write(pipe_.get(), noted.c_str(), noted.size() + 1);
  }
}

}  // namespace shell_execute::jail
