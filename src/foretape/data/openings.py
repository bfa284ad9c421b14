"""When the sessions of intraday bars open, as the bars themselves show it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import MONDAY
from foretape.data.clock import DAY, HOUR, MINUTE, WEEK, Clock
from foretape.data.known_at import EVENING
from foretape.data.panel import Panel

QUARTER_HOUR = 15 * MINUTE  # markets open on one, though a symbol's first trade may come later
NIGHT = 6 * HOUR  # a shorter pause is a lunch break or an outage
SATURDAY, SUNDAY = 5 * DAY, 6 * DAY  # after Monday's midnight
# A file in another zone shows these opens moving with the market's daylight saving.
USUAL_OPENS = {"America/New_York": (9.5 * HOUR, 17 * HOUR, 18 * HOUR), "Europe/London": (8 * HOUR,)}


class Openings(NamedTuple):
    clock: Clock  # on which the opens stay put
    opens: int | None  # after midnight, if most sessions open at one time
    rests_on_sunday: Array  # by symbol: it has no bar in the daytime, so one in the evening belongs to Monday
    eves: Array  # by symbol: how long before midnight its day starts, as at futures and currency markets


def learn_openings(panel: Panel, shift: int) -> Openings:
    """`shift` leads from a bar's stamp to the moment at which it counts, which is before it for stamps at the end."""
    count, symbols = len(panel.symbols), panel.symbol_index
    if panel.clock.kind != "time" or not len(panel):
        return Openings(panel.clock, None, np.zeros(count, bool), np.zeros(count, np.int64))
    start = panel.time + min(shift, 0)
    in_week = panel.clock.local(start) - MONDAY
    in_week -= in_week // WEEK * WEEK  # several times as quick as a remainder
    on_sunday = in_week >= SUNDAY
    rests_on_sunday = np.bincount(symbols[on_sunday & (in_week < SUNDAY + EVENING)], minlength=count) == 0
    gaps = np.diff(start, prepend=start[0])
    gaps[panel.offsets[:-1][panel.lengths > 0]] = 0
    is_first = gaps >= NIGHT
    if 2 * is_first.sum() > len(panel):  # each bar is a session or more
        return Openings(panel.clock, None, rests_on_sunday, np.zeros(count, np.int64))
    is_weeks_first = on_sunday & (is_first | (gaps == 0)) & rests_on_sunday[symbols]
    is_weeks_first &= np.bincount(symbols[(in_week >= SATURDAY + EVENING) & ~on_sunday], minlength=count)[symbols] == 0
    firsts = start[is_first | is_weeks_first]
    if not len(firsts) and 8 * HOUR <= in_week[0] % DAY < 10 * HOUR and np.ptp(start) < DAY / 2:
        firsts = start[:1]  # a lone morning session
    clock, opens = _usual_open(firsts, panel.clock, may_move=is_weeks_first.any())
    weeks = (panel.time[panel.last_rows()] - panel.time[panel.offsets[:-1][panel.lengths > 0]]).sum(dtype=float) / WEEK
    hours = clock.local(panel.time[is_weeks_first] + shift) % DAY // HOUR * HOUR
    # One of the earliest, since a thin symbol's first trade comes late.
    rolls = pd.Series(hours).groupby(symbols[is_weeks_first]).quantile(0.2, interpolation="lower")
    eves = np.zeros(count, np.int64)
    eves[rolls.index] = np.where(rolls >= EVENING, DAY - rolls, 0)
    return Openings(clock, opens if 2 * len(firsts) >= weeks else None, rests_on_sunday, eves)


def _usual_open(firsts: Array, own: Clock, may_move: bool) -> tuple[Clock, int | None]:
    """The commonest start of a session if most have it, on the bars' own clock or on a market's that suits them."""

    def commonest(clock: Clock) -> tuple[int, int]:
        counts = np.bincount(clock.local(firsts) % DAY // QUARTER_HOUR, minlength=1)
        return int(counts.argmax()) * QUARTER_HOUR, int(counts.max())

    clock, (opens, agreeing) = own, commonest(own)
    if own.zone and (may_move or own.zone.startswith("UTC")):
        for zone, usual in USUAL_OPENS.items():
            if (found := commonest(Clock("time", zone)))[0] in usual and found[1] >= agreeing:
                clock, (opens, agreeing) = Clock("time", zone), found
                break
    return clock, opens if 2 * agreeing > len(firsts) else None
