"""What a series usually does at this point of its cycle: the time of day, the weekday, the month."""

from typing import final

import numpy as np

from foretape.core.arrays import Array, kernel, plain
from foretape.data.calendar.calendar import Calendar
from foretape.data.clock import DAY, WEEK
from foretape.data.panel import Panel

MOST_SLOTS = 2016
LONGEST_UNDATED_PERIOD = 400
EXPERTS = 5  # for each period
FAST_RATE, SLOW_RATE = 0.3, 0.04
REMEMBERED_CYCLES = 12
RIDGE = 0.03


def positions(calendar: Calendar, instants: Array) -> Array:
    """Whole numbers that rise by one for each regular bar on the wall clock, so that a gap shifts no cycle."""
    wall = calendar.wall(instants)
    if months := months_a_bar(calendar):
        return np.asarray(wall.view("datetime64[us]").astype("datetime64[M]").astype(np.int64) // months)
    return wall // calendar.spacing


def bars_a_day(calendar: Calendar) -> int:
    """The positions in a day, for bars that have a time of day; else 0."""
    is_intraday = calendar.clock.kind != "count" and calendar.spacing < DAY and DAY % calendar.spacing == 0
    return DAY // calendar.spacing if is_intraday and DAY // calendar.spacing <= MOST_SLOTS else 0


def likely_periods(calendar: Calendar, panel: Panel, values: Array) -> list[tuple[int, ...]]:
    """The cycles that these bars could have: the calendar's, then the values' own. Each is a period in bars, and
    perhaps a multiple of it.
    """
    spans = [np.ptp(positions(calendar, panel.time[[rows.start, rows.stop - 1]])) for _, rows in panel.segments()]
    # Lags count bars, so they are positions only where the clock has no holes.
    lag = _strongest_lag(panel, values) if sum(spans) < 1.02 * len(panel) else 0
    if calendar.clock.kind == "count":
        cycles = [[lag, 7 * lag * (lag > 7)]]
    elif months := months_a_bar(calendar):
        cycles = [[12 // months], [lag]]
    else:
        dated = [cycle // calendar.spacing for cycle in (DAY, WEEK, 52 * WEEK) if cycle % calendar.spacing == 0]
        cycles = [dated, [lag]]
    longest = min(MOST_SLOTS, max(spans) / 2.5)
    seen = (tuple(period for period in cycle if 1 < period <= longest)[:2] for cycle in cycles)
    return [cycle for cycle in dict.fromkeys(seen) if cycle]


def months_a_bar(calendar: Calendar) -> int:
    return (
        round(calendar.spacing / (30.4 * DAY)) if calendar.clock.kind != "count" and calendar.spacing > 27 * DAY else 0
    )


def _strongest_lag(panel: Panel, values: Array) -> int:
    """The first clear peak in the autocorrelation of the changes; 0 if there is none."""
    total = np.zeros(LONGEST_UNDATED_PERIOD)
    for _, rows in panel.segments():
        changes = np.nan_to_num(np.diff(values[rows][-5000:]))
        if changes.any():
            power = np.abs(np.fft.rfft((changes - changes.mean()) / np.abs(changes).max(), 8192)) ** 2
            total += np.fft.irfft(power)[:LONGEST_UNDATED_PERIOD] / max(power.mean(), 1e-300)
    lags = np.flatnonzero((total[1:-1] > total[:-2]) & (total[1:-1] >= total[2:]) & (total[1:-1] > 0.15 * total[0])) + 1
    if not len(lags):
        return 0
    # Noise moves a broad peak by a bar or two, which its multiples show up.
    peak = int(lags[total[lags] >= 0.8 * total[lags].max()][0])
    return max(range(peak - peak // 8, peak + peak // 8 + 1), key=lambda lag: total[lag::lag].sum() * lag)


@final
class Seasons:
    """Each slot of each cycle remembers its past values. Five simple forecasts of a slot are blended, by symbol, with
    the weights that would have erred least of late: its last value, that plus the trend, its fast and slow means, and
    the slow mean moved to the present level.
    """

    def __init__(self, symbols: int, periods: tuple[int, ...]) -> None:
        experts, slots = EXPERTS * len(periods), sum(periods)
        self._periods = np.array(periods)
        self._state = (
            np.zeros((symbols, slots, 4)),  # count, last value, fast mean, slow mean
            np.zeros((symbols, len(periods), 2)),  # the trend, and the level's distance from the slow means
            np.zeros((symbols, periods[0], len(periods), 2)),  # those two at each short slot's last visit
            np.zeros((symbols, experts, experts)),  # of the experts' errors
            np.full((symbols, experts), 1 / experts),
            np.zeros((symbols, periods[0] + 1, 2)),  # the count and size of the blend's errors: by slot, then of all
        )

    def feed(self, values: Array, position: Array, offsets: Array, origins: Array, ahead: Array) -> tuple[Array, Array]:
        """What was expected of each row a cycle before it. Then, for the positions `ahead` of each origin, shaped
        (origin, step, 2): what is expected, and the log of the slot's usual error over that of all slots.
        """
        expected, later = np.full(len(values), np.nan), np.full((*ahead.shape, 2), np.nan)
        guesses = np.empty(EXPERTS * len(self._periods))
        values = plain(values)
        _blend(values, position, offsets, origins, ahead, self._periods, self._state, guesses, expected, later)
        return expected, later


@kernel
def _blend(
    values: Array,
    position: Array,
    offsets: Array,
    origins: Array,
    ahead: Array,
    periods: Array,
    state: tuple[Array, ...],
    guesses: Array,
    expected: Array,
    later: Array,
) -> None:
    short, asked = periods[0], 0
    for symbol in range(len(offsets) - 1):
        slots, moves, lagged = state[0][symbol], state[1][symbol], state[2][symbol]
        covariance, weights, errors = state[3][symbol], state[4][symbol], state[5][symbol]
        for row in range(offsets[symbol], offsets[symbol + 1]):
            value, here = values[row], position[row]
            expected[row] = _guess(slots, lagged, weights, periods, here, 1.0, guesses)
            if np.isfinite(value):
                if np.isfinite(expected[row]):
                    miss = abs(value - expected[row])
                    for place, rate in ((here % short, 0.1), (short, 1 / (4 * short))):
                        errors[place, 0] += 1
                        errors[place, 1] += max(rate, 1 / errors[place, 0]) * (miss - errors[place, 1])
                    _weigh(covariance, weights, guesses, value, errors[short], short)
                _remember(slots, moves, lagged[here % short], periods, here, value)
            if asked < len(origins) and origins[asked] == row:
                for step in range(ahead.shape[1]):
                    there = ahead[asked, step]
                    cycles = 1.0 + (there - here - 1) // short
                    later[asked, step, 0] = _guess(slots, lagged, weights, periods, there, cycles, guesses)
                    later[asked, step, 1] = np.log(0.2 + 0.8 * errors[there % short, 1] / errors[short, 1])
                asked += 1


@kernel
def _guess(
    slots: Array, lagged: Array, weights: Array, periods: Array, position: int, cycles: float, out: Array
) -> float:
    """Fill `out` with each expert's guess, and return their blend; NaN for a slot that was never seen."""
    first, blend = 0, 0.0
    for index in range(len(periods)):
        slot, moves = slots[first + position % periods[index]], lagged[position % periods[0], index]
        at = EXPERTS * index
        if slot[0]:
            out[at], out[at + 1] = slot[1], slot[1] + moves[0] * (1 if index else cycles)
            out[at + 2], out[at + 3], out[at + 4] = slot[2], slot[3], slot[3] + moves[1]
        elif index:
            for expert in range(EXPERTS):
                out[at + expert] = out[expert]
        else:
            return np.nan
        first += periods[index]
    for expert in range(len(out)):
        blend += weights[expert] * (out[expert] - out[0])
    return float(out[0] + blend)


@kernel
def _remember(slots: Array, moves: Array, lagged: Array, periods: Array, position: int, value: float) -> None:
    first, rate = 0, 2 / (max(periods[0], 5) + 1)
    for index in range(len(periods)):
        slot = slots[first + position % periods[index]]
        if slot[0]:
            moves[index, 0] += rate * (value - slot[1] - moves[index, 0])
            moves[index, 1] += rate * (value - slot[3] - moves[index, 1])
        lagged[index, 0], lagged[index, 1] = moves[index, 0], moves[index, 1]
        slot[0] += 1
        slot[1] = value
        slot[2] += max(FAST_RATE, 1 / slot[0]) * (value - slot[2])
        slot[3] += max(SLOW_RATE, 1 / slot[0]) * (value - slot[3])
        first += periods[index]


@kernel
def _weigh(covariance: Array, weights: Array, guesses: Array, value: float, usual: Array, period: int) -> None:
    """Move the weights, which are positive and sum to one, towards the least variance of the blend's error.

    The `guesses` are used up.
    """
    if not usual[1] > 0:
        return
    count, blend = len(weights), 0.0
    for i in range(count):
        blend += weights[i] * (guesses[i] - value)
    # Dividing by the root of the miss makes this closer to least absolute error, so that one spike decides little.
    size, misses = np.sqrt(usual[1] * max(abs(blend), usual[1])), guesses
    for i in range(count):
        misses[i] = (guesses[i] - value) / size
    rate = max(1 / (REMEMBERED_CYCLES * max(period, 12)), 1 / usual[0])
    for i in range(count):
        for j in range(count):
            covariance[i, j] += rate * (misses[i] * misses[j] - covariance[i, j])
    i = int(usual[0]) % count  # one round of pairwise exchanges a bar tracks the optimum
    for j in range(count):
        slope, curve = RIDGE * (weights[i] - weights[j]), covariance[i, i] + covariance[j, j] - 2 * covariance[i, j]
        for k in range(count):
            slope += (covariance[i, k] - covariance[j, k]) * weights[k]
        moved = min(max(slope / (curve + 2 * RIDGE), -weights[j]), weights[i])
        weights[i] -= moved
        weights[j] += moved
