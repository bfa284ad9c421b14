"""False-trend rate and power on families that the net was not trained on, at lengths it was not calibrated at."""

import argparse

import numpy as np
import pandas as pd
from scipy.signal import lfilter, sawtooth, square

import foretape as ft


def families(rng, count, bars):
    """Log prices without a trend, and with a rising one."""
    time = np.linspace(0, 1, bars)

    def between(low, high):
        return rng.uniform(low, high, (count, 1))

    def noise():
        return rng.normal(size=(count, bars))

    def garch():
        steps, variance = rng.standard_t(6, (bars + 50, count)) / 1.5**0.5, np.ones(count)
        for step in steps:
            step *= np.sqrt(variance)
            variance = 0.03 + (0.04 + 0.14 * (step < 0)) * step**2 + 0.86 * variance
        return steps[50:].T.cumsum(1) / np.sqrt((steps[50:] ** 2).sum(0))[:, None]

    def filtered(moving, recursive):
        values = lfilter(moving, recursive, rng.normal(size=(count, bars + 100)))[:, 100:]
        return values / values.std()

    def phase():
        return 2 * np.pi * (between(2.5, 6) * time + between(0, 1))

    flat = {
        "GARCH walk": garch(),
        "Pareto walk": (np.sign(noise()) * rng.pareto(1.2, (count, bars))).cumsum(1),
        "walk whose volatility fades": (noise() * np.exp(-2 * time)).cumsum(1),
        "coin-toss walk": np.sign(noise()).cumsum(1),
        "walk that calms or heats": (noise() * np.where(time < between(0.2, 0.8), 1, 5 ** between(-1, 1))).cumsum(1),
        "walk, returns correlated 0.2": filtered([1], [1, -0.2]).cumsum(1),
        "walk, returns correlated -0.2": filtered([1], [1, 0.2]).cumsum(1),
        "ARMA(1, 1)": filtered([1, -0.2], [1, -0.88]),
        "AR(1) of 0.95": filtered([1], [1, -0.95]),
        "AR(2) cycle": filtered([1], [1, -1.5, 0.8]),
        "moving average of noise": filtered(np.ones(4), [1]),
        "sawtooth": sawtooth(phase()) + 0.3 * noise(),
        "square wave": square(phase()) + 0.3 * noise(),
        "Poisson counts": rng.poisson(between(1, 8), (count, bars)) * 1.0,
        "bell": 5 * np.exp(-(((time - between(0.4, 0.6)) / 0.15) ** 2)) + noise(),
    }
    rising = {
        "drifting GARCH walk": garch() + between(2.5, 4) * time,
        "drifting walk that heats": (noise() * (1 + (time > 0.5))).cumsum(1) / np.sqrt(2.5 * bars)
        + between(2, 4) * time,
        "line in ARMA noise": between(3, 7) * time + filtered([1, 0.3], [1, -0.55]),
        "logarithm in noise": between(2.5, 5) * np.log1p(9 * time) / np.log(10) + noise(),
        "line in growing noise": between(2, 5) * time + (0.3 + 1.4 * time) * noise(),
        "line in averaged noise": between(4, 7) * time + filtered(np.ones(4), [1]),
        "line with a sawtooth": between(2.5, 5) * time + sawtooth(phase()) + 0.3 * noise(),
        "line with a square wave": between(3, 6) * time + square(phase()) + 0.3 * noise(),
    }
    return flat, rising


def labels(paths, rate):
    count, bars = paths.shape
    prices = 100 * np.exp(0.05 * (paths - paths[:, :1]) / (paths.std(1, keepdims=True) + 1e-12))
    table = {"symbol": np.arange(count).repeat(bars), "time": np.tile(np.arange(bars), count), "close": prices.ravel()}
    return ft.detect_trend(pd.DataFrame(table), bars, rate=rate)["label"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bars", type=int, nargs="+", default=[25, 55, 300])
    parser.add_argument("--curves", type=int, default=4000)
    parser.add_argument("--rate", type=float, default=0.05)
    args = parser.parse_args()
    shares = {}
    for bars in args.bars:
        flat, rising = families(np.random.default_rng(bars), args.curves, bars)
        shares[bars] = {("false trends", n): (labels(p, args.rate) != "none").mean() for n, p in flat.items()}
        shares[bars] |= {("power", n): (labels(p, args.rate) == "up").mean() for n, p in rising.items()}
    print(pd.DataFrame(shares).round(3).to_string())
