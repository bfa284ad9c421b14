"""The event study. It describes the past, so unlike a model it may look to both sides of a bar."""

from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.core.bootstrap import mean_interval
from foretape.data.calendar import Calendar
from foretape.data.panel import Panel
from foretape.data.timeline import Timeline
from foretape.features.seasons import likely_periods, positions
from foretape.forecast.channels import Channel

LEAST_QUIET_SHARE = 0.25
FEWEST_UNAFFECTED_SYMBOLS = 3
LEAST_LEVEL_REACH = 40  # bars on each side, over which the usual level is taken


class Measured(NamedTuple):
    """For each offset, in the channel's transformed units. Bounds are infinite where the events are too few."""

    response: Array
    low: Array
    high: Array
    events: Array


def event_rows(events: Timeline, kind: str, panel: Panel) -> Array:
    """The bars that events of one kind belong to, in rising order."""
    by_symbol, rows = events.rows_by_symbol(kind, panel.symbols), [np.empty(0, np.int64)]
    for symbol, mine in panel.segments():
        at, time = events.at[by_symbol[symbol]], panel.time[mine]
        rows.append(mine.start + np.searchsorted(time, at[(at >= time[0]) & (at <= time[-1])]))
    return np.unique(np.concatenate(rows))


def windows(panel: Panel, rows: Array, offsets: Array) -> tuple[Array, Array]:
    """The rows at the offsets from each row, and which of them exist for its symbol."""
    symbol, around = panel.symbol_index[rows, None], rows[:, None] + offsets
    exists = (around >= panel.offsets[symbol]) & (around < panel.offsets[symbol + 1])
    return np.where(exists, around, rows[:, None]), exists


def measure(panel: Panel, calendar: Calendar, channel: Channel, rows: Array, offsets: Array) -> Measured:
    """A walk's response is its abnormal change summed from the first offset; any other's, its abnormal level."""
    around, exists = windows(panel, rows, offsets)
    quiet = np.ones(len(panel), bool)
    quiet[around[exists]] = False
    if quiet.mean() < LEAST_QUIET_SHARE:  # the windows cover nearly all bars, so only the nearest count as affected
        quiet[:] = True
        quiet[around[exists & (np.abs(offsets) <= 1)]] = False
    values = channel.values(panel)
    if channel.is_walk:
        abnormal = _less_group_mean(_changes(values, panel), panel.symbol_index, quiet, 1)
    else:
        abnormal = _less_local_level(values, panel, quiet, max(LEAST_LEVEL_REACH, 2 * len(offsets)))
        for period in likely_periods(calendar, panel, values)[:1]:
            abnormal = _less_group_mean(abnormal, positions(calendar, panel.time) % period, quiet, 10)
    abnormal = _less_group_mean(
        abnormal, np.unique(panel.time, return_inverse=True)[1], quiet, FEWEST_UNAFFECTED_SYMBOLS
    )
    cases = np.where(exists, abnormal[around], np.nan)
    summed = np.ones(len(offsets))
    if channel.is_walk:
        cases, summed = np.where(np.isnan(cases), np.nan, np.nancumsum(cases, 1)), summed.cumsum()

    time = panel.time[rows]
    dates = np.searchsorted(np.unique(panel.time), np.unique(time))
    columns = []
    for column, bars in zip(cases.T, summed, strict=True):
        overlap = np.searchsorted(dates, dates + (bars if channel.is_walk else len(offsets))) - np.arange(len(dates))
        estimate, low, high = mean_interval(column, time, overlap=round(overlap.mean()))
        # What is normal was itself estimated, from the quiet bars; that error is common to all the events.
        wider = np.sqrt(1 + min(1, len(rows) * bars / len(panel)) * len(panel) / max(quiet.sum(), 1))
        bounds = (estimate + wider * (bound - estimate) for bound in (low, high))
        columns.append((estimate, *bounds, np.isfinite(column).sum()))
    return Measured(*map(np.array, zip(*columns, strict=True)))


def _changes(values: Array, panel: Panel) -> Array:
    """Each known value less the symbol's last known one."""
    known = np.flatnonzero(np.isfinite(values))
    follows = np.diff(panel.symbol_index[known]) == 0
    changes = np.full(len(values), np.nan)
    changes[known[1:][follows]] = np.diff(values[known])[follows]
    return changes


def _less_group_mean(values: Array, group: Array, quiet: Array, fewest: int) -> Array:
    """Less the mean of the quiet bars in the same group, where there are enough."""
    usable = quiet & np.isfinite(values)
    counts, sums = (np.bincount(group, np.where(usable, part, 0)) for part in (1, values))
    return np.asarray(values - np.where(counts >= fewest, sums / counts.clip(1), 0)[group])


def _less_local_level(values: Array, panel: Panel, quiet: Array, reach: int) -> Array:
    usable, rows = quiet & np.isfinite(values), np.arange(len(values))
    start = np.maximum(rows - reach, panel.offsets[panel.symbol_index])
    stop = np.minimum(rows + reach + 1, panel.offsets[panel.symbol_index + 1])
    counts, sums = (np.concatenate([[0], np.where(usable, part, 0).cumsum()]) for part in (1, values))
    with np.errstate(all="ignore"):
        return np.asarray(values - (sums[stop] - sums[start]) / (counts[stop] - counts[start]))
