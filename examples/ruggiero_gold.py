"""Ruggiero's whole recipe on gold, with oil and yields: filter, transforms, network, abstention, trading test.

Usage: python examples/ruggiero_gold.py FOLDER

FOLDER holds daily bars of gold and crude futures, GC=F.csv and CL=F.csv, and the 10-year yield, DGS10.csv.
"""

import argparse
from pathlib import Path

import foretape as ft

HORIZON = 5
SMOOTH = "lowlag(price, 3)"

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("folder", type=Path)
parser.add_argument("--refit", type=int, default=500, help="fit again every so many bars")
parser.add_argument("--page", type=Path, default="ruggiero_gold.html", help="the HTML file for the charts")
options = parser.parse_args()

# The markets close at different hours, so oil and yields are joined one bar late.
others = {"oil": options.folder / "CL=F.csv", "yields": options.folder / "DGS10.csv"}
bars = ft.join(options.folder / "GC=F.csv", others)
start = bars["time"][len(bars) // 2]

# Filter first, then transform. The set adds indicators and their parts, codes, systems, correlations and cycles.
inputs = [
    f"smooth_change = log_diff({SMOOTH}, 5)",
    f"smooth_range = range_norm({SMOOTH}, 20).signed",
    f"smooth_macd = macd({SMOOTH}).hist",
    "oil_zscore = zscore(lowlag(oil.close, 3), 20)",
    "yields_zscore = zscore(lowlag(yields.close, 3), 20)",
    *ft.feature_set("ruggiero", others),
]

# His target is the smoothed price's change. The raw price's is beside it, since a smoothed one is partly known already.
smoothed = f"log_diff({SMOOTH}, {HORIZON})"
models = {
    "smoothed": ft.Classifier(target=smoothed, horizon=HORIZON, inputs=inputs),
    "thermometer": ft.Classifier(target=smoothed, thresholds=(-0.01, 0, 0.01), horizon=HORIZON, inputs=inputs),
    "raw": ft.Classifier(horizon=HORIZON, inputs=inputs),
}
for name, model in models.items():
    found = ft.classify(bars, model, start=start, refit=options.refit)
    print(f"{name}: {found.explanation}")
    bars = bars.merge(found.calls[["time", "signal"]].rename(columns={"signal": name}), on="time", how="left")

# All three were tried, so all three count against the best one.
result = ft.trade(bars, list(models), start=start)
print(f"\n{result.variants.round(2).to_string(index=False)}\n")
print(result.readable_figures().to_string(index=False))
print(f"\nTrading {result.signal}: {result.explanation}", *result.cautions, sep="\n")

ft.write_page(result, options.page)
print(f"\nThe equity, drawdown and trades are drawn in {options.page}")
