"""Writes the parts of docs/reference that follow from the program. scripts/generate runs it, and tests/docs
fails if a page differs from what it would write.

Usage: reference.py BUILD_FOLDER
"""

from __future__ import annotations

import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "docs/reference"
NOTE = "<!-- Made by scripts/generate. Do not edit. -->"

Row = Sequence[str]


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def line_of(row: Row) -> str:
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in row)


def items(rows: Iterable[Row]) -> str:
    return "\n".join(f"- `{name}`" + (f" {about}" if about else "") for name, about in rows)


def page(*parts: str) -> str:
    return "\n\n".join(filter(None, [NOTE, *parts])) + "\n"


def arguments_in(help_text: str) -> list[Row]:
    lists = "".join(re.findall(r"^(?:Arguments|Options):\n((?: .*\n)+)", help_text, re.M))
    # A name that just fills its column is followed by only one space.
    found = re.findall(r"^  (\S+(?: \S+)*?)(?:\s{2,}| (?=[A-Z][a-z]))(.*)", lists, re.M)
    return [
        (name.removesuffix(" REQUIRED"), meaning + " (required)" * name.endswith(" REQUIRED"))
        for name, meaning in found
        if "--help" not in name
    ]


def flags_page(program: Path) -> str:
    listed = output_of(program, "--help").split("Subcommands:\n")[1].split("\n\n")[0]
    names = [*re.findall(r"^  (\S+(?: \S+)?)  ", listed, re.M), "-c"]
    helps = {name: output_of(program, *name.split(), "--help") for name in names}
    common = [row for row in arguments_in(helps["run"]) if row in arguments_in(helps["shell"])]
    common = [row for row in common if row in arguments_in(helps["check"])]
    parts = [
        "# Subcommands and flags",
        "This is what each `--help` says. [The command line](cli.md) explains more.",
        "## Common options",
        "They override the [policy](policy.md).",
        items(common),
    ]
    for name, text in helps.items():
        summary, usage = text.splitlines()[:2]
        rows = arguments_in(text)
        summary = f"{summary}: `{usage.removeprefix('Usage: shell-execute ')}`."
        if all(row in rows for row in common):
            rows = [row for row in rows if row not in common]
            summary += " It takes the [common options](#common-options)."
        status = "".join(re.findall(r"^Exit status:(?:.+\n)+", text, re.M))
        status = " ".join(re.sub(r"(?<!or)\n +(?=\d)", ", ", status).split())
        parts += [f"## `{name}`", summary, items(rows), status]
    return page(*parts)


def interfaces_in(file: str) -> dict[str, tuple[str, list[Row]]]:
    """The description and the fields of each, from the generated TypeScript."""
    doc = r"(?:/\*\* ([^\n]*) \*/\s+)?"
    source = (ROOT / "bindings-ts/src" / file).read_text()
    found: dict[str, tuple[str, list[Row]]] = {}
    for about, name, body in re.findall(doc + r"export interface (\w+)[^\n]*\n(.*?)\n}", source, re.S):
        fields = re.findall(doc + r"(\w+\??): (.*);", body)
        found[name] = about, [(f"{field}: {type_of(kind)}", note) for note, field, kind in fields]
    return found


def type_of(kind: str) -> str:
    return "function" if "=>" in kind else kind.replace("readonly ", "")


def python_arguments(name: str) -> str:
    source = (ROOT / "bindings-py/shell_execute/_signatures.py").read_text()
    body = source.split(f"class {name}Options(")[1].split(") -> None")[0]
    return ", ".join(f"`{argument}`" for argument in re.findall(r"^ +(\w+): ", body, re.M))


def options_page() -> str:
    types = interfaces_in("options.ts")
    executor, shell = types.pop("Config")[1], types.pop("ShellConfig")[1]
    parts = [
        "# Options in Node and Python",
        "The names here are Node's, and a `?` marks an option that can be left out. Options override the\n"
        "[policy](policy.md), which has the defaults. [Node](node.md#config) and "
        "[Python](python.md#arguments) explain more.",
        "## Executors, handlers and shells",
        items([row for row in executor if row in shell]),
        "## Executors and handlers only",
        items([row for row in executor if row not in shell]),
        "## Shells only",
        items([row for row in shell if row not in executor]),
        "## Python's names",
        f"An `Executor` takes {python_arguments('Executor')}.",
        f"A `Shell` takes {python_arguments('Shell')}.",
    ]
    for name, (about, rows) in types.items():
        parts += [f"## `{name}`", about, items(rows)]
    return page(*parts)


def results_page() -> str:
    parts = [
        "# The fields of results",
        "These objects come from `--json`, the MCP server, Node and Python. Python's names are\n"
        "in snake_case. A `?` marks a field that may be absent; in Python it is then `None` or empty.\n"
        "A `RefusalCode` is one of [the refusal codes](allowlist.md#refusals).",
    ]
    for name, (about, rows) in interfaces_in("results.ts").items():
        parts += [f"## `{name}`", about, items(rows)]
    return page(*parts)


def policy_page(generator: Path) -> str:
    """The schema has no descriptions. So this fills in the rows' defaults and values, and keeps the rest."""
    keys = [line.split("\t") for line in output_of(generator, "--keys").splitlines()]
    unseen = {name: (default, values) for name, default, values in keys}
    lines = []
    prefix: str | None = None  # None outside a table of keys.
    for line in (REFERENCE / "policy.md").read_text().splitlines():
        if line.startswith("#"):
            section = re.fullmatch(r"### (?:Top level|`\[(\w+)\]`)", line)
            prefix = None if section is None else f"{section[1]}." if section[1] else ""
            unseen.pop(line.strip("# `[]"), None)  # A table such as [[bind]] is one key, with a section.
        elif prefix is not None and line.startswith("| `"):
            cells = [cell.strip() for cell in line.split("|")[1:-1]]
            name = prefix + cells[0].strip("`")
            if name != "extends":
                if name not in unseen:
                    sys.exit(f"policy.md has a row for {name}, which is no key, or has it twice")
                default, values = (re.sub(r'("\w+"|true|false)', r"`\1`", each) for each in unseen.pop(name))
                default = "none" if default in ("[]", '""') else default
                line = line_of([cells[0], default or cells[1], values or cells[2], *cells[3:]])
        lines.append(line)
    if unseen:
        sys.exit(f"policy.md needs a row that describes {', '.join(unseen)}")
    return "\n".join(lines) + "\n"


def pages(build: Path) -> dict[Path, str]:
    return {
        REFERENCE / "flags.md": flags_page(build / "shell-execute"),
        REFERENCE / "options.md": options_page(),
        REFERENCE / "results.md": results_page(),
        REFERENCE / "policy.md": policy_page(build / "generate-declarations"),
    }


if __name__ == "__main__":
    for path, text in pages(Path(sys.argv[1])).items():
        path.write_text(text)
