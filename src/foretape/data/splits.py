"""The splits that a file declares, by a split column or by its adjusted close."""

import numpy as np

from foretape.core.arrays import Array, segment_of
from foretape.data.names import role_of
from foretape.data.panel import Panel

SMALLEST_SPLIT = np.log(1.04)  # a smaller step in the adjustment is a dividend, or rounding


def listed_splits(panel: Panel) -> Array | None:
    """The log of the ratio in the split column, and 0 on other bars. Several vendors make several columns."""
    columns = [values for name, values in panel.columns.items() if "." not in name and role_of(name) == "split"]
    if not columns:
        return None
    ratios = np.fmax.reduce(columns)
    return np.asarray(np.log(np.where(np.isfinite(ratios) & (ratios > 0), ratios, 1)))


def in_closing_shares(panel: Panel, starts: Array) -> dict[str, Array]:
    """The columns, with each period's opens, highs and lows in the shares of its close. Periods begin at `starts`."""
    columns = dict(panel.columns)
    if "close" not in columns:
        return columns
    columns = {name: columns.get(name, columns["close"]) for name in ("open", "high", "low")} | columns
    if not (splits := _splits_in_the_close(panel)).any():
        return columns
    edges, so_far = np.append(starts, len(panel)), splits.cumsum()
    scale = np.exp(so_far - so_far[edges[1:] - 1][segment_of(edges)])
    return columns | {name: columns[name] * scale for name in ("open", "high", "low")}


def _splits_in_the_close(panel: Panel) -> Array:
    """The log of each declared split's ratio, where the close falls by most of it."""
    splits, listed = np.zeros(len(panel)), listed_splits(panel)
    if listed is None and "adj_close" not in panel.columns:
        return splits
    rows = np.flatnonzero((panel.columns["close"] > 0) & (panel.column("price") > 0))
    close, price = np.log(panel.columns["close"][rows]), np.log(panel.column("price")[rows])
    ratios = np.diff(price - close)
    ratios[np.abs(ratios) < SMALLEST_SPLIT] = 0
    if listed is not None:
        ratios = np.where(ratios != 0, ratios, listed[rows[1:]])
    shows = (-np.diff(close) * ratios > ratios**2 / 2) & (np.diff(panel.symbol_index[rows]) == 0)
    splits[rows[1:]] = ratios * shows
    return splits
