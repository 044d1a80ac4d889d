#include "server/http/http_call.h"

#include <poll.h>
#include <atomic>
#include "base/text.h"
#include "base/url.h"
#include "base/utf8.h"
#include "server/formats/bodies.h"

namespace shell_execute::server {
namespace {

constexpr std::chrono::seconds kIdleTime{75};
constexpr std::chrono::seconds kTimeForHead{10};
constexpr std::chrono::seconds kTimeForBody{30};
constexpr uint64_t kSlowestBytesPerMillisecond = 16;

// Whole bodies are held in memory, so all of them together have a limit too.
constexpr uint64_t kMostBytesOfBodies = 1ULL << 30;
std::atomic<uint64_t> bytes_of_bodies = 0;

}  // namespace

std::map<std::string, std::string> ParseQuery(std::string_view query) {
  const auto decode = [](std::string_view encoded) {
    std::string text(encoded);
    std::ranges::replace(text, '+', ' ');
    return PercentDecode(text);
  };
  std::map<std::string, std::string> parameters;
  for (const std::string_view pair : Split(query, '&')) {
    const size_t equals = std::min(pair.find('='), pair.size());
    std::string& value = parameters[decode(pair.substr(0, equals))];
    value.append(value.empty() ? "" : ",").append(decode(pair.substr(std::min(equals + 1, pair.size()))));
  }
  return parameters;
}

HttpCall::~HttpCall() {
  bytes_of_bodies -= reserved_bytes_;
  SetBusy(false);
}

bool HttpCall::SetBusy(bool is_busy) {
  if (is_busy != is_busy_) busy_calls_ += is_busy ? 1 : -1;
  return std::exchange(is_busy_, is_busy);
}

bool HttpCall::ReadHead() {
  if (pollfd arrived{client_.fd(), POLLIN};
      input_.empty() && ::poll(&arrived, 1, MillisecondsUntil(Clock::now() + kIdleTime)) == 0)
    return false;
  const Clock::time_point deadline = Clock::now() + kTimeForHead;
  while (!reader_.ReadHead(input_)) {
    if (!client_.Read(input_, deadline)) return false;
  }
  SetBusy(true);
  if (!head().is_http11) Fail(505, "use HTTP/1.1");
  if (!head().target.starts_with('/')) Fail(400, "the target must be a path; this server is no proxy");
  for (const std::string_view part : Split(head().path(), '/')) segments_.push_back(PercentDecode(part));
  parameters_ = ParseQuery(head().query());
  return true;
}

std::string HttpCall::Parameter(const std::string& name) const {
  const auto found = parameters_.find(name);
  return found == parameters_.end() ? "" : found->second;
}

std::optional<int64_t> HttpCall::NumberParameter(const std::string& name) const {
  const std::string text = Parameter(name);
  if (text.empty()) return std::nullopt;
  const uint64_t number = ParseUnsigned(text).value_or(UINT64_MAX);
  if (number > INT64_MAX) Fail(400, name + " must be a whole number, and not " + Quoted(text));
  return number;
}

bool HttpCall::Is(std::string_view method, std::string_view pattern) {
  const auto fits = [](std::string_view wanted, const std::string& given) {
    return wanted == "*" || wanted == given;
  };
  return head().method == method && std::ranges::equal(Split(pattern, '/'), segments_, fits);
}

std::string HttpCall::ReadSome(bool may_pause) {
  if (!body_deadline_) {
    body_deadline_ = Clock::now() + kTimeForBody;
    if (EqualsIgnoringCase(HeaderValue("Expect"), "100-continue"))
      client_.Write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  while (!reader_.done()) {
    if (std::string bytes = reader_.ReadBody(input_); !bytes.empty() || reader_.done()) {
      *body_deadline_ += Milliseconds(bytes.size() / kSlowestBytesPerMillisecond);
      return bytes;
    }
    const bool was_busy = SetBusy(false);
    if (!client_.Read(input_, may_pause ? Clock::now() + std::chrono::hours(1) : *body_deadline_))
      FailAsHungUp();
    SetBusy(was_busy);
  }
  return "";
}

// A small request is always let through, so that nobody's uploads can stop the commands and answers of
// others.
void HttpCall::ReserveMemory(uint64_t bytes) {
  constexpr uint64_t kSmallRequest = 128 << 10;
  reserved_bytes_ += bytes;
  const uint64_t of_others = (bytes_of_bodies += bytes) - reserved_bytes_;
  if (reserved_bytes_ > kSmallRequest && of_others > kMostBytesOfBodies)
    Fail(429, "too many large uploads are under way; try again later");
}

const std::string& HttpCall::ReadBody(uint64_t limit) {
  if (body_) return *body_;
  const auto check = [&](uint64_t size) {
    if (size > limit) Fail(413, "the body is over the limit of " + FormatBytes(limit));
  };
  check(reader_.length().value_or(0));
  std::string body;
  for (std::string bytes; !(bytes = ReadSome()).empty(); body += bytes) {
    check(body.size() + bytes.size());
    ReserveMemory(bytes.size());
  }
  return body_.emplace(std::move(body));
}

std::string HttpCall::ReadDecodedBody(uint64_t limit) {
  const std::string& body = ReadBody(limit);
  const std::string encoding = HeaderValue("Content-Encoding");
  constexpr uint64_t kBestRatioOfGzip = 1032;
  ReserveMemory(std::min(limit, body.size() * (encoding.empty() ? 1 : kBestRatioOfGzip)));
  return DecodeContent(encoding, body, limit);
}

std::string HttpCall::FormatHead(unsigned status, std::string_view type) {
  NoteResponse(status, /*keeps_connection=*/true);
  if (!type.empty()) SetHeader("Content-Type", std::string(type));
  if (!keeps_connection_) SetHeader("Connection", "close");
  // What is not the console's own page may hold a sandbox's bytes, and so must never act as a page.
  if (!response_.Find("Content-Security-Policy"))
    SetHeader("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'; sandbox");
  if (!response_.Find("Cache-Control")) SetHeader("Cache-Control", "no-store");
  SetHeader("X-Content-Type-Options", "nosniff");
  SetHeader("Referrer-Policy", "no-referrer");
  SetHeader("Cross-Origin-Resource-Policy", "same-origin");
  return gateway::FormatResponse(response_);
}

void HttpCall::NoteResponse(unsigned status, bool keeps_connection) {
  response_.status = status;
  keeps_connection_ = keeps_connection && reader_.done() && head().keeps_alive();
}

ByteStream& HttpCall::TakeOver(unsigned status, bool keeps_connection) {
  NoteResponse(status, keeps_connection);
  was_taken_over_ = true;
  return client_;
}

void HttpCall::Respond(unsigned status, std::string_view type, std::string_view body) {
  if (status != 204) SetHeader("Content-Length", std::to_string(body.size()));
  client_.Write(FormatHead(status, type).append(head().method == "HEAD" ? "" : body));
  is_complete_ = true;
}

void HttpCall::BeginStream(std::string_view type) {
  SetHeader("Transfer-Encoding", "chunked");
  SetHeader("X-Accel-Buffering", "no");  // Or nginx would hold the stream back.
  unsent_ = FormatHead(200, type);
}

void HttpCall::Send(std::string_view bytes) {
  client_.Write(std::exchange(unsent_, {}) + gateway::FormatChunk(bytes));
}

void HttpCall::EndStream(std::string_view last_bytes) {
  client_.Write(std::exchange(unsent_, {}) + gateway::FormatChunk(last_bytes) + "0\r\n\r\n");
  is_complete_ = true;
}

bool HttpCall::Await(int fd, Clock::time_point deadline) {
  pollfd watched[] = {{fd, POLLIN}, {client_.fd(), POLLRDHUP}};
  while (::poll(watched, std::size(watched), MillisecondsUntil(deadline)) < 0 && errno == EINTR) {
  }
  if (watched[1].revents != 0) FailAsHungUp();
  return watched[0].revents != 0;
}

}  // namespace shell_execute::server
