"""Live lines of text, read by the rules and layout of the history's file."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched
from typing import Any, NamedTuple, final

import numpy as np
import pyarrow as pa

from foretape.core.errors import InputError
from foretape.data.panel import Panel
from foretape.io.readers.bars import Reading, raw_rows
from foretape.io.readers.delimited import BLANKS, find_separator, split_lines
from foretape.io.readers.header import is_comment, known_names
from foretape.io.readers.layout import Layout, find_layout
from foretape.io.readers.numbers import IS_PLAIN
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.stamps import NO_TIME, Stamps, read_stamps
from foretape.io.readers.table import kind_of, shown
from foretape.io.readers.zones import on_clock, on_the_morrow

SOURCE = "Standard input"
ANY_DIGIT = str.maketrans("123456789", "000000000")
PARTS = 8

type _Line = tuple[int, list[str]]  # its number and its cells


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

    def parse(self, lines: Iterable[str]) -> Iterator[list[LineBar] | InputError]:
        """The bars on the lines, and in their place the reason for each line that cannot be read.

        A header, a remark or a blank has no bars, and a line of a wide layout has several. Neighbours whose times are
        spelled alike are read as one table, which costs hardly more than one line does.
        """
        alike: list[_Line] = []
        spelling = None
        for line in lines:
            self._count += 1
            try:
                cells = self._cells(line.removeprefix("\ufeff").rstrip("\r\n"))
                if not any(cells) or is_comment(cells):
                    continue
                if not any(map(IS_PLAIN, cells)) and not any(kind_of(cell) in ("number", "date") for cell in cells):
                    yield from self._read(alike)
                    alike = []
                    self._take_header(cells, line)
                    continue
                cells = self._within_layout(cells)
            except InputError as error:
                yield from self._read(alike)
                alike = []
                yield error
                continue
            before, spelling = spelling, self._layout and [cells[at].translate(ANY_DIGIT) for at in self._layout.time]
            if spelling is None or spelling != before:
                yield from self._read(alike)
                alike = []
            alike.append((self._count, cells))
        yield from self._read(alike)

    def _within_layout(self, cells: list[str]) -> list[str]:
        width = len(self._header.labels)
        if len(cells) < width or any(cells[width:]):
            expected = f"{width}: {', '.join(self._header.labels[:12])}" if any(self._header.labels) else width
            raise InputError(f"{SOURCE}, row {self._count}: {len(cells)} cells, where the layout has {expected}.")
        return cells[:width]

    def _read(self, lines: list[_Line]) -> Iterator[list[LineBar] | InputError]:
        """Lines that cannot be read together are read in smaller and smaller parts."""
        try:
            found = self._bars(lines) if lines else []
        except InputError as error:
            if len(lines) == 1:
                yield error
                return
            found = None
        if found is None:
            for part in batched(lines, -(-len(lines) // PARTS), strict=False):
                yield from self._read(list(part))
        elif found:
            yield found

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

    def _bars(self, lines: list[_Line]) -> list[LineBar] | None:
        """None if a line might be read otherwise alone, since no bar may depend on which lines arrived with it."""
        (number, first), decimal, clock = lines[0], self._reading.decimal, self._history.clock
        as_text = self._layout.symbol if self._layout else range(len(first))
        by_column = enumerate(zip(*(cells for _, cells in lines), strict=True))
        columns = [_column(cells, decimal == "." and position not in as_text) for position, cells in by_column]
        table = replace(self._header, columns=columns, first_row=number, notes=[])
        layout = self._layout = self._layout or find_layout(table, self._options)[0]
        if not (layout.symbol or layout.is_wide or table.name):
            way_out = "Start with a header line that has a symbol column."
            raise InputError(f"{SOURCE}, row {number}: no symbol, and the history has several. {way_out}")
        spelling = self._spelling(layout)
        stamps = read_stamps(table, layout.time, spelling) if layout.time else None
        if stamps and (stamps.micros == NO_TIME).any():
            raise table.refusal(0, layout.time[0], "which is not a date or time like the history's.")
        is_guessed = stamps is not None and stamps.spelling not in (spelling, "ymd")
        stamps = on_the_morrow(stamps) if stamps and self._reading.has_eves else stamps
        if stamps and clock.zone:  # each line on its own, where a file's rows tell apart the hour that autumn repeats
            stamps = Stamps(on_clock(stamps, np.arange(len(lines)), clock), stamps.spelling, in_utc=True)
        rows, origins = raw_rows(table, layout, stamps, decimal, None, clock)
        lacks_close = np.isnan(rows.columns.get("close", 0)).any() or (origins is not None and not layout.is_wide)
        if len(lines) > 1 and (is_guessed or lacks_close or table.notes):
            return None
        order = slice(None) if origins is None else np.argsort(origins, kind="stable")
        values = {name: column[order].tolist() for name, column in rows.columns.items()}
        if "adj_close" in self._history.columns and "adj_close" not in values and "close" in values:
            values["adj_close"] = values["close"]  # the latest bar has had no adjustment yet
        bars = [dict(zip(values, row, strict=True)) for row in zip(*values.values(), strict=True)]
        symbols = [rows.symbols[code] for code in rows.codes[order].tolist()]
        times = rows.time[order].tolist() if stamps else [None] * len(bars)
        return list(map(LineBar, symbols, times, bars, strict=True))

    def _spelling(self, layout: Layout) -> str | None:
        spelling = self._options.date_order or self._reading.spelling
        # An ISO history says nothing of the order of 01/02/2020.
        is_open = spelling == "ymd" and not self._options.date_order
        is_another_count = layout is not self._reading.layout and len(spelling) > 3 and spelling != "count"
        return None if is_open or is_another_count else spelling


def _column(cells: tuple[str, ...], may_be_numbers: bool) -> Any:
    are_numbers = may_be_numbers and all(map(IS_PLAIN, cells))
    return pa.array(list(map(float, cells)), pa.float64()) if are_numbers else pa.array(cells, pa.string())
