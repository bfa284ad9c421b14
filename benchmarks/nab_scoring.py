"""The Numenta Anomaly Benchmark's files, and its score under the standard profile."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtr

FALSE_ALARM_COST = 0.11


class File(NamedTuple):
    name: str
    time: np.ndarray
    value: np.ndarray
    windows: list[tuple[int, int]]  # first and last rows

    @property
    def probation(self) -> int:
        """How many rows a detector may learn from before it is scored."""
        return min(int(0.15 * len(self.value)), 750)


def read_files(folder: Path) -> list[File]:
    files = []
    for name, windows in json.loads((folder / "labels" / "combined_windows.json").read_text()).items():
        table = pd.read_csv(folder / "data" / name, parse_dates=["timestamp"])
        time = table["timestamp"].dt.as_unit("us").to_numpy()
        rows = [tuple(int(np.argmax(time == np.datetime64(edge))) for edge in window) for window in windows]
        files.append(File(name, time, table["value"].to_numpy(float), rows))
    return files


def bars_of(file: File) -> pd.DataFrame:
    """A few files repeat or turn back their timestamps. A microsecond a row keeps the file's order."""
    times = np.maximum.accumulate(file.time) + np.arange(len(file.time)).astype("timedelta64[us]")
    return pd.DataFrame({"time": times, "value": file.value})


def credits(file: File) -> tuple[np.ndarray, np.ndarray]:
    """What an alarm earns at each row, and the window that the row is in, or -1."""
    rows = np.arange(len(file.value))
    credit, window = np.full(len(rows), -FALSE_ALARM_COST), np.full(len(rows), -1)
    for number, (first, last) in enumerate(file.windows):
        width, inside, after = last - first + 1, slice(first, last + 1), slice(last + 1, None)
        credit[inside], window[inside] = np.tanh(2.5 * (last + 1 - rows[inside]) / width) / np.tanh(2.5), number
        credit[after] = -FALSE_ALARM_COST * np.tanh(2.5 * (rows[after] - last) / (width - 1))
    return credit, window


def score(files: list[File], scores: list[np.ndarray], threshold: float | None = None) -> tuple[float, float]:
    """The score from 0 to 100, and the one threshold for all files: the best, as NAB chooses it, unless given.

    A window earns its earliest alarm's credit, or -1 with none.
    """
    levels, gains = [], []
    for file, values in zip(files, scores, strict=True):
        credit, window = credits(file)
        values = np.where(np.arange(len(values)) < file.probation, -np.inf, np.nan_to_num(values, nan=-np.inf))
        gain = credit.copy()
        for number in range(len(file.windows)):
            rows = np.flatnonzero(window == number)
            rows = rows[np.argsort(-values[rows], kind="stable")]
            gain[rows] = np.diff(np.maximum.accumulate(credit[rows]), prepend=-1)
        levels.append(values[values > -np.inf])
        gains.append(gain[values > -np.inf])
    levels, position = np.unique(-np.concatenate(levels), return_inverse=True)
    totals = np.bincount(position, np.concatenate(gains)).cumsum() * 50 / sum(len(file.windows) for file in files)
    best = totals.argmax() if threshold is None else levels.searchsorted(-threshold, "right") - 1
    return (float(totals[best]), float(-levels[best])) if best >= 0 else (0.0, threshold)


def windowed_gaussian(file: File, window: int = 6400, step: int = 100) -> np.ndarray:
    """NAB's reference detector: a normal tail probability, on a window that moves in steps once it is full."""
    rows, values = np.arange(len(file.value)), pd.Series(file.value)
    seen = np.where(rows <= window, rows, rows - (rows - window) % step)
    trailing = values.rolling(window, min_periods=1)
    mean, spread = (statistic.to_numpy()[seen - 1] for statistic in (trailing.mean(), trailing.std(ddof=0)))
    return np.where(rows > 0, ndtr(np.abs(file.value - mean) / np.where(spread > 0, spread, 1e-6)), 0)
