"""The index of the audit logs, and the receiver of other machines' entries."""

import csv
import gzip
import hashlib
import io
import itertools
import json
import random
import shutil
import signal

import pytest
from serving import KEYS
from waiting import PATIENCE, wait_until

START = 1_750_000_000_000


def chained(entries):
    """The lines of a log that has these entries."""
    lines, prev = [], "0" * 64
    for number, entry in enumerate(entries):
        plain = {
            "v": 1,
            "event": "end",
            "id": f"{number:08x}",
            "timestamp": START + number * 1000,
            "command": f"echo {number}",
        }
        plain |= {"cwd": "/project", "allowed": True, "programs": [], "host": "far", "user": "me"}
        lines.append(json.dumps(plain | entry | {"prev": prev}, ensure_ascii=False))
        prev = hashlib.sha256(lines[-1].encode()).hexdigest()
    return lines


def write_log(path, lines):
    path.write_text("".join(line + "\n" for line in lines))
    return path


def exported(server, lines):
    """What the real sender would send of those lines."""
    done = server.cli("audit", "export", "--otlp", write_log(server.folder / "far.jsonl", lines))
    assert done.returncode == 0, done.stderr
    return done.stdout.encode().splitlines()


def send_lines(server, lines):
    before = server.metrics()["indexed_entries_total"]
    assert {server.send(batch).status for batch in exported(server, lines)} == {200}
    wait_until(lambda: server.metrics()["indexed_entries_total"] == before + len(lines))


def status_of(server, name):
    return next(
        (log["chain"], log["entries"]) for log in server.api("logs")["logs"] if log["name"] == str(name)
    )


def test_the_real_sender_shows_which_host_changed_a_file(serve, servers):
    server = serve()
    for host, name in [("one", "notes.txt"), ("two", "main.c")]:
        machine = servers()
        (machine.folder / "project").mkdir()
        auth = '{ env = "AUTH", prefix = "Bearer " }'
        (machine.folder / "policy.toml").write_text(
            f'[audit]\nendpoint = "{server.url}"\nheaders = {{ Authorization = {auth} }}\n'
        )
        machine.env["AUTH"] = KEYS["SENDER"]
        machine.prefix = ["unshare", "--uts", "sh", "-c", f'hostname {host}; exec "$@"', "sh"]
        done = machine.cli("run", "--yes", "--policy", "policy.toml", "--cwd", "project", f"echo x > {name}")
        assert done.returncode == 0, done.stderr
    wait_until(lambda: len(server.search(outcome="ok")) == 2)
    [found] = server.search(file="project/main.c")
    assert (found["host"], found["isLocal"], found["exitCode"]) == ("two", False, 0)
    assert "another machine" in server.api(f"attempts/{found['key']}/undo", {}, status=404)["message"]
    assert (machine.folder / "project/main.c").exists()


@pytest.mark.parametrize("way", ["local", "received"])
def test_every_search_agrees_with_a_plain_filter(servers, way):
    chance = random.Random(7)
    attempts = []
    for number in range(400):
        program, file = chance.choice(["git", "sed", "make"]), chance.choice(["a/x.c", "b/x.c", "b/y.c"])
        outcome = chance.choice(["ok", "ok", "failed", "refused", "running"])
        attempts.append(
            {
                "id": f"id{number}",
                "host": chance.choice("hi"),
                "user": chance.choice("uv"),
                "outcome": outcome,
                "command": f'{program} "É{number}"',
                "programs": [program],
                "timestamp": START + number // 3,
                "file": file if outcome in ("ok", "failed") else "",
            }
        )
    entries = []
    for each in attempts:
        entries.append(
            each
            | ({"event": "refused", "allowed": False} if each["outcome"] == "refused" else {"event": "start"})
        )
        if each["file"]:
            changes = {"added": [], "changed": [f"/project/{each['file']}"], "deleted": []}
            entries.append(each | {"exitCode": int(each["outcome"] == "failed"), "changes": changes})
    if way == "local":
        server = servers("--log", "some.jsonl")
        write_log(server.folder / "some.jsonl", chained(entries))
        server.start()
        wait_until(lambda: server.metrics()["indexed_entries_total"] == len(entries))
    else:
        server = servers().start()
        send_lines(server, chained(entries))

    filters = [
        ({"host": "h"}, lambda each: each["host"] == "h"),
        ({"user": "v"}, lambda each: each["user"] == "v"),
        ({"program": "sed"}, lambda each: each["programs"] == ["sed"]),
        ({"file": "x.c"}, lambda each: each["file"].endswith("x.c")),
        ({"file": "/project/b"}, lambda each: each["file"].startswith("b/")),
        ({"text": '"É1'}, lambda each: '"É1' in each["command"]),
        ({"since": START + 20, "until": START + 90}, lambda each: 20 <= each["timestamp"] - START <= 90),
        *[
            ({"outcome": name}, lambda each, name=name: each["outcome"] == name)
            for name in ["ok", "failed", "refused", "running"]
        ],
    ]
    for (one, passes_one), (other, passes_other) in itertools.combinations_with_replacement(filters, 2):
        if one is not other and one.keys() & other.keys():
            continue
        wanted = [each["id"] for each in reversed(attempts) if passes_one(each) and passes_other(each)]
        assert [each["id"] for each in server.search(limit=37, **one | other)] == wanted, (one, other)
    buckets = server.api("chart", host="h")["buckets"]
    assert len(buckets) <= 61
    assert sum(each["failed"] for each in buckets) == len(server.search(host="h", outcome="failed"))


