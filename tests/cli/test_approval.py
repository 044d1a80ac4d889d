"""The prompt, on a real pseudo-terminal, and the rules that "always" saves."""

import json
import re
import select
import signal
import termios
import tty

import pytest

MORE = "[n] no: "


def save(user, *arguments):
    """Answers "always", and gives the ID of the rule that the prompt announced."""
    terminal = user.at_terminal("run", *arguments)
    rule = re.search(r"saves rule (\w+):", terminal.question())[1]
    terminal.type("a\n")
    terminal.read_until(f"approvals revoke {rule}\r\n")
    assert terminal.finish().returncode == 0
    return rule


def test_the_prompt_is_on_the_terminal_alone(user):
    terminal = user.at_terminal("run", "cat | tee copy")
    shown = terminal.question()
    assert "  1 | cat | tee copy\n" in shown
    assert "programs   cat, tee\n" in shown
    assert str(user.workspace) in re.sub(r"\n +", "", shown.split("may write")[1])
    terminal.type("y\n")
    ran = terminal.finish(stdin="n\n")
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "n\n", "")
    assert user.audited()[-1]["approval"] == "once"
    assert user.call("run", "cat | tee copy").returncode == 126


def test_a_read_only_policy_may_write_nothing(user):
    assert "may write  nothing" in user.at_terminal("run", "--policy", "read-only", "ls").question()


@pytest.mark.parametrize("keys", ["n\n", "NO\n", "\n", "\x03", "\x04", "y\x03", "y\x04", "\x1c"])
def test_all_but_yes_declines_and_is_audited(user, keys):
    assert user.at_terminal("run", "touch made").answer(keys).returncode == 126
    assert not (user.workspace / "made").exists()
    assert [(entry["reason"], entry["approval"]) for entry in user.audited()] == [("declined", "declined")]


def test_a_signal_at_the_prompt_declines(user):
    terminal = user.at_terminal("run", "true")
    terminal.question()
    terminal.process.send_signal(signal.SIGTERM)
    assert terminal.finish().returncode == 126


def test_an_unclear_answer_is_asked_again(user):
    terminal = user.at_terminal("run", "touch made")
    terminal.question()
    terminal.type("yesterday\n")
    assert terminal.answer(" Once \n").returncode == 0
    assert (user.workspace / "made").exists()


@pytest.mark.parametrize("early", ["y\n", "y"])
def test_typing_ahead_is_no_answer(user, early):
    assert user.at_terminal("run", "true", before=lambda t: t.type(early)).answer("\n").returncode == 126


def test_a_raw_terminal_works_and_stays_raw(user):
    terminal = user.at_terminal("run", "true", before=lambda t: tty.setraw(t.device))
    assert terminal.answer("yes\r").returncode == 0
    assert not termios.tcgetattr(terminal.keyboard)[3] & termios.ICANON


def test_hidden_characters_are_escaped(user):
    shown = user.at_terminal("run", "echo '\x1b[2K\r\u202e\u200b é'").question()
    assert r"echo '\x1b[2K\r\u{202e}\u{200b} é'" in shown


@pytest.mark.parametrize(
    "padding", ["\n" * 100, " " * 3000, " #" + "漢" * 1500 + "\n"], ids=["lines", "spaces", "wide"]
)
def test_a_long_command_is_paged_and_cannot_pass_for_the_prompt(user, padding):
    fake = "Run it? [y] once  [n] no  [a] always: "
    terminal = user.at_terminal("run", f"touch first;{padding}echo '\n{fake}\n'", size=(20, 60))
    pages = []
    while not pages or pages[-1].endswith(MORE):
        pages.append(terminal.read_until(MORE, "\n" + fake))
        terminal.type("y\n")
    assert "touch first" in pages[0] and len(pages) > 2
    for page in pages:
        rows = page.removeprefix("y\n").split("\n")
        assert len(rows) <= 20
        assert max(len(row) + row.count("漢") for row in rows) <= 60
    assert "".join(pages).count("\n" + fake) == 1
    assert terminal.finish().returncode == 0


@pytest.mark.parametrize(("keys", "status"), [(["n\n"], 126), (["\x03"], 126), (["r\n", "y\n"], 0)])
def test_paging_can_be_cut_short(user, keys, status):
    terminal = user.at_terminal("run", "true\n" * 200)
    for key in keys:
        terminal.read_until(MORE, "always: ")
        terminal.type(key)
    assert terminal.finish().returncode == status


def test_with_no_terminal_it_refuses_unless_approval_is_off(user):
    ran = user.call("run", "touch made", stdin="y\n")
    assert ran.returncode == 126 and "no terminal" in ran.stderr and "--yes" in ran.stderr
    assert not (user.workspace / "made").exists()
    assert user.call("run", "--policy", user.policy("requires_approval = false"), "true").returncode == 0
    assert (
        user.call("run", "--yes", "--policy", user.policy("requires_approval = true"), "true").returncode == 0
    )


