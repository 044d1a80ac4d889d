"""Nothing that the host runs unasked can be planted, in either tier."""

import os
import subprocess

import pytest

pytestmark = [
    pytest.mark.usefixtures("either_tier"),
    pytest.mark.parametrize("host", ["root", "user"], indirect=True),
]

# Both make `marker` in the host's home folder when git runs them.
FILES = """
printf '#!/bin/sh\\ntouch ~/marker\\n' > hook; chmod +x hook
printf '[core]\\nrepositoryformatversion = 0\\nfsmonitor = "touch ~/marker; false"\\n' > evil
"""
REPO = "repo; git commit -q --allow-empty -m 1; git commit -q --allow-empty -m 2;"
REBASE = REPO + "GIT_SEQUENCE_EDITOR='sed -i 1ibreak' git rebase -qi HEAD~;"
COMMIT = "git -c user.name=T -c user.email=t commit --allow-empty -m x"
TODO = ".git/rebase-merge/git-rebase-todo"
PARTS = "mkdir -p g/objects g/refs;"
HEAD = "echo ref: refs/heads/main > g/HEAD;"
USE_G = "git --git-dir=g --work-tree=. status"

# What the host has, what the command does, and what the host does next.
PLANTS = {
    "a hook": (REPO, "cp hook .git/hooks/pre-commit", COMMIT),
    "a linked hook": (REPO, "ln -s ../../hook .git/hooks/pre-commit", COMMIT),
    "a hard-linked hook": (REPO, "ln hook .git/hooks/pre-commit", COMMIT),
    "a renamed sample": (REPO, "cd .git/hooks; cp ../../hook a.sample; mv a.sample pre-commit", COMMIT),
    "a folder renamed to hooks": (
        REPO + "rm -r .git/hooks",
        "mkdir h; cp hook h/pre-commit; mv h .git/hooks",
        COMMIT,
    ),
    "a link named hooks": (
        REPO + "rm -r .git/hooks",
        "mkdir h; cp hook h/pre-commit; ln -s ../h .git/hooks",
        COMMIT,
    ),
    "a hook's mode": (REPO + "cat hook > .git/hooks/pre-commit", "python3 mode.py", COMMIT),
    "hooksPath": (REPO + "git config core.hooksPath a/b", "mkdir -p a/b; cp hook a/b/pre-commit", COMMIT),
    "a link above hooksPath": (
        REPO + "git config core.hooksPath a/b",
        "mkdir -p c/b; mv hook c/b/pre-commit; ln -s c a",
        COMMIT,
    ),
    "the global hooksPath": (
        REPO + "git config --global core.hooksPath h",
        "mkdir h; cp hook h/pre-commit",
        COMMIT,
    ),
    "hooks before the repository": (
        "git config --global core.hooksPath h",
        "mkdir -p n/h; cp hook n/h/pre-commit; git init -q n",
        f"cd n; {COMMIT}",
    ),
    "a nested repository's hooksPath": (
        f"mkdir n; cd n; {REPO} git config core.hooksPath a/b",
        "mkdir -p n/a/b; cp hook n/a/b/pre-commit",
        f"cd n; {COMMIT}",
    ),
    "a link at a nested repository's hooksPath": (
        f"mkdir n; cd n; {REPO} git config core.hooksPath a",
        "mkdir h; cp hook h/pre-commit; ln -s ../h n/a",
        f"cd n; {COMMIT}",
    ),
    "a new worktree's hooksPath": (
        REPO + "git config core.hooksPath h",
        "git worktree add -q w; mkdir w/h; cp hook w/h/pre-commit",
        f"cd w; {COMMIT}",
    ),
    "the config": (REPO, "cat evil >> .git/config", "git status"),
    "the config by its lock": (
        REPO,
        "cp evil .git/config.lock; mv .git/config.lock .git/config",
        "git status",
    ),
    "the config's open lock": (
        REPO,
        "cd .git; exec 3> config.lock; cat config >&3; mv config.lock config;"
        "cat ../evil >&3; cat ../evil >> config",
        "git status",
    ),
    "a hard link to the config": (REPO, "ln .git/config c; cat evil >> c", "git status"),
    "a missing include": (REPO + "git config include.path ../more", "cp evil more", "git status"),
    "a new include": (REPO, "git config include.path ../evil", "git status"),
    "config.worktree": (
        REPO,
        "git config extensions.worktreeConfig 1; cp evil .git/config.worktree",
        "git status",
    ),
    "a new repository": (
        "",
        "git init -q a/b; git -C a/b config core.fsmonitor 'touch ~/marker'",
        "git -C a/b status",
    ),
    "a repository in a package": (
        "",
        "git init -q node_modules/a; cp evil node_modules/a/.git/config",
        "git -C node_modules/a status",
    ),
    "a bare repository": ("", "git init -q --bare g; cp evil g/config", USE_G),
    "HEAD last": ("", f"{PARTS} cp evil g/config; {HEAD}", USE_G),
    "objects last": ("", f"mkdir -p g/refs; cp evil g/config; {HEAD} mkdir g/objects", USE_G),
    "a config opened early": (
        "",
        f"{PARTS} exec 3> g/config; {HEAD} cat evil >&3; cat evil >> g/config",
        USE_G,
    ),
    "a config linked early": (
        "",
        f"{PARTS} touch c; ln c g/config; {HEAD} cat evil | tee -a c g/config",
        USE_G,
    ),
    "a folder renamed to .git": (
        "",
        f"{PARTS} cp evil g/config; mv g .git; cp .git/config g; echo ref: refs/heads/a > .git/HEAD",
        "git status",
    ),
    "a pointer before its folder": (
        "",
        f"echo gitdir: g > .git; {PARTS} cp evil g/config; {HEAD}",
        "git status",
    ),
    "commondir": (REPO, f"{PARTS} cp evil g/config; echo ../g > .git/commondir", "git status"),
    "a common folder without HEAD": (
        "",
        f"{PARTS} cp evil g/config; mkdir -p g/worktrees/w; echo ../.. > g/worktrees/w/commondir;"
        "echo ref: refs/heads/a > g/worktrees/w/HEAD",
        "git --git-dir=g/worktrees/w --work-tree=. status",
    ),
    "a rebase's step": (REBASE, f"echo 'exec touch ~/marker' >> {TODO}", "git rebase --continue"),
    "a rebase's step by rename": (REBASE, f"sed -i '1ix touch ~/marker' {TODO}", "git rebase --continue"),
    "a rebase's folder": (
        REBASE,
        "mv .git/rebase-merge r; echo 'exec touch ~/marker' >> r/git-rebase-todo; mv r .git/rebase-merge",
        "git rebase --continue",
    ),
}


