// Runs a sandbox's commands and terminals.

#include <csignal>
#include "base/base64.h"
#include "base/exit_codes.h"
#include "base/paths.h"
#include "base/tail_buffer.h"
#include "base/utf8.h"
#include "cli/commands/exec_text.h"
#include "cli/terminal/foreground.h"
#include "executor/command_start.h"
#include "server/e2b/connect.h"
#include "server/e2b/routes.h"
#include "server/sandboxes/terminal.h"

namespace shell_execute::server {
namespace {

// What a client has asked to start.
struct ProcessOrder {
  RunRequest request;
  bool is_prompt = false;  // An interactive shell.
  std::shared_ptr<SandboxTerminal> terminal;
};

// The SDKs wrap each command in `bash -l -c`. The line inside is what the check, the person and the log
// should see.
ProcessOrder OrderIn(const Json& config, const RemoteSandbox& sandbox) {
  const auto record = sandbox.record();
  std::vector<std::string> argv = config.value("args", std::vector<std::string>());
  const std::string program = config.value("cmd", "");
  const bool is_bash = HasSpacedWord(" bash /bin/bash /usr/bin/bash ", program);
  const auto rest = std::ranges::find_if(
      argv, [](const std::string& word) { return !HasSpacedWord(" -l --login -i -il ", word); });
  ProcessOrder order{.request = {.variables = config.value("envs", std::map<std::string, std::string>())},
                     .is_prompt = is_bash && rest == argv.end()};
  order.request.variables.insert(record->variables.begin(), record->variables.end());
  if (const std::string folder = config.value("cwd", ""); !folder.empty())
    order.request.folder = PathInSandbox(sandbox, folder);
  if (is_bash && argv.end() - rest == 2 && (*rest == "-c" || *rest == "-lc")) {
    order.request.command = argv.back();
  } else {
    argv.insert(argv.begin(), program);
    order.request.command = cli::AsBashLine(argv);
  }
  return order;
}

ProcessNews EndOf(const RunResult& result) {
  return {ProcessNews::Kind::kEnd, result.refusal ? Describe(*result.refusal) : "", cli::ExitCodeOf(result)};
}

ProcessNews RunWithPipes(ServerServices& services, SandboxUse& use, const RunRequest& request,
                         const Approver& approve) {
  using enum ProcessNews::Kind;
  SandboxProcess& process = *use.process;
  TailBuffer tail(RecentOutput::kBytesOfEach);
  const auto on_output = [&](jail::Stream stream, std::string_view bytes) {
    tail.Append(bytes);
    process.Publish({stream == jail::Stream::kOutput ? kOutput : kError, std::string(bytes)});
  };
  const auto on_exit = [&](int exit_code) {
    use.is_in_background = true;
    use.deadline = Clock::time_point::max();
    process.Publish({kEnd, "", exit_code});
  };
  // From its start the executor times it, and can say in the log that it timed out. The deadline is then only
  // for a command that has spent some of its time waiting for approval.
  const auto on_start = [&] {
    if (use.deadline.load() != Clock::time_point::max())
      use.deadline = use.deadline.load() + std::chrono::seconds(3);
  };
  const RunResult result =
      use.executor().Run(request, {.streams = {.input_fd = process.input_fd(),
                                               .on_output = on_output,
                                               .background_time = use.executor().policy().limits.timeout,
                                               .on_exit = on_exit},
                                   .cancel = use.stop.get(),
                                   .approve = approve,
                                   .on_start = on_start});
  if (const std::string messages = MessagesOf(result); !messages.empty())
    on_output(jail::Stream::kError, messages);
  if (!result.refusal) services.outputs.Add(result.id, std::string(WithoutPartialStart(tail.view())));
  return EndOf(result);
}

ProcessNews RunOrder(ServerServices& services, SandboxUse& use, const ProcessOrder& order) {
  const auto approver_for = [&](CancellationToken& stop) {
    return services.questions.ApproverFor(use.executor().policy(), use.sandbox().name(), stop, -1,
                                          use.deadline);
  };
  try {
    if (!order.terminal) return RunWithPipes(services, use, order.request, approver_for(*use.stop));
    if (!order.is_prompt) return EndOf(order.terminal->RunCommand(order.request, approver_for(*use.stop)));
    use.is_in_background = true;  // A prompt never ends by itself, so a drain does not wait for it.
    return {ProcessNews::Kind::kEnd, "",
            order.terminal->RunPrompt({order.request.folder, order.request.variables}, approver_for)};
  } catch (const HttpFailure& failure) {
    return {ProcessNews::Kind::kEnd, failure.message, kExitUnavailable};
  } catch (const std::exception& failure) {
    return {ProcessNews::Kind::kEnd, failure.what(), kExitUnavailable};
  }
}

std::string FrameOfNews(const ProcessNews& news) {
  constexpr const char* kStreams[] = {"stdout", "stderr", "pty"};
  if (news.kind != ProcessNews::Kind::kEnd)
    return FrameOf(R"({"event":{"data":{")" + std::string(kStreams[static_cast<size_t>(news.kind)]) +
                   R"(":")" + ToBase64(news.bytes) + R"("}}})");
  const std::string status = "exit status " + std::to_string(news.exit_code);
  Json end = {{"exitCode", news.exit_code}, {"exited", true}, {"status", status}};
  if (news.exit_code != 0) end["error"] = news.bytes.empty() ? status : news.bytes;
  return FrameOf(Dump({{"event", {{"end", end}}}})) + LastFrame();
}

