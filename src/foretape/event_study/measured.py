"""The event study. It describes the past, so unlike a model it may look to both sides of a bar."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from foretape.core.arrays import Array
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.inputs.transform import TargetTransform
from foretape.stats.seasons import likely_periods, positions

LEAST_QUIET_SHARE = 0.25
LEAST_QUIET_DISTANCE = 2  # bars from an event
FEWEST_UNAFFECTED = 3  # symbols on a date
FEWEST_DATES, FEWEST_SEPARATE = 10, 5  # of events; and what they are worth, as those near each other count once
FEWEST_EVENTS, FEWEST_SHARED_DATES = 10, 2  # where unaffected symbols show what the market did
LEAST_SHARE_WITH_PEERS = 0.9
LEVEL_MEMORY = 20  # bars for which an unusual level lingers
LEAST_LEVEL_REACH = 40  # bars on each side, over which the usual level is taken


class Measured(NamedTuple):
    """For each offset, in the target's transformed units. Bounds are infinite where the events are too few."""

    response: Array
    low: Array
    high: Array
    events: Array
    dates: Array


def windows(panel: Panel, rows: Array, offsets: Array) -> tuple[Array, Array]:
    """The rows at the offsets from each row, and which of them exist for its symbol."""
    symbol, around = panel.symbol_index[rows, None], rows[:, None] + offsets
    exists = (around >= panel.offsets[symbol]) & (around < panel.offsets[symbol + 1])
    return np.where(exists, around, rows[:, None]), exists


def measure(panel: Panel, calendar: Calendar, transform: TargetTransform, rows: Array, offsets: Array) -> Measured:
    """A walk's response is its abnormal change summed from the first offset; any other's, its abnormal level."""
    around, exists = windows(panel, rows, offsets)
    distance = np.full(len(panel), np.inf)  # from the nearest event whose window holds the bar
    np.minimum.at(distance, around[exists], np.broadcast_to(np.abs(offsets), around.shape)[exists])
    unaffected = np.isinf(distance)
    # Where too few bars are outside the windows to say what is normal, the farthest within them say it too.
    quiet = distance >= max(np.quantile(distance, 1 - LEAST_QUIET_SHARE, method="lower"), LEAST_QUIET_DISTANCE)
    times, date = np.unique(panel.time, return_inverse=True)
    unusual = _unusual(panel, calendar, transform, quiet, distance >= LEAST_QUIET_DISTANCE, offsets)
    abnormal = _less_group_mean(unusual, date, unaffected, FEWEST_UNAFFECTED)
    normal_errors = _normal_errors(unusual, panel.symbol_index, date, quiet, unaffected, rows)
    dates_a_bar = _dates_a_bar(panel, date)
    peers = np.bincount(date, unaffected & np.isfinite(unusual))[date[around[exists]]]
    has_peers, by_event = np.mean(peers >= FEWEST_UNAFFECTED) >= LEAST_SHARE_WITH_PEERS, np.zeros(len(rows))

    # The response's error is a sum with one term a date. A walk's terms pile up from offset to offset, as it does.
    columns, response, errors, cases = [], 0.0, np.zeros(len(times)), np.zeros(len(times))
    for summed, (bars, real) in enumerate(zip(around.T, exists.T, strict=True), 1):
        counted = real & np.isfinite(abnormal[bars])
        bars = bars[counted]
        if not len(bars):
            columns.append((np.nan, np.nan, np.nan, 0, 0))
            continue
        if not transform.is_walk:
            response, errors[:], cases[:], by_event[:] = 0.0, 0, 0, 0
        mean, counts = abnormal[bars].mean(), np.bincount(date[bars], minlength=len(times))
        response += mean
        errors += np.bincount(date[bars], abnormal[bars] - mean, len(times)) / len(bars) - normal_errors
        by_event[counted] += (abnormal[bars] - mean) / len(bars)
        cases += counts
        reach = round((summed - 1 if transform.is_walk else LEVEL_MEMORY) * dates_a_bar + dates_a_bar - 1)
        dates = int(np.count_nonzero(counts))
        margin = _margin(errors, cases, reach) if dates >= FEWEST_DATES else np.inf
        if np.isinf(margin) and has_peers and len(bars) >= FEWEST_EVENTS and dates >= FEWEST_SHARED_DATES:
            margin = _margin_across_symbols(errors, by_event, len(bars), counts, summed if transform.is_walk else 1)
        columns.append((response, response - margin, response + margin, len(bars), dates))
    return Measured(*map(np.array, zip(*columns, strict=True)))


