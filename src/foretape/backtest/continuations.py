"""The bars continued from an origin in ways that a random walk makes just as likely as the way that they went.

A walk is a price, or another column that wanders like one. Its moves are continued; other columns keep their levels.
"""

from typing import NamedTuple, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.data.panel import Panel

CLOSES = ("price", "close", "adj_close")
OPPOSITES = {"open": "open", "high": "low", "low": "high"}
MOST_NEGATIVES = 0.002  # the share of a walk's values that may be strays; with more, it moves in points
LONG_LAG, WALK_GROWTH = 16, 2.5  # over 16 bars a walk moves 4 times as far as over one, and noise no further


class Steps(NamedTuple):
    """Each row's move in the close, and the column's distance from that close."""

    move: Array
    offset: Array


@final
class Walk:
    """One column as steps, as they came and mirrored. An open, high or low goes with its close."""

    def __init__(self, panel: Panel, name: str, tested: list[slice]) -> None:
        market, dot, part = name.rpartition(".")
        is_candle = part in OPPOSITES and f"{market}{dot}close" in panel.columns
        close = panel.column(f"{market}{dot}close" if is_candle else name)
        opposite = panel.columns.get(f"{market}{dot}{OPPOSITES[part]}") if is_candle else None
        self._log = np.mean(close < 0) <= MOST_NEGATIVES
        close, values = self._scaled(close), self._scaled(panel.column(name))
        level = pd.Series(close).groupby(panel.symbol_index).ffill()
        self._level = level.to_numpy()
        move = close - level.groupby(panel.symbol_index).shift().to_numpy()
        other_side = values if opposite is None else self._scaled(opposite)
        self.real = Steps(move, values - close)
        self.flipped = Steps(-move, close - other_side)
        self.reranked = Steps(*(_ranked_as(*pair, tested) for pair in zip(self.flipped, self.real, strict=True)))

    def continued(self, origins: Array, steps: Steps, rows: Array) -> Array:
        """The column after each origin, had the steps of these rows come next. Shaped (origin, step), as `rows` is."""
        values = self._level[origins, None] + np.nancumsum(steps.move[rows], 1) + steps.offset[rows]
        return np.asarray(np.exp(values) if self._log else values)

    def _scaled(self, values: Array) -> Array:
        return np.log(np.where(values > 0, values, np.nan)) if self._log else values


def is_walk(panel: Panel, name: str) -> bool:
    part = name.rpartition(".")[2]
    if part in CLOSES or part in OPPOSITES:
        return True
    by_symbol = pd.Series(panel.column(name)).groupby(panel.symbol_index)
    return part != "volume" and bool(
        by_symbol.diff(LONG_LAG).abs().mean() > WALK_GROWTH * by_symbol.diff().abs().mean()
    )


def elsewhere(panel: Panel, tested: list[slice]) -> Array:
    """For each tested row, the row of its symbol that is half the test away."""
    others = np.arange(len(panel))
    for rows in tested:
        others[rows] = np.roll(others[rows], (rows.stop - rows.start) // 2)
    return others


def _ranked_as(order: Array, values: Array, tested: list[slice]) -> Array:
    """Each symbol's tested values, dealt out again so that they rank as `order` does.

    Unlike a change of sign this keeps the drift, the skew and the crashes, so none of them can pass for skill.
    """
    dealt, rng = np.full(len(values), np.nan), np.random.default_rng(0)
    for rows in tested:
        known = rows.start + np.flatnonzero(np.isfinite(order[rows] + values[rows]))
        known = rng.permutation(known)  # or ties would rank by date, and make a trend
        dealt[known[np.argsort(order[known], kind="stable")]] = np.sort(values[known])
    return dealt
