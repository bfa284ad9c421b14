"""Series from another source, joined as of their last known value."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.data.calendar import period_ends, usual_gap
from foretape.data.clock import DAY, Clock
from foretape.data.panel import Panel
from foretape.data.readers.dates import parse_clock
from foretape.data.readers.names import column_name
from foretape.data.readers.options import known_zone
from foretape.data.reading import as_panel, bars_table
from foretape.data.resampling import parse_age

OWN = "bars"  # the name of the bars themselves, among closing times
AGE_IN_BARS, LEAST_AGE = 3, 7 * DAY


def join(
    bars: Any, others: Mapping[str, Any], *, closes: Mapping[str, str] | None = None, max_age: str | None = None
) -> pd.DataFrame:
    """The bars, with columns such as `oil.close` from each of `others`.

    A value comes one bar late, as it may have been set after the bars' own close, unless `closes` gives both closing
    times: `{"oil": "14:30", "bars": "16:00"}`. One older than `max_age` (a week, or three of its bars) is missing.
    """
    return bars_table(joined(as_panel(bars), {name: as_panel(o) for name, o in others.items()}, closes or {}, max_age))


def joined(panel: Panel, others: Mapping[str, Panel], closes: Mapping[str, str], max_age: str | None = None) -> Panel:
    """A bar's values depend on its own time alone, so that live bars get what they would in a batch."""
    closes = {OWN if name in panel.symbols and name not in others else name: text for name, text in closes.items()}
    if unknown := sorted(set(closes) - {OWN, *others}):
        raise InputError(f"--closes names {unknown[0]!r}, which is not a --with series. The bars' own is {OWN}=16:00.")
    for name, other in others.items():
        if not re.fullmatch(r"[^\W\d]\w*", name) or name == OWN:
            raise InputError(f"{name!r} cannot name a series; use letters, digits and _, as in oil=wti.csv.")
        if (panel.clock.kind == "count") != (other.clock.kind == "count"):
            raise InputError(f"{name} has {other.clock}, but the bars have {panel.clock}; they cannot be joined.")
        age = parse_age(max_age, "--with-age") if max_age else None
        columns = _columns(panel, other, name, closes, age)
        if len(panel) > 100 and all(np.isnan(values).all() for values in columns.values()):
            note(f"{name} has no value in time for any of the bars.")
        panel = panel.with_columns(columns)
    return panel


def _columns(panel: Panel, other: Panel, name: str, closes: Mapping[str, str], age: int | None) -> dict[str, Array]:
    gap = usual_gap(other)
    asked, known = _moments(panel, other, gap, name, closes)
    age = AGE_IN_BARS * gap if other.clock.kind == "count" else age or max(LEAST_AGE, AGE_IN_BARS * gap)

    def as_of(values: Array, rows: slice, times: Array) -> Array:
        has_value = ~np.isnan(values[rows])
        since, found = np.append(np.iinfo(np.int64).min // 2, known[rows][has_value]), values[rows][has_value]
        since = np.maximum.accumulate(since)  # a wall clock steps back in autumn
        latest = np.searchsorted(since, times, "right") - 1
        return np.where(times - since[latest] <= age, np.append(np.nan, found)[latest], np.nan)

    series = {other.symbols[index]: rows for index, rows in other.segments()}
    if len(series) > 1 and set(series) & set(panel.symbols):  # each symbol takes its own
        columns = {f"{name}.{column}": np.full(len(panel), np.nan) for column in other.columns}
        for index, rows in panel.segments():
            for column, values in other.columns.items():
                columns[f"{name}.{column}"][rows] = as_of(
                    values, series.get(panel.symbols[index], slice(0)), asked[rows]
                )
        return columns
    prefixes = {symbol: f"{name}.{column_name(symbol)}" if len(series) > 1 else name for symbol in series}
    return {
        f"{prefixes[symbol]}.{column}": as_of(values, rows, asked)
        for symbol, rows in series.items()
        for column, values in other.columns.items()
    }


def _moments(panel: Panel, other: Panel, gap: int, name: str, closes: Mapping[str, str]) -> tuple[Array, Array]:
    """When each bar asks, and when each of the other's values is known, on one scale."""
    if panel.clock.kind == "count":
        return panel.time, other.time + 1
    own, its = (_closing(closes.get(key), key) for key in (OWN, name))
    both_daily = panel.clock.kind == other.clock.kind == "date"
    if both_daily and (own is None) != (its is None):
        note(f"{name} is joined one bar late: --closes needs both times, as in {name}=14:30,{OWN}=16:00.")
        own = its = None
    if panel.clock.kind == "time":  # a bar asks at its stamp
        asked, own_zone = panel.time, panel.clock.zone
    else:
        asked, own_zone = panel.time + (own[0] if own else 0), own and own[1]
    if other.clock.kind == "time":
        known, its_zone = other.time + min(gap, DAY), other.clock.zone
    else:
        known, its_zone = period_ends(other.time, gap) + (its[0] if its else DAY), its and its[1]
        if its is None:  # east of Greenwich, midnight comes before New York's close
            known = np.maximum(known, panel.clock.local(known))
    if own_zone and its_zone:
        asked = asked if panel.clock.zone else Clock("time", own_zone).from_local(asked)
        return asked, known if other.clock.zone else Clock("time", its_zone).from_local(known)
    if panel.clock.kind == other.clock.kind == "time" and (own_zone or its_zone):
        raise InputError(f"{name} has {other.clock}, but the bars have {panel.clock}. Name the zone with --tz.")
    return panel.clock.local(asked), other.clock.local(known)


def _closing(text: str | None, name: str) -> tuple[int, str | None] | None:
    if text is None:
        return None
    time = parse_clock(text.strip())
    if not text or time is None or isinstance(time.zone, int):
        raise InputError(f"--closes gives {name} as {text!r}; give a time like 14:30 or '16:30 Europe/London'.")
    return time.micros, time.zone and known_zone(time.zone)
