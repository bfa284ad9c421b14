"""A table as found, before any column has a meaning."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, final

import numpy as np
import pyarrow as pa

from foretape.core.arrays import Array
from foretape.core.errors import InputError, suggestion
from foretape.data.dates import parse_clock, parse_day, split_stamp
from foretape.data.names import folded
from foretape.io.readers.numbers import IS_NUMBER, IS_PLAIN, MISSING, is_text, tidy_text

Kind = Literal["empty", "number", "date", "clock", "text"]
MOST_COLUMNS = 100_000
CELLS_SAMPLED = 24


def kind_of(cell: str) -> Kind:
    if IS_PLAIN(cell):
        return "number"
    cell = unicodedata.normalize("NFKC", cell[:200]).strip()
    if cell.lower() in MISSING:
        return "empty"
    day, clock = split_stamp(cell)
    if not IS_PLAIN(cell) and (time := parse_clock(clock)) and not (day.isdigit() and time.zone is None and not clock):
        if not day:
            return "clock"
        if parse_day(day):
            return "date"
    return "number" if IS_NUMBER(cell) else "text"


def cell_text(cell: object) -> str:
    """A whole number has no decimals, though a spreadsheet or Arrow holds it as a float."""
    return "" if cell is None else str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def shown(cell: object) -> str:
    """A cell, quoted and short enough for a message."""
    text = "" if cell is None else str(cell)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def require_few_columns(count: int, source: str) -> None:
    if count > MOST_COLUMNS:
        raise InputError(f"{source} has {count:,} columns; the limit is {MOST_COLUMNS:,}. Give it a row for each bar.")


@final
@dataclass(frozen=True, eq=False, kw_only=True)
class RawTable:
    source: str  # for messages
    name: str  # the symbol, unless the content gives one
    labels: list[str]  # empty where a column has none
    columns: list[Any]  # Arrow arrays, typed or text
    tickers: list[str] | None = None  # a second header row, naming each column's symbol
    first_row: int = 1
    kept: Array | None = None  # the rows' places in the source, once some are left out
    separator: str | None = None
    encoding: str | None = None  # if it is a code page that had to be guessed
    preamble: str = ""  # the words above the header, or around the rows
    typed: bool = False  # from a frame or Parquet, whose rows and times are meant as they are
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @cached_property
    def kinds(self) -> list[Kind]:
        return [_column_kind(column) for column in self.columns]

    def row_number(self, row: int) -> int:
        return self.first_row + int(row if self.kept is None else self.kept[row])

    def refusal(self, row: int, column: int, problem: str) -> InputError:
        cell = shown(self.columns[column][int(row)].as_py())
        return InputError(f"{self.source}, row {self.row_number(row)}: {self.title(column)} is {cell}, {problem}")

    def title(self, column: int) -> str:
        return self.labels[column][:60] or f"column {column + 1}"

    def key(self, column: int) -> str:
        """As an option takes it, with no need of quotes."""
        return self.labels[column] if self.labels[column].isidentifier() else str(column + 1)

    def find(self, name: str, option: str) -> int:
        """The column that a user means."""
        for matches in (lambda label: label == name, lambda label: folded(label) == folded(name) != ""):
            if found := [position for position, label in enumerate(self.labels) if matches(label)]:
                return found[0]
        if name.isascii() and name.isdigit() and len(name) < 9 and 0 < int(name) <= len(self.labels):
            return int(name) - 1
        named = [label for label in self.labels if label]
        hint = suggestion(name, named) if named else f"It has no header: give a position from 1 to {len(self.labels)}."
        raise InputError(f"{self.source} has no column {name!r}, which {option} names. {hint}")

    def head(self, rows: int) -> RawTable:
        return replace(self, columns=[column[:rows] for column in self.columns])

    def keeping(self, wanted: Array) -> RawTable:
        rows = np.flatnonzero(wanted)
        if not len(rows) or rows[-1] == len(rows) - 1:
            return self.head(len(rows))  # which copies nothing
        columns = [column.take(rows) for column in self.columns]
        return replace(self, columns=columns, kept=rows if self.kept is None else self.kept[rows])


def _column_kind(column: Any) -> Kind:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if column.null_count == len(column):
        return "empty"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    if pa.types.is_time(kind):
        return "clock"
    if not is_text(column):
        numeric = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
        return "number" if any(test(kind) for test in numeric) else "empty"
    return _commonest(column) or _commonest(tidy_text(column).unique()) or "empty"


def _commonest(column: Any) -> Kind | None:
    cells = (column[row].as_py() for row in range(0, len(column), 1 + len(column) // CELLS_SAMPLED))
    counts = Counter(kind_of(cell) for cell in cells if cell)
    del counts["empty"]
    return max(counts, key=lambda kind: (counts[kind], kind != "text"), default=None)
