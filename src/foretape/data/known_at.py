"""When each value became known: the one rule for bars, joined columns, event values and other symbols.

A consumer compares that time with the end of its own bar, and does nothing else. Where the input leaves a time open,
a value is known at the latest time that fits, and a bar ends at the earliest. One bar late costs a little skill; one
bar early invents an edge.
"""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import note
from foretape.data.calendar.calendar import HALF_HOUR, MONDAY, MONTH, Calendar, is_stamped_at_end, usual_gap, weekday_of
from foretape.data.clock import DAY, HOUR, MINUTE, WEEK, Clock
from foretape.data.dates import parse_clock
from foretape.data.panel import Panel

type Stamping = Literal["start", "end"]

SUNDAY = 6
EVENING = 14 * HOUR  # New York's 17:00, as far west as Los Angeles
MORNING = 9 * HOUR + 30 * MINUTE  # `bmo`, at a market whose session opens the evening before
GAPS_BEHIND, GAPS_AHEAD = 8, 3  # around a stamp, that give its bar's length
LONGEST_CLOSURE = 10 * DAY  # by which a bar of several trading days may outlast the usual one
MOST = 0.8  # of the stamps, for a pattern to hold despite holidays
FEWEST_GAPS = 4  # that show a symbol's bars to be longer than the others'
TIME_BITS = 57  # that hold any time in microseconds


# Values in a column


class Known(NamedTuple):
    """When each of a column's values is known, on the column's own clock."""

    at: Array
    length: Array  # of each value's bar
    is_late_reading: bool  # bars of several days were taken to start at their stamps, which may be their ends


