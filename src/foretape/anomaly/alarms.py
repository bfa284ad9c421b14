"""The alarm rule: a threshold from a false-alarm rate, and episodes."""

from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.panel import Panel

BODY_TAILS = np.array([0.25, 0.1])
USUAL_SLOPE, SLOPE_PRIOR_BARS = 0.5, 100  # how much the score rises as its tail thins by a factor of e
FEWEST_ABOVE = 5  # scores above a quantile, for it to be trusted
MOST_FAULTS = 0.06
LEAST_FAULT = 3.9  # no lower score is taken for a fault
TAIL_THINNING = 0.65  # ordinary scores thin out faster than their body suggests
CAUTION = 3.0  # a few held-out bars understate the tail, the more so as they also stopped the training


def threshold_for(held_out: Array, rate: float) -> float:
    """The score that `rate` of the ordinary bars exceed, from held-out scores in which there may be faults.

    It is their quantile, unless that lies beyond an exponential tail drawn out from the body of the scores. The
    surplus above that tail is then taken to be faults, and the tail is drawn again without them.
    """
    count, faults = len(held_out), 0.0
    for _ in range(4):
        lower, upper = np.quantile(held_out, (1 - faults) * (1 - BODY_TAILS))
        slope = (upper - lower) / np.log(BODY_TAILS[0] / BODY_TAILS[1])
        slope = (count * slope + SLOPE_PRIOR_BARS * USUAL_SLOPE) / (count + SLOPE_PRIOR_BARS)
        ceiling = max(upper + TAIL_THINNING * slope * np.log(BODY_TAILS[1] / rate), LEAST_FAULT)
        faults = float(np.clip(np.mean(held_out > ceiling) - rate, 0, MOST_FAULTS))
    trusted = float(np.clip(FEWEST_ABOVE / count, rate, 0.5))
    quantile = np.quantile(held_out, 1 - trusted) + slope * np.log(trusted / rate)
    return float(min(quantile, ceiling) + CAUTION / np.sqrt(count))


@final
class Episodes:
    """Numbers each symbol's episodes from 1. An alarm up to `merge` bars after another joins its episode."""

    def __init__(self, symbols: int, merge: int) -> None:
        self._merge = merge
        self._bars, self._numbers = np.zeros(symbols, np.int64), np.zeros(symbols, np.int64)
        self._last_alarm = np.full(symbols, -merge - 1)

    def feed(self, panel: Panel, alarms: Array) -> Array:
        """The episode of each of the rows `alarms`."""
        symbols = panel.symbol_index[alarms]
        positions = self._bars[symbols] + alarms - panel.offsets[symbols]
        self._bars += panel.lengths
        numbers = np.empty(len(alarms), np.int64)
        for index, (symbol, position) in enumerate(zip(symbols.tolist(), positions.tolist(), strict=True)):
            self._numbers[symbol] += position - self._last_alarm[symbol] > self._merge
            numbers[index], self._last_alarm[symbol] = self._numbers[symbol], position
        return numbers
