"""Learning a `Calendar` from bars: their spacing, their days and hours, and their exchange."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.data.calendar import MONDAY, MONTH, Calendar, usual_gap, weekday_of
from foretape.data.clock import DAY, HOUR, MINUTE, SECOND, WEEK
from foretape.data.exchanges import YEARS_AHEAD, Exchange, exchange_named, recognised
from foretape.data.panel import Panel

NEW_YORK = "America/New_York"
NEW_YORK_OPEN = 9 * HOUR + 30 * MINUTE
MARKET_ZONES = (NEW_YORK, "Europe/London", "Europe/Berlin")
LATEST_TIMES = 1_000_000  # enough to show a session, and the latest are the likeliest to hold


def learn_calendar(panel: Panel, name: str | None) -> Calendar:
    spacing = usual_gap(panel)
    plain = Calendar(panel.clock, "spaced", spacing)
    if panel.clock.kind == "count" or not len(panel):
        return plain
    times = panel.time if len(panel.symbols) == 1 else np.sort(pd.unique(panel.time))
    exchange = exchange_named(name, int(times[0] // DAY), int(times[-1] // DAY)) if name else None
    if spacing >= 27 * DAY:
        return _monthly(_at(plain, exchange), times)
    if spacing >= 5 * DAY:
        return _weekly(_at(plain, exchange), times)
    if panel.clock.kind == "date":
        return _daily(plain, times // DAY, exchange)
    return _intraday(plain, times[-LATEST_TIMES:], exchange)


def _at(calendar: Calendar, exchange: Exchange | None) -> Calendar:
    if exchange is None:
        return calendar
    name, zone, opens, closes, holidays, early_closes, early_hours = exchange
    closures = {"holidays": holidays, "early_closes": early_closes, "early_hours": early_hours}
    return replace(calendar, exchange=name, zone=zone, opens=opens, closes=closes, **closures)  # type: ignore[arg-type]


def _monthly(plain: Calendar, times: Array) -> Calendar:
    dates = plain.wall(times).view("datetime64[us]").astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    usual_day = int(np.bincount((dates - months).astype(int)).argmax()) + 1
    choices = [
        replace(plain, rule="monthly", months=round(plain.spacing / MONTH), month_day=day, roll=roll)
        for day, roll in ((1, 0), (31, 0), (usual_day, 0), (1, 1), (31, -1), (usual_day, 1))
    ]
    fits = [np.mean(choice.in_months(months.astype(np.int64)) == times) for choice in choices]
    best = choices[int(np.argmax(fits))]
    return replace(best, stamped_at_end=best.month_day > 7) if max(fits) > 0.5 else replace(plain, stamped_at_end=True)


def _weekly(plain: Calendar, times: Array) -> Calendar:
    slots, counts = np.unique((times - MONDAY) % WEEK, return_counts=True)
    slot = slots[[counts.argmax()]]
    is_regular = plain.spacing % WEEK == 0 and counts.max() > 0.7 * len(times)
    # Some stamp a week with the Sunday before it and some with the one after. Late is the safe guess for an event.
    return replace(plain, slots=slot[: int(is_regular)], stamped_at_end=not (is_regular and slot[0] < DAY))


def _trading_days(days: Array) -> Array:
    """The weekdays that usually have bars. Under two weeks of bars cannot show that a working day has none."""
    counts = np.bincount(weekday_of(days), minlength=7)
    usual = counts > counts.max() / 4
    return np.asarray(usual | (np.arange(7) < 5) | usual[5:].all() if days[-1] - days[0] < 14 else usual)


def _closed_days(days: Array, weekmask: Array) -> Array:
    every = np.arange(days[0], days[-1] + 1)
    return np.asarray(every[weekmask[weekday_of(every)] & ~np.isin(every, days)])


def _daily(plain: Calendar, days: Array, exchange: Exchange | None) -> Calendar:
    weekmask = _trading_days(days)
    closed = _closed_days(days, weekmask)
    if exchange is None and len(closed) > len(days) * 0.7:
        return plain  # irregular
    calendar = replace(plain, rule="weekly", spacing=DAY, slots=DAY * np.flatnonzero(weekmask))
    if weekmask.all() and exchange is None:
        return replace(calendar, closes=DAY)
    if exchange is None and weekmask.tolist() == [True] * 5 + [False] * 2:
        exchange = recognised(days, closed)
    return _at(calendar, exchange) if exchange else replace(calendar, holidays=_fixed_holidays(days, closed))


def _fixed_holidays(days: Array, closed: Array) -> Array:
    """Dates of the year that never had a bar, such as Christmas Day for a currency."""

    def month_and_day(numbers: Array) -> Array:
        dates = numbers.astype("datetime64[D]")
        months = dates.astype("datetime64[M]")
        return np.asarray(100 * (months.astype(int) % 12 + 1) + (dates - months).astype(int) + 1)

    dates, counts = np.unique(month_and_day(closed), return_counts=True)
    fixed = np.setdiff1d(dates[(counts >= 3) | np.isin(dates, [101, 1225])], month_and_day(days))
    span = np.arange(days[0] - 366, days[-1] + 366 * YEARS_AHEAD) if len(fixed) else closed[:0]
    return np.asarray(span[np.isin(month_and_day(span), fixed)])


def _intraday(plain: Calendar, times: Array, exchange: Exchange | None) -> Calendar:
    spacing, gaps = plain.spacing, np.diff(times)
    unbroken = (gaps[gaps <= max(spacing, min(5 * spacing, HOUR // 2))]).sum() >= 0.97 * gaps.sum()
    is_regular = (
        spacing % SECOND == 0 and np.mean(gaps[gaps < 5 * spacing] % min(spacing, HOUR // 2) == 0) > 0.9
        if len(gaps)
        else False
    )
    if not is_regular or (unbroken and exchange is None):
        return replace(_at(plain, exchange), closes=exchange.closes if exchange else DAY if unbroken else 16 * HOUR)
    calendar = min(
        _wall_clocks(plain, exchange), key=lambda choice: _untidiness(choice.wall(times), choice is not plain)
    )
    wall = calendar.wall(times)
    slots, days = _slots(wall, spacing), np.unique(wall // DAY)
    if len(slots) * spacing > 0.99 * WEEK:
        return replace(plain, closes=DAY)
    calendar = replace(calendar, rule="weekly", slots=slots)
    hours = slots % DAY
    if exchange is None and calendar.weekmask.tolist() == [True] * 5 + [False] * 2 and np.ptp(hours) < 17 * HOUR:
        exchange = recognised(days, closed := _closed_days(days, calendar.weekmask))
        is_new_york = 0 <= hours.min() - NEW_YORK_OPEN <= spacing and 15 * HOUR <= hours.max() <= 16 * HOUR
        if is_new_york and not len(closed) and calendar.clock.zone in (None, NEW_YORK):
            new_york = exchange_named("XNYS", int(days[0]), int(days[-1]))
            exchange = None if np.isin(new_york.holidays, days).any() else new_york
    if exchange is None:
        is_day_session = np.ptp(hours) < 10 * HOUR
        return replace(calendar, closes=int(hours.max()) + spacing if is_day_session else 16 * HOUR)
    return _in_hours_of(calendar, exchange, times)


def _wall_clocks(plain: Calendar, exchange: Exchange | None) -> list[Calendar]:
    """A market's hours move with its own daylight saving, whatever clock the file keeps."""
    zones = [zone for zone in ([exchange.zone] if exchange else MARKET_ZONES) if zone != plain.clock.zone]
    return [plain] + [replace(plain, zone=zone, shift=None if plain.clock.zone else 0) for zone in zones]


