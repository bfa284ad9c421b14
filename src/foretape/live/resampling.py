"""Longer bars from a live feed of shorter ones. Each is given once it is over, so that it equals the batch's."""

import math
from operator import attrgetter
from typing import final

import numpy as np

from foretape.core.errors import InputError, note
from foretape.data.clock import DAY
from foretape.data.panel import Panel
from foretape.data.resampling import Resampler
from foretape.live.bars import Bar, panel_of
from foretape.live.gate import Gate, Row


@final
class LiveResampler:
    """A symbol's longer bar is over when its last short one comes, or when any bar comes after its period."""

    def __init__(self, short: Panel, length: str, *, times_repeat: bool = False) -> None:
        """Where `times_repeat`, no short bar is known to be the last of its period."""
        self._like, self._resampler, self._gate = short, Resampler.learn(short, length), Gate(short, pooled=False)
        # Every time so far is a multiple of this.
        self._grid = 1 if times_repeat else math.gcd(int(np.gcd.reduce(short.time)), DAY)
        self._with_bars = np.flatnonzero(short.lengths)
        periods = self._resampler.periods(short.time, short.symbol_index)
        self._period = self._earliest_period(int(short.time.max()))  # every earlier one is over
        self._open: dict[tuple[int, int], list[Row]] = {}  # the short bars of the others, by period and symbol
        self._over: set[tuple[int, int]] = set()
        is_over = periods < self._period
        rows = np.flatnonzero(~is_over).tolist()
        for row in rows:
            values = tuple(float(column[row]) for column in short.columns.values())
            self._add((int(short.symbol_index[row]), int(short.time[row]), values))
        is_over[rows] = [(periods[row], short.symbol_index[row]) in self._over for row in rows]
        if not is_over.any():
            raise InputError(f"The history does not fill one bar of {length}. Supply more.")
        self.history = self._resampler(short.take(np.flatnonzero(is_over)))

    def update(self, bars: list[Bar]) -> list[Bar]:
        """The longer bars that these short ones complete, in order of time."""
        return self._longer(self._gate.admit(bars))

    def finish(self) -> list[Bar]:
        """At the end of the input. An unfinished bar is left out, since its result could not be taken back."""
        bars = self._longer(self._gate.flush(leaps=True))
        if self._open:
            note("The input ends before its last longer bar is known to be over, so that bar has no result yet.")
        return bars

    def _longer(self, rows: list[Row]) -> list[Bar]:
        done = [each for row in rows for each in self._add(row)]
        if not done:
            return []
        panel = self._resampler(panel_of(done, self._like))
        symbols = (panel.symbols[position] for position in panel.symbol_index)
        values = zip(*(column.tolist() for column in panel.columns.values()), strict=True)
        return sorted(map(Bar, symbols, panel.time.tolist(), values, strict=True), key=attrgetter("time"))

    def _add(self, row: Row) -> list[Row]:
        """Returns the short bars of the longer ones that this one completes."""
        position, time, _ = row
        self._grid = math.gcd(self._grid, time)
        before, period, after = self._resampler.periods(time + self._grid * np.arange(-1, 2), np.full(3, position))
        if period < self._period or (period, position) in self._over:
            note(f"Ignored {self._gate.name(row)}: it is late, as its longer bar is over.")
            return []
        done = []
        if period > self._period and (earliest := self._earliest_period(time)) > self._period:
            done = [each for key in sorted(self._open) if key[0] < earliest for each in self._open.pop(key)]
            self._period, self._over = earliest, {key for key in self._over if key[0] >= earliest}
        self._open.setdefault((period, position), []).append(row)
        # A history of bars as long as the period says nothing of the feed's. A week's date waits for all symbols.
        if before == period < after and period == self._period and 0 < self._resampler.micros <= DAY:
            self._over.add((period, position))
            done += self._open.pop((period, position))
        return done

    def _earliest_period(self, time: int) -> int:
        """That any symbol is in at this time: a future's day starts hours before a stock's."""
        return int(self._resampler.periods(np.full(len(self._with_bars), time), self._with_bars).min())
