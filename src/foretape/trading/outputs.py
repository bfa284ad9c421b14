"""A model's result table as one value a bar for each output, with the position that the model suggests."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.data.clock import Clock
from foretape.data.panel import Panel
from foretape.inputs.task import series_name
from foretape.live.stream import bar_time_column
from foretape.stats.quantiles import deviation_over_width
from foretape.trading.catalogue import kind_of

KEYS = ("symbol", "time", "origin", "step", "target", "window")
PRICES = ("price", "return", "close", "adj_close")
ROUNDING = 1e-12  # a forecast of no change comes back from logs this near to the last price, and is no signal


def outputs_of(fitted: Any, table: pd.DataFrame, panel: Panel) -> Iterator[tuple[str, Array, Array]]:
    """Each output's name, rows and values.

    The first target or window to have an output gives its plain name; where there are several, each also gives its own.
    """
    kind = kind_of(fitted)
    if kind == "forecast":
        table = table[table["step"] == fitted.model.horizon]
    split, keys = "", [""]
    if kind == "forecast":
        split, keys = "target", fitted.model.targets
    elif kind == "trend":
        split, keys = "window", fitted.model.windows
    named = set()
    for number, key in enumerate(keys):
        part = table[table[split] == key] if split else table
        rows = rows_of(part, panel)
        values = {name: part[name].to_numpy(float) for name in part if name not in KEYS and _is_number(part[name])}
        if kind == "forecast" and key in PRICES:
            values |= _from_band(values, key, panel.column("price" if key == "return" else key)[rows], fitted)
        elif kind == "trend":
            values["signal"] = (part["label"] == "up").to_numpy(float) - (part["label"] == "down").to_numpy(float)
        elif kind == "anomaly":
            values["signal"] = 1 - values["alarm"]
        word = key if re.fullmatch(r"\w+", str(key)) else number + 1  # a formula is no part of a name
        for name, found in values.items():
            if name not in named:
                named.add(name)
                yield name, rows, found
            if len(keys) > 1:
                yield f"{name}_{word}", rows, found


def _is_number(column: pd.Series) -> bool:
    return bool(column.dtype.kind in "fiub")


def rows_of(table: pd.DataFrame, panel: Panel) -> Array:
    """The bar that each row of a result became known at."""
    symbols, times = table["symbol"], table[bar_time_column(table)]
    bars = pd.MultiIndex.from_arrays([panel.symbol_index, panel.time])
    asked = pd.MultiIndex.from_arrays([pd.Index(panel.symbols).get_indexer(symbols), Clock.read(times)[1]])
    return np.asarray(bars.get_indexer(asked))


def _from_band(quantiles: dict[str, Array], target: str, last: Array, fitted: Any) -> dict[str, Array]:
    """For a forecast of the price: the median's change, its sign, and one bar's standard deviation."""
    positive = np.where(last > 0, last, np.nan)
    is_fraction = target == "return" and next(c.log for c in fitted.schema.transforms if c.name == "price")
    changes = {
        float(name[1:]) / 100: values * positive if is_fraction else values - last * (target != "return")
        for name, values in quantiles.items()
    }
    found = {}
    if 0.5 in changes:
        median = np.where(np.abs(changes[0.5]) <= ROUNDING * np.abs(last), 0, changes[0.5])
        found = {"change": median, "return": median / positive, "signal": np.sign(median)}
    if len(changes) > 1:
        low, high = min(changes), max(changes)
        # Fat tails hold much of the variance and little of the band, so the errors' own shape relates the two.
        output = [each.name for each in fitted.schema.targets].index(series_name(target))
        ratio = deviation_over_width(fitted.calibrator.levels, fitted.calibrator.shape[-1, output], low, high)
        spread = (changes[high] - changes[low]) * ratio / np.sqrt(fitted.model.horizon)
        found |= {"volatility": spread / positive, "volatility_points": spread}
    return found
