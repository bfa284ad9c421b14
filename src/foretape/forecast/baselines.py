"""The forecasts that any network must beat. All but `Naive` read the same calendar and events as the networks."""

from dataclasses import dataclass
from typing import final

from foretape.core.arrays import Array
from foretape.forecast.inputs import Inputs
from foretape.forecast.lesson import Lesson
from foretape.forecast.model import Model
from foretape.forecast.predictor import Pass, Predict, Predictor, as_bands
from foretape.forecast.recipe import Recipe
from foretape.forecast.regression import fit_regression


@final
@dataclass(frozen=True, kw_only=True)
class Naive(Model):
    """No change from the last value, inside a band as wide as the series' long-run changes."""

    name = "naive"

    def learn(self, lesson: Lesson) -> Predictor:
        return LastValue()


@final
@dataclass(frozen=True)
class LastValue(Predictor):
    fixed_centre = True

    def require_fits(self, recipe: Recipe) -> None:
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

    def learn(self, lesson: Lesson) -> Predictor:
        known = set(lesson.recipe.ahead_names)
        return fit_regression(
            lesson, lambda name, _: name in known and not name.startswith("season: change"), from_usual=True
        )


@final
@dataclass(frozen=True, kw_only=True)
class HAR(Model):
    """Corsi's heterogeneous autoregression: the target's own means and volatilities, from one bar to a year."""

    name = "har"

    def learn(self, lesson: Lesson) -> Predictor:
        known = set(lesson.recipe.ahead_names)
        return fit_regression(lesson, lambda name, target: name in known or name.startswith(f"{target}: "))


@final
@dataclass(frozen=True, kw_only=True)
class GARCH(Model):
    """A GJR-GARCH(1,1) band around the HAR centre, widened by events. One set of parameters serves all symbols."""

    name = "garch"

    def learn(self, lesson: Lesson) -> Predictor:
        known = set(lesson.recipe.ahead_names)
        return fit_regression(
            lesson, lambda name, target: name in known or name.startswith(f"{target}: mean"), garch=True
        )


@final
@dataclass(frozen=True, kw_only=True)
class Linear(Model):
    """A ridge regression on every input that the networks get."""

    name = "linear"

    def learn(self, lesson: Lesson) -> Predictor:
        return fit_regression(lesson, lambda name, target: True)
