"""The chart of a symbol's bars: candles and volume, or one series as a line, with marks and trend strips."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.inputs.transform import series_of
from foretape.report.curves import rule
from foretape.report.figures import (
    AMBER,
    DOWN,
    GREY,
    INK,
    PAPER,
    UP,
    VIOLET,
    colour,
    floats,
    line_look,
    marks_look,
    value_axis,
)
from foretape.report.parts import Block, Chart, Text, by_symbol
from foretape.report.subject import Subject
from foretape.report.time_charts import positions_in, time_figure
from foretape.report.time_figure import BarValues, Spans, TimeFigure

CANDLE = ("open", "high", "low", "close")
MARKET = "(market)"  # stands in a table for all the symbols


class Mark(NamedTuple):
    rgb: str
    shape: str
    is_above: bool
    key: str


# Plotly moves a mark off its point only along its own direction, so those above the bars are turned over.
MARKS = {
    "anomaly": Mark(AMBER, "diamond", True, "◆ an anomaly"),
    "event": Mark(VIOLET, "circle-open", False, "○ an event"),
    "fault": Mark(DOWN, "x-thin", True, "× a fault"),
    "call up": Mark(UP, "triangle-up", False, "▲ a call up"),
    "call down": Mark(DOWN, "triangle-up-open", True, "▽ a call down"),
}
MARK_GAP = 9  # pixels
DIRECTIONS = {"up": (UP, 1), "down": (DOWN, -1)}
LEAST_LOG_RATIO = 4
VOLUME_HEIGHT, STRIP_HEIGHT, MOST_STRIPS_HEIGHT, GAP = 0.14, 0.06, 0.3, 0.03  # shares of the chart


class Strips(NamedTuple):
    """Trends, as `symbol, window, label, start, end, text`. Each of the `windows` gets a strip, even an empty one."""

    rows: pd.DataFrame
    windows: Sequence[int]
    caption: str


@final
@dataclass(frozen=True, eq=False)
class Prices:
    """Each symbol's chart of `target`. `marks` has keys from MARKS, and tables of `symbol, time, text`."""

    subject: Subject
    target: str = "price"
    marks: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    strips: Strips | None = None
    levels: Sequence[float] = ()  # dotted lines
    zoom: str = Chart.zoom

    def charts(self, symbol: str) -> list[Block]:
        """The chart, unless the result came without its bars."""
        if not self.subject.panel.columns:
            return []
        if not np.isfinite(self._values[self.subject.rows(symbol)]).any():
            return [Text(f"{symbol} has no value of {self.subject.name(self.target)} to draw.", "absent")]
        name = self.subject.name(self.target, quoted=True)
        is_quoted = self.target == "price" and self.subject.is_adjusted
        keys = [MARKS[kind].key for kind, rows in self.marks.items() if len(rows)]
        sentences = [
            f"Marks: {', '.join(keys)}." * bool(keys),
            "Hollow candles rose, and filled ones fell." * self._has_candles,
            "Prices are as they were quoted; the analysis reads the adjusted close." * is_quoted,
            self.strips.caption if self.strips else "",
        ]
        caption = " ".join(filter(None, sentences))
        return [Chart(f"{symbol}: {name}", partial(self._draw, symbol), caption, tall=True, zoom=self.zoom)]

    @property
    def _has_candles(self) -> bool:
        return self.target == "price" and set(CANDLE) <= set(self.subject.panel.columns)

    @cached_property
    def _values(self) -> Array:
        columns = self.subject.panel.columns
        if self.target != "price":
            return series_of(self.target, self.subject.panel)
        return next(columns[name] for name in ("close", "adj_close", *columns) if name in columns)

    @cached_property
    def _marks_of(self) -> dict[str, Callable[[str], pd.DataFrame]]:
        return {kind: by_symbol(rows) for kind, rows in self.marks.items()}

    @cached_property
    def _strips_of(self) -> Callable[[str], pd.DataFrame]:
        return by_symbol(self.strips.rows if self.strips else None)

    def _draw(self, symbol: str) -> TimeFigure:
        rows, times = self.subject.rows(symbol), self.subject.times(symbol)
        columns = {name: values[rows] for name, values in self.subject.panel.columns.items()}
        close = floats(self._values[rows])
        series, low, high = self._series(columns, close)
        spans = []
        for kind, mine in self._marks_of.items():
            edge = high if MARKS[kind].is_above else low
            spans += _marks(kind, pd.concat([mine(symbol), mine(MARKET)]), times, edge)
        layout: dict[str, Any] = {"shapes": [shape for level in self.levels for shape in rule(level, "y")]}
        floor = 0.0
        if self.target == "price" and "volume" in columns and (columns["volume"] > 0).any():
            marker = {"color": colour(GREY, 0.5), "line": {"width": 0}}
            look = {"type": "bar", "name": "volume", "yaxis": "y2", "marker": marker}
            series.append(BarValues("volume", {"y": columns["volume"]}, look))
            layout["yaxis2"] = value_axis(columns["volume"], domain=[0, VOLUME_HEIGHT], nticks=3, showgrid=False)
            floor = VOLUME_HEIGHT + GAP
        if self.strips and (windows := sorted(self.strips.windows, reverse=True)):
            height = min(STRIP_HEIGHT * len(windows), MOST_STRIPS_HEIGHT)
            spans += _strips(self._strips_of(symbol), windows, times)
            layout["yaxis3"] = _strip_axis(windows, [floor, floor + height])
            floor += height + GAP
        is_log = not self.levels and 0 < LEAST_LOG_RATIO * np.fmin.reduce(low) < np.fmax.reduce(high)
        y = value_axis(close, domain=[floor, 1], **({"type": "log", "minorloglabels": "complete"} if is_log else {}))
        return time_figure(times, series, y, spans, showlegend=False, hoversubplots="axis", barmode="overlay", **layout)

    def _series(self, columns: dict[str, Array], close: Array) -> tuple[list[BarValues], Array, Array]:
        """With each bar's lowest and highest point."""
        if self._has_candles and np.isfinite(columns["open"]).any():
            low, high = np.fmin(columns["low"], close), np.fmax(columns["high"], close)
            series = [BarValues("", {name: columns[name] for name in CANDLE}, _candle_look())]
        else:
            name = self.subject.name(self.target, quoted=True)
            low, high = close, close
            series = [BarValues(name, {"y": close}, line_look(name, INK, 1.2, connectgaps=True))]
        if self.target == "price" and self.subject.is_adjusted:
            series.append(BarValues("adjusted close", {"y": columns["adj_close"]}))
        return series, low, high


