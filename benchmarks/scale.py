"""Every command through the command line and through Python, on four sizes of simulated input, beside a peer.

"First" is a new process with an empty JAX cache, and "again" the same once more. Numba's kernels are compiled once
for an installation, so they are warmed beforehand. "Python" is the second call in one process, from a frame in memory.
The last table compares a tenth of each large input with the whole.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import FORETAPE, apart, arguments, timed

import foretape as ft
from foretape.io.writing import write_table

SIZES = {"300 bars": (300, 1), "one stock": (5000, 1), "500 symbols": (5000, 500), "5M minutes": (5_000_000, 1)}
TENTHS = {"500 symbols": (5000, 50), "5M minutes": (500_000, 1)}
FORMULAS = ["rsi(close, 14)", "adx(14)", "zscore(volume, 60)", "log(close / sma(close, 20))"]
FORMULA_OPTIONS = [part for formula in FORMULAS for part in ("-f", formula)]
# For each command: its options, the same in Python, and what a user would run without foretape.
JOBS = {
    "check": ([], "ft.check(bars)", "bars.sort_values(['symbol', 'time']).to_parquet(out)"),
    "features": (
        FORMULA_OPTIONS,
        f"ft.compute(bars, {FORMULAS})",
        "import talib\n"
        "pd.concat(b[['symbol', 'time']].assign(rsi=talib.RSI(b.close, 14), adx=talib.ADX(b.high, b.low, b.close, 14),"
        " z=(b.volume - b.volume.rolling(60).mean()) / b.volume.rolling(60).std(),"
        " gap=np.log(b.close / talib.SMA(b.close, 20))) for _, b in bars.groupby('symbol')).to_parquet(out)",
    ),
    "trend": ([], "ft.detect_trend(bars)", None),
    "anomalies": ([], "ft.find_anomalies(bars)", None),
    "forecast": (["--target", "volume"], "ft.Auto(target='volume').fit(bars).forecast(bars)", None),
    "backtest": (
        ["--target", "volume", "--start", "START"],
        "ft.backtest(ft.Auto(target='volume'), bars, start=start).verdict",
        None,
    ),
    "events": (["--events", "EVENTS", "--model", "none"], "ft.event_response(bars, events)", None),
    "trade": (["--signal", "sign(close - sma(close, 50))"], "ft.trade(bars, 'sign(close - sma(close, 50))')", None),
    "classify": ([], "ft.classify(bars)", None),
    "report": ([], None, None),
}
IN_PYTHON = """
import logging, sys, time, foretape as ft
logging.disable(logging.WARNING)
bars, start, events = ft.read(sys.argv[1]), sys.argv[2], sys.argv[3]
for _ in range(2):
    began = time.perf_counter()
    {}
print(time.perf_counter() - began)
"""
PEER = (
    "import sys, numpy as np, pandas as pd\nbars, out = pd.read_csv(sys.argv[1], parse_dates=['time']), sys.argv[2]\n"
)


def prepare(folder, bars, symbols):
    """A CSV file of bars, a start that leaves the last tenth to test on, and a file of events."""
    market = ft.simulate_market(min(bars, 5000), symbols * max(bars // 5000, 1), seed=12)
    if bars > 5000:  # the symbols become one series of minutes, each going on from the last one's close
        prices, logs = ["open", "high", "low", "close"], np.log(market["close"] / 100)
        shift = np.repeat(np.concatenate([[0], logs[4999:-1:5000].cumsum()]), 5000)
        market[prices] = 100 * np.exp((np.log(market[prices] / 100).add(shift, axis=0)) / 40)
        market = market.assign(symbol="FX", time=pd.date_range("2010-01-04", periods=bars, freq="min", unit="us"))
    file, events, times = folder / f"{bars}x{symbols}.csv", folder / f"events{bars}.csv", market["time"][:bars]
    write_table(market.round({"open": 5, "high": 5, "low": 5, "close": 5, "volume": 0}), file)
    write_table(pd.DataFrame({"date": times[10 :: max(bars // 80, 20)]}), events)
    return file, str(times[bars - bars // 10]), events


def command(name, file, start, events):
    options = [{"START": start, "EVENTS": events}.get(part, part) for part in JOBS[name][0]]
    return timed(
        *FORETAPE, name, file, *options, "-o", file.with_name("out.html" if name == "report" else "out.parquet")
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--commands", nargs="+", default=list(JOBS))
    parser.add_argument("--sizes", nargs="+", default=list(SIZES))
    args = parser.parse_args()
    growth = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        helps = min(timed(*FORETAPE, "--help").seconds for _ in range(5))
        importing = [timed(args.peers, "-c", "import neuralforecast").seconds for _ in range(2 if args.peers else 0)]
        print(f"--help {helps:.2f} s" + "".join(f"; import neuralforecast {s:.1f} s" for s in importing[1:]))
        print(
            "| input | command | first, s | again, s | peak, MB | Python, s | peer, s |\n|---|---|--:|--:|--:|--:|--:|"
        )
        for size in args.sizes:
            case = apart(prepare, folder, *SIZES[size])
            tenth = apart(prepare, folder, *TENTHS[size]) if size in TENTHS else None
            for name in args.commands:
                if (size, name) == ("300 bars", "classify"):  # too few to train it on half
                    continue
                _, call, peer = JOBS[name]
                os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
                # A large input is run once: the first run is on its tenth, and compiles the same shapes.
                first, again = command(name, *(tenth or case)), command(name, *case)
                cells = ["" if tenth else f"{first.seconds:.1f}", f"{again.seconds:.1f}", f"{again.peak_megabytes:.0f}"]
                if tenth:
                    small = command(name, *tenth) if first.seconds < 15 else first
                    growth.append(
                        (size, name, again.seconds / small.seconds, again.peak_megabytes / small.peak_megabytes)
                    )
                quick = call and (not tenth or again.seconds < 10)
                cells.append(
                    f"{float(timed(sys.executable, '-c', IN_PYTHON.format(call), *case).out):.3f}" if quick else ""
                )
                rival = peer and timed(
                    args.peers or sys.executable, "-c", PEER + peer, case[0], folder / "peer.parquet"
                )
                print(
                    f"| {size} | {name} | {' | '.join(cells)} | {f'{rival.seconds:.1f}' if rival else ''} |", flush=True
                )
    for size, name, seconds, memory in growth:
        print(f"ten times the input ({size}), {name}: {seconds:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    main()
