"""The syscall broker's hard cases. test_random_calls.py covers the ordinary ones."""

import json
import os
import shutil
import textwrap

import pytest

one_caller = pytest.mark.parametrize("host", ["user"], indirect=True)

PRELUDE = """
import ctypes, errno, fcntl, mmap, os, resource, signal, socket, stat, subprocess, threading, time
from pathlib import Path
libc = ctypes.CDLL(None, use_errno=True)
def attempt(function, *arguments):
    try:
        function(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]
    return "ok"
def raw(name, *arguments):
    return "ok" if getattr(libc, name)(*arguments) >= 0 else errno.errorcode[ctypes.get_errno()]
def mode(path):
    return oct(stat.S_IMODE(os.lstat(path).st_mode))
"""


class Sandbox:
    """Runs commands in one tier, and gives the paths of their changes relative to the workspace."""

    def __init__(self, host, isolation):
        self.host, self.flags, self.log = host, ["--isolation", isolation], host.top / "audit.jsonl"

    def run(self, command, allow="python3", **options):
        result = self.host.result(command, *self.flags, "--audit-log", str(self.log), allow=allow, **options)
        return result | {"changes": self.relative(result.get("changes"))}

    def python(self, code, **options):
        self.host.write("probe.py", PRELUDE + textwrap.dedent(code))
        result = self.run("python3 probe.py", **options)
        assert (result["exitCode"], result["stderr"]) == (0, "")
        return result

    def same_as_outside(self, code, setup=""):
        """Runs the code outside and then inside, and gives the result of the second."""
        self.host.write("probe.py", PRELUDE + textwrap.dedent(code))
        self.host.sh(f"mkdir ../plain; cd ../plain\n{setup}")
        expected = self.host.sh("python3 ../project/probe.py", cwd=self.host.top / "plain")
        self.host.sh(setup)
        result = self.python(code)
        assert result["output"] == expected
        return result

    def start_shell(self):
        return self.host.start("shell", "--yes", *self.flags, "--audit-log", str(self.log))

    def relative(self, changes):
        return changes and {
            kind: [os.path.relpath(path, self.host.workspace) for path in paths]
            for kind, paths in changes.items()
            if paths
        }

    def ends(self):
        lines = self.log.read_text().split("\n")[:-1] if self.log.exists() else []
        return [entry for entry in map(json.loads, lines) if entry["event"] == "end"]

    def undo(self):
        undone = self.host.finish(self.host.start("undo", "--yes"))
        assert undone.returncode == 0, undone.stderr


@pytest.fixture(params=["jail", "landlock"])
def sandbox(host, request):
    return Sandbox(host, request.param)


@one_caller
def test_each_process_has_its_own_umask_and_folder(sandbox):
    result = sandbox.same_as_outside("""
        os.mkdir("d")
        for mask in [0o077, 0, 0o027]:
            if os.fork() == 0:
                os.umask(mask); os.chdir("d"); os.mkfifo(f"fifo{mask}"); os._exit(0)
            os.wait()
            Path(f"file{mask}").touch()
            print(mode(f"d/fifo{mask}"), mode(f"file{mask}"))
            # The umask is shared with other threads.
            thread = threading.Thread(target=os.umask, args=[mask]); thread.start(); thread.join()
            os.mkdir(f"folder{mask}")
            print(mode(f"folder{mask}"))
    """)
    assert "0o600" in result["output"]


@one_caller
def test_a_folder_that_was_removed_or_cannot_be_reached(sandbox):
    result = sandbox.same_as_outside(
        """
        top = os.open(".", os.O_RDONLY)
        os.mkdir("gone"); os.chdir("gone"); os.rmdir("../gone")
        print(attempt(os.mkdir, "x"), attempt(os.mkdir, "../beside"))
        os.chdir("../outer/inner"); file = os.open("f", os.O_RDONLY)
        os.chmod("..", 0)
        print(attempt(os.mkdir, "new"), attempt(os.chmod, ".", 0o711), attempt(os.chmod, file, 0o600))
        os.chmod("outer", 0o755, dir_fd=top)
        """,
        setup="mkdir -p outer/inner; : > outer/inner/f",
    )
    assert result["changes"] == {
        "added": ["beside", "outer/inner/new"],
        "changed": ["outer/inner", "outer/inner/f"],
    }


