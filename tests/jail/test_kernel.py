"""Namespaces, privileges and the system call filter. Each probe runs outside the jail too, as its control."""

import os
import platform
import socket

import pytest

PRELUDE = """
import ctypes, errno, fcntl, os, pty, resource, socket, termios
libc = ctypes.CDLL(None, use_errno=True)
def call(name, *arguments):
    number = {numbers}[name]
    if libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in (number, *arguments))) < 0:
        raise OSError(ctypes.get_errno(), name)
try:
    {probe}
    print("done")
except OSError as error:
    print(errno.errorcode[error.errno])
"""

COMMON = {"io_uring_setup": 425, "open_tree": 428, "fsopen": 430, "clone3": 435, "openat2": 437}
NUMBERS = {
    "x86_64": {
        "unshare": 272,
        "clone": 56,
        "ptrace": 101,
        "keyctl": 250,
        "bpf": 321,
        "ioctl": 16,
        "mount": 165,
    },
    "aarch64": {
        "unshare": 97,
        "clone": 220,
        "ptrace": 117,
        "keyctl": 219,
        "bpf": 280,
        "ioctl": 29,
        "mount": 40,
    },
}[platform.machine()] | COMMON

FILTERED = [
    ('call("unshare", 0x10000000)', "ENOSYS"),
    ('call("clone", 0x10000000 | 0x200, 0, 0, 0, 0)', "ENOSYS"),  # Invalid flags, so nothing is made.
    ('call("clone3", 0, 0)', "ENOSYS"),
    ('call("mount", 0, 0, 0, 0, 0)', "ENOSYS"),
    ('call("open_tree", -100, b"/", 0)', "ENOSYS"),
    ('call("openat2", -100, b"/", 0, 0)', "ENOSYS"),
    ('call("ptrace", 7, 0, 0, 0)', "ENOSYS"),
    ('call("keyctl", 0, -3, 0)', "ENOSYS"),
    ('call("io_uring_setup", 0, 0)', "ENOSYS"),
    ('call("bpf", -1, 0, 0)', "ENOSYS"),
    ("socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 15)", "ENOSYS"),
    ("socket.socket(socket.AF_INET, socket.SOCK_STREAM, 132)", "ENOSYS"),
    ('fcntl.ioctl(os.pipe()[0], termios.TIOCSTI, b"x")', "EPERM"),
    ('call("ioctl", os.pipe()[0], termios.TIOCSTI | 1 << 32, b"x")', "EPERM"),
    ('fcntl.ioctl(os.pipe()[0], termios.TIOCLINUX, b"x")', "EPERM"),
]


def probe(host, code, **options):
    ran = host.python(PRELUDE.format(numbers=NUMBERS, probe=code), **options)
    assert ran.stderr == ""
    return ran.stdout.strip()


@pytest.mark.parametrize(("code", "answer"), FILTERED)
def test_the_filter_answers_before_the_kernel_does(host, code, answer):
    assert probe(host, code) == answer
    if host.sh("/usr/bin/python3 probe.py").strip() == answer:
        pytest.skip("this host gives the same answer with no jail")


@pytest.mark.parametrize("mode", [0o4755, 0o2755])
@pytest.mark.parametrize(
    "code",
    [
        'open("f", "w"); os.chmod("f", {mode})',
        'os.fchmod(os.open("f", os.O_CREAT), {mode})',
        'open("f", "w"); os.chmod("f", {mode}, dir_fd=os.open(".", 0))',
        'os.open("f", os.O_CREAT, {mode})',
        'os.mknod("f", {mode})',
        'fd = os.open(".", os.O_TMPFILE | os.O_RDWR, {mode}); '
        'os.link(f"/proc/self/fd/{{fd}}", "f", dst_dir_fd=os.open(".", 0))',
    ],
)
def test_no_file_gets_a_setuid_or_setgid_bit(host, code, mode):
    assert probe(host, code.format(mode=mode)) == "EPERM"
    assert not host.has("f") or (host.workspace / "f").stat().st_mode & 0o6000 == 0
    host.sh("rm -f f")
    assert probe(host, code.format(mode=0o755)) == "done"
    assert (host.workspace / "f").stat().st_mode & 0o7777 == 0o755


@pytest.mark.parametrize("tier", ["jail", "landlock"])
def test_a_folder_can_be_shared_with_a_group(host, tier):
    def modes():
        return host.sh("stat -c %a shared copy plain").split()

    host.sh("git init -q --shared=group .; echo 1 > a; mkdir -m 2775 shared; mkdir -m 755 plain")
    host.write("share.py", "import os; os.chmod('plain', 0o2770)")
    host.output("git add a && cp -a shared copy", "--isolation", tier)
    assert host.sh("stat -c %a .git/objects/d0") == "2775\n"
    host.output("python3 share.py", "--isolation", tier, allow="python3")
    assert modes() == ["2775", "2775", "2770"]
    assert host.finish(host.start("undo", "--yes")).returncode == 0
    assert modes() == ["2775", "2775", "755"]


