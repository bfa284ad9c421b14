"""Events placed in bar time: which bar each belongs to, and from which bar it is known."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.core.modelfile import require_shape
from foretape.data.calendar import MONDAY, Calendar
from foretape.data.clock import DAY, EARLIEST, WEEK, Clock
from foretape.data.events import read_events
from foretape.data.readers.dates import parse_clock

EVERY_SYMBOL = ""


@final
@dataclass(frozen=True, eq=False)
class Timeline:
    """Events in order. Each belongs to the first bar with `time >= at`, and is known to bars with `time >= known`.

    Several of one kind may share a bar. `when` tells them apart: it is the moment itself, on the market's clock.
    """

    kinds: tuple[str, ...]
    symbols: tuple[str, ...]
    at: Array
    known: Array
    value: Array
    when: Array = field(default_factory=lambda: np.empty(0, np.int64))

    def __post_init__(self) -> None:
        if len(self.when) != len(self.at):
            object.__setattr__(self, "when", self.at)

    @staticmethod
    def place(events: Any, calendar: Calendar) -> Timeline:
        """From anything that `read_events` takes, or None."""
        if isinstance(events, Timeline):
            return events
        if events is None or not len(table := read_events(events)):
            return Timeline((), (), np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        if (table["date"].dtype.kind == "M") == (calendar.clock.kind == "count"):
            has = "dates" if calendar.clock.kind == "count" else "bar numbers"
            raise InputError(f"The events have {has}, but the bars have {calendar.clock}. Give both the same.")
        symbols = table["symbol"].fillna(EVERY_SYMBOL).to_numpy(object)
        when, at, known = _times(table, calendar)
        market, rows = calendar.market_of(symbols.tolist()), np.arange(len(table))
        parts = [(rows[market == 0], symbols[market == 0], at, known)]
        for number, other in enumerate(calendar.others, 1):
            _, its_at, its_known = _times(table, other)
            parts.append((rows[market == number], symbols[market == number], its_at, its_known))
            # One moment may be before this market's close and after that one's, whose symbols then get a copy.
            moved = rows[(symbols == EVERY_SYMBOL) & ((its_at != at) | (its_known != known))]
            parts += [(moved, np.full(len(moved), symbol, object), its_at, its_known) for symbol in other.symbols]
        picked = [(rows, symbols, at[rows], known[rows]) for rows, symbols, at, known in parts]
        rows, symbols, at, known = map(np.concatenate, zip(*picked, strict=True))
        kinds, values = table["event"].to_numpy(object)[rows], table["value"].to_numpy(float)[rows]
        return Timeline(tuple(kinds), tuple(symbols), at, known, values, when[rows])._once()

    def check_saved(self) -> None:
        for name, kind in (("at", "i"), ("known", "i"), ("when", "i"), ("value", "f")):
            require_shape(name, getattr(self, name), (len(self.kinds),), kind)
        if len(self.symbols) != len(self.kinds):
            raise InputError("its events and their symbols do not match")

    def __len__(self) -> int:
        return len(self.at)

    def joined(self, newer: Timeline) -> Timeline:
        """Both timelines. An event in both takes the newer one's value, and is known from the earlier time."""
        if not len(newer):
            return self
        names = ("at", "known", "value", "when")
        arrays = [np.concatenate([getattr(self, name), getattr(newer, name)]) for name in names]
        return Timeline(self.kinds + newer.kinds, self.symbols + newer.symbols, *arrays)._once(is_update=True)

    def take(self, rows: Array) -> Timeline:
        kinds, symbols = (tuple(names[row] for row in rows) for names in (self.kinds, self.symbols))
        return Timeline(kinds, symbols, self.at[rows], self.known[rows], self.value[rows], self.when[rows])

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
        value, known = self.value.copy(), self.known.copy()
        latest: dict[tuple[int, str, str, int], int] = {}
        for row, key in enumerate(zip(self.at.tolist(), self.kinds, self.symbols, self.when.tolist(), strict=True)):
            if (earlier := latest.get(key)) is not None:
                known[row] = min(known[row], known[earlier])
                if np.isnan(value[row]):
                    value[row] = value[earlier]
                elif not is_update and abs(value[row] - value[earlier]) > 0:
                    note(f"Some {key[1]} events share a time but differ in value; the last value of each is used.")
            latest[key] = row
        rows = np.array([latest[key] for key in sorted(latest)], np.int64)
        return Timeline(self.kinds, self.symbols, self.at, known, value, self.when).take(rows)


