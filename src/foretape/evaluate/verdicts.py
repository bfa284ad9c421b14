"""The verdicts: is the series predictable, is the band's width, and was the model worth more than a baseline?"""

import math
from dataclasses import dataclass, replace
from typing import Any, final

from foretape.core.bootstrap import Outcome
from foretape.evaluate.comparisons import Comparison, beyond_drift
from foretape.evaluate.illusions import LaggedCopy, lagged_copy, on_raw_series
from foretape.evaluate.record import Record
from foretape.evaluate.tallies import ABSOLUTE, DRIFTING, PINBALL, STILL, WIDTH
from foretape.forecast.baselines import GARCH, HAR, Linear, Naive, Seasonal
from foretape.forecast.model import Model

SIMPLE: tuple[type[Model], ...] = (Naive, Seasonal)
FITTED: tuple[type[Model], ...] = (Linear, HAR, GARCH)


@final
@dataclass(frozen=True)
class Verdict:
    """All that a backtest concludes about one model on one target. Printing it gives the sentences."""

    target: str
    model: str
    on_direction: bool  # whether the target is a walk, so that the headline judges the median alone
    headline: Comparison
    band: Comparison | None  # for a walk
    baseline: Comparison
    raw: Comparison | None  # for a smoothed formula
    lagged_copy: LaggedCopy

    @property
    def verdict(self) -> Outcome:
        return self.headline.verdict

    @property
    def sentence(self) -> str:
        on = " on direction" * self.on_direction
        raw = f" On the raw series: {self.raw.verdict}, with {self.raw}." if self.raw else ""
        return f"{self.target}: {self.verdict}{on}. {self.model} has {self.headline}.{raw}"

    @property
    def details(self) -> list[str]:
        """The sentences that stand beside the headline."""
        others = {
            "The band's width": self.band,
            "Against fitted baselines": self.baseline,
        }
        lines = [f"{title}: {each.verdict}, with {each}." for title, each in others.items() if each]
        return [*lines, f"A lagged copy: {self.lagged_copy}."]

    def summary(self) -> dict[str, Any]:
        others = {"band": self.band, "baseline": self.baseline, "raw": self.raw, "lagged_copy": self.lagged_copy}
        own = {"sentence": self.sentence, "model": self.model, "on_direction": self.on_direction}
        return self.headline.summary() | own | {name: each and each.summary() for name, each in others.items()}

    def __str__(self) -> str:
        return "\n  ".join([self.sentence, *self.details])


def judge(record: Record, model: int, target: str) -> Verdict:
    course, sums = record.course, record.sums_by("date", target)

    def against(kinds: tuple[type[Model], ...], measure: int, name: str, *, itself: bool = True) -> Comparison:
        rivals = [course.models.index(course.models[0].same_task(kind)) for kind in kinds]
        losses = {record.names[at]: sums[at, :, measure] for at in rivals if itself or at != model}
        return settled(Comparison.of(course.groups, name, sums[model, :, measure], losses))

    def settled(found: Comparison) -> Comparison:
        """A narrower band around a series that stands still is no skill."""
        if sums[model, :, STILL].any():
            return found
        caveat = "it never moved in the test" if len(course.groups.dates) > 1 else "no forecast's outcome is known yet"
        return replace(found, verdict="no edge", gain=math.nan, low=math.nan, high=math.nan, caveat=caveat)

    if is_walk := record.is_walk(target):
        headline = settled(_on_direction(record, model, target))
    else:
        headline = against(SIMPLE, PINBALL, "pinball loss")
    return Verdict(
        target,
        record.names[model],
        is_walk,
        headline,
        against((Naive,), WIDTH, "width loss") if is_walk else None,
        against(FITTED, PINBALL, "pinball loss", itself=False),
        on_raw_series(record, model, target),
        lagged_copy(record, model, target),
    )


def _on_direction(record: Record, model: int, target: str) -> Comparison:
    """Drift decides nothing either way: following it is no edge, and missing it is not worse."""
    groups, sums = record.course.groups, record.sums_by("date", target)[model]
    loss, benchmarks = sums[:, ABSOLUTE], {"no change": sums[:, STILL], "past drift": sums[:, DRIFTING]}
    found = Comparison.of(groups, "error", loss, benchmarks)
    if found.verdict == "worse" and groups.gain(loss, benchmarks["no change"]).outcome != "worse":
        return replace(found, verdict="no edge", caveat="that is drift alone, as it is no worse than no change")
    return beyond_drift(found, record, model, target)
