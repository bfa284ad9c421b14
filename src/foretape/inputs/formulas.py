"""Formulas as network inputs: of about unit size, free of the prices' scale, and scaled by past bars alone."""

from collections.abc import Iterable
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.features.language.running import FormulaRun
from foretape.stats.trailing import ExponentialMeans, RunningCount

CENTRE_SPAN = 250
SPREAD_SPANS = (120, 2000)
FLOOR = 0.2  # of the long spread, so that the first move after a stale stretch is not enormous
ROUNDING = 1e-9  # of the level; a series that never moved gives 0, not its rounding errors enlarged
NORMAL_SPREAD = 1.25  # standard deviations in one mean absolute deviation
FEWEST_VALUES = 10
LARGEST = 6


@final
class ScaledFormulaRun:
    """Flags, codes and standard scores stay as they are, and a bounded oscillator's range becomes -1 to 1.

    Anything else is set against its own trailing mean and spread. Unknown values are NaN.
    """

    def __init__(self, formulas: Iterable[str], like: Panel) -> None:
        self._run = FormulaRun(formulas, like, late_pools=True, blanks=True)
        self.names, self.pools_symbols = self._run.names, self._run.pools_symbols
        measures = [output.series.quantity for output in self._run.outputs]
        ranges = [(q.low, q.high) if q.is_bounded and not q.ready and q.low < q.high else (-1, 1) for q in measures]
        low, high = np.reshape(ranges, (-1, 2)).T
        self._middles, self._reaches = (low + high) / 2, (high - low) / 2
        self._free = [index for index, each in enumerate(measures) if not each.ready and not each.is_bounded]
        shape = len(like.symbols), len(self._free)
        self._centres, self._spreads = ExponentialMeans(*shape, (CENTRE_SPAN,)), ExponentialMeans(*shape, SPREAD_SPANS)
        self._counts = RunningCount(*shape)

    def values(self, panel: Panel) -> Array:
        """Take in the next bars, and give their inputs, shaped (row, input), as float32."""
        values = self._run.values(panel)
        values -= self._middles
        values /= self._reaches
        if self._free:
            values[:, self._free] = self._standard(np.ascontiguousarray(values[:, self._free]), panel.offsets)
        return np.ascontiguousarray(np.clip(values, -LARGEST, LARGEST, out=values), np.float32)

    def _standard(self, values: Array, offsets: Array) -> Array:
        centres = self._centres.feed(values, offsets)[..., 0]
        gaps = values - centres
        spreads = self._spreads.feed(np.abs(gaps), offsets)
        scales = np.maximum(np.maximum(spreads[..., 0], FLOOR * spreads[..., 1]), ROUNDING * np.abs(centres))
        np.divide(gaps, NORMAL_SPREAD * scales, out=gaps, where=scales > 0)
        gaps[self._counts.feed(values, offsets) < FEWEST_VALUES] = np.nan
        return np.asarray(gaps)
