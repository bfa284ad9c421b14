"""Any scikit-learn regressor as a predictor."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array
from foretape.forecast.baselines import Linear
from foretape.forecast.design import DesignMatrix
from foretape.forecast.model import Model
from foretape.forecast.predictor import Pass, Predict, Predictor
from foretape.inputs.running import Inputs
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet


@final
@dataclass(frozen=True, kw_only=True)
class Regressor(Model):
    """A copy of `estimator` forecasts each target's centre from the networks' inputs; `Linear` gives the width.

    It cannot be saved, since an estimator is code.
    """

    name = "regressor"

    estimator: Any

    def learn(self, data: TrainingSet) -> Predictor:
        from sklearn.base import clone

        cells, estimators = data.once(DesignMatrix), []
        for output, transform in enumerate(data.schema.targets):
            known = np.isfinite(cells.early_labels[:, output])
            estimator = clone(self.estimator)
            unseeded = [key for key, value in estimator.get_params().items() if "random_state" in key and value is None]
            estimator.set_params(**dict.fromkeys(unseeded, self.seed % 2**32))
            table = _table(data.inputs, cells.origins[known], cells.steps[known], transform.wanders)
            estimators.append(estimator.fit(table, cells.labels[known, output].clip(-10, 10)))
        return Estimators(tuple(estimators), data.fit(self.same_task(Linear))[0])


@final
@dataclass(frozen=True, eq=False)
class Estimators(Predictor):
    estimators: tuple[Any, ...]
    widths: Predictor

    def completed(self, refitted: Mapping[Predictor, Predictor]) -> Predictor:
        return replace(self, widths=self.widths.completed(refitted))

    def require_fits(self, schema: InputSchema) -> None:
        self.widths.require_fits(schema)

    def start(self, through: Pass) -> Predict:
        schema, widths = through.schema, through.start(self.widths)

        def predict(inputs: Inputs) -> Array:
            bands = widths(inputs).copy()
            origins, steps = np.divmod(np.arange(inputs.time_index.size), schema.horizon)
            for output, estimator in enumerate(self.estimators if len(origins) else ()):
                table = _table(inputs, origins, steps, schema.transforms[output].wanders)
                bands[:, :, output, 0] = estimator.predict(table).reshape(-1, schema.horizon)
            return bands

        return predict


def _table(inputs: Inputs, origins: Array, steps: Array, directional: bool) -> Array:
    shared = inputs.shared[origins, : 0 if directional else None]
    parts = inputs.past[inputs.origins[origins]], shared, inputs.ahead_of(origins, steps), steps[:, None] + 1
    return np.concatenate(parts, 1, dtype=np.float32)
