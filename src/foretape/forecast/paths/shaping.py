"""From shocks to paths whose quantiles, at every step, are the forecast's."""

from typing import NamedTuple, Self

import numpy as np

from foretape.core.arrays import Array, kernel
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.paths.dynamics import FAST_DECAY, SLOW_DECAY, Dynamics

LOWER_KNOTS = (0.002, 0.01, 0.025, 0.05, 0.1, 0.2, 0.3, 0.4)
KNOTS = (*LOWER_KNOTS, 0.5, *(round(1 - level, 3) for level in reversed(LOWER_KNOTS)))
LEAST_NEW_VARIANCE = 0.1  # that a step adds to a walk, as a share of the mean so far
VARIANCE_NOISE = 0.12  # a change in its variance by this share, from one step to the next, may be mere noise
LEAST_SHARE = 0.1  # of its lowest quantile, that a series in logs can fall to
CACHED_CELLS = 200_000  # origins × steps × paths that are worked on at once


class Marginals(NamedTuple):
    """One series' forecasts from several origins, in its own units, less `base`."""

    quantiles: Array  # (origin, step, knot)
    limits: Array  # (origin, step, 2)
    sizes: Array  # (origin, step): of a walk's shocks
    base: Array  # (origin, 1, 1): a walk's last value, so that small moves keep their digits; else 0
    last: Array  # (origin, 1, 1)

    @staticmethod
    def of(forecasts: Forecasts, output: int) -> Marginals:
        """The forecasts must have the `KNOTS` among their levels."""
        transform, last = forecasts.transforms[output], forecasts.last_value(output)
        change = forecasts.change[:, :, output][..., np.searchsorted(forecasts.levels, KNOTS)]
        values = forecasts.in_own_units(transform.name, change)
        limits = np.repeat(forecasts.bounds[:, None, output], values.shape[1], 1)
        if transform.log:
            in_logs = np.isnan(forecasts.tangent[:, output])
            limits[in_logs, :, 0] = np.maximum(limits[in_logs, :, 0], LEAST_SHARE * values[in_logs, :, 0])
        base = last * transform.is_walk
        quantiles, limits = ((each - base).astype(np.float32) for each in (values, limits))
        return Marginals(quantiles, limits, _step_sizes(values), base, last)

    def take(self, origins: Array | slice) -> Self:
        return type(self)(*(each[origins] for each in self))


def turbulence_of(dynamics: Dynamics, is_walk: bool) -> float | None:
    return dynamics.turbulence if is_walk else None


def origins_at_once(steps: int, paths: int) -> int:
    return max(CACHED_CELLS // (steps * paths), 1)


def shaped(shocks: Array, marginals: Marginals, dynamics: Dynamics, is_walk: bool) -> Array:
    """Paths shaped (origin, step, path), less the marginals' base. One set of shocks may serve all the origins.

    The shocks add up to rough paths. Each step's values are then bent onto the forecast's quantiles, in order.
    """
    sizes = marginals.sizes if is_walk else np.ones(shocks.shape[:2], np.float32)
    rough = rough_paths(shocks, sizes, dynamics, is_walk)
    paths = _bent(rough, quantiles_of(np.sort(rough), KNOTS), marginals.quantiles, marginals.limits)
    paths[np.isnan(marginals.quantiles[..., 0])] = np.nan
    return paths


def rough_paths(shocks: Array, sizes: Array, dynamics: Dynamics, is_walk: bool) -> Array:
    memory = (0, 0, 1, 1) if is_walk else (dynamics.fast, FAST_DECAY, dynamics.slow, SLOW_DECAY)
    return _accumulated(shocks, sizes, np.array(memory, np.float32))


def quantiles_of(ordered: Array, levels: tuple[float, ...]) -> Array:
    """Of values that are sorted along their last axis."""
    count = ordered.shape[-1]
    place = (np.array(levels) * count - 0.5).clip(0, count - 1)
    below = np.minimum(place.astype(int), count - 2)
    low = ordered.take(below, -1)
    return np.asarray(low + (place - below).astype(ordered.dtype) * (ordered.take(below + 1, -1) - low))


def _step_sizes(quantiles: Array) -> Array:
    """The root of what each step adds to a walk's variance, so that a scheduled event's jump falls on its own step.

    A difference between two steps' widths is mostly noise, so one counts only as far as it stands out from that.
    """
    variance = np.square(quantiles - quantiles[..., len(LOWER_KNOTS), None]) @ np.gradient(KNOTS)
    added, steps = np.diff(variance, prepend=0), np.isfinite(variance).sum(1, keepdims=True)
    least = LEAST_NEW_VARIANCE * variance / np.arange(1, variance.shape[1] + 1)
    usual = np.take_along_axis(np.sort(added), steps // 2, 1)
    with np.errstate(all="ignore"):
        kept = np.nan_to_num(1 / (1 + (VARIANCE_NOISE * variance / (added - usual)) ** 4))
        added = np.maximum(usual + kept * (added - usual), least)
        return np.nan_to_num(np.sqrt(added / np.nansum(added, 1, keepdims=True))).astype(np.float32)


@kernel
def _accumulated(shocks: Array, sizes: Array, memory: Array) -> Array:
    fast_share, fast_decay, slow_share, slow_decay = memory
    out = np.empty((len(sizes), *shocks.shape[1:]), np.float32)
    for origin in range(len(sizes)):
        fast, slow = np.zeros(shocks.shape[2], np.float32), np.zeros(shocks.shape[2], np.float32)
        for step in range(shocks.shape[1]):
            row, new, size = out[origin, step], shocks[origin % len(shocks), step], sizes[origin, step]
            for path in range(len(row)):
                shock = size * new[path]
                row[path] = shock + fast_share * fast[path] + slow_share * slow[path]
                fast[path], slow[path] = fast_decay * fast[path] + shock, slow_decay * slow[path] + shock
    return out


@kernel
def _bent(rough: Array, knots: Array, quantiles: Array, limits: Array) -> Array:
    """A broken line through the knots, as a sum of ramps: with no search and no branch, many paths go at once."""
    out, last = np.empty((len(quantiles), *rough.shape[1:]), np.float32), knots.shape[2] - 2
    for origin in range(len(quantiles)):
        for step in range(rough.shape[1]):
            given, wanted = knots[origin % len(rough), step], quantiles[origin, step]
            row, values = out[origin, step], rough[origin % len(rough), step]
            row[:] = wanted[0]
            for knot in range(last + 1):
                start, width = given[knot], given[knot + 1] - given[knot]
                slope = (wanted[knot + 1] - wanted[knot]) / width if width > 0 else np.float32(0)
                low, high = np.float32(-np.inf if knot == 0 else 0), np.float32(np.inf) if knot == last else width
                for path in range(len(row)):
                    row[path] += slope * min(max(values[path] - start, low), high)
            low, high = limits[origin, step]
            for path in range(len(row)):
                row[path] = min(max(row[path], low), high)
    return out