def test_a_request_is_found_by_its_url_and_under_its_command(serve):
    server = serve()
    request = {"event": "http", "parent": "curl", "method": "GET"}
    urls = ["https://example.com/a/b", "https://example.com/c", "https://example.org/a/b"]
    send_lines(
        server,
        chained(
            [{"event": "start", "id": "curl"}, *(request | {"url": url} for url in urls), {"id": "curl"}]
        ),
    )
    assert [each["url"] for each in server.search(url="Example.com")] == urls[1::-1]
    assert [each["url"] for each in server.search(url="https://example.com/a")] == urls[:1]
    [command] = server.search(place=server.search()[0]["place"])
    assert [each["url"] for each in server.api(f"attempts/{command['key']}")["decisions"]] == urls


def test_a_list_that_was_cut_short_may_hold_any_file(serve):
    server = serve()
    send_lines(
        server,
        chained(
            [
                {"changes": {"added": ["/project/a"], "changed": [], "deleted": [], "truncated": cut}}
                for cut in [True, False]
            ]
        ),
    )
    for file in ["b", "/project/b"]:
        assert [each["command"] for each in server.search(file=file)] == ["echo 0"]


def test_a_gap_shows_until_it_is_filled_and_nothing_counts_twice(serve):
    server, lines = serve(), chained([{}] * 9)
    send_lines(server, lines[:3] + lines[6:])
    assert status_of(server, "me@far") == ("gap", 6)
    send_lines(server, lines)
    assert status_of(server, "me@far") == ("whole", 9) and len(server.search()) == 9
    send_lines(server, chained([{}] * 4 + [{"command": "innocent"}]))
    assert status_of(server, "me@far") == ("broken", 10)


@pytest.mark.parametrize(
    "edit", [lambda lines: [lines[0], lines[1].replace("echo", "true"), lines[2]], lambda lines: lines[:2]]
)
def test_an_edited_local_log_shows_as_broken(servers, edit):
    server, lines = servers("--log", "some.jsonl"), chained([{}] * 3)
    log = write_log(server.folder / "some.jsonl", lines)
    server.start()
    wait_until(lambda: server.metrics()["indexed_entries_total"] == 3)
    send_lines(server, lines)
    assert status_of(server, log) == ("whole", 3)
    assert [each["isLocal"] for each in server.search()] == [True] * 3
    write_log(log, edit(lines))
    wait_until(lambda: status_of(server, log)[0] == "broken")


def test_hosts_that_share_a_log_have_no_gaps(serve):
    server = serve()
    send_lines(server, chained([{"host": host} for host in "abab"]))
    assert status_of(server, "me@a") == status_of(server, "me@b") == ("whole", 2)


def test_a_sender_cannot_pass_for_a_local_sandbox(server, sandbox):
    sandbox.commands.run("echo real > f")
    real = server.attempt("echo real")
    forged = {name: real[name] for name in ["id", "host", "user", "session", "cwd"]} | {
        "command": "echo forged"
    }
    assert server.send(exported(server, chained([forged]))[0]).status == 200
    found = server.attempt("echo forged")
    assert found["place"] != real["place"] and server.attempt("echo real") == real
    server.api(f"attempts/{found['key']}/undo", {}, status=404)
    assert sandbox.files.exists("f")


