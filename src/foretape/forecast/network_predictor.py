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
    known = inputs.ahead_of(origins, steps).take(_undated(schema), -1)
    shapes = step_shapes(schema.horizon).take(steps, 0)
    return np.concatenate([known, np.broadcast_to(shapes, (*known.shape[:2], STEP_SHAPES))], -1)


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
        members = [BandRun(net, run.symbols) for net in self._nets(schema)]
        skip = None if self.skip is None else run.start(self.skip)

        def predict(inputs: InputBlock) -> Array:
            states = [each.encode(inputs.past, inputs.panel.offsets)[inputs.origins] for each in members]
            base = np.array([0, 1, 1], np.float32) if skip is None else skip(inputs)
            if not len(inputs.origins):
                return np.empty((0, schema.horizon, schema.outputs, 3), np.float32)

            def correction(origins: Array, *states: Array) -> Array:
                ahead = ahead_inputs(schema, inputs, origins[:, None], steps)
                parts = [each.corrections(state, ahead) for each, state in zip(members, states, strict=True)]
                return np.asarray(sum(np.asarray(part) for part in parts) / len(members))

            raw = by_blocks(correction, (np.arange(len(inputs.origins)), *states), (1, 64, 512))
            centre, lower, upper = np.split(raw, 3, -1)
            width = base[..., 1]
            return np.stack([base[..., 0] + centre, np.exp(lower) * width, np.exp(upper) * width], -1)

        return predict
