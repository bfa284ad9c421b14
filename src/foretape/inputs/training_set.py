"""The training bars as inputs and labels, split once in time for every predictor."""

from collections.abc import Callable
from dataclasses import replace
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar, final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.clock import EARLIEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.forecast.predictor import Pass, Predictor
from foretape.inputs.running import InputRun
from foretape.inputs.schema import InputSchema

if TYPE_CHECKING:
    from foretape.forecast.model import Model

HOLDOUT_SHARE = 0.15
MOST_SAMPLE_CELLS = 150_000  # origins × steps from the holdout, and as many from before it
Made = TypeVar("Made")


def values_ahead(panel: Panel, values: Array, rows: Array, horizon: int) -> Array:
    """The values of the `horizon` bars after each row, shaped (row, step, series); NaN past the symbol's end."""
    later = rows[:, None] + np.arange(1, horizon + 1)
    ahead = np.asarray(values[later.clip(max=len(panel) - 1)], np.float64)
    ahead[later >= panel.offsets[panel.symbol_index[rows] + 1, None]] = np.nan
    return ahead


def _partly_foretold(events: Timeline, panel: Panel) -> Timeline:
    """Two in three of the unscheduled events well before the holdout, as if their dates had been announced.

    A model that is never told of one coming cannot say what its own bar will do, which a what-if asks. The holdout
    and all later use get the events as they really became known.
    """
    if not len(events):
        return events
    early = events.at < np.quantile(panel.time, 0.95 - HOLDOUT_SHARE)
    return replace(events, known=np.where(early & (np.arange(len(events)) % 3 < 2), EARLIEST, events.known))


@final
class TrainingSet:
    """Every row is an origin. All symbols split at one time, and no label from after it is learned from."""

    def __init__(self, task: Model, schema: InputSchema, panel: Panel, events: Timeline) -> None:
        self.task, self.schema, self.panel, self.events = task, schema, panel, events
        self.inputs = inputs = InputRun(schema, panel, _partly_foretold(events, panel)).feed(
            panel, np.arange(len(panel))
        )
        labels = values_ahead(panel, inputs.value, inputs.origins, schema.horizon)
        labels -= inputs.last[:, None]
        labels -= inputs.anchor
        labels /= inputs.scale
        self.labels = labels.clip(-1e4, 1e4, out=labels).astype(np.float32)
        usable = np.isfinite(self.labels).any((1, 2))
        times = np.sort(panel.time[usable])
        self.split = int(times[int((1 - HOLDOUT_SHARE) * len(times))]) if len(times) else 0
        self.holdout = np.flatnonzero(usable & (panel.time >= self.split))
        self.early = np.flatnonzero(usable & (panel.time < self.split))
        before = np.bincount(panel.symbol_index[panel.time < self.split], minlength=len(panel.symbols))
        self._first_held_row = panel.offsets[:-1] + before
        most, rng = max(MOST_SAMPLE_CELLS // schema.horizon, 5000), np.random.default_rng(0)
        drawn = [rng.permutation(rows)[:most] for rows in (self.early, self.holdout)]
        self.sample = inputs.at(np.sort(np.concatenate(drawn)))  # where predictors are weighed and calibrated
        self.warm: dict[Model, Predictor] = {}  # earlier fits to start from
        self.refitted: dict[Predictor, Predictor] = {}  # for use once the holdout has done its work
        self._lock = RLock()
        self._pass = Pass(schema, len(panel.symbols))
        self._made: dict[Any, Any] = {}

    def early_labels(self, origins: Array, steps: Array) -> Array:
        """Labels `steps` + 1 bars after the origins, NaN where they lie past the split."""
        crosses = origins + steps + 1 >= self._first_held_row[self.panel.symbol_index[origins]]
        return np.where(crosses[..., None], np.nan, self.labels[origins, steps])

    def once(self, make: Callable[[TrainingSet], Made]) -> Made:
        """Something that several models derive from this data."""
        with self._lock:
            if make not in self._made:
                self._made[make] = make(self)
        return self._made[make]  # type: ignore[no-any-return]

    def fit(self, model: Model) -> tuple[Predictor, Array]:
        """The model's predictor and its bands on the sample. A model that is asked for twice is fitted once."""
        if model not in self._made:
            self._made[model] = model.learn(self)
        return self._made[model], self._pass.start(self._made[model])(self.sample)
