"""The one source of future bar times, in training, backtests and live use alike."""

import copyreg
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, final

import numpy as np

from foretape.core.arrays import Array, offsets_of
from foretape.core.errors import InputError
from foretape.core.modelfile import require_shape
from foretape.data.clock import DAY, HOUR, WEEK, Clock
from foretape.data.panel import Panel

MONDAY = 4 * DAY  # the first one after the epoch
DAYS_A_BLOCK = 1 << 14
MONTH = 2_629_746_000_000  # on average

# Fitted models travel between processes with their calendars, and NumPy cannot pickle its own.
copyreg.pickle(np.busdaycalendar, lambda days: (np.busdaycalendar, (days.weekmask, days.holidays)))


def _nothing() -> Array:
    return np.empty(0, np.int64)


def weekday_of(days: Array) -> Array:
    """From Monday as 0, for days counted from the epoch."""
    return np.asarray((days + 3) % 7)


def usual_gap(panel: Panel) -> int:
    """The median time between a symbol's bars."""
    gaps = np.diff(panel.time)
    gaps[panel.offsets[(panel.offsets > 0) & (panel.offsets < len(panel))] - 1] = 0
    gaps = gaps[gaps > 0]
    if not len(gaps):
        return 1 if panel.clock.kind == "count" else DAY
    middle = (len(gaps) - 1) // 2  # the lower one, so that it is a gap that occurs
    return int(np.partition(gaps, middle)[middle])


def period_ends(dates: Array, gap: int) -> Array:
    """The last day that each bar may cover. A date early in its week or month may be that of the period's start."""
    days = dates // DAY
    if gap < 5 * DAY:
        return dates
    if gap < 27 * DAY:
        return np.asarray(
            dates + np.select([weekday_of(days) == 6, weekday_of(days) < 3], [gap - 2 * DAY, gap - DAY], 0)
        )
    months = days.astype("datetime64[D]").astype("datetime64[M]")
    ends = (months + np.timedelta64(round(gap / MONTH), "M")).astype("datetime64[D]").astype(np.int64) - 1
    return np.where(days - months.astype("datetime64[D]").astype(np.int64) < 7, ends * DAY, dates)


class Days(NamedTuple):
    """For each day of a stretch: how many bars come before it, and where its own start among the slots."""

    first: int
    before: Array
    first_slot: Array


