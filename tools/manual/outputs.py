"""Runs the commands of each console block that follows `<!-- output -->`, and writes in what they print.

`<!-- output: first 3, last 5 -->` keeps only so many lines of each command's output. The last part is optional.
"""

import io
import os
import re
import shlex
import sys
from pathlib import Path
from unittest.mock import patch

from foretape.cli import app

BLOCK = re.compile(
    r"(?P<head><!-- output(?:: first (?P<first>\d+)(?:, last (?P<last>\d+))?)? -->\s*```console\n)(?P<body>.*?)^```",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ (foretape .*)", re.MULTILINE)
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
COLUMNS = 100


class _Terminal(io.TextIOWrapper):
    """Commands give a terminal their summary, and anything else CSV."""

    def isatty(self) -> bool:
        return True


def parts_of(command: str) -> tuple[list[str], str]:
    """The arguments, and the file that a closing `< FILE` gives as standard input."""
    _, *words = shlex.split(command)
    return (words[:-2], words[-1]) if "<" in words else (words, os.devnull)


def printed_by(command: str) -> str:
    """What a terminal shows, notes included and progress bars left out."""
    arguments, source = parts_of(command)
    screen = io.BytesIO()
    out, err = _Terminal(screen, "utf-8", write_through=True), io.TextIOWrapper(screen, "utf-8", write_through=True)
    with (
        Path(source).open(encoding="utf-8") as given,
        patch.multiple(sys, stdin=given, stdout=out, stderr=err),
        patch.dict(os.environ, COLUMNS=str(COLUMNS)),
    ):
        code = app.run(arguments)
    printed = COLOUR.sub("", screen.getvalue().decode())
    if code:
        raise SystemExit(f"{command}\n{printed}")
    return printed


def commands_shown(text: str) -> list[str]:
    return [command for block in BLOCK.finditer(text) for command in COMMAND.findall(block["body"])]


def with_outputs(text: str) -> str:
    return BLOCK.sub(_run_block, text)


def _run_block(block: re.Match[str]) -> str:
    shown = []
    for command in COMMAND.findall(block["body"]):
        lines = [line.rstrip() for line in printed_by(command).strip("\n").splitlines()]
        first, last = int(block["first"] or len(lines)), int(block["last"] or 0)
        if first + last < len(lines):
            lines[first : len(lines) - last] = ["..."]
        shown += [f"$ {command}", *lines]
    return block["head"] + "\n".join([*shown, "```"])