def test_a_folder_of_another_group_keeps_its_setgid_bit(host):
    if os.geteuid() != 0:
        pytest.skip("only root can give a folder to another group")
    host.sh("mkdir d")
    os.chown(host.workspace / "d", -1, 4242)
    os.chmod(host.workspace / "d", 0o2775)
    assert probe(host, "os.chmod('d', 0o2775)") == "done"
    assert host.sh("stat -c %a d") == "2775\n"


def test_memory_files_are_for_toolchains_only(host):
    assert probe(host, 'os.memfd_create("m")') == "done"
    assert probe(host, 'os.memfd_create("m")', policy='[commands]\nchildren = "listed"') == "ENOSYS"


@pytest.mark.parametrize(
    "code",
    [
        "resource.prlimit({pid}, resource.RLIMIT_NOFILE, (50, 50))",
        "os.setpriority(os.PRIO_PROCESS, {pid}, 19)",
        "os.sched_setaffinity({pid}, [min(os.sched_getaffinity(0))])",
        "os.listdir('/proc/{pid}/fd'); os.readlink('/proc/{pid}/fd/0')",
        "open('/proc/{pid}/mem', 'rb')",
        "os.readlink('/proc/{pid}/exe')",
    ],
)
def test_pid_1_is_out_of_reach(host, code):
    assert probe(host, code.format(pid=1)) in ("EPERM", "EACCES")
    assert probe(host, code.replace("'/proc/{pid}", "'/proc/self").format(pid=0)) == "done"


def test_signals_to_pid_1_do_nothing(host):
    assert host.output("kill -9 1; kill -STOP 1; kill -TERM 1; echo alive", allow="kill") == "alive\n"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="x32 is x86-64's")
def test_a_call_of_another_abi_is_fatal(host):
    code = "import ctypes; ctypes.CDLL(None).syscall({} | 39)"
    assert host.python(code.format(0)).returncode == 0
    assert host.python(code.format(0x40000000)).returncode == 128 + 31


def test_a_command_has_no_privileges(host):
    status = dict(line.split(":\t", 1) for line in host.output("cat /proc/self/status").splitlines())
    assert {status[name] for name in status if name.startswith("Cap")} == {"0" * 16}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert "0" not in status["Uid"].split() + status["Gid"].split()
    assert (status["SigIgn"], status["SigBlk"]) == ("0" * 16, "0" * 16)


def test_every_namespace_is_its_own(host):
    paths = [f"/proc/self/ns/{name}" for name in ["user", "mnt", "pid", "net", "ipc", "uts", "cgroup"]]
    inside = host.output("readlink " + " ".join(paths), allow="readlink").split()
    assert len(inside) == len(paths)
    assert not set(inside) & set(map(os.readlink, paths))


def test_the_hosts_sockets_are_out_of_reach(host):
    abstract = "\0" + host.top.name
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(abstract)
        unix.listen()
        for code in [
            f"socket.create_connection({tcp.getsockname()})",
            f"socket.socket(socket.AF_UNIX).connect({abstract!r})",
        ]:
            assert probe(host, code) == "ECONNREFUSED"
            assert host.sh("/usr/bin/python3 probe.py") == "done\n"


def test_landlock_stands_behind_the_mounts(host):
    abi = int(host.finish(host.start("doctor")).stdout.split("ABI ")[1].split()[0].rstrip(";,"))
    if abi < 9:
        pytest.skip("this kernel's Landlock does not cover sockets")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(host.workspace / "host.sock"))
        os.chmod(host.workspace / "host.sock", 0o777)
        listener.listen()
        assert probe(host, "socket.socket(socket.AF_UNIX).connect('host.sock')") == "EACCES"
        assert host.sh("/usr/bin/python3 probe.py") == "done\n"


def test_nothing_runs_where_namespaces_are_refused(host):
    if host.caller != host.owner:
        pytest.skip("the outer namespace maps one user")
    limited = ["unshare", "-Ur", "sh", "-c", 'echo "$0" > /proc/sys/user/max_user_namespaces; exec "$@"']
    ran = host.run("touch made", before=[*limited, "0"])
    assert ran.returncode == 125
    assert "step namespaces" in ran.stderr and "user.max_user_namespaces" in ran.stderr
    assert not host.has("made")
    doctor = host.finish(host.start("doctor", before=[*limited, "0"]))
    assert doctor.returncode == 125 and "user.max_user_namespaces" in doctor.stdout
    host.output("touch made", before=[*limited, "10"])
    assert host.has("made")
