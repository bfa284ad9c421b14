"""Which live bars count, and when. The first bar of a symbol and time stands, and nothing is ever taken back."""

from collections import deque
from typing import final

import numpy as np

from foretape.core.arrays import distinct
from foretape.core.errors import note
from foretape.data.clock import DAY, EARLIEST, LATEST
from foretape.data.panel import Panel
from foretape.live.bars import Bar, are_alike

type Row = tuple[int, int, tuple[float, ...]]  # the position of the symbol, the time, the values

TIMES_AWAITED = 20  # a symbol that misses this many bar times in a row is taken to have stopped
LEAP_GAPS, SHORTEST_LEAP = 4, 20 * DAY


@final
class Gate:
    """Lets through each symbol's bars in order of time. If `pooled`, all bars of one time pass together."""

    def __init__(self, history: Panel, pooled: bool) -> None:
        self._history, self._pooled = history, pooled
        self._position = {symbol: position for position, symbol in enumerate(history.symbols)}
        self._ends = [EARLIEST] * len(history.symbols)
        for position, rows in history.segments():
            self._ends[position] = int(history.time[rows.stop - 1])
        self._last = list(self._ends)
        self._last_values: dict[int, tuple[float, ...]] = {}
        self._heard = list(self._ends)  # late bars count here, since they show that a symbol is alive
        times = distinct(history.time)
        self._recent = deque(times[-TIMES_AWAITED:].tolist() or [EARLIEST], TIMES_AWAITED)
        dated = history.clock.kind != "count" and len(times) > 1
        self._leap = max(LEAP_GAPS * int(np.diff(times).max()), SHORTEST_LEAP) if dated else LATEST - EARLIEST
        self._doubted: Row | None = None
        self._ready: list[Row] = []
        self.held: list[Row] = []  # the bars of the latest time, while that is incomplete
        if pooled and not self._is_complete():
            ending = [(s, rows.stop - 1) for s, rows in history.segments() if self._ends[s] == self._recent[-1]]
            self.held = [(position, self._recent[-1], self._history_values(row)) for position, row in ending]

    def admit(self, bars: list[Bar]) -> list[Row]:
        """The bars that may be worked on now, earlier ones that were held among them."""
        for symbol, time, values in bars:
            if (position := self._position.get(symbol)) is None:
                note(f"Ignored {symbol[:60]}: the history has no such symbol. To follow it, use expect, or --expect.")
            elif time is None:
                self._take((position, max(self._last[position] + 1, 0), values))
            else:
                self._consider((position, time, values))
        return self._release(self._is_complete() if self.held else False)

    def flush(self, leaps: bool) -> list[Row]:
        if leaps and self._doubted:
            self._take(self._doubted)
            self._doubted = None
        return self._release(True)

    def _release(self, complete: bool) -> list[Row]:
        ready, self._ready = self._ready, []
        if complete:
            ready, self.held = ready + self.held, []
        return ready

    def _consider(self, row: Row) -> None:
        position, time, values = row
        if time <= self._last[position]:
            return self._turn_away(row)
        # One mistyped year would make every later bar late, so a leap waits for the next bar to bear it out.
        if doubted := self._doubted:
            if doubted[:2] == row[:2]:
                return self._compare(row, doubted[2])
            self._doubted = None
            if time < doubted[1] - self._leap or (position == doubted[0] and time < doubted[1]):
                note(f"Ignored {self.name(doubted)}: its time is far ahead of the bars around it.")
            else:
                self._take(doubted)
        if time - self._recent[-1] > self._leap:
            self._doubted = row
            return note(f"Holding {self.name(row)} until the next bar: its time is far ahead of the last one.")
        return self._take((position, time, values))

    def _take(self, row: Row) -> None:
        position, time, values = row
        latest = self._recent[-1]
        self._heard[position] = max(self._heard[position], time)
        if time > latest:
            self._recent.append(time)
            self._ready += self.held
            self.held = []
        elif self._pooled and (time < latest or not self.held):
            note(f"Ignored {self.name(row)}: it is late, as that time has been worked out for the other symbols.")
            return
        self._last[position], self._last_values[position] = time, values
        (self.held if self._pooled else self._ready).append(row)

    def _is_complete(self) -> bool:
        oldest, latest = self._recent[0], self._recent[-1]
        return not any(oldest <= time < latest or time == EARLIEST for time in self._heard)

    def _turn_away(self, row: Row) -> None:
        position, time, _ = row
        if time > self._ends[position]:
            if time == self._last[position]:
                return self._compare(row, self._last_values[position])
        else:
            first, stop = self._history.offsets[position : position + 2]
            place = first + np.searchsorted(self._history.time[first:stop], time)
            if self._history.time[place] == time:
                return self._compare(row, self._history_values(place))
            if place == first:  # a feed may reach further back than the history
                return None
        latest = self._history.clock.text(self._last[position])
        return note(f"Ignored {self.name(row)}: it is late, as the bar of {latest} has come.")

    def _compare(self, row: Row, first: tuple[float, ...]) -> None:
        if not are_alike(row[2], first):
            note(f"Ignored a revised {self.name(row)}: the first bar of a time stands.")

    def _history_values(self, row: int) -> tuple[float, ...]:
        return tuple(float(column[row]) for column in self._history.columns.values())

    def name(self, row: Row) -> str:
        return f"{self._history.symbols[row[0]]} at {self._history.clock.text(row[1])}"
