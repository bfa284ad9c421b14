"""The dominant cycle by maximum entropy: detrend a window, fit an autoregression, and read its spectrum."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array, kernel

POINTS_PER_WIGGLE = 32  # an order-p spectrum turns at most once in 1/p cycles a bar
FLAT = 1e-12  # what rounding leaves of a straight line, relative to its level


class Grid(NamedTuple):
    frequencies: Array  # in radians a bar, evenly spaced
    cosines: Array  # shaped (lag, frequency)
    sines: Array


@lru_cache(maxsize=16)
def spectrum_grid(order: int, shortest: float, longest: float) -> Grid:
    points = 16 + int(POINTS_PER_WIGGLE * order * (1 / shortest - 1 / longest))
    frequencies = 2 * np.pi * np.linspace(1 / longest, 1 / shortest, points)
    angles = np.outer(np.arange(order + 1), frequencies)
    return Grid(frequencies, np.cos(angles), np.sin(angles))


def dominant_cycles(x: Array, window: int, grid: Grid, ahead: int) -> tuple[Array, ...]:
    """Period, strength, phase and prediction for the window that ends at each row."""
    return tuple(_dominant_cycles(x, window, grid.frequencies, grid.cosines, grid.sines, ahead))


@kernel
def _dominant_cycles(x: Array, window: int, frequencies: Array, cosines: Array, sines: Array, ahead: int) -> Array:
    out = np.full((4, len(x)), np.nan)
    order = len(cosines) - 1
    rest, forward, backward = np.empty(window + ahead), np.empty(window), np.empty(window)
    weights, real, imaginary = np.empty(order + 1), np.empty(len(frequencies)), np.empty(len(frequencies))
    for row in range(window - 1, len(x)):
        mean, slope, size = _detrend(x[row + 1 - window : row + 1], rest)
        out[3, row] = mean + slope * ((window - 1) / 2 + ahead)
        if size <= FLAT * abs(mean):
            out[1, row] = 0.0
            continue
        for bar in range(window):
            rest[bar] = forward[bar] = backward[bar] = rest[bar] / size
        _burg(forward, backward, weights)
        frequency = _peak(weights, frequencies, cosines, sines, real, imaginary)
        out[0, row] = 2 * np.pi / frequency
        out[1, row], out[2, row] = _wave(rest[:window], frequency)
        for bar in range(window, window + ahead):
            rest[bar] = 0.0
            for lag in range(1, order + 1):
                rest[bar] -= weights[lag] * rest[bar - lag]
        out[3, row] += size * rest[window + ahead - 1]
    return out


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
def _burg(forward: Array, backward: Array, weights: Array) -> None:
    """Fill `weights` with the error filter 1, a1, a2, …. Both error series start as the data, and are used up."""
    weights[:] = 0.0
    weights[0] = 1.0
    for stage in range(1, len(weights)):
        f, b = forward[stage:], backward[: len(backward) - stage]
        energy = np.dot(f, f) + np.dot(b, b)
        if energy <= FLAT**2:
            return
        reflection = -2 * np.dot(f, b) / energy
        for bar in range(len(f)):
            f[bar], b[bar] = f[bar] + reflection * b[bar], b[bar] + reflection * f[bar]
        for lag in range(stage // 2 + 1):
            near, far = weights[lag], weights[stage - lag]
            weights[lag], weights[stage - lag] = near + reflection * far, far + reflection * near


@kernel
def _peak(weights: Array, frequencies: Array, cosines: Array, sines: Array, depth: Array, imaginary: Array) -> float:
    """The frequency of the highest peak, or of the higher end of a spectrum that has none.

    Peaks can be far narrower than the grid, but the spectrum's reciprocal is smooth, so parabolas find its dips.
    """
    depth[:], imaginary[:] = 0.0, 0.0
    for lag in range(len(weights)):
        weight = weights[lag]
        for point in range(len(depth)):
            depth[point] += weight * cosines[lag, point]
            imaginary[point] += weight * sines[lag, point]
    for point in range(len(depth)):
        depth[point] = depth[point] ** 2 + imaginary[point] ** 2
    best, lowest = frequencies[0] if depth[0] <= depth[-1] else frequencies[-1], np.inf
    for point in range(1, len(depth) - 1):
        before, here, after = depth[point - 1], depth[point], depth[point + 1]
        if before > here <= after:
            shift = (before - after) / (2 * (before - 2 * here + after))
            frequency = frequencies[point] + shift * (frequencies[1] - frequencies[0])
            turn, response = np.exp(1j * frequency), 0j
            for weight in weights:
                response = response * turn + weight
            if abs(response) < lowest:
                best, lowest = frequency, abs(response)
    return float(best)


@kernel
def _wave(x: Array, frequency: float) -> tuple[float, float]:
    """The share of x's variance that a sine wave of this frequency explains, and its phase at the last bar."""
    turn, wave = np.exp(-1j * frequency), 1 + 0j
    xc = xs = cc = cs = 0.0
    for value in x[::-1]:
        xc, xs = xc + value * wave.real, xs + value * wave.imag
        cc, cs = cc + wave.real**2, cs + wave.real * wave.imag
        wave *= turn
    ss = len(x) - cc + FLAT * len(x)  # a period of 2 has no sine part
    cosine, sine = (xc * ss - xs * cs) / (cc * ss - cs * cs), (xs * cc - xc * cs) / (cc * ss - cs * cs)
    return (cosine * xc + sine * xs) / np.dot(x, x), np.degrees(np.arctan2(cosine, sine)) % 360
