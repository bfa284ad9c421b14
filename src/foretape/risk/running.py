"""The run that takes a portfolio through bars, in batch or live."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, distinct
from foretape.core.errors import note, some_of
from foretape.core.frames import frame_of
from foretape.core.threads import one_blas_thread, thread_map
from foretape.data.panel import Panel
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.model import Forecaster
from foretape.forecast.paths.history import ShockHistory
from foretape.forecast.paths.joint import JointSampler
from foretape.forecast.paths.shaping import Marginals, origins_at_once
from foretape.forecast.paths.shocks import Draws
from foretape.forecast.running import BLOCK_CELLS, ForecastRun
from foretape.risk.holdings import held
from foretape.risk.measures import MEASURES, measures_of, path_weights

# Contributions are means over a tail alone, so they get more paths, as far as holdings × steps × paths allow.
CONTRIBUTION_PATHS, CONTRIBUTION_CELLS, CONTRIBUTION_STEPS_IN_ALL = 50_000, 20_000_000, 1_000_000


class Settings(NamedTuple):
    weights: Mapping[str, float]
    levels: tuple[float, ...]
    capital: float | None
    paths: int
    seed: int


class Origin(NamedTuple):
    """A time at which some holding has a bar, with every holding's latest forecast."""

    time: int
    marginals: Marginals
    own_times: Array  # (holding, step)

    def times(self) -> Array:
        """The portfolio takes a step whenever any holding does."""
        return distinct(self.own_times[self.own_times > self.time])[: self.own_times.shape[1]]


