"""Which inputs mattered, out of sample: how much the loss rises when one group of inputs is shuffled."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np
import pandas as pd

from foretape.backtest.driver import BacktestSpec, score
from foretape.backtest.folds import Fold
from foretape.backtest.metrics import PINBALL, Groups
from foretape.core.arrays import Array, distinct
from foretape.forecast.forecaster import Forecaster
from foretape.forecast.predictor import Pass, Predict, Predictor
from foretape.inputs.running import Inputs
from foretape.inputs.schema import InputSchema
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
    schema = fitted.schema
    rows: dict[str, list[tuple[str, float, float, float]]] = {target: [] for target in fitted.model.targets}
    names = list(dict.fromkeys(map(_group, (*schema.past_names, *schema.shared_names, *schema.ahead_names))))
    for first in range(0, len(names), GROUPS_AT_ONCE):
        some = names[first : first + GROUPS_AT_ONCE]
        spoiled = [replace(fitted, predictor=_Shuffled(fitted.predictor, name)) for name in some]
        losses = score([fitted, *spoiled], spec, fold).sums[:, :, spec.groups.rows("date"), PINBALL]
        for name, loss in zip(some, losses[1:], strict=True):
            for target, without, whole in zip(fitted.model.targets, loss, losses[0], strict=True):
                rows[target].append((name, *ratio_interval(without - whole, whole, overlap=spec.groups.overlap)))
    tables = {target: pd.DataFrame(rows[target], columns=["input", "importance", "low", "high"]) for target in rows}
    return {target: table.sort_values("importance", ascending=False, kind="stable") for target, table in tables.items()}


def _group(name: str) -> str:
    return name.partition(": ")[0]


@final
@dataclass(frozen=True, eq=False)
class _Shuffled(Predictor):
    """A predictor that gets one group's inputs from other bars. Its anchor and scale stay as they are."""

    inner: Predictor
    group: str

    def require_fits(self, schema: InputSchema) -> None:
        self.inner.require_fits(schema)

    def start(self, through: Pass) -> Predict:
        schema, rng = through.schema, np.random.default_rng(0)
        predict = Pass(schema, through.symbols).start(self.inner)  # a pass of its own, as its state will differ
        calendar = len(schema.calendar_inputs.names)
        names = {
            "past": schema.past_names,
            "shared": schema.shared_names,
            "calendar": schema.ahead_names[:calendar],
            "ahead": schema.ahead_names[calendar:],
            "shock": [transform.name for transform in schema.targets],
        }
        columns = {part: np.flatnonzero([_group(name) == self.group for name in names[part]]) for part in names}

        def shuffled(values: Array, mine: Array) -> Array:
            values = values.copy()
            values[..., mine] = rng.permutation(values[..., mine])
            return values

        def spoiled(inputs: Inputs) -> Array:
            parts = {part: shuffled(getattr(inputs, part), mine) for part, mine in columns.items() if len(mine)}
            return predict(replace(inputs, **parts))  # type: ignore[arg-type]

        return spoiled
