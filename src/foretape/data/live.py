"""Live use. A batch call feeds a run all the bars at once, and a stream feeds the same run one time at a time."""

from collections.abc import Callable
from typing import Any, Protocol, final

import pandas as pd

from foretape.core.errors import InputError
from foretape.data.panel import Panel
from foretape.data.reading import as_panel


class Run(Protocol):
    """A computation with state for a fixed list of symbols. However the bars are cut up in time, results are equal."""

    @property
    def pools_symbols(self) -> bool:
        """Whether a symbol's result depends on the others' bars, so that bars of one time must come together."""

    def skip(self, panel: Panel) -> None:
        """Take in bars whose results nobody wants."""

    def feed(self, panel: Panel) -> pd.DataFrame:
        """Take in the next bars, and return their rows of the batch table."""

    def add_events(self, events: Any) -> None:
        """Learn of more events. A run that uses none ignores them."""


@final
class Stream:
    """Bars in as they happen, and their rows of the batch table out."""

    def __init__(self, start: Callable[[Panel], Run], history: Any) -> None:
        """`start` makes a fresh run for the symbols, clock and columns of a panel."""
        self._history = as_panel(history)
        self._run = start(self._history)
        self._run.skip(self._history)

    def update(self, bars: pd.DataFrame, *, events: Any = None) -> pd.DataFrame:
        """The results for the next bar of every symbol."""
        if events is not None:
            self._run.add_events(events)
        panel = as_panel(bars)
        if panel.symbols != self._history.symbols:
            raise InputError("An update needs one bar for each symbol of the history.")
        return self._run.feed(Panel(panel.symbols, panel.offsets, panel.time, self._history.clock, panel.columns))
