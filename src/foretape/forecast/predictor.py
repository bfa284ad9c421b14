"""The middle part of a forecaster: scaled inputs in, scaled bands out."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from foretape.core.arrays import Array
from foretape.forecast.inputs import Inputs, Recipe
from foretape.nets.settings import LossCurve

# Shaped (origin, step, output, 3): the centre, and the standard deviations below and above it.
Predict = Callable[[Inputs], Array]


class Predictor(ABC):
    @abstractmethod
    def start(self, recipe: Recipe, symbols: int) -> Predict:
        """A function to call on consecutive blocks of bars. It holds whatever state the predictor needs."""

    @property
    def curves(self) -> tuple[LossCurve, ...]:
        """The loss curves of the networks in it."""
        return ()
