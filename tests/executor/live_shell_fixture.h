#pragma once

// A stateful executor in a real jail. scripts/test runs its tests as root and as an ordinary user.

#include <gmock/gmock.h>

#include <cstdlib>
#include <mutex>
#include <thread>

#include "base/environment.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/text.h"
#include "executor/executor.h"
#include "policy/load_policy.h"
#include "tests/support/folders.h"

namespace shell_execute {

class LiveShellFixture : public testing::Test {
 protected:
  // For a command that is meant to time out.
  static constexpr Milliseconds kSoon{300};

  LiveShellFixture() {
    const std::string chosen = Environment::OfThisProcess().Get("SHELL_EXECUTE_PROGRAM");
    options_.launcher =
        JoinPath(ParentOf(chosen.empty() ? *ReadLink("/proc/self/exe") : chosen), "shell-execute-launcher");
    options_.workspace = top_ / "project";
    options_.stateful = true;
    context_.on_audit = [this](const AuditEntry& entry) {
      const std::lock_guard lock(mutex_);
      audited_.push_back(entry);
    };
    top_.Write("project/sub/a", "text\n");
    Allow({"kill"});
  }

  void Allow(std::vector<std::string> programs) {
    options_.policy = *LoadPolicy(
        {.environment = Environment::OfThisProcess(), .policy = "agent", .allow = std::move(programs)});
  }

  Executor& executor() {
    if (!executor_) executor_ = *Executor::Create(options_);
    return *executor_;
  }

  RunResult Run(const std::string& command, std::optional<Milliseconds> timeout = {}) {
    return executor().Run({.command = command, .timeout = timeout}, context_);
  }

  // Of a command that must succeed, and say nothing else.
  std::string Output(const std::string& command) {
    const RunResult result = Run(command);
    EXPECT_TRUE(!result.refusal && result.exit_code == 0 && result.error_output.text.empty() &&
                result.hints.empty())
        << command << "\n"
        << ToJson(result);
    return result.output.text;
  }

  // With the rest of the result, which tells why if they are not as expected.
  std::string Hints(const std::string& command) {
    const RunResult result = Run(command);
    return Join(result.hints, "\n") + "\n" + ToJson(result);
  }

  std::string RefusalCode(const std::string& command) {
    const RunResult result = Run(command);
    return result.refusal ? std::string(NameOf(result.refusal->code)) : "";
  }

  void OnHost(const std::string& script) {
    ASSERT_EQ(std::system(("set -e; cd " + top_.path() + "/project; " + script).c_str()), 0);
  }

  template <typename Condition>
  static bool Eventually(const Condition& holds) {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(20);
    while (!holds()) {
      if (Clock::now() > deadline) return false;
      std::this_thread::sleep_for(Milliseconds(5));
    }
    return true;
  }

  // A job that has just been started may not have become `sleep 600` yet.
  void AwaitSleepers(int count) {
    EXPECT_TRUE(Eventually([&] {
      return Output("grep -lsa '^sleep.600' /proc/*/cmdline | wc -l") == std::to_string(count) + "\n";
    }));
  }

  const test::TempFolder top_;
  ExecutorOptions options_;
  std::mutex mutex_;
  std::vector<AuditEntry> audited_;
  CallContext context_;
  std::unique_ptr<Executor> executor_;
};

}  // namespace shell_execute
