"""Ways in which a forecast looks better than it is: it copies its input, or its target is partly known already."""

from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from foretape.backtest.comparisons import Comparison, beyond_drift, json_ready, percent
from foretape.backtest.record import Record
from foretape.inputs.logs import transformed
from foretape.inputs.transform import is_formula
lazy from foretape.backtest.random_walks import random_walk_outcomes, return_hint
lazy from foretape.features.language.program import unsmoothed

COPIES = ("the last value", "the last change")
RANDOM_WALKS = ("it would on a random walk", "it would on a random walk with drift")
NEAR = 0.5  # a forecast copies when it is this much nearer to the copy than the truth is


@final
@dataclass(frozen=True)
class LaggedCopy:
    """Whether the one-step forecast is only its input, one bar late: near a copy, and no better than the best one."""

    is_copy: bool
    nearest: str
    distance: float  # from the nearest copy, as a share of that copy's error
    gain: Comparison

    def summary(self) -> dict[str, Any]:
        found = {"is_copy": self.is_copy, "nearest": self.nearest, "distance": json_ready(self.distance)}
        return found | {"gain": self.gain.summary()}

    def __str__(self) -> str:
        if self.is_copy:
            return f"yes. One step ahead it repeats {self.nearest}, so it only seems to track the series"
        if self.gain.verdict == "edge":
            return f"no. One step ahead it has {percent(self.gain.gain)} less error than {self.gain.against}"
        return f"no. One step ahead it departs from {self.nearest}, though to no clear gain"


def lagged_copy(record: Record, model: int, target: str) -> LaggedCopy:
    groups = record.spec.groups
    losses, distances = np.zeros((3, len(groups.dates))), np.zeros(2)
    for cases in record.cases(model, target, slice(1)):
        copies = 0, np.nan_to_num(cases.yardstick.change[cases.rows, None])
        errors = [np.abs(cases.moved - call) * cases.weight for call in (cases.median, *copies)]
        losses += [groups.by_date(cases.forecasts.origin, error) for error in errors]
        distances += [
            np.nansum((np.abs(cases.median - copy) * cases.weight)[np.isfinite(errors[0])]) for copy in copies
        ]
    gain = Comparison.of(groups.one_step(), "error", losses[0], dict(zip(COPIES, losses[1:], strict=True)))
    gain = beyond_drift(gain, record, model, target, one_step=True)
    with np.errstate(all="ignore"):
        distances = np.where(losses[1:].any(1), distances / losses[1:].sum(1), 0)
    nearest = int(distances.argmin())
    is_copy = bool(distances[nearest] < NEAR and gain.verdict != "edge")
    return LaggedCopy(is_copy, COPIES[nearest], float(distances[nearest]), gain)


def on_random_walk(record: Record, model: int, target: str) -> Comparison | None:
    """A formula target's median, against the same median's error had the price been a random walk from each origin."""
    panel, groups = record.truth.panel, record.spec.groups
    if not is_formula_target(record, target):
        return None
    origins = np.concatenate([cases.rows for cases in record.cases(model, target)])
    if (outcomes := random_walk_outcomes(target, panel, origins, groups.horizon)) is None:
        return None
    losses = np.zeros((1 + len(outcomes.walks), len(groups.dates)))
    for cases in record.cases(model, target):
        found, at = outcomes.find(cases.rows)
        median, weight = (cases.last + cases.median)[found], cases.weight[found]
        errors = np.stack(
            [
                np.abs(transformed(paths, cases.transform.log) - median).mean(0) * weight
                for paths in (outcomes.truth[None, at], *outcomes.walks[:, :, at])
            ]
        )
        errors[:, np.isnan(errors).any(0)] = np.nan
        losses += [groups.by_date(cases.forecasts.origin[found], error) for error in errors]
    return Comparison.of(groups, "error", losses[0], dict(zip(RANDOM_WALKS, losses[1:], strict=False)))


def is_formula_target(record: Record, target: str) -> bool:
    return target != "return" and not record.aggregate_of(target) and is_formula(target, record.truth.panel)


def hint_for(record: Record, target: str) -> str | None:
    if aggregate := record.aggregate_of(target):
        caveat = ", and says nothing of direction" * (aggregate.series == "price")
        if is_formula(aggregate.series, record.truth.panel):
            caveat = "; a formula's own arithmetic can give it an edge"
        return f"That is for {aggregate.words} up to each step{caveat}."
    if not is_formula_target(record, target):
        return None
    return return_hint(target, record.truth.panel)


def on_raw_series(record: Record, model: int, target: str) -> Comparison | None:
    """A smoothed target's median as a forecast of the series beneath it, against no change in that series.

    Much of a moving average's future is bars that have already happened, so skill on it can be arithmetic alone.
    """
    groups = record.spec.groups
    if not is_formula_target(record, target):
        return None
    if (formula := unsmoothed(target)) is None:
        return None
    losses = np.zeros((2, len(groups.dates)))
    for cases in record.cases(model, target):
        raw = record.truth.yardstick(replace(cases.transform, name=formula))
        truth, calls = raw.ahead(cases.rows, groups.horizon), (cases.last + cases.median, raw.last[cases.rows, None])
        errors = np.stack([np.abs(truth - call) * raw.weight(cases.rows)[:, None] for call in calls])
        errors[:, np.isnan(errors).any(0)] = np.nan
        losses += [groups.by_date(cases.forecasts.origin, error) for error in errors]
    return Comparison.of(groups, "error", losses[0], {f"no change in {formula}": losses[1]})
