#include <fcntl.h>
#include <grp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "base/text.h"
#include "tests/copies/copy_fixture.h"

namespace shell_execute::copies {
namespace {

using Discarding = CopyTest;

class Applying : public CopyTest {
 protected:
  // Applies in a child, which is held just before each call that changes a name. `at_step` gets the number of
  // that call, and has the child killed by returning false. Gives the number of such calls.
  int ApplyInSteps(const std::function<bool(int)>& at_step) {
    const pid_t child = ::fork();
    if (child == 0) {
      ::ptrace(PTRACE_TRACEME, 0, nullptr, nullptr);
      ::raise(SIGSTOP);
      ::_exit(set_->Apply({}, {}).ok() ? 0 : 1);
    }
    constexpr uint64_t kNaming[] = {SYS_renameat2, SYS_renameat,  SYS_unlinkat,
                                    SYS_mkdirat,   SYS_symlinkat, SYS_ftruncate};
    int steps = 0;
    int status = 0;
    ::waitpid(child, &status, 0);
    ::ptrace(PTRACE_SETOPTIONS, child, nullptr,
             PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
    for (pid_t thread = child; thread != child || WIFSTOPPED(status);
         thread = ::waitpid(-1, &status, __WALL)) {
      __ptrace_syscall_info call{};
      ::ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call);
      if (call.op == PTRACE_SYSCALL_INFO_ENTRY && Contains(kNaming, call.entry.nr) && !at_step(steps++)) {
        ::kill(child, SIGKILL);
      } else {
        ::ptrace(PTRACE_SYSCALL, thread, nullptr, nullptr);
      }
    }
    return steps;
  }

