"""What events did to the direction of a walk, kept only as far as the events' own evidence supports it."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array

LEAST_QUIET_SHARE = 0.25  # of the bars, which lie outside every window and say what is normal
FEWEST_PEERS = 3  # quiet symbols on a date, whose mean is the market's move
FEWEST_CASES, FEWEST_DATES = 4, 2
FEWEST_BARS_FOR_ONE_DATE = 10  # a shorter move after events that all share one date could be any news of that week
FEWEST_GAPS = 6
LEAST_SQUARED_T = 12  # for a stretch as long as the window; a shorter one had more places to turn up by chance
LEAST_T_BETWEEN_DATES = 2
DEVIATION_OF_MEDIAN_GAP = 1.05  # between two independent normal values


@final
@dataclass(frozen=True, eq=False)
class _Window:
    """The bars that follow events, in order of age."""

    move: Array  # abnormal
    age: Array
    date: Array
    event_date: Array
    case: Array  # the event; but events of one date are one case where no other symbols show the market's move


def abnormal_moves(change: Array, age: Array, symbol: Array, date: Array, oldest: int) -> Array:
    """The move on each bar from an event's own on, beyond that of quiet bars; zero where chance explains it.

    All four arrays have an entry for each bar, symbol after symbol. `age` counts the bars since the symbol's latest
    event. The result ends with the last age that has a move, which is `oldest` at most.
    """
    rows = np.flatnonzero(np.isfinite(change))
    if not len(rows):
        return np.zeros(0)
    reach = min(int(np.quantile(age[rows], 1 - LEAST_QUIET_SHARE, method="lower")), oldest + 1)
    is_quiet = age[rows] >= reach
    quiet, after = rows[is_quiet], rows[~is_quiet]
    if not len(after):
        return np.zeros(0)
    peers = np.bincount(date[quiet], minlength=date.max() + 1)
    market = np.bincount(date[quiet], change[quiet], len(peers)) / peers.clip(1)
    has_peers = peers >= FEWEST_PEERS
    abnormal = change - np.where(has_peers, market, change[quiet].mean())[date]

    after = after[np.argsort(age[after], kind="stable")]
    event = after - age[after]
    case = np.where(has_peers[date[after]], len(peers) + event, date[event])
    window = _Window(abnormal[after], age[after], date[after], date[event], case)
    doubt = _doubt_of_drift(abnormal, symbol, date, quiet, after)
    counts, sums = np.bincount(window.age), np.bincount(window.age, window.move)
    noise = _noise(window, counts, sums)
    moves, edges = np.zeros(len(counts)), np.concatenate([[0], counts.cumsum()])
    for first, stop in _stretches(counts, sums, noise):
        bar = _least_squared_t(stop - first, len(counts))
        moves[first:stop] = _supported_mean(window, slice(edges[first], edges[stop]), noise, doubt, float(bar))
    return np.trim_zeros(moves, "b")


def _least_squared_t(length: Array | int, ages: int) -> Array:
    """A multiscale threshold (compare Dümbgen and Spokoiny, 2001)."""
    return np.asarray(LEAST_SQUARED_T + 2 * np.log(ages / length))


def _doubt_of_drift(abnormal: Array, symbol: Array, date: Array, quiet: Array, after: Array) -> float:
    """The square of what the events' symbols gain on a quiet bar, with its error. That much is no effect."""
    in_windows, outside = (np.bincount(symbol[rows], minlength=symbol.max() + 1) for rows in (after, quiet))
    weights = (in_windows / outside.clip(1))[symbol[quiet]]
    if not weights.any():
        return 0.0
    by_date = np.bincount(date[quiet], abnormal[quiet] * weights / weights.sum())
    return float(by_date.sum() ** 2 + by_date @ by_date)


def _noise(window: _Window, counts: Array, sums: Array) -> float:
    """One bar's variance. Symbols that move together show as gaps between the means of neighbouring ages."""
    means = sums / counts.clip(1)
    within = np.square(window.move - means[window.age]).sum() / max(len(window.age) - np.count_nonzero(counts), 1)
    gaps = np.abs(np.diff(means)) / np.sqrt((1 / counts[1:].clip(1) + 1 / counts[:-1].clip(1)) / 2)
    between = (DEVIATION_OF_MEDIAN_GAP * np.median(gaps)) ** 2 if len(gaps) >= FEWEST_GAPS else 0.0
    return float(max(within, between, np.finfo(np.float32).tiny))


def _stretches(counts: Array, sums: Array, noise: float) -> list[tuple[int, int]]:
    """The runs of ages that best explain the moves, each with a mean of its own, by optimal partitioning."""
    ages = len(counts)
    counts, sums = (np.concatenate([[0], each.cumsum()]) for each in (counts, sums))
    best, found = np.zeros(ages + 1), [list[tuple[int, int]]()]
    for stop in range(1, ages + 1):
        squared_t = (sums[stop] - sums[:stop]) ** 2 / (noise * (counts[stop] - counts[:stop]).clip(1))
        gains = best[:stop] + squared_t - _least_squared_t(stop - np.arange(stop), ages)
        first = int(gains.argmax())
        best[stop] = max(gains[first], best[stop - 1])
        found.append([*found[first], (first, stop)] if gains[first] > best[stop - 1] else found[-1])
    return found[-1]


def _supported_mean(window: _Window, bars: slice, noise: float, doubt: float, least_squared_t: float) -> float:
    """A stretch's mean move, shrunk by the largest of its errors: as usual, between cases, and between dates."""
    move = window.move[bars]
    mean = float(move.mean())
    (cases, by_case), (dates, by_date), (event_dates, by_event_date) = (
        _clustered_variance(move - mean, groups[bars]) for groups in (window.case, window.date, window.event_date)
    )
    if cases < FEWEST_CASES or (event_dates < FEWEST_DATES and dates < FEWEST_BARS_FOR_ONE_DATE):
        return 0.0
    chance = least_squared_t * (max(noise / len(move), by_case, by_date) + doubt)
    if mean**2 <= max(chance, LEAST_T_BETWEEN_DATES**2 * by_event_date):
        return 0.0
    return mean * (1 - (chance / mean**2) ** 4)


def _clustered_variance(errors: Array, groups: Array) -> tuple[int, float]:
    """The number of groups, and the variance of the errors' mean if only those of one group depend on each other."""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], errors) / len(errors)
    return len(sums), float(sums @ sums) * len(sums) / max(len(sums) - 1, 1)
