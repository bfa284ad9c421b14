"""Whether a series is modelled in logs or in points, from its training values."""

import numpy as np

from foretape.core.arrays import Array
from foretape.data.panel import Panel

MOST_ZEROS, MOST_NEGATIVES = 0.03, 0.002  # the shares that may count as strays, and go missing under logs
OUTAGE = 3  # zeros in a row, after which the rest of the run is taken for a gap in the data
STRETCH = 50  # bars over which the size of changes is measured


def transformed(raw: Array, log: bool) -> Array:
    with np.errstate(all="ignore"):
        values = np.log(raw) if log else raw
    return np.where(np.isfinite(values), values, np.nan)


def is_positive(raw: Array, panel: Panel, *, has_outages: bool) -> bool:
    """Whether all but strays are above zero. Zeros before a symbol's first other value stand for no data, and so does
    a long run of them in a series that `has_outages`, as the volume of an old index file has.
    """
    rows, is_known = np.arange(len(raw)), np.isfinite(raw)
    last_other = np.maximum.accumulate(np.where(is_known & (raw != 0), rows, -1))
    has_begun = last_other >= panel.offsets[panel.symbol_index]
    counted = raw[is_known & has_begun & ~(has_outages & (rows - last_other > OUTAGE))]
    return bool(
        len(counted)
        and np.mean(counted <= 0) <= MOST_ZEROS
        and (counted < 0).sum() <= max(1, MOST_NEGATIVES * len(counted))
    )


def moves_in_points(raw: Array, panel: Panel) -> bool:
    """Whether changes keep their size as the level varies, by so wide a margin that no share's would."""
    spreads = []
    for _, rows in panel.segments():
        values = raw[rows][raw[rows] > 0]
        stretches = values[: len(values) // STRETCH * STRETCH].reshape(-1, STRETCH)
        sizes = np.abs(np.diff(stretches)).mean(1)
        if len(sizes) < 10 or not sizes.all():
            return False
        spreads.append([np.log(sizes).var(), np.log(sizes / stretches.mean(1)).var()])
    in_points, in_shares = np.sum(spreads, 0)
    return bool(in_points < in_shares / 4)
