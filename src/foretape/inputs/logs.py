"""Whether a series is modelled in logs or in points, and how logs give way when it turns negative."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, plain
from foretape.data.panel import Panel

MOST_ZEROS, MOST_NEGATIVES = 0.03, 0.002  # the shares that may count as strays, and go missing under logs
OUTAGE = 3  # zeros in a row, after which the rest of the run is taken for a gap in the data
STRETCH = 50  # bars over which the size of changes is measured
FEWEST_POSITIVES = 30  # for a symbol with many zeros to have the rest of its values in logs
SMALL_COUNT = 2.5  # of a series' least step; zero is no different in kind from values this small
NEGATIVES_APART = 20  # two negative values within so many bars are no strays
TANGENT_RATE = 2 / 67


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


def zeros_stand_apart(raw: Array, panel: Panel) -> bool:
    """Whether the zeros are of another kind than the other values, as a shop's when it is shut, and unlike the zeros
    among small counts. Every symbol must have enough other values to be forecast from.
    """
    positives, zeros = (
        np.bincount(panel.symbol_index[rows], minlength=len(panel.symbols)) for rows in (raw > 0, raw == 0)
    )
    if (raw < 0).any() or (positives[zeros > 0] < FEWEST_POSITIVES).any() or not positives.any():
        return False
    least_step = np.diff(np.unique(raw[raw > 0])).min(initial=np.inf)
    return bool(np.quantile(raw[raw > 0], 0.1) > SMALL_COUNT * least_step)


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


@final
class Logs:
    """Takes the logs of some series, until a symbol's turns out not to be positive after all.

    From then on the log is replaced by its tangent at the level that the series had of late. That is points, in a
    unit that lets every trailing statistic go on from where it was.
    """

    def __init__(self, symbols: int, logs: Array) -> None:
        self._logs, self._logged = logs, np.flatnonzero(logs)
        # The level, the bars since a negative value, and the level at which the tangent touches.
        self._state = np.tile([np.nan, np.inf, np.nan], (symbols, len(logs), 1))

    def feed(self, raw: Array, offsets: Array) -> tuple[Array, Array]:
        """The values, and the level of the tangent, which is NaN while there is none. All are shaped (row, series)."""
        tangent, values = np.full(raw.shape, np.nan), np.array(raw, np.float64)
        _tangents(plain(raw), offsets, self._logged, self._state, tangent)
        with np.errstate(all="ignore"):
            np.log(values, out=values, where=self._logs)
        values[np.isinf(values)] = np.nan
        if (on := np.isfinite(tangent) & np.isfinite(raw)).any():
            values[on] = np.log(tangent[on]) + raw[on] / tangent[on] - 1
        return values, tangent


def from_logs(values: Array, tangent: Array) -> Array:
    """Undo `Logs`; the two broadcast together."""
    if np.isnan(tangent).all():
        return np.asarray(np.exp(values))
    with np.errstate(over="ignore"):
        return np.where(np.isnan(tangent), np.exp(values), tangent * (1 + values - np.log(tangent)))


@kernel
def _tangents(raw: Array, offsets: Array, logged: Array, state: Array, out: Array) -> None:
    for symbol in range(len(offsets) - 1):
        for series in logged:
            kept = state[symbol, series]
            level, since, tangent = kept
            for row in range(offsets[symbol], offsets[symbol + 1]):
                value = raw[row, series]
                if np.isnan(tangent) and np.isfinite(value) and value:
                    level = abs(value) if np.isnan(level) else level + TANGENT_RATE * (abs(value) - level)
                    if value < 0 and since < NEGATIVES_APART:
                        tangent = level
                    since = 0 if value < 0 else since + 1
                out[row, series] = tangent
            kept[0], kept[1], kept[2] = level, since, tangent