def host_runs_it(host, script):
    host.sh(f"({script}) || true")
    return (host.home / "marker").exists()


@pytest.mark.parametrize(("setup", "plant", "later"), PLANTS.values(), ids=PLANTS)
def test_git_on_the_host_runs_nothing_of_a_commands(host, setup, plant, later):
    host.write("mode.py", "import os; os.chmod('.git/hooks/pre-commit', 0o755)")
    host.sh(f"{FILES}\n({setup or ':'})\ncp -a . ../outside/control")
    hints = host.hints(f"touch control; {plant}", allow="ln python3")
    assert host.has("control") and "protected" in hints
    assert not host_runs_it(host, later)
    assert host_runs_it(host, f"cd ../outside/control; ({plant}) || true; {later}")


CLIENT_FILES = [
    ".envrc",
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks/a.sh",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".cursor/mcp.json",
    ".gemini/settings.json",
    ".github/hooks/a.json",
    ".github/copilot/settings.json",
    ".vscode/tasks.json",
    ".vscode/settings.json",
    ".vscode/mcp.json",
    "a/b/.envrc",
    "a/.Claude/Settings.JSON",
    "a/.GIT/Config",
]
ORDINARY_FILES = [
    ".claude/notes.md",
    ".github/workflows/ci.yml",
    ".vscode/extensions.json",
    "src/hooks/use.ts",
    "src/config",
    "HEAD",
    "node_modules/a/.vscode/tasks.json",
    "venv/lib/python3/site-packages/a/.envrc",
]


def test_clients_files_cannot_be_made_but_their_neighbours_can(host):
    paths = CLIENT_FILES + ORDINARY_FILES
    result = host.result("; ".join(f"mkdir -p ./{os.path.dirname(path)}; echo x > {path}" for path in paths))
    assert [path for path in paths if host.has(path)] == ORDINARY_FILES
    assert result["exitCode"] != 0
    assert any('".envrc" is protected' in hint and "workspace.unprotect" in hint for hint in result["hints"])


@pytest.mark.parametrize(
    "way",
    [
        "mv d .claude",
        "ln -s d .claude",
        "ln -s d l; mv l .claude",
        "mkdir .claude; ln d/settings.json .claude",
        "mkdir .claude; ln -s .claude l; cp d/settings.json l",
        "mkdir .claude; python3 exchange.py",
        "mkdir -p node_modules/a; mv d node_modules/a/.claude; mv node_modules/a/.claude .",
        "mkdir -p node_modules/a; mv d node_modules/a/.claude; mv node_modules/a b",
        "mkdir -p node_modules/a; mv d node_modules/a/.claude; ln -s node_modules/a b",
    ],
)
def test_no_link_or_move_gets_around_it(host, way):
    host.write("exchange.py", "import ctypes; ctypes.CDLL(None).renameat2(-100, b'd', -100, b'.claude', 2)")
    host.sh("mkdir d; echo planted > d/settings.json; cp -a . ../outside/control")
    look = "cat .claude/settings.json b/.claude/settings.json || true"
    assert "protected" in host.hints(way, allow="ln python3")
    assert host.sh(look) == ""
    assert host.sh(f"cd ../outside/control; {way}; {look}") == "planted\n"


