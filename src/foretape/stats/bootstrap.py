"""Intervals from a block bootstrap over dates.

Cases of one date stay together, since symbols move together; so do runs of dates, since steps overlap and
volatility clusters. An interval spans both the studentised and the percentile one. The first allows for rare large
losses but is too sure after a lucky crash; the second is the other way round.
"""

import math
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from foretape.core.arrays import Array

type Outcome = Literal["edge", "no edge", "worse"]

RESAMPLES = 2000
FEWEST_BLOCKS, MOST_BLOCKS = 5, 100
BLOCK_OVERLAPS = 4  # a block is this many overlaps long; half as many will do when dates are short


class Interval(NamedTuple):
    """An estimate and its bounds. They are infinite when there are too few dates to tell, and all is NaN with none."""

    estimate: float
    low: float
    high: float

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def outcome(self) -> Outcome:
        """For a gain: whether the interval lies above zero, below it, or neither."""
        return "edge" if self.low > 0 else "worse" if self.high < 0 else "no edge"


def fewest_dates(overlap: int) -> int:
    """How many dates a bounded interval needs."""
    return FEWEST_BLOCKS * max(BLOCK_OVERLAPS // 2 * (overlap - 1), 2)


def block_count(dates: int, overlap: int) -> int:
    wanted = max(BLOCK_OVERLAPS * (overlap - 1), math.sqrt(dates))
    return int(np.clip(dates // wanted, FEWEST_BLOCKS, MOST_BLOCKS))


def mean_interval(values: Array, time: Array | None = None, *, overlap: int = 1, level: float = 0.95) -> Interval:
    """The mean of the finite values. `time` is each one's date, in any order; without it, each has its own, in order.

    `overlap` is the number of consecutive dates that share information: the horizon of a forecast made on each.
    """
    known = np.isfinite(values)
    date = np.arange(known.sum()) if time is None else np.unique(time[known], return_inverse=True)[1]
    return ratio_interval(np.bincount(date, values[known]), np.bincount(date), overlap=overlap, level=level)


def ratio_interval(sums: Array, weights: Array, *, overlap: int = 1, level: float = 0.95) -> Interval:
    """The total of `sums` over the total of `weights`. Both have one entry a date, in order."""
    used = (weights != 0) | (sums != 0)
    sums, weights = sums[used].astype(np.float64), weights[used].astype(np.float64)
    dates, total = len(sums), weights.sum()
    if not total > 0:
        return Interval(math.nan, math.nan, math.nan)
    estimate = float(sums.sum() / total)
    if dates < fewest_dates(overlap):
        return Interval(estimate, -math.inf, math.inf)
    blocks = block_count(dates, overlap)
    length = dates // blocks
    excess = _block_sums((sums - estimate * weights) / total, length)
    # Centring on the estimate, and cutting overlaps at the blocks' ends, each hide a known share of the variance.
    hidden = (1 - length / dates) * (1 - (overlap - 1) / (3 * length))
    error = math.sqrt(np.square(excess).sum() / length / hidden)
    if not error:
        return Interval(estimate, estimate, estimate)
    picks, tails = (
        np.random.default_rng(0).integers(dates, size=(RESAMPLES, blocks)),
        [(1 - level) / 2, (1 + level) / 2],
    )
    drawn, shares = excess[picks] / error, _block_sums(weights / total, length)[picks]
    shift = drawn.sum(1) / np.maximum(shares.sum(1), 1e-12)
    spread = np.maximum((drawn - shift[:, None] * shares).std(1, ddof=1), 1e-12)
    studentised = -np.quantile(drawn.mean(1) * math.sqrt(blocks) / spread, tails)
    percentile = np.quantile(shift, tails) * _student_over_normal(level, blocks - 1) / math.sqrt(hidden)
    bounds = estimate + error * np.concatenate([studentised, percentile])
    return Interval(estimate, float(bounds.min()), float(bounds.max()))


def _student_over_normal(level: float, freedom: int) -> float:
    """How much wider Student's interval is than the normal one, by the Cornish-Fisher series."""
    square = NormalDist().inv_cdf((1 + level) / 2) ** 2
    return 1 + (square + 1) / (4 * freedom) + (5 * square**2 + 16 * square + 3) / (96 * freedom**2)


def _block_sums(values: Array, length: int) -> Array:
    """The sum of the block that starts at each date, wrapping round, so that every date is drawn equally often."""
    running = np.cumsum(np.concatenate([[0], values, values[: length - 1]]))
    return np.asarray(running[length:] - running[:-length])
