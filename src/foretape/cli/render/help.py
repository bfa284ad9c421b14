"""`--help`, and the same text as the command reference. It is laid out here, since importing Rich is slow."""

import inspect
import sys
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

from foretape.cli.catalogue import command_names, summary_of, topic_of
from foretape.cli.render.terminal import wrapped

Rows = dict[str, list[tuple[str, str]]]
KINDS = {Path: "FILE", int: "N", float: "X"}
WIDEST_NAME = 24
REFERENCE_HEAD = """# Commands

Each command's `--help`, written out by `python -m foretape.cli.app > docs/commands.md`.
An option that ends in `...` may be repeated. Every command also takes `--config FILE`: see [reports](reports.md).
"""


def command_help(command: Any) -> str:
    return _laid_out(_usage(command), command.help or "", _option_rows(command))


def root_help(root: Any) -> str:
    topics = groupby(command_names(), topic_of)
    rows = {topic: [(name, summary_of(name)) for name in names] for topic, names in topics}
    return _laid_out("foretape COMMAND [OPTIONS]", root.help, rows | _option_rows(root))


def reference(commands: list[Any]) -> str:
    """docs/commands.md."""
    parts = [REFERENCE_HEAD]
    for command in commands:
        about, examples = _split(command.help)
        parts += [f"## {command.name}\n", *(f"{paragraph}\n" for paragraph in about)]
        parts += ["```console", _usage(command), *examples, "```\n", "| option | meaning |", "|---|---|"]
        for name, text in (row for rows in _option_rows(command).values() for row in rows):
            if not name.startswith("--config"):
                parts.append("| `{}` | {} |".format(name.replace("|", r"\|"), text.replace("|", r"\|")))
        parts.append("")
    return "\n".join(parts)


def long_name(parameter: Any) -> str:
    return str(max(parameter.opts, key=len))


def _usage(command: Any) -> str:
    words = ["foretape", command.name]
    for each in command.params:
        if each.param_type_name == "argument":
            words.append(_shown(each) if each.required else f"[{_shown(each)}]")
        elif each.required:
            words.append(f"{long_name(each)} {placeholder(each)}")
    return " ".join([*words, "[OPTIONS]"])


def _option_rows(command: Any) -> Rows:
    rows: Rows = {"Arguments": [], "Options": []}
    for each in command.params:
        if not each.hidden:
            text, is_argument = each.help or "", each.param_type_name == "argument"
            if each.default not in (None, (), [], "") and each.default is not False and "efault" not in text:
                text += f" Default: {each.default}."
            rows.setdefault("Arguments" if is_argument else each.rich_help_panel or "Options", []).append(
                (_shown(each), text.strip())
            )
    return {heading: found for heading, found in rows.items() if found}


def _shown(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return f"{parameter.metavar or parameter.name.upper()}{'...' * (parameter.nargs != 1)}"
    names = ", ".join([*sorted(parameter.opts, key=len), *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {placeholder(parameter)}{'...' * parameter.multiple}"


def placeholder(option: Any) -> str:
    kind = option.type_descriptor.annotation
    while get_args(kind) and get_origin(kind) is not Literal:
        kind = get_args(kind)[0]
    return str(option.metavar or "|".join(map(str, get_args(kind))) or KINDS.get(kind, long_name(option)[2:].upper()))


def _split(docstring: str) -> tuple[list[str], list[str]]:
    """The paragraphs, and the examples' lines."""
    about, _, examples = inspect.cleandoc(docstring).partition("Example:")
    lines = [line.strip().removeprefix("Example:").strip() for line in examples.splitlines()]
    return [" ".join(part.split()) for part in about.split("\n\n") if part.strip()], list(filter(None, lines))


def _laid_out(usage: str, docstring: str, rows: Rows) -> str:
    about, examples = _split(docstring)
    lines = [f"{_bold('Usage:')} {usage}"]
    for paragraph in about:
        lines += ["", *wrapped(paragraph)]
    lines += ["", *(f"{_bold('Example:')} {example}" for example in examples)] if examples else []
    width = max(len(name) for found in rows.values() for name, _ in found if len(name) <= WIDEST_NAME)
    for heading, found in rows.items():
        lines += ["", _bold(f"{heading}:")]
        for name, text in found:
            if len(name) > width:
                lines, name = [*lines, f"  {name}"], ""
            lines += wrapped(f"  {name:{width}}  {text}", width + 4)
    return "\n".join(lines)


def _bold(text: str) -> str:
    return typer.style(text, bold=True) if sys.stdout.isatty() else text
