"""Two ways in which a symbol's later scores are scaled, so that its alarms keep a useful pace."""

from typing import final

import numpy as np

from foretape.anomaly.threshold import Tail
from foretape.core.arrays import Array, kernel, plain
from foretape.stats.robust import SlotMeans
from foretape.stats.trailing import RunningCount

NEAR_SPAN, NEAR_PRIOR_BARS = 1500, 600
CROWDING_LIMITS = (0.5, 4.0)
CROWDING_POWER = 0.2  # the share of near scores grows with about the fifth power of their scale
HABIT_STEP, HABIT_SPAN = 4 / 3, 10_000


@final
class Crowding:
    """Shrinks a symbol's scores while more of them come near the threshold than its tail allows for.

    Twice as many near it would mean twice as many alarms. Those far above it are not counted, so faults move nothing.
    """

    def __init__(self, tail: Tail, symbols: int) -> None:
        self._tail = tail
        self._shares, self._seen = SlotMeans(symbols, 1, 1, NEAR_SPAN), RunningCount(symbols, 1)

    def feed(self, scores: Array, offsets: Array) -> Array:
        low, high = self._tail.near
        near = np.where(np.isnan(scores), np.nan, (scores > low) & (scores <= high))[:, None]
        share = np.nan_to_num(self._shares.feed(near, np.zeros(len(near), np.int64), offsets)[:, 0])
        seen = self._seen.feed(near, offsets)[:, 0] - 1
        crowding = (share / self._tail.near_share * seen + NEAR_PRIOR_BARS) / (seen + NEAR_PRIOR_BARS)
        return np.asarray(scores / crowding.clip(*CROWDING_LIMITS) ** CROWDING_POWER)


@final
class Habituation:
    """Each score above the threshold shrinks the symbol's later ones by a step, which then fades."""

    def __init__(self, threshold: float, symbols: int) -> None:
        self._threshold, self._steps = threshold, np.zeros(symbols)

    def feed(self, scores: Array, offsets: Array) -> Array:
        return _habituated(plain(scores), offsets, self._threshold, self._steps)


@kernel
def _habituated(scores: Array, offsets: Array, threshold: float, steps: Array) -> Array:
    out = np.empty_like(scores)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            out[row] = scores[row] / HABIT_STEP ** steps[symbol]
            if not np.isnan(scores[row]):
                steps[symbol] = steps[symbol] * (1 - 1 / HABIT_SPAN) + (out[row] > threshold)
    return out
