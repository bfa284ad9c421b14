"""Which inputs mattered, out of sample: how much the loss rises when one group of inputs is shuffled."""

from dataclasses import dataclass, replace
from typing import final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, distinct
from foretape.core.bootstrap import ratio_interval
from foretape.evaluate.folds import Fold
from foretape.evaluate.tallies import PINBALL, Groups
from foretape.evaluate.walking import Course, score
from foretape.forecast.forecaster import Forecaster
from foretape.forecast.inputs import Inputs
from foretape.forecast.predictor import Pass, Predict, Predictor
from foretape.forecast.recipe import Recipe

MOST_CELLS = 500_000  # origins × steps that are tested
RUN_IN = 1500  # bar times before the test, for the trailing inputs to settle
GROUPS_AT_ONCE = 8


def importance(fitted: Forecaster, course: Course, start: int) -> dict[str, pd.DataFrame]:
    """For each target, `input, importance, low, high`, of a model that was fitted before `start`."""
    time, horizon = course.truth().panel.time, course.groups.horizon
    earlier, later = distinct(time[time < start]), np.sort(time[time >= start])
    fold = Fold(start, int(later[min(MOST_CELLS // horizon, len(later) - 1)]) + 1)
    bars = course.bars.between(int(earlier[-RUN_IN:][0]))
    course = replace(course, kept=0, bars=bars, groups=Groups.of(bars.between(stop=fold.stop), start, horizon))
    recipe = fitted.recipe
    rows: dict[str, list[tuple[str, float, float, float]]] = {target: [] for target in fitted.model.targets}
    names = list(dict.fromkeys(map(_group, (*recipe.past_names, *recipe.shared_names, *recipe.ahead_names))))
    for first in range(0, len(names), GROUPS_AT_ONCE):
        some = names[first : first + GROUPS_AT_ONCE]
        spoiled = [replace(fitted, predictor=_Shuffled(fitted.predictor, name)) for name in some]
        losses = score([fitted, *spoiled], course, fold).sums[:, :, course.groups.rows("date"), PINBALL]
        for name, loss in zip(some, losses[1:], strict=True):
            for target, without, whole in zip(fitted.model.targets, loss, losses[0], strict=True):
                rows[target].append((name, *ratio_interval(without - whole, whole, overlap=course.groups.overlap)))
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

    def require_fits(self, recipe: Recipe) -> None:
        self.inner.require_fits(recipe)

    def start(self, through: Pass) -> Predict:
        recipe, rng = through.recipe, np.random.default_rng(0)
        predict = Pass(recipe, through.symbols).start(self.inner)  # a pass of its own, as its state will differ
        calendar = len(recipe.calendar_inputs.names)
        names = {
            "past": recipe.past_names,
            "shared": recipe.shared_names,
            "calendar": recipe.ahead_names[:calendar],
            "ahead": recipe.ahead_names[calendar:],
            "shock": [channel.name for channel in recipe.forecast_channels],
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
