"""A window of any length, mapped to abstract time and range: what the net sees.

Averaging a window down to a few points would make a random walk and a trend in noise look alike. So the roughness is
measured first, on every bar, at lags from a bar to half the window. Each measure is a difference of running sums, so a
window costs the same whatever its length.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array, kernel

FEWEST_BARS = 10
LONGEST_SEEN = 2048  # longer windows are described as if they had this length, so they look like the training curves
POINTS = 16
LAGS = 11
FINEST_SHARE = 256  # the shortest lag is this fraction of the window, or one bar
ODD, EVEN = POINTS + 10, LAGS + 8
SMOOTHEST = 1e-5  # of the window's variance; less roughness than this is none
MOST_VARIANCE = 1e120  # beyond it, or its reciprocal, fourth powers leave the range of a float
SPELLS = 5  # parts of the window whose volatility may differ
# The running sums: of the levels, of functions of the shortest steps, and of the squared changes over each lag.
LEVEL, SQUARE, MOMENT, SIGN, MOVED, ROOT, SIZE, CUBE, FOURTH, ENERGY = range(10)


class Shapes(NamedTuple):
    """One row for each window. Mirroring a window negates `odd` and leaves `even` as it is."""

    odd: Array
    even: Array
    moves: Array  # False for a constant window, which has no shape

    @property
    def correlation(self) -> Array:
        """Of each window's values with time."""
        return self.odd[:, POINTS + 2] / 2


def shapes_at(values: Array, ends: Array, length: int) -> Shapes:
    """The windows of `length` values whose last positions are `ends`, in rising order."""
    odd, even = np.zeros((len(ends), ODD), np.float32), np.ones((len(ends), EVEN), np.float32)
    moves = np.zeros(len(ends), np.bool_)
    _describe(values, ends, length, _lags(length), odd, even, moves)
    return Shapes(odd, np.log(even, out=even), moves)


def shapes_of(curves: Array) -> Shapes:
    """Each row of (curve, bar) as one window."""
    count, length = curves.shape
    return shapes_at(np.ascontiguousarray(curves, np.float64).ravel(), np.arange(1, count + 1) * length - 1, length)


