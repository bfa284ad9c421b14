"""Neighbouring alarms, merged into episodes."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, distinct
from foretape.data.panel import Panel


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


@final
class MarketEpisodes:
    """The market's episodes have numbers of their own. Its bars are the times at which any symbol has one."""

    def __init__(self, merge: int) -> None:
        self._episodes = Episodes(1, merge)

    def feed(self, panel: Panel, alarms: Array) -> Array:
        times, order = distinct(panel.time), np.argsort(panel.time[alarms])
        market = Panel(("",), np.array([0, len(times)]), times, panel.clock, {})
        return self._episodes.feed(market, times.searchsorted(panel.time[alarms][order]))[np.argsort(order)]
