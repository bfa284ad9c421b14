"""What the calendar says about a bar, as model inputs. All of it is known ahead."""

from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY, HOUR

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAILY_HARMONICS = (1, 2, 3, 4, 6)
FRIDAY = 4
DAYS_KEPT_AHEAD = 400
COMMON_DAYS = (*WEEKDAYS, "late summer", "quarterly expiry week", "year start")


@final
class CalendarInputs:
    """Inputs for any bar times: weekday, time of day, holidays next door, month and year ends, option expiry."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._open = calendar.business_days(holidays=True)
        self._weekdays = calendar.business_days(holidays=False)
        self._days = 0, np.empty((0, 0), np.float32)  # the first day of a table that is worked out once, and that table
        zero = np.zeros(1, np.int64)
        columns = {} if calendar.clock.kind == "count" else self._by_day(zero) | self._by_time(zero)
        self.names = tuple(columns)
        # The first inputs together name the date, so that a network could use them to learn its bars by heart.
        self.telltale = sum(name.startswith(("year sin", "year cos", "day of month")) for name in columns)
        # The yes-or-no inputs that mark a whole bar, and how fast to learn what each does to a symbol.
        marks = [name for name, values in columns.items() if values.dtype == bool and calendar.spacing == DAY]
        self.flags = np.array([self.names.index(name) for name in marks], np.int64)
        self.echo_rates = np.array([0.01 if name in COMMON_DAYS else 0.06 for name in marks])

    def at(self, instants: Array) -> Array:
        """Shaped (instant, input), as float32."""
        if not self.names or not len(instants):
            return np.zeros((len(instants), len(self.names)), np.float32)
        days, time_of_day = np.divmod(self._calendar.wall(instants), DAY)
        first, table = self._days
        if days.min() < first or days.max() >= first + len(table):
            first, stop = int(days.min()), int(days.max()) + DAYS_KEPT_AHEAD
            table = _stacked(self._by_day(np.arange(first, stop)), stop - first)
            self._days = first, table
        by_day, by_time = table.take(days - first, 0), self._by_time(time_of_day)
        return np.concatenate([by_day, _stacked(by_time, len(days))], 1) if by_time else by_day

    def _by_day(self, numbers: Array) -> dict[str, Array]:
        days, spacing = numbers.astype("datetime64[D]"), self._calendar.spacing
        year_turn = (days - days.astype("datetime64[Y]")).astype(float) / 365.25
        columns = _waves("year", year_turn, (1, 2)) if spacing >= HOUR else {}
        if spacing <= DAY:
            columns["day of month"] = (days - days.astype("datetime64[M]")).astype(float) / 15 - 1
            columns |= self._day_flags(days)
        return columns

    def _by_time(self, time_of_day: Array) -> dict[str, Array]:
        return _waves("time of day", time_of_day / DAY, DAILY_HARMONICS) if self._calendar.spacing < DAY else {}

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
        return {name: weekday == number for number, name in enumerate(WEEKDAYS) if self._open.weekmask[number]} | {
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


def _waves(name: str, turn: Array, harmonics: tuple[int, ...]) -> dict[str, Array]:
    return {f"{name} {wave.__name__} {k}": wave(2 * np.pi * k * turn) for k in harmonics for wave in (np.sin, np.cos)}


def _stacked(columns: dict[str, Array], rows: int) -> Array:
    return np.ascontiguousarray(np.array(list(columns.values()), np.float32).reshape(len(columns), rows).T)
