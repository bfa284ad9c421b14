"""Which weekdays have bars, date by date: markets have moved their weekends."""

from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.exchange_rules import weekday_of
from foretape.data.calendar.exchanges import eras_of

FEWEST_WEEKS = 4  # that show a new trading week; holidays can take one weekday for three in a row
FORTNIGHT = 14
DAYS_COVERED = 60 * 365
MOSTLY, HARDLY_EVER = 0.75, 0.1
MONDAY_TO_FRIDAY = np.arange(7) < 5
SUNDAY_TO_THURSDAY = np.roll(MONDAY_TO_FRIDAY, -1)


class TradingWeeks(NamedTuple):
    changes: Array  # the days on which a new trading week came into force
    weekmasks: Array  # (era, weekday)

    def include(self, days: Array) -> Array:
        return np.asarray(self.weekmasks[np.searchsorted(self.changes, days, "right"), weekday_of(days)])

    def missing_from(self, days: Array) -> Array:
        """The trading days between the first and last of these that are not among them."""
        every = np.arange(days[0], days[-1] + 1)
        return np.asarray(every[self.include(every) & ~np.isin(every, days)])

    def business_days(self, holidays: Array) -> np.busdaycalendar:
        """NumPy has one trading week for all time, so a weekday that only some eras have is a holiday in the others."""
        if len(self.changes):
            days = np.arange(self.changes[0] - DAYS_COVERED, self.changes[-1] + DAYS_COVERED)
            holidays = np.union1d(holidays, days[~self.include(days)])
        return np.busdaycalendar(self.weekmasks.any(0), holidays.astype("datetime64[D]"))

    def ever(self, weekmask: Array) -> bool:
        return bool((self.weekmasks == weekmask).all(1).any())


def usual_weekdays(days: Array) -> Array:
    """The weekdays that usually have bars. Under two weeks of bars cannot show that a working day has none."""
    counts = np.bincount(weekday_of(days), minlength=7)
    usual = counts > counts.max() / 4
    return np.asarray(usual | MONDAY_TO_FRIDAY | usual[5:].all() if days[-1] - days[0] < FORTNIGHT else usual)


def weeks_shown(days: Array) -> TradingWeeks:
    """What the bars alone show."""
    changes = np.array(_changes(days), np.int64)
    eras = np.split(days, np.searchsorted(days, changes))
    return TradingWeeks(changes, np.array([usual_weekdays(era) for era in eras]))


def weeks_published(exchange: str, first_day: int) -> TradingWeeks:
    eras = eras_of(exchange, first_day, by_hours=False)
    return TradingWeeks(eras.changes, eras.weekmasks)


def follow(days: Array, weeks: TradingWeeks) -> bool:
    """Whether these are all of a market's trading days, bar its holidays, and hardly any others."""
    has_whole_weeks = days[-1] - days[0] < FORTNIGHT or usual_weekdays(days).sum() >= weeks.weekmasks.sum(1).min()
    return bool(has_whole_weeks and weeks.include(days).mean() > 0.98)


def _changes(days: Array) -> list[int]:
    """The Mondays from which some weekday gained or lost its bars, by binary segmentation."""
    mondays, week = np.unique(days - weekday_of(days), return_inverse=True)  # a halt's weeks show nothing
    if len(mondays) < 2 * FEWEST_WEEKS + 2:
        return []
    has_bar = np.zeros((len(mondays), 7))
    has_bar[week, weekday_of(days)] = 1
    mondays, has_bar = mondays[1:-1], has_bar[1:-1]  # the first and last week may be partial
    splits = np.arange(FEWEST_WEEKS, len(mondays) - FEWEST_WEEKS + 1)
    weeks_before, weeks_after = splits[:, None], len(mondays) - splits[:, None]
    before = has_bar.cumsum(0)[splits - 1] / weeks_before
    after = (has_bar.sum(0) - before * weeks_before) / weeks_after
    best = int(((before - after) ** 2 * weeks_before * weeks_after).sum(1).argmax())
    shares = np.array([before[best], after[best]])
    if not ((shares.max(0) >= MOSTLY) & (shares.min(0) <= HARDLY_EVER)).any():
        return []
    change = int(mondays[splits[best]])
    return [*_changes(days[days < change]), change, *_changes(days[days >= change])]