def _times(table: pd.DataFrame, calendar: Calendar) -> tuple[Array, Array, Array]:
    """The `when`, `at` and `known` of events, in one market."""
    when, at = _placed(table["date"], table["timing"], table["zone"], calendar)
    known = np.where(table["scheduled"], EARLIEST, at)
    if (told := table["announced"].notna().to_numpy()).any():
        news = table[told]
        known[told] = np.minimum(at[told], _placed(news["announced"], None, news["zone"], calendar)[1])
    return when, at, known


def _placed(dates: pd.Series, timing: pd.Series | None, zones: pd.Series, calendar: Calendar) -> tuple[Array, Array]:
    """Each event's moment, and the earliest time that a bar can have and still end after it."""
    if calendar.clock.kind == "count":
        return dates.to_numpy(np.int64), dates.to_numpy(np.int64)
    wall = np.array(pd.DatetimeIndex(dates).as_unit("us").asi8)
    words = np.full(len(wall), "", object) if timing is None else timing.fillna("").to_numpy(object)
    words = np.where(wall % DAY, "", words)
    is_timed = wall % DAY > 0
    for word in set(words.tolist()) - {"", "bmo", "amc", "intraday"}:
        wall[words == word] += time.micros if (time := parse_clock(word)) else 0
        is_timed |= words == word
    wall[is_timed] = _on_market_clock(wall[is_timed], zones[is_timed], calendar)
    days = wall // DAY
    closing = days * DAY + calendar.closing(days)
    # `intraday` is taken as late as it could be, so that it is never known too soon.
    wall = np.select(
        [words == "amc", words == "intraday", words == "bmo"], [closing, closing - 1, wall + calendar.opens], wall
    )
    if calendar.clock.kind == "date" or calendar.spacing >= DAY:
        return wall, calendar.from_wall(_first_day(days + (wall >= closing), calendar) * DAY)
    is_timed |= words != ""
    moments = calendar.from_wall(wall)
    at = moments + 1 if calendar.stamped_at_end else np.where(is_timed, moments - calendar.spacing + 1, moments)
    # The session's last bar ends at the close, however long the others are.
    is_cut_short = (wall >= closing) & (calendar.rule == "weekly") & (calendar.exchange is not None)
    return wall, np.where(is_cut_short, np.maximum(at, calendar.from_wall(closing)), at)


def _on_market_clock(wall: Array, zones: pd.Series, calendar: Calendar) -> Array:
    """Times with no zone are the bars' own. Where the bars' zone is unknown, all stay as written."""
    clock = calendar.clock
    moved = calendar.wall(clock.from_local(wall)).copy()
    market = calendar.zone or clock.zone
    if market and (clock.zone or clock.kind == "date" or calendar.exchange):
        for zone in zones.dropna().unique():
            rows = (zones == zone).to_numpy(bool)
            moved[rows] = Clock("time", market).local(Clock("time", zone).from_local(wall[rows])) + calendar.lead
    elif len(named := zones.dropna()):
        note(f"Some events are in {named.iloc[0]}, but the bars' zone is unknown; give --tz or --calendar.")
    return moved


def _first_day(days: Array, calendar: Calendar) -> Array:
    """The earliest date of a bar that covers each day's trading."""
    if calendar.spacing < 5 * DAY:
        return days
    days = calendar.open_day(days, "forward")
    if calendar.stamped_at_end:
        return days
    if calendar.rule == "monthly":
        months = days.astype("datetime64[D]").astype("datetime64[M]") - np.timedelta64(calendar.months - 1, "M")
        return np.asarray(months.astype("datetime64[D]").astype(np.int64))
    return np.asarray(days - (days - MONDAY // DAY) % 7 - (calendar.spacing - WEEK) // DAY)
