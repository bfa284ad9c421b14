"""Learning a `Calendar` from bars: their spacing, their days and hours, and their exchange."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, distinct
from foretape.data.calendar import MONDAY, MONTH, Calendar, is_stamped_at_end, usual_gap, weekday_of
from foretape.data.clock import DAY, HOUR, MINUTE, SECOND, WEEK
from foretape.data.exchanges import YEARS_AHEAD, Exchange, exchange_named, recognised
from foretape.data.panel import Panel

NEW_YORK = "America/New_York"
NEW_YORK_OPEN = 9 * HOUR + 30 * MINUTE
MARKET_ZONES = (NEW_YORK, "Europe/London", "Europe/Berlin", "Australia/Sydney")
LATEST_TIMES = 1_000_000  # enough to show a session, and the latest are the likeliest to hold


def learn_calendar(panel: Panel, name: str | None) -> Calendar:
    spacing = usual_gap(panel)
    plain = Calendar(panel.clock, "spaced", spacing)
    if panel.clock.kind == "count" or not len(panel):
        return plain
    times = panel.time if len(panel.symbols) == 1 else np.sort(pd.unique(panel.time))
    exchange = exchange_named(name, int(times[0] // DAY), int(times[-1] // DAY)) if name else None
    if spacing >= 5 * DAY:
        return _periodic(plain, times, exchange)
    if panel.clock.kind == "date":
        return _daily(plain, times // DAY, exchange)
    return _intraday(plain, times[-LATEST_TIMES:], exchange)


def _at(calendar: Calendar, exchange: Exchange | None) -> Calendar:
    if exchange is None:
        return calendar
    name, zone, opens, closes, holidays, early_closes, early_hours = exchange
    closures = {"holidays": holidays, "early_closes": early_closes, "early_hours": early_hours}
    return replace(calendar, exchange=name, zone=zone, opens=opens, closes=closes, **closures)  # type: ignore[arg-type]


def _periodic(plain: Calendar, times: Array, exchange: Exchange | None) -> Calendar:
    """Bars of a week or more: the rule that gives most of their dates, the simplest first."""

    def fit(calendar: Calendar) -> float:
        return float(np.mean(calendar.time_of(calendar.period_of(times)) == times))

    choices = [replace(rule, roll=roll) for roll in (0, -1, 1) for rule in _period_rules(plain, times)]
    if not choices or fit(best := max(choices, key=fit)) <= 0.5:
        return replace(_at(plain, exchange), stamped_at_end=True)
    if exchange or fit(best) >= 1 - 1.5 / len(times):  # the latest bar may be unfinished
        return max((_at(choice, exchange) for choice in choices), key=fit)
    new_york = exchange_named("XNYS", int(times[0] // DAY), int(times[-1] // DAY))
    moved = max((_at(choice, new_york) for choice in choices), key=fit)
    return moved if fit(moved) > (1 + fit(best)) / 2 else best


def _period_rules(plain: Calendar, times: Array) -> list[Calendar]:
    wall, rules = plain.wall(times), []
    if plain.spacing >= 27 * DAY:
        dates = wall.view("datetime64[us]")
        usual_day = _commonest((dates - dates.astype("datetime64[M]")).view(np.int64) // DAY) + 1
        hour = np.array([_commonest(wall % DAY)])
        monthly = replace(plain, rule="monthly", months=round(plain.spacing / MONTH), slots=hour)
        rules += [replace(monthly, month_day=day, stamped_at_end=day > 7) for day in (1, 31, usual_day)]
    if plain.spacing % WEEK == 0:
        slot = _commonest((wall - MONDAY) % WEEK)
        # Some stamp a week with the Sunday before it and some with the one after. Late is the safe guess for an event.
        rules.append(replace(plain, slots=np.array([slot]), stamped_at_end=slot >= DAY))
    return [replace(rule, phase=_commonest(rule.unit_of(times[-9:]) % rule.units_a_bar)) for rule in rules]


def _commonest(values: Array) -> int:
    found, counts = np.unique(values, return_counts=True)
    return int(found[counts.argmax()])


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
        return replace(calendar, closes=DAY, zone="UTC")  # where crypto's day ends
    if exchange is None and weekmask.tolist() == [True] * 5 + [False] * 2:
        exchange = recognised(days, closed)
    return _at(calendar, exchange) if exchange else replace(calendar, holidays=_yearly_holidays(days, closed))


def _yearly_holidays(days: Array, closed: Array) -> Array:
    """Days of the year that never had a bar, such as Christmas Day for a currency, or Easter Monday."""
    if not len(closed):
        return closed
    span = np.arange(days[0] - 366, days[-1] + 366 * YEARS_AHEAD)
    dates = span.astype("datetime64[D]")
    years, months = (dates.astype(f"datetime64[{unit}]").astype(np.int64) for unit in "YM")
    day = (dates - dates.astype("datetime64[M]")).astype(np.int64)
    date_of_year = 100 * (months % 12 + 1) + day + 1
    easters = pd.date_range(str(1970 + years[0]), periods=np.ptp(years) + 1, freq=pd.offsets.Easter(), unit="us")
    from_easter = span - easters.asi8[years - years[0]] // DAY
    nth_weekday = 100 * (months % 12) + 10 * (day // 7) + weekday_of(span)
    is_holiday = np.zeros(len(span), bool)
    for key, likely in ((date_of_year, [101, 1225]), (from_easter, [-2, 1]), (nth_weekday, [])):
        found, counts = np.unique(key[closed - span[0]][~is_holiday[closed - span[0]]], return_counts=True)
        is_holiday |= np.isin(key, np.setdiff1d(found[(counts >= 3) | np.isin(found, likely)], key[days - span[0]]))
    return np.asarray(span[is_holiday])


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
    slots, days = _slots(wall, spacing), distinct(wall // DAY)
    if len(slots) * spacing > 0.99 * WEEK:
        return replace(plain, closes=DAY)
    calendar = replace(calendar, rule="weekly", slots=slots, stamped_at_end=is_stamped_at_end(wall, spacing))
    hours = slots % DAY
    if exchange is None and calendar.weekmask.tolist() == [True] * 5 + [False] * 2 and np.ptp(hours) < 17 * HOUR:
        exchange = recognised(days, closed := _closed_days(days, calendar.weekmask))
        is_new_york = 0 <= hours.min() - NEW_YORK_OPEN <= spacing and 15 * HOUR <= hours.max() <= 16 * HOUR
        if is_new_york and not len(closed) and calendar.clock.zone in (None, NEW_YORK):
            new_york = exchange_named("XNYS", int(days[0]), int(days[-1]))
            exchange = None if np.isin(new_york.holidays, days).any() else new_york
    if exchange is None:
        is_day_session = np.ptp(hours) < 10 * HOUR
        last_end = int(hours.max()) + spacing * (not calendar.stamped_at_end)
        return replace(calendar, closes=last_end if is_day_session else 16 * HOUR)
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
    if wall[-1] - wall[0] < 3 * WEEK and not (weekmask := _trading_days(distinct(wall // DAY)))[5:].any():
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
        moved = {"opens": exchange.opens + late, "closes": exchange.closes + late, "lead": late}
        return replace(placed, early_hours=exchange.early_hours + late, **moved)  # type: ignore[arg-type]
    at_end = exchange.opens < hours.min() <= exchange.opens + spacing and hours.max() == exchange.closes
    return replace(placed, stamped_at_end=calendar.stamped_at_end or bool(at_end))
