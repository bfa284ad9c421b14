"""The response that a fitted model has learned: its forecast when told of an event, less that when not told."""

from dataclasses import replace

import numpy as np

from foretape.core.arrays import Array
from foretape.data.clock import EARLIEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.event_study.measured import windows
from foretape.forecast.model import Forecaster
from foretape.forecast.predictor import PredictorRun
from foretape.inputs.running import InputRun

LEAD = 2  # bars before the event, from which it is forecast; a model knows of no effect earlier than the bar before
BLOCK_BARS = 200_000


def learned_response(
    fitted: Forecaster, panel: Panel, events: Timeline, kind: str, rows: Array, offsets: Array
) -> Array:
    """The mean over the events at `rows`, shaped (offset, output); NaN past the model's horizon."""
    schema, response = fitted.schema, np.full((len(offsets), fitted.schema.outputs), np.nan)
    origins, exists = windows(panel, rows, np.array([-LEAD]))
    if kind not in [known.name for known in schema.kinds] or not exists.any():
        return response
    mine = np.array(events.kinds) == kind
    marked = panel.with_columns({" origin": np.isin(np.arange(len(panel)), origins[exists]).astype(np.float64)})
    told, untold = (
        _centres(fitted, marked, replace(events, known=np.where(mine, known, events.known)))
        for known in (EARLIEST, events.at)
    )
    usable = np.isfinite(told)
    effect = np.where(usable, told - untold, 0).sum(0) / usable.sum(0).clip(1)
    steps = offsets + LEAD - 1
    response[steps < 0] = 0
    within = (steps >= 0) & (steps < schema.horizon)
    response[within] = effect[steps[within]]
    return response


def _centres(fitted: Forecaster, marked: Panel, events: Timeline) -> Array:
    run = InputRun(fitted.schema, marked, events)
    predict, parts = PredictorRun(fitted.schema, len(marked.symbols)).start(fitted.predictor), []
    for block in marked.blocks(BLOCK_BARS):
        inputs = run.feed(block, np.flatnonzero(block.columns[" origin"]))
        parts.append(predict(inputs)[..., 0] * inputs.scale * fitted.calibrator.shrinkage + inputs.anchor)
    return np.concatenate(parts)
