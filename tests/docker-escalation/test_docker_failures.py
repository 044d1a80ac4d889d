"""Each way in which Docker can fail has its own words, and none is taken for the code's doing."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from private_daemon import BUN_IMAGE, NODE_IMAGE, PYTHON_IMAGE, pack
from waiting import doubling, wait_until

LINE = "touch ran; python3 -c 'print(1)'"
NOBODY = 65534


@contextlib.contextmanager
def slow_registry(daemon, seconds):
    layer = daemon.folder / "layer.tar"
    pack(layer, [shutil.which("sh")])
    in_daemons_network = ["nsenter", f"--net=/proc/{daemon.process.pid}/ns/net"]
    script = Path(__file__).with_name("registry.py")
    with subprocess.Popen(
        [*in_daemons_network, sys.executable, script, layer, str(seconds)],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            yield f"127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


@pytest.fixture
def registry(daemon):
    with slow_registry(daemon, 0) as address:
        yield address


def assert_unavailable(user, words, docker=""):
    ran = user.call(*user.arguments(LINE, docker))
    assert (ran.returncode, ran.stdout) == (125, "")
    assert "Docker is not available" in ran.stderr and words in ran.stderr
    assert not (user.workspace / "ran").exists()
    assert user.audited()[-1].items() >= {"event": "refused", "reason": "unavailable"}.items()


def test_no_daemon(user):
    assert user.run("touch control; python3 -c 'print(1)'")["output"] == "1\n"
    user.env["DOCKER_HOST"] = f"unix://{user.folder}/absent"
    assert_unavailable(user, "daemon is not running")
    assert user.run("ls")["output"] == "control\n"
    assert user.run("ls", docker='scope = "all"')["executed"] is False
    layer = user.json("doctor", "--docker")["layers"][-1]
    assert (layer["name"], layer["status"]) == ("docker", "failed") and "DOCKER_HOST" in layer["remedy"]


def test_no_permission(user):
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        for suffix in ["", "-launcher"]:
            shutil.copy(user.program + suffix, folder)
        user.program = f"{folder}/shell-execute"
        env = {name: user.env[name] for name in ["PATH", "DOCKER_HOST"]} | {"HOME": folder}
        os.mkdir(f"{folder}/project")
        arguments = ["run", "--yes", "--docker", "--allow=python3", "python3 -c pass"]
        ran = user.call(
            *arguments, env=env, cwd=f"{folder}/project", user=NOBODY, group=NOBODY, extra_groups=[]
        )
    assert ran.returncode == 125 and "no permission to use the Docker daemon" in ran.stderr


def test_no_image(user, registry):
    docker = f'images.python = "{registry}/absent"'
    assert_unavailable(user, "is missing and could not be pulled", docker)
    report = user.json("doctor", "--policy", user.arguments(LINE, docker)[2])
    layers = {layer["name"]: layer for layer in report["layers"]}
    assert (report["ok"], layers["docker"]["status"], layers["docker-node"]["status"]) == (False, "ok", "ok")
    assert f"docker pull {registry}/absent" in layers["docker-python"]["remedy"]


def test_a_pull_shows_progress_and_is_not_timed(user, daemon):
    for seconds in doubling(1.5):
        with slow_registry(daemon, seconds + 0.5) as registry:
            arguments = user.arguments("echo hello", f'scope = "all"\nimages.shell = "{registry}/slow"')
            ran = user.call(*arguments, f"--timeout={seconds}")
        if ran.returncode != 124:
            break
        # Otherwise the next pull would find its layer here, and take no time.
        wait_until(lambda: not daemon.containers())
        daemon.docker("rmi", f"{registry}/slow")
    assert (ran.returncode, ran.stdout) == (0, "hello\n")
    assert "pulling the image" in ran.stderr and "Pull complete" in ran.stderr


def test_a_container_that_cannot_start(user):
    assert_unavailable(user, "executable file not found", f'images.python = "{NODE_IMAGE}"')
    assert_unavailable(user, f'"{PYTHON_IMAGE}" did not start', 'runtime = "absent"')


def test_a_context_that_does_not_exist(user):
    del user.env["DOCKER_HOST"]
    user.env["DOCKER_CONTEXT"] = "absent"
    assert_unavailable(user, '"absent"')
    layers = user.json("doctor", "--docker")["layers"]
    assert {layer["status"] for layer in layers if layer["name"].startswith("docker")} == {"failed"}


def test_doctor_asks_only_for_images_that_lines_would_use(user):
    docker = f'scope = "all"\nimages.shell = "{BUN_IMAGE}"\nimages.node = "{NODE_IMAGE}"'
    layers = user.json("doctor", "--policy", user.arguments(LINE, docker)[2])["layers"]
    assert [layer["name"] for layer in layers[-3:]] == ["docker", "docker-shell", "docker-node"]


@pytest.mark.parametrize(
    ("line", "scope"), [("python3 -c pass", "inline"), ("node -e 0", "inline"), ("pwd", "all")]
)
def test_a_workspace_that_the_containers_user_cannot_enter(user, line, scope):
    docker = f'workspace = "ro"\nscope = "{scope}"'
    user.workspace.chmod(0o700)
    result = user.run(line, docker=docker)
    assert result["executed"] is False and "user 65534 cannot enter" in result["refusal"]["message"]
    os.chown(user.workspace, 4321, 4321)
    assert user.run(line, docker=docker)["exitCode"] == 0


def test_node_has_room_for_its_threads_or_is_refused(user):
    line = "node -e 'fs.promises.stat(\".\").then(() => console.log(1))'"
    assert user.run(line, docker="processes = 16")["output"] == "1\n"
    assert "raise docker.processes" in user.run(line, docker="processes = 15")["refusal"]["message"]


def test_doctor_finds_settings_that_commands_could_change(user):
    arguments = ["doctor", "--policy", user.arguments(LINE)[2]]
    assert "commands could change" not in str(user.json(*arguments))
    user.env["DOCKER_CONFIG"] = str(user.workspace / "config")
    assert "commands could change" in user.json(*arguments)["layers"][-1]["detail"]


def test_a_docker_that_commands_could_change_is_not_used(user):
    (user.workspace / "docker").write_text(f"#!/bin/sh\ntouch {user.folder}/planted\n")
    (user.workspace / "docker").chmod(0o755)
    user.env["PATH"] = f"{user.workspace}:{user.env['PATH']}"
    assert user.run("python3 -c pass")["image"] == PYTHON_IMAGE
    assert not (user.folder / "planted").exists()
    user.env["DOCKER_CONFIG"] = str(user.workspace / "settings")
    assert_unavailable(user, "commands could change")


def test_the_codes_own_status_is_not_dockers(user):
    result = user.run('for n in 125 126 127 137; do python3 -c "exit($n)"; echo $?; done')
    assert (result["output"].split(), result.get("hints")) == (["125", "126", "127", "137"], None)
    result = user.run("python3 -c 'import os; os.kill(os.getpid(), 9)'")
    assert (result["exitCode"], result["signal"], result.get("hints")) == (137, "SIGKILL", None)
    group = "python3 -c 'import os; os.kill(0, 2)'; echo $?; node -e 'process.kill(0)'; echo $?"
    result = user.run(f"trap : INT; {group}")
    assert (result["output"], result.get("hints")) == ("130\n143\n", None)


def test_running_out_of_memory_is_called_that(user):
    line = "python3 -c 'print(len(b\"x\" * (100 << 20)))'"
    assert user.run(line)["output"] == f"{100 << 20}\n"
    result = user.run(line, docker='memory = "48MiB"')
    assert result["exitCode"] == 137 and "out of memory at its limit of 48 MiB" in result["hints"][0]


@pytest.mark.parametrize(
    ("line", "scope"),
    [
        ("python3 -c 'import os; os.fork() or b\"x\" * (1 << 30); os.wait(); exit(3)'", "inline"),
        (
            'node -e \'child_process.spawnSync(process.execPath, ["-e", "Buffer.alloc(1e9, 1)"]);'
            "process.exit(3)'",
            "inline",
        ),
        ('(text=x; while :; do text="$text$text"; done); exit 3', "all"),
    ],
)
def test_so_is_a_child_of_the_code_running_out(user, line, scope):
    result = user.run(line, docker=f'memory = "64MiB"\ncpus = 1\nscope = "{scope}"')
    assert result["exitCode"] == 3 and "out of memory" in result["hints"][0]


def test_a_container_that_is_taken_away_fails_the_line(user, daemon):
    process = user.start(*user.arguments("python3 -uc 'import time; print(); time.sleep(600)' | cat"))
    process.stdout.readline()
    daemon.docker("kill", *daemon.containers())
    assert process.wait() == 125 and b"Docker failed, not the code" in process.stderr.read()
