"""Finds where a series that used to revert has moved to a new level and stayed there."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, plain

SHORT_RATE, LONG_RATE = 2 / 9, 2 / 251
NEAR, FAR = 3.5, 11.0  # usual distances between the short mean and the long one
ENOUGH = 60.0  # the sum of a run's distances beyond NEAR: eight bars at FAR, or 40 bars at five
SETTLED_BARS = 60


@final
class Breaks:
    """A break is a run of bars far to one side of the long mean. The further they lie, the sooner it is confirmed."""

    def __init__(self, symbols: int, series: int) -> None:
        self._state = np.zeros((symbols, series, 6))

    def feed(self, values: Array, offsets: Array) -> Array:
        """True on the bar that confirms a break, shaped (row, series)."""
        return _breaks(plain(values), offsets, self._state)


@kernel
def _breaks(values: Array, offsets: Array, state: Array) -> Array:
    found = np.zeros(values.shape, np.bool_)
    for symbol in range(len(offsets) - 1):
        for row in range(offsets[symbol], offsets[symbol + 1]):
            for series in range(values.shape[1]):
                value, kept = values[row, series], state[symbol, series]
                if not np.isfinite(value):
                    continue
                short, long, usual, seen, since, run = kept
                short += max(SHORT_RATE, 1 / (since + 1)) * (value - short)
                side = np.sign(short - long)
                # A spike leaves the short mean high for a while, so the value itself must be on that side too.
                distance = min(side * (short - long), 2 * side * (value - long)) / (usual + 1e-9 * abs(long) + 1e-300)
                evidence = max(run * side, 0.0) + min(distance, FAR) - NEAR
                run = side * evidence if evidence > 0 and seen >= SETTLED_BARS else 0.0
                if not run:
                    seen, since = seen + 1, since + 1
                    long += max(LONG_RATE, 1 / since) * (value - long)
                    usual += max(LONG_RATE, 1 / seen) * (abs(short - long) - usual)
                elif evidence >= ENOUGH:
                    found[row, series], short, long, since, run = True, value, value, 1.0, 0.0
                kept[0], kept[1], kept[2], kept[3], kept[4], kept[5] = short, long, usual, seen, since, run
    return found
