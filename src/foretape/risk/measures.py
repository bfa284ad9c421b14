"""Risk measures of sampled losses, and how much of each is owed to a holding."""

import numpy as np

from foretape.core.arrays import Array
from foretape.forecast.paths.shaping import quantiles_of

MEASURES = ("var", "es", "volatility")
NEAR = 0.5  # paths whose rank is within this share of the tail from the value-at-risk stand for it


def tail_of(ordered: Array, levels: tuple[float, ...]) -> tuple[Array, Array]:
    """Value-at-risk and expected shortfall, shaped (…, level), of losses that are sorted along their last axis."""
    shortfalls = [ordered @ _tail_weights(ordered.shape[-1], level) for level in levels]
    var = quantiles_of(ordered, levels)
    return var, np.maximum(np.stack(shortfalls, -1), var)


def measures_of(losses: Array, levels: tuple[float, ...]) -> Array:
    """From losses shaped (step, path), the `MEASURES` shaped (step, level, measure)."""
    var, es = tail_of(np.sort(losses), levels)
    return np.stack([var, es, np.broadcast_to(losses.std(1)[:, None], var.shape)], -1)


def path_weights(losses: Array, levels: tuple[float, ...]) -> Array:
    """Euler's allocation, shaped (step, path, level × measure): times a holding's losses, its contributions."""
    count, ranks = losses.shape[1], losses.argsort().argsort()
    centred, size = losses - losses.mean(1, keepdims=True), losses.std(1, keepdims=True)
    covariance, columns = centred / (count * np.where(size > 0, size, 1)), []
    for level in levels:
        near = np.maximum(1 - np.abs(np.arange(count) + 0.5 - level * count) / max(NEAR * (1 - level) * count, 1), 0)
        columns += [(near / near.sum())[ranks], _tail_weights(count, level)[ranks], covariance]
    return np.stack(columns, -1)


def _tail_weights(count: int, level: float) -> Array:
    """Of each rank in the mean of the worst losses. The one at the edge counts in part."""
    inside = (np.arange(1, count + 1) - level * count).clip(0, 1)
    return np.asarray(inside / inside.sum())