@final
@dataclass(frozen=True, eq=False)
class Calendar:
    """When bars regularly occur, learned from the training bars.

    `weekly` bars fall on fixed `slots` of the week, less holidays. `monthly` ones come every so many `months`.
    `spaced` ones follow each other by `spacing`, from their one slot of the week if they have it. Days are counted from
    the epoch, and are stored so that a saved model does not depend on a library's tables.
    """

    clock: Clock
    rule: Literal["weekly", "monthly", "spaced"]
    spacing: int
    slots: Array = field(default_factory=_nothing)  # microseconds after Monday midnight
    exchange: str | None = None
    holidays: Array = field(default_factory=_nothing)
    early_closes: Array = field(default_factory=_nothing)
    early_hours: Array = field(default_factory=_nothing)  # when each early close is, after midnight
    zone: str | None = None  # of the market, whose wall clock the slots and hours are on
    shift: int | None = None  # added to times that have no zone, to make them UTC; None if they are the market's
    opens: int = 0
    closes: int = 16 * HOUR
    stamped_at_end: bool = False  # whether a bar's time is that of its end
    months: int = 0
    month_day: int = 1  # 31 is any month's last
    roll: int = 0  # which way a month's day moves off a weekend or holiday

    @staticmethod
    def learn(panel: Panel, exchange: str | None = None) -> "Calendar":
        """`exchange` is a name such as XNYS; without it, one is recognised from the days that have no bars."""
        from foretape.data.sessions import learn_calendar

        return learn_calendar(panel, exchange)

    def check_saved(self) -> None:
        for name in ("slots", "holidays", "early_closes"):
            require_shape(name, getattr(self, name), (None,), "i")
        require_shape("early_hours", self.early_hours, self.early_closes.shape, "i")
        Clock("time", self.zone).check_saved()
        in_week = (np.diff(self.slots, prepend=-1, append=WEEK) > 0).all()
        if (
            self.spacing <= 0
            or not in_week
            or {"weekly": len(self.slots), "monthly": self.months}.get(self.rule, 1) < 1
        ):
            raise InputError("its calendar is incomplete")

    def ahead(self, instants: Array, steps: int) -> Array:
        """The times of the next `steps` bars after each instant, shaped (instant, step)."""
        counts = np.arange(1, steps + 1)
        if not len(instants) or not steps or (self.rule == "spaced" and not len(self.slots)):
            return np.asarray(instants[:, None] + self.spacing * counts)
        if self.rule == "spaced":  # a holiday may have moved this bar off its weekday
            nearest = instants - (instants - MONDAY - self.slots[0] + 3 * DAY) % WEEK + 3 * DAY
            return np.asarray(nearest[:, None] + self.spacing * counts)
        if self.rule == "monthly":
            return self._months_ahead(instants, counts)
        wall = self.wall(instants)
        day = wall // DAY
        days = self._days(int(day.min()), int(day.max()) + 14 * (steps // len(self.slots) + 5))
        today = day - days.first
        passed = np.searchsorted(self.slots, (wall - MONDAY) % WEEK, "right") - days.first_slot[today]
        following = np.minimum(days.before[today] + passed, days.before[today + 1])
        lowest, span = following.min(), np.ptp(following) + steps
        if span < len(instants) * steps:  # bars share their futures, so each time is worked out once
            return np.asarray(self._times(days, lowest + np.arange(span))[(following - lowest - 1)[:, None] + counts])
        return self._times(days, following[:, None] + counts - 1)

    def wall(self, instants: Array) -> Array:
        """Instants on the market's wall clock."""
        return self._wall_clock.local(instants + self.shift if self.shift else instants)

    def from_wall(self, wall: Array) -> Array:
        instants = self._wall_clock.from_local(wall)
        return instants - self.shift if self.shift else instants

    @cached_property
    def weekmask(self) -> Array:
        """Which weekdays, from Monday, have bars."""
        return np.isin(np.arange(7), self.slots // DAY) if self.rule == "weekly" else np.ones(7, bool)

    def closing(self, days: Array) -> Array:
        """When the market closes on each day, after midnight."""
        if not len(self.early_hours):
            return np.full(len(days), self.closes)
        nearest = np.searchsorted(self.early_closes, days).clip(max=len(self.early_closes) - 1)
        return np.where(self.early_closes[nearest] == days, self.early_hours[nearest], self.closes)

    def open_day(self, days: Array, direction: Literal["forward", "backward"]) -> Array:
        """Each day, or the nearest weekday that is no holiday."""
        return np.busday_offset(days.astype("datetime64[D]"), 0, direction, busdaycal=self._weekdays).astype(np.int64)

    @cached_property
    def _weekdays(self) -> np.busdaycalendar:
        return np.busdaycalendar(holidays=self.holidays.astype("datetime64[D]"))

    @cached_property
    def _wall_clock(self) -> Clock:
        is_zoned = self.clock.kind == "time" and (self.clock.zone or self.shift is not None)
        return Clock("time", self.zone or self.clock.zone) if is_zoned else Clock("time")

    @cached_property
    def _known_days(self) -> dict[tuple[int, int], Days]:
        return {}

    def _days(self, first: int, last: int) -> Days:
        blocks = first // DAYS_A_BLOCK, last // DAYS_A_BLOCK + 1
        if blocks not in self._known_days:
            days = np.arange(blocks[0] * DAYS_A_BLOCK, blocks[1] * DAYS_A_BLOCK)
            midnight, ends = weekday_of(days) * DAY, np.full(len(days), DAY)
            if self.clock.kind == "time":
                closing = self.closing(days)
                # Bars after the close, such as the auction's or the evening's, move with it.
                overhang = max(0, int((self.slots % DAY).max()) + 1 - self.closes)
                ends = np.where(closing < self.closes, closing + overhang, ends)
            first_slot, stop_slot = np.searchsorted(self.slots, [midnight, midnight + ends])
            counts = np.where(np.isin(days, self.holidays), 0, stop_slot - first_slot)
            self._known_days[blocks] = Days(int(days[0]), offsets_of(counts), first_slot)
        return self._known_days[blocks]

    def _times(self, days: Days, ranks: Array) -> Array:
        day = np.searchsorted(days.before, ranks, "right") - 1
        return self.from_wall(
            (days.first + day) * DAY + self.slots[days.first_slot[day] + ranks - days.before[day]] % DAY
        )

    def _months_ahead(self, instants: Array, counts: Array) -> Array:
        months = self.wall(instants).view("datetime64[us]").astype("datetime64[M]").astype(np.int64)
        distinct, which = np.unique(months, return_inverse=True)
        return np.asarray(self.in_months(distinct[:, None] + self.months * counts)[which])

    def in_months(self, months: Array) -> Array:
        """The bar's time in each month, counted from the epoch."""
        first, following = (
            (months + n).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) for n in (0, 1)
        )
        days = np.minimum(first + self.month_day, following) - 1
        days = self.open_day(days, "forward" if self.roll > 0 else "backward") if self.roll else days
        return self.from_wall(days * DAY)
