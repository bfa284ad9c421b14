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
    """variance' = (1 − persistence) × level + (rise or fall) × shock² + memory × variance."""

    rise: float
    fall: float
    persistence: float
    level: float

    @staticmethod
    def fit(shocks: Array) -> Garch:
        """Maximum likelihood at the sample's variance, by pattern search. A weak prior steadies short series."""
        shocks = np.ascontiguousarray(shocks[-MOST_FITTED_SHOCKS:])
        prior, offsets = np.log([0.04, 0.1, 0.03]), np.array([0, len(shocks)])
        known = shocks[np.isfinite(shocks)].clip(-LARGEST_SHOCK, LARGEST_SHOCK)
        level = max(float(known @ known) / max(len(known), 1), 1e-6)

        def at(point: Array) -> Garch:
            rise, fall, fading = np.exp(point.clip(-7, [-0.9, -0.9, -0.01])).tolist()
            return Garch(rise, fall, max(1 - fading, (rise + fall) / 2), level)

        def cost(point: Array) -> float:
            garch = at(point)
            variances = garch.variances(shocks, offsets, np.array([garch.level]))
            return _deviance(shocks, variances) + 0.5 * float(((point - prior) ** 2).sum())

        best, lowest = prior, cost(prior)
        for stride, _, axis, sign in product((0.8, 0.3, 0.1), range(3), range(3), (1, -1)):
            if (found := cost(trial := best + sign * stride * np.eye(3)[axis])) < lowest:
                best, lowest = trial, found
        return at(best)

    def variances(self, shocks: Array, offsets: Array, state: Array) -> Array:
        """The variance expected of the bar after each row. `state` holds each symbol's latest, and is updated."""
        return _variances(shocks, offsets, state, self.rise, self.fall, self.persistence, self.level)

    def ahead(self, variances: Array, horizon: int) -> Array:
        """The variance of each of the next bars, shaped (row, step)."""
        return np.asarray(self.level + (variances[:, None] - self.level) * self.persistence ** np.arange(horizon))


@kernel
def _variances(
    shocks: Array, offsets: Array, state: Array, rise: float, fall: float, persistence: float, level: float
) -> Array:
    out, memory = np.empty(len(shocks)), persistence - (rise + fall) / 2
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            if np.isfinite(shocks[row]):
                news = (rise if shocks[row] > 0 else fall) * min(abs(shocks[row]), LARGEST_SHOCK) ** 2
                state[symbol] = (1 - persistence) * level + news + memory * state[symbol]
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
