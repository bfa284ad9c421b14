"""Which inputs mattered, out of sample: how much the loss rises when one group of inputs is shuffled."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np
import pandas as pd

from foretape.backtest.folds import Fold
from foretape.backtest.metrics import PINBALL, Groups
from foretape.backtest.scoring import BacktestSpec, score
from foretape.core.arrays import Array, distinct
from foretape.forecast.model import Forecaster
from foretape.forecast.predictor import Predict, Predictor, PredictorRun
from foretape.inputs.input import Input
from foretape.inputs.running import InputBlock
from foretape.stats.bootstrap import ratio_interval

MOST_CELLS = 500_000  # origins × steps that are tested
RUN_IN = 1500  # bar times before the test, for the trailing inputs to settle
GROUPS_AT_ONCE = 8


def importance(fitted: Forecaster, spec: BacktestSpec, start: int) -> dict[str, pd.DataFrame]:
    """For each target, `input, importance, low, high`, of a model that was fitted before `start`."""
    time, horizon = spec.truth().panel.time, spec.groups.horizon
    earlier, later = distinct(time[time < start]), np.sort(time[time >= start])
    fold = Fold(start, int(later[min(MOST_CELLS // horizon, len(later) - 1)]) + 1)
    bars = spec.bars.between(int(earlier[-RUN_IN:][0]))
    spec = replace(spec, kept=0, bars=bars, groups=Groups.of(bars.between(stop=fold.stop), start, horizon))
    layout = fitted.schema.layout
    rows: dict[str, list[tuple[str, float, float, float]]] = {target: [] for target in fitted.model.targets}
    names = {each.group_key: each.group for each in (*layout.past, *layout.shared, *layout.ahead)}
    for first in range(0, len(names), GROUPS_AT_ONCE):
        some = list(names)[first : first + GROUPS_AT_ONCE]
        spoiled = [replace(fitted, predictor=_Shuffled(fitted.predictor, key)) for key in some]
        losses = score([fitted, *spoiled], spec, fold).sums[:, :, spec.groups.rows("date"), PINBALL]
        for key, loss in zip(some, losses[1:], strict=True):
            for target, without, whole in zip(fitted.model.targets, loss, losses[0], strict=True):
                rows[target].append((names[key], *ratio_interval(without - whole, whole, overlap=spec.groups.overlap)))
    tables = {target: pd.DataFrame(rows[target], columns=["input", "importance", "low", "high"]) for target in rows}
    return {target: table.sort_values("importance", ascending=False, kind="stable") for target, table in tables.items()}


@final
@dataclass(frozen=True, eq=False)
class _Shuffled(Predictor):
    """A predictor that gets one group's inputs from other bars. Its anchor and scale stay as they are."""

    inner: Predictor
    group: tuple[str, str]

    def start(self, run: PredictorRun) -> Predict:
        schema, rng = run.schema, np.random.default_rng(0)
        parts = vars(schema.layout) | {"shock": [Input("series", transform.name) for transform in schema.targets]}
        columns = {part: np.flatnonzero([each.group_key == self.group for each in parts[part]]) for part in parts}

        def shuffled(values: Array, mine: Array) -> Array:
            values = values.copy()
            values[..., mine] = rng.permutation(values[..., mine])
            return values

        def spoiled_own(values: Array, inputs: tuple[Input, ...]) -> Array:
            mine = np.flatnonzero([each.group_key == self.group for each in inputs])
            return shuffled(values, mine) if len(mine) else values

        # A run of its own, as its state will differ.
        beside = None if self.group[0] == "event" else run
        predict = PredictorRun(schema, run.symbols, run.cohorts, spoiled_own, beside).start(self.inner)

        def spoiled(inputs: InputBlock) -> Array:
            parts = {part: shuffled(getattr(inputs, part), mine) for part, mine in columns.items() if len(mine)}
            return predict(replace(inputs, **parts))  # type: ignore[arg-type]

        return spoiled
