"""Whether a panel's symbols close together, so that one's close is known at another's."""

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import some_of
from foretape.data.calendar.markets import learn_calendar
from foretape.data.clock import DAY, HOUR
from foretape.data.known_at import symbol_cohorts
from foretape.data.panel import Panel

BARS_JUDGED = 2500
LEAST_CORRELATION, LEAST_Z = 0.1, 3  # of a symbol's return with the others' return of the bar before
LEAST_SHARE = 0.1  # of the symbols; on any exchange a few thinly traded ones lag the rest


def why_apart(panel: Panel, exchange: str | None = None) -> str | None:
    """What shows that the symbols close at different times, as a clause; None if they close together.

    Naming the `exchange` declares that all which keep its calendar close with it.
    """
    if np.count_nonzero(panel.lengths) < 2:
        return None
    if names := longer_bars(panel):
        return f"the bars of {names} are longer than the others'"
    calendar = learn_calendar(panel, exchange)
    if calendar.others:
        return f"the calendar of {some_of(calendar.others[0].symbols)} is not the others'"
    is_intraday = panel.clock.kind == "time" and calendar.spacing < DAY - HOUR
    if exchange or is_intraday:
        return None
    followers = [panel.symbols[symbol] for symbol in _followers(panel.latest(BARS_JUDGED))]
    if len(followers) < LEAST_SHARE * np.count_nonzero(panel.lengths):
        return None
    return f"the prices of {some_of(followers)} follow the others' a bar late (--calendar declares one exchange)"


def longer_bars(panel: Panel) -> str:
    """The symbols whose bars are longer than the panel's shortest, for a message; empty if there are none."""
    return some_of([panel.symbols[symbol] for symbol in np.flatnonzero(symbol_cohorts(panel))])


def _followers(panel: Panel) -> Array:
    """The symbols whose next return the others' return foretells, as New York's does Tokyo's.

    This finds the markets of a table that was put onto one calendar, and so has lost their holidays.
    """
    symbol, date = panel.symbol_index, pd.factorize(panel.time)[0]

    def total(values: Array) -> Array:
        return np.bincount(symbol, values, len(panel.symbols))

    with np.errstate(all="ignore"):
        moves = np.diff(np.log(panel.column("price")), prepend=np.nan)
        moves[panel.offsets[:-1][panel.lengths > 0]] = np.nan
        moves = np.nan_to_num(moves, posinf=0, neginf=0)
        usual = total(np.abs(moves)) / panel.lengths
        own = np.nan_to_num(np.tanh(moves / usual[symbol] / 3))  # so that no crash decides alone
        own -= (total(own) / panel.lengths)[symbol]
        others = np.bincount(date, own)[date] - own
        others -= own * (total(others * own) / total(own**2))[symbol]  # a symbol may foretell itself
        products = others * np.roll(own, -1)
        products[panel.last_rows()] = 0
        correlation = total(products) / np.sqrt(total(others**2) * total(own**2))
        z = total(products) / np.sqrt(total(products**2))
    return np.flatnonzero((correlation > LEAST_CORRELATION) & (z > LEAST_Z))
