"""A fold of a backtest: forecasters are fitted together, and their forecasts scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, final

import pandas as pd

from foretape.backtest.cases import Levels, Truth
from foretape.backtest.driver import WalkSpec
from foretape.backtest.folds import Fold
from foretape.backtest.metrics import Groups, add_cases
from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.forecast.forecasts import Forecasts
from foretape.forecast.model import Forecaster, Model, fit_together
from foretape.forecast.running import BLOCK_CELLS, ForecastRun
from foretape.inputs.known import without_future_rows


class FoldResult(NamedTuple):
    sums: Array  # (model, target, row, measure)
    blocks: list[list[Forecasts]]  # (block of time, kept model)


@final
@dataclass(frozen=True, eq=False)
class BacktestSpec(WalkSpec[FoldResult]):
    """What all the folds share. The first `kept` models keep their forecasts; the others leave only their losses."""

    models: tuple[Model, ...]
    kept: int
    bars: Panel
    events: pd.DataFrame | None
    groups: Groups

    @property
    def levels(self) -> Levels:
        return Levels(self.models[0].levels)

    def truth(self) -> Truth:
        return Truth(without_future_rows(self.bars, tuple(self.models[0].known)))

    def fit(self, models: list[Model], bars: Panel, warm: Sequence[Forecaster]) -> list[Forecaster]:
        return fit_together(models, bars, self.events, warm)

    def test(self, fitted: list[Forecaster], fold: Fold) -> FoldResult:
        return score(fitted, self, fold)


def score(fitted: list[Forecaster], spec: BacktestSpec, fold: Fold) -> FoldResult:
    """Run fitted models through a fold. Those with one schema share their inputs."""
    truth, levels, task = spec.truth(), spec.levels, spec.models[0]
    members: dict[int, list[int]] = {}
    for at, each in enumerate(fitted):
        members.setdefault(id(each.schema), []).append(at)
    wider = [replace(each, model=replace(each.model, quantiles=levels.forecast)) for each in fitted]
    wider[spec.kept :] = [replace(each, model=replace(each.model, touch=(), mean=False)) for each in wider[spec.kept :]]
    runs = [ForecastRun([wider[at] for at in group], spec.bars, spec.events) for group in members.values()]
    order = [at for group in members.values() for at in group]
    for run in runs:
        run.skip(truth.panel.between(stop=fold.start))
    sums, blocks = spec.groups.empty(len(fitted), len(task.targets)), []
    rows = max(BLOCK_CELLS * 9 // (task.horizon * len(task.targets) * max(len(levels.forecast), 9)), 1)
    for stretch in truth.panel.blocks(rows):  # cutting the fold out first would hold a second copy of its bars
        if len(block := stretch.between(fold.start, fold.stop)):
            found = dict(zip(order, (each for run in runs for each in run.advance(block)), strict=True))
            forecasts = [found[at] for at in range(len(fitted))]
            for number, target in enumerate(task.targets):
                add_cases(sums[:, number], spec.groups, levels, truth.cases(forecasts[0], target), forecasts)
            blocks.append(forecasts[: spec.kept])
    return FoldResult(sums, blocks)
