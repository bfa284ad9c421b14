"""An LSTM learns what a reprint does to a card's price, from the last change and a flag alone.

The usual demonstration has two flaws that this one avoids. It detrends with the last test price; here every scale
comes from the training bars. And it sums one-step forecasts, each fed true data, into what looks like a long one;
here that chart says what it is, and the forecasts are scored one step at a time.

Then noise is added. It hides most of the next change from any model, but averages out over 20 bars, so a net that
forecasts 20 steps at once still has something to say.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from plotly.subplots import make_subplots

import foretape as ft
from foretape.nets.encoders import DenseEncoder, LSTMEncoder
from foretape.nets.layers import Affine
from foretape.nets.training import train

TEST_BARS, CHECKED_BARS, CHUNK, LANES, SCORED_BARS = 1000, 600, 96, 16, 30
UNITS, LONGEST_MEMORY = 12, 200
FAINT_NOISE, LOUD_NOISE, LONG_HORIZON = 1e-5, 0.01, 20
COLOURS = {"actual": "#aaaaaa", "lagged copy": "#e69f00", "dense": "#cc79a7", "lstm": "#0072b2", "reprint": "#009e73"}
BENEATH = 7  # the width of a line that a good forecast would otherwise hide


class Net(NamedTuple):
    encoder: LSTMEncoder | DenseEncoder
    output: Affine


class Card:
    """A simulated card. Its reprints depend on the seed alone, so cards that differ in noise can be compared."""

    def __init__(self, noise, seed):
        market = ft.simulate_reprints(noise=noise, seed=seed)
        self.price, self.is_reprint = market.bars["close"].to_numpy(), market.age == 0
        self.changes = np.diff(self.price, prepend=self.price[0])
        self.split = len(self.price) - TEST_BARS
        self.held_out = self.split + np.flatnonzero(self.is_reprint[self.split : -SCORED_BARS - 1])


@jax.jit
def next_changes(net, inputs):
    states, _ = net.encoder(inputs, net.encoder.blank(inputs.shape[1]))
    return net.output(states)


def squared_error(net, batch):
    inputs, labels = batch
    return ((next_changes(net, inputs) - labels) ** 2).mean()


def forecasts_of(card, kind, horizon, steps, seed, checked_bars=0):
    """Each bar's forecast of the next `horizon` changes, and the loss curve.

    The net trains before the split, and then runs through all the bars without ever resetting its state. Given
    `checked_bars`, it keeps so many before the split out of its training, and stops when it does no better on them.
    """
    rng, past = np.random.default_rng(seed), card.changes[: card.split]
    inputs = np.column_stack([(card.changes - past.mean()) / past.std(), card.is_reprint]).astype(np.float32)
    last_start = card.split - checked_bars - CHUNK - horizon
    reprints = np.flatnonzero(card.is_reprint[:last_start])

    def batch(rows):
        return inputs[rows], inputs[rows[..., None] + np.arange(1, horizon + 1), 0]

    def draw():
        # Reprints are rare, so half of the chunks are made to hold one.
        near = rng.choice(reprints, LANES // 2) - rng.integers(CHUNK // 2, size=LANES // 2)
        rows = np.concatenate([near.clip(0), rng.integers(last_start, size=LANES // 2)]) + np.arange(CHUNK)[:, None]
        return batch(rows)

    encoder = LSTMEncoder(2, UNITS, 1, LONGEST_MEMORY, rng) if kind == "lstm" else DenseEncoder(2, (UNITS, UNITS), rng)
    net, training = Net(encoder, Affine(encoder.size, horizon, rng)), ft.Training(learning_rate=0.02, weight_decay=0)
    holdout = [batch(np.arange(card.split - checked_bars, card.split - horizon)[:, None])] if checked_bars else []
    net, curve = train(net, squared_error, draw, holdout, training, default_steps=steps)
    return past.mean() + past.std() * np.asarray(next_changes(net, inputs[:, None]))[:, 0], curve


def scores_after_reprints(card, forecasts):
    """For each model, its forecast of the first change after a held-out reprint, and its error over the next bars."""
    origins = card.held_out[:, None] + np.arange(SCORED_BARS)
    return {
        name: (forecast[card.held_out].mean(), np.sqrt(((forecast[origins] - card.changes[origins + 1]) ** 2).mean()))
        for name, forecast in forecasts.items()
    }


def explained(card, forecast):
    """The share of the variance of the held-out change, over all of a forecast's steps, that the forecast explains."""
    horizon = forecast.shape[1]
    origins = np.arange(card.split, len(card.price) - horizon)
    actual = card.price[origins + horizon] - card.price[origins]
    return 1 - ((actual - forecast[origins].sum(1)) ** 2).mean() / actual.var()


