"""The shocks that drive paths, shaped (series, step, path), each with a variance near 1.

No random number belongs to a symbol. They belong to paths and to past dates, so names and order change nothing.
"""

from functools import cached_property
from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel
from foretape.forecast.paths.history import WEIGHTS, Factors

SMOOTHING = 0.6  # the size of the second date's part in a shock. It fills the space between past dates
# At a turbulence of 1:
DOUBT = 0.15  # the standard deviation of the log of a path's own volatility, about the forecast
FATNESS = 0.14  # how much a shock is stretched for each standard deviation of its size
REACTION, LEVERAGE = 0.065, 0.8  # GJR-GARCH: the share of a squared shock that lasts, times 1 ± LEVERAGE for its sign
PERSISTENCE = 0.97
LEAST_MARKET_SHARE, MOST_REACTION = 0.4, 0.2
LARGEST_VARIANCE = 100.0
MEAN_SIZE = np.sqrt(2 / np.pi)  # of a normal number


@final
class Draws:
    """The random numbers of so many paths. Every origin uses the same ones, so live results equal the batch's."""

    def __init__(self, steps: int, paths: int, seed: int) -> None:
        self.shape, self._seed = (steps, paths), seed
        self._doubts = self._rng(0).standard_normal((2, paths), np.float32)

    def alone(self, turbulence: float | None) -> Array:
        """For a series by itself, shaped (step, path). One that is no walk has a `turbulence` of None."""
        shocks = self._rng(1).standard_normal(self.shape, np.float32)[None]
        return np.asarray(self._stirred(shocks, turbulence, market_share=1)[0])

    def market(self, factors: Factors, turbulence: float | None) -> Array:
        """Those of the factor that the symbols share. Its volatility rises after falls, so they crash together."""
        # The settings are those of a whole price, and the factor is only a part of that.
        share = max(float(np.square(factors.loadings[:, 0]).mean()), LEAST_MARKET_SHARE)
        shocks = _resampled(factors.market[None], *self._dates)
        return np.asarray(self._stirred(shocks, turbulence, market_share=share)[0])

    def joint(self, factors: Factors, market: Array, symbols: Array | slice, turbulence: float | None) -> Array:
        """Filtered historical simulation: at each step, a path takes all the symbols' shocks from the same dates."""
        shocks = self._stirred(_resampled(factors.own[symbols], *self._dates), turbulence, market_share=None)
        _add_market(shocks, market, factors.loadings[symbols])
        return shocks

    def _stirred(self, shocks: Array, turbulence: float | None, *, market_share: float | None) -> Array:
        """Without a `market_share` the shocks are symbols' own parts."""
        if not turbulence:
            return shocks
        doubt, fatness = DOUBT * turbulence, FATNESS * turbulence
        reaction = min(REACTION * turbulence / (market_share or 1), MOST_REACTION)
        level = np.exp(2 * doubt * (self._doubts[int(bool(market_share))] - doubt))
        unit = 1 / np.sqrt(1 + 4 * MEAN_SIZE * fatness + 3 * fatness**2)
        # A symbol's own part reacts alike to rises and falls, or a hedge would come apart along a path.
        leverage = LEVERAGE if market_share else 0
        after_rise, after_fall = reaction * (1 - leverage), reaction * (1 + leverage)
        _cluster(shocks, level, np.array([unit, unit * fatness, after_rise, after_fall, PERSISTENCE - reaction], "f"))
        return shocks

    @cached_property
    def _dates(self) -> tuple[Array, Array]:
        """For each step and path, the ages of two dates, and the weight of the second, which has either sign."""
        rng, (steps, paths) = self._rng(2), self.shape
        spread = (np.arange(paths) + rng.random((2, steps, 1))) / paths  # so that each age gets its due share
        ages = rng.permuted(np.searchsorted(WEIGHTS.cumsum()[:-1], spread).astype(np.uint16), axis=-1)
        return ages, rng.choice(np.array([-SMOOTHING, SMOOTHING], np.float32), self.shape)

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, purpose])


@kernel
def _resampled(history: Array, ages: Array, second: Array) -> Array:
    out = np.empty((len(history), *second.shape), np.float32)
    first = np.float32(np.sqrt(1 - SMOOTHING**2))
    for series in range(len(history)):
        past = history[series]
        for step in range(len(second)):
            row, one, other, weight = out[series, step], ages[0, step], ages[1, step], second[step]
            for path in range(len(row)):
                row[path] = first * past[one[path]] + weight[path] * past[other[path]]
    return out


@kernel
def _cluster(shocks: Array, level: Array, settings: Array) -> None:
    """Give shocks fat tails, and a variance that feeds on them."""
    unit, stretch, after_rise, after_fall, kept = settings
    pull, largest = np.float32(1 - PERSISTENCE), np.float32(LARGEST_VARIANCE)
    for series in range(len(shocks)):
        variance = level.copy()
        for step in range(shocks.shape[1]):
            row = shocks[series, step]
            for path in range(len(row)):
                shock = np.sqrt(variance[path]) * row[path] * (unit + stretch * abs(row[path]))
                news = (after_fall if shock < 0 else after_rise) * shock * shock
                variance[path] = min(pull * level[path] + news + kept * variance[path], largest)
                row[path] = shock


@kernel
def _add_market(shocks: Array, market: Array, loadings: Array) -> None:
    for series in range(len(shocks)):
        shared, own = loadings[series]
        for step in range(len(market)):
            row, common = shocks[series, step], market[step]
            for path in range(len(row)):
                row[path] = shared * common[path] + own * row[path]
