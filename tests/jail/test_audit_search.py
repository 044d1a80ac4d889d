"""What the audit log says that real commands did, and how `audit show` finds it."""

import json
import os
import pwd
import socket

import pytest

DEPLOY = """import subprocess
subprocess.run(["perl", "-i", "-pe", "s/old/new/", "index.js"], check=True)
subprocess.run(["perl", "-e", "1"], check=True)
"""


def call(host, *arguments, **options):
    return host.finish(host.start(*arguments, **options))


def ends(host, *arguments, **options):
    shown = call(host, "audit", "show", "--json", *arguments, **options)
    assert shown.returncode == 0, shown.stderr
    return [entry for entry in map(json.loads, shown.stdout.splitlines()) if entry["event"] == "end"]


def commands(host, *arguments, **options):
    return [entry["command"] for entry in ends(host, *arguments, **options)]


def matches(host, path):
    header, *rows = call(host, "audit", "show", "--file", path).stdout.splitlines()
    return [row[header.index("MATCH") :].split()[0] for row in rows]


def test_a_program_that_the_line_does_not_name_is_found_with_its_change(host):
    host.write("index.js", "old\n")
    host.write("deploy.py", DEPLOY)
    host.output("python3 deploy.py", allow="python3")
    host.output("cat index.js")

    [end] = ends(host, "--program", "perl")
    assert end["programs"] == ["python3"]
    assert end["started"].count("/usr/bin/perl") == 1
    assert end["changes"] == {"added": [], "changed": [f"{host.workspace}/index.js"], "deleted": []}
    names = {account.pw_uid: account.pw_name for account in pwd.getpwall()}
    who = (socket.gethostname(), names.get(host.caller, str(host.caller)))
    assert (end["host"], end["user"], end["policy"], end.get("session")) == (*who, "default", None)
    for path in ("index.js", ".", host.workspace / "index.js"):
        assert ends(host, "--file", path) == [end]
    assert ends(host, "--file", "deploy.py") == []
    assert matches(host, "index.js") == ["changed"] and "copies" not in end


def test_a_refused_write_to_a_protected_file_is_found(host):
    host.run("echo x > .mcp.json")
    shown = call(host, "audit", "show", "--json", "--file", ".mcp.json").stdout
    decisions = [entry for entry in map(json.loads, shown.splitlines()) if entry["event"] == "write"]
    assert [entry["allowed"] for entry in decisions] == [False]
    assert "write(" not in call(host, "audit", "show", "--file", "other").stdout


def test_a_row_names_the_workspace_and_not_the_current_folder(host):
    host.sh("mkdir src")
    host.finish(host.start("shell", "--yes"), b"cd src\necho x > f\n")
    assert ends(host)[-1]["cwd"] == f"{host.workspace}/src"
    header, *rows = call(host, "audit", "show").stdout.splitlines()
    assert [row[header.index("WORKSPACE") :].split()[0] for row in rows] == [host.workspace.name] * 2


def test_a_bind_is_found_by_its_path_on_the_host(host):
    policy = f'[[bind]]\nsource = "{host.outside}"\ndestination = "/data"\nmode = "direct"\n'
    host.output("echo x > /data/made", policy=policy)
    for path in ("/data/made", host.outside / "made", "../outside"):
        assert commands(host, "--file", path) == ["echo x > /data/made"]
    assert ends(host)[0]["policy"] == str(host.top / "policy.toml")


def test_logs_are_merged_by_time_and_none_is_read_twice(host):
    logs = [host.home / name for name in ("one.jsonl", "two.jsonl")]
    lines = [f"echo {n} > a" for n in range(12)]
    for n, line in enumerate(lines):
        host.output(line, "--audit-log", logs[n % 2], policy="[audit]\nrotate_size = 4096\n")
    every = sorted(host.home.glob("*.jsonl*"))
    assert len(every) > 2
    assert commands(host, logs[1], *every, "--file", "a") == lines
    header, *rows = call(host, "audit", "show", *logs).stdout.splitlines()
    assert [row[row.index("echo") :] for row in rows] == lines
    assert "WHO" in header and f"@{socket.gethostname()}" in rows[0]
    missing = call(host, "audit", "show", *logs, "absent")
    assert (missing.returncode, missing.stdout) == (2, "")


