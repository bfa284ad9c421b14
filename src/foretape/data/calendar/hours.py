"""When an exchange really opened and closed on each date. This is hindsight: it dates values, and is no model input."""

from functools import lru_cache

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.data.calendar.exchange_rules import (
    Years,
    days_in,
    decades_of,
    listed_days,
    regular_hours,
    ruled_days,
    rules_of,
    special_hours,
)
from foretape.data.clock import DAY, HOUR, MINUTE, Clock

OPEN, CLOSE = 0, 1


def session_hours(exchange: str, days: Array) -> Array:
    """Microseconds after each day's local midnight, shaped (OPEN and CLOSE, day)."""
    if not len(days):
        return np.empty((2, 0), np.int64)
    first, hours = _hours(exchange, decades_of(days.min(), days.max()))
    return hours.take(days - first, 1, mode="clip")


def unlisted_closes(exchange: str, days: Array) -> Array:
    """Closes that were earlier than `exchange_calendars` has them; midnight on the other days."""
    closes = np.full(len(days), DAY)
    if exchange == "XIST":
        closes[days < listed_days(["2016-11-14"])] = 17 * HOUR + 30 * MINUTE
        closes[days < listed_days(["2009-10-19"])] = 17 * HOUR
    if exchange == "BVMF":  # it runs until 18:00 only while New York is on winter time
        noon = days * DAY + 12 * HOUR
        closes[noon - Clock("time", "America/New_York").local(noon) == 4 * HOUR] = 17 * HOUR
    return closes


@lru_cache(maxsize=32)
def _hours(exchange: str, years: Years) -> tuple[int, Array]:
    rules, days = rules_of(exchange), days_in(years)
    hours = np.array(regular_hours(rules, days))
    # Seoul starts late on the year's first day, and moves its whole session for the university entrance exam.
    moves = [(*move, ruled_days(rule, years)) for *move, rule in getattr(rules, "special_offsets", ())]
    moves += [(*move, listed_days(dates)) for *move, dates in getattr(rules, "special_offsets_adhoc", ())]
    for opens_later, *_, closes_later, moved in moves:
        for side, later in ((OPEN, opens_later), (CLOSE, closes_later)):
            hours[side, np.isin(days, moved)] += later // pd.Timedelta(microseconds=1) if later else 0
    for side, special in (
        (OPEN, special_hours(rules.special_opens, rules.special_opens_adhoc, years)),
        (CLOSE, special_hours(rules.special_closes, rules.special_closes_adhoc, years)),
    ):
        is_special = np.isin(days, list(special))
        hours[side, is_special] = [special[day] for day in days[is_special].tolist()]
    return int(days[0]), hours
