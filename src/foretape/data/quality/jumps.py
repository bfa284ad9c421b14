"""Missed splits and 100× errors: jumps by a telling factor, and the runs of bars that they leave wrong."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.data.clock import DAY
from foretape.data.panel import Panel
from foretape.data.splits import listed_splits

SMALLEST_JUMP, SMALLEST_DECLARED_JUMP = 1.4, 1.08  # only a declared split can be told from a move at a small factor
USUAL_SPLITS = np.log([1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 35, 40, 50, 200, 250, 500])
UNIT_ERRORS = np.log([100, 1000, 10_000])
HALVING = np.log(1.9)
NEIGHBOURS = np.array([*range(-15, 0), *range(1, 16)])
HEAVY_VOLUME, FRENZY = 3, 10  # times the usual volume
LEAST_ACTIVITY = 0.6  # the share of nearby bars that trade and move; with less, a market is thin and leaps by itself
LONG_BAR = 5 * DAY  # from here on a bar holds nights, and so can hold a split
LONGEST_SPIKE = 5  # bars
JUMPS_AT_ONCE = 100_000


class Jump(NamedTuple):
    """A step in a symbol's price that looks like a change of scale."""

    row: int  # of the panel: the first bar on the new scale
    before: int  # the last bar on the old one
    step: float  # the log of the new scale over the old
    is_proved: bool  # by the split column, or by a way back; otherwise it may be a real move


class WrongRun(NamedTuple):
    first: int  # rows of the panel
    last: int
    kind: str
    factor: float  # the prices as written, over the right ones


class Evidence(NamedTuple):
    """What the bars say about each of a symbol's large moves. Factors are signed logs, and 0 where none fits."""

    factor: Array
    is_unit: Array
    is_listed: Array  # the factor is that of a split in the split column, nearby
    is_on_its_date: Array
    is_inside: Array  # the price travelled within the bar
    surge: Array  # the volume over the usual


def scale_jumps(panel: Panel) -> Iterator[Jump]:
    """Judged on the adjusted close, else the close, so that a split which is adjusted for is no jump."""
    is_priced = panel.column("price") > 0
    rows = None if is_priced.all() else np.flatnonzero(is_priced)
    panel = panel if rows is None else panel.take(rows)
    prices, listed = panel.column("price"), listed_splits(panel)
    with np.errstate(all="ignore"):
        ratios = prices[1:] / prices[:-1]
    ratios[panel.offsets[(panel.offsets > 0) & (panel.offsets < len(panel))] - 1] = 1
    smallest = SMALLEST_JUMP if listed is None else SMALLEST_DECLARED_JUMP
    large = np.flatnonzero(((ratios > smallest) | (ratios < 1 / smallest)) & (ratios > 0) & (ratios < np.inf)) + 1
    owners = np.searchsorted(panel.offsets, large, "right") - 1
    for owner, start in zip(*np.unique(owners, return_index=True), strict=True):
        span = slice(int(panel.offsets[owner]), int(panel.offsets[owner + 1]))
        at = large[start : np.searchsorted(owners, owner, "right")] - span.start
        steps, is_proved = _judged(panel, span, None if listed is None else listed[span], at)
        for jump in np.flatnonzero(steps).tolist():
            row = span.start + int(at[jump])
            ends = (row, row - 1) if rows is None else (int(rows[row]), int(rows[row - 1]))
            yield Jump(*ends, float(steps[jump]), bool(is_proved[jump]))


def wrong_runs(panel: Panel) -> Iterator[WrongRun]:
    """The bars that are on another scale than the rest, if every such jump is what it looks like."""
    for owner, group in groupby(scale_jumps(panel), lambda jump: np.searchsorted(panel.offsets, jump.row, "right")):
        jumps, span = list(group), slice(int(panel.offsets[owner - 1]), int(panel.offsets[owner]))
        priced = span.start + np.flatnonzero(panel.column("price")[span] > 0)
        firsts = [int(priced[0]), *(jump.row for jump in jumps)]
        lasts = [*(jump.before for jump in jumps), int(priced[-1])]
        steps = np.array([jump.step for jump in jumps])
        levels = np.round(np.concatenate([[0], steps.cumsum()]), 9)
        right = levels[-1]  # splits are adjusted backwards from today
        if np.isin(np.abs(steps), UNIT_ERRORS).all():
            # The right unit is that of most of the bars that traded: vendors fill idle days with stale, wrong quotes.
            traded = panel.columns["volume"][priced] > 0 if "volume" in panel.columns else np.zeros(len(priced))
            weights = np.add.reduceat(traded + 1e-9, np.searchsorted(priced, firsts))
            distinct, which = np.unique(levels, return_inverse=True)
            right = distinct[np.argmax(np.bincount(which, weights) + 1e-10 * (distinct == right))]
        for first, last, level in zip(firsts, lasts, (levels - right).tolist(), strict=True):
            if abs(level) > 0.01:
                kind = "100x" if np.isclose(abs(level), UNIT_ERRORS[0]) else "split"
                yield WrongRun(first, last, kind, float(f"{np.exp(np.clip(level, -700, 700)):.6g}"))


