"""An LSTM learns what a reprint does to a card's price, from the last change and a flag alone.

The usual demonstration has two flaws that this one avoids. It detrends with the last test price; here every scale
comes from the training bars. And it sums one-step forecasts, each fed true data, into what looks like a long one;
here they are scored as what they are.
"""

import argparse
from typing import NamedTuple

import jax
import numpy as np

import foretape as ft
from foretape.nets.encoders import DenseEncoder, LSTMEncoder
from foretape.nets.layers import Affine
from foretape.nets.training import train

TEST_BARS, CHUNK, LANES, SCORED_BARS = 1000, 96, 16, 30


class Net(NamedTuple):
    encoder: LSTMEncoder | DenseEncoder
    output: Affine


@jax.jit
def next_change(net, inputs):
    states, _ = net.encoder(inputs, net.encoder.blank(inputs.shape[1]))
    return net.output(states)[..., 0]


def squared_error(net, batch):
    inputs, labels = batch
    return ((next_change(net, inputs) - labels) ** 2).mean()


def one_step_forecasts(encoder, inputs, split, steps, rng):
    """Train before `split`, then run through all the bars without ever resetting the state."""
    reprints = np.flatnonzero(inputs[: split - CHUNK, 1])

    def draw():
        # Reprints are rare, so half of the chunks are made to hold one.
        near = rng.choice(reprints, LANES // 2) - rng.integers(CHUNK // 2, size=LANES // 2)
        rows = np.concatenate([near.clip(0), rng.integers(split - CHUNK, size=LANES // 2)]) + np.arange(CHUNK)[:, None]
        return inputs[rows], inputs[rows + 1, 0]

    net = Net(encoder, Affine(encoder.size, 1, rng))
    net, _ = train(net, squared_error, draw, [], ft.Training(learning_rate=0.02, weight_decay=0), default_steps=steps)
    return np.asarray(next_change(net, inputs[:, None]))[:, 0]


def main(seed=0, steps=2500):
    market, rng = ft.simulate_reprints(noise=1e-5, seed=seed), np.random.default_rng(seed)
    changes = np.diff(market.bars["close"], prepend=market.bars["close"][0])
    split = len(changes) - TEST_BARS
    mean, spread = changes[:split].mean(), changes[:split].std()
    inputs = np.column_stack([(changes - mean) / spread, market.age == 0]).astype(np.float32)
    held_out = split + np.flatnonzero(market.age[split : -SCORED_BARS - 1] == 0)
    origins = held_out[:, None] + np.arange(SCORED_BARS)
    forecasts = {"lagged copy": changes}
    for name, encoder in {"dense": DenseEncoder(2, (12, 12), rng), "lstm": LSTMEncoder(2, 12, 1, 200, rng)}.items():
        forecasts[name] = mean + spread * one_step_forecasts(encoder, inputs, split, steps, rng)
    print(f"After {len(held_out)} held-out reprints, the first change was {changes[held_out + 1].mean():+.5f}")
    results = {}
    for name, forecast in forecasts.items():
        results[name] = forecast[held_out].mean(), np.sqrt(((forecast[origins] - changes[origins + 1]) ** 2).mean())
        print(f"{name:12} first bar {results[name][0]:+.5f}   one-step RMSE over bars 1 to 30 {results[name][1]:.6f}")
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=2500)
    main(**vars(parser.parse_args()))
