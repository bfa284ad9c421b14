"""A model against a benchmark: the gain, its interval, and the verdict that follows."""

import math
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from foretape.backtest.metrics import Groups
from foretape.backtest.record import Record
from foretape.core.arrays import Array
from foretape.stats.bootstrap import Interval, Outcome, fewest_dates

OWN_DRIFT = "its own average call"


@final
@dataclass(frozen=True)
class Comparison:
    """`gain` is the share of the benchmark's loss that the model saves; `low` and `high` bound its 95% interval."""

    verdict: Outcome
    gain: float
    low: float
    high: float
    against: str
    measure: str
    caveat: str | None = None  # what the interval alone does not say

    @staticmethod
    def of(groups: Groups, measure: str, loss: Array, benchmarks: dict[str, Array]) -> Comparison:
        """Against the best of the benchmarks, from losses by date. An edge must hold against each of them."""
        ranked = sorted(benchmarks, key=lambda name: benchmarks[name].sum())
        gains: dict[str, Interval] = {name: groups.gain(loss, benchmarks[name]) for name in ranked}
        against = next((name for name in ranked if gains[name].outcome != "edge"), ranked[0])
        found = Comparison(gains[against].outcome, *gains[against], against, measure)
        if math.isnan(found.gain):
            return replace(found, caveat=f"{against} made no error to improve on")
        if not gains[against].bounded:
            return replace(found, caveat=f"an interval needs {fewest_dates(groups.overlap)} dates in the test")
        return found

    def summary(self) -> dict[str, Any]:
        return {name: json_ready(value) for name, value in vars(self).items()}

    def __str__(self) -> str:
        if math.isnan(self.gain):
            return f"nothing to be judged on, as {self.caveat}"
        if self.gain == self.low == self.high == 0:
            return f"the same {self.measure} as {self.against}"
        size = f"{percent(abs(self.gain))} {'less' if self.gain >= 0 else 'more'} {self.measure} than {self.against}"
        if self.gain == 0:
            size = f"almost the same {self.measure} as {self.against}"
        if math.isfinite(self.low):
            size += f" (95% interval of the gain: {percent(self.low)} to {percent(self.high)})"
        return f"{size}; {self.caveat}" if self.caveat else size


def percent(share: float) -> str:
    return f"{share:.{1 if abs(share) >= 0.01 or not share else 2 if abs(share) >= 0.0001 else 3}%}"


def json_ready(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def beyond_drift(found: Comparison, record: Record, model: int, target: str, *, one_step: bool = False) -> Comparison:
    """An edge on direction stands only if the calls also beat their own average: drift alone is no edge.

    Past drift does not settle this, since a model that pools symbols can measure a drift better than it does.
    """
    if found.verdict != "edge":
        return found
    groups = record.spec.groups.one_step() if one_step else record.spec.groups
    steps = 1 if one_step else groups.horizon
    totals, counts = np.zeros((2, groups.symbols, steps))
    for cases in record.cases(model, target, slice(steps)):
        np.add.at(totals, cases.forecasts.symbol, np.nan_to_num(cases.median * cases.weight))
        np.add.at(counts, cases.forecasts.symbol, np.isfinite(cases.median * cases.weight))
    losses = np.zeros((2, len(groups.dates)))
    for cases in record.cases(model, target, slice(steps)):
        calls = cases.median * cases.weight, (totals / counts.clip(1))[cases.forecasts.symbol]
        losses += [groups.by_date(cases.forecasts.origin, np.abs(cases.moved * cases.weight - call)) for call in calls]
    timing = Comparison.of(groups, found.measure, losses[0], {OWN_DRIFT: losses[1]})
    caveat = f"its gain of {percent(found.gain)} over {found.against} is drift alone"
    return found if timing.verdict == "edge" else replace(timing, verdict="no edge", caveat=caveat)
