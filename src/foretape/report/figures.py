"""The charts' common look. Figures are plain dicts, since Plotly's checked classes take 20 ms for each."""

import html
import textwrap
from typing import Any

import numpy as np

from foretape.core.arrays import Array
from foretape.report.time_figure import Figure as Figure
from foretape.report.time_figure import Trace as Trace

INK, GREY, PAPER = "33,39,48", "112,120,132", "255,255,254"
BLUE, UP, DOWN, AMBER, VIOLET = "38,98,196", "14,134,116", "200,68,58", "184,112,0", "126,84,190"
# The page swaps these in its dark theme.
DARK = {
    INK: "226,230,236",
    GREY: "148,156,168",
    PAPER: "28,32,39",
    BLUE: "112,166,255",
    UP: "62,196,170",
    DOWN: "246,122,110",
    AMBER: "242,178,66",
    VIOLET: "180,148,240",
}
SERIES = (BLUE, AMBER, UP, VIOLET, DOWN, GREY)
DASHES = ("solid", "dash", "dot", "dashdot")


def colour(rgb: str, opacity: float = 1) -> str:
    return f"rgba({rgb},{opacity:g})"


FONT = "-apple-system, Segoe UI, Roboto, Helvetica Neue, Arial, Liberation Sans, sans-serif"
_AXIS = {"automargin": True, "ticklabelstandoff": 4, "zeroline": False, "title": {"font": {"size": 12}, "standoff": 6}}
_SPIKE = {"spikecolor": colour(GREY, 0.5), "spikethickness": -2}
TEMPLATE = {
    "layout": {
        "font": {"family": FONT, "color": colour(GREY)},
        "paper_bgcolor": colour(PAPER),
        "plot_bgcolor": colour(PAPER),
        "xaxis": _AXIS
        | _SPIKE
        | {"showgrid": False, "showline": True, "linecolor": colour(GREY, 0.35), "tickangle": 0},
        "yaxis": _AXIS | {"gridcolor": colour(GREY, 0.14), "zerolinecolor": colour(GREY, 0.6)},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "bgcolor": colour(PAPER, 0)},
        "hoverlabel": {
            "bgcolor": colour(PAPER),
            "bordercolor": colour(GREY, 0.5),
            "font": {"color": colour(INK)},
            "namelength": 40,
        },
        "hovermode": "x unified",
    }
}


def literal(text: Any, width: int = 0) -> str:
    """Users' text for Plotly, which would read tags in it. It must never go into a `hovertemplate`."""
    lines = textwrap.wrap(str(text), width) if width else [str(text)]
    return "<br>".join(html.escape(line, quote=False) for line in lines)


def figure(traces: list[Trace], x: dict[str, Any], y: dict[str, Any], **layout: Any) -> Figure:
    # Margins that mostly suffice, since Plotly draws a chart again when it has to widen one.
    margin = {"l": 56, "r": 14, "t": 32 if layout.get("showlegend", True) else 8, "b": 48 if "title" in x else 28}
    return {"data": traces, "layout": {"xaxis": x, "yaxis": y, "margin": margin, **layout}}


def line(x: Any, y: Any, name: str, rgb: str, width: float = 1.8, dash: str = "solid", **more: Any) -> Trace:
    return line_look(name, rgb, width, dash, **more) | {"x": x, "y": floats(y)}


def line_look(name: str, rgb: str, width: float = 1.8, dash: str = "solid", **more: Any) -> Trace:
    style = {"color": colour(rgb), "width": width, "dash": dash}
    return {"type": "scatter", "mode": "lines", "name": literal(name), "line": style, **more}


def styled(position: int) -> dict[str, Any]:
    """The look of the nth line, which differs from its neighbours in more than colour."""
    return {"rgb": SERIES[position % len(SERIES)], "dash": DASHES[position % len(DASHES)]}


def marks(x: Any, y: Any, name: str, rgb: str, symbol: str = "circle", size: float = 7, **more: Any) -> Trace:
    return marks_look(name, rgb, symbol, size) | {"x": x, "y": floats(y)} | more


def marks_look(name: str, rgb: str, symbol: str, size: float = 7, **more: Any) -> Trace:
    outline = {"color": colour(rgb), "width": 1.5}
    marker = {"color": colour(rgb), "symbol": symbol, "size": size, "line": outline, **more}
    return {"type": "scatter", "mode": "markers", "name": literal(name), "marker": marker, "cliponaxis": False}


def band(x: Any, low: Any, high: Any, names: tuple[str, str], rgb: str, opacity: float = 0.16) -> list[Trace]:
    """Two unseen lines, and the area between them."""
    lower, upper = band_looks(names, rgb, opacity)
    return [lower | {"x": x, "y": floats(low)}, upper | {"x": x, "y": floats(high)}]


def band_looks(names: tuple[str, str], rgb: str, opacity: float) -> tuple[Trace, Trace]:
    fill = {"fill": "tonexty", "fillcolor": colour(rgb, opacity)}
    return line_look(names[0], rgb, 0, showlegend=False), line_look(names[1], rgb, 0, showlegend=False) | fill


def error_bars(values: Any, low: Any, high: Any, rgb: str) -> dict[str, Any]:
    below, above = floats(values) - floats(low), floats(high) - floats(values)
    return {"array": above, "arrayminus": below, "color": colour(rgb, 0.7), "thickness": 1.2, "width": 0}


def value_axis(values: Any, **more: Any) -> dict[str, Any]:
    """An axis whose hover text has enough digits at any price level."""
    values = floats(values)
    top = np.abs(values[np.isfinite(values)]).max(initial=0)
    if top and top < 1e-4:
        return {"exponentformat": "e", "hoverformat": ".4~e", **more}
    return {"hoverformat": ",.7~r" if top >= 1e4 else ",.6~r", **more}


def share_axis(**more: Any) -> dict[str, Any]:
    return {"tickformat": ".2~%", "hoverformat": ".2%", **more}


def floats(values: Any) -> Array:
    values = np.asarray(values, np.float64)
    return np.where(np.isfinite(values), values, np.nan)
