#include "server/sandboxes/sandbox_store.h"

#include <thread>
#include "base/log.h"
#include "base/paths.h"
#include "base/remove_tree.h"
#include "base/tell.h"
#include "base/utf8.h"
#include "server/access/keys.h"
#include "server/formats/failures.h"

namespace shell_execute::server {
namespace {

// For a sandbox that the server paused. Its client did not ask for that, and so may never come back to kill
// it.
int64_t ExpiryOfInterrupted(const SandboxRecord& record) {
  const int64_t time_to_return = std::max(record.timeout, Milliseconds(std::chrono::days(1)).count());
  return record.pauses_at_timeout ? 0 : EpochMilliseconds() + time_to_return;
}

}  // namespace

SandboxStore::SandboxStore(std::string folder, const SandboxTemplates& templates,
                           const cli::ServeOptions& options, ChangeFeed& changes)
    : folder_(std::move(folder)), templates_(templates), options_(options), changes_(changes) {
  for (const std::string& name : ListSubfolders(folder_)) {
    if (!NodeOfSandbox(name)) continue;
    const std::string path = JoinPath(folder_, name);
    Result<SandboxRecord> record = LoadSandboxRecord(path);
    if (!record.ok()) {
      // With no record, it was being made or removed, and no client has it.
      record.error().number == ENOENT ? RemoveTree(path)
                                      : Tell("skipping a sandbox: " + record.error().message);
      continue;
    }
    // No client could resume it while the server was away, so its time starts again.
    if (record->state == SandboxPhase::kRunning ||
        (record->state == SandboxPhase::kPaused && record->expires != 0)) {
      record->state = SandboxPhase::kPaused;
      record->expires = ExpiryOfInterrupted(*record);
      LogIfFailed("save a sandbox's state", SaveSandboxRecord(path, *record));
    }
    const auto origin = templates_.find(record->template_name);
    sandboxes_[name] = {
        std::make_shared<RemoteSandbox>(path, origin != templates_.end() ? &origin->second : nullptr, *record,
                                        is_draining_, changes_),
        record->owner, record->creation_key};
  }
}

std::shared_ptr<RemoteSandbox> SandboxStore::Create(SandboxRecord record) {
  constexpr size_t kTokenBytes = 24;
  CheckNotDraining();
  CheckDiskOf(record.owner, 0);
  record.id = NewSandboxId(options_.node);
  record.access_token = RandomHex(kTokenBytes);
  record.started = EpochMilliseconds();
  const std::string name = NameOfSandbox(record.id);
  const std::string path = JoinPath(folder_, name);
  const SandboxTemplate& origin = templates_.at(record.template_name);
  record.copies = origin.copies;
  auto sandbox = std::make_shared<RemoteSandbox>(path, &origin, record, is_draining_, changes_);
  {
    const std::lock_guard lock(mutex_);
    uint64_t count = 0;
    for (const auto& [other_name, other] : sandboxes_) {
      if (other.owner != record.owner || other.sandbox->state() == SandboxPhase::kEnded) continue;
      if (!record.creation_key.empty() && other.creation_key == record.creation_key) return other.sandbox;
      ++count;
    }
    if (count >= options_.max_sandboxes)
      Fail(429, "this key has " + std::to_string(count) +
                    " sandboxes, paused ones included, which is the limit (--max-sandboxes); kill one");
    sandboxes_[name] = {sandbox, record.owner, record.creation_key};
  }
  try {
    sandbox->Resume(record.timeout);
    if (!StatOf(JoinPath(path, "sandbox.json")))
      Fail(503, "the sandbox cannot be stored; the server's disk may be full");
  } catch (const HttpFailure&) {
    Forget(name);
    sandbox.reset();
    RemoveTree(path);
    throw;
  }
  changes_.Announce(ChangeTopic::kSandboxes);
  return sandbox;
}

void SandboxStore::Forget(const std::string& name) {
  const std::lock_guard lock(mutex_);
  sandboxes_.erase(name);
}

std::shared_ptr<RemoteSandbox> SandboxStore::Named(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = sandboxes_.find(name);
  return found == sandboxes_.end() || found->second.sandbox->is_removed() ? nullptr : found->second.sandbox;
}

std::shared_ptr<RemoteSandbox> SandboxStore::WithId(const std::string& id) const {
  std::shared_ptr<RemoteSandbox> sandbox = Named(NameOfSandbox(id));
  if (!sandbox) return nullptr;
  const auto record = sandbox->record();
  return record->state != SandboxPhase::kEnded && IsSameSecret(id, record->id) ? sandbox : nullptr;
}

std::vector<std::shared_ptr<RemoteSandbox>> SandboxStore::All() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<RemoteSandbox>> all;
  for (const auto& [name, stored] : sandboxes_) {
    if (!stored.sandbox->is_removed()) all.push_back(stored.sandbox);
  }
  return all;
}

