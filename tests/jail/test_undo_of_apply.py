"""An apply changes the real files, so it is in their history and can be undone like a command."""

import json
import signal

from test_copies import HELD, apply, call, data_bind, fill, small_disk, work

PROJECT = """mkdir -p gone/deep was-folder; echo 1 > edited; echo 2 > gone/deep/untracked; echo 3 > was-file
echo 4 > was-folder/a; echo 5 > script; ln -s edited link"""
WORK = """echo new > edited; trash -r gone was-file was-folder link; mkdir -p made/deep was-file
echo 6 > made/deep/a; echo 7 > was-file/a; echo 8 > was-folder; ln -s script link
python3 -c 'import os; os.chmod("script", 0o755)'
"""


def tree(host):
    return host.sh("find . -printf '%p %y %m %u %l\\n' | sort; grep -r . | sort")


def history(host):
    return json.loads(call(host, "history", "--json").stdout)["entries"]


def test_an_apply_is_undone_and_done_again_even_when_its_copy_is_gone(host):
    host.sh(PROJECT)
    before = tree(host)
    work(host, WORK, "--policy", "dev")
    assert apply(host).returncode == 0
    after = tree(host)
    assert "./script f 755" in after and "gone" not in after and "was-file/a:7" in after
    assert call(host, "session", "delete", "s").returncode == 0
    assert [entry["command"] for entry in history(host)] == ["apply()"]

    undone = call(host, "undo", "--yes")
    assert (undone.returncode, tree(host)) == (0, before), undone.stderr
    assert call(host, "undo", "--yes", history(host)[0]["id"]).returncode == 0
    assert tree(host) == after


def test_what_an_apply_skipped_is_not_in_its_entry(host):
    host.sh("echo 1 > a; echo 1 > b")
    work(host, "echo 2 > a; echo 2 > b")
    host.write("b", "mine\n")
    assert "(conflict)" in apply(host).stderr
    [entry] = history(host)
    assert entry["changes"] == {"added": [], "changed": [f"{host.workspace}/a"], "deleted": []}
    assert call(host, "undo", "--yes").returncode == 0
    assert host.sh("cat a b") == "1\nmine\n"

    apply(host)
    assert len(history(host)) == 2, "an apply that changed nothing has no entry"


def test_a_move_is_held_while_the_apply_of_its_new_home_is_undone(host):
    content = host.sh("seq 50 | tee a")
    work(host, "cp a c", "--policy", "dev")
    assert apply(host).returncode == 0
    assert call(host, "undo", "--yes").returncode == 0
    work(host, "trash a", "--policy", "dev")
    ran = apply(host)
    assert (ran.returncode, HELD.findall(ran.stderr), host.sh("ls")) == (1, ["a"], "a\n")

    [undo] = [entry for entry in history(host) if entry["command"].startswith("undo")]
    assert call(host, "undo", "--yes", undo["id"]).returncode == 0
    assert (apply(host).returncode, host.sh("ls; cat c")) == (0, "c\n" + content)


def test_undoing_a_killed_apply_leaves_no_temporary_file(host):
    host.sh(PROJECT)
    before = tree(host)
    work(host, WORK, "--policy", "dev")
    # It dies just after a record of the journal, so no file is newer than the entry however slow it is.
    killer = "strace -f -o /dev/null -e trace=symlinkat -e inject=symlinkat:error=EIO:signal=KILL"
    assert call(host, "session", "apply", "s", "--yes", before=killer.split()).returncode == -signal.SIGKILL
    assert len(host.sh("find . -name '.shell-execute-apply-*'").split()) == 3
    undone = call(host, "undo", "--yes")
    assert (undone.returncode, tree(host)) == (0, before), undone.stderr
    assert apply(host).returncode == 0 and "was-file/a:7" in tree(host)


def test_a_file_whose_old_content_cannot_be_kept_is_not_applied(host):
    host.sh("seq 60000 > large; echo 1 > small; mkdir ../state")
    state = host.top / "state"
    host.env["XDG_STATE_HOME"] = str(state)
    with small_disk(host, state):
        work(host, "echo 2 > large; echo 2 > small")
        host.sh(f"head -c 200K /dev/zero > {state}/room")
        fill(state)
        (state / "room").unlink()
        ran = apply(host)
        assert ran.returncode == 1 and "cannot be kept for undo" in ran.stderr
        assert host.sh("tail -qn1 large small") == "60000\n2\n"
        (state / "filler").unlink()
        assert (apply(host).returncode, host.sh("cat large")) == (0, "2\n")


def test_the_apply_of_a_bind_is_undone(host):
    host.sh(f"echo 1 > {host.outside}/a")
    policy = host.top / "binds.toml"
    policy.write_text(data_bind(host, 'mode = "copy"'))
    work(host, "echo 2 > /data/a", "--policy", policy)
    assert (apply(host).returncode, (host.outside / "a").read_text()) == (0, "2\n")
    assert (call(host, "undo", "--yes").returncode, (host.outside / "a").read_text()) == (0, "1\n")


def test_with_undo_off_an_apply_keeps_nothing(host):
    policy = host.top / "off.toml"
    policy.write_text("undo.enabled = false")
    work(host, "echo 2 > a", "--policy", policy)
    assert apply(host, "--policy", policy).returncode == 0 and host.has("a")
    assert history(host) == []
