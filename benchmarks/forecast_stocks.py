"""Forecasts of the volume, range and price of 40 stocks, with the peers timed in the same run."""

import sys
import tempfile
from pathlib import Path

from harness import FORETAPE, HERE, arguments, timed

PEERS = {
    "volume": ["naive", "har+earnings", "lightgbm+earnings", "nf-nhits+earnings"],
    "range": ["naive", "har+earnings", "lightgbm+earnings", "nf-nhits+earnings"],
    "price": ["naive", "garch", "nf-nhits"],
}

parser = arguments(__doc__)
parser.add_argument("--models", nargs="+", default=["auto"])
parser.add_argument("--cutoff", default="2017-01-01")
parser.add_argument("--stocks", type=Path, help="another folder of stocks, with earnings.csv beside it")
parser.add_argument("--no-neural-peers", action="store_true", help="they take ten minutes")
parser.add_argument("--no-schedule", action="store_true")
args = parser.parse_args()
stocks = args.stocks or args.data / "stocks"
case = [stocks, "--cutoff", args.cutoff]

with tempfile.TemporaryDirectory() as scratch:
    out = Path(scratch) / "forecasts.csv"
    options = ["--start", args.cutoff, "--refit", "never", "--horizon", 10, "-o", out]
    options += [part for target in PEERS for part in ("--target", target)]
    options += [] if args.no_schedule else ["--schedule", stocks.parent / "earnings.csv"]
    for model in args.models:
        run = timed(*FORETAPE, "backtest", stocks, "--model", model, *options)
        print(f"foretape {model}: {run.seconds:.1f} s and {run.peak_megabytes:.0f} MB for all three targets")
        for target in PEERS:
            score = timed(sys.executable, HERE / "forecast_scoring.py", *case, "score", target, out)
            print(f"{target:7}{model:20}{score.out}", end="", flush=True)

for target, peers in PEERS.items() if args.peers else ():
    chosen = [peer for peer in peers if not (args.no_neural_peers and peer.startswith("nf-"))]
    print(timed(args.peers, HERE / "forecast_peers.py", *case, target, *chosen).out, end="", flush=True)