  void StartOver(const std::string& on_host, const std::string& in_copy) {
    ShellIn(top_.path(), "rm -rf host copies; mkdir host; cd host\n" + on_host);
    Open();
    InCopy(in_copy);
  }
};

TEST_F(Applying, ChosenPathsLeaveTheDiff) {
  StartOver("mkdir d; echo 1 | tee d/a d/b d2 same", "echo 2 | tee d/a d2 new; rm d/b");
  for (const char* unknown : {"/w/typo", "/w/../etc", "/w/.git/config", "d2", ""}) {
    EXPECT_THAT(Failure(set_->Apply({Paths{"/w/new", unknown}}, {})), HasSubstr("name it as the diff does"));
    EXPECT_FALSE(set_->Discard(Paths{"/w/new", unknown}).ok());
  }
  EXPECT_THAT(Apply({Paths{}}).applied, IsEmpty());
  EXPECT_THAT(Apply({Paths{"/w/d/", "/w/same"}}).applied, ElementsAre("/w/d/a", "/w/d/b"));
  EXPECT_EQ(OnHost("grep -r . | sort"), "d/a:2\nd2:1\nsame:1\n");
  InCopy("echo 3 >d/a");
  EXPECT_THAT(Changes().patch, HasSubstr("-2\n+3\n"));
  EXPECT_THAT(Apply().applied, ElementsAre("/w/d/a", "/w/d2", "/w/new"));
}

TEST_F(Applying, WhatTheHostChangedStays) {
  StartOver("mkdir d; echo 1 | tee changed deleted gone mode touched agreed d/f",
            "echo 2 | tee changed gone mode touched agreed added; rm -r deleted d");
  OnHost("echo 3 | tee changed deleted added d/new; rm gone; chmod +x mode; touch touched; echo 2 >agreed");
  const Applied outcome = Apply();
  EXPECT_THAT(outcome.applied, ElementsAre("/w/agreed", "/w/touched"));
  EXPECT_THAT(Reasons(outcome.skipped),
              ElementsAre("/w/added conflict", "/w/changed conflict", "/w/d/f held", "/w/deleted conflict",
                          "/w/gone conflict", "/w/mode conflict"));
  EXPECT_EQ(OnHost("grep -r . | sort"),
            "added:3\nagreed:2\nchanged:3\nd/f:1\nd/new:3\ndeleted:3\nmode:1\ntouched:2\n");
  EXPECT_THAT(Changes().changed, ElementsAre("/w/changed", "/w/gone", "/w/mode"));
}

TEST_F(Applying, NoContentLeavesTheHostUnlessItsNewHomeArrives) {
  // In each, the host then writes the second path, and must end with all the content that it had.
  const std::pair<const char*, std::string> moves[] = {{"mv a c", "c"},
                                                       {"mv d e", "e"},
                                                       {"gzip <a >c; rm a", "c"},
                                                       {"mv b c; mv a b; mv d/f a", "c"},
                                                       {"mv a t; mv b a; mv t b", "b"},
                                                       {"mv d/f t; rmdir d; mv t d", "d/new"},
                                                       {"mv d/f c; rmdir d; mv a d", "c"},
                                                       {"mv a c; mkdir a; echo x >a/x", "c"}};
  for (const auto& [move, taken] : moves) {
    SCOPED_TRACE(move);
    StartOver("mkdir d; for f in a b d/f; do echo was $f >$f; done", move);
    OnHost("echo host >" + taken);
    const std::string before = OnHost("grep -rh . | sort -u");
    EXPECT_THAT(Apply().skipped, testing::Not(IsEmpty()));
    EXPECT_EQ(OnHost("grep -rhvx x | sort -u"), before);
    EXPECT_EQ(OnHost("find . -name '.shell-*'"), "");
  }
}

TEST_F(Applying, AChosenDeletionWaitsOnlyForItsOwnContent) {
  StartOver("mkdir d; seq 100 >edited; seq 200 300 >split; echo 1 >d/named; echo other >gone",
            "mv d e; echo 2 >e/named; sed 1,50s/$/x/ edited >renamed; split -l 10 split part; rm edited "
            "split gone");
  const Applied outcome = Apply({Paths{"/w/d", "/w/edited", "/w/gone", "/w/split"}});
  EXPECT_THAT(outcome.applied, ElementsAre("/w/gone"));
  EXPECT_THAT(Reasons(outcome.skipped), ElementsAre("/w/d/named held", "/w/edited held", "/w/split held"));
  EXPECT_THAT(outcome.skipped[1].message, HasSubstr("moved to \"/w/renamed\""));
  Value(set_->Discard(Paths{"/w/renamed"}));
  EXPECT_THAT(Apply({Paths{"/w/edited"}}).applied, ElementsAre("/w/edited"));
}

TEST_F(Applying, ContentThatTheHostLostAfterAnApplyIsNotApplied) {
  for (const char* undo : {"rm c", "echo other >c"}) {
    for (const char* later : {"rm a", "echo new >a"}) {
      SCOPED_TRACE(std::string(undo) + "; " + later);
      StartOver("seq 50 >a", "cp a c");
      Apply();
      OnHost(undo);
      const std::string before = OnHost("grep -r . | sort");
      Open();
      InCopy(later);
      const Applied outcome = Apply();
      ASSERT_THAT(Reasons(outcome.skipped), ElementsAre("/w/a held"));
      EXPECT_THAT(outcome.skipped[0].message, HasSubstr("\"/w/c\", which was undone or changed"));
      EXPECT_EQ(OnHost("grep -r . | sort"), before);
      OnHost("seq 60 >c");
      EXPECT_THAT(Apply().applied, ElementsAre("/w/a"));
    }
  }
}

TEST_F(Applying, OtherLossesOnTheHostHoldNothingBack) {
  StartOver("seq 50 | tee a twin", "cp a c; cp a edited; echo other >unrelated");
  Apply();
  OnHost("rm c twin unrelated; echo more >>edited");
  InCopy("rm a c");
  EXPECT_THAT(Apply().applied, ElementsAre("/w/a", "/w/c"));
  EXPECT_EQ(OnHost("ls"), "edited\n");
}

TEST_F(Applying, AnnouncesOnlyWhatItChanges) {
  StartOver("mkdir was-folder; echo 1 | tee changed conflict agreed held was-folder/f",
            "mkdir d; rm -r held was-folder; echo 2 | tee changed conflict agreed d/new was-folder");
  OnHost("rm -r was-folder; echo 3 | tee conflict was-folder; echo 2 >agreed");
  Paths announced;
  const auto note = [&](const std::string& path) {
    std::string name(RelativeTo(path, host_));
    if (const size_t at = name.find(".shell-execute-apply-"); at != std::string::npos)
      name.replace(at, name.rfind('.') - at, "*");
    announced.push_back(name + (StatOf(path) ? " exists" : " is new"));
    return Ok();
  };
  EXPECT_THAT(Reasons(Value(set_->Apply({}, {}, {}, "", note)).skipped),
              ElementsAre("/w/conflict conflict", "/w/held held", "/w/was-folder conflict"));
  // The last is the attempt to remove the new folder, in case it has stayed empty.
  EXPECT_THAT(announced, ElementsAre("changed exists", "*.draft is new", "*.aside is new", "d is new",
                                     "d/new is new", "d/*.draft is new", "d exists"));
}

TEST_F(Applying, AReviewedMoveIsNeverHalfApplied) {
  for (const char* later : {"echo more >>c", "rm c"}) {
    StartOver("echo 1 >a", "mv a c");
    const Diff reviewed = Changes();
    InCopy(later);
    EXPECT_THAT(Reasons(Apply({.reviewed = &reviewed}).skipped), ElementsAre("/w/a held", "/w/c stale"));
    EXPECT_EQ(OnHost("grep -r ."), "a:1\n");
  }
}

TEST_F(Applying, AKilledApplyDoesNotHalveAMove) {
  for (int last = 0, steps = 1; steps > last - 1; ++last) {
    SCOPED_TRACE(last);
    StartOver("echo 1 >a; echo 2 >b", "mv b c; mv a b");
    OnHost("echo host >c");
    steps = ApplyInSteps([&](int step) { return step < last; });
    Open();
    Apply();
    ASSERT_EQ(OnHost("grep -r . | sort"), "a:1\nb:2\nc:host\n");
  }
}

TEST_F(Applying, OnlyTheReviewedRefs) {
  const std::string commit = "git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m m";
  StartOver("git init -q -b main; " + commit, commit);
  const Diff reviewed = Changes();
  InCopy(commit);
  EXPECT_THAT(Reasons(Value(set_->Apply({.reviewed = &reviewed}, {}, {}, "/usr/bin/git")).skipped),
              ElementsAre("/w/.git stale"));
  EXPECT_THAT(Apply().skipped[0].message, HasSubstr("git is needed"));
  EXPECT_THAT(Reasons(Value(set_->Apply({}, {host_ + "/.git"}, {}, "/usr/bin/git")).skipped),
              ElementsAre("/w/.git protected"));
  const Diff again = Changes();
  const Applied outcome = Value(set_->Apply({.reviewed = &again}, {}, {}, "/usr/bin/git"));
  ASSERT_EQ(outcome.refs.size(), 1);
  EXPECT_EQ(OnHost("git rev-list --count main; git rev-list --count " + outcome.refs[0].ref), "1\n3\n");
}

TEST_F(Applying, AFileThatIsOpenForWritingWaits) {
  StartOver("echo 1 >log", "echo 2 >log");
  UniqueFd writer(::open((host_ + "/log").c_str(), O_WRONLY | O_APPEND));
  EXPECT_THAT(Reasons(Apply().skipped), ElementsAre("/w/log conflict"));
  writer.Reset();
  EXPECT_THAT(Apply().applied, ElementsAre("/w/log"));
}

TEST_F(Applying, FollowsNoLinkOnTheHost) {
  StartOver("mkdir d; echo 1 | tee f d/f d/gone", "echo 2 | tee f d/f d/new added; rm d/gone");
  OnHost("mkdir ../out; mv d f ../out; ln -s ../out/d ../out/f ../out/added .");
  EXPECT_THAT(Reasons(Apply().skipped),
              ElementsAre("/w/added link", "/w/d/f link", "/w/d/gone link", "/w/d/new link", "/w/f link"));
  EXPECT_EQ(OnHost("cd ../out; grep -r . | sort"), "d/f:1\nd/gone:1\nf:1\n");
  OnHost("rm d f added; mv ../out/* .; mv ../host ../real; ln -s real ../host");
  EXPECT_THAT(Failure(set_->Apply({}, {})), HasSubstr("a symbolic link has taken its place"));
  ShellIn(top_.path(), "rm host; mv real host");
  EXPECT_EQ(Apply().applied.size(), 5);
}

TEST_F(Applying, WritesNoProtectedFile) {
  StartOver("mkdir hooks; echo 1 | tee policy hooks/old",
            "echo 2 | tee policy hooks/new FUTURE free; rm hooks/old; ln -s . conf");
  const Applied outcome =
      Apply({}, {host_ + "/policy", host_ + "/hooks", host_ + "/future", host_ + "/conf/free"});
  EXPECT_THAT(Reasons(outcome.skipped),
              ElementsAre("/w/FUTURE protected", "/w/conf protected", "/w/hooks/new protected",
                          "/w/hooks/old protected", "/w/policy protected"));
  EXPECT_EQ(OnHost("grep -r . | sort"), "free:2\nhooks/old:1\npolicy:1\n");
  EXPECT_EQ(Apply().applied.size(), 5);
}

TEST_F(Applying, OnlyWhatWasReviewed) {
  StartOver("echo 1 >f", "echo 2 | tee seen edited mode undone; truncate -s 20M large");
  const Diff reviewed = Changes();
  InCopy("echo 3 | tee edited unseen; chmod +x mode; rm undone f; echo x | dd of=large conv=notrunc");
  const Applied outcome = Apply({.reviewed = &reviewed});
  EXPECT_THAT(Reasons(outcome.skipped), ElementsAre("/w/edited stale", "/w/f stale", "/w/large stale",
                                                    "/w/mode stale", "/w/undone stale", "/w/unseen stale"));
  EXPECT_EQ(OnHost("ls"), "f\nseen\n");
}

TEST_F(Applying, OneReviewInSeveralSteps) {
  StartOver("mkdir d; echo 1 | tee f d/gone",
            "echo 2 | tee f new later; rm -r d; ln -s f link; truncate -s 20M large");
  const Diff reviewed = Changes();
  const Paths first = {"/w/d/gone", "/w/f", "/w/large", "/w/link", "/w/new"};
  EXPECT_EQ(Apply({first, &reviewed}).applied, first);
  const Applied rest = Apply({.reviewed = &reviewed});
  EXPECT_THAT(rest.applied, ElementsAre("/w/later"));
  EXPECT_THAT(Reasons(rest.skipped), IsEmpty());
  InCopy("echo 3 >f");
  EXPECT_THAT(Reasons(Apply({first, &reviewed}).skipped), ElementsAre("/w/f stale"));
}

TEST_F(Applying, KeepsTheRestOfTheMode) {
  StartOver(
      "touch private runs stops; chmod 600 private; chmod 640 runs; chmod 775 stops",
      "echo 2 >private; chmod 666 private; chmod 777 runs; chmod 644 stops; mkdir -m700 d; touch d/key wide\n"
      "chmod 600 d/key; chmod 6777 wide");
  Apply();
  EXPECT_EQ(OnHost("stat -c '%n %a' * d/*"),
            "d 700\nprivate 600\nruns 750\nstops 664\nwide 755\nd/key 600\n");
}

TEST_F(Applying, RootWritesOnlyWhereTheUserCould) {
  NEEDS(::geteuid() == 0, "root");
  options_.uid = options_.gid = kSomeone;
  StartOver(
      "mkdir roots; echo 1 | tee own shared sealed roots/f; chown 54321:7 . own; chown 8:9 shared; chmod 666 "
      "shared",
      "mkdir d; echo 2 | tee own shared sealed roots/new d/new; rm roots/f; chown -R 54321 .");
  EXPECT_THAT(Reasons(Apply().skipped),
              ElementsAre("/w/roots/f held", "/w/roots/new failed", "/w/sealed failed"));
  EXPECT_EQ(OnHost("stat -c '%n %u:%g' d d/new own shared; grep -r . | sort"),
            "d 54321:54321\nd/new 54321:54321\nown 54321:7\nshared "
            "8:9\nd/new:2\nown:2\nroots/f:1\nsealed:1\nshared:2\n");
}

TEST_F(Applying, KilledAtAnyStepItIsFinishedByTheNext) {
  for (int last = 0, steps = 1; steps > last - 1; ++last) {
    SCOPED_TRACE(last);
    StartOver("mkdir d l; echo old | tee changed deleted turns d/f l/f",
              "rm -r deleted turns d l; mkdir turns; ln -s turns l; echo new | tee changed turns/f d");
    steps = ApplyInSteps([&](int step) { return step < last; });
    EXPECT_THAT(top_.Read("host/changed"), testing::AnyOf("old\n", "new\n"));
    Open();
    ASSERT_THAT(Reasons(Apply().skipped), IsEmpty());
    ASSERT_EQ(OnHost("find . | sort; grep -r . | sort"), InCopy("find . | sort; grep -r . | sort"));
    ASSERT_TRUE(Changes().empty());
    ASSERT_GT(steps, std::min(last - 1, 15));
  }
}

TEST_F(Applying, AWriteOnTheHostAtAnyStepSurvivesEvenAKill) {
  for (const char* change : {"echo copy >f", "rm f"}) {
    for (const int steps_to_live : {1, 2, 3, 100}) {
      for (int when = 0, steps = 1; when < steps; ++when) {
        SCOPED_TRACE(std::string(change) + " " + std::to_string(when) + " " + std::to_string(steps_to_live));
        StartOver("echo old >f", change);
        steps = ApplyInSteps([&](int step) {
          if (step == when) top_.Write("host/f", "host\n");
          return step < when + steps_to_live;
        });
        Open();
        Apply();
        ASSERT_EQ(OnHost("grep -r ."), "f:host\n");
      }
    }
  }
}

TEST_F(Applying, ASingleFile) {
  OnHost("echo 1 >f");
  options_.wanted[0].source = host_ + "/f";
  Open();
  const ino_t inode = StatOf(Tree())->st_ino;
  ShellIn(ParentOf(Tree()), "echo 2 | tee file stowaway");
  EXPECT_THAT(Apply().applied, ElementsAre("/w"));
  ShellIn(ParentOf(Tree()), "echo longer >file; chmod 0 file");
  Value(set_->Discard(Paths{"/w"}));
  EXPECT_EQ(OnHost("grep -r .; cat " + Tree()), "f:2\n2\n");
  EXPECT_EQ(StatOf(Tree())->st_ino, inode);
}

TEST_F(Discarding, RestoresEverythingInPlace) {
  OnHost("mkdir -p d/e empty sealed; echo 1 | tee f d/e/f sealed/f; ln -s f link; chmod 555 sealed");
  Open();
  const ino_t inode = StatOf(Tree())->st_ino;
  InCopy(
      "rm -r d empty link; ln f d; echo 2 | tee f sealed/f; mkdir -p link new/.git/x; mkfifo fifo; chmod 0 "
      "new sealed .");
  Value(set_->Discard({}));
  const std::string list =
      "find . -printf '%p %y %m %l\\n' -type f -printf '%p %T@\\n' | sort; grep -r . | sort";
  EXPECT_EQ(InCopy(list), OnHost(list));
  EXPECT_EQ(StatOf(Tree())->st_ino, inode);
}

TEST_F(Discarding, ChosenPathsAlone) {
  OnHost("mkdir d; echo 1 | tee f g d/a d/b");
  Open();
  InCopy("rm -r d; mkdir n; echo 2 | tee f g n/a n/b");
  Value(set_->Discard(Paths{"/w/f", "/w/d/a", "/w/n/a"}));
  EXPECT_EQ(InCopy("grep -r . | sort"), "d/a:1\nf:1\ng:2\nn/b:2\n");
}

TEST_F(Discarding, LeavesMountPoints) {
  options_.covered = {"/w/new/mounted"};
  Open();
  InCopy("mkdir new; touch new/mounted new/f");
  EXPECT_THAT(Changes().added, ElementsAre("/w/new/f"));
  Value(set_->Discard({}));
  EXPECT_EQ(InCopy("ls new"), "mounted\n");
}

TEST_F(Discarding, WhatAnOrdinaryUserCannotReadIsNotTakenForDeleted) {
  OnHost("mkdir d; echo 1 | tee d/f g");
  if (::geteuid() == 0) {
    ShellIn(top_.path(), "chown -R 54321:54321 .");
    options_.uid = options_.gid = kSomeone;
  }
  const auto as_user = [&] {
    if (::geteuid() == 0 && (::setgid(kSomeone) != 0 || ::setuid(kSomeone) != 0)) ::_exit(1);
    Open();
    InCopy("chmod 0 d g");
    std::string seen = Join(Reasons(Changes().omitted), ",") + ";" + Join(Reasons(Apply().skipped), ",");
    Value(set_->Discard({}));
    std::fputs((seen + ";" + InCopy("cat d/f g")).c_str(), stderr);
    ::_exit(0);
  };
  EXPECT_EXIT(as_user(), testing::ExitedWithCode(0),
              "/w/d unreadable,/w/g unreadable;/w/d failed,/w/g failed;1\n1\n");
  EXPECT_EQ(OnHost("cat d/f g"), "1\n1\n");
}

}  // namespace
}  // namespace shell_execute::copies
