#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include "gateway/http/http.h"
#include "server/formats/failures.h"
#include "server/formats/json.h"
#include "server/http/byte_stream.h"

namespace shell_execute::server {

inline constexpr uint64_t kLargestJsonBody = 4 << 20;

// The parameters of "a=1&b=2", decoded. The values of a repeated name are joined by commas.
std::map<std::string, std::string> ParseQuery(std::string_view query);

// One request and its response.
class HttpCall {
 public:
  // `input` has what was read beyond the last request. `busy_calls` counts those for which a drain waits.
  HttpCall(ByteStream& client, std::string& input, std::atomic<int64_t>& busy_calls)
      : client_(client), input_(input), busy_calls_(busy_calls) {}
  HttpCall(const HttpCall&) = delete;
  ~HttpCall();

  // False if the client leaves, or stays silent, before it starts a request.
  bool ReadHead();

  gateway::Head& head() { return reader_.head(); }
  [[nodiscard]] std::optional<uint64_t> declared_length() const { return reader_.length(); }
  std::string HeaderValue(std::string_view name) { return head().Find(name).value_or(""); }
  [[nodiscard]] std::string Parameter(const std::string& name) const;
  // Fails with 400 if it is given and is no number.
  [[nodiscard]] std::optional<int64_t> NumberParameter(const std::string& name) const;

  // Whether the request has this method, and a path in which each "*" of `pattern` is one segment.
  bool Is(std::string_view method, std::string_view pattern);
  [[nodiscard]] const std::string& segment(size_t index) const { return segments_.at(index); }
  [[nodiscard]] bool IsUnder(std::string_view first) const {
    return !segments_.empty() && segments_[0] == first;
  }
  [[nodiscard]] size_t segment_count() const { return segments_.size(); }

  // The next part of the body, or nothing at its end. A body must keep up 16 KiB a second after its first 30
  // seconds, unless it `may_pause`.
  std::string ReadSome(bool may_pause = false);
  // The whole body, which is kept. Fails with 413 if it has more than `limit` bytes.
  const std::string& ReadBody(uint64_t limit);
  // The same, with its Content-Encoding undone.
  std::string ReadDecodedBody(uint64_t limit);
  Json ReadObject() { return ParseObject(ReadBody(kLargestJsonBody)); }
  [[nodiscard]] const std::optional<std::string>& kept_body() const { return body_; }

  // Counts memory that the request takes until its end. Fails with 429 if all requests together take too
  // much.
  void ReserveMemory(uint64_t bytes);
  // Keeps something until the request's end.
  void Hold(std::shared_ptr<void> held) { held_.push_back(std::move(held)); }
  // A call is busy once its head is read, except while it waits for more of its body. One that may never end
  // has to say that it is not. Gives what it was before.
  bool SetBusy(bool is_busy);

  void SetHeader(std::string_view name, std::string value) { response_.Set(name, std::move(value)); }
  void Respond(unsigned status, std::string_view type = {}, std::string_view body = {});
  void RespondJson(const Json& value, unsigned status = 200) {
    Respond(status, "application/json", Dump(value));
  }

  // For a body of unknown length. The head goes out with the first Send.
  void BeginStream(std::string_view type);
  void Send(std::string_view bytes);
  void EndStream(std::string_view last_bytes = {});

  // Waits until `fd` is readable, and gives false at the deadline. Fails if the client hangs up.
  bool Await(int fd, Clock::time_point deadline);

  [[nodiscard]] int socket() const { return client_.fd(); }

  // For a relay, which writes the response itself.
  ByteStream& TakeOver(unsigned status, bool keeps_connection);
  [[nodiscard]] bool was_taken_over() const { return was_taken_over_; }
  std::string TakeUnreadInput() { return std::exchange(input_, {}); }

  // 0 until a response has begun.
  [[nodiscard]] unsigned status() const { return response_.status; }
  [[nodiscard]] bool can_go_on() const { return is_complete_ && keeps_connection_; }
  void MarkComplete() { is_complete_ = true; }
  [[nodiscard]] bool has_unread_body() const { return !reader_.done(); }

 private:
  void NoteResponse(unsigned status, bool keeps_connection);
  std::string FormatHead(unsigned status, std::string_view type);

  ByteStream& client_;
  std::string& input_;
  std::atomic<int64_t>& busy_calls_;
  gateway::HttpReader reader_{gateway::HttpReader::Kind::kRequest};
  std::vector<std::string> segments_;
  std::map<std::string, std::string> parameters_;
  std::optional<Clock::time_point> body_deadline_;
  std::optional<std::string> body_;
  uint64_t reserved_bytes_ = 0;
  std::vector<std::shared_ptr<void>> held_;
  gateway::Head response_;
  std::string unsent_;
  bool is_busy_ = false;
  bool keeps_connection_ = false;
  bool is_complete_ = false;
  bool was_taken_over_ = false;
};

}  // namespace shell_execute::server
