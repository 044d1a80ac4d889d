"""A hint blames the jail when, and only when, the jail is to blame."""

import socket
import subprocess

import pytest

SETUP = """
ln -s ../outside/secret link; mkdir ../home/.ssh; touch ../home/.ssh/key plain
printf '#!/bin/sh\\n' > script; chmod +x script
echo 'import subprocess; subprocess.run(["rm", "plain"])' > spawn.py
echo 'import socket; socket.getaddrinfo("host.invalid", 80)' > lookup.py
"""


@pytest.mark.parametrize(
    ("command", "hint"),
    [
        ("cat ../outside/secret", 'outside/secret" is outside the workspace'),
        ("cat link | wc -l", 'outside/secret" is outside the workspace'),
        ("ls /var/log 2>&1", '"/var/log" is outside the workspace'),
        ("echo x > ../outside/new", 'outside" is outside the workspace'),
        ("touch ../outside/x", 'outside" is outside the workspace'),
        ("touch ../outside/x; true", 'outside" is outside the workspace'),
        ("cat ~/.ssh/key", 'without the host\'s "~/.ssh/key"'),
        ("touch /usr/new", "write to the workspace or /tmp"),
        ("awk 'BEGIN { system(\"nproc\") }'", "add --allow nproc"),
        ("awk 'BEGIN { system(\"./script\") }'", 'children = "toolchain"'),
        ("python3 spawn.py", 'children = "any"'),
        ("python3 lookup.py", "no network"),
    ],
)
def test_the_jail_owns_up(host, command, hint):
    host.sh(SETUP)
    assert hint in host.hints(command, allow="python3" if "python3" in command else "")


QUIET = "import os, subprocess, sys\ntry: {}\nexcept OSError: sys.exit({})"


@pytest.mark.usefixtures("either_tier")
@pytest.mark.parametrize(
    ("act", "hint"),
    [
        ('open("../outside/new", "w")', "outside"),
        ('open("link", "r+")', 'outside/secret" is outside the workspace'),
        ('os.chdir("/usr"); os.mkdir("share/new")', '"/usr/share/new" is outside the workspace'),
        ('os.remove("../outside/secret")', 'outside/secret" is outside the workspace'),
        ('os.rename("plain", "../outside/new")', "outside"),
        ('os.chmod("../outside/secret", 0o600)', 'outside/secret" is outside the workspace'),
        ('subprocess.run(["rm", "plain"])', 'children = "any"'),
    ],
)
def test_a_denial_is_named_without_any_error_text_unless_it_was_a_probe(host, act, hint):
    host.sh(SETUP)
    for status in (1, 0):
        host.write("quiet.py", QUIET.format(act, status))
        result = host.result("python3 quiet.py", allow="python3")
        hints = [line for line in result.get("hints", []) if "weaker than the jail" not in line]
        assert (result["exitCode"], result["stderr"]) == (status, "")
        assert [hint in line for line in hints] == [True] * status


@pytest.mark.usefixtures("either_tier")
@pytest.mark.parametrize(
    "act",
    [
        'open("../missing/new", "w")',
        'os.remove("../outside/missing")',
        'os.mkdir("/usr")',
        'os.mkdir("/usr/lib/__pycache__")',
        'open("/dev/null", "w"); open("missing/new", "w")',
        'subprocess.run(["true"]); subprocess.run(["no-such-tool"])',
    ],
)
def test_a_failed_call_that_the_sandbox_is_not_to_blame_for_gets_no_hint(host, act):
    host.write("quiet.py", QUIET.format(act, 1))
    result = host.result("python3 quiet.py", allow="python3")
    assert result["exitCode"] == 1
    assert [line for line in result.get("hints", []) if "weaker than the jail" not in line] == []


def test_a_denial_in_a_live_shell_is_named_once(host):
    ran = host.finish(host.start("shell", "--yes"), b"touch ../outside/x 2>/dev/null\nfalse\n")
    assert ran.stderr.count('outside" is outside the workspace') == 1


def test_a_read_only_workspace_is_named(host):
    assert "workspace.readonly = false" in host.hints("ls > list", "--policy", "read-only")


def test_a_server_on_the_host_is_named_only_if_there_is_one(host):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f"cat < /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert "cannot reach the host's servers" in host.hints(command)
    assert host.hints(command) == ""


def test_a_server_on_the_host_is_named_though_python_does_not_give_its_port(host):
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://localhost:{server.getsockname()[1]}/"
        host.write("get.py", f"import urllib.request; urllib.request.urlopen('{url}')")
        assert f"--allow-url {url}" in host.hints(f"python3 get.py {url}", allow="python3")
        assert "localhost:PORT to allowed_tcp" in host.hints("python3 get.py", allow="python3")
    assert host.hints(f"python3 get.py {url}", allow="python3") == ""


@pytest.mark.parametrize(
    "command",
    [
        "cat missing /missing /usr/missing ../missing ~/missing",
        "cat nproc",
        "echo > missing/file",
        "awk 'BEGIN { exit system(\"no-such-tool\") }'",
        "awk 'BEGIN { exit system(\"./plain\") }'",
        "echo 'cat: /var/log: No such file or directory; Could not resolve host; Out of memory'; false",
        "echo x > /dev/full",
        "git log",
    ],
)
def test_ordinary_failures_get_no_hint(host, command):
    host.sh(SETUP)
    result = host.result(command)
    assert result["exitCode"] != 0
    assert "hints" not in result


def test_mixed_output_is_a_complaint_only_if_the_command_failed(host):
    host.write("old.log", "sh: 1: nproc: not found\ntouch: cannot touch '/usr/a': Read-only file system\n")
    assert "shell-execute:" not in host.run("cat old.log", stderr=subprocess.STDOUT).stdout
    assert "outside the workspace" in host.run("seq 200000; ls /var/log", stderr=subprocess.STDOUT).stdout


def test_a_program_of_the_workspace_on_the_hosts_path_is_named(host):
    host.sh("mkdir -p .venv/bin; ln -s /usr/bin/python3 .venv/bin")
    host.env["PATH"] = f"{host.workspace}/.venv/bin:{host.env['PATH']}"
    assert "--allow ./.venv/bin/python3" in host.hints("python3 -m missing", allow="python3")
    host.output("./.venv/bin/python3 -V", allow="./.venv/bin/python3")


def test_a_checkout_that_reaches_outside_the_workspace_is_named(host):
    host.sh("repo; mkdir sub; touch sub/a top; git add .; git commit -qm 1; echo > top; git commit -qam 2")
    assert "only partly changed" in host.hints("git checkout -q HEAD~", "--cwd", "sub")
