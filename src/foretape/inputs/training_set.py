"""The training bars as inputs and labels, split once in time for every predictor."""

from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.data.calendar.markets import learn_calendar
from foretape.data.clock import EARLIEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.inputs.running import InputBlock, InputRun
from foretape.inputs.schema import InputSchema
from foretape.inputs.task import Task
from foretape.io.events import place_events

HOLDOUT_SHARE = 0.15
FORETOLD_SHARE = 0.8  # of the bars, which leaves a margin before the holdout
FEWEST_LABELS = 10
LARGEST_LABEL = 1e4
RARE_BREAKS = 0.05  # of the labels; breaks that are in more of them belong in the band
# The sample has so many origins from the holdout, and as many from before it, within these limits on origins × steps.
SAMPLE_ORIGINS, FEWEST_SAMPLE_CELLS, MOST_SAMPLE_CELLS = 5000, 150_000, 1_500_000
# Older bars than fit within these are left out of training; but so many bar times, and so many horizons, are kept.
# Where those alone pass the limit on cells, symbols are left out.
MOST_TRAINING_BARS = 400_000
MOST_TRAINING_CELLS = 20_000_000  # bars × steps × targets
KEPT_TIMES, KEPT_HORIZONS = 250, 4


@final
@dataclass(frozen=True, eq=False, repr=False)
class TrainingSet:
    """What a model learns from. Every row of `panel` is an origin, and all symbols are split at one time.

    Attributes:
        schema: What the inputs are. `schema.layout` has an `Input` for each of their columns.
        panel: The bars, as arrays.
        events: The events, in bar time.
        inputs: The inputs' values.
        labels: Shaped (row, step, target): the distance from the anchor, over its usual size; NaN where unknown.
        split: The time at which the holdout starts.
        train: The rows to fit on. `train_labels` gives their labels without those that lie past the split.
        holdout: The rows from the split on, which stop the training and weigh an ensemble.
        sample: The inputs at some origins of both, where predictors are weighed and calibrated.

    Example:
        >>> class Curious(ft.Model):
        ...     name = "curious"
        ...
        ...     def learn(self, data, fits):
        ...         print(data.labels.shape[1:])
        ...         return fits.predictor(self.same_task(ft.Naive))
        >>> fitted = Curious(horizon=5).fit(bars)
        (5, 1)
    """

    schema: InputSchema
    panel: Panel
    events: Timeline
    inputs: InputBlock
    labels: Array
    split: int
    train: Array
    holdout: Array
    sample: InputBlock
    first_held_rows: Array  # for each symbol

    @staticmethod
    def of(task: Task, panel: Panel, events: Any = None, schema: InputSchema | None = None) -> TrainingSet:
        """The inputs and labels for a task, by a given schema or one that is learned from these bars."""
        panel = panel.reordered(panel.content_order())
        calendar = schema.calendar if schema else learn_calendar(panel, task.calendar)
        calendar.require_like(panel)
        panel, timeline = _latest_bars(task, panel), place_events(events, calendar)
        schema = schema or InputSchema.learn(task, panel, calendar, timeline)
        run = InputRun(schema, panel, _partly_foretold(timeline, panel))
        inputs = _origins_alone(run.feed(panel, _rows_within_memory(task, panel)))
        panel, labels = inputs.panel, _labels(schema, inputs)

        usable = np.isfinite(labels).any((1, 2))
        times = np.sort(panel.time[usable])
        split = int(times[int((1 - HOLDOUT_SHARE) * len(times))])
        is_held = panel.time >= split
        train, holdout = np.flatnonzero(usable & ~is_held), np.flatnonzero(usable & is_held)
        first_held = panel.offsets[:-1] + np.bincount(panel.symbol_index[~is_held], minlength=len(panel.symbols))
        cells = int(np.clip(SAMPLE_ORIGINS * schema.horizon, FEWEST_SAMPLE_CELLS, MOST_SAMPLE_CELLS))
        most, rng = cells // schema.horizon, np.random.default_rng(0)
        drawn = np.sort(np.concatenate([rng.permutation(rows)[:most] for rows in (train, holdout)]))
        return TrainingSet(schema, panel, timeline, inputs, labels, split, train, holdout, inputs.at(drawn), first_held)

    def train_labels(self, origins: Array, steps: Array) -> Array:
        """Labels `steps` + 1 bars after the origins, NaN where they lie past the split."""
        crosses = origins + steps + 1 >= self.first_held_rows[self.panel.symbol_index[origins]]
        return np.where(crosses[..., None], np.nan, self.labels[origins, steps])


