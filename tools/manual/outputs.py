"""Runs the commands of each console block that follows `<!-- output -->`, and writes in what they print.

`<!-- output: first 3, last 5 -->` keeps only so many lines of each command's output. The last part is optional.
"""

import io
import os
import re
import shlex
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from foretape.cli import app

BLOCK = re.compile(
    r"(?P<head><!-- output(?:: first (?P<first>\d+)(?:, last (?P<last>\d+))?)? -->\s*```console\n)(?P<body>.*?)^```",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"^\$ (foretape .*)", re.MULTILINE)
COLOUR = re.compile(r"\x1b\[[0-9;]*m")
COLUMNS = 100
BAD_INPUT = 2


class _Terminal(io.TextIOBase):
    """Commands give a terminal their summary, and anything else CSV."""

    encoding = "utf-8"

    def __init__(self, screen: io.StringIO) -> None:
        self.write = screen.write

    def isatty(self) -> bool:
        return True


def printed_by(command: str) -> str:
    """What a terminal shows, notes included and progress bars left out."""
    screen = io.StringIO()
    with redirect_stdout(_Terminal(screen)), redirect_stderr(screen), patch.dict(os.environ, COLUMNS=str(COLUMNS)):
        code = app.run(shlex.split(command)[1:])
    if code >= BAD_INPUT:
        raise SystemExit(f"{command}\n{screen.getvalue()}")
    return COLOUR.sub("", screen.getvalue())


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