@final
class RiskRun:
    pools_symbols = True

    def __init__(self, forecaster: Forecaster, settings: Settings, like: Panel, events: Any = None) -> None:
        self._forecaster, self._settings, self._like = forecaster, settings, held(like, settings.weights)
        schema = forecaster.schema
        self._forecasts = ForecastRun([forecaster], self._like, events, for_paths=True)
        self._history = ShockHistory(schema.targets[0], schema.calendar, len(settings.weights))
        self._draws = Draws(schema.horizon, settings.paths, settings.seed)
        self._weights = np.array(list(settings.weights.values()))
        self._latest: list[Forecasts] = []
        self._overdue: set[int] = set()

    def add_events(self, events: Any) -> None:
        self._forecasts.add_events(events)

    def note_empty_schedules(self, panel: Panel) -> None:
        self._forecasts.note_empty_schedules(held(panel, self._settings.weights))

    def skip(self, panel: Panel) -> None:
        if len(panel := held(panel, self._settings.weights)):
            self._history.feed(panel, int(panel.time.max()))
            self._origins(self._forecasts.advance(panel, last_only=True)[0], panel.time[:0])

    def feed(self, panel: Panel) -> pd.DataFrame:
        panel, cutoff, tables = held(panel, self._settings.weights), self._forecaster.cutoff, []
        self.skip(panel.between(stop=cutoff))
        for block in panel.between(cutoff).blocks(BLOCK_CELLS // self._forecaster.schema.horizon):
            if len(times := distinct(block.time)):
                self._history.feed(block, int(times[0]))
                tables.append(self._table(self._origins(self._forecasts.advance(block)[0], times)))
        return pd.concat(tables, ignore_index=True) if tables else self._table([])

    def unready(self) -> list[str]:
        """The holdings that have too few prices for a forecast."""
        ready = {symbol for each in self._latest for symbol in each.symbol[_is_made(each)].tolist()}
        return [name for symbol, name in enumerate(self._like.symbols) if symbol not in ready]

    def latest(self) -> pd.DataFrame:
        """The rows of the last origin so far."""
        return self._table([self._last_origin()])

    @one_blas_thread()
    def contributions(self) -> pd.DataFrame:
        """`symbol, weight, origin, step, level`, and each holding's part of the last origin's measures."""
        origin, levels, (steps, paths) = self._last_origin(), self._settings.levels, self._draws.shape
        most = min(CONTRIBUTION_PATHS, CONTRIBUTION_CELLS // (steps * len(self._weights)))
        draws = Draws(steps, max(paths, min(most, CONTRIBUTION_STEPS_IN_ALL // steps)), self._settings.seed)
        weights = path_weights(self._total(origin, draws), levels)
        parts = [np.einsum("hsp,spm->hsm", each, weights, optimize=True) for each in self._losses(origin, draws)]
        shares = np.concatenate(parts).reshape(-1, steps, len(levels), len(MEASURES))
        # They come from other paths than the table's figures, to which they must add up all the same.
        gap, sizes = measures_of(self._total(origin, self._draws), levels) - shares.sum(0), np.abs(shares)
        shares += gap * np.divide(sizes, sizes.sum(0), out=np.zeros_like(sizes), where=sizes > 0)
        holding, step, level = np.indices(shares.shape[:3]).reshape(3, -1)
        columns = {
            "symbol": self._like.symbol_names(holding),
            "weight": self._weights[holding],
            "origin": self._like.clock.stamps(np.full(len(step), origin.time)),
            "step": step + 1,
            "level": np.array(levels)[level],
        }
        return frame_of(columns | self._measures(shares))

    def _last_origin(self) -> Origin:
        (latest,) = self._latest
        return Origin(int(latest.origin.max()), Marginals.of(latest, 0), latest.times)

    def _origins(self, new: Forecasts, times: Array) -> list[Origin]:
        """Those of the times at which every holding has a forecast. One that has no bar then keeps its last."""
        known = Forecasts.joined([*self._latest, new])
        offsets = np.searchsorted(known.symbol, np.arange(len(self._weights) + 1))
        self._latest = [known.take(offsets[1:][np.diff(offsets) > 0] - 1)]
        counts = np.stack([np.searchsorted(each, times, "right") for each in np.split(known.origin, offsets[1:-1])], 1)
        marginals, is_made = Marginals.of(known, 0), _is_made(known)
        origins = []
        for time, count in zip(times.tolist(), counts, strict=True):
            if count.all() and is_made[rows := offsets[:-1] + count - 1].all():
                origins.append(Origin(time, marginals.take(rows), known.times[rows]))
                self._note_overdue(origins[-1])
        return origins

    def _note_overdue(self, origin: Origin) -> None:
        overdue = set(np.flatnonzero(origin.own_times[:, -1] <= origin.time).tolist()) - self._overdue
        if overdue:
            self._overdue |= overdue
            names, when = (
                some_of([self._like.symbols[each] for each in sorted(overdue)]),
                self._like.clock.text(origin.time),
            )
            note(f"{names} has no new price at {when}. It stays in the portfolio, at its last price and forecast.")

    @one_blas_thread()
    def _table(self, origins: list[Origin]) -> pd.DataFrame:
        levels, steps, stamps = self._settings.levels, self._draws.shape[0], self._like.clock.stamps
        found = thread_map(lambda origin: measures_of(self._total(origin, self._draws), levels), origins)
        number, step, level = np.indices((len(origins), steps, len(levels))).reshape(3, -1)
        columns = {
            "origin": stamps(np.array([origin.time for origin in origins], np.int64)[number]),
            "step": step + 1,
            "time": stamps(np.array([origin.times() for origin in origins], np.int64).reshape(-1, steps)[number, step]),
            "level": np.array(levels)[level],
        }
        return frame_of(columns | self._measures(np.array(found, np.float64)))

    def _measures(self, values: Array) -> dict[str, Array]:
        columns = dict(zip(MEASURES, values.reshape(-1, len(MEASURES)).T.copy(), strict=True))
        if (capital := self._settings.capital) is None:
            return columns
        return columns | {f"{name}_amount": capital * shares for name, shares in columns.items()}

    def _total(self, origin: Origin, draws: Draws) -> Array:
        total = np.zeros(draws.shape)
        for losses in self._losses(origin, draws):
            total += losses.sum(0)
        return total

    def _losses(self, origin: Origin, draws: Draws) -> Iterator[Array]:
        """The holdings' losses as shares of the capital, a few at a time, each shaped (holding, step, path)."""
        is_walk, size = self._forecaster.schema.targets[0].is_walk, origins_at_once(*draws.shape)
        sampler = JointSampler(
            draws, self._history.factors(origin.time), self._forecaster.dynamics_by_output[0], is_walk
        )
        times = origin.times()
        for first in range(0, len(self._weights), size):
            some = np.arange(first, min(first + size, len(self._weights)))
            marginals, own_times = origin.marginals.take(some), origin.own_times[some]
            losses = sampler.paths(some, marginals)
            if not is_walk:
                losses -= marginals.last.astype(np.float32)
            losses *= (-self._weights[some, None, None] / np.abs(marginals.last)).astype(np.float32)
            for holding in np.flatnonzero((own_times != times).any(1)):
                taken = np.searchsorted(own_times[holding], times, "right")
                losses[holding] = losses[holding, taken - 1] * (taken > 0)[:, None]
            yield losses


def _is_made(forecasts: Forecasts) -> Array:
    return np.asarray(~np.isnan(forecasts.change[:, 0, 0, 0]))
