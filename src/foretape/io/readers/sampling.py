"""A look at some of a table's rows, before its layout is settled."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.clock import HOUR, MINUTE
from foretape.io.readers.by_content import FEWEST_JUDGED, MOSTLY
from foretape.io.readers.numbers import decimal_mark, parse_numbers
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.stamps import NO_TIME, Stamps, read_stamps
from foretape.io.readers.symbols import read_symbols
from foretape.io.readers.table import RawTable

ROWS_SAMPLED, ROWS_SEEN = 500, 100_000


@final
@dataclass(frozen=True, eq=False)
class Sampler:
    table: RawTable
    options: ReadOptions
    symbol: tuple[int, ...]
    time: tuple[int, ...]

    def __call__(self, column: int) -> Array:
        """Some numbers of one symbol, oldest first."""
        cells = self.table.columns[column][: self.rows.max(initial=0) + 1].take(self.rows)
        return parse_numbers(cells, self.options.decimal or decimal_mark([cells], self.table.separator)[0])[0]

    @property
    def are_ticks(self) -> bool:
        """Whether the rows come at any moment, and not on a grid of seconds, minutes or days."""
        if not self.stamps or self.stamps.spelling == "count" or len(self.rows) < 2:
            return False
        gaps = np.diff(self.stamps.micros[self.rows])
        is_even = np.mean(np.abs(gaps - np.median(gaps)) < np.median(gaps) / 10) > MOSTLY and len(gaps) > FEWEST_JUDGED
        return bool(np.median(gaps) < HOUR and (gaps % MINUTE).any() and not is_even)

    @cached_property
    def stamps(self) -> Stamps | None:
        return read_stamps(self.table, self.time, self.options.date_order) if self.time else None

    @cached_property
    def rows(self) -> Array:
        codes = read_symbols(self.table.head(ROWS_SEEN), self.symbol)[1]
        rows = np.flatnonzero(codes == np.bincount(codes).argmax())[:ROWS_SAMPLED]
        time = self.stamps.micros if self.stamps else np.arange(len(codes))
        rows = rows[time[rows] != NO_TIME][:: -1 if time[rows[0]] > time[rows[-1]] != NO_TIME else 1]
        return np.asarray(rows[np.argsort(time[rows], kind="stable")])
