"""What real commands change is listed, shown and taken back."""

import json
import os
import stat
import zipfile
from pathlib import Path

import pytest
from waiting import doubling, enter

COMMITTED = "repo; echo old > a; git add .; git commit -qm one"
TIERS = pytest.mark.parametrize("tier", [(), ("--isolation", "landlock")], ids=["jail", "landlock"])


def tree(top):
    """The mode, owner and content of all that is below `top`."""
    found = {}
    for path in top.rglob("*"):
        status = path.lstat()
        content = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
        found[path] = (status.st_mode, status.st_uid, os.readlink(path) if path.is_symlink() else content)
    return found


def call(host, *arguments, data=b""):
    return host.finish(host.start(*arguments), data)


def undo(host, *arguments, skipped=()):
    ran = call(host, "undo", "--yes", "--json", *arguments)
    assert (ran.returncode, ran.stderr) == (1 if skipped else 0, ""), ran.stdout
    result = json.loads(ran.stdout)
    assert [each["path"] for each in result["skipped"]] == [str(host.workspace / name) for name in skipped]
    return result


def history(host):
    return json.loads(call(host, "history", "--json").stdout)["entries"]


def store(host):
    return host.home / ".local/state/shell-execute/journal"


MISTAKES = {
    "reset": (
        f"{COMMITTED}; echo .env > .gitignore; echo edited > a; echo new > b; echo KEY=1 > .env",
        "git reset -q --hard && git clean -qfdx",
    ),
    "objects": (COMMITTED, 'mv .git/objects "${TMPDIR:-/tmp}/"'),
    "commit": (f"{COMMITTED}; echo new > b", "git add b; git commit -qm two; git checkout -qb other"),
    "init": ("echo 1 > a", "git init -q .; git add a"),
    "overwrite": (
        "for f in a b c d; do echo $f > $f; done; chmod 750 b",
        ": > a; sed -i s/b/x/ b; mv c d; echo 5 > e",
    ),
    "tree": (
        "mkdir -p src/empty src/deep; echo x > src/deep/f; ln -s deep/f src/link; mkfifo src/fifo",
        "python3 -c 'import shutil; shutil.rmtree(\"src\")'",
    ),
}


@TIERS
@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_undone_exactly_and_so_is_the_undo(host, tier, mistake):
    setup, command = MISTAKES[mistake]
    host.sh(setup)
    before = tree(host.workspace)
    result = host.result(command, *tier, allow="python3")
    after = tree(host.workspace)
    assert after != before, result
    undone = undo(host)
    assert (undone["undoes"], tree(host.workspace)) == ([result["id"]], before)
    undo(host, undone["id"])
    assert tree(host.workspace) == after


def test_a_later_edit_is_spared_and_the_undo_is_audited(host):
    host.sh("echo 1 > a; echo 2 > b")
    command = host.result("echo x > a; echo y > b")["id"]
    host.sh("echo mine > a")
    undone = undo(host, skipped=["a"])
    assert host.sh("cat a b") == "mine\n2\n"
    last = json.loads((store(host).parent / "audit.jsonl").read_text().splitlines()[-1])
    assert (last["id"], last["command"], last["exitCode"]) == (undone["id"], f'undo("{command}")', 1)
    assert last["changes"]["changed"] == [str(host.workspace / "b")]


def test_git_status_does_not_get_in_the_way(host):
    host.sh(f"{COMMITTED}; echo new > a")
    host.output("git commit -qam two")
    for status in (host.output, host.sh):
        index = (host.workspace / ".git/index").read_bytes()
        host.sh('touch -d "$((RANDOM + 9)) seconds ago" a')
        status("git status -s")
        assert (host.workspace / ".git/index").read_bytes() != index
    undo(host)
    assert host.sh("git fsck 2>&1; git log --format=%s; git status -s").endswith("one\n M a\n")


@pytest.mark.parametrize("later", ["git add b", "git add b; git commit -qm three"])
def test_a_repository_that_has_moved_on_is_left_whole(host, later):
    host.sh(COMMITTED)
    host.output("echo new > a; git commit -qam two")
    host.sh(f"echo b > b; {later}")
    repository = tree(host.workspace / ".git")
    undo(host, skipped=[".git"])
    assert (tree(host.workspace / ".git"), host.sh("cat a")) == (repository, "old\n")


