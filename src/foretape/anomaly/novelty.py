"""The score of a `novel` detector: how far a bar goes beyond all that its symbol has shown."""

from typing import final

import numpy as np

from foretape.anomaly.checks import Criterion, Scores
from foretape.anomaly.inputs import Prepared
from foretape.anomaly.parts import Parts
from foretape.anomaly.schema import PartSchema
from foretape.core.arrays import Array
from foretape.inputs.logs import transformed
from foretape.stats.robust import Extremes, SlotMeans
from foretape.stats.trailing import ExponentialMeans, Previous, RunningCount

MEAN_SPANS, SEASON_SPAN, SLOT_SPAN = (12, 48), 48, 8
RECORD_DELAY = 4  # bars; without it a steady climb would only ever beat its own last step
FADING = 1e-5  # of a record's lead, each bar
MOST_MARGIN = 9.0
MATURE_BARS = 4000  # records are cheap in a short history, so they count in full only after this many
ERROR_SPAN, LONG_SPAN = 48, 250
FROZEN_WEIGHT, LESSER_WEIGHT = 0.1, 0.3
NOVEL_THRESHOLD = 5.0
MONITORED_MARGIN = 6.0  # a little more, since the other checks of a monitored series raise alarms too


@final
class NoveltyRun:
    """Keeps records of each part's miss and error, and of each column's value, means, daily pattern and stale spells.

    The score is the margin by which a record is broken, in percent of its earlier range. The margins of several add
    up by their roots, since records that fall together are better evidence than one that falls far.
    """

    def __init__(self, schema: PartSchema, symbols: int) -> None:
        self._schema, self._first = schema, 3 * schema.has_candle
        columns = range(self._first, len(schema.columns))
        parts = range(len(schema.parts))
        main = (
            *(Criterion("miss", part) for part in parts),
            *(Criterion("record", column) for column in columns),
            *(Criterion("record", column, span) for column in columns for span in MEAN_SPANS),
            *(Criterion("season", column, SEASON_SPAN) for column in columns),
            *(Criterion("frozen", column) for column in columns),
        )
        lesser = (
            *(Criterion("bar", part) for part in parts),
            *(Criterion("shift", part, ERROR_SPAN) for part in parts),
            *(Criterion("record", column, LONG_SPAN) for column in columns),
        )
        self.checks = main + lesser
        weights = [FROZEN_WEIGHT if check.kind == "frozen" else 1 for check in main]
        self._weights = np.array(weights + [LESSER_WEIGHT if schema.long_run else 0] * len(lesser))
        self._error_means = ExponentialMeans(symbols, len(parts), (ERROR_SPAN,))
        self._long_means = ExponentialMeans(symbols, len(columns), (LONG_SPAN,))
        self._means = ExponentialMeans(symbols, len(columns), MEAN_SPANS)
        self._slots = SlotMeans(symbols, max(schema.slots, 1), len(columns), SLOT_SPAN)
        self._season = ExponentialMeans(symbols, len(columns), (SEASON_SPAN,))
        self._delays = [Previous(symbols, len(self.checks)) for _ in range(RECORD_DELAY)]
        self._extremes = Extremes(symbols, len(self.checks), FADING)
        self._seen = RunningCount(symbols, 1)

    def feed(self, block: Prepared, expected: Array, errors: Array) -> Scores:
        """`errors` are the standardised ones, of each part."""
        parts, flags, time, offsets = block.parts, block.flags, block.bars.time, block.bars.offsets
        series = np.column_stack(  # records must stay in one unit, though logs give way
            [transformed(raw, part.log) for raw, part in zip(parts.raw.T, self._schema.column_parts, strict=True)]
        )[:, self._first :]
        means = self._means.feed(series, offsets).reshape(len(series), series.shape[1] * len(MEAN_SPANS))
        off_season = series - self._slots.feed(series, self._schema.slot_of(time), offsets)
        season = self._season.feed(off_season, offsets)[..., 0] * (self._schema.slots > 1)
        signals = [self._misses(parts, expected), parts.raw[:, self._first :], means, season]
        errors = np.where(np.isnan(parts.values), np.nan, errors)
        signals += [flags.values[:, self._first : len(self._schema.columns)], errors]
        signals += [self._error_means.feed(errors, offsets)[..., 0], self._long_means.feed(series, offsets)[..., 0]]
        earlier = now = np.concatenate(signals, 1)
        for delay in self._delays:
            earlier = delay.feed(earlier, offsets)
        low, high = self._extremes.feed(earlier, offsets)
        with np.errstate(all="ignore"):
            margins = (now - now.clip(low, high)) / (high - low)
        margins = np.nan_to_num(margins).clip(-MOST_MARGIN, MOST_MARGIN) * self._weights
        score = np.where(flags.is_blank, np.nan, 100 * np.sqrt(np.abs(margins)).sum(1) ** 2)
        maturity = np.sqrt(np.minimum(self._seen.feed(score[:, None], offsets)[:, 0] / MATURE_BARS, 1))
        return Scores(score * maturity, margins)

    def _misses(self, parts: Parts, expected: Array) -> Array:
        """Found less expected, in the columns' own units."""
        schema = self._schema
        found, due = (parts.anchor + parts.scale * schema.unbent(x.astype(float)) for x in (parts.values, expected))
        with np.errstate(all="ignore"):
            grown = np.exp(found) - np.exp(due)
        return np.asarray(np.where(parts.logs, grown, found - due))
