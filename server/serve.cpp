#include "server/serve.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <csignal>
#include <list>
#include "approvals/console_client.h"
#include "base/deadline.h"
#include "base/exit_codes.h"
#include "base/log.h"
#include "base/path_walk.h"
#include "base/paths.h"
#include "base/socket_workers.h"
#include "base/spawn.h"
#include "base/tell.h"
#include "base/url.h"
#include "base/utf8.h"
#include "cli/terminal/report.h"
#include "cli/terminal/stop_signals.h"
#include "policy/paths.h"
#include "server/cluster/log_shipping.h"
#include "server/router.h"

namespace shell_execute::server {
namespace {

constexpr size_t kMostConnections = 8192;
constexpr size_t kMostAskingProcesses = 256;

// Does some work again and again on a thread of its own, for as long as it lives.
class RepeatedWork {
 public:
  // `work` gives how long to rest before the next time.
  explicit RepeatedWork(const std::function<Milliseconds()>& work)
      : thread_(OrFail(StartQuietThread([this, work] {
          for (Milliseconds rest{0}; done_.signal() == 0 && Deadline{.cancel = done_.fd()}.Pause(rest).ok();)
            rest = Try(work);
        }))) {}
  RepeatedWork(const RepeatedWork&) = delete;
  ~RepeatedWork() {
    done_.Cancel(SIGTERM);
    thread_.join();
  }

 private:
  static Milliseconds Try(const std::function<Milliseconds()>& work) {
    try {
      return work();
    } catch (const HttpFailure& failure) {
      Tell(failure.message);
    } catch (const std::exception& failure) {
      Tell(failure.what());
    }
    return std::chrono::seconds(10);
  }

