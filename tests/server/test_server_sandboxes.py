"""A sandbox's life, its template, and its limits."""

import http.client
import json
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest
from e2b import (
    CommandExitException,
    NotFoundException,
    PtySize,
    RateLimitException,
    Sandbox,
    SandboxException,
    SandboxQuery,
    SandboxState,
)
from serving import KEYS, OTHER_KEY, PROGRAM, Server, name_of, unique_sleep
from waiting import PATIENCE, processes_naming, wait_until


def listed(server, **options):
    pages, found = Sandbox.list(**server.sdk | options), []
    while pages.has_next:
        found += [each.sandbox_id for each in pages.next_items()]
    return found


def test_sandboxes_are_listed_by_page_and_filter(serve):
    server = serve("--yes")
    made = [server.create(metadata={"a b": f"{number % 2}&%41"}) for number in range(5)]
    ids = [each.sandbox_id for each in made]
    assert sorted(listed(server, limit=2)) == sorted(ids)
    assert listed(server, limit=2) == listed(server, order="asc")[::-1]
    assert set(listed(server, query=SandboxQuery(metadata={"a b": "1&%41"}))) == set(ids[1::2])
    made[0].pause()
    assert listed(server, query=SandboxQuery(state=[SandboxState.PAUSED])) == ids[:1]
    assert made[1].kill() and not made[1].kill() and not made[1].is_running()
    assert ids[1] not in listed(server) and not server.folder_of(made[1]).exists()


def test_a_repeated_creation_gives_the_same_sandbox(server):
    first, second = (server.create(idempotency_key="0b0c7f0e-8f0a-4c53-9d55-3f6f7d3c1a11") for _ in range(2))
    assert first.sandbox_id == second.sandbox_id


def test_a_key_has_only_its_own_sandboxes(server, sandbox):
    assert server.connect(sandbox).commands.run("echo hi").stdout == "hi\n"
    assert listed(server, api_key=OTHER_KEY) == []
    with pytest.raises(NotFoundException):
        server.connect(sandbox, api_key=OTHER_KEY)
    assert not Sandbox.kill(sandbox.sandbox_id, **server.sdk | {"api_key": OTHER_KEY})
    assert sandbox.is_running()


def test_sandboxes_see_nothing_of_one_another(server, sandbox):
    command, mark = unique_sleep()
    sandbox.commands.run(f"echo secret-1 | tee f /tmp/f; {command} &")
    sandbox.commands.run("echo replaced > f")
    wait_until(lambda: processes_naming(mark))
    kept = [path for path in server.state.rglob("*") if path.is_file() and path.read_bytes() == b"secret-1\n"]
    assert kept and all(server.folder_of(sandbox) in path.parents for path in kept)
    look = f"ls -A ~ /tmp {server.state} 2>/dev/null; cat /proc/*/cmdline | grep -ac 'sleep.9999[.]'; true"
    assert server.create().commands.run(look).stdout.split() == ["/home/user:", "/tmp:", "0"]
    assert sandbox.commands.run("cat /tmp/f").stdout == "secret-1\n"


def test_no_key_reaches_a_command(serve, tmp_path):
    (tmp_path / "policy.toml").write_text(
        'extends = "agent"\n[workspace]\npass_env = ["SHELL_EXECUTE_CONSOLE_KEY"]\n'
    )
    sandbox = serve("--yes", "--policy", tmp_path / "policy.toml").create()
    assert KEYS["CONSOLE"] not in sandbox.commands.run("printenv; cat /proc/*/environ; true").stdout


def test_a_template_is_the_policy_that_the_operator_named(server):
    server.create().commands.run("touch f")
    with pytest.raises(CommandExitException, match="touch"):
        server.create("reader").commands.run("touch f")
    for name in ["dev", "/etc/passwd"]:
        with pytest.raises(SandboxException, match="this server has base, reader"):
            server.create(name)


@pytest.mark.parametrize(
    "options",
    [
        {"network": {"allow_out": ["example.com"]}},
        {"memory_mb": 8192},
        {"lifecycle": {"on_timeout": {"action": "pause", "keep_memory": True}}},
    ],
)
def test_a_request_cannot_widen_a_template(server, options):
    with pytest.raises(SandboxException, match="is not supported"):
        server.create(**options)


