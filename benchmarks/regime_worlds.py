"""Simulated series that change their ways, and panels of unlike series."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import stats
from scipy.signal import lfilter

PEG = 3.75


class World:
    """Noise for one history of `change` bars, which all `future` numbers share, and for one way that it goes on."""

    def __init__(self, seed, future, change, bars):
        self._before, self._after = np.random.default_rng([seed]), np.random.default_rng([seed, 1 + future])
        self.change, self.bar = change, np.arange(bars)
        self.after, self.hour = self.bar >= change, self.bar % 24

    def noise(self):
        return np.concatenate([self._before.normal(size=self.change), self._after.normal(size=self.after.sum())])

    def uniform(self):
        return stats.norm.cdf(self.noise())

    def fat(self):
        return stats.t.ppf(self.uniform(), 3) / np.sqrt(3)

    def then(self, before, after):
        return np.where(self.after, after, before)

    def walk(self, size, drift=0.0, noise=None):
        return 100 * np.exp(np.cumsum(drift + size * (self.noise() if noise is None else noise)))

    def reverting(self, size=1.0, memory=0.6):
        return lfilter([1], [1, -memory], size * self.noise())

    def sales(self, size=0.1):
        return 200 * np.exp(self.reverting(size))

    def counts(self, rate):
        return stats.poisson.ppf(self.uniform(), rate)

    def busy(self, low, high):
        return (self.hour >= low) & (self.hour < high)

    def crossing(self, start, fall):
        """A walk in points that reaches about zero at the change, and then goes below it."""
        noise = np.cumsum(0.04 * self.noise())
        noise -= noise[self.change - 1] * np.minimum(self.bar / (self.change - 1), 1)
        return np.maximum(start * (1 - self.bar / self.change) + noise, 0.05) * ~self.after + self.after * (
            noise - fall * np.minimum((self.bar - self.change) / 10, 1)
        )

    def repegged(self, noise):
        walk = self.walk(0.01)
        return self.then(walk, walk[self.change - 1] * np.exp(noise * self.noise()))


@dataclass(frozen=True)
class Regime:
    series: Callable[[World], np.ndarray | dict[str, np.ndarray]]
    horizons: tuple[int, ...] = (10,)
    frequency: str = "D"
    history: int = 1000
    settings: dict = field(default_factory=dict)


def hourly(series, horizons=(10,)):
    return Regime(series, horizons, "h", 1500)


def named(name, count, make):
    return {f"{name} {number}": make() for number in range(count)}


ALL = (1, 10, 60, 250)
REGIMES = {
    "steady walk": Regime(lambda w: w.walk(0.01), ALL),
    "walk, a year of history": Regime(lambda w: w.walk(0.01), (10, 60), history=250),
    "walk, two years of history": Regime(lambda w: w.walk(0.01), (250,), history=500),
    "walk, size × 2": Regime(lambda w: w.walk(w.then(0.01, 0.02)), (1, 60)),
    "walk, size × 4": Regime(lambda w: w.walk(w.then(0.005, 0.02)), ALL),
    "walk, size × 100": Regime(lambda w: w.walk(w.then(0.0002, 0.02)), (10, 250)),
    "walk, size / 2": Regime(lambda w: w.walk(w.then(0.02, 0.01)), (1, 60)),
    "walk, size / 4": Regime(lambda w: w.walk(w.then(0.02, 0.005)), ALL),
    "walk, size / 100": Regime(lambda w: w.walk(w.then(0.02, 0.0002)), (10, 60)),
    "walk, tails grow fat": Regime(lambda w: w.walk(0.01, noise=w.then(w.noise(), w.fat()))),
    "walk, crash of 60%": Regime(lambda w: w.walk(0.01) * w.then(1, 0.4), (10, 60)),
    "level jumps": Regime(lambda w: 100 + w.reverting() + w.then(0, 20), (10, 60)),
    "level drifts off a little": Regime(lambda w: 100 + w.reverting() + w.then(0, 2)),
    "level × 10": Regime(lambda w: w.sales() * w.then(1, 10)),
    "noise × 5": Regime(lambda w: w.sales(w.then(0.05, 0.25)), (10, 60)),
    "noise / 5": Regime(lambda w: w.sales(w.then(0.25, 0.05)), (10, 60)),
    "yield crosses zero": Regime(lambda w: w.crossing(4.5, 0.8), (1, 10, 60)),
    "profit turns to loss": Regime(lambda w: w.then(10, -5) + w.reverting(), (10, 60)),
    "profit falls to about zero": Regime(lambda w: w.then(10, 0) + w.reverting()),
    "loss turns to profit": Regime(lambda w: w.then(-10, 10) + w.reverting()),
    "zero, then a spread": Regime(lambda w: np.cumsum(w.then(0, w.noise()))),
    "peg breaks": Regime(lambda w: PEG / 100 * w.walk(w.then(0, 0.01)), ALL),
    "noisy peg breaks": Regime(lambda w: w.walk(w.then(0, 0.01)) * np.exp(2e-4 * w.noise()), (10, 60)),
    "float is pegged": Regime(lambda w: w.repegged(2e-4), (10, 60)),
    "stale price wakes": Regime(lambda w: w.walk(0.01 * (w.after | (w.uniform() < 0.1)))),
    "walks among constants": Regime(
        lambda w: named("walk", 2, lambda: w.walk(0.02)) | named("constant", 6, lambda: np.ones(len(w.bar)))
    ),
    "coins among stablecoins": Regime(
        lambda w: named("coin", 3, lambda: w.walk(0.04)) | named("stable", 4, lambda: np.exp(3e-4 * w.noise())),
        (10, 60),
    ),
    "one of six turns wild": Regime(
        lambda w: named("calm", 5, lambda: w.walk(0.01)) | {"wild": w.walk(w.then(0.01, 0.04))}
    ),
    "stale among liquid": Regime(
        lambda w: (
            named("liquid", 4, lambda: w.walk(0.01)) | named("stale", 3, lambda: w.walk(0.03 * (w.uniform() < 0.3)))
        )
    ),
    "fat and thin tails": Regime(
        lambda w: named("thin", 3, lambda: w.walk(0.01)) | named("fat", 3, lambda: w.walk(0.03, noise=w.fat()))
    ),
    "a spread among prices": Regime(lambda w: named("price", 2, lambda: w.walk(0.01)) | {"spread": w.reverting()}),
    "intermittent counts": Regime(lambda w: w.counts(0.6), (1, 10)),
    "counts pick up": Regime(lambda w: w.counts(w.then(0.3, 8))),
    "lumpy orders": Regime(lambda w: w.sales(0.4) * (w.uniform() < 0.4)),
    "zeros set in": Regime(lambda w: w.sales(0.3) * (w.uniform() > w.then(0, 0.4))),
    "steady growth": Regime(lambda w: w.walk(0.01, 0.004), (10, 60)),
    "growth sets in": Regime(lambda w: w.walk(0.01, w.then(0, 0.004))),
    "growing weekly sales": Regime(lambda w: w.sales(0.05) * np.exp(0.002 * w.bar + 0.3 * (w.bar % 7 > 4)), (10, 60)),
    "walk with busy hours": hourly(lambda w: w.walk(0.001 * (1 + 4 * w.busy(12, 18))), (1, 10, 60)),
    "markets busy at other hours": hourly(
        lambda w: {f"from {hour}": w.walk(0.001 * (1 + 3 * w.busy(hour, hour + 6))) for hour in (0, 6, 12)}
    ),
    "busy hours, size × 3": hourly(lambda w: w.walk(w.then(0.001, 0.003) * (1 + 3 * w.busy(12, 18)))),
    "load, noisy by day": hourly(lambda w: 100 + 30 * w.busy(6, 18) + w.noise() * (1 + 5 * w.busy(6, 18))),
    "shop shut at night": hourly(lambda w: w.sales() * w.busy(6, 18)),
    "sparse early hours": hourly(lambda w: w.sales(0.3) * np.where(w.busy(6, 24), 1, 0.02 * (w.uniform() < 0.2))),
    "bounded oscillator": Regime(lambda w: w.walk(0.01, 0.003), settings={"target": "rsi(close, 14)"}),
    "hotel often full": Regime(lambda w: np.minimum(92 + w.reverting(8), 100)),
}