def test_proc_self_is_the_command_and_never_the_broker(sandbox, host):
    host.sh("echo old > a")
    result = sandbox.python("""
        Path(f"/proc/self/fd/{os.open('a', os.O_RDONLY)}").write_text("new")
        Path("/proc/self/cwd/b").touch()
        os.symlink("/proc/self/fd", "mine")
        # The first two are the broker's process and thread in the jail, and the others in the landlock tier.
        brokers = {1, 2, *range(os.getppid(), min(os.getpid(), os.getppid() + 20))}
        folders = ["/proc/self/fd", "/dev/fd", "mine", *(f"/proc/{number}/fd" for number in brokers)]
        for path in (f"{folder}/{fd}" for folder in folders for fd in range(10, 40)):
            results = {attempt(os.open, path, os.O_WRONLY), attempt(os.mkdir, f"{path}/x")}
            results |= {attempt(os.chmod, path, 0o700), attempt(os.truncate, path, 0)}
            assert results <= {"ENOENT", "EACCES"}, (path, results)
    """)
    assert result["changes"] == {"added": ["b", "mine"], "changed": ["a"]}


def test_nothing_outside_changes(sandbox, host):
    before = host.sh("stat -c '%a %s %h' ../outside/* ../outside")
    result = sandbox.python(f"""
        os.symlink("{host.outside}", "way")
        for folder in ["inside", "way"]:
            if folder == "inside":
                os.mkdir(folder); Path("inside/secret").touch()
            file = f"{{folder}}/secret"
            print(*(result == "ok" for result in [
                attempt(os.open, file, os.O_WRONLY), attempt(os.open, file, os.O_RDONLY | os.O_CREAT),
                attempt(os.open, file, os.O_RDONLY | os.O_TRUNC), attempt(os.truncate, file, 0),
                attempt(os.chmod, file, 0o600), attempt(os.link, file, f"{{folder}}-link"),
                attempt(os.mkdir, f"{{folder}}/d"), attempt(os.open, folder, os.O_TMPFILE | os.O_RDWR),
                attempt(os.rename, file, f"{{folder}}-moved")]))
    """)
    assert [set(line.split()) for line in result["output"].splitlines()] == [{"True"}, {"False"}]
    assert host.sh("stat -c '%a %s %h' ../outside/* ../outside") == before


@one_caller
def test_old_content_cannot_be_changed_through_a_descriptor(sandbox, host):
    host.sh("echo old > a; chmod 640 a")
    result = sandbox.python("""
        path = f"/proc/self/fd/{os.open('a', os.O_RDONLY)}"
        os.unlink("a")
        print(attempt(os.open, path, os.O_WRONLY), attempt(os.truncate, path, 0), attempt(os.chmod, path, 0))
        print(raw("linkat", -100, path.encode(), -100, b"b", 0x400))
    """)
    assert result["output"] == "EACCES EACCES EPERM\nENOENT\n"
    sandbox.undo()
    assert host.sh("cat a; stat -c %a a") == "old\n640\n"


