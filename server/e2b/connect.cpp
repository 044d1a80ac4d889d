#include "server/e2b/connect.h"

#include "base/base64.h"
#include "base/paths.h"
#include "base/text.h"
#include "base/utf8.h"
#include "server/sandboxes/templates.h"

namespace shell_execute::server {
namespace {

const char* ConnectCodeOf(unsigned status) {
  constexpr std::pair<unsigned, const char*> kCodes[] = {
      {400, "invalid_argument"},   {401, "unauthenticated"},   {403, "permission_denied"},
      {404, "not_found"},          {408, "deadline_exceeded"}, {409, "already_exists"},
      {413, "resource_exhausted"}, {415, "unimplemented"},     {429, "resource_exhausted"},
      {501, "unimplemented"},      {502, "unavailable"},       {503, "unavailable"}};
  const auto* found = std::ranges::find(kCodes, status, &std::pair<unsigned, const char*>::first);
  return found != std::end(kCodes) ? found->second : "internal";
}

bool IsStreamCall(HttpCall& call) { return call.HeaderValue("Content-Type").starts_with(kConnectStreamType); }

}  // namespace

bool IsConnectCall(HttpCall& call) {
  return call.IsUnder("process.Process") || call.IsUnder("filesystem.Filesystem");
}

Json ReadFirstMessage(HttpCall& call) {
  if (!IsStreamCall(call)) {
    if (!call.HeaderValue("Content-Type").starts_with("application/json"))
      Fail(415, "only Connect's JSON form is supported");
    return ParseObject(call.ReadBody(kLargestConnectMessage));
  }
  FrameReader reader = MessagesOf(call, /*may_pause=*/false);
  std::optional<Json> message = reader.Next();
  if (!message || reader.Next()) Fail(400, "this call takes one message");
  return *std::move(message);
}

FrameReader MessagesOf(HttpCall& call, bool may_pause) {
  return {[&call, may_pause] { return call.ReadSome(may_pause); },
          [&call](size_t more) { call.ReserveMemory(more); }};
}

void SendConnectError(HttpCall& call, const HttpFailure& failure) {
  const Json error = {{"code", ConnectCodeOf(failure.status)}, {"message", failure.message}};
  if (call.status() == 0 && !IsStreamCall(call)) return call.RespondJson(error, failure.status);
  if (call.status() == 0) call.BeginStream(kConnectStreamType);
  call.EndStream(LastFrame({{"error", error}}));
}

void CheckSandboxUser(HttpCall& call) {
  constexpr std::string_view kBasic = "Basic ";
  std::string user = call.Parameter("username");
  if (const std::string header = call.HeaderValue("Authorization"); header.starts_with(kBasic)) {
    user = FromBase64(header.substr(kBasic.size()));
    user.resize(std::min(user.find(':'), user.size()));
  }
  if (!user.empty() && user != kSandboxUser)
    FailAsUnsupported("acting as " + Quoted(user) + ", and not as \"user\",");
}

std::string PathInSandbox(const RemoteSandbox& sandbox, std::string_view path) {
  if (path == "~" || path.starts_with("~/")) return NormalPath(kSandboxHome + std::string(path.substr(1)));
  return NormalPath(
      JoinPath(sandbox.origin() != nullptr ? sandbox.origin()->start_folder() : kSandboxHome, path));
}

}  // namespace shell_execute::server
