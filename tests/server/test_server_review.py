"""What the console's routes let a person do: answer, undo, apply, and read a policy."""

import shutil
import time

import pytest
from e2b import CommandExitException, SandboxException, TimeoutException
from serving import KEYS, name_of
from waiting import PATIENCE, wait_until


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    for name in "abc":
        (folder / name).write_text("old\n")
    return folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_a_question_shows_the_escaped_command_and_takes_the_terminals_answers(serve):
    server = serve()
    sandbox = server.create()
    declined = sandbox.commands.run("echo '\x1b[8m\u202e' > f", background=True, envs={"A": "1"})
    server.api(f"questions/{server.question()['id']}", {"answer": "yes"}, status=400)
    question = server.answer("no")
    assert question["lines"] == ["export A='1'", r"echo '\x1b[8m\u{202e}' > f"]
    assert (question["session"], question["cwd"]) == (name_of(sandbox), "/home/user")
    server.api(f"questions/{question['id']}", {"answer": "once"}, status=404)
    with pytest.raises(CommandExitException, match="126"):
        declined.wait()
    assert contents(server.folder_of(sandbox) / "files") == {}

    approved = sandbox.commands.run("echo a >> f", background=True)
    server.answer("always")
    approved.wait()
    sandbox.commands.run("echo a >> f")
    assert contents(server.folder_of(sandbox) / "files") == {"f": "a\na\n"}
    server.create().commands.run("echo a >> f", background=True)
    assert server.question()["session"] != name_of(sandbox)


def test_no_answer_by_the_deadline_is_a_no(serve):
    with pytest.raises(CommandExitException, match="nobody answered in 0.2 s"):
        serve("--approval-timeout", "0.2").create().commands.run("touch f")


def test_a_command_whose_client_has_given_up_cannot_be_approved(serve):
    server = serve()
    sandbox = server.create()

    def give_up():
        with pytest.raises(TimeoutException):
            sandbox.commands.run("touch f", timeout=0.3)
        return server.search(text="touch f")

    wait_until(give_up, "a request has arrived before its client gave up")
    assert server.attempt("touch f")["outcome"] == "refused"
    wait_until(lambda: server.api("questions")["questions"] == [])


def test_a_job_that_asks_goes_on_after_its_command_and_the_answer(serve):
    server = serve("--policy", "dev")
    sandbox = server.create()
    folder = server.folder_of(sandbox) / "files"
    job = "echo a > .envrc; sleep 0.2; touch survived"
    # It waits with builtins, since no program can start while the question is open.
    command = sandbox.commands.run(f"({job}) & until test -e /home/user/go; do :; done", background=True)
    server.question()
    (folder / "go").touch()
    time.sleep(0.5)  # Only if the command has ended by now can the answer reach it in the background.
    server.answer("once")
    command.wait()
    wait_until((folder / "survived").exists)


def test_a_local_run_asks_in_the_console(serve, project, meanwhile):
    server = serve()
    for answer, status in [("no", 126), ("once", 0)]:
        assert not (project / "f").exists()
        run = meanwhile(server.cli, "run", "--ask-console", "touch f", cwd=project, start_new_session=True)
        assert server.answer(answer)["cwd"] == str(project)
        assert run.result(PATIENCE).returncode == status
    assert (project / "f").exists()
    server.stop()
    alone = server.cli("run", "--ask-console", "touch g", cwd=project, start_new_session=True)
    assert alone.returncode == 126 and "start shell-execute serve" in alone.stderr


def test_a_sandboxs_command_opens_to_its_output_and_diff_and_is_undone(server, sandbox):
    sandbox.files.write("f", "old\n")
    sandbox.commands.run("echo new | tee f")
    key = server.attempt("tee f", place=name_of(sandbox))["key"]
    detail = server.api(f"attempts/{key}")
    assert detail["output"] == "new\n" and "/usr/bin/tee" in detail["attempt"]["started"]
    sandbox.pause()
    assert "-old\n+new\n" in server.api(f"attempts/{key}/diff")["diff"]["patch"]
    assert server.api(f"attempts/{key}/undo", {})["changes"]["changed"] == ["/home/user/f"]
    assert server.api(f"attempts/{key}/diff")["state"] == "undone"
    assert server.connect(sandbox).files.read("f") == "old\n"


