"""The loss that the pretrained net minimises, on batches that are cut from a pool."""

from dataclasses import dataclass
from typing import Any, NamedTuple, final

import jax
import jax.numpy as jnp
import numpy as np

from foretape.core.losses import pinball
from foretape.forecast.pretrained.echoes import SHORTEST_ECHO
from foretape.forecast.pretrained.episodes import Pool
from foretape.forecast.pretrained.history import PRICE, SERIES
from foretape.forecast.pretrained.inputs import KNOWN, SUMMED, by_step
from foretape.forecast.pretrained.net import bands_of
from foretape.nets.wavenet import Layers, encode

HORIZON = 40
NEAR_STEPS, NEAR_SHARE = 10, 0.85
STEPS_AN_ORIGIN = 4
CHUNK = 448  # bars in a row that a lane holds
FEWEST_BARS = 8  # before an origin
LARGEST_LABEL = 30
LOWER_LEVELS = (0.002, 0.01, 0.05, 0.1, 0.2, 0.3, 0.4)
LEVELS = (*LOWER_LEVELS, 0.5, *(round(1 - level, 3) for level in LOWER_LEVELS[::-1]))
STUDENT_5 = (-3.896, -2.606, -1.561, -1.143, -0.712, -0.433, -0.207)  # at unit variance
SHAPE = "log shape"  # trained beside the layers: how far each level lies from a Student's, by series
ANCHORED_LEVELS = (0.1, 0.9)  # these stay, which leaves the size of the band to the widths


class Batch(NamedTuple):
    rows: Pool  # each array shaped (lane, time, anything)
    steps: Any  # (lane, time, some steps)


def draw_batch(pool: Pool, lanes: int, rng: np.random.Generator) -> Batch:
    rows = rng.integers(len(pool.age) - CHUNK + 1, size=(lanes, 1)) + np.arange(CHUNK)
    size = (lanes, CHUNK - HORIZON, STEPS_AN_ORIGIN)
    near, far = rng.integers(1, NEAR_STEPS + 1, size), rng.integers(NEAR_STEPS + 1, HORIZON + 1, size)
    steps = np.where(rng.random(size) < NEAR_SHARE, near, far).astype(np.int32)
    return Batch(Pool(*(array.take(rows, 0) for array in pool)), steps)


def error_shape(log_shape: Any, xp: Any) -> Any:
    """The quantiles of each series' errors over its widths, shaped (series, level)."""
    student = np.array([*STUDENT_5, 0, *(-value for value in STUDENT_5[::-1])], np.float32)
    return student * xp.exp(log_shape * ~np.isin(LEVELS, ANCHORED_LEVELS))


@final
@dataclass(frozen=True)
class PinballLoss:
    dilations: tuple[int, ...]

    def __call__(self, layers: Layers, batch: Batch) -> jax.Array:
        errors, known = self.errors(layers, batch)
        losses: jax.Array = pinball(errors, np.array(LEVELS, np.float32))
        return (losses * known[..., None]).sum() / (len(LEVELS) * jnp.maximum(known.sum(), 1))

    def errors(self, layers: Layers, batch: Batch) -> tuple[jax.Array, jax.Array]:
        """The labels less the quantiles, shaped (origin, step, series, level), and which labels count."""
        rows, origins = batch.rows, batch.steps.shape[1]
        every, shared = rows.past.astype(jnp.float32), rows.shared.astype(jnp.float32)
        past, known = every[..., :-1], every[..., -len(KNOWN) :]

        def delayed(block: int, x: jax.Array) -> jax.Array:
            dilation = self.dilations[block]
            return jnp.roll(x, dilation, 1) * (rows.age[:, :origins, None] >= dilation)

        state = encode(layers, past[:, :origins], len(self.dilations), delayed, jnp)
        lane, time = jnp.arange(len(past))[:, None, None], jnp.arange(origins)[None, :, None]
        later, steps = time + batch.steps, batch.steps.astype(jnp.float32)
        totals = known[..., np.array([KNOWN.index(each) for each in SUMMED])].cumsum(1)
        ahead = by_step(known[lane, later], totals[lane, later] - totals[lane, time], steps, jnp)

        growth = jnp.where(np.arange(len(SERIES)) == PRICE, jnp.sqrt(steps)[..., None], 1)
        labels = (rows.value[lane, later] - rows.anchor[lane, time]) / (rows.scale[lane, time] * growth)
        age = rows.age[lane, time]
        sees_its_past = (age <= time) | (time >= sum(self.dilations))
        in_stretch = rows.age[lane, later] == age + batch.steps
        # After a long halt, the echoes of the bar ahead would come from after the origin.
        is_near = rows.day[lane, later] - rows.day[lane, time] <= SHORTEST_ECHO
        counts = jnp.isfinite(labels) & (sees_its_past & in_stretch & is_near & (age >= FEWEST_BARS - 1))[..., None]

        def flat(x: Any) -> Any:
            return x[:, :origins].reshape(-1, *x.shape[2:])

        bands = bands_of(layers, flat(state), flat(past), flat(shared), flat(ahead), flat(steps), jnp)
        centre, lower, upper = (band[..., None] for band in bands)
        shape = error_shape(layers[SHAPE], jnp)
        labels = jnp.nan_to_num(flat(labels)).clip(-LARGEST_LABEL, LARGEST_LABEL)[..., None]
        return labels - centre - shape * jnp.where(shape < 0, lower, upper), flat(counts)
