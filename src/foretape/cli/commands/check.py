import sys
from pathlib import Path
from typing import Annotated

import typer

from foretape.cli.options.sources import Source
from foretape.cli.render.output import Output
from foretape.cli.render.terminal import say, show_text
lazy from foretape.cli.render.tables import show_table
lazy from foretape.io.checking import Check
lazy from foretape.io.writing import require_table_path, write_table

SERIOUS_FAULT = 1
MOST_FILES_SHOWN = 10


def check(
    source: Source,
    output: Output,
    faults: Annotated[Path | None, typer.Option(help="Write the faults table to this file.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on a serious fault or a skipped file.")] = False,
) -> None:
    """Show how the files were read, and their faults. -o or a pipe gets the bars.

    Example: foretape check prices/ --faults faults.csv --strict
    """
    if faults is not None:
        require_table_path(faults)
    found = Check.of(source.load())
    if not sys.stdout.isatty():
        for line in [*_files(found), found.summary]:
            say(line)
    output.emit(lambda: found.bars, show=lambda: _show(found), result=found, bars=found.panel)
    if faults is not None:
        write_table(found.faults, faults)
        say(f"Wrote {faults}")
    if strict and not found.is_sound:
        raise typer.Exit(SERIOUS_FAULT)


def _files(found: Check) -> list[str]:
    """A line for each way of reading, since a folder's files are mostly alike."""
    lines = []
    for (layout, columns), alike in found.files.groupby(["format", "columns"], sort=False):
        more = f" and {len(alike) - 1:,} more" if len(alike) > 1 else ""
        span = f"{alike['bars'].sum():,} bars, {min(alike['first'])} to {max(alike['last'])}"
        lines.append(f"{alike['file'].iloc[0]}{more}: {span}; {layout}; {columns}")
    left_out = len(lines) - MOST_FILES_SHOWN
    return lines[:MOST_FILES_SHOWN] + [f"… and {left_out:,} more layouts."] * (left_out > 0)


def _show(found: Check) -> None:
    for line in _files(found):
        show_text(line)
    if len(found.faults):
        worst_first = found.faults.sort_values("serious", ascending=False, kind="stable")
        show_table(worst_first.assign(serious=worst_first["serious"].map({True: "yes", False: ""})), "Faults")
    show_text(found.summary)
