"""Value-at-risk, shortfall, volatility and contributions on simulated markets, against the law that made them.

Five holdings, one of them short, at the 97.5% level. Each market is fitted on 1,500 bars and run for 100 more.
A ratio is foretape's figure over the true one: its mean over seeds and origins, and the mean size of its error.
"""

import argparse

import numpy as np
import pandas as pd

import foretape as ft
from foretape.forecast.catalogue import model_named

LEVEL, STEPS, FITTED, TESTED, STRIDE, DRAWS = 0.975, (1, 10), 1500, 100, 33, 100_000
WEIGHTS, SIZES = np.array([0.4, 0.3, 0.3, 0.2, -0.4]), np.array([1, 2, 1.5, 1, 1.2]) / 100
LOADINGS = np.array([0.8, 0.7, 0.6, 0.3, 0.7])
FREEDOM, ALPHA, GAMMA, BETA = 5, 0.03, 0.1, 0.9
MARKETS = ("normal", "Student", "GJR-GARCH")


def simulate(market, rng, variance, steps):
    """Log returns shaped (step, path, holding), and the variances after each step."""
    returns, variances = [], []
    for _ in range(steps):
        shocks = LOADINGS * rng.standard_normal((len(variance), 1))
        shocks += np.sqrt(1 - LOADINGS**2) * rng.standard_normal(variance.shape)
        if market == "Student":
            shocks *= np.sqrt((FREEDOM - 2) / rng.chisquare(FREEDOM, (len(variance), 1)))
        shocks *= np.sqrt(variance)
        if market == "GJR-GARCH":
            variance = 1 - ALPHA - GAMMA / 2 - BETA + (ALPHA + GAMMA * (shocks < 0)) * shocks**2 + BETA * variance
        returns.append(SIZES * shocks)
        variances.append(variance)
    return np.array(returns), np.array(variances)


def true_risk(market, variance):
    """For each of STEPS: the three measures, and the holdings' shares of the shortfall."""
    returns, _ = simulate(market, np.random.default_rng(0), np.repeat(variance, DRAWS, 0), STEPS[-1])
    for losses in -WEIGHTS * np.expm1(returns.cumsum(0)[np.array(STEPS) - 1]):
        total = losses.sum(1)
        tail = losses[total > (var := np.quantile(total, LEVEL))].mean(0)
        yield np.array([var, tail.sum(), total.std()]), tail / tail.sum()


def errors(market, seed, model):
    returns, variances = simulate(market, np.random.default_rng(seed + 1), np.ones((1, len(SIZES))), FITTED + TESTED)
    days = pd.bdate_range("2010-01-04", periods=len(returns), name="time")
    prices = pd.DataFrame(100 * np.exp(returns[:, 0].cumsum(0)), days, list("ABCDE"))
    bars = prices.melt(var_name="symbol", value_name="close", ignore_index=False).reset_index()
    weights = dict(zip(prices, WEIGHTS, strict=True))
    fitted = ft.Portfolio(weights=weights, level=LEVEL, model=model).fit(bars, until=days[FITTED])
    for row in range(FITTED, len(days), STRIDE):
        parts = fitted.contributions(bars[bars["time"] <= days[row]])
        if market == "GJR-GARCH" or row == FITTED:
            truths = list(true_risk(market, variances[row]))
        for step, (figures, shares) in zip(STEPS, truths, strict=True):
            found = parts[parts["step"] == step][["var", "es", "volatility"]]
            yield market, step, *found.sum() / figures, np.abs(found["es"] / found["es"].sum() - shares).mean()


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=6)
parser.add_argument("--model", default="linear")
args = parser.parse_args()
rows = [
    row for market in MARKETS for seed in range(args.seeds) for row in errors(market, seed, model_named(args.model)())
]
table = pd.DataFrame(rows, columns=["market", "step", "var", "es", "volatility", "share error"])
table = table.set_index(["market", "step"])
sizes = (table[["var", "es"]] - 1).abs().add_suffix(" error")
print(pd.concat([table, sizes], axis=1).groupby(level=[0, 1], sort=False).mean().round(3).to_string())
