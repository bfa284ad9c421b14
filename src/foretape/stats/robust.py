"""Trailing statistics that a faulty bar cannot drag far. Each gives its value from before the row, to judge it by."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, plain
from foretape.stats.trailing import same_time_sums

NORMAL_MAD = 0.6745  # the median absolute deviation of a standard normal
CLIP = 4.0  # mean absolute deviations
UNCLIPPED_BARS = 5
STREAK_SPAN = 500
STREAK_PRIOR = 10.0  # bars' worth of belief that one bar's flag says nothing of the next one's


@final
class RobustMeans:
    """Exponential means of values that are first clipped to a few trailing deviations around the mean.

    A lone wild value counts as a merely large one. A lasting change widens the deviation, so it is soon followed.
    """

    def __init__(self, symbols: int, series: int, spans: tuple[float, ...]) -> None:
        self._rates = 2 / (np.array(spans, np.float64) + 1)
        self._state = np.zeros((symbols, series, len(spans) + 3))

    def feed(self, values: Array, offsets: Array) -> tuple[Array, Array]:
        """The means, shaped (row, series, span) and 0 at first, and how many values they have seen, (row, series)."""
        return _robust_means(plain(values), offsets, self._rates, self._state)


@final
class SlotMeans:
    """The mean of each series at earlier bars of the same slot, such as a time of day; NaN before the first."""

    def __init__(self, symbols: int, slots: int, series: int, span: float) -> None:
        self._rate = 2 / (span + 1)
        self._state = np.zeros((symbols, slots, series, 2))

    def feed(self, values: Array, slots: Array, offsets: Array) -> Array:
        return _slot_means(plain(values), slots, offsets, self._rate, self._state)


@final
class Streaks:
    """How unlikely the present run of raised flags is, in nats, given how often runs have started and gone on."""

    def __init__(self, symbols: int, series: int) -> None:
        self._state = np.zeros((symbols, series, 6))

    def feed(self, flags: Array, offsets: Array) -> tuple[Array, Array]:
        """Flags of 1, 0 or NaN in; the surprisal and the length of the run out."""
        return _streaks(plain(flags), offsets, self._state)


@final
class Extremes:
    """The lowest and highest earlier values. They close in on the latest ones at `rate` a bar, so records fade."""

    def __init__(self, symbols: int, series: int, rate: float) -> None:
        self._rate = rate
        self._state = np.full((symbols, series, 2), np.nan)

    def feed(self, values: Array, offsets: Array) -> tuple[Array, Array]:
        return _extremes(plain(values), offsets, self._rate, self._state)


@final
class RollingSize:
    """The root mean square of the last `window` known values. Nothing is clipped, but a wild value leaves no trace
    once it is out of the window.
    """

    def __init__(self, symbols: int, series: int, window: int) -> None:
        self._state = np.zeros((symbols, series, window + 2))

    def feed(self, values: Array, offsets: Array) -> tuple[Array, Array]:
        """The sizes, which are NaN at first, and how many values each is made of."""
        return _rolling_sizes(plain(values), offsets, self._state)


def group_medians(values: Array, group: Array, fewest: int) -> Array:
    """For each row, the median of the known values in its group, numbered from 0; NaN with under `fewest` of them."""
    known = np.isfinite(values)
    counts = np.bincount(group[known], minlength=group.max(initial=0) + 1)
    ordered = np.append(values[known][np.lexsort((values[known], group[known]))], np.nan)
    starts = counts.cumsum() - counts
    medians = (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
    return np.asarray(np.where(counts >= fewest, medians, np.nan)[group])


def others_means(values: Array, time: Array) -> Array:
    """For each row of (row, series), the mean of the other symbols' known values at its time; NaN if under two."""
    values, out = plain(values), np.empty(values.shape, np.float32)
    _others_means(values, *same_time_sums(values, time), out)
    return out


@kernel
def _others_means(values: Array, group: Array, sums: Array, counts: Array, out: Array) -> None:
    for row in range(values.shape[0]):
        for series in range(values.shape[1]):
            total, count = sums[group[row], series], counts[group[row], series]
            if np.isfinite(values[row, series]):
                total, count = total - values[row, series], count - 1
            out[row, series] = total / count if count > 1 else np.nan