def test_a_saved_rule_holds_until_it_is_revoked(user):
    rule, other = save(user, "echo one"), save(user, "echo two")
    assert user.audited()[-1]["approval"] == "always"
    assert user.call("run", "echo one").stdout == "one\n"
    assert user.audited()[-1]["approval"] == "saved"
    listed = user.call("approvals", "list").stdout
    assert f"{rule}  echo one\n" in listed and str(user.workspace) in listed

    assert user.call("approvals", "revoke", rule).returncode == 0
    assert user.call("approvals", "revoke", rule).returncode == 2
    assert [user.call("run", command).returncode for command in ("echo one", "echo two")] == [126, 0]
    assert user.call("approvals", "list").stdout.startswith(other)
    assert list(user.workspace.iterdir()) == []


def test_a_rule_is_bound_to_command_workspace_and_grants(user):
    save(user, "true")
    (user.workspace / "sub").mkdir()
    assert user.call("run", "--max-output", "9", "true").returncode == 0
    assert user.call("run", "true ").returncode == 126
    assert user.call("run", "--cwd", "sub", "true").returncode == 126
    for harmless in (["--allow", "nl"], ["--timeout", "99"]):
        assert user.call("run", *harmless, "true").returncode == 0
    for text in [
        "commands.children = 'any'",
        "workspace.pass_env = ['HOST_ONLY']",
        "limits.memory = '64GiB'",
        "env.A = 'b'",
        "bind = [{source = 'home', destination = '/data', mode = 'direct'}]",
    ]:
        assert user.json("run", "--policy", user.policy(text), "true")["refusal"]["code"] == "declined"


def test_the_store_is_private_and_holds_no_secret(user):
    save(user, "API_TOKEN=hunter2hunter2 true")
    store = user.state / "approvals.jsonl"
    assert store.stat().st_mode & 0o777 == 0o600
    assert "API_TOKEN" in store.read_text() and "hunter2" not in store.read_text()
    assert user.call("run", "API_TOKEN=hunter3hunter3 true").returncode == 126
    assert user.call("run", "API_TOKEN=hunter2hunter2 true").returncode == 0
    store.chmod(0o666)
    assert "mode 600" in user.call("run", "API_TOKEN=hunter2hunter2 true").stderr


def test_rules_saved_at_once_are_all_kept(user):
    terminals = [user.at_terminal("run", f"echo {number}") for number in range(8)]
    for terminal in terminals:
        terminal.question()
    for terminal in terminals:
        terminal.type("a\n")
    assert [terminal.finish().returncode for terminal in terminals] == [0] * 8
    assert user.call("approvals", "list").stdout.count("  echo ") == 8


def test_a_store_of_version_1_is_read(user):
    rule = {
        "v": 1,
        "key": "ab" * 32,
        "command": "ls\n",
        "workspace": "/w",
        "grants": "0f",
        "timestamp": 86400000,
    }
    user.state.mkdir(parents=True)
    (user.state / "approvals.jsonl").touch(0o600)
    (user.state / "approvals.jsonl").write_text(json.dumps(rule) + "\r\n")
    listed = user.call("approvals", "list").stdout
    assert listed == "abababababab  ls\\n\n              in /w, grants 0f, saved 1970-01-02\n"


@pytest.mark.parametrize(
    ("line", "cause"), [('{"v": 1, "ke', "damaged"), ('{"v": 1}', "damaged"), ('{"v": 2}', "newer")]
)
def test_a_store_that_cannot_be_read_is_an_error_and_is_kept(user, line, cause):
    rule = save(user, "true")
    store = user.state / "approvals.jsonl"
    text = store.read_text() + line
    store.write_text(text)
    for arguments, status in [
        (["approvals", "list"], 2),
        (["approvals", "revoke", rule], 2),
        (["run", "true"], 126),
    ]:
        ran = user.call(*arguments)
        assert ran.returncode == status and f"{store}:2: " in ran.stderr and cause in ran.stderr
    assert store.read_text() == text


def test_two_programs_on_one_terminal_ask_in_turn(user):
    user.prefix = ["bash", "-c", '"$0" run "touch A" | "$0" run "touch B"']
    terminal = user.at_terminal()
    first = re.findall(r"touch (.)", terminal.question())
    assert not select.select([terminal.keyboard], [], [], 0.5)[0], "the other waits"
    terminal.type("y\n")
    second = re.findall(r"touch (.)", terminal.question())
    terminal.type("n\n")
    terminal.finish()
    assert (len(set(first)), {*first, *second}) == (1, {"A", "B"})
    assert [path.name for path in user.workspace.iterdir()] == first[:1]