Clock::time_point DeadlineOf(HttpCall& call) {
  constexpr uint64_t kLongestTimeout = 9'999'999'999;  // The protocol allows ten digits.
  const uint64_t timeout = ParseUnsigned(call.HeaderValue("Connect-Timeout-Ms")).value_or(0);
  return timeout == 0 ? Clock::time_point::max()
                      : Clock::now() + Milliseconds(std::min(timeout, kLongestTimeout));
}

// A client that leaves does not end the process, since it may connect to it again. Its timeout does.
void StreamNews(HttpCall& call, SandboxProcess::Follower& follower, uint32_t pid,
                Clock::time_point deadline) {
  constexpr std::chrono::seconds kTimeBetweenPings{15};
  // Most commands end at once. Waiting a moment for that lets the whole response go out in one piece.
  constexpr Milliseconds kTimeForQuickCommand{5};
  const Clock::time_point first_write = Clock::now() + kTimeForQuickCommand;
  call.BeginStream(kConnectStreamType);
  std::string frames = FrameOf(R"({"event":{"start":{"pid":)" + std::to_string(pid) + "}}}");
  while (true) {
    const bool has_news = call.Await(
        follower.fd(), frames.empty() ? std::min(deadline, Clock::now() + kTimeBetweenPings) : first_write);
    if (Clock::now() >= deadline) {
      call.Send(frames);
      Fail(408, "the command's timeout has passed");
    }
    for (const ProcessNews& news : follower.Take()) {
      frames += FrameOfNews(news);
      if (news.kind == ProcessNews::Kind::kScreen) call.SetBusy(false);  // Nobody may be reading it.
      if (news.kind == ProcessNews::Kind::kEnd) return call.EndStream(frames);
    }
    if (!has_news && frames.empty()) frames = FrameOf(R"({"event":{"keepalive":{}}})");
    if (Clock::now() >= first_write) call.Send(std::exchange(frames, {}));
  }
}

void ResizeTo(const SandboxProcess& process, const Json& terminal) {
  const Json size = terminal.value("size", Json::object());
  process.Resize(size.value("cols", uint16_t{80}), size.value("rows", uint16_t{24}));
}

