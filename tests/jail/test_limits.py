"""Runaway commands end, with a message that names the limit, and leave nothing behind."""

import os
import signal
from pathlib import Path

import pytest
from waiting import doubling


def sleeper(host):
    """A command that no other process on the machine has in its arguments."""
    return f"sleep 100.{host.top.stat().st_ino}"


def test_a_timeout_ends_the_whole_tree_and_keeps_the_output(host):
    command = f"trap '' TERM; setsid {sleeper(host)} & echo early; touch printed; {sleeper(host)}"
    for seconds in doubling(1):
        result = host.result(command, "--timeout", str(seconds), allow="sleep setsid")
        if host.has("printed"):
            break
    assert (result["exitCode"], result["timedOut"], result["output"]) == (124, True, "early\n")
    assert f"time limit of {seconds} s" in result["hints"][0]
    assert host.processes_naming(sleeper(host).replace(" ", "\0")) == []


def test_a_command_may_tidy_up_at_its_timeout_and_has_still_failed(host):
    command = "trap 'touch tidied; exit 0' TERM; sleep 100 & wait"
    for seconds in doubling(1):
        assert host.run(command, "--timeout", str(seconds), allow="sleep").returncode == 124
        if host.has("tidied"):
            break


def test_a_background_process_ends_with_its_command(host):
    result = host.result(f"{sleeper(host)} & echo started", allow="sleep")
    assert (result["exitCode"], result["output"]) == (0, "started\n")
    assert "background processes were ended" in result["hints"][0]
    assert host.processes_naming(sleeper(host).replace(" ", "\0")) == []


@pytest.mark.parametrize(
    ("victim", "number"),
    [("caller", signal.SIGINT), ("caller", signal.SIGKILL), ("supervisor", signal.SIGKILL)],
)
def test_nothing_outlives_its_caller(host, victim, number):
    mark = sleeper(host).replace(" ", "\0")
    process = host.launch(f"echo early; setsid {sleeper(host)} & {sleeper(host)}", allow="sleep setsid")
    host.wait_until(lambda: len(host.processes_naming(mark)) == 2)
    groups = Path(f"/proc/{host.processes_naming(mark)[0]}/cgroup").read_text().splitlines()
    folders = [Path("/sys/fs/cgroup", kind + path) for _, kind, path in (g.split(":") for g in groups)]
    folders = [folder for folder in folders if folder.name.startswith("shell-execute-")]
    supervisor = int(host.sh(f"pgrep -P {process.pid}"))
    assert process.stdout.read1() == b"early\n"

    os.kill(process.pid if victim == "caller" else supervisor, number)
    ran = host.finish(process)
    assert ran.returncode in (128 + number, -number)
    host.wait_until(lambda: not host.processes_naming(mark))
    if victim == "caller":
        host.wait_until(lambda: not any(folder.exists() for folder in folders))
    assert host.top.name not in Path("/proc/self/mounts").read_text()


def test_a_fork_bomb_names_the_process_limit(host):
    policy = "[limits]\nprocesses = 40"
    assert host.output("for i in $(seq 20); do sleep 0.2 & done; wait", allow="sleep", policy=policy) == ""
    result = host.result("bomb() { bomb | bomb; }; bomb", policy=policy)
    assert result["exitCode"] != 0 and not result["timedOut"]
    assert "limit of 40 processes" in result["hints"][0]


HOGS = {
    "one process": "held = bytearray({mib} << 20)",
    "shared memory": "m = mmap.mmap(-1, {mib} << 20)\nfor i in range(0, len(m), 4096): m[i] = 1",
    "many processes": "os.fork(); os.fork(); os.fork(); held = b'x' * ({mib} << 17)",
    "a thread that outlives the first": (
        "def hog():\n"
        "    while 'zombie' not in open('/proc/self/status').read(): time.sleep(0.01)\n"
        "    held = b'x' * ({mib} << 20); time.sleep({seconds}); os._exit(0)\n"
        "threading.Thread(target=hog).start(); ctypes.CDLL(None).pthread_exit(0)"
    ),
}


@pytest.mark.usefixtures("either_tier")
@pytest.mark.parametrize("hog", HOGS)
def test_a_memory_hog_names_the_memory_limit(host, hog):
    policy = '[limits]\nmemory = "128MiB"'
    code = "import ctypes, mmap, os, threading, time\n" + HOGS[hog] + "\ntime.sleep({seconds})"
    assert host.python(code.format(mib=16, seconds=0.2), policy=policy).returncode == 0
    ran = host.python(code.format(mib=400, seconds=20), policy=policy)
    assert ran.returncode == 137
    assert "reached the memory limit of 128 MiB" in ran.stderr
    assert "limits.processes" not in ran.stderr


def test_a_live_shell_that_itself_hogs_memory_is_ended(host):
    (host.top / "policy.toml").write_text('[limits]\nmemory = "64MiB"')
    shell = host.start("shell", "--yes", "--policy", host.top / "policy.toml")
    ran = host.finish(shell, b": {1..20000000}\necho next\n")
    assert "memory limit of 64 MiB" in ran.stderr


@pytest.mark.usefixtures("either_tier")
def test_reserved_memory_is_not_used_memory(host):
    code = """
import mmap, threading
together = threading.Barrier(301)
threading.stack_size(8 << 20)
for _ in range(300): threading.Thread(target=together.wait).start()
NO_RESERVE = 0x4000
reserved = mmap.mmap(-1, 64 << 30, mmap.MAP_PRIVATE | NO_RESERVE)
together.wait()
"""
    assert host.python(code).returncode == 0


def test_a_failed_allocation_is_not_blamed_on_a_limit(host):
    ran = host.python("bytearray(1 << 60)")
    assert "MemoryError" in ran.stderr and "limit" not in ran.stderr


def test_endless_output_is_bounded_and_named(host):
    for seconds in doubling(1):
        result = host.result("yes | head -c 2M; touch printed; yes", "--timeout", str(seconds), allow="yes")
        if host.has("printed"):
            break
    assert (len(result["output"]), result["truncated"], len(result["fullOutput"])) == (4000, True, 1 << 20)
    assert "output limit of 1 MiB" in result["hints"][1]


@pytest.mark.parametrize(
    ("limit", "within", "beyond", "named"),
    [
        ('tmp_size = "1MiB"', "head -c 500K /dev/zero > /tmp/f", "cat /dev/zero > /tmp/f", "is 1 MiB"),
        ('tmp_size = "1MiB"', "head -c 500K /dev/zero > ~/f", "cat /dev/zero > /dev/shm/f", "is 1 MiB"),
        ("max_inodes = 100", "touch /tmp/{1..50}", "touch /tmp/{1..200}", "100 files"),
        ('max_file_size = "1MiB"', "head -c 1M /dev/zero > f", "cat /dev/zero > f", "size limit of 1 MiB"),
        ("max_fds = 20", "echo | tee /tmp/{1..10}", "echo | tee /tmp/{1..30}", "limit of 20 open files"),
    ],
)
def test_other_limits_are_named(host, limit, within, beyond, named):
    host.output(within, policy=f"[limits]\n{limit}")
    result = host.result(beyond, policy=f"[limits]\n{limit}")
    assert result["exitCode"] != 0
    assert named in result["hints"][0]


def test_limits_cannot_be_raised_from_inside(host):
    ran = host.child("ulimit -Hn; ulimit -Hc; ulimit -n 5000")
    assert ran.stdout == "4096\n0\n"
    assert "not permitted" in ran.stderr
