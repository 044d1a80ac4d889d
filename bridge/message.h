#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace shell_execute::bridge {

// The same numbers are in bindings-ts/src/addon.ts and bindings-py/shell_execute/_call.py.
enum class Topic {
  kDone = 0,         // The last message: `{result?, error?: {code, message}, entry?}`.
  kFailed = 1,       // The last message, after a fault of ours or the system's.
  kApprove = 2,      // A Question, as JSON. Waits for an answer.
  kOutput = 3,       // Bytes. Waits a while for kOutputTaken.
  kErrorOutput = 4,  // Likewise.
  kProgress = 5,     // A line.
  kContent = 6,      // The bytes of a file that was read.
  kPerform = 7,      // A tool call is authorized, and Node is to make it. Waits for the outcome.
};

// It may come at any time, so it must not be a word that answers a question.
inline constexpr std::string_view kOutputTaken = "taken";

struct CallMessage {
  Topic topic = Topic::kDone;
  std::string body;
};

// Takes a call's messages to its language. For any thread; never waits.
using MessageSink = std::function<void(CallMessage)>;

}  // namespace shell_execute::bridge
