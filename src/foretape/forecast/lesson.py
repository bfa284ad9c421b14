"""The training bars as inputs and labels, split once in time for every predictor."""

from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.data.timeline import Timeline
from foretape.forecast.inputs import InputRun, Recipe

HOLDOUT_SHARE = 0.15


def values_ahead(panel: Panel, values: Array, rows: Array, horizon: int) -> Array:
    """The values of the `horizon` bars after each row, shaped (row, step, series); NaN past the symbol's end."""
    later = rows[:, None] + np.arange(1, horizon + 1)
    later[later >= panel.offsets[panel.symbol_index[rows] + 1, None]] = len(panel)
    return np.asarray(np.concatenate([values, np.full((1, values.shape[1]), np.nan)])[later])


@final
class Lesson:
    """Every row is an origin. All symbols split at one time, and no label from after it is learned from."""

    def __init__(self, recipe: Recipe, panel: Panel, events: Timeline) -> None:
        self.recipe, self.panel, self.events = recipe, panel, events
        self.inputs = inputs = InputRun(recipe, panel.symbols, events).feed(panel, np.arange(len(panel)))
        truth = values_ahead(panel, inputs.value, inputs.origins, recipe.horizon)
        self.labels = ((truth - inputs.last[:, None] - inputs.anchor) / inputs.scale).clip(-1e4, 1e4).astype(np.float32)
        usable = np.isfinite(self.labels).any((1, 2))
        times = np.sort(panel.time[usable])
        self.split = int(times[int((1 - HOLDOUT_SHARE) * len(times))]) if len(times) else 0
        self.holdout = np.flatnonzero(usable & (panel.time >= self.split))
        self.early = np.flatnonzero(usable & (panel.time < self.split))
        before = np.bincount(panel.symbol_index[panel.time < self.split], minlength=len(panel.symbols))
        self._first_held_row = panel.offsets[:-1] + before

    def early_labels(self, origins: Array, steps: Array) -> Array:
        """Labels `steps` + 1 bars after the origins, NaN where they lie past the split."""
        crosses = origins + steps + 1 >= self._first_held_row[self.panel.symbol_index[origins]]
        return np.where(crosses[..., None], np.nan, self.labels[origins, steps])
