"""The share of real bars that raise an alarm, against the rate asked for. Nothing is planted or left out."""

import logging

import numpy as np
import pandas as pd
from harness import arguments
from nab_scoring import bars_of, read_files

import foretape as ft
from foretape.io.samples import demo_bars

RATES = (0.001, 0.005, 0.02, 0.05)


def stocks(first, last):
    return ft.read(data / "stocks").query(f"'{first}' <= time < '{last}'")


def each_symbol(bars):
    return [part for _, part in bars.groupby("symbol")]


def m4_hourly():
    rows = pd.read_csv(data / "m4" / "Hourly-train.csv", index_col=0).iterrows()
    times = pd.date_range("2020-01-01", periods=700, freq="h")
    return pd.concat(pd.DataFrame({"symbol": name, "time": times, "value": row.dropna()[-700:]}) for name, row in rows)


def shares(model, bars, train_until=None):
    """How many bars were scored, then the share of them with an alarm at each rate."""
    found = ft.find_anomalies(bars, model(rate=RATES[1]), train_until=train_until)
    thresholds = [found.fitted.adjusted(rate=rate).threshold for rate in RATES]
    return len(found.scores), *((found.scores["score"] > threshold).mean() for threshold in thresholds)


parser = arguments(__doc__)
parser.add_argument("--models", nargs="+", default=["Autoencoder"], help="Autoencoder, ZScore or PCA")
parser.add_argument("--cases", nargs="+")
args = parser.parse_args()
logging.disable(logging.WARNING)
data = args.data
cases = {
    "stocks-2007": lambda: [stocks(2000, 2012)],
    "stocks-2013": lambda: [stocks(2006, 2017)],
    "stocks-2017": lambda: [stocks(2011, 2021)],
    "each-stock": lambda: each_symbol(stocks(2000, 2021)),
    "short-stocks": lambda: [part[100 * n :][:750] for n, part in enumerate(each_symbol(stocks(2000, 2021)))],
    "sp500": lambda: [demo_bars().query("symbol == 'SP500'")],
    "nasdaq": lambda: [demo_bars().query("symbol != 'SP500'")],
    "eurusd": lambda: [data / "intraday"],
    "crude-futures": lambda: [data / "intermarket" / "CL=F.csv"],
    "gold-futures": lambda: [data / "intermarket" / "GC=F.csv"],
    "spot-oil": lambda: [data / "intermarket" / f"{name}-daily.csv" for name in ("wti", "brent")],
    "yield": lambda: [data / "intermarket" / "DGS10.csv"],
    "cards": lambda: [ft.read(data / "cards", symbol="id,foil,etched")],
    "page-views": lambda: [data / "page_views.csv"],
    "m4-hourly": lambda: [m4_hourly()],
    "nab": lambda: [bars_of(file) for file in read_files(data / "nab") if file.name.startswith("real")],
}
cases |= {path.stem: lambda path=path: [path] for path in sorted((data / "markets").glob("*.parquet"))}
training_ends = {"stocks-2007": "2007-01-01", "stocks-2013": "2013-01-01", "stocks-2017": "2017-01-01"}
training_ends["sp500"] = "2007-01-01"
print(f"{'':28}{'bars':>9}" + "".join(f"{rate:9.2%}" for rate in RATES))
for case in args.cases or cases:
    files = cases[case]()
    for name in args.models:
        table = np.array([shares(getattr(ft, name), bars, training_ends.get(case)) for bars in files])
        rates = np.average(table[:, 1:], 0, weights=table[:, 0])
        line = f"{case:15}{name:13}{table[:, 0].sum():9,.0f}" + "".join(f"{rate:9.2%}" for rate in rates)
        spread = ", ".join(f"{rate:.2%}" for rate in np.quantile(table[:, 2], [0.1, 0.5, 0.9]))
        print(line + f"   by file at 0.5%, first decile, median, last decile: {spread}" * (len(files) > 9), flush=True)
