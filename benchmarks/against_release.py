"""Five speeds, as ratios to another installation of foretape: above 1, this one is faster.

OTHER is that installation's Python, or its `src` folder, which is then run by this Python. Both get the same simulated
bars. The first demo starts with nothing compiled, and fills the caches that the other measurements use.
"""

import argparse
import io
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import foretape as ft

HISTORY, BACKLOG = 2_000, 10_000
FORMULAS = ["-f", "rsi(close, 14)", "-f", "zscore(volume, 60)", "-f", "log(close / sma(close, 20))"]
UPDATES = """
import statistics, time, foretape as ft
bars = ft.simulate_market(1100)
live = ft.WaveNet(horizon=10, training=ft.Training(steps=12)).fit(bars[:600]).stream(bars[:600])
seconds = []
for bar in bars[600:].to_dict("records"):
    start = time.{clock}()
    live.update(bar)
    seconds.append(time.{clock}() - start)
print(statistics.median(seconds))
"""


class Installation:
    def __init__(self, where: Path, folder: Path, caches: Path, cpu: bool) -> None:
        self.folder, self._cpu = folder, cpu
        folder.mkdir()
        self._python = sys.executable if where.is_dir() else str(where.absolute())
        self._environment = os.environ | {
            "PYTHONPATH": str(where.absolute()) if where.is_dir() else "",
            "NUMBA_CACHE_DIR": str(caches / "numba"),
            "JAX_COMPILATION_CACHE_DIR": str(caches / "jax"),
            "XDG_CACHE_HOME": str(caches),
        }

    def now(self) -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime if self._cpu else time.perf_counter()

    def python(self, *words: object, feed: bytes = b"") -> bytes:
        command = [self._python, *map(str, words)]
        done = subprocess.run(command, input=feed, capture_output=True, cwd=self.folder, env=self._environment)
        if done.returncode:
            raise SystemExit(f"{' '.join(command)}\n{done.stderr.decode()[-2000:]}")
        return done.stdout

    def seconds(self, *words: object, feed: bytes = b"") -> float:
        """Of one command of foretape, whose output is kept."""
        start = self.now()
        self.output = self.python("-m", "foretape", *words, feed=feed)
        return self.now() - start

    def update_seconds(self) -> float:
        return float(self.python("-c", UPDATES.format(clock="process_time" if self._cpu else "perf_counter")))


def bars_file(folder: Path, bars: int, symbols: int = 1, gap: str = "B") -> Path:
    """Bars that end recently, as the pretrained net asks."""
    market = ft.simulate_market(bars, symbols, seed=12)
    times = pd.date_range(end="2025-12-31", periods=bars, freq=gap, unit="us")
    market["time"] = times[market.groupby("symbol").cumcount()]
    path = folder / f"{bars}x{symbols}.csv"
    market.round({"open": 5, "high": 5, "low": 5, "close": 5, "volume": 0}).to_csv(path, index=False)
    return path


def in_turns(both, measure, rounds):
    """The median of each installation's times, taken in turns so that a drifting machine favours neither."""
    return [statistics.median(times) for times in zip(*(map(measure, both) for _ in range(rounds)), strict=True)]


def demo(both, folder, options):
    for each in both:  # Python's own bytecode is compiled when a package is installed
        each.python("-c", "import equinox, optax; from foretape import *")
    yield "first demo", [each.seconds("demo") for each in both], 1.6


def update(both, folder, options):
    yield "live WaveNet update", in_turns(both, Installation.update_seconds, options.rounds), 2


def forecast(both, folder, options):
    for years in (5, 20):
        words = "forecast", bars_file(folder, 252 * years)
        for each in both:
            each.seconds(*words)
        yield f"forecast of {years} years", in_turns(both, lambda each, w=words: each.seconds(*w), options.rounds), 1


def backlog(both, folder, options):
    """The time for a bar, less that of starting up. This installation gets more bars, so that start-up is no part."""
    lines = bars_file(folder, HISTORY + 5 * BACKLOG, gap="min").read_bytes().splitlines(keepends=True)
    (history := folder / "history.csv").write_bytes(b"".join(lines[: 1 + HISTORY]))
    feed = lines[1 + HISTORY :]
    for each in both:
        each.seconds("forecast", history, "--model", "wavenet", "--target", "volume", "--save", "net.foretape")
    for name, model in (("formulas", FORMULAS), ("a WaveNet", ["--load", "net.foretape"])):
        seconds, rows = [], []
        for each, count in zip(both, (5 * BACKLOG, BACKLOG // 2), strict=True):
            idle = min(each.seconds("watch", history, *model, feed=b"".join(feed[:50])) for _ in range(2))
            seconds.append((each.seconds("watch", history, *model, feed=b"".join(feed[:count])) - idle) / (count - 50))
            rows.append(each.output.splitlines())
        if name == "formulas":  # models differ between releases
            ours, theirs = (pd.read_json(io.BytesIO(b"\n".join(r[: len(rows[1])])), lines=True) for r in rows)
            pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)
        yield f"backlog, {name}: {1 / seconds[0]:,.0f} bars a second", seconds, 20


def report(both, folder, options):
    small, large = bars_file(folder, 5000, 3), bars_file(folder, 5000, options.symbols)
    for each in both:
        each.seconds("report", small, "-o", "report.html")
    yield (
        f"report on {options.symbols} symbols",
        [each.seconds("report", large, "-o", "report.html") for each in both],
        2,
    )


def main() -> None:
    measures = {each.__name__: each for each in (demo, update, forecast, backlog, report)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path, metavar="OTHER")
    parser.add_argument("--only", nargs="+", choices=measures, default=list(measures))
    parser.add_argument("--symbols", type=int, default=500, help="in the report")
    parser.add_argument("--rounds", type=int, default=3, help="of the short measurements")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, for a machine that is busy")
    parser.add_argument("--caches", type=Path, help="keep compiled code here, so that a later demo is no first one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        caches = (options.caches or folder / "caches").absolute()
        places = {"this": Path(ft.__file__).parents[1], "other": options.other}
        both = [Installation(where, folder / name, caches / name, options.cpu) for name, where in places.items()]
        print(f"{'':48}{'this, s':>10}{'other, s':>10}{'ratio':>8}{'wanted':>8}")
        for name, measure in measures.items():
            for title, (ours, theirs), wanted in measure(both, folder, options) if name in options.only else ():
                print(f"{title:48}{ours:10.3g}{theirs:10.3g}{theirs / ours:8.2f}{wanted:8g}", flush=True)


if __name__ == "__main__":
    main()