def _judged(panel: Panel, span: slice, listed: Array | None, at: Array) -> tuple[Array, Array]:
    """For each of one symbol's large moves: the change of scale that it seems to be, or 0, and whether it is proved."""
    columns = {name: values[span] for name, values in panel.columns.items()}
    prices, times = panel.column("price")[span], panel.time[span]
    # A count or a gauge leaps all the time. With nothing else to go by, so many leaps say it is no price.
    is_lone = not {"high", "volume"} & set(columns) and listed is None
    if is_lone and len(at) > 6 + len(prices) / 500:
        return np.zeros(len(at)), np.zeros(len(at), bool)
    overnight = times[at] // DAY > times[at - 1] // DAY if panel.clock.kind != "count" else not is_lone
    may_split = np.broadcast_to(overnight & (not is_lone or len(at) < 2 + len(times) / 1000), at.shape)
    if panel.clock.kind != "count" and np.median(np.diff(times)) >= LONG_BAR:
        columns.pop("open", None)
        columns.pop("high", None)
    parts = [slice(start, start + JUMPS_AT_ONCE) for start in range(0, len(at), JUMPS_AT_ONCE)]
    found = [_evidence(prices, columns, listed, at[part], may_split[part]) for part in parts]
    seen = Evidence(*map(np.concatenate, zip(*found, strict=True)))
    return _weighed(seen, at, np.log(prices[at] / prices[at - 1]), is_lone)


def _weighed(seen: Evidence, at: Array, moves: Array, is_lone: bool) -> tuple[Array, Array]:
    """A jump on heavy volume or inside a bar is real, unless it is declared, or is one end of a run that comes back."""
    is_proved, is_loud = seen.is_on_its_date.copy(), (seen.surge > HEAVY_VOLUME) | seen.is_inside
    steps = seen.factor * (is_proved | ~is_loud)
    is_paired = np.zeros(len(moves), bool)
    for jump in np.flatnonzero(seen.factor).tolist():
        # The way back from a wrong run may come with a real move on top, which hides its factor.
        factor = seen.factor[jump]
        slack = max(min(0.3, abs(factor) / 4), abs(factor) / 10)
        for other in (jump - 1, jump + 1):
            ends = [jump, other]
            if not 0 <= other < len(moves) or is_paired[ends].any() or abs(moves[other] + factor) >= slack:
                continue
            # A vendor that applies a split to the wrong bars scales their volume too.
            frenzy = FRENZY * (np.exp(abs(factor)) if seen.is_listed[jump] else 1)
            is_real = (seen.surge[ends] > frenzy).any() or seen.is_inside[ends].all()
            if (seen.is_unit[jump] or seen.is_listed[jump]) and not is_real:
                steps[ends] = factor, -factor
                is_proved[ends] = is_paired[ends] = True
            elif steps[jump] and not is_proved[ends].any():
                if is_loud[other] and abs(at[other] - at[jump]) > LONGEST_SPIKE:
                    continue  # such as a crash, and later a reverse split
                # Both ends share one fate. With a price alone, there and back is how a thin market moves.
                steps[ends] = (0, 0) if is_real or is_lone or seen.is_inside[other] else (factor, -factor)
                is_paired[ends] = True
    return steps, is_proved