def test_the_receiver_says_what_it_does_not_take(server):
    [batch] = exported(server, chained([{"host": "packed"}]))
    assert server.send(gzip.compress(batch), headers={"Content-Encoding": "gzip"}).body == b"{}"
    assert server.send(batch, headers={"Content-Type": "application/x-protobuf"}).status == 415
    assert server.send(batch[:-1]).status == server.send(b'{"a":' * 1000).status == 400
    foreign = {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "hello"}}]}]}]}
    assert json.loads(server.send(foreign).body)["partialSuccess"]["rejectedLogRecords"] == 1


def test_no_acknowledged_entry_is_lost_to_a_kill_or_with_the_index(serve, meanwhile):
    server = serve()
    batches = exported(server, chained([{}] * 512 * 12))
    acknowledged = []

    def send_all():
        for batch in batches:
            assert server.send(batch).status == 200
            acknowledged.append(batch)

    sending = meanwhile(send_all)
    wait_until(lambda: len(acknowledged) >= 3)
    server.stop(signal.SIGKILL)
    sending.exception(PATIENCE)
    with open(server.state / "server/received.jsonl", "a") as received:
        received.write('{"uid":"torn')
    server.start()
    for batch in batches[len(acknowledged) :]:
        assert server.send(batch).status == 200
    keys = []
    for damage in [
        lambda folder: None,
        shutil.rmtree,
        lambda folder: (folder / "index.sqlite").write_text("x" * 9999),
    ]:
        server.stop()
        damage(server.state / "server/index")
        server.start().attempt(f"echo {512 * 12 - 1}")
        assert status_of(server, "me@far") == ("whole", 512 * 12)
        keys.append([each["key"] for each in server.search(limit=500)])
    assert len(keys[0]) == 512 * 12 and keys == keys[:1] * 3


def test_an_export_keeps_text_as_text(serve):
    server = serve()
    commands = ['=HYPERLINK("x")', " +1", "@a", "-b", 'a,"b"\n\x1b[8m']
    send_lines(server, chained([{"command": command} for command in commands]))

    def export(form):
        return server.request("GET", f"/api/export?format={form}", key=KEYS["CONSOLE"]).body.decode(
            "utf-8-sig"
        )

    cells = [row["command"] for row in csv.DictReader(io.StringIO(export("csv")))]
    assert cells[::-1] == ["'" + command for command in commands[:4]] + [r'a,"b"\n\x1b[8m']
    assert [json.loads(line)["command"] for line in export("jsonl").splitlines()][::-1] == commands


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
def test_after_a_restart_the_index_goes_on_where_it_was(servers, how):
    server = servers("--log", "some.jsonl")
    entries = [{}, {}, {"event": "start", "id": "long"}, {"id": "long"}, {}]
    local = chained([each | {"host": "near"} for each in entries])
    log, far = write_log(server.folder / "some.jsonl", local[:3]), chained([{}] * 9)
    server.start()
    wait_until(lambda: server.metrics()["indexed_entries_total"] == 3)
    send_lines(server, far[:3] + far[6:])
    keys = {each["key"] for each in server.search()}
    server.stop(how)

    write_log(log.with_name("some.jsonl.000001"), local[:4])
    write_log(log, local[4:])
    server.start()
    assert wait_until(lambda: server.metrics()["indexed_entries_total"]) == 2
    assert status_of(server, "me@far") == ("gap", 6)
    send_lines(server, far)
    assert (status_of(server, "me@far"), status_of(server, log)) == (("whole", 9), ("whole", 5))
    found = server.search()
    assert [each["outcome"] for each in found] == ["ok"] * 13 and keys < {each["key"] for each in found}
    assert {each["host"]: each["attempts"] for each in server.api("places")["places"]} == {
        "near": 4,
        "far": 9,
    }


@pytest.mark.parametrize("is_away", [False, True])
@pytest.mark.parametrize("left", [chained([{}] * 2), chained([{"command": "other"}] * 4), []])
def test_a_restart_does_not_hide_that_a_log_was_cut_or_replaced(servers, left, is_away):
    server = servers("--log", "some.jsonl")
    log = write_log(server.folder / "some.jsonl", chained([{}] * 3))
    server.start().attempt("echo 2")
    if not is_away:
        write_log(log, left)
        wait_until(lambda: status_of(server, log)[0] == "broken")
    server.stop()
    write_log(log, left)
    server.start()
    assert len(server.search(text="echo 2")) == 1
    wait_until(lambda: status_of(server, log)[0] == "broken")
