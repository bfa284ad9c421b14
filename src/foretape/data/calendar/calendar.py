"""The one source of future bar times, in training, backtests and live use alike."""

import copyreg
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, final

import numpy as np

from foretape.core.arrays import Array, numbered, offsets_of
from foretape.core.errors import InputError
from foretape.core.modelfile import require_shape
from foretape.data.calendar.exchange_rules import rules_of
from foretape.data.calendar.exchange_rules import weekday_of as weekday_of
from foretape.data.calendar.hours import CLOSE, OPEN, session_hours, unlisted_closes
from foretape.data.calendar.weeks import MONDAY_TO_FRIDAY, TradingWeeks
from foretape.data.clock import DAY, HOUR, MINUTE, SECOND, WEEK, Clock
from foretape.data.panel import Panel

MONDAY = 4 * DAY  # the first one after the epoch
HALF_HOUR = HOUR // 2
FEWEST_GAPS_JUDGED = 30
DAYS_A_BLOCK = 1 << 14
MONTH = 2_629_746_000_000  # on average

# Fitted models travel between processes with their calendars, and NumPy cannot pickle its own.
copyreg.pickle(np.busdaycalendar, lambda days: (np.busdaycalendar, (days.weekmask, days.holidays)))


def _nothing() -> Array:
    return np.empty(0, np.int64)


def _gaps(panel: Panel) -> Array:
    gaps = np.diff(panel.time)
    gaps[panel.offsets[(panel.offsets > 0) & (panel.offsets < len(panel))] - 1] = 0
    return np.asarray(gaps[gaps > 0])


def usual_gap(panel: Panel) -> int:
    """The median time between a symbol's bars."""
    gaps = _gaps(panel)
    if not len(gaps):
        return 1 if panel.clock.kind == "count" else DAY
    return _median(gaps)


def _median(gaps: Array) -> int:
    middle = (len(gaps) - 1) // 2  # the lower one, so that it is a gap that occurs
    return int(np.partition(gaps, middle)[middle])


def length_text(gap: int) -> str:
    """As --resample takes it."""
    if gap >= 28 * DAY:
        return f"{round(gap / MONTH)}mo"
    units = {"w": WEEK, "d": DAY, "h": HOUR, "min": MINUTE}
    unit = next((unit for unit, size in units.items() if gap % size == 0), "s")
    return f"{gap / units.get(unit, SECOND):g}{unit}"


def is_stamped_at_end(wall: Array, gap: int) -> bool:
    """Whether sessions run as from 09:31 to 16:00, and not from 09:30 to 15:59. Longer bars cannot show it."""
    if gap >= HALF_HOUR:
        return False
    firsts = np.flatnonzero(np.diff(wall, prepend=wall[0] - DAY) >= HOUR)
    fits = (wall[firsts] % HALF_HOUR == gap) & (wall[firsts - 1] % HALF_HOUR == 0)
    return bool(fits.mean() > 0.5)


def _day_in(months: Array, month_day: Array | int) -> Array:
    """That day of each month, or its last."""
    first, following = ((months + n).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64) for n in (0, 1))
    return np.asarray(np.minimum(first + month_day, following) - 1)


class Days(NamedTuple):
    """For each day of a stretch: how many bars come before it, and where its own start among the slots."""

    first: int
    before: Array
    first_slot: Array


