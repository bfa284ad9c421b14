"""What `risk` returns, and the sentences that sum it up."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, final

import pandas as pd

from foretape.backtest.results import records
from foretape.core.plotting import Plottable
from foretape.data.panel import Panel
from foretape.risk.portfolio import RiskModel
from foretape.stats.bootstrap import Outcome

UNLIKELY = 0.05  # a p-value below it is spoken of
AGAINST_HISTORY = {"edge": "better than", "no edge": "not clearly different from", "worse": "worse than"}


@final
@dataclass(frozen=True, eq=False, repr=False)
class Risk(Plottable):
    """A portfolio's risk. Losses are positive shares of the capital. Printing it gives the sentences.

    Attributes:
        table: `origin, step, time, level, var, es, volatility`, from the last bar. A backtest has every origin from
            its start on, and `truth`, the return that came.
        latest: The table's rows from the last bar.
        contributions: Each holding's part of those figures.
        tests: A backtest's results for each level, at one bar and at the horizon; else None.
        verdict: "edge", "no edge" or "worse": at one bar and the highest level, against historical simulation.
        fitted: The model, which can be saved and run live.
        panel: The holdings' bars.

    Example:
        >>> result = ft.risk(bars, level=0.975, start="2013-01-01")
        >>> result.tests["step"].tolist()
        [1, 10]
    """

    table: pd.DataFrame
    tests: pd.DataFrame | None
    fitted: RiskModel
    panel: Panel
    _contributions: Callable[[], pd.DataFrame]

    @cached_property
    def contributions(self) -> pd.DataFrame:
        return self._contributions()

    @cached_property
    def latest(self) -> pd.DataFrame:
        rows = self.table[self.table["origin"] == self.table["origin"].iloc[-1]]
        return rows.drop(columns="truth", errors="ignore").reset_index(drop=True)

    @property
    def verdict(self) -> Outcome | None:
        if self.tests is None:
            return None
        outcome: Outcome = self.tests[self.tests["step"] == 1]["verdict"].iloc[-1]
        return outcome

    @property
    def main_steps(self) -> list[int]:
        return sorted({1, self.fitted.model.horizon})

    @property
    def main_contributions(self) -> pd.DataFrame:
        """Those at the horizon and the highest level, with the largest part of the shortfall first."""
        model, parts = self.fitted.model, self.contributions
        parts = parts[(parts["step"] == model.horizon) & (parts["level"] == model.levels[-1])]
        return parts.drop(columns=["origin", "step", "level"]).sort_values(
            "es", key=abs, ascending=False, kind="stable"
        )

    def risk_sentences(self, span: Callable[[int], str] | None = None) -> list[str]:
        """One for each main step, at the highest level. `span` words a number of bars."""
        rows = self.latest[self.latest["step"].isin(self.main_steps)].drop_duplicates("step", keep="last")
        return [
            f"Over {(span or _bars)(row.step)}, there is a {_share(1 - row.level)} chance of losing more than "
            f"{self._loss(row.var)}. A loss beyond that averages {self._loss(row.es)}."
            for row in rows.itertuples()
        ]

    def test_sentences(self, span: Callable[[int], str] | None = None) -> list[str]:
        """One for each row of the tests."""
        return [] if self.tests is None else [_tested(row, span or _bars) for row in self.tests.itertuples()]

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        main = [table[table["step"].isin(self.main_steps)] for table in (self.latest, self.contributions)]
        figures, parts = (records(table.drop(columns=["origin", "time"], errors="ignore")) for table in main)
        return {
            "origin": self.panel.clock.text(int(self.panel.time.max())),
            "weights": dict(self.fitted.weights),
            "capital": self.fitted.model.capital,
            "risk": figures,
            "contributions": parts,
            "tests": None if self.tests is None else records(self.tests),
            "verdict": self.verdict,
            "sentence": " ".join(repr(self).splitlines()),
        }

    def __repr__(self) -> str:
        return "\n".join([*self.risk_sentences(), *self.test_sentences()])

    def _loss(self, share: float) -> str:
        if (capital := self.fitted.model.capital) is None:
            return f"{share:.2%} of the capital"
        return f"{share * capital:,.{0 if abs(share * capital) >= 100 else 2}f} ({share:.2%})"


def _bars(count: int) -> str:
    return f"{count} bar{'s' * (count != 1)}"


def _share(share: float) -> str:
    return f"{100 * share:.4g}%"


def _tested(row: Any, span: Callable[[int], str]) -> str:
    opening = f"The {_share(row.level)} value-at-risk over {span(row.step)}"
    if not row.windows:
        return f"{opening} has no outcomes to be tested on. Start earlier."
    often = "too often" if row.rate > row.expected else "too seldom"
    faults = [f"it is breached {often}"] * (row.p_rate < UNLIKELY)
    faults += ["its breaches are not independent"] * (row.p_independence < UNLIKELY)
    faults += [f"they lost {row.shortfall_ratio:.2f} times the expected shortfall"] * (row.p_shortfall < UNLIKELY)
    found = f"The tests find that {', and '.join(faults)}" if faults else "The tests find no fault"
    rival = f"It is {AGAINST_HISTORY[row.verdict]} historical simulation"
    if not math.isfinite(row.low):
        rival = "The test is too short to judge it against historical simulation"
    return (
        f"{opening} was breached in {row.breaches:,} of {row.windows:,} periods, where "
        f"{row.expected * row.windows:,.1f} were expected. {found}, and the traffic light is {row.light}. {rival}."
    )
