"""What a few quantiles say of a distribution's standard deviation."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from foretape.core.arrays import Array

POINTS = 2001
HEAVIEST_TAIL = 1 / 3  # as the returns of markets have; from 1/2 on, there is no variance


def deviation_over_width(levels: Sequence[float], quantiles: Array, low: float, high: float) -> float:
    """The standard deviation over the distance between two levels. `quantiles` are taken about the median.

    Between the given levels the distribution is normal in shape, and beyond them it falls off as a power.
    """
    scores = _normal_scores(levels)
    grid = np.linspace(scores[0], scores[-1], POINTS)
    values, chances = np.interp(grid, scores, quantiles), np.exp(-(grid**2) / 2)
    chances *= (levels[-1] - levels[0]) / chances.sum()
    square = chances @ values**2
    square += _tail_square(levels[0], levels[1], quantiles[0], quantiles[1])
    square += _tail_square(1 - levels[-1], 1 - levels[-2], quantiles[-1], quantiles[-2])
    wanted = _normal_scores((low, high))
    below = np.searchsorted(scores, wanted).clip(1, len(scores) - 1) - 1
    edges = quantiles[below] + (wanted - scores[below]) * (np.diff(quantiles) / np.diff(scores))[below]
    if edges[1] <= edges[0]:  # a band of no width has no shape
        return float(1 / (wanted[1] - wanted[0]))
    return float(np.sqrt(square - (chances @ values) ** 2) / (edges[1] - edges[0]))


def _normal_scores(levels: Sequence[float]) -> Array:
    return np.array([NormalDist().inv_cdf(level) for level in levels])


def _tail_square(chance: float, inner_chance: float, edge: float, inner_edge: float) -> float:
    """The part of the mean square that lies beyond the outermost quantile, for a Pareto tail."""
    index = np.log(edge / inner_edge) / np.log(inner_chance / chance) if edge * inner_edge > 0 else 0.0
    return float(chance * edge**2 / (1 - 2 * min(index, HEAVIEST_TAIL)))
