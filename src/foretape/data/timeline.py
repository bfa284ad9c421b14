"""Events placed in bar time: which bar each belongs to, and from which bar it is known."""

from dataclasses import dataclass
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.data.calendar import Calendar
from foretape.data.clock import DAY, EARLIEST, HOUR, MINUTE
from foretape.data.events import read_events

EVERY_SYMBOL = ""


@final
@dataclass(frozen=True, eq=False)
class Timeline:
    """Events in order. Each belongs to the first bar with `time >= at`, and is known to bars with `time >= known`."""

    kinds: tuple[str, ...]
    symbols: tuple[str, ...]
    at: Array
    known: Array
    value: Array

    @staticmethod
    def place(events: Any, calendar: Calendar) -> "Timeline":
        """From anything that `read_events` takes, or None."""
        if isinstance(events, Timeline):
            return events
        if events is None:
            return Timeline((), (), np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        table = read_events(events)
        at = _first_bar(table["date"], table["timing"], calendar)
        known = np.where(table["scheduled"], EARLIEST, at)
        if (told := table["announced"].notna().to_numpy()).any():
            known[told] = np.minimum(at[told], _first_bar(table["announced"][told], None, calendar))
        symbols = tuple(table["symbol"].fillna(EVERY_SYMBOL))
        return Timeline(tuple(table["event"]), symbols, at, known, table["value"].to_numpy(float))._in_order()

    def __len__(self) -> int:
        return len(self.at)

    def joined(self, newer: "Timeline") -> "Timeline":
        """Both timelines. An event in both takes the newer one's details."""
        if not len(newer):
            return self
        arrays = [np.concatenate([getattr(self, name), getattr(newer, name)]) for name in ("at", "known", "value")]
        return Timeline(self.kinds + newer.kinds, self.symbols + newer.symbols, *arrays)._in_order()

    def take(self, rows: Array) -> "Timeline":
        kinds, symbols = (tuple(names[row] for row in rows) for names in (self.kinds, self.symbols))
        return Timeline(kinds, symbols, self.at[rows], self.known[rows], self.value[rows])

    def rows_by_symbol(self, kind: str, symbols: tuple[str, ...]) -> list[Array]:
        """For each symbol, the events of one kind that touch it, in order."""
        rows: dict[str, list[int]] = {}
        for row, (its_kind, symbol) in enumerate(zip(self.kinds, self.symbols, strict=True)):
            if its_kind == kind:
                rows.setdefault(symbol, []).append(row)
        shared = rows.get(EVERY_SYMBOL, [])
        return [np.array(sorted({*shared, *rows.get(symbol, [])}), np.int64) for symbol in symbols]

    def _in_order(self) -> "Timeline":
        latest = {key: row for row, key in enumerate(zip(self.at.tolist(), self.kinds, self.symbols, strict=True))}
        return self.take(np.array([latest[key] for key in sorted(latest)], np.int64))


def _first_bar(dates: pd.Series, timing: pd.Series | None, calendar: Calendar) -> Array:
    """The earliest time that a bar can have and still end after each event."""
    if calendar.clock.kind == "count":
        return np.asarray(dates.to_numpy(np.int64))
    wall = np.array(pd.DatetimeIndex(dates).as_unit("us").asi8)
    close = 16 * HOUR
    if timing is not None:
        parts = timing.str.extract(r"(\d+):(\d\d)").astype(float).fillna(0).to_numpy(np.int64)
        wall += np.where(wall % DAY, 0, np.where(timing == "amc", close, parts @ [HOUR, MINUTE]))
    if calendar.clock.kind == "date":
        return np.asarray(wall - wall % DAY + DAY * (wall % DAY >= close))
    return calendar.clock.from_local(np.where(wall % DAY, wall - calendar.spacing + 1, wall))
