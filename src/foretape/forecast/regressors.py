"""Any scikit-learn regressor as a predictor."""

from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
lazy from sklearn.base import clone

from foretape.core.arrays import Array
from foretape.forecast.baselines import Linear
from foretape.forecast.fits import Fits
from foretape.forecast.model import Model
from foretape.forecast.predictor import Predict, Predictor, PredictorRun
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet


@final
@dataclass(frozen=True, kw_only=True)
class Regressor(Model):
    """A copy of `estimator` forecasts each target's centre from the networks' inputs; `Linear` gives the width.

    It cannot be saved, since an estimator is code.

    Its other parameters are those of `Model`.

    Parameters:
        estimator: A scikit-learn regressor, not fitted.

    Example:
        >>> from sklearn.linear_model import Ridge
        >>> table = ft.Regressor(estimator=Ridge(), target="volume").fit(bars).forecast(bars)
    """

    name = "regressor"

    estimator: Any

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        design, estimators = fits.design, []
        for output, transform in enumerate(data.schema.targets):
            known = np.isfinite(design.train_labels[:, output])
            estimator = clone(self.estimator)
            unseeded = [key for key, value in estimator.get_params().items() if "random_state" in key and value is None]
            estimator.set_params(**dict.fromkeys(unseeded, self.seed % 2**32))
            table = _table(data.inputs, design.origins[known], design.steps[known], transform.wanders)
            estimators.append(estimator.fit(table, design.labels[known, output].clip(-10, 10)))
        return Estimators(tuple(estimators), fits.predictor(self.same_task(Linear)))


@final
@dataclass(frozen=True, eq=False)
class Estimators(Predictor):
    estimators: tuple[Any, ...]
    widths: Predictor

    def completed(self) -> Predictor:
        return replace(self, widths=self.widths.completed())

    def require_fits(self, schema: InputSchema) -> None:
        self.widths.require_fits(schema)

    def start(self, run: PredictorRun) -> Predict:
        schema, widths = run.schema, run.start(self.widths)

        def predict(inputs: InputBlock) -> Array:
            bands = widths(inputs).copy()
            origins, steps = np.divmod(np.arange(inputs.time_index.size), schema.horizon)
            for output, estimator in enumerate(self.estimators if len(origins) else ()):
                table = _table(inputs, origins, steps, schema.transforms[output].wanders)
                bands[:, :, output, 0] = estimator.predict(table).reshape(-1, schema.horizon)
            return bands

        return predict


def _table(inputs: InputBlock, origins: Array, steps: Array, directional: bool) -> Array:
    shared = inputs.shared[origins, : 0 if directional else None]
    parts = inputs.past[inputs.origins[origins]], shared, inputs.ahead_of(origins, steps), steps[:, None] + 1
    return np.concatenate(parts, 1, dtype=np.float32)
