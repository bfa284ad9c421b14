"""Exponential smoothing with a damped trend and a season, for series that are too short to fit anything to.

It is a bank of Kalman filters for the basic structural model (Harvey, 1989), each with other variances, averaged by
how well they have foretold the series so far. So it starts from a prior, and has no weights to fit.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, plain

LEVEL, SLOPE, SEASON = range(3)  # in a filter's state; the season's slots follow, from the present one on
SETTLED_BARS = 240  # after which the gains no longer change
UNKNOWN_LEVEL = 1e6  # its variance before the first bar
WILDEST = 2.5  # in deviations; what an error has beyond it is left to the noise
FEWEST_ERRORS = 6  # before any can be called wild


@final
@dataclass(frozen=True, kw_only=True)
class FilterBank:
    """There is a filter for each combination. Variances are shares of the noise's and the level's together."""

    level_shares: tuple[float, ...] = (0.003, 0.02, 0.1, 0.3, 0.65, 0.99)
    # The slope's variance at the start, that of its steps, and its damping.
    slopes: tuple[tuple[float, float, float], ...] = ((0.0002, 0, 1), (0.02, 0, 1), (0.05, 0.005, 0.9))
    # The variance of a slot at the start, and that of its steps.
    seasons: tuple[tuple[float, float], ...] = ((0.02, 0), (0.5, 0.001), (5, 0.005))
    temper: float = 0.5  # the power of the likelihood: no filter is quite right, so none should win outright
    memory: float = 100  # the bars over which a filter's record fades
    damping: float = 0.97  # of every slope ahead, since trends end more often than their past shows


@final
class Smoother:
    """One series. The `period` is that of its season, in bars."""

    def __init__(self, bank: FilterBank, symbols: int, period: int) -> None:
        self._filters = _filters(bank, period)
        self._settings = float(bank.temper), 1 - 1 / bank.memory, float(bank.damping)
        count = len(self._filters[-1])
        self._state = (
            np.zeros((symbols, count, SEASON + period)),
            np.zeros((symbols, count, 2)),  # fading sums of the squared errors, and of the logs of their variances
            np.zeros((symbols, 3)),  # the count of values, the fading count of errors, and the last position
        )

    def feed(self, values: Array, position: Array, offsets: Array, origins: Array, horizon: int) -> Array:
        """The values that are expected after each origin, shaped (origin, step); NaN before the first one."""
        out = np.full((len(origins), horizon), np.nan)
        _smooth(plain(values), position, offsets, origins, self._filters, self._settings, self._state, out)
        return out


@cache
def _filters(bank: FilterBank, period: int) -> tuple[Array, Array, Array]:
    """The gains and the errors' variances, by bar and filter, and each filter's damping. No value affects them."""
    rows = [(share, *slope, *season) for share, slope, season in product(bank.level_shares, bank.slopes, bank.seasons)]
    share, first_slope, slope_step, damping, first_slot, slot_step = np.array(rows).T
    size = SEASON + period
    move, steps, covariance = np.zeros((3, len(rows), size, size))
    move[:, LEVEL, LEVEL], move[:, LEVEL, SLOPE], move[:, SLOPE, SLOPE] = 1, damping, damping
    move[:, SEASON:, SEASON:] = np.roll(np.eye(period), 1, 1)
    summing_to_zero = np.eye(period) - 1 / period
    steps[:, LEVEL, LEVEL], steps[:, SLOPE, SLOPE] = share, slope_step
    steps[:, SEASON:, SEASON:] = slot_step[:, None, None] * summing_to_zero
    covariance[:, LEVEL, LEVEL], covariance[:, SLOPE, SLOPE] = UNKNOWN_LEVEL, first_slope
    covariance[:, SEASON:, SEASON:] = first_slot[:, None, None] * summing_to_zero
    gains, variances = np.empty((SETTLED_BARS, len(rows), size)), np.empty((SETTLED_BARS, len(rows)))
    for bar in range(SETTLED_BARS):
        with_value = covariance[..., LEVEL] + covariance[..., SEASON]
        variances[bar] = with_value[:, LEVEL] + with_value[:, SEASON] + 1 - share
        gains[bar] = with_value / variances[bar, :, None]
        covariance = move @ (covariance - gains[bar, :, :, None] * with_value[:, None]) @ move.mT + steps
    return gains, variances, damping.copy()


@kernel
def _smooth(
    values: Array,
    position: Array,
    offsets: Array,
    origins: Array,
    filters: tuple[Array, Array, Array],
    settings: tuple[float, float, float],
    state: tuple[Array, Array, Array],
    out: Array,
) -> None:
    (gains, variances, dampings), (temper, fading, damping) = filters, settings
    period, asked, weights = gains.shape[2] - SEASON, 0, np.empty(len(dampings))
    for symbol in range(len(offsets) - 1):
        states, records = state[0][symbol], state[1][symbol]
        seen, errors, before = state[2][symbol]
        for row in range(offsets[symbol], offsets[symbol + 1]):
            value, here, bar = values[row], position[row], int(min(seen, SETTLED_BARS - 1))
            for at in range(len(dampings)):
                mine = states[at]
                for _ in range(int(here - before) if seen else 0):
                    mine[SLOPE] *= dampings[at]
                    mine[LEVEL] += mine[SLOPE]
                if np.isfinite(value) and not seen:
                    mine[LEVEL] = value
                elif np.isfinite(value):
                    error = value - mine[LEVEL] - mine[SEASON + here % period]
                    records[at, 1] = fading * records[at, 1] + np.log(variances[bar, at])
                    if errors >= FEWEST_ERRORS and records[at, 0]:
                        reach = WILDEST * np.sqrt(records[at, 0] / errors * variances[bar, at])
                        tamed = min(max(error, -reach), reach)
                    else:
                        tamed = error
                    records[at, 0] = fading * records[at, 0] + error * tamed / variances[bar, at]
                    mine[LEVEL] += gains[bar, at, LEVEL] * error
                    mine[SLOPE] += gains[bar, at, SLOPE] * tamed
                    for slot in range(period):
                        mine[SEASON + (here + slot) % period] += gains[bar, at, SEASON + slot] * tamed
            if np.isfinite(value):
                errors, seen = fading * errors + (seen > 0), seen + 1
            before = here
            if asked < len(origins) and origins[asked] == row:
                if seen:
                    _weigh(records, errors, temper, weights)
                    _project(states, weights, dampings, damping, here, out[asked])
                asked += 1
        state[2][symbol, 0], state[2][symbol, 1], state[2][symbol, 2] = seen, errors, before


@kernel
def _weigh(records: Array, errors: float, temper: float, weights: Array) -> None:
    """By each filter's likelihood, at the size of noise that suits it best."""
    best, total = -np.inf, 0.0
    for at in range(len(weights)):
        weights[at] = -temper / 2 * (errors * np.log(records[at, 0] + 1e-300) + records[at, 1])
        best = max(best, weights[at])
    for at in range(len(weights)):
        weights[at] = np.exp(weights[at] - best)
        total += weights[at]
    for at in range(len(weights)):
        weights[at] /= total


@kernel
def _project(states: Array, weights: Array, dampings: Array, damping: float, here: int, out: Array) -> None:
    period = states.shape[1] - SEASON
    for step in range(len(out)):
        out[step] = 0
    for at in range(len(weights)):
        level, slope = states[at, LEVEL], states[at, SLOPE]
        for step in range(len(out)):
            slope *= dampings[at] * damping
            level += slope
            out[step] += weights[at] * (level + states[at, SEASON + (here + step + 1) % period])
