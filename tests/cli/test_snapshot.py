"""Moving a named shell to another machine, and archives that `restore` must refuse."""

import json
import os
import re
import stat
import struct
import subprocess
import zipfile
from pathlib import Path

import pytest

FIXTURES = Path(__file__).parent / "fixtures"
TOKEN = "ghp_" + "Ab1" * 12
RECORD = {"v": 1, "folder": "", "exported": {}, "unexported": {}}
FILE, FOLDER, LINK = stat.S_IFREG | 0o644, stat.S_IFDIR | 0o755, stat.S_IFLNK | 0o777


@pytest.fixture
def laptop(user, tmp_path):
    """Another user, with other paths."""
    (tmp_path / "laptop").mkdir()
    return type(user)(tmp_path / "laptop")


@pytest.fixture
def file(tmp_path):
    return str(tmp_path / "s.zip")


def work(user, text, *arguments):
    ran = user.call("shell", "--yes", "--session", "s", "--copy", *arguments, stdin=text)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def snapshot(user, file):
    ran = user.call("session", "snapshot", "s", "--output", file)
    assert ran.returncode == 0, ran.stderr
    return ran.stderr


def restore(user, file, *arguments):
    return user.call("session", "restore", "--snapshot", str(file), "s", *arguments)


def all_in(file):
    with zipfile.ZipFile(file) as archive:
        return os.fsdecode(b"\n".join(name.encode() + archive.read(name) for name in archive.namelist()))


def craft(file, entries, record=RECORD, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file, "w") as archive:
        for name, mode, content in [("snapshot.json", FILE, json.dumps(record)), *entries]:
            info = zipfile.ZipInfo(name)
            info.external_attr = mode << 16
            archive.writestr(info, content, zipfile.ZIP_STORED if mode == LINK else method)


def test_a_shell_moves_to_other_paths_and_another_owner(user, laptop, file):
    for someone in user, laptop:
        (someone.workspace / "a").write_text("old\n")
        (someone.workspace / "a").chmod(0o751)
    if os.geteuid() == 0:
        for path in laptop.workspace, laptop.workspace / "a":
            os.chown(path, 1234, 1234)
    (user.folder / "outside").write_text("not to be followed")
    (user.workspace / "link").symlink_to("../outside")
    odd = "$'\\xff \\\\ \\n' é"
    work(
        user, f"echo new > a; mkdir d ~/e; touch -d @1000000000 a {odd} ~/e/f d; cd d; export P=$PWD/bin:/bin"
    )
    look = "stat -c '%N %a %Y' ../* ~/e/f"
    before = work(user, look)
    snapshot(user, file)
    assert str(user.folder) not in all_in(file)
    assert "not to be followed" not in all_in(file)

    assert restore(laptop, file).returncode == 0
    assert "+new" in laptop.call("session", "diff", "s").stdout
    ran = laptop.call("session", "apply", "s", "--yes")
    assert (ran.returncode, "--cwd" in ran.stderr) == (1, True)
    assert (laptop.workspace / "a").read_text() == "old\n"
    assert laptop.call("session", "apply", "s", "a", "--yes", "--cwd", ".").returncode == 0
    assert (laptop.workspace / "a").read_text() == "new\n"
    assert work(laptop, look) == before
    assert (
        work(laptop, "touch x ~/e/y && echo $PWD $P")
        == f"{laptop.workspace}/d {laptop.workspace}/d/bin:/bin\n"
    )


def test_a_bind_needs_a_policy_to_say_where_it_is(user, laptop, file):
    bind = '[[bind]]\nsource = "data"\ndestination = "/data"\nmode = "copy"'
    for someone in user, laptop:
        (someone.folder / "data").mkdir()
    work(user, "echo x > /data/a", "--policy", user.policy(bind))
    snapshot(user, file)
    restore(laptop, file)
    assert "--policy" in laptop.call("session", "apply", "s", "--yes").stderr
    assert laptop.call("session", "apply", "s", "--yes", "--policy", laptop.policy(bind)).returncode == 0
    assert (os.listdir(user.folder / "data"), os.listdir(laptop.folder / "data")) == ([], ["a"])


def test_no_credential_and_no_grant_leaves(user, laptop, file):
    def git(*words):
        subprocess.run(["git", *words], cwd=user.workspace, env=user.env, check=True, capture_output=True)

    git("init")
    git("config", "http.https://example.com/.extraheader", "AUTHORIZATION: basic hush-header")
    git("remote", "add", "origin", "https://ci:hush-url@example.com/a.git")
    (user.home / ".aws").mkdir()
    (user.home / ".aws/credentials").write_text("hush-bound")
    user.env["PASSED"] = "hush-passed"
    policy = user.policy(
        '[env]\nGIVEN = "hush-given"\n[workspace]\npass_env = ["PASSED"]\n'
        f'[[bind]]\nsource = "{user.home}/.aws"\ndestination = "/keys"\nmode = "copy"'
    )
    lines = [
        f"one=x$GIVEN; export two=$PASSED three={TOKEN} DB_PASSWORD=hush-named four={user.home}/x plain=fine",
        "mkdir ~/.ssh; echo hush-key > ~/.ssh/id; echo hush-npm > ~/.npmrc; echo fine > ~/notes",
    ]
    work(user, "\n".join(lines), "--policy", policy)
    assert work(user, "five=$one-more; echo $five") == "xhush-given-more\n"
    said = snapshot(user, file)
    for leak in "hush", TOKEN, str(user.folder), "policy":
        assert leak not in all_in(file)
    for name in [
        "one",
        "two",
        "three",
        "four",
        "five",
        "DB_PASSWORD",
        "~/.ssh",
        "~/.npmrc",
        ".git/config",
        "/keys",
    ]:
        assert name in said
    restore(laptop, file)
    shown = work(laptop, "echo $plain; cat ~/notes; git remote get-url origin")
    assert shown == "fine\nfine\nhttps://example.com/a.git\n"


