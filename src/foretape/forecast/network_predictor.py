"""Trained networks as a predictor."""

from dataclasses import dataclass, replace
from typing import Any, Protocol, final, runtime_checkable

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.forecast.predictor import Predict, Predictor, PredictorRun
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.nets.settings import LossCurve, Training, Weights
from foretape.nets.steps import STEP_SHAPES, step_shapes
lazy from foretape.nets.bands import BandNet
lazy from foretape.nets.encoders import Encoder
lazy from foretape.nets.running import BandRun, by_blocks
lazy from foretape.nets.weights import with_weights

ORIGIN_BLOCKS = 1, 64, 512
MOST_BLOCK_CELLS = 64_000  # origins × steps, each of which holds a hidden layer


@runtime_checkable
class Architecture(Protocol):
    """What building and training need of a `Network`."""

    @property
    def head(self) -> int: ...
    @property
    def members(self) -> int: ...
    @property
    def memory(self) -> int: ...
    @property
    def dropout(self) -> float: ...
    @property
    def loss(self) -> Any: ...
    @property
    def training(self) -> Training: ...
    @property
    def seed(self) -> int: ...
    @property
    def name(self) -> str: ...
    def encoder(self, inputs: int, rng: np.random.Generator) -> Encoder: ...


def new_net(model: Architecture, schema: InputSchema, rng: np.random.Generator) -> BandNet:
    ahead = len(_undated(schema)) + STEP_SHAPES
    return BandNet(model.encoder(len(schema.layout.past), rng), ahead, model.head, schema.outputs, rng)


def _undated(schema: InputSchema) -> list[int]:
    return [at for at, each in enumerate(schema.layout.ahead) if not each.identifies_date]


def ahead_inputs(schema: InputSchema, inputs: InputBlock, origins: Array, steps: Array) -> Array:
    """Inputs that identify a date go only to the linear skip, as the panel's means do: layers would memorise dates."""
    return _with_step_shapes(inputs.ahead_of(origins, steps).take(_undated(schema), -1), schema, steps)


def _with_step_shapes(known: Array, schema: InputSchema, steps: Array) -> Array:
    both = np.empty((*known.shape[:2], known.shape[2] + STEP_SHAPES), np.float32)
    both[..., :-STEP_SHAPES], both[..., -STEP_SHAPES:] = known, step_shapes(schema.horizon).take(steps, 0)
    return both


@final
@dataclass(frozen=True, eq=False)
class NetworkPredictor(Predictor):
    """The band of the linear skip, if there is one, with the mean correction of several networks of one design."""

    model: Architecture
    skip: Predictor | None
    weights: tuple[Weights, ...]
    loss_curves: tuple[LossCurve, ...]

    @property
    def curves(self) -> tuple[LossCurve, ...]:
        return self.loss_curves

    def validated_shrinkage(self, output: int) -> float:
        return self.skip.validated_shrinkage(output) if self.skip else 0.0

    def completed(self) -> Predictor:
        return replace(self, skip=self.skip and self.skip.completed())

    def require_fits(self, schema: InputSchema) -> None:
        require_between("The number of networks", len(self._nets(schema)), self.model.members, self.model.members)
        if self.skip is not None:
            self.skip.require_fits(schema)

    def _nets(self, schema: InputSchema) -> list[BandNet]:
        template = new_net(self.model, schema, np.random.default_rng(0))
        return [with_weights(template, weights) for weights in self.weights]

    def start(self, run: PredictorRun) -> Predict:
        schema, steps = run.schema, np.arange(run.schema.horizon)[None]
        nets, undated = self._nets(schema), np.array(_undated(schema), int)
        members = [BandRun(net, run.symbols) for net in nets]
        heads = [net.corrections for net in nets]  # Equinox is slow to bind a method
        skip = None if self.skip is None else run.start(self.skip)
        blocks = tuple(size for size in ORIGIN_BLOCKS if size * schema.horizon <= MOST_BLOCK_CELLS)

        def predict(inputs: InputBlock) -> Array:
            states = [each.encode(inputs.past, inputs.panel.offsets)[inputs.origins] for each in members]
            base = np.array([0, 1, 1], np.float32) if skip is None else skip(inputs)
            if not len(inputs.origins):
                return np.empty((0, schema.horizon, schema.outputs, 3), np.float32)

            def correction(origins: Array, *states: Array) -> Array:
                ahead = _with_step_shapes(inputs.ahead_of(origins[:, None], steps).take(undated, -1), schema, steps)
                parts = [head(state, ahead) for head, state in zip(heads, states, strict=True)]
                return np.asarray(sum(parts) / len(parts))

            raw = by_blocks(correction, (np.arange(len(inputs.origins)), *states), blocks)
            bands = raw.reshape(len(raw), schema.horizon, 3, schema.outputs).swapaxes(2, 3).copy()
            bands[..., 0] += base[..., 0]
            bands[..., 1:] = np.exp(bands[..., 1:]) * base[..., 1:2]
            return bands

        return predict
