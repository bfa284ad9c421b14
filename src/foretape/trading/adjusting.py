"""An adjusted close for bars whose prices lack splits or dividends, so that neither passes for a gain or a loss.

Many vendors list actions that their prices already allow for, so the prices on those dates say what is missing.
"""

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.data.names import folded
from foretape.data.panel import Panel
from foretape.data.splits import listed_splits

DIVIDEND_NAMES = ("dividends", "dividend", "dividendamount", "cashdividend", "divcash", "exdividend", "divamt", "div")
YFINANCE_NAMES = {"dividends", "stocksplits"}  # it leaves out the adjusted close only when the close is adjusted
USUAL_ODDS = 3  # in logs, that prices lack the dividends beside them; and against that, for yfinance's
MOST_PAYDAYS = 0.5  # of the bars; a column with more is a running yearly figure


def with_adjusted_close(panel: Panel) -> Panel:
    """The bars, with `adj_close` as the worth of each symbol's first share, wherever it was the close or absent."""
    splits = listed_splits(panel)
    dividends = [values for name, values in panel.columns.items() if folded(name) in DIVIDEND_NAMES]
    if (splits is None and not dividends) or "close" not in panel.columns:
        return panel
    close, price = panel.columns["close"], panel.column("price")
    has_its_own = np.bincount(panel.symbol_index, (np.abs(price - close) > 0) | (close < 0)) > 0
    rows = np.flatnonzero(~has_its_own[panel.symbol_index] & (close > 0))
    if not len(rows):
        return panel
    plain, growth = panel.take(rows), np.zeros(len(rows))
    if splits is not None:
        growth += _missing_splits(plain, splits[rows])
    if dividends:
        growth += _missing_dividends(plain, np.fmax.reduce(dividends)[rows], growth)
    if not growth.any():
        return panel
    price = price.copy()
    for _, mine in plain.segments():
        price[rows[mine]] *= np.exp(growth[mine].cumsum())
    return panel.with_columns({"adj_close": price})


def _missing_splits(panel: Panel, listed: Array) -> Array:
    """The log of each split's ratio, for the symbols whose prices fall by most of it."""
    falls, symbol = np.log(_last_close(panel) / panel.columns["close"]), panel.symbol_index
    splits = np.where(np.isfinite(falls), listed, 0)
    missing = np.bincount(symbol, splits * np.nan_to_num(falls)) > np.bincount(symbol, splits**2) / 2
    if names := [panel.symbols[each] for each in np.flatnonzero(missing)]:
        others = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        note(f"The prices of {names[0]}{others} are not adjusted for splits, so the split column is applied.")
    return np.asarray(splits * missing[symbol])


def _missing_dividends(panel: Panel, amounts: Array, splits: Array) -> Array:
    """The log of what each dividend adds to a holding, if the prices lack the dividends."""
    before = _last_close(panel) / np.exp(splits)
    shares = np.nan_to_num(amounts / before).clip(0)
    if not shares.any():
        return shares
    if np.mean(shares > 0) > MOST_PAYDAYS:
        note("The dividend column has a value on most bars, so it is not taken for payments, and gains leave it out.")
        return np.zeros(len(panel))
    if shares[row := int(shares.argmax())] >= 1:
        where = f"{panel.symbols[panel.symbol_index[row]]} on {panel.clock.text(int(panel.time[row]))}"
        raise InputError(f"The dividend of {where} is more than the price. Correct it, or supply an adjusted close.")
    drops = -np.log1p(-shares)
    usual = -USUAL_ODDS if set(map(folded, panel.columns)) >= YFINANCE_NAMES else USUAL_ODDS
    if usual + _odds_of_drops(panel, before, drops) > 0:
        note("The prices seem to lack the dividends that are listed beside them, so those are added.")
        return np.asarray(drops)
    note("The prices seem to include the dividends that are listed beside them, so those are not added.")
    return np.zeros(len(panel))


def _odds_of_drops(panel: Panel, before: Array, drops: Array) -> float:
    """In logs, how much better these drops explain the first prices of their bars than no drops do."""
    close = panel.columns["close"]
    opens = panel.columns.get("open", close)
    moves = np.log(np.where((opens > 0) & (opens != before), opens, close) / before)
    ordinary, symbol, paid = np.isfinite(moves) & (drops == 0), panel.symbol_index, drops > 0
    sizes = np.bincount(symbol, np.where(ordinary, np.abs(moves), 0)) / np.bincount(symbol, ordinary).clip(1)
    scale = sizes.clip(1e-4)[symbol[paid]]
    # By Student's t with four degrees of freedom, so that news on one such date does not decide it.
    without, with_drops = (np.log1p((move / scale) ** 2 / 4) for move in (moves[paid], (moves + drops)[paid]))
    return float(2.5 * (without - with_drops).sum())


def _last_close(panel: Panel) -> Array:
    return np.where(np.diff(panel.symbol_index, prepend=-1) == 0, np.roll(panel.columns["close"], 1), np.nan)
