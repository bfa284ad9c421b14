"""The masked autoencoder: it hides some parts of a bar, and reconstructs them with a centre and a spread each way."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from foretape.anomaly.context import MOST_INPUT, BarContext
from foretape.core.arrays import Array
from foretape.nets.layers import Affine, Perceptron
from foretape.nets.running import by_blocks
from foretape.nets.settings import LossCurve, Training
from foretape.nets.training import train as train_network
from foretape.nets.weights import WeightLayout

BATCH, DRAWN_TOGETHER = 512, 4
MOST_HOLDOUT_BATCHES = 24
FREEDOM = 7.0  # of the Student's t whose likelihood is the loss
FAULT_LOSS = 6.0  # nats; a part with a higher loss than this is taken for a fault, and is not learned from
LEAST_SPREAD = 0.05
DENOISING_SHARE = 0.2
LONELY_SHARE = 0.08  # of bars are shown without their peers, so that a symbol can be scored alone


class MaskedBatch(NamedTuple):
    shown: Array  # NaN where hidden
    past: Array
    context: Array
    truth: Array
    weight: Array


@final
class MaskedAutoencoder(eqx.Module):
    """The encoder squeezes a window of bars into the code. The decoder sees those bars through the code alone."""

    encoder: Perceptron
    entry: Affine
    context: Affine
    decoder: Perceptron
    skip: Affine

    def __init__(self, widths: tuple[int, int, int], layers: tuple[int, ...], code: int, rng: np.random.Generator):
        parts, past, context = widths
        self.encoder = Perceptron((3 * parts + past, *layers, code), rng)
        self.entry = Affine(code, layers[-1], rng)
        self.context = Affine(context, layers[-1], rng, gain=0.3, bias=False)
        self.decoder = Perceptron((*reversed(layers), 3 * parts), rng)
        self.skip = Affine(code + context, 3 * parts, rng, gain=0, bias=False)

    def encode(self, shown: Any, past: Any) -> jax.Array:
        hidden = jnp.isnan(shown)
        values = jnp.where(hidden, 0, shown).clip(-MOST_INPUT, MOST_INPUT)
        return self.encoder(jnp.concatenate([values, jnp.abs(values), hidden, past], -1))

    def decode(self, code: jax.Array, context: Any) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Each part's centre, and its spreads below and above that."""
        out = 0.3 * self.decoder(jax.nn.relu(self.entry(code) + self.context(context)))
        centre, size, skew = jnp.split(out + 0.3 * self.skip(jnp.concatenate([code, context], -1)), 3, -1)
        below, above = (LEAST_SPREAD + jnp.exp(jnp.minimum(size + side * skew, 4) - 0.3) for side in (-0.5, 0.5))
        return centre, below, above


def widths_of(inputs: BarContext) -> tuple[int, int, int]:
    return inputs.bar.shape[1], inputs.past.shape[1], inputs.context.shape[1] + inputs.peers.shape[1]


def fit_network(
    net: MaskedAutoencoder,
    train: BarContext,
    holdout: BarContext,
    masks: Array,
    training: Training,
    rng: np.random.Generator,
) -> tuple[MaskedAutoencoder, LossCurve]:
    """Most bars are shown with one of the `masks`. The rest are shown whole but noisy, which teaches denoising."""

    def batches(source: BarContext, count: int) -> Iterator[MaskedBatch]:
        size = count * BATCH
        inputs = source.take(rng.integers(len(source.bar), size=size))
        hidden, chance = masks[rng.integers(len(masks), size=size)], rng.random((size, 2))
        whole = chance[:, 0] < DENOISING_SHARE
        shown = np.where(hidden, np.float32("nan"), inputs.bar)
        shown[whole] = inputs.bar[whole] + 0.3 * rng.standard_t(2, (whole.sum(), masks.shape[1]))
        inputs.peers[whole | (chance[:, 1] < LONELY_SHARE)] = 0
        context = np.concatenate([inputs.context, inputs.peers], 1)
        weight = np.isfinite(inputs.bar) & (whole[:, None] | (hidden & inputs.moved))
        share = np.where(whole, masks.shape[1] ** -0.5, hidden.sum(1) ** -0.5)[:, None]
        arrays = shown, inputs.past, context, np.where(weight, inputs.bar, 0), (weight * share).astype(np.float32)
        return map(MaskedBatch, *(array.reshape(count, BATCH, array.shape[1]) for array in arrays), strict=True)

    held = list(batches(holdout, int(np.clip(len(masks) * len(holdout.bar) // BATCH, 2, MOST_HOLDOUT_BATCHES))))
    drawn = chain.from_iterable(batches(train, DRAWN_TOGETHER) for _ in repeat(None))
    steps = int(np.clip(5 * np.sqrt(len(train.bar)), 120, 600))
    return train_network(net, _loss, drawn.__next__, held, training, default_steps=steps, label="autoencoder")


def _loss(net: MaskedAutoencoder, batch: MaskedBatch) -> jax.Array:
    centre, below, above = net.decode(net.encode(batch.shown, batch.past), batch.context)
    error = (batch.truth - centre) / jnp.where(batch.truth < centre, below, above)
    loss = jnp.log(below + above) + (FREEDOM + 1) / 2 * jnp.log1p(error**2 / FREEDOM)
    loss = -jnp.logaddexp(-loss, -FAULT_LOSS)
    return jnp.sum(loss * batch.weight) / (jnp.sum(batch.weight) + 1e-6)


@final
class NetworkRun:
    def __init__(self, net: MaskedAutoencoder) -> None:
        self._layout, vector = WeightLayout.flatten(net)
        self._weights = jax.device_put(vector)

    def guess(self, inputs: BarContext, masks: Array) -> Array:
        """The centre and the two spreads under each mask, shaped (row, 3, mask, part)."""
        context = np.concatenate([inputs.context, inputs.peers], 1)
        return self._apply(partial(_guess, masks=masks), inputs.bar, inputs.past, context)

    def denoise(self, inputs: BarContext) -> Array:
        """The reconstructed parts, then the code. Other symbols are left out, since these outputs carry direction."""
        context = np.concatenate([inputs.context, np.zeros_like(inputs.peers)], 1)
        return self._apply(_denoise, inputs.bar, inputs.past, context)

    def _apply(self, function: Callable[..., jax.Array], *arrays: Array) -> Array:
        return by_blocks(partial(function, self._weights, self._layout), arrays)


@partial(jax.jit, static_argnums=1)
def _guess(
    weights: jax.Array, layout: WeightLayout, bar: Array, past: Array, context: Array, masks: Array
) -> jax.Array:
    net = layout.build(weights)

    def under(mask: jax.Array) -> jax.Array:
        return jnp.stack(net.decode(net.encode(jnp.where(mask, jnp.nan, bar), past), context), 1)

    return jax.vmap(under, out_axes=2)(jnp.asarray(masks))


@partial(jax.jit, static_argnums=1)
def _denoise(weights: jax.Array, layout: WeightLayout, bar: Array, past: Array, context: Array) -> jax.Array:
    net = layout.build(weights)
    code = net.encode(bar, past)
    return jnp.concatenate([net.decode(code, context)[0], code], 1)
