"""GJR-GARCH(1,1) on shocks that are already divided by their long-run size, so that one fit serves every symbol."""

from dataclasses import dataclass
from itertools import product
from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel

TAIL_DEGREES = 6.0  # of the Student's t likelihood; the calibrator finds the true tails
MOST_FITTED_SHOCKS = 20_000
LARGEST_SHOCK = 15.0


@final
@dataclass(frozen=True)
class Garch:
    """A fall adds (alpha + gamma) × shock² to the next variance, a rise alpha × shock², and beta of the last stays."""

    alpha: float
    gamma: float
    beta: float
    variance: float  # the long-run one

    @property
    def persistence(self) -> float:
        return self.alpha + self.gamma / 2 + self.beta

    @staticmethod
    def fit(shocks: Array) -> Garch:
        """Maximum likelihood at the sample's variance. A weak prior steadies short series.

        It is a pattern search, since importing SciPy's optimisers takes longer than a one-file forecast's whole fit.
        """
        shocks = np.ascontiguousarray(shocks[-MOST_FITTED_SHOCKS:])
        prior, offsets = np.log([0.04, 0.1, 0.03]), np.array([0, len(shocks)])
        known = shocks[np.isfinite(shocks)].clip(-LARGEST_SHOCK, LARGEST_SHOCK)
        level = max(float(known @ known) / max(len(known), 1), 1e-6)

        def at(point: Array) -> Garch:
            rise, fall, fading = np.exp(point.clip(-7, [-0.9, -0.9, -0.01])).tolist()
            return Garch(rise, fall - rise, max(1 - fading - (rise + fall) / 2, 0), level)

        def cost(point: Array) -> float:
            garch = at(point)
            variances = garch.variances(shocks, offsets, np.array([garch.variance]))
            return _deviance(shocks, variances) + 0.5 * float(((point - prior) ** 2).sum())

        best, lowest = prior, cost(prior)
        for stride, _, axis, sign in product((0.8, 0.3, 0.1), range(3), range(3), (1, -1)):
            if (found := cost(trial := best + sign * stride * np.eye(3)[axis])) < lowest:
                best, lowest = trial, found
        return at(best)

    def variances(self, shocks: Array, offsets: Array, state: Array) -> Array:
        """The variance expected of the bar after each row. `state` holds each symbol's latest, and is updated."""
        return _variances(shocks, offsets, state, self.alpha, self.gamma, self.beta, self.variance)

    def ahead(self, variances: Array, horizon: int) -> Array:
        """The variance of each of the next bars, shaped (row, step)."""
        return np.asarray(self.variance + (variances[:, None] - self.variance) * self.persistence ** np.arange(horizon))


@kernel
def _variances(
    shocks: Array, offsets: Array, state: Array, alpha: float, gamma: float, beta: float, variance: float
) -> Array:
    out, omega = np.empty(len(shocks)), (1 - alpha - gamma / 2 - beta) * variance
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            if np.isfinite(shocks[row]):
                news = (alpha if shocks[row] > 0 else alpha + gamma) * min(abs(shocks[row]), LARGEST_SHOCK) ** 2
                state[symbol] = omega + news + beta * state[symbol]
            out[row] = state[symbol]
    return out


@kernel
def _deviance(shocks: Array, variances: Array) -> float:
    total = 0.0
    for row in range(1, len(shocks)):
        if np.isfinite(shocks[row]):
            spread = variances[row - 1] * (TAIL_DEGREES - 2)
            total += 0.5 * np.log(spread) + 0.5 * (TAIL_DEGREES + 1) * np.log1p(shocks[row] ** 2 / spread)
    return total
