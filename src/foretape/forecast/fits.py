"""The work that the models of one task share while they are fitted."""

from collections.abc import Callable, Mapping
from threading import RLock
from typing import Any, Protocol, final

from foretape.core.arrays import Array
from foretape.data.known_at import symbol_cohorts
from foretape.forecast.design import DesignMatrix
from foretape.forecast.predictor import Predictor, PredictorRun
from foretape.inputs.training_set import TrainingSet


class Learner(Protocol):
    def learn(self, data: TrainingSet, fits: Fits) -> Predictor: ...


@final
class Fits:
    """Lets a model build on others, each of which is fitted once however many ask for it.

    Attributes:
        design: The training set as one matrix, for `fit_regression`.
        earlier: For a warm start, the earlier predictor of each model.

    Example:
        >>> class Borrower(ft.Model):
        ...     name = "borrower"
        ...
        ...     def learn(self, data, fits):
        ...         return fits.predictor(self.same_task(ft.HAR))
        >>> fitted = Borrower().fit(bars)
    """

    def __init__(self, data: TrainingSet, earlier: Mapping[Any, Predictor]) -> None:
        self._data, self.earlier = data, dict(earlier)
        for predictor in earlier.values():
            self.earlier.update(predictor.members)
        self._on_sample = self._run()
        self._made: dict[object, Any] = {}
        self._locks: dict[object, RLock] = {}

    @property
    def design(self) -> DesignMatrix:
        return self._once("design", lambda: DesignMatrix(self._data))

    def predictor(self, model: Learner) -> Predictor:
        """The model's predictor, which has not seen the holdout."""
        return self._once(("predictor", model), lambda: model.learn(self._data, self))

    def sample_bands(self, model: Learner) -> Array:
        """Its bands at the origins of the training set's sample."""
        return self._once(("sample", model), lambda: self.bands_of(self.predictor(model)))

    def bands_of(self, predictor: Predictor) -> Array:
        """As `sample_bands`, of a predictor that no model stands for."""
        return self._on_sample.start(predictor)(self._data.sample)

    def bands(self, model: Learner) -> Array:
        """Its centre and lower width at every origin."""
        run = self._run()
        return self._once(("all", model), lambda: run.start(self.predictor(model))(self._data.inputs)[..., :2].copy())

    def _run(self) -> PredictorRun:
        return PredictorRun(self._data.schema, len(self._data.panel.symbols), symbol_cohorts(self._data.panel))

    def _once[Made](self, key: object, make: Callable[[], Made]) -> Made:
        with self._locks.setdefault(key, RLock()):
            if key not in self._made:
                self._made[key] = make()
        made: Made = self._made[key]
        return made
