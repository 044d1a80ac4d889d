"""How a user installs each package, and what must hold afterwards."""

import json

from machine import ROOT, SOMEONE, VERSION, package

APT_INSTALL = ["apt-get", "-qq", "install", "--yes", "--no-install-recommends"]

FROM_NODE = """require("shell-execute").shellExecuteHandler()({ command: "echo $HOME" })
  .then((result) => process.stdout.write(result.output))"""
FROM_PYTHON = "import shell_execute; print(shell_execute.Shell().run('echo $HOME').stdout, end='')"

# The gateway answers this itself, since the path is not allowed.
ASK_THE_GATEWAY = r"""exec 3<>/dev/tcp/site.test/80
printf 'GET /other HTTP/1.1\r\nHost: site.test\r\n\r\n' >&3; head -1 <&3"""

# Prints the console's page, and then the status of making a sandbox. The program is $0.
USE_THE_SERVER = r"""key=e2b_0123456789abcdef
export SHELL_EXECUTE_API_KEY=$key
coproc { exec "$0" serve --listen 127.0.0.1:0 2>&1; }
trap "kill $COPROC_PID; wait" EXIT
until [[ ${line-} =~ 127\.0\.0\.1:([0-9]+) ]]; do read -r line <&"${COPROC[0]}"; done
port=${BASH_REMATCH[1]}
ask() {
  exec 3<>"/dev/tcp/127.0.0.1/$port"
  printf '%s\r\n' "$1 HTTP/1.1" "Host: localhost" "X-API-Key: $key" "Connection: close" "" >&3
  cat <&3
}
ask "GET /"
ask "POST /sandboxes" | head -1
"""


# Each installs into `project` what belongs there, and gives the program's path.
def install_tree(machine, project):
    machine.call("cp", "-dR", "--preserve=mode", package("tree"), "prefix", cwd=project, user=SOMEONE)
    return f"{project}/prefix/bin/shell-execute"


def install_tarball(machine, project):
    machine.sh(f"tar -xf {package('*.tar.gz')}; mv shell-execute-* 'moved here'", cwd=project, user=SOMEONE)
    return f"{project}/moved here/bin/shell-execute"


def install_deb(machine, _):
    machine.call(*APT_INSTALL, package("*.deb"))
    return "/usr/bin/shell-execute"


def install_npm(machine, project):
    machine.sh(
        f"echo {{}} > package.json; npm install --offline {package('*execute-[0-9]*.tgz')}",
        cwd=project,
        user=SOMEONE,
    )
    return check_npm(machine, project)


def install_wheel(machine, project):
    pip = f"python3 -m pip --python venv/bin/python install --no-index {package('*.whl')}"
    machine.sh(f"python3 -m venv --without-pip venv; {pip}", cwd=project, user=SOMEONE)
    return check_wheel(machine, project)


def check_npm(machine, project):
    assert machine.call("node", "-e", FROM_NODE, cwd=project, user=SOMEONE) == "/home/sandbox\n"
    assert (
        json.loads(machine.call("cat", "node_modules/shell-execute/package.json", cwd=project))["version"]
        == VERSION
    )
    return f"{project}/node_modules/.bin/shell-execute"


def check_wheel(machine, project):
    python = {"cwd": project, "user": SOMEONE}
    assert machine.call("venv/bin/python", "-c", FROM_PYTHON, **python) == "/home/lash\n"
    assert VERSION in machine.call("venv/bin/python", "-m", "shell_execute", "--version", **python)
    return f"{project}/venv/bin/shell-execute"


INSTALLERS = {
    "tree": install_tree,
    "deb": install_deb,
    "tarball": install_tarball,
    "npm": install_npm,
    "wheel": install_wheel,
}


def assert_works(machine, project, program, has_server=True):
    def call(*words, **options):
        return machine.call(program, *words, cwd=project, user=SOMEONE, **options)

    assert machine.run("test", "-e", ROOT / "build").returncode == 1
    assert call("--version") == f"shell-execute {VERSION}\n"
    call("run", "--yes", """echo kept > file; awk 'BEGIN { system("rm file") }'""")
    assert call("shell", "--yes", stdin="text=$(cat file)\necho $text $HOME") == "kept /home/sandbox\n"
    assert " 403 " in call("run", "--yes", "--allow-url", "http://site.test/allowed", ASK_THE_GATEWAY)

    place = project if program.startswith(project) else "/usr/lib/shell-execute"
    folder = machine.call("find", place, "-name", "shell-execute-launcher", "-printf", "%h")
    built = [path.name for path in (ROOT / "build").glob("shell-execute-*")]
    assert len(built) > 2
    if has_server:
        served = machine.call("bash", "-ec", USE_THE_SERVER, program, cwd=project, user=SOMEONE)
        assert "<script" in served and "HTTP/1.1 201" in served
    else:
        built.remove("shell-execute-server")
        assert "scripts/package" in machine.run(program, "serve", cwd=project, user=SOMEONE).stderr
    for name in built:
        assert "not found" not in machine.call("ldd", f"{folder}/{name}")