void StartProcess(ServerServices& services, HttpCall& call, RemoteSandbox& sandbox, const Json& message) {
  services.sandboxes.CheckRoomFor(sandbox);
  const Json config = message.value("process", Json::object());
  ProcessOrder order = OrderIn(config, sandbox);
  Json description = {{"config", config}};
  if (message.contains("tag")) description["tag"] = message["tag"].get<std::string>();
  const bool has_terminal = message.contains("pty");
  const bool has_input = has_terminal || message.value("stdin", true);

  std::shared_ptr<SandboxUse> use = sandbox.Use();
  if (const auto refusal = CheckStart(order.request, sandbox.origin()->options); refusal && has_terminal)
    Fail(400, Describe(*refusal));
  const Clock::time_point deadline = DeadlineOf(call);
  use->deadline = deadline;
  order.request.timeout = use->executor().policy().limits.timeout;
  if (deadline != Clock::time_point::max())
    order.request.timeout =
        std::min(*order.request.timeout, std::chrono::ceil<Milliseconds>(deadline - Clock::now()));
  const auto process = std::make_shared<SandboxProcess>(std::move(description), use->stop, has_input);
  if (has_terminal) {
    order.terminal = std::make_shared<SandboxTerminal>(*use, *process);
    SandboxTerminal::Connect(order.terminal, *process);
    ResizeTo(*process, message["pty"]);
  }
  SandboxProcess::Follower follower(process);
  sandbox.AddProcess(*use, process);
  const uint32_t pid = use->pid;
  OrFail(
      services.commands.Post([&services, use = std::move(use), order = std::move(order), process]() mutable {
        const ProcessNews end = RunOrder(services, *use, order);
        use.reset();  // So that a client which has heard of the end finds the process gone.
        ++services.counters.commands;
        process->Publish(end);
      }),
      503);
  StreamNews(call, follower, pid, deadline);
}

std::pair<uint32_t, std::shared_ptr<SandboxProcess>> SelectedProcess(const RemoteSandbox& sandbox,
                                                                     const Json& message) {
  const Json& selector = message.at("process");
  for (const auto& [pid, process] : sandbox.Processes()) {
    if (selector.contains("tag") ? process->description().value("tag", Json()) == selector["tag"]
                                 : selector.value("pid", 0U) == pid)
      return {pid, process};
  }
  Fail(404, "the sandbox has no such process");
}

void FeedProcess(SandboxProcess& process, const Json& message) {
  for (const Json& bytes : message.at("input")) process.SendInput(BytesOfField(bytes));
}

void ReceiveInputStream(HttpCall& call, const RemoteSandbox& sandbox) {
  FrameReader reader = MessagesOf(call, /*may_pause=*/true);
  std::shared_ptr<SandboxProcess> process;
  while (const std::optional<Json> message = reader.Next()) {
    if (message->contains("start")) process = SelectedProcess(sandbox, (*message)["start"]).second;
    if (!process) Fail(400, "the stream must start by naming a process");
    if (message->contains("data")) FeedProcess(*process, (*message)["data"]);
  }
  call.Respond(200, kConnectStreamType, FrameOf("{}") + LastFrame());
}

int SignalIn(const Json& message) {
  const Json& signal = message.at("signal");
  if (signal == "SIGNAL_SIGKILL" || signal == SIGKILL) return SIGKILL;
  if (signal == "SIGNAL_SIGTERM" || signal == SIGTERM) return SIGTERM;
  FailAsUnsupported("the signal " + Dump(signal));
}

}  // namespace

void ServeProcessCall(ServerServices& services, HttpCall& call, RemoteSandbox& sandbox) {
  const std::string& method = call.segment(1);
  if (method == "StreamInput") return ReceiveInputStream(call, sandbox);
  const Json message = ReadFirstMessage(call);
  if (method == "Start") return StartProcess(services, call, sandbox, message);
  Json answer = Json::object();
  if (method == "List") {
    Json& listed = answer["processes"] = Json::array();
    for (const auto& [pid, process] : sandbox.Processes())
      listed.emplace_back(process->description())["pid"] = pid;
  } else if (method == "Connect") {
    const auto [pid, process] = SelectedProcess(sandbox, message);
    SandboxProcess::Follower follower(process);
    return StreamNews(call, follower, pid, DeadlineOf(call));
  } else if (method == "SendInput") {
    FeedProcess(*SelectedProcess(sandbox, message).second, message);
  } else if (method == "CloseStdin") {
    SelectedProcess(sandbox, message).second->CloseInput();
  } else if (method == "SendSignal") {
    SelectedProcess(sandbox, message).second->stop().Cancel(SignalIn(message));
  } else if (method == "Update") {
    ResizeTo(*SelectedProcess(sandbox, message).second, message.at("pty"));
  } else {
    FailAsUnsupported("the call " + Quoted(method));
  }
  call.RespondJson(answer);
}

}  // namespace shell_execute::server
