"""How many bars a session and a year have, and which of the bars ahead belong to the present session."""

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY
from foretape.data.panel import Panel

TRADING_DAYS, DAYS_A_YEAR = 252, 365
SAMPLED_DAYS = 8  # enough to hold a whole session of the usual length


def bars_a_year(calendar: Calendar) -> float:
    """By convention: 252 days for a market that shuts at weekends, and 365 for one that does not."""
    if calendar.clock.kind == "count":
        return TRADING_DAYS
    match calendar.rule:
        case "monthly":
            return 12 / calendar.months
        case "semimonthly":
            return 24
        case "weekly" if len(calendar.slots) > 1:
            return len(calendar.slots) * (DAYS_A_YEAR / 7 if calendar.weekmask.all() else TRADING_DAYS / 5)
    return DAYS_A_YEAR * DAY / calendar.spacing


def bars_a_session(calendar: Calendar, time: int) -> int:
    """Of the sessions just after a time, the longest one's."""
    if calendar.clock.kind != "time" or calendar.spacing >= DAY:
        raise InputError("A horizon of close needs intraday bars. For these, give --horizon as a number of bars.")
    steps = min(SAMPLED_DAYS * DAY // calendar.spacing, 20_000)
    sessions = [market.session_of(market.ahead(np.array([time]), steps)[0]) for market in calendar.markets]
    return max(int(np.unique(each, return_counts=True)[1].max()) for each in sessions)


def past_the_close(calendar: Calendar, panel: Panel, symbols: Array, times: Array) -> Array:
    """For some symbols' times, shaped (origin, step): whether each lies in a later session than the first step's."""
    later, markets = np.zeros(times.shape, bool), calendar.market_of(panel.symbols)[symbols]
    for number, market in enumerate(calendar.markets):
        mine = times[markets == number]
        sessions = market.session_of(mine.ravel()).reshape(mine.shape)
        later[markets == number] = sessions != sessions[:, :1]
    return later