@one_caller
def test_calls_that_would_pass_the_broker_by_are_refused(sandbox):
    result = sandbox.python("""
        how = (ctypes.c_uint64 * 3)(os.O_CREAT | os.O_WRONLY, 0o644, 0)
        print(raw("syscall", 437, -100, b"a", how, 24))  # openat2
        print(raw("syscall", 452, -100, b"probe.py", 0o600, 0))  # fchmodat2
        folder = os.open(".", os.O_RDONLY)
        print(raw("ioctl", folder, 0x5000940E, ctypes.create_string_buffer(4096)))  # Makes a Btrfs subvolume.
        print(raw("ioctl", folder, 0x500094F0, ctypes.create_string_buffer(4096)))  # Means nothing.
    """)
    assert (result["output"].split(), result["changes"]) == (["ENOSYS", "ENOSYS", "EPERM", "ENOTTY"], {})


@one_caller
def test_a_file_with_no_name_is_linked_and_changed_further(sandbox):
    result = sandbox.same_as_outside("""
        fd = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o666)
        path = f"/proc/self/fd/{fd}"
        os.write(fd, b"content")
        print(raw("linkat", -100, path.encode(), -100, b"a", 0x400), attempt(os.rename, "a", "b"))
        print(attempt(os.chmod, fd, 0o600), attempt(os.truncate, path, 4))
        print(raw("linkat", -100, path.encode(), -100, b"c", 0x400), mode("c"), Path("b").read_text())
        print(attempt(os.truncate, f"/proc/self/fd/{os.memfd_create('m')}", 9))
    """)
    assert result["changes"] == {"added": ["b", "c"]}


@one_caller
@pytest.mark.parametrize("first", ["reader", "writer"])
def test_either_end_of_a_fifo_waits_for_the_other(sandbox, first):
    result = sandbox.python(f"""
        os.mkfifo("fifo")
        print(attempt(os.open, "fifo", os.O_WRONLY | os.O_NONBLOCK))
        fifo = Path("fifo")
        ends = dict(reader=lambda: print(fifo.read_text()), writer=lambda: fifo.write_text("hi"))
        waiting = threading.Thread(target=ends.pop("{first}")); waiting.start(); waiting.join(0.1)
        Path("meanwhile").touch()
        assert waiting.is_alive()
        ends.popitem()[1]()
    """)
    assert result["output"] == "ENXIO\nhi\n"


@one_caller
@pytest.mark.parametrize("threads", [1, 2])
def test_a_signal_ends_the_wait_for_a_fifo(sandbox, threads):
    result = sandbox.same_as_outside(f"""
        os.mkfifo("fifo")
        if {threads} > 1:
            threading.Thread(target=time.sleep, args=[600], daemon=True).start()
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        print(raw("open", b"fifo", os.O_WRONLY), raw("open", b"fifo", os.O_RDONLY))
        # With SA_RESTART the wait goes on.
        signal.siginterrupt(signal.SIGALRM, False)
        if os.fork() == 0:
            time.sleep(0.2); os.open("fifo", os.O_RDONLY); os._exit(0)
        print(raw("open", b"fifo", os.O_WRONLY))
        signal.setitimer(signal.ITIMER_REAL, 0)
    """)
    assert result["output"] == "EINTR EINTR\nok\n"


@one_caller
@pytest.mark.parametrize("restarts", [True, False])
def test_in_a_storm_of_signals_each_call_is_made_once_or_not_at_all(sandbox, restarts):
    result = sandbox.python(f"""
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.siginterrupt(signal.SIGALRM, not {restarts})
        signal.setitimer(signal.ITIMER_REAL, 0.0002, 0.0002)
        results = set()
        for name in (b"%d" % number for number in range(300)):
            for call in [("mkdir", name, 0o777), ("open", name + b"f", os.O_CREAT | os.O_EXCL, 0o666)]:
                result = raw(*call)
                assert (result == "ok") == os.path.exists(call[1]), result
                results.add(result)
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(*results)
    """)
    assert {"ok"} <= set(result["output"].split()) <= ({"ok"} if restarts else {"ok", "EINTR"})