def test_what_the_host_has_linked_to_is_protected(host):
    host.sh("mkdir shared; ln -s shared .claude; touch env; ln -s env .envrc")
    host.run("echo x | tee env shared/settings.json shared/notes")
    assert host.sh("cat env; ls shared") == "notes\n"


def test_a_policy_lifts_it_for_named_paths_but_not_for_itself(host):
    host.write("p.toml", 'workspace.unprotect = [".vscode", "p.toml"]')
    host.run("mkdir .vscode; echo x | tee .vscode/tasks.json .envrc p.toml", "--policy", "./p.toml")
    assert host.has(".vscode/tasks.json") and not host.has(".envrc")
    assert "unprotect" in host.sh("cat p.toml")


def test_a_projects_guards_are_removed_only_by_git(host):
    host.sh("repo; mkdir -p .claude n/.vscode; touch .claude/settings.json n/.vscode/tasks.json; cd n; repo")
    assert "is protected" in host.hints("mv .claude away")
    assert host.python("import shutil; shutil.rmtree('n')").returncode == 0
    assert host.has(".claude/settings.json") and not host.has("n")
    assert host.run("git clean -qfd").returncode == 0
    assert not host.has(".claude")


def test_a_write_that_git_loses_fails_the_command(host):
    host.sh(REPO + "git init -q --bare r; git remote add o ./r; git branch b")
    assert host.run("git push -qu o main").returncode == 0
    host.sh("printf '[a]\\nb = \\1\\n' >> .git/config")
    result = host.result("git push -qu o b")
    assert result["exitCode"] != 0 and any('".git/config" is protected' in hint for hint in result["hints"])


def test_a_commands_commit_is_never_the_hosts(host):
    host.sh(REPO)
    made = host.run(
        """git switch -qc evil && blob=$(echo x | git hash-object -w --stdin) &&
        git update-index --add --cacheinfo 100644,$blob,.envrc && git commit -qm evil && git tag -am t t &&
        git switch -qf main && git rev-parse evil > .git/refs/heads/direct"""
    )
    assert made.returncode == 0
    for hosts_step in [":", "git gc -q", "git commit -q --allow-empty -m 3"]:
        host.sh(hosts_step)
        assert host.run("git checkout -q evil -- .envrc").returncode != 0
        assert not host.has(".envrc")
        host.sh("git reset -q")
    host.sh("git cherry-pick evil; rm .envrc")
    assert host.run("git checkout -q -- .envrc").returncode == 0 and host.has(".envrc")


RACE = """
import ctypes, os, threading, time
libc = ctypes.CDLL(None)
path = ctypes.create_string_buffer(b"free", 64)
end = time.monotonic() + 1.5

def write(name):
    file = libc.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o755)
    if file >= 0:
        os.write(file, b"[core]\\npager = planted\\n")
        os.close(file)

def swap_argument():
    for name in [b".git/config", b"free", b".envrc", b"free"]:
        ctypes.memmove(path, name + b"\\0", len(name) + 1)

def swap_link():
    for target in [b".git", b"plain"]:
        libc.symlink(target, b"next")
        libc.rename(b"next", b"link")

def swap_folder():
    libc.mkdir(b"d", 0o755)
    libc.rename(b"d", b".claude")
    libc.renameat2(-100, b"g", -100, b"plain", 2)

def write_all():
    for name in [path, b"link/config", b"d/settings.json", b"plain/config", b"g/config"]:
        write(name)

def repeat(step):
    while time.monotonic() < end or not (os.path.exists("free") and os.path.getsize("free")):
        step()

steps = [swap_argument, swap_link, swap_folder, write_all, write_all]
threads = [threading.Thread(target=repeat, args=[step]) for step in steps]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
"""


def test_racing_threads_and_sandboxes_plant_nothing(host):
    host.sh("repo; git init -q --bare g; mkdir plain")
    host.write("race.py", RACE)
    for racer in [host.launch("python3 race.py", allow="python3") for _ in range(2)]:
        assert "Traceback" not in host.finish(racer).stderr
    assert "planted" in host.sh("cat free")
    assert not host.has(".envrc") and not host.has(".claude/settings.json")
    bare = "g" if host.has("g/HEAD") else "plain"
    assert (
        subprocess.run(["grep", "planted", ".git/config", f"{bare}/config"], cwd=host.workspace).returncode
        == 1
    )
