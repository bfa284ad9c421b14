"""A time axis that counts bars, so that it has no holes, and that merges neighbours without losing their extremes."""

from collections import Counter
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.report.digits import time_texts

MOST_POINTS = 1200


@final
class BarAxis:
    """Consecutive times in at most `most` slots, each named after its last time."""

    def __init__(self, times: Any, most: int = MOST_POINTS) -> None:
        self._times = pd.Index(times)
        self.merged = max(-(-len(self._times) // most), 1)
        self._ends = np.arange(len(self._times) - 1, -1, -self.merged)[::-1]
        self._starts = np.maximum(self._ends - self.merged + 1, 0)
        self.labels = np.array(_distinct(time_texts(self._times[self._ends])), dtype=object)

    def layout(self, **more: Any) -> dict[str, Any]:
        return {"type": "category", "categoryorder": "array", "categoryarray": self.labels, "nticks": 7, **more}

    def slots_of(self, times: Any) -> Array:
        """Each time's slot; -1 for one outside the axis."""
        times = pd.Index(times)
        if not len(times) or not len(self._times):
            return np.full(len(times), -1)
        slots = np.searchsorted(self._ends, self._times.searchsorted(times))
        return np.where((times >= self._times[0]) & (slots < len(self._ends)), slots, -1)

    def first(self, values: Array) -> Array:
        return self._nearest_known(values, np.minimum, len(values))

    def last(self, values: Array) -> Array:
        return self._nearest_known(values, np.maximum, -1)

    def highest(self, values: Array) -> Array:
        return np.fmax.reduceat(values, self._starts)

    def lowest(self, values: Array) -> Array:
        return np.fmin.reduceat(values, self._starts)

    def points(self, values: Any) -> tuple[Array, Array]:
        """The x and y of a line that passes through every slot's highest and lowest value."""
        values = np.asarray(values, np.float64)
        if self.merged == 1:
            return self.labels, values
        low, high, rises = self.lowest(values), self.highest(values), self.last(values) >= self.first(values)
        return np.repeat(self.labels, 2), np.where(rises, [low, high], [high, low]).T.ravel()

    @property
    def caption(self) -> str:
        return f"Each point stands for {self.merged:,} bars, and keeps their extremes." * (self.merged > 1)

    def _nearest_known(self, values: Array, pick: np.ufunc, nowhere: int) -> Array:
        rows = pick.reduceat(np.where(np.isnan(values), nowhere, np.arange(len(values))), self._starts)
        return np.asarray(np.append(values, np.nan)[rows])


def _distinct(labels: list[str]) -> list[str]:
    """The autumn clock change repeats an hour, and two bars of one name would be drawn in one place."""
    if len(set(labels)) == len(labels):
        return labels
    seen: Counter[str] = Counter()
    for at, label in enumerate(labels):
        seen[label] += 1
        labels[at] = label if seen[label] == 1 else f"{label} ({seen[label]})"
    return labels
