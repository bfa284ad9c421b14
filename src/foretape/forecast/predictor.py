"""The middle part of a forecaster: scaled inputs in, scaled bands out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar, final

import numpy as np

from foretape.core.arrays import Array
from foretape.inputs.running import Inputs
from foretape.inputs.schema import InputSchema
from foretape.nets.settings import LossCurve

# Shaped (origin, step, output, 3): the centre, and the standard deviations below and above it.
Predict = Callable[[Inputs], Array]


class Predictor(ABC):
    fixed_centre: ClassVar[bool] = False  # whether calibration must leave the centre as it is

    @abstractmethod
    def start(self, through: Pass) -> Predict:
        """A function to call on consecutive blocks of bars. It holds whatever state the predictor needs."""

    @abstractmethod
    def require_fits(self, schema: InputSchema) -> None:
        """Refuse saved arrays whose shapes do not match the inputs."""

    def proven_share(self, output: int) -> float:
        """How much of this output's centre was borne out by cross-validation, which has more bars than the holdout."""
        return 0.0

    def completed(self, refitted: Mapping[Predictor, Predictor]) -> Predictor:
        """This predictor with each part that was fitted again, on the holdout too, in its place."""
        return refitted.get(self, self)

    @property
    def curves(self) -> tuple[LossCurve, ...]:
        """The loss curves of the networks in it."""
        return ()


@final
class Pass:
    """Predictors going through the same bars. One that is wanted twice, alone and in an ensemble, runs once."""

    def __init__(self, schema: InputSchema, symbols: int) -> None:
        self.schema, self.symbols = schema, symbols
        self._started: dict[Predictor, Predict] = {}

    def start(self, predictor: Predictor) -> Predict:
        if predictor not in self._started:
            predict, latest = predictor.start(self), dict[Inputs, Array]()

            def once_a_block(inputs: Inputs) -> Array:
                if inputs not in latest:
                    latest.clear()
                    latest[inputs] = predict(inputs)
                return latest[inputs]

            self._started[predictor] = once_a_block
        return self._started[predictor]


def as_bands(centre: Array, width: Array) -> Array:
    """Symmetric bands; `width` broadcasts against `centre`."""
    bands = np.empty((*centre.shape, 3), np.float32)
    bands[..., 0], bands[..., 1], bands[..., 2] = centre, width, width
    return bands
