"""A call on direction is kept only as far as bars that were not fitted on support it."""

import numpy as np

from foretape.core.arrays import Array

LEAST_T = 2.0
SHORT_BLOCKS = 30  # with this few, the bar is √2 times as high: short walks are full of patterns that do not last


def time_blocks(time: Array, horizon: int) -> Array:
    """Numbers for stretches of time that are nearly independent, though steps overlap and symbols move together."""
    return np.unique(time, return_inverse=True)[1] // (2 * horizon)


def significance(gains: Array, blocks: Array) -> float:
    """From 0 to 1 as the gains' mean rises clear of chance."""
    sums = np.bincount(blocks, gains)
    if len(sums) < 3 or sums.mean() <= 0:
        return 0.0
    chance = LEAST_T**2 * (1 + SHORT_BLOCKS / len(sums)) * sums.var(ddof=1) / len(sums)
    return max(0.0, 1 - float(chance / sums.mean() ** 2) ** 2)


def shrinkage_of(label: Array, centre: Array, blocks: Array) -> float:
    """How much of a forecast of change, shaped (origin, step), to keep: none, unless it helped beyond chance."""
    known = np.isfinite(label) & np.isfinite(centre)
    label, centre = np.where(known, label, 0), np.where(known, centre, 0)
    if not centre.any():
        return 0.0
    shares = np.linspace(0, 1, 11)
    share = shares[np.argmin([np.abs(label - share * centre).mean() for share in shares])]
    return float(share * significance((np.sign(label) * centre).sum(1), blocks))
