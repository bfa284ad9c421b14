"""Live rows of one symbol and time, settled by `--repeats` as the batch settles them."""

from dataclasses import dataclass
from typing import final

import numpy as np

from foretape.data.panel import Panel
from foretape.live.bars import Bar, are_alike


class Repeats:
    """With no rule, every row goes on to the gate, which lets the first of a time stand and notes a revision."""

    def __init__(self, history: Panel) -> None:
        self.settled = history  # less any bars that the feed may still replace
        self.has_revised_history = False

    def update(self, bars: list[Bar]) -> list[Bar]:
        """The bars that count now."""
        return bars

    def flush(self) -> list[Bar]:
        """The bars that are being held."""
        return []


@final
class KeepFirst(Repeats):
    """Later rows of a time are dropped quietly."""

    def __init__(self, history: Panel) -> None:
        super().__init__(history)
        self._latest = {bar.symbol: bar.time for bar in _bars_at(history, history.last_rows())}

    def update(self, bars: list[Bar]) -> list[Bar]:
        firsts = []
        for bar in bars:
            if bar.time is None or bar.time != self._latest.get(bar.symbol):
                self._latest[bar.symbol] = bar.time
                firsts.append(bar)
        return firsts


@final
class KeepLast(Repeats):
    """A bar is held until a later time comes, since another row may replace it. So are the history's latest."""

    def __init__(self, history: Panel) -> None:
        is_open = history.time == history.time.max()
        is_open &= np.isfinite(history.columns.get("close", 0))  # rows of columns that are known ahead are no bars
        if is_open.all() or history.clock.kind == "count":
            is_open[:] = False
        super().__init__(history.take(np.flatnonzero(~is_open)))
        self._from_history = {(bar.symbol, bar.time): bar for bar in _bars_at(history, np.flatnonzero(is_open))}
        self._held = {int(history.time.max()): {bar.symbol: bar for bar in self._from_history.values()}}

    def update(self, bars: list[Bar]) -> list[Bar]:
        ready = []
        for bar in bars:
            if bar.time is None:
                ready.append(bar)
            else:
                ready += self._release(bar.time)
                self._held.setdefault(bar.time, {})[bar.symbol] = bar
        return ready

    def flush(self) -> list[Bar]:
        return self._release(np.inf)

    def _release(self, before: float) -> list[Bar]:
        ready = [bar for time in sorted(self._held) if time < before for bar in self._held.pop(time).values()]
        for bar in ready if self._from_history else ():
            first = self._from_history.pop((bar.symbol, bar.time), bar)
            self.has_revised_history |= not are_alike(first.values, bar.values)
        return ready


@dataclass
class _Moment:
    """The rows of one symbol that share a time. Each is a microsecond after the one before."""

    time: int
    rows: list[tuple[float, ...]]
    heard: int  # how many of them the feed has sent since it last went back in time


@final
class KeepAll(Repeats):
    """Every row counts, unless the feed has gone back in time and is sending the same rows again."""

    def __init__(self, history: Panel) -> None:
        super().__init__(history)
        self._latest: dict[str, _Moment] = {}
        self._replayed: dict[str, tuple[int, int]] = {}  # the last earlier time, as written and as given
        for index, rows in history.segments():
            first = rows.stop - 1
            while (
                history.clock.kind != "count"
                and first > rows.start
                and history.time[first - 1] + 1 == history.time[first]
            ):
                first -= 1
            values = [bar.values for bar in _bars_at(history, np.arange(first, rows.stop))]
            self._latest[history.symbols[index]] = _Moment(int(history.time[first]), values, len(values))

    def update(self, bars: list[Bar]) -> list[Bar]:
        return [bar if bar.time is None else bar._replace(time=self._time_for(bar, bar.time)) for bar in bars]

    def _time_for(self, bar: Bar, time: int) -> int:
        """A row that is sent again gets the time that it got before, so that the gate knows it."""
        moment = self._latest.get(bar.symbol)
        if moment is None or time >= moment.time + len(moment.rows):
            self._latest[bar.symbol] = _Moment(time, [bar.values], 1)
            return time
        if time < moment.time:
            moment.heard = 0
            written, given = self._replayed.get(bar.symbol, (None, 0))
            self._replayed[bar.symbol] = time, given + 1 if time == written else time
            return self._replayed[bar.symbol][1]
        self._replayed.pop(bar.symbol, None)
        if moment.heard < len(moment.rows) and are_alike(moment.rows[moment.heard], bar.values):
            moment.heard += 1
        else:
            moment.rows.append(bar.values)
            moment.heard = len(moment.rows)
        return moment.time + moment.heard - 1


RULES: dict[str | None, type[Repeats]] = {None: Repeats, "first": KeepFirst, "last": KeepLast, "keep": KeepAll}


def _bars_at(panel: Panel, rows: np.ndarray) -> list[Bar]:
    symbols = [panel.symbols[index] for index in panel.symbol_index[rows]]
    values = zip(*(column[rows].tolist() for column in panel.columns.values()), strict=True)
    return list(map(Bar, symbols, panel.time[rows].tolist(), values, strict=True))
