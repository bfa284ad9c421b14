"""Features against the usual loop over symbols with TA-Lib and pandas, and against one bare TA-Lib call."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import talib
from harness import FORETAPE, arguments, timed

import foretape as ft
from foretape.features.language.running import FormulaRun
from foretape.io.reading import as_panel

LENGTHS = (5, 10, 14, 20, 60)
TEMPLATES = (
    "rsi(close, {n})",
    "adx(high, low, close, {n})",
    "stoch(high, low, close, {n})",
    "zscore(close, {n})",
    "range_norm(close, {n})",
    "log(close / sma(close, {n}))",
    "corr(close, volume, {n})",
)
FORMULAS = [template.format(n=n) for n in LENGTHS for template in TEMPLATES]


def usual_loop(bars):
    tables = []
    for _, rows in bars.groupby("symbol", sort=False):
        high, low, close, columns = rows["high"], rows["low"], rows["close"], []
        for n in LENGTHS:
            window = close.rolling(n)
            mean, lowest = window.mean(), window.min()
            columns += [talib.RSI(close, n), talib.ADX(high, low, close, n), *talib.STOCH(high, low, close, n)]
            columns += [(close - mean) / window.std(ddof=0), (close - lowest) / (window.max() - lowest)]
            columns += [np.log(close / mean), window.corr(rows["volume"])]
        tables.append(pd.DataFrame(dict(enumerate(columns))))
    return pd.concat(tables)


def best(function, repeats):
    """The shortest wall time and the shortest processor time."""
    times = []
    for _ in range(repeats):
        wall, processor = time.perf_counter(), time.process_time()
        function()
        times.append((time.perf_counter() - wall, time.process_time() - processor))
    return np.min(times, axis=0)


def show(label, ours, theirs):
    print(f"{label:<58}{ours[0]:9.4f}{theirs[0]:9.4f}{theirs[0] / ours[0]:8.2f}{theirs[1] / ours[1]:8.2f}")


def main():
    options = arguments(__doc__).parse_args()
    print(f"{'seconds; the ratios are peer / ours':<58}{'ours':>9}{'peer':>9}{'wall':>8}{'cpu':>8}")
    bars = ft.simulate_market(5000, 200)
    some = bars[:10_000]
    np.testing.assert_allclose(ft.compute(some, FORMULAS).iloc[:, 2:], usual_loop(some), atol=1e-4)
    show(
        "40 columns, 200 symbols x 5,000 bars",
        best(lambda: ft.compute(bars, FORMULAS), 3),
        best(lambda: usual_loop(bars), 2),
    )

    close = 100 * np.exp(1e-4 * np.random.default_rng(0).normal(size=2_000_000).cumsum())
    minutes = pd.date_range("2020", periods=len(close), freq="min", unit="us")
    long = ft.read(pd.DataFrame({"time": minutes, "high": close * 1.0001, "low": close * 0.9999, "close": close}))
    panel = as_panel(long)
    for formula, bare in {
        "rsi(close, 14)": lambda: talib.RSI(close, 14),
        "adx(14)": lambda: talib.ADX(*(panel.columns[name] for name in ("high", "low", "close")), 14),
        "ema(close, 20)": lambda: talib.EMA(close, 20),
    }.items():
        peer = best(bare, 9)
        alone = best(lambda f=formula: FormulaRun(f, panel, resumable=False).columns(panel), 9)
        show(f"{formula}, 2,000,000 bars: values alone", alone, peer)
        show(f"{formula}, 2,000,000 bars: frame to table", best(lambda f=formula: ft.compute(long, f), 9), peer)

    history, rest = bars[:4000], bars[4000:5000].to_dict("records")
    live = ft.Features(ft.feature_set("default")).stream(history)
    print(f"live, default set: {best(lambda: [live.update(bar) for bar in rest], 1)[0] / len(rest) * 1e3:.2f} ms a bar")
    with tempfile.TemporaryDirectory() as folder:
        for choice in (("-f", "rsi(close, 14)"), ("--set", "default"), ("--set", "ruggiero")):
            command = (
                *FORETAPE,
                "features",
                options.data / "stocks",
                *choice,
                "-o",
                Path(folder) / "x.parquet",
            )
            print(f"command, 40 stocks, {' '.join(choice)}: {min(timed(*command).seconds for _ in range(2)):.2f} s")


if __name__ == "__main__":
    main()