@one_caller
def test_an_open_waits_for_a_lease(sandbox):
    result = sandbox.same_as_outside(
        """
        fd = os.open("a", os.O_RDONLY)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGIO])
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        if os.fork() == 0:
            print(attempt(os.open, "a", os.O_WRONLY), flush=True); os._exit(0)
        signal.sigwait([signal.SIGIO])
        fcntl.fcntl(fd, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        os.wait()
    """,
        setup=": > a",
    )
    assert result["output"] == "ok\n"


@one_caller
def test_with_no_descriptor_free_an_open_changes_nothing(sandbox):
    result = sandbox.same_as_outside(
        """
        resource.setrlimit(resource.RLIMIT_NOFILE, (16, 16))
        while attempt(os.dup, 0) == "ok":
            pass
        empties = os.O_WRONLY | os.O_TRUNC
        print(attempt(os.open, "new", os.O_CREAT | os.O_EXCL), attempt(os.open, "a", empties))
        os.close(9)
        print(attempt(os.unlink, "new"), os.path.getsize("a"), attempt(os.open, "b", empties))
        """,
        setup="echo old | tee a > b",
    )
    assert (result["output"], result["changes"]) == ("EMFILE EMFILE\nENOENT 4 ok\n", {"changed": ["b"]})


@one_caller
def test_odd_arguments(sandbox):
    sandbox.same_as_outside("""
        print(raw("mkdir", 8, 0o777), raw("mkdir", None, 0o777), raw("mkdir", b"", 0o777))
        print(raw("mkdir", b"a/" * 3000, 0o777))
        print(raw("mkdirat", 99, b"a", 0o777), raw("mkdirat", 1, b"a", 0o777))
        print(raw("symlink", b"", b"a"), raw("symlink", b"x" * 4096, b"a"), raw("fchmod", -100, 0o600))
        print(raw("mknod", b"a", stat.S_IFCHR | 0o600, ctypes.c_uint64(259)), raw("rmdir", b"/"))
        # This path ends with the last byte that is mapped.
        memory = mmap.mmap(-1, 2 * mmap.PAGESIZE)
        memory[mmap.PAGESIZE - 4 : mmap.PAGESIZE] = b"end\\0"
        end = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + mmap.PAGESIZE
        libc.munmap(ctypes.c_void_p(end), mmap.PAGESIZE)
        print(raw("mkdir", ctypes.c_void_p(end - 4), 0o777), os.path.isdir("end"), flush=True)
        os._exit(0)
    """)


@one_caller
def test_a_process_that_asks_not_to_be_dumpable_can_still_write(sandbox):
    result = sandbox.same_as_outside('print(raw("prctl", 4, 0, 0, 0, 0), attempt(os.mkdir, "d"))')
    assert result["changes"] == {"added": ["d"]}


@one_caller
def test_a_program_that_cannot_be_read_changes_nothing_and_says_why(sandbox, host):
    host.sh("cp /bin/mkdir readable; cp /bin/mkdir unreadable; chmod 111 unreadable")
    result = sandbox.python("""
        for name in ["readable", "unreadable"]:
            print(subprocess.run([f"./{name}", f"by-{name}"], capture_output=True).returncode)
    """)
    assert (result["output"], result["changes"]) == ("0\n1\n", {"added": ["by-readable"]})
    assert sum("is not readable" in hint for hint in result["hints"]) == 1


@one_caller
def test_writes_through_a_mapping_are_undone(sandbox, host):
    host.sh("echo old > a")
    result = sandbox.python('with open("a", "r+b") as file: mmap.mmap(file.fileno(), 0)[:3] = b"new"')
    assert (result["changes"], host.sh("cat a")) == ({"changed": ["a"]}, "new\n")
    sandbox.undo()
    assert host.sh("cat a") == "old\n"


