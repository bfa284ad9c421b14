"""Trained networks as a predictor."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.forecast.networks import Network
from foretape.forecast.predictor import Pass, Predict, Predictor
from foretape.inputs.running import Inputs
from foretape.inputs.schema import InputSchema
from foretape.nets.settings import LossCurve
from foretape.nets.steps import STEP_SHAPES, step_shapes

if TYPE_CHECKING:
    from foretape.nets.bands import BandNet


def new_net(model: Network, schema: InputSchema, rng: np.random.Generator) -> BandNet:
    from foretape.nets.bands import BandNet

    ahead = len(schema.ahead_names) - schema.calendar_inputs.telltale + STEP_SHAPES
    return BandNet(model.encoder(len(schema.past_names), rng), ahead, model.head, schema.outputs, rng)


def ahead_inputs(schema: InputSchema, inputs: Inputs, origins: Array, steps: Array) -> Array:
    """Inputs that identify a date, these and the panel's means, are left to the linear skip: layers overfit on them."""
    known = inputs.ahead_of(origins, steps)[..., schema.calendar_inputs.telltale :]
    shapes = step_shapes(schema.horizon).take(steps, 0)
    return np.concatenate([known, np.broadcast_to(shapes, (*known.shape[:2], STEP_SHAPES))], -1)


@final
@dataclass(frozen=True, eq=False)
class Members(Predictor):
    """The band of the linear skip, if there is one, with the mean correction of several networks of one design."""

    model: Network
    skip: Predictor | None
    weights: tuple[dict[str, Array], ...]
    loss_curves: tuple[LossCurve, ...]

    @property
    def curves(self) -> tuple[LossCurve, ...]:
        return self.loss_curves

    def proven_share(self, output: int) -> float:
        return self.skip.proven_share(output) if self.skip else 0.0

    def completed(self, refitted: Mapping[Predictor, Predictor]) -> Predictor:
        return replace(self, skip=self.skip and self.skip.completed(refitted))

    def require_fits(self, schema: InputSchema) -> None:
        require_between("The number of networks", len(self._nets(schema)), self.model.members, self.model.members)
        if self.skip is not None:
            self.skip.require_fits(schema)

    def _nets(self, schema: InputSchema) -> list[BandNet]:
        from foretape.nets.weights import with_weights

        template = new_net(self.model, schema, np.random.default_rng(0))
        return [with_weights(template, weights) for weights in self.weights]

    def start(self, through: Pass) -> Predict:
        from foretape.nets.running import BandRun, by_blocks

        schema, steps = through.schema, np.arange(through.schema.horizon)[None]
        runs = [BandRun(net, through.symbols) for net in self._nets(schema)]
        skip = None if self.skip is None else through.start(self.skip)

        def predict(inputs: Inputs) -> Array:
            states = [run.encode(inputs.past, inputs.panel.offsets)[inputs.origins] for run in runs]
            base = np.array([0, 1, 1], np.float32) if skip is None else skip(inputs)
            if not len(inputs.origins):
                return np.empty((0, schema.horizon, schema.outputs, 3), np.float32)

            def correction(origins: Array, *states: Array) -> Array:
                ahead = ahead_inputs(schema, inputs, origins[:, None], steps)
                parts = [run.corrections(state, ahead) for run, state in zip(runs, states, strict=True)]
                return np.asarray(sum(np.asarray(part) for part in parts) / len(runs))

            raw = by_blocks(correction, (np.arange(len(inputs.origins)), *states), (1, 64, 512))
            centre, lower, upper = np.split(raw, 3, -1)
            width = base[..., 1]
            return np.stack([base[..., 0] + centre, np.exp(lower) * width, np.exp(upper) * width], -1)

        return predict
