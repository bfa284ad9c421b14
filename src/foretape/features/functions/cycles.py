"""The dominant cycle by maximum entropy: detrend a window, fit an autoregression, and read its spectrum."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array, kernel, plain

POINTS_PER_WIGGLE = 32  # an order-p spectrum turns at most once in 1/p cycles a bar
WINDOWS_AT_ONCE = 64  # side by side, so that Burg's sums use vector instructions
NOISE_FLOOR = 1e-4  # of the power; without one, the filter goes on to fit rounding errors
FLAT = 1e-12  # what rounding leaves of a straight line, relative to its level


class Grid(NamedTuple):
    frequencies: Array  # in radians a bar, evenly spaced, with one more beyond each end of the range
    cosines: Array  # shaped (lag, frequency)
    sines: Array


@lru_cache(maxsize=16)
def spectrum_grid(order: int, shortest: float, longest: float) -> Grid:
    points = 16 + int(POINTS_PER_WIGGLE * order * (1 / shortest - 1 / longest))
    step = (1 / shortest - 1 / longest) / (points - 1)
    frequencies = 2 * np.pi * (1 / longest + step * np.arange(-1, points + 1))
    angles = np.outer(np.arange(order + 1), frequencies)
    return Grid(frequencies, np.cos(angles), np.sin(angles))


def dominant_cycles(x: Array, window: int, grid: Grid, ahead: int) -> tuple[Array, ...]:
    """Period, strength, phase and prediction for the window that ends at each row."""
    out = np.full((4, len(x)), np.nan)
    _dominant_cycles(plain(x), window, grid.frequencies, grid.cosines, grid.sines, ahead, out)
    return tuple(out)


@kernel
def _dominant_cycles(
    x: Array, window: int, frequencies: Array, cosines: Array, sines: Array, ahead: int, out: Array
) -> None:
    order = len(cosines) - 1
    for first in range(window - 1, len(x), WINDOWS_AT_ONCE):
        count = min(WINDOWS_AT_ONCE, len(x) - first)
        rests, errors, sizes = np.zeros((count, window + ahead)), np.zeros((window, count)), np.zeros(count)
        for index in range(count):
            row = first + index
            mean, slope, size = _detrend(x[row + 1 - window : row + 1], rests[index])
            out[1, row], out[3, row] = 0.0, mean + slope * ((window - 1) / 2 + ahead)
            if size > FLAT * abs(mean):
                sizes[index] = size
                for bar in range(window):
                    errors[bar, index] = rests[index, bar] = rests[index, bar] / size
        filters = _burg(errors, order)
        for index in range(count):
            if sizes[index] == 0:
                continue
            row, rest, weights = first + index, rests[index], filters[:, index]
            frequency = _peak(weights, frequencies, cosines, sines)
            out[0, row] = 2 * np.pi / frequency
            out[1, row], out[2, row] = _wave(rest[:window], frequency)
            for bar in range(window, window + ahead):
                for lag in range(1, order + 1):
                    rest[bar] -= weights[lag] * rest[bar - lag]
            out[3, row] += sizes[index] * rest[-1]


@kernel
def _detrend(x: Array, rest: Array) -> tuple[float, float, float]:
    """Fill `rest` with x less its least-squares line. Gives the mean, the slope, and the largest size left."""
    count, total, moment, size = len(x), 0.0, 0.0, 0.0
    middle = (count - 1) / 2
    for bar in range(count):
        total += x[bar] - x[0]
        moment += (x[bar] - x[0]) * (bar - middle)
    slope = moment * 12 / (count * (count * count - 1.0))
    for bar in range(count):
        rest[bar] = x[bar] - x[0] - total / count - slope * (bar - middle)
        size = max(size, abs(rest[bar]))
    return x[0] + total / count, slope, size


@kernel
def _burg(forward: Array, order: int) -> Array:
    """The error filters 1, a1, a2, … of windows shaped (bar, window), which are used up.

    The errors are weighted by a parabola. Unweighted, a clean wave's peak splits, and wanders by 10% with its phase.
    """
    bars, count = forward.shape
    backward, weights, floor = forward.copy(), np.zeros((order + 1, count)), np.zeros(count)
    for stage in range(1, order + 1):
        product, energy = np.zeros(count), np.zeros(count)
        for bar in range(bars - stage):
            taper, f, b = (bar + 1.0) * (bars - stage - bar), forward[bar + stage], backward[bar]
            for each in range(count):
                product[each] += taper * f[each] * b[each]
                energy[each] += taper * (f[each] * f[each] + b[each] * b[each])
        k = product
        for each in range(count):
            if stage == 1:
                weights[0, each], floor[each] = 1.0, NOISE_FLOOR * energy[each]
            k[each] = -2 * product[each] / (energy[each] + floor[each])
        for bar in range(bars - stage):
            f, b = forward[bar + stage], backward[bar]
            for each in range(count):
                f[each], b[each] = f[each] + k[each] * b[each], b[each] + k[each] * f[each]
        for lag in range(stage // 2 + 1):
            near, far = weights[lag], weights[stage - lag]
            for each in range(count):
                near[each], far[each] = near[each] + k[each] * far[each], far[each] + k[each] * near[each]
    return weights


@kernel
def _peak(weights: Array, frequencies: Array, cosines: Array, sines: Array) -> float:
    """The frequency of the highest peak, or of the higher end of a spectrum that has none.

    Peaks can be far narrower than the grid, but the spectrum's reciprocal is smooth, so parabolas find its dips.
    """
    depth, imaginary = np.zeros(len(frequencies)), np.zeros(len(frequencies))
    for lag in range(len(weights)):
        weight = weights[lag]
        for point in range(len(depth)):
            depth[point] += weight * cosines[lag, point]
            imaginary[point] += weight * sines[lag, point]
    for point in range(len(depth)):
        depth[point] = depth[point] * depth[point] + imaginary[point] * imaginary[point]
    best, lowest = frequencies[1] if depth[1] <= depth[-2] else frequencies[-2], np.inf
    for point in range(1, len(depth) - 1):
        before, here, after = depth[point - 1], depth[point], depth[point + 1]
        if before > here <= after:
            shift = (before - after) / (2 * (before - 2 * here + after))
            frequency = frequencies[point] + shift * (frequencies[1] - frequencies[0])
            turn, response = complex(np.cos(frequency), np.sin(frequency)), 0j
            for weight in weights:
                response = response * turn + weight
            if abs(response) < lowest and frequencies[1] <= frequency <= frequencies[-2]:
                best, lowest = frequency, abs(response)
    return float(best)


@kernel
def _wave(x: Array, frequency: float) -> tuple[float, float]:
    """The share of x's variance that a sine wave of this frequency explains, and its phase at the last bar."""
    turn, wave = complex(np.cos(frequency), -np.sin(frequency)), 1 + 0j
    xc = xs = xx = cc = cs = 0.0
    for value in x[::-1]:
        xc, xs, xx = xc + value * wave.real, xs + value * wave.imag, xx + value * value
        cc, cs = cc + wave.real * wave.real, cs + wave.real * wave.imag
        wave *= turn
    ss = len(x) - cc + FLAT * len(x)  # a period of 2 has no sine part
    cosine, sine = (xc * ss - xs * cs) / (cc * ss - cs * cs), (xs * cc - xc * cs) / (cc * ss - cs * cs)
    return (cosine * xc + sine * xs) / xx, np.degrees(np.arctan2(cosine, sine)) % 360
