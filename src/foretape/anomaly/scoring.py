"""From a rebuilder's errors to one score: the worst of several checks, on the bar and on the stretch up to it."""

from typing import Literal, NamedTuple, final

import numpy as np

from foretape.anomaly.parts import Parts
from foretape.anomaly.recipe import GAP, LOWER_WICK, PRICES, UPPER_WICK, Recipe
from foretape.core.arrays import Array
from foretape.features.robust import RobustMeans, SlotMeans, Streaks
from foretape.features.trailing import ExponentialMeans, RunningCount

NORMAL_SIZE = 0.84  # the mean absolute error of a good fit
LEAST_SIZE = 0.6  # of that
DRIFT_SPAN, STRETCH_DRIFT_SPAN, DRIFT_PRIOR_BARS = 150, 1000, 30
SHIFT_SPANS, NOISE_SPAN = (8, 40), 16
ROOT_MEAN, ROOT_SPREAD = 0.84, 0.36  # of the square root of such an error's size, which is nearly normal
STRETCH_CLIP = 3.0
STRETCH_WEIGHT = 0.85
GAP_BEND = 2.0
OUTSIDE_TOLERANCE = 0.1  # of the usual move
STALE_WEIGHT, FAULT_WEIGHT = 0.6, 2.0  # one column may just be quiet; the other flags are faults by their nature
HOUR_SPAN, HOUR_CLIP = 100, 25.0
IMPOSSIBLE = 1000.0


class Check(NamedTuple):
    """`subject` is a part for the first three kinds, and a column for the rest; -1 is the whole bar."""

    kind: Literal["bar", "shift", "noise", "frozen", "not positive", "outside", "record", "season"]
    subject: int
    bars: int = 1


class Scores(NamedTuple):
    score: Array
    values: Array  # (row, check), signed
    frozen_bars: Array  # (row, column): for how many bars it has not changed
    impossible: Array  # (row,): the column of a price that is zero or negative under logs, else -1


@final
class Drift:
    """Takes out the trailing bias and size of some errors. Both are clipped means, so faults hardly move them."""

    def __init__(self, symbols: int, series: int, span: int, least: Array | float = LEAST_SIZE) -> None:
        self._least = least
        self._means = RobustMeans(symbols, 2 * series, (span,))

    def feed(self, errors: Array, offsets: Array) -> Array:
        means, counts = self._means.feed(np.concatenate([errors, np.abs(errors)], 1), offsets)
        trust = (counts / (counts + DRIFT_PRIOR_BARS))[:, : errors.shape[1]]
        bias, size = np.split(means[..., 0], 2, 1)
        return np.asarray((errors - trust * bias) / np.maximum(1 + trust * (size / NORMAL_SIZE - 1), self._least))