@cache
def _lags(length: int) -> Array:
    finest = max(1, round(length / FINEST_SHARE))
    spread = np.geomspace(finest, length // 2, LAGS).round().astype(np.int64)
    return np.asarray(np.maximum(spread, np.arange(1, LAGS + 1)).clip(max=length // 2))


@kernel
def _describe(values: Array, ends: Array, length: int, lags: Array, odd: Array, even: Array, moves: Array) -> None:
    reach = min(length // 2, ends[-1] - ends[0] + 1) if len(ends) else 0
    sums = np.empty((length + reach, ENERGY + LAGS))
    first = 0
    while first < len(ends):
        stop = first + 1
        while stop < len(ends) and ends[stop] - ends[first] < reach:
            stop += 1
        origin = ends[first] - length + 1
        stretch = values[origin : ends[stop - 1] + 1]
        _running_sums(stretch, length - 1, lags, sums)
        for row in range(first, stop):
            moves[row] = _window(stretch, sums, ends[row] - ends[first], length, lags, odd[row], even[row])
        first = stop


@kernel
def _running_sums(values: Array, pivot: int, lags: Array, sums: Array) -> None:
    """Make `sums[b] - sums[a]` the totals over bars a to b - 1.

    They run outwards from a bar that all these windows hold, so a wild value outside a window costs it no precision.
    """
    for bar in range(len(values)):
        terms = sums[bar + (bar >= pivot)]
        level = values[bar] - values[pivot]
        step = values[bar] - values[max(bar - lags[0], 0)]
        terms[LEVEL], terms[SQUARE], terms[MOMENT] = level, level * level, level * (bar - pivot)
        terms[SIGN], terms[MOVED], terms[ROOT] = np.sign(step), abs(np.sign(step)), np.sign(step) * np.sqrt(abs(step))
        terms[SIZE], terms[CUBE], terms[FOURTH] = abs(step), step**3, step**4
        for k in range(LAGS):
            terms[ENERGY + k] = (values[bar] - values[max(bar - lags[k], 0)]) ** 2
    sums[pivot] = 0
    for bar in range(pivot - 1, -1, -1):
        for column in range(sums.shape[1]):
            sums[bar, column] = sums[bar + 1, column] - sums[bar, column]
    for bar in range(pivot + 1, len(values) + 1):
        for column in range(sums.shape[1]):
            sums[bar, column] += sums[bar - 1, column]


@kernel
def _window(values: Array, sums: Array, start: int, length: int, lags: Array, odd: Array, even: Array) -> bool:
    """Fill in one window's shape; `even` gets ratios, whose logs the net reads."""
    stop, pivot = start + length, length - 1
    mean = (sums[stop, LEVEL] - sums[start, LEVEL]) / length
    variance = (sums[stop, SQUARE] - sums[start, SQUARE]) / length - mean * mean
    if not (1e-13 * values[pivot]) ** 2 + 1 / MOST_VARIANCE < variance < MOST_VARIANCE:  # rounding is not a move
        return False
    unit, per_variance = 1 / np.sqrt(variance), 1 / variance

    # The curve: means over equal parts of the window, which may split a bar.
    before, per_part, squares, tilt = sums[start, LEVEL], POINTS / length, 0.0, 0.0
    for point in range(POINTS):
        whole, part = divmod((point + 1) * length, POINTS)
        after = sums[start + whole, LEVEL]
        if part:
            after += part / POINTS * (values[start + whole] - values[pivot])
        height = ((after - before) * per_part - mean) * unit
        odd[point], before = height, after
        squares += height * height
        tilt += height * (point - (POINTS - 1) / 2)
    wander = max(squares / POINTS - 12 * tilt * tilt / (POINTS**2 * (POINTS**2 - 1)), 0) + SMOOTHEST
    moment = (sums[stop, MOMENT] - sums[start, MOMENT]) / length - mean * (start - pivot + (length - 1) / 2)
    correlation = moment * unit * np.sqrt(12 / (float(length) ** 2 - 1))
    odd[POINTS] = _bounded((values[start] - values[pivot] - mean) * unit)
    odd[POINTS + 1] = _bounded((values[stop - 1] - values[pivot] - mean) * unit)
    odd[POINTS + 2] = 2 * correlation
    odd[POINTS + 3] = _bounded(correlation / np.sqrt(wander))
    even[LAGS] = max(1 - correlation * correlation, 0) + SMOOTHEST
    even[LAGS + 1] = wander
    even[LAGS + 2] = min(length, LONGEST_SEEN)

    # The roughness: the variance of the changes over each lag.
    for k in range(LAGS):
        lag, per_change = lags[k], 1 / (length - lags[k])
        drift = _travel(sums, start + lag, stop, lag) * per_change
        square = (sums[stop, ENERGY + k] - sums[start + lag, ENERGY + k]) * per_change
        even[k] = max(square - drift * drift, 0) * per_variance + SMOOTHEST

    # The shortest steps: how far they lean one way, and whether a few of them did all the moving.
    lag, first = lags[0], start + lags[0]
    steps, late, early = stop - first, sums[stop], sums[first]
    moved, distance = max(late[MOVED] - early[MOVED], 1), (late[SIZE] - early[SIZE]) * unit + SMOOTHEST
    energy = (late[ENERGY] - early[ENERGY]) * per_variance + SMOOTHEST
    odd[POINTS + 4] = _bounded(_travel(sums, first, stop, lag) * unit / np.sqrt(energy * lag))
    odd[POINTS + 5] = _bounded((late[SIGN] - early[SIGN]) / np.sqrt(moved * lag))
    odd[POINTS + 6] = _bounded((late[ROOT] - early[ROOT]) * np.sqrt(unit / (distance * lag)))
    odd[POINTS + 7] = 2 * (late[CUBE] - early[CUBE]) * unit * per_variance / (energy * np.sqrt(energy * lag))
    even[LAGS + 3] = moved / steps
    even[LAGS + 4] = min(distance * distance / (energy * steps), 1) + SMOOTHEST
    even[LAGS + 5] = (late[FOURTH] - early[FOURTH]) * (per_variance / energy) ** 2 / lag + 1 / LONGEST_SEEN

    # Calm and wild spells: the travel again, with the calm ones counting for more.
    by_variance = by_deviation = precision = lateness = 0.0
    for spell in range(SPELLS):
        a, b = first + spell * steps // SPELLS, first + (spell + 1) * steps // SPELLS
        travel = _travel(sums, a, b, lag) * unit
        heat = (sums[b, ENERGY] - sums[a, ENERGY]) * per_variance + energy / (steps + 10)  # never quite still
        by_variance += travel / heat
        by_deviation += travel / np.sqrt(heat)
        precision += 1 / heat
        lateness += spell * heat
    odd[POINTS + 8] = _bounded(by_variance / np.sqrt(precision * lag))
    odd[POINTS + 9] = _bounded(by_deviation / np.sqrt(SPELLS * lag))
    even[LAGS + 6] = precision * energy
    even[LAGS + 7] = 1 + lateness / energy
    return True


@kernel
def _travel(sums: Array, first: int, stop: int, lag: int) -> float:
    """The total of the changes over `lag` bars that end on bars `first` to `stop` - 1."""
    return float(sums[stop, LEVEL] - sums[first, LEVEL] - sums[stop - lag, LEVEL] + sums[first - lag, LEVEL])


@kernel
def _bounded(value: float) -> float:
    return value / (1 + abs(value) / 8)
