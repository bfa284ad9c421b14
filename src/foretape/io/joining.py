"""`join`: bars and other series from any source, as one table."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from foretape.data.joins import Join
from foretape.io.reading import as_panel, bars_table


def join(
    bars: Any,
    others: Mapping[str, Any],
    *,
    closes: Mapping[str, str] | None = None,
    stamps: Mapping[str, str] | None = None,
    max_age: str | None = None,
) -> pd.DataFrame:
    """The bars, with columns such as `oil.close` from each of `others`.

    A value comes one bar late, as it may have been set after the bars' own close, unless `closes` gives both closing
    times: `{"oil": "14:30", "bars": "16:00"}`. A stamp that could mark its bar's start or its end is taken as the
    start, unless `stamps` says otherwise of a series or one column: `{"oil": "end"}`, `{"fred.claims": "end"}`.
    A value older than `max_age` (a week, or three of its bars) is missing.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        others: The series to join, by name.
        closes: The closing time of each series, and of the `bars`.
        stamps: Whether a series' times mark the `start` or the `end` of its bars.
        max_age: How long a value is carried forward, such as `"3d"`.

    Example:
        >>> "oil.close" in ft.join(bars, {"oil": ft.simulate_market(seed=1)})
        True
    """
    panel, sources = as_panel(bars), {name: as_panel(other) for name, other in others.items()}
    return bars_table(Join(panel, sources, closes or {}, stamps or {}, max_age)(panel))
