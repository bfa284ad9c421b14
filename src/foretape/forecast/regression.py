"""The linear predictor: what the fitted baselines are made of, and where the networks start."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.modelfile import require_shape
from foretape.forecast.design import DesignMatrix
from foretape.forecast.predictor import Predict, Predictor, PredictorRun, as_bands
from foretape.inputs.anchors import STEADY_SPAN
from foretape.inputs.input import CONSTANT, MEAN, Input
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.nets.steps import STEP_SHAPES, step_shapes
from foretape.stats.garch import Garch
from foretape.stats.ridge import Ridge
from foretape.stats.shrinkage import shrinkage_of, time_blocks

# Inputs of one source share a ridge penalty. The constant's group, 0, has none to speak of.
PENALTY_GROUPS = {
    "constant": 0,
    "calendar": 1,
    "event": 2,
    "known": 2,
    "formula": 3,
    "series": 4,
    "panel": 4,
    "season": 4,
}
DATED_GROUP = 5  # a few years hold only a few cases of each date, however many symbols they have
DEVIATION_OF_MEAN_ERROR = 1.25  # as for normal errors
MEAN_ERROR_OF_DEVIATION = 0.75  # as for fat-tailed ones
LOG_WIDTH_LIMITS = -9, 5
MOST_WIDTHS_AT_ONCE = 2_000_000


@final
@dataclass(frozen=True, eq=False)
class Regression(Predictor):
    """Weights for the centres, then the log widths. A GARCH, if there is one, gives the width to start from."""

    now: Array  # (past and shared inputs and a constant, step shape, 2 × output)
    ahead: Array  # (input, 2 × output)
    garches: Array  # (output or none, parameter)
    validated: tuple[float, ...]
    from_usual: bool  # whether centres start from the long-run level, not the recent one
    refitted: Predictor | None = None  # its twin that has seen the holdout too, until it takes this one's place

    def completed(self) -> Predictor:
        return self.refitted or self

    @property
    def garch_fits(self) -> tuple[Garch, ...]:
        return tuple(Garch(*row) for row in self.garches.tolist())

    def validated_shrinkage(self, output: int) -> float:
        return self.validated[output]

    def require_fits(self, schema: InputSchema) -> None:
        inputs = len(schema.layout.past) + len(schema.layout.shared) + 1
        require_shape("The weights", self.now, (inputs, STEP_SHAPES, 2 * schema.outputs), kind="f")
        require_shape("The weights ahead", self.ahead, (len(schema.layout.ahead), 2 * schema.outputs), kind="f")
        require_shape("The GARCH parameters", self.garches, (schema.outputs * bool(len(self.garches)), 4), kind="f")

    def start(self, run: PredictorRun) -> Predict:
        schema = run.schema
        widths = _GarchWidths(self.garches, schema, run.symbols)
        by_step = np.einsum("isk,hs->ihk", self.now, step_shapes(schema.horizon)).reshape(len(self.now), -1)
        used, dated = np.flatnonzero(by_step[: len(schema.layout.past)].any(1)), len(schema.layout.by_time)
        by_past, by_shared = by_step[used], by_step[len(schema.layout.past) : -1]

        def predict(inputs: InputBlock) -> Array:
            raw = inputs.past[inputs.origins][:, used] @ by_past + inputs.shared @ by_shared + by_step[-1]
            raw = raw.reshape(len(raw), schema.horizon, 2 * schema.outputs)
            raw += (inputs.by_time @ self.ahead[:dated]).take(inputs.time_index, 0)
            cells = inputs.by_step.reshape(inputs.time_index.size, inputs.by_step.shape[-1])
            raw += (cells @ self.ahead[dated:]).reshape(raw.shape)
            width = (
                DEVIATION_OF_MEAN_ERROR * np.exp(raw[..., schema.outputs :].clip(*LOG_WIDTH_LIMITS)) * widths(inputs)
            )
            centre = raw[..., : schema.outputs]
            if self.from_usual:
                centre += _usual_level(schema, inputs.past, inputs.origins[:, None], np.arange(schema.horizon))
            return as_bands(centre, width)

        return predict


@final
class _GarchWidths:
    def __init__(self, garches: Array, schema: InputSchema, symbols: int) -> None:
        self._schema = schema
        self._runs = [(garch, np.full(symbols, garch.variance)) for garch in (Garch(*row) for row in garches.tolist())]

    def __call__(self, inputs: InputBlock) -> Array:
        """The mean error that GARCH expects, in the inputs' scale; 1 without a GARCH."""
        if not self._runs:
            return np.ones((1, 1, 1), np.float32)
        horizon = self._schema.horizon
        widths = np.ones((len(inputs.origins), horizon, len(self._runs)), np.float32)
        for output, (garch, state) in enumerate(self._runs):
            variances = garch.variances(np.array(inputs.shock[:, output]), inputs.panel.offsets, state)
            ahead = garch.ahead(variances[inputs.origins], horizon)
            if self._schema.transforms[output].is_walk:
                ahead = ahead.cumsum(1) / np.arange(1, horizon + 1)
            widths[..., output] = MEAN_ERROR_OF_DEVIATION * np.sqrt(ahead) * inputs.long_scale[:, [output]]
        return widths


