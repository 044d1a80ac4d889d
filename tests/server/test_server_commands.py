"""Commands, terminals, files and ports, through E2B's unchanged Python SDK."""

import io
import os
import threading
import urllib.error
import urllib.request

import pytest
from e2b import CommandExitException, FileType, NotFoundException, PtySize, SandboxException, TimeoutException
from serving import KEYS, name_of, unique_sleep
from waiting import PATIENCE, processes_naming, wait_until


def failure_of(sandbox, command, **options):
    with pytest.raises(CommandExitException) as raised:
        sandbox.commands.run(command, **options)
    return raised.value


def test_a_command_gives_its_streams_and_status(sandbox):
    assert sandbox.commands.run("echo $HOME $PWD; whoami").stdout == "/home/user /home/user\nuser\n"
    failed = failure_of(sandbox, "echo out; echo err >&2; exit 3")
    assert (failed.stdout, failed.stderr, failed.exit_code) == ("out\n", "err\n", 3)


def test_all_of_a_large_output_arrives(sandbox):
    assert sandbox.commands.run("seq 1000000").stdout == "".join(f"{n}\n" for n in range(1, 1000001))


def test_the_log_has_the_line_without_its_wrapper(server, sandbox):
    sandbox.commands.run("echo a > f")
    last = server.audited()[-1]
    assert (last["command"], last["session"]) == ("echo a > f", name_of(sandbox))
    assert last["changes"]["added"] == ["/home/user/f"]
    assert sandbox.sandbox_id not in (server.state / "audit.jsonl").read_text()


@pytest.mark.parametrize("options", [{}, {"shell": ["/bin/sh", "-c"]}, {"shell": ["env", "bash", "-c"]}])
def test_a_refused_command_does_not_run(server, sandbox, options):
    sandbox.commands.run("touch f")
    assert failure_of(sandbox, "rm f", **options).exit_code == 126
    assert (server.folder_of(sandbox) / "files/f").exists()
    assert server.audited()[-1]["event"] == "refused"


def test_the_refusal_of_rm_names_a_way_that_exists(sandbox):
    assert "files.remove" in failure_of(sandbox, "rm f").stderr


def test_a_command_has_its_folder_and_variables(server):
    sandbox = server.create(envs={"A": "sandbox", "B": "sandbox"})
    sandbox.files.make_dir("sub")
    done = sandbox.commands.run("echo $A $B; pwd", envs={"B": "command"}, cwd="~/sub")
    assert done.stdout == "sandbox command\n/home/user/sub\n"
    assert sandbox.commands.run("echo $B").stdout == "sandbox\n"
    assert server.audited()[-1]["command"] == "echo $B\n# with the variables A, B"
    assert "does not exist" in failure_of(sandbox, "pwd", cwd="/missing").stderr


def test_a_variable_cannot_make_bash_run_unchecked_code(server, sandbox):
    sandbox.files.write("start", "echo > ran")
    assert failure_of(sandbox, "echo", envs={"BASH_ENV": "/home/user/start"}).exit_code == 126
    assert not (server.folder_of(sandbox) / "files/ran").exists()
    with pytest.raises(SandboxException, match="BASH_ENV"):
        server.create(envs={"BASH_ENV": "start"})


def test_output_streams_and_input_arrives(sandbox):
    handle = sandbox.commands.run("echo ready; cat", background=True, stdin=True)
    assert next(iter(handle))[0] == "ready\n"
    handle.disconnect()
    again = sandbox.commands.connect(handle.pid)
    sandbox.commands.send_stdin(handle.pid, "é")
    sandbox.commands.stream_input(handle.pid, ["a", b"bc"])
    sandbox.commands.close_stdin(handle.pid)
    assert again.wait().stdout == "éabc"


def test_a_process_is_listed_until_it_is_killed(sandbox):
    command, mark = unique_sleep()
    handle = sandbox.commands.run(command, background=True)
    wait_until(lambda: processes_naming(mark))
    assert [(each.pid, each.args[-1]) for each in sandbox.commands.list()] == [(handle.pid, command)]
    assert handle.kill()
    with pytest.raises(CommandExitException, match="137"):
        handle.wait()
    assert (processes_naming(mark), sandbox.commands.list(), handle.kill()) == ([], [], False)


def test_a_timeout_ends_the_command(sandbox):
    command, mark = unique_sleep()
    with pytest.raises(TimeoutException):
        sandbox.commands.run(command, timeout=0.5)
    wait_until(lambda: not sandbox.commands.list() and not processes_naming(mark))


def test_a_job_outlives_its_command_but_not_its_sandbox(sandbox):
    command, mark = unique_sleep()
    assert sandbox.commands.run(f"{command} & echo started").stdout == "started\n"
    wait_until(lambda: processes_naming(mark))
    sandbox.kill()
    assert processes_naming(mark) == []


