"""Forecasts as charts: the fan after the last bars, and one-step forecasts beside what came."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.forecast.aggregates import KINDS, VOLATILITY
from foretape.inputs.transform import series_of
from foretape.report.digits import digits_apart, numbers, quantile_names, time_text
from foretape.report.figures import AMBER, BLUE, INK, band_looks, floats, line_look, share_axis, value_axis
from foretape.report.parts import Block, Chart, Row, SymbolPicker, Text, by_symbol
from foretape.report.subject import Subject
from foretape.report.time_charts import time_figure
from foretape.report.time_figure import BarValues, TimeFigure, Trace

LEAST_HISTORY, ZOOM_BARS = 20, 40
MOST_BANDS = 4
# Targets that read best in percent.
SHARES = ("return", "lowest return", "highest return", "range", "annualised volatility")


def middle_of(names: list[str]) -> str:
    return min(names, key=lambda name: abs(float(name[1:]) - 50))


def amounts(target: str, values: Array) -> list[str]:
    """A target's values as they are spoken of."""
    if target in SHARES:
        return [f"{text}%" for text in numbers(100 * values, digits_apart(values, 2))]
    top = np.fmax.reduce(np.abs(values))
    price_digits = 5 if top >= 100 else 4 if top >= 10 else 3
    return numbers(values, digits_apart(values, price_digits if target == "price" else 3))


def with_aggregates_named(table: pd.DataFrame) -> pd.DataFrame:
    """An aggregate gets a name such as "total volume", so that it is never drawn or spoken of as its series."""
    if "aggregate" not in table:
        return table
    kinds, targets = table["aggregate"].fillna(""), table["target"]
    names = (kinds.map(KINDS) + " " + targets).where(targets != VOLATILITY, "annualised volatility")
    return table.assign(target=names.where(kinds != "", targets)).drop(columns="aggregate")


def fans(table: pd.DataFrame, subject: Subject) -> SymbolPicker:
    """Each target's fan, from a table of quoted forecasts with one origin for each symbol."""
    mine, names = by_symbol(table), quantile_names(table)
    history = _histories(subject)
    span = f" The fan runs from the {names[0][1:]}% to the {names[-1][1:]}% quantile." * (len(names) > 1)
    is_adjusted = subject.is_adjusted and bool((table["target"] == "price").any())
    span += " Prices are as quoted at the origin, and earlier ones are adjusted to match." * is_adjusted

    def blocks(symbol: str) -> list[Block]:
        if (rows := mine(symbol)).empty:
            return [Text(f"{symbol} has too few recent values for a forecast.", "absent")]
        charts = []
        for target, part in rows.groupby("target", sort=False):
            name = subject.name(target, quoted=True)
            draw = partial(_fan, part, target, name, partial(history, symbol, target))
            charts.append(Chart(f"{symbol}: {name}", draw, _fan_end(part, names, target), zoom=""))
        ahead = f"The {subject.span(int(rows['step'].max()))} after {time_text(rows['origin'].iloc[0])}."
        return [Row(charts), Text(ahead + span, "quiet")]

    return SymbolPicker(blocks)


