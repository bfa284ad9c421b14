"""What the calendar says about a bar, as model inputs. All of it is known ahead."""

from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar import Calendar
from foretape.data.clock import DAY, HOUR

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAILY_HARMONICS = (1, 2, 3, 4, 6)
FRIDAY = 4
COMMON_DAYS = (*WEEKDAYS, "late summer", "quarterly expiry week", "year start")


@final
class CalendarInputs:
    """Inputs for any bar times: weekday, time of day, holidays next door, month and year ends, option expiry."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._open = np.busdaycalendar(calendar.weekmask, calendar.holidays.astype("datetime64[D]"))
        self._weekdays = np.busdaycalendar(calendar.weekmask)
        columns = self._columns(np.zeros(1, np.int64))
        self.names = tuple(columns)
        # The first inputs together name the date, so that a network could use them to learn its bars by heart.
        self.telltale = sum(name.startswith(("year sin", "year cos", "day of month")) for name in columns)
        # The yes-or-no inputs that mark a whole bar, and how fast to learn what each does to a symbol.
        marks = [name for name, values in columns.items() if values.dtype == bool and calendar.spacing == DAY]
        self.flags = np.array([self.names.index(name) for name in marks], np.int64)
        self.echo_rates = np.array([0.01 if name in COMMON_DAYS else 0.06 for name in marks])

    def at(self, instants: Array) -> Array:
        """Shaped (instant, input), as float32."""
        table = np.empty((len(instants), len(self.names)), np.float32)
        for position, values in enumerate(self._columns(instants).values()):
            table[:, position] = values
        return table

    def _columns(self, instants: Array) -> dict[str, Array]:
        calendar = self._calendar
        if calendar.clock.kind == "count":
            return {}
        wall = calendar.clock.local(instants)
        unique_days, position = np.unique(wall // DAY, return_inverse=True)
        days = unique_days.astype("datetime64[D]")
        year_turn = (days - days.astype("datetime64[Y]")).astype(float) / 365.25
        by_day = _waves("year", year_turn, (1, 2)) if calendar.spacing >= HOUR else {}
        if calendar.spacing <= DAY:
            by_day["day of month"] = (days - days.astype("datetime64[M]")).astype(float) / 15 - 1
            by_day |= self._day_flags(days)
        columns = {name: values[position] for name, values in by_day.items()}
        return columns | (_waves("time of day", wall % DAY / DAY, DAILY_HARMONICS) if calendar.spacing < DAY else {})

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
            "quarterly expiry week": (days < expiry) & (days > expiry - 4) & quarterly,
            "June index rebalance": (month == 6) & (weekday == FRIDAY) & (day >= 22) & (day <= 28),
            "bank holiday": ((month == 10) & (weekday == 0) & (day >= 8) & (day <= 14)) | ((month == 11) & (day == 11)),
        }


def _waves(name: str, turn: Array, harmonics: tuple[int, ...]) -> dict[str, Array]:
    return {f"{name} {wave.__name__} {k}": wave(2 * np.pi * k * turn) for k in harmonics for wave in (np.sin, np.cos)}
