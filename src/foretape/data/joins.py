"""Series from another source, joined as of their last known value."""

import re
from collections.abc import Mapping
from typing import NamedTuple, cast, final, get_args

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note, some_of
from foretape.data.calendar.calendar import usual_gap
from foretape.data.clock import DAY, EARLIEST, Clock
from foretape.data.dates import known_zone, parse_clock
from foretape.data.known_at import Stamping, bar_ends, column_known, day_known
from foretape.data.names import column_name
from foretape.data.panel import Panel
from foretape.data.resampling import parse_age

OWN = "bars"  # the name of the bars themselves, among closing times
AGE_IN_BARS, LEAST_AGE = 3, 7 * DAY


@final
class Join:
    """Adds the columns to bars like `like`. A bar's values depend on its own time alone, live as in a batch."""

    def __init__(
        self,
        like: Panel,
        others: Mapping[str, Panel],
        closes: Mapping[str, str],
        stamps: Mapping[str, str],
        max_age: str | None = None,
    ) -> None:
        closes = {OWN if name in like.symbols and name not in others else name: text for name, text in closes.items()}
        if unknown := sorted(set(closes) - {OWN, *others}):
            raise InputError(
                f"--closes names {unknown[0]!r}, which is not a --with series. The bars' own is {OWN}=16:00."
            )
        stampings = _stampings(stamps, others)
        age = parse_age(max_age, "--with-age") if max_age else None
        self._sources = [_Source(name, other, like, closes, stampings, age) for name, other in others.items()]
        self._usual_length, self._lengths = usual_gap(like), dict[str, int]()
        for symbol, rows in like.segments():
            if len(gaps := np.diff(like.time[rows])):
                self._lengths[like.symbols[symbol]] = int(np.median(gaps))

    def __call__(self, panel: Panel) -> Panel:
        ends = np.empty_like(panel.time)
        for symbol, rows in panel.segments():
            length = self._lengths.get(panel.symbols[symbol], self._usual_length)
            ends[rows] = bar_ends(panel.time[rows], panel.clock, length)
        for source in self._sources:
            columns = source.columns(panel, ends)
            if len(panel) > 100 and all(np.isnan(values).all() for values in columns.values()):
                note(f"{source.name} has no value in time for any of the bars.")
            panel = panel.with_columns(columns)
        return panel


class _Close(NamedTuple):
    micros: int
    zone: str | None


class _Columns(NamedTuple):
    """One symbol's columns that have values at the same stamps. Each array starts with a value that is missing."""

    known: Array
    expires: Array
    values: dict[str, Array]

    def as_of(self, times: Array) -> dict[str, Array]:
        latest = np.searchsorted(self.known, times, "right") - 1
        latest[times > self.expires[latest]] = 0
        return {column: values[latest] for column, values in self.values.items()}


