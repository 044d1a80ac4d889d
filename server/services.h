#pragma once

#include <atomic>
#include "base/thread_pool.h"
#include "cli/arguments/serve_arguments.h"
#include "server/access/hosts.h"
#include "server/access/keys.h"
#include "server/access/request_limiter.h"
#include "server/change_feed.h"
#include "server/cluster/peers.h"
#include "server/console/pages.h"
#include "server/console/questions.h"
#include "server/console/recent_output.h"
#include "server/logs/chain_status.h"
#include "server/logs/indexer.h"
#include "server/logs/received_log.h"
#include "server/sandboxes/sandbox_store.h"

namespace shell_execute::server {

// What /metrics reports, beside what it can count when asked.
struct ServerCounters {
  std::array<std::atomic<uint64_t>, 6> responses{};  // By the status's first digit.
  std::atomic<uint64_t> commands = 0;
  std::atomic<uint64_t> received_entries = 0;
  std::atomic<int64_t> connections = 0;
};

// All that the routes share. Each part is safe to call from many threads at once, but for the indexer.
struct ServerServices {
  // `folder` is the server's own, in the state folder. Failures are thrown.
  ServerServices(const cli::ServeOptions& given, const std::string& folder);

  const cli::ServeOptions& options;
  const Environment env;
  const AccessKeys keys;
  const HostRules hosts;
  const SandboxTemplates templates;
  const std::vector<std::string> local_logs;
  const std::string index_path;
  const ConsolePages pages;

  ServerCounters counters;
  std::atomic<int64_t> busy_calls = 0;  // See HttpCall::SetBusy.
  RequestLimiter limiter;
  ChangeFeed changes;
  Peers peers;
  ConsoleQuestions questions;
  RecentOutput outputs;
  ReceivedLog received;
  LogIndexer indexer;
  ChainStatus chains;
  SandboxStore sandboxes;
  ThreadPool commands;  // Last, since its tasks use all the rest.
};

}  // namespace shell_execute::server
