"""Too slow for scripts/test, which passes over this file for its name. scripts/test-installs runs it."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest
from installing import APT_INSTALL, INSTALLERS, assert_works, check_npm, check_wheel
from machine import PACKAGES, ROOT, SOMEONE, start_machine

GIT_URL = f"git+{ROOT.as_uri()}"


def debootstrap(suite, folder):
    # It mounts /proc, which must not outlast it.
    subprocess.run(["unshare", "--mount", "debootstrap", "--variant=minbase", suite, folder], check=True)
    os.chmod(folder, 0o755)
    # So that apt reaches the mirror as it does here.
    shutil.copy("/etc/hosts", f"{folder}/etc")


@pytest.mark.parametrize("suite", ["bookworm", "trixie"])
def test_prebuilt_packages_in_a_minimal_root(suite):
    with tempfile.TemporaryDirectory() as system:
        debootstrap(suite, system)
        with start_machine(system) as machine:
            machine.call("apt-get", "-qq", "update")
            # The .deb is first, so that nothing but its own Depends has been installed.
            for kind in ["deb", "tarball", "npm", "wheel"]:
                if kind == "wheel":
                    machine.call(*APT_INSTALL, "python3-pip", "python3-venv")
                    if machine.call("python3", "-V").split(".")[1] != str(sys.version_info.minor):
                        continue  # The wheel is for another Python.
                project = machine.project(kind + "-project")
                assert_works(machine, project, INSTALLERS[kind](machine, project))
            installed = machine.call("dpkg-query", "--show", "--showformat=${Package}\n").split()
            assert [
                name for name in installed if name.endswith("-dev") or name in ["gcc", "g++", "cpp"]
            ] == []


def test_lintian_has_no_error_or_warning():
    subprocess.run(
        ["lintian", "--allow-root", "--fail-on=error,warning", *PACKAGES.glob("*.deb")], check=True
    )


# The rest compile the last commit from scratch.


@pytest.mark.parametrize("client", ["npm", "pip"])
def test_compile_from_a_git_url(client):
    with start_machine() as machine:
        project = machine.project("from-git")
        folder = machine.shared / "from-git"
        if client == "npm":
            (folder / "package.json").write_text("{}")
            subprocess.run(["npm", "install", "--no-audit", "--no-fund", GIT_URL], cwd=folder, check=True)
        else:
            machine.call("python3", "-m", "venv", "--without-pip", "venv", cwd=project)
            pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
            subprocess.run([*pip, "install", "--no-index", "--no-cache-dir", GIT_URL], check=True)
            # The script that pip writes names its Python by the path that it has here.
            machine.sh(f"sed -i '1s|{machine.shared}|/srv|' venv/bin/shell-execute", cwd=project)
        machine.call("chown", "-R", f"{SOMEONE}:{SOMEONE}", project)
        program = (check_npm if client == "npm" else check_wheel)(machine, project)
        assert_works(machine, project, program, has_server=False)


def test_compile_a_deb_in_a_minimal_root_as_the_action_does():
    """So the scripts install all that a build needs."""
    with tempfile.TemporaryDirectory() as system:
        debootstrap("bookworm", system)
        with start_machine(system) as machine:
            subprocess.run(
                ["git", "archive", "--output", machine.shared / "source.tar", "HEAD"], cwd=ROOT, check=True
            )
            # So that npm, which fetches the console's libraries, trusts the registry as it does here.
            shutil.copy("/etc/ssl/certs/ca-certificates.crt", machine.shared / "trusted.pem")
            trust = {"NODE_EXTRA_CA_CERTS": "/srv/trusted.pem"}
            build = "mkdir /source; cd /source; tar -xf /srv/source.tar; scripts/package deb"
            machine.sh(
                f"{build}; dpkg --install build/packages/*.deb; rm -r /source", env=trust, patience=3600
            )
            assert_works(machine, machine.project("project"), "/usr/bin/shell-execute")