def noise_experiment(card, steps, seed):
    """An LSTM for one step and one for 20, beside an oracle that knows every change to come but for its noise."""
    drift, forecasts, shares = Card(0, seed).changes, {}, {}
    for horizon in (1, LONG_HORIZON):
        # Left to train to the end, the net would learn the noise by heart.
        forecasts[horizon], _ = forecasts_of(card, "lstm", horizon, steps, seed, CHECKED_BARS)
        oracle = np.column_stack([np.roll(drift, -step) for step in range(1, horizon + 1)])
        shares[horizon] = {"lstm": explained(card, forecasts[horizon]), "oracle": explained(card, oracle)}
    return forecasts, pd.DataFrame(shares).rename_axis(columns="bars ahead")


def charts(card, forecasts, curve, noisy, noisy_forecasts):
    titles = (
        "Price and reprints",
        "Price less the trend of the training bars",
        "The LSTM's training loss, by step",
        "Held-out price, and one-step forecasts summed (each was fed true data)",
        "Around a held-out reprint: each bar's change and its forecast",
        f"With noise of {LOUD_NOISE}: each bar's change and its forecast",
        f"With noise: the change over {LONG_HORIZON} bars and its forecast",
        f"With noise: {LONG_HORIZON}-step paths, each from past data alone",
    )
    figure, named = make_subplots(4, 2, subplot_titles=titles, vertical_spacing=0.07), set()

    def line(chart, name, x, y, width=1.5):
        style = {"mode": "lines", "line_color": COLOURS[name], "legendgroup": name, "showlegend": name not in named}
        figure.add_scatter(x=x, y=y, name=name, line_width=width, row=chart // 2 + 1, col=chart % 2 + 1, **style)
        named.add(name)

    bars = np.arange(len(card.price))
    trend = card.changes[: card.split].mean() * bars
    for chart, price in enumerate([card.price, card.price - trend]):
        line(chart, "actual", bars, price)
        line(chart, "reprint", bars, np.where(card.is_reprint, price.max(), price.min()))
    line(2, "lstm", curve.steps, curve.training)
    figure.update_yaxes(type="log", row=2, col=1)

    tested, zoomed = bars[card.split : -LONG_HORIZON], card.held_out[0] + np.arange(-5, SCORED_BARS)
    line(3, "actual", tested + 1, card.price[tested + 1], BENEATH)
    line(3, "lstm", tested + 1, card.price[card.split] + forecasts["lstm"][tested].cumsum())
    line(4, "actual", zoomed + 1, card.changes[zoomed + 1], BENEATH)
    for name, forecast in forecasts.items():
        line(4, name, zoomed + 1, forecast[zoomed])

    paths = noisy_forecasts[LONG_HORIZON].cumsum(1)
    line(5, "actual", tested + 1, noisy.changes[tested + 1])
    line(5, "lstm", tested + 1, noisy_forecasts[1][tested, 0])
    line(6, "actual", tested + LONG_HORIZON, noisy.price[tested + LONG_HORIZON] - noisy.price[tested])
    line(6, "lstm", tested + LONG_HORIZON, paths[tested, -1])
    line(7, "actual", tested, noisy.price[tested])
    for origin in np.union1d(tested[:: 2 * LONG_HORIZON], noisy.held_out):
        line(7, "lstm", origin + np.arange(LONG_HORIZON + 1), noisy.price[origin] + np.append(0, paths[origin]))
    return figure.update_annotations(font_size=14).update_layout(template="plotly_white", height=1200)


def main(page, seed=0, steps=2500):
    card, noisy = Card(FAINT_NOISE, seed), Card(LOUD_NOISE, seed)
    dense, _ = forecasts_of(card, "dense", 1, steps, seed)
    lstm, curve = forecasts_of(card, "lstm", 1, steps, seed)
    forecasts = {"lagged copy": card.changes, "dense": dense[:, 0], "lstm": lstm[:, 0]}
    scores, first = scores_after_reprints(card, forecasts), card.changes[card.held_out + 1].mean()
    print(f"After {len(card.held_out)} held-out reprints, the first change was {first:+.5f}")
    for name, (forecast, error) in scores.items():
        print(f"{name:12} first bar {forecast:+.5f}   one-step RMSE over bars 1 to {SCORED_BARS} {error:.6f}")

    noisy_forecasts, shares = noise_experiment(noisy, steps, seed)
    print(f"\nWith noise of {LOUD_NOISE} a bar, the share of the held-out change's variance that is explained")
    print(shares.to_string(float_format="{:.0%}".format))
    charts(card, forecasts, curve, noisy, noisy_forecasts).write_html(page)
    print(f"\nThe charts are in {page}")
    return scores, shares


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--page", type=Path, default="lstm_reprints.html", help="the HTML file for the charts")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, default=2500, help="of training, for each net")
    main(**vars(parser.parse_args()))
