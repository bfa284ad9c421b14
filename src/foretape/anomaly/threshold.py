"""From held-out scores to a threshold, by peaks over threshold.

The top tenth of the scores is taken for a generalised Pareto tail, perhaps mixed with faults. Its scale, its shape and
the share of faults are posterior means, so the priors stand in where the held-out bars are few.
"""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import require_between

TAIL_SHARE = 0.1
LOWEST_START = 1.645  # that share of normal errors lie beyond this; a stale series' scores are mostly zero
# The priors: a centre and a standard deviation for the shape and the log of the scale, and the chance of any faults.
SHAPE_PRIOR, LOG_SCALE_PRIOR, FAULTS_PRIOR = (0.3, 0.1), (np.log(0.47), 0.25), 0.05
GRID = np.linspace(-4, 4, 48)  # standard deviations of a prior
FAULT_SHARES = np.linspace(0, 0.05, 11)  # of all bars; what is more common than this is the way of the series
FAR = 2.0  # beyond the tail's start. A score this far out may be a fault, so it is counted but its size is not used
BURST_SHAPE = 0.01  # where far scores are too common for faults, the priors do not hold: the tail is exponential
MOST_EXCESSES = 1000  # a longer tail is thinned, since neighbouring scores are not independent
PRIOR_ABOVE = 15  # with this many held-out scores above it, their own quantile weighs as much as the tail's
NOTABLE_FAULTS = 0.003
NEAR_SHARES = (0.05, 0.01)  # many ordinary scores lie between these quantiles, and few faults


@final
@dataclass(frozen=True)
class Tail:
    """The top tenth of the ordinary scores: they exceed `start` by a generalised Pareto amount."""

    start: float
    scale: float
    shape: float
    near: tuple[float, float]  # two scores below the usual threshold
    near_share: float  # of the scores, between those two
    fault_share: float  # of the held-out bars
    uses_quantiles: bool  # whether those of the held-out scores may correct it

    @staticmethod
    def learn(scores: Array) -> Tail:
        start = max(float(np.quantile(scores, 1 - TAIL_SHARE)), LOWEST_START)
        excesses = scores[scores > start] - start
        if np.mean(scores > start + FAR) > FAULT_SHARES[-1] and len(excesses) > 1 / TAIL_SHARE:
            scale, shape, faults = float(excesses.mean()), BURST_SHAPE, 0.0
        else:
            scale, shape, faults = _posterior_means(excesses)
        # Without the faults, the top tenth starts lower. A generalised Pareto tail keeps its shape wherever it starts.
        lower = _excess(TAIL_SHARE**2 / (TAIL_SHARE - faults), scale, shape)
        start, scale = start + lower, scale + shape * lower
        low, high = (start + _excess(share, scale, shape) for share in NEAR_SHARES)
        near_share, is_clean = NEAR_SHARES[0] - NEAR_SHARES[1], faults < NOTABLE_FAULTS
        return Tail(start, scale, shape, (low, high), near_share, 0.0 if is_clean else faults, is_clean)

    def check_saved(self) -> None:
        require_between("The tail's scale", self.scale, 1e-9, 1e300)
        require_between("The size of the tail's shape", abs(self.shape), 1e-12, 10)
        require_between("The share of near scores", self.near_share, 1e-9, 1)

    def threshold(self, rate: float, held_out: Array) -> float:
        """The score that this share of the ordinary bars exceed."""
        fitted = self.start + _excess(rate, self.scale, self.shape)
        if not self.uses_quantiles or self.start <= LOWEST_START:
            return fitted
        weight = 1 / (1 + (PRIOR_ABOVE / (rate * len(held_out))) ** 2)
        return fitted + weight * (float(np.quantile(held_out, 1 - rate)) - fitted)


def _excess(share: float, scale: float, shape: float) -> float:
    return float(scale * ((TAIL_SHARE / share) ** shape - 1) / shape)


def _posterior_means(excesses: Array) -> tuple[float, float, float]:
    """Of the scale, the shape and the share of faults, over a grid with an axis for each."""
    if len(excesses) > MOST_EXCESSES:
        excesses = np.quantile(excesses, (np.arange(MOST_EXCESSES) + 0.5) / MOST_EXCESSES)
    scale, shape, faults = np.ix_(
        np.exp(LOG_SCALE_PRIOR[0] + LOG_SCALE_PRIOR[1] * GRID), SHAPE_PRIOR[0] + SHAPE_PRIOR[1] * GRID, FAULT_SHARES
    )

    def log_survival(excess: Array | float) -> Array:
        return np.asarray(-np.log(np.maximum(1 + shape * excess / scale, 1e-9)) / shape)

    seen, ordinary = excesses[excesses < FAR], 1 - faults / TAIL_SHARE
    of_seen = len(seen) * np.log(ordinary / scale) + (1 + shape) * log_survival(seen).sum(2, keepdims=True)
    of_far = (len(excesses) - len(seen)) * np.log(1 - ordinary + ordinary * np.exp(log_survival(FAR)) + 1e-300)
    chance_of_faults = np.where(faults > 0, FAULTS_PRIOR / (len(FAULT_SHARES) - 1), 1 - FAULTS_PRIOR)
    posterior = of_seen + of_far + np.log(chance_of_faults) - np.add.outer(GRID**2, GRID**2)[..., None] / 2
    weights = np.exp(posterior - posterior.max())
    means = [float((weights * axis).sum() / weights.sum()) for axis in (scale, shape, faults)]
    return means[0], means[1], means[2]
