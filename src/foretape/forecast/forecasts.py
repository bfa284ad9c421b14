"""Forecasts as arrays, and as the table that users see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.frames import frame_of, words_at
from foretape.data.panel import Panel
from foretape.forecast.aggregates import VOLATILITY, Aggregate
from foretape.inputs.logs import from_logs
from foretape.inputs.task import series_name
from foretape.inputs.transform import TargetTransform

ARRAYS = ("symbol", "origin", "times", "last", "tangent", "bounds", "change")
MEAN = "mean"


@cache
def quantile_name(level: float) -> str:
    return f"q{round(100 * level, 6):g}"


@final
@dataclass(frozen=True, eq=False)
class Forecasts:
    """Forecasts from many origins, by symbol and then time, in each target's transformed units.

    Only `in_own_units` gives true values: it allows for logs that have given way, for bounds and for zeros.
    """

    targets: tuple[str, ...]
    levels: tuple[float, ...]
    transforms: tuple[TargetTransform, ...]  # one for each output
    symbol: Array  # (origin,), into the panel's symbols
    origin: Array  # (origin,), instants
    times: Array  # (origin, step), instants
    last: Array  # (origin, output)
    tangent: Array  # (origin, output): the level at which the logs gave way to points; NaN until they do
    bounds: Array  # (origin, output, 2), in the target's own units
    change: Array  # (origin, step, output, level), from `last`; NaN during warm-up, and -inf for a value of zero
    aggregates: Mapping[str, Aggregate] = field(default_factory=dict)  # of the targets that have one
    extras: Mapping[str, Array] = field(default_factory=dict)  # more columns, each (origin, step, output), in own units

    @staticmethod
    def joined(parts: Sequence[Forecasts]) -> Forecasts:
        """Consecutive stretches of time, as one."""
        if len(parts) == 1:
            return parts[0]
        arrays: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts]) for name in ARRAYS}
        extras = {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras}
        whole = replace(parts[0], extras=extras, **arrays)
        return whole.take(np.argsort(whole.symbol, kind="stable")) if (np.diff(whole.symbol) < 0).any() else whole

    def take(self, origins: Array | slice) -> Forecasts:
        extras = {name: values[origins] for name, values in self.extras.items()}
        return replace(self, extras=extras, **{name: getattr(self, name)[origins] for name in ARRAYS})

    def output_of(self, target: str) -> int:
        """Until the target `volatility` has been read off paths, its output is the price."""
        names, name = [transform.name for transform in self.transforms], series_name(target)
        return names.index(name if name in names else self.aggregates[target].series)

    def is_return(self, target: str) -> bool:
        """Whether its values are changes in the price since the origin."""
        return target == "return" and (target not in self.aggregates or self.aggregates[target].kind != VOLATILITY)

    def in_own_units(self, target: str, change: Array) -> Array:
        """Changes shaped (origin, step, anything), as values of the target."""
        output = self.output_of(target)
        values = self._untransformed(output, self.last[:, output, None, None] + change)
        values[change == -np.inf] = 0
        values.clip(self.bounds[:, output, :1, None], self.bounds[:, output, 1:, None], out=values)
        return self.as_returns(values) if self.is_return(target) else values

    def last_value(self, output: int) -> Array:
        """Each origin's last known value, in its own units, shaped (origin, 1, 1)."""
        return self._untransformed(output, self.last[:, output, None, None])

    def as_returns(self, prices: Array) -> Array:
        """Prices shaped (origin, step, anything), as changes since the origin: shares of its price, or else points."""
        last = self.last_value(output := self.output_of("return"))
        with np.errstate(all="ignore"):
            return np.asarray((prices - last) / np.abs(last) if self.transforms[output].log else prices - last)

    def _untransformed(self, output: int, values: Array) -> Array:
        return from_logs(values, self.tangent[:, output, None, None]) if self.transforms[output].log else values

    def table(self, panel: Panel, truth: dict[str, Array] | None = None) -> pd.DataFrame:
        """`symbol, target, origin, step, time`, the quantiles, and `truth`, given as (origin, step) for each target."""
        horizon = self.times.shape[1]
        values = np.array([self.in_own_units(t, self.change[:, :, self.output_of(t)]) for t in self.targets])
        target, origin = np.nonzero(np.isfinite(values[:, :, 0, 0]))
        order = self.symbol[origin].argsort(kind="stable")
        target, origin = target[order], origin[order]
        columns = {
            "symbol": panel.symbol_names(self.symbol[origin].repeat(horizon)),
            "target": words_at(self.targets, target.repeat(horizon)),
            "origin": panel.clock.stamps(self.origin[origin].repeat(horizon)),
            "step": np.arange(1, horizon + 1)[None].repeat(len(origin), 0).ravel(),
            "time": panel.clock.stamps(self.times[origin].ravel()),
        }
        quantiles = values[target, origin].reshape(-1, len(self.levels)).T
        columns |= dict(zip(map(quantile_name, self.levels), quantiles, strict=True))
        for name in self.extras:
            columns[name] = np.stack([self._extra(name, each) for each in self.targets])[target, origin].ravel()
        if truth is not None:
            columns["truth"] = np.stack([truth[name] for name in self.targets])[target, origin].ravel()
        if self.aggregates:
            kinds = tuple(self.aggregates[name].kind if name in self.aggregates else "" for name in self.targets)
            columns["aggregate"] = words_at(kinds, target.repeat(horizon))
        is_made = ~np.isnan(quantiles[0])  # steps past the session's close may be left out
        return frame_of(columns if is_made.all() else {name: column[is_made] for name, column in columns.items()})

    def _extra(self, name: str, target: str) -> Array:
        values = self.extras[name][:, :, self.output_of(target)]
        return self.as_returns(values[..., None])[..., 0] if name == MEAN and self.is_return(target) else values
