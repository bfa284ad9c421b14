"""A forecaster's encoder under a head that gives the logit of each bit."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from foretape.classify.head_inputs import shared_count
from foretape.classify.settings import ClassifierSettings
from foretape.core.arrays import Array
from foretape.inputs.running import InputBlock
from foretape.inputs.schema import InputSchema
from foretape.nets.encoders import Encoder
from foretape.nets.layers import Affine
from foretape.nets.running import BandRun, by_blocks
from foretape.nets.weights import WeightLayout


class CodeBatch(NamedTuple):
    """The rows are the last (time, lane) positions of `past`, flattened."""

    past: Any  # (time, lane, input)
    keep: Any  # (row, encoder size): the dropout mask
    ahead: Any  # (row, input)
    bits: Any  # (row, threshold)
    known: Any  # (row, 1)
    sparsity: Any  # the price of each weight's size


@final
class CodeNet(eqx.Module):
    encoder: Encoder
    from_state: Affine
    from_ahead: Affine
    to_bits: Affine
    distance_skip: Affine

    def __init__(self, model: ClassifierSettings, schema: InputSchema, rng: np.random.Generator):
        bits, design = len(model.thresholds), model.design
        self.encoder = design.encoder(len(schema.layout.past), rng)
        self.from_state = Affine(self.encoder.size, design.head, rng)
        ahead = len(schema.layout.ahead) + shared_count(schema) + bits
        self.from_ahead = Affine(ahead, design.head, rng, gain=0.5, bias=False)
        self.to_bits = Affine(design.head, bits, rng, gain=0.05)
        self.distance_skip = Affine(bits, bits, rng, gain=0, bias=False)

    def logits(self, state: Any, ahead: Any) -> Any:
        hidden = self.from_state(state) + self.from_ahead(ahead)
        return self.to_bits(jax.nn.relu(hidden)) + self.distance_skip(ahead[:, -len(self.to_bits.bias) :])


def code_loss(net: CodeNet, batch: CodeBatch) -> jax.Array:
    """The cross-entropy of the bits, and a penalty that silences the many inputs that say nothing."""
    states, _ = net.encoder(batch.past, net.encoder.blank(batch.past.shape[1]))
    logits = net.logits(states.reshape(-1, states.shape[-1])[-len(batch.keep) :] * batch.keep, batch.ahead)
    losses = (jax.nn.softplus(logits) - batch.bits * logits).mean(1, keepdims=True)
    sizes = sum(jnp.abs(weight).sum() for weight in jax.tree.leaves(net) if weight.ndim == 2)
    total: jax.Array = (losses * batch.known).sum() / jnp.maximum(batch.known.sum(), 1) + batch.sparsity * sizes
    return total


@final
class LogitRun:
    """The networks of each polarity in turn, with their state for each symbol."""

    def __init__(self, model: ClassifierSettings, nets: Sequence[CodeNet], symbols: int) -> None:
        self._polarities, self._remembers = model.polarities, model.design.memory > 0
        self._members = [(*WeightLayout.flatten(net), BandRun(net, symbols)) for net in nets]

    def feed(self, inputs: InputBlock, ahead: Array) -> Array:
        """The members' mean logit that the target ends above each threshold, shaped (origin, polarity, threshold)."""
        past, logits = inputs.past if self._remembers else inputs.past[inputs.origins], []
        for layout, weights, run in self._members:
            rows = run.encode(past, inputs.panel.offsets)[inputs.origins] if self._remembers else past
            logits.append(by_blocks(partial(_logits, layout, self._remembers, weights), (rows, ahead)))
        means = [members.mean(0, np.float64) for members in np.split(np.stack(logits), self._polarities)]
        return np.stack([sign * mean for sign, mean in zip((1, -1), means, strict=False)], 1)


@partial(jax.jit, static_argnums=(0, 1))
def _logits(layout: WeightLayout, is_encoded: bool, weights: Any, rows: Any, ahead: Any) -> Any:
    """An encoder with no memory runs here, on the origins alone."""
    net = layout.build(weights)
    return net.logits(rows if is_encoded else net.encoder(rows, ())[0], ahead)