def test_no_internet_is_not_promised_where_there_is_some(serve, server):
    assert server.create(allow_internet_access=False).is_running()
    with pytest.raises(SandboxException, match="can use the network"):
        serve("--allow-url", "https://example.com").create(allow_internet_access=False)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ('[[bind]]\nsource = "."\ndestination = "/data"\nmode = "direct"', "would share the writable bind"),
        (
            '[[bind]]\nsource = "."\ndestination = "/data"\nreadonly = true',
            "the server's keys or one another",
        ),
        ("publish = [8000]", "remove publish"),
        ('isolation = "landlock"', "only the jail"),
    ],
)
def test_a_policy_that_would_join_sandboxes_is_refused(servers, policy, message):
    server = servers()
    (server.folder / "policy.toml").write_text(policy)
    done = server.cli("serve", "--listen", "127.0.0.1:0", "--template", "shared=policy.toml")
    assert done.returncode == 2 and message in done.stderr and '"shared"' in done.stderr


def described(server, sandbox):
    return json.loads(server.request("GET", f"/sandboxes/{sandbox.sandbox_id}", key=KEYS["API"]).body)


def daemon_headers(server, sandbox):
    token = described(server, sandbox)["envdAccessToken"]
    return {"E2b-Sandbox-Id": sandbox.sandbox_id, "X-Access-Token": token}


def start_request(server, line, headers):
    """Gives the socket once the server waits for the body."""
    headers = headers | {"Host": "localhost", "Expect": "100-continue"}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    raw = server.socket()
    raw.sendall(f"{line} HTTP/1.1\r\n{head}\r\n".encode())
    assert raw.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    return raw


def test_a_timeout_during_an_upload_does_not_fail_it_if_the_sandbox_resumes_on_use(server):
    sandbox = server.create(lifecycle={"on_timeout": "pause", "auto_resume": True})
    with start_request(
        server, "POST /files?path=f", daemon_headers(server, sandbox) | {"Content-Length": 4}
    ) as raw:
        sandbox.set_timeout(0)
        wait_until(lambda: described(server, sandbox)["state"] == "paused")
        raw.sendall(b"kept")
        assert raw.recv(12) == b"HTTP/1.1 200"
    assert sandbox.files.read("f") == "kept"


def test_a_timeout_lets_a_file_call_finish_if_the_sandbox_resumes_on_use(serve, meanwhile):
    server = serve()
    sandbox = server.create(lifecycle={"on_timeout": "pause", "auto_resume": True})
    writing = meanwhile(sandbox.files.write, "f", "kept")
    server.question()
    sandbox.set_timeout(0)
    later = server.create()
    later.set_timeout(0)
    wait_until(lambda: not server.folder_of(later).exists(), "the server has seen both timeouts")
    server.answer("once")
    writing.result(PATIENCE)
    wait_until(lambda: described(server, sandbox)["state"] == "paused")
    assert (server.folder_of(sandbox) / "files/f").read_text() == "kept"


def test_setting_the_timeout_never_undoes_a_pause(server, sandbox, meanwhile):
    def keep_alive(statuses):
        path = f"/sandboxes/{sandbox.sandbox_id}/timeout"
        while 404 not in statuses and "stop" not in statuses:
            statuses.append(server.request("POST", path, {"timeout": 300}, KEYS["API"]).status)

    for _ in range(10):
        server.connect(sandbox).files.write("f", "work")
        statuses = []
        clients = [meanwhile(keep_alive, statuses) for _ in range(4)]
        wait_until(lambda: len(statuses) >= 4)  # noqa: B023
        assert sandbox.pause()
        statuses.append("stop")
        for client in clients:
            client.result(PATIENCE)
        assert described(server, sandbox)["state"] == "paused"


def test_a_client_can_keep_a_sandbox_that_a_restart_has_paused(serve):
    server = serve()
    sandbox = server.create()
    server.stop()
    assert described(server.start(), sandbox)["expiresAt"]
    assert not sandbox.pause()
    assert described(server, sandbox)["expiresAt"] is None
    server.stop()
    assert described(server.start(), sandbox)["expiresAt"] is None


def test_a_timeout_kills_or_pauses(server):
    killed, paused = server.create(), server.create(lifecycle={"on_timeout": "pause", "auto_resume": True})
    command, mark = unique_sleep()
    killed.commands.run(f"{command} &")
    paused.files.write("f", "kept")
    for each in [killed, paused]:
        each.set_timeout(1)
    wait_until(lambda: not server.folder_of(killed).exists() and not paused.is_running())
    assert processes_naming(mark) == []
    with pytest.raises(SandboxException, match="was not found"):
        killed.commands.run("true")
    assert paused.files.read("f") == "kept"


