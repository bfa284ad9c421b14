"""A figure as Plotly takes it outside the page, where nothing can thin it again at each zoom."""

from collections import Counter

import numpy as np

from foretape.core.arrays import Array
from foretape.report.digits import time_texts
from foretape.report.figures import literal
from foretape.report.thinning import Slots
from foretape.report.time_figure import BarValues, Figure, Spans, TimeFigure, Trace

MOST_SLOTS = 10_000
HOVER_WIDTH = 44


def plotly_figure(figure: Figure | TimeFigure) -> Figure:
    """Past the limit, neighbouring bars are merged, and each point is named after its first and last bar."""
    if not isinstance(figure, TimeFigure):
        return figure
    slots = Slots.even(len(figure.times), MOST_SLOTS)
    labels = _labels(figure, slots)
    traces = [_series(each, slots, labels) for each in figure.series if each.look]
    traces += [_spans(each, slots, labels) for each in figure.spans]
    x = {"type": "category", "categoryorder": "array", "categoryarray": labels, "nticks": 7}
    return {"data": traces, "layout": figure.layout | {"xaxis": figure.layout["xaxis"] | x}}


def _labels(figure: TimeFigure, slots: Slots) -> Array:
    """They all differ: the autumn clock change repeats an hour, and two bars of one name would share a place."""
    firsts, lasts = time_texts(figure.times[slots.first]), time_texts(figure.times[slots.last])
    seen: Counter[str] = Counter()
    labels = []
    for first, last in zip(firsts, lasts, strict=True):
        label = first if first == last else f"{first} to {last}"
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return np.array(labels, dtype=object)


def _series(series: BarValues, slots: Slots, labels: Array) -> Trace:
    look, values = dict(series.look or {}), slots.merged(series.values)
    if "y" in values or look["type"] == "candlestick":
        return look | {"x": labels, **values}
    if look["type"] == "bar":
        return look | {"x": labels, "y": values["high"]}
    return look | {"x": labels.repeat(2), "y": np.column_stack([values["low"], values["high"]]).ravel()}


def _spans(spans: Spans, slots: Slots, labels: Array) -> Trace:
    first, last = slots.of(spans.first), slots.of(spans.last)
    if spans.look["type"] == "bar":
        return spans.look | {"x": labels[first], "y": spans.y, "offset": -0.5, "width": last - first + 1}
    hover = {"text": [literal(text, HOVER_WIDTH) for text in spans.texts], "hovertemplate": "%{text}<extra></extra>"}
    return spans.look | {"x": labels[first], "y": spans.y} | hover
