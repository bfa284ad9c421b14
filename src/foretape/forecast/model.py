"""What all forecasting models have in common: their task, and how they are fitted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, TypeVar

import numpy as np

from foretape.core.errors import InputError, note, require_between
from foretape.core.threads import one_blas_thread, thread_map
from foretape.data.calendar.calendar import Calendar
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.forecast.calibration import Calibrator
from foretape.forecast.forecaster import Forecaster
from foretape.forecast.predictor import Predictor
from foretape.inputs.known import without_future_rows
from foretape.inputs.scaling import WARM_UP
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet
from foretape.io.reading import as_panel

DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
MOST_STEPS = 1000
# Older bars than fit within these are left out of training.
MOST_TRAINING_BARS = 400_000
MOST_TRAINING_CELLS = 20_000_000  # bars × steps × targets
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

    def fit(self, bars: Any, *, events: Any = None, until: Any = None, warm: Forecaster | None = None) -> Forecaster:
        """Fit on all the bars, or on those before `until`; from the start, or on from a `warm` fit of this model."""
        if warm is not None and warm.model != self:
            raise InputError("A warm start needs an earlier fit of the same model.")
        panel = as_panel(bars)
        if until is not None:
            panel = panel.between(stop=panel.clock.instant(until, "until"))
        return fit_together([self], panel, events, [warm] if warm else [])[0]

    @abstractmethod
    def learn(self, data: TrainingSet) -> Predictor:
        """Fit the predictor on the data's early labels."""


@one_blas_thread()
def fit_together(
    models: Sequence[Model], panel: Panel, events: Any = None, warm: Sequence[Forecaster] = ()
) -> list[Forecaster]:
    """Fit models of one task on one set of inputs. Those with a `warm` earlier fit go on from it."""
    panel = without_future_rows(panel, models[0].known)
    for model in models[1:]:
        _require_bars(model, panel)
    data = training_set(models[0], panel, events, warm[0].schema if warm else None)
    cutoff = int(panel.time.max())
    if any(earlier.cutoff > cutoff for earlier in warm):
        raise InputError("The model to start from has seen later bars than these. Supply them, or fit from the start.")
    data.warm.update({earlier.model: earlier.predictor for earlier in warm})
    fits = [data.fit(model) for model in models]
    calibrators = thread_map(lambda fit: Calibrator.learn(data, *fit), fits)
    return [
        Forecaster(model, data.schema, predictor.completed(data.refitted), calibrator, data.events, cutoff)
        for model, (predictor, _), calibrator in zip(models, fits, calibrators, strict=True)
    ]


def training_set(task: Model, panel: Panel, events: Any = None, schema: InputSchema | None = None) -> TrainingSet:
    """The inputs and labels for a model's task, by a given schema or one that is learned from these bars."""
    _require_bars(task, panel)
    calendar = schema.calendar if schema else Calendar.learn(panel, task.calendar)
    calendar.require_like(panel)
    most = min(MOST_TRAINING_BARS, MOST_TRAINING_CELLS // (task.horizon * len(task.targets)))
    if len(panel) > most:
        longest = int(panel.lengths.argmax())
        times = panel.time[panel.offsets[longest] : panel.offsets[longest + 1]]
        needed = times[-min(len(times), 4 * task.horizon + 250)]
        panel = panel.between(min(int(np.partition(panel.time, -most)[-most]), int(needed)))
        note(f"Training uses the latest {len(panel):,} bars, from {panel.clock.text(int(panel.time.min()))} on.")
    timeline = Timeline.place(events, calendar)
    data = TrainingSet(task, schema or InputSchema.learn(task, panel, calendar, timeline), panel, timeline)
    for output, transform in enumerate(data.schema.targets):
        if (count := int(np.isfinite(data.labels[:, 0, output]).sum())) < Model.fewest_bars // 2:
            raise InputError(f"{transform.name} has {count} usable values in the training bars. Supply more history.")
    return data


def can_fit(model: Model, panel: Panel) -> bool:
    usable = (panel.lengths - WARM_UP - model.horizon).clip(0)
    return bool(usable.sum() >= model.fewest_bars and usable.max() >= Model.fewest_bars)


def _require_bars(model: Model, panel: Panel) -> None:
    if can_fit(model, panel):
        return
    longest, overhead = int(panel.lengths.argmax()), WARM_UP + model.horizon
    other_way = (
        ", or use --model har" if panel.lengths.max() >= Model.fewest_bars + overhead else ", or shorten the horizon"
    )
    raise InputError(
        f"{panel.symbols[longest]} has {panel.lengths[longest]} bars to train on; {model.name} needs "
        f"{model.fewest_bars + overhead} at a horizon of {model.horizon}. Supply more history{other_way}."
    )