  CancellationToken done_;
  std::thread thread_;
};

Status CheckTransport(const cli::ServeOptions& options, const Endpoint& endpoint) {
  const bool has_tls = !options.tls_certificate.empty();
  if (has_tls == options.tls_key.empty()) return Error{"give both --tls-cert and --tls-key, or neither"};
  if (has_tls && !options.peers.empty())
    return Error{"the servers of a cluster speak plain HTTP to each other; put a proxy with TLS before them"};
  if (has_tls || options.is_behind_proxy || IsLoopbackHost(endpoint.host)) return Ok();
  return Error{"at " + endpoint.text() +
               " the keys would cross the network in the clear; add --tls-cert and --tls-key, or " +
               "--behind-proxy if a proxy provides TLS"};
}

Result<UniqueFd> LockServerFolder(const std::string& folder) {
  UniqueFd lock(::open(JoinPath(folder, "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock.valid()) return SystemError("cannot use " + Quoted(folder));
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) != 0)
    return Error{"another server is using " + Quoted(folder) +
                 "; stop it, or set XDG_STATE_HOME to another folder"};
  return lock;
}

// Each sandbox and each connection takes descriptors.
void RaiseDescriptorLimit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void TellHowToConnect(const ServerServices& services, const std::string& address) {
  using enum KeyRole;
  // A log of the server's output must not hold the key.
  const bool is_watched = ::isatty(STDOUT_FILENO) != 0;
  Tell("the console's key is in " + services.keys.SourceOf(kConsole));
  Tell("for E2B's SDKs, set E2B_API_URL and E2B_SANDBOX_URL to " + address +
       ", and E2B_API_KEY to the key in " + services.keys.SourceOf(kSandbox));
  cli::Print(address + "/" + (is_watched ? "#key=" + PercentEncode(services.keys.FirstKey(kConsole)) : "") +
             "\n");
}

void ShipLogs(ServerServices& services) {
  if (!services.peers.IsElsewhere(kConsoleNode)) return;
  for (const std::string& log : services.local_logs)
    LogIfFailed("send the audit log to the console",
                ShipLog(log, services.peers, services.keys.FirstKey(KeyRole::kSender)));
}

void StartUpkeep(ServerServices& services, std::list<RepeatedWork>& upkeep) {
  upkeep.emplace_back([&] {
    services.sandboxes.CheckDeadlines();
    return Milliseconds(200);
  });
  // However many files there are, measuring them takes at most a tenth of a core.
  upkeep.emplace_back([&] {
    const Clock::time_point start = Clock::now();
    services.sandboxes.MeasureDisks();
    return std::max(Milliseconds(1000), std::chrono::ceil<Milliseconds>(Clock::now() - start) * 10);
  });
  // Another server may come to have an address that is known, and would then answer in the first one's place.
  upkeep.emplace_back([&, is_first = true]() mutable {
    constexpr std::chrono::seconds kAgeOfPeers{5};
    if (!std::exchange(is_first, false)) services.peers.Refresh(kAgeOfPeers);
    return kAgeOfPeers;
  });
  if (services.peers.IsElsewhere(kConsoleNode)) {
    upkeep.emplace_back([&] {
      ShipLogs(services);
      return Milliseconds(200);
    });
    return;
  }
  upkeep.emplace_back([&] {
    constexpr uint64_t kManyEntries = 1000;
    const uint64_t before = services.indexer.entries_read();
    if (services.indexer.CatchUp()) services.changes.Announce(ChangeTopic::kEntries);
    return Milliseconds(services.indexer.entries_read() - before > kManyEntries ? 0 : 100);
  });
}

void ServeUntilSignal(cli::ServeOptions& options) {
  CancellationToken stop;
  const cli::StopSignals signals(stop);
  RaiseDescriptorLimit();
  const Environment& env = options.config.environment;
  Endpoint endpoint = OrFail(ResolveEndpoints(options.listen), 400).front();
  OrFail(CheckTransport(options, endpoint), 400);
  const TlsSettings tls = options.tls_key.empty()
                              ? nullptr
                              : OrFail(LoadTlsSettings(options.tls_certificate, options.tls_key), 400);
  if (env.StateFolder().empty()) Fail(400, "there is no home folder to keep the keys in; set HOME");
  OrFail(MakeFolders(ServerFolder(env), 0700));
  const std::string folder = OrFail(RealPath(ServerFolder(env)));
  const UniqueFd lock = OrFail(LockServerFolder(folder));
  UniqueFd listener = OrFail(ListenAt(endpoint));
  if (options.sandbox_domain.empty()) options.sandbox_domain = "localhost:" + std::to_string(endpoint.port);
  // The name at which it was told to listen is one by which clients reach it.
  options.hosts.push_back(options.listen.substr(0, options.listen.rfind(':')));

  ServerServices services(options, folder);
  std::list<RepeatedWork> upkeep;
  StartUpkeep(services, upkeep);
  SocketWorkers askers(OrFail(ListenInServerFolder(env, kQuestionSocket)), kMostAskingProcesses,
                       AcceptConnection, [&](int socket) { services.questions.ServeProcess(socket); });
  SocketWorkers clients(std::move(listener), kMostConnections, AcceptConnection,
                        [&](int socket) { ServeConnection(services, socket, tls); });
  OrFail(askers.Start());
  OrFail(clients.Start());
  TellHowToConnect(services, (tls ? "https://" : "http://") + endpoint.text());

  OrFail(Deadline{}.Await(stop.fd()));
  const Clock::time_point deadline = Clock::now() + *options.drain_timeout;
  services.sandboxes.Drain(deadline);
  services.commands.Drain();
  while ((services.busy_calls > 0 || services.peers.is_forwarding()) && Clock::now() < deadline)
    std::this_thread::sleep_for(Milliseconds(20));
  upkeep.clear();
  ShipLogs(services);
  // The ends of the terminals, and of the commands that the deadline has stopped, may still be on their way.
  constexpr Milliseconds kTimeForLastResponses{200};
  std::this_thread::sleep_for(kTimeForLastResponses);
}

}  // namespace

int Serve(cli::ServeOptions options) {
  try {
    ServeUntilSignal(options);
    return 0;
  } catch (const HttpFailure& failure) {
    return cli::Fail(Error{failure.message}, failure.status == 400 ? cli::kExitUsage : kExitUnavailable);
  }
}

}  // namespace shell_execute::server