@final
@dataclass(frozen=True, eq=False)
class Calendar:
    """When bars regularly occur, learned from the training bars.

    `weekly` bars fall on fixed `slots` of the week, less holidays. `monthly` ones come every so many `months`, with
    their time of day as the one slot. `spaced` ones follow each other by `spacing`, in their one slot of the week if
    they have it. `semimonthly` ones fall on `month_day` and `second_day`. Days are counted from the epoch, and are
    stored so that a saved model's future times do not depend on a library's tables. In a panel of several markets,
    this is the calendar of the largest, and `others` has the rest.
    """

    clock: Clock
    rule: Literal["weekly", "monthly", "semimonthly", "spaced"]
    spacing: int
    slots: Array = field(default_factory=_nothing)  # microseconds after Monday midnight
    exchange: str | None = None
    holidays: Array = field(default_factory=_nothing)
    early_closes: Array = field(default_factory=_nothing)
    early_hours: Array = field(default_factory=_nothing)  # when each early close is, after midnight
    zone: str | None = None  # of the market, whose wall clock the slots and hours are on
    shift: int | None = None  # added to times that have no zone, to make them UTC; None if they are the market's
    lead: int = 0  # how far such times are ahead of the market's, if they keep its daylight saving on another clock
    opens: int = 0  # at the end of the training bars, as is `closes`; `opening` and `closing` go by date
    closes: int = 16 * HOUR
    stamped_at_end: bool = False  # whether a bar's time is that of its end
    months: int = 0
    month_day: int = 1  # 31 is any month's last
    roll: int = 0  # which way a week's or month's day moves off a weekend or holiday
    phase: int = 0  # of bars that are several weeks or months apart: the first from the epoch on that has one
    symbols: tuple[str, ...] = ()  # that follow it, if it is among another's `others`
    others: tuple[Calendar, ...] = ()
    second_day: int = 31
    changes: Array = field(default_factory=_nothing)  # the days on which the trading week or the session moved
    eras: tuple[Array, ...] = ()  # the week's slots before, between and after those days, if `slots` do not say all

    def check_saved(self) -> None:
        for name in ("slots", "holidays", "early_closes"):
            require_shape(name, getattr(self, name), (None,), "i")
        for slots in self.eras:
            require_shape("eras", slots, (None,), "i")
        require_shape("early_hours", self.early_hours, self.early_closes.shape, "i")
        require_shape("changes", self.changes, (len(self.eras[1:]),), "i")
        Clock("time", self.zone).check_saved()
        in_week = all((np.diff(slots, prepend=-1, append=WEEK) > 0).all() for slots in (self.slots, *self.eras))
        has_bars = {"weekly": len(self.slots), "monthly": self.months}.get(self.rule, 1) > 0
        if self.spacing <= 0 or not in_week or not has_bars or not all(map(len, self.eras)):
            raise InputError("its calendar is incomplete")

    def require_like(self, panel: Panel) -> None:
        """Refuse bars of another clock or length than the training bars, whose statistics would not fit them."""
        self.clock.require_like(panel.clock)
        if self.clock.kind == "count" or len(gaps := _gaps(panel)) < FEWEST_GAPS_JUDGED:
            return
        gap = _median(gaps)
        ratio = min(max(gap / usual, usual / gap) for market in self.markets for usual in market._usual_gaps)
        is_regular = np.mean(np.abs(gaps - gap) <= gap / 8) > 0.5  # ticks come faster on some days than on others
        if ratio >= (2 if is_regular else 20):
            ours, theirs = length_text(self.spacing), length_text(gap)
            way_out = f"Add --resample {ours}, or fit" if gap < self.spacing else "Fit"
            raise InputError(f"The model was fitted on {ours} bars, but these are {theirs}. {way_out} it on these.")

    @property
    def _usual_gaps(self) -> tuple[int, ...]:
        """Daily bars on two or three weekdays are mostly more than a day apart."""
        if self.rule == "weekly" and self.spacing == DAY and len(self.slots) < 5:
            return DAY, *np.diff(self.slots, append=self.slots[0] + WEEK).tolist()
        return (self.spacing,)

    @property
    def markets(self) -> tuple[Calendar, ...]:
        return (self, *self.others)

    def market_of(self, symbols: Sequence[str]) -> Array:
        """Each symbol's position in `markets`. One that the training bars did not have is in the largest."""
        return np.array([self._market_numbers.get(symbol.casefold(), 0) for symbol in symbols], np.int64)

    def after(self, panel: Panel, rows: Array, steps: int) -> tuple[Array, Array]:
        """A grid and an index, such that `grid[index]` has the times of the `steps` bars after each of the rows."""
        times, index = numbered(panel.time[rows])
        if not self.others:
            return self.ahead(times, steps), index
        market = self.market_of(panel.symbols)[panel.symbol_index[rows]]
        pairs, index = np.unique(market * len(times) + index, return_inverse=True)
        market, time = np.divmod(pairs, max(len(times), 1))
        grids = [calendar.ahead(times[time[market == at]], steps) for at, calendar in enumerate(self.markets)]
        return np.concatenate(grids), index

    def ahead(self, instants: Array, steps: int) -> Array:
        """The times of this market's next `steps` bars after each instant, shaped (instant, step)."""
        counts = np.arange(1, steps + 1)
        if not len(instants) or not steps or (self.rule == "spaced" and not len(self.slots)):
            return np.asarray(instants[:, None] + self.spacing * counts)
        if self.rule != "weekly":
            distinct, which = np.unique(self.period_of(instants), return_inverse=True)
            return np.asarray(self.time_of(distinct[:, None] + counts)[which])
        wall = self.wall(instants) + self._eve
        day = wall // DAY
        days = self._days(int(day.min()), int(day.max()) + 14 * (steps // len(self.slots) + 5))
        today = day - days.first
        passed = np.searchsorted(self._all_slots, self._midnights(day) + wall % DAY, "right") - days.first_slot[today]
        following = np.minimum(days.before[today] + passed, days.before[today + 1])
        lowest, span = following.min(), following.max() - following.min() + steps
        if span < len(instants) * steps:  # bars share their futures, so each time is worked out once
            return np.asarray(self._times(days, lowest + np.arange(span))[(following - lowest - 1)[:, None] + counts])
        return self._times(days, following[:, None] + counts - 1)

    def wall(self, instants: Array) -> Array:
        """Instants on the market's wall clock."""
        return self._wall_clock.local(instants + self.shift if self.shift else instants)

    def session_of(self, instants: Array) -> Array:
        """The trading day of each intraday bar. An evening's session belongs to the next day."""
        eve = self._eve if self.rule == "weekly" else 0
        return np.asarray((self.wall(instants) + eve - self.stamped_at_end) // DAY)

    def from_wall(self, wall: Array) -> Array:
        instants = self._wall_clock.from_local(wall)
        return instants - self.shift if self.shift else instants

    @cached_property
    def weekmask(self) -> Array:
        """Which weekdays, from Monday, have bars in any era."""
        return np.asarray(self._weeks.weekmasks.any(0)) if self.rule == "weekly" else np.ones(7, bool)

    def business_days(self, *, holidays: bool) -> np.busdaycalendar:
        """The days that have bars, by the trading week of each date; less the holidays, or with them."""
        if self.rule != "weekly":
            return np.busdaycalendar(self.weekmask, self.holidays.astype("datetime64[D]") if holidays else [])
        return self._weeks.business_days(self.holidays if holidays else _nothing())

    def opening(self, days: Array) -> Array:
        """When each day's session opened, after that day's midnight: negative if on the evening before."""
        if self.exchange and rules_of(self.exchange):
            return np.asarray(session_hours(self.exchange, days)[OPEN] + self.lead)
        return np.full(len(days), self.opens - DAY * (self.opens >= self.closes))

    def closing(self, days: Array) -> Array:
        """When each day's session closed, after midnight: by the hours of that date, surprises included."""
        if self.exchange and rules_of(self.exchange):
            closes = session_hours(self.exchange, days)[CLOSE]
            if self.spacing >= DAY:  # shorter bars show for themselves where a session ends
                closes = np.minimum(closes, unlisted_closes(self.exchange, days))
            return np.asarray(closes + self.lead)
        return self._planned_closing(days)

    def _planned_closing(self, days: Array) -> Array:
        if not len(self.early_hours):
            return np.full(len(days), self.closes)
        nearest = np.searchsorted(self.early_closes, days).clip(max=len(self.early_closes) - 1)
        return np.where(self.early_closes[nearest] == days, self.early_hours[nearest], self.closes)

    def open_day(self, days: Array, direction: Literal["forward", "backward"]) -> Array:
        """Each day, or the nearest one on which the market trades."""
        return np.busday_offset(days.astype("datetime64[D]"), 0, direction, busdaycal=self._weekdays).astype(np.int64)

    @cached_property
    def _weekdays(self) -> np.busdaycalendar:
        return self._weeks.business_days(self.holidays)

    @cached_property
    def _weeks(self) -> TradingWeeks:
        if not self.eras and self.rule != "weekly":
            return TradingWeeks(self.changes, MONDAY_TO_FRIDAY[None])
        weekmasks = [np.isin(np.arange(7), slots // DAY) for slots in self.eras or (self.slots,)]
        return TradingWeeks(self.changes, np.array(weekmasks))

    @cached_property
    def _eve(self) -> int:
        """How long before midnight a session starts, if the bars show it: it has the next day's holidays."""
        has_evening = self.opens >= self.closes and self.slots[-1] >= 6 * DAY + self.opens
        return DAY - self.opens if has_evening else 0

    @cached_property
    def _all_slots(self) -> Array:
        """Every era's slots as one week after another, on a clock whose midnight is never inside a session."""
        weeks = [np.sort((slots + self._eve) % WEEK) for slots in self.eras or (self.slots,)]
        return np.concatenate([era * WEEK + slots for era, slots in enumerate(weeks)])

    def _midnights(self, days: Array) -> Array:
        """Where each day starts among `_all_slots`."""
        return np.asarray(np.searchsorted(self.changes, days, "right") * WEEK + weekday_of(days) * DAY)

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
            midnight, ends = self._midnights(days), np.full(len(days), DAY)
            if self.clock.kind == "time":
                closing = self._planned_closing(days)
                # Bars after the close, such as the auction's or the evening's, move with it.
                overhang = max(0, int(((self.slots + self._eve) % DAY).max()) + 1 - self._eve - self.closes)
                ends = np.where(closing < self.closes, np.minimum(closing + self._eve + overhang, DAY), ends)
            first_slot, stop_slot = np.searchsorted(self._all_slots, [midnight, midnight + ends])
            counts = np.where(np.isin(days, self.holidays), 0, stop_slot - first_slot)
            self._known_days[blocks] = Days(int(days[0]), offsets_of(counts), first_slot)
        return self._known_days[blocks]

    def _times(self, days: Days, ranks: Array) -> Array:
        day = np.searchsorted(days.before, ranks, "right") - 1
        slots = self._all_slots[days.first_slot[day] + ranks - days.before[day]]
        return self.from_wall((days.first + day) * DAY + slots % DAY - self._eve)

    @cached_property
    def _market_numbers(self) -> dict[str, int]:
        return {symbol.casefold(): at for at, other in enumerate(self.others, 1) for symbol in other.symbols}

    @property
    def units_a_bar(self) -> int:
        return self.months or max(1, self.spacing // WEEK)

    def unit_of(self, instants: Array) -> Array:
        """Months from the epoch if the bars are monthly, else weeks."""
        wall = self.wall(instants)
        if self.rule in ("monthly", "semimonthly"):
            return wall.view("datetime64[us]").astype("datetime64[M]").astype(np.int64)
        return np.asarray((wall - MONDAY) // WEEK)

    def period_of(self, instants: Array) -> Array:
        """Each bar's number, for bars of a week or more. An unfinished one has the number that it will keep."""
        if self.rule == "semimonthly":
            nearby = 2 * self.unit_of(instants)[:, None] + np.arange(-1, 3)  # a roll can cross the month's end
            return np.asarray(nearby[:, 0] + (self.time_of(nearby) < instants[:, None]).sum(1))
        units = self.unit_of(instants) - self.phase
        return np.asarray((units + (self.units_a_bar - 1) * self.stamped_at_end) // self.units_a_bar)

    def time_of(self, periods: Array) -> Array:
        """The regular time of the bars with these numbers."""
        units = periods * self.units_a_bar + self.phase
        weekday, hour = divmod(int(self.slots.sum()), DAY)
        if self.rule == "semimonthly":
            days = _day_in(periods // 2, np.where(periods % 2, self.second_day, self.month_day))
        elif self.rule == "monthly":
            days = _day_in(units, self.month_day)
        else:
            days = MONDAY // DAY + 7 * units + weekday
        days = self.open_day(days, "forward" if self.roll > 0 else "backward") if self.roll else days
        return self.from_wall(days * DAY + hour)
