"""A network that gives a band (centre, lower width, upper width) for every step ahead at once."""

from statistics import NormalDist
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from foretape.core.losses import pinball
from foretape.nets.encoders import Encoder
from foretape.nets.layers import Linear
from foretape.nets.steps import STEP_SHAPES

TRAINED_LEVELS = (0.12, 0.33)  # with their mirror images and the median, these stand in for the nine deciles


class Query(NamedTuple):
    """What is asked of the head: for each row, several steps, and what is known about each."""

    past: Any  # (row, input)
    shared: Any  # (row, input): may move every width, and the centres of unguarded outputs
    ahead: Any  # (row, step, input)
    step: Any  # (row or 1, step, STEP_SHAPES)


class Batch(NamedTuple):
    """Sequences to learn from. The query's rows are the last (time, lane) positions of `past`, flattened."""

    past: Any  # (time, lane, input)
    query: Query
    keep: Any  # (row, encoder size): the dropout mask
    labels: Any  # (output, row × step)
    weights: Any  # like labels; zero where a label is missing


@final
class BandNet(eqx.Module):
    """An encoder, one hidden layer that meets its state with each future bar, and linear skips around both."""

    encoder: Encoder
    from_state: Linear
    from_shared: Linear
    from_ahead: Linear
    to_bands: Linear
    past_skip: Linear
    ahead_skip: Linear
    guarded: tuple[bool, ...] = eqx.field(static=True)

    def __init__(
        self,
        encoder: Encoder,
        sizes: tuple[int, int, int],
        hidden: int,
        guarded: tuple[bool, ...],
        rng: np.random.Generator,
    ):
        """`sizes` counts the past, shared and ahead inputs. No shared input reaches a `guarded` output's centre."""
        past, shared, ahead = sizes
        outputs = 3 * len(guarded)
        self.encoder, self.guarded = encoder, guarded
        self.from_state = Linear(encoder.size, hidden, rng)
        self.from_shared = Linear(shared, hidden // 2, rng, gain=0.5, bias=False)
        self.from_ahead = Linear(ahead + STEP_SHAPES, hidden, rng, bias=False)
        self.to_bands = Linear(hidden, outputs, rng, gain=0.05, bias=False)
        self.past_skip = Linear(past + shared, STEP_SHAPES * outputs, rng, gain=0)
        self.ahead_skip = Linear(ahead + STEP_SHAPES, outputs, rng, gain=0, bias=False)

    def bands(self, state: jax.Array, query: Query) -> jax.Array:
        """Shaped (3, output, row × step). Widths are positive, so quantiles built from them are in order."""
        rows, steps = query.ahead.shape[:2]
        hidden, shared = len(self.from_state.bias), query.shared.shape[-1]
        open_to_shared = np.concatenate([~np.array(self.guarded), np.ones(2 * len(self.guarded), bool)])

        def guard(weight: jax.Array, last_rows: int) -> jax.Array:
            is_shared = np.arange(len(weight))[:, None] >= len(weight) - last_rows
            return weight * (~is_shared | np.resize(open_to_shared, weight.shape[1]))

        step = jnp.broadcast_to(query.step, (rows, steps, STEP_SHAPES))
        ahead = jnp.concatenate([query.ahead, step], -1)
        now = self.from_state(state) + jnp.pad(self.from_shared(query.shared), ((0, 0), (hidden - hidden // 2, 0)))
        units = jax.nn.relu(now[:, None] + self.from_ahead(ahead)).reshape(rows * steps, hidden)
        skip = jnp.concatenate([query.past, query.shared], -1) @ guard(self.past_skip.weight, shared)
        skips = jnp.split(0.3 * (skip + self.past_skip.bias), STEP_SHAPES, -1)
        linear = self.ahead_skip(ahead) + sum(step[..., [k]] * part[:, None] for k, part in enumerate(skips))
        raw = units @ guard(self.to_bands.weight, hidden // 2) + linear.reshape(rows * steps, -1)
        raw = raw.T.reshape(3, len(self.guarded), -1)
        return jnp.concatenate([raw[:1], jnp.exp(jnp.clip(raw[1:], -9, 5))])


def band_loss(net: BandNet, batch: Batch) -> jax.Array:
    """The pinball loss of quantiles that lie like a normal's on each side of the centre."""
    states, _ = net.encoder(batch.past, net.encoder.blank(batch.past.shape[1]))
    asked = states.reshape(-1, states.shape[-1])[-len(batch.keep) :]
    centre, lower, upper = net.bands(asked * batch.keep, batch.query)
    error = batch.labels - centre
    losses = pinball(error, 0.5) / 2
    for level in TRAINED_LEVELS:
        reach = -NormalDist().inv_cdf(level)
        losses += pinball(error + reach * lower, level) + pinball(error - reach * upper, 1 - level)
    mean: jax.Array = (losses * batch.weights).sum() / (4.5 * jnp.maximum(batch.weights.sum(), 1e-6))
    return mean
