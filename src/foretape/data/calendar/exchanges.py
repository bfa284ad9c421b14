"""What exchanges publish ahead: holidays, early closes, trading weeks and hours. Surprise closures are left out."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
lazy from pandas.tseries.holiday import USFederalHolidayCalendar

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.calendar.exchange_rules import (
    US_BONDS,
    Years,
    decades_of,
    listed_days,
    regular_hours,
    ruled_days,
    rules_of,
    special_hours,
)
from foretape.data.calendar.surprises import were_published
from foretape.data.clock import DAY

# The first is tried alone, and the rest only if it does not fit.
RECOGNISED = ("XNYS", US_BONDS, "XLON", "XETR", "XPAR", "XSWX", "XTSE", "XASX", "XTKS", "XSHG", "XBOM", "BVMF", "XHKG")
OPEN_ON_SUNDAYS = ("XTAE", "XSAU")  # or once were
# To save time, these are tried only if the bars skip their national days.
NATIONAL_DAYS = {
    "XTAI": ("01-01", "02-28", "04-04", "10-10"),
    "XIST": ("04-23", "05-19", "08-30", "10-29"),
    "XIDX": ("01-01", "08-17"),
    "XKRX": ("03-01", "06-06", "08-15", "10-03"),
}
RECENT_DAYS = 1000  # some national days are newer than the oldest bars
YEARS_AHEAD = 40
SEOUL_YEARS_AHEAD = 3  # at least; its lunar holidays take the package a tenth of a second for each year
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


class Eras(NamedTuple):
    """The stretches of days between an exchange's changes of trading week or hours."""

    changes: Array  # the first day of each era after the first
    weekmasks: Array  # (era, weekday)
    hours: Array  # (era, open and close)

    def of(self, days: Array) -> Array:
        return np.searchsorted(self.changes, days, "right")


def exchange_named(name: str, first_day: int, last_day: int) -> Exchange:
    """With its hours on the last day, and its holidays from before the first day until years after the last."""
    if rules_of(name) is None:
        raise InputError(f"There is no calendar {name!r}; name one such as {', '.join(RECOGNISED)}.")
    years_ahead = SEOUL_YEARS_AHEAD if rules_of(name).name == "XKRX" else YEARS_AHEAD
    exchange = _exchange(name, decades_of(first_day - 366, last_day + 365 * years_ahead))
    opens, closes = regular_hours(rules_of(name), np.array([last_day]))
    return exchange._replace(opens=int(opens[0] % DAY), closes=int(closes[0]))


@lru_cache(maxsize=64)
def _exchange(name: str, years: Years) -> Exchange:
    if name.upper() == US_BONDS:
        stocks, federal = _exchange("XNYS", years), ruled_days(USFederalHolidayCalendar(), years)
        return stocks._replace(name=US_BONDS, holidays=np.union1d(stocks.holidays, federal))
    rules = rules_of(name)

    def published(dates: object) -> Array:
        days = listed_days(dates)
        return np.asarray(days[were_published(rules.name, days)])

    holidays = np.union1d(ruled_days(rules.regular_holidays, years), published(rules.adhoc_holidays))
    listed = [(hour, published(dates).astype("datetime64[D]")) for hour, dates in rules.special_closes_adhoc]
    early = special_hours(rules.special_closes, listed, years)
    early_closes, early_hours = np.array(sorted(early.items()), np.int64).reshape(-1, 2).T.copy()
    return Exchange(rules.name, str(rules.tz), 0, DAY, holidays, early_closes, early_hours)


def eras_of(name: str, first_day: int, *, by_hours: bool) -> Eras:
    """From this day on. Without `by_hours`, only a change of trading week starts an era."""
    rules = rules_of(name)
    weeks = [
        (first_day if first is None else listed_days([first])[0], listed_days([last])[0] + 1, weekmask)
        for first, last, weekmask in rules.special_weekmasks
    ]
    starts = [first_day, *(day for first, stop, _ in weeks for day in (first, stop))]
    if by_hours:
        starts += listed_days([since for since, _ in (*rules.open_times, *rules.close_times)]).tolist()
    days = np.unique(np.maximum(starts, first_day))
    masks = [next((mask for first, stop, mask in weeks if first <= day < stop), rules.weekmask) for day in days]
    weekmasks = np.array([[flag == "1" for flag in mask] for mask in masks])
    return Eras(days[1:], weekmasks, np.column_stack(regular_hours(rules, days)))


def recognised(open_days: Array, closed_days: Array, *, has_sundays: bool = False) -> Exchange | None:
    """The exchange whose holidays are the trading days without bars."""
    if not len(closed_days):
        return None
    first, last = int(open_days[0]), int(open_days[-1])
    best, best_fit = None, 0.0
    for name in _candidates(open_days, closed_days, has_sundays):
        is_likely = name == RECOGNISED[0] or name in NATIONAL_DAYS  # so its future is worked out at once
        exchange = exchange_named(name, first, last) if is_likely else _exchange(name, decades_of(first, last))
        holidays = exchange.holidays
        held = np.isin(holidays, closed_days).sum()
        broken = np.isin(holidays, open_days).sum()
        # Closed days beyond the holidays may be gaps in the data, so they count against a fit but do not rule it out.
        fit = held / (len(closed_days) + broken)
        if held and broken <= held / 9 and fit > best_fit + 0.05 * (best is not None):
            best, best_fit = name, fit
        if best_fit > 0.9 or (best == RECOGNISED[0] and name == US_BONDS and held >= 8):
            break
    return exchange_named(best, first, last) if best and (best == RECOGNISED[0] or best_fit > 0.6) else None


def _candidates(open_days: Array, closed_days: Array, has_sundays: bool) -> Iterator[str]:
    years = (open_days[-1] - open_days[0] + 1) / 365
    is_telling = len(closed_days) >= 3 and 3 <= len(closed_days) / years <= MOST_CLOSED_A_YEAR + 10 / years
    if not is_telling:
        yield from () if has_sundays else RECOGNISED[:1]
    elif has_sundays:
        yield from OPEN_ON_SUNDAYS
    else:
        yield from RECOGNISED
        traded, skipped = _days_of_year(open_days[-RECENT_DAYS:]), _days_of_year(closed_days)
        yield from (name for name, days in NATIONAL_DAYS.items() if traded.isdisjoint(days) and skipped & set(days))


def _days_of_year(days: Array) -> set[str]:
    return {date[5:] for date in np.datetime_as_string(days.astype("datetime64[D]")).tolist()}
