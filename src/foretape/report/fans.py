"""Forecasts: the fan after the last bars, and one-step forecasts beside what came."""

from collections.abc import Callable, Iterable
from functools import cache, partial

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.panel import Panel
from foretape.inputs.transform import series_of
from foretape.report.digits import count, digits_apart, numbers, quantile_names, time_text
from foretape.report.figures import AMBER, BLUE, INK, Trace, band, figure, line, share_axis, value_axis
from foretape.report.parts import Block, Chart, Figure, Row, SymbolPicker, Text, by_symbol
from foretape.report.prices import rows_of
from foretape.report.thinning import BarAxis

LEAST_HISTORY, ZOOM_BARS = 20, 40
SHARES = ("return", "range")  # targets that read best in percent


def middle_of(names: list[str]) -> str:
    return min(names, key=lambda name: abs(float(name[1:]) - 50))


def amounts(target: str, values: Array) -> list[str]:
    """A target's values as they are spoken of."""
    if target in SHARES:
        return [f"{text}%" for text in numbers(100 * values, digits_apart(values, 2))]
    price_digits = 5 if np.abs(values).max() >= 100 else 4 if np.abs(values).max() >= 10 else 3
    return numbers(values, digits_apart(values, price_digits if target == "price" else 3))


def fans(table: pd.DataFrame, panel: Panel | None) -> SymbolPicker:
    """Each target's fan, from a table with one origin for each symbol."""
    mine, names = by_symbol(table), quantile_names(table)
    history = _histories(panel)
    span = f"from the {names[0][1:]}% to the {names[-1][1:]}% quantile"

    def blocks(symbol: str) -> list[Block]:
        if (rows := mine(symbol)).empty:
            return [Text(f"{symbol} has too few recent values for a forecast.", "absent")]
        charts = []
        for target, part in rows.groupby("target", sort=False):
            draw = partial(_fan, part, names, target, partial(history, symbol, target))
            charts.append(Chart(f"{symbol}: {target}", draw, _fan_end(part, names, target)))
        ahead = count(int(rows["step"].max()), "bar")
        return [Row(charts), Text(f"The next {ahead}. The fan runs {span}." if len(names) > 1 else ahead, "quiet")]

    return SymbolPicker(blocks)


def next_bar_rows(blocks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The first model's latest one-step forecasts whose outcome is known, from the blocks of a backtest's table."""
    parts, first = [], None
    for block in blocks:
        if "model" in block:
            first = first or block["model"].iloc[0]
            block = block[block["model"] == first]
        known = block[(block["step"] == 1) & block["truth"].notna()]
        parts.append(known.groupby(["symbol", "target"], sort=False).tail(ZOOM_BARS))
    return pd.concat(parts).groupby(["symbol", "target"], sort=False).tail(ZOOM_BARS)


def zooms(rows: Callable[[], pd.DataFrame]) -> SymbolPicker:
    """The lagged-copy check by eye: a copy is the outcome's own line, one bar to the right."""
    mine = cache(lambda: by_symbol(rows()))

    def blocks(symbol: str) -> list[Block]:
        parts = mine()(symbol).groupby("target", sort=False)
        charts = [Chart(f"{symbol}: {target}, one bar ahead", partial(_zoom, part, target)) for target, part in parts]
        return [Row(charts)] if charts else [Text(f"{symbol} has no tested forecast.", "absent")]

    return SymbolPicker(blocks)


def _fan_end(rows: pd.DataFrame, names: list[str], target: str) -> str:
    """The last step's figures, for a reader who cannot hover."""
    low, high = amounts(target, np.array([rows[names[at]].to_numpy()[-1] for at in (0, -1)]))
    return f"{time_text(rows['time'].iloc[-1])}: {low} to {high}" if len(names) > 1 and "effect" not in rows else ""


def _histories(panel: Panel | None) -> Callable[[str, str], pd.Series]:
    @cache
    def whole(target: str) -> Array | None:
        try:
            return None if panel is None or target == "return" else series_of(target, panel)
        except InputError:  # a table that is drawn over other bars than it came from
            return None

    def history(symbol: str, target: str) -> pd.Series:
        if panel is None or symbol not in panel.symbols or (values := whole(target)) is None:
            return pd.Series()
        rows = rows_of(panel, symbol)
        return pd.Series(values[rows], panel.clock.stamps(panel.time[rows]), copy=False)

    return history


def _fan(rows: pd.DataFrame, names: list[str], target: str, history: Callable[[], pd.Series]) -> Figure:
    past, times = history(), pd.Index(rows["time"])
    if len(past):
        past = past.iloc[: past.index.searchsorted(rows["origin"].iloc[0], "right")]
        past = past.iloc[-max(LEAST_HISTORY, 3 * len(rows)) :]
    axis = BarAxis(past.index.append(times) if len(past) else times, len(past) + len(rows))
    lead = past.to_numpy(np.float64)[-1:]  # the fan opens from the last value
    x = axis.labels[len(past) - len(lead) :]

    def ahead(name: str) -> Array:
        return np.concatenate([lead, rows[name].to_numpy()])

    traces: list[Trace] = [line(axis.labels[: len(past)], past, target, INK, 1.4, connectgaps=True, showlegend=False)]
    is_what_if, pairs = f"with_{names[0]}" in rows, list(zip(names[: len(names) // 2], names[::-1], strict=False))
    for position, (low, high) in enumerate(pairs[:1] if is_what_if else pairs[:: -(-len(pairs) // 4) or 1]):
        edges = band(x, ahead(low), ahead(high), (f"{low[1:]}%", f"{high[1:]}%"), BLUE, 0.14)
        traces += [edge | {"hoverinfo": "skip"} for edge in edges] if position else edges
    middle = middle_of(names)
    name = "without" if is_what_if else "median" if middle == "q50" else f"{middle[1:]}%"
    traces.append(line(x, ahead(middle), name, BLUE))
    if is_what_if:
        lowest, highest = ahead(f"with_{names[0]}"), ahead(f"with_{names[-1]}")
        traces += band(x, lowest, highest, (f"{names[0][1:]}%, with", f"{names[-1][1:]}%, with"), AMBER, 0.14)
        traces.append(line(x, ahead(f"with_{middle}"), "with the event", AMBER, dash="dash"))
    ticks = list(dict.fromkeys([axis.labels[0], x[0] if len(past) else x[-1]]))
    return figure(traces, axis.layout(tickvals=ticks), _axis(target, ahead(names[-1])), showlegend=is_what_if)


def _zoom(rows: pd.DataFrame, target: str) -> Figure:
    axis, names = BarAxis(rows["time"]), quantile_names(rows)
    traces = band(axis.labels, rows[names[0]], rows[names[-1]], (f"{names[0][1:]}%", f"{names[-1][1:]}%"), BLUE, 0.12)
    traces.append(line(axis.labels, rows["truth"], "outcome", INK, 1.4))
    traces.append(line(axis.labels, rows[middle_of(names)], "forecast", BLUE, dash="dot"))
    return figure(traces, axis.layout(nticks=4), _axis(target, rows["truth"].to_numpy()))


def _axis(target: str, values: Array) -> dict[str, object]:
    return share_axis(tickformat=".3~%", hoverformat=".3~p") if target in SHARES else value_axis(values)
