"""A look at some of a table's rows, before its layout is settled."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.clock import HOUR, MINUTE
from foretape.io.readers.numbers import decimal_mark, parse_numbers
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.stamps import NO_TIME, Stamps, read_stamps
from foretape.io.readers.symbols import read_symbols
from foretape.io.readers.table import RawTable

ROWS_SAMPLED = 500


@final
@dataclass(frozen=True, eq=False)
class Sampler:
    table: RawTable
    options: ReadOptions
    symbol: tuple[int, ...]
    time: tuple[int, ...]

    def __call__(self, column: int) -> Array:
        """Some numbers of one symbol, oldest first."""
        return self._numbers(self.table.columns[column].take(self._rows[0]))

    def head(self, column: int) -> Array:
        """The first numbers, whoever's they are."""
        return self._numbers(self.table.columns[column][:ROWS_SAMPLED])

    @property
    def are_ticks(self) -> bool:
        """Whether the rows come at any moment, and not on a grid of minutes or days."""
        gaps = np.diff(np.unique(times := self._rows[1]))
        is_within_days = len(gaps) > 0 and np.median(gaps) < HOUR and self.stamps and self.stamps.spelling != "count"
        return bool(is_within_days and (times % MINUTE).any() and ((gaps % MINUTE).any() or len(gaps) < 2))

    @property
    def are_uneven_ticks(self) -> bool:
        """As trades are, and readings that are taken every few seconds are not."""
        gaps = np.diff(self._rows[1])
        return self.are_ticks and bool(np.mean(np.abs(gaps - np.median(gaps)) <= np.median(gaps) / 10) < 0.5)

    @cached_property
    def stamps(self) -> Stamps | None:
        """Of every row."""
        return read_stamps(self.table, self.time, self.options.date_order) if self.time else None

    @cached_property
    def _rows(self) -> tuple[Array, Array]:
        """With their times."""
        first = self.table.keeping(np.ones(min(len(self.table), 100 * ROWS_SAMPLED), bool))
        codes = read_symbols(first, self.symbol)[1]
        rows = np.flatnonzero(codes == np.bincount(codes).argmax())[:ROWS_SAMPLED]
        if self.stamps is None:
            return rows, np.zeros(len(rows), np.int64)
        time = self.stamps.micros
        rows = rows[time[rows] != NO_TIME]
        rows = rows[::-1] if len(rows) and time[rows[0]] > time[rows[-1]] else rows
        rows = rows.take(np.argsort(time[rows], kind="stable"))
        return rows, time[rows]

    def _numbers(self, cells: object) -> Array:
        return parse_numbers(cells, self.options.decimal or decimal_mark([cells], self.table.separator)[0])[0]
