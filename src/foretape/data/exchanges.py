"""Exchanges' hours and regular holidays. Surprise closures are left out, since nobody knew them ahead."""

import warnings
from datetime import time
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.clock import DAY, HOUR, MINUTE

US_BONDS = "USBONDS"  # New York's holidays, with Columbus Day and Veterans Day: the days on which FRED has no yields
# The first is tried alone, and the rest only if it does not fit.
RECOGNISED = ("XNYS", US_BONDS, "XLON", "XETR", "XPAR", "XSWX", "XTSE", "XASX", "XTKS", "XSHG", "XBOM", "BVMF", "XHKG")
YEARS_AHEAD = 40
MOST_CLOSED_A_YEAR = 30


class Exchange(NamedTuple):
    """Days count from the epoch; hours are microseconds after the local midnight."""

    name: str
    zone: str
    opens: int
    closes: int
    holidays: Array
    early_closes: Array
    early_hours: Array  # when each of those days ends


def exchange_named(name: str, first_day: int, last_day: int) -> Exchange:
    """With its holidays from before the first day until decades after the last."""
    return _exchange(name, _decade(first_day - 366), min(_decade(last_day) + 10 + YEARS_AHEAD, 2200))


def _decade(day: int) -> int:
    """Rounded, so that the folds of a backtest share one answer."""
    return int(np.clip(1970 + day // 365.2425, 1900, 2150)) // 10 * 10


@lru_cache(maxsize=32)
def _rules(name: str) -> Any:
    import exchange_calendars

    names = {known.lower(): known for known in exchange_calendars.get_calendar_names()}
    if name.lower() not in names:
        raise InputError(f"There is no calendar {name!r}; name one such as {', '.join(RECOGNISED)}.")
    wanted, kinds = exchange_calendars.resolve_alias(names[name.lower()]), [exchange_calendars.ExchangeCalendar]
    for kind in kinds:
        if kind.name == wanted:
            return kind.__new__(kind)  # its rules alone: the constructor lays out 230 years of sessions
        kinds += kind.__subclasses__()
    return exchange_calendars.get_calendar(wanted)  # one that the user has registered


@lru_cache(maxsize=64)
def _exchange(name: str, first_year: int, last_year: int) -> Exchange:
    from exchange_calendars.precomputed_exchange_calendar import PrecomputedExchangeCalendar

    bounds = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 1, 1)

    def days(rules: Any) -> Array:
        with warnings.catch_warnings(action="ignore"):
            found = [rule.dates(*bounds) for rule in getattr(rules, "rules", ())]
        return _day_numbers([pd.DatetimeIndex(dates).tz_localize(None) for dates in found])

    if name.upper() == US_BONDS:
        from pandas.tseries.holiday import USFederalHolidayCalendar

        stocks = _exchange("XNYS", first_year, last_year)
        return stocks._replace(name=US_BONDS, holidays=np.union1d(stocks.holidays, days(USFederalHolidayCalendar)))
    calendar = _rules(name)
    holidays = days(calendar.regular_holidays)
    if isinstance(calendar, PrecomputedExchangeCalendar) or calendar.name == "XTKS":
        # Lunar holidays and equinoxes follow no rule, but are published a year ahead.
        holidays = np.union1d(holidays, _day_numbers([pd.DatetimeIndex(calendar.adhoc_holidays).tz_localize(None)]))
    early = {day: _micros(hour) for hour, rules in calendar.special_closes for day in days(rules).tolist()}
    early_closes, early_hours = np.array(sorted(early.items()), np.int64).reshape(-1, 2).T.copy()
    opens, closes = (_micros(times[-1][1]) for times in (calendar.open_times, calendar.close_times))
    return Exchange(calendar.name, str(calendar.tz), opens, closes or DAY, holidays, early_closes, early_hours)


def _day_numbers(parts: list[Any]) -> Array:
    days = [part.dropna().to_numpy("datetime64[D]").astype(np.int64) for part in parts]
    return np.unique(np.concatenate([np.empty(0, np.int64), *days]))


def _micros(moment: time) -> int:
    return moment.hour * HOUR + moment.minute * MINUTE


def recognised(open_days: Array, closed_days: Array) -> Exchange | None:
    """The exchange whose holidays are the weekdays without bars."""
    first, last = int(open_days[0]), int(open_days[-1])
    years = (last - first + 1) / 365
    if not len(closed_days):
        return None
    is_telling = len(closed_days) >= 3 and 3 <= len(closed_days) / years <= MOST_CLOSED_A_YEAR + 10 / years
    best, best_fit = None, 0.0
    for name in RECOGNISED if is_telling else RECOGNISED[:1]:
        holidays = (exchange_named(name, first, last) if name == RECOGNISED[0] else _recent(name, first, last)).holidays
        held = np.isin(holidays, closed_days).sum()
        broken = np.isin(holidays, open_days).sum()
        # Closed days beyond the holidays may be gaps in the data, so they count against a fit but do not rule it out.
        fit = held / (len(closed_days) + broken)
        if held and broken <= held / 9 and fit > best_fit + 0.05 * (best is not None):
            best, best_fit = name, fit
        if best_fit > 0.9 or (best == RECOGNISED[0] and name == US_BONDS and held >= 8):
            break
    return exchange_named(best, first, last) if best and (best == RECOGNISED[0] or best_fit > 0.6) else None


def _recent(name: str, first_day: int, last_day: int) -> Exchange:
    return _exchange(name, _decade(first_day), _decade(last_day) + 10)
