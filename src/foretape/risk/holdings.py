"""The bars of a portfolio's holdings: which they are, whether they are fit for use, and what the portfolio returned."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, some_of
from foretape.data.calendar.calendar import Calendar
from foretape.data.known_at import symbol_cohorts
from foretape.data.panel import Panel

MOST_MISSED_BARS = 3  # of a holding's own calendar. Until then it is taken to be in a gap


def held(panel: Panel, weights: Mapping[str, float]) -> Panel:
    """The holdings' bars, in the order of the weights."""
    places = {symbol: place for place, symbol in enumerate(panel.symbols)}
    if missing := [symbol for symbol in weights if symbol not in places]:
        raise InputError(f"The portfolio holds {some_of(missing)}, of which there are no bars. Add their prices.")
    return panel.reordered([places[symbol] for symbol in weights])


def prices_of(panel: Panel) -> Array:
    """Nothing trades at a price of zero, so that is a gap."""
    price = panel.column("price")
    return np.where(price == 0, np.nan, price)


def require_alike(panel: Panel) -> None:
    cohorts = symbol_cohorts(panel)
    if slower := [symbol for symbol, cohort in zip(panel.symbols, cohorts, strict=True) if cohort]:
        raise InputError(
            f"The bars of {some_of(slower)} are longer than the other holdings'. Make them alike with --resample."
        )


def stopped(panel: Panel, calendar: Calendar) -> dict[str, str]:
    """The symbols whose prices end well before the bars do, each with the date of its last."""
    priced = panel.take(np.flatnonzero(np.isfinite(prices_of(panel))))
    found, rows = dict.fromkeys(panel.symbols, "none at all"), priced.last_rows()
    grid, index = calendar.after(priced, rows, MOST_MISSED_BARS + 1)
    for row, is_current in zip(rows, grid[index, -1] > panel.time.max(), strict=True):
        found[symbol := panel.symbols[priced.symbol_index[row]]] = panel.clock.text(int(priced.time[row]))
        if is_current:
            del found[symbol]
    return found


def require_current(panel: Panel, calendar: Calendar) -> None:
    """A holding whose prices have stopped would count as free of risk."""
    if names := [f"{symbol} ({date})" for symbol, date in stopped(panel, calendar).items()]:
        raise InputError(
            f"The prices of {some_of(names)} stop early; the bars go on to {panel.clock.text(int(panel.time.max()))}. "
            "Supply the later ones, or give --weights without it."
        )


def carried_prices(panel: Panel) -> tuple[Array, Array]:
    """Every time at which a holding has a bar, and each holding's latest price then, shaped (time, holding)."""
    times, date = np.unique(panel.time, return_inverse=True)
    table = np.full((len(times), len(panel.symbols)), np.nan)
    table[date, panel.symbol_index] = prices_of(panel)
    return times, pd.DataFrame(table).ffill().to_numpy()


def returns_over(prices: Array, weights: Array, step: int) -> Array:
    """From each time to `step` bars later, with the weights set at the first and then held; NaN where unknown."""
    found = np.full(len(prices), np.nan)
    found[:-step] = (prices[step:] - prices[:-step]) / np.abs(prices[:-step]) @ weights
    return found
