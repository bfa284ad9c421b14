"""`auto`: networks and baselines, averaged with weights from one holdout."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import final

import numpy as np

from foretape.core.arrays import Array, distinct
from foretape.core.errors import require_between
from foretape.core.modelfile import require_shape
from foretape.core.threads import thread_map
from foretape.data.panel import Panel
from foretape.forecast.baselines import GARCH, HAR, Linear, Naive, Seasonal
from foretape.forecast.fits import Fits
from foretape.forecast.model import Model, can_fit
from foretape.forecast.networks import LSTM, Network, WaveNet
from foretape.forecast.predictor import KnownShape, Predict, Predictor, PredictorRun
from foretape.forecast.pretrained.history import SERIES
from foretape.forecast.pretrained.model import FEWEST_BARS, Pretrained
from foretape.forecast.smoothing import Smoothing, has_trend
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.inputs.training_set import TrainingSet
from foretape.inputs.transform import TargetTransform
from foretape.nets.settings import LossCurve, Training

FEWEST_ORIGINS_FOR_NETWORKS, FEWEST_ORIGINS_BESIDE_PRETRAINED = 1500, 10_000
# The odds of the pretrained net against all the others start at the first, plus the second over the number of bars.
LEAST_PRETRAINED_ODDS, PRETRAINED_WORTH = 0.7, 5000
# Likewise those of `Smoothing`, where that net does not apply. Without a trend they start at nothing.
LEAST_TREND_ODDS, SMOOTHING_WORTH = 3, 400
MOST_ORIGINS_FOR_SMOOTHING = 10_000
# The weights that hold until the holdout shows otherwise.
PRIOR: dict[type, float] = {WaveNet: 0.25, LSTM: 0.25, Linear: 0.2, HAR: 0.15, GARCH: 0.1, Seasonal: 0.04, Naive: 0.01}
# For a price that seldom moves, there is little to add to its long-run band.
STALE_PRIOR: dict[type, float] = {Naive: 2.0}
MOST_WEIGHED_CELLS = 40_000
COVERAGE = 0.75


@final
@dataclass(frozen=True, kw_only=True)
class Auto(Model):
    """The pretrained net, where it applies, averaged with networks and baselines that are fitted on your bars.

    Those count for more as the bars grow, and as a holdout shows them to be better. Short histories get no training of
    networks, and start from `Smoothing` where the pretrained net does not apply.
    Its other parameters are those of `Model`.

    Parameters:
        members: How many networks of each kind are trained, from different starts.
        training: How the networks are trained; see `Training`.
        pretrained: Whether to start from the pretrained net.
        weights: A file with a net of your own in its place, as for `Pretrained`.

    Example:
        >>> fitted = ft.Auto(target="volume").fit(bars.head(300))
        >>> weights = fitted.summary()["weights"]
    """

    name = "auto"

    members: int = 1
    training: Training = field(default_factory=Training)
    pretrained: bool = True
    weights: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "weights", Pretrained(weights=self.weights).weights)
        super().__post_init__()
        require_between("members", self.members, 1, 256)

    def require_bars(self, panel: Panel) -> None:
        """Whether the pretrained net can stand in for a history that is too short shows only in `learn`."""
        if not self.pretrained or panel.lengths.max() < FEWEST_BARS:
            super().require_bars(panel)

    def learn(self, data: TrainingSet, fits: Fits) -> Predictor:
        start = self.same_task(Pretrained, weights=self.weights)
        covered = np.array([self.pretrained and _is_like_a_stock(each) for each in data.schema.targets])
        if covered.any() and start.unfit_for(data, fits):
            covered[:] = False
        found: dict[Model, tuple[Predictor, Array]] = {}
        jobs: list[Callable[[], object]] = []
        if covered.any():
            jobs.append(lambda: found.update({start: (net := start.predictor(data, fits), fits.bands_of(net))}))
        if not covered.all():
            super().require_bars(data.panel)
        groups = self._own_models(data, is_covered=bool(covered.all())) if can_fit(self, data.panel) else []
        if groups:
            fits.sample_bands(self.same_task(Linear))  # first, since the networks' threads both need it
        jobs += [partial(list, map(fits.sample_bands, group)) for group in groups]
        thread_map(lambda job: job(), jobs)
        found |= {model: (fits.predictor(model), fits.sample_bands(model)) for group in groups for model in group}
        predictors, bands = zip(*found.values(), strict=True)
        return Ensemble(tuple(found), predictors, _weights(data, list(map(type, found)), bands, covered))

    def _own_models(self, data: TrainingSet, *, is_covered: bool) -> list[list[Model]]:
        """Those that are fitted on the user's bars, in groups that each take a thread."""
        fewest = FEWEST_ORIGINS_BESIDE_PRETRAINED if is_covered else FEWEST_ORIGINS_FOR_NETWORKS
        kinds: tuple[type[Network], ...] = (LSTM, WaveNet) if len(data.train) >= fewest else ()
        networks = [self.same_task(kind, members=self.members, training=self.training) for kind in kinds]
        baselines: tuple[type[Model], ...] = (Linear, HAR) if is_covered else (Linear, HAR, GARCH, Seasonal, Naive)
        has_trends = any(has_trend(data.schema, each) for each in data.schema.targets)
        if not is_covered and (has_trends or len(data.train) <= MOST_ORIGINS_FOR_SMOOTHING):
            baselines += (Smoothing,)
        groups: list[list[Model]] = [[network] for network in networks]
        return [*groups, [self.same_task(kind) for kind in baselines]]


