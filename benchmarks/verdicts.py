"""Can the verdict on price be trusted? It should seldom find an edge in a random walk, and usually find a real one."""

import argparse
from collections import Counter

import foretape as ft
from foretape.forecast.catalogue import model_named

BARS, TESTED = 3000, 1500
# The market's settings, the horizon, and the limits on how many of 100 may get "edge".
CASES = {
    "walk": ({"clustering": 0.0}, 10, "at most 7"),
    "clustered": ({"clustering": 0.4}, 10, "at most 7"),
    "clustered-1": ({"clustering": 0.4}, 1, "at most 7"),
    "drift": ({"clustering": 0.4}, 10, "at most 7"),
    "planted": ({"clustering": 0.0, "autocorrelation": 0.25}, 1, "at least 80"),
    "planted-clustered": ({"clustering": 0.4, "autocorrelation": 0.25}, 1, "at least 80"),
}
DRIFT = 0.002  # a bar: a sixth of the volatility, which no test could miss

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="auto")
parser.add_argument("--runs", type=int, default=100)
parser.add_argument("--first-seed", type=int, default=0)
parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
args = parser.parse_args()

for case in args.cases:
    market, horizon, wanted = CASES[case]
    found = Counter()
    for seed in range(args.first_seed, args.first_seed + args.runs):
        bars = ft.simulate_market(BARS, seed=seed, **market)
        if case == "drift":
            prices = ["open", "high", "low", "close"]
            bars[prices] = bars[prices].mul((1 + DRIFT) ** bars.index.to_numpy(), axis=0)
        model = model_named(args.model)(horizon=horizon)
        verdict = ft.backtest(model, bars, start=bars["time"].iloc[-TESTED]).verdicts["price"]
        found.update([verdict.verdict, *["width"] * (verdict.band is not None and verdict.band.verdict == "edge")])
    counts = ", ".join(f"{name} {found[name]}" for name in ("edge", "no edge", "worse"))
    print(f"{case:18} horizon {horizon:<3}{counts} (edge: {wanted} of 100); edge on width {found['width']}", flush=True)
