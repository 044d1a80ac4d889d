"""Waiting for what other processes do, with no test depending on how long it takes."""

import contextlib
import os
import select
import time
import uuid
from pathlib import Path

PATIENCE = 60  # Seconds. Only a hang takes this long.


def wait_until(holds, what="it holds"):
    """Gives the first true value."""
    deadline = time.monotonic() + PATIENCE
    while not (found := holds()):
        assert time.monotonic() < deadline, f"still waiting until {what}"
        time.sleep(0.01)
    return found


def doubling(seconds):
    """Time limits to try, until the caller leaves the loop because its command has got far enough."""
    while seconds < PATIENCE:
        yield seconds
        seconds *= 2
    raise AssertionError("no time limit was long enough")


def enter(shell, line):
    """Has `shell-execute shell` run a line, and gives what it prints until it has run a later one."""
    mark, printed = uuid.uuid4().hex, ""
    os.write(shell.stdin.fileno(), f"{line}\n".encode())
    # The shell's time limit holds for the echo too, so one may be ended before it prints.
    for seconds in doubling(2):
        os.write(shell.stdin.fileno(), f"echo {mark}\n".encode())
        while select.select([shell.stdout], [], [], seconds)[0]:
            more = os.read(shell.stdout.fileno(), 1 << 16)
            assert more, f"the shell has ended: {printed}"
            printed += os.fsdecode(more)
            if f"{mark}\n" in printed:
                return printed


def process_folders():
    return [entry for entry in Path("/proc").iterdir() if entry.name.isdigit()]


def processes_naming(text):
    found = []
    for entry in process_folders():
        with contextlib.suppress(OSError):
            if str(text).encode() in (entry / "cmdline").read_bytes():
                found.append(int(entry.name))
    return found


def children_of(pid):
    """By each process's parent, since the lists of the parent's threads change as those end."""
    found = []
    for entry in process_folders():
        with contextlib.suppress(OSError):
            if (entry / "stat").read_bytes().rpartition(b")")[2].split()[1:2] == [b"%d" % pid]:
                found.append(int(entry.name))
    return found