class Terminal:
    def __init__(self, sandbox, **options):
        self.sandbox, self.screen, self.status = sandbox, b"", None
        self.handle = sandbox.pty.create(PtySize(rows=30, cols=100), timeout=0, **options)
        self.reader = threading.Thread(target=self.read, daemon=True)
        self.reader.start()

    def read(self):
        try:
            self.status = self.handle.wait(
                on_pty=lambda data: setattr(self, "screen", self.screen + data)
            ).exit_code
        except CommandExitException as failure:
            self.status = failure.exit_code

    def type(self, keys, until=""):
        start = len(self.screen)
        self.sandbox.pty.send_stdin(self.handle.pid, keys.encode())
        wait_until(lambda: until.encode() in self.screen[start:], f"the screen shows {until!r}")

    def finish(self):
        self.reader.join(PATIENCE)
        return self.status


def test_a_terminal_keeps_its_state_and_checks_each_line(server, sandbox):
    terminal = Terminal(sandbox, envs={"A": "first"})
    terminal.type("mkdir sub\rcd sub; export B=second; echo > f\r")
    terminal.type("echo $A-$B\r", "first-second\r\n")
    terminal.type("printenv B PWD\r", "second\r\n/home/user/sub\r\n")
    terminal.type("rm f\r", "files.remove")
    terminal.type("for x in 1 2\rdo echo n$x; done\r", "n1\r\nn2")
    terminal.type("ls missing\recho status:$?\r", "status:2")
    terminal.type("exit 45\x7f\r")
    assert terminal.finish() == 4
    assert (server.folder_of(sandbox) / "files/sub/f").exists()
    assert "printenv B PWD" in [entry["command"].split("\n")[0] for entry in server.audited()]


def test_a_terminals_settings_reach_every_program(server, sandbox):
    terminal = Terminal(sandbox)
    terminal.type("export PS1=venv\rstty size\r", "30 100")
    terminal.type("umask 077\rtouch private\recho made$?\r", "made0")
    terminal.type("{ echo rea''dy; cat; } > typed\r")
    typed = server.folder_of(sandbox) / "files/typed"
    wait_until(lambda: typed.exists() and typed.read_text() == "ready\n")
    terminal.type("text\r\x04exit 3\r")
    assert terminal.finish() == 3
    assert (typed.read_text(), sandbox.files.get_info("private").mode) == ("ready\ntext\n", 0o600)


@pytest.mark.parametrize("first", ["", "true > e\r", "stty size\r"])
def test_keys_that_are_typed_ahead_keep_their_meaning(sandbox, first):
    terminal = Terminal(sandbox)
    terminal.type(f"{first}cat > f\rone\r\x04tee g\rtwo\r\x04cat > h\rthree\r\x04exit 3\r")
    assert terminal.finish() == 3
    assert [sandbox.files.read(name) for name in "fgh"] == ["one\n", "two\n", "three\n"]


def test_a_line_gets_a_paste_that_is_longer_than_a_pipe(sandbox):
    terminal, text = Terminal(sandbox), "0123456789\r" * 30_000
    terminal.type(f"cat > f\r{text}\x04exit 3\r")
    assert terminal.finish() == 3
    assert sandbox.files.get_info("f").size == len(text)


def test_ctrl_c_that_is_typed_ahead_stops_the_line_and_drops_what_came_before(sandbox):
    terminal = Terminal(sandbox)
    terminal.type(f"{unique_sleep()[0]} | cat\rtouch dropped\r\x03touch after\rexit 3\r")
    assert terminal.finish() == 3
    assert [each.name for each in sandbox.files.list(".")] == ["after"]


def test_a_program_at_a_terminal_has_its_size_and_keys(sandbox):
    terminal = Terminal(sandbox)
    terminal.type("stty size\r", "30 100")
    sandbox.pty.resize(terminal.handle.pid, PtySize(rows=40, cols=120))
    terminal.type("stty size\r", "40 120")
    terminal.type("python3 -q\r", ">>> ")
    terminal.type("6 * 7\r", "42\r\n>>> ")
    terminal.type("\x04", "$ ")
    for line in ["{}", "{} | cat"]:
        command, mark = unique_sleep()
        terminal.type(line.format(command) + "\r")
        wait_until(lambda: processes_naming(mark))  # noqa: B023
        terminal.type("\x03", "$ ")
        wait_until(lambda: not processes_naming(mark))  # noqa: B023
    assert sandbox.pty.kill(terminal.handle.pid)
    assert terminal.finish() == 137


def test_files_are_written_listed_moved_and_removed(server, sandbox):
    files, content = sandbox.files, os.urandom(300_000)
    assert files.write("a/b/data", content).path == "/home/user/a/b/data"
    assert (server.folder_of(sandbox) / "files/a/b/data").read_bytes() == content
    assert files.read("~/a/b/data", format="bytes") == content
    assert (files.make_dir("a/c"), files.make_dir("a/c")) == (True, False)
    assert [(each.path, each.type) for each in files.list("a", depth=2)] == [
        ("/home/user/a/b", FileType.DIR),
        ("/home/user/a/b/data", FileType.FILE),
        ("/home/user/a/c", FileType.DIR),
    ]
    info = files.rename("a/b/data", "d/moved")
    assert (info.name, info.size, info.permissions) == ("moved", 300_000, "-rw-r--r--")
    files.remove("a")
    files.remove("a")
    assert (files.exists("a"), files.exists("d/moved")) == (False, True)
    with pytest.raises(NotFoundException):
        files.read("a")
    assert 'moveFile("/home/user/a/b/data", "/home/user/d/moved")' in [
        each["command"] for each in server.audited()
    ]


