#include "journal/digest.h"

#include <fcntl.h>

#include <cstring>

#include "base/files.h"
#include "base/paths.h"
#include "base/sha256.h"
#include "journal/log/content.h"

namespace shell_execute::journal {

namespace {

uint32_t BigEndian(std::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<uint8_t>(byte);
  return number;
}

// The mode, object, flags and name of each entry, as gitformat-index(5) lays them out for versions 2 to 4.
std::optional<std::string> StagedEntries(std::string_view index, size_t hash_size) {
  if (index.size() < 12 || !index.starts_with("DIRC")) return std::nullopt;
  const uint32_t version = BigEndian(index.substr(4, 4));
  std::string staged;
  size_t at = 12;
  for (uint32_t left = BigEndian(index.substr(8, 4)); left > 0; --left) {
    const size_t flags_at = at + 40 + hash_size;
    if (flags_at + 2 > index.size()) return std::nullopt;
    const uint32_t flags = BigEndian(index.substr(flags_at, 2));
    const size_t name_at = flags_at + ((flags & 0x4000) != 0 ? 4 : 2);
    // In version 4 a number, which may be 0, comes before the name.
    const size_t end = index.find('\0', name_at + (version == 4 ? 1 : 0));
    if (end == std::string_view::npos ||
        (version != 4 && std::min<size_t>(end - name_at, 0xfff) != (flags & 0xfff)))
      return std::nullopt;
    staged.append(index.substr(at + 24, 4)).append(index.substr(at + 40, end + 1 - at - 40));
    at = version == 4 ? end + 1 : at + (end - at + 8) / 8 * 8;
  }
  // A split index has the rest of its entries in another file.
  if (at > index.size() || index.substr(at).starts_with("link")) return std::nullopt;
  return staged;
}

}  // namespace

bool MayBeGitIndex(std::string_view path) { return BaseName(path) == "index"; }

std::optional<std::string> ReadContent(int folder, const std::string& name, size_t max_bytes) {
  const UniqueFd file = OpenAsOwner(folder, name, O_RDONLY);
  Result<std::string> bytes = ReadAll(file.get(), max_bytes);
  return bytes.ok() ? std::optional(*std::move(bytes)) : std::nullopt;
}

std::string DigestOf(int folder, const std::string& name, std::string_view path) {
  const std::optional<std::string> bytes = ReadContent(folder, name, 64 << 20);
  if (!bytes) return "";
  if (MayBeGitIndex(path)) {
    for (const size_t hash_size : {20, 32}) {
      if (const auto staged = StagedEntries(*bytes, hash_size)) return Sha256Hex(*staged);
    }
  }
  return Sha256Hex(*bytes);
}

bool HaveSameBytes(int folder, const std::string& name, int other_folder, const std::string& other_name) {
  const UniqueFd one = OpenAsOwner(folder, name, O_RDONLY);
  const UniqueFd other = OpenAsOwner(other_folder, other_name, O_RDONLY);
  char ones[16384];
  char others[sizeof ones];
  while (true) {
    const ssize_t count = ::read(one.get(), ones, sizeof ones);
    if (count < 0 || ::read(other.get(), others, sizeof others) != count ||
        std::memcmp(ones, others, count) != 0)
      return false;
    if (count == 0) return true;
  }
}

}  // namespace shell_execute::journal
