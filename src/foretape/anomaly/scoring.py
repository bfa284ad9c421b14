"""From a reconstructor's errors to one score: the worst of several checks, on the bar and on the stretch up to it."""

from typing import final

import numpy as np

from foretape.anomaly.checks import Criterion, Scores
from foretape.anomaly.flags import flag_checks
from foretape.anomaly.inputs import Prepared, no_inputs
from foretape.anomaly.parts import Parts
from foretape.anomaly.reconstructor import Reconstructor
from foretape.anomaly.schema import FEWEST_PEERS, GAP, LOWER_WICK, UPPER_WICK, PartSchema
from foretape.core.arrays import Array
from foretape.stats.robust import RobustMeans, group_medians
from foretape.stats.trailing import ExponentialMeans, RunningCount

NORMAL_SIZE = 0.84  # the mean absolute error of a good fit
LEAST_SIZE = 0.6  # of that
DRIFT_SPAN, STRETCH_DRIFT_SPAN, DRIFT_PRIOR_BARS = 150, 1000, 30
SHIFT_SPANS, NOISE_SPAN = (8, 40), 16
ROOT_MEAN, ROOT_SPREAD = 0.84, 0.36  # of the square root of such an error's size, which is nearly normal
STRETCH_CLIP = 3.0
STRETCH_WEIGHT = 0.85
GAP_BEND = 1.5
ORDINARY_MEDIAN = 2.5  # the median symbol seldom scores more
WICK_KNEE = 5.0  # a wick's error grows only by logs from here, so that it can raise an alarm but not outrank a crash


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
    def __init__(self, schema: PartSchema, reconstructor: Reconstructor, window: int, symbols: int) -> None:
        self._schema, self.reconstruction = schema, reconstructor.start(schema, no_inputs(schema, window))
        is_wick = np.array([part.kind == "wick" for part in schema.parts])
        self._followed = followed = np.flatnonzero(~is_wick).tolist()  # a run of long wicks shows in the range
        stretches = [Criterion("shift", part, span) for part in followed for span in SHIFT_SPANS]
        stretches += [Criterion("noise", part, NOISE_SPAN) for part in followed]
        shocks = [*(Criterion("shock", part) for part in schema.moving_parts), Criterion("market", -1)]
        bars = [Criterion("bar", part) for part in range(len(is_wick))]
        self.checks = (*bars, *stretches, *flag_checks(schema), *shocks)
        self.shock_checks = [self.checks.index(check) for check in shocks]  # the market's is the last
        self._least_spreads = np.array([part.least_spread for part in schema.parts])
        # Wicks of a tick or two are easy to guess, which says nothing of how rare the long ones are.
        self._drift = Drift(symbols, len(is_wick), DRIFT_SPAN, np.where(is_wick, 1, LEAST_SIZE))
        self._shifts = ExponentialMeans(symbols, len(followed), SHIFT_SPANS)
        self._noise = ExponentialMeans(symbols, len(followed), (NOISE_SPAN,))
        self._seen = RunningCount(symbols, len(followed))
        self._stretch_drift = Drift(symbols, len(stretches), STRETCH_DRIFT_SPAN)

    def feed(self, block: Prepared) -> tuple[Scores, Array]:
        """The scores, and the parts that were expected."""
        errors, expected = self.reconstruction.judge(block.inputs)
        errors = self._drift.feed(np.where(block.parts.moved, errors, np.nan), block.bars.offsets)
        stretches = self._stretches(errors[:, self._followed], block.bars.offsets)
        if self._schema.has_candle:
            errors[:, GAP] = GAP_BEND * np.arcsinh(errors[:, GAP] / GAP_BEND)  # overnight news gives it heavy tails
            wicks = errors[:, [UPPER_WICK, LOWER_WICK]].clip(0)
            if self._schema.long_run:
                wicks = np.minimum(wicks, WICK_KNEE) + np.log1p((wicks - WICK_KNEE).clip(0))
            errors[:, [UPPER_WICK, LOWER_WICK]] = wicks
        errors = self._material(errors, expected, block.parts)
        values = np.concatenate([errors, stretches, block.flags.values], 1)
        values[np.isnan(values)] = 0
        count = errors.shape[1]
        # The fourth power lets two large errors add up, and many small ones not.
        together = np.sqrt(np.sqrt(np.square(np.square(values[:, :count])).sum(1)))
        score = np.where(block.flags.is_blank, np.nan, np.maximum(together, np.abs(values[:, count:]).max(1)))
        common = self._common(score, block)
        shared = np.maximum(common / ORDINARY_MEDIAN, 1)
        market = np.nan_to_num(np.maximum(block.shocks.market_scores, common))
        shocks = np.column_stack([block.shocks.scores, market])
        return Scores(
            np.maximum(score / shared, shocks.max(1)), np.hstack([values / shared[:, None], shocks])
        ), expected

    def _common(self, scores: Array, block: Prepared) -> Array:
        """The median symbol's score. What is abnormal in most symbols at once is the market's, and not theirs."""
        if not (self._schema.pools_symbols and self._schema.long_run):
            return np.zeros(len(scores))
        return np.nan_to_num(group_medians(scores, block.shocks.group, FEWEST_PEERS))

    def _material(self, errors: Array, expected: Array, parts: Parts) -> Array:
        """A miss that is small in the column's own units is a small error, however steady the column has been."""
        for part in np.flatnonzero(self._least_spreads):
            miss = parts.distance[:, part] - parts.scale[:, part] * self._schema.parts[part].unbent(expected[:, part])
            most = np.abs(miss) / self._least_spreads[part]
            errors[:, part] = errors[:, part].clip(-most, most)
        return errors

    def _stretches(self, errors: Array, offsets: Array) -> Array:
        """Errors that lean one way, or are too large or too small, for many bars. One wild bar is not enough."""
        clipped = errors.clip(-STRETCH_CLIP, STRETCH_CLIP)
        seen = np.where(np.isnan(errors), np.nan, self._seen.feed(errors, offsets))[..., None]
        shifts = self._shifts.feed(clipped, offsets) * np.sqrt(np.minimum(seen, SHIFT_SPANS))
        sizes = (np.sqrt(np.abs(clipped)) - ROOT_MEAN) / ROOT_SPREAD
        noise = self._noise.feed(sizes, offsets) * np.sqrt(np.minimum(seen, NOISE_SPAN))
        tables = [table.reshape(len(errors), errors.shape[1] * table.shape[2]) for table in (shifts, noise)]
        return STRETCH_WEIGHT * self._stretch_drift.feed(np.concatenate(tables, 1), offsets)