def _is_like_a_stock(transform: TargetTransform) -> bool:
    """Whether this target is what the pretrained net has learned from: a volume, a range, or a price that moves."""
    if transform.name == "price":
        return transform.log and transform.is_walk and not transform.steady
    return transform.log and transform.name in SERIES


def _weights(data: TrainingSet, kinds: list[type[Model]], bands: Sequence[Array], covered: Array) -> Array:
    """Shaped (model, output, 3). `covered` tells the outputs that the pretrained net has a part in."""
    horizon, weights = data.schema.horizon, np.zeros((len(kinds), data.schema.outputs, 3), np.float32)
    if len(kinds) == 1:
        return weights + 1
    held = np.flatnonzero(data.panel.time[data.sample.origins] >= data.split)
    rows = data.sample.origins[held]
    evidence = len(distinct(data.panel.time[rows])) ** 0.4 * len(rows) ** 0.6 / np.sqrt(horizon)
    held = held[:: -(-len(held) * horizon // MOST_WEIGHED_CELLS)]
    labels, stacked = data.labels[data.sample.origins[held]], np.stack([part[held] for part in bands])
    is_own = np.array([kind is not Pretrained for kind in kinds])
    smooths, bars = np.array([kind is Smoothing for kind in kinds]), len(data.train) + len(data.holdout)
    for at, transform in enumerate(data.schema.targets):
        stated = PRIOR | STALE_PRIOR if transform.is_walk and transform.steady else PRIOR
        prior = np.array([stated.get(kind, 0) for kind in kinds])
        prior[smooths] = (LEAST_TREND_ODDS * has_trend(data.schema, transform) + SMOOTHING_WORTH / bars) * prior.sum()
        prior[~is_own] = (LEAST_PRETRAINED_ODDS + PRETRAINED_WORTH / bars) * prior.sum()
        # Scores are in logs where they can be, so a wide band's errors count for more than a stale price's.
        importance = np.where(transform.log, data.sample.scale[held, :, at], 1).astype(np.float32)
        used = is_own | covered[at]
        weights[used, at] = _weigh(labels[..., at], stacked[used, :, :, at], importance, prior[used], evidence)
        if transform.is_walk and covered[at]:  # the net has no view on direction, and must not dilute one
            weights[:, at, 0] *= is_own / weights[is_own, at, 0].sum()
    return weights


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

    def known_shape(self, output: int) -> KnownShape | None:
        """A member's, which is worth the less, the less weight it has."""
        for predictor, weight in zip(self.predictors, self.weights[:, output, 1].tolist(), strict=True):
            if weight and (known := predictor.known_shape(output)) is not None:
                return known._replace(worth=known.worth * weight**2)
        return None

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
