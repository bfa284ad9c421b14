"""Does the trading verdict flatter? Counts false and true edges, and trades Brent on WTI's move."""

import io
import json

import numpy as np
import pandas as pd
from harness import FORETAPE, arguments, timed
from trading_cases import planted, random_signal, with_drift

import foretape as ft


def false_edges(name: str, market: pd.DataFrame, repeats: int) -> None:
    rng = np.random.default_rng(0)
    alone = [ft.trade(market.assign(s=random_signal(rng, len(market))), "s", cost_bps=0) for _ in range(100)]
    best = []
    for _ in range(repeats):
        signals = pd.DataFrame({f"s{n}": random_signal(rng, len(market)) for n in range(200)}, market.index)
        best.append(ft.trade(pd.concat([market, signals], axis=1), list(signals), cost_bps=0))
    edges = [sum(result.verdict == "edge" for result in results) for results in (alone, best)]
    above = sum(result.sharpe_interval[0] > 0 for result in alone)
    print(
        f"{name:<20} edge: {edges[0]} of 100 random signals ({above} have a Sharpe interval above 0); "
        f"{edges[1]} of {repeats} bests of 200 (mean Sharpe {np.mean([result.sharpe for result in best]):.2f})"
    )


def brent_on_wti(folder) -> None:
    brent, wti = folder / "brent-daily.csv", folder / "wti-daily.csv"
    joined = ["--with", f"wti={wti}"]
    shown = pd.read_csv(io.StringIO(timed(*FORETAPE, "features", brent, *joined, "-f", "w = wti.close").out))
    prices = [pd.read_csv(path, index_col="Date")["Price"] for path in (brent, wti)]
    both = pd.concat([shown.set_index("time")["w"], prices[1].shift(), prices[1]], axis=1, join="inner").dropna()
    late, same = (np.isclose(both.iloc[:, 0], both.iloc[:, column]).mean() for column in (1, 2))
    print(f"features --with shows WTI's bar before on {late:.1%} of {len(both):,} dates, its own on {same:.1%}")
    for cost in (5, 0):
        options = "--signal", "wti.close - lag(wti.close, 1)", "--cost-bps", cost, "--json"
        found = json.loads(timed(*FORETAPE, "trade", brent, *joined, *options).out)
        print(f"Brent on WTI's move at {cost} bps: Sharpe {found['sharpe']:.2f}, {found['verdict']}")
    same_date = pd.concat(prices, axis=1, keys=["brent", "wti"], join="inner")
    false = np.sign(same_date["wti"].diff()) * same_date["brent"].pct_change().shift(-1)
    print(f"A same-date join and fill, in pandas: Sharpe {false.mean() / false.std() * np.sqrt(252):.2f}")


def main() -> None:
    data = arguments(__doc__).parse_args().data
    stocks = ft.read(data / "stocks")
    false_edges("simulated, no drift", ft.simulate_market(2500), 10)
    false_edges("simulated, rising", with_drift(ft.simulate_market(2500), 0.001), 10)
    false_edges("MSFT", stocks[stocks["symbol"] == "MSFT"], 10)
    false_edges("40 stocks from 2016", stocks[stocks["time"] >= "2016-01-01"], 2)
    for sharpe in (1.5, 1.0, 0.5, 0):
        results = [ft.trade(planted(sharpe, 2500, seed), "signal", cost_bps=0) for seed in range(100)]
        found = sum(result.verdict == "edge" for result in results)
        held = sum(result.sharpe_interval[0] < sharpe < result.sharpe_interval[1] for result in results)
        print(f"planted Sharpe {sharpe}: edge in {found} of 100 runs; the interval holds it in {held}")
    brent_on_wti(data / "intermarket")


if __name__ == "__main__":
    main()
