"""Series as scale-free inputs, from trailing statistics alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, require_between
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.inputs.input import INNOVATION, INNOVATION_SIZE, MEAN, MISSING, RUN_SIZE, VOLATILITY, Input
from foretape.inputs.logs import Logs
from foretape.inputs.transform import FLOOR_SHARE, TargetTransform, series_of
from foretape.stats.breaks import Breaks
from foretape.stats.robust import Streaks
from foretape.stats.seasons import Seasons, positions
from foretape.stats.sizes import GrowthPowers, Sizes, SlotSizes
from foretape.stats.trailing import NO_RESTARTS, ExponentialMeans, Previous, RunningCount

WARM_UP = 8
USUAL_SIZE = 0.9  # of an innovation over its trailing size; taking it off centres that input
LEAST_FLOOR = 1e-150  # whose square is still a number


@final
@dataclass(frozen=True, kw_only=True)
class Scaling:
    """The constants that give a model's inputs their meaning. They are saved with it, so these defaults may change."""

    level_spans: tuple[int, ...] = (1, 3, 8, 20, 66, 250)
    size_spans: tuple[int, ...] = (5, 20, 66, 250, 1000)
    # The weights of those sizes in a scale that follows the present volatility, and in a long-run one.
    nimble_mix: tuple[float, ...] = (0, 0.3, 0.4, 0.2, 0.1)
    steady_mix: tuple[float, ...] = (0, 0, 0.05, 0.3, 0.65)
    run_spans: tuple[int, ...] = (8, 20, 66)
    warm_up: int = WARM_UP
    # One bad print must not widen the bands for months, so it counts as this many typical innovations at most.
    wildest: float = 10
    typical_span: int = 66
    floor_share: float = FLOOR_SHARE
    limit: float = 8  # no input goes past it, so that one wild bar cannot swamp a model
    effect_spans: tuple[int, ...] = (1, 20)  # the mean effect says how far special bars have bent the level
    event_effect_rate: float = 0.12
    panel_limit: float = 6
    panel_prior: float = 2  # the mean of a few symbols is mostly their own noise, so this many zeros join them

    def check_saved(self) -> None:
        for spans in (self.level_spans, self.size_spans, self.effect_spans, (self.typical_span,)):
            require_between("A span", min(spans, default=0), 1, np.inf)
        if not len(self.size_spans) == len(self.nimble_mix) == len(self.steady_mix):
            raise InputError("its mixes and its spans differ in number")

    def squashed(self, values: Array) -> Array:
        """Nearly unchanged while they are small, and never past the `limit`; unknown becomes 0."""
        out = np.multiply(values, 1 / self.limit, dtype=np.float32)
        np.copyto(out, 0, where=np.isnan(out))
        return np.asarray(np.multiply(np.tanh(out, out=out), self.limit, out=out))

    def inputs_of(self, series: str) -> list[Input]:
        return [Input("series", series, name, span) for name, each in STATISTICS.items() for span in each.spans(self)]


class Trailing(NamedTuple):
    """What the statistics are made from. Arrays are shaped (row, series, span), as float32."""

    scaling: Scaling
    innovation: Array  # the value less what the bar before led one to expect, over the usual size of that
    distances: Array  # of the exponential means from the anchor, in the same unit
    sizes: Array  # of the innovations, over the usual one
    missing: Array
    follows_last: Array  # (series, 1): whether the anchor is the last value


class Statistic(NamedTuple):
    values: Callable[[Trailing], Array]
    spans: Callable[[Scaling], tuple[int, ...]] = lambda scaling: (0,)


def _run_size(trailing: Trailing) -> Array:
    """A long run in either direction draws trading."""
    scaling = trailing.scaling
    distances = trailing.distances[..., [scaling.level_spans.index(span) for span in scaling.run_spans]]
    mean = np.abs(scaling.squashed(distances)).sum(-1, keepdims=True) / distances.shape[-1]
    return np.asarray((2 * mean - 1) * trailing.follows_last)


# A new row gives new models one more input for each series. Saved models read only those that they were fitted on.
STATISTICS = {
    INNOVATION: Statistic(lambda each: each.innovation),
    INNOVATION_SIZE: Statistic(lambda each: each.scaling.squashed(np.abs(each.innovation)) - USUAL_SIZE),
    MEAN: Statistic(lambda each: each.distances, lambda scaling: scaling.level_spans),
    VOLATILITY: Statistic(lambda each: 2 * np.log(each.sizes), lambda scaling: scaling.size_spans),
    MISSING: Statistic(lambda each: each.missing),
    RUN_SIZE: Statistic(_run_size),
}


class Scaled(NamedTuple):
    """Arrays shaped (row, series), in the series' transformed units, and its inputs."""

    raw: Array  # in its own units
    value: Array
    tangent: Array  # the level at which its logs gave way to points; NaN until they do
    last: Array
    level: Array  # of what the season leaves
    breaks: Array  # whether a new level or size is confirmed here
    size: Array  # the usual innovation; NaN during warm-up
    long_size: Array
    still: Array  # whether it has not moved since it began, or since it came to rest
    innovation: Array  # over `size`, and over the size of its slot in the cycle
    shock: Array  # the innovation, with wild ones cut, over `long_size`
    missed: Array  # the bars in a row, up to this one, that have no value
    inputs: Array  # (row, input): `Scaling.inputs_of` each series in turn; NaN where unknown
    seasons: dict[int, tuple[Array, Array]]  # by series, each (origin, step): the season, and its usual error
    slot_sizes: dict[int, Array]  # by series, (origin, step): the size of that bar's innovations, over `size`
    extra_powers: dict[int, Array]  # by series, (origin,): by how much the symbol's errors grow faster than the model's


