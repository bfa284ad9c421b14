"""Missed splits and 100× errors: jumps by a telling factor, and the runs of bars that they leave wrong."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.data.clock import DAY
from foretape.data.panel import Panel
from foretape.data.readers.names import role_of

SMALLEST_JUMP = 1.08
USUAL_SPLITS = np.log([1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 35, 40, 50, 200, 250, 500])
UNIT_ERRORS = np.log([100, 1000, 10_000])
NEIGHBOURS = np.array([*range(-15, 0), *range(1, 16)])
JUMPS_AT_ONCE = 100_000


class WrongRun(NamedTuple):
    first: int  # rows of the panel
    last: int
    kind: str
    factor: float  # the prices as written, over the right ones


def wrong_runs(panel: Panel) -> Iterator[WrongRun]:
    """Judged on the adjusted close, else the close, so that a split which is adjusted for is no fault."""
    prices = panel.column("price")
    rows = None
    if not (prices > 0).all():
        rows = np.flatnonzero(prices > 0)
        panel = panel.take(rows)
        prices = panel.column("price")
    with np.errstate(all="ignore"):
        ratios = prices[1:] / prices[:-1]
    ratios[panel.offsets[(panel.offsets > 0) & (panel.offsets < len(panel))] - 1] = 1
    # Only a declared split can be told from an ordinary move at a small factor.
    declared = next((values for name, values in panel.columns.items() if role_of(name) == "split"), None)
    smallest = 1.4 if declared is None else SMALLEST_JUMP
    jumps = np.flatnonzero(((ratios > smallest) | (ratios < 1 / smallest)) & (ratios > 0) & (ratios < np.inf)) + 1
    owners = np.searchsorted(panel.offsets, jumps, "right") - 1
    for owner, start in zip(*np.unique(owners, return_index=True), strict=True):
        span = slice(int(panel.offsets[owner]), int(panel.offsets[owner + 1]))
        columns = {name: values[span] for name, values in panel.columns.items()}
        splits = None if declared is None else declared[span]
        at = jumps[start : np.searchsorted(owners, owner, "right")] - span.start
        # A count or a gauge leaps all the time. With nothing else to go by, so many leaps say it is no price.
        is_lone = not {"high", "volume"} & set(columns) and splits is None
        if is_lone and len(at) > 6 + len(prices[span]) / 500:
            continue
        times = panel.time[span]
        overnight = times[at] // DAY > times[at - 1] // DAY if panel.clock.kind != "count" else not is_lone
        may_split = np.broadcast_to(overnight & (not is_lone or len(at) < 2 + len(times) / 1000), at.shape)
        for first, last, kind, factor in _runs(prices[span], columns, splits, at, may_split):
            ends = (span.start + first, span.start + last)
            yield WrongRun(*(ends if rows is None else (int(rows[ends[0]]), int(rows[ends[1]]))), kind, factor)


def _runs(
    prices: Array, columns: dict[str, Array], splits: Array | None, at: Array, may_split: Array
) -> Iterator[WrongRun]:
    parts = [slice(start, start + JUMPS_AT_ONCE) for start in range(0, len(at), JUMPS_AT_ONCE)]
    factors = np.concatenate([_factors(prices, columns, splits, at[part], may_split[part]) for part in parts])
    moves = np.log(prices[at] / prices[at - 1])
    for jump in np.flatnonzero(factors).tolist():
        # The way back from a wrong run may come with a real move on top, which hides its factor.
        size = abs(factors[jump])
        slack = max(min(0.3, size / 4), size / 10)
        for other in (jump - 1, jump + 1):
            if 0 <= other < len(at) and abs(moves[other] + factors[jump]) < slack:
                factors[other] = -factors[jump]
    at, factors = at[factors != 0], factors[factors != 0]
    if not len(at):
        return
    edges, levels = np.concatenate([[0], at, [len(prices)]]), np.round(np.concatenate([[0], factors.cumsum()]), 9)
    right = levels[-1]  # splits are adjusted backwards from today
    if np.isin(np.abs(factors), UNIT_ERRORS).all():
        # The right unit is that of most of the bars that traded: vendors fill idle days with stale, wrong quotes.
        traded = columns["volume"] > 0 if "volume" in columns else np.zeros(len(prices))
        weights = np.add.reduceat(traded + 1e-9, edges[:-1])
        distinct, which = np.unique(levels, return_inverse=True)
        right = distinct[np.argmax(np.bincount(which, weights) + 1e-10 * (distinct == right))]
    for first, stop, level in zip(edges[:-1].tolist(), edges[1:].tolist(), (levels - right).tolist(), strict=True):
        if abs(level) > 0.01:
            kind = "100x" if np.isclose(abs(level), UNIT_ERRORS[0]) else "split"
            yield WrongRun(first, stop - 1, kind, float(f"{np.exp(np.clip(level, -700, 700)):.6g}"))


def _factors(prices: Array, columns: dict[str, Array], splits: Array | None, at: Array, may_split: Array) -> Array:
    """For each jump, the signed log of the factor that explains it; 0 for a real move."""
    moves = np.log(prices[at] / prices[at - 1])
    sizes = np.abs(moves)
    around = np.clip(at[:, None] + NEIGHBOURS, 1, len(prices) - 1)
    steps = np.abs(np.log(prices[around] / prices[around - 1]))
    # How far the price moves when it does move: stale prices and coarse ticks then raise no alarm.
    moved = (around == at[:, None] + NEIGHBOURS) & (steps > 0) & (np.abs(steps / sizes[:, None] - 1) > 0.3)
    noise = 1.5 * _medians(steps, moved, 0.02)
    is_wild = (steps > np.log(1.4)).mean(1) > 0.35

    def nearest(known: Array, slack: Array) -> Array:
        closest = known[np.abs(sizes[:, None] - known).argmin(1)]
        return np.where(np.abs(sizes - closest) < slack, closest, 0)

    factors = nearest(UNIT_ERRORS, np.clip(3 * noise, 0.15, 0.5)) * (sizes > 8 * noise)
    if splits is not None and (days := np.flatnonzero((splits > 0) & (np.abs(splits - 1) > 0.05))).size:
        gaps = np.abs(at[:, None] - days[-200:])
        expected = np.abs(np.log(splits[days[-200:]]))
        misses = np.abs(sizes[:, None] - expected)
        on_the_day = (gaps <= 1) & (misses < expected / 3) & (sizes > 3 * noise)[:, None]
        elsewhere = (
            (gaps <= 60) & (misses < np.minimum(expected / 5, 3 * noise[:, None])) & (sizes > 6 * noise)[:, None]
        )
        fits = on_the_day | elsewhere
        factors = np.where(fits.any(1), expected[np.where(fits, misses, np.inf).argmin(1)], factors)
    usual = nearest(USUAL_SPLITS, np.clip(2.5 * noise, 0.01, 0.04 + sizes / 15))
    is_split = (sizes > 10 * noise) & (moved.sum(1) >= 4) & ~is_wild & _is_quiet(columns, at, moves, around)
    return np.asarray(np.sign(moves) * np.where(factors > 0, factors, usual * (is_split & may_split)))


def _is_quiet(columns: dict[str, Array], at: Array, moves: Array, around: Array) -> Array:
    """A split is an ordinary day at a new scale. News comes with a wide range, or a burst of volume."""
    sizes = np.abs(moves)
    has_range, has_volume = "high" in columns and "low" in columns, "volume" in columns
    # With a price alone, a half or a double is too often real.
    quiet = np.ones(len(at), bool) if has_range or has_volume else sizes > np.log(1.9)
    with np.errstate(all="ignore"):
        if has_range:
            quiet &= ~(np.log(columns["high"][at] / columns["low"][at]) > sizes / 3)
        if has_volume:
            volumes = columns["volume"][around]
            before, after = (
                _medians(volumes, (volumes > 0) & side, np.nan) for side in (NEIGHBOURS < 0, NEIGHBOURS > 0)
            )
            usual = np.fmax(before * np.exp(-moves).clip(1), after)
            quiet &= ~(columns["volume"][at] > np.where(sizes < np.log(1.9), 1.5, 3) * usual) | (sizes > np.log(7))
    return quiet


def _medians(values: Array, usable: Array, default: float) -> Array:
    counts = usable.sum(1)
    ordered = np.sort(np.where(usable, values, np.inf), axis=1)
    return np.where(counts > 0, ordered[np.arange(len(values)), np.maximum(counts - 1, 0) // 2], default)
