"""A figure over time. It holds every bar, and its axis counts them, so that nights and weekends leave no hole."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, final

import pandas as pd

from foretape.core.arrays import Array

type Trace = dict[str, Any]  # one of Plotly's
type Figure = dict[str, Any]  # Plotly's `data` and `layout`


class BarValues(NamedTuple):
    """A value for each bar: `y`, or a candle's `open`, `high`, `low` and `close`."""

    label: str
    values: Mapping[str, Array]
    look: Trace | None = None  # a trace without its data; with none, the series shows only under the pointer
    is_share: bool = False
    since: int = 0  # earlier values only lead the line in, and are not read out


class Spans(NamedTuple):
    """Marks on single bars, or strips over runs of bars. `first` and `last` are positions, in rising order."""

    label: str
    first: Array
    last: Array
    y: Array
    texts: Sequence[str]
    look: Trace


@final
@dataclass(frozen=True, eq=False)
class TimeFigure:
    times: pd.Index
    series: Sequence[BarValues]
    layout: dict[str, Any]
    spans: Sequence[Spans] = ()

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return len(self.times) * sum(len(each.values) for each in self.series)
