"""Events placed in bar time: which bar each belongs to, and from which bar it is known."""

from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.core.modelfile import require_shape
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import EARLIEST
from foretape.data.known_at import events_known

EVERY_SYMBOL = ""
ARRAYS = ("at", "known", "value", "when", "published")


@final
@dataclass(frozen=True, eq=False)
class Timeline:
    """Events in order. Each belongs to the first bar with `time >= at`, and is known to bars with `time >= known`.

    Its value is known to bars with `time >= published`. Several of one kind may share a bar. `when` tells them apart:
    it is the moment itself, on the market's clock.
    """

    kinds: tuple[str, ...]
    symbols: tuple[str, ...]
    at: Array
    known: Array
    value: Array
    when: Array
    published: Array

    @staticmethod
    def from_table(table: pd.DataFrame | None, calendar: Calendar) -> Timeline:
        """From a table as `read_events` gives it."""
        if table is None or not len(table):
            no_times = np.empty(0, np.int64)
            return Timeline((), (), no_times, no_times, np.empty(0), no_times, no_times)
        if (table["date"].dtype.kind == "M") == (calendar.clock.kind == "count"):
            has = "dates" if calendar.clock.kind == "count" else "bar numbers"
            raise InputError(f"The events have {has}, but the bars have {calendar.clock}. Give both the same.")
        symbols = table["symbol"].fillna(EVERY_SYMBOL).to_numpy(object)
        when, times = _times(table, calendar)
        market, rows = calendar.market_of(symbols.tolist()), np.arange(len(table))
        parts = [(rows[market == 0], symbols[market == 0], times)]
        for number, other in enumerate(calendar.others, 1):
            _, its_times = _times(table, other)
            parts.append((rows[market == number], symbols[market == number], its_times))
            # One moment may be before this market's close and after that one's, whose symbols then get a copy.
            moved = rows[(symbols == EVERY_SYMBOL) & (its_times != times).any(1)]
            parts += [(moved, np.full(len(moved), symbol, object), its_times) for symbol in other.symbols]
        picked = [(rows, symbols, times[rows]) for rows, symbols, times in parts]
        rows, symbols, times = map(np.concatenate, zip(*picked, strict=True))
        at, known, published = times.T
        kinds, values = table["event"].to_numpy(object)[rows], table["value"].to_numpy(float)[rows]
        return Timeline(tuple(kinds), tuple(symbols), at, known, values, when[rows], published)._once()

    def check_saved(self) -> None:
        for name, kind in (("at", "i"), ("known", "i"), ("when", "i"), ("published", "i"), ("value", "f")):
            require_shape(name, getattr(self, name), (len(self.kinds),), kind)
        if len(self.symbols) != len(self.kinds):
            raise InputError("its events and their symbols do not match")

    def __len__(self) -> int:
        return len(self.at)

    def joined(self, newer: Timeline) -> Timeline:
        """Both timelines. An event in both takes the newer one's bar and value, and keeps any notice given of it."""
        if not len(newer):
            return self
        arrays = [np.concatenate([getattr(self, name), getattr(newer, name)]) for name in ARRAYS]
        return Timeline(self.kinds + newer.kinds, self.symbols + newer.symbols, *arrays)._once(is_update=True)

    def take(self, rows: Array) -> Timeline:
        kinds, symbols = (tuple(names[row] for row in rows) for names in (self.kinds, self.symbols))
        return Timeline(kinds, symbols, *(getattr(self, name)[rows] for name in ARRAYS))

    def rows_by_symbol(self, kind: str, symbols: tuple[str, ...]) -> list[Array]:
        """For each symbol, the events of one kind that touch it, in order. Letter case does not matter.

        A symbol's own event takes the place of one for every symbol at the same moment.
        """
        rows = self._rows.get(kind, {})
        shared = np.array(rows.get(EVERY_SYMBOL, []), np.int64)
        found = [
            np.union1d(shared[~np.isin(self.when[shared], self.when[own])], own) if own else shared
            for own in (rows.get(symbol.casefold()) for symbol in symbols)
        ]
        if rows and symbols and not any(map(len, found)):
            theirs = self.symbols[next(iter(rows.values()))[0]]
            note(f"No {kind} event applies: they name symbols such as {theirs}, and the bars such as {symbols[0]}.")
        return found

    @cached_property
    def _rows(self) -> dict[str, dict[str, list[int]]]:
        rows: dict[str, dict[str, list[int]]] = {}
        for row, (kind, symbol) in enumerate(zip(self.kinds, self.symbols, strict=True)):
            rows.setdefault(kind, {}).setdefault(symbol.casefold(), []).append(row)
        return rows

    def _once(self, *, is_update: bool = False) -> Timeline:
        """In order, with an event that is listed twice, as in a schedule and then with its value, made one."""
        value, known, published = self.value.copy(), self.known.copy(), self.published.copy()
        latest: dict[tuple[str, str, int], int] = {}
        for row, key in enumerate(zip(self.kinds, self.symbols, self.when.tolist(), strict=True)):
            if (earlier := latest.get(key)) is not None:
                if known[earlier] < self.at[earlier]:
                    known[row] = min(known[row], known[earlier])
                if np.isnan(value[row]):
                    value[row], published[row] = value[earlier], published[earlier]
                elif not is_update and abs(value[row] - value[earlier]) > 0:
                    note(f"Some {key[0]} events share a time but differ in value; the last value of each is used.")
            latest[key] = row
        rows = np.array([latest[key] for key in sorted(latest)], np.int64)
        rows = rows[np.argsort(self.at[rows], kind="stable")]
        return Timeline(self.kinds, self.symbols, self.at, known, value, self.when, published).take(rows)


def _times(table: pd.DataFrame, calendar: Calendar) -> tuple[Array, Array]:
    """The `when` of events in one market; and their `at`, `known` and `published`, as columns."""
    when, at, published, is_late_reading = events_known(table["date"], table["timing"], table["zone"], calendar)
    if table["value"][is_late_reading].notna().any():
        note("The bars' stamps may be their ends, so an event's value waits for the first stamp after it.")
    known = np.where(table["scheduled"], EARLIEST, at)
    if (told := table["announced"].notna().to_numpy()).any():
        news = events_known(table["announced"][told], None, table["zone"][told], calendar)
        is_late = news.when > when[told]  # what is reported afterwards counts from the report
        at[told] = np.where(is_late, np.maximum(at[told], news.at), at[told])
        published[told] = np.where(is_late, np.maximum(published[told], news.published), published[told])
        known[told] = np.minimum(at[told], news.published)
    return when, np.column_stack([at, known, published])
