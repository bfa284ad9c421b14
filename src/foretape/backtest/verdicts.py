"""The verdicts: is the series predictable, is the band's width, and was the model worth more than a baseline?"""

import math
from dataclasses import dataclass, replace
from typing import Any, final

from foretape.backtest.comparisons import Comparison, beyond_drift, percent
from foretape.backtest.coverage import Miscoverage, coverage_sentence, coverage_table, miscovered
from foretape.backtest.diagnostics import LaggedCopy, hint_for, lagged_copy, on_random_walk, on_raw_series
from foretape.backtest.metrics import ABSOLUTE, DRIFTING, PINBALL, STILL, WIDTH
from foretape.backtest.record import Record
from foretape.forecast.baselines import GARCH, HAR, Linear, Naive, Seasonal
from foretape.forecast.model import Model
from foretape.stats.bootstrap import Outcome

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
    band: Comparison | None  # for a walk that is no formula
    baseline: Comparison
    raw: Comparison | None  # for a smoothed formula
    lagged_copy: LaggedCopy
    random_walk: Comparison | None  # for a formula of a walk
    hint: str | None  # where another target is surely meant
    nominal_coverage: float
    miscovered: tuple[Miscoverage, ...]  # the symbols and hours whose coverage is far from it

    @property
    def verdict(self) -> Outcome:
        return self.headline.verdict

    @property
    def sentence(self) -> str:
        on = " on direction" * self.on_direction
        raw = f" On the raw series: {self.raw.verdict}, with {self.raw}." if self.raw else ""
        hint = f" {self.hint}" if self.hint else ""
        bands = f" {coverage_sentence(self.miscovered, self.nominal_coverage)}".rstrip()
        return f"{self.target}: {self.verdict}{on}. {self.model} has {self.headline}.{raw}{hint}{bands}"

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
        others["random_walk"] = self.random_walk
        own: dict[str, Any] = {"sentence": self.sentence, "model": self.model, "on_direction": self.on_direction}
        own["miscovered"] = [each._asdict() for each in self.miscovered]
        return self.headline.summary() | own | {name: each and each.summary() for name, each in others.items()}

    def __str__(self) -> str:
        return "\n  ".join([self.sentence, *self.details])


def judge(record: Record, model: int, target: str) -> Verdict:
    spec, sums = record.spec, record.sums_by("date", target)

    def against(kinds: tuple[type[Model], ...], measure: int, name: str, *, itself: bool = True) -> Comparison:
        rivals = [spec.models.index(spec.models[0].same_task(kind)) for kind in kinds]
        losses = {record.names[at]: sums[at, :, measure] for at in rivals if itself or at != model}
        return settled(Comparison.of(spec.groups, name, sums[model, :, measure], losses))

    def settled(found: Comparison) -> Comparison:
        """A narrower band around a series that stands still is no skill."""
        if sums[model, :, STILL].any():
            return found
        caveat = "it never moved in the test" if len(spec.groups.dates) > 1 else "no forecast's outcome is known yet"
        return replace(found, verdict="no edge", gain=math.nan, low=math.nan, high=math.nan, caveat=caveat)

    if is_walk := record.is_walk(target):
        headline = settled(_on_direction(record, model, target))
    else:
        headline = against(SIMPLE, PINBALL, "pinball loss")
    if random_walk := on_random_walk(record, model, target):
        headline = settled(_beyond_arithmetic(headline, random_walk))
    return Verdict(
        target,
        record.names[model],
        is_walk,
        headline,
        # A formula's band can beat the naive one by arithmetic too.
        against((Naive,), WIDTH, "width loss") if is_walk and not random_walk else None,
        against(FITTED, PINBALL, "pinball loss", itself=False),
        on_raw_series(record, model, target),
        lagged_copy(record, model, target),
        random_walk,
        hint_for(record, target),
        spec.levels.band[1] - spec.levels.band[0],
        miscovered(coverage_table(record, model, target)),
    )


def _beyond_arithmetic(simple: Comparison, random_walk: Comparison) -> Comparison:
    """A formula's edge must hold against both. For worse, it must lose to the simple forecasts."""
    if random_walk.verdict == "edge":
        return random_walk if simple.verdict == "edge" else simple
    if simple.verdict == "worse":
        return simple
    caveat = random_walk.caveat
    if simple.verdict == "edge" and not caveat:
        caveat = f"its gain of {percent(simple.gain)} over {simple.against} may be the formula's arithmetic alone"
    return replace(random_walk, verdict="no edge", caveat=caveat)


def _on_direction(record: Record, model: int, target: str) -> Comparison:
    """Drift decides nothing either way: following it is no edge, and missing it is not worse."""
    groups, sums = record.spec.groups, record.sums_by("date", target)[model]
    loss, benchmarks = sums[:, ABSOLUTE], {"no change": sums[:, STILL], "past drift": sums[:, DRIFTING]}
    found = Comparison.of(groups, "error", loss, benchmarks)
    if found.verdict == "worse" and groups.gain(loss, benchmarks["no change"]).outcome != "worse":
        return replace(found, verdict="no edge", caveat="that is drift alone, as it is no worse than no change")
    return beyond_drift(found, record, model, target)
