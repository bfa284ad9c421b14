"""Aggregates, chances of touching a level, and means: each is read off one series' paths from every origin."""

from dataclasses import replace
from functools import cache
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.threads import thread_map
from foretape.forecast.aggregates import VOLATILITY, Aggregate, running
from foretape.forecast.forecasts import MEAN, Forecasts
from foretape.forecast.paths.dynamics import Dynamics
from foretape.forecast.paths.requests import SHARE, PathRequest, Touch
from foretape.forecast.paths.shaping import Marginals, origins_at_once, quantiles_of, rough_paths, shaped, turbulence_of
from foretape.forecast.paths.shocks import Draws
from foretape.inputs.anchors import REVERTING_SPAN
from foretape.inputs.task import series_name
from foretape.inputs.transform import UNBOUNDED

UNITS = ("last", "tangent", "bounds")
FEWEST_PATHS, MOST_PATHS, PATHS_FOR_A_CHANCE = 512, 10_000, 2000
PATHS_IN_A_TAIL = 20  # beyond the outermost quantile
CANDIDATES, MOST_CANDIDATE_CELLS = 16, 4_000_000
GOLDEN_RATIO = (1 + np.sqrt(5)) / 2
SOFT_EDGE = 0.02  # of the distance to a level, over which a touch counts in part; so rounding cannot flip one


