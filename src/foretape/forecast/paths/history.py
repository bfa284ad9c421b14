"""The recent past's standardised shocks, date by date: all that paths know of how symbols and targets move together."""

from functools import cache
from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.inputs.transform import TargetTransform
from foretape.stats.seasons import Seasons, positions
from foretape.stats.trailing import ExponentialMeans, Previous

DATES = 750
SPANS = (60, 500)  # a date's weight is the mean of two exponential ones: correlations move, and they come back
LEVEL_SPAN, SIZE_SPAN = 5, 30  # of the mean that a series that is no walk is held against, and of a shock's usual size
SQUASH = 2.0  # in usual sizes. Larger shocks are drawn in, so that one date cannot rule the rest
FIRST_BARS = 2  # of a symbol, which have no usual size to be held against
# A recent fall of one standard deviation raises the log of the market's loading by so much, over that of the own part.
FALL_EFFECT, MOVE_DECAY = 0.15, 0.9
POWER_ITERATIONS = 3
NOISE_LENGTH = 1 << 18
TINY = 1e-12


def _weights() -> Array:
    decays = np.array([(1 - 2 / (span + 1)) ** np.arange(DATES) for span in SPANS])
    return np.asarray((decays / decays.sum(1, keepdims=True)).mean(0))


WEIGHTS = _weights()  # by age


class Factors(NamedTuple):
    """Each symbol's shocks as a part that all share and a part of its own. Both have a variance of 1, and go by age."""

    market: Array  # (age,)
    own: Array  # (symbol, age)
    loadings: Array  # (symbol, 2): on the two parts

    def after_latest_moves(self, turbulence: float) -> Factors:
        """Symbols move together more after the market has fallen, and less after it has risen."""
        weights = MOVE_DECAY ** np.arange(DATES) * np.sqrt(1 - MOVE_DECAY**2)
        loadings = self.loadings * [np.exp(-FALL_EFFECT * turbulence * (self.market @ weights)), 1]
        return self._replace(loadings=(loadings / np.linalg.norm(loadings, axis=1, keepdims=True)).astype(np.float32))


@final
class ShockHistory:
    """Follows one series of each symbol. A date's shock is known when its bar is."""

    def __init__(self, transform: TargetTransform, calendar: Calendar, symbols: int) -> None:
        self._transform, self._calendar = transform, calendar
        self._seasons = Seasons(symbols, transform.periods) if transform.periods else None
        self._levels = ExponentialMeans(symbols, 1, (1 if transform.span == 1 else LEVEL_SPAN,))
        self._sizes = ExponentialMeans(symbols, 1, (SIZE_SPAN,))
        self._last_level, self._last_size = Previous(symbols, 1), Previous(symbols, 1)
        self._bars = np.zeros(symbols, np.int64)
        self._times, self._shocks = np.empty(0, np.int64), np.empty((symbols, 0))

    def feed(self, panel: Panel, since: int) -> None:
        """Take in the next bars, and keep what `factors` needs for times from `since` on."""
        shocks = self._standardised(panel)
        symbol = panel.symbol_index
        known = np.flatnonzero((self._bars - panel.offsets[:-1])[symbol] + np.arange(len(panel)) >= FIRST_BARS)
        self._bars += panel.lengths
        times, date = np.unique(panel.time[known], return_inverse=True)
        skipped = max(int(np.searchsorted(times, since)) - DATES, 0)
        known, date = known[date >= skipped], date[date >= skipped] - skipped
        table = np.full((len(panel.symbols), len(times) - skipped), np.nan)
        table[symbol[known], date] = shocks[known]
        self._times = np.concatenate([self._times[-DATES:], times[skipped:]])
        self._shocks = np.concatenate([self._shocks[:, -DATES:], table], 1)

    def factors(self, time: int) -> Factors:
        """As of a time. A short history is repeated to fill the window."""
        dates = int(np.searchsorted(self._times, time, "right"))
        if not dates:
            return factors_of(np.full((len(self._shocks), DATES), np.nan))
        return factors_of(self._shocks[:, dates - 1 - np.arange(DATES) % dates])

    def _standardised(self, panel: Panel) -> Array:
        values, offsets = self._transform.values(panel), panel.offsets
        if self._seasons:
            none = np.empty(0, np.int64)
            position = positions(self._calendar, panel.time)
            values = values - self._seasons.feed(values, position, offsets, none, none.reshape(0, 1))[0]
        levels = self._levels.feed(values[:, None], offsets)[..., 0]
        errors = values[:, None] - self._last_level.feed(levels, offsets)
        errors[np.abs(errors) <= TINY * np.abs(levels)] = 0
        sizes = self._last_size.feed(self._sizes.feed(np.abs(errors), offsets)[..., 0], offsets)
        # A first move after a still stretch would be infinitely large, so each move counts towards its own yardstick.
        with np.errstate(invalid="ignore"):
            return np.asarray(np.arcsinh(errors / (SQUASH * (sizes + np.abs(errors) / SIZE_SPAN)))[:, 0])


