import threading
import time
from unittest.mock import ANY

import pytest
from shell_execute import Executor, PermissionDeniedError, Shell, Unlisted


def fail(*_):
    raise LookupError("a bug of the caller's")


@pytest.mark.parametrize(
    ("approve", "runs"), [(lambda _: True, True), (lambda _: "yes", False), (fail, False)]
)
def test_only_true_approves(project, entries, approve, runs):
    with Shell(cwd=project, approve=approve, on_audit=entries.append) as shell:
        assert shell.run("touch b").refusal == (None if runs else "declined")
    assert (project / "b").exists() == runs
    assert entries[0].approval == ("once" if runs else "declined")


def test_approve_is_asked_on_the_callers_thread_about_files_too(project):
    asked = []

    def approve(request):
        asked.append((request.command, request.programs, request.cwd, threading.current_thread()))
        return not request.command.startswith("writeFile")

    with Shell(cwd=project, approve=approve) as shell:
        shell.run("ls | wc")
        with pytest.raises(PermissionDeniedError):
            shell.write_file("a.txt", b"")
        assert shell.read_file("a.txt") == b"one\n"
    assert asked[0] == ("ls | wc", ("ls", "wc"), str(project), threading.current_thread())


def test_required_approval_needs_a_callback():
    with Executor(requires_approval=True) as executor:
        assert executor.run("ls").refusal.fix == "pass an approve callback"


def test_an_exception_in_a_listener_is_logged_and_breaks_nothing(caplog):
    with Shell(on_audit=fail) as shell:
        assert shell.run("echo hi", on_output=fail).stdout == "hi\n"
    assert [record.exc_info[0] for record in caplog.records] == [LookupError, LookupError]


def test_an_interrupt_in_approve_declines_and_is_raised(project, entries):
    def approve(request):
        if "touch" in request.command:
            raise KeyboardInterrupt
        return True

    with Shell(cwd=project, approve=approve, on_audit=entries.append) as shell:
        with pytest.raises(KeyboardInterrupt):
            shell.run("touch b")
        assert shell.run("ls").stdout == "a.txt\n"
    assert [entry.reason for entry in entries] == ["declined", None]


def test_a_callback_may_use_its_shell_but_not_wait_for_bash(project):
    seen = []

    def look(*_):
        with pytest.raises(RuntimeError, match="busy"):
            shell.run("ls")
        seen.append((shell.check("ls").allowed, len(shell.diff().added)))
        return True

    def on_audit(_):
        seen.append(shell.get_env("N"))

    with Shell(cwd=project, copy_workspace=True, approve=look, on_audit=on_audit) as shell:
        assert shell.run("N=1; touch b; echo", on_output=look).status == 0
    assert seen == [(True, 0), (True, 1), "1"]


def test_a_callback_may_run_commands_on_its_executor():
    inner = []
    with Executor(concurrency=1) as executor:
        executor.run("echo a", on_output=lambda *_: inner.append(executor.run("echo b").output))
    assert inner == ["b\n"]


def test_a_callback_may_close_its_shell():
    shell = Shell()
    assert shell.run("echo up; sleep 600", on_output=lambda *_: shell.close()).status != 0
    with pytest.raises(RuntimeError, match="closed"):
        shell.run("ls")


def test_an_async_callback_needs_the_asyncio_form():
    async def approve(_):
        return True

    with pytest.raises(TypeError, match="AsyncShell"):
        Shell(approve=approve)


@pytest.mark.parametrize(
    ("answer", "questions", "approvals"),
    [
        (True, 3, ["once"] * 3),
        ("shell", 2, ["shell", "once", "shell"]),
        ("always", 1, ["always", "once", "once"]),
        ("yes", 3, ["declined"] * 3),
    ],
)
def test_approve_can_allow_an_unlisted_program(project, entries, answer, questions, approvals):
    policy = project.parent / "policy.toml"
    policy.write_text('unlisted = "ask"')
    asked = []

    def approve(request):
        asked.extend(request.unlisted)
        return answer if request.unlisted else True

    for lines in (2, 1):
        with Shell(cwd=project, policy=policy, approve=approve, on_audit=entries.append) as shell:
            outputs = [shell.run("factor 6").stdout for _ in range(lines)]
        assert outputs == ["" if answer == "yes" else "6: 2 3\n"] * lines
    assert asked == [Unlisted("program", "factor", ANY)] * questions
    assert [entry.approval for entry in entries] == approvals


def test_output_does_not_answer_a_question(project):
    asked = []

    def approve(question):
        if question.rule:
            asked.append(question)
            time.sleep(limit + 0.1 if len(asked) == 1 else 0.1)  # The command's clock stands still meanwhile.
        return True

    with Shell(cwd=project, policy="dev", approve=approve) as shell:
        # On a busy machine, the command may not get as far as the second question.
        for limit in (0.5, 2, 8, 32):
            asked.clear()
            line = f"echo early; echo {limit} > .envrc; echo late; sleep 0.05; echo b > .mcp.json"
            if not shell.run(line, timeout=limit, on_output=lambda *_: None).timed_out:
                break
    assert (project / ".mcp.json").read_text() == "b\n"