def marked(table: pd.DataFrame, text: str, time: str = "time") -> pd.DataFrame:
    """A table's rows as marks."""
    return pd.DataFrame({"symbol": table["symbol"], "time": table[time], "text": table[text]})


def _candle_look() -> dict[str, Any]:
    return {
        "type": "candlestick",
        "name": "",
        "increasing": {"line": {"color": colour(UP), "width": 1}, "fillcolor": colour(PAPER)},
        "decreasing": {"line": {"color": colour(DOWN), "width": 1}, "fillcolor": colour(DOWN)},
    }


def _marks(kind: str, rows: pd.DataFrame, times: pd.Index, edge: Array) -> list[Spans]:
    places = positions_in(times, rows["time"])
    order = np.argsort(places, kind="stable")[np.count_nonzero(places < 0) :]
    if not len(order):
        return []
    rgb, shape, is_above, _ = MARKS[kind]
    look = marks_look(kind, rgb, shape, 6, standoff=MARK_GAP, angle=180 * is_above)
    y = pd.Series(edge).ffill().bfill().to_numpy()[places[order]]  # a blank bar can have a mark too
    return [Spans(kind, places[order], places[order], y, rows["text"].to_numpy()[order].tolist(), look)]


def _strips(rows: pd.DataFrame, windows: list[int], times: pd.Index) -> list[Spans]:
    """Up and down differ in place as well as colour. Empty ones stay, since Plotly draws no axis with no trace."""
    first, last = positions_in(times, rows["start"]), positions_in(times, rows["end"])
    found = []
    for label, (rgb, sign) in DIRECTIONS.items():
        marker = {"color": colour(rgb, 0.85), "line": {"width": 0}}
        look = {"type": "bar", "name": f"trend {label}", "yaxis": "y3", "hoverinfo": "skip", "marker": marker}
        for strip, window in enumerate(windows):
            its = np.flatnonzero((rows["label"] == label) & (rows["window"] == window) & (first >= 0) & (last >= 0))
            its = its[np.argsort(first[its], kind="stable")]
            texts, y = rows["text"].to_numpy()[its].tolist(), np.full(len(its), 0.45 * sign)
            found.append(Spans(f"trend {window}", first[its], last[its], y, texts, look | {"base": strip}))
    return found


def _strip_axis(windows: list[int], domain: list[float]) -> dict[str, Any]:
    ticks = {"tickvals": list(range(len(windows))), "ticktext": [f"trend {window}" for window in windows]}
    return {"domain": domain, "range": [-0.5, len(windows) - 0.5], "tickfont": {"size": 10}, **ticks}