@final
class Scaler:
    def __init__(
        self, scaling: Scaling, transforms: tuple[TargetTransform, ...], calendar: Calendar, symbols: int
    ) -> None:
        self._scaling, self._transforms, self._calendar = scaling, transforms, calendar
        count, spans = len(transforms), scaling.level_spans
        self._seasons = {at: Seasons(symbols, each.periods) for at, each in enumerate(transforms) if each.periods}
        self._plain = ExponentialMeans(symbols, count, (1, spans[-1]))
        self._levels = ExponentialMeans(symbols, count, spans)
        self._breaks, self._gaps = Breaks(symbols, count), Streaks(symbols, count)
        self._sizes = Sizes(
            symbols, count, scaling.size_spans, scaling.typical_span, scaling.wildest, scaling.floor_share
        )
        self._slot_sizes = {at: SlotSizes(symbols, each.cycle) for at, each in enumerate(transforms) if each.cycle}
        self._powers = {
            at: (GrowthPowers(symbols, each.span), each.near_power)
            for at, each in enumerate(transforms)
            if each.near_power is not None
        }
        self._previous = Previous(symbols, count)
        self._seen = RunningCount(symbols, count)
        self._anchors = np.arange(count), np.array([spans.index(each.span) for each in transforms])
        self._mix = np.array([scaling.steady_mix if each.steady else scaling.nimble_mix for each in transforms])
        self._floors = np.array([each.floor for each in transforms])
        self._follows_last = np.array([[each.span == 1] for each in transforms])
        self._may_break = np.array([each.may_break for each in transforms])
        self._logs = np.array([each.log for each in transforms])
        self._taking_logs = Logs(symbols, self._logs)
        # A walk strays from its n-bar mean by the root of n, so those distances are brought back to about one.
        self._reach = np.where(self._follows_last, np.sqrt(spans), 1)

    def feed(self, panel: Panel, origins: Array, times: Array, time_index: Array) -> Scaled:
        """`times[time_index]` are the times of the bars after each origin."""
        raw = np.array([series_of(transform.name, panel) for transform in self._transforms]).T.copy()
        value, tangent = self._taking_logs.feed(raw, panel.offsets)
        last, usual = self._plain.feed(value, panel.offsets).transpose(2, 0, 1)
        rest, seasons, slot_sizes = value.copy(), {}, {}
        if self._seasons or self._slot_sizes:
            here, there = positions(self._calendar, panel.time), positions(self._calendar, times)[time_index]
        for at, season in self._seasons.items():
            now, ahead = season.feed(value[:, at], here, panel.offsets, origins, there)
            # A slot that was never seen, such as an hour outside the usual session, is expected to be as the last bar.
            rest[:, at] -= now
            seasons[at] = np.where(np.isnan(ahead[..., 0]), last[origins, at, None], ahead[..., 0]), ahead[..., 1]
        # After a lasting shift, old means would pull every forecast back to a level that is gone.
        breaks = self._breaks.feed(rest, panel.offsets) & self._may_break if self._may_break.any() else NO_RESTARTS
        means = self._levels.feed(rest, panel.offsets, breaks)
        level = means[:, self._anchors[0], self._anchors[1]]
        innovation = rest - self._previous.feed(level, panel.offsets)
        for at, cycle in self._slot_sizes.items():
            now, slot_sizes[at] = cycle.feed(innovation[:, at], here, panel.offsets, origins, there)
            innovation[:, at] /= now
        floor = np.maximum(self._floors * np.where(self._logs, 1, np.abs(usual)), LEAST_FLOOR)
        tamed, sizes, still, size_breaks = self._sizes.feed(innovation, floor, panel.offsets)
        is_warm = self._seen.feed(rest, panel.offsets) >= self._scaling.warm_up
        size = np.where(is_warm, np.einsum("rcs,cs->rc", sizes, self._mix), np.nan)

        unit, missing = size[..., None], np.isnan(value).astype(np.float32)
        with np.errstate(over="ignore"):
            scaled = (innovation / size).astype(np.float32)
            distances = ((means - level[..., None]) / (unit * self._reach)).astype(np.float32)
        relative_sizes = (sizes / unit).astype(np.float32)
        trailing = Trailing(
            self._scaling, scaled[..., None], distances, relative_sizes, missing[..., None], self._follows_last
        )
        inputs = np.concatenate([each.values(trailing) for each in STATISTICS.values()], -1, dtype=np.float32)
        inputs = inputs.reshape(len(panel), inputs.shape[1] * inputs.shape[2])
        missed, long_size = self._gaps.feed(missing, panel.offsets)[1], sizes[..., -1]
        extra_powers = {
            at: powers.departures(scaled[:, at], panel.offsets, expected)[origins]
            for at, (powers, expected) in self._powers.items()
        }
        return Scaled(
            raw=raw,
            value=value,
            tangent=tangent,
            last=last,
            level=level,
            breaks=size_breaks | breaks if len(breaks) else size_breaks,
            size=size,
            long_size=long_size,
            still=still,
            innovation=scaled,
            shock=tamed / long_size,
            missed=missed,
            inputs=inputs,
            seasons=seasons,
            slot_sizes=slot_sizes,
            extra_powers=extra_powers,
        )
