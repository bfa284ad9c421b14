"""Forecasts beside what happened. A case is one step of one forecast.

Errors are relative, so that symbols of any size, and folds in and out of logs, can be added up: differences of logs
where the series is in logs, and else differences over the symbol's mean size so far. A series that turns
negative, or has many zeros, is scored the second way throughout.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.forecast.aggregates import VOLATILITY, Aggregate
from foretape.forecast.forecasts import Forecasts
from foretape.inputs.logs import Logs, is_positive, transformed
from foretape.inputs.training_set import values_ahead
from foretape.inputs.transform import NEVER_DIRECTIONAL, TargetTransform, series_of
from foretape.stats.trailing import ExponentialMeans, Previous

MEDIAN = 0.5
USUAL_BAND = (0.1, 0.9)
ZERO_IN_LOGS = math.log(0.01)  # a zero counts as a fall of 99% from the usual level, or from the last if that is lower
USUAL_SPAN = 250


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


class Yardstick:
    """A series in its transformed units, and what was known of it at each row."""

    def __init__(self, panel: Panel, transform: TargetTransform) -> None:
        self.panel, self.transform, self._log = panel, transform, transform.log

    @cached_property
    def values(self) -> Array:
        return self.transform.values(self.panel)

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

    def outcomes(self, rows: Array, horizon: int) -> Array:
        """As `ahead`, but under logs a value that is not positive is -inf, and not unknown."""
        return values_ahead(self.panel, self._outcomes[:, None], rows, horizon)[..., 0]

    @cached_property
    def zero(self) -> Array:
        """What stands for zero in the outcomes and forecasts from each row."""
        if not self._log:
            return np.zeros(len(self.panel))
        return np.asarray(np.minimum(self.last, self._means(self.values, USUAL_SPAN)) + ZERO_IN_LOGS)

    @cached_property
    def _outcomes(self) -> Array:
        name = self.transform.name
        # Nothing trades at a price of zero, so in candles it is a bad print.
        if not self._log or (name == "price" and {"high", "low"} <= self.panel.columns.keys()):
            return self.values
        return np.where(series_of(name, self.panel) <= 0, -np.inf, self.values)

    @cached_property
    def _size(self) -> Array:
        # Zeros are left out, or the first sales of a product that had sold next to nothing would outweigh all others.
        return self._means(np.where(self.values == 0, np.nan, np.abs(self.values)))

    def _means(self, values: Array, span: float = math.inf) -> Array:
        return ExponentialMeans(len(self.panel.symbols), 1, (span,)).feed(values[:, None], self.panel.offsets)[:, 0, 0]


@final
class AggregateYardstick(Yardstick):
    """What lies ahead of a row is the running aggregate. The rows' own values are its aggregate over one bar."""

    def __init__(self, panel: Panel, transform: TargetTransform, aggregate: Aggregate) -> None:
        super().__init__(panel, transform)
        raw, is_traded = series_of(aggregate.series, panel), {"high", "low"} <= panel.columns.keys()
        self._aggregate = aggregate
        self._raw = np.where(raw == 0, np.nan, raw) if is_traded and aggregate.series == "price" else raw
        self._last_raw = self._means(self._raw, 1)

    @cached_property
    def values(self) -> Array:
        before = Previous(len(self.panel.symbols), 1).feed(self._last_raw[:, None], self.panel.offsets)
        return transformed(self._aggregate.of(self._raw[:, None, None], before[..., None])[:, 0, 0], self._log)

    def ahead(self, rows: Array, horizon: int) -> Array:
        return transformed(self._aggregated(rows, horizon), self._log)

    def outcomes(self, rows: Array, horizon: int) -> Array:
        found = self._aggregated(rows, horizon)
        return np.where(self._log & (found <= 0), -np.inf, transformed(found, self._log))

    def _aggregated(self, rows: Array, horizon: int) -> Array:
        ahead = values_ahead(self.panel, self._raw[:, None], rows, horizon)
        return self._aggregate.of(ahead, self._last_raw[rows, None, None])[..., 0]


@final
class Truth:
    """The bars that forecasts are held against."""

    def __init__(self, panel: Panel) -> None:
        self.panel = panel
        self._yardsticks: dict[tuple[str, bool, Aggregate | None], Yardstick] = {}
        self._fit_for_logs: dict[str, bool] = {}

    def yardstick(self, transform: TargetTransform, aggregate: Aggregate | None = None) -> Yardstick:
        if (key := (transform.name, transform.log, aggregate)) not in self._yardsticks:
            made = (
                AggregateYardstick(self.panel, transform, aggregate) if aggregate else Yardstick(self.panel, transform)
            )
            self._yardsticks[key] = made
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
        transform, aggregate = forecasts.transforms[forecasts.output_of(target)], forecasts.aggregates.get(target)
        log = bool(aggregate and aggregate.kind == VOLATILITY) or (
            transform.log and self._is_fit_for_logs(transform.name)
        )
        yardstick = self.yardstick(replace(transform, log=log), aggregate)
        return Cases(forecasts, target, self.rows_of(forecasts), yardstick)

    def _is_fit_for_logs(self, name: str) -> bool:
        if name not in self._fit_for_logs:
            panel, raw = self.panel, series_of(name, self.panel)
            _, tangent = Logs(len(panel.symbols), np.array([True])).feed(raw[:, None], panel.offsets)
            has_few_zeros = is_positive(raw, panel, has_outages=name in NEVER_DIRECTIONAL)
            self._fit_for_logs[name] = has_few_zeros and bool(np.isnan(tangent).all())
        return self._fit_for_logs[name]


@final
@dataclass(frozen=True, eq=False)
class Cases:
    """One block of one target's forecasts, in the units of the yardstick."""

    forecasts: Forecasts
    target: str
    rows: Array
    yardstick: Yardstick

    @cached_property
    def transform(self) -> TargetTransform:
        return replace(
            self.forecasts.transforms[self.forecasts.output_of(self.target)], log=self.yardstick.transform.log
        )

    @cached_property
    def last(self) -> Array:
        return self.yardstick.last[self.rows, None]

    @cached_property
    def weight(self) -> Array:
        return self.yardstick.weight(self.rows)[:, None]

    @cached_property
    def moved(self) -> Array:
        """(origin, step): the change that came; NaN where it is unknown, or nothing was forecast."""
        moved = self._with_zeros(self.yardstick.outcomes(self.rows, self.forecasts.times.shape[1]) - self.last)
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
        bounds, last = other.bounds[:, output, :, None, None], self.last[..., None]
        if transform.log == self.transform.log and self.target not in other.aggregates:
            lowest, highest = (self._in_units(bounds[:, side]) - last for side in (0, 1))
            if np.isfinite(lowest).any() or np.isfinite(highest).any():
                change = np.where(np.isneginf(change), change, change.clip(lowest, highest)).astype(np.float32)
        else:
            change = (self._in_units(other.in_own_units(transform.name, change)) - last).astype(np.float32)
        return self._with_zeros(change)

    def _in_units(self, values: Array) -> Array:
        with np.errstate(divide="ignore"):
            return np.log(np.maximum(values, 0)) if self.transform.log else values

    def _with_zeros(self, change: Array) -> Array:
        """Changes by origin, with a number where -inf stood for a value of zero."""
        if not (is_zero := np.isneginf(change)).any():
            return change
        to_zero = self.yardstick.zero[self.rows] - self.last[:, 0]
        return np.where(is_zero, to_zero.reshape(-1, *[1] * (change.ndim - 1)).astype(change.dtype), change)
