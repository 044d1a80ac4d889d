#pragma once

// The Connect protocol in its JSON form, which E2B's SDKs use for commands and files.

#include <string>

#include "server/formats/connect_frames.h"
#include "server/http/http_call.h"
#include "server/sandboxes/remote_sandbox.h"

namespace shell_execute::server {

// Whether the request is a call of one of E2B's two services. Their errors have a form of their own.
bool IsConnectCall(HttpCall& call);

// The one message of a unary call, or the first of a stream.
Json ReadFirstMessage(HttpCall& call);

// `may_pause` is as in HttpCall::ReadSome.
FrameReader MessagesOf(HttpCall& call, bool may_pause);

inline constexpr const char* kConnectStreamType = "application/connect+json";

// Also ends a stream that has begun.
void SendConnectError(HttpCall& call, const HttpFailure& failure);

// Fails unless the request is for the one user that a sandbox has.
void CheckSandboxUser(HttpCall& call);

// `path` as E2B reads one: it may be relative to the folder in which commands start, or begin with "~".
std::string PathInSandbox(const RemoteSandbox& sandbox, std::string_view path);

}  // namespace shell_execute::server
