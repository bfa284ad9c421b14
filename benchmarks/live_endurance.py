"""Whether time and memory for each bar stay flat over 200,000 single updates, on simulated one-minute bars.

Prints the processor time of an update, and the resident memory, in each fifth of the run.
"""

import argparse
import os
import time
from pathlib import Path

import pandas as pd

import foretape as ft

HISTORY, PARTS = 2000, 5
MODELS = {
    "features": lambda history: ft.Features(["rsi(close, 14)", "zscore(volume, 60)", "kalman(close)", "macd(close)"]),
    "trend": lambda history: ft.Trend().fit(history),
    "anomalies": lambda history: ft.Autoencoder().fit(history),
    "wavenet": lambda history: ft.WaveNet(target="volume").fit(history),
}


def resident_megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", action="append", choices=MODELS, help="default: all")
    parser.add_argument("--updates", type=int, default=200_000)
    options = parser.parse_args()
    bars = ft.simulate_market(HISTORY + options.updates)
    bars["time"] = pd.date_range("2020-01-06", periods=len(bars), freq="min", unit="us")
    for name in options.model or MODELS:
        live = MODELS[name](bars[:HISTORY]).stream(bars[:HISTORY])
        later, figures = bars[HISTORY:].itertuples(index=False), []
        for _ in range(PARTS):
            start, count = time.process_time(), options.updates // PARTS
            for _ in range(count):
                if live.update(next(later)).empty:
                    raise SystemExit(f"{name} gave no row")
            figures.append(f"{1000 * (time.process_time() - start) / count:.2f} ms {resident_megabytes():.1f} MB")
        print(f"{name:10}", " | ".join(figures), flush=True)


if __name__ == "__main__":
    main()