@pytest.mark.parametrize("is_opened", [True, False])
def test_restored_changes_outlast_a_read_only_policy(user, laptop, file, is_opened):
    work(user, "echo new > a")
    snapshot(user, file)
    restore(laptop, file)
    read_only = ["--policy", laptop.policy("[workspace]\nreadonly = true")]
    if is_opened:
        assert work(laptop, "cat a", *read_only) == "new\n"
    assert "+new" in laptop.call("session", "diff", "s", "--cwd", ".", *read_only).stdout
    assert "unapplied changes" in laptop.call("session", "delete", "s").stderr
    assert laptop.call("session", "apply", "s", "--yes", "--cwd", ".", *read_only).returncode == 0
    assert (laptop.workspace / "a").read_text() == "new\n"


def test_a_copy_that_was_only_read_is_no_part_of_a_diff(user):
    data = user.folder / "data"
    subprocess.run(["git", "init", "-q", data], check=True)
    commit = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "--allow-empty", "-qmx"]
    subprocess.run(commit, cwd=data, env=user.env, check=True)
    (user.folder / "extra").write_text("extra\n")
    bind = '[[bind]]\nsource = "{}"\ndestination = "{}"\nmode = "{}"\nreadonly = true\n'
    policy = user.policy(bind.format("data", "/data", "copy") + bind.format("extra", "/data/extra", "direct"))
    work(user, "cat /data/extra > a", "--policy", policy)
    [refs] = (user.state / "sessions/s/copies").glob("*/refs")
    refs.unlink()  # As in a session of version 0.1.0.
    subprocess.run(commit, cwd=data, env=user.env, check=True)
    diff = user.json("session", "diff", "s")
    assert (diff["root"], diff["added"]) == (str(user.workspace), [f"{user.workspace}/a"])


def test_the_project_s_own_files_are_not_filtered(user, file):
    token = "[github]\n\ttoken = own-secret\n"
    remote = '[remote "o"]\n\turl = https://bob@example.com/x\n'
    own = {
        ".config/git/config": token,
        "same.git/config": remote,
        "same.git/credentials": "https://bob:own-secret@example.com\n",
        "same.git/credentials.py": "token = 1\n",
        "old.git/config": remote,
    }
    for path, text in own.items():
        (user.workspace / path).parent.mkdir(parents=True, exist_ok=True)
        (user.workspace / path).write_text(text)
    lines = [
        "sed -i s/own/edited/ .config/git/config; mv old.git moved.git; mkdir clone.git",
        "echo 'url = https://ci:hush@example.com/y' > clone.git/config",
        "echo https://ci:hush@example.com > clone.git/credentials",
    ]
    work(user, "\n".join(lines))
    before = user.json("session", "diff", "s")
    said = snapshot(user, file)
    assert "hush" not in all_in(file)
    assert re.findall("left out the credentials in workspace/(.*)", said) == [
        "clone.git/config",
        "clone.git/credentials",
    ]
    assert "includes the credentials in workspace/same.git/config" in said

    assert restore(user, file, "--yes").returncode == 0
    after = user.json("session", "diff", "s", "--cwd", ".")
    assert all(after[kind] == before[kind] for kind in ("added", "changed", "deleted"))
    assert user.call("session", "apply", "s", "--yes", "--cwd", ".").returncode == 0
    own["moved.git/config"] = own.pop("old.git/config")
    own[".config/git/config"] = token.replace("own", "edited")
    assert {path: (user.workspace / path).read_text() for path in own} == own


def test_both_ask_before_they_overwrite(user, file):
    work(user, "x=first")
    Path(file).write_text("mine")
    for line, answer in [
        (["snapshot", "s", "--output", file], "n"),
        (["snapshot", "s", "--output", file], "y"),
    ]:
        assert user.call("session", *line).returncode == 1
        terminal = user.at_terminal("session", *line)
        terminal.read_until("[y/N] ")
        terminal.type(answer + "\n")
        assert terminal.finish().returncode == 0
        assert zipfile.is_zipfile(file) == (answer == "y")

    work(user, "x=second; touch later")
    assert restore(user, file).returncode == 1
    terminal = user.at_terminal("session", "restore", "--snapshot", file, "s")
    assert "unapplied changes" in terminal.read_until("[y/N] ")
    terminal.type("n\n")
    assert terminal.finish().returncode == 0
    assert work(user, "echo $x; ls") == "second\nlater\n"
    assert restore(user, file, "--yes").returncode == 0
    assert work(user, "echo $x; ls") == "first\n"