def factors_of(shocks: Array) -> Factors:
    """From shocks shaped (symbol, age). No correlation matrix is formed, so symbols may outnumber dates."""
    known = np.isfinite(shocks)
    shocks = _standard(np.where(known, shocks, 0), known)
    known &= shocks.any(1, keepdims=True)
    if not known.all():
        shocks = _standard(_filled(shocks, known))
    market = _standard((_direction(shocks) @ shocks)[None])[0]
    shared = (shocks @ (WEIGHTS * market)).clip(-1, 1)
    own = _standard(shocks - shared[:, None] * market)
    loadings = np.column_stack([shared, np.sqrt(1 - shared**2)])
    return Factors(*(np.ascontiguousarray(each, np.float32) for each in (market, own, loadings)))


def _standard(values: Array, known: Array | None = None) -> Array:
    """With a weighted mean of 0 and variance of 1 over the known dates, and 0 on the others."""
    share = 1.0 if known is None else (known @ WEIGHTS)[:, None].clip(TINY)
    values = values - (values @ WEIGHTS)[:, None] / share
    if known is not None:
        values *= known
    variance = (np.square(values) @ WEIGHTS)[:, None] / share
    return np.asarray(values * ((variance > TINY) / np.sqrt(variance + TINY)))


def _direction(shocks: Array) -> Array:
    """Close to the first principal component, with the sign of the equal-weighted mean."""
    direction = np.ones(len(shocks))
    for _ in range(POWER_ITERATIONS):
        direction = shocks @ (WEIGHTS * (direction @ shocks))
        direction /= np.abs(direction).max() + TINY
    return direction


def _filled(shocks: Array, known: Array) -> Array:
    """Before a listing, on a holiday or in a gap, a symbol moves with the others as it does on its own dates."""
    direction, gappy = _direction(shocks), ~known.all(1)
    mine, present, weight = shocks[gappy], known[gappy], direction[gappy, None]
    peers = np.abs(direction) @ known - np.abs(weight) * present
    has_peers = peers > np.sqrt(TINY)
    others = _standard((direction @ shocks - weight * mine) / np.where(has_peers, peers, np.inf), has_peers)
    sizes = (np.square(mine * has_peers) @ WEIGHTS) * (np.square(others * present) @ WEIGHTS)
    correlation = ((mine * others) @ WEIGHTS / np.sqrt(sizes + TINY))[:, None].clip(-1, 1) * has_peers
    # Its noise is picked by its own pattern of rises, since neither its name nor its place may matter.
    noise, codes = _noise()
    start = (mine > 1 / SIZE_SPAN) @ codes % (NOISE_LENGTH - DATES)
    guess = correlation * others + np.sqrt(1 - correlation**2) * noise[start[:, None] + np.arange(DATES)]
    shocks[gappy] = np.where(present, mine, guess)
    return shocks


@cache
def _noise() -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    return rng.standard_normal(NOISE_LENGTH), rng.integers(NOISE_LENGTH, size=DATES)
