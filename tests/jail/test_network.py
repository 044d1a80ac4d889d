"""The way out through the gateway, with real clients."""

import contextlib
import io
import json
import os
import signal
import socket
import tarfile
import zipfile
from pathlib import Path

import pytest
from waiting import children_of, processes_naming
from web import NAME, NAMES

TOKEN = "k7Qp2mZx9Lw4Vb8Nr3Ty"
CURL = "curl -sS --fail-with-body"


def policy(*urls, more=""):
    return f'extends = "ci"\nallowed_urls = {json.dumps(urls)}\n{more}'


def credential(url, more='api_key_env = "API_TOKEN"'):
    return f'[[cred]]\nurl = "{url}"\nkind = "bearer"\n{more}\n'


def entries(host, event):
    lines = (host.home / ".local/state/shell-execute/audit.jsonl").read_text().splitlines()
    return [entry for entry in map(json.loads, lines) if entry["event"] == event]


def publish_repository(host, web, _):
    host.sh(
        "mkdir source; cd source; repo; echo served > file; git add .; git commit -qm first", cwd=host.outside
    )
    host.sh("git clone -q --bare source r.git; git -C r.git update-server-info", cwd=host.outside)
    (web.folder / "v1/r.git").symlink_to(host.outside / "r.git")


def publish_npm_package(_, web, url):
    with tarfile.open(web.folder / "v1/thing.tgz", "w:gz") as archive:
        for name, text in [("package.json", b'{"name": "thing", "version": "1.0.0"}'), ("file", b"served\n")]:
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    version = {"name": "thing", "version": "1.0.0", "dist": {"tarball": f"{url}/thing.tgz"}}
    listing = {"name": "thing", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
    (web.folder / "v1/thing").write_text(json.dumps(listing))


def publish_wheel(_, web, __):
    (web.folder / "v1/thing").mkdir()
    with zipfile.ZipFile(web.folder / "v1/thing/thing-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("file", "served\n")
        wheel.writestr("thing-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: thing\nVersion: 1\n")
        wheel.writestr(
            "thing-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("thing-1.dist-info/RECORD", "")


def publish_file(_, web, __):
    (web.folder / "v1/file").write_text("served\n")


CLIENTS = {
    "curl": (publish_file, CURL + " URL/file"),
    "urllib": (
        publish_file,
        """python3 -c 'import urllib.request as u; print(u.urlopen("URL/file").read().decode(), end="")'""",
    ),
    "fetch": (
        publish_file,
        """node -e 'fetch("URL/file")"""
        """.then(async (r) => r.ok ? process.stdout.write(await r.text()) : process.exit(1))'""",
    ),
    "git": (publish_repository, "git clone -q URL/r.git && cat r/file"),
    "npm": (
        publish_npm_package,
        "npm i --silent --no-audit --fetch-retries 0 --registry URL thing && cat node_modules/thing/file",
    ),
    "pip": (
        publish_wheel,
        "python3 -m pip -q --disable-pip-version-check install --retries 0 -i URL -t t thing && cat t/file",
    ),
}


@pytest.mark.parametrize("host", ["user"], indirect=True)
@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("entry", ["/", "/v1"], ids=["tunnelled", "inspected"])
def test_a_real_client_needs_no_set_up(host, web, client, entry):
    publish, command = CLIENTS[client]
    url = web.secure.url("/v1")
    (web.folder / "v1").mkdir()
    publish(host, web, url)
    command = command.replace("URL", url)

    refused = host.result(command, policy=policy(web.secure.url(entry, NAMES[1])))
    assert refused["exitCode"] != 0
    assert f"add --allow-url {web.secure.url()}" in "\n".join(refused["hints"])
    assert web.secure.seen == []
    assert host.output(command, policy=policy(web.secure.url(entry))) == "served\n"
    methods = {entry["method"] for entry in entries(host, "http") if entry["allowed"]}
    assert methods == {"CONNECT" if entry == "/" else "GET"}


@pytest.mark.parametrize("kind", ["plain", "secure"])
def test_a_path_is_matched_by_whole_segments_after_normalising(host, web, kind):
    server = getattr(web, kind)
    allowed = policy(server.url("/v1"))
    assert "/v1/echo" in host.output(f"{CURL} {server.url('/v1/echo')}", policy=allowed)
    for path in ["/v10/echo", "/v1/../echo", "/v1/%2e%2e/echo", "/v1/..%2fecho"]:
        refused = host.run(f"curl -si --path-as-is {server.url(path)}", policy=allowed)
        assert " 403 " in refused.stdout
        assert f"add --allow-url {server.url()}" in refused.stdout
    assert server.paths() == ["/v1/echo"]


@pytest.mark.parametrize("wildcard", ["*", "https://*.example.test:PORT/"])
def test_only_an_entry_for_that_very_host_reaches_loopback(host, web, wildcard):
    command = f"{CURL} {web.secure.url('/echo')}"
    refused = host.result(command, policy=policy(wildcard.replace("PORT", str(web.secure.server_port))))
    assert (refused["exitCode"] != 0, web.secure.seen) == (True, [])
    assert entries(host, "http")[-1]["rule"] == "address-guard"
    host.output(command, "--allow-url", web.secure.url(), allow="curl")
    assert web.secure.paths() == ["/echo"]


def test_a_path_on_a_private_host_is_reached_beside_a_wildcard(host, web):
    line = f"{CURL} {web.secure.url('/v1/echo')}; {CURL} {web.secure.url('/v2/echo')}"
    host.run(line, policy=policy("*", web.secure.url("/v1")))
    assert web.secure.paths() == ["/v1/echo"]


def test_the_jail_keeps_its_own_loopback_beside_a_port_of_the_hosts(host, web):
    own = "python3 -m http.server -b 127.0.0.1 8000 >/dev/null 2>&1 &"
    host.write("mine", "the jail's\n")
    theirs = web.plain.url("/echo", "localhost")
    command = (
        f"{own} curl -s --retry 99 --retry-delay 1 --retry-connrefused localhost:8000/mine; {CURL} {theirs}"
    )
    assert host.run(command, policy=policy(web.secure.url())).stdout == "the jail's\n"
    assert web.plain.seen == []
    assert host.run(command, policy=policy(theirs)).stdout.startswith("the jail's\n{")
    assert web.plain.paths() == ["/echo"]


def test_nothing_but_http_gets_out(host, web):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        code = f"import socket; socket.create_connection(('{NAME}', {listener.getsockname()[1]}))"
        assert "ConnectionRefusedError" in host.python(code, policy=policy(web.secure.url())).stderr
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_with_no_urls_the_hint_names_the_one_to_allow(host):
    hints = host.hints("curl -sS https://api.example.test/v1", allow="curl")
    assert "add --allow-url https://api.example.test/" in hints


def test_a_credential_is_added_outside_and_never_shows_inside(host, web):
    host.env["API_TOKEN"] = TOKEN
    server = web.secure
    text = policy(
        server.url(),
        server.url("/", NAMES[1]),
        more=credential(server.url("/v1"), 'api_key_env = "API_TOKEN"\nmethods = ["GET"]'),
    )
    calls = [
        server.url("/v1/echo"),
        server.url("/v2/echo"),
        server.url("/v1/echo", NAMES[1]),
        "-d x " + server.url("/v1/echo"),
    ]
    look = "env; cat /proc/*/environ /proc/*/cmdline /run/shell-execute/* 2>/dev/null; echo $API_TOKEN"
    ran = host.run("; ".join([*(f"{CURL} {call}" for call in calls), look]), policy=text)
    printed = ran.stdout
    [hint] = ran.stderr.splitlines()
    assert ran.returncode == 0 and "/v1/echo held a credential's secret" in hint
    sent = [request["headers"].get("Authorization") for request in server.seen]
    assert sent == [f"Bearer {TOKEN}", None, None, None]
    assert "Bearer " in printed and printed.splitlines()[-1] != ""
    assert TOKEN not in printed and "PRIVATE KEY" not in printed
    assert TOKEN not in json.dumps(entries(host, "http"))


def test_a_credential_goes_to_no_server_that_fails_to_verify(host, web):
    host.env["API_TOKEN"] = TOKEN
    text = policy(web.secure.url(), more=credential(web.secure.url()))
    trusted = host.env.pop("SSL_CERT_FILE")
    command = f"{CURL} --insecure {web.secure.url('/echo')}"
    for _ in range(10):  # The command's end must never overtake the gateway's word of why.
        assert "certificate" in host.hints(command, policy=text)
    assert web.secure.seen == []
    host.env["SSL_CERT_FILE"] = trusted
    assert host.run(command, policy=text).returncode == 0
    assert web.secure.paths() == ["/echo"]


@pytest.mark.parametrize("mode", ["direct", "copy"])
def test_a_policy_with_a_secret_in_it_cannot_be_read(host, mode):
    host.env["API_TOKEN"] = TOKEN
    host.sh("mkdir settings")
    start = f'allowed_urls = ["https://{NAME}/"]\nworkspace.mode = "{mode}"\n'
    flags = ["--policy", "settings/p.toml"]
    host.write("settings/p.toml", start + credential(f"https://{NAME}/"))
    assert "API_TOKEN" in host.output("cat settings/p.toml", *flags)
    host.write("settings/p.toml", start + credential(f"https://{NAME}/", f'api_key = "{TOKEN}"'))
    ran = host.run(
        "cat settings/p.toml; mv settings moved; cp -l settings/p.toml link; grep -r key .", *flags
    )
    assert ("a policy with a secret in it" if mode == "direct" else "No such file") in ran.stderr
    assert TOKEN not in ran.stdout + ran.stderr
    assert not host.has("moved")


def test_a_session_token_in_a_policy_is_a_secret_too(host):
    host.env |= {"AWS_ACCESS_KEY_ID": "AKIDEXAMPLE", "AWS_SECRET_ACCESS_KEY": TOKEN[::-1]}
    aws = f'[[cred]]\nurl = "https://{NAME}/"\nkind = "aws"\nservice = "s3"\nregion = "eu-west-1"\n'
    host.write("p.toml", aws)
    assert host.output("cat p.toml", "--policy", "p.toml") == aws
    host.write("p.toml", f'{aws}session_token = "{TOKEN}"\n')
    ran = host.run("cat p.toml", "--policy", "p.toml")
    assert (ran.stdout, "a policy with a secret in it" in ran.stderr) == ("", True)


def test_a_snapshot_has_no_policy_with_a_secret_in_it(host):
    host.write("p.toml", credential(f"https://{NAME}/", f'api_key = "{TOKEN}"'))
    host.write("other", "ordinary text")
    made = host.start("shell", "--yes", "--session", "s", "--copy", "--policy", "p.toml")
    assert host.finish(made, b"true").returncode == 0
    assert host.finish(host.start("session", "snapshot", "s", "--output", "../s.zip")).returncode == 0
    with zipfile.ZipFile(host.top / "s.zip") as snapshot:
        content = b"".join(map(snapshot.read, snapshot.namelist()))
    assert b"ordinary text" in content and TOKEN.encode() not in content


def test_each_request_is_audited_under_its_command(host, web):
    allowed, other = web.plain.url("/v1/echo"), web.plain.url("/v2/echo")
    host.run(f"{CURL} '{allowed}?key=1'; {CURL} -d x {other}", policy=policy(web.plain.url("/v1")))
    found = [
        (e["method"], e["url"], e["allowed"], e.get("rule"), e.get("reason")) for e in entries(host, "http")
    ]
    assert found == [("GET", allowed, True, "allowed_urls", None), ("POST", other, False, None, "not-listed")]
    assert {entry["parent"] for entry in entries(host, "http")} == {entries(host, "start")[0]["id"]}
    assert host.finish(host.start("audit", "verify")).returncode == 0


def gateway_of(caller):
    (pid,) = set(children_of(caller.pid)) & set(processes_naming("gateway"))
    return pid


def is_running(pid):
    with contextlib.suppress(OSError):
        status = Path(f"/proc/{pid}/status").read_text()
        return "State:\tZ" not in status or "Threads:\t1\n" not in status
    return False


def test_a_shell_outlives_its_gateway_and_not_the_other_way_round(host, web):
    (host.top / "policy.toml").write_text(policy(web.secure.url("/v1")))
    running = host.start("shell", "--policy", host.top / "policy.toml", bufsize=0)
    for attempt in ["first", "second"]:
        running.stdin.write(f"{CURL} -o /dev/null {web.secure.url('/v1/echo')}; echo $?\n".encode())
        assert running.stdout.readline() == b"0\n"
        pid = gateway_of(running)
        if attempt == "first":
            os.kill(pid, signal.SIGKILL)
            host.wait_until(lambda pid=pid: not is_running(pid))
    running.kill()
    host.wait_until(lambda: not is_running(pid))