def test_the_first_format_opens(user):
    assert restore(user, FIXTURES / "snapshot-v1.zip").returncode == 0
    assert user.json("session", "diff", "s")["changed"] == ["/workspace/src/a.txt"]
    assert work(user, "cat a.txt ~/notes; echo $MODE") == "new\nremember\ndebug\n"


def test_an_archive_of_another_program_opens(user, file):
    craft(file, [("home/é/a", FILE, "text"), ("home/link", LINK, "é/a")])
    assert restore(user, file).returncode == 0
    assert work(user, "cat ~/link") == "text"


HOST = {"workspace": "/a", "copies": [], "protected": [], "bindSources": [], "tainted": []}


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("entries", "record", "message"),
    [
        ([("../escaped", FILE, "")], {}, "could lead out"),
        ([("home/../../../escaped", FILE, "")], {}, "could lead out"),
        ([("{top}/escaped", FILE, "")], {}, "could lead out"),
        ([("home/l", LINK, "{top}"), ("home/l/escaped", FILE, "")], {}, "is a link"),
        ([("home/l", LINK, "{top}/escaped"), ("home/l", FILE, "")], {}, "twice"),
        ([("home/l", LINK, "{top}"), ("home/l/", FOLDER, "")], {}, "is a link"),
        ([("home", LINK, "{top}")], {}, "must be a folder"),
        ([("copies/00/tree", LINK, "{top}")], {}, "must be a folder"),
        ([("copies/00/originals", LINK, "{top}")], {}, "must be a file"),
        ([("copies/00/tree/a", FILE, "")], {}, "damaged"),
        ([("session.json", FILE, "")], {}, "no part of a snapshot"),
        ([("home/a", FILE, ""), ("home/a", FILE, "")], {}, "twice"),
        ([("home/d/", FOLDER, ""), ("home/d/", FOLDER, "")], {}, "twice"),
        ([("home/a", stat.S_IFCHR | 0o666, "")], {}, "device"),
        ([("home/a", FILE | stat.S_ISUID, "")], {}, "setuid"),
        ([("home/" + "d/" * 128 + "a", FILE, "")], {}, "128 folders deep"),
        ([("home/" + ("d" * 200 + "/") * 20 + "a", FILE, "")], {}, "longer than"),
        ([(f"home/{name}", FILE, "0" * 600_000) for name in "ab"], {}, "limit of 1 MiB"),
        ([("novelty", FILE, "")], {"v": 2}, "newer"),
        ([], {"local": HOST}, "paths of a host"),
        ([], {"exported": {"a[$(touch escaped)]": ""}}, "damaged"),
    ],
)
def test_a_bad_archive_changes_nothing(user, file, entries, record, message):
    craft(file, [("home/kept", FILE, "")])
    assert restore(user, file).returncode == 0
    before = sorted(user.folder.rglob("*"))
    filled = [
        (name.format(top=user.folder), mode, text.format(top=user.folder)) for name, mode, text in entries
    ]
    craft(file, filled, RECORD | record)
    ran = restore(user, file, "--yes", "--max-mib", "1")
    assert (ran.returncode, message in ran.stderr) == (1, True), ran.stderr
    assert sorted(user.folder.rglob("*")) == before


def test_a_false_size_does_not_get_past_the_limit(user, file):
    size = 3 << 20
    craft(file, [("home/a", FILE, "0" * size)])
    assert restore(user, file, "--max-mib", "4").returncode == 0
    Path(file).write_bytes(Path(file).read_bytes().replace(struct.pack("<I", size), struct.pack("<I", 9)))
    assert "limit of 1 MiB" in restore(user, file, "--yes", "--max-mib", "1").stderr


def test_files_that_are_no_snapshots(user, file):
    craft(file, [("home/a", FILE, "sound text")], method=zipfile.ZIP_STORED)
    whole = Path(file).read_bytes()
    craft(file, [], method=zipfile.ZIP_LZMA)
    for content in b"", b"text", whole[:-30], whole.replace(b"sound", b"wrong"), Path(file).read_bytes():
        Path(file).write_bytes(content)
        ran = restore(user, file)
        assert (ran.returncode, "cannot restore" in ran.stderr) == (1, True)
    assert user.json("session", "list") == {"sessions": []}


def test_what_an_interrupted_copy_apply_or_discard_left_is_not_packed(user, file):
    work(user, "echo wanted > a\n")
    [copy] = (user.state / "sessions/s/copies").iterdir()
    subprocess.run(["cp", "-a", copy, f"{copy}.partial"], check=True)
    (copy / "trash").mkdir()
    for leftover in [copy / "trash/a", copy / "draft", copy / "applying", Path(f"{copy}.partial/tree/a")]:
        leftover.write_text("leftover")
    snapshot(user, file)
    packed = all_in(file)
    assert "wanted" in packed
    assert [word for word in ["leftover", "partial", "trash", "draft", "applying"] if word in packed] == []
