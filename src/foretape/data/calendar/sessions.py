"""Learning a `Calendar` from bars: their spacing, their days and hours, and their exchange."""

from dataclasses import replace

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, distinct
from foretape.data.calendar.calendar import MONDAY, MONTH, Calendar, is_stamped_at_end, usual_gap, weekday_of
from foretape.data.calendar.exchanges import YEARS_AHEAD, Exchange, eras_of, exchange_named, recognised
from foretape.data.calendar.weeks import (
    MONDAY_TO_FRIDAY,
    SUNDAY_TO_THURSDAY,
    TradingWeeks,
    follow,
    usual_weekdays,
    weeks_published,
    weeks_shown,
)
from foretape.data.clock import DAY, HOUR, MINUTE, SECOND, WEEK
from foretape.data.panel import Panel

NEW_YORK = "America/New_York"
NEW_YORK_OPEN = 9 * HOUR + 30 * MINUTE
MARKET_ZONES = (NEW_YORK, "Europe/London", "Europe/Berlin", "Australia/Sydney")
LATEST_TIMES = 1_000_000  # enough to show a session, and the latest are the likeliest to hold
FEWEST_SESSIONS = 10  # that show an era's own hours
HALF_MONTHS = ((1, 15), (1, 16), (15, 31))


def learn_market(panel: Panel, name: str | None) -> Calendar:
    spacing = usual_gap(panel)
    plain = Calendar(panel.clock, "spaced", spacing)
    if panel.clock.kind == "count" or not len(panel):
        return plain
    times = panel.time if len(panel.symbols) == 1 else np.sort(pd.unique(panel.time))
    exchange = exchange_named(name, int(times[0] // DAY), int(times[-1] // DAY)) if name else None
    if DAY < spacing < WEEK and _is_on_some_weekdays(distinct(plain.wall(times) // DAY)):
        plain = replace(plain, spacing=DAY)
    if plain.spacing >= 5 * DAY:
        return _periodic(plain, times, exchange)
    if panel.clock.kind == "date":
        return _daily(plain, times // DAY, exchange)
    return _intraday(plain, times[-LATEST_TIMES:], exchange)


def _is_on_some_weekdays(days: Array) -> bool:
    """As on Mondays and Thursdays, and unlike bars every three days, which visit every weekday."""
    weekdays = usual_weekdays(days).sum()
    return bool(2 <= weekdays <= 4 and len(days) >= 2 * weekdays)


def _at(calendar: Calendar, exchange: Exchange | None) -> Calendar:
    if exchange is None:
        return calendar
    name, zone, opens, closes, holidays, early_closes, early_hours = exchange
    closures = {"holidays": holidays, "early_closes": early_closes, "early_hours": early_hours}
    return replace(calendar, exchange=name, zone=zone, opens=opens, closes=closes, **closures)  # type: ignore[arg-type]


def _in_weeks(calendar: Calendar, weeks: TradingWeeks) -> Calendar:
    """For bars of a day or more."""
    eras = tuple(DAY * np.flatnonzero(weekmask) for weekmask in weeks.weekmasks)
    return replace(calendar, changes=weeks.changes, eras=eras)


def _periodic(plain: Calendar, times: Array, exchange: Exchange | None) -> Calendar:
    """Bars of a week or more: the rule that gives most of their dates, the simplest first."""

    def fit(calendar: Calendar) -> float:
        return float(np.mean(calendar.time_of(calendar.period_of(times)) == times))

    if exchange:
        plain = _in_weeks(plain, weeks_published(exchange.name, int(times[0] // DAY)))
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
    dates, hour = wall.view("datetime64[us]"), np.array([_commonest(wall % DAY)])
    month_days = (dates - dates.astype("datetime64[M]")).view(np.int64) // DAY + 1
    usual_day = _commonest(month_days)
    if plain.spacing >= 27 * DAY:
        monthly = replace(plain, rule="monthly", months=round(plain.spacing / MONTH), slots=hour)
        rules += [replace(monthly, month_day=day, stamped_at_end=day > 7) for day in (1, 31, usual_day)]
    if plain.spacing % WEEK == 0:
        slot = _commonest((wall - MONDAY) % WEEK)
        # Some stamp a week with the Sunday before it and some with the one after. Late is the safe guess for an event.
        rules.append(replace(plain, slots=np.array([slot]), stamped_at_end=slot >= DAY))
    rules = [replace(rule, phase=_commonest(rule.unit_of(times[-9:]) % rule.units_a_bar)) for rule in rules]
    if 10 * DAY <= plain.spacing <= 21 * DAY and len(far := month_days[np.abs(month_days - usual_day) > 7]):
        twice = replace(plain, rule="semimonthly", slots=hour, stamped_at_end=True)
        pairs = (*HALF_MONTHS, sorted((usual_day, _commonest(far))), (usual_day, 31))
        rules += [replace(twice, month_day=first, second_day=second) for first, second in pairs]
    return rules


def _commonest(values: Array) -> int:
    found, counts = np.unique(values, return_counts=True)
    return int(found[counts.argmax()])


def _recognised(days: Array, weeks: TradingWeeks) -> Exchange | None:
    has_sundays = weeks.ever(SUNDAY_TO_THURSDAY)
    if not has_sundays and not weeks.ever(MONDAY_TO_FRIDAY):
        return None
    return recognised(days, weeks.missing_from(days), has_sundays=has_sundays)


def _daily(plain: Calendar, days: Array, exchange: Exchange | None) -> Calendar:
    weeks = weeks_shown(days)
    closed = weeks.missing_from(days)
    if exchange is None and len(closed) > len(days) * 0.7:
        return plain  # irregular
    exchange = exchange or _recognised(days, weeks)
    if exchange and follow(days, published := weeks_published(exchange.name, int(days[0]))):
        weeks = published
    latest = weeks.weekmasks[np.searchsorted(weeks.changes, days[-1], "right")]
    calendar = replace(plain, rule="weekly", spacing=DAY, slots=DAY * np.flatnonzero(latest))
    calendar = _in_weeks(calendar, weeks) if len(weeks.changes) else calendar
    if exchange:
        return _at(calendar, exchange)
    if weeks.weekmasks.all():
        return replace(calendar, closes=DAY, zone="UTC")  # where crypto's day ends
    return replace(calendar, holidays=_yearly_holidays(days, closed))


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
    weeks = weeks_shown(days)
    if exchange is None and np.ptp(hours) < 17 * HOUR:
        exchange = _recognised(days, weeks)
        is_new_york = 0 <= hours.min() - NEW_YORK_OPEN <= spacing and 15 * HOUR <= hours.max() <= 16 * HOUR
        is_unbroken = weeks.ever(MONDAY_TO_FRIDAY) and not len(weeks.missing_from(days))
        if is_new_york and is_unbroken and calendar.clock.zone in (None, NEW_YORK):
            new_york = exchange_named("XNYS", int(days[0]), int(days[-1]))
            exchange = None if np.isin(new_york.holidays, days).any() else new_york
    if exchange is None:
        is_day_session = np.ptp(hours) < 10 * HOUR
        last_end = int(hours.max()) + spacing * (not calendar.stamped_at_end)
        return replace(calendar, closes=last_end if is_day_session else 16 * HOUR)
    return _in_eras(_in_hours_of(calendar, exchange, times), exchange, times)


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
    if wall[-1] - wall[0] < 3 * WEEK and not (weekmask := usual_weekdays(distinct(wall // DAY)))[5:].any():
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
        start = exchange.opens if exchange.opens >= exchange.closes else int(hours.min())  # overnight, UTC is assumed
        calendar = replace(calendar, shift=round((exchange.opens - start) / HOUR) * HOUR)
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


def _in_eras(calendar: Calendar, exchange: Exchange, times: Array) -> Calendar:
    """With the slots of each of the exchange's trading weeks and hours, past and announced."""
    wall = calendar.wall(times)
    day = wall // DAY
    eras = eras_of(exchange.name, int(day[0]), by_hours=True)
    if not len(eras.changes) or not follow(distinct(day), TradingWeeks(eras.changes, eras.weekmasks)):
        return calendar
    # Eras of the same week and hours share their bars.
    _, kind = np.unique(np.column_stack([eras.weekmasks, eras.hours]), axis=0, return_inverse=True)
    bar_kind = kind[eras.of(day)]
    sessions = np.bincount(kind[eras.of(distinct(day))], minlength=len(kind))[kind]
    is_shown = (sessions >= FEWEST_SESSIONS) | (sessions == sessions.max())
    shown = {era: _slots(wall[bar_kind == kind[era]], calendar.spacing) for era in np.flatnonzero(is_shown).tolist()}
    latest = int(eras.of(day[is_shown[eras.of(day)]][-1]))
    weekdays = shown[latest] // DAY
    session, hours = shown[latest][weekdays == _commonest(weekdays)] % DAY, eras.hours + calendar.lead
    slots = []
    for era, weekmask in enumerate(eras.weekmasks):
        moved = _moved_session(session, hours[latest], hours[era], calendar.spacing)
        slots.append(shown.get(era, (DAY * np.flatnonzero(weekmask)[:, None] + moved).ravel()))
    opens, closes = hours[latest].tolist()
    at_end = calendar.stamped_at_end or bool(opens < session[0] <= opens + calendar.spacing and session[-1] == closes)
    dated = replace(calendar, changes=eras.changes, eras=tuple(slots), stamped_at_end=at_end)
    return replace(dated, slots=shown[latest], opens=opens, closes=closes)


def _moved_session(session: Array, old_hours: Array, new_hours: Array, spacing: int) -> Array:
    """A day's slots, lengthened or shortened to other hours."""
    opens_later, closes_later = new_hours - old_hours
    first, last = session[0] + opens_later, session[-1] + closes_later
    if old_hours[1] - spacing <= session[-1] < old_hours[1]:  # a bar stamped with its start may be cut short
        last = new_hours[1] - 1
    earlier, later = np.arange(session[0], first - 1, -spacing), np.arange(session[-1], last + 1, spacing)
    moved = np.unique(np.concatenate([earlier, session, later]))
    kept = moved[(moved >= max(first, 0)) & (moved <= min(last, DAY - 1))]
    return np.asarray(kept if len(kept) else session)