def test_pausing_does_not_end_a_process_unasked(sandbox):
    command, mark = unique_sleep()
    sandbox.commands.run(f"{command} &")
    with pytest.raises(SandboxException, match="only files are kept"):
        sandbox.pause()
    wait_until(lambda: processes_naming(mark))
    assert sandbox.pause(keep_memory=False) and not sandbox.pause()
    assert processes_naming(mark) == []


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_sandboxes_survive_a_restart_and_their_processes_do_not(serve, how):
    server = serve("--yes")
    paused, running = server.create(envs={"A": "kept"}), server.create()
    command, mark = unique_sleep()
    paused.commands.run("echo paused > f")
    paused.pause()
    running.commands.run("echo running > f")
    running.commands.run(command, background=True)
    wait_until(lambda: processes_naming(mark))
    server.stop(how)
    wait_until(lambda: not processes_naming(mark), "no process is left")
    assert command in [entry["command"] for entry in server.audited()]

    server.start()
    with pytest.raises(SandboxException, match="it is paused"):
        running.commands.run("true")
    assert server.connect(paused).commands.run("cat f; echo $A").stdout == "paused\nkept\n"
    assert server.connect(running).files.read("f") == "running\n"
    server.api(f"attempts/{server.attempt('echo paused')['key']}/undo", {})
    assert not paused.files.exists("f")


def test_a_sandbox_does_not_expire_while_its_server_is_away(serve):
    server = serve("--yes")
    sandbox, week = server.create(), 7 * 24 * 3600
    sandbox.set_timeout(week)
    server.stop(signal.SIGKILL)
    server.start().stop()
    record = server.folder_of(sandbox) / "sandbox.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | {"expires": 1}))
    before = time.time()
    server.start()
    assert json.loads(record.read_text())["expires"] / 1000 >= before + week - 1
    assert server.connect(sandbox).commands.run("echo back").stdout == "back\n"


def test_a_record_of_a_newer_version_is_left_alone(serve):
    server = serve("--yes")
    record = server.folder_of(server.create()) / "sandbox.json"
    server.stop()
    record.write_text(json.dumps(json.loads(record.read_text()) | {"v": 2}))
    server.start()
    assert listed(server) == [] and record.exists()
    assert "from a newer shell-execute" in (server.folder / "errors").read_text()


def test_a_drain_lets_commands_finish_and_starts_nothing(servers):
    server = servers("--yes")
    server.arguments = ["--yes", "--drain-timeout", PATIENCE]
    sandbox = server.start().create()
    handle = sandbox.commands.run("cat", background=True, stdin=True)
    assert server.request("GET", "/readyz").status == 200
    server.process.terminate()
    wait_until(lambda: server.request("GET", "/readyz").status == 503)
    assert server.request("GET", "/healthz").status == 200
    assert server.request("POST", "/sandboxes", {}, KEYS["API"]).status == 503
    sandbox.commands.send_stdin(handle.pid, "finished")
    sandbox.commands.close_stdin(handle.pid)
    assert handle.wait().stdout == "finished"
    assert server.process.wait(PATIENCE) == 0


def test_a_drain_waits_for_a_response_that_is_under_way(servers):
    server = servers()
    server.arguments = ["--yes", "--drain-timeout", 10 * PATIENCE]
    sandbox = server.start().create()
    sandbox.commands.run("head -c 10000000 /dev/zero > f")
    connection = http.client.HTTPConnection(server.listen, timeout=PATIENCE)
    connection.request("GET", "/files?path=f", headers=daemon_headers(server, sandbox))
    response = connection.getresponse()
    server.process.terminate()
    wait_until(
        lambda: json.loads((server.folder_of(sandbox) / "sandbox.json").read_text())["state"] == "paused"
    )
    time.sleep(1)  # Gives a server that does not wait the time to end.
    assert len(response.read()) == 10_000_000
    assert server.process.wait(PATIENCE) == 0
    connection.close()


def test_a_drain_does_not_wait_for_streams_that_are_idle_or_endless(servers):
    server = servers()
    server.arguments = ["--yes", "--drain-timeout", 10 * PATIENCE]
    sandbox = server.start().create()
    terminal = sandbox.pty.create(PtySize(rows=30, cols=100), timeout=0)
    sandbox.pty.send_stdin(terminal.pid, b"touch f; seq 1000000000\r")
    wait_until(lambda: sandbox.files.exists("f"))
    stream = {"Content-Type": "application/connect+json", "Transfer-Encoding": "chunked"}
    with (
        server.socket(),
        server.socket() as events,
        start_request(server, "POST /process.Process/StreamInput", daemon_headers(server, sandbox) | stream),
    ):
        events.sendall(
            f"GET /api/events HTTP/1.1\r\nHost: localhost\r\nX-API-Key: {KEYS['CONSOLE']}\r\n\r\n".encode()
        )
        assert events.recv(12) == b"HTTP/1.1 200"
        assert server.stop() == 0


