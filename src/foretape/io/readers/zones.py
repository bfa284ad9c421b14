"""From a file's stamps to a `Clock`: plain dates for daily bars, else the file's own local time."""

import re
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.clock import DAY, HOUR, MINUTE, Clock, all_midnight
from foretape.io.readers.stamps import Stamps

# Offsets that change are matched against these, markets first.
CHANGING_ZONES = """America/New_York America/Chicago Europe/London Europe/Berlin Europe/Athens America/Los_Angeles
    America/Denver Australia/Sydney Pacific/Auckland Asia/Jerusalem America/Sao_Paulo America/Mexico_City
    America/Santiago America/Halifax Australia/Adelaide America/Anchorage Africa/Cairo Europe/Moscow Europe/Istanbul
    Asia/Tehran America/St_Johns""".split()  # noqa: SIM905
SUNDAY = 3  # of days after the epoch, modulo 7
EARLIEST_EVE = 13 * HOUR  # Sydney's midnight. Noon may be Riyadh's close, in a week that starts on Sunday.


def wall_clock(stamps: Stamps) -> Array:
    """The times as the file wrote them."""
    if stamps.offsets is not None:
        return np.asarray(stamps.micros + stamps.offsets)
    return Clock("time", stamps.zone).local(stamps.micros) if stamps.in_utc else stamps.micros


def settle(stamps: Stamps, codes: Array, tz: str | None, *, typed: bool, notes: list[str]) -> tuple[Clock, Array]:
    """`codes` tells the symbols apart. `tz` is the zone of times that have none, and the one to show the others in."""
    if stamps.spelling == "count":
        return Clock("count"), stamps.micros
    wall = wall_clock(stamps)
    if all_midnight(wall):
        return Clock("date"), wall
    if tz and stamps.in_utc:
        wall = Clock("time", tz).local(stamps.micros)
    if all_midnight(wall) or (not typed and _is_daily(wall, codes) and not _outlasts_its_date(wall, stamps)):
        return Clock("date"), wall - wall % DAY
    zone = tz or stamps.zone or (None if stamps.offsets is None else zone_of(stamps, notes))
    return Clock("time", zone), on_clock(stamps, codes, Clock("time", zone))


def on_clock(stamps: Stamps, codes: Array, clock: Clock) -> Array:
    """The instants of stamps on a clock that is already chosen."""
    if (clock.kind == "count") != (stamps.spelling == "count"):
        has = "bar numbers" if stamps.spelling == "count" else "dates"
        raise InputError(f"These bars have {has}, but the others have {clock}; they cannot be used together.")
    if clock.zone is None:
        wall = wall_clock(stamps)
        return wall - wall % DAY if clock.kind == "date" else wall
    return stamps.micros if stamps.in_utc else _localised(stamps.micros, codes, stamps.zone or clock.zone)


def zone_of(stamps: Stamps, notes: list[str]) -> str:
    """The zone that gives these offsets."""
    offsets = np.asarray(stamps.offsets)
    # At the largest of one market's offsets, each midnight keeps its day.
    fixed = str(timezone(timedelta(minutes=int(offsets.max() // MINUTE)))) if np.ptp(offsets) <= 2 * HOUR else "UTC"
    if not np.ptp(offsets):
        return fixed
    for zone in CHANGING_ZONES:
        parts = (slice(None, None, 1 + len(offsets) // 500), slice(None))
        if all((Clock("time", zone).local(stamps.micros[p]) - stamps.micros[p] == offsets[p]).all() for p in parts):
            return zone
    notes.append(f"its offsets fit no one zone, so times are shown in {fixed}; --tz chooses another.")
    return fixed


def are_eves(stamps: Stamps) -> bool:
    """Whether the stamps are the midnights of a zone east of Greenwich, written in UTC on the evening before."""
    hours = stamps.micros[:2000] % DAY
    if not stamps.in_utc or hours.min() < EARLIEST_EVE or np.ptp(hours) > HOUR or (hours % (HOUR // 2)).any():
        return False
    if np.ptp(stamps.micros % DAY) > HOUR or (wall_clock(stamps) != stamps.micros).any():
        return False
    weekdays = set(((stamps.micros // DAY - SUNDAY) % 7).tolist())
    if len(weekdays) > 2 and min(weekdays) == 0 and max(weekdays) < 5:  # from Sunday to Thursday
        return True
    # Otherwise only a change of the clocks proves it.
    return bool(np.ptp(hours)) and any(all_midnight(Clock("time", z).local(stamps.micros)) for z in CHANGING_ZONES)


def on_the_morrow(stamps: Stamps) -> Stamps:
    return Stamps(-(-stamps.micros // DAY) * DAY, stamps.spelling) if stamps.in_utc else stamps


def in_a_named_zone(times: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """A frame's zone may be any object. Its offsets show which of the named ones it is."""
    known = times.dropna().as_unit("us")
    stamps = Stamps(known.asi8, "ymd", None, True, known.tz_localize(None).asi8 - known.asi8)
    return times.tz_convert(zone_of(stamps, []) if len(known) else "UTC")


def has_a_name(zone: tzinfo) -> bool:
    return isinstance(zone, ZoneInfo) or bool(re.fullmatch(r"UTC([-+]\d\d:\d\d)?|[A-Z]\w+/[\w/]+", str(zone)))


def _is_daily(wall: Array, codes: Array) -> bool:
    """One bar a day, stamped with the hour of the open or the close."""
    for rows in (slice(2000), slice(None)):
        days, hours = np.divmod(wall[rows], DAY)
        usual = np.median(hours)
        if np.mean(np.abs(hours - usual) <= HOUR) < 0.8:
            return False
        bars = pd.DataFrame({"symbol": codes[rows], "day": days, "hour": hours}).drop_duplicates()
        if bars.duplicated(["symbol", "day"]).any():
            return False
    # An evening stamp on a Sunday opens Monday's bar: its date would put that bar a day early.
    return len(pd.unique(days)) > 2 and not (usual >= 15 * HOUR and (days % 7 == SUNDAY).any())


def _outlasts_its_date(wall: Array, stamps: Stamps) -> bool:
    """In UTC, bars of several days, or of a market that never closes, start and end at another zone's midnight."""
    if not stamps.in_utc or (wall != stamps.micros).any():
        return False
    days = np.unique(wall // DAY)
    return bool(np.median(wall % DAY) >= HOUR and (np.diff(days).min() > 1 or (days % 7 == SUNDAY).any()))


def _localised(wall: Array, codes: Array, zone: str) -> Array:
    """In the hour that autumn repeats, a symbol's times belong to the second pass once they have stepped back."""
    clock = Clock("time", zone)
    first = clock.from_local(wall)
    rows = np.flatnonzero(clock.local(first + HOUR) == wall) if len(wall) > 1 else np.empty(0, np.int64)
    if len(rows):
        rows = rows[::-1] if wall[0] > wall[-1] else rows
        passes = [codes[rows], wall[rows] // DAY]
        stepped_back = pd.Series(wall[rows]).groupby(passes).diff() <= 0
        first = first.copy()
        first[rows[stepped_back.groupby(passes).cummax().to_numpy(bool)]] += HOUR
    return first
