"""Kernels for one symbol's known values. Each leaves in `state` what the next call needs."""

import numpy as np

from foretape.core.arrays import Array, kernel

SLOPE_SHARE = 1 / 3  # of the low-lag average's slope that it projects; all of it would overshoot every turn
JUMP = 5.0  # in mean absolute errors: the innovation at which its gain is halfway to 1
ERROR_BARS = 50


@kernel
def kalman(x: Array, alpha: float, beta: float, state: Array) -> tuple[Array, Array]:
    levels, slopes = np.empty(len(x)), np.empty(len(x))
    level, slope = x[0] if np.isnan(state[0]) else state[0], state[1]
    for row in range(len(x)):
        error = x[row] - (level + slope)
        level += slope + alpha * error
        slope += beta * error
        levels[row], slopes[row] = level, slope
    state[0], state[1] = level, slope
    return levels, slopes


@kernel
def low_lag_average(x: Array, lag: float, state: Array) -> Array:
    """Projecting part of the slope buys the same lag with a lower gain, so less noise gets through."""
    out = np.empty(len(x))
    calm_gain = 1 / (1 + lag / (1 - SLOPE_SHARE))
    level, slope, usual_error, count = x[0] if np.isnan(state[0]) else state[0], state[1], state[2], state[3]
    for row in range(len(x)):
        expected = level + SLOPE_SHARE * slope
        error = x[row] - expected
        jump = 1 / (1 + (JUMP * usual_error / error) ** 6) if error != 0 else 0.0
        previous, level = level, expected + (calm_gain + (1 - calm_gain) * jump) * error
        slope += calm_gain * (1 - jump) * (level - previous - slope)  # a jump is not a trend
        usual_error += (abs(error) - usual_error) / max(count, 1)
        count = min(count + 1, ERROR_BARS)
        out[row] = level
    state[0], state[1], state[2], state[3] = level, slope, usual_error, count
    return out


@kernel
def system_signal(state: Array, buy: Array, sell: Array, exit_long: Array, exit_short: Array) -> Array:
    out = np.empty(len(buy))
    position = state[0]
    for row in range(len(buy)):
        wanted = (1.0 if buy[row] else 0.0) - (1.0 if sell[row] else 0.0)
        entering = wanted != 0 and wanted != position
        if entering:
            position = wanted
        elif wanted == 0 and (exit_long[row] if position > 0 else exit_short[row]):
            position = 0.0
        out[row] = 2 * position if entering else position
    state[0] = position
    return out
