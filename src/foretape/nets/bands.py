"""A network that corrects a band (centre, lower width, upper width) for every step ahead at once."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, NamedTuple, final

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from foretape.core.losses import pinball
from foretape.nets.encoders import Encoder
from foretape.nets.layers import Affine

LARGEST_CORRECTION = 6
TRAINED_LEVELS = (0.12, 0.33)  # with their mirror images and the median, these stand in for the nine deciles


class BandBatch(NamedTuple):
    """Sequences to learn from. The rows are the last (time, lane) positions of `past`, flattened."""

    past: Any  # (time, lane, input)
    keep: Any  # (row, encoder size): the dropout mask
    ahead: Any  # (row, step, input)
    labels: Any  # (output, row × step)
    widths: Any  # like labels: those to be corrected; zero where a label is missing


@final
class BandNet(eqx.Module):
    """An encoder, and one hidden layer where its state meets what is known about each future bar."""

    encoder: Encoder
    from_state: Affine
    from_ahead: Affine
    to_bands: Affine

    def __init__(
        self,
        encoder: Encoder,
        ahead: int,
        hidden: int,
        outputs: int,
        rng: np.random.Generator,
    ):
        self.encoder = encoder
        self.from_state = Affine(encoder.size, hidden, rng)
        self.from_ahead = Affine(ahead, hidden, rng, bias=False)
        self.to_bands = Affine(hidden, 3 * outputs, rng, gain=0.01)

    def corrections(self, state: Any, ahead: Any) -> Any:
        """Shaped (row, step, 3 × output): the centres, then the logs of the lower and of the upper widths."""
        hidden = self.from_state(state)[:, None] + self.from_ahead(ahead)
        hidden = np.maximum(hidden, 0, out=hidden) if isinstance(hidden, np.ndarray) else jax.nn.relu(hidden)
        return self.to_bands(hidden).clip(-LARGEST_CORRECTION, LARGEST_CORRECTION)


@final
@dataclass(frozen=True)
class BandLoss:
    """The pinball loss of quantiles that lie like a normal's on each side of the centre, and so never cross.

    With a `centre_loss` of the errors, that alone moves the centre.
    """

    centre_loss: Callable[[Any], Any] | None = None

    def __call__(self, net: BandNet, batch: BandBatch) -> jax.Array:
        states, _ = net.encoder(batch.past, net.encoder.blank(batch.past.shape[1]))
        asked = states.reshape(-1, states.shape[-1])[-len(batch.keep) :]
        raw = net.corrections(asked * batch.keep, batch.ahead)
        centre, lower, upper = raw.reshape(-1, raw.shape[-1]).T.reshape(3, *batch.labels.shape)
        error, lower, upper = batch.labels - centre, batch.widths * jnp.exp(lower), batch.widths * jnp.exp(upper)
        if self.centre_loss is None:
            losses = pinball(error, 0.5) / 2
        else:
            losses, error = self.centre_loss(error), jax.lax.stop_gradient(error)
        for level in TRAINED_LEVELS:
            reach = -NormalDist().inv_cdf(level)
            losses += pinball(error + reach * lower, level) + pinball(error - reach * upper, 1 - level)
        known, terms = batch.widths > 0, 2 * len(TRAINED_LEVELS) + 0.5
        mean: jax.Array = (losses * known).sum() / (terms * jnp.maximum(known.sum(), 1))
        return mean