@one_caller
@pytest.mark.parametrize(
    "steps",
    [
        'write("a"); os.chmod("a", 0o600); os.unlink("a"); os.rename("b", "d")',
        'write("a"); os.chmod("a", 0o600); os.unlink("a"); raw("renameat2", -100, b"c", -100, b"b", 2)',
        'os.rename("b", "d"); write("a"); os.unlink("a")',
        'os.chmod("a", 0o600); os.chmod("b", 0o644); write("a"); write("b")',
        'os.chmod("a", 0o600); os.chmod("b", 0o644); write("a"); os.unlink("a"); os.unlink("b")',
    ],
)
def test_a_file_is_changed_under_two_names(sandbox, host, steps):
    host.sh("echo old > a; chmod 640 a; ln a b; echo other > c")
    sandbox.python(f'def write(name): Path(name).write_text("new")\n{steps}')
    sandbox.undo()
    assert host.sh("cat a b c; stat -c %a a b") == "old\nold\nother\n640\n640\n"


def test_a_socket_is_journaled_and_checked(host):
    sandbox = Sandbox(host, "jail")
    result = sandbox.python("""
        os.mkdir("d")
        server = socket.socket(socket.AF_UNIX); server.bind("d/socket"); server.listen()
        print(attempt(socket.socket(socket.AF_UNIX).connect, "d/socket"))
        for name in ["d/socket", "missing/socket", "/tmp/socket", "\\0abstract", ".envrc"]:
            print(attempt(socket.socket(socket.AF_UNIX).bind, name))
        print(attempt(socket.socket().bind, ("127.0.0.1", 0)), attempt(os.open, "d/socket", os.O_WRONLY))
    """)
    assert result["output"].split() == ["ok", "EADDRINUSE", "ENOENT", "ok", "ok", "EROFS", "ok", "ENXIO"]
    assert result["changes"] == {"added": ["d", "d/socket"]}
    sandbox.undo()
    assert not host.has("d")


@one_caller
def test_truncate_obeys_the_limit_on_file_sizes(sandbox):
    result = sandbox.python(
        """
        Path("a").touch()
        signal.signal(signal.SIGXFSZ, lambda *_: print("SIGXFSZ"))
        print(attempt(os.truncate, "a", 4096), attempt(os.truncate, "a", 4097))
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        print(attempt(os.truncate, "a", 200), attempt(os.truncate, "a", 201))
        """,
        policy="[limits]\nmax_file_size = 4096\n",
    )
    assert result["output"] == "SIGXFSZ\nok EFBIG\n" * 2


@one_caller
def test_a_change_that_the_journal_has_no_room_for_fails(sandbox, host):
    host.sh("head -c 3000000 /dev/urandom > large; echo old > small")
    result = sandbox.python(
        """
        print(attempt(os.truncate, "small", 0), attempt(os.open, "large", os.O_WRONLY | os.O_TRUNC))
        print(attempt(os.unlink, "large"), attempt(os.rename, "small", "large"), os.path.getsize("large"))
        """,
        policy="[undo]\nmax_size = 2000000\n",
    )
    assert result["output"] == "ok EDQUOT\nEDQUOT EDQUOT 3000000\n"
    assert result["changes"] == {"changed": ["small"]}
    assert any("large" in hint and "[undo] max_size" in hint for hint in result["hints"])


@one_caller
def test_with_undo_off_nothing_is_kept_but_names_are_still_protected(sandbox, host):
    host.sh("echo unmistakable > a")
    code = 'print(attempt(os.unlink, "a"), attempt(os.symlink, "a", ".envrc"))'
    result = sandbox.python(code, policy="[undo]\nenabled = false\n")
    assert (result["output"], result["changes"]) == ("ok EROFS\n", None)
    assert host.sh("grep -rl unmistakable ../home || true") == ""


@one_caller
def test_the_audit_log_names_what_was_started(sandbox, host):
    host.sh(r"printf '#! /usr/bin/perl -w\n1;' > script; chmod +x script")
    sandbox.python('subprocess.run(["uname"], capture_output=True); subprocess.run(["./script"])')
    started = sandbox.ends()[-1]["started"]
    assert started[-3:] == ["/usr/bin/uname", str(host.workspace / "script"), "/usr/bin/perl"]
    assert any("python3" in path for path in started)


