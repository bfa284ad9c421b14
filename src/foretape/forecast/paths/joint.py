"""Paths from each symbol's last bar, joint over steps, targets and symbols."""

from collections.abc import Iterator
from functools import cache, cached_property
from typing import final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, require_between, suggestion
from foretape.core.frames import frame_of, words_at
from foretape.core.threads import thread_map
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.paths.dynamics import Dynamics
from foretape.forecast.paths.history import Factors, ShockHistory
from foretape.forecast.paths.shaping import Marginals, origins_at_once, shaped, turbulence_of
from foretape.forecast.paths.shocks import Draws

FEWEST_DRAWN = 1000  # fewer paths could not show where the forecast's quantiles lie among them
MOST_STEPS_IN_ALL = 20_000_000  # paths × steps, for one series
TABLE_ROWS = 1_000_000  # in one block
MOST_ROWS, MOST_VALUES = 100_000_000, 2_000_000_000  # that are held at once, as a table and as an array


@final
class JointSampler:
    """One series of every symbol, from one origin. Any few symbols can be drawn alone, which bounds the memory."""

    def __init__(self, draws: Draws, factors: Factors, dynamics: Dynamics, is_walk: bool) -> None:
        self._draws, self._dynamics, self._is_walk = draws, dynamics, is_walk
        self._turbulence = turbulence_of(dynamics, is_walk)
        self._factors = factors.after_latest_moves(self._turbulence or 0)
        self._market = draws.market(factors, self._turbulence)

    def paths(self, symbols: Array, marginals: Marginals) -> Array:
        """Shaped (symbol, step, path), less the marginals' base."""
        shocks = self._draws.joint(self._factors, self._market, symbols, self._turbulence)
        return shaped(shocks, marginals, self._dynamics, self._is_walk)


def require_few_paths(paths: int, horizon: int) -> None:
    require_between("The number of paths", paths, 1, MOST_STEPS_IN_ALL // horizon)


@final
class Paths:
    """Sample paths, which are worked out as they are asked for. `Forecaster.simulate` returns them.

    Attributes:
        symbols: Those that have a forecast, in the order of `values`.

    Example:
        >>> paths = ft.HAR(horizon=5).fit(bars).simulate(bars, n=200)
        >>> paths.values("price").shape[1:]
        (200, 5)
    """

    def __init__(
        self, forecasts: Forecasts, panel: Panel, calendar: Calendar, dynamics: tuple[Dynamics, ...], n: int, seed: int
    ) -> None:
        self._forecasts, self._panel, self._n = forecasts, panel, n
        self._draws = draws = Draws(forecasts.times.shape[1], max(n, FEWEST_DRAWN), seed)

        @cache
        def sampler(output: int) -> JointSampler:
            transform, now = forecasts.transforms[output], int(panel.time.max())
            history = ShockHistory(transform, calendar, len(panel.symbols))
            history.feed(panel, now)
            return JointSampler(draws, history.factors(now), dynamics[output], transform.is_walk)

        self._samplers = {target: sampler(forecasts.output_of(target)) for target in forecasts.targets}

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return tuple(self._panel.symbols[symbol] for symbol in self._forecasts.symbol)

    def values(self, target: str | None = None) -> Array:
        """One target's paths, shaped (symbol, path, step), in single precision. The default is the first target."""
        target = self._forecasts.targets[0] if target is None else target
        if target not in self._samplers:
            raise InputError(f"There are no paths of {target!r}. {suggestion(target, self._samplers)}")
        steps = self._draws.shape[0]
        self._require_at_most(MOST_VALUES, 1)
        out = np.empty((len(self.symbols), steps, self._n), np.float32)

        def fill(part: slice) -> None:
            self._values(target, self._forecasts.take(part), out[part])

        thread_map(fill, self._parts(origins_at_once(*self._draws.shape)))
        return out.transpose(0, 2, 1)

    def blocks(self) -> Iterator[pd.DataFrame]:
        """The table `symbol, target, origin, path, step, time, value`, in consecutive pieces."""
        targets, (steps, drawn) = self._forecasts.targets, self._draws.shape
        for part in self._parts(max(TABLE_ROWS // (steps * drawn * len(targets)), 1)):
            forecasts = self._forecasts.take(part)
            values = np.empty((len(forecasts.symbol), len(targets), steps, self._n))
            for number, target in enumerate(targets):
                self._values(target, forecasts, values[:, number])
            yield self._table(forecasts, values.transpose(0, 1, 3, 2))

    def table(self) -> pd.DataFrame:
        """All the `blocks` as one table."""
        self._require_at_most(MOST_ROWS, len(self._samplers))
        return pd.concat(self.blocks(), ignore_index=True)

    def __repr__(self) -> str:
        return f"<Paths: {self._n:,} of {self._draws.shape[0]} steps, for {len(self.symbols):,} symbols>"

    def _parts(self, size: int) -> list[slice]:
        return [slice(first, first + size) for first in range(0, len(self.symbols), size)]

    def _values(self, target: str, forecasts: Forecasts, out: Array) -> None:
        marginals = Marginals.of(forecasts, forecasts.output_of(target))
        changes = self._samplers[target].paths(forecasts.symbol, marginals)[..., : self._n]
        np.add(changes, marginals.base.astype(out.dtype), out=out)
        if aggregate := forecasts.aggregates.get(target):
            out[:] = aggregate.of(changes + marginals.base, marginals.last)
        if forecasts.is_return(target):
            out[:] = forecasts.as_returns(out)

    def _table(self, forecasts: Forecasts, values: Array) -> pd.DataFrame:
        """`values` are shaped (symbol, target, path, step)."""
        known = np.isfinite(values)

        def along(axes: tuple[int, ...], column: Array) -> Array:
            shape = [size if axis in axes else 1 for axis, size in enumerate(values.shape)]
            return np.asarray(np.broadcast_to(column.reshape(shape), values.shape)[known])

        stamps, (_, targets, paths, steps) = self._panel.clock.stamps, values.shape
        return frame_of(
            {
                "symbol": self._panel.symbol_names(along((0,), forecasts.symbol)),
                "target": words_at(forecasts.targets, along((1,), np.arange(targets))),
                "origin": stamps(along((0,), forecasts.origin)),
                "path": along((2,), np.arange(1, paths + 1)),
                "step": along((3,), np.arange(1, steps + 1)),
                "time": stamps(along((0, 3), forecasts.times)),
                "value": values[known],
            }
        )

    def _require_at_most(self, most: int, targets: int) -> None:
        if (count := len(self.symbols) * targets * self._n * self._draws.shape[0]) > most:
            raise InputError(
                f"These paths have {count:,} values, and at most {most:,} are held at once. "
                "Ask for fewer, or go through simulate(bars).blocks()."
            )
