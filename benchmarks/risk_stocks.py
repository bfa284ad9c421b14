"""Risk forecasts beside their peers, on the 40 stocks or on others and in earlier years; and the chance of a stop.

portfolios  FZ0 loss and breaches at 1 and 10 bars, with each entrant's time
aggregates  pinball loss and coverage of ten bars' total volume, lowest close and realised volatility
touch       the calibration of the chance that a close is 5% below the last within ten bars
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, arguments, timed

import foretape as ft

PEERS = {"portfolios": ("history", "riskmetrics", "garch"), "aggregates": ("direct", "garch")}
CUTOFF, OTHER_CUTOFF, OTHER_STOCKS = "2017-01-01", "2014-01-01", 16
STOP, HORIZON, WELL_FILLED = 0.05, 10, 500


def other_stocks(data: Path, folder: Path) -> Path:
    """Some that are not among the 40, drawn from those with a whole and clean history, and laid out as the 40 are."""
    bars = ft.read(data / "pretraining" / "us.parquet").query("time >= '2004-01-01'")
    bars["is_clean"] = (bars["high"] > bars["low"]) & (bars["volume"] > 0) & (bars["low"] > 0)
    counts = bars.groupby("symbol")["is_clean"].sum()
    chosen = np.random.default_rng(0).choice(counts.index[counts == counts.max()], OTHER_STOCKS, replace=False)
    (stocks := folder / "stocks").mkdir()
    for symbol in chosen:
        own = bars[bars["symbol"] == symbol].drop(columns=["symbol", "is_clean"]).rename(columns=str.title)
        own = own.rename(columns={"Time": "Date"}).assign(**{"Adj Close": own["Close"]})
        own.to_csv(stocks / f"{symbol}.csv.gz", index=False)
    pd.read_csv(data / "pretraining" / "us_earnings.csv.gz").to_csv(folder / "earnings.csv", index=False)
    return stocks


def touch(stocks: Path, cutoff: str) -> None:
    bars, events = ft.read(stocks), ft.read_events(stocks.parent / "earnings.csv", scheduled=True)
    fitted = ft.Auto(horizon=HORIZON, touch=f"-{STOP:.0%}").fit(bars, events=events, until=cutoff)
    table = fitted.predict(bars).query("step == @HORIZON and origin >= @cutoff")
    price = bars["adj_close"]
    lowest = price.groupby(bars["symbol"]).transform(lambda own: own.rolling(HORIZON).min().shift(-HORIZON))
    bars = bars.assign(origin=bars["time"], hit=(lowest <= (1 - STOP) * price).where(lowest.notna()))
    table = table.merge(bars[["symbol", "origin", "hit"]]).dropna(subset="hit")
    chance, hit = table[f"touch_-{STOP:.0%}"], table["hit"].astype(float)
    tenths = pd.DataFrame({"forecast": chance, "observed": hit}).groupby((chance * 10).astype(int).rename("tenth"))
    found = tenths.mean().assign(cases=tenths.size())
    gaps = (found["forecast"] - found["observed"])[found["cases"] >= WELL_FILLED].abs()
    print(found.round(3).to_string())
    print(f"Largest gap among the tenths with {WELL_FILLED} cases: {100 * gaps.max():.1f} points")
    print(f"Brier score {((chance - hit) ** 2).mean():.4f}; the test's own base rate has {hit.var(ddof=0):.4f}")


parser = arguments(__doc__)
parser.add_argument("parts", nargs="+", choices=[*PEERS, "touch"])
parser.add_argument("--other", action="store_true", help=f"{OTHER_STOCKS} other stocks, from {OTHER_CUTOFF} to 2016")
parser.add_argument("--only", action="append", help="an entrant, such as foretape or garch. Default: all")
args = parser.parse_args()
with tempfile.TemporaryDirectory() as scratch:
    data, cutoff = args.data, OTHER_CUTOFF if args.other else CUTOFF
    stocks = other_stocks(data, Path(scratch)) if args.other else data / "stocks"
    for part in args.parts:
        if part == "touch":
            touch(stocks, cutoff)
            continue
        for name in (name for name in ("foretape", *PEERS[part]) if not args.only or name in args.only):
            ran = timed(sys.executable, HERE / "risk_scoring.py", stocks, part, name, "--cutoff", cutoff)
            print(f"{ran.out.strip()}  {ran.seconds:.0f} s", flush=True)
