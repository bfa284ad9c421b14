"""Fitting a classifier: the forecasters' training set with bits for labels, then shrinkage by the holdout."""

from typing import final

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from foretape.classify.codes import bits_of, later, outcomes, plain_logits
from foretape.classify.fitted import FittedClassifier
from foretape.classify.head_inputs import head_inputs, require_late_pools
from foretape.classify.network import CodeBatch, CodeNet, LogitRun, code_loss
from foretape.classify.settings import ClassifierSettings
from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.threads import thread_map
from foretape.data.panel import Panel
from foretape.forecast.model import can_fit
from foretape.forecast.network_training import Chunks
from foretape.forecast.networks import Network
from foretape.inputs.scaling import WARM_UP
from foretape.inputs.training_set import TrainingSet
from foretape.nets.settings import LossCurve
from foretape.nets.training import train
from foretape.nets.weights import weights_of
from foretape.stats.bootstrap import mean_interval

FEWEST_CASES = 10  # on each side of a threshold
SPARSITY = 0.017  # over the root of the number of training bars, as the noise in a gradient is
LINE_PRIOR = 0.25
SHRINKAGES = np.linspace(0, 2, 81)


def fit(model: ClassifierSettings, panel: Panel, events: object) -> FittedClassifier:
    design = model.design
    if not can_fit(design, panel):
        raise InputError(
            f"A classifier needs about {design.fewest_bars + design.horizon + WARM_UP} bars to train on, and the "
            f"longest series has {panel.lengths.max()}. Supply more history, or start the test later."
        )
    data = TrainingSet.of(design.task, panel, events)
    require_late_pools(data.schema)
    transform, rows, time = data.schema.transforms[0], data.inputs.origins, data.panel.time
    values = outcomes(model, transform, data.panel, rows)
    crosses = (time < data.split) & (later(data.panel, time >= data.split, rows, model.horizon) == 1)
    values[crosses | np.isnan(data.inputs.scale[:, -1, 0])] = np.nan
    _require_both_sides(model, values)
    bits, ahead, known = bits_of(model, values), head_inputs(model, data.schema, data.inputs), np.isfinite(values)
    distances = ahead[known, -len(model.thresholds) :]
    line = np.stack([_logistic_line(*pair) for pair in zip(distances.T, bits[known].T, strict=True)], 1)

    def member(number: int) -> tuple[CodeNet, LossCurve]:
        rng, is_opposite = np.random.default_rng([model.seed, number]), number >= design.members
        net, sign = CodeNet(model, data.schema, rng), -1 if is_opposite else 1
        net.to_bits.bias[:] = sign * line[0]
        np.fill_diagonal(net.distance_skip.weight, sign * line[1])
        chunks = CodeChunks(design, data, net.encoder.size, rng, ahead, 1 - bits if is_opposite else bits)
        steps = int(np.clip(2 * np.sqrt(len(data.train)), 150, 900))
        return train(net, code_loss, chunks.draw, chunks.holdout(), design.training, default_steps=steps, label="codes")

    nets, curves = zip(*thread_map(member, range(model.polarities * design.members)), strict=True)
    held = data.holdout[known[data.holdout]]
    plain = plain_logits(line, ahead[held])
    leanings = LogitRun(model, nets, len(panel.symbols)).feed(data.inputs.at(held), ahead[held]) - plain
    shrinkage = np.zeros(leanings.shape[1:])
    for polarity, bit in np.ndindex(shrinkage.shape):
        cases = plain[:, 0, bit], leanings[:, polarity, bit], bits[held, bit], time[held]
        shrinkage[polarity, bit] = _shrinkage(*cases, model.horizon)
    weights = tuple(map(weights_of, nets))
    return FittedClassifier(model, data.schema, weights, curves, line, shrinkage, data.events, int(panel.time.max()))


@final
class CodeChunks(Chunks):
    def __init__(
        self, design: Network, data: TrainingSet, size: int, rng: np.random.Generator, ahead: Array, bits: Array
    ) -> None:
        super().__init__(design, data, size, rng)
        self._ahead, self._bits = ahead, bits

    def _batch(self, picks: Array, starts: Array, *, learning: bool) -> CodeBatch:
        past, rows, real = self.cut(picks, starts)
        bits, is_train = self._bits[rows], self._data.panel.time[rows] < self._data.split
        known = (real & np.isfinite(bits[:, 0]) & (is_train == learning)).astype(np.float32)
        keep = self.dropout_mask(len(rows), learning=learning)
        sparsity = np.float32(learning * SPARSITY / np.sqrt(len(self._data.train)))
        return CodeBatch(past, keep, self._ahead[rows], np.nan_to_num(bits), known[:, None], sparsity)


def _require_both_sides(model: ClassifierSettings, values: Array) -> None:
    known = values[np.isfinite(values)]
    above = bits_of(model, known).sum(0, np.float64)
    if not len(known) or known.min() == known.max():
        raise InputError(f"In the training bars {model.target} never changes, so there is nothing to classify.")
    if np.minimum(above, len(known) - above).max() < FEWEST_CASES:
        raise InputError(
            f"In the training bars {model.target} runs from {known.min():.4g} to {known.max():.4g}; a threshold needs "
            f"{FEWEST_CASES} cases on each side. Choose --thresholds within that range."
        )


def _logistic_line(distance: Array, truth: Array) -> Array:
    """The intercept and slope. A mild prior keeps them finite if one side is never seen."""
    x = np.column_stack([np.ones(len(distance)), distance])

    def cost(line: Array) -> tuple[float, Array]:
        logits = x @ line
        deviance = (np.logaddexp(0, logits) - truth * logits).sum()
        return deviance + LINE_PRIOR * line @ line / 2, x.T @ (expit(logits) - truth) + LINE_PRIOR * line

    return np.asarray(minimize(cost, np.zeros(2), jac=True).x)


def _shrinkage(plain: Array, leaning: Array, truth: Array, time: Array, horizon: int) -> float:
    """The share of a departure from the plain guess that the holdout bears out; none, if luck explains it."""
    if not len(leaning):
        return 0.0
    losses = [
        (np.logaddexp(0, logits := plain + shrinkage * leaning) - truth * logits).sum() for shrinkage in SHRINKAGES
    ]
    # Luck is measured at the plain guess. At the best share, a near-perfect network leaves too few errors to tell by.
    slope = mean_interval((truth - expit(plain)) * leaning, time, overlap=horizon)
    if not (slope.estimate > 0 and slope.bounded):
        return 0.0
    error = (slope.high - slope.low) / 4
    return float(SHRINKAGES[np.argmin(losses)]) * max(0, 1 - (error / slope.estimate) ** 2)
