#include "journal/host_entry.h"

#include <fcntl.h>

#include "base/paths.h"
#include "copies/acting_user.h"

namespace shell_execute::journal {

Result<std::unique_ptr<HostEntry>> HostEntry::Begin(const std::string& store, const StoreLimits& limits,
                                                    const EntryHeader& header) {
  auto made = std::make_unique<HostEntry>(header);
  ASSIGN_OR_RETURN(made->entry_, EntryWriter::Begin(store, limits, header));
  RETURN_IF_ERROR(made->entry_->Start());
  RETURN_IF_ERROR(copies::RunAs({header.uid, header.gid}, [&]() -> Status {
    ASSIGN_OR_RETURN(made->log_,
                     LogWriter::Open(UniqueFd(::fcntl(made->entry_->folder(), F_DUPFD_CLOEXEC, 0)),
                                     made->trees_.Duplicate(), [](uint64_t bytes) { return bytes; }));
    return Ok();
  }));
  return made;
}

Status HostEntry::KeepOldState(const std::string& path) {
  // Where trees overlap, a path is always kept in the first, so that it has one record.
  const auto tree =
      std::ranges::find_if(tree_list_, [&](const JournaledTree& one) { return IsWithin(path, one.source); });
  if (tree == tree_list_.end()) return Error{"it is in no folder that commands may change"};
  trees_.Forget();
  ASSIGN_OR_RETURN(const Place place,
                   trees_.Find(tree - tree_list_.begin(), std::string(RelativeTo(path, tree->source))));
  // A copy and not a link is kept, since the caller may yet leave the file in its place.
  RETURN_IF_ERROR(log_->Overwrite(place, [] { return 0; }));
  log_->Touch();
  return Ok();
}

Result<Changes> HostEntry::Finish(const UndoNotes& notes) {
  log_.reset();
  return entry_->Finish(notes);
}

}  // namespace shell_execute::journal
