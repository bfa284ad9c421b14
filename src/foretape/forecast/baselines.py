"""The forecasts that any model must beat."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.forecast.inputs import Inputs, Recipe
from foretape.forecast.lesson import Lesson
from foretape.forecast.model import Model
from foretape.forecast.predictor import Predict, Predictor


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
    def start(self, recipe: Recipe, symbols: int) -> Predict:
        def predict(inputs: Inputs) -> Array:
            return as_bands(-inputs.anchor / inputs.scale, inputs.long_scale[:, None])

        return predict


def as_bands(centre: Array, width: Array) -> Array:
    """Symmetric bands; `width` broadcasts against `centre`."""
    bands = np.empty((*centre.shape, 3), np.float32)
    bands[..., 0], bands[..., 1:] = centre, width[..., None]
    return bands
