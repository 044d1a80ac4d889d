#include "gateway/proxy/exchange.h"

#include <poll.h>

#include "base/sha256.h"
#include "base/text.h"
#include "gateway/proxy/proxy_limits.h"
#include "gateway/proxy/relay.h"

namespace shell_execute::gateway {
namespace {

constexpr std::string_view kMethodsWithBodies[] = {"POST", "PUT", "PATCH"};

bool NamesWebSocket(const Head& head) {
  return Contains(head.Items("Connection"), "upgrade") && head.Count("Upgrade") == 1 &&
         LowerCase(head.Find("Upgrade").value_or("")) == "websocket";
}

void NameWebSocket(Head& head) {
  head.Set("Connection", "Upgrade");
  head.Set("Upgrade", "websocket");
}

bool HasHungUp(SocketStream& stream) {
  pollfd watched{stream.fd(), POLLRDHUP};
  return ::poll(&watched, 1, 0) == 1;
}

// The next bytes of a body that is not done. Empty only at its end.
Task<std::string> ReceiveBody(SocketStream& stream, HttpReader& reader) {
  while (true) {
    std::string bytes = reader.ReadBody(stream.unread());
    if (!bytes.empty() || reader.done()) co_return bytes;
    const bool more = co_await stream.Fill();
    if (!more) reader.ReadEnd();
  }
}

}  // namespace

ProxyExchange::ProxyExchange(Services& services, ConnectionScope& scope, HttpReader& request, Url url,
                             EarlierRequest& earlier)
    : services_(services),
      scope_(scope),
      request_(request),
      head_(request.head()),
      destination_{std::move(url)},
      earlier_(earlier),
      permit_(services.caller, scope),
      override_permit_(services.caller, scope),
      has_body_(!request.done()),
      wants_websocket_(head_.method == "GET" && head_.is_http11 && !has_body_ && NamesWebSocket(head_)),
      client_is_reused_(!earlier.origin.empty()),
      client_stays_(head_.keeps_alive()) {}

// Which of the two methods a server acts on is not known, so both must be allowed.
Task<> ProxyExchange::AskAboutOverride() {
  const Result<std::string> method = head_.MethodOverride();
  if (!method.ok()) Fail(400, "malformed request: " + method.error().message);
  if (method->empty()) co_return;
  co_await override_permit_.Ask(destination_.url, *method);
  if (override_permit_.decision().kind != GatewayDecision::Kind::kAllow)
    Fail(403, override_permit_.decision().message);
}

Task<> ProxyExchange::CheckMayGoOn() {
  co_await override_permit_.CheckMayGoOn();
  co_await permit_.CheckMayGoOn();
}

Task<bool> ProxyExchange::Run() {
  co_await AskAboutOverride();
  co_await permit_.Ask(destination_.url, head_.method);
  if (permit_.decision().kind != GatewayDecision::Kind::kAllow) Fail(403, permit_.decision().message);
  destination_.names_host = permit_.decision().names_host;
  ProxyFailure failure;
  try {
    // Such a client takes the request for failed, and may have sent it again.
    if ((permit_.decision().was_held || override_permit_.decision().was_held) && HasHungUp(scope_.client()))
      Fail(502, "the client gave up before the answer came, so it was not sent");
    co_await Forward();
    co_return client_stays_;
  } catch (const ProxyFailure& caught) {
    failure = caught;
  }
  failure.message = services_.secrets.Mask(failure.message);
  permit_.Note(failure, /*is_routine=*/server_is_reused_ && !server_sent_data_);
  co_await PassFailure(failure);
  throw ProxyFailure(failure);
}

// The client's connection ends as the server's did: with a close if the server closed it, and otherwise with
// a reset.
Task<> ProxyExchange::PassFailure(const ProxyFailure& failure) {
  const std::shared_ptr<SocketStream> server = scope_.TakeServer();
  const bool server_closed = server && server->has_ended_reading() && !failure.is_refusal();
  if (responded_) {
    if (!server_closed || !response_is_framed_) scope_.Abort();
    co_return;
  }
  if (failure.is_refusal()) co_return;

  // If a connection that a client has used before ends in silence, the client assumes that the server had
  // closed it while idle, and may send the request again. Where that is not what happened, one line ends the
  // silence.
  const bool must_not_be_repeated =
      upload_began_ && (server_sent_data_ || (client_is_reused_ && !server_is_reused_));
  if (must_not_be_repeated) co_await scope_.client().Write("HTTP/1.1 502 Bad Gateway\r\n");
  if (must_not_be_repeated || !server_closed) scope_.Abort();
}

Task<> ProxyExchange::Forward() {
  RewriteHead();
  co_await Authorize();
  AddressToUpstreamProxy();
  co_await ConnectToServer();
  co_await Transfer();

  if (status_ == 101) {
    client_stays_ = server_stays_ = false;
    FrameMasker masker(services_.secrets);
    FrameMasker* const used = response_masker_ ? &masker : nullptr;
    co_await Relay(scope_, permit_, used);
  }
  if (!server_stays_ || !uploaded_) scope_.TakeServer();
}

Task<> ProxyExchange::ConnectToServer() {
  const std::string origin = OriginOf(destination_.url);
  server_is_reused_ = origin == earlier_.origin && destination_.names_host == earlier_.names_host &&
                      scope_.has_server() && scope_.server().IsQuiet();
  if (server_is_reused_) co_return;
  scope_.TakeServer();
  earlier_ = {origin, destination_.names_host};
  co_await services_.dialer.Open(scope_, destination_);
}

void ProxyExchange::RewriteHead() {
  const Url& url = destination_.url;
  head_.target = url.query.empty() ? url.path : url.path + "?" + url.query;
  head_.RemoveHopByHop();
  head_.RemovePathOverrides();
  head_.Remove("Trailer");
  head_.Remove("Host");
  head_.headers.insert(head_.headers.begin(), {"Host", HostHeaderOf(url)});
  if (const std::optional<uint64_t> length = request_.length()) {
    head_.Set("Content-Length", std::to_string(*length));
  } else if (has_body_) {
    head_.Set("Transfer-Encoding", "chunked");
  }
  if (wants_websocket_) NameWebSocket(head_);
  if (has_body_ && !Contains(kMethodsWithBodies, head_.method)) {
    // A server that expects no body could read it as a second request, which nobody has authorized.
    head_.Set("Connection", "close");
    server_stays_ = false;
  }
  if (services_.credentials.AnyForOrigin(url)) {
    response_masker_.emplace(services_.secrets, services_.longest_secret_form).Prepare(head_);
  }
}

Task<> ProxyExchange::HoldBody() {
  const std::string too_long = "the body of a request that is signed for AWS can be at most " +
                               FormatBytes(kMaxSignedBody) + ", except for S3";
  if (request_.length() > kMaxSignedBody) Fail(413, too_long);
  if (head_.is_http11 && Contains(head_.Items("Expect"), "100-continue")) {
    co_await scope_.client().Write("HTTP/1.1 100 Continue\r\n\r\n");
  }
  while (!request_.done()) {
    const std::string bytes = co_await ReceiveBody(scope_.client(), request_);
    held_body_ += bytes;
    held_bytes_ += bytes.size();
    services_.signed_body_bytes += bytes.size();
    if (held_bytes_ > kMaxSignedBody) Fail(413, too_long);
    if (services_.signed_body_bytes > kMaxSignedBodiesTogether) {
      Fail(503, "too many requests are waiting to be signed for AWS; send fewer at once");
    }
  }
  head_.Remove("Expect");
  head_.Remove("Transfer-Encoding");
  head_.Set("Content-Length", std::to_string(held_bytes_));
}

Task<> ProxyExchange::Authorize() {
  const Credential* credential = services_.credentials.Choose(destination_.url, head_.method);
  if (credential == nullptr) co_return;
  std::string hash;
  if (NeedsPayloadHash(*credential)) {
    if (has_body_) co_await HoldBody();
    hash = Sha256Hex(held_body_);
  }
  const Status added = AddCredential(*credential, head_, hash, std::time(nullptr));
  if (!added.ok()) Fail(403, added.error().message);
}

void ProxyExchange::AddressToUpstreamProxy() {
  if (destination_.url.scheme != "http") return;
  const std::optional<UpstreamProxy> proxy = services_.dialer.ProxyFor(destination_.url);
  if (!proxy) return;
  through_proxy_ = true;
  head_.target = OriginOf(destination_.url) + head_.target;
  if (proxy->authorization.empty()) return;
  if (LowerCase(head_.method) == "trace") Fail(403, "TRACE could show the password of the host's proxy");
  head_.Set("Proxy-Authorization", proxy->authorization);
}

Task<> ProxyExchange::Transfer() {
  SocketStream& client = scope_.client();
  SocketStream& server = scope_.server();
  upload_began_ = true;
  downloading_ = true;
  bool upload_failed_first = false;
  SideTask upload(Upload(), [&] {
    upload_failed_first = downloading_;
    if (downloading_) server.Abort();
  });
  std::exception_ptr failure;
  bool wants_rest = false;
  try {
    co_await Download();
    // A server that answers 2xx before the body ends may still want the rest.
    wants_rest = has_body_ && !uploaded_ && status_ / 100 == 2 && !client_stays_;
    if (wants_rest) co_await client.EndWriting();
  } catch (...) {
    failure = std::current_exception();
  }
  downloading_ = false;
  if (failure || !wants_rest) {
    client.Interrupt();
    server.Interrupt();
  }
  co_await upload.Join();
  client.Resume();
  server.Resume();

  if (failure) std::rethrow_exception(upload_failed_first ? upload.failure() : failure);
}

// Returns false if the write fails. That is not yet an error, since the server may still have sent a
// response.
Task<bool> ProxyExchange::SendToServer(std::string bytes) {
  try {
    co_await scope_.server().Write(bytes);
  } catch (const ProxyFailure&) {
    co_return false;
  }
  co_return true;
}

Task<> ProxyExchange::Upload() {
  SocketStream& client = scope_.client();
  // A held body was read after the decision, so the policy may have changed since. A head alone was read
  // before it.
  if (held_bytes_ > 0) co_await CheckMayGoOn();
  bool sent = co_await SendToServer(FormatRequest(head_) + std::exchange(held_body_, {}));
  while (sent && !request_.done()) {
    std::string bytes = co_await ReceiveBody(client, request_);
    if (!request_.length()) bytes = FormatChunk(bytes) + (request_.done() ? "0\r\n\r\n" : "");
    co_await CheckMayGoOn();
    sent = co_await SendToServer(std::move(bytes));
  }
  uploaded_ = sent;
  if (!sent || !downloading_ || !client.unread().empty()) co_return;

  // The client may have closed, or only stopped sending. Pass the EOF on, and let the server decide.
  const bool more = co_await client.Fill();
  if (more) co_return;
  server_stays_ = false;
  co_await scope_.server().EndWriting();
}

Task<> ProxyExchange::Download() {
  SocketStream& server = scope_.server();
  server_sent_data_ = co_await server.Fill();
  const auto kind =
      head_.method == "HEAD" ? HttpReader::Kind::kResponseWithoutBody : HttpReader::Kind::kResponse;
  while (!responded_) {
    HttpReader response(kind);
    const bool answered = co_await ReceiveHead(server, response);
    if (!answered) Fail(502, HostHeaderOf(destination_.url) + " closed the connection without a response");
    const unsigned status = response.head().status;
    if (status < 100) Fail(502, "malformed response from the server: bad status");
    if (status < 200 && status != 101) {
      co_await PassInterim(response.head());
    } else {
      co_await PassResponse(response);
    }
  }
}

Task<> ProxyExchange::PassInterim(Head& response) {
  if (!head_.is_http11) co_return;
  response.RemoveHopByHop();
  if (response_masker_) response_masker_->Mask(response);
  co_await scope_.client().Write(FormatResponse(response));
}

Task<> ProxyExchange::PassResponse(HttpReader& response) {
  Head& head = response.head();
  status_ = head.status;
  permit_.NoteStatus(status_);
  if (status_ == 101 && !(wants_websocket_ && NamesWebSocket(head))) {
    Fail(502, "the server switched to a protocol that was not asked for");
  }
  if (status_ == 407 && through_proxy_)
    Fail(502, "the host's proxy answered 407: check the login in http_proxy");

  const bool has_body = !response.done();
  std::optional<uint64_t> length = response.length();
  server_stays_ =
      server_stays_ && head.keeps_alive() && (!has_body || length || head.Find("Transfer-Encoding"));
  client_stays_ = client_stays_ && server_stays_ && request_.done();
  if (response_masker_) response_masker_->Admit(head, length, has_body);
  const bool chunked = has_body && !length && head_.is_http11;
  response_is_framed_ = status_ != 101 && (chunked || length);
  // This tells the client how soon the server will close an idle connection, and so when to stop using its
  // own.
  const std::optional<std::string> keep_alive = head.Find("Keep-Alive");
  head.RemoveHopByHop();
  if (keep_alive && client_stays_) head.Set("Keep-Alive", *keep_alive);
  head.Remove("Alt-Svc");  // It would send the client to an address or a protocol that it cannot reach.
  if (response_masker_) response_masker_->Mask(head);
  if (length && status_ != 101) head.Set("Content-Length", std::to_string(*length));
  if (chunked) head.Set("Transfer-Encoding", "chunked");
  if (!client_stays_) head.Set("Connection", "close");
  if (status_ == 101) NameWebSocket(head);

  // The head leaves at once, with as much of the body as has come.
  std::string output = FormatResponse(head);
  std::string bytes = response.ReadBody(scope_.server().unread());
  while (true) {
    if (response_masker_) bytes = response_masker_->MaskBody(bytes, response.done());
    if (chunked) bytes = FormatChunk(bytes);
    output = output.empty() ? std::move(bytes) : output + bytes;
    if (chunked && response.done()) {
      if (response_masker_) response_masker_->Mask(response.trailers());
      output += "0\r\n" + FormatFields(response.trailers());
    }
    if (response.done() && response_masker_ && response_masker_->has_masked_body()) permit_.NoteMasked();
    responded_ = true;
    co_await scope_.client().Write(output);
    if (response.done()) break;
    output.clear();
    bytes = co_await ReceiveBody(scope_.server(), response);
  }
}

}  // namespace shell_execute::gateway