LAYOUTS = {
    "subfolder": "mkdir w; touch w/.keep",
    "worktree": "git worktree add -q w",
    "submodule": "git init -q ../outside/lib; git -C ../outside/lib commit -q --allow-empty -m lib; "
    "git -c protocol.file.allow=always submodule -q add $PWD/../outside/lib w",
}


@pytest.mark.parametrize("later", ["git branch kept", "git commit -q --allow-empty -m mine; git branch kept"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_repository_outside_the_workspace_stays_whole(host, layout, later):
    host.sh("git config --global user.name T; git config --global user.email t@example.com")
    host.sh(f"{COMMITTED}; {LAYOUTS[layout]}")
    result = host.result("echo new > b; git add b; git commit -qm two", "--cwd", "w")
    assert [Path(path).name for path in result["changes"]["added"]] == ["b"]
    host.sh(f"cd w; {later}; touch b")
    host.output("git status -s", "--cwd", "w")
    assert [
        entry["id"] for entry in json.loads(call(host, "history", "--json", "--cwd", "w").stdout)["entries"]
    ] == [result["id"]]
    call(host, "undo", "--yes", "--cwd", "w")
    assert host.sh("cd w; git fsck >&2; git show kept:./b") == "new\n"


def test_a_bare_repository_stays_whole(host):
    host.sh(
        f"{COMMITTED}; git init -q --bare remote; git push -q remote HEAD:b; git commit -qm two --allow-empty"
    )
    host.output("git push -q remote HEAD:b", "--policy", "dev")
    host.sh("git commit -qm three --allow-empty; git push -q remote HEAD:b")
    undo(host, skipped=["remote"])
    assert host.sh("cd remote; git fsck >&2; git log --format=%s b") == "three\ntwo\none\n"


def test_what_has_been_committed_since_is_not_staged_for_deletion(host):
    host.sh(f"{COMMITTED}; echo b > b")
    host.output("git add b")
    host.sh("sleep 0.02; git commit -qm two")
    undo(host, skipped=[".git"])
    assert host.sh("git status -s") == ""


@pytest.mark.parametrize("name", ["old", "new"])
def test_a_file_that_a_program_is_writing_waits(host, name):
    host.sh("echo 1 > old")
    host.output(f"echo 2 >> {name}")
    with open(host.workspace / name, "a"):
        assert "open for writing" in undo(host, skipped=[name])["skipped"][0]["message"]
    undo(host)
    assert host.sh("grep -r .") == "old:1\n"


def test_a_new_file_that_has_moved_with_its_folder_is_not_taken_for_undone(host):
    host.sh("mkdir src")
    first = host.result("echo bad > src/new")["id"]
    host.output("mv src lib")
    undo(host, first, skipped=["src/new"])
    undo(host)
    undo(host)
    assert host.sh("find .") == ".\n./src\n"


def test_objects_stay_if_a_later_tag_may_need_them(host):
    host.sh(COMMITTED)
    host.output("echo new > a; git commit -qam two")
    host.sh("git tag kept")
    undo(host)
    assert host.sh("git fsck >&2; git log --format=%s; git show kept:a") == "one\nnew\n"


@TIERS
def test_after_a_timeout(host, tier):
    for seconds in doubling(2):
        host.sh("echo 1 > a")
        result = host.result("echo x > a; sleep 600", "--timeout", str(seconds), *tier, allow="sleep")
        assert result["timedOut"]
        if host.sh("cat a") == "x\n":
            break
    undo(host)
    assert host.sh("cat a") == "1\n"


@TIERS
def test_after_the_caller_is_killed(host, tier):
    host.sh("echo 1 > a")
    caller = host.launch(
        "sleep 2; echo x > a; touch ready; sleep 600", "--timeout", "600", *tier, allow="sleep"
    )
    host.wait_until(lambda: host.has("ready"))
    refused = call(host, "undo", "--yes")
    assert refused.returncode == 1 and "still running" in refused.stderr
    caller.kill()
    host.wait_until(lambda: history(host)[0].get("interrupted"))
    undo(host)
    assert host.sh("cat a; ls") == "1\na\n"


@TIERS
def test_an_edit_after_a_job_has_ended_is_not_the_jobs(host, tier):
    host.sh("echo 1 > a")
    shell = host.start("shell", "--yes", "--allow", "sleep", *tier)
    enter(shell, "(until test -e go; do sleep 0.02; done; echo job >> a) &")
    host.sh("touch go")
    host.wait_until(lambda: [entry for entry in history(host) if entry["changes"]["changed"]])
    host.sh("echo mine >> a")
    host.finish(shell)
    undo(host, skipped=["a"])
    assert host.sh("cat a") == "1\njob\nmine\n"


def test_each_command_of_a_shell_has_its_entry(host):
    ran = call(host, "shell", "--yes", data=b"echo 1 > a\nls\necho 2 > a\necho 3 >> a\n")
    assert ran.returncode == 0, ran.stderr
    entries = history(host)
    assert [entry["command"] for entry in entries] == ["echo 3 >> a", "echo 2 > a", "echo 1 > a"]
    undo(host, "--to", entries[1]["id"])
    assert host.sh("cat a") == "1\n"
    undo(host)
    assert not host.has("a")


def test_a_writable_bind_is_covered(host):
    policy = f'[[bind]]\nsource = "{host.outside}"\ndestination = "/data"\nmode = "direct"\n'
    result = host.result("echo x > /data/secret; mv /data/secret here", policy=policy)
    assert result["changes"]["deleted"] == ["/data/secret"]
    undo(host)
    assert ((host.outside / "secret").read_text(), host.has("here")) == ("s3cret\n", False)


@TIERS
def test_old_content_is_private_and_out_of_sight(host, tier):
    host.sh("echo precious > a")
    assert host.run("echo x > a", *tier).returncode == 0
    (kept,) = store(host).glob("*/*/1")
    assert kept.read_text() == "precious\n"
    assert (store(host).stat().st_mode & 0o777, store(host).stat().st_uid) == (0o700, host.caller)
    ran = host.run(f"cat {kept}; echo y > {kept}; echo done", *tier)
    assert (ran.stdout, kept.read_text()) == ("done\n", "precious\n")


def test_a_snapshot_has_no_old_content(host):
    host.sh("echo 1 > a")
    script = b"echo $((1234 * 1000)) > a\necho $((5678 * 1000)) > a\n"
    assert call(host, "shell", "--yes", "--session", "s", "--copy", data=script).returncode == 0
    assert any(path.read_text() == "1234000\n" for path in store(host).glob("*/*/1"))
    assert call(host, "session", "snapshot", "s", "--output", host.top / "s.zip").returncode == 0
    with zipfile.ZipFile(host.top / "s.zip") as snapshot:
        everything = b"".join(snapshot.read(name) for name in snapshot.namelist())
    assert b"5678000" in everything and b"1234000" not in everything


def test_with_no_state_folder_a_temporary_one_serves(host):
    host.sh("echo 1 > a; mkdir ../tmp; touch ../file")
    host.env |= {"XDG_STATE_HOME": str(host.top / "file"), "TMPDIR": str(host.top / "tmp")}
    log = ("--audit-log", str(host.top / "audit.jsonl"))
    host.output("echo x > a", *log)
    assert list(Path(host.env["TMPDIR"]).glob("shell-execute-journal-*/*/*.entry"))
    undo(host, *log)
    assert host.sh("cat a") == "1\n"


def test_a_change_that_cannot_be_kept_fails_unless_undo_is_off(host):
    host.sh("head -c 3000000 /dev/urandom > a")
    result = host.result("echo x > a", policy='undo.max_size = "1MiB"')
    assert result["exitCode"] != 0 and "max_size" in result["hints"][0]
    assert (host.workspace / "a").stat().st_size == 3000000
    host.output("echo x > a", policy="undo.enabled = false")
    assert history(host) == []
    refused = call(host, "undo", "--yes", "--policy", host.top / "policy.toml")
    assert refused.returncode == 1 and "enabled = false" in refused.stderr
