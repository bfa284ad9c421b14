"""Which bars can be traded on: bad prints, prices at or below zero, and halts."""

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import note, some_of
from foretape.data.panel import Panel
from foretape.data.quality.jumps import SMALLEST_JUMP, medians

MOST_STRAYS = 0.03  # of a symbol's prices; with more at or below zero, it may well live there
ORDINARY_STEP, STEPS_COMPARED = 5, 20  # a step is ordinary up to this many times the median of so many before it
LONGEST_SILENCE = 20  # bars; prices that still move after so long with no volume have a source that reports none


def without_bad_prints(panel: Panel) -> tuple[Panel, bool]:
    """The bars with each bad print blank, and whether any symbol truly goes below zero, so that gains are in points.

    Otherwise a zero remains only where a symbol falls to it for good.
    """
    is_bad = _contradicts_its_bar(panel)
    price = np.where(is_bad, np.nan, panel.column("price"))
    below_zero, worthless = [], []
    for owner in np.unique(panel.symbol_index[price <= 0]).tolist():
        rows = np.arange(panel.offsets[owner], panel.offsets[owner + 1])
        rows = rows[np.isfinite(price[rows])]
        prices = price[rows]
        if _crosses_zero(prices, panel.columns.get("open", price)[rows]):
            below_zero.append(panel.symbols[owner])
            continue
        is_bad[rows[prices <= 0]] = True
        if prices[-1] == 0 and (prices > 0).any():
            after = rows[np.flatnonzero(prices > 0)[-1] + 1 :]
            is_bad[after[price[after] == 0]] = False
            worthless.append(panel.symbols[owner])
    if below_zero:
        note(f"The prices of {some_of(below_zero)} reach zero or less, so gains are added up in points.")
    elif worthless:
        note(f"The prices of {some_of(worthless)} end at zero, which counts as a total loss.")
    if is_bad.any():
        row, count = int(is_bad.argmax()), int(is_bad.sum())
        where = f"{panel.symbols[panel.symbol_index[row]]} on {panel.clock.text(int(panel.time[row]))}"
        more = f", as do {count - 1:,} more" if count > 1 else ""
        note(f"The price {panel.column('price')[row]:.6g} of {where} is a bad print and counts as missing{more}.")
        blanked = {"close", "adj_close"} & set(panel.columns)
        panel = panel.with_columns({name: np.where(is_bad, np.nan, panel.columns[name]) for name in blanked})
    return panel, bool(below_zero)


def _contradicts_its_bar(panel: Panel) -> Array:
    """A close far outside its own range, where that range carries on from the close before."""
    flags = np.zeros(len(panel), bool)
    if {"high", "low", "close"} <= set(panel.columns):
        high, low, close = (panel.columns[name] for name in ("high", "low", "close"))
        top, bottom = high * SMALLEST_JUMP, low / SMALLEST_JUMP
        rows = np.flatnonzero(((close > top) | (close < bottom)) & (low > 0))
        rows = rows[~np.isin(rows, panel.offsets)]
        flags[rows] = (close[rows - 1] < top[rows]) & (close[rows - 1] > bottom[rows])
    return flags


def _crosses_zero(prices: Array, opens: Array) -> bool:
    """Whether one symbol's prices at or below zero are real, as a spread's are, and not marks for a missing value."""
    is_negative = prices < 0
    following = np.where(opens[1:] < 0, opens[1:], prices[1:])
    if not (prices > 0).any():
        return bool(is_negative.any())
    if (is_negative[:-1] & (following < 0) & (following != prices[:-1])).any():
        return True  # it goes on trading there
    entries = np.flatnonzero((prices[1:] <= 0) & (prices[:-1] > 0))
    steps, earlier = np.abs(np.diff(prices)), entries[:, None] - np.arange(1, STEPS_COMPARED + 1)
    recent = steps[earlier.clip(0)]
    usable = (earlier >= 0) & (recent > 0) & (prices[earlier.clip(0)] > 0) & (prices[(earlier + 1).clip(0)] > 0)
    is_ordinary = steps[entries] <= ORDINARY_STEP * medians(recent, usable, 0)
    if (is_ordinary & is_negative[entries + 1]).any():
        return True
    # A price that dwindles to zero and stays there is a loss; one that keeps touching zero is a spread or a count.
    touches = (prices[: np.flatnonzero(prices > 0)[-1]] == 0).mean() if (prices[1:] > 0).any() else 0
    is_often = is_negative.mean() > MOST_STRAYS and len(np.unique(prices[is_negative])) > 1
    return bool(is_often or (touches > MOST_STRAYS and is_ordinary.sum() > 1))


def nothing_traded(panel: Panel) -> Array:
    """Bars with no volume in a symbol that has had some, and bars that only carry the last price forward."""
    columns, rows = panel.columns, np.arange(len(panel))
    close, first = columns.get("close", panel.column("price")), panel.offsets[panel.symbol_index]
    is_carried = (close == np.roll(close, 1)) & (rows > first)
    is_flat = columns["high"] == columns["low"] if {"high", "low"} <= set(columns) else np.zeros(len(panel), bool)
    if "volume" not in columns:
        return np.asarray(is_carried & is_flat)
    volume = columns["volume"]
    last_trade = np.maximum.accumulate(np.where(volume > 0, rows, -1))
    is_silent = (volume == 0) & (last_trade >= first) & (is_carried | is_flat | (rows - last_trade <= LONGEST_SILENCE))
    return np.asarray(is_silent | (is_carried & is_flat & ~(volume > 0)))
