#pragma once

#include "journal/entry.h"
#include "journal/file_lock.h"

namespace shell_execute::journal {

// What an undo adds to the end of its entry.
struct UndoNotes {
  std::vector<VersionAlias> restored;
  std::vector<std::string> undone;  // These two are as in EntryEnd.
  std::vector<std::string> partly_undone;
};

// The OpenEntry of journal/store.h, with what only a HostEntry needs.
class EntryWriter final : public OpenEntry {
 public:
  static Result<std::unique_ptr<EntryWriter>> Begin(const std::string& store, const StoreLimits& limits,
                                                    const EntryHeader& header);

  [[nodiscard]] int folder() const override { return folder_.get(); }
  Result<uint64_t> Reserve(uint64_t bytes) override;
  Result<Changes> Finish() override { return Finish({}); }
  Result<Changes> Finish(const UndoNotes& notes);
  // Makes the entry known to readers. Reserve does this too.
  Status Start();

 private:
  std::string store_;
  StoreLimits limits_;
  EntryHeader header_;
  std::string path_;
  UniqueFd folder_;
  // Both wait for the first change, since most commands make none.
  FileLock lock_;
  std::optional<EntryFile> file_;
};

// Opens an entry for reading, and finishes it if its process has died. It has no end if it is still running.
Result<EntryFile> LoadEntry(const std::string& store, const std::string& folder);

}  // namespace shell_execute::journal
