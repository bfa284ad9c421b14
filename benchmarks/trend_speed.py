"""Rolling trend windows a second, beside classical rolling tests, and simulated curves through the command line."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import talib
from harness import FORETAPE, HERE, arguments, timed
from scipy.stats import kendalltau

import foretape as ft


def report(name, function):
    """The best of three calls of a function that returns one row for each window."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        windows = len(function())
        seconds.append(time.perf_counter() - start)
    print(f"{name:45}{windows / min(seconds):14,.0f} windows a second", flush=True)


parser = arguments(__doc__)
parser.add_argument("--bars", type=int, default=3_000_000)
args = parser.parse_args()
close = 100 * np.exp(np.random.default_rng(0).normal(0, 1e-3, args.bars).cumsum())
bars = pd.DataFrame({"symbol": "A", "time": np.arange(args.bars), "close": close})
for window in (60, args.bars // 3):
    report(f"foretape, {window:,} bars", lambda window=window: ft.detect_trend(bars, window))
report("TA-Lib ADX, 14 bars", lambda: talib.ADX(close, close, close, 14))
report("pandas slope t-test, 60 bars", lambda: bars["close"].rolling(60).corr(bars["time"]))
report("SciPy Mann-Kendall, 60 bars", lambda: [kendalltau(np.arange(60), close[i : i + 60]) for i in range(1000)])

with tempfile.TemporaryDirectory() as scratch:
    example = HERE.parent / "examples/natural_trend_net.py", "--page", Path(scratch) / "charts.html"
    print(timed(sys.executable, *example).out.splitlines()[0])
    curves, labels = Path(scratch) / "curves.csv", Path(scratch) / "labels.csv"
    for length in (20, 60, 250):
        scorer = sys.executable, HERE / "trend_scoring.py", args.data, "--bars", length
        timed(*scorer, "make", curves)
        run = timed(*FORETAPE, "trend", curves, "--window", length, "-o", labels)
        print(
            f"simulated curves, {length} bars, {run.seconds:.1f} s: {timed(*scorer, 'score', labels).out}",
            end="",
            flush=True,
        )
