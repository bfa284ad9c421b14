"""`smoothing`: a forecast with nothing to fit, which a short history therefore cannot mislead."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.forecast.fits import Fits
from foretape.forecast.model import Model
from foretape.forecast.predictor import Predictor
from foretape.forecast.regression import Regression
from foretape.inputs.anchors import WALK_SPAN
from foretape.inputs.input import ADJUSTED_MEAN, MEAN, SMOOTHED, USUAL, Input
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet
from foretape.inputs.transform import TargetTransform
from foretape.nets.steps import STEP_SHAPES, step_shapes
from foretape.stats.seasons import bars_a_day

FAST_SPANS, SLOW_SPANS = (3, 8), (20, 66)
FAST_SHARE, FADING = 0.75, 0.9  # the weight of the fast means at the origin, and what each step keeps of it
WALK_POWER, REVERTING_POWER = 0.5, 0.09  # of the step, by which the error grows


@final
@dataclass(frozen=True, kw_only=True)
class Smoothing(Model):
    """Exponential smoothing with fixed settings. It is what `auto` starts from where the pretrained net does not apply.

    A series that reverts goes back from its recent mean to a slower one, and a walk stays where it is. Monthly and
    quarterly series get a damped trend and a season. It reads no events. Its parameters are those of `Model`.

    Example:
        >>> months = pd.date_range("2020-01-01", periods=48, freq="MS")
        >>> sales = pd.DataFrame({"time": months, "close": 100 + np.arange(48) + 30 * (months.month == 12)})
        >>> table = ft.Smoothing(horizon=12).fit(sales).forecast(sales)
        >>> table.loc[table["q50"].idxmax(), "time"].month
        12
    """

    name = "smoothing"

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        schema, layout, outputs = data.schema, data.schema.layout, data.schema.outputs
        by_step = np.zeros((schema.horizon, len(layout.past) + len(layout.shared) + 1, 2 * outputs))
        ahead = np.zeros((len(layout.ahead), 2 * outputs), np.float32)
        for output, transform in enumerate(schema.targets):
            start, means = _start_and_means(schema, transform)
            if start:
                ahead[layout.ahead.index(start), output] = 1
            for span, weights in _mean_weights(schema.horizon).items() if means else ():
                by_step[:, layout.past.index(Input("series", transform.name, means, span)), output] = (
                    weights / transform.growth
                )
            by_step[:, -1, outputs + output] = _log_widths(transform, reverts=bool(means))
        by_shape = np.linalg.lstsq(step_shapes(schema.horizon), by_step.reshape(schema.horizon, -1))[0]
        now = by_shape.reshape(STEP_SHAPES, *by_step.shape[1:]).transpose(1, 0, 2).astype(np.float32, order="C")
        # The filters hold a trend back themselves, as far as it may be chance.
        validated = tuple(float(has_trend(schema, transform)) for transform in schema.targets)
        return Regression(now, ahead, np.empty((0, 4)), validated, from_usual=False)


def has_trend(schema: InputSchema, transform: TargetTransform) -> bool:
    return Input("series", transform.name, SMOOTHED) in schema.layout.by_step


def _start_and_means(schema: InputSchema, transform: TargetTransform) -> tuple[Input | None, str]:
    """The input that the centre starts from, if not from the anchor, and the statistic of the means that move it."""
    if has_trend(schema, transform):
        return Input("series", transform.name, SMOOTHED), ""
    if bars_a_day(schema.calendar) and (usual := Input("season", transform.name, USUAL)) in schema.layout.by_step:
        return usual, ADJUSTED_MEAN
    return None, "" if transform.span == WALK_SPAN or transform.periods else MEAN


def _mean_weights(horizon: int) -> dict[int, Array]:
    fast = FAST_SHARE * FADING ** np.arange(1, horizon + 1)
    return dict.fromkeys(FAST_SPANS, fast / len(FAST_SPANS)) | dict.fromkeys(SLOW_SPANS, (1 - fast) / len(SLOW_SPANS))


def _log_widths(transform: TargetTransform, *, reverts: bool) -> Array:
    """They undo the growth that was measured on the training bars, where there is a better guess."""
    steps = np.arange(1, len(transform.growth) + 1)
    power = WALK_POWER if transform.is_walk else REVERTING_POWER
    return np.asarray(np.log(steps**power / transform.growth) * (reverts or transform.is_walk))