def fit_regression(
    design: DesignMatrix, reads: Callable[[Input, str], bool], *, garch: bool = False, from_usual: bool = False
) -> Regression:
    """A robust ridge regression of each target's centre and width, for use in a model's `learn`.

    Parameters:
        design: `fits.design`.
        reads: Given an `Input` and a target's name, says whether that target is regressed on that input.
        garch: Take the widths from a GARCH and from what is known ahead, and not from the past inputs.
        from_usual: Start the centres from the long-run level, and not from the recent one.

    Example:
        >>> class CalendarOnly(ft.Model):
        ...     name = "calendar-only"
        ...
        ...     def learn(self, data, fits):
        ...         return ft.fit_regression(fits.design, lambda each, target: each.source == "calendar")
        >>> fitted = CalendarOnly(target="volume").fit(bars)
    """
    data, schema = design.data, design.data.schema
    transforms, shocks = schema.targets, data.inputs.shock
    garches = np.array([astuple(Garch.fit(column[data.train])) for column in shocks.T if garch]).reshape(-1, 4)
    base = _garch_widths_of(design, garches) if garch else np.ones(design.labels.shape, np.float32)
    constant = np.array([each == CONSTANT for each in design.columns])
    read = np.array([[reads(each, transform.name) for each in design.columns] for transform in transforms]) | constant
    for_centre = read & ~(design.is_shared & np.array([[transform.wanders] for transform in transforms]))
    for_width = read & (design.is_ahead | constant | (not garch))
    kept = np.flatnonzero(read.any(0))
    ridge = Ridge(
        design.matrix if len(kept) == len(design.columns) else design.matrix.take(kept, 1),
        design.products[:, kept[:, None], kept],
        design.folds,
        np.array([_penalty_group(each) for each in design.columns])[kept],
        np.concatenate([for_centre, for_width])[:, kept],
        design.cells_an_origin,
    )
    start = _usual_level(schema, data.inputs.past, design.origins, design.steps) if from_usual else np.float32(0)
    trained, final, left_out = ridge.fit(design.train_labels - start, design.labels - start, base)
    blocks = time_blocks(data.panel.time[design.origins], schema.horizon)
    validated = tuple(
        shrinkage_of(design.labels[:, [at]], left_out[:, [at]], blocks) if transform.is_walk else 0.0
        for at, transform in enumerate(transforms)
    )
    fits = []
    for found in (trained, final):
        weights = np.zeros((len(design.columns), 2 * len(transforms)), np.float32)
        weights[kept] = found
        now = np.zeros((STEP_SHAPES, len(design.used), weights.shape[1]), np.float32)
        now[design.used.T] = weights[~design.is_ahead]
        fits.append(Regression(now.transpose(1, 0, 2).copy(), weights[design.is_ahead], garches, validated, from_usual))
    return replace(fits[0], refitted=fits[1])


def _penalty_group(each: Input) -> int:
    return DATED_GROUP if each.identifies_date else PENALTY_GROUPS[each.source]


def _garch_widths_of(design: DesignMatrix, garches: Array) -> Array:
    """At the design's cells, a block at a time, since each cell's width comes with those of all the other steps."""
    data, widths = design.data, np.empty(design.labels.shape, np.float32)
    block = MOST_WIDTHS_AT_ONCE // data.schema.horizon
    for start in range(0, len(widths), block):
        cells = slice(start, start + block)
        origins = design.origins[cells]
        inputs = replace(data.inputs, origins=origins, long_scale=data.inputs.long_scale[origins])
        every_step = _GarchWidths(garches, data.schema, len(data.panel.symbols))(inputs)
        widths[cells] = every_step[np.arange(len(origins)), design.steps[cells]]
    return widths


def _usual_level(schema: InputSchema, past: Array, rows: Array, steps: Array) -> Array:
    """How far the long-run mean lies from the anchor, in the labels' scale; zero for a series that has no mean."""
    levels = [
        past[rows, schema.layout.past.index(Input("series", transform.name, MEAN, STEADY_SPAN))]
        / transform.growth[steps]
        * (transform.span > 1)
        for transform in schema.targets
    ]
    return np.stack(levels, -1).astype(np.float32)