@final
class _Source:
    """One joined source, with the times at which its values are known on the same scale as the ends of the bars."""

    def __init__(
        self,
        name: str,
        other: Panel,
        like: Panel,
        closes: Mapping[str, str],
        stampings: Mapping[str, Stamping],
        age: int | None,
    ) -> None:
        if not re.fullmatch(r"[^\W\d]\w*", name) or name == OWN:
            raise InputError(f"{name!r} cannot name a series; use letters, digits and _, as in oil=wti.csv.")
        self.name, self._own_clock, self._its_clock = name, like.clock, other.clock
        self._own_close, self._its_close = (_closing(closes.get(key), key) for key in (OWN, name))
        self._settle_clocks()
        self._column_names = list(other.columns)
        self._series: dict[str, list[_Columns]] = {}
        read_late: dict[str, None] = {}
        for index, rows in other.segments():
            groups = self._series[other.symbols[index]] = []
            last = None  # neighbouring columns mostly have the same stamps
            for column, values in other.columns.items():
                has_value = ~np.isnan(values[rows])
                stamping = stampings.get(f"{name}.{column}", stampings.get(name))
                if last is None or stamping != last[0] or not np.array_equal(has_value, last[1]):
                    known = column_known(other.time[rows][has_value], other.clock, stamping)
                    groups.append(_Columns(*self._valid(known.at, known.length, age), {}))
                    last = stamping, has_value
                groups[-1].values[column] = np.append(np.nan, values[rows][has_value])
                if known.is_late_reading:
                    read_late[f"{name}.{column}"] = None
        self._by_symbol = len(self._series) > 1 and bool(set(self._series) & set(like.symbols))
        if read_late:
            is_all = len(read_late) == len(other.columns)
            what, key = (name, name) if is_all else (some_of(list(read_late)), next(iter(read_late)))
            note(
                f"The dates of {what} are taken as the starts of periods, so each value comes when its period ends. "
                f"If they are the ends, give --stamps {key}=end."
            )

    def columns(self, panel: Panel, ends: Array) -> dict[str, Array]:
        asked = self._own_moments(ends)
        if not self._by_symbol:
            return {
                f"{self._prefix(symbol)}.{column}": values
                for symbol, groups in self._series.items()
                for group in groups
                for column, values in group.as_of(asked).items()
            }
        found = {column: np.full(len(panel), np.nan) for column in self._column_names}
        for index, rows in panel.segments():
            for group in self._series.get(panel.symbols[index], ()):
                for column, values in group.as_of(asked[rows]).items():
                    found[column][rows] = values
        return {f"{self.name}.{column}": values for column, values in found.items()}

    def _prefix(self, symbol: str) -> str:
        return f"{self.name}.{column_name(symbol)}" if len(self._series) > 1 else self.name

    def _settle_clocks(self) -> None:
        """The scale is UTC if both sides have a zone, else their wall clocks."""
        name, own, its = self.name, self._own_clock, self._its_clock
        if (own.kind == "count") != (its.kind == "count"):
            raise InputError(f"{name} has {its}, but the bars have {own}; they cannot be joined.")
        if own.kind == its.kind == "date" and (self._own_close is None) != (self._its_close is None):
            note(f"{name} is joined one bar late: --closes needs both times, as in {name}=14:30,{OWN}=16:00.")
            self._own_close = self._its_close = None
        if own.kind == its.kind == "time" and bool(own.zone) != bool(its.zone):
            raise InputError(f"{name} has {its}, but the bars have {own}. Name the zone with --tz.")
        self._own_close = self._own_close if own.kind == "date" else None
        self._its_close = self._its_close if its.kind == "date" else None
        self._own_zone = self._own_close.zone if self._own_close else own.zone
        self._its_zone = self._its_close.zone if self._its_close else its.zone

    def _own_moments(self, ends: Array) -> Array:
        ends = ends + self._own_close.micros if self._own_close else ends
        return self._on_scale(ends, self._own_clock, self._own_zone)

    def _valid(self, known: Array, length: Array, age: int | None) -> tuple[Array, Array]:
        """From when, and until when, each value counts."""
        own, its = self._own_clock, self._its_clock
        if self._its_close:
            known = self._on_scale(known - DAY + self._its_close.micros, its, self._its_zone)
        elif its.kind == "date":
            known = day_known(known, own)
        elif own.kind == "date" and not self._own_close:
            known = np.maximum(known, its.local(known))  # the bars' day may begin long before this zone's
        else:
            known = self._on_scale(known, its, self._its_zone)
        known = np.maximum.accumulate(known)  # a wall clock steps back in autumn
        ages = AGE_IN_BARS * length if its.kind == "count" else age or np.maximum(LEAST_AGE, AGE_IN_BARS * length)
        return np.append(EARLIEST, known), np.append(EARLIEST, known + ages)

    def _on_scale(self, times: Array, clock: Clock, zone: str | None) -> Array:
        if self._own_zone and self._its_zone:
            return times if clock.zone else Clock("time", zone).from_local(times)
        return clock.local(times)


def _stampings(stamps: Mapping[str, str], others: Mapping[str, Panel]) -> dict[str, Stamping]:
    names = {*others, *(f"{name}.{column}" for name, other in others.items() for column in other.columns)}
    for name, side in stamps.items():
        if name not in names:
            raise InputError(f"--stamps names {name!r}, which is not a --with series or one of its columns.")
        if side.lower() not in get_args(Stamping.__value__):
            raise InputError(f"--stamps gives {name} as {side!r}; give start or end.")
    return {name: cast(Stamping, side.lower()) for name, side in stamps.items()}


def _closing(text: str | None, name: str) -> _Close | None:
    if text is None:
        return None
    time = parse_clock(text.strip())
    if not text or time is None or isinstance(time.zone, int):
        raise InputError(f"--closes gives {name} as {text!r}; give a time like 14:30 or '16:30 Europe/London'.")
    return _Close(time.micros, time.zone and known_zone(time.zone))
