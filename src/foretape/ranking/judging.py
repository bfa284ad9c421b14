"""The verdict on a signal's ranking. It rests on the coefficient from the next open, which is what could be traded."""

import math
from dataclasses import dataclass
from typing import Any, final

import numpy as np
lazy from scipy.special import stdtrit

from foretape.core.arrays import Array
from foretape.ranking.measures import Measures
from foretape.stats.bootstrap import Interval, Outcome, block_count, fewest_dates, mean_interval
from foretape.trading.judging import FEWEST_BARS
from foretape.trading.statistics import SURE

# The chance that a worthless signal gets an edge. At a 95% interval's 2.5%, seven of a hundred sometimes do.
FALSE_EDGES = 0.01


@final
@dataclass(frozen=True, eq=False)
class RankedSignal:
    name: str
    measures: Measures
    ic: Interval
    open_ic: Interval
    verdict: Outcome
    reason: str

    @staticmethod
    def of(name: str, measures: Measures, horizon: int, trials: int) -> RankedSignal:
        ic, open_ic = (mean_interval(values, overlap=horizon) for values in (measures.ic, measures.open_ic))
        return RankedSignal(name, measures, ic, open_ic, *_decide(measures, ic, open_ic, horizon, trials))

    @property
    def merit(self) -> tuple[int, bool, float]:
        """For sorting. A signal that surely sorts the wrong way is as good an input as one that sorts the right way."""
        strength = float(np.nan_to_num(abs(self.open_ic.estimate)))
        return ("no edge", "worse", "edge").index(self.verdict), not math.isnan(self.ic.estimate), strength

    def row(self) -> dict[str, Any]:
        return {
            "signal": self.name,
            **dict(zip(("ic", "low", "high"), self.ic, strict=True)),
            **dict(zip(("open_ic", "open_low", "open_high"), self.open_ic, strict=True)),
            "spread": known_mean(self.measures.spread),
            "turnover": known_mean(self.measures.turnover),
            "dates": int(np.isfinite(self.measures.ic).sum()),
            "verdict": self.verdict,
        }


def known_mean(values: Array) -> float:
    known = values[np.isfinite(values)]
    return float(known.mean()) if known.size else math.nan


def _decide(measures: Measures, ic: Interval, open_ic: Interval, horizon: int, trials: int) -> tuple[Outcome, str]:
    dates, needed = int(np.isfinite(measures.open_ic).sum()), max(FEWEST_BARS, fewest_dates(horizon))
    if dates < needed:
        return "no edge", f"A verdict at this horizon needs {needed} dates, and there are too few: {dates}."
    if open_ic.outcome == "no edge":
        if ic.outcome != "no edge":
            return "no edge", "It tracks the returns from the close, but not surely those that could be traded."
        return "no edge", "Its relation to later returns cannot be told from chance."
    evidence = [open_ic]
    if measures.foreseen is not None:
        evidence.append(mean_interval(measures.foreseen, overlap=horizon))
        if evidence[-1].outcome != open_ic.outcome:
            return "no edge", "Its relation to later returns fades when each value is ranked among earlier ones alone."
    blocks = block_count(dates, horizon)
    if any(_widened(each, FALSE_EDGES, blocks).outcome == "no edge" for each in evidence):
        return (
            "no edge",
            f"Its relation to later returns is likely, but a verdict needs to be {1 - FALSE_EDGES:.0%} sure.",
        )
    if any(_widened(each, FALSE_EDGES / trials, blocks).outcome == "no edge" for each in evidence):  # Bonferroni
        return "no edge", f"Alone it would pass, but the luckiest of {trials:,} worthless signals could do as well."
    tried = f", even as one of {trials:,} signals" if trials > 1 else ""
    if open_ic.outcome == "worse":
        return "worse", f"Its higher values are followed by lower returns{tried}, so its negative has an edge."
    return "edge", f"Its higher values are followed by higher returns, beyond what chance explains{tried}."


def _widened(interval: Interval, tail: float, blocks: int) -> Interval:
    """From 95% to this chance on each side. The bootstrap has too few draws for a far tail, so Student's t is used."""
    widening = float(stdtrit(blocks - 1, tail) / stdtrit(blocks - 1, 1 - SURE))
    return Interval(*(interval.estimate + widening * (bound - interval.estimate) for bound in interval))
