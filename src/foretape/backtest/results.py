"""The result of a backtest. Each table is worked out when it is first asked for."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.backtest import breaches, importance
from foretape.backtest.comparisons import Comparison, json_ready
from foretape.backtest.coverage import coverage_table
from foretape.backtest.folds import Fold
from foretape.backtest.metrics import PINBALL, scores_of
from foretape.backtest.record import Record
from foretape.backtest.verdicts import Verdict, judge
from foretape.core.errors import InputError, suggestion
from foretape.core.plotting import Plottable, with_plot
from foretape.data.panel import Panel
from foretape.forecast.model import Forecaster
from foretape.stats.bootstrap import Outcome


@final
@dataclass(frozen=True, eq=False, repr=False)
class Backtest(Plottable):
    """Out-of-sample forecasts from every origin, how they scored, and the verdicts.

    Attributes:
        verdicts: The first model's verdict on each target.
        scores: The losses and coverage of each model and baseline.
        coverage: The band's coverage for each symbol and hour, and whether it is far off.
        forecasts: The forecast table from every origin, with `truth`.
        fitted: The first model, as of the last fold.

    Example:
        >>> scores = ft.backtest(ft.HAR(target="volume"), bars, start="2013-01-01").scores
    """

    _record: Record
    _folds: list[Fold]
    _first_fits: list[Forecaster]
    fitted: Forecaster  # the first model, as of the last fold

    @property
    def panel(self) -> Panel:
        return self._record.truth.panel

    @property
    def models(self) -> tuple[str, ...]:
        """The names of the tested models."""
        return self._record.names[: self._record.spec.kept]

    @property
    def targets(self) -> tuple[str, ...]:
        return self._record.targets

    @property
    def verdict(self) -> Outcome | dict[str, Outcome]:
        """The first model's "edge", "no edge" or "worse"; with several targets, one for each."""
        found = {target: each.verdict for target, each in self.verdicts.items()}
        return found if len(found) > 1 else found[self.targets[0]]

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """The first model's verdicts in full, by target."""
        return self.verdicts_by_model[self.models[0]]

    @cached_property
    def verdicts_by_model(self) -> dict[str, dict[str, Verdict]]:
        models = enumerate(self.models)
        return {name: {target: judge(self._record, at, target) for target in self.targets} for at, name in models}

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """The forecast table with `truth`, and with `model` if several were tested."""
        return with_plot(pd.concat(self.forecast_blocks(), ignore_index=True), self.panel)

    def forecast_blocks(self) -> Iterator[pd.DataFrame]:
        """`forecasts` in consecutive pieces, for a table that is too large to hold."""
        return self._record.tables()

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each target and model, baselines included; tested models have their headline verdict."""
        tables = []
        for target in self.targets:
            scores = scores_of(self._record.sums_by("step", target).sum(1))
            headlines = pd.DataFrame([vars(self.verdicts_by_model[name][target].headline) for name in self.models])
            table = pd.DataFrame({"target": target, "model": self._record.names, **scores})
            headlines["miscovered"] = [len(self.verdicts_by_model[name][target].miscovered) for name in self.models]
            tables.append(table.join(headlines[["gain", "low", "high", "verdict", "miscovered"]]))
        return pd.concat(tables, ignore_index=True)

    def scores_by(self, grouping: str) -> pd.DataFrame:
        """The scores for each "step", "symbol" or "period"."""
        groups, names = self._record.spec.groups, self._record.names
        keys: dict[Any, Any] = {
            "step": np.arange(1, groups.horizon + 1),
            "symbol": self.panel.symbols,
            "period": groups.period_names,
        }
        if grouping not in keys:
            raise InputError(f"There are no scores by {grouping!r}. {suggestion(grouping, keys)}")
        index = pd.MultiIndex.from_product([self.targets, names, keys[grouping]], names=["target", "model", grouping])
        sums = np.stack([self._record.sums_by(grouping, target) for target in self.targets])  # type: ignore[arg-type]
        table = pd.DataFrame(scores_of(sums.reshape(len(index), -1)), index)
        return table[table["cases"] > 0].reset_index()

    def compare(self, model: str, against: str) -> dict[str, Comparison]:
        """For each target, one model's gain in pinball loss over another's. Either may be a baseline."""
        names, found = self._record.names, {}
        for name in (model, against):
            if name not in names:
                raise InputError(f"The backtest has no model {name!r}. {suggestion(name, names)}")
        for target in self.targets:
            losses = dict(zip(names, self._record.sums_by("date", target)[..., PINBALL], strict=True))
            groups = self._record.spec.groups
            found[target] = Comparison.of(groups, "pinball loss", losses[model], {against: losses[against]})
        return found

    @cached_property
    def calibration(self) -> pd.DataFrame:
        """`target, model, level, observed, low, high`: the share of outcomes below each quantile."""
        return self._each(self.targets, partial(breaches.calibration, self._record))

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """`target, model, by, group, coverage, cases, far_off`: the band's coverage for each symbol and hour."""
        return self._each(self.targets, partial(coverage_table, self._record))

    def breaches(self, *, by_symbol: bool = False) -> pd.DataFrame:
        """The breach tests of the `return` target's quantiles at the last step."""
        if "return" not in self.targets:
            raise InputError("Breach tests are for value-at-risk. Run the backtest with the target return.")
        return self._each(("return",), partial(breaches.breach_tests, self._record, by_symbol=by_symbol))

    @cached_property
    def importance(self) -> pd.DataFrame:
        """`target, model, input, importance, low, high`: the share by which shuffling an input raises the loss."""
        found = [importance.importance(each, self._record.spec, self._folds[0].start) for each in self._first_fits]
        return self._each(self.targets, lambda at, target: found[at][target])

    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        spec, clock = self._record.spec, self.panel.clock
        tables = {"scores": self.scores, "calibration": self.calibration}
        targets = {}
        for target in self.targets:
            found = tables | ({"breaches": self.breaches()} if target == "return" else {})
            models = {name: verdicts[target].summary() for name, verdicts in self.verdicts_by_model.items()}
            rows = {name: records(table, target) for name, table in found.items()}
            targets[target] = self.verdicts[target].summary() | rows | {"models": models}
        return {
            "start": clock.text(int(spec.groups.dates[0])),
            "end": clock.text(int(self.panel.time.max())),
            "horizon": spec.groups.horizon,
            "folds": len(self._folds),
            "coverage_band": list(spec.levels.band),
            "targets": targets,
        }

    def __repr__(self) -> str:
        return "\n".join(str(self.verdicts_by_model[name][target]) for target in self.targets for name in self.models)

    def _each(self, targets: tuple[str, ...], table: Callable[[int, str], pd.DataFrame]) -> pd.DataFrame:
        tables = {(target, name): table(at, target) for target in targets for at, name in enumerate(self.models)}
        return pd.concat(tables, names=["target", "model"]).reset_index([0, 1]).reset_index(drop=True)


def records(table: pd.DataFrame, target: str | None = None) -> list[dict[str, Any]]:
    """A table's rows, or those of one target, for JSON."""
    rows = table if target is None else table[table["target"] == target].drop(columns="target")
    return [{name: json_ready(value) for name, value in row.items()} for row in rows.to_dict("records")]
