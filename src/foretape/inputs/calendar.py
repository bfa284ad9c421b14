"""What the calendar says about a bar, as model inputs. All of it is known ahead."""

from collections.abc import Sequence
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY, HOUR
from foretape.inputs.input import Input

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAILY_HARMONICS = (1, 2, 3, 4, 6)
FRIDAY = 4
DAYS_KEPT_AHEAD = 400
COMMON_DAYS = (*WEEKDAYS, "late summer", "quarterly expiry week", "year start")
COMMON_DAY_RATE, RARE_DAY_RATE = 0.01, 0.06  # at which a flag's effect on a symbol is learned
DATE_IDENTIFYING = ("year sin 1", "year cos 1", "year sin 2", "year cos 2", "day of month")


@final
class CalendarInputs:
    """Inputs for any bar times: weekday, time of day, holidays next door, month and year ends, option expiry.

    `names` are the terms that are wanted; by default, those that say something about bars of this calendar.
    """

    def __init__(self, calendar: Calendar, names: Sequence[str] | None = None) -> None:
        self._calendar = calendar
        self._open = calendar.business_days(holidays=True)
        self._weekdays = calendar.business_days(holidays=False)
        self._days = 0, np.empty((0, 0), np.float32)  # the first day of a table that is worked out once, and that table
        zero = np.zeros(1, np.int64)
        by_day, by_time = self._by_day(zero), _by_time(zero)
        self.names = self._useful(by_day) if names is None else tuple(names)
        self._day_names = [name for name in self.names if name not in by_time]
        self._time_names = [name for name in self.names if name in by_time]
        flags = [name for name in self._day_names if by_day[name].dtype == bool and calendar.spacing == DAY]
        # The yes-or-no inputs that mark a whole bar.
        self.flag_rates = {name: COMMON_DAY_RATE if name in COMMON_DAYS else RARE_DAY_RATE for name in flags}

    @property
    def inputs(self) -> tuple[Input, ...]:
        return tuple(Input("calendar", statistic=name, identifies_date=name in DATE_IDENTIFYING) for name in self.names)

    def at(self, instants: Array) -> Array:
        """Shaped (instant, input), as float32. Those of the day come before those of the time of day."""
        if not self.names or not len(instants):
            return np.zeros((len(instants), len(self.names)), np.float32)
        days, time_of_day = np.divmod(self._calendar.wall(instants), DAY)
        first, table = self._days
        if days.min() < first or days.max() >= first + len(table):
            first, stop = int(days.min()), int(days.max()) + DAYS_KEPT_AHEAD
            table = _stacked(self._by_day(np.arange(first, stop)), self._day_names, stop - first)
            self._days = first, table
        by_day = table.take(days - first, 0)
        if not self._time_names:
            return by_day
        return np.concatenate([by_day, _stacked(_by_time(time_of_day), self._time_names, len(days))], 1)

    def _useful(self, by_day: dict[str, Array]) -> tuple[str, ...]:
        calendar, zero = self._calendar, np.zeros(1)
        if calendar.clock.kind == "count":
            return ()
        of_year = list(_by_year(zero))
        closed = [name for name, is_open in zip(WEEKDAYS, calendar.weekmask, strict=True) if not is_open]
        names = of_year if calendar.spacing >= HOUR else []
        if calendar.spacing <= DAY:
            names = names + [name for name in by_day if name not in (*of_year, *closed)]
        return (*names, *_by_time(zero)) if calendar.spacing < DAY else tuple(names)

    def _by_day(self, numbers: Array) -> dict[str, Array]:
        days = numbers.astype("datetime64[D]")
        columns = _by_year((days - days.astype("datetime64[Y]")).astype(float) / 365.25)
        columns["day of month"] = (days - days.astype("datetime64[M]")).astype(float) / 15 - 1
        return columns | self._day_flags(days)

    def _day_flags(self, days: Array) -> dict[str, Array]:
        months = days.astype("datetime64[M]")
        month, day = months.astype(int) % 12 + 1, (days - months).astype(int) + 1
        weekday = (days.astype(int) + 3) % 7
        before = np.busday_offset(days, -1, "forward", busdaycal=self._open)
        after = np.busday_offset(days, 1, "backward", busdaycal=self._open)
        month_end = after.astype("datetime64[M]") != months
        month_start = before.astype("datetime64[M]") != months
        third_friday = np.busday_offset(months.astype("datetime64[D]"), 2, "forward", weekmask="Fri")
        expiry = np.busday_offset(third_friday, 0, "backward", busdaycal=self._open)
        before_holiday = after != np.busday_offset(days, 1, "backward", busdaycal=self._weekdays)
        after_holiday = before != np.busday_offset(days, -1, "forward", busdaycal=self._weekdays)
        quarterly = month % 3 == 0
        early_closes = self._calendar.early_closes
        return {name: weekday == number for number, name in enumerate(WEEKDAYS)} | {
            "before a holiday": before_holiday,
            "after a holiday": after_holiday,
            "between a holiday and a weekend": (after_holiday & (weekday == FRIDAY))
            | (before_holiday & (weekday == 0)),
            "early close": np.isin(days.astype(int), early_closes),
            "after an early close": np.isin(before.astype(int), early_closes),
            "before an early close": np.isin(after.astype(int), early_closes),
            "days before Christmas": (month == 12) & (day >= 22) & (day <= 24),
            "year end": (month == 12) & (day > 24),
            "last day of the year": month_end & (month == 12),
            "year start": (month == 1) & (day < 8),
            "late summer": (month == 8) & (day > 10),
            "month start": month_start,
            "month end": month_end,
            "quarter end": month_end & quarterly,
            "mid-quarter month end": month_end & (month % 3 == 2),
            "option expiry": days == expiry,
            "quarterly expiry": (days == expiry) & quarterly,
            "quarterly expiry week": (days < expiry) & (days > expiry - np.timedelta64(4, "D")) & quarterly,
            "June index rebalance": (month == 6) & (weekday == FRIDAY) & (day >= 22) & (day <= 28),
            "bank holiday": ((month == 10) & (weekday == 0) & (day >= 8) & (day <= 14)) | ((month == 11) & (day == 11)),
        }


def _by_year(turn: Array) -> dict[str, Array]:
    return _waves("year", turn, (1, 2))


def _by_time(time_of_day: Array) -> dict[str, Array]:
    return _waves("time of day", time_of_day / DAY, DAILY_HARMONICS)


def _waves(name: str, turn: Array, harmonics: tuple[int, ...]) -> dict[str, Array]:
    return {f"{name} {wave.__name__} {k}": wave(2 * np.pi * k * turn) for k in harmonics for wave in (np.sin, np.cos)}


def _stacked(columns: dict[str, Array], names: list[str], rows: int) -> Array:
    return np.ascontiguousarray(np.array([columns[name] for name in names], np.float32).reshape(len(names), rows).T)
