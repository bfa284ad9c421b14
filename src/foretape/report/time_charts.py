"""Lines over time. The page zooms them, links them and thins them for drawing, so give them every bar."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.report.figures import figure, floats, line_look, styled, value_axis
from foretape.report.time_figure import BarValues, Spans, TimeFigure


def over_time(times: Any, columns: Mapping[str, Any], y: dict[str, Any] | None = None, **layout: Any) -> TimeFigure:
    """A line for each column. On a `share_axis`, the values are read out in percent."""
    y = y or value_axis(next(iter(columns.values())))
    series = [
        BarValues(name, {"y": floats(values)}, line_look(name, width=1.4, **styled(at)), is_share(y))
        for at, (name, values) in enumerate(columns.items())
    ]
    return time_figure(times, series, y, (), showlegend=len(series) > 1, **layout)


def time_figure(
    times: Any, series: Sequence[BarValues], y: dict[str, Any], spans: Sequence[Spans] = (), **layout: Any
) -> TimeFigure:
    x = {"rangeslider": {"visible": False}, "anchor": "free", "position": 0}
    return TimeFigure(pd.Index(times), series, figure([], x, y, **layout)["layout"], spans)


def is_share(axis: dict[str, Any]) -> bool:
    return str(axis.get("tickformat")).endswith("%")


def spread_over(times: pd.Index, rows: pd.DataFrame, column: str) -> Array:
    """A column's values at their places among `times`, so that its chart lines up with that of the bars."""
    values, places = np.full(len(times), np.nan), positions_in(times, rows["time"])
    values[places[places >= 0]] = rows[column].to_numpy(np.float64, na_value=np.nan)[places >= 0]
    return values


def positions_in(times: pd.Index, wanted: Any) -> Array:
    """Each wanted time's position; -1 for one that is not there."""
    wanted = pd.Index(wanted)
    if not len(wanted) or not len(times):
        return np.full(len(wanted), -1)
    places = times.searchsorted(wanted).clip(max=len(times) - 1)
    return np.where(times[places] == wanted, places, -1)
