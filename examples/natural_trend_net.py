"""The net of Felix Bogdanski's "Natural Trend Detection" (2016): 200 → 25 → 1, taught a rising and a flat line.

It sorts that article's twelve curves, and it also calls many random walks a trend, which is why foretape ships another.
"""

import argparse
import time
from pathlib import Path

import jax
import numpy as np
from plotly.subplots import make_subplots

import foretape as ft
from foretape.nets.layers import Perceptron
from foretape.nets.training import train

POINTS, CHARTS_A_ROW = 100, 3


def curves(points=POINTS, seed=0):
    """Each curve's name, its values from t = 0 to 1, and its direction."""
    t, rng = np.arange(points) / points, np.random.default_rng(seed)
    ripple = np.sin(100 * t) / 3
    return {
        "flat": (np.full(points, 0.3), "none"),
        "linear rise": (t, "up"),
        "square rise": (t**2, "up"),
        "linear fall": (1 - t, "down"),
        "square fall": (1 - t**2, "down"),
        "jamming": (0.5 * np.sin(3 * t), "none"),
        "hero to zero to hero": (0.5 * np.cos(6 * t) + 0.5, "none"),
        "random": (rng.random(points), "none"),
        "oscillating": (ripple + 0.5, "none"),
        "oscillating rise": (t + ripple, "up"),
        "oscillating rise, randomised": (t + ripple * rng.random(points), "up"),
        "oscillating fall": (1 - t + ripple, "down"),
    }


def rise_score(net, values):
    """Near 1 for a rise. The net reads each curve as 100 (time, value) pairs."""
    times = np.broadcast_to(np.arange(POINTS) / POINTS, values.shape)
    pairs = jax.numpy.stack([times, values], -1).reshape(len(values), 2 * POINTS)
    return jax.nn.sigmoid(net(pairs))[:, 0]


def squared_error(net, batch):
    values, answers = batch
    return ((rise_score(net, values) - answers) ** 2).mean()


def trained_net(seed=0):
    net = Perceptron((2 * POINTS, 25, 1), np.random.default_rng(seed), activation=jax.nn.sigmoid, bias=False)
    lessons = np.float32([curves()[name][0] for name in ("linear rise", "flat")]), np.float32([1, 0])
    training = ft.Training(learning_rate=0.01, weight_decay=0, checks=1)
    return train(net, squared_error, lambda: lessons, [], training, default_steps=150)[0]


def charts(scores):
    """Each curve under its score: green where the net calls it a rise."""
    titles = [f"{name}: {score:.3f}" for name, score in zip(curves(), scores, strict=True)]
    figure = make_subplots(len(titles) // CHARTS_A_ROW, CHARTS_A_ROW, subplot_titles=titles, shared_yaxes="all")
    for number, ((values, _), score) in enumerate(zip(curves().values(), scores, strict=True)):
        row, column = divmod(number, CHARTS_A_ROW)
        colour = "#009e73" if score > 0.5 else "#888888"
        figure.add_scatter(x=np.arange(POINTS) / POINTS, y=values, line_color=colour, row=row + 1, col=column + 1)
    title = "The net's score is near 1 for a rise. It was taught the first two curves alone."
    return figure.update_layout(title=title, template="plotly_white", height=1000, showlegend=False)


def main(page):
    start = time.perf_counter()
    net = trained_net()
    print(f"Trained in {time.perf_counter() - start:.2f} s, compiling included")
    scores = rise_score(net, np.array([values for values, _ in curves().values()]))
    for (name, (_, direction)), score in zip(curves().items(), scores, strict=True):
        print(f"{name:30}{direction:6}{score:.3f}")
    walks = np.random.default_rng(0).normal(size=(2000, POINTS)).cumsum(1)
    walks = (walks - walks.min(1, keepdims=True)) / np.ptp(walks, axis=1, keepdims=True)
    print(f"It calls {(rise_score(net, walks) > 0.5).mean():.0%} of driftless random walks a rise")
    charts(scores).write_html(page)
    print(f"The charts are in {page}")
    return dict(zip(curves(), scores.tolist(), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--page", type=Path, default="natural_trend_net.html", help="the HTML file for the charts")
    main(**vars(parser.parse_args()))
