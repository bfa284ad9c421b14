"""Trailing statistics that carry their state from one block of bars to the next, for each symbol."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, numbered, plain

NO_RESTARTS = np.zeros((0, 0), bool)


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

    def feed(self, values: Array, offsets: Array, restarts: Array = NO_RESTARTS) -> Array:
        """(row, series) in; the means after each row out, shaped (row, series, span).

        Where `restarts` is true, a series' means forget the bars before.
        """
        out = np.empty((*values.shape, len(self._rates)))
        _exponential_means(plain(values), offsets, restarts, self._rates, self.means, self.counts, out)
        return out


@final
class Previous:
    """Each row's predecessor within its symbol; NaN before the first."""

    def __init__(self, symbols: int, series: int) -> None:
        self._last = np.full((symbols, series), np.nan)

    def feed(self, values: Array, offsets: Array) -> Array:
        out = np.empty(values.shape)
        _previous(plain(values), offsets, self._last, out)
        return out.astype(values.dtype, copy=False)


@final
class RunningCount:
    """How many known values each series has had so far, this row included."""

    def __init__(self, symbols: int, series: int) -> None:
        self._counts = np.zeros((symbols, series))

    def feed(self, values: Array, offsets: Array) -> Array:
        out = np.empty(values.shape)
        _running_count(plain(values), offsets, self._counts, out)
        return out.astype(values.dtype, copy=False)


def same_time_sums(values: Array, time: Array) -> tuple[Array, Array, Array]:
    """Each row's place among the times; then the sums and counts of the known values, shaped (time, series)."""
    times, group = numbered(time)
    sums, counts = np.zeros((2, len(times), values.shape[1]))
    _group_sums(plain(values), group, sums, counts)
    return group, sums, counts


def same_time_means(values: Array, time: Array) -> Array:
    """For each row of (row, series), the mean of the known values over all symbols at that row's time."""
    group, sums, counts = same_time_sums(values, time)
    with np.errstate(invalid="ignore"):
        return np.asarray((sums / counts).astype(values.dtype).take(group, 0))


@kernel
def _exponential_means(
    values: Array, offsets: Array, restarts: Array, rates: Array, means: Array, counts: Array, out: Array
) -> None:
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                value = values[row, series]
                if len(restarts) and restarts[row, series]:
                    counts[symbol, series] = 0
                if np.isfinite(value):
                    counts[symbol, series] += 1
                    least = 1 / counts[symbol, series]
                    for span in range(len(rates)):
                        rate, mean = max(rates[span], least), means[symbol, series, span]
                        means[symbol, series, span] = value if rate == 1 else mean + rate * (value - mean)
                for span in range(len(rates)):
                    out[row, series, span] = means[symbol, series, span]


@kernel
def _previous(values: Array, offsets: Array, last: Array, out: Array) -> None:
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                out[row, series], last[symbol, series] = last[symbol, series], values[row, series]


@kernel
def _running_count(values: Array, offsets: Array, counts: Array, out: Array) -> None:
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                counts[symbol, series] += np.isfinite(values[row, series])
                out[row, series] = counts[symbol, series]


@kernel
def _group_sums(values: Array, group: Array, sums: Array, counts: Array) -> None:
    for row in range(values.shape[0]):
        for series in range(values.shape[1]):
            if np.isfinite(values[row, series]):
                sums[group[row], series] += values[row, series]
                counts[group[row], series] += 1
