"""`run` with approval off, and `doctor`: streams, exit codes and signals."""

import json
import os
import shutil
import signal

import pytest
from waiting import doubling


def test_streams_and_status_pass_through(user):
    data = "bytes \udcff\0\r\n" * 5000
    ran = user.call("run", "--yes", "--max-output", "5", "cat; echo oops >&2; exit 7", stdin=data)
    assert (ran.returncode, ran.stdout, ran.stderr) == (7, data, "oops\n")


def test_json_is_one_result(user):
    ran = user.call("run", "--yes", "--json", "--max-output", "3", "cat; echo e >&2; exit 7", stdin="abcdef")
    assert (ran.returncode, ran.stderr) == (7, "")
    expected = {"executed": True, "exitCode": 7, "output": "abc", "truncated": True, "stderr": "e\n"}
    assert json.loads(ran.stdout).items() >= expected.items()


def test_a_refusal_exits_126_with_its_fix(user):
    ran = user.call("run", "--yes", "uname")
    assert (ran.returncode, ran.stdout) == (126, "")
    assert ran.stderr.startswith("shell-execute: ") and "--allow uname" in ran.stderr
    assert user.json("run", "--yes", "uname")["refusal"]["code"] == "not-listed"
    assert user.call("run", "--yes", "--allow", "uname", "uname").stdout == "Linux\n"


def test_a_timeout_exits_124_and_keeps_the_output(user):
    command = "echo so far; touch printed; sleep 600"
    for seconds in doubling(1):
        ran = user.call("run", "--yes", "--timeout", str(seconds), "--allow", "sleep", command)
        if (user.workspace / "printed").exists():
            break
    assert (ran.returncode, ran.stdout) == (124, "so far\n")
    assert ran.stderr.startswith("shell-execute: ") and "--timeout" in ran.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT])
def test_a_signal_ends_the_command_and_is_audited(user, number):
    process = user.start("run", "--yes", "--allow", "sleep", "echo up; sleep 600")
    assert process.stdout.readline() == b"up\n"
    process.send_signal(number)
    assert process.wait(20) == 128 + number
    assert user.audited()[-1]["exitCode"] == 128 + number


def test_nohup_is_honoured(user):
    process = user.start(
        "run", "--yes", "echo up; cat", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)
    )
    assert process.stdout.readline() == b"up\n"
    process.send_signal(signal.SIGHUP)
    assert process.communicate(b"still here", timeout=20)[0] == b"still here"
    assert process.returncode == 0


def test_a_reader_that_leaves_does_not_lose_the_audit_entry(user):
    process = user.start("run", "--yes", "seq 1000000000")
    assert process.stdout.readline() == b"1\n"
    process.stdout.close()
    assert process.wait(20) == 128 + signal.SIGPIPE
    assert user.audited()[-1]["event"] == "end"


def test_closed_standard_streams_do_not_turn_into_the_log(user):
    # The second writes come after the first have failed, and must not end the command.
    line = "cat; echo out; echo err >&2; sleep 0.2; echo out; echo err >&2; touch made"
    ran = user.call("run", "--yes", "--allow", "sleep", line, preexec_fn=lambda: os.closerange(0, 3))
    assert ran.returncode == 1 and (user.workspace / "made").exists()
    assert [entry["event"] for entry in user.audited()] == ["start", "end"]


def test_the_home_folder_needs_a_flag(user):
    refused = user.call("run", "--yes", "pwd", cwd=user.home)
    assert refused.returncode == 2 and "--allow-unsafe-cwd" in refused.stderr
    assert (
        user.call("run", "--yes", "--allow-unsafe-cwd", "--cwd", "../home", "pwd").stdout == f"{user.home}\n"
    )


def test_a_log_that_cannot_be_written_exits_125(user):
    (user.folder / "file").touch()
    assert user.call("run", "--yes", "--audit-log", "../file/log", "touch made").returncode == 125
    assert not (user.workspace / "made").exists()
    assert user.call("run", "--yes", "--audit-log", "../log", "touch made").returncode == 0
    assert (user.folder / "log").exists() and not (user.state / "audit.jsonl").exists()


def test_doctor_reports_each_layer(user):
    report = user.json("doctor")
    assert report["ok"] and report["layers"]
    ran = user.call("doctor")
    assert ran.returncode == 0
    for layer in report["layers"]:
        assert layer["status"] in ("ok", "best-effort") and layer["name"] in ran.stdout


def test_the_launcher_is_found_beside_the_real_program(user):
    link = user.folder / "link"
    link.symlink_to(user.program)
    user.program = link
    assert user.call("run", "--yes", "true").returncode == 0
    user.program = shutil.copy(link, user.folder / "alone")
    for arguments in (["run", "--yes", "true"], ["doctor"]):
        ran = user.call(*arguments)
        assert ran.returncode == 125 and "launcher" in ran.stdout + ran.stderr
