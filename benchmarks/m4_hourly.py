"""M4 Hourly with default settings: 414 undated series, 48 steps. OWA is 1 for Naive2 and 0.440 for the winner."""

import time

import numpy as np
import pandas as pd
from harness import arguments

import foretape as ft
from foretape.forecast.catalogue import model_named

HORIZON, DAY = 48, 24
NAIVE2_SMAPE, NAIVE2_MASE = 18.383, 2.395

parser = arguments(__doc__)
parser.add_argument("--models", nargs="+", default=["auto"])
parser.add_argument("--validate", action="store_true", help="score on the last 48 training values, not the test set")
args = parser.parse_args()
train, test = (pd.read_csv(args.data / f"m4/Hourly-{part}.csv", index_col=0) for part in ("train", "test"))
series = {name: row.dropna().to_numpy() for name, row in train.iterrows()}
truth = test.loc[list(series)].to_numpy()
if args.validate:
    truth = np.stack([values[-HORIZON:] for values in series.values()])
    series = {name: values[:-HORIZON] for name, values in series.items()}
# The series differ in length and have no dates, so they are lined up at their ends.
longest = max(map(len, series.values()))
bars = pd.concat(
    pd.DataFrame({"symbol": name, "time": np.arange(longest - len(values), longest), "close": values})
    for name, values in series.items()
)
seasonal_error = np.array([np.abs(values[DAY:] - values[:-DAY]).mean() for values in series.values()])

for name in args.models:
    start = time.perf_counter()
    table = model_named(name)(horizon=HORIZON).fit(bars).forecast(bars)
    seconds = time.perf_counter() - start
    medians = table.pivot(index="symbol", columns="step", values="q50").loc[list(series)].to_numpy()
    errors = np.abs(medians - truth)
    smape, mase = 200 * (errors / (np.abs(medians) + np.abs(truth))).mean(), (errors.mean(1) / seasonal_error).mean()
    owa = (smape / NAIVE2_SMAPE + mase / NAIVE2_MASE) / 2
    print(
        f"foretape {ft.__version__} {name:9} sMAPE {smape:.3f}  MASE {mase:.3f}  OWA {owa:.3f}  seconds {seconds:.0f}"
    )
