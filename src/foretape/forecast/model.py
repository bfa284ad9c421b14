"""What all forecasting models have in common: their task, and how they are fitted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeVar

import numpy as np

from foretape.core.errors import InputError, require_between
from foretape.data.calendar import Calendar
from foretape.data.panel import Panel
from foretape.data.reading import as_panel
from foretape.data.timeline import Timeline
from foretape.forecast.calibration import Calibrator
from foretape.forecast.forecaster import Forecaster
from foretape.forecast.inputs import Recipe
from foretape.forecast.lesson import Lesson
from foretape.forecast.predictor import Predictor
from foretape.forecast.scaling import WARM_UP

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MOST_STEPS = 1000
MOST_TRAINING_CELLS = 5_000_000  # bars × steps; older bars than fit in this are left out of training
MOST_CALIBRATION_CELLS = 300_000  # from the holdout, and again from before it
Other = TypeVar("Other", bound="Model")


@dataclass(frozen=True, kw_only=True)
class Model(ABC):
    """A frozen description of a forecaster. `fit` returns a new fitted object and leaves this one as it is."""

    name: ClassVar[str]
    fewest_bars: ClassVar[int] = 20  # besides the warm-up and the horizon

    target: str | Sequence[str] = "price"
    horizon: int = 10
    quantiles: Sequence[float] = DECILES
    inputs: Sequence[str] = ()
    known: Sequence[str] = ()
    calendar: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, list | np.ndarray) or (field.name in ("inputs", "known") and isinstance(value, str)):
                object.__setattr__(self, field.name, (value,) if isinstance(value, str) else tuple(value))
        require_between("horizon", self.horizon, 1, MOST_STEPS)
        require_between("seed", self.seed, 0, 2**63)
        require_between("The number of targets", len(self.targets), 1, 100)
        require_between("The number of quantiles", len(self.quantiles), 1, 999)
        for level in self.quantiles:
            require_between("A quantile", level, 0.0001, 0.9999)

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,) if isinstance(self.target, str) else tuple(dict.fromkeys(self.target))

    @property
    def levels(self) -> tuple[float, ...]:
        return tuple(sorted({float(level) for level in self.quantiles}))

    def same_task(self, kind: type[Other], **settings: Any) -> Other:
        """Another kind of model with this one's targets, horizon, quantiles, inputs, calendar and seed."""
        return kind(**({field.name: getattr(self, field.name) for field in fields(Model)} | settings))

    def fit(self, bars: Any, *, events: Any = None, until: Any = None) -> Forecaster:
        """Fit on all the bars, or on those before `until`."""
        panel = as_panel(bars)
        if until is not None:
            panel = panel.between(stop=panel.clock.instant(until, "until"))
        return fit_together([self], panel, events)[0]

    @abstractmethod
    def learn(self, lesson: Lesson) -> Predictor:
        """Fit the predictor on the lesson's early labels."""


def fit_together(models: Sequence[Model], panel: Panel, events: Any = None) -> list[Forecaster]:
    """Fit models of one task on one set of inputs."""
    task = models[0]
    for model in models:
        _require_bars(model, panel)
    cutoff = int(panel.time.max())
    calendar = Calendar.learn(panel, task.calendar)
    if len(panel) > (most := MOST_TRAINING_CELLS // max(task.horizon, 10)):
        longest_kept = np.sort(panel.time[panel.offsets[(s := panel.lengths.argmax())] : panel.offsets[s + 1]])
        needed = longest_kept[-min(len(longest_kept), 4 * task.horizon + 250)]
        panel = panel.between(min(int(np.partition(panel.time, -most)[-most]), int(needed)))
    recipe = Recipe.learn(panel, calendar, task.targets, task.horizon)
    lesson = Lesson(recipe, panel, Timeline.place(events, calendar))
    for output, channel in enumerate(recipe.forecast_channels):
        if (count := int(np.isfinite(lesson.labels[:, 0, output]).sum())) < Model.fewest_bars // 2:
            raise InputError(f"{channel.name} has {count} usable values in the training bars. Supply more history.")
    most = max(MOST_CALIBRATION_CELLS // task.horizon, 1000)
    rng = np.random.default_rng(0)
    origins = np.sort(np.concatenate([rng.permutation(rows)[:most] for rows in (lesson.early, lesson.holdout)]))
    sample = lesson.inputs.at(origins)
    forecasters = []
    for model in models:
        predictor = model.learn(lesson)
        calibrator = Calibrator.learn(lesson, origins, predictor.start(recipe, len(panel.symbols))(sample))
        forecasters.append(Forecaster(model, recipe, predictor, calibrator, lesson.events, cutoff))
    return forecasters


def _require_bars(model: Model, panel: Panel) -> None:
    overhead = WARM_UP + model.horizon
    usable = (panel.lengths - overhead).clip(0)
    if usable.sum() >= model.fewest_bars and usable.max() >= Model.fewest_bars:
        return
    longest = int(panel.lengths.argmax())
    other_way = ", or use --model naive" if usable.max() >= Model.fewest_bars else ", or shorten the horizon"
    raise InputError(
        f"{panel.symbols[longest]} has {panel.lengths[longest]} bars to train on; {model.name} needs "
        f"{model.fewest_bars + overhead} at a horizon of {model.horizon}. Supply more history{other_way}."
    )