@final
class Summariser:
    """Turns one forecaster's forecasts at the `KNOTS` into what was asked for."""

    def __init__(self, request: PathRequest, levels: tuple[float, ...], dynamics: tuple[Dynamics, ...]) -> None:
        self._request, self._levels, self._dynamics, self._touches = request, levels, dynamics, request.touches
        needed = max(PATHS_IN_A_TAIL / min(levels[0], 1 - levels[-1]), PATHS_FOR_A_CHANCE * bool(self._touches))
        self._paths = int(np.clip(needed, FEWEST_PATHS, MOST_PATHS))
        self._shocks = cache(self._stratified_shocks)

    def summarised(self, forecasts: Forecasts) -> Forecasts:
        """With an output for each series, and one of its own for the target `volatility`."""
        wanted = {series_name(target): target for target in forecasts.targets}
        parts = [self._output(forecasts, name, target) for name, target in wanted.items()]
        units: dict[str, Any] = {name: np.concatenate([getattr(part, name) for part in parts], 1) for name in UNITS}
        return replace(
            forecasts,
            levels=self._levels,
            transforms=tuple(part.transforms[0] for part in parts),
            change=np.concatenate([part.change for part in parts], 2),
            extras={name: np.concatenate([part.extras[name] for part in parts], 2) for name in self._request.columns},
            **units,
        )

    def _output(self, forecasts: Forecasts, name: str, target: str) -> Forecasts:
        output, aggregate = forecasts.output_of(target), forecasts.aggregates.get(target)
        transform, mine = forecasts.transforms[output], slice(output, output + 1)
        last, tangent, bounds = (getattr(forecasts, unit)[:, mine] for unit in UNITS)
        change = forecasts.change[:, :, mine][..., np.searchsorted(forecasts.levels, self._levels)]
        values, extras = self._read(forecasts, output, aggregate, name)
        if aggregate:
            # An aggregate is no walk: to say that the lowest price will be below the last is no call on direction.
            transform = replace(transform, name=name, span=REVERTING_SPAN)
            if aggregate.kind == VOLATILITY:
                transform = replace(transform, log=True)
                last, tangent = np.zeros_like(last), np.full_like(tangent, np.nan)
            if aggregate.kind in ("sum", VOLATILITY):
                bounds = np.full_like(bounds, UNBOUNDED)
            values = _in_logs(values, tangent[..., None]) if transform.log else values
            change = (values - last[..., None]).astype(np.float32)[:, :, None]
        units: dict[str, Any] = dict(zip(UNITS, (last, tangent, bounds), strict=True))
        extras = {column: found[..., None] for column, found in extras.items()}
        return replace(forecasts, transforms=(transform,), change=change, extras=extras, **units)

    def _read(
        self, forecasts: Forecasts, output: int, aggregate: Aggregate | None, name: str
    ) -> tuple[Array, dict[str, Array]]:
        """The aggregate's quantiles, shaped (origin, step, level), and the other columns. All are in own units."""
        shape, request, transform = forecasts.times.shape, self._request, forecasts.transforms[output]
        quantiles = np.full((*shape, len(self._levels)), np.nan)
        extras = {column: np.full(shape, np.nan) for column in request.columns}
        touches, has_share = self._touches * (name == transform.name), request.share and name == "volume"
        if not shape[0] or not (aggregate or touches or has_share or request.mean):
            return quantiles, extras
        whole = Marginals.of(forecasts, output)
        shocks = self._shocks(output, shape[1], transform.is_walk, bool(aggregate and aggregate.kind == VOLATILITY))

        def read(origins: slice) -> None:
            marginals = whole.take(origins)
            paths, base = shaped(shocks, marginals, self._dynamics[output], transform.is_walk), marginals.base
            for touch in touches:
                extras[touch.column][origins] = _chance(touch, paths, marginals)
            if has_share:
                extras[SHARE][origins] = _shares(paths + base)
            if aggregate:
                paths, base = _aggregated(aggregate, paths, marginals)
                paths.sort()
                quantiles[origins] = base + quantiles_of(paths, self._levels)
            if request.mean:
                extras[MEAN][origins] = base[..., 0] + paths.mean(-1, np.float64)

        size = origins_at_once(*shocks.shape[1:])
        thread_map(read, [slice(first, first + size) for first in range(0, shape[0], size)])
        return quantiles, extras

    def _stratified_shocks(self, output: int, steps: int, is_walk: bool, of_volatility: bool) -> Array:
        """Every origin uses these, so their luck would never average out. They are an even pick from many more."""
        times = int(np.clip(MOST_CANDIDATE_CELLS // (steps * self._paths), 1, CANDIDATES))
        dynamics = self._dynamics[output]
        shocks = Draws(steps, times * self._paths, self._request.seed).alone(turbulence_of(dynamics, is_walk))
        rough = rough_paths(shocks[None], np.ones((1, steps), np.float32), dynamics, is_walk)[0]
        squares, reach = np.square(shocks).sum(0), rough.min(0) + rough.max(0) if is_walk else rough.sum(0)
        first, second = (squares, rough.sum(0)) if of_volatility else (reach, squares)
        # One from each stratum of the first figure, at a rank in the second that steps round by the golden ratio.
        strata = np.argsort(first).reshape(self._paths, times)
        strata = np.take_along_axis(strata, second[strata].argsort(1), 1)
        ranks = (np.arange(self._paths) * GOLDEN_RATIO % 1 * times).astype(int)
        return np.ascontiguousarray(shocks[None, :, strata[np.arange(self._paths), ranks]])


def _aggregated(aggregate: Aggregate, paths: Array, marginals: Marginals) -> tuple[Array, Array]:
    """The aggregate less a base, and that base."""
    base, last = marginals.base, marginals.last
    if aggregate.kind == VOLATILITY:
        return aggregate.of_changes(paths + (base - last).astype(np.float32), last), np.zeros_like(base)
    counts = np.arange(1, paths.shape[1] + 1)[:, None] if aggregate.kind == "sum" else 1
    return running(aggregate.kind, paths), base * counts


def _in_logs(values: Array, tangent: Array) -> Array:
    """The inverse of `from_logs`."""
    with np.errstate(all="ignore"):
        return np.where(np.isnan(tangent), np.log(np.maximum(values, 0)), np.log(tangent) + values / tangent - 1)


def _shares(paths: Array) -> Array:
    """Each step's mean share of its path's total. Paths on which nothing trades do not count."""
    totals = np.nansum(paths, 1, keepdims=True)
    with np.errstate(invalid="ignore"):
        return np.asarray((paths / np.where(totals > 0, totals, np.inf)).sum(-1) / (totals > 0).sum(-1))


def _chance(touch: Touch, paths: Array, marginals: Marginals) -> Array:
    """That a bar's value has reached the level by each step, from whichever side the last value is on."""
    distance = touch.distance(marginals.last)
    with np.errstate(all="ignore"):
        progress = (paths + (marginals.base - marginals.last).astype(np.float32)) / distance.astype(np.float32)
    touched = ((running("max", progress) - 1) / SOFT_EDGE + 0.5).clip(0, 1)
    return np.where(distance[..., 0] == 0, 1, touched.mean(-1, np.float64))
