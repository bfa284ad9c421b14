"""Trailing statistics that carry their state from one block of bars to the next, for each symbol."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel


@final
class ExponentialMeans:
    """Exponential means of several series at several spans. A missing value leaves them as they were.

    Until a mean has seen enough bars to fill its span it is their plain mean, so that the first bar weighs no more
    than the others. Span 1 is the last known value.
    """

    def __init__(self, symbols: int, series: int, spans: tuple[float, ...]) -> None:
        self._rates = 2 / (np.array(spans, np.float64) + 1)
        self.means = np.full((symbols, series, len(spans)), np.nan)
        self.counts = np.zeros((symbols, series))

    def feed(self, values: Array, offsets: Array) -> Array:
        """(row, series) in; the means after each row out, shaped (row, series, span)."""
        return _exponential_means(np.ascontiguousarray(values), offsets, self._rates, self.means, self.counts)


@final
class Previous:
    """Each row's predecessor within its symbol; NaN before the first."""

    def __init__(self, symbols: int, series: int) -> None:
        self._last = np.full((symbols, series), np.nan)

    def feed(self, values: Array, offsets: Array) -> Array:
        return _previous(np.ascontiguousarray(values), offsets, self._last)


@final
class RunningCount:
    """How many known values each series has had so far, this row included."""

    def __init__(self, symbols: int, series: int) -> None:
        self._counts = np.zeros((symbols, series))

    def feed(self, values: Array, offsets: Array) -> Array:
        return _running_count(np.ascontiguousarray(values), offsets, self._counts)


def same_time_means(values: Array, time: Array) -> Array:
    """For each row of (row, series), the mean of the known values over all symbols at that row's time."""
    _, group = np.unique(time, return_inverse=True)
    return _group_means(np.ascontiguousarray(values), group)


@kernel
def _exponential_means(values: Array, offsets: Array, rates: Array, means: Array, counts: Array) -> Array:
    out = np.empty((values.shape[0], values.shape[1], len(rates)))
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                value = values[row, series]
                if np.isfinite(value):
                    counts[symbol, series] += 1
                    plain = 1 / counts[symbol, series]
                    for span in range(len(rates)):
                        rate, mean = max(rates[span], plain), means[symbol, series, span]
                        means[symbol, series, span] = value if rate == 1 else mean + rate * (value - mean)
                for span in range(len(rates)):
                    out[row, series, span] = means[symbol, series, span]
    return out


@kernel
def _previous(values: Array, offsets: Array, last: Array) -> Array:
    out = np.empty_like(values)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                out[row, series], last[symbol, series] = last[symbol, series], values[row, series]
    return out


@kernel
def _running_count(values: Array, offsets: Array, counts: Array) -> Array:
    out = np.empty_like(values)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                counts[symbol, series] += np.isfinite(values[row, series])
                out[row, series] = counts[symbol, series]
    return out


@kernel
def _group_means(values: Array, group: Array) -> Array:
    sums, counts = np.zeros(values.shape), np.zeros(values.shape)
    for row in range(values.shape[0]):
        for series in range(values.shape[1]):
            if np.isfinite(values[row, series]):
                sums[group[row], series] += values[row, series]
                counts[group[row], series] += 1
    out = np.empty_like(values)
    for row in range(values.shape[0]):
        for series in range(values.shape[1]):
            out[row, series] = sums[group[row], series] / counts[group[row], series]
    return out