void SandboxStore::CheckNotDraining() const {
  if (is_draining_) FailAsDraining();
}

void SandboxStore::CheckDiskOf(const std::string& owner, uint64_t bytes) const {
  const std::lock_guard lock(mutex_);
  const auto found = disk_by_owner_.find(owner);
  const SandboxDisk used = found != disk_by_owner_.end() ? found->second : SandboxDisk{};
  const bool has_room_for_files = used.files + bytes <= options_.max_disk;
  if (has_room_for_files && used.journal <= options_.max_disk) return;
  const bool has_ended_ones = std::ranges::any_of(sandboxes_, [&](const auto& named) {
    return named.second.owner == owner && named.second.sandbox->state() == SandboxPhase::kEnded;
  });
  Fail(413, std::string("the ") + (has_room_for_files ? "journals" : "files") +
                " of this key's sandboxes would take more than " + FormatBytes(options_.max_disk) +
                " (--max-disk); " + (has_room_for_files ? "" : "remove some, or ") + "kill a sandbox" +
                (has_ended_ones
                     ? ", or have a person apply or discard the changes of the ended ones in the console"
                     : ""));
}

void SandboxStore::CheckRoomFor(const RemoteSandbox& sandbox, uint64_t bytes) const {
  CheckNotDraining();
  CheckDiskOf(sandbox.record()->owner, bytes);
  if (!sandbox.last_disk_usage().is_whole)
    Fail(413,
         "the sandbox's use of disk cannot be measured, since a folder is closed to its owner or lies over "
         "128 deep; remove that");
}

void SandboxStore::CheckDeadlines() {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(sandboxes_, [](const auto& named) { return named.second.sandbox->is_removed(); });
  }
  for (const std::shared_ptr<RemoteSandbox>& sandbox : All()) {
    if (!sandbox->CheckDeadlines()) continue;
    LogIfFailed("end a sandbox", pool_.Post([this, sandbox] {
      const SandboxPhase before = sandbox->state();
      sandbox->Expire();
      if (sandbox->state() != before || sandbox->is_removed()) changes_.Announce(ChangeTopic::kSandboxes);
    }));
  }
}

void SandboxStore::MeasureDisks() {
  std::map<std::string, SandboxDisk> by_owner;
  std::vector<std::shared_ptr<RemoteSandbox>> grown;
  for (const std::shared_ptr<RemoteSandbox>& sandbox : All()) {
    const SandboxDisk before = sandbox->last_disk_usage();
    const SandboxDisk now = sandbox->MeasureDisk();
    SandboxDisk& total = by_owner[sandbox->record()->owner];
    total.files += now.files;
    total.journal += now.journal;
    if (now.files > before.files || now.journal > before.journal) grown.push_back(sandbox);
    // A test may close a folder for a moment, but one that stays closed could hide anything.
    if (!now.is_whole && !before.is_whole) sandbox->StopProcesses();
  }
  {
    const std::lock_guard lock(mutex_);
    disk_by_owner_ = by_owner;
  }
  for (const std::shared_ptr<RemoteSandbox>& sandbox : grown) {
    const SandboxDisk& total = by_owner[sandbox->record()->owner];
    if (std::max(total.files, total.journal) > options_.max_disk) sandbox->StopProcesses();
  }
}

void SandboxStore::Drain(Clock::time_point deadline) {
  is_draining_ = true;
  while (Clock::now() < deadline && std::ranges::any_of(All(), &RemoteSandbox::HasForegroundWork))
    std::this_thread::sleep_for(Milliseconds(20));
  for (const std::shared_ptr<RemoteSandbox>& sandbox : All())
    LogIfFailed("pause a sandbox", pool_.Post([sandbox] {
      sandbox->Pause(ExpiryOfInterrupted(*sandbox->record()), /*may_end_processes=*/true);
    }));
  pool_.Drain();
}

}  // namespace shell_execute::server