def next_bar_rows(blocks: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """The first model's latest one-step forecasts whose outcome is known, from the blocks of a backtest's table."""
    parts, first = [], None
    for block in blocks:
        if "model" in block:
            first = first or block["model"].iloc[0]
            block = block[block["model"] == first]
        known = block[(block["step"] == 1) & block["truth"].notna()]
        parts.append(with_aggregates_named(known.groupby(["symbol", "target"], sort=False).tail(ZOOM_BARS)))
    return pd.concat(parts).groupby(["symbol", "target"], sort=False).tail(ZOOM_BARS)


def zooms(rows: Callable[[], pd.DataFrame], subject: Subject) -> SymbolPicker:
    """The lagged-copy check by eye: a copy is the outcome's own line, one bar to the right."""
    mine = cache(lambda: by_symbol(rows()))

    def blocks(symbol: str) -> list[Block]:
        charts = [
            Chart(f"{symbol}: {subject.name(target)}, {subject.span(1)} ahead", partial(_zoom, part, target), zoom="")
            for target, part in mine()(symbol).groupby("target", sort=False)
        ]
        return [Row(charts)] if charts else [Text(f"{symbol} has no tested forecast.", "absent")]

    return SymbolPicker(blocks)


def _fan_end(rows: pd.DataFrame, names: list[str], target: str) -> str:
    """The last step's figures, for a reader who cannot hover."""
    low, high = amounts(target, np.array([rows[names[at]].to_numpy()[-1] for at in (0, -1)]))
    return f"{time_text(rows['time'].iloc[-1])}: {low} to {high}" if len(names) > 1 and "effect" not in rows else ""


def _histories(subject: Subject) -> Callable[[str, str, Any], pd.Series]:
    @cache
    def whole(target: str) -> Array:
        with suppress(InputError):  # a table that is drawn over other bars than it came from
            if target != "return":
                return series_of(target, subject.panel)
        return np.full(len(subject.panel), np.nan)

    def history(symbol: str, target: str, origin: Any) -> pd.Series:
        factor = subject.quote_factors(symbol, [origin])[0] if target == "price" else 1
        past = pd.Series(factor * whole(target)[subject.rows(symbol)], subject.times(symbol))
        return past.iloc[: past.index.searchsorted(origin, "right") * bool(past.notna().any())]

    return history


def _fan(rows: pd.DataFrame, target: str, name: str, history: Callable[[Any], pd.Series]) -> TimeFigure:
    names, is_share = quantile_names(rows), target in SHARES
    past = history(rows["origin"].iloc[0]).iloc[-max(LEAST_HISTORY, 3 * len(rows)) :]
    before = floats(past)
    lead = np.append(np.full(max(len(past) - 1, 0), np.nan), before[-1:])  # the fan opens from the last value

    def ahead(column: str, look: Trace | None) -> BarValues:
        label = _label(column.removeprefix("with_")) + ", with the event" * column.startswith("with_")
        return BarValues(label, {"y": np.append(lead, floats(rows[column]))}, look, is_share, len(past))

    def band(low: str, high: str, rgb: str) -> list[BarValues]:
        lower, upper = band_looks((_label(low), _label(high)), rgb, 0.14)
        return [ahead(low, lower), ahead(high, upper)]

    look = line_look(name, INK, 1.4, connectgaps=True, showlegend=False)
    series = [BarValues(name, {"y": np.append(before, np.full(len(rows), np.nan))}, look, is_share)]
    is_what_if, middle = "effect" in rows, middle_of(names)
    pairs = list(zip(names[: len(names) // 2], names[::-1], strict=False))
    for low, high in pairs[:1] if is_what_if else pairs[:: -(-len(pairs) // MOST_BANDS) or 1]:
        series += band(low, high, BLUE)
    mode = "lines" if len(past) or len(rows) > 1 else "markers"
    series.append(ahead(middle, line_look("without the event" if is_what_if else _label(middle), BLUE, mode=mode)))
    if is_what_if:
        series += band(f"with_{names[0]}", f"with_{names[-1]}", AMBER)
        series.append(ahead(f"with_{middle}", line_look("with the event", AMBER, dash="dash")))
    times = past.index.append(pd.Index(rows["time"])) if len(past) else rows["time"]
    return time_figure(times, series, _axis(target, rows[names[-1]]), showlegend=is_what_if)


def _zoom(rows: pd.DataFrame, target: str) -> TimeFigure:
    names = quantile_names(rows)
    labels = (_label(names[0]), _label(names[-1]))
    lower, upper = band_looks(labels, BLUE, 0.12)
    lines = [
        (labels[0], names[0], lower),
        (labels[1], names[-1], upper),
        ("outcome", "truth", line_look("outcome", INK, 1.4)),
        ("forecast", middle_of(names), line_look("forecast", BLUE, dash="dot")),
    ]
    series = [BarValues(label, {"y": floats(rows[column])}, look, target in SHARES) for label, column, look in lines]
    return time_figure(rows["time"], series, _axis(target, rows["truth"]))


def _label(quantile: str) -> str:
    return "median" if quantile == "q50" else f"{quantile.rpartition('q')[2]}%"


def _axis(target: str, values: Any) -> dict[str, Any]:
    return share_axis(tickformat=".3~%", hoverformat=".3~p") if target in SHARES else value_axis(values)
