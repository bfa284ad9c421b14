"""Forecasts beside what happened. A case is one step of one forecast.

Errors are relative, so that symbols of any size, and folds in and out of logs, can be added up: differences of logs
where the series is in logs, and else differences over the symbol's mean size so far.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.forecast.forecasts import Forecasts
from foretape.inputs.training_set import values_ahead
from foretape.inputs.transform import TargetTransform
from foretape.stats.trailing import ExponentialMeans, Previous

MEDIAN = 0.5
USUAL_BAND = (0.1, 0.9)


@final
@dataclass(frozen=True)
class Levels:
    """The quantiles that the user asked for, and those that the verdicts need besides."""

    asked: tuple[float, ...]

    @property
    def band(self) -> tuple[float, float]:
        """The band whose coverage and width are scored: the outermost one, if it holds the median."""
        return (self.asked[0], self.asked[-1]) if self.asked[0] < MEDIAN < self.asked[-1] else USUAL_BAND

    @property
    def forecast(self) -> tuple[float, ...]:
        return tuple(sorted({*self.asked, MEDIAN, *self.band}))

    def positions(self, levels: tuple[float, ...]) -> Array:
        return np.searchsorted(self.forecast, levels)


@final
class Yardstick:
    """A series in its transformed units, and what was known of it at each row."""

    def __init__(self, panel: Panel, transform: TargetTransform) -> None:
        self.panel, self._log, self.values = panel, transform.log, transform.values(panel)

    @cached_property
    def last(self) -> Array:
        return self._means(self.values, 1)

    @cached_property
    def change(self) -> Array:
        before = Previous(len(self.panel.symbols), 1).feed(self.last[:, None], self.panel.offsets)
        return np.asarray(self.values - before[:, 0])

    @cached_property
    def drift(self) -> Array:
        return np.nan_to_num(self._means(self.change))

    @cached_property
    def usual_change(self) -> Array:
        return self._means(np.abs(self.change))

    def weight(self, rows: Array) -> Array:
        """What makes a difference relative; NaN while a series has been nothing but zero."""
        return np.ones(len(rows)) if self._log else 1 / self._size[rows]

    def ahead(self, rows: Array, horizon: int) -> Array:
        return values_ahead(self.panel, self.values[:, None], rows, horizon)[..., 0]

    @cached_property
    def _size(self) -> Array:
        # Zeros are left out, or the first sales of a product that had sold next to nothing would outweigh all others.
        return self._means(np.where(self.values == 0, np.nan, np.abs(self.values)))

    def _means(self, values: Array, span: float = math.inf) -> Array:
        return ExponentialMeans(len(self.panel.symbols), 1, (span,)).feed(values[:, None], self.panel.offsets)[:, 0, 0]


@final
class Truth:
    """The bars that forecasts are held against."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self._yardsticks: dict[tuple[str, bool], Yardstick] = {}

    def yardstick(self, transform: TargetTransform) -> Yardstick:
        if (key := (transform.name, transform.log)) not in self._yardsticks:
            self._yardsticks[key] = Yardstick(self.panel, transform)
        return self._yardsticks[key]

    def rows_of(self, forecasts: Forecasts) -> Array:
        """The origins' rows in the panel. Each symbol's are consecutive."""
        symbols, first, count = np.unique(forecasts.symbol, return_index=True, return_counts=True)
        offsets, time = self.panel.offsets, self.panel.time
        starts = [
            offsets[symbol] + np.searchsorted(time[offsets[symbol] : offsets[symbol + 1]], origin)
            for symbol, origin in zip(symbols, forecasts.origin[first], strict=True)
        ]
        return np.asarray(np.repeat(np.array(starts, np.int64) - first, count) + np.arange(len(forecasts.origin)))

    def cases(self, forecasts: Forecasts, target: str) -> Cases:
        yardstick = self.yardstick(forecasts.transforms[forecasts.output_of(target)])
        return Cases(forecasts, target, self.rows_of(forecasts), yardstick)


@final
@dataclass(frozen=True, eq=False)
class Cases:
    """One block of one target's forecasts, in its transformed units."""

    forecasts: Forecasts
    target: str
    rows: Array
    yardstick: Yardstick

    @property
    def transform(self) -> TargetTransform:
        return self.forecasts.transforms[self.forecasts.output_of(self.target)]

    @property
    def last(self) -> Array:
        return self.forecasts.last[:, self.forecasts.output_of(self.target), None]

    @cached_property
    def weight(self) -> Array:
        return self.yardstick.weight(self.rows)[:, None]

    @cached_property
    def moved(self) -> Array:
        """(origin, step): the change that came; NaN where it is unknown, or nothing was forecast."""
        moved = self.yardstick.ahead(self.rows, self.forecasts.times.shape[1]) - self.last
        return np.where(np.isfinite(self.change[..., 0] * self.weight), moved, np.nan)

    @cached_property
    def change(self) -> Array:
        """(origin, step, level): the change that was forecast."""
        return self.change_in(self.forecasts)

    @property
    def median(self) -> Array:
        return self.change[..., self.forecasts.levels.index(MEDIAN)]

    def change_in(self, other: Forecasts) -> Array:
        """Another model's changes from the same origins, as its table would give them, but in these units."""
        output = other.output_of(self.target)
        transform, change = other.transforms[output], other.change[:, :, output]
        if transform.log != self.transform.log:  # a saved model's baselines are fitted on other bars than it was
            values = other.in_own_units(transform.name, change)
            # No log can be taken of a quantile at or below zero, so it counts as a fall of 99%.
            values = np.log(np.maximum(values, np.exp(self.last[..., None]) / 100)) if self.transform.log else values
            return np.asarray(values - self.last[..., None], np.float32)
        if transform.never_negative and not transform.log and self.target != "return":
            return np.asarray(np.maximum(change, -self.last[..., None], dtype=np.float32))
        return change