def test_every_form_of_upload_keeps_names_and_bytes(sandbox):
    names = ['quo"te', "back\\slash", "é; x=y", "100%41"]
    sandbox.files.write_files([{"path": name, "data": f"\r\n--{name}\r\n"} for name in names])
    assert [sandbox.files.read(name) for name in names] == [f"\r\n--{name}\r\n" for name in names]
    sandbox.files.write("stream", io.BytesIO(b"streamed"))
    sandbox.files.write("packed", "packed" * 50_000, gzip=True)
    assert (sandbox.files.read("stream"), sandbox.files.read("packed")) == ("streamed", "packed" * 50_000)


def test_a_file_call_has_only_a_commands_rights(server, sandbox):
    for path in [server.state / "audit.jsonl", server.folder / "errors"]:
        assert path.exists() and not sandbox.files.exists(str(path))
    with pytest.raises(SandboxException):
        sandbox.files.write("/usr/planted", "x")
    assert not os.path.exists("/usr/planted")


def test_a_signed_link_gives_one_file(sandbox):
    sandbox.files.write("page.html", "<script></script>")
    sandbox.files.write("other.html", "secret")
    with urllib.request.urlopen(sandbox.download_url("page.html")) as response:
        assert (response.read(), response.headers["Content-Type"]) == (
            b"<script></script>",
            "application/octet-stream",
        )
    for url in [sandbox.download_url("page.html").replace("page", "other"), sandbox.upload_url("page.html")]:
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.urlopen(url)


ECHO_SERVER = """
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        body += self.headers.get("X-API-Key", "").encode()
        self.send_response(200); self.end_headers(); self.wfile.write(self.path.encode() + body)
    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 101 Switching\\r\\nUpgrade: echo\\r\\nConnection: Upgrade\\r\\n\\r\\n")
        self.wfile.write(self.rfile.readline().upper())
http.server.HTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
"""


def start_echo_server(server, sandbox, **headers):
    sandbox.files.write("server.py", ECHO_SERVER)
    sandbox.commands.run("python3 server.py", background=True).disconnect()
    headers["Host"] = sandbox.get_host(8000)
    wait_until(lambda: server.request("POST", "/", b"", headers=headers).status == 200)


def test_a_port_is_reached_under_the_sandboxs_own_origin(server, sandbox):
    host = {"Host": sandbox.get_host(8000)}
    assert b"port is not open" in server.request("POST", "/", b"", headers=host).body
    start_echo_server(server, sandbox)
    # The console's paths are the sandbox's own there.
    assert server.request("POST", "/api/status", b"!", headers=host).body == b"/api/status!"
    for key, seen in [("its-own", b"/its-own"), (KEYS["API"], b"/")]:
        assert server.request("POST", "/", b"", headers=host | {"X-API-Key": key}).body == seen
    connect = "python3 -c 'import socket; socket.create_connection((\"127.0.0.1\", 8000))'"
    sandbox.commands.run(connect)
    assert "refused" in failure_of(server.create(), connect).stderr
    guessed = {"Host": host["Host"].replace(sandbox.sandbox_id, name_of(sandbox))}
    assert b"was not found" in server.request("POST", "/", b"", headers=guessed).body

    by_headers = server.request(
        "POST", "/", b"", headers={"E2b-Sandbox-Id": sandbox.sandbox_id, "E2b-Sandbox-Port": "8000"}
    )
    assert by_headers.status == 200 and "sandbox" in by_headers.headers["Content-Security-Policy"]

    with server.socket() as raw:
        upgrade = "Upgrade: echo\r\nConnection: Upgrade"
        raw.sendall(f"GET / HTTP/1.1\r\nHost: {host['Host']}\r\n{upgrade}\r\n\r\nhi\n".encode())
        assert raw.makefile("rb").read().endswith(b"\r\n\r\nHI\n")


def test_a_private_port_needs_its_token(server):
    sandbox = server.create(network={"allow_public_traffic": False})
    start_echo_server(server, sandbox, **{"E2b-Traffic-Access-Token": sandbox.traffic_access_token})
    assert server.request("POST", "/", b"", headers={"Host": sandbox.get_host(8000)}).status == 403
    sandbox.kill()


@pytest.mark.parametrize(
    "call",
    [
        lambda sandbox: sandbox.files.watch_dir("."),
        lambda sandbox: sandbox.commands.run("id", user="root"),
        lambda sandbox: sandbox.create_snapshot(),
        lambda sandbox: sandbox.get_metrics(),
    ],
)
def test_what_is_not_served_says_so(sandbox, call):
    with pytest.raises(SandboxException, match="is not supported"):
        call(sandbox)
