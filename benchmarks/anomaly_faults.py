"""Faults planted in 40 stocks. Whole processes are timed, from reading the file to writing scores."""

import sys
import tempfile
from pathlib import Path

from harness import FORETAPE, HERE, arguments, timed

# This peer gets its best inputs, trailing z-scores, and the same 30,000 training rows as in anomaly_scoring.py.
PYOD = """
import sys
import numpy as np, pandas as pd
from pyod.models.auto_encoder import AutoEncoder

source, out, rows = sys.argv[1:]
bars = pd.read_csv(source)
logs = np.log(bars[["open", "high", "low", "close", "volume"]])
moves = logs.sub(logs["close"].groupby(bars["symbol"]).shift(), axis=0).assign(volume=logs["volume"])
trailing = moves.groupby(bars["symbol"]).shift().rolling(60)
z, early = ((moves - trailing.mean()) / trailing.std()).fillna(0), bars["time"] < "2017-01-01"
fitted = AutoEncoder(verbose=0).fit(z[early].sample(min(int(rows), early.sum()), random_state=0).to_numpy())
bars[~early][["symbol", "time"]].assign(score=fitted.decision_function(z[~early].to_numpy())).to_csv(out, index=False)
"""

parser = arguments(__doc__)
parser.add_argument("--models", nargs="+", default=["autoencoder", "pca", "zscore"])
parser.add_argument("--seed", type=int, default=0, help="of the planted faults")
parser.add_argument("--peer-rows", type=int, nargs="+", default=[30_000], help="the most that PyOD trains on")
args = parser.parse_args()
scorer = sys.executable, HERE / "anomaly_scoring.py", args.data, "--seed", args.seed

with tempfile.TemporaryDirectory() as scratch:
    bars, out = Path(scratch) / "bars.csv", Path(scratch) / "scores.csv"
    timed(*scorer, "make", bars)
    options = "anomalies", bars, "--train-until", "2017-01-01", "--all", "-o", out
    commands = {f"foretape {model}": (*FORETAPE, *options, "--model", model) for model in args.models}
    for command in commands.values():
        timed(*command)  # fills the compilation caches
    for rows in args.peer_rows if args.peers else ():
        commands[f"PyOD AutoEncoder on up to {rows:,} rows"] = args.peers, "-c", PYOD, bars, out, rows
    for name, command in commands.items():
        run = timed(*command)
        print(
            f"{name}: {run.seconds:.1f} s, {run.peak_megabytes:.0f} MB\n{timed(*scorer, 'score', out).out}", flush=True
        )
