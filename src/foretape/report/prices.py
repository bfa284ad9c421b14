"""The price chart: candles and volume, with trend bands and marks."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.report.digits import time_texts
from foretape.report.figures import (
    AMBER,
    DOWN,
    GREY,
    INK,
    PAPER,
    UP,
    VIOLET,
    Trace,
    colour,
    figure,
    line,
    literal,
    marks,
    value_axis,
)
from foretape.report.parts import Block, Chart, Figure, Tabs
from foretape.report.thinning import BarAxis

VIEWS = (120, 500)  # recent bars that get a chart of their own
PHONE_VIEW = 40  # few enough candles to tell hollow from filled on a phone
MOST_CANDLES, MOST_CANDLES_IN_ALL, FEWEST_CANDLES = 1000, 40_000, 120
MOST_HOVER_LINES = 3
MARKS = {
    "anomaly": (AMBER, "diamond", "above"),
    "event": (VIOLET, "circle-open", "below"),
    "fault": (DOWN, "x-thin", "above"),
    "call up": (UP, "triangle-up", "below"),
    "call down": (DOWN, "triangle-down-open", "above"),
}
DIRECTIONS = {"up": (UP, "▲", 1), "down": (DOWN, "▼", -1)}


class Marks(NamedTuple):
    times: Any
    texts: Any


@final
@dataclass(frozen=True, eq=False)
class Prices:
    """One symbol's chart. `marks` has keys from MARKS; `trend` is the symbol's rows of the trend table."""

    panel: Panel
    symbol: str
    marks: Mapping[str, Marks] = field(default_factory=dict)
    trend: pd.DataFrame | None = None

    def block(self, *, whole_first: bool = False) -> Block:
        """The recent bars one by one, and all of them thinned."""
        rows = rows_of(self.panel, self.symbol)
        length, symbols = rows.stop - rows.start, len(self.panel.symbols)
        most = min(max(MOST_CANDLES_IN_ALL // symbols, FEWEST_CANDLES), MOST_CANDLES)
        has_phone_view = self._has_candles and not whole_first and length > 1.3 * PHONE_VIEW and most > FEWEST_CANDLES
        spans = {f"Last {n}": n for n in (*[PHONE_VIEW] * has_phone_view, *VIEWS) if 1.3 * n < length and n <= most}
        whole = {f"All {length:,} bars": length}
        views = {}
        for name, span in (whole | spans if whole_first else spans | whole).items():
            part = slice(rows.stop - span, rows.stop)
            axis = BarAxis(self.panel.clock.stamps(self.panel.time[part]), most)
            views[name] = [Chart(self.symbol, partial(self._draw, part, axis), self._caption(axis), tall=True)]
        return Tabs(dict(views), int(has_phone_view))

    @property
    def _has_candles(self) -> bool:
        return {"open", "high", "low", "close"} <= set(self.panel.columns)

    @property
    def _has_trend(self) -> bool:
        return self.trend is not None and len(self.trend) > 0

    def _caption(self, axis: BarAxis) -> str:
        candles = "Hollow candles rose, and filled ones fell." * self._has_candles
        bands = "Each strip shows the trend over that many bars, as called at the time: up above its line, down below."
        return " ".join(filter(None, [candles, bands * self._has_trend, axis.caption]))

    def _draw(self, rows: slice, axis: BarAxis) -> Figure:
        columns = {name: values[rows] for name, values in self.panel.columns.items()}
        close = next((columns[name] for name in ("close", "adj_close") if name in columns), None)
        close = next(iter(columns.values())) if close is None else close
        if self._has_candles and np.isfinite(columns["open"]).any():
            high, low = axis.highest(np.fmax(columns["high"], close)), axis.lowest(np.fmin(columns["low"], close))
            traces = [_candles(axis, axis.first(columns["open"]), high, low, axis.last(close))]
        else:
            high, low = axis.highest(close), axis.lowest(close)
            traces = [line(*axis.points(close), "close", INK, 1.4, showlegend=False, connectgaps=True)]
        bottom, top = np.fmin.reduce(low), np.fmax.reduce(high)
        is_log = bool(0 < 5 * bottom < top)
        for kind, found in self.marks.items():
            traces += _marks(kind, found, axis, high if MARKS[kind][2] == "above" else low, top, bottom, is_log)
        floor, layout = 0.0, {}
        if "volume" in columns and (columns["volume"] > 0).any():
            bars = {"type": "bar", "x": axis.labels, "y": axis.highest(columns["volume"]), "name": "volume"}
            marker = {"color": colour(GREY, 0.5), "line": {"width": 0}}
            traces.append(bars | {"yaxis": "y2", "showlegend": False, "marker": marker})
            layout["yaxis2"] = value_axis(bars["y"], domain=[0, 0.14], nticks=3, showgrid=False, fixedrange=True)
            floor = 0.17
        if self.trend is not None and self._has_trend:
            windows = sorted(self.trend["window"].unique().tolist(), reverse=True)
            traces += _bands(self.trend, windows, axis)
            height, ticks = min(0.06 * len(windows), 0.3), list(range(len(windows)))
            layout["yaxis3"] = {"domain": [floor, floor + height], "range": [-0.5, len(windows) - 0.5]}
            layout["yaxis3"] |= {
                "tickfont": {"size": 10},
                "tickvals": ticks,
                "ticktext": [f"trend {each}" for each in windows],
                "fixedrange": True,
            }
            floor += height + 0.02
        x = axis.layout(rangeslider={"visible": False}, anchor="free", position=0, range=[-1, len(axis.labels)])
        y = value_axis(close, domain=[floor, 1], **({"type": "log", "minorloglabels": "complete"} if is_log else {}))
        stacked = {
            "hoversubplots": "axis",
            "hoverdistance": 5,
            "barmode": "overlay",
            "bargap": 0.25 * (len(axis.labels) < 200),
        }
        return figure(traces, x, y, showlegend=True, **stacked, **layout)


def rows_of(panel: Panel, symbol: str) -> slice:
    at = panel.symbols.index(symbol)
    return slice(int(panel.offsets[at]), int(panel.offsets[at + 1]))


def _candles(axis: BarAxis, opening: Array, high: Array, low: Array, close: Array) -> Trace:
    return {
        "type": "candlestick",
        "name": "",
        "showlegend": False,
        **{"x": axis.labels, "open": np.where(np.isnan(opening), close, opening), "high": high, "low": low},
        "close": close,
        "increasing": {"line": {"color": colour(UP), "width": 1}, "fillcolor": colour(PAPER)},
        "decreasing": {"line": {"color": colour(DOWN), "width": 1}, "fillcolor": colour(DOWN)},
    }


def _marks(kind: str, found: Marks, axis: BarAxis, edge: Array, top: float, bottom: float, is_log: bool) -> list[Trace]:
    """One mark for each slot, just clear of its candle. Its hover text has the first few reasons."""
    slots = axis.slots_of(found.times)
    if not len(inside := np.flatnonzero(slots >= 0)):
        return []
    inside = inside[np.argsort(slots[inside], kind="stable")]
    used, firsts, counts = np.unique(slots[inside], return_index=True, return_counts=True)
    texts, times = np.asarray(found.texts, dtype=object), pd.Index(found.times)
    dates = np.array(time_texts(times[inside])) if axis.merged > 1 else None
    hovers = []
    for first, total in zip(firsts.tolist(), counts.tolist(), strict=True):
        shown = range(first, first + min(total, MOST_HOVER_LINES))
        lines = [
            literal(texts[inside[at]] if dates is None else f"{dates[at]}: {texts[inside[at]]}", 44) for at in shown
        ]
        hovers.append("<br>".join(lines + [f"and {total - len(shown):,} more"] * (total > len(shown))))
    rgb, shape, side = MARKS[kind]
    gap, at = 0.04 if side == "above" else -0.04, np.where(np.isnan(edge[used]), bottom, edge[used])
    y = at * (top / bottom) ** gap if is_log else at + gap * (top - bottom)
    size = 7 if len(used) < 60 else 4
    return [marks(axis.labels[used], y, kind, rgb, shape, size, text=hovers, hovertemplate="%{text}<extra></extra>")]


def _bands(trend: pd.DataFrame, windows: list[Any], axis: BarAxis) -> list[Trace]:
    """Up and down differ in place as well as colour. A merged slot's height is the share of its bars in the trend."""
    slots, window, traces = axis.slots_of(trend["time"]), trend["window"].to_numpy(), []
    for label, (rgb, arrow, sign) in DIRECTIONS.items():
        called = (trend["label"] == label).to_numpy() & (slots >= 0)
        shares = np.array([np.bincount(slots[called & (window == each)], None, len(axis.labels)) for each in windows])
        strip, slot = np.nonzero(shares)
        if len(slot):
            traces.append(
                {
                    "type": "bar",
                    "name": f"{arrow} trend {label}",
                    "x": axis.labels[slot],
                    "y": sign * 0.45 * shares[strip, slot] / axis.merged,
                    "base": strip.tolist(),
                    "width": 1,
                    "yaxis": "y3",
                    "marker": {"color": colour(rgb, 0.8), "line": {"width": 0}},
                    "hoverinfo": "skip",
                }
            )
    # Plotly draws no axis that has no trace.
    return traces or [{"type": "bar", "x": axis.labels[:1], "y": [0], "yaxis": "y3", "showlegend": False}]
