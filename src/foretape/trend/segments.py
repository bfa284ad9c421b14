"""Runs of labels as segments, each from the low to the high of its move."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, kernel
from foretape.data.panel import Panel
from foretape.trend.labelling import LABELS, Judged
from foretape.trend.series import Series


def segments_of(parts: Sequence[Judged], series: Series, panel: Panel) -> pd.DataFrame:
    found = [_segments(series.values, part.ends, part.direction, part.length) for part in parts]
    rows = np.concatenate(found)
    window, direction, start, end, detected = rows[np.lexsort((rows[:, 0], rows[:, 2]))].T
    times = {"start": start, "end": end, "detected": detected}
    return pd.DataFrame(
        {
            "symbol": panel.symbol_names(panel.symbol_index[series.rows[start]]),
            "window": window,
            "label": LABELS.take(direction % 3),
            **{name: panel.clock.stamps(panel.time[series.rows[places]]) for name, places in times.items()},
            "bars": end - start,
            "size": series.values[end] - series.values[start],
            "change": series.change(start, end),
        }
    )


@kernel
def _segments(values: Array, ends: Array, direction: Array, length: int) -> Array:
    """Rows of window, direction, start, end and first label. Labels less than half a window apart are one trend."""
    labelled = np.flatnonzero(direction)
    found = np.empty((len(labelled), 5), np.int64)
    count = at = previous_end = 0
    while at < len(labelled):
        sign, first = direction[labelled[at]], ends[labelled[at]]
        last = first
        while at < len(labelled) and direction[labelled[at]] == sign and ends[labelled[at]] - last < length // 2:
            last = ends[labelled[at]]
            at += 1
        earliest = max(first - length + 1, previous_end)
        heights = sign * values[earliest : last + 1]
        # The largest move that begins by the first label, from the last bar of a stale low to the first of the high.
        low = start = end = 0
        for bar in range(len(heights)):
            if heights[bar] <= heights[low] and earliest + bar <= first:
                low = bar
            if heights[bar] - heights[low] > heights[end] - heights[start]:
                start, end = low, bar
        if end > start:
            previous_end = earliest + end
            found[count] = length, np.int64(sign), earliest + start, previous_end, first
            count += 1
    return found[:count]
