"""Equity and time beside backtesting.py, on three real cases with costs.

If the peers' Python has vectorbt and quantstats, the exports of a 40-stock panel are run through them too.
"""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import FORETAPE, HERE, arguments, timed

import foretape as ft

# The file, foretape's formula, and the cost in basis points. trading_peer.py has each signal in pandas.
CASES = {
    "average": ("stocks/MSFT.csv.gz", "price - sma(price, 200)", 5),
    "reversal": ("stocks/NKE.csv.gz", "lag(price, 1) - price", 2),
    "momentum": ("intermarket/GC=F.csv", "price > lag(price, 60)", 20),
}
TOLERANCE = 1e-6


def against_backtesting(data: Path, peers: str, scratch: Path) -> None:
    for case, (file, formula, cost) in CASES.items():
        # backtesting.py keeps its shares until the signal turns, which is a drift with no limit, and lends for free.
        terms = "--cost-bps", cost, "--drift", "inf", "--borrow-bps", 0
        options = "--signal", formula, *terms, "-o", scratch / "ours.csv", "--json"
        ours = timed(*FORETAPE, "trade", data / file, *options)
        theirs = timed(peers, HERE / "trading_peer.py", "backtesting", case, cost, data / file, scratch / "theirs.csv")
        found, expected = pd.read_csv(scratch / "ours.csv")["equity"], pd.read_csv(scratch / "theirs.csv")["Equity"]
        gap = np.abs(found.to_numpy() / expected.to_numpy() - 1).max()
        print(
            f"{file}, {formula}, {json.loads(ours.out)['trades']:,} trades at {cost} bps: equity differs by {gap:.1e}; "
            f"foretape {ours.seconds:.2f} s, backtesting.py {theirs.seconds:.2f} s"
        )
        require(gap)


def against_vectorbt(data: Path, peers: str, scratch: Path) -> None:
    if subprocess.run([peers, "-c", "import vectorbt, quantstats"], capture_output=True, check=False).returncode:
        print("The peers' Python lacks vectorbt or quantstats, so the exports are not tried.")
        return
    result = ft.trade(data / "stocks", "price - sma(price, 200)", risk=0.2, borrow_bps=0)
    orders = result.to_vectorbt()
    for name in ("close", "price", "size"):
        orders.pop(name).to_parquet(scratch / f"{name}.parquet")
    result.returns.to_frame().to_parquet(scratch / "returns.parquet")
    found = json.loads(timed(peers, HERE / "trading_peer.py", "vectorbt", scratch, json.dumps(orders)).out)
    gaps = {
        "vectorbt's equity": np.abs(np.array(found["equity"]) / result.equity["strategy"].to_numpy() - 1).max(),
        "quantstats' Sharpe ratio": abs(found["sharpe"] - result.sharpe),
        "its drawdown": abs(found["drawdown"] + result.summary()["max_drawdown"]),
    }
    print("40 stocks, sized by volatility:", "; ".join(f"{name} differs by {gap:.1e}" for name, gap in gaps.items()))
    require(max(gaps.values()))


def require(gap: float) -> None:
    if not gap <= TOLERANCE:
        raise SystemExit(f"That is more than {TOLERANCE}.")


def main() -> None:
    options = arguments(__doc__).parse_args()
    if not options.peers:
        raise SystemExit("This benchmark is a comparison; give --peers.")
    with tempfile.TemporaryDirectory() as scratch:
        against_backtesting(options.data, options.peers, Path(scratch))
        against_vectorbt(options.data, options.peers, Path(scratch))


if __name__ == "__main__":
    main()
