#include "server/formats/connect_frames.h"

#include <algorithm>

#include "base/base64.h"
#include "base/text.h"
#include "server/formats/failures.h"

namespace shell_execute::server {
namespace {

constexpr size_t kFrameHeadBytes = 5;  // Flags, and the length in four bytes.
constexpr char kLastFrameFlag = 2;

std::string FrameWith(char flags, std::string_view message) {
  std::string frame(1, flags);
  for (const int shift : {24, 16, 8, 0}) frame += static_cast<char>(message.size() >> shift);
  return frame.append(message);
}

}  // namespace

std::optional<Json> FrameReader::Next() {
  const auto fill_to = [&](size_t size) {
    for (std::string more; bytes_.size() < size && !(more = read_some_()).empty();) bytes_ += more;
    if (bytes_.size() < size && !bytes_.empty()) Fail(400, "a message is cut short");
    return bytes_.size() >= size;
  };
  if (!fill_to(kFrameHeadBytes)) return std::nullopt;
  if (bytes_[0] != 0) FailAsUnsupported("a compressed message");
  size_t size = 0;
  for (size_t i = 1; i < kFrameHeadBytes; ++i) size = size << 8 | static_cast<unsigned char>(bytes_[i]);
  if (size > kLargestConnectMessage)
    Fail(413, "a message is over the limit of " + FormatBytes(kLargestConnectMessage));
  if (size > largest_) reserve_(size - largest_);
  largest_ = std::max(largest_, size);
  fill_to(kFrameHeadBytes + size);
  Json message = ParseObject(std::string_view(bytes_).substr(kFrameHeadBytes, size));
  bytes_.erase(0, kFrameHeadBytes + size);
  return message;
}

std::string FrameOf(std::string_view message) { return FrameWith(0, message); }

std::string LastFrame(const Json& trailer) { return FrameWith(kLastFrameFlag, Dump(trailer)); }

std::string BytesOfField(const Json& field) {
  std::string text = field;
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.erase(text.find_last_not_of('=') + 1);
  const size_t size = text.size() * 3 / 4;
  std::string bytes = FromBase64(text.append(-text.size() % 4, '='));
  if (bytes.size() < size) Fail(400, "bytes must be in base64");
  bytes.resize(size);
  return bytes;
}

}  // namespace shell_execute::server
