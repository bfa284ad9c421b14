"""Whether the 80% band holds 72% to 88% of the outcomes from 100 bars after a series has changed its ways.

Each regime is tried with a model that was fitted before the change, and with one fitted 100 bars after it. Coverage is
counted for each kind of symbol and each quarter of the day, at the first step and at the last. An outcome that lies on
an edge of the band, as a zero may, counts as inside or outside, whichever is nearer to 80%.

Run it from the project's root: python -m benchmarks.regimes
"""

import argparse
import logging

import numpy as np
import pandas as pd

import foretape as ft
from benchmarks.regime_worlds import REGIMES, World
from foretape.forecast.catalogue import model_named

SETTLING_BARS, TESTED_ORIGINS = 100, 200
LOWEST, HIGHEST = 0.72, 0.88


def bars_of(regime, horizon, seed, futures):
    """One panel for each way that the history goes on."""
    count = regime.history + SETTLING_BARS + TESTED_ORIGINS + horizon
    time = pd.date_range("2015-01-01", periods=count, freq=regime.frequency)
    for future in range(futures):
        series = regime.series(World(seed, future, regime.history, count))
        series = series if isinstance(series, dict) else {"all": series}
        yield pd.concat(pd.DataFrame({"symbol": name, "time": time, "close": each}) for name, each in series.items())


def outcomes(fitted, bars, start):
    horizon, target = fitted.model.horizon, fitted.model.target
    table = fitted.predict(bars)
    table = table[table["step"].isin([1, horizon]) & (table["origin"] >= start)]
    truth = bars.assign(truth=bars["close"]) if target == "price" else ft.compute(bars, f"truth = {target}")
    table = table.merge(truth[["symbol", "time", "truth"]])
    slack = 1e-7 * table["truth"].abs()
    margin = np.minimum(table["truth"] - table["q10"], table["q90"] - table["truth"])
    part = table["time"].dt.hour // 6 * 6
    return table.assign(symbol=table["symbol"].astype(str).str.replace(r" \d$", "", regex=True), hour=part).assign(
        strictly=margin > slack, loosely=margin >= -slack
    )


def coverage(name, horizon, model, *, refitted, seeds, futures):
    """By symbol, step and quarter of the day. Symbols that differ by a number alone are of one kind."""
    regime, tables = REGIMES[name], []
    model = model(horizon=horizon, quantiles=(0.1, 0.9), **regime.settings)
    for seed in seeds:
        panels = list(bars_of(regime, horizon, seed, futures))
        change, start = panels[0]["time"].iloc[[regime.history, regime.history + SETTLING_BARS]]
        early = None if refitted else model.fit(panels[0], until=change)
        tables += [outcomes(early or model.fit(bars, until=start), bars, start) for bars in panels]
    shares = pd.concat(tables).groupby(["symbol", "step", "hour"])[["strictly", "loosely"]].mean()
    return pd.Series(0.8, shares.index).clip(shares["strictly"], shares["loosely"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--only", nargs="+", default=[""], help="parts of the regimes' names")
    parser.add_argument("--horizons", nargs="+", type=int, default=[1, 10, 60, 250])
    parser.add_argument("--seeds", type=int, default=4, help="histories for each regime")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--fitted", nargs="+", choices=["before", "after"], default=["before", "after"])
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    model, failed, trials = model_named(args.model), 0, 0
    for name, regime in REGIMES.items():
        for horizon in regime.horizons if any(part in name for part in args.only) else ():
            for fitted in args.fitted if horizon in args.horizons else ():
                # Far outcomes overlap, so it takes more runs to measure their coverage.
                seeds = range(args.first_seed, args.first_seed + args.seeds * (1 + (horizon > 10)))
                futures = 2 + horizon // 30
                found = coverage(name, horizon, model, refitted=fitted == "after", seeds=seeds, futures=futures)
                off = found[~found.between(LOWEST, HIGHEST)]
                failed, trials = failed + bool(len(off)), trials + 1
                where = "; ".join(f"{s}, step {step}, {h} h: {share:.0%}" for (s, step, h), share in off.items())
                line = f"{name:28} horizon {horizon:3}  fitted {fitted:6}  {found.min():4.0%} to {found.max():4.0%}"
                print(f"{line}  {where}", flush=True)
    print(f"{trials - failed} of {trials} trials lie between {LOWEST:.0%} and {HIGHEST:.0%} throughout.")


if __name__ == "__main__":
    main()
