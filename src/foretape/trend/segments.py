"""Runs of labels as segments, each from the low to the high of its move."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, kernel
from foretape.data.panel import Panel
from foretape.trend.labelling import LABELS, Judged
from foretape.trend.series import CleanSeries


def segments_of(parts: Sequence[Judged], series: CleanSeries, panel: Panel) -> pd.DataFrame:
    rows = np.concatenate([_segments(series.values, part) for part in parts])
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


def _segments(values: Array, part: Judged) -> Array:
    """Rows of window, direction, start, end and first label. Labels less than half a window apart are one trend."""
    labelled = np.flatnonzero(part.direction)
    ends, signs = part.ends[labelled], part.direction[labelled].astype(np.int64)
    opens = np.ones(len(ends), bool)
    opens[1:] = (np.diff(signs) != 0) | (np.diff(ends) >= part.length // 2)
    firsts, lasts, signs = ends[opens], ends[np.roll(opens, -1)], signs[opens]
    starts, stops = np.empty((2, len(firsts)), np.int64)
    _largest_moves(values, firsts, lasts, signs, part.length, starts, stops)
    return np.column_stack([np.full(len(firsts), part.length), signs, starts, stops, firsts])[stops > starts]


@kernel
def _largest_moves(
    values: Array, firsts: Array, lasts: Array, signs: Array, length: int, starts: Array, stops: Array
) -> None:
    """For each run, the largest move that begins by its first label: from the last bar of a stale low to the first of
    the high. None begins before the previous one ends.
    """
    previous_end = 0
    for run in range(len(firsts)):
        sign = signs[run]
        low = start = end = max(firsts[run] - length + 1, previous_end)
        for bar in range(low, lasts[run] + 1):
            if sign * values[bar] <= sign * values[low] and bar <= firsts[run]:
                low = bar
            if sign * (values[bar] - values[low]) > sign * (values[end] - values[start]):
                start, end = low, bar
        starts[run], stops[run] = start, end
        if end > start:
            previous_end = end