@pytest.mark.parametrize("how", [["run"], ["run", "--policy", "binds.toml"], ["shell", "--session", "named"]])
def test_a_local_command_is_undone(serve, project, how):
    server = serve()
    (server.folder / "binds.toml").write_text(
        f'[[bind]]\nsource = "{project}"\ndestination = "/data"\nmode = "direct"\n'
    )
    (server.folder / "empty").mkdir()
    has_bind = "--policy" in how
    line = f"echo new > {'/data/' if has_bind else ''}a"
    words = [*how, "--yes", "--cwd", server.folder / "empty" if has_bind else project]
    done = server.cli(*words, line) if how[0] == "run" else server.cli(*words, input=line)
    assert contents(project)["a"] == "new\n", done.stderr
    attempt = server.attempt(line)
    place = next(each for each in server.api("places")["places"] if each["id"] == attempt["place"])
    assert place["kind"] == ("workspace" if how[0] == "run" else "shell")
    server.api(f"attempts/{attempt['key']}/undo", {})
    assert contents(project)["a"] == "old\n"
    assert server.attempt("undo(")["outcome"] == "ok"


@pytest.mark.parametrize("kind", ["sandbox", "killed sandbox", "shell"])
def test_a_copy_is_applied_and_discarded_file_by_file(serve, project, kind):
    server = serve("--yes", "--cwd", project)
    line = "echo new | tee a b c"
    if kind == "shell":
        server.cli("shell", "--yes", "--copy", "--session", "named", input=line, cwd=project)
        place = "shell.named"
    else:
        sandbox = server.create()
        sandbox.commands.run(f"{line}; touch ~/.history")
        place = name_of(sandbox)
        assert server.create().files.read("a") == "old\n"
        if kind == "killed sandbox":
            sandbox.kill()
    assert [each["hasCopy"] for each in server.api("places")["places"] if each["id"] == place] == [True]
    first = server.api(f"places/{place}/changes")
    assert first["diff"]["changed"] == [f"{project}/{name}" for name in "abc"]
    server.api(f"places/{place}/discard", {"review": first["review"], "paths": [f"{project}/b"]})
    server.api(f"places/{place}/apply", {"review": first["review"]}, status=409)
    review = server.api(f"places/{place}/changes")["review"]
    assert server.api(f"places/{place}/apply", {"review": review, "paths": [f"{project}/a"]})["applied"] == [
        f"{project}/a"
    ]
    assert contents(project) == {"a": "new\n", "b": "old\n", "c": "old\n"}
    assert server.api(f"places/{place}/changes")["diff"]["changed"] == [f"{project}/c"]


def test_a_command_on_a_copy_is_undone_in_its_own_sandbox(serve, project):
    server = serve("--yes", "--cwd", project)
    sandboxes = [server.create(), server.create()]
    for sandbox in sandboxes:
        sandbox.commands.run("echo new > a")
    server.api(f"attempts/{server.attempt('echo new', place=name_of(sandboxes[0]))['key']}/undo", {})
    assert [sandbox.files.read("a") for sandbox in sandboxes] == ["old\n", "new\n"]
    assert contents(project)["a"] == "old\n"


def test_a_command_of_a_named_shell_on_a_copy_is_undone(serve, project):
    server = serve()
    server.cli("shell", "--yes", "--copy", "--session", "named", input="echo 1 > a\necho 2 > b", cwd=project)
    server.api(f"attempts/{server.attempt('echo 1')['key']}/undo", {})
    assert server.api("places/shell.named/changes")["diff"]["changed"] == [f"{project}/b"]


