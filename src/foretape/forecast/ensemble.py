"""`auto`: networks and baselines, averaged with weights from one holdout."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import final

import numpy as np

from foretape.core.arrays import Array, distinct
from foretape.core.errors import require_between
from foretape.core.modelfile import require_shape
from foretape.core.threads import thread_map
from foretape.forecast.baselines import GARCH, HAR, Linear, Naive, Seasonal
from foretape.forecast.fits import Fits
from foretape.forecast.model import Model
from foretape.forecast.networks import LSTM, Network, WaveNet
from foretape.forecast.predictor import Predict, Predictor, PredictorRun
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet
from foretape.nets.settings import LossCurve, Training

FEWEST_ORIGINS_FOR_NETWORKS = 1500
# The weights that hold until the holdout shows otherwise.
PRIOR = {WaveNet: 0.25, LSTM: 0.25, Linear: 0.2, HAR: 0.15, GARCH: 0.1, Seasonal: 0.04, Naive: 0.01}
# For a price that seldom moves, there is little to add to its long-run band.
STALE_PRIOR: dict[type, float] = {Naive: 2.0}
MOST_WEIGHED_CELLS = 40_000
COVERAGE = 0.75


@final
@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """Networks and baselines, averaged with weights from a holdout. Short histories get no training of networks.

    Its other parameters are those of `Model`.

    Parameters:
        members: How many networks of each kind are trained, from different starts.
        training: How the networks are trained; see `Training`.

    Example:
        >>> fitted = ft.Auto(target="volume").fit(bars.head(300))
        >>> weights = fitted.summary()["weights"]
    """

    name = "auto"

    members: int = 1
    training: Training = field(default_factory=Training)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_between("members", self.members, 1, 256)

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        kinds: tuple[type[Network], ...] = (LSTM, WaveNet) if len(data.train) >= FEWEST_ORIGINS_FOR_NETWORKS else ()
        networks = [self.same_task(kind, members=self.members, training=self.training) for kind in kinds]
        baselines: tuple[type[Model], ...] = (Linear, HAR, GARCH, Seasonal, Naive)
        fits.sample_bands(self.same_task(Linear))  # first, since the networks' threads both need it
        groups: list[list[Model]] = [[network] for network in networks]
        groups.append([self.same_task(kind) for kind in baselines])
        thread_map(lambda group: [fits.sample_bands(model) for model in group], groups)
        models = [model for group in groups for model in group]
        predictors, bands = tuple(map(fits.predictor, models)), map(fits.sample_bands, models)
        held = np.flatnonzero(data.panel.time[data.sample.origins] >= data.split)
        rows = data.sample.origins[held]
        evidence = len(distinct(data.panel.time[rows])) ** 0.4 * len(rows) ** 0.6 / np.sqrt(self.horizon)
        held = held[:: -(-len(held) * self.horizon // MOST_WEIGHED_CELLS)]
        labels, stacked = data.labels[data.sample.origins[held]], np.stack([part[held] for part in bands])
        prior = np.array([PRIOR[type(model)] for model in models])
        stale = np.array([STALE_PRIOR.get(type(model), PRIOR[type(model)]) for model in models])
        priors = [stale if transform.is_walk and transform.steady else prior for transform in data.schema.targets]
        # Scores are in logs where they can be, so a wide band's errors count for more than a stale price's.
        importance = np.where([c.log for c in data.schema.targets], data.sample.scale[held], 1).astype(np.float32)
        weights = [
            _weigh(labels[..., at], stacked[:, :, :, at], importance[..., at], priors[at], evidence)
            for at in range(labels.shape[-1])
        ]
        return Ensemble(tuple(models), predictors, np.stack(weights, 1).astype(np.float32))


@final
@dataclass(frozen=True, eq=False)
class Ensemble(Predictor):
    models: tuple[Model, ...]
    predictors: tuple[Predictor, ...]
    weights: Array  # (model, output, 3): for the centre and the two widths

    @property
    def members(self) -> Mapping[Model, Predictor]:
        return dict(zip(self.models, self.predictors, strict=True))

    def member_weights(self, output: int) -> list[list[float]]:
        return list(self.weights[:, output].tolist())

    @property
    def curves(self) -> tuple[LossCurve, ...]:
        return tuple(curve for predictor in self.predictors for curve in predictor.curves)

    def validated_shrinkage(self, output: int) -> float:
        return float(
            self.weights[:, output, 0] @ [predictor.validated_shrinkage(output) for predictor in self.predictors]
        )

    def completed(self) -> Predictor:
        return replace(self, predictors=tuple(predictor.completed() for predictor in self.predictors))

    def require_fits(self, schema: InputSchema) -> None:
        require_shape("The ensemble's weights", self.weights, (len(self.predictors), schema.outputs, 3), kind="f")
        for _, predictor in zip(self.models, self.predictors, strict=True):
            predictor.require_fits(schema)

    def start(self, run: PredictorRun) -> Predict:
        predicts = [run.start(predictor) for predictor in self.predictors]

        def predict(inputs: InputBlock) -> Array:
            return np.asarray(sum(weight * part(inputs) for weight, part in zip(self.weights, predicts, strict=True)))

        return predict


def _weigh(labels: Array, bands: Array, importance: Array, prior: Array, evidence: float) -> Array:
    """Weights for one output's centre and widths, shaped (model, 3), by mirror descent on the holdout's loss.

    They leave the prior only as far as `evidence`, the holdout's worth in independent origins, justifies.
    """
    known = np.isfinite(labels) & np.isfinite(bands).all((0, -1))
    prior = prior / prior.sum()
    if not known.any():
        return np.tile(prior[:, None], 3)
    labels, centres, widths = labels[known], bands[..., 0][:, known], bands[..., 1:].mean(-1)[:, known]
    # The calibrator sets the overall width, so each model's is brought to one coverage and only its changes compete.
    units = np.quantile(np.abs(labels - centres) / widths, COVERAGE, axis=1).clip(1e-3)
    widths, importance = widths * units[:, None].astype(np.float32), importance[known]
    logits = np.zeros((2, len(prior)))
    for turn in range(60):
        weights = prior * np.exp(logits - logits.max(1, keepdims=True))
        weights = (weights / weights.sum(1, keepdims=True)).astype(np.float32)
        errors, width = labels - weights[0] @ centres, weights[1] @ widths
        breaches = (1 - COVERAGE - (np.abs(errors) > width)).astype(np.float32)
        slopes = np.stack([centres @ (-np.sign(errors) * importance), 2 * widths @ (breaches * importance)])
        slopes = (slopes - (slopes * weights).sum(1, keepdims=True)) / max(float(np.abs(errors) @ importance), 1e-30)
        logits -= np.clip(min(12, evidence / 2) / (1 + turn / 30) * (slopes + 2 * logits / evidence), -0.5, 0.5)
    for_widths = weights[1] * units / (weights[1] @ units)
    return np.stack([weights[0], for_widths, for_widths], 1)
