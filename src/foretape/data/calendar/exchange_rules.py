"""Reading the rules of `exchange_calendars`. Days count from the epoch; hours are microseconds after local midnight."""

import warnings
from collections.abc import Sequence
from datetime import time
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
lazy import exchange_calendars

from foretape.core.arrays import Array
from foretape.data.clock import DAY, HOUR, MINUTE

US_BONDS = "USBONDS"  # New York's holidays, with Columbus Day and Veterans Day: the days on which FRED has no yields
FIRST_YEAR, LAST_YEAR = 1900, 2200

type Years = tuple[int, int]  # the first, and the one after the last
type HoursAndDays = Sequence[tuple[time, Any]]


@lru_cache(maxsize=128)
def rules_of(name: str) -> Any:
    """The package's calendar of this name or alias, in any letter case; None if it has none."""
    names = {known.upper(): known for known in exchange_calendars.get_calendar_names()} | {US_BONDS: "XNYS"}
    if name.upper() not in names:
        return None
    wanted, kinds = exchange_calendars.resolve_alias(names[name.upper()]), [exchange_calendars.ExchangeCalendar]
    for kind in kinds:
        if kind.name == wanted:
            return kind.__new__(kind)  # its rules alone: the constructor lays out 230 years of sessions
        kinds += kind.__subclasses__()
    return exchange_calendars.get_calendar(wanted)  # one that the user has registered


def decades_of(first_day: int, last_day: int) -> Years:
    """Whole decades around these days, so that the folds of a backtest share one answer."""
    days = np.array([first_day, last_day], "datetime64[D]")
    first, last = (days.astype("datetime64[Y]").astype(np.int64) + 1970).clip(FIRST_YEAR, LAST_YEAR - 1) // 10 * 10
    return int(first), int(last) + 10


def days_in(years: Years) -> Array:
    return np.arange(*(np.datetime64(str(year), "D").astype(np.int64) for year in years))


def listed_days(dates: Any) -> Array:
    return np.unique(pd.DatetimeIndex(dates).tz_localize(None).dropna().to_numpy("datetime64[D]").astype(np.int64))


def ruled_days(rule: Any, years: Years) -> Array:
    """The days of a holiday calendar, or of a weekday's number."""
    if rule is None:
        return np.empty(0, np.int64)
    if isinstance(rule, int):
        days = days_in(years)
        return np.asarray(days[weekday_of(days) == rule])
    bounds = pd.Timestamp(years[0], 1, 1), pd.Timestamp(years[1] - 1, 12, 31)
    with warnings.catch_warnings(action="ignore"):
        # Asked one at a time, the rules are several times quicker.
        found = [holiday.dates(*bounds) for holiday in rule.rules] or [rule.holidays(*bounds)]
    return np.unique(np.concatenate([listed_days(dates) for dates in found]))


def weekday_of(days: Array) -> Array:
    """From Monday as 0, for days counted from the epoch."""
    return np.asarray((days + 3) % 7)


def hour_of(moment: time) -> int:
    return moment.hour * HOUR + moment.minute * MINUTE


def regular_hours(rules: Any, days: Array) -> tuple[Array, Array]:
    """The usual open and close in force on each day. An open on the evening before is negative."""
    opens, closes = _in_force(rules.open_times, days), _in_force(rules.close_times, days)
    return opens + rules.open_offset * DAY, closes + rules.close_offset * DAY


def _in_force(times: Sequence[tuple[pd.Timestamp | None, time]], days: Array) -> Array:
    changes = listed_days([since for since, _ in times[1:]])
    return np.asarray(np.array([hour_of(hour) for _, hour in times])[np.searchsorted(changes, days, "right")])


def special_hours(ruled: HoursAndDays, listed: HoursAndDays, years: Years) -> dict[int, int]:
    """The hour of each day that has its own. As in the package, a listed day wins, and then the first rule."""
    groups = [(hour, listed_days(dates)) for hour, dates in listed]
    groups += [(hour, ruled_days(rule, years)) for hour, rule in ruled]
    return {day: hour_of(hour) for hour, days in reversed(groups) for day in days.tolist()}