def _presence(wall: Array) -> tuple[Array, Array, Array]:
    """The slots of the week that ever had a bar; in how many weeks each did; and in how many it could have."""
    slots, counts = np.unique((wall - MONDAY) % WEEK, return_counts=True)
    return slots, counts, np.maximum(1, (wall[-1] - MONDAY - slots) // WEEK - (wall[0] - 1 - MONDAY - slots) // WEEK)


def _untidiness(wall: Array, is_foreign: bool) -> float:
    """How many sessions start at an unusual time of day. Another clock than the file's must do clearly better."""
    gaps = np.diff(wall)
    starts = wall[1:][gaps > max(3 * HOUR, gaps.max(initial=0) // 20, 1.5 * np.median(gaps))] % DAY // (HOUR // 2)
    unusual = len(starts) - np.bincount(starts).max(initial=0)
    return float(1.5 * unusual + 1 if is_foreign else unusual)


def _slots(wall: Array, spacing: int) -> Array:
    if wall[-1] - wall[0] < 3 * WEEK and not (weekmask := _trading_days(np.unique(wall // DAY)))[5:].any():
        hours, counts = np.unique(wall % DAY, return_counts=True)
        slots = (DAY * np.flatnonzero(weekmask)[:, None] + hours[counts > counts.max() / 4]).ravel()
    else:
        slots, counts, chances = _presence(wall)
        slots = slots[counts / chances > 0.4 * np.quantile(counts / chances, 0.75)]
    # A quiet minute is still part of the session.
    gaps = np.diff(slots)
    is_lull = (gaps > spacing) & (gaps <= 15 * MINUTE) & (gaps % spacing == 0)
    lulls = [np.arange(slots[at], slots[at + 1], spacing) for at in np.flatnonzero(is_lull).tolist()]
    return np.unique(np.concatenate([slots, *lulls]))


def _in_hours_of(calendar: Calendar, exchange: Exchange, times: Array) -> Calendar:
    """The calendar with the exchange's holidays; and with its hours, if the bars can be put on its wall clock."""
    spacing, hours = calendar.spacing, calendar.slots % DAY
    is_placed = calendar.clock.zone is not None
    if not is_placed and calendar.shift is not None:  # a fixed offset, which the session's start gives away
        calendar = replace(calendar, shift=round((exchange.opens - int(hours.min())) / HOUR) * HOUR)
        is_placed = True
    placed = _at(calendar, exchange)
    if is_placed:
        placed = replace(placed, slots=_slots(placed.wall(times), spacing))
        hours = placed.slots % DAY
    elif hours.min() > exchange.opens + max(spacing, HOUR // 2) or hours.max() + spacing < exchange.closes - HOUR // 2:
        late = round((int(hours.min()) - exchange.opens) / HOUR) * HOUR  # the file is on another clock
        moved = {"opens": exchange.opens + late, "closes": exchange.closes + late, "zone": None}
        return replace(placed, early_hours=exchange.early_hours + late, **moved)  # type: ignore[arg-type]
    at_end = exchange.opens < hours.min() <= exchange.opens + spacing and hours.max() == exchange.closes
    return replace(placed, stamped_at_end=bool(at_end))
