"""The band's coverage for each symbol and hour of the day, since an average can be right while every part is wrong."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from foretape.backtest.metrics import ROUNDING
from foretape.backtest.record import Record
from foretape.core.arrays import Array
from foretape.core.errors import some_of
from foretape.data.clock import DAY, HOUR

TOLERATED_SHARE = 0.4  # of the misses that a band should have: 72% to 88% will do for the 80% band
FALSE_ALARMS = 0.05  # for all the symbols together, and for all the hours
MOST_BLOCKS, BLOCK_OVERLAPS = 40, 4  # stretches of the test, whose scatter gives the error
FEWEST_FREEDOMS = 5
STEPS_A_TRIAL = 4  # a walk's band that misses goes on missing for about a quarter of the horizon's origins
HOURS = tuple(f"{hour:02d}:00" for hour in range(24))


class Miscoverage(NamedTuple):
    """A symbol or an hour whose outcomes fall inside the band far more or less often than they should."""

    by: str
    group: str
    coverage: float


def coverage_table(record: Record, model: int, target: str) -> pd.DataFrame:
    """`by, group, coverage, cases, far_off`: a row for each symbol and, for intraday bars, each outcome's hour."""
    groups, levels, panel = record.spec.groups, record.spec.levels, record.truth.panel
    names = {"symbol": panel.symbols} | ({"hour": HOURS} if panel.clock.kind == "time" else {})
    blocks = int(np.clip(len(groups.dates) // (BLOCK_OVERLAPS * groups.overlap), 1, MOST_BLOCKS))
    counts = {by: np.zeros((3, len(each) * blocks)) for by, each in names.items()}
    for cases in record.cases(model, target):
        moved, made = cases.moved, cases.forecasts
        lower, upper = (cases.change[..., position] for position in levels.positions(levels.band))
        margin, slack = np.minimum(moved - lower, upper - moved), ROUNDING * np.abs(moved)
        # An outcome on the edge, as a closed day's zero is, is covered, but does not show that the band is too wide.
        flags = np.isfinite(margin), margin >= -slack, margin > slack
        block = groups.date_of(made.origin) * blocks // len(groups.dates)
        for flag, by_symbol in zip(flags, counts["symbol"], strict=True):
            by_symbol += np.bincount(made.symbol * blocks + block, flag.sum(1), len(by_symbol))
        if "hour" in counts:
            hour = panel.clock.local(made.times.ravel()).reshape(made.times.shape) % DAY // HOUR
            for flag, by_hour in zip(flags, counts["hour"], strict=True):
                by_hour += np.bincount((hour * blocks + block[:, None])[flag], minlength=len(by_hour))
    cases_a_trial = {"symbol": groups.horizon * max(groups.horizon / STEPS_A_TRIAL, 1), "hour": groups.horizon}
    tables = []
    for by, each in names.items():
        table = _judged(each, counts[by].reshape(3, -1, blocks), levels.band[1] - levels.band[0], cases_a_trial[by])
        if by == "symbol" or len(table) > 1:
            tables.append(table.assign(by=by))
    return pd.concat(tables, ignore_index=True)[["by", "group", "coverage", "cases", "far_off"]]


def _judged(names: Sequence[str], counts: Array, nominal: float, cases_a_trial: float) -> pd.DataFrame:
    """Far off is beyond both the tolerance and chance. `counts` is shaped (kind of count, group, block)."""
    used = np.flatnonzero(counts[0].any(1))
    cases, covered, inside = counts[:, used]
    total, blocks = cases.sum(1), np.count_nonzero(cases, 1)
    coverage = covered.sum(1) / total
    scatter = np.square(covered - coverage[:, None] * cases).sum(1) / total**2 * blocks / (blocks - 1).clip(1)
    error = np.sqrt(np.maximum(scatter, nominal * (1 - nominal) * cases_a_trial / total))
    chance = error * stdtrit((2 * blocks).clip(FEWEST_FREEDOMS), 1 - FALSE_ALARMS / 2 / max(len(used), 1))
    gap = np.maximum(nominal - coverage, inside.sum(1) / total - nominal)
    far_off = gap > np.maximum(chance, TOLERATED_SHARE * (1 - nominal))
    group = [names[at] for at in used.tolist()]
    return pd.DataFrame({"group": group, "coverage": coverage, "cases": total.astype(np.int64), "far_off": far_off})


def miscovered(table: pd.DataFrame) -> tuple[Miscoverage, ...]:
    """The rows that are far off, with the least covered first."""
    rows = table[table["far_off"]].sort_values("coverage", kind="stable")
    return tuple(Miscoverage(*row) for row in rows[list(Miscoverage._fields)].itertuples(index=False))


def coverage_sentence(found: Sequence[Miscoverage], nominal: float) -> str:
    """Names the worst of each side, and counts the rest; empty if none is far off."""
    narrow = [each for each in found if each.coverage < nominal]
    wide = [each for each in reversed(found) if each.coverage > nominal]
    parts = [
        f"too {word} {'at' if by == 'hour' else 'for'} {some_of(named)}"
        for word, side in (("narrow", narrow), ("wide", wide))
        for by in ("symbol", "hour")
        if (named := [f"{each.group} (covers {each.coverage:.0%})" for each in side if each.by == by])
    ]
    return f"Its {100 * nominal:.4g}% band is far off: {'; '.join(parts)}." if parts else ""
