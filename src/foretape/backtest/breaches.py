"""Whether quantiles mean what they say: calibration by level, and the breach tests of value-at-risk."""

import math

import numpy as np
import pandas as pd

from foretape.backtest.cases import MEDIAN
from foretape.backtest.metrics import ROUNDING
from foretape.backtest.record import Record
from foretape.core.arrays import Array
from foretape.stats.bootstrap import ratio_interval


def calibration(record: Record, model: int, target: str) -> pd.DataFrame:
    """`level, observed, low, high`: the share of outcomes below each quantile, over all steps. A tie counts half."""
    groups, levels = record.spec.groups, record.spec.levels
    below, known = np.zeros((len(levels.asked), len(groups.dates))), np.zeros(len(groups.dates))
    for cases in record.cases(model, target):
        moved, date = cases.moved.astype(np.float32), groups.date_of(cases.forecasts.origin)
        edges = moved - ROUNDING * np.abs(moved), moved + ROUNDING * np.abs(moved)
        known += np.bincount(date, np.isfinite(moved).sum(1), len(known))
        for counts, position in zip(below, levels.positions(levels.asked), strict=True):
            quantile = np.ascontiguousarray(cases.change[..., position])
            counts += np.bincount(date, ((edges[0] <= quantile).sum(1) + (edges[1] < quantile).sum(1)) / 2, len(known))
    found = np.array([ratio_interval(counts, known, overlap=groups.overlap) for counts in below]).clip(0, 1)
    return pd.DataFrame({"level": levels.asked, "observed": found[:, 0], "low": found[:, 1], "high": found[:, 2]})


def breach_tests(record: Record, model: int, target: str, *, by_symbol: bool) -> pd.DataFrame:
    """Kupiec's test of the rate and Christoffersen's of independence, on windows of the horizon that do not overlap.

    A breach is an outcome below a quantile, or above one that lies above the median.
    """
    horizon, levels = record.spec.groups.horizon, record.spec.levels
    wanted = np.array([*levels.asked, MEDIAN])
    parts = []
    for cases in record.cases(model, target):
        excess = cases.moved[:, -1:] - cases.change[:, -1, levels.positions(tuple(wanted))]
        breached = np.where(wanted > MEDIAN, excess > 0, excess < 0)
        parts.append((cases.rows, np.isfinite(cases.moved[:, -1]), breached))
    rows, known, breached = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    order, panel = np.argsort(rows), record.truth.panel
    rows, known, breached = rows[order], known[order], breached[order]
    symbol = panel.symbol_index[rows]
    apart = known & ((rows - rows[np.searchsorted(symbol, symbol)]) % horizon == 0)
    window = np.unique(panel.time[rows], return_inverse=True)[1] // horizon

    def tested(part: slice) -> pd.DataFrame:
        chosen = part.start + np.flatnonzero(apart[part])
        table = coverage_tests(
            wanted, breached[chosen], window[chosen], np.diff(rows[chosen]) == horizon, symbol[chosen]
        )
        everywhere = breached[part][known[part], :-1]
        return table.assign(rate_all_origins=everywhere.mean(0) if len(everywhere) else np.nan)

    if not by_symbol:
        return tested(slice(0, len(rows)))
    spans = {panel.symbols[each]: slice(*np.searchsorted(symbol, [each, each + 1])) for each in np.unique(symbol)}
    tables = pd.concat({name: tested(span) for name, span in spans.items()}, names=["symbol"])
    return tables.reset_index(0).reset_index(drop=True)


def coverage_tests(levels: Array, breached: Array, window: Array, follows: Array, symbol: Array) -> pd.DataFrame:
    """`breached` is (window, level), with the median last."""
    follows, found = follows & (np.diff(symbol) == 0), []
    for level, hit in zip(levels[:-1], breached.T[:-1], strict=True):
        expected, count = min(level, 1 - level), int(hit.sum())
        # Symbols breach together, so each is worth less than a trial of its own. A calm test shows too few joint
        # breaches to tell how much less; how much symbols move together at the median is a floor that always shows.
        crowding = max(_crowding(hit, window), _crowding(breached[:, -1], window))
        before, after = hit[:-1][follows], hit[1:][follows]
        rate_fit = _log_likelihood(hit) - _log_likelihood(hit, expected)
        memory_fit = _log_likelihood(after[before]) + _log_likelihood(after[~before]) - _log_likelihood(after)
        p_values = [
            math.erfc(math.sqrt(max(fit, 0) / crowding)) if len(hit) else np.nan for fit in (rate_fit, memory_fit)
        ]
        found.append((level, len(hit), count, expected, count / len(hit) if len(hit) else np.nan, *p_values))
    return pd.DataFrame(found, columns=["level", "windows", "breaches", "expected", "rate", "p_rate", "p_independence"])


def _crowding(hit: Array, window: Array) -> float:
    """The variance of the count of hits over what it would be for independent symbols; at least 1."""
    centred = hit - hit.sum() / max(len(hit), 1)
    alone = float(np.square(centred).sum())
    return max(float(np.square(np.bincount(window, centred)).sum()) / alone, 1.0) if alone else 1.0


def _log_likelihood(hit: Array, chance: float | None = None) -> float:
    """Of independent hits with a given chance, or with the one that fits them best."""
    hits, misses = int(hit.sum()), int((~hit).sum())
    chance = hits / max(len(hit), 1) if chance is None else chance
    return (hits * math.log(chance) if hits else 0.0) + (misses * math.log(1 - chance) if misses else 0.0)