def column_known(time: Array, clock: Clock, stamping: Stamping | None = None) -> Known:
    """`time` has the stamps of one symbol's values in one column, so that its neighbours do not matter.

    A bar with a plain date ends at a midnight, which `day_known` turns into a moment.
    """
    length = _lengths(time, clock)
    if clock.kind == "count":
        return Known(time + (0 if stamping == "end" else length), length, False)
    as_ends = time + DAY * (clock.kind == "date")
    if stamping == "end" or not len(time):
        return Known(as_ends, length, False)
    is_long = length > DAY + HOUR
    at = time + length
    # A change of the clocks lengthens a bar, and so does a weekend or holiday inside one of several days.
    slack = np.where(is_long, LONGEST_CLOSURE, np.minimum(HOUR, length // 2))
    following = np.append(time[1:], time[-1] + _longest_gap(time, length[-1]) * is_long[-1])
    if (monthly := np.flatnonzero(length >= 27 * DAY)).size:
        wall = clock.local(time[monthly])
        if stamping is None and clock.kind == "date" and _are_month_edges(wall, 1):
            at[monthly], slack[monthly], is_long[monthly] = as_ends[monthly], 0, False
        else:
            at[monthly] = clock.from_local(_months_later(wall, length[monthly]))
    at = np.where((following > at) & (following <= at + slack), following, at)
    return Known(at, length, stamping is None and bool(is_long.mean() > 0.5))


def _lengths(time: Array, clock: Clock) -> Array:
    """Each bar's length, from the gaps around it, since a series may be monthly at first and daily later."""
    gaps = np.diff(time)
    if not len(gaps):
        return np.full(len(time), 1 if clock.kind == "count" else DAY)
    windows = np.lib.stride_tricks.sliding_window_view
    size = min(GAPS_BEHIND, len(gaps))
    middle = (size - 1) // 2  # the lower one, so that it is a gap that occurs
    lengths = np.pad(np.partition(windows(gaps, size), middle)[:, middle], (size, 0), "edge")
    if len(gaps) >= GAPS_AHEAD:
        # The first of some longer bars follows short gaps. Beyond a weekend's length, no thin trading explains it.
        ahead = windows(gaps, GAPS_AHEAD).min(1)
        first = lengths[: len(ahead)]
        first[:] = np.where(ahead >= np.maximum(2 * first, 5 * DAY), ahead, first)
    return lengths


def _longest_gap(time: Array, length: int) -> int:
    """How long the last bar may be. Bars of so many trading days vary, while the calendar's periods do not."""
    gaps = np.diff(time)
    if length >= 27 * DAY or not len(gaps) or np.mean((time - time[-1] + HOUR) % length <= 2 * HOUR) > 0.5:
        return 0
    return int(gaps[gaps <= length + LONGEST_CLOSURE].max())


def _are_month_edges(wall: Array, direction: int) -> bool:
    """Whether the stamps are the last (1) or first (-1) days or weekdays of their months."""
    dates = wall.view("datetime64[us]").astype("datetime64[D]")
    beyond = np.busday_offset(dates + np.timedelta64(direction, "D"), 0, "forward" if direction > 0 else "backward")
    return bool(np.mean(beyond.astype("datetime64[M]") != dates.astype("datetime64[M]")) >= MOST)


def _months_later(wall: Array, length: Array) -> Array:
    """The ends of bars of a month or more that start at these times."""
    months = np.rint(length / MONTH).astype(np.int64)
    nearest = (wall + MONTH // 2).view("datetime64[us]").astype("datetime64[M]")
    start, end = (month.astype("datetime64[us]").view(np.int64) for month in (nearest, nearest + months))
    if (wall % DAY == 0).all() and _are_month_edges(wall, -1):
        return np.asarray(end)
    is_calendar = np.abs(length - months * MONTH) <= 2 * DAY
    return np.where(is_calendar, end + wall - start, wall + length)


def day_known(midnight: Array, reader: Clock) -> Array:
    """When, on a reader's wall clock, a day of unknown hours is over.

    That is midnight there or in UTC, whichever is later: east of Greenwich, midnight comes before New York's close.
    """
    return np.maximum(midnight, reader.local(midnight))


# Bars


def bar_ends(time: Array, clock: Clock, length: int) -> Array:
    """The earliest time at which each bar may have ended. For plain dates, the start of its last day.

    A week or month that is dated on a weekend has usually ended on the Friday.
    """
    if clock.kind == "count" or length < 5 * DAY:
        return time
    wall = clock.local(time)
    dates = wall.view("datetime64[us]").astype("datetime64[D]")
    starts_month = (length >= 27 * DAY) & (dates == dates.astype("datetime64[M]"))
    friday = np.busday_offset(dates, 0, "backward").astype(np.int64) * DAY
    return np.where((wall % DAY == 0) & ~starts_month, clock.from_local(friday), time)


def last_moments(panel: Panel) -> tuple[int, int]:
    """For resampling: how long after its stamp a bar's last moment comes, and the bars' length if it is evident.

    Ticks last no time. Bars of several days stay at their stamps, as a join reads those as starts in any case.
    """
    if panel.clock.kind != "time" or len(panel) < 2:
        return 0, 0
    wall, gap = panel.clock.local(panel.time), usual_gap(panel)
    if gap >= DAY - HOUR:
        opens_on_sunday = (weekday_of(wall // DAY) == SUNDAY).any() and np.median(wall % DAY) >= EVENING
        return (DAY - HOUR - 1 if gap <= DAY + HOUR and opens_on_sunday else 0), 0
    if "high" not in panel.columns:
        return 0, 0
    if is_stamped_at_end(wall, gap):
        return -gap, 0
    gaps = np.diff(panel.time)
    is_regular = np.mean((gaps > 0) & (gaps < gap)) < 0.01  # a thin market's usual gap is not its bars' length
    return (gap - 1, gap) if is_regular else (0, 0)


def symbol_cohorts(panel: Panel) -> Array:
    """For each symbol, a number that is equal where bars of one stamp end together, so that they may be pooled.

    A weekly bar dated Monday is not known with the daily bars of that Monday. Zero is the panel's shortest bars.
    """
    cohorts = np.zeros(len(panel.symbols), np.int64)
    if len(judged := np.flatnonzero(panel.lengths > FEWEST_GAPS)) < 2:
        return cohorts
    gaps = np.diff(panel.time, append=0)
    gaps[panel.last_rows()] = np.iinfo(np.int64).max
    gaps[gaps <= 0] = np.iinfo(np.int64).max
    # The least gap, as thin trading lengthens the usual one. Holidays shorten it, but by less than half.
    least = np.zeros(len(cohorts))
    least[panel.lengths > 0] = np.minimum.reduceat(gaps, panel.offsets[:-1][panel.lengths > 0])
    length, cohort = least[judged].min(), 0
    for symbol in judged[np.argsort(least[judged])]:
        if least[symbol] >= 2 * length:
            length, cohort = least[symbol], cohort + 1
        cohorts[symbol] = cohort
    return cohorts


def pool_keys(time: Array, offsets: Array, cohorts: Array) -> Array:
    """A number for each row, equal where bars end together. Pool symbols by this, and never by their stamps."""
    return time + (cohorts << TIME_BITS).repeat(np.diff(offsets)) if cohorts.any() else time


# Events


class Placed(NamedTuple):
    """Events in one market. A bar with `time >= at` ends after the event; with `time >= published`, after its value."""

    when: Array  # the event's moment, on the market's wall clock
    at: Array
    published: Array  # by the last moment at which the value may have come out
    is_late_reading: Array  # the value waits for the next bar, since the bars' stamps may be their ends


def events_known(dates: pd.Series, timing: pd.Series | None, zones: pd.Series, calendar: Calendar) -> Placed:
    """`dates` may hold times of day, and `timing` gives a time or a word to those that do not."""
    if calendar.clock.kind == "count":
        numbers = np.array(dates, np.int64)
        return Placed(numbers, numbers.copy(), numbers.copy(), np.zeros(len(dates), bool))
    wall = np.array(pd.DatetimeIndex(dates).as_unit("us").asi8)
    words = np.full(len(wall), "", object) if timing is None else timing.fillna("").to_numpy(object)
    words = np.where(wall % DAY, "", words)
    is_timed = wall % DAY > 0
    for word in set(words.tolist()) - {"", "bmo", "amc", "intraday"}:
        wall[words == word] += time.micros if (time := parse_clock(word)) else 0
        is_timed |= words == word
    wall[is_timed] = _on_market_clock(wall[is_timed], zones[is_timed], calendar)
    if is_timed.any() and len(named := zones[is_timed].dropna()) and not _market_zone(calendar):
        note(f"Some events are in {named.iloc[0]}, but the bars' zone is unknown; give --tz or --calendar.")

    days = wall // DAY
    midnight, opening = days * DAY, calendar.opening(days)
    closing = midnight + calendar.closing(days)
    morning = midnight + np.where(opening < 0, MORNING, opening)
    # `intraday` is taken as late as it could be, so that it is never known too soon.
    when = np.select([words == "amc", words == "intraday", words == "bmo"], [closing, closing - 1, morning], wall)

    day_over = np.maximum(midnight + DAY, _on_market_clock(midnight + DAY, zones, calendar))
    if calendar.clock.kind == "time" and calendar.spacing < DAY:
        day_over = day_known(day_over, Clock("time", _market_zone(calendar)))
    is_exact = is_timed | ((words == "bmo") & (opening > 0))  # with no morning bell, `bmo` may be any time
    is_before_close = (words == "bmo") | (words == "intraday")
    out_by = np.select([is_exact, is_before_close], [when, closing - 1], np.maximum(day_over, closing))
    at = _first_bar(when, is_timed | (words != ""), calendar, calendar.stamped_at_end)
    as_starts, as_ends = (_first_bar(out_by, np.True_, calendar, at_end) for at_end in (False, True))
    published = np.where(_is_stamped_at_start(calendar, opening, closing - midnight), as_starts, as_ends)
    return Placed(when, at, np.maximum(at, published), (published > as_starts) & (not calendar.stamped_at_end))


def _is_stamped_at_start(calendar: Calendar, opening: Array, closing: Array) -> Array:
    """Whether the bars prove it, by each day's hours: as starts, their stamps just cover the session."""
    if calendar.stamped_at_end or calendar.rule != "weekly" or calendar.spacing >= DAY:
        return np.zeros(len(opening), bool)
    hours, length = calendar.slots % DAY, calendar.spacing
    first, last = hours.min(), hours.max()
    covers = (first <= opening) & (opening < first + length) & (last < closing) & (closing <= last + length)
    starts_on_the_dot = length < HALF_HOUR and first % HALF_HOUR == 0 and last - first < DAY - HOUR
    return np.asarray((covers & (calendar.exchange is not None)) | starts_on_the_dot)


def _first_bar(wall: Array, is_moment: Array | np.bool_, calendar: Calendar, stamped_at_end: bool) -> Array:
    """The earliest time that a bar can have and still end after each moment. A whole day takes its first bar."""
    days = wall // DAY
    closing = days * DAY + calendar.closing(days)
    moments = calendar.from_wall(wall)
    if calendar.clock.kind == "date" or calendar.spacing >= DAY:
        first = calendar.from_wall(_first_day(days + (wall >= closing), calendar, stamped_at_end) * DAY)
        return np.maximum(first, moments + 1) if stamped_at_end and calendar.clock.kind == "time" else first
    at = moments + 1 if stamped_at_end else np.where(is_moment, moments - calendar.spacing + 1, moments)
    # The session's last bar ends at the close, however long the others are.
    is_cut_short = (wall >= closing) & (calendar.rule == "weekly") & (calendar.exchange is not None)
    return np.where(is_cut_short, np.maximum(at, calendar.from_wall(closing)), at)


def _first_day(days: Array, calendar: Calendar, stamped_at_end: bool) -> Array:
    """The earliest date of a bar that covers each day's trading."""
    if calendar.spacing < 5 * DAY:
        return days
    days = calendar.open_day(days, "forward")
    if stamped_at_end:
        return days
    if calendar.rule == "monthly":
        months = days.astype("datetime64[D]").astype("datetime64[M]") - np.timedelta64(calendar.months - 1, "M")
        return np.asarray(months.astype("datetime64[D]").astype(np.int64))
    return np.asarray(days - (days - MONDAY // DAY) % 7 - (calendar.spacing - WEEK) // DAY)


def _market_zone(calendar: Calendar) -> str | None:
    """The zone of the calendar's wall clock, if the bars show it."""
    clock = calendar.clock
    return (calendar.zone or clock.zone) if clock.zone or clock.kind == "date" or calendar.exchange else None


def _on_market_clock(wall: Array, zones: pd.Series, calendar: Calendar) -> Array:
    """Times with no zone are the bars' own. Where the bars' zone is unknown, all stay as written."""
    clock = calendar.clock
    moved = np.array(calendar.wall(clock.from_local(wall)))
    if market := _market_zone(calendar):
        for zone in zones.dropna().unique():
            rows = (zones == zone).to_numpy(bool)
            moved[rows] = Clock("time", market).local(Clock("time", zone).from_local(wall[rows])) + calendar.lead
    return moved
