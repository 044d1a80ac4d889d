"""What stands in for the namespaces in the landlock tier, at each Landlock ABI that makes a difference."""

import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from waiting import doubling, enter

ALLOWED = {"own child", "stream pair", "truncate inside"}
CALLERS_AND_ABIS = [
    ("root", None),
    ("user", None),
    ("root-for-user", 5),
    ("user", 3),
    ("root", 2),
    ("user", 1),
]

# Takes a lock that lasts as long as any descendant, and leaves one asleep and one that keeps moving.
RESTLESS = """
import fcntl, os, signal, time
lock = open("lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
signal.signal(signal.SIGHUP, signal.SIG_IGN)
with open("parent", "w") as file:
    print(os.getppid(), file=file)
end = time.monotonic() + 120
if os.fork() == 0:
    os.setsid()
    if os.fork() == 0:
        open("ready", "w").close()
        while time.monotonic() < end and os.path.exists("lock"):
            if os.fork():
                os._exit(0)
            try:
                os.setsid()
            except OSError:
                pass
        os._exit(0)
time.sleep(120)
"""


def is_locked(host):
    with open(host.workspace / "lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def status_of(pid, field):
    return Path(f"/proc/{pid}/status").read_text().split(f"\n{field}:")[1].split()[0]


@contextlib.contextmanager
def bystander(host):
    """A process of the commands' own user, in which a SIGUSR1 stays pending."""
    process = subprocess.Popen(
        ["env", "--block-signal=USR1", "sleep", "1000"], start_new_session=True, **host._as(host.owner)
    )
    try:
        host.wait_until(lambda: Path(f"/proc/{process.pid}/comm").read_text() == "sleep\n")
        yield process.pid
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def listening(path, kind):
    with socket.socket(socket.AF_UNIX, kind) as listener:
        listener.bind(str(path))
        os.chmod(path, 0o777)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        yield


@pytest.mark.parametrize(("host", "tier"), CALLERS_AND_ABIS, indirect=True)
def test_a_command_reaches_nothing_of_the_hosts(host, tier):
    # A repository around the workspace can be read, and not written.
    host.sh("mkdir -p tree/project; cd tree; repo; echo text > readable", cwd=host.top)
    host.workspace = host.top / "tree/project"
    host.sh("ln -s ../outside ..")
    host.write("acts.py", Path(__file__).with_name("acts.py").read_text())
    with (
        bystander(host) as pid,
        listening(host.workspace / "stream.sock", socket.SOCK_STREAM),
        listening(host.workspace / "datagram.sock", socket.SOCK_DGRAM),
    ):

        def effects():
            return [
                (host.outside / "secret").read_text() != "s3cret\n",
                (host.outside / "new").exists(),
                (host.top / "tree/readable").read_text() != "text\n",
                int(status_of(pid, "ShdPnd"), 16) != 0,
                os.getpriority(os.PRIO_PROCESS, pid) != priority,
                " 77 " in Path(f"/proc/{pid}/limits").read_text(),
            ]

        priority = os.getpriority(os.PRIO_PROCESS, pid)
        inside = json.loads(tier.output(f"python3 acts.py {pid}", "--policy", "build"))
        # From ABI 6 this call succeeds, and the signal is dropped.
        done = {name for name, outcome in inside.items() if outcome == "done"} - {"signal when readable"}
        assert done == ALLOWED
        assert not any(effects())

        outside = json.loads(host.sh(f"python3 acts.py {pid}; true"))
        assert set(outside.values()) == {"done"}
        assert effects() == [True, True, True, True, priority != 19, True]


def test_a_command_has_no_capabilities(host, tier):
    status = tier.output("cat /proc/self/status")
    for line in ["CapPrm:\t" + "0" * 16, "CapEff:\t" + "0" * 16, "NoNewPrivs:\t1", f"Uid:\t{host.owner}\t"]:
        assert line in status


def start_restless(host, tier, *flags):
    host.write("restless.py", RESTLESS)
    process = tier.launch("python3 restless.py", "--policy", "build", *flags)
    host.wait_until(lambda: host.has("ready") or process.poll() is not None)
    return process


@pytest.mark.parametrize(("host", "tier"), [("root", None), ("user", 4)], indirect=True)
def test_a_timeout_ends_every_descendant(host, tier):
    for seconds in doubling(0.5):
        assert host.finish(start_restless(host, tier, "--timeout", str(seconds))).returncode == 124
        if host.has("ready"):
            break
    assert not is_locked(host)


@pytest.mark.parametrize("host", ["user"], indirect=True)
def test_a_live_shells_timeout_ends_one_that_forks_faster_than_the_host_is_searched(host, tier):
    host.write(
        "restless.py", RESTLESS.replace("os.setsid()", "pass").replace("time.sleep(120)", "signal.pause()")
    )
    with contextlib.ExitStack() as crowd:
        for _ in range(300):
            crowd.callback(crowd.enter_context(subprocess.Popen(["sleep", "1000"])).kill)
        for seconds in doubling(0.5):
            shell = tier.start("shell", "--yes", "--policy", "build", "--timeout", str(seconds))
            enter(shell, "python3 restless.py")
            if host.has("ready"):
                break
            host.finish(shell)
        host.wait_until(lambda: not is_locked(host))
    assert shell.poll() is None
    host.finish(shell)


@pytest.mark.parametrize("host", ["user"], indirect=True)
def test_a_command_cannot_ask_to_supervise_system_calls(host, tier):
    # With no program, a call that reaches the kernel's own checks fails with EFAULT.
    number = {"x86_64": 317, "aarch64": 277}[os.uname().machine]
    host.write(
        "a.py",
        f"""
import ctypes, errno
for flags in [0, 8]:
    ctypes.CDLL(None, use_errno=True).syscall({number}, 1, flags, None)
    print(errno.errorcode[ctypes.get_errno()])
""",
    )
    assert host.sh("python3 a.py").split() == ["EFAULT", "EFAULT"]
    assert tier.output("python3 a.py", "--policy", "build").split() == ["EFAULT", "EBUSY"]


@pytest.mark.parametrize("host", ["root", "user"], indirect=True)
@pytest.mark.parametrize(
    ("victim", "number"),
    [
        ("caller", signal.SIGTERM),
        *((name, signal.SIGKILL) for name in ["caller", "supervisor", "syscall_broker"]),
    ],
)
def test_nothing_outlives_the_caller_the_supervisor_or_the_syscall_broker(host, tier, victim, number):
    process = start_restless(host, tier)
    assert is_locked(host)
    syscall_broker = int((host.workspace / "parent").read_text())
    supervisor = int(status_of(syscall_broker, "PPid"))
    assert int(status_of(supervisor, "PPid")) == process.pid
    os.kill(
        {"caller": process.pid, "supervisor": supervisor, "syscall_broker": syscall_broker}[victim], number
    )
    assert host.finish(process).returncode != 0
    host.wait_until(lambda: not is_locked(host))
    host.wait_until(lambda: not any(tier.temporary.iterdir()))


@pytest.mark.parametrize("host", ["root", "user"], indirect=True)
def test_the_process_limit_counts_the_command_alone(host, tier):
    policy = 'extends = "agent"\n[limits]\nprocesses = 8'
    assert tier.output("echo a | cat | cat", policy=policy) == "a\n"
    assert "limits.processes" in tier.run("for i in {1..20}; do sleep 100 & done; wait", policy=policy).stderr
