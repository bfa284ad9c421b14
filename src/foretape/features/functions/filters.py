"""The low-lag filters and the MEM cycle. Their kernels, and Numba with them, load only when a formula runs one."""

import math
from functools import partial

import numpy as np

from foretape.core.arrays import plain
from foretape.core.errors import InputError
from foretape.features.functions.actions import EachSymbol, Feeder, Replay
from foretape.features.functions.function import Function, Setting, gives, length, series
from foretape.features.functions.quantities import level, number, power
lazy from foretape.features.functions.cycles import dominant_cycles, spectrum_grid
lazy from foretape.features.functions.recursions import kalman, low_lag_average

MOST_MEM_WINDOW, MOST_MEM_ORDER = 5000, 200


def _kalman(noise_ratio: float) -> Feeder:
    # The textbook (4 + λ - √(8λ + λ²)) / 4, arranged so that a large λ loses no digits.
    r = 4 / (4 + noise_ratio + math.sqrt(8 * noise_ratio + noise_ratio**2))
    state = np.array([np.nan, 0.0])
    return lambda x: kalman(plain(x), 1 - r**2, 2 * (1 - r) ** 2, state)


def _lowlag(n: int) -> Feeder:
    state = np.array([np.nan, 0.0, 0.0, 0.0])
    return lambda x: (low_lag_average(plain(x), (n - 1) / 2, state),)


def _mem(n: int, order: int, shortest: float, longest: float, ahead: int) -> Feeder:
    grid = spectrum_grid(order, shortest, longest)
    return Replay(partial(dominant_cycles, window=n, grid=grid, ahead=ahead), n - 1)


def _mem_lookback(n: int, order: int, shortest: float, longest: float, ahead: int) -> int:
    if 2 * order > n:
        raise InputError(f"mem's order is {order}; it can be at most half of n, which is {n}.")
    if shortest >= longest:
        raise InputError(f"mem's shortest period is {shortest:g}; it must be below the longest, {longest:g}.")
    return n - 1


_filter = partial(Function, group="Filters and cycles", series=series("x=close"))

FUNCTIONS = (
    _filter(
        name="kalman",
        about="A Kalman filter of level and slope, with no lag on a straight line. A higher ratio follows x closer.",
        settings={"noise_ratio": Setting("0.5", "real", 1e-6, 1000)},
        action=EachSymbol(_kalman),
        outputs=gives(level=level, slope=power(1)),
        shown=1,
        smooths=True,
    ),
    _filter(
        name="lowlag",
        about="An adaptive average with the lag of `ema(x, n)`, but smoother, and quicker after a jump.",
        settings={"n": length(3)},
        action=EachSymbol(_lowlag),
        outputs=gives(level),
        smooths=True,
    ),
    _filter(
        name="mem",
        about="The dominant cycle of the last n bars, by maximum entropy (Burg's method).",
        settings={
            "n": Setting("100", low=8, high=MOST_MEM_WINDOW),
            "order": Setting(f"minimum(floor(n / 4), {MOST_MEM_ORDER})", low=2, high=MOST_MEM_ORDER),
            "shortest": Setting("minimum(6, n / 4)", "real", 2),
            "longest": Setting("n / 2", "real", 2),
            "ahead": Setting("1", low=1, high=1000),
        },
        action=EachSymbol(_mem),
        outputs=gives(period=number(), strength=number(0, 1), phase=number(0, 360), prediction=power(1)),
        parts={"change": "pct_diff(period)"},
        lookback=_mem_lookback,
    ),
)
