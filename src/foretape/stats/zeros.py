"""The chance that a bar's value is exactly zero, as on a closing day, at night, or for a product that seldom sells."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, plain

ANY_BAR_RATE, CAUSE_RATE = 0.03, 0.04
LEAST_CHANCE = 1e-3  # of each cause, so that one which has long been idle can still be blamed
FEWEST_ZEROS = 3  # fewer are strays
STOPPED = 14.0  # the surprise, in nats, of a run of zeros after which a series is taken to have stopped
BEGUN, ZEROS, RUN, SURPRISE = range(4)


@final
class ZeroChances:
    """A noisy-OR model, fitted to each symbol by online EM: each cause that is present has its own chance of making
    the bar zero. The causes are being a bar at all, each slot of some cycles, and some flags.

    Zeros before a symbol's first other value teach nothing. Nor does a run that lasts beyond `patience` bars and all
    expectation; zero is then certain until it ends.
    """

    def __init__(self, symbols: int, causes: int, patience: int) -> None:
        self._patience = patience
        self._chances, self._visits = np.zeros((2, symbols, 1 + causes))
        self._kept = np.zeros((symbols, 4))

    def feed(self, values: Array, causes: Array, offsets: Array, origins: Array, ahead: Array) -> Array:
        """The chances, shaped (origin, step), from the causes of each row and of the bars `ahead` of each origin.

        Their last axis lists causes by number, with -1 for none.
        """
        state = self._chances, self._visits, self._kept
        return _zero_chances(plain(values), causes, offsets, origins, ahead, self._patience, state)


@kernel
def _zero_chances(
    values: Array, causes: Array, offsets: Array, origins: Array, ahead: Array, patience: int, state: tuple[Array, ...]
) -> Array:
    out, asked = np.zeros(ahead.shape[:2], np.float32), 0
    for symbol in range(len(offsets) - 1):
        chances, visits, kept = state[0][symbol], state[1][symbol], state[2][symbol]
        for row in range(offsets[symbol], offsets[symbol + 1]):
            is_zero = values[row] == 0
            if np.isfinite(values[row]) and not is_zero:
                kept[BEGUN], kept[RUN], kept[SURPRISE] = 1, 0, 0
            has_stopped = kept[RUN] > patience and kept[SURPRISE] > STOPPED
            if np.isfinite(values[row]) and kept[BEGUN] and not has_stopped:
                expected = _chance(chances, causes[row], LEAST_CHANCE)
                if is_zero:
                    kept[ZEROS], kept[RUN] = kept[ZEROS] + 1, kept[RUN] + 1
                    kept[SURPRISE] -= np.log(expected)
                chances[-1] += ANY_BAR_RATE * (is_zero * max(chances[-1], LEAST_CHANCE) / expected - chances[-1])
                for cause in causes[row]:
                    if cause >= 0:
                        visits[cause] += 1
                        blame = is_zero * max(chances[cause], LEAST_CHANCE) / expected
                        chances[cause] += max(CAUSE_RATE, 3 / (visits[cause] + 3)) * (blame - chances[cause])
            if asked < len(origins) and origins[asked] == row:
                if kept[ZEROS] >= FEWEST_ZEROS:
                    for step in range(ahead.shape[1]):
                        out[asked, step] = 1 if has_stopped else _chance(chances, ahead[asked, step], 0.0)
                asked += 1
    return out


@kernel
def _chance(chances: Array, causes: Array, least: float) -> float:
    spared = 1 - max(chances[-1], least)
    for cause in causes:
        if cause >= 0:
            spared *= 1 - max(chances[cause], least)
    return float(1 - spared)
