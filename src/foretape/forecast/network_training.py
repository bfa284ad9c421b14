"""Whole-sequence training: one causal pass over a chunk of bars gives a forecast at every position."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array, distinct
from foretape.core.losses import CENTRE_LOSSES
from foretape.core.threads import thread_map
from foretape.forecast.fits import Fits, Learner
from foretape.forecast.network_predictor import Architecture, NetworkPredictor, ahead_inputs, new_net
from foretape.inputs.training_set import TrainingSet
from foretape.nets.bands import BandBatch, BandLoss
from foretape.nets.settings import LossCurve, Weights
from foretape.nets.training import train
from foretape.nets.weights import weights_of, with_weights

# Markets are mostly noise, so the layers learn slowly and are held close to zero.
LEARNING_RATE, WEIGHT_DECAY = 0.005, 1.0
ORIGINS_A_BATCH = 1024
STEPS_AN_ORIGIN = 2  # neighbouring steps say much the same, so each origin is asked about a few drawn at random
MOST_HOLDOUT_BATCHES = 16
WARM_SHORTENING = 10
FEWEST_STEPS, MOST_STEPS, BARS_A_STEP = 60, 1500, 30


def train_members(model: Architecture, data: TrainingSet, fits: Fits, skip: Learner | None) -> NetworkPredictor:
    """Networks that correct the band of the `skip` model, if there is one."""
    base = None if skip is None else fits.bands(skip)

    def member(number: int) -> tuple[Weights, LossCurve]:
        rng = np.random.default_rng([model.seed, number])
        net = new_net(model, data.schema, rng)
        training = model.training.or_else(learning_rate=LEARNING_RATE, weight_decay=WEIGHT_DECAY)
        chunks = BandChunks(model, data, net.encoder.size, rng, base)
        steps = training.steps or _default_steps(data)
        if isinstance(warm := fits.earlier.get(model), NetworkPredictor):
            net = with_weights(net, warm.weights[number])
            steps, rate = -(-steps // WARM_SHORTENING), (training.learning_rate or LEARNING_RATE) / 3
            training = replace(training, steps=steps, learning_rate=rate, checks=1)
        holdout, loss = chunks.holdout(), BandLoss(CENTRE_LOSSES.get(model.loss, model.loss))
        net, curve = train(net, loss, chunks.draw, holdout, training, default_steps=steps, label=model.name)
        return weights_of(net), curve

    weights, curves = zip(*thread_map(member, range(model.members)), strict=True)
    return NetworkPredictor(model, None if skip is None else fits.predictor(skip), weights, curves)


def _default_steps(data: TrainingSet) -> int:
    """Symbols move together, so bars at many times bear longer training than as many bars of many symbols."""
    rows, times = len(data.train), len(distinct(data.panel.time[data.train]))
    return int(np.clip(max(np.sqrt(rows), np.sqrt(rows * times) / BARS_A_STEP), FEWEST_STEPS, MOST_STEPS))


class Chunks(ABC):
    """Cuts a training set into batches of one shape. A chunk is some bars of run-in, then the origins asked about."""

    def __init__(self, model: Architecture, data: TrainingSet, state_size: int, rng: np.random.Generator) -> None:
        self._data, self._rng, self._dropout, self._state_size = data, rng, model.dropout, state_size
        self._run_in = min(model.memory, 8 + model.memory // 4)
        self._asked = max(1, min(model.memory, ORIGINS_A_BATCH // 4))
        self._lanes = ORIGINS_A_BATCH // self._asked

    def draw(self) -> Any:
        rows = self._data.train
        picks = rows[self._rng.integers(len(rows), size=self._lanes)]
        return self._batch(picks, picks - self._rng.integers(self._asked, size=self._lanes), learning=True)

    def holdout(self) -> list[Any]:
        starts = self._data.holdout[:: self._asked]
        count = min(-(-len(starts) // self._lanes), MOST_HOLDOUT_BATCHES)
        starts = np.resize(self._rng.permutation(starts), (max(count, 2), self._lanes))
        return [self._batch(group, group, learning=False) for group in starts]

    def cut(self, picks: Array, starts: Array) -> tuple[Array, Array, Array]:
        """Chunks that ask about the rows from `starts` on, within the symbols that the rows `picks` belong to.

        Returns the past inputs, shaped (time, lane, input), the rows asked about, and which of those exist.
        """
        panel = self._data.panel
        symbol = panel.symbol_index[picks]
        rows = starts + np.arange(-self._run_in, self._asked)[:, None]
        real = (rows >= panel.offsets[symbol]) & (rows < panel.offsets[symbol + 1])
        rows = np.where(real, rows, 0)
        past = self._data.inputs.past.take(rows, 0)
        past[~real] = 0
        return past, rows[self._run_in :].ravel(), real[self._run_in :].ravel()

    def dropout_mask(self, rows: int, *, learning: bool) -> Array:
        keep = np.ones((rows, self._state_size), np.float32)
        if learning and self._dropout:
            keep *= (self._rng.random(keep.shape, np.float32) >= self._dropout) / np.float32(1 - self._dropout)
        return keep

    @abstractmethod
    def _batch(self, picks: Array, starts: Array, *, learning: bool) -> Any: ...


@final
class BandChunks(Chunks):
    """Labels are what the `base` band, if there is one, leaves unexplained."""

    def __init__(
        self, model: Architecture, data: TrainingSet, size: int, rng: np.random.Generator, base: Array | None
    ) -> None:
        super().__init__(model, data, size, rng)
        self._base = base

    def _batch(self, picks: Array, starts: Array, *, learning: bool) -> BandBatch:
        data, horizon = self._data, self._data.schema.horizon
        past, rows, real = self.cut(picks, starts)
        origins, steps = rows[:, None], self._rng.integers(horizon, size=(len(rows), min(STEPS_AN_ORIGIN, horizon)))
        labels = data.train_labels(origins, steps) if learning else data.labels[origins, steps]
        centre, width = (0, 1) if self._base is None else np.moveaxis(self._base[origins, steps], -1, 0)
        known = np.isfinite(labels) & real[:, None, None]
        by_output = [np.where(known, part, 0).reshape(-1, labels.shape[-1]).T for part in (labels - centre, width)]
        keep, ahead = (
            self.dropout_mask(len(rows), learning=learning),
            ahead_inputs(data.schema, data.inputs, origins, steps),
        )
        return BandBatch(past, keep, ahead, *(part.astype(np.float32) for part in by_output))
