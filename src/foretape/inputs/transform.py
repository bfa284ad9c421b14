"""The target transform: how each series is put on a common scale, chosen from the training bars."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.inputs.anchors import REVERTING_SPAN, WALK_SPAN, AnchorTrial, trial_rows
from foretape.inputs.logs import is_positive, moves_in_points, transformed
lazy from foretape.features.language.running import FormulaRun

FLOOR_SHARE = 0.05  # of the usual innovation
STALE_SHARE = 0.25  # of bars without a change
NEVER_DIRECTIONAL = ("volume", "range")


def is_formula(name: str, panel: Panel) -> bool:
    return name not in ("price", "range", "volume") and name not in panel.columns


def formula_run(formula: str, like: Panel) -> FormulaRun:
    run = FormulaRun([formula], like)
    if len(run.names) != 1:
        raise InputError(f"The target {formula} has several outputs ({', '.join(run.names)}); name one of them.")
    return run


def series_of(name: str, panel: Panel) -> Array:
    """A series in its own units: a column, `price`, `range`, which is ln(high/low), or a formula."""
    if name == "range" and name not in panel.columns:
        with np.errstate(all="ignore"):
            return np.asarray(np.log(panel.column("high") / panel.column("low")))
    return formula_run(name, panel).values(panel)[:, 0] if is_formula(name, panel) else panel.column(name)


@final
@dataclass(frozen=True, eq=False)
class TargetTransform:
    """One series that a model reads. It is forecast as (value − anchor) / (trailing innovation × growth).

    The anchor is the season of the given `periods`, if any, plus an exponential mean of the rest. That mean's `span`
    is 1, the last value, for a series that wanders like a price.
    """

    name: str
    log: bool
    never_negative: bool
    periods: tuple[int, ...]
    span: int
    steady: bool  # whether its scale is the long-run one, or follows the present volatility
    floor: float  # the least innovation; relative to the level, unless under logs
    growth: Array  # of the anchor's error, for each step

    @staticmethod
    def learn(name: str, panel: Panel, calendar: Calendar, horizon: int, *, relative: bool = False) -> TargetTransform:
        """A `horizon` of 0 is for a series that is read and not forecast. A `relative` one takes logs if it can."""
        raw = series_of(name, panel)
        known = raw[np.isfinite(raw)]
        if not len(known):
            raise InputError(f"{name} has no values in the training bars; choose another target.")
        is_size, rows = name in NEVER_DIRECTIONAL, trial_rows(panel)
        sample = panel.take(rows)
        log = is_positive(raw, panel, has_outages=is_size)
        log = log and (relative or is_size or not moves_in_points(raw[rows], sample))
        if log and (strays := int((known <= 0).sum())):
            note(f"{name} is modelled in logs, so its {strays:,} zero or negative values count as missing.")
        values = transformed(raw[rows], log)
        trial = AnchorTrial(sample, values, log, calendar, horizon)
        is_traded = name == "price" and {"high", "low"} <= panel.columns.keys()
        span = WALK_SPAN if is_traded or (not is_size and trial.wanders()) else REVERTING_SPAN
        periods, span, error, power = (trial.seasonal(span) if horizon else None) or trial.plain(span)
        floor = max(FLOOR_SHARE * error / (10 if periods else 1), 1e-9)
        # A price's moves scale with its volatility. The effects on a volume do not, and a stale price has none.
        steady = log and (span != WALK_SPAN or bool(periods) or float(np.mean(np.diff(values) == 0)) > STALE_SHARE)
        return TargetTransform(
            name, log, bool(known.min() >= 0), periods, span, steady, floor, np.arange(1, horizon + 1) ** power
        )

    @property
    def is_walk(self) -> bool:
        return self.span == WALK_SPAN and not self.periods

    @property
    def may_break(self) -> bool:
        """A walk or a season follows a new level by itself, and volume and range come back even from a crisis."""
        return self.span != WALK_SPAN and not self.periods and self.name not in NEVER_DIRECTIONAL

    @property
    def wanders(self) -> bool:
        """Whether its centre may be a call on direction, which other symbols' same-date bars must not inform."""
        return self.name not in NEVER_DIRECTIONAL

    def values(self, panel: Panel) -> Array:
        return transformed(series_of(self.name, panel), self.log)

    def in_own_units(self, values: Array) -> Array:
        return np.asarray(np.exp(values) if self.log else np.maximum(values, 0) if self.never_negative else values)
