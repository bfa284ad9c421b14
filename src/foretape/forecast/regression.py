"""The linear predictor: what the fitted baselines are made of, and where the networks start."""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.modelfile import require_shape
from foretape.forecast.design import DesignMatrix
from foretape.forecast.predictor import Pass, Predict, Predictor, as_bands
from foretape.inputs.anchors import STEADY_SPAN
from foretape.inputs.running import Inputs
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet
from foretape.nets.steps import STEP_SHAPES, step_shapes
from foretape.stats.garch import Garch
from foretape.stats.ridge import Ridge
from foretape.stats.shrinkage import earned_share, time_blocks

# Whether a model reads the input of this name ("group: detail"), when it forecasts the transform of that name.
Reads = Callable[[str, str], bool]


@final
@dataclass(frozen=True, eq=False)
class Regression(Predictor):
    """Weights for the centres, then the log widths. A GARCH, if there is one, gives the width to start from."""

    now: Array  # (past and shared inputs and a constant, step shape, 2 × output)
    ahead: Array  # (input, 2 × output)
    garches: Array  # (output or none, parameter)
    proven: tuple[float, ...]
    from_usual: bool  # whether centres start from the long-run level, not the recent one

    def proven_share(self, output: int) -> float:
        return self.proven[output]

    def require_fits(self, schema: InputSchema) -> None:
        inputs = len(schema.past_names) + len(schema.shared_names) + 1
        require_shape("The weights", self.now, (inputs, STEP_SHAPES, 2 * schema.outputs), kind="f")
        require_shape("The weights ahead", self.ahead, (len(schema.ahead_names), 2 * schema.outputs), kind="f")
        require_shape("The GARCH parameters", self.garches, (schema.outputs * bool(len(self.garches)), 4), kind="f")

    def start(self, through: Pass) -> Predict:
        schema = through.schema
        widths = _GarchWidths(self.garches, schema, through.symbols)
        by_step = np.einsum("isk,hs->ihk", self.now, step_shapes(schema.horizon)).reshape(len(self.now), -1)
        used, dated = np.flatnonzero(by_step[: len(schema.past_names)].any(1)), len(schema.calendar_inputs.names)
        by_past, by_shared = by_step[used], by_step[len(schema.past_names) : -1]

        def predict(inputs: Inputs) -> Array:
            raw = inputs.past[inputs.origins][:, used] @ by_past + inputs.shared @ by_shared + by_step[-1]
            raw = raw.reshape(len(raw), schema.horizon, 2 * schema.outputs)
            raw += (inputs.calendar @ self.ahead[:dated]).take(inputs.time_index, 0)
            raw += np.tensordot(inputs.ahead, self.ahead[dated:], 1)
            width = 1.25 * np.exp(raw[..., schema.outputs :].clip(-9, 5)) * widths(inputs)
            centre = raw[..., : schema.outputs]
            if self.from_usual:
                centre += _usual_level(schema, inputs.past, inputs.origins[:, None], np.arange(schema.horizon))
            return as_bands(centre, width)

        return predict


@final
class _GarchWidths:
    def __init__(self, garches: Array, schema: InputSchema, symbols: int) -> None:
        self._schema = schema
        self._runs = [(garch, np.full(symbols, garch.level)) for garch in (Garch(*row) for row in garches.tolist())]

    def __call__(self, inputs: Inputs) -> Array:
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
            widths[..., output] = 0.75 * np.sqrt(ahead) * inputs.long_scale[:, [output]]
        return widths


def fit_regression(data: TrainingSet, reads: Reads, *, garch: bool = False, from_usual: bool = False) -> Regression:
    """With `garch`, widths come from a GARCH and from what is known ahead, and not from the past inputs.

    The result has seen the early labels alone; the data keeps its twin that has seen the holdout too.
    """
    schema, cells = data.schema, data.once(DesignMatrix)
    transforms, shocks = schema.targets, data.inputs.shock
    garches = np.array([astuple(Garch.fit(column[data.early])) for column in shocks.T if garch]).reshape(-1, 4)
    base = np.ones(cells.labels.shape, np.float32)
    if garch:
        everywhere = replace(data.inputs, origins=cells.origins, long_scale=data.inputs.long_scale[cells.origins])
        base = _GarchWidths(garches, schema, len(data.panel.symbols))(everywhere)[np.arange(len(base)), cells.steps]
    constant = np.array([name.startswith("constant: ") for name in cells.names])
    read = np.array([[reads(name, transform.name) for name in cells.names] for transform in transforms]) | constant
    for_centre = read & ~(cells.is_shared & np.array([[transform.wanders] for transform in transforms]))
    for_width = read & (cells.is_ahead | constant | (not garch))
    kept = np.flatnonzero(read.any(0))
    ridge = Ridge(
        cells.matrix if len(kept) == len(cells.names) else cells.matrix.take(kept, 1),
        cells.products[:, kept[:, None], kept],
        cells.folds,
        np.array([_penalty_group(name, schema) for name in cells.names])[kept],
        np.concatenate([for_centre, for_width])[:, kept],
        cells.cells_an_origin,
    )
    start = _usual_level(schema, data.inputs.past, cells.origins, cells.steps) if from_usual else np.float32(0)
    early, final, left_out = ridge.fit(cells.early_labels - start, cells.labels - start, base)
    blocks = time_blocks(data.panel.time[cells.origins], schema.horizon)
    proven = tuple(
        earned_share(cells.labels[:, [at]], left_out[:, [at]], blocks) if transform.is_walk else 0.0
        for at, transform in enumerate(transforms)
    )
    fits = []
    for found in (early, final):
        weights = np.zeros((len(cells.names), 2 * len(transforms)), np.float32)
        weights[kept] = found
        now = np.zeros((STEP_SHAPES, len(cells.used), weights.shape[1]), np.float32)
        now[cells.used.T] = weights[~cells.is_ahead]
        fits.append(Regression(now.transpose(1, 0, 2).copy(), weights[cells.is_ahead], garches, proven, from_usual))
    data.refitted[fits[0]] = fits[1]
    return fits[0]


def _usual_level(schema: InputSchema, past: Array, rows: Array, steps: Array) -> Array:
    """How far the long-run mean lies from the anchor, in the labels' scale; zero for a series that has no mean."""
    levels = [
        past[rows, schema.past_names.index(f"{transform.name}: mean {STEADY_SPAN}")]
        / transform.growth[steps]
        * (transform.span > 1)
        for transform in schema.targets
    ]
    return np.stack(levels, -1).astype(np.float32)


def _penalty_group(name: str, schema: InputSchema) -> int:
    """Groups that share a penalty: 0 the constant, 1 the calendar, 2 events and plans, 3 formulas, 4 the rest."""
    group = name.partition(": ")[0]
    if group in schema.told:
        return 2
    return {"constant": 0, "calendar": 1}.get(group, 3 if name.endswith(": input") else 4)
