"""A model's result table as one value a bar for each output, with the position that the model suggests."""

import re
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.data.clock import Clock
from foretape.data.live import bar_time_column
from foretape.data.panel import Panel

KINDS = {
    "foretape.forecast.coding.": "classifier",
    "foretape.forecast.": "forecast",
    "foretape.trend.": "trend",
    "foretape.anomaly.": "anomaly",
}
KEYS = ("symbol", "time", "origin", "step", "target", "window")
ROUNDING = 1e-12  # a forecast of no change comes back from logs this near to the last price, and is no signal


def kind_of(model: Any) -> str:
    """What a model's columns start with, unless the user names it."""
    if isinstance(model, type) or not (hasattr(model, "fit") or hasattr(model, "predict")):
        raise InputError(f"{model!r:.60} is not a formula or a model. Give text, or a model such as ft.WaveNet().")
    homes = [kind.__module__ for kind in type(model).__mro__]
    return next((kind for home in homes for package, kind in KINDS.items() if home.startswith(package)), "model")


def outputs_of(fitted: Any, table: pd.DataFrame, panel: Panel) -> dict[str, Array]:
    """The first target or window gives the plain names; where there are several, each also gives its own."""
    kind = kind_of(fitted)
    if kind == "forecast":
        table = table[table["step"] == fitted.model.horizon]
    split = next((key for key in ("target", "window") if key in table), None)
    parts = dict(list(table.groupby(split, sort=False))) if split and len(table) else {"": table}
    columns: dict[str, Array] = {}
    for number, (key, part) in enumerate(parts.items()):
        rows = rows_of(part, panel)
        values = {name: part[name].to_numpy(float) for name in part if name not in KEYS and _is_number(part[name])}
        if kind == "forecast":
            values |= _from_band(values, str(key), panel, rows, fitted.model.horizon)
        elif kind == "trend":
            values["signal"] = part["label"].map({"up": 1, "down": -1, "none": 0}).to_numpy(float, na_value=np.nan)
        elif kind == "anomaly":
            values["signal"] = 1 - values["alarm"]
        word = key if re.fullmatch(r"\w+", str(key)) else number + 1  # a formula is no part of a name
        for name, found in values.items():
            column = np.full(len(panel), np.nan)
            column[rows] = found
            if number == 0 or name in ("return", "signal", "volatility"):
                columns.setdefault(name, column)
            if len(parts) > 1:
                columns[f"{name}_{word}"] = column
    return columns


def _is_number(column: pd.Series) -> bool:
    return bool(column.dtype.kind in "fiub")


def rows_of(table: pd.DataFrame, panel: Panel) -> Array:
    """The bar that each row of a result became known at."""
    symbols, times = table["symbol"], table[bar_time_column(table)]
    bars = pd.MultiIndex.from_arrays([panel.symbol_index, panel.time])
    asked = pd.MultiIndex.from_arrays([pd.Index(panel.symbols).get_indexer(symbols), Clock.read(times)[1]])
    return np.asarray(bars.get_indexer(asked))


def _from_band(quantiles: dict[str, Array], target: str, panel: Panel, rows: Array, horizon: int) -> dict[str, Array]:
    """For a forecast of the price: the median's change, its sign, and one bar's standard deviation."""
    if target not in ("price", "return", "close", "adj_close"):
        return {}
    price = panel.column("price" if target == "return" else target)
    in_points = bool((price < 0).any())
    last, unit = price[rows], 1 if in_points else np.where(price[rows] > 0, price[rows], np.nan)
    changes = {
        float(name[1:]) / 100: values if target == "return" else (values - last) / unit
        for name, values in quantiles.items()
    }
    found = {}
    if 0.5 in changes:
        median = np.where(np.abs(changes[0.5]) <= ROUNDING * np.abs(last / unit), 0, changes[0.5])
        found = {"return": median, "signal": np.sign(median)}
    if len(changes) > 1:
        low, high = min(changes), max(changes)
        reach = NormalDist().inv_cdf(high) - NormalDist().inv_cdf(low)
        found["volatility"] = (changes[high] - changes[low]) / (reach * np.sqrt(horizon))
    return found