def test_the_number_of_sandboxes_is_limited_for_each_key(serve):
    server = serve("--max-sandboxes", "2")
    first, _ = server.create(), server.create()
    refused = server.request("POST", "/sandboxes", {}, KEYS["API"])
    assert refused.status == 429 and b"--max-sandboxes" in refused.body
    assert server.create(api_key=OTHER_KEY).is_running()
    first.kill()
    assert server.create().is_running()


def test_the_rate_of_requests_is_limited_for_each_key(serve):
    server = serve("--max-requests", "1")
    wait_until(lambda: server.request("GET", "/sandboxes", key=KEYS["API"]).status == 429)
    assert server.request("GET", "/sandboxes", key=OTHER_KEY).status == 200
    wait_until(lambda: server.request("GET", "/sandboxes", key=KEYS["API"]).status == 200)


def test_uploads_are_limited_also_when_packed(serve):
    server = serve("--yes", "--max-body", "64KiB")
    sandbox = server.create()
    sandbox.files.write("small", "x" * 60_000)
    for options in [{}, {"gzip": True}]:
        with pytest.raises(SandboxException, match="413.*64 KiB"):
            sandbox.files.write("large", "x" * 70_000, **options)
    assert os.listdir(server.folder_of(sandbox) / "files") == ["small"]


def test_disk_is_limited_for_each_key(serve):
    server = serve("--yes", "--max-disk", "2MiB")
    sandbox = server.create()
    with pytest.raises(SandboxException, match="413.*--max-disk"):
        sandbox.files.write("f", b"x" * (3 << 20))
    with pytest.raises(CommandExitException, match="137"):
        sandbox.commands.run("while true; do seq 50000 >> f; sleep 0.05; done")
    with pytest.raises(RateLimitException, match="--max-disk"):
        sandbox.commands.run("true")
    assert server.request("POST", "/sandboxes", {}, KEYS["API"]).status == 413
    assert server.create(api_key=OTHER_KEY).commands.run("echo hi").stdout == "hi\n"
    sandbox.kill()
    wait_until(lambda: server.request("POST", "/sandboxes", {}, KEYS["API"]).status == 201)


def test_removing_files_frees_a_full_key(serve):
    server = serve("--yes", "--max-disk", "2MiB")
    sandbox = server.create()
    for name in "ab":
        (server.folder_of(sandbox) / "files" / name).write_bytes(b"x" * (3 << 19))
    sandbox.files.list(".")
    wait_until(lambda: server.request("POST", "/sandboxes", {"timeout": 0}, KEYS["API"]).status == 413)
    sandbox.files.remove("a")
    wait_until(lambda: server.request("POST", "/sandboxes", {}, KEYS["API"]).status == 201)


def test_a_command_cannot_hide_its_files_from_the_limit(sandbox):
    with pytest.raises(CommandExitException, match="137"):
        sandbox.commands.run(f"mkdir -p {'d/' * 130}; sleep 999", timeout=PATIENCE)
    with pytest.raises(RateLimitException, match="cannot be measured"):
        sandbox.commands.run("true")


def test_the_metrics_count(serve):
    server = serve("--yes")
    server.create().commands.run("true")
    server.create().pause()
    metrics = server.metrics()
    names = ['sandboxes{state="running"}', 'sandboxes{state="paused"}', "commands_total", "processes"]
    assert [metrics[name] for name in names] == [1, 1, 1, 0]


def test_an_ordinary_user_can_serve():
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the other tests have run as one")
    with tempfile.TemporaryDirectory() as top:
        server = Server(Path(top), "--yes")
        for program in Path(PROGRAM).resolve().parent.glob("shell-execute*"):
            shutil.copy(program, top)
        for path in [top, *Path(top).iterdir()]:
            os.chown(path, 54321, 54321)
        server.program = f"{top}/shell-execute"
        server.prefix = ["setpriv", "--reuid", "54321", "--regid", "54321", "--clear-groups"]
        sandbox = server.start().create()
        try:
            assert sandbox.commands.run("echo a > f; cat f").stdout == "a\n"
            assert (server.folder_of(sandbox) / "files/f").stat().st_uid == 54321
            server.api(f"attempts/{server.attempt('echo a', place=name_of(sandbox))['key']}/undo", {})
            assert sandbox.files.list(".") == []
        finally:
            assert server.stop() == 0
