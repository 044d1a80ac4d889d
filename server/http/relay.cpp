#include "server/http/relay.h"

#include <poll.h>
#include <sys/socket.h>
#include "base/deadline.h"
#include "base/text.h"

namespace shell_execute::server {
namespace {

using gateway::HttpReader;

// The other server's failures must not pass for the client's, whose connection is still there to be told.
void WriteUpstream(ByteStream& upstream, std::string_view bytes, bool& is_open) {
  try {
    if (is_open) upstream.Write(bytes);
  } catch (const HttpFailure&) {
    is_open = false;  // It may have answered without reading it all.
  }
}

void SendRequestOn(HttpCall& call, ByteStream& upstream) {
  gateway::Head request = call.head();
  const std::optional<std::string> upgrade = request.Find("Upgrade");
  const std::optional<uint64_t> length = call.kept_body() ? call.kept_body()->size() : call.declared_length();
  const bool is_chunked = !length && call.has_unread_body();
  request.RemoveHopByHop();
  request.Remove("Expect");
  request.Set("Connection", upgrade ? "Upgrade" : "close");
  if (upgrade) request.Set("Upgrade", *upgrade);
  if (length) request.Set("Content-Length", std::to_string(*length));
  if (is_chunked) request.Set("Transfer-Encoding", "chunked");

  bool is_open = true;
  WriteUpstream(upstream, gateway::FormatRequest(request) + call.kept_body().value_or(""), is_open);
  for (std::string bytes; is_open && !(bytes = call.ReadSome(/*may_pause=*/is_chunked)).empty();)
    WriteUpstream(upstream, is_chunked ? gateway::FormatChunk(bytes) : bytes, is_open);
  if (is_chunked) WriteUpstream(upstream, "0\r\n\r\n", is_open);
}

void RelayBothWays(ByteStream& one, ByteStream& other) {
  pollfd watched[] = {{one.fd(), POLLIN}, {other.fd(), POLLIN}};
  while (::poll(watched, std::size(watched), -1) >= 0) {
    for (const int side : {0, 1}) {
      std::string bytes;
      if (watched[side].revents != 0 && !(side == 0 ? one : other).ReadArrived(bytes)) return;
      (side == 0 ? other : one).Write(bytes);
    }
  }
}

}  // namespace

void RelayCall(HttpCall& call, int socket, const std::string& title,
               const std::vector<gateway::Header>& added) {
  call.SetBusy(false);
  ByteStream upstream(socket);
  SendRequestOn(call, upstream);

  std::string input;
  const auto read_more = [&] {
    call.Await(socket, Clock::time_point::max());
    return upstream.ReadArrived(input);
  };
  std::optional<HttpReader> reader;
  do {
    reader.emplace(call.head().method == "HEAD" ? HttpReader::Kind::kResponseWithoutBody
                                                : HttpReader::Kind::kResponse);
    while (!reader->ReadHead(input)) {
      if (!read_more()) Fail(502, title + " closed the connection without an answer");
    }
  } while (reader->head().status < 200 && reader->head().status != 101);

  gateway::Head response = reader->head();
  const bool switches = response.status == 101;
  if (switches && !call.head().Find("Upgrade")) Fail(502, title + " switched protocols unasked");
  const bool is_chunked = !reader->done() && !reader->length();
  if (!switches) response.RemoveHopByHop();
  if (reader->length()) response.Set("Content-Length", std::to_string(*reader->length()));
  if (is_chunked) response.Set("Transfer-Encoding", "chunked");
  response.headers.insert(response.headers.end(), added.begin(), added.end());
  ByteStream& client = call.TakeOver(response.status, /*keeps_connection=*/!switches);
  std::string output = gateway::FormatResponse(response);
  if (switches) {
    client.Write(output + input);
    upstream.Write(call.TakeUnreadInput());
    return RelayBothWays(client, upstream);
  }
  while (true) {
    const std::string bytes = reader->ReadBody(input);
    output += is_chunked ? gateway::FormatChunk(bytes) : bytes;
    if (reader->done()) break;
    client.Write(std::exchange(output, {}));
    if (!read_more()) reader->ReadEnd();
  }
  client.Write(output + (is_chunked ? "0\r\n\r\n" : ""));
  call.MarkComplete();
}

std::pair<unsigned, std::string> FetchFrom(int socket, gateway::RequestHead request, std::string_view body,
                                           Clock::time_point deadline, int cancel) {
  constexpr size_t kLargestAnswer = 256 << 20;
  request.Set("Connection", "close");
  request.Set("Content-Length", std::to_string(body.size()));
  ByteStream upstream(socket);
  bool is_open = true;
  WriteUpstream(upstream, gateway::FormatRequest(request).append(body), is_open);

  HttpReader reader(HttpReader::Kind::kResponse);
  std::string input;
  std::string answer;
  const auto read_more = [&] {
    OrFail(Deadline{deadline, cancel}.Await(socket), 502);
    if (!upstream.ReadArrived(input)) Fail(502, "it closed the connection without an answer");
    if (answer.size() > kLargestAnswer) Fail(502, "its answer is over " + FormatBytes(kLargestAnswer));
  };
  while (!reader.ReadHead(input)) read_more();
  for (answer = reader.ReadBody(input); !reader.done(); answer += reader.ReadBody(input)) read_more();
  return {reader.head().status, std::move(answer)};
}

}  // namespace shell_execute::server
