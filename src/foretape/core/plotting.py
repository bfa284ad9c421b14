"""Gives results their `.plot()`. The drawing lives in `report`, and is found by name when it is first asked for."""

from functools import partial
from typing import Any

from foretape.core.registry import public_object


class Plottable:
    """A result that draws itself, and shows as a summary in a notebook."""

    def plot(self, **options: Any) -> Any:
        """A Plotly figure of this result."""
        return public_object("plot")(self, **options)

    def _repr_html_(self) -> str:
        return str(public_object("to_html")(self))


def with_plot[Table](table: Table, bars: Any) -> Table:
    """Make this one frame's `.plot()` draw it over its bars. It stays a plain DataFrame, as do those made from it."""
    # A shallow copy, since a reference cycle would keep a large table in memory until the next collection.
    object.__setattr__(table, "plot", partial(_plot, table.copy(deep=False), bars))  # type: ignore[attr-defined]
    return table


def _plot(table: Any, bars: Any, **options: Any) -> Any:
    return public_object("plot")(table, bars, **options)
