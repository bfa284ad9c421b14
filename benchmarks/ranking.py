"""Rankings beside alphalens-reloaded: the same figures on 40 stocks, and the time for 50 signals on 900."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from harness import HERE, arguments, timed

import foretape as ft

# None of these has ties, which Alphalens puts into one group or refuses, and foretape shares out.
COMPARED = ("rsi(price, 14)", "price / sma(price, 200)", "-zscore(price, 20)", "realised_vol(price, 60)")
WINDOWS = (5, 10, 15, 20, 30, 40, 60, 90, 120, 250)
FORMS = ("roc(price, {})", "rsi(price, {})", "zscore(price, {})", "realised_vol(price, {})", "price / sma(price, {})")
TIMED = [form.format(window) for window in WINDOWS for form in FORMS]
TOLERANCE = 1e-6


def alphalens(bars: pd.DataFrame, formulas, peers: str) -> dict:
    """It is handed the signals ready-made, and its time leaves out starting and reading."""
    with tempfile.TemporaryDirectory() as scratch:
        ft.compute(bars, ["price", *formulas]).to_parquet(file := Path(scratch) / "signals.parquet")
        return json.loads(timed(peers, HERE / "ranking_peer.py", file).out)


def same_figures(data: Path, peers: str) -> None:
    bars = ft.read(data / "stocks")
    for formula, theirs in zip(COMPARED, alphalens(bars, COMPARED, peers)["figures"].values(), strict=True):
        ours = ft.rank(bars, formula)
        turnover = ours.by_date[["bottom_turnover", "top_turnover"]].mean()
        found = {"ic": ours.ic, "groups": ours.groups["return"], "turnover": turnover}
        gaps = {name: np.abs(np.asarray(values) - theirs[name]).max() for name, values in found.items()}
        print(f"{formula}, ic {ours.ic:.4f}; gaps:", ", ".join(f"{name} {gap:.1e}" for name, gap in gaps.items()))
        if not max(gaps.values()) <= TOLERANCE:
            raise SystemExit(f"That is more than {TOLERANCE}.")


def speed(data: Path, peers: str | None, sample: int) -> None:
    bars = ft.read(data / "pretraining" / "us.parquet")
    ft.rank(bars.head(30_000), TIMED[: len(FORMS)])  # loads the compiled loops
    start = time.perf_counter()
    ft.rank(bars, TIMED)
    ours = time.perf_counter() - start
    print(f"{len(TIMED)} signals on {len(bars):,} bars, from their formulas: foretape {ours:.1f} s")
    if peers:
        theirs = alphalens(bars, TIMED[-sample:], peers)["seconds"] * len(TIMED) / sample
        print(f"Alphalens {theirs:.0f} s, scaled from {sample} of them: {theirs / ours:.1f} times as long")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--sample", type=int, default=5, help="signals that Alphalens is timed on; 0 times nothing")
    options = parser.parse_args()
    if options.peers:
        same_figures(options.data, options.peers)
    if options.sample:
        speed(options.data, options.peers, options.sample)


if __name__ == "__main__":
    main()
