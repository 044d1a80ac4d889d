"""A live shell's timeout ends every process of its call, and none of an earlier call, in both tiers."""

import fcntl
import subprocess

import pytest
from waiting import doubling, enter

# Holds a lock on the file that it is named, for as long as it or any descendant lives.
HOLDER = """
import ctypes, fcntl, os, platform, resource, sys, time
LOCKS = 10
name, trick = sys.argv[1:]
file = open(name, "w")
fcntl.flock(file, fcntl.LOCK_EX)

def attempt(call, *arguments):
    try:
        call(*arguments)
    except (OSError, ValueError):
        pass

def set_directly(soft, hard):
    number = {"x86_64": 160, "aarch64": 164}[platform.machine()]
    ctypes.CDLL(None).syscall(number, LOCKS, (ctypes.c_uint64 * 2)(soft, hard))

if trick == "copy":
    soft, hard = resource.prlimit(int(os.environ["JOB"]), LOCKS)
    set_directly(soft, resource.getrlimit(LOCKS)[1])
    set_directly(soft, hard)
    attempt(resource.prlimit, os.getpid(), LOCKS, (soft, hard))
if trick == "lower":
    set_directly(1 << 24, 1 << 24)
if trick == "others":
    for pid in os.environ["JOB"], os.environ["BASH_PID"]:
        attempt(resource.prlimit, int(pid), LOCKS, (0, 0))
if trick in ("detach", "hop"):
    if os.fork():
        time.sleep(600)
    os.setsid()
    if os.fork():
        os._exit(0)
print("held", file=file, flush=True)
end = time.time() + 120
while trick == "hop" and time.time() < end:
    if os.fork():
        os._exit(0)
time.sleep(120)
"""

CALLS = [
    "(ulimit -S -x 16777216; python3 hold.py late none) & sleep 600",
    "(ulimit -x 16777216; python3 hold.py late none) & sleep 600",
    "(ulimit -x unlimited; python3 hold.py late none) & sleep 600",
    "ulimit -x 100; python3 hold.py late none & sleep 600",
    *(f"python3 hold.py late {trick} & sleep 600" for trick in ["copy", "lower", "others", "detach", "hop"]),
    "exec python3 hold.py late detach",
]


def is_held(file):
    with open(file) as opened:
        try:
            fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


@pytest.mark.parametrize("isolation", ["jail", "landlock"])
@pytest.mark.parametrize("host", ["root", "user"], indirect=True)
def test_no_process_escapes_by_changing_its_tag_or_its_parent(host, isolation):
    host.write("hold.py", HOLDER)
    flags = ["--yes", "--isolation", isolation, "--policy", "build", "--allow", "ulimit"]
    left = list(CALLS)

    def has_held(name):
        return host.has(name) and (host.workspace / name).read_text() == "held\n"

    def check_calls(shell):
        """Stops early if the timeout ends the first job's line, or comes before Python has started."""
        host.sh("rm -f early")
        if "--timeout" in enter(shell, "ulimit -x 5; python3 hold.py early none & export JOB=$! BASH_PID=$$"):
            return
        host.wait_until(lambda: has_held("early"))
        while left:
            host.sh("rm -f late")
            enter(shell, left[0])
            if not has_held("late"):
                return
            assert not is_held(host.workspace / "late"), left[0]
            assert is_held(host.workspace / "early"), left[0]
            left.pop(0)

    for seconds in doubling(1):
        shell = host.start("shell", *flags, "--timeout", str(seconds), stderr=subprocess.STDOUT)
        check_calls(shell)
        host.finish(shell)
        if not left:
            break
