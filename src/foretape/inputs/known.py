"""Columns that are known ahead, such as a planned promotion or a weather forecast."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, final

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note
from foretape.data.clock import EARLIEST
from foretape.data.events import Timeline
from foretape.data.panel import Panel
from foretape.inputs.input import Input
from foretape.io.reading import as_panel
from foretape.live.stream import Run, Stream


@final
@dataclass(frozen=True)
class KnownCovariate:
    name: str
    centre: float
    spread: float

    @property
    def past_input(self) -> Input:
        return Input("known", self.name)

    @property
    def ahead_inputs(self) -> tuple[Input, Input]:
        return self.past_input, Input("known", self.name, summed=True)

    @staticmethod
    def learn(name: str, panel: Panel) -> KnownCovariate:
        values = panel.column(name)
        if not np.isfinite(values).any():
            raise InputError(f"{name} is declared known ahead, but it has no values in the training bars.")
        return KnownCovariate(name, float(np.nanmean(values)), float(np.nanstd(values)) or 1.0)


@final
class KnownRun:
    """Its values by symbol and time: from rows of bars, past or future, and from events named like the column."""

    def __init__(self, column: KnownCovariate, like: Panel) -> None:
        self._column, self._symbols = column, like.symbols
        self._live_from = int(like.time.max(initial=EARLIEST))
        self._known = [(np.empty(0, np.int64), np.empty(0))] * len(like.symbols)
        for symbol, rows in like.segments():
            self._add(symbol, like.time[rows], like.column(column.name)[rows])

    def know(self, events: Timeline) -> None:
        for symbol, rows in enumerate(events.rows_by_symbol(self._column.name, self._symbols)):
            self._add(symbol, events.at[rows], events.value[rows])

    def feed(self, panel: Panel, origins: Array, next_times: Array) -> tuple[Array, Array]:
        """The scaled value on each row; and for each bar ahead, it and its scaled sum since the origin."""
        ahead: Array = np.full(next_times.shape, np.nan)
        for symbol, rows in panel.segments():
            mine = slice(*np.searchsorted(origins, [rows.start, rows.stop]))
            ahead[mine] = self.values_at(symbol, next_times[mine])
        if len(missing := next_times[np.isnan(ahead) & (panel.time[origins] > self._live_from)[:, None]]):
            when = panel.clock.text(int(missing.min()))
            note(f"{self._column.name} has no value for {when}, so its mean is assumed. Pass its values as events.")
        now, ahead = (self._scaled(values) for values in (panel.column(self._column.name), ahead))
        summed = ahead.cumsum(1) / np.sqrt(1 + np.arange(ahead.shape[1], dtype=np.float32))
        return now[:, None], np.stack([ahead, summed], -1)

    def values_at(self, symbol: int, times: Array) -> Array:
        """NaN where none was given."""
        time, values = self._known[symbol]
        if not len(time):
            return np.full(times.shape, np.nan)
        found = np.searchsorted(time, times).clip(max=len(time) - 1)
        return np.where(time[found] == times, values[found], np.nan)

    def _scaled(self, values: Array) -> Array:
        return np.nan_to_num((values - self._column.centre) / self._column.spread).clip(-8, 8).astype(np.float32)

    def _add(self, symbol: int, time: Array, values: Array) -> None:
        given, (old_time, old_values) = np.isfinite(values), self._known[symbol]
        time, first = np.unique(np.concatenate([time[given], old_time]), return_index=True)
        self._known[symbol] = time, np.concatenate([values[given], old_values])[first]


def without_future_rows(panel: Panel, known: Sequence[str]) -> Panel:
    """Less each symbol's last rows that hold nothing but known columns: those bars have not happened."""
    if not known:
        return panel
    others = [values for name, values in panel.columns.items() if name not in known]
    real = np.flatnonzero(np.any([np.isfinite(values) for values in others], 0))
    last = np.full(len(panel.symbols), -1)
    last[panel.symbol_index[real]] = real
    return panel.take(np.flatnonzero(np.arange(len(panel)) <= last[panel.symbol_index]))


def stream_with_known(start: Callable[[Panel, Panel], Run], history: Any, known: Sequence[str]) -> Stream:
    """A stream of the bars that have happened. `start` gets the rows that hold known columns, then those bars."""
    whole = as_panel(history)
    return Stream(
        lambda panel: start(whole if panel.symbols == whole.symbols else panel, panel),
        without_future_rows(whole, known),
    )
