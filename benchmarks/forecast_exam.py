"""The forecast exam: volume, range and price of 40 stocks, with the peers timed in the same run."""

import sys
import tempfile
from pathlib import Path

from harness import FORETAPE, arguments, timed

PEERS = {
    "volume": ["naive", "har+earnings", "lightgbm+earnings", "nf-nhits+earnings"],
    "range": ["naive", "har+earnings", "lightgbm+earnings", "nf-nhits+earnings"],
    "price": ["naive", "garch", "nf-nhits"],
}

parser = arguments(__doc__)
parser.add_argument("--models", nargs="+", default=["auto"])
parser.add_argument("--cutoff", default="2017-01-01")
parser.add_argument("--no-schedule", action="store_true")
args = parser.parse_args()
data, exam = args.folder / "data", args.folder / "exam"

with tempfile.TemporaryDirectory() as scratch:
    out = Path(scratch) / "forecasts.csv"
    options = ["--start", args.cutoff, "--refit", "never", "--horizon", 10, "-o", out]
    options += [part for target in PEERS for part in ("--target", target)]
    options += [] if args.no_schedule else ["--schedule", data / "earnings.csv"]
    for model in args.models:
        run = timed(*FORETAPE, "backtest", data / "stocks", "--model", model, *options)
        print(f"foretape {model}: {run.seconds:.1f} s and {run.peak_megabytes:.0f} MB for all three targets")
        for target in PEERS:
            score = timed(sys.executable, exam / "exam.py", "--cutoff", args.cutoff, "score", target, out)
            print(f"{target:7}{model:20}{score.out}", end="", flush=True)

for target, peers in PEERS.items() if args.peers else ():
    print(timed(args.peers, exam / "peers.py", "--cutoff", args.cutoff, target, *peers).out, end="", flush=True)
