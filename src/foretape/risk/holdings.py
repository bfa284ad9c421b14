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


def require_current(panel: Panel, calendar: Calendar) -> None:
    """A holding whose prices have stopped would count as free of risk."""
    priced = panel.take(np.flatnonzero(np.isfinite(prices_of(panel))))
    if unpriced := [symbol for symbol, length in zip(panel.symbols, priced.lengths, strict=True) if not length]:
        raise InputError(f"{some_of(unpriced)} has no prices. Supply them, or leave it out of --weights.")
    rows, end, text = priced.last_rows(), int(panel.time.max()), panel.clock.text
    grid, index = calendar.after(priced, rows, MOST_MISSED_BARS + 1)
    if stopped := [
        f"{panel.symbols[s]} ({text(int(priced.time[rows[s]]))})" for s in np.flatnonzero(grid[index, -1] <= end)
    ]:
        raise InputError(
            f"The prices of {some_of(stopped)} stop early; the bars go on to {text(end)}. "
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
