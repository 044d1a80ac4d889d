"""Hosts on which seccomp cannot hand calls to the broker: WSL 2 has taken the listener, or Yama is strict."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.fixture
def call(host):
    """Runs shell-execute below a process that holds the listener."""
    script = shutil.copy(Path(__file__).with_name("take_listener.py"), host.top)

    def run(*arguments, data=b""):
        return host.finish(host.start(*arguments, before=["/usr/bin/python3", script]), data)

    return run


def test_changes_are_listed_and_undone(host, call):
    host.sh("echo 1 > a; echo 2 > b; echo 3 > c; chmod 640 b; mkdir d; echo 4 > d/e")
    before = host.sh("ls -lR --time-style=+ .; cat a b c d/e")
    ran = call(
        "run", "--yes", "--json", "echo x > a; sed -i s/2/y/ b; mv c new; mv d /tmp/; cat a b; : > no/f"
    )
    result = json.loads(ran.stdout)
    assert (result["exitCode"], result["output"]) == (1, "x\ny\n")
    assert "no/f: No such file or directory" in result["stderr"]
    names = {kind: [Path(path).name for path in paths] for kind, paths in result["changes"].items()}
    assert names == {"added": ["new"], "changed": ["a", "b"], "deleted": ["c", "d", "e"]}
    assert call("undo", "--yes").returncode == 0
    assert host.sh("ls -lR --time-style=+ .; cat a b c d/e") == before


def test_git_commits_and_its_files_stay_protected(host, call):
    host.sh("repo; echo a > a")
    config = host.sh("cat .git/config")
    assert call("run", "--yes", "git add a && git commit -qm one").returncode == 0
    assert host.sh("git fsck; git show HEAD:a") == "a\n"
    assert call("run", "--yes", "git worktree add -q w && git -C w rebase -qi --root").returncode == 0
    for line in ["echo x > .git/hooks/pre-commit", "git config core.pager x", "echo x > .envrc"]:
        assert call("run", "--yes", line).returncode != 0
    assert host.sh("cat .git/config") == config
    assert not host.has(".git/hooks/pre-commit") and not host.has(".envrc")


def test_a_process_substitution_is_waited_for(call):
    assert call("run", "--yes", "--allow", "sleep", "echo a > >(sleep 0.3; cat)").stdout == "a\n"


def test_signals_and_the_time_limit_work(call):
    assert call("run", "--yes", "--allow", "kill", "kill -TERM $$").returncode == 143
    stopped = "sleep 9 & kill -STOP $!; kill -CONT $!; kill $!; wait $!"
    assert call("run", "--yes", "--allow", "kill", "--allow", "sleep", stopped).returncode == 143
    assert call("run", "--yes", "--timeout", "0.3", "while :; do echo x > a; done").returncode == 124


def test_a_live_shell_keeps_its_state(host, call):
    for line in ["mkdir d; cd d; v=kept", "echo $v > f"]:
        assert call("shell", "--yes", "--session", "s", data=line.encode()).returncode == 0
    call("session", "stop", "s")
    assert host.sh("cat d/f") == "kept\n"


def test_nothing_gets_a_setgid_bit(host, call):
    host.sh("touch f; mkdir d")
    for name in "fd":
        host.write("t.py", f"import os; os.chmod('{name}', 0o750); os.chmod('{name}', 0o2755)")
        assert "PermissionError" in call("run", "--yes", "--allow", "python3", "python3 t.py").stderr
    assert host.sh("stat -c %a f d") == "750\n750\n"
    host.sh("git init -q --shared=group .")
    assert 'umask = "002"' in call("run", "--yes", "git add f").stderr


def test_a_debugger_is_told_why_it_cannot_work(call):
    ran = call("run", "--yes", "--policy", "dev", "strace true")
    assert ran.returncode == 1 and "a process can have only one tracer" in ran.stderr


def test_doctor_says_what_is_weaker(host, call):
    def broker(ran):
        assert ran.returncode == 0
        return next(layer for layer in json.loads(ran.stdout)["layers"] if layer["name"] == "broker")

    assert "a command that races" in broker(call("doctor", "--json"))["detail"]
    assert broker(host.finish(host.start("doctor", "--json")))["status"] == "ok"


@pytest.mark.parametrize("host", ["root"], indirect=True)
def test_strict_yama_needs_undo_turned_off(host):
    # A mount in /proc rules the jail out, so this uses the landlock tier.
    pretend = "cd /proc/sys; mount -t tmpfs none kernel; mkdir kernel/yama; echo 2 > kernel/yama/ptrace_scope"
    before = ["unshare", "-m", "sh", "-ec", f'({pretend}); exec "$@"', "sh"]
    refused = host.run("touch a", "--isolation", "landlock", before=before)
    assert refused.returncode == 125 and "undo.enabled = false" in refused.stderr and not host.has("a")
    off = "[undo]\nenabled = false"
    ran = host.run("touch a; touch ../outside/b", "--isolation", "landlock", before=before, policy=off)
    assert ran.returncode == 1 and host.has("a") and not (host.outside / "b").exists()
    host.write("t.py", "import os; os.chmod('a', 0o750); os.chmod('a', 0o2755)")
    ran = host.run("python3 t.py", "--isolation", "landlock", before=before, policy=off, allow="python3")
    assert "PermissionError" in ran.stderr and host.sh("stat -c %a a") == "750\n"