@final
class ScoreRun:
    def __init__(self, recipe: Recipe, symbols: int) -> None:
        self._recipe, parts, columns = recipe, range(len(recipe.parts)), range(len(recipe.columns))
        stretches = [Check("shift", part, span) for part in parts for span in SHIFT_SPANS]
        stretches += [Check("noise", part, NOISE_SPAN) for part in parts]
        flags = [Check("frozen", column) for column in (*columns, -1)]
        flags += [*(Check("not positive", column) for column in columns), Check("outside", -1)]
        self.checks = (*(Check("bar", part) for part in parts), *stretches, *flags)
        # Wicks of a tick or two are easy to guess, which says nothing of how rare the long ones are.
        least = np.array([1 if part.kind == "wick" else LEAST_SIZE for part in recipe.parts])
        self._drift = Drift(symbols, len(parts), DRIFT_SPAN, least)
        self._shifts = ExponentialMeans(symbols, len(parts), SHIFT_SPANS)
        self._noise = ExponentialMeans(symbols, len(parts), (NOISE_SPAN,))
        self._seen = RunningCount(symbols, len(parts))
        self._stretch_drift = Drift(symbols, len(stretches), STRETCH_DRIFT_SPAN)
        self._streaks = Streaks(symbols, len(flags))
        self._hours = SlotMeans(symbols, recipe.slots, len(flags), HOUR_SPAN)
        self._logs = np.array([part.log for part in recipe.column_parts])
        self._prices = np.isin(recipe.columns, PRICES)
        stale = np.array([flag.kind == "frozen" and flag.subject >= 0 for flag in flags])
        self._flag_weights = np.where(stale, STALE_WEIGHT, FAULT_WEIGHT)

    def streaks(self, parts: Parts, time: Array, offsets: Array) -> tuple[Array, Array]:
        """Follows every bar, so that how often a symbol is stale is known when scoring starts."""
        frozen = np.where(np.isnan(parts.series + parts.last), np.nan, parts.series == parts.last)
        stray = np.where(np.isnan(parts.raw), np.nan, self._logs & (parts.raw <= 0))
        whole = frozen.min(1) if frozen.shape[1] > 1 else np.zeros(len(frozen))
        outside = np.zeros(len(frozen))
        if self._recipe.has_candle:
            opening, high, low, close = parts.series[:, :4].T
            beyond = np.maximum(np.maximum(opening, close) - high, low - np.minimum(opening, close))
            whole = np.where(high == low, 0, whole)  # a flat bar repeats when nothing trades
            outside = beyond > OUTSIDE_TOLERANCE * parts.scale[:, GAP]
        surprise, lengths = self._streaks.feed(np.column_stack([frozen, whole, stray, outside]), offsets)
        squares = 2 * self._flag_weights * surprise
        if self._recipe.slots > 1:  # a market may stand still at the same hour every day
            squares /= np.fmax(self._hours.feed(squares.clip(0, HOUR_CLIP), self._recipe.slot_of(time), offsets), 1)
        return np.sqrt(squares), lengths[:, : frozen.shape[1]]

    def feed(self, parts: Parts, errors: Array, streaks: tuple[Array, Array], offsets: Array) -> Scores:
        errors = self._drift.feed(np.where(parts.moved, errors, np.nan), offsets)
        stretches = self._stretches(errors, offsets)
        if self._recipe.has_candle:
            errors[:, GAP] = GAP_BEND * np.arcsinh(errors[:, GAP] / GAP_BEND)  # overnight news gives it heavy tails
            errors[:, [UPPER_WICK, LOWER_WICK]] = errors[:, [UPPER_WICK, LOWER_WICK]].clip(0)
        values = np.concatenate([errors, stretches, streaks[0]], 1)
        values[np.isnan(values)] = 0
        count = errors.shape[1]
        # The fourth power lets two large errors add up, and many small ones not.
        together = np.sqrt(np.sqrt(np.square(np.square(values[:, :count])).sum(1)))
        score = np.maximum(together, np.abs(values[:, count:]).max(1))
        stray = self._logs & (parts.raw <= 0)
        score[np.isnan(parts.values).all(1) & ~stray.any(1)] = np.nan
        impossible = np.where((stray & self._prices).any(1), (stray & self._prices).argmax(1), -1)
        return Scores(np.where(impossible < 0, score, IMPOSSIBLE), values, streaks[1], impossible)

    def _stretches(self, errors: Array, offsets: Array) -> Array:
        """Errors that lean one way, or are too large or too small, for many bars. One wild bar is not enough."""
        clipped = errors.clip(-STRETCH_CLIP, STRETCH_CLIP)
        seen = np.where(np.isnan(errors), np.nan, self._seen.feed(errors, offsets))[..., None]
        shifts = self._shifts.feed(clipped, offsets) * np.sqrt(np.minimum(seen, SHIFT_SPANS))
        sizes = (np.sqrt(np.abs(clipped)) - ROOT_MEAN) / ROOT_SPREAD
        noise = self._noise.feed(sizes, offsets) * np.sqrt(np.minimum(seen, NOISE_SPAN))
        tables = [table.reshape(len(errors), errors.shape[1] * table.shape[2]) for table in (shifts, noise)]
        return STRETCH_WEIGHT * self._stretch_drift.feed(np.concatenate(tables, 1), offsets)
