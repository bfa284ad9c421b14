"""Live lines of text, read by the rules and layout of the history's file."""

import csv
import re
from dataclasses import replace
from typing import Any, NamedTuple, final

import pyarrow as pa

from foretape.core.errors import InputError
from foretape.data.panel import Panel
from foretape.io.readers.bars import Reading, raw_rows
from foretape.io.readers.delimited import BLANKS, find_separator, split_lines
from foretape.io.readers.header import is_comment, known_names
from foretape.io.readers.layout import Layout, find_layout
from foretape.io.readers.numbers import IS_PLAIN
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.stamps import NO_TIME, read_stamps
from foretape.io.readers.table import kind_of, shown
from foretape.io.readers.zones import on_the_morrow

SOURCE = "Standard input"


class LineBar(NamedTuple):
    symbol: str
    time: int | None  # an instant on the history's clock
    values: dict[str, float]


@final
class LineReader:
    """Lines are laid out as the history's file is, until a header line says otherwise."""

    def __init__(self, history: Panel, reading: Reading, options: ReadOptions) -> None:
        name = history.symbols[0] if len(history.symbols) == 1 else ""
        self._history, self._reading, self._options = history, reading, options
        self._own = self._header = replace(reading.header, source=SOURCE, name=name, typed=False, notes=[])
        self._layout: Layout | None = reading.layout
        self._count = 0
        self.repeats = reading.repeats  # the rule for rows of one time

    def parse(self, line: str) -> list[LineBar]:
        """The bars on a line: none for a header, a remark or a blank, and several in a wide layout."""
        self._count += 1
        cells = self._cells(line.removeprefix("\ufeff").rstrip("\r\n"))
        if not any(cells) or is_comment(cells):
            return []
        if not any(map(IS_PLAIN, cells)) and not any(kind_of(cell) in ("number", "date") for cell in cells):
            self._take_header(cells, line)
            return []
        width = len(self._header.labels)
        if len(cells) < width or any(cells[width:]):
            expected = f"{width}: {', '.join(self._header.labels[:12])}" if any(self._header.labels) else width
            raise InputError(f"{SOURCE}, row {self._count}: {len(cells)} cells, where the layout has {expected}.")
        return self._bars(cells[:width])

    def _cells(self, line: str) -> list[str]:
        separator = self._header.separator
        try:
            if separator is None or (separator not in line and len(self._header.labels) > 1):
                separator = find_separator([line])
            is_spaced = separator in BLANKS
            cells = re.split(BLANKS[separator], line.strip()) if is_spaced else next(split_lines([line], separator), [])
        except csv.Error as error:
            raise InputError(f"{SOURCE}, row {self._count}: {error}.") from None
        return [cell.strip() for cell in cells]

    def _take_header(self, cells: list[str], line: str) -> None:
        own = self._own
        if own.tickers and (cells[1:] in (own.labels[1:], own.tickers[1:]) or not any(cells[1:])):
            return
        if cells == own.labels:
            self._header, self._layout = own, self._reading.layout
        elif known_names(cells) or set(cells) & {*own.labels, *self._history.symbols} - {""}:
            self._header, self._layout = replace(own, labels=cells, tickers=None), None
        else:
            raise InputError(f"{SOURCE}, row {self._count}: {shown(line.strip())} is neither a bar nor a header.")

    def _bars(self, cells: list[str]) -> list[LineBar]:
        decimal = self._reading.decimal
        as_text = self._layout.symbol if self._layout else range(len(cells))
        columns = [_cell(cell, decimal == "." and position not in as_text) for position, cell in enumerate(cells)]
        table = replace(self._header, columns=columns, first_row=self._count, notes=[])
        layout = self._layout = self._layout or find_layout(table, self._options)[0]
        if not (layout.symbol or layout.is_wide or table.name):
            way_out = "Start with a header line that has a symbol column."
            raise InputError(f"{SOURCE}, row {self._count}: no symbol, and the history has several. {way_out}")
        stamps = read_stamps(table, layout.time, self._spelling(layout)) if layout.time else None
        if stamps and stamps.micros[0] == NO_TIME:
            raise table.refusal(0, layout.time[0], "which is not a date or time like the history's.")
        stamps = on_the_morrow(stamps) if stamps and self._reading.has_eves else stamps
        rows, _ = raw_rows(table, layout, stamps, decimal, None, self._history.clock)
        values = {name: column.tolist() for name, column in rows.columns.items()}
        if "adj_close" in self._history.columns and "adj_close" not in values and "close" in values:
            values["adj_close"] = values["close"]  # the latest bar has had no adjustment yet
        bars = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
        symbols = [rows.symbols[code] for code in rows.codes.tolist()]
        return list(map(LineBar, symbols, rows.time.tolist() if stamps else [None] * len(bars), bars, strict=True))

    def _spelling(self, layout: Layout) -> str | None:
        spelling = self._options.date_order or self._reading.spelling
        # An ISO history says nothing of the order of 01/02/2020.
        is_open = spelling == "ymd" and not self._options.date_order
        is_another_count = layout is not self._reading.layout and len(spelling) > 3 and spelling != "count"
        return None if is_open or is_another_count else spelling


def _cell(cell: str, may_be_number: bool) -> Any:
    is_number = may_be_number and IS_PLAIN(cell)
    return pa.array([float(cell)], pa.float64()) if is_number else pa.array([cell], pa.string())
