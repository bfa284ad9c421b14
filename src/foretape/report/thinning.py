"""Merges neighbouring bars of a figure that is past a size limit, without losing their extremes."""

from collections.abc import Mapping
from typing import Self, final

import numpy as np

from foretape.core.arrays import Array
from foretape.report.time_figure import TimeFigure

BARS_AROUND_A_MARK = 10
LATEST_SHARE, MARKED_SHARE = 0.5, 0.25  # of the slots; the rest cover the history evenly


@final
class Slots:
    """Runs of bars. Slot s has the positions `edges[s]:edges[s + 1]`."""

    def __init__(self, edges: Array) -> None:
        self.edges = edges
        self.first, self.last = edges[:-1], edges[1:] - 1

    @classmethod
    def even(cls, bars: int, most: int) -> Self:
        size = max(-(-bars // most), 1)
        return cls(np.append(0, np.arange(bars, 0, -size)[::-1]))

    @classmethod
    def detailed(cls, figure: TimeFigure, most: int) -> Self:
        """The latest bars, and those around the latest marks, each keep a slot of their own."""
        if (bars := len(figure.times)) <= most:
            return cls.even(bars, most)
        latest = np.arange(bars - int(LATEST_SHARE * most), bars)
        marks = [each.first for each in figure.spans if each.look["type"] == "scatter"]
        marked, room = np.unique(np.concatenate([latest[:0], *marks])), int(MARKED_SHARE * most)
        marked = marked[marked < latest[0]][-room // 2 :]
        reach = min(BARS_AROUND_A_MARK, (room // max(len(marked), 1) - 2) // 2)
        around = (marked[:, None] + np.arange(-reach, reach + 2)).clip(0, bars).ravel()
        coarse = cls.even(int(latest[0]), most - len(latest) - len(around)).edges
        return cls(np.unique(np.concatenate([coarse, around, latest, [bars]])))

    @property
    def are_bars(self) -> bool:
        return bool((self.first == self.last).all())

    def of(self, positions: Array) -> Array:
        return np.searchsorted(self.edges, positions, "right") - 1

    def merged(self, values: Mapping[str, Array]) -> Mapping[str, Array]:
        """Candles become longer candles, and `y` becomes each slot's `low` and `high`."""
        if self.are_bars:
            return values
        low, high = (values.get(name, values.get("y")) for name in ("low", "high"))
        assert low is not None and high is not None
        extremes = {"high": np.fmax.reduceat(high, self.first), "low": np.fmin.reduceat(low, self.first)}
        if "y" in values:
            return extremes
        opening = self._nearest_known(values["open"], np.minimum, len(low))
        return {"open": opening, **extremes, "close": self._nearest_known(values["close"], np.maximum, -1)}

    def _nearest_known(self, values: Array, pick: np.ufunc, nowhere: int) -> Array:
        rows = pick.reduceat(np.where(np.isnan(values), nowhere, np.arange(len(values))), self.first)
        return np.asarray(np.append(values, np.nan)[rows])
