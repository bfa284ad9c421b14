"""Training the shape classifier and calibrating it against chance."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import require_between
from foretape.core.progress import progress
from foretape.core.threads import thread_map
from foretape.nets.layers import Perceptron
from foretape.nets.settings import Training
from foretape.nets.training import train
from foretape.trend.examples import Examples, labelled_examples, simulated_examples
from foretape.trend.families import FAMILIES
from foretape.trend.network import RATES, TrendNet, Weights, log_odds, scores_of, shipped_net
from foretape.trend.noises import Draw
from foretape.trend.shapes import EVEN, ODD, Shapes, shapes_of

HIDDEN = (64, 32, 24)
BATCH = 512
ROUNDS = ((8_000, 0.006), (5_000, 0.004), (5_000, 0.003), (5_000, 0.003), (20_000, 0.002))  # steps, learning rate
LENGTH_BANDS = (14, 24, 42, 85, 170, 400, 1000)
CALIBRATED_LENGTHS = (*range(10, 24), 26, 30, 35, 42, 50, 60, 75, 100, 140, 190, 260, 383, 384, 640, 1024, 2048, 8192)


def train_trend(shapes: Mapping[str, Any] | None = None, *, effort: float = 1.0, seed: int = 0) -> TrendNet:
    """A net for `Trend(net=...)`, calibrated against chance.

    `shapes` maps `up`, `down` and `none` to examples: lists of curves, or bars with one example for each symbol. The
    shipped net is then tuned to them. Without `shapes`, a net is trained afresh on simulated curves, as the shipped one
    was. `effort` scales the numbers of curves and steps.
    """
    require_between("effort", effort, 0.001, 10)
    require_between("seed", seed, 0, 2**63)
    rng = np.random.default_rng(seed)
    if shapes is None:
        simulated = simulated_examples(int(1_500_000 * effort), rng)
        weights, rows = _first_weights(simulated, rng), np.arange(len(simulated.rises))
        for number, (steps, rate) in enumerate(ROUNDS):
            if number:
                rows = _with_more_of_what_fools(weights, simulated, rows, rng)
            weights = _fitted(weights, [(simulated, rows)], int(steps * effort), rate, rng)
        return _calibrated(weights, ("chance", "pattern"), CALIBRATED_LENGTHS, int(12_000 * effort), seed)
    sets = labelled_examples(shapes, int(40_000 * effort), rng), simulated_examples(int(150_000 * effort), rng)
    pools = [(each, np.arange(len(each.rises))) for each in sets]
    weights = _fitted(shipped_net().weights, pools, int(3_000 * effort), 0.002, rng)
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
    start: Weights, pools: Sequence[tuple[Examples, Array]], steps: int, rate: float, rng: np.random.Generator
) -> Weights:
    """Each batch takes equally from the given rows of each set. The net learns on standardised inputs."""
    centre, spread = _standard(pools[-1][0])

    def draw() -> Examples:
        picks = [(each, rows[rng.integers(len(rows), size=BATCH // len(pools))]) for each, rows in pools]
        batch = Examples.joined(Examples(*(part.take(rows, 0) for part in each)) for each, rows in picks)
        return batch._replace(even=(batch.even - centre) / spread)

    start = _for_raw_inputs(start, -centre / spread, 1 / spread)  # the inverse of the last line
    training = Training(learning_rate=rate, weight_decay=0.005)
    weights, _ = train(start, _loss, draw, [], training, default_steps=max(steps, 50), label="Trend net")
    return _for_raw_inputs(weights, centre, spread)


def _with_more_of_what_fools(weights: Weights, examples: Examples, rows: Array, rng: np.random.Generator) -> Array:
    """Rows to train on next, with more of each trendless family at the lengths where it beats the plain random walk.

    The worst family sets the bar for every label, so evening them out is what buys power.
    """
    scores = scores_of(weights, Shapes(examples.odd, examples.even, np.ones(len(examples.rises), bool)))[0]
    band = np.searchsorted(LENGTH_BANDS, examples.length)
    group = band * len(FAMILIES) + examples.family
    walks = examples.family == list(FAMILIES).index("random walk")
    bars = [np.quantile(np.append(scores[walks & (band == b)], 0), 0.95) for b in range(band.max() + 1)]
    sizes = np.bincount(group).clip(1)
    excess = np.bincount(group, scores > np.array(bars)[band]) / sizes
    excess /= np.resize([family.aim for family in FAMILIES.values()], len(sizes))
    # A family that seldom fools the net keeps most of its share, or curves unlike any family would start to.
    shares = (np.bincount(group[rows], minlength=len(sizes)) / sizes * (excess**3).clip(0.85, 2.5))[group]
    shares = np.where(examples.rises, 1, shares)
    return np.repeat(np.arange(len(shares)), (shares + rng.random(len(shares))).astype(np.int64))


def _loss(weights: tuple[jax.Array, ...], batch: Examples) -> jax.Array:
    up, down = log_odds(weights, batch.odd, batch.even)
    return jnp.mean(jnp.logaddexp(0, jnp.logaddexp(up, down)) - batch.rises * up)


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
