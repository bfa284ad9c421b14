"""Any scikit-learn regressor as a predictor."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array
from foretape.forecast.baselines import Linear
from foretape.forecast.cells import Cells
from foretape.forecast.inputs import Inputs
from foretape.forecast.lesson import Lesson
from foretape.forecast.model import Model
from foretape.forecast.predictor import Pass, Predict, Predictor
from foretape.forecast.recipe import Recipe


@final
@dataclass(frozen=True, kw_only=True)
class Regressor(Model):
    """A copy of `estimator` forecasts each target's centre from the networks' inputs; `Linear` gives the width.

    It cannot be saved, since an estimator is code.
    """

    name = "regressor"

    estimator: Any

    def learn(self, lesson: Lesson) -> Predictor:
        from sklearn.base import clone

        cells, estimators = lesson.once(Cells), []
        for output, channel in enumerate(lesson.recipe.forecast_channels):
            known = np.isfinite(cells.early_labels[:, output])
            estimator = clone(self.estimator)
            unseeded = [key for key, value in estimator.get_params().items() if "random_state" in key and value is None]
            estimator.set_params(**dict.fromkeys(unseeded, self.seed % 2**32))
            table = _table(lesson.inputs, cells.origins[known], cells.steps[known], channel.wanders)
            estimators.append(estimator.fit(table, cells.labels[known, output].clip(-10, 10)))
        return Estimators(tuple(estimators), lesson.fit(self.same_task(Linear))[0])


@final
@dataclass(frozen=True, eq=False)
class Estimators(Predictor):
    estimators: tuple[Any, ...]
    widths: Predictor

    def completed(self, refitted: Mapping[Predictor, Predictor]) -> Predictor:
        return replace(self, widths=self.widths.completed(refitted))

    def require_fits(self, recipe: Recipe) -> None:
        self.widths.require_fits(recipe)

    def start(self, through: Pass) -> Predict:
        recipe, widths = through.recipe, through.start(self.widths)

        def predict(inputs: Inputs) -> Array:
            bands = widths(inputs).copy()
            origins, steps = np.divmod(np.arange(inputs.time_index.size), recipe.horizon)
            for output, estimator in enumerate(self.estimators if len(origins) else ()):
                table = _table(inputs, origins, steps, recipe.channels[output].wanders)
                bands[:, :, output, 0] = estimator.predict(table).reshape(-1, recipe.horizon)
            return bands

        return predict


def _table(inputs: Inputs, origins: Array, steps: Array, directional: bool) -> Array:
    shared = inputs.shared[origins, : 0 if directional else None]
    parts = inputs.past[inputs.origins[origins]], shared, inputs.ahead_of(origins, steps), steps[:, None] + 1
    return np.concatenate(parts, 1, dtype=np.float32)
