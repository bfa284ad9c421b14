"""Channels as scale-free inputs, from trailing statistics alone."""

from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.inputs.transform import FLOOR_SHARE, LEVEL_SPANS, TargetTransform
from foretape.stats.breaks import Breaks
from foretape.stats.robust import Streaks
from foretape.stats.seasons import Seasons, positions
from foretape.stats.trailing import NO_RESTARTS, ExponentialMeans, Previous, RunningCount

SIZE_SPANS = (5, 20, 66, 250, 1000)
NIMBLE_MIX, STEADY_MIX = (0, 0.3, 0.4, 0.2, 0.1), (0, 0, 0.05, 0.3, 0.65)
WARM_UP = 8
WILDEST, TYPICAL_SPAN = 10, 66  # one bad print must not widen the bands for months: it counts as this many typical ones
INPUT_NAMES = (
    "surprise",
    "surprise size",
    *(f"mean {span}" for span in LEVEL_SPANS),
    *(f"volatility {span}" for span in SIZE_SPANS),
    "missing",
    "run size",
)


class Scaled(NamedTuple):
    """Arrays shaped (row, transform), in the transform's transformed units, and its inputs."""

    value: Array
    last: Array
    level: Array  # of what the season leaves
    size: Array  # the usual surprise; NaN during warm-up
    long_size: Array
    shock: Array
    missed: Array  # the bars in a row, up to this one, that have no value
    inputs: Array  # (row, transform, INPUT_NAMES), NaN where unknown
    seasons: dict[int, tuple[Array, Array]]  # by transform, each (origin, step): the season, and its usual error


@final
class Scaler:
    def __init__(self, transforms: tuple[TargetTransform, ...], calendar: Calendar, symbols: int) -> None:
        self._transforms, self._calendar, count = transforms, calendar, len(transforms)
        self._seasons = {
            at: Seasons(symbols, transform.periods) for at, transform in enumerate(transforms) if transform.periods
        }
        self._plain = ExponentialMeans(symbols, count, (1, LEVEL_SPANS[-1]))
        self._levels = ExponentialMeans(symbols, count, LEVEL_SPANS)
        self._breaks, self._gaps = Breaks(symbols, count), Streaks(symbols, count)
        self._sizes = ExponentialMeans(symbols, count, SIZE_SPANS)
        self._roots, self._previous_root = ExponentialMeans(symbols, count, (TYPICAL_SPAN,)), Previous(symbols, count)
        self._previous, self._seen = Previous(symbols, count), RunningCount(symbols, count)
        self._anchors = np.arange(count), np.array([LEVEL_SPANS.index(transform.span) for transform in transforms])
        self._mix = np.array([STEADY_MIX if c.steady else NIMBLE_MIX for c in transforms])
        self._floors = np.array([transform.floor for transform in transforms])
        self._walks = np.array([transform.span == 1 for transform in transforms])
        self._may_break = np.array([transform.may_break for transform in transforms])
        self._logs = np.array([transform.log for transform in transforms])
        # A walk strays from its n-bar mean by the root of n, so those distances are brought back to about one.
        self._reach = np.array([np.sqrt(LEVEL_SPANS) if c.span == 1 else np.ones(len(LEVEL_SPANS)) for c in transforms])

    def feed(self, panel: Panel, origins: Array, times: Array, time_index: Array) -> Scaled:
        """`times[time_index]` are the times of the bars after each origin."""
        value = np.stack([transform.values(panel) for transform in self._transforms], 1)
        last, usual = np.moveaxis(self._plain.feed(value, panel.offsets), -1, 0)
        rest, seasons = value.copy(), {}
        for at, season in self._seasons.items():
            here, there = positions(self._calendar, panel.time), positions(self._calendar, times)[time_index]
            now, ahead = season.feed(value[:, at], here, panel.offsets, origins, there)
            # A slot that was never seen, such as an hour outside the usual session, is expected to be as the last bar.
            rest[:, at] -= now
            seasons[at] = np.where(np.isnan(ahead[..., 0]), last[origins, at, None], ahead[..., 0]), ahead[..., 1]
        # After a lasting shift, old means would pull every forecast back to a level that is gone.
        breaks = self._breaks.feed(rest, panel.offsets) & self._may_break if self._may_break.any() else NO_RESTARTS
        means = self._levels.feed(rest, panel.offsets, breaks)
        level = means[:, self._anchors[0], self._anchors[1]]
        surprise = rest - self._previous.feed(level, panel.offsets)
        floor = np.maximum(self._floors * np.where(self._logs, 1, np.abs(usual)), 1e-150)
        tamed = self._tamed(surprise, floor, panel.offsets)
        sizes = np.maximum(self._sizes.feed(np.abs(tamed), panel.offsets), floor[..., None])
        size = np.where(
            self._seen.feed(rest, panel.offsets) >= WARM_UP, np.einsum("rcs,cs->rc", sizes, self._mix), np.nan
        )
        inputs = np.empty((*value.shape, len(INPUT_NAMES)), np.float32)
        with np.errstate(over="ignore"):
            inputs[..., 0] = surprise / size
            inputs[..., 2:8] = (means - level[..., None]) / (size[..., None] * self._reach)
        inputs[..., 8:13] = 2 * np.log((sizes / size[..., None]).astype(np.float32))
        inputs[..., 13] = np.isnan(value)
        # A long run in either direction draws trading.
        inputs[..., 14] = (2 * np.abs(squashed(inputs[..., 4:7])).mean(-1) - 1) * self._walks
        inputs[..., 1] = squashed(np.abs(inputs[..., 0])) - 0.9
        missed = self._gaps.feed(inputs[..., 13], panel.offsets)[1]
        return Scaled(value, last, level, size, sizes[..., -1], tamed / sizes[..., -1], missed, inputs, seasons)

    def _tamed(self, surprise: Array, floor: Array, offsets: Array) -> Array:
        """The typical surprise is a mean of roots, which one wild bar moves little and a new regime moves soon."""
        roots = self._roots.feed(np.sqrt(np.abs(surprise)), offsets)[..., 0]
        limit = WILDEST * np.maximum(self._previous_root.feed(roots, offsets) ** 2, floor / FLOOR_SHARE)
        return np.where(np.abs(surprise) > limit, np.copysign(limit, surprise), surprise)


def squashed(values: Array) -> Array:
    """Nearly unchanged up to 3 and never past 8, so that one wild bar cannot swamp a model; unknown becomes 0."""
    out = np.multiply(values, 1 / 8, dtype=np.float32)
    np.copyto(out, 0, where=np.isnan(out))
    return np.asarray(np.multiply(np.tanh(out, out=out), 8, out=out))
