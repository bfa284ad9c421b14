"""What is wrong with bars. Faults are reported, and never repaired."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import note
from foretape.core.threads import thread_map
from foretape.data.clock import DAY
from foretape.data.panel import Panel
from foretape.data.quality.jumps import wrong_runs

SERIOUS = {"split": "likely unadjusted split", "100x": "likely 100× error", "high_below_low": "high below its low"}
STALE_BARS, STALE_INTRADAY_BARS = 5, 60
HOLE_BARS, HOLE_DAYS = 5, 10
ROUNDING = 1e-6


class Runs(NamedTuple):
    kind: str
    first: Array  # rows of the panel
    last: Array
    factor: Array | float = np.nan


def find_faults(panel: Panel, *, serious_only: bool = False) -> pd.DataFrame:
    """The faults table: `symbol, start, end, kind, factor, bars, serious`."""
    searches = (_jumps, _bounds) if serious_only else (_jumps, _bounds, _outside, _stale, _volume, _holes)
    found = [runs for part in thread_map(lambda search: list(search(panel)), searches) for runs in part]
    found.append(Runs("", np.empty(0, np.int64), np.empty(0, np.int64)))
    first, last = (np.concatenate([runs[position] for runs in found]) for position in (1, 2))
    order = np.argsort(first, kind="stable")
    first, last = first[order], last[order]
    which = np.repeat(np.arange(len(found)), [len(runs.first) for runs in found])[order]
    faults = {
        "symbol": panel.symbol_names(np.searchsorted(panel.offsets, first, "right") - 1),
        "start": panel.clock.stamps(panel.time[first]),
        "end": panel.clock.stamps(panel.time[last]),
        "kind": pd.array([runs.kind for runs in found], dtype="str").take(which),
        "factor": np.concatenate([np.broadcast_to(runs.factor, runs.first.shape) for runs in found])[order],
        "bars": last - first + 1,
        "serious": np.array([runs.kind in SERIOUS for runs in found])[which],
    }
    return pd.DataFrame(faults)


def mention_serious_faults(panel: Panel) -> None:
    """One note, for a command that goes on to use the bars."""
    faults = find_faults(panel, serious_only=True)
    if len(faults):
        symbol, kind, end = faults["symbol"].iloc[0], faults["kind"].iloc[0], faults["end"].iloc[0]
        more = f", one of {len(faults):,} serious faults" if len(faults) > 1 else ""
        when = panel.clock.text(panel.clock.instant(end))
        note(f"{symbol} has a {SERIOUS[kind]} up to {when}{more}. Nothing was repaired; see foretape check.")


def _runs(kind: str, flags: Array, panel: Panel, shortest: int = 1) -> Runs:
    """Unbroken runs of flagged rows, within each symbol."""
    rows = np.flatnonzero(flags)
    is_first = (np.diff(rows, prepend=-2) > 1) | np.isin(rows, panel.offsets)
    first, last = rows[is_first], rows[np.roll(is_first, -1)]
    is_long = last - first + 1 >= shortest
    return Runs(kind, first[is_long], last[is_long])


def _jumps(panel: Panel) -> Iterator[Runs]:
    if {"close", "adj_close"} & set(panel.columns) and (found := list(wrong_runs(panel))):
        first, last, kinds, factors = map(np.array, zip(*found, strict=True))
        for kind in ("split", "100x"):
            yield Runs(kind, first[kinds == kind], last[kinds == kind], factors[kinds == kind])


def _bounds(panel: Panel) -> Iterator[Runs]:
    if {"high", "low"} <= set(panel.columns):
        yield _runs("high_below_low", panel.columns["high"] < panel.columns["low"], panel)


def _outside(panel: Panel) -> Iterator[Runs]:
    columns = panel.columns
    if {"high", "low", "close"} <= set(columns):
        high, low, close, opening = (columns.get(name, columns["close"]) for name in ("high", "low", "close", "open"))
        flags = (close > high) | (close < low) | (opening > high) | (opening < low)
        rows = np.flatnonzero(flags)
        beyond = np.fmax(
            np.fmax(close[rows], opening[rows]) - high[rows], low[rows] - np.fmin(close[rows], opening[rows])
        )
        flags[rows] = (beyond > ROUNDING * np.abs(high[rows])) & (high[rows] >= low[rows])
        yield _runs("outside_range", flags, panel)
    if "close" in columns and (flags := columns["close"] <= 0).any():
        # Only strays: a spread or a rate may well live below zero.
        share = np.bincount(panel.symbol_index, flags, len(panel.symbols)) / np.maximum(panel.lengths, 1)
        yield _runs("not_positive", flags & (share < 0.02)[panel.symbol_index], panel)


def _stale(panel: Panel) -> Iterator[Runs]:
    """Bars that repeat the last close, and have no range."""
    if "close" in (columns := panel.columns):
        flags = np.concatenate([[False], columns["close"][1:] == columns["close"][:-1]])
        flags[panel.offsets[:-1][panel.lengths > 0]] = False
        if "high" in columns and "low" in columns:
            flags &= ~(columns["high"] > columns["low"])
        yield _runs("stale", flags, panel, STALE_INTRADAY_BARS if panel.clock.kind == "time" else STALE_BARS)


def _volume(panel: Panel) -> Iterator[Runs]:
    if "volume" in panel.columns and not (traded := panel.columns["volume"] > 0).all():
        # A symbol that never has any, such as a currency pair, has no volume to be wrong.
        has_volume = (np.bincount(panel.symbol_index, traded, len(panel.symbols)) > 0)[panel.symbol_index]
        yield _runs("zero_volume", (panel.columns["volume"] <= 0) & has_volume, panel)
        yield _runs("missing_volume", np.isnan(panel.columns["volume"]) & has_volume, panel)


def _holes(panel: Panel) -> Iterator[Runs]:
    """From the bar before a hole to the bar after it. Nights, weekends and a week's holiday are not holes."""
    gaps = np.diff(panel.time)
    gaps[panel.offsets[(panel.offsets > 0) & (panel.offsets < len(panel))] - 1] = 0
    least = {"count": HOLE_BARS, "date": (HOLE_DAYS + 1) * DAY, "time": 5 * DAY}[panel.clock.kind]
    rows = np.flatnonzero(gaps > least)
    owners = np.searchsorted(panel.offsets, rows, "right") - 1
    usual = np.zeros(len(panel.symbols))
    for owner in np.unique(owners).tolist():
        usual[owner] = np.median(gaps[panel.offsets[owner] : panel.offsets[owner + 1] - 1])
    rows = rows[gaps[rows] > HOLE_BARS * usual[owners]]
    yield Runs("hole", rows, rows + 1)
