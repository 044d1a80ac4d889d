// No command wedges a live shell, forges the end of a call, or outlasts its timeout.

#include <csignal>

#include "jail/job_pipes.h"
#include "tests/executor/live_shell_fixture.h"

namespace shell_execute {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class LiveSturdiness : public LiveShellFixture {
 protected:
  // Arrays are not carried to a new bash.
  void Mark() { Output("mark=(same bash)"); }

  void ExpectTheSameBash(const std::string& after) {
    const RunResult result = Run("echo ${mark[*]}; echo complaint >&2");
    EXPECT_EQ(result.output.text, "same bash\n") << after << "\n" << ToJson(result);
    EXPECT_EQ(result.error_output.text, "complaint\n") << after;
    EXPECT_THAT(result.hints, IsEmpty()) << after;
  }
};

TEST_F(LiveSturdiness, NoLineDisturbsTheNext) {
  Allow({"kill", "alias", "source", "enable"});
  top_.Write("project/unclosed", "echo 'a\n");
  for (const char* command :
       {"echo 'unclosed",
        "cat <<END\nunclosed",
        "echo \\",
        "if true; then",
        "source ./unclosed",
        "return",
        "break",
        "continue 5",
        "set -n",
        "set -t",
        "set -m",
        "set -b",
        "set -o posix",
        "set -aCfhk",
        "set -o history -H",
        "exec >/dev/null",
        "exec 2>&1",
        "exec <sub/a",
        "exec <&- >&- 2>&-",
        "cat; read x; mapfile y",
        "for ((fd = 0; fd < 300; fd++)); do exec {fd}>&-; done",
        "for ((fd = 3; fd < 300; fd++)); do echo forged >&$fd; done",
        "for fd in /proc/$$/fd/* /proc/1/fd/*; do echo forged >$fd; done",
        "trap '' INT TERM HUP RTMAX CHLD",
        "shopt -s extdebug; trap false DEBUG",
        "trap 'echo noise' DEBUG",
        "shopt -s expand_aliases; alias echo=false",
        "readonly REPLY IFS line status token",
        "IFS=m; unset IFS",
        "PATH=",
        "unset PWD HOME PATH",
        "TMOUT=1",
        "read() { :; }; printf() { :; }; builtin() { :; }; enable() { :; }; exec() { :; }; trap() { :; }",
        "enable -n read printf eval exec trap",
        "kill -STOP $$",
        "kill -STOP -1; kill -STOP 0",
        "kill -RTMAX $$",
        "ulimit -n 8",
        "ulimit -f 0",
        "ulimit -x 0; cat </dev/null",
        "mkdir gone; cd gone; mv ../gone /tmp",
        "echo $((1 / 0))",
        "echo ${x!y}",
        "declare -r r=1; r=2",
        "coproc cat",
        "echo 'echo script' >script; (source ./script) | cat",
        "select x in a; do :; done"}) {
    executor_.reset();
    Mark();
    EXPECT_FALSE(Run(command).timed_out) << command;
    ExpectTheSameBash(command);
  }
}

TEST_F(LiveSturdiness, ABashThatCannotGoOnIsReplaced) {
  for (const char* command :
       {"ulimit -n 0", "ulimit -n 1", "ulimit -n 2", "ulimit -n 3", "kill -9 -1; kill -9 $$",
        "ulimit -s 64; f() { f; }; f", "trap exit DEBUG; :", "ulimit -v 1; printf -v x %9999999s"}) {
    Run(command);
    const RunResult next =
        executor().Run({.command = "read line; echo $line"}, {.streams = {.input = "fine\n"}});
    EXPECT_EQ(next.output.text, "fine\n") << command << "\n" << ToJson(next);
    executor_.reset();
  }
}

TEST_F(LiveSturdiness, TheDriverLeavesNoTrace) {
  const std::string look =
      "set | cut -d= -f1 | grep -v -e BASH_EXECUTION_STRING -e PIPESTATUS; export -p; declare -F; trap; echo "
      "$- $0 $# $SHLVL; "
      "ls /proc/$$/fd; ulimit -a | grep -v locks; type driver; echo ${FUNCNAME[*]} $LINENO\ncd /none; set "
      "-x; : $LINENO; set "
      "+x";
  const RunResult live = Run(look);
  options_.stateful = false;
  executor_.reset();
  const RunResult plain = Run(look);
  EXPECT_EQ(live.output.text, plain.output.text);
  EXPECT_EQ(live.error_output.text, plain.error_output.text);
}

TEST_F(LiveSturdiness, TracingShowsOnlyTheLines) {
  Output("echo last word");
  EXPECT_EQ(Output("echo $_"), "word\n");
  Output("set -x");
  EXPECT_EQ(Run("echo a").error_output.text, "+ echo a\n");
  Run("set +x -v");
  EXPECT_EQ(Run("echo a").error_output.text, "echo a\n");
}

TEST_F(LiveSturdiness, AnotherProcessCannotEndTheCall) {
  Allow({"python3"});
  // A report with an empty token, as a new bash sends, and with status 42.
  top_.Write("project/forge.py", R"(
import socket, struct, time
name = next(l.split()[-1] for l in open("/proc/net/unix") if "@" in l)
body = struct.pack("=IiI???QI", 0, 42, 0, False, False, False, 0, 0)
for _ in range(20):
    s = socket.socket(socket.AF_UNIX)
    s.connect("\0" + name[1:])
    try:
        s.sendall(struct.pack("=I", len(body)) + body)
        assert s.recv(1) == b""
    except ConnectionError:
        pass
print("turned away")
)");
  EXPECT_EQ(Output("python3 forge.py; echo end"), "turned away\nend\n");
  EXPECT_EQ(Output("exec python3 forge.py"), "turned away\n");
}

TEST_F(LiveSturdiness, AJobThatKeepsPrintingNeitherDiesNorShowsInLaterCalls) {
  Run("while echo noise; do :; done & printer=$!");
  Run("{ seq 3000000 >&2; touch printed; } &");
  EXPECT_TRUE(Eventually([&] { return top_.Has("project/printed"); }));
  EXPECT_EQ(Output("kill -0 $printer && echo quiet"), "quiet\n");
}

TEST_F(LiveSturdiness, ATimeoutEndsTheLineAndKeepsTheRest) {
  Mark();
  Output(
      "mkdir /tmp/d; sleep 600 & job=$!; (sleep 600 & echo $! >orphan); while :; do sleep 0.01; done & "
      "forker=$!");
  AwaitSleepers(2);
  for (const char* command :
       {"sleep 600", "while :; do :; done", "for ((;;)); do x=$(sleep 600); done", "sleep 600 | cat",
        "wait $job", "read x < <(sleep 600)",
        "f() { local mark=lost; while :; do sleep 600; done; }; mark=lost f >/dev/null 2>&1",
        "(trap '' TERM; sleep 600)", "trap '' INT; while :; do :; done",
        "(sleep 600 &); sleep 600 & sleep 600", "set -e; sleep 600",
        "set +e; sleep 600 & kill -STOP $!; wait $!", "trap 'while :; do :; done' USR1; kill -USR1 $$; :"}) {
    const RunResult result =
        Run("partial=1; echo before\n" + std::string(command) + "; touch after\ntouch after", kSoon);
    EXPECT_TRUE(result.timed_out) << command;
    EXPECT_EQ(result.exit_code, 124);
    EXPECT_EQ(result.error_output.text, "") << command;
    EXPECT_THAT(result.hints, ElementsAre(HasSubstr("execution timeout exceeded"))) << command;
    EXPECT_EQ(Output("echo $?"), "124\n");
    ExpectTheSameBash(command);
    EXPECT_EQ(Output("kill -0 $job $forker $(<orphan); grep -lsa '^sleep.600' /proc/*/cmdline | wc -l"),
              "2\n")
        << command;
  }
  EXPECT_FALSE(top_.Has("project/after"));
}

TEST_F(LiveSturdiness, ABashThatIgnoresTheTimeoutIsKilledButNotTheJobs) {
  Output("x=1; sleep 600 & job=$!");
  for (const char* command : {"trap '' RTMAX; while :; do :; done", "exec sleep 600"}) {
    // On a busy machine, the limit may come before bash has begun to ignore it.
    EXPECT_TRUE(Eventually([&] {
      const RunResult result = Run(command, kSoon);
      return result.timed_out && result.ended_shell;
    }));
    const RunResult next = Run("kill -0 $job && echo $x");
    EXPECT_EQ(next.output.text, "1\n");
    EXPECT_THAT(next.hints, ElementsAre(HasSubstr("restarted")));
  }
}

TEST_F(LiveSturdiness, ACallerThatIsBusyLongAfterTheTimeoutKeepsBashAndTheJobs) {
  Mark();
  Output("sleep 600 & job=$!");
  // Longer than bash has to leave a line, and than a sandbox has to answer.
  const auto dawdle = [](jail::Stream, std::string_view) {
    std::this_thread::sleep_for(kSoon + jail::kTimeToAnswer + kSoon);
  };
  EXPECT_TRUE(
      executor()
          .Run({.command = "echo go; sleep 600", .timeout = kSoon}, {.streams = {.on_output = dawdle}})
          .timed_out);
  ExpectTheSameBash("a slow callback");
  Output("kill -0 $job");
}

TEST_F(LiveSturdiness, ACommandThatEndsInTimeHasNotTimedOutThoughItsCallerIsBusy) {
  options_.stateful = false;
  const Milliseconds limit = 5 * kSoon;
  const auto dawdle = [&](jail::Stream, std::string_view) {
    std::this_thread::sleep_for(limit + jail::kTimeToAnswer + kSoon);
  };
  EXPECT_TRUE(Eventually([&] {
    return executor()
               .Run({.command = "echo go; sleep 0.1", .timeout = limit}, {.streams = {.on_output = dawdle}})
               .exit_code == 0;
  }));
}

TEST_F(LiveSturdiness, AStopAtAnyMomentLeavesNothingBehind) {
  Mark();
  for (int i = 0; i < 40; ++i) {
    const std::string command =
        std::array{"echo go; sleep 600", "echo go; sleep 600 | sleep 600", "echo go; x=$(sleep 600)",
                   "echo go; while :; do cat sub/a | cat >/dev/null; done"}[i % 4];
    CancellationToken stop;
    const auto pull = [&](jail::Stream, std::string_view) {
      std::this_thread::sleep_for(std::chrono::microseconds(i / 4 * 50));
      stop.Cancel(SIGINT);
    };
    EXPECT_EQ(
        executor().Run({.command = command}, {.streams = {.on_output = pull}, .cancel = &stop}).exit_code,
        130);
    EXPECT_EQ(Output("echo next"), "next\n") << command;
    EXPECT_EQ(Output("grep -lsa '^sleep.600' /proc/*/cmdline | wc -l; jobs"), "0\n") << command;
  }
  ExpectTheSameBash("the stops");
}

TEST_F(LiveSturdiness, ATimeoutEndsAProcessThatTriesToChangeItsTag) {
  for (const char* command : {"(ulimit -Sx 0; sleep 600)", "(ulimit -Sx 16777216; sleep 600) & sleep 600",
                              "ulimit -x 100; sleep 600"}) {
    EXPECT_TRUE(Run(command, kSoon).timed_out);
    EXPECT_EQ(Output("grep -lsa '^sleep.600' /proc/*/cmdline | wc -l"), "0\n") << command;
  }
}

TEST_F(LiveSturdiness, AStopEndsTheLineWithItsSignal) {
  Mark();
  // On a busy machine, the trap may not run within its grace period.
  EXPECT_TRUE(Eventually([&] {
    CancellationToken stop;
    const RunResult result = executor().Run(
        {.command = "(trap 'echo tidy >tidied; exit' INT; echo go; while :; do :; done); touch after"},
        {.streams = {.on_output = [&](jail::Stream, std::string_view) { stop.Cancel(SIGINT); }},
         .cancel = &stop});
    EXPECT_EQ(result.exit_code, 130);
    return top_.Has("project/tidied");
  }));
  ExpectTheSameBash("a stop");
  EXPECT_FALSE(top_.Has("project/after"));
}

}  // namespace
}  // namespace shell_execute
