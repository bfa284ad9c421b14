"""The default model on other kinds of series: minutes, page views, sunspots, stale cards, and stocks with 500 bars."""

import logging

import pandas as pd
from harness import arguments

import foretape as ft

BASELINES = (ft.Linear, ft.HAR, ft.GARCH, ft.Seasonal, ft.Naive)


def losses(bars, start, **task):
    models = [kind(**task) for kind in (ft.Auto, *BASELINES)]
    return ft.backtest(models, bars, start=start).scores.pivot(index="target", columns="model", values="pinball")


def short_stocks(bars):
    """Each stock alone, fitted on 500 bars and tested on the next 250; the stretches are staggered over the years."""
    tables = []
    for number, (_, stock) in enumerate(bars.groupby("symbol")):
        part = stock[85 * number :][:750]
        tables.append(losses(part, part["time"].iloc[500], target=["volume", "range", "price"]))
    return pd.concat(tables).groupby("target").mean()


parser = arguments(__doc__)
parser.add_argument("--cases", nargs="+")
args = parser.parse_args()
logging.disable(logging.WARNING)
data = args.data
cases = {
    "eurusd": lambda: losses(ft.read(data / "intraday"), "2019-10-01", target="range"),
    "page-views": lambda: losses(data / "page_views.csv", "2014-01-01", horizon=30),
    "sunspots": lambda: losses(data / "sunspots.csv", "1930-01-01", horizon=24),
    "cards": lambda: losses(ft.read(data / "cards", symbol="id,foil,etched"), "2026-03-01"),
    "short-stocks": lambda: short_stocks(ft.read(data / "stocks")),
}
for name in args.cases or cases:
    print(f"{name}: pinball loss\n{cases[name]().to_string(float_format='{:.5g}'.format)}\n", flush=True)