def values_ahead(panel: Panel, values: Array, rows: Array, horizon: int) -> Array:
    """The values of the `horizon` bars after each row, shaped (row, step, series); NaN past the symbol's end."""
    later = rows[:, None] + np.arange(1, horizon + 1)
    ahead = np.asarray(values[later.clip(max=len(panel) - 1)], np.float64)
    ahead[later >= panel.offsets[panel.symbol_index[rows] + 1, None]] = np.nan
    return ahead


def _labels(schema: InputSchema, inputs: InputBlock) -> Array:
    labels = values_ahead(inputs.panel, inputs.value, inputs.origins, schema.horizon)
    labels -= inputs.last[:, None]
    labels -= inputs.anchor
    labels /= inputs.scale
    for output, transform in enumerate(schema.targets):
        if (count := int(np.isfinite(labels[:, 0, output]).sum())) < FEWEST_LABELS:
            raise InputError(f"{transform.name} has {count} usable values in the training bars. Supply more history.")
        # A series that has never moved has no scale, and would teach that bands have no width.
        still = inputs.still[:, output]
        if np.isfinite(labels[~still, 0, output]).sum() >= FEWEST_LABELS + schema.horizon:
            labels[still, :, output] = np.nan
        if inputs.breaks[:, output].any():
            _leave_out_rare_breaks(labels[..., output], inputs.breaks[:, output], inputs.panel)
    return labels.clip(-LARGEST_LABEL, LARGEST_LABEL, out=labels).astype(np.float32)


def _leave_out_rare_breaks(labels: Array, breaks: Array, panel: Panel) -> None:
    """One break lies within the horizon of many origins, and would teach that whatever came before it foretells one."""
    so_far = np.cumsum(breaks)[:, None]
    across = values_ahead(panel, so_far, np.arange(len(panel)), labels.shape[1])[..., 0] > so_far
    if across.mean() < RARE_BREAKS:
        labels[across] = np.nan


def _latest_bars(task: Task, panel: Panel) -> Panel:
    most = min(MOST_TRAINING_BARS, MOST_TRAINING_CELLS // (task.horizon * len(task.targets)))
    if len(panel) <= most:
        return panel
    longest = int(panel.lengths.argmax())
    times = panel.time[panel.offsets[longest] : panel.offsets[longest + 1]]
    needed = times[-min(len(times), KEPT_HORIZONS * task.horizon + KEPT_TIMES)]
    latest = panel.between(min(int(np.partition(panel.time, -most)[-most]), int(needed)))
    if len(latest) < len(panel):
        note(f"Training uses the latest {len(latest):,} bars, from {latest.clock.text(int(latest.time.min()))} on.")
    return latest


def _rows_within_memory(task: Task, panel: Panel) -> Array:
    """The rows of as many whole symbols as fit, the longest first: a long horizon needs all of a symbol's bars."""
    most = MOST_TRAINING_CELLS // (task.horizon * len(task.targets))
    shuffled = np.random.default_rng(0).permutation(len(panel.symbols))
    order = shuffled[np.argsort(-panel.lengths[shuffled], kind="stable")]
    # The symbol that crosses the limit is kept, so there is always one.
    kept = order[: np.searchsorted(panel.lengths[order].cumsum(), most) + 1]
    if len(kept) < (symbols := np.count_nonzero(panel.lengths)):
        note(f"To bound memory at this horizon, training uses {len(kept):,} of the {symbols:,} symbols.")
    return np.flatnonzero(np.isin(panel.symbol_index, kept))


def _origins_alone(inputs: InputBlock) -> InputBlock:
    """Without the other rows, which have served the inputs that look across symbols."""
    rows = inputs.origins
    if len(rows) == len(inputs.panel):
        return inputs
    value, shock, past = inputs.value[rows], inputs.shock[rows], inputs.past[rows]
    return replace(
        inputs, panel=inputs.panel.take(rows), value=value, shock=shock, past=past, origins=np.arange(len(rows))
    )


def _partly_foretold(events: Timeline, panel: Panel) -> Timeline:
    """The unscheduled events of two in three dates well before the holdout, as if they had been announced.

    A model that is never told of one coming cannot say what its own bar will do, which a what-if asks. The holdout
    and all later use get the events as they really became known.
    """
    if not len(events):
        return events
    date_number = np.unique(events.at, return_inverse=True)[1]
    foretold = (events.at < np.quantile(panel.time, FORETOLD_SHARE)) & (date_number % 3 < 2)
    return replace(events, known=np.where(foretold, EARLIEST, events.known))
