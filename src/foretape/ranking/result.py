"""What a ranking found."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.plotting import Plottable
from foretape.core.threads import thread_map
from foretape.ranking.judging import RankedSignal, known_mean
from foretape.ranking.measures import coefficients
from foretape.ranking.universe import Universe
from foretape.stats.bootstrap import Interval, Outcome, mean_interval
from foretape.stats.ranks import BOTTOM, TOP, Sorted
from foretape.trading.exports import time_index
from foretape.trading.judging import market_cautions

DECAY_HORIZONS = (1, 2, 5, 10, 20, 60)
SUSPICIOUS_IC = 0.2  # good real signals have a few hundredths


@final
@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Plottable):
    """How well each signal sorts later returns. All but `table` is about the best signal.

    Attributes:
        table: A row for each signal, best first.
        ic: The mean rank information coefficient, for returns from the close.
        open_ic: The same from the next open. The `verdict` rests on it, and `explanation` says why.
        decay: The coefficients at other horizons.
        by_year: The figures of each year; `by_date` has those of each date.
        groups: Each group's mean return, from the lowest values to the highest.

    Example:
        >>> found = ft.rank(ft.simulate_market(300, symbols=10), "roc(price, 20)")
        >>> found.groups["group"].tolist()
        [1, 2, 3, 4, 5]
    """

    signals: tuple[RankedSignal, ...]  # best first
    values: Sorted  # of the best
    universe: Universe
    horizon: int
    cost_bps: float
    trials: int
    data_cautions: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Ranking({self.signal!r}: {self.explanation})"

    @property
    def signal(self) -> str:
        return self.signals[0].name

    @property
    def verdict(self) -> Outcome:
        return self.signals[0].verdict

    @property
    def ic(self) -> float:
        return self.signals[0].ic.estimate

    @property
    def open_ic(self) -> float:
        return self.signals[0].open_ic.estimate

    @cached_property
    def spread(self) -> Interval:
        """The top group's mean return over the horizon, less the bottom one's and the costs, with its 95% interval."""
        return mean_interval(self.signals[0].measures.spread, overlap=self.horizon)

    @property
    def entry(self) -> str:
        """Where the returns that could be traded start."""
        return "the next open" if self.universe.market.at_open.mean() > 0.5 else "the next close"

    @property
    def explanation(self) -> str:
        """The verdict in plain words."""
        best = self.signals[0]
        return (
            f"{self.verdict.capitalize()}. {best.reason} Its rank information coefficient is {_text(best.ic)} from the "
            f"close, and {_text(best.open_ic)} from {self.entry}."
        )

    @property
    def spread_sentence(self) -> str:
        """What trading the top group against the bottom one would have made; empty for a lone symbol."""
        if math.isnan(self.spread.estimate):
            return ""
        turnover = known_mean(self.signals[0].measures.turnover)
        changes = f", and {turnover:.0%} of their members change in that time" if math.isfinite(turnover) else ""
        return (
            f"After costs of {self.cost_bps:g} basis points, the top group less the bottom one returns "
            f"{_text(self.spread, '.2%')} in {self.horizon} bar{'s' * (self.horizon > 1)}{changes}."
        )

    @cached_property
    def cautions(self) -> tuple[str, ...]:
        found = [*market_cautions(self.universe.market), *self.data_cautions]
        if self.verdict == "edge" and not self.universe.is_one_symbol and self.spread.outcome != "edge":
            found.append("It sorts the symbols, but after costs its top group does not surely beat its bottom one.")
        if self.verdict != "no edge" and abs(self.open_ic) > SUSPICIOUS_IC:
            found.append("A coefficient this large is usually a leak. Check that every column was known at its close.")
        return tuple(found)

    @cached_property
    def table(self) -> pd.DataFrame:
        """`signal, ic, low, high, open_ic, open_low, open_high, spread, turnover, dates, verdict`."""
        return pd.DataFrame([signal.row() for signal in self.signals]).replace([np.inf, -np.inf], np.nan)

    @cached_property
    def by_date(self) -> pd.DataFrame:
        """`time, ic, open_ic, spread, top_turnover, bottom_turnover`, for each date that could be ranked."""
        found = self.signals[0].measures
        columns = {"ic": found.ic, "open_ic": found.open_ic, "spread": found.spread}
        columns |= {"top_turnover": found.turnover[:, TOP], "bottom_turnover": found.turnover[:, BOTTOM]}
        return pd.DataFrame(columns, time_index(self.universe.market))[np.isfinite(found.ic)].reset_index()

    @cached_property
    def by_year(self) -> pd.DataFrame:
        """`year, ic, open_ic, spread, dates`. Bars without dates have no years."""
        rows = self.by_date
        if rows["time"].dtype.kind != "M":
            return pd.DataFrame(columns=["year", "ic", "open_ic", "spread", "dates"])
        years = rows.groupby(rows["time"].dt.year.rename("year"))
        return years[["ic", "open_ic", "spread"]].mean().assign(dates=years.size()).reset_index()

    @cached_property
    def groups(self) -> pd.DataFrame:
        """`group, return, low, high`: the return from the close over the horizon, less the mean of all the groups."""
        returns = self.signals[0].measures.group_returns.T
        rows = [(number, *mean_interval(each, overlap=self.horizon)) for number, each in enumerate(returns, 1)]
        return pd.DataFrame(rows, columns=["group", "return", "low", "high"]).replace([np.inf, -np.inf], np.nan)

    @cached_property
    def decay(self) -> pd.DataFrame:
        """`horizon, ic, open_ic, open_low, open_high`, for the return over each horizon that the bars can tell."""

        def row(horizon: int) -> tuple[Any, ...]:
            _, *returns = self.universe.outcomes(horizon)
            ic, open_ic = (coefficients(self.universe, self.values, each) for each in returns)
            return horizon, known_mean(ic), *mean_interval(open_ic, overlap=horizon)

        rows = thread_map(row, sorted({*DECAY_HORIZONS, self.horizon}))
        table = pd.DataFrame(rows, columns=["horizon", "ic", "open_ic", "open_low", "open_high"])
        is_told = np.isfinite(table["open_low"]) | (table["horizon"] == self.horizon)
        return table[is_told].replace([np.inf, -np.inf], np.nan).reset_index(drop=True)

    def readable(self, table: pd.DataFrame) -> pd.DataFrame:
        """One of its tables as rounded text, without the columns that are empty."""
        table = table.dropna(axis=1, how="all")
        return table.assign(**{name: table[name].map(text) for name, text in self.text_formats(table).items()})

    def text_formats(self, table: pd.DataFrame) -> dict[str, Callable[[Any], str]]:
        returns = ".4g" if self.universe.market.in_points else ".3%"
        forms = {name: returns if "group" in table else ".3f" for name in table if table[name].dtype.kind == "f"}
        forms |= {"spread": ".2%", "turnover": ".0%", "year": ".0f"}
        return {name: partial(_cell, form) for name, form in forms.items() if name in table}

    def summary(self) -> dict[str, Any]:
        """Every figure, ready for JSON."""
        market, signals = self.universe.market, _records(self.table)
        ranked = market.times[np.isfinite(self.signals[0].measures.ic)]
        return {
            **signals[0],
            "reason": self.signals[0].reason,
            "spread_interval": [bound if math.isfinite(bound) else None for bound in self.spread[1:]],
            "horizon": self.horizon,
            "cost_bps": self.cost_bps,
            "trials": self.trials,
            "symbols": len(market.first_rows),
            "start": market.panel.clock.text(int(ranked[0])),
            "end": market.panel.clock.text(int(ranked[-1])),
            "filled_at_open": float(market.at_open.mean()),
            "groups": _records(self.groups),
            "decay": _records(self.decay),
            "by_year": _records(self.by_year),
            "signals": signals,
            "cautions": list(self.cautions),
        }


def _cell(form: str, value: float) -> str:
    return "" if math.isnan(value) else f"{value:z{form}}"


def _text(interval: Interval, form: str = ".3f") -> str:
    if math.isnan(interval.estimate):
        return "unknown"
    estimate, low, high = (f"{value:z{form}}" for value in interval)
    return f"{estimate} ({low} to {high})" if interval.bounded else estimate


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))
