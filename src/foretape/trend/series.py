"""The values that windows are cut from: the known ones of each symbol, with a tail kept from one call to the next."""

from typing import NamedTuple, final

import numpy as np

from foretape.core.arrays import Array, kernel, offsets_of, plain
from foretape.core.errors import note
from foretape.data.panel import Panel
from foretape.features.language.columns import column_for
from foretape.trend.shapes import FEWEST_BARS

MOST_STRAYS_IN_A_ROW = 5  # after which the series really has gone to zero or beyond
REACHES_ZERO = -1  # in place of a count of strays: once it has, no later zero is a stray
CLEAR_OF_ZERO = 2  # how many times their own range the latest values must be from zero, for a zero to be a stray


def column_of(panel: Panel, name: str) -> Array:
    """As in formulas, letter case and spacing do not matter."""
    return panel.column(column_for(name, panel) or name)


def signed_logs(values: Array) -> Array:
    """Logs under which both 1/x and -x mirror a series exactly."""
    with np.errstate(all="ignore"):
        return np.asarray(np.log(np.abs(values)) * np.sign(values))


class CleanSeries(NamedTuple):
    """Symbols one after another, each with its tail of older values first."""

    values: Array
    offsets: Array
    rows: Array  # each value's row in the panel; -1 in the tail
    seen: Array  # how many values of its symbol end here
    same_sign: Array  # and how many of the latest are on one side of zero

    def change(self, starts: Array, ends: Array) -> Array:
        """As a share of the starting value's size; NaN where the values between reach zero."""
        with np.errstate(all="ignore"):
            change = (self.values[ends] - self.values[starts]) / np.abs(self.values[starts])
        return np.where(self.same_sign[ends] > ends - starts, change, np.nan)


@final
class KnownValues:
    """Drops missing values and stray zeros, and keeps the last `memory` values of each symbol."""

    def __init__(self, column: str, symbols: int, memory: int) -> None:
        self._column, self._memory = column, max(memory, FEWEST_BARS)
        self._tail, self._tail_offsets = np.empty(0), np.zeros(symbols + 1, np.int64)
        self._strays = np.zeros(symbols, np.int64)

    def feed(self, panel: Panel) -> CleanSeries:
        fresh = plain(column_of(panel, self._column))
        size, offsets = len(self._tail) + len(fresh), np.zeros_like(self._tail_offsets)
        room = CleanSeries(np.empty(size), offsets, np.empty(size, np.int64), *np.empty((2, size), np.int32))
        strays = _join(self._tail, self._tail_offsets, fresh, np.array(panel.offsets), self._strays, tuple(room))
        if strays:
            note(f"{self._column} leaps to zero or beyond on {strays:,} bars, which count as missing for the trend.")
        series = CleanSeries(*(part if part is offsets else part[: offsets[-1]] for part in room))
        kept = np.minimum(np.diff(series.offsets), self._memory)
        self._tail_offsets = offsets_of(kept)
        shifts = np.repeat(series.offsets[1:] - self._tail_offsets[1:], kept)
        self._tail = series.values[np.arange(len(shifts)) + shifts]
        return series


@kernel
def _join(
    tail: Array, tail_offsets: Array, fresh: Array, fresh_offsets: Array, strays: Array, series: tuple[Array, ...]
) -> int:
    """Fill in the parts of a `CleanSeries`, and give the number of strays."""
    values, offsets, rows, seen, same_sign = series
    at = dropped = 0
    for symbol in range(len(strays)):
        run, older = 0, tail_offsets[symbol + 1] - tail_offsets[symbol]
        for step in range(-older, fresh_offsets[symbol + 1] - fresh_offsets[symbol]):
            row = fresh_offsets[symbol] + step if step >= 0 else -1
            value = fresh[row] if step >= 0 else tail[tail_offsets[symbol + 1] + step]
            if not np.isfinite(value):
                continue
            carries_on = run > 0 and np.sign(value) == np.sign(values[at - 1])
            if step >= 0 and run > 0 and strays[symbol] != REACHES_ZERO:
                may_stray = not carries_on and run >= FEWEST_BARS and strays[symbol] < MOST_STRAYS_IN_A_ROW
                if may_stray and _were_clear_of_zero(values[at - FEWEST_BARS : at]):
                    strays[symbol] += 1
                    dropped += 1
                    continue
                strays[symbol] = 0 if carries_on else REACHES_ZERO
            run = run + 1 if carries_on else int(value != 0)
            values[at], rows[at], seen[at], same_sign[at] = value, row, at - offsets[symbol] + 1, run
            at += 1
        offsets[symbol + 1] = at
    return dropped


@kernel
def _were_clear_of_zero(values: Array) -> bool:
    least, most = np.inf, 0.0
    for value in values:
        least, most = min(least, abs(value)), max(most, abs(value))
    return least > CLEAR_OF_ZERO * (most - least)
