"""What the benchmarks share: where the real data and the scorers are, and how a process is timed."""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

FORETAPE = [sys.executable, "-m", "foretape"]
HERE = Path(__file__).parent


class Timed(NamedTuple):
    seconds: float
    peak_megabytes: float
    out: str


def data_folder(name: str) -> Path:
    if not Path(name).is_dir():
        raise argparse.ArgumentTypeError(f"{name!r} is not a folder; docs/data.md says how to build one")
    return Path(name)


def arguments(description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=data_folder, metavar="DATA", help="the data folder; see docs/data.md")
    parser.add_argument("--peers", metavar="PYTHON", help="a Python that has the peers; without it they are skipped")
    return parser


def timed(*command: object) -> Timed:
    """Run a whole process to its end. A failure stops the benchmark."""
    start = time.perf_counter()
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.PIPE, text=True) as process:
        out = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"exit {process.returncode}: {' '.join(map(str, command))}")
    return Timed(time.perf_counter() - start, usage.ru_maxrss / 1024, out)


def apart(function, *values):
    """Do large work in a process of its own, since a child's peak memory is never reported as below its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *values).result()
