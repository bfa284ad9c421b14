"""Fitting a classifier: the forecasters' data with bits for labels, then a check of how far to trust the outputs."""

from typing import final

import numpy as np
from scipy.special import expit

from foretape.classify.classifier import Classifier
from foretape.classify.codes import bits_of, later, outcomes, plain_logits
from foretape.classify.fitted import FittedClassifier
from foretape.classify.head_inputs import head_inputs, require_late_pools
from foretape.classify.network import Batch, CodeNet, LogitRun, code_loss
from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.threads import thread_map
from foretape.data.panel import Panel
from foretape.forecast.model import can_fit, training_set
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
TRUSTS = np.linspace(0, 2, 81)


def fit(model: Classifier, panel: Panel, events: object) -> FittedClassifier:
    task = model.task
    if not can_fit(task, panel):
        raise InputError(
            f"A classifier needs about {task.fewest_bars + task.horizon + WARM_UP} bars to train on, and the longest "
            f"series has {panel.lengths.max()}. Supply more history, or start the test later."
        )
    data = training_set(task, panel, events)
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
        rng, is_opposite = np.random.default_rng([model.seed, number]), number >= task.members
        net, sign = CodeNet(model, data.schema, rng), -1 if is_opposite else 1
        net.to_bits.bias[:] = sign * line[0]
        np.fill_diagonal(net.distance_skip.weight, sign * line[1])
        chunks = CodeChunks(task, data, net.encoder.size, rng, ahead, 1 - bits if is_opposite else bits)
        steps = int(np.clip(2 * np.sqrt(len(data.early)), 150, 900))
        return train(net, code_loss, chunks.draw, chunks.holdout(), task.training, default_steps=steps, label="codes")

    nets, curves = zip(*thread_map(member, range(model.polarities * task.members)), strict=True)
    held = data.holdout[known[data.holdout]]
    plain = plain_logits(line, ahead[held])
    leanings = LogitRun(model, nets, len(panel.symbols)).feed(data.inputs.at(held), ahead[held]) - plain
    trust = np.zeros(leanings.shape[1:])
    for polarity, bit in np.ndindex(trust.shape):
        cases = plain[:, 0, bit], leanings[:, polarity, bit], bits[held, bit], time[held]
        trust[polarity, bit] = _trust(*cases, model.horizon)
    weights = tuple(map(weights_of, nets))
    return FittedClassifier(model, data.schema, weights, curves, line, trust, data.events, int(panel.time.max()))


@final
class CodeChunks(Chunks):
    def __init__(
        self, task: Network, data: TrainingSet, size: int, rng: np.random.Generator, ahead: Array, bits: Array
    ) -> None:
        super().__init__(task, data, size, rng)
        self._ahead, self._bits = ahead, bits

    def _batch(self, picks: Array, starts: Array, *, learning: bool) -> Batch:
        past, rows, real = self.cut(picks, starts)
        bits, is_early = self._bits[rows], self._data.panel.time[rows] < self._data.split
        known = (real & np.isfinite(bits[:, 0]) & (is_early == learning)).astype(np.float32)
        keep = self.dropout_mask(len(rows), learning=learning)
        sparsity = np.float32(learning * SPARSITY / np.sqrt(len(self._data.early)))
        return Batch(past, keep, self._ahead[rows], np.nan_to_num(bits), known[:, None], sparsity)


def _require_both_sides(model: Classifier, values: Array) -> None:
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
    """The intercept and slope, by Newton's method. A mild prior keeps them finite if one side is never seen."""
    x, line = np.column_stack([np.ones(len(distance)), distance]), np.zeros(2)
    for _ in range(50):
        chance = expit(x @ line)
        curvature = (x.T * (chance * (1 - chance))) @ x + LINE_PRIOR * np.eye(2)
        step = np.linalg.solve(curvature, x.T @ (truth - chance) - LINE_PRIOR * line).clip(-1, 1)
        line += step
        if np.abs(step).max() < 1e-8:
            break
    return line


def _trust(plain: Array, leaning: Array, truth: Array, time: Array, horizon: int) -> float:
    """The share of a departure from the plain guess that the holdout bears out; none, if luck explains it."""
    if not len(leaning):
        return 0.0
    losses = [(np.logaddexp(0, logits := plain + trust * leaning) - truth * logits).sum() for trust in TRUSTS]
    # Luck is measured at the plain guess. At the best share, a near-perfect network leaves too few errors to tell by.
    slope = mean_interval((truth - expit(plain)) * leaning, time, overlap=horizon)
    if not (slope.estimate > 0 and slope.bounded):
        return 0.0
    error = (slope.high - slope.low) / 4
    return float(TRUSTS[np.argmin(losses)]) * max(0, 1 - (error / slope.estimate) ** 2)
