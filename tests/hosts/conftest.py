"""The callers of tests/jail, and the same in the landlock tier."""

import ctypes
import runpy
import shutil
import sys
from pathlib import Path

import pytest

JAIL = Path(__file__).parents[1] / "jail"
sys.path.append(str(JAIL))
shared = runpy.run_path(str(JAIL / "conftest.py"))
program, host = shared["program"], shared["host"]

LANDLOCK_CREATE_RULESET = 444
KERNELS_ABI = ctypes.CDLL(None).syscall(LANDLOCK_CREATE_RULESET, None, ctypes.c_size_t(0), 1)


class Tier:
    """Runs a host's commands with --isolation landlock."""

    def __init__(self, host, abi=None):
        if abi and abi > KERNELS_ABI > 0:
            pytest.skip(f"a kernel of Landlock ABI {KERNELS_ABI} cannot act as a later one")
        self.host, self.abi = host, abi
        self.temporary = host.top / "tmp"
        host.sh("mkdir -m 777 ../tmp")
        host.env["TMPDIR"] = str(self.temporary)

    @staticmethod
    def answering(injection, call="landlock_create_ruleset"):
        """A process's first Landlock call asks for the ABI. The product has no switch for this."""
        strace = shutil.which("strace") or pytest.fail("strace is missing")
        return [
            strace,
            "-DDDf",
            "--seccomp-bpf",
            "-o/dev/null",
            f"-etrace={call}",
            f"-einject={call}:{injection}",
        ]

    def start(self, *arguments, **options):
        before = self.answering(f"retval={self.abi}:when=1") if self.abi else ()
        return self.host.start(
            arguments[0], "--isolation", "landlock", *arguments[1:], before=before, **options
        )

    def launch(self, command, *flags, **options):
        before = self.answering(f"retval={self.abi}:when=1") if self.abi else ()
        return self.host.launch(command, "--isolation", "landlock", *flags, before=before, **options)

    def run(self, command, *flags, **options):
        return self.host.finish(self.launch(command, *flags, **options))

    def output(self, command, *flags, **options):
        """What a command prints. It must succeed, with no complaint but the tier's warning."""
        ran = self.run(command, *flags, **options)
        assert (ran.returncode, len(ran.stderr.splitlines())) == (0, 1), ran.stderr
        assert "weaker than the jail" in ran.stderr
        return ran.stdout


@pytest.fixture
def tier(host, request):
    """With an indirect parameter, Landlock seems to be of that ABI."""
    return Tier(host, getattr(request, "param", None))