def _evidence(
    prices: Array, columns: Mapping[str, Array], listed: Array | None, at: Array, may_split: Array
) -> Evidence:
    moves = np.log(prices[at] / prices[at - 1])
    sizes = np.abs(moves)
    around = np.clip(at[:, None] + NEIGHBOURS, 1, len(prices) - 1)
    exists = around == at[:, None] + NEIGHBOURS
    steps = np.abs(np.log(prices[around] / prices[around - 1]))
    # How far the price moves when it does move: stale prices and coarse ticks then raise no alarm.
    moved = exists & (steps > 0) & (np.abs(steps / sizes[:, None] - 1) > 0.3)
    noise = 1.5 * medians(steps, moved, 0.02)

    def nearest(known: Array, slack: Array) -> Array:
        closest = known[np.abs(sizes[:, None] - known).argmin(1)]
        return np.where(np.abs(sizes - closest) < slack, closest, 0)

    unit = nearest(UNIT_ERRORS, np.clip(3 * noise, 0.15, 0.5)) * (sizes > 8 * noise)
    declared, is_on_its_date = _declared(listed, at, sizes, noise)
    usual = nearest(USUAL_SPLITS, np.clip(2.5 * noise, 0.01, 0.04 + sizes / 15))
    is_liquid = (moved.sum(1) >= np.maximum(LEAST_ACTIVITY * exists.sum(1), 4)) & _trades_often(columns, around)
    is_wild = (steps > np.log(SMALLEST_JUMP)).mean(1) > 0.35
    # With a price alone, a fall by a third is too often real.
    is_telling = (sizes > 10 * noise) & ((sizes > HALVING) | bool({"low", "volume"} & set(columns)))
    usual *= may_split & is_liquid & is_telling & ~is_wild
    factor = np.sign(moves) * np.where(declared > 0, declared, np.where(unit > 0, unit, usual))
    surge = _volume_surge(columns, at, moves, around, exists)
    is_inside = _is_inside(columns, at, moves)
    return Evidence(factor, unit > 0, declared > 0, is_on_its_date, is_inside, surge)


def _declared(listed: Array | None, at: Array, sizes: Array, noise: Array) -> tuple[Array, Array]:
    """The size of the listed split that each jump fits, or 0, and whether it is on that split's date."""
    days = np.empty(0, np.int64) if listed is None else np.flatnonzero(np.abs(listed) > 0.05)[-200:]
    if listed is None or not len(days):
        return np.zeros(len(at)), np.zeros(len(at), bool)
    gaps, expected = np.abs(at[:, None] - days), np.abs(listed[days])
    misses = np.abs(sizes[:, None] - expected)
    on_the_day = (gaps <= 1) & (misses < expected / 3) & (sizes > 3 * noise)[:, None]
    elsewhere = (gaps <= 60) & (misses < np.minimum(expected / 5, 3 * noise[:, None])) & (sizes > 6 * noise)[:, None]
    fits = on_the_day | elsewhere
    return np.where(fits.any(1), expected[np.where(fits, misses, np.inf).argmin(1)], 0), on_the_day.any(1)


def _trades_often(columns: Mapping[str, Array], around: Array) -> Array:
    if "volume" not in columns or not (columns["volume"] > 0).any():
        return np.ones(len(around), bool)
    return np.asarray((columns["volume"][around] != 0).mean(1) >= LEAST_ACTIVITY)


def _is_inside(columns: Mapping[str, Array], at: Array, moves: Array) -> Array:
    """A split happens between bars, so a bar that covers a third of the jump shows the price moving."""
    if "close" not in columns:
        return np.zeros(len(at), bool)
    close = columns["close"][at]
    with np.errstate(all="ignore"):
        if "high" in columns and "low" in columns:
            high, low = columns["high"][at], columns["low"][at]
            holds_its_close = (close < high * SMALLEST_JUMP) & (close > low / SMALLEST_JUMP)
            return np.asarray(holds_its_close & (low > 0) & (np.log(high / low) > np.abs(moves) / 3))
        opens = columns.get("open", columns["close"])[at]
        return np.asarray((opens > 0) & (np.log(close / opens) / moves > 1 / 3))


def _volume_surge(columns: Mapping[str, Array], at: Array, moves: Array, around: Array, exists: Array) -> Array:
    """Each jump's volume over the usual. A split multiplies the shares traded, by its ratio at most, and for good."""
    if "volume" not in columns:
        return np.zeros(len(at))
    volumes = columns["volume"][around]
    before, after = (
        medians(volumes, (volumes > 0) & exists & side, np.nan) for side in (NEIGHBOURS < 0, NEIGHBOURS > 0)
    )
    usual = np.fmax(before, np.fmin(after, before * np.exp(-moves)))
    return np.asarray(columns["volume"][at] / usual)


def medians(values: Array, usable: Array, default: float) -> Array:
    """Of the usable values in each row."""
    counts = usable.sum(1)
    ordered = np.sort(np.where(usable, values, np.inf), axis=1)
    return np.where(counts > 0, ordered[np.arange(len(values)), np.maximum(counts - 1, 0) // 2], default)
