"""The target transform: how each series is put on a common scale, chosen from the training bars."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.data.calendar.calendar import Calendar
from foretape.data.panel import Panel
from foretape.inputs.anchors import REVERTING_SPAN, WALK_SPAN, AnchorTrial, trial_rows
from foretape.inputs.logs import is_positive, moves_in_points, transformed, zeros_stand_apart
from foretape.stats.seasons import bars_a_day
from foretape.stats.zeros import FEWEST_ZEROS
lazy from foretape.features.language.running import FormulaRun

FLOOR_SHARE = 0.05  # of the usual innovation
STALE_SHARE = 0.25  # of bars without a change
NEVER_DIRECTIONAL = ("volume", "range")
FEWEST_RETURNS_TO_A_BOUND = 5
UNBOUNDED = (-np.inf, np.inf)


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
    bounds: tuple[float, float] = UNBOUNDED  # values at which the training bars stopped time and again
    cycle: int = 0  # the period over which the size of its innovations may vary
    near_power: float | None = None  # of the growth over the first steps, which each symbol's own is held against

    @staticmethod
    def learn(
        name: str, panel: Panel, calendar: Calendar, horizon: int, *, relative: bool = False, hurdle: bool = False
    ) -> TargetTransform:
        """A `horizon` of 0 is for a series that is read and not forecast. A `relative` one takes logs if it can.

        With a `hurdle`, the chance of a zero is forecast by itself, so that zeros need not keep the rest out of logs.
        """
        raw = series_of(name, panel)
        known = raw[np.isfinite(raw)]
        if not len(known):
            raise InputError(f"{name} has no values in the training bars; choose another target.")
        is_size, rows = name in NEVER_DIRECTIONAL, trial_rows(panel)
        sample = panel.take(rows)
        log = is_positive(raw, panel, has_outages=is_size) or (hurdle and zeros_stand_apart(raw, panel))
        log = log and (relative or is_size or not moves_in_points(raw[rows], sample))
        zeros = int((known == 0).sum())
        if log and (strays := int((known < 0).sum()) + (0 if hurdle and zeros >= FEWEST_ZEROS else zeros)):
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
            name,
            log,
            bool(known.min() >= 0),
            periods,
            span,
            steady,
            floor,
            growth=np.arange(1, horizon + 1) ** power,
            bounds=_bounds(known) if horizon and not is_traded else UNBOUNDED,
            cycle=(bars_a_day(calendar) or min(periods, default=0)) if horizon else 0,
            near_power=trial.near_power(span) if horizon > 1 and not periods else None,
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

    def bounds_on(self, like: Panel) -> tuple[float, float]:
        """The narrowest of what the training bars showed and what a formula declares, such as RSI's 0 to 100."""
        low, high = max(self.bounds[0], 0 if self.never_negative else -np.inf), self.bounds[1]
        if not is_formula(self.name, like):
            return low, high
        declared = formula_run(self.name, like).outputs[0].series.quantity
        return max(low, declared.low), min(high, declared.high)


def _bounds(known: Array) -> tuple[float, float]:
    """An extreme is a bound if the series often comes back to it, as to a full house, and far more than to the value
    next to it.
    """

    def bound(values: Array) -> float:
        extreme = values.max()
        is_there, rest = values == extreme, values[values < extreme]
        returns = (is_there[1:] & ~is_there[:-1]).sum()
        is_bound = returns >= FEWEST_RETURNS_TO_A_BOUND and is_there.sum() > 2 * (rest == rest.max()).sum()
        return float(extreme) if is_bound else np.inf

    return -bound(-known), bound(known)
