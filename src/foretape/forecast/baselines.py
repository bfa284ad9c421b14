"""The forecasts that any network must beat. All but `Naive` read the same calendar and events as the networks."""

from dataclasses import dataclass
from typing import final

from foretape.core.arrays import Array
from foretape.forecast.model import Model
from foretape.forecast.predictor import Pass, Predict, Predictor, as_bands
from foretape.forecast.regression import fit_regression
from foretape.inputs.running import Inputs
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet


@final
@dataclass(frozen=True, kw_only=True)
class Naive(Model):
    """No change from the last value, inside a band as wide as the series' long-run changes."""

    name = "naive"

    def learn(self, data: TrainingSet) -> Predictor:
        return LastValue()


@final
@dataclass(frozen=True)
class LastValue(Predictor):
    fixed_centre = True

    def require_fits(self, schema: InputSchema) -> None:
        """It holds no arrays."""

    def start(self, through: Pass) -> Predict:
        def predict(inputs: Inputs) -> Array:
            return as_bands(-inputs.anchor / inputs.scale, inputs.long_scale[:, None])

        return predict


@final
@dataclass(frozen=True, kw_only=True)
class Seasonal(Model):
    """What is usual: the long-run level (a walk's last value), moved by the season, the calendar and events."""

    name = "seasonal"

    def learn(self, data: TrainingSet) -> Predictor:
        known = set(data.schema.ahead_names)
        return fit_regression(
            data, lambda name, _: name in known and not name.startswith("season: change"), from_usual=True
        )


@final
@dataclass(frozen=True, kw_only=True)
class HAR(Model):
    """Corsi's heterogeneous autoregression: the target's own means and volatilities, from one bar to a year."""

    name = "har"

    def learn(self, data: TrainingSet) -> Predictor:
        known = set(data.schema.ahead_names)
        return fit_regression(data, lambda name, target: name in known or name.startswith(f"{target}: "))


@final
@dataclass(frozen=True, kw_only=True)
class GARCH(Model):
    """A GJR-GARCH(1,1) band around the HAR centre, widened by events. One set of parameters serves all symbols."""

    name = "garch"

    def learn(self, data: TrainingSet) -> Predictor:
        known = set(data.schema.ahead_names)
        return fit_regression(
            data, lambda name, target: name in known or name.startswith(f"{target}: mean"), garch=True
        )


@final
@dataclass(frozen=True, kw_only=True)
class Linear(Model):
    """A ridge regression on every input that the networks get."""

    name = "linear"

    def learn(self, data: TrainingSet) -> Predictor:
        return fit_regression(data, lambda name, target: True)