def test_a_copy_comes_with_the_operators_settings_and_a_home_that_lasts(servers, project):
    server = servers("--yes", "--cwd", project)
    (server.folder / "home/.gitconfig").write_text("[user]\nname = Operator\n")
    sandbox = server.start().create()
    sandbox.files.write("~/kept", "kept\n")
    sandbox.pause()
    done = server.connect(sandbox).commands.run("git config user.name; cat ~/kept; echo $HOME $PWD")
    assert done.stdout == f"Operator\nkept\n/home/user {project}\n"


def test_the_policy_in_force_and_a_suggestion_are_shown(serve):
    server = serve("--yes")
    assert server.api("policies/base/suggestion")["toml"] == ""
    with pytest.raises(CommandExitException):
        server.create().commands.run("perl -v")
    [policy] = server.api("policies")["policies"]
    assert (policy["template"], policy["policy"]) == ("base", "agent") and "/home/user" in policy["inForce"]
    suggested = server.api("policies/base/suggestion")["toml"]
    (server.folder / "wider.toml").write_text(suggested)
    assert server.cli("check", "--policy", "wider.toml", "perl -v").returncode == 0


def test_the_event_stream_tells_of_a_question(serve):
    server = serve()
    with server.socket() as raw:
        key = f"Authorization: Bearer {KEYS['CONSOLE']}"
        raw.sendall(f"GET /api/events HTTP/1.1\r\nHost: localhost\r\n{key}\r\n\r\n".encode())
        lines = raw.makefile("rb")
        wait_until(lambda: lines.readline() == b"data: sandboxes\n")
        server.create().commands.run("true", background=True)
        wait_until(lambda: lines.readline() == b"data: questions\n")
        assert server.api("questions")["questions"]


@pytest.mark.parametrize("change", ["other cwd", "no cwd", "no template", "other bind", "read-only bind"])
def test_work_on_a_copy_waits_for_the_settings_that_it_was_made_with(servers, project, tmp_path, change):
    other, link = shutil.copytree(project, tmp_path / "other"), tmp_path / "link"
    bind = f'extends = "agent"\n[[bind]]\nsource = "{link}"\ndestination = "/data"\nmode = "copy"\n'
    server = servers()

    def start(cwd=project, source=project, more="", name="own"):
        link.unlink(missing_ok=True)
        link.symlink_to(source)
        (server.folder / "own.toml").write_text(bind + more if "bind" in change else 'extends = "agent"')
        server.arguments = ["--yes", "--template", f"{name}=own.toml"]
        server.arguments += ["--cwd", cwd] if cwd and "bind" not in change else []
        server.start()

    start()
    ended = server.create("own")
    paused = server.create("own", lifecycle={"on_timeout": "pause", "auto_resume": True})
    for sandbox in [ended, paused]:
        sandbox.commands.run(f"echo new > {'/data/' if 'bind' in change else ''}a")
    ended.kill()
    review = {"review": server.api(f"places/{name_of(ended)}/changes")["review"]}
    server.stop()

    start(
        **{
            "other cwd": {"cwd": other},
            "no cwd": {"cwd": None},
            "no template": {"name": "renamed"},
            "other bind": {"source": other},
            "read-only bind": {"more": "readonly = true"},
        }[change]
    )
    fix = "add it again" if change == "no template" else "the earlier --cwd and policy"
    assert fix in server.api(f"places/{name_of(ended)}/changes", status=409)["message"]
    assert fix in server.api(f"places/{name_of(ended)}/apply", review, status=409)["message"]
    for call in [lambda: server.connect(paused), lambda: paused.files.make_dir("d")]:
        with pytest.raises(SandboxException, match=fix):
            call()
    assert paused.kill()
    assert [each["hasCopy"] for each in server.api("places")["places"]] == [True, True]
    server.stop()

    start()
    assert server.api(f"places/{name_of(paused)}/changes")["diff"]["changed"]
    link.unlink()
    link.symlink_to(other)
    server.api(f"places/{name_of(ended)}/apply", review)
    assert (contents(project)["a"], contents(other)["a"]) == ("new\n", "old\n")
