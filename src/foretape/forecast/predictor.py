"""The middle part of a forecaster: scaled inputs in, scaled bands out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from threading import Lock
from typing import Any, ClassVar, NamedTuple, final

import numpy as np

from foretape.core.arrays import Array
from foretape.inputs.input import Input
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.nets.settings import LossCurve
from foretape.stats.garch import Garch

# Shaped (origin, step, output, 3): the centre, and the standard deviations below and above it.
type Predict = Callable[[InputBlock], Array]
type ByBlock[Made] = Callable[[InputBlock], Made]


class KnownShape(NamedTuple):
    """The quantiles of a predictor's errors over its widths, as found on other bars; `worth` so many of these."""

    levels: tuple[float, ...]
    quantiles: Array
    worth: float


class Predictor(ABC):
    """What a model learns. Subclass it as a frozen dataclass with `eq=False`, and supply `start`.

    Its bands are in the units of the training set's labels. The calibrator then turns them into quantiles.

    Example:
        >>> class Anchor(ft.Predictor):
        ...     def start(self, run):
        ...         return lambda inputs: ft.as_bands(np.zeros(inputs.scale.shape), 1.0)
        >>> class Anchored(ft.Model):
        ...     name = "anchored"
        ...
        ...     def learn(self, data, fits):
        ...         return Anchor()
        >>> table = Anchored().fit(bars).forecast(bars)
    """

    fixed_centre: ClassVar[bool] = False  # whether calibration must leave the centre as it is

    @abstractmethod
    def start(self, run: PredictorRun) -> Predict:
        """A function to call on consecutive blocks of bars. It holds whatever state the predictor needs."""

    def require_fits(self, schema: InputSchema) -> None:  # noqa: B027 (optional)
        """Refuse saved arrays whose shapes do not match the inputs."""

    def validated_shrinkage(self, output: int) -> float:
        """How much of this output's centre was borne out by cross-validation, which has more bars than the holdout."""
        return 0.0

    def known_shape(self, output: int) -> KnownShape | None:
        """Where this output's calibration starts, if the predictor has been calibrated before."""
        return None

    def completed(self) -> Predictor:
        """This predictor once the holdout has done its work: parts that were fitted on it too take their places."""
        return self

    @property
    def members(self) -> Mapping[Any, Predictor]:
        """Of an ensemble, each member's model and predictor."""
        return {}

    def member_weights(self, output: int) -> list[list[float]]:
        """Of an ensemble, each member's weight in this output's centre and two widths."""
        return []

    @property
    def garch_fits(self) -> tuple[Garch, ...]:
        """The GARCH of each output, if the widths come from one."""
        return ()

    @property
    def curves(self) -> tuple[LossCurve, ...]:
        """The loss curves of the networks in it."""
        return ()


@final
class PredictorRun:
    """Predictors going through the same bars. One that is wanted twice, alone and in an ensemble, runs once.

    The last three parameters are for a predictor that works out inputs of its own. It may pool only symbols whose
    `cohorts` are equal, and passes its inputs through `spoiled`, by which their importance is measured. Until then
    they are the same as in the run that this one is `beside`, so they are worked out once.
    """

    def __init__(
        self,
        schema: InputSchema,
        symbols: int,
        cohorts: Array | None = None,
        spoiled: Callable[[Array, tuple[Input, ...]], Array] = lambda values, inputs: values,
        beside: PredictorRun | None = None,
    ) -> None:
        self.schema, self.symbols, self.spoiled = schema, symbols, spoiled
        self.cohorts = np.arange(symbols) if cohorts is None else cohorts
        self._started: dict[Predictor, Predict] = {}
        self._own_inputs: dict[Predictor, Any] = {} if beside is None else beside._own_inputs

    def start(self, predictor: Predictor) -> Predict:
        if predictor not in self._started:
            self._started[predictor] = _once_for_each(lambda inputs: inputs, predictor.start(self))
        return self._started[predictor]

    def own_inputs[Made](self, predictor: Predictor, feed: ByBlock[Made]) -> ByBlock[Made]:
        """The predictor's `feed`, which may read only the bars, the times ahead and the events; or its twin's."""
        once = _once_for_each(lambda inputs: inputs.last, feed)  # an array that a block's spoiled copies share
        shared: ByBlock[Made] = self._own_inputs.setdefault(predictor, once)
        return shared


def _once_for_each[Made](identity: ByBlock[object], work: ByBlock[Made]) -> ByBlock[Made]:
    """Work that moves state on must not be done twice, however many threads ask for a block's result."""
    latest: list[tuple[object, Made]] = []
    lock = Lock()

    def once(inputs: InputBlock) -> Made:
        with lock:
            if not latest or latest[0][0] is not identity(inputs):
                latest.clear()
                latest.append((identity(inputs), work(inputs)))
            return latest[0][1]

    return once


def as_bands(centre: Array, width: Array | float) -> Array:
    """Symmetric bands, as a `Predictor` gives them.

    Parameters:
        centre: Shaped (origin, step, target).
        width: The standard deviation about it, in any shape that broadcasts against it.

    Example:
        >>> ft.as_bands(np.zeros((100, 10, 1)), 1.0).shape
        (100, 10, 1, 3)
    """
    bands = np.empty((*centre.shape, 3), np.float32)
    bands[..., 0], bands[..., 1], bands[..., 2] = centre, width, width
    return bands
