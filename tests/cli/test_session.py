"""Named shells from the command line."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from waiting import PATIENCE

FIXTURES = Path(__file__).parent / "fixtures"


def work(user, text, *arguments, **options):
    return user.call("shell", "--yes", "--session", "s", *arguments, stdin=text, **options)


def hold(user, text):
    """A process that has run `text` in the session, and is still there."""
    process = user.start("shell", "--yes", "--session", "s", "--copy")
    process.stdin.write(f"{text}\necho ready\n".encode())
    process.stdin.flush()
    assert process.stdout.readline() == b"ready\n"
    return process


def await_no_call(process):
    """A stop during a call would end the script. A refusal is reported only once its call is over."""
    process.stdin.write(b"no-such-program\n")
    process.stdin.flush()
    assert any(b"no-such-program" in line for line in process.stderr)


@pytest.fixture
def changed(user):
    (user.workspace / "sub").mkdir()
    (user.workspace / "sub/a").write_text("old\n")
    assert work(user, "echo new > sub/a; echo b > b", "--copy").returncode == 0


def test_everything_survives_kill_9(user):
    process = hold(user, "mkdir d; cd d; echo copy > f; echo home > ~/g; export A=$'1\\xff\\n'; b=2")
    process.kill()
    process.wait()
    ran = work(user, 'cat f ~/g; pwd; echo "$A$b"; echo ${A@a}-${b@a}')
    assert ran.stdout == f"copy\nhome\n{user.workspace}/d\n1\udcff\n2\nx-\n"
    assert os.listdir(user.workspace) == []
    assert (user.state / "sessions").stat().st_mode & 0o777 == 0o700


def test_a_second_user_is_told_who_has_it_and_may_look(user):
    holder = hold(user, "echo new > a")
    ran = work(user, "touch b")
    assert ran.returncode == 125
    assert f"process {holder.pid} (shell-execute)" in ran.stderr
    assert "session stop s" in ran.stderr
    for line in ["apply s --yes", "discard s", "delete s --yes", "snapshot s --output s.zip"]:
        ran = user.call("session", *line.split())
        assert (ran.returncode, "is in use" in ran.stderr) == (1, True)
    assert user.json("session", "diff", "s")["added"] == [f"{user.workspace}/a"]
    [listed] = user.json("session", "list")["sessions"]
    assert (listed["running"], listed["pid"]) == (True, holder.pid)
    assert listed["copies"] == [{"name": "workspace", "source": str(user.workspace)}]
    assert f"running ({holder.pid})" in user.call("session", "list").stdout

    await_no_call(holder)
    assert user.call("session", "stop", "s").returncode == 0
    assert work(user, "x=second").returncode == 0
    assert holder.communicate(b"echo $x", timeout=30)[0] == b"second\n"


def test_a_session_keeps_no_grant(user):
    policy = user.policy('[commands]\nallow = ["env"]\n[env]\nGIVEN = "by-policy"')
    assert "GIVEN=by-policy" in work(user, "env", "--policy", policy).stdout
    assert work(user, "echo [$GIVEN]\nenv").returncode == 126
    assert "by-policy" not in (user.state / "sessions/s/session.json").read_text()
    assert work(user, 'echo "[$GIVEN]"').stdout == "[]\n"


def test_another_project_is_not_mixed_in(user, changed):
    other = user.folder / "other"
    other.mkdir()
    for ran in [
        work(user, "touch c", cwd=other),
        user.call("session", "apply", "s", "--yes", "--cwd", str(other)),
    ]:
        assert ran.returncode != 0
        assert f'holds a copy of "{user.workspace}"' in ran.stderr
    assert os.listdir(other) == []


def test_a_failed_start_leaves_no_session(user):
    assert work(user, "true", "--copy", "--cwd", "/etc").returncode == 2
    assert user.json("session", "list") == {"sessions": []}


def test_a_piped_diff_is_a_patch(user, changed):
    patch = user.call("session", "diff", "s", cwd="/").stdout
    subprocess.run(["git", "init", "-q"], cwd=user.workspace, check=True)
    subprocess.run(["git", "apply"], input=patch.encode(), cwd=user.workspace, check=True)
    assert (user.workspace / "sub/a").read_text() == "new\n"


def test_a_patch_for_a_subfolder_of_a_repository_says_how_it_applies(user, changed):
    subprocess.run(["git", "init", "-q"], cwd=user.folder, check=True)
    ran = user.call("session", "diff", "s", cwd="/")
    folder, command = re.search("run in (.*): (git .*)", ran.stderr).groups()
    subprocess.run(command.split(), input=ran.stdout.encode(), cwd=folder, check=True)
    assert (user.workspace / "sub/a").read_text() == "new\n"
    subprocess.run(["git", "init", "-q"], cwd=user.workspace, check=True)
    assert user.call("session", "diff", "s").stderr == ""


def test_a_shell_stays_on_a_copy_when_its_session_is_deleted(user, changed):
    process = user.start("shell", "--yes", "--session", "s")
    await_no_call(process)
    assert user.call("session", "stop", "s").returncode == 0
    assert user.call("session", "delete", "s", "--yes").returncode == 0
    process.communicate(b"echo later > sub/a", timeout=PATIENCE)
    assert (user.workspace / "sub/a").read_text() == "old\n"
    assert "+later" in user.call("session", "diff", "s").stdout


def keep_unnamed(user, limit):
    """The name of a new unnamed session with a little over 1 MiB of changes."""
    policy = user.policy(f'[undo]\nmax_size = "{limit}"')
    line = "printf '%1100000s' x > $RANDOM$RANDOM"
    ran = user.call("shell", "--yes", "--copy", "--policy", policy, stdin=line)
    return re.search(r'kept as the session "(unnamed-\w+)"', ran.stderr)[1]


def names(user):
    return {one["name"] for one in user.json("session", "list")["sessions"]}


def test_a_session_with_no_changes_left_makes_room_first(user):
    unapplied, applied = keep_unnamed(user, "3MiB"), keep_unnamed(user, "3MiB")
    assert user.call("session", "apply", applied, "--yes").returncode == 0
    [made] = user.workspace.iterdir()
    made.unlink()
    newest = keep_unnamed(user, "3MiB")
    assert names(user) == {unapplied, newest}


def test_kept_work_is_judged_by_its_own_size_limit(user):
    roomy, tight = keep_unnamed(user, "1GiB"), keep_unnamed(user, "2MiB")
    assert names(user) == {roomy, tight}
    newest = keep_unnamed(user, "1GiB")
    assert names(user) == {roomy, newest}


def test_a_diff_outlives_the_project(user, changed):
    shutil.rmtree(user.workspace)
    assert "+new" in user.call("session", "diff", "s", cwd="/").stdout


def test_apply_shows_and_asks(user, changed):
    assert user.call("session", "apply", "s").returncode == 1
    for answer, text in [("n", "old\n"), ("y", "new\n")]:
        terminal = user.at_terminal("session", "apply", "s")
        assert "+new" in terminal.read_until("[y/N] ")
        terminal.type(answer + "\n")
        assert terminal.finish().returncode == 0
        assert (user.workspace / "sub/a").read_text() == text
    assert user.audited()[-1]["command"].startswith("apply")


def test_chosen_paths(user, changed):
    assert user.call("session", "apply", "s", "a", "--yes", cwd=user.workspace / "sub").returncode == 0
    assert (user.workspace / "sub/a").read_text() == "new\n"
    assert os.listdir(user.workspace) == ["sub"]
    work(user, "touch c d")
    assert user.call("session", "discard", "s", "b", "c", cwd="/").returncode == 0
    assert user.json("session", "diff", "s")["added"] == [f"{user.workspace}/d"]


def test_apply_spares_what_the_shell_s_policy_protected_and_what_changed_on_the_host(user, changed):
    policy = user.policy('[workspace]\nprotect = ["Makefile"]')
    work(user, "echo x > Makefile", "--policy", policy)
    (user.workspace / "sub/a").write_text("mine\n")
    ran = user.call("session", "apply", "s", "--yes")
    assert (ran.returncode, "protected" in ran.stderr) == (1, True)
    assert sorted(os.listdir(user.workspace)) == ["b", "sub"]
    assert (user.workspace / "sub/a").read_text() == "mine\n"


def test_a_bind_is_applied_without_its_policy(user):
    data = user.folder / "data"
    data.mkdir()
    bind = f'[[bind]]\nsource = "{data}"\ndestination = "/data"\nmode = '
    work(user, "echo x > /data/a", "--policy", user.policy(bind + '"copy"'))
    ran = work(user, "touch /data/b", "--policy", user.policy(bind + '"direct"'))
    assert (ran.returncode, os.listdir(data)) == (2, [])
    assert user.call("session", "apply", "s", "--yes").returncode == 0
    assert os.listdir(data) == ["a"]


def test_delete_asks_only_about_unapplied_changes(user, changed):
    assert "--yes" in user.call("session", "delete", "s").stderr
    terminal = user.at_terminal("session", "delete", "s")
    assert "2 paths" in terminal.read_until("[y/N] ")
    terminal.type("\n")
    assert terminal.finish().returncode == 0
    assert user.call("session", "discard", "s").returncode == 0
    assert user.call("session", "delete", "s").returncode == 0
    assert [path.name for path in (user.state / "sessions").rglob("*")] == [".run"]
    ran = user.call("session", "diff", "s")
    assert (ran.returncode, "no session named" in ran.stderr) == (1, True)


def test_the_first_format_opens(user):
    (user.state / "sessions/s").mkdir(parents=True)
    shutil.copy(FIXTURES / "session-v1.json", user.state / "sessions/s/session.json")
    assert user.json("session", "list")["sessions"][0]["workspace"] == "/home/ada/demo"
    ran = work(user, 'echo "$MODE $raw"')
    assert ran.stdout == "debug a\udcff\n"
    assert "last used in /home/ada/demo" in ran.stderr


@pytest.mark.parametrize(
    ("text", "message"), [('{"v": 2}', "newer"), ("{", "damaged"), ("[" * 9999, "damaged")]
)
def test_a_record_that_cannot_be_read_is_left_alone(user, text, message):
    record = user.state / "sessions/s/session.json"
    record.parent.mkdir(parents=True)
    record.write_text(text)
    assert message in work(user, "x=1").stderr
    assert message in user.json("session", "list")["sessions"][0]["error"]
    assert record.read_text() == text
