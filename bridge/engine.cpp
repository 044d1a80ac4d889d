#include "bridge/engine.h"

#include <algorithm>
#include <cerrno>
#include <mutex>

#include "base/log.h"
#include "base/text.h"
#include "base/utf8.h"
#include "bridge/configure.h"
#include "policy/load_policy.h"

namespace shell_execute::bridge {
namespace {

constexpr std::pair<std::string_view, FileCall::Kind> kFileActions[] = {{"read", FileCall::Kind::kRead},
                                                                        {"write", FileCall::Kind::kWrite},
                                                                        {"list", FileCall::Kind::kList},
                                                                        {"remove", FileCall::Kind::kRemove}};

std::optional<Milliseconds> TimeoutIn(const DataValue& request) {
  const std::optional<double> milliseconds = request["timeoutMs"].Real();
  if (!milliseconds) return std::nullopt;
  return Milliseconds(static_cast<int64_t>(*milliseconds));
}

bool IsAboutCopies(std::string_view action) {
  return action == "diff" || action == "apply" || action == "discard";
}

template <typename Owner>
EngineReply AskAboutCopies(Owner& owner, std::string_view action, const DataValue& request,
                           const CallContext& given) {
  const CallContext context{.on_audit = given.on_audit};  // Calling apply is itself the approval.
  if (action == "diff") return ReplyOf(owner.Diff());
  std::optional<std::vector<std::string>> paths;
  if (request["paths"].given()) paths = request["paths"].Texts();
  if (action == "discard") return ReplyOf(owner.Discard(paths, context));
  const DataValue& seen = request["reviewed"];
  copies::Diff reviewed;
  for (const auto& [path, digest] : seen.Pairs()) reviewed.digests[FromHex(path).value_or("")] = digest;
  return JsonReplyOf(owner.Apply({paths, seen.given() ? &reviewed : nullptr}, context));
}

bool IsAboutHistory(std::string_view action) { return action == "history" || action == "undo"; }

template <typename Owner>
EngineReply AskAboutHistory(Owner& owner, std::string_view action, const DataValue& request,
                            const CallContext& given) {
  if (action == "history") {
    HistoryQuery query;
    if (const std::optional<double> limit = request["limit"].Real())
      query.limit = static_cast<size_t>(*limit);
    return JsonReplyOf(owner.History(query));
  }
  // Calling undo is itself the approval.
  return JsonReplyOf(
      owner.Undo({request["text"].Text(), request["andLater"].IsTrue()}, {.on_audit = given.on_audit}));
}

}  // namespace

EngineReply Engine::Perform(const DataValue& request, const std::shared_ptr<BindingCall>& call) {
  const std::string action = request["action"].Text();
  if (action == "close") return Close();
  const std::shared_lock lock(in_use_);
  if (closed_) return FailureReply("ERR_SHELL_CLOSED", {"it is closed; make a new one"});
  if (action == "configure") return Configure(request);
  if (action == "open") return Open(request, call);
  std::string entry;
  const Milliseconds timeout =
      TimeoutIn(request).value_or((shell_ ? shell_->policy() : executor_->policy()).limits.timeout);
  CallContext context = action == "check" ? CallContext() : call->ContextOf(request, timeout);
  if (audits_) context.on_audit = [&](const AuditEntry& last) { entry = ToJson(last); };
  EngineReply reply =
      shell_ ? AskShell(action, request, context, *call) : AskExecutor(action, request, context);
  reply.entry = std::move(entry);
  return reply;
}

EngineReply Engine::Close() {
  const std::lock_guard lock(in_use_);
  closed_ = true;
  EngineReply reply;
  CallContext context;
  if (audits_) context.on_audit = [&](const AuditEntry& last) { reply.entry = ToJson(last); };
  if (shell_) shell_->RunExitTrap(context);
  executor_.reset();
  using enum UnnamedSession::Leftovers;
  if (unnamed_) unnamed_->End(has_just_applied_ ? kKeepQuietly : kKeepAndTell);
  shell_.reset();
  return reply;
}

// It is apart from Open, so that wrong options raise at once even where opening happens in the background.
EngineReply Engine::Configure(const DataValue& request) {
  Result<Config> config = ConfigOf(request);
  if (!config.ok())
    return FailureReply(config.error().number == ERANGE ? "WRONG_VALUE" : "WRONG_TYPE", config.error());
  config_ = *std::move(config);
  is_shell_ = request["isShell"].IsTrue();
  audits_ = request["options"]["onAudit"].given() || request["options"]["on_audit"].given();
  return {};
}

EngineReply Engine::Open(const DataValue& request, const std::shared_ptr<BindingCall>& call) {
  if (!config_) return FailureReply("ERR_SHELL_CLOSED", {"it is open already, or was never configured"});
  const Config config = *std::move(config_);
  config_.reset();
  if (const Status started = StartLog(config.environment.Get(kLogVariable)); !started.ok())
    return FailureReply("ERR_SHELL_POLICY", started.error());
  Result<ExecutorOptions> options = ExecutorOptionsFor(config);
  if (!options.ok()) return FailureReply("ERR_SHELL_POLICY", options.error());
  if (request["reportsProgress"].IsTrue()) {
    options->on_progress = [opener = std::weak_ptr(call)](std::string_view line) {
      if (const auto waiting = opener.lock()) waiting->Send({Topic::kProgress, EscapeForDisplay(line)});
    };
  }
  if (const Status made = MakeMissingWorkspace(*options); !made.ok()) {
    return FailureReply("ERR_SHELL_CWD", made.error());
  }

  if (!is_shell_) {
    Result<std::unique_ptr<UnnamedSession>> unnamed = UnnamedSession::Begin(*options);
    if (!unnamed.ok()) return FailureReply("ERR_SHELL_CWD", unnamed.error());
    Result<std::unique_ptr<Executor>> executor = Executor::Create(*std::move(options));
    if (!executor.ok()) return FailureReply("ERR_SHELL_CWD", executor.error());
    unnamed_ = *std::move(unnamed);
    executor_ = *std::move(executor);
    return {SettingsJson(*executor_)};
  }
  Result<std::unique_ptr<Shell>> shell = Shell::Create({*std::move(options), config.session});
  if (!shell.ok()) {
    return FailureReply(shell.error().number == EBUSY ? "ERR_SHELL_BUSY" : "ERR_SHELL_START", shell.error());
  }
  shell_ = *std::move(shell);
  return {strands::ConfigJson(shell_->policy())};
}

EngineReply Engine::AskExecutor(std::string_view action, const DataValue& request,
                                const CallContext& context) {
  if (action == "check") return {ToJson(executor_->Check(request["text"].Text(), RefusalOf(request)))};
  if (IsAboutHistory(action)) return AskAboutHistory(*executor_, action, request, context);
  if (IsAboutCopies(action)) {
    EngineReply reply = AskAboutCopies(*executor_, action, request, context);
    if (action == "apply") has_just_applied_ = reply.error_code.empty();
    return reply;
  }
  has_just_applied_ = false;
  const std::string text = request["text"].Text();
  const std::optional<Refusal> refusal = BindingCall::RefusalFor(request, context);
  if (action == "remove") {
    const FileCall removal{FileCall::Kind::kRemove, text, "", refusal, request["recursive"].IsTrue()};
    return {ToJson(executor_->RemoveFile(removal, context))};
  }
  return {ToJson(executor_->Run({text, TimeoutIn(request), refusal}, context))};
}

EngineReply Engine::AskShell(std::string_view action, const DataValue& request, const CallContext& context,
                             BindingCall& call) {
  if (IsAboutHistory(action)) return AskAboutHistory(*shell_, action, request, context);
  if (IsAboutCopies(action)) return AskAboutCopies(*shell_, action, request, context);
  const std::string text = request["text"].Text();
  if (action == "get") return ReplyOf(shell_->GetVariable(text));
  if (action == "set") return ReplyOf(shell_->SetVariable(text, request["content"].Text()));
  if (action == "consent") {
    const Status given = shell_->RequireConsent(text, context);
    return !given.ok() && given.error().number == ECANCELED ? FailureReply("EACCES", given.error())
                                                            : ReplyOf(given);
  }
  if (action == "resolve") {
    const Result<std::string> server =
        shell_->ResolveMcpServer(request["server"].Text(), request["content"].Text(), text);
    return server.ok() ? EngineReply{*server} : ReplyOf(Status(server.error()));
  }
  if (action == "check") {
    allowlist::Verdict verdict = shell_->Check(text);
    if (auto refusal = RefusalOf(request)) verdict = {std::move(verdict.programs), std::move(refusal)};
    return {ToJson(verdict)};
  }

  const std::optional<Refusal> refusal = BindingCall::RefusalFor(request, context);
  if (action == "tool") {
    const ToolCall own{request["server"].Text(), text, request["content"].Text(), refusal,
                       [&] { return call.PerformTool(); }};
    const ToolResult result = shell_->CallTool(own, context);
    return result.refusal ? FailureReply("EACCES", {Describe(*result.refusal)}) : EngineReply{result.result};
  }
  for (const auto& [name, kind] : kFileActions) {
    if (name != action) continue;
    const FileCall file{kind, text, request["content"].Text(), refusal, request["recursive"].IsTrue()};
    FileResult result = shell_->CallFile(file, context);
    if (!result.error && !file.only_reads()) return {ToJson(result)};
    if (kind == FileCall::Kind::kRead) call.Send({Topic::kContent, std::move(result.content)});
    return ReplyOf(result);
  }
  return ReplyOf(strands::OutputOf(shell_->Run({text, TimeoutIn(request), refusal}, context)));
}

}  // namespace shell_execute::bridge
