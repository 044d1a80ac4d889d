// What clients send to the server: HTTP, uploads, JSON, Connect's frames and OTLP.

#include "audit/record.h"
#include "base/base64.h"
#include "base/text.h"
#include "gateway/http/http.h"
#include "server/formats/bodies.h"
#include "server/formats/connect_frames.h"
#include "server/formats/failures.h"
#include "server/formats/json.h"
#include "server/formats/otlp_reader.h"
#include "tests/fuzz/targets.h"

namespace shell_execute::fuzz {
namespace {

// The request and what is left after it, or nothing if it is refused or not whole.
std::optional<std::string> ReadRequestInParts(std::string_view input, size_t part) {
  gateway::HttpReader reader(gateway::HttpReader::Kind::kRequest);
  std::string arrived;
  std::string body;
  try {
    for (bool has_head = false; !input.empty() && !reader.done();) {
      arrived += input.substr(0, part);
      input.remove_prefix(std::min(part, input.size()));
      has_head = has_head || reader.ReadHead(arrived);
      if (has_head) body += reader.ReadBody(arrived);
    }
  } catch (const server::HttpFailure&) {
    return std::nullopt;
  }
  if (!reader.done()) return std::nullopt;
  return gateway::FormatRequest(reader.head()) + body + "|" + arrived.append(input);
}

void CheckUpload(std::string_view input) {
  const size_t end = std::min(input.find('\n'), input.size());
  const std::string_view body = input.substr(end);
  for (const server::UploadedFile& file : server::ParseMultipart(input.substr(0, end), body))
    Require(file.content.begin() >= body.begin() && file.content.end() <= body.end(),
            "a file lies within the body");
}

// The messages, framed again, and then the status with which the rest was refused.
std::string ReadFramesInParts(std::string_view input, size_t part) {
  size_t reserved = 0;
  server::FrameReader reader(
      [&] {
        return std::string(std::exchange(input, input.substr(std::min(part, input.size()))).substr(0, part));
      },
      [&](size_t more) { reserved += more; });
  std::string frames;
  try {
    while (const std::optional<server::Json> message = reader.Next())
      frames += server::FrameOf(server::Dump(*message));
  } catch (const server::HttpFailure& failure) {
    frames += std::to_string(failure.status);
  }
  Require(reserved <= server::kLargestConnectMessage, "a stream reserves room for one message at most");
  return frames;
}

void CheckFrames(std::string_view input) {
  Require(ReadFramesInParts(input, input.size()) == ReadFramesInParts(input, 1),
          "where a stream is cut does not change it");
  Require(server::BytesOfField(ToBase64(input)) == input, "bytes survive base64");
  Require(server::BytesOfField(std::string(input)).size() <= input.size(), "decoding adds no bytes");
}

void CheckReceivedEntries(std::string_view input) {
  const server::ReceivedEntries entries = server::ReadOtlpLogs(input);
  const std::vector<std::string_view> lines = Split(entries.lines, '\n');
  Require(lines.size() == entries.count, "each entry is one line");
  for (const std::string_view line : lines) {
    Require(!audit::ParseRecord(line).event.empty(), "a received line is an entry");
    Require(line.starts_with(server::kReceivedLineStart) &&
                FromHex(line.substr(server::kReceivedLineStart.size(), server::kHashDigits)),
            "a received line starts with its hash");
  }
}

void CheckClientInput(std::string_view input) {
  constexpr size_t kSmallLimit = 100;
  try {
    switch (TakeChoice(input)) {
      case 'U':
        return CheckUpload(input);
      case 'Z':
        return Require(server::DecodeContent("gzip", input, kSmallLimit).size() <= kSmallLimit,
                       "unpacking keeps to its limit");
      case 'J':
        return Require(IsValidUtf8(server::Dump(server::ParseObject(input))), "JSON is written as UTF-8");
      case 'C':
        return CheckFrames(input);
      case 'O':
        return CheckReceivedEntries(input);
      default: {
        const auto whole = ReadRequestInParts(input, input.size());
        const auto bytewise = ReadRequestInParts(input, 1);
        return Require(!whole || !bytewise || whole == bytewise, "where a request is cut does not change it");
      }
    }
  } catch (const server::HttpFailure& failure) {
    Require(failure.status < 500, "bad input is the client's fault");
  }
}

std::string OtlpWith(const std::string& attributes) {
  const auto text = [](const std::string& key, const std::string& value) {
    return R"({"key":")" + key + R"(","value":{"stringValue":")" + value + R"("}},)";
  };
  return R"({"resourceLogs":[{"scopeLogs":[{"logRecords":[{"timeUnixNano":"1","body":{"stringValue":"a\n"},"attributes":[)" +
         text("log.record.uid", std::string(64, 'a')) + text("shell_execute.prev", std::string(64, '0')) +
         text("shell_execute.event", "end") + attributes + "]}]}]}]}";
}

}  // namespace

Target ServerTarget() {
  const std::string upload =
      "Umultipart/form-data; boundary=\"b\"\n--b\r\nContent-Disposition: form-data; "
      "filename=\"a%22\\\\\"\r\n\r\nx\r\n--b--";
  return {
      "server",
      CheckClientInput,
      {
          "HPOST /a?b=c HTTP/1.1\r\nHost: a\r\nContent-Length: 2\r\n\r\n{}GET",
          "HPOST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1;a=b\r\nx\r\n0\r\nA: b\r\n\r\nGET",
          upload,
          "C" + server::FrameOf(R"({"data":{"stdin":"YQ=="}})") + server::FrameOf("{}"),
          "Z" + *FromHex("1f8b08000000000000034b040043beb7e801000000"),
          R"(J{"a":[null,1e9,{"b":"\ud83d\ude00"}],"c":null})",
          "O" +
              OtlpWith(
                  R"({"value":{"intValue":3},"key":"process.exit.code"},{"key":"shell_execute.duration_ms","value":{"doubleValue":1.5}})"),
          "O" +
              OtlpWith(
                  R"({"key":"shell_execute.changes.added","value":{"arrayValue":{"values":[{"stringValue":"/a"}]}}},)"
                  R"({"key":"shell_execute.binds","value":{"arrayValue":{"values":[{"stringValue":"/a:/b"}]}}})"),
      }};
}

}  // namespace shell_execute::fuzz