def _unusual(
    panel: Panel, calendar: Calendar, transform: TargetTransform, quiet: Array, apart: Array, offsets: Array
) -> Array:
    """A walk's change less its drift; any other's level less the surrounding one, and less its season."""
    values = transform.values(panel)
    if transform.is_walk:
        return _less_group_mean(_changes(values, panel), panel.symbol_index, quiet, 1)
    reach = max(LEAST_LEVEL_REACH, 2 * len(offsets))
    (level, bars), (rough_level, more_bars) = (_local_level(values, panel, each, reach) for each in (quiet, apart))
    # Where events crowd together, all the bars `apart` from them give the level, or those events would be lost.
    unusual = values - np.where(bars > LEAST_QUIET_SHARE / 2 * more_bars, level, rough_level)
    for period, *_ in likely_periods(calendar, panel, values)[:1]:
        unusual = _less_group_mean(unusual, positions(calendar, panel.time) % period, quiet, 10)
    return unusual


def _normal_errors(unusual: Array, symbol: Array, date: Array, quiet: Array, unaffected: Array, rows: Array) -> Array:
    """Each date's part in the error of the normal, a drift or a level, that is taken from the average event's bar.

    A symbol's normal is taken from its own events, and comes back in those for which it is an unaffected symbol.
    """
    quiet, unaffected = (each & np.isfinite(unusual) for each in (quiet, unaffected))
    events, peers = np.bincount(rows, minlength=len(date)) / len(rows), np.bincount(date, unaffected)
    returned = np.where(peers >= FEWEST_UNAFFECTED, np.bincount(date, events) / peers.clip(1), 0)
    weights = np.bincount(symbol, events - unaffected * returned[date]) / np.bincount(symbol, quiet).clip(1)
    return np.bincount(date, np.where(quiet, unusual, 0) * weights[symbol])


def _dates_a_bar(panel: Panel, date: Array) -> float:
    """More than one where the symbols' bars fall at different times."""
    gaps = np.diff(date)[np.diff(panel.symbol_index) == 0]
    return float(gaps.mean()) if len(gaps) else 1.0


def _margin(errors: Array, cases: Array, reach: int) -> float:
    """Half the 95% interval of a sum of errors by date, where only dates within `reach` depend on each other.

    For events that are far apart, this is Student's interval with one observation for each event date.
    """

    def paired(values: Array) -> float:
        running = np.concatenate([np.zeros(reach + 1), values, np.zeros(reach)]).cumsum()
        return float(values @ (running[2 * reach + 1 :] - running[: len(values)]))

    separate = cases.sum() ** 2 / paired(cases)
    if separate < FEWEST_SEPARATE:
        return np.inf
    variance = max(paired(errors), errors @ errors / 4)  # by chance, the products of neighbours can cancel the squares
    return float(stdtrit(separate - 1, 0.975) * np.sqrt(variance * separate / (separate - 1)))


def _margin_across_symbols(by_date: Array, by_event: Array, events: int, counts: Array, summed: int) -> float:
    """Half the 95% interval where dates are few or close, but the market's moves are taken out.

    The error is the larger of that between events and that between dates, which holds what their symbols share.
    """
    dates = counts.sum() ** 2 / (counts @ counts)  # fewer than there are, if one holds most of the events
    variance = max(by_event @ by_event * events / (events - 1), by_date @ by_date * dates / (dates - 1))
    return float(stdtrit(max(min(events - 1, (dates - 1) * summed), 1), 0.975) * np.sqrt(variance))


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


def _local_level(values: Array, panel: Panel, quiet: Array, reach: int) -> tuple[Array, Array]:
    """The mean of the quiet bars within reach, and their number."""
    usable, rows = quiet & np.isfinite(values), np.arange(len(values))
    start = np.maximum(rows - reach, panel.offsets[panel.symbol_index])
    stop = np.minimum(rows + reach + 1, panel.offsets[panel.symbol_index + 1])
    counts, sums = (np.concatenate([[0], np.where(usable, part, 0).cumsum()]) for part in (1, values))
    bars = counts[stop] - counts[start]
    return (sums[stop] - sums[start]) / np.where(bars > 0, bars, np.nan), bars
