#pragma once

// The messages of the Connect protocol in its JSON form.

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "server/formats/json.h"

namespace shell_execute::server {

inline constexpr size_t kLargestConnectMessage = 32 << 20;

// Reads the messages of a stream as they come.
class FrameReader {
 public:
  // `read_some` gives "" at the end. `reserve` is told of each further amount of memory before it is used.
  FrameReader(std::function<std::string()> read_some, std::function<void(size_t)> reserve)
      : read_some_(std::move(read_some)), reserve_(std::move(reserve)) {}

  // Unset at the end.
  std::optional<Json> Next();

 private:
  const std::function<std::string()> read_some_;
  const std::function<void(size_t)> reserve_;
  std::string bytes_;
  size_t largest_ = 0;
};

std::string FrameOf(std::string_view message);
std::string LastFrame(const Json& trailer = Json::object());

// JSON has bytes in base64. Fails with 400.
std::string BytesOfField(const Json& field);

}  // namespace shell_execute::server
