// The limits of a live shell, and the check of what earlier calls have left in it.

#include <fcntl.h>

#include "tests/executor/live_shell_fixture.h"

namespace shell_execute {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

using LiveLimits = LiveShellFixture;
using LiveCheck = LiveShellFixture;

TEST_F(LiveLimits, InputPipelineAndDepthHoldWithAndWithoutState) {
  options_.policy.limits.max_input = 100;
  options_.policy.limits.max_pipeline = 3;
  options_.policy.limits.max_depth = 5;
  const std::string recurse = "f() { if (($1 > 1)); then f $(($1 - 1)); else echo bottom; fi; }; f ";
  for (const bool stateful : {true, false}) {
    options_.stateful = stateful;
    executor_.reset();
    Output(": " + std::string(98, 'x'));
    EXPECT_THAT(Run(": " + std::string(99, 'x')).refusal->message, HasSubstr("input too large"));
    EXPECT_EQ(Output("echo a | cat | cat"), "a\n");
    EXPECT_THAT(Run("echo $(echo a | cat | cat | cat)").refusal->message, HasSubstr("pipeline too long"));
    EXPECT_EQ(Output(recurse + "5"), "bottom\n");
    const RunResult deep = Run(recurse + "6");
    EXPECT_EQ(deep.exit_code, 1);
    EXPECT_THAT(deep.hints, ElementsAre(HasSubstr("maximum recursion depth exceeded")));
  }
}

TEST_F(LiveLimits, OneBackgroundJobTooManyIsEnded) {
  options_.policy.limits.max_bg_jobs = 2;
  Output("for i in 1 2 3 4; do true & true | true & wait; done; sleep 600 & first=$!; sleep 600 | cat &");
  AwaitSleepers(2);
  EXPECT_EQ(Output("cat sub/a | cat; echo $(cat sub/a)"), "text\ntext\n");
  EXPECT_EQ(Output("cat <(echo a) <(echo b); cat sub/a"), "a\nb\ntext\n");
  for (const char* command :
       {"sleep 600 &", "sleep 600 | sleep 600 & touch after", "while :; do sleep 600 & done"}) {
    const RunResult result = Run(command);
    EXPECT_EQ(result.exit_code, 1);
    EXPECT_THAT(result.hints, ElementsAre(HasSubstr("too many background jobs")));
    EXPECT_EQ(Output("echo next"), "next\n") << command;
    EXPECT_EQ(Output("grep -lsa '^sleep.600' /proc/*/cmdline | wc -l"), "2\n") << command;
  }
  EXPECT_FALSE(top_.Has("project/after"));
  Output("kill $first; wait $first; sleep 600 &");

  options_.stateful = false;
  executor_.reset();
  Output("true & true & wait; true & wait");
  EXPECT_THAT(Run("true & true & true &").refusal->message, HasSubstr("too many background jobs"));
}

TEST_F(LiveLimits, OutputFilesAndDescriptorsHaveStrandsWords) {
  options_.policy.limits.max_output = 10;
  options_.policy.limits.max_file_size = 1000;
  options_.policy.limits.max_fds = 16;
  options_.policy.limits.max_inodes = 20;
  EXPECT_EQ(Output("echo 123456789"), "123456789\n");
  const RunResult cut = Run("echo 1234567890");
  EXPECT_EQ(cut.output.full, "1234567890");
  EXPECT_THAT(cut.hints, ElementsAre(HasSubstr("output size limit exceeded")));

  Output("head -c 1000 /dev/zero >fits");
  EXPECT_THAT(Hints("head -c 1001 /dev/zero >large"), HasSubstr("file size limit exceeded"));
  EXPECT_THAT(Hints("printf %1001s >large"), HasSubstr("file size limit exceeded"));
  EXPECT_EQ(top_.Read("project/large").size(), 1000);
  EXPECT_THAT(Hints("for i in {1..99}; do : >/tmp/$i; done"), HasSubstr("inode limit exceeded"));
  EXPECT_THAT(Hints("for i in {1..20}; do exec {fd}<fits; done"),
              HasSubstr("too many open file descriptors"));
  EXPECT_EQ(Output("echo on"), "on\n");
}

TEST_F(LiveLimits, BackgroundJobsAreHeldToTheLimitsWhileNobodyCalls) {
  options_.policy.limits.processes = 20;
  OnHost("mkfifo alive");
  Output(
      "mark=(same bash); { until test -e go; do sleep 0.01; done; while :; do sleep 600 & done; } >alive "
      "2>&1 &");
  const UniqueFd alive(::open((top_ / "project/alive").c_str(), O_RDONLY | O_CLOEXEC));
  top_.Write("project/go", "");
  EXPECT_TRUE(ReadAll(alive.get(), 1 << 20).ok());  // It ends when the last writer has.
  RunResult told;
  EXPECT_TRUE(Eventually([&] { return !(told = Run("echo ${mark[*]}")).hints.empty(); }));
  EXPECT_EQ(told.output.text, "same bash\n");
  EXPECT_THAT(told.hints.front(), HasSubstr("limits.processes"));
}

TEST_F(LiveLimits, ALineThatPassesALimitIsEndedAlone) {
  options_.policy.limits.processes = 20;
  options_.policy.limits.memory = 64 << 20;
  Output("sleep 600 & job=$!");
  EXPECT_THAT(Hints("f() { f | f & sleep 600; }; f"), HasSubstr("limits.processes"));
  EXPECT_THAT(Hints("for i in 1 2 3 4; do { head -c 30M /dev/zero; sleep 600; } | tail -c 30M & done; wait"),
              HasSubstr("limits.memory"));
  EXPECT_EQ(Run("kill -0 $job").exit_code, 0);
}

TEST_F(LiveLimits, AnIdleShellWakesNobody) {
  Output("sleep 0.1 & wait");
  // The processes of the jail, seen from the host.
  const std::string name_space = Output("readlink /proc/self/ns/pid");
  const auto switches = [&] {
    std::string counts;
    for (const std::string& pid : ListSubfolders("/proc")) {
      const Result<std::string> status = ReadFile("/proc/" + pid + "/status", 1 << 16);
      if (!status.ok() || ReadLink("/proc/" + pid + "/ns/pid") != Trim(name_space)) continue;
      const std::string parent = status->substr(status->find("PPid:") + 6);
      counts += status->substr(status->find("voluntary_ctxt"));
      const std::string init = *ReadFile("/proc/" + std::to_string(std::stoi(parent)) + "/status", 1 << 16);
      counts += init.substr(init.find("voluntary_ctxt"));
    }
    return counts;
  };
  EXPECT_TRUE(Eventually([&] {
    const std::string before = switches();
    std::this_thread::sleep_for(Milliseconds(300));
    return !before.empty() && switches() == before;
  }));
}

TEST_F(LiveCheck, AFunctionPassesOnlyWhileItIsOne) {
  EXPECT_EQ(RefusalCode("curl"), "not-listed");
  Output("false && curl() { :; }; (curl() { :; }); :");
  EXPECT_EQ(RefusalCode("curl"), "not-listed");
  Output("curl() { cat sub/a; }");
  EXPECT_EQ(Output("curl"), "text\n");
  EXPECT_THAT(audited_.back().programs, ElementsAre("curl", "cat"));
  for (const char* command : {"command curl", "xargs curl", "unset -f curl; curl", "unset $x; curl"})
    EXPECT_EQ(RefusalCode(command), "not-listed") << command;
  Output("unset -f curl");
  EXPECT_EQ(RefusalCode("curl"), "not-listed");
}

TEST_F(LiveCheck, AFunctionIsRefusedOnceItsHelperIsGone) {
  Output("curl() { echo mine; }; get() { curl; }; forget() { unset -f helper; }");
  Output("helper() { :; }");
  EXPECT_EQ(Output("get"), "mine\n");
  EXPECT_EQ(RefusalCode("unset -f curl; get"), "not-listed");
  EXPECT_EQ(RefusalCode("forget; helper"), "not-listed");
  Output("unset -f curl");
  EXPECT_EQ(RefusalCode("get"), "not-listed");
  EXPECT_EQ(Output("get() { echo anew; }; get"), "anew\n");

  Output("curl() { :; }; fixed() { curl; }; readonly -f fixed");
  Output("unset -f curl");
  EXPECT_EQ(RefusalCode("fixed() { :; }; fixed"), "not-listed");
}

TEST_F(LiveCheck, TrapsAndTheNotFoundHandlerAreCheckedWithEveryLine) {
  Allow({"source"});
  Output("curl() { echo mine; }; trap curl ERR");
  EXPECT_EQ(Run("false").output.text, "mine\n");
  EXPECT_EQ(RefusalCode("unset -f curl"), "not-listed");
  Output("trap - ERR");
  Output("command_not_found_handle() { curl; }");
  EXPECT_EQ(RefusalCode("unset -f curl"), "not-listed");

  top_.Write("project/hooks", "trap 'eval $x' ERR");
  EXPECT_THAT(Hints("source ./hooks"), HasSubstr("were removed"));
  EXPECT_EQ(Output("trap; declare -F"), "declare -f curl\n");
}

TEST_F(LiveCheck, AFunctionThatUnsetsItselfCanBeCalledOnce) {
  Output("curl() { echo mine; unset -f curl; }");
  for (const char* command : {"curl; curl", "for i in 1 2; do curl; done", "f() { curl; }; f; f"})
    EXPECT_EQ(RefusalCode(command), "not-listed") << command;
  EXPECT_EQ(Output("curl && echo next"), "mine\nnext\n");
  EXPECT_EQ(RefusalCode("curl"), "not-listed");
}

TEST_F(LiveCheck, ALineCannotHideAProgramByChangingAFunctionsAttributes) {
  Allow({"bash"});
  Output("curl() { echo mine; }; get() { curl; }; export -f curl");
  EXPECT_EQ(Output("bash -c curl"), "mine\n");
  for (const char* command : {"export -fn curl; bash -c curl", "declare -f +x curl; bash -c curl"})
    EXPECT_EQ(RefusalCode(command), "not-listed") << command;
  Output("unset -f curl; freeze() { declare -rf get; }");
  for (const char* command : {"readonly -f get; get() { :; }; get", "freeze; get() { :; }; get"})
    EXPECT_EQ(RefusalCode(command), "not-listed") << command;
  Output("get() { :; }; get");
}

TEST_F(LiveCheck, NoOptionMakesBashReadALineDifferently) {
  const std::string two_readings = R"(echo "${x:-'}"; curl; echo "'}")";
  Output(two_readings);
  EXPECT_EQ(RefusalCode("set -o posix\n" + two_readings), "syntax");
  Output("option=pos; set -o ${option}ix");
  EXPECT_EQ(RefusalCode(two_readings), "syntax");
  Output("set +o posix");
  Output(two_readings);

  for (const char* command : {"set -k", "set -o errexit -uk", "set -o keyword", "shopt -so keyword",
                              "shopt -s compat42", "BASH_COMPAT=42"})
    EXPECT_EQ(RefusalCode(command), "computed-name") << command;
  Output("set -- -k keyword; set +k; shopt -u compat42; set $1");
  EXPECT_EQ(Output("echo a=1"), "a=1\n");
}

TEST_F(LiveCheck, AnEarlierExtglobIsKnown) {
  Output("!(false)");
  Output("shopt -s extglob");
  EXPECT_EQ(RefusalCode("!(false)"), "syntax");
}

TEST_F(LiveCheck, FunctionsOfEveryShapeCanBeCalledLater) {
  for (const char* body :
       {"{ cat <<E | tr a b\na $1\nE\n}", "( cd sub && cat a )",
        "{ case $1 in a|b) echo 1 ;; *) echo 2 ;& c) :; esac; }",
        "{ if cat <<'E'; then echo $'\\t\\''; fi\n$(x)\nE\n}", "{ cat <<A && cat <<B\na\nA\nb\nB\n}",
        "{ for ((i = 0; i < 2; i++)); do [[ $i =~ ^(0|1)$ ]] && echo \"`echo $i`\"; done; } 2>&1",
        "{ local -a l=(1 '2 3'); while read -r x; do echo ${x//a/b} \"${l[@]}\"; done < <(echo a) |& cat; }",
        "{ x=$(cat <<E\na\nE\n); g() { echo $x; }; g & wait; }"}) {
    const std::string at_once = Output("f() " + std::string(body) + "\nf z");
    EXPECT_EQ(Output("f z"), at_once) << body;
    Run("exit");
    EXPECT_EQ(Run("f z").output.text, at_once) << body;
  }
}

}  // namespace
}  // namespace shell_execute
