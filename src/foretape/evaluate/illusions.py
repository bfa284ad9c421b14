"""Two ways in which a forecast looks better than it is: it copies its input, or its target is smoothed."""

from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from foretape.evaluate.comparisons import Comparison, beyond_drift, json_ready, percent
from foretape.evaluate.record import Record
from foretape.forecast.channels import is_formula

COPIES = ("the last value", "the last change")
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
    groups = record.course.groups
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


def on_raw_series(record: Record, model: int, target: str) -> Comparison | None:
    """A smoothed target's median as a forecast of the series beneath it, against no change in that series.

    Much of a moving average's future is bars that have already happened, so skill on it can be arithmetic alone.
    """
    panel, groups = record.truth.panel, record.course.groups
    if target == "return" or not is_formula(target, panel):
        return None
    from foretape.features.program import unsmoothed

    if (formula := unsmoothed(target)) is None:
        return None
    losses = np.zeros((2, len(groups.dates)))
    for cases in record.cases(model, target):
        raw = record.truth.yardstick(replace(cases.channel, name=formula))
        truth, calls = raw.ahead(cases.rows, groups.horizon), (cases.last + cases.median, raw.last[cases.rows, None])
        errors = np.stack([np.abs(truth - call) * raw.weight(cases.rows)[:, None] for call in calls])
        errors[:, np.isnan(errors).any(0)] = np.nan
        losses += [groups.by_date(cases.forecasts.origin, error) for error in errors]
    return Comparison.of(groups, "error", losses[0], {f"no change in {formula}": losses[1]})
