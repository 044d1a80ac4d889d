#pragma once

#include <memory>
#include <string>

#include "journal/entry_writer.h"
#include "journal/trees.h"

namespace shell_execute::journal {

// An entry for changes that this process makes itself, outside any jail: an undo, or the apply of a copy. It
// is never refused for `max_size`; the next command makes room.
class HostEntry {
 public:
  static Result<std::unique_ptr<HostEntry>> Begin(const std::string& store, const StoreLimits& limits,
                                                  const EntryHeader& header);
  explicit HostEntry(const EntryHeader& header) : tree_list_(header.trees), trees_(header.trees) {}

  Trees& trees() { return trees_; }
  LogWriter& log() { return *log_; }

  // Keeps what is at this host path, or that nothing is. Call it as the entry's user, before changing the
  // path.
  Status KeepOldState(const std::string& path);

  Result<Changes> Finish(const UndoNotes& notes = {});

 private:
  const std::vector<JournaledTree> tree_list_;
  Trees trees_;
  std::unique_ptr<EntryWriter> entry_;
  std::unique_ptr<LogWriter> log_;
};

}  // namespace shell_execute::journal
