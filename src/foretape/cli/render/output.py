"""Where a result goes: a file, a pipe or the terminal."""

import json
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from foretape.cli.render.provenance import write_command_page
from foretape.cli.render.terminal import say
from foretape.core.errors import InputError
from foretape.core.files import guarded_by, require_writable
lazy from foretape.cli.render.tables import show_table
lazy from foretape.io.appending import append_table
lazy from foretape.io.writing import Table, require_table_path, whole, write_csv, write_table

Json = Annotated[bool, typer.Option("--json", help="Print the summary alone, as JSON.")]


@dataclass(frozen=True, kw_only=True)
class Output:
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Write a .csv, .parquet, .json or .html file.")] = None
    append: Annotated[bool, typer.Option("--append", help="Add to the -o file the rows that it lacks.")] = False

    def __post_init__(self) -> None:
        if self.append and (self.out is None or self._is_page):
            raise InputError("--append needs a table to add to. Name a .csv, .parquet or .json file with -o.")
        if self.out is not None:
            with self._guard():
                (require_writable if self._is_page else require_table_path)(self.out)

    def _guard(self) -> AbstractContextManager[None]:
        """Appending keeps every row, so its file may be an input too."""
        return guarded_by(None) if self.append else nullcontext()

    @property
    def _is_page(self) -> bool:
        return self.out is not None and self.out.suffix.lower() == ".html"

    @property
    def is_for_a_person(self) -> bool:
        """A page or a terminal summary needs the whole result; a file or a pipe can take it in pieces."""
        return self._is_page if self.out else sys.stdout.isatty()

    def emit(
        self,
        table: Callable[[], Table],
        *,
        show: Callable[[], None] | None = None,
        summary: dict[str, Any] | None = None,
        result: Any = None,
        bars: Any = None,
    ) -> None:
        """`table` goes to `-o`, or as CSV into a pipe. A terminal gets `show`, else the table.

        With a `summary`, standard output is that alone, as JSON. The table is built only if it is needed.
        An HTML page draws `result`, else the table, over the `bars`.
        """
        self.write(table, result, bars)
        if summary is not None:
            print(json.dumps(summary, indent=2, allow_nan=False))
        elif sys.stdout.isatty():
            show() if show else show_table(whole(table()))
        elif self.out is None:
            write_csv(table(), sys.stdout.buffer)

    def write(self, table: Callable[[], Table], result: Any = None, bars: Any = None) -> None:
        """The part of `emit` that goes to `-o`."""
        if self.out is not None and self.append:
            rows = whole(table())
            with self._guard():
                say(f"Added {append_table(rows, self.out):,} rows to {self.out}")
        elif self.out is not None:
            if self._is_page:
                write_command_page(whole(table()) if result is None else result, self.out, bars)
            else:
                write_table(table(), self.out)
            say(f"Wrote {self.out}")