@kernel
def _robust_means(values: Array, offsets: Array, rates: Array, state: Array) -> tuple[Array, Array]:
    spans = len(rates)
    means, counts = np.empty((values.shape[0], values.shape[1], spans)), np.empty(values.shape)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                kept, value = state[symbol, series], values[row, series]
                count, deviation, last = kept[spans], kept[spans + 1], kept[spans + 2]
                counts[row, series] = count
                for span in range(spans):
                    means[row, series, span] = kept[span]
                if not np.isfinite(value):
                    continue
                middle, clipped = kept[spans // 2], value
                if count >= UNCLIPPED_BARS and deviation > 0:
                    clipped = min(max(value, middle - CLIP * deviation), middle + CLIP * deviation)
                least = 1 / (count + 1)
                for span in range(spans):
                    kept[span] += max(rates[span], least) * (clipped - kept[span])
                if count and (value != last or clipped != value):  # or a stale spell would shrink the clip to nothing
                    kept[spans + 1] += max(rates[spans // 2], 1 / count) * (abs(clipped - middle) - deviation)
                kept[spans], kept[spans + 2] = count + 1, value
    return means, counts


@kernel
def _rolling_sizes(values: Array, offsets: Array, state: Array) -> tuple[Array, Array]:
    """A ring holds this lap's squares, then the last lap's sums from each place on. So nothing is ever subtracted."""
    window = state.shape[2] - 2
    sizes, counts = np.empty(values.shape), np.empty(values.shape)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                kept, square = state[symbol, series], values[row, series] ** 2
                seen, this_lap = kept[window], kept[window + 1]
                place, counts[row, series] = int(seen) % window, min(seen, window)
                sizes[row, series] = np.sqrt((this_lap + kept[place]) / counts[row, series])
                if not np.isfinite(square):
                    continue
                kept[place], kept[window], kept[window + 1] = square, seen + 1, this_lap + square
                if place == window - 1:
                    kept[window + 1] = 0
                    for earlier in range(window - 2, -1, -1):
                        kept[earlier] += kept[earlier + 1]
    return sizes, counts


@kernel
def _slot_means(values: Array, slots: Array, offsets: Array, rate: float, state: Array) -> Array:
    out = np.empty_like(values)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                kept = state[symbol, slots[row], series]
                out[row, series] = kept[0] if kept[1] else np.nan
                if np.isfinite(values[row, series]):
                    kept[1] += 1
                    kept[0] += max(rate, 1 / kept[1]) * (values[row, series] - kept[0])
    return out


@kernel
def _streaks(flags: Array, offsets: Array, state: Array) -> tuple[Array, Array]:
    surprisals, lengths = np.zeros(flags.shape), np.zeros(flags.shape)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(flags.shape[1]):
                flag, kept = flags[row, series], state[symbol, series]
                if np.isnan(flag):
                    continue
                chances, starts, run_bars, continuations, surprisal, length = kept
                if flag:
                    chance = (starts + 0.5) / (chances + 1)
                    if length:
                        share = (starts + continuations) / (chances + run_bars)
                        chance = (continuations + STREAK_PRIOR * share) / (run_bars + STREAK_PRIOR)
                    surprisals[row, series] = surprisal * (1 - 1 / STREAK_SPAN) - np.log(chance)
                    lengths[row, series] = length + 1
                tally = 2 if length else 0
                kept[tally] = kept[tally] * (1 - 1 / STREAK_SPAN) + 1
                kept[tally + 1] = kept[tally + 1] * (1 - 1 / STREAK_SPAN) + flag
                kept[4], kept[5] = surprisals[row, series], lengths[row, series]
    return surprisals, lengths


@kernel
def _extremes(values: Array, offsets: Array, rate: float, state: Array) -> tuple[Array, Array]:
    lows, highs = np.empty(values.shape), np.empty(values.shape)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                value, kept = values[row, series], state[symbol, series]
                low, high = kept[0], kept[1]
                lows[row, series], highs[row, series] = low, high
                if np.isfinite(value):
                    kept[0] = low + rate * (value - low) if value > low else value
                    kept[1] = high + rate * (value - high) if value < high else value
    return lows, highs
