"""Whole-sequence training: one causal pass over a chunk of bars gives a forecast at every position."""

from dataclasses import replace
from typing import final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.threads import thread_map
from foretape.forecast.lesson import Lesson
from foretape.forecast.network_predictor import Members, new_net
from foretape.forecast.networks import Network
from foretape.nets.bands import Batch, Query, band_loss
from foretape.nets.settings import LossCurve
from foretape.nets.steps import step_shapes
from foretape.nets.training import train
from foretape.nets.weights import weights_of, with_weights

ORIGINS_A_BATCH = 1024
STEPS_AN_ORIGIN = 2  # neighbouring steps say much the same, so each origin is asked about a few drawn at random
MOST_HOLDOUT_BATCHES = 24
WARM_SHORTENING = 10


def train_members(model: Network, lesson: Lesson) -> Members:
    def member(number: int) -> tuple[dict[str, Array], LossCurve]:
        rng = np.random.default_rng([model.seed, number, *model.name.encode()])
        net = new_net(model, lesson.recipe, rng)
        chunks = Chunks(model, lesson, net.encoder.size, rng)
        training = model.training
        steps = training.steps or int(np.clip(2 * np.sqrt(len(lesson.early)), 100, 900))
        if isinstance(warm := lesson.warm.get(model), Members):
            net = with_weights(net, warm.weights[number])
            steps, rate = -(-steps // WARM_SHORTENING), training.learning_rate / 3
            training = replace(training, steps=steps, learning_rate=rate, checks=2)
        net, curve = train(
            net, band_loss, chunks.draw, chunks.holdout(), training, default_steps=steps, label=model.name
        )
        return weights_of(net), curve

    weights, curves = zip(*thread_map(member, range(model.members)), strict=True)
    return Members(model, weights, curves)


@final
class Chunks:
    """Cuts a lesson into batches of one shape. A chunk is some bars of run-in, then the origins asked about."""

    def __init__(self, model: Network, lesson: Lesson, state_size: int, rng: np.random.Generator) -> None:
        self._lesson, self._rng, self._dropout, self._state_size = lesson, rng, model.dropout, state_size
        self._run_in = min(model.memory, 16 + model.memory // 4)
        self._asked = max(1, min(model.memory, ORIGINS_A_BATCH // 4))
        self._lanes = ORIGINS_A_BATCH // self._asked
        self._shapes = step_shapes(lesson.recipe.horizon)

    def draw(self) -> Batch:
        early = self._lesson.early
        picks = early[self._rng.integers(len(early), size=self._lanes)]
        return self._batch(picks, picks - self._rng.integers(self._asked, size=self._lanes), learning=True)

    def holdout(self) -> list[Batch]:
        starts = self._lesson.holdout[:: self._asked]
        count = min(-(-len(starts) // self._lanes), MOST_HOLDOUT_BATCHES)
        starts = np.resize(self._rng.permutation(starts), (max(count, 2), self._lanes))
        return [self._batch(group, group, learning=False) for group in starts]

    def _batch(self, picks: Array, starts: Array, *, learning: bool) -> Batch:
        """Chunks that ask about the rows from `starts` on, within the symbols that the rows `picks` belong to."""
        lesson, inputs, rng = self._lesson, self._lesson.inputs, self._rng
        symbol = lesson.panel.symbol_index[picks]
        rows = starts + np.arange(-self._run_in, self._asked)[:, None]
        real = (rows >= lesson.panel.offsets[symbol]) & (rows < lesson.panel.offsets[symbol + 1])
        rows = np.where(real, rows, 0)
        past = inputs.past.take(rows, 0)
        past[~real] = 0
        origins, real = rows[self._run_in :].reshape(-1, 1), real[self._run_in :].reshape(-1, 1, 1)
        horizon = lesson.recipe.horizon
        steps = rng.integers(horizon, size=(len(origins), min(STEPS_AN_ORIGIN, horizon)))
        labels = lesson.early_labels(origins, steps) if learning else lesson.labels[origins, steps]
        weights = np.isfinite(labels) & real
        keep = np.ones((len(origins), self._state_size), np.float32)
        if learning and self._dropout:
            keep *= (rng.random(keep.shape, np.float32) >= self._dropout) / np.float32(1 - self._dropout)
        asked = past[self._run_in :].reshape(len(origins), -1)
        query = Query(asked, inputs.shared[origins[:, 0]], inputs.ahead_of(origins, steps), self._shapes[steps])
        by_output = [
            part.reshape(-1, part.shape[-1]).T.astype(np.float32) for part in (np.where(weights, labels, 0), weights)
        ]
        return Batch(past, query, keep, *by_output)
