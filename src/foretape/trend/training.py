"""Training the shape classifier and calibrating it against chance."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.core.progress import progress
from foretape.core.threads import thread_map
from foretape.nets.layers import Perceptron
from foretape.nets.settings import Training
from foretape.nets.training import Loss, train
from foretape.trend.examples import Examples, labelled_examples, simulated_examples
from foretape.trend.families import FAMILIES
from foretape.trend.network import RATES, TrendNet, Weights, log_odds, scores_of, shipped_net
from foretape.trend.noises import Draw
from foretape.trend.shapes import EVEN, FEWEST_BARS, LONGEST_SEEN, ODD, shapes_of

HIDDEN = (64, 32, 24)
BATCH = 512
KNOTS = np.log([FEWEST_BARS, 16, 28, 50, 90, 170, 400, 1000, 1.5 * LONGEST_SEEN])  # lengths at which costs are learnt
AIMS = np.array([family.aim for family in FAMILIES.values()], np.float32)
LEAST_COST = 0.15  # a family that never fools the net still counts, or curves unlike any family would start to
COST_SPEED = 2.0  # costs learn this much faster than weights
CALIBRATED_LENGTHS = (*range(10, 24), 26, 30, 35, 42, 50, 60, 75, 100, 140, 190, 260, 383, 384, 640, 1024, 2048, 8192)


class Trainable(NamedTuple):
    weights: Weights
    log_costs: Array  # of a false trend, shaped (family, knot)


def train_trend(shapes: Mapping[str, Any] | None = None, *, effort: float = 1.0, seed: int = 0) -> TrendNet:
    """A net for `Trend(net=...)`, calibrated against chance.

    Parameters:
        shapes: Maps `up`, `down` and `none` to examples: lists of curves, or bars with one example for each symbol. The
            shipped net is then tuned to them. Without it, a net is trained afresh on simulated curves.
        effort: Scales the numbers of curves and steps.
        seed: Fixes every random choice.

    Example:
        >>> walks = np.random.default_rng(0).normal(size=(20, 60)).cumsum(1) + 200
        >>> slope = np.arange(60)
        >>> shapes = {"up": list(walks + slope), "down": list(walks - slope), "none": list(walks)}
        >>> model = ft.Trend(net=ft.train_trend(shapes, effort=0.01))
    """
    require_between("effort", effort, 0.001, 10)
    require_between("seed", seed, 0, 2**63)
    rng = np.random.default_rng(seed)
    if shapes is None:
        simulated = simulated_examples(int(2_500_000 * effort), rng)
        weights = _fitted(_first_weights(simulated, rng), [simulated], _test_loss, int(90_000 * effort), 0.005, rng)
        return _calibrated(weights, ("chance", "pattern"), CALIBRATED_LENGTHS, int(24_000 * effort), seed)
    sets = labelled_examples(shapes, int(40_000 * effort), rng), simulated_examples(int(150_000 * effort), rng)
    weights = _fitted(shipped_net().weights, sets, _plain_loss, int(3_000 * effort), 0.002, rng)
    # Whether a step or a reversal is a trend is now the user's to say.
    return _calibrated(weights, ("chance",), CALIBRATED_LENGTHS[:-1:2], int(4_000 * effort), seed)


def _standard(examples: Examples) -> tuple[Array, Array]:
    sample = examples.even[:: len(examples.even) // 50_000 + 1]
    return sample.mean(0), sample.std(0)


def _first_weights(examples: Examples, rng: np.random.Generator) -> Weights:
    first, *later = Perceptron((ODD + EVEN, *HIDDEN, 1), rng).layers
    parts = (*np.split(first.weight, [ODD]), first.bias, *(part for x in later for part in (x.weight, x.bias)))
    return _for_raw_inputs(parts, *_standard(examples))


def _for_raw_inputs(weights: Weights, centre: Array, spread: Array) -> Weights:
    odd, even, bias, *rest = weights
    return (odd, even / spread[:, None], bias - (centre / spread) @ even, *rest)


def _fitted(
    start: Weights, sets: Sequence[Examples], loss: Loss, steps: int, rate: float, rng: np.random.Generator
) -> Weights:
    """Each batch takes equally from each set. The net learns on standardised inputs."""
    centre, spread = _standard(sets[-1])

    def draw() -> Examples:
        picks = [(each, rng.integers(len(each.rises), size=BATCH // len(sets))) for each in sets]
        batch = Examples.joined(Examples(*(part.take(rows, 0) for part in each)) for each, rows in picks)
        return batch._replace(even=(batch.even - centre) / spread)

    start = _for_raw_inputs(start, -centre / spread, 1 / spread)  # the inverse of the last line
    learner = Trainable(start, np.zeros((len(FAMILIES), len(KNOTS)), np.float32))
    training = Training(learning_rate=rate, weight_decay=0.005)
    learner, _ = train(learner, loss, draw, [], training, default_steps=max(steps, 50), label="Trend net")
    return _for_raw_inputs(learner.weights, centre, spread)


def _surprises(up: jax.Array, down: jax.Array, rises: Array) -> jax.Array:
    return jnp.logaddexp(0, jnp.logaddexp(up, down)) - rises * up


def _plain_loss(learner: Trainable, batch: Examples) -> jax.Array:
    up, down = log_odds(learner.weights, batch.odd, batch.even)
    return jnp.mean(_surprises(up, down, batch.rises))


def _test_loss(learner: Trainable, batch: Examples) -> jax.Array:
    """Miss the fewest trends, while each trendless family at each length scores above zero no more than its aim.

    The worst family sets the bar for every label, so evening them out is what buys power. The cost of a family's
    errors is a Lagrange multiplier: the last term raises it while the family exceeds its aim, and lowers it otherwise.
    """
    up, down = log_odds(learner.weights, batch.odd, batch.even)
    score, flat = jnp.maximum(up, down), 1 - batch.rises
    wrong = jax.nn.sigmoid(1.5 * jnp.where(flat, score, -up))  # a soft count, which spends nothing on hopeless curves
    errors = _surprises(up, down, batch.rises) / 2 + wrong
    by_knot = jnp.asarray(learner.log_costs)[batch.family]
    log_cost = COST_SPEED * jax.vmap(jnp.interp, (0, None, 0))(jnp.log(batch.length), KNOTS, by_knot)
    cost = jnp.where(flat, LEAST_COST + jnp.exp(jax.lax.stop_gradient(log_cost)), 1)
    excess = (score > 0) - jnp.asarray(AIMS)[batch.family]
    return jnp.mean(cost * errors - flat * log_cost * excess)


def _calibrated(weights: Weights, kinds: Iterable[str], lengths: Sequence[int], curves: int, seed: int) -> TrendNet:
    """Find the scores that the most trend-like of the trendless families reaches, at each length and rate."""
    families = [family for family in FAMILIES.values() if family.kind in kinds]

    def limits_at(length: int) -> Array:
        rng = np.random.default_rng([seed, length])
        count = max(int(curves * min(1, (100 / length) ** 0.6)), 200)
        batches = -(-count * length // 250_000)
        draw = Draw(rng, count // batches, length)
        quantiles = []
        for family in families:
            scores = np.concatenate([scores_of(weights, shapes_of(family.curves(draw)))[0] for _ in range(batches)])
            quantiles.append(np.quantile(scores.clip(-1e3), 1 - RATES))
        advance(1)
        return np.asarray(np.max(quantiles, axis=0))

    with progress("Calibrating against chance", len(lengths)) as advance:
        return TrendNet(weights, np.array(lengths), RATES, np.array(thread_map(limits_at, lengths)))
