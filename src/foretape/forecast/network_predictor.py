"""Trained networks as a predictor."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.forecast.inputs import Inputs
from foretape.forecast.networks import Network
from foretape.forecast.predictor import Pass, Predict, Predictor
from foretape.forecast.recipe import Recipe
from foretape.nets.settings import LossCurve
from foretape.nets.steps import step_shapes

if TYPE_CHECKING:
    from foretape.nets.bands import BandNet


def new_net(model: Network, recipe: Recipe, rng: np.random.Generator) -> "BandNet":
    from foretape.nets.bands import BandNet

    sizes = len(recipe.past_names), len(recipe.shared_names), len(recipe.ahead_names)
    guarded = tuple(channel.wanders for channel in recipe.forecast_channels)
    return BandNet(model.encoder(sizes[0], rng), sizes, model.head, guarded, rng)


@final
@dataclass(frozen=True, eq=False)
class Members(Predictor):
    """The mean band of several networks of one design."""

    model: Network
    weights: tuple[dict[str, Array], ...]
    loss_curves: tuple[LossCurve, ...]

    @property
    def curves(self) -> tuple[LossCurve, ...]:
        return self.loss_curves

    def require_fits(self, recipe: Recipe) -> None:
        require_between("The number of networks", len(self._nets(recipe)), self.model.members, self.model.members)

    def _nets(self, recipe: Recipe) -> list["BandNet"]:
        from foretape.nets.weights import with_weights

        template = new_net(self.model, recipe, np.random.default_rng(0))
        return [with_weights(template, weights) for weights in self.weights]

    def start(self, through: Pass) -> Predict:
        from foretape.nets.running import BandRun

        recipe = through.recipe
        runs = [BandRun(net, through.symbols) for net in self._nets(recipe)]
        step = step_shapes(recipe.horizon)

        def predict(inputs: Inputs) -> Array:
            states = [run.encode(inputs.past, inputs.panel.offsets)[inputs.origins] for run in runs]
            if not len(inputs.origins):
                return np.empty((0, recipe.horizon, recipe.outputs, 3), np.float32)
            query = inputs.past[inputs.origins], inputs.shared, inputs.calendar, inputs.time_index, inputs.ahead, step
            total = sum(run.bands(state, *query) for run, state in zip(runs, states, strict=True))
            return np.asarray(total / len(runs))

        return predict
