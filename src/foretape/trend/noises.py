"""The random ingredients of simulated curves. Each is shaped (curve, bar), with settings drawn for each curve."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel


@final
@dataclass(frozen=True)
class Draw:
    """A batch of `count` curves of `length` bars in the making."""

    rng: np.random.Generator
    count: int
    length: int

    @property
    def time(self) -> Array:
        return np.linspace(0, 1, self.length)

    def between(self, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, (self.count, 1))

    def around(self, low: float | Array, high: float | Array) -> Array:
        """As `between`, but even on a log scale."""
        return np.asarray(low * (high / low) ** self.between(0, 1))

    def sometimes(self, share: float) -> Array:
        return self.between(0, 1) < share

    def uniform(self) -> Array:
        return self.rng.random((self.count, self.length))

    def normal(self) -> Array:
        return self.rng.standard_normal((self.count, self.length))

    def heavy(self) -> Array:
        """Student's t, down to tails that barely have a variance."""
        return self.rng.standard_t(self.around(2.2, 8), (self.count, self.length))

    def skewed(self) -> Array:
        """Mean zero, with one tail longer."""
        bend = self.between(0.02, 0.3) * np.where(self.sometimes(0.5), 1, -1)
        return np.asarray((np.exp(bend * self.normal()) - np.exp(bend**2 / 2)) / bend)

    def clustered(self) -> Array:
        """Calm and wild spells, of a few bars up to the whole curve."""
        heat = self.reverting(self.normal(), np.exp(-1 / self.around(3, max(self.length, 60))))
        return np.asarray(self.normal() * np.exp(self.between(0.2, 0.8) * heat + self.between(0, 0.5) * self.normal()))

    def shocks(self) -> Array:
        """Uncorrelated values of any of these kinds, with a mean square of one."""
        kinds = (Draw.normal, Draw.heavy, Draw.clustered, Draw.skewed)
        counts = self.rng.multinomial(self.count, (0.35, 0.25, 0.3, 0.1))
        parts = [kind(Draw(self.rng, int(n), self.length)) for kind, n in zip(kinds, counts, strict=True)]
        values = np.concatenate(parts)
        return np.asarray(values / np.sqrt((values**2).mean(1, keepdims=True)))

    def reverting(self, shocks: Array, memory: Array) -> Array:
        """A stationary first-order autoregression with the variance of its shocks."""
        return _reverting(shocks, memory.ravel())

    def wave(self, fewest_cycles: float) -> Array:
        """A cycle of unit variance, with overtones or a wandering phase in some."""
        cycles = self.around(fewest_cycles, float(np.clip(self.length / 2.5, fewest_cycles, 150)))
        phase = 2 * np.pi * (cycles * self.time + self.between(0, 1))
        phase += self.sometimes(0.25) * self.between(0, 3) * self.normal().cumsum(1) / np.sqrt(self.length)
        phase = phase.astype(np.float32)  # for which NumPy's sine is ten times as fast
        overtone = self.sometimes(0.35) * self.between(0, 0.7)
        second = np.sin(np.where(self.sometimes(0.5), 2, 3).astype(np.float32) * phase + self.rng.uniform(0, 7))
        return np.asarray((np.sin(phase) + overtone * second) * np.sqrt(2 / (1 + overtone**2)))

    def rounded(self, curves: Array) -> Array:
        """Quoted in ticks, of which the curve spans a few to a few dozen."""
        tick = np.ptp(curves, axis=1, keepdims=True) / self.around(3, 40) + 1e-12
        return np.asarray(np.round(curves / tick + self.between(0, 1)))

    def stale(self, curves: Array) -> Array:
        """Quoted on some bars only, and repeated on the rest."""
        quoted = self.uniform() < self.around(min(0.5, 8 / self.length), 0.9)
        return np.take_along_axis(curves, np.maximum.accumulate(quoted * np.arange(self.length), axis=1), 1)


@kernel
def _reverting(shocks: Array, memory: Array) -> Array:
    values = shocks.copy()
    for curve in range(len(values)):
        fresh = np.sqrt(1 - memory[curve] ** 2)
        for bar in range(1, values.shape[1]):
            values[curve, bar] = memory[curve] * values[curve, bar - 1] + fresh * shocks[curve, bar]
    return values
