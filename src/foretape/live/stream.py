"""Live use. A batch call feeds a run all the bars at once, and a stream feeds the same run one time at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any, Protocol, final

import numpy as np
import pandas as pd

from foretape.core.errors import InputError
from foretape.data.clock import EARLIEST, LATEST
from foretape.data.panel import Panel
from foretape.io.reading import as_panel
from foretape.live.bars import BarParser, panel_of
from foretape.live.gate import Gate, Row

CATCH_UP_ROWS = 5_000
PORTFOLIO = "the portfolio"  # what a result with no `symbol` column is about


class Run(Protocol):
    """A computation with state for a fixed list of symbols. However the bars are cut up in time, results are equal."""

    @property
    def pools_symbols(self) -> bool:
        """Whether a symbol's result depends on the others' bars, so that bars of one time must come together."""

    def skip(self, panel: Panel) -> None:
        """Take in bars whose results nobody wants."""

    def feed(self, panel: Panel) -> pd.DataFrame:
        """Take in the next bars, which may be none, and return their rows of the batch table."""

    def add_events(self, events: Any) -> None:
        """Learn of more events. A run that uses none ignores them."""


@final
class Stream:
    """Bars in as they happen, and their rows of the batch table out."""

    _history: Panel
    _run: Run
    _gate: Gate
    _unwanted: list[Row]

    def __init__(self, start: Callable[[Panel], Run], history: Any) -> None:
        """`start` makes a fresh run for the symbols, clock and columns of a panel."""
        self._start, self._is_fresh = start, True
        self._complete: Callable[[Panel], Panel] = lambda panel: panel
        self._begin(as_panel(history))

    def update(self, bars: Any = None, *, events: Any = None) -> pd.DataFrame:
        """Take in a bar or several, and any new events. Return the rows of the batch table that are now known.

        A bar is a dict, a Series or a named tuple with the history's columns; several are a list of those, or a frame.
        A malformed bar raises `InputError`, and the whole update then changes nothing. A bar that is late, revised or
        of an unknown symbol is ignored with a note, and an exact repeat without one. Where symbols inform each other,
        the bars of one time are held until all have come, a later time comes, or `flush` is called.
        """
        parsed = self._parser.parse(bars)
        if events is not None:
            self._run.add_events(events)
        self._is_fresh = False
        return self._feed(self._gate.admit(parsed))

    def flush(self, *, leaps: bool = True) -> pd.DataFrame:
        """The rows of the bars that are being held, without waiting for any others.

        Without `leaps`, a bar whose time is far ahead goes on waiting for the next one to bear it out.
        """
        self._is_fresh = False
        return self._feed(self._gate.flush(leaps))

    def expect(self, *symbols: str) -> Stream:
        """Before the first update, name symbols that have no bars in the history but will have some later."""
        if not self._is_fresh:
            raise InputError("Symbols must be expected before the first update. Start a new stream to add one.")
        self._begin(with_symbols(self._history, symbols))
        return self

    def derive(self, columns: Collection[str], add: Callable[[Panel], Panel]) -> None:
        """Before the first update: bars will come without these columns, and `add` gives them to those that count."""
        own = {name: values for name, values in self._history.columns.items() if name not in columns}
        self._open_gate(replace(self._history, columns=own))
        self._complete = add

    def catch_up(self, longer: Panel) -> Iterator[pd.DataFrame]:
        """Before the first update: go on to a `longer` history, and give the rows of its later bars, block by block."""
        start = int(self._history.time.max(initial=EARLIEST)) + 1
        if longer.time.max(initial=EARLIEST) < start:
            return
        if self._gate.held:
            self._run.skip(self._history.between(start - 1))
        self._history = longer
        self._open_gate(replace(longer, columns={name: longer.columns[name] for name in self._like.columns}))
        self._unwanted = []
        stop = self._gate.held[0][1] if self._gate.held else LATEST
        yield from map(self._run.feed, longer.between(start, stop).blocks(CATCH_UP_ROWS))

    def _begin(self, history: Panel) -> None:
        self._history, self._run = history, self._start(history)
        self._open_gate(history)
        self._run.skip(history.between(stop=self._unwanted[0][1]) if self._unwanted else history)
        self._empty: pd.DataFrame | None = None

    def _open_gate(self, like: Panel) -> None:
        self._like, self._parser, self._gate = like, BarParser(like), Gate(like, self._run.pools_symbols)
        # The history may end partway through a time. Those bars wait for the rest, and give no rows of their own.
        self._unwanted = list(self._gate.held)

    def _feed(self, rows: list[Row]) -> pd.DataFrame:
        if not rows:
            if self._empty is None:
                self._empty = self._run.feed(panel_of([], self._history))
            return self._empty.copy(deep=False)
        table = self._run.feed(self._complete(panel_of(rows, self._like)))
        if self._unwanted and "symbol" in table:  # without it, a row is about all the symbols, and is new
            keys, self._unwanted = panel_of(self._unwanted, self._like).table({}), []
            old = table["symbol"].isin(keys["symbol"]) & (table[bar_time_column(table)] == keys["time"][0])
            table = table[~old].reset_index(drop=True)
        return table


def with_symbols(panel: Panel, symbols: Iterable[str]) -> Panel:
    """The same bars, and more symbols that have none."""
    names = tuple(dict.fromkeys([*panel.symbols, *map(str, symbols)]))
    return replace(panel, symbols=names, offsets=np.pad(panel.offsets, (0, len(names) - len(panel.symbols)), "edge"))


def symbols_of(table: pd.DataFrame) -> pd.Series:
    """The symbol that each row of a result is about."""
    return table["symbol"] if "symbol" in table else pd.Series(PORTFOLIO, table.index, name="symbol")


def bar_time_column(table: Any) -> str:
    """The column of a result that says at which bar a row became known."""
    return "origin" if "origin" in table and "step" in table else "time"