def test_names_are_masked_and_made_valid(host):
    token = "ghp_" + "a1B2" * 9
    host.write("name", token)
    host.output(r"""touch "$(cat name)" $'\xff'""")
    assert ends(host)[0]["changes"]["added"] == [
        f"{host.workspace}/{name}" for name in ("ghp_[masked]", "\ufffd")
    ]
    for name in (token, os.fsdecode(b"\xff")):
        assert len(ends(host, "--file", name)) == 1
    assert call(host, "audit", "verify").returncode == 0


def test_a_file_that_a_long_list_leaves_out_is_still_found(host):
    host.output("touch f{1000..2999}")
    [end] = ends(host, "--file", "f2999")
    assert end["changes"]["truncated"] and f"{host.workspace}/f2999" not in end["changes"]["added"]


def test_commands_whose_changes_were_not_recorded_are_counted(host):
    host.output("touch a", policy="[undo]\nenabled = false\n")
    shown = call(host, "audit", "show", "--file", "a")
    assert shown.stdout == ""
    assert '1 command that could have changed "a" left no list of changes' in shown.stderr


def test_a_session_its_apply_and_an_undo_are_found(host):
    host.sh("echo 1 > a; echo 2 > b")
    shell = host.start("shell", "--yes", "--copy", "--session", "work")
    assert host.finish(shell, b"echo x > a; mv b c\n").returncode == 0
    assert call(host, "session", "apply", "work", "--yes").returncode == 0
    in_copy, applied = ends(host, "--file", "a")
    assert in_copy["session"] == "work"
    a, b, c = (f"{host.workspace}/{name}" for name in "abc")
    assert applied["changes"] == {"added": [c], "changed": [a], "deleted": [b]}
    assert matches(host, "a") == ["in-copy", "changed"]

    host.output("touch d")
    assert call(host, "undo", "--yes").returncode == 0
    assert [command[:5] for command in commands(host, "--file", "d")] == ["touch", "undo("]


def test_a_direct_bind_within_a_copy_is_changed_for_real(host):
    host.sh("mkdir data")
    bind = f'[[bind]]\nsource = "{host.outside}"\ndestination = "{host.workspace}/data"\nmode = "direct"\n'
    (host.top / "bind.toml").write_text(bind)
    # A session keeps its copy of the workspace, and takes a later bind as the policy has it.
    for flags, line in [(["--copy"], b"true\n"), (["--policy", host.top / "bind.toml"], b"touch a data/b\n")]:
        ran = host.finish(host.start("shell", "--yes", "--session", "s", *flags), line)
        assert ran.returncode == 0, ran.stderr
    assert (host.outside / "b").exists() and not host.has("a")
    assert ends(host)[0]["copies"] == [str(host.workspace)]
    assert (matches(host, "a"), matches(host, host.outside / "b")) == (["in-copy"], ["added"])


def test_what_a_background_job_changes_between_calls_has_an_entry_of_its_own(host):
    log = host.home / "log"
    shell = host.start("shell", "--yes", "--audit-log", log)
    shell.stdin.write(b"(until test -e go; do sleep 0.01; done; echo x > late) &\n")
    shell.stdin.flush()
    host.wait_until(lambda: log.exists() and '"event":"end"' in log.read_text())
    host.write("go", "")
    host.wait_until(lambda: host.has("late"))
    assert host.finish(shell, b"true\n").returncode == 0
    [entry] = ends(host, log, "--file", "late")
    assert entry["parent"] == ends(host, log)[0]["id"]
    assert ends(host, log, "--failed") == []


@pytest.mark.parametrize("flags", [[], ["--isolation", "landlock"]])
def test_the_refusal_of_rm_names_a_way_that_works_and_can_be_undone(host, flags):
    host.sh("mkdir d; echo 1 > d/a")
    fix = host.result("rm -r d", *flags)["refusal"]["fix"]
    assert fix.endswith("shell-execute undo brings it back")
    assert host.run(f"mv d {fix.split('move it to ')[1].split()[0]}", *flags).returncode == 0
    assert not host.has("d")
    assert call(host, "undo", "--yes", *flags).returncode == 0
    assert host.sh("cat d/a") == "1\n"


def test_with_undo_off_the_refusal_of_rm_promises_none(host):
    for command in ("rm a", "find -delete", "rmdir a", "unlink a"):
        fix = host.result(command, policy="[undo]\nenabled = false\n")["refusal"]["fix"]
        assert "rename it with mv" in fix
        assert not any(word in fix for word in ("undo", "/tmp", "git"))
