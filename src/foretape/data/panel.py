"""Bars as NumPy arrays: what every computation inside foretape takes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, offsets_of, segment_of
from foretape.core.errors import InputError, suggestion
from foretape.core.frames import frame_of, words_at
from foretape.data.clock import EARLIEST, LATEST, Clock

BAR_COLUMNS = ("open", "high", "low", "close", "adj_close", "volume")


@final
@dataclass(frozen=True, eq=False)
class Panel:
    """Symbols one after another, each oldest first. Symbol s has rows `offsets[s]:offsets[s + 1]`, maybe none.

    A slice of a panel keeps all its `symbols`, so state that is indexed by symbol carries from slice to slice.
    """

    symbols: tuple[str, ...]
    offsets: Array
    time: Array
    clock: Clock
    columns: Mapping[str, Array]  # float64, NaN where missing
    close_name: str = "price"  # for display: the file's own name for a `close` that is no price, such as "Sunspots"

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def symbol_index(self) -> Array:
        """Each row's position in `symbols`."""
        return segment_of(self.offsets)

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    def segments(self) -> Iterator[tuple[int, slice]]:
        """Each symbol that has rows: its position in `symbols`, and its rows."""
        for index in np.flatnonzero(self.lengths).tolist():
            yield index, slice(int(self.offsets[index]), int(self.offsets[index + 1]))

    def column(self, name: str) -> Array:
        """A column by name. `price` is the adjusted close, else the close."""
        if name in self.columns:
            return self.columns[name]
        if name == "price" and (prices := [n for n in ("adj_close", "close") if n in self.columns]):
            return self.columns[prices[0]]
        raise InputError(f"The bars have no column {name!r}. {suggestion(name, self.columns)}")

    def with_columns(self, columns: Mapping[str, Array]) -> Panel:
        return replace(self, columns={**self.columns, **columns})

    def take(self, rows: Array) -> Panel:
        """The given rows, which must be in rising order."""
        if len(rows) == len(self):
            return self
        columns = {name: values[rows] for name, values in self.columns.items()}
        return replace(self, offsets=np.searchsorted(rows, self.offsets), time=self.time[rows], columns=columns)

    def between(self, start: int = EARLIEST, stop: int = LATEST) -> Panel:
        """The bars from `start` up to, and without, `stop`."""
        edges = [
            rows.start + np.searchsorted(self.time[rows], [start, stop]) for _, rows in self.segments()
        ]  # by search, so that cutting a long panel into many blocks stays linear
        return self.take(np.concatenate([np.empty(0, np.int64), *(np.arange(*edge) for edge in edges)]))

    def blocks(self, rows: int) -> Iterator[Panel]:
        """Consecutive stretches of time of about `rows` bars each. Bars of one time stay together."""
        if len(self) <= rows:
            yield self
            return
        edges = np.unique(np.sort(self.time)[rows::rows]).tolist()
        for start, stop in pairwise([EARLIEST, *edges, LATEST]):
            yield self.between(start, stop)

    def latest(self, bars: int) -> Panel:
        """Each symbol's last bars."""
        return self.take(np.flatnonzero(np.arange(len(self)) >= self.offsets[self.symbol_index + 1] - bars))

    def content_order(self) -> list[int]:
        """The symbols in an order that depends on neither their names nor their units, for fits that draw samples."""

        def key(symbol: int) -> tuple[bytes, bytes, list[float]]:
            rows = slice(*self.offsets[symbol : symbol + 2])
            rises = [values[rows][1:] > values[rows][:-1] for values in self.columns.values()]
            lasts = [np.nansum(values[rows][-1:]) for values in self.columns.values()]  # these tell flat series apart
            return np.array(rises).T.tobytes(), self.time[rows].tobytes(), lasts

        return sorted(range(len(self.symbols)), key=key)

    def reordered(self, order: list[int]) -> Panel:
        """The same bars, with the symbols at these positions one after another."""
        if order == list(range(len(self.symbols))):
            return self
        rows = np.concatenate([np.arange(*self.offsets[symbol : symbol + 2]) for symbol in order])
        columns = {name: values[rows] for name, values in self.columns.items()}
        symbols = tuple(self.symbols[symbol] for symbol in order)
        return Panel(symbols, offsets_of(self.lengths[order]), self.time[rows], self.clock, columns)

    def last_rows(self) -> Array:
        """The latest row of each symbol that has any."""
        return np.asarray(self.offsets[1:][self.lengths > 0] - 1)

    def symbol_names(self, index: Array) -> Any:
        """Positions in `symbols` as the values of a `symbol` column."""
        return words_at(self.symbols, index)

    @cached_property
    def symbol_column(self) -> Any:
        """Every row's symbol. A panel made from a frame starts with the frame's own."""
        return self.symbol_names(np.arange(len(self.symbols), dtype=np.int32).repeat(self.lengths))

    def table(self, columns: Mapping[str, Any], rows: Array | slice = slice(None)) -> pd.DataFrame:
        """A result table: `symbol` and `time` of the given rows, then `columns`, which are for those rows."""
        is_whole = isinstance(rows, slice) and rows == slice(None)
        symbols = self.symbol_column.copy() if is_whole else self.symbol_names(self.symbol_index[rows])
        time = self.time[rows]
        keys = {"symbol": symbols, "time": self.clock.stamps(time if time.flags.writeable else time.copy())}
        return frame_of({**keys, **columns})
