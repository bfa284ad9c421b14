"""Each symbol's seasonal profile: its mean in each slot of a cycle, such as the time of day or of the quarter."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, plain


@final
class SeasonalProfile:
    """Exponential means by slot, smoothed over the slots next to it and drawn towards zero.

    A value counts for the slots within `reach` of its own, the less the further they are. A slot remembers `memory`
    values, and starts as if it had seen `doubt` zeros.
    """

    def __init__(self, symbols: int, slots: int, *, reach: int, memory: float, doubt: float) -> None:
        self._settings = reach, float(memory), float(doubt)
        self._means, self._counts = np.zeros((2, symbols, slots))

    def feed(self, values: Array, slot: Array, offsets: Array, origins: Array, ahead: Array) -> tuple[Array, Array]:
        """What was expected of each row, and what is expected of the slots `ahead` of each origin."""
        now, later = np.empty(len(values)), np.empty(ahead.shape, np.float32)
        _slot_means(plain(values), slot, offsets, origins, ahead, self._settings, self._means, self._counts, now, later)
        return now, later


@kernel
def _slot_means(
    values: Array,
    slot: Array,
    offsets: Array,
    origins: Array,
    ahead: Array,
    settings: tuple[int, float, float],
    all_means: Array,
    all_counts: Array,
    now: Array,
    later: Array,
) -> None:
    (reach, memory, doubt), asked = settings, 0
    for symbol in range(len(offsets) - 1):
        means, counts = all_means[symbol], all_counts[symbol]
        for row in range(offsets[symbol], offsets[symbol + 1]):
            now[row] = means[slot[row]]
            if np.isfinite(values[row]):
                for distance in range(-reach, reach + 1):
                    near, weight = (slot[row] + distance) % len(means), 1 - abs(distance) / (reach + 1)
                    counts[near] = min(counts[near] + weight, memory)
                    means[near] += weight / (counts[near] + doubt) * (values[row] - means[near])
            if asked < len(origins) and origins[asked] == row:
                for step in range(ahead.shape[1]):
                    later[asked, step] = means[ahead[asked, step]]
                asked += 1
