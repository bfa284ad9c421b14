"""One short file: scores on US stocks and on other markets, then the time of a forecast."""

import logging
import sys
import tempfile
import timeit
from pathlib import Path

from harness import FORETAPE, HERE, arguments, timed

import foretape as ft

MARKETS = {"US stocks": "stocks", **{name: f"markets/{name}.parquet" for name in ("japan", "india", "etfs")}}
FIVE_YEARS = 1250

parser = arguments(__doc__)
parser.add_argument("--models", nargs="*", default=["auto", "rule"], help="none, for the times alone")
parser.add_argument("--cases", type=int, default=300)
args = parser.parse_args()
logging.disable(logging.WARNING)

for name, path in MARKETS.items() if args.models else ():
    scorer = HERE / "short_scoring.py", args.data / path, "--cases", args.cases
    print(f"{name}\n{timed(sys.executable, *scorer, *args.models).out}", end="")
    print(timed(args.peers, *scorer, "chronos2").out if args.peers else "", flush=True)

bars = ft.read(args.data / "stocks/MSFT.csv.gz").tail(FIVE_YEARS)
fitted = ft.Pretrained(target=("volume", "range", "price")).fit(bars)
seconds = min(timeit.repeat(lambda: fitted.forecast(bars), number=1, repeat=20))
print(f"A fitted Pretrained forecasts three targets from {FIVE_YEARS} bars in {1000 * seconds:.1f} ms")
with tempfile.TemporaryDirectory() as scratch:
    bars.to_csv(file := Path(scratch) / "five-years.csv", index=False)
    for setting in ("pretrained=1", "pretrained=0"):
        seconds = min(timed(*FORETAPE, "forecast", file, "--param", setting).seconds for _ in range(5))
        print(f"foretape forecast on those bars, with {setting}: {seconds:.2f} s")