@one_caller
def test_a_descriptor_that_a_shell_holds_across_calls(sandbox, host):
    host.sh("echo old > a")
    lines = ["exec 7>>a", "echo one >&7", "true", "mv a b", "echo two >&7", "exec 7>&-", ""]
    host.finish(sandbox.start_shell(), "\n".join(lines).encode())
    moved = {"added": ["b"], "deleted": ["a"]}
    changes = [sandbox.relative(entry.get("changes")) or {} for entry in sandbox.ends()]
    assert changes == [{}, {"changed": ["a"]}, {}, moved, {"changed": ["b"]}, {}]
    sandbox.undo()
    assert host.sh("cat b") == "old\none\n"


@one_caller
def test_what_a_job_changes_between_calls_has_an_entry_of_its_own(sandbox, host):
    host.sh("echo old > a")
    shell = sandbox.start_shell()
    shell.stdin.write(b"(until test -e go; do sleep 0.01; done; echo new > a; : > done) &\n")
    shell.stdin.flush()
    host.wait_until(sandbox.ends, "the first call has ended")
    host.sh(": > go")
    host.wait_until(lambda: host.has("done"))
    host.finish(shell, b"wait\n")
    first, background, _ = sandbox.ends()
    assert background["parent"] == first["id"]
    assert sandbox.relative(background["changes"]) == {"added": ["done"], "changed": ["a"]}
    sandbox.undo()
    assert (host.sh("cat a"), host.has("done")) == ("old\n", False)


TOOLS = {
    "git": "git init -q . && git add . && git -c user.name=T -c user.email=t@example.com commit -qm one"
    " && git mv src lib && git reset -q --hard && git gc -q && git fsck && git ls-files",
    "make": "make -s -j2 src/main && ls src",
    "tar": "tar --xattrs -cf t.tar src && mkdir out && tar --xattrs -xpf t.tar -C out",
    "cp": "cp -a src copy && cp -a src/. copy && cp -al src linked",
    "sed": "sed -i s/main/other/ src/main.c && cat src/main.c",
    "python3": 'python3 -m venv --without-pip env && python3 -c \'import sqlite3; d = sqlite3.connect("db");'
    ' d.executescript("pragma journal_mode=wal; create table t(x); insert into t values (1); vacuum");'
    ' print(d.execute("select * from t").fetchall())\'',
    "npm": "npm pack --silent ./src && npm install --silent --offline ./a-1.0.0.tgz && ls node_modules",
}
LISTING = "find . -mindepth 1 -name .git -prune -o -printf '%p %M %n %l\\n' | sort"


@one_caller
@pytest.mark.parametrize("tool", TOOLS)
def test_real_tools_work_and_are_undone(sandbox, host, tool):
    if not shutil.which(tool, path=host.env["PATH"]):
        pytest.skip(f"{tool} is missing")
    setup = """mkdir -p src/empty; echo 'int main(){}' > src/main.c; ln -s main.c src/link; : > src/a
        ln src/a src/b; echo '{"name": "a", "version": "1.0.0"}' > src/package.json; chmod 444 src/a"""
    host.sh(f"mkdir ../plain; cd ../plain; {setup}; cd ../project; {setup}")
    contents = "find . -type f -exec cksum {} + | sort"
    before = host.sh(f"{LISTING}; {contents}")
    expected = host.sh(TOOLS[tool], cwd=host.top / "plain")
    result = sandbox.run(TOOLS[tool], allow=f"{tool} python3")
    assert (result["exitCode"], result["output"], result["stderr"]) == (0, expected, "")
    assert host.sh(LISTING) == host.sh(LISTING, cwd=host.top / "plain")
    sandbox.undo()
    assert host.sh(f"{LISTING}; {contents}") == before
