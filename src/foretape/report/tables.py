"""A table as the page shows it: headings in words, each cell as text, and every row for sorting and filtering."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.report.digits import column_texts, count, percent
from foretape.report.packing import decimals, packed
from foretape.report.parts import Table

FIRST_ROWS = 50  # written into the HTML, so that they show at once and with no script
MOST_CELLS = 2_000_000
MOST_EXTREMES = 100  # at each end of each column, in a table that is past the limit
MARGIN = 0.9
NOISE = 1e-12  # of a column's largest value; less is what rounding left of a zero
HEADINGS = {
    "p_up": "chance of up",
    "p_down": "chance of down",
    "p_none": "chance of neither",
    "p_above": "chance of above",
    "chance": "p-value",
    "q50": "median",
    "truth": "outcome",
    "offset": "bars after",
    "mae": "MAE",
    "rmse": "RMSE",
    "mase": "MASE",
    "pinball": "pinball loss",
    "sharpe": "Sharpe ratio",
}
FORMATS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(["p_up", "p_down", "p_none", "p_above", "coverage", "predicted", "observed"], percent),
    "change": partial(percent, sign="+"),
    "chance": lambda p: f"{p:.4f}" if p >= 0.0001 else "<0.0001",
    "cases": "{:,.0f}".format,
}


class PageColumn(NamedTuple):
    """`texts` has each distinct cell once, in rising order after the blank; `codes` has each row's place in it."""

    name: str
    kind: str  # number, time, symbol or text
    texts: list[str]
    codes: Array


class PageTable(NamedTuple):
    columns: list[PageColumn]
    length: int
    data: str  # packed
    limit: str  # what was left out, if anything


def page_table(table: Table, symbols: int, most_bytes: int) -> PageTable:
    """With only one of `symbols`, which the page names already, that column is left out."""
    rows = table.rows.drop(columns=["symbol"] * (symbols == 1), errors="ignore")
    most = MOST_CELLS // max(rows.shape[1], 1)
    while True:
        kept = rows if len(rows) <= most else rows.iloc[_kept(rows, most)]
        columns = page_columns(table, kept)
        names = list(kept.columns)
        places = [names.index(name) for name in table.place if name in names]
        shown = [each._asdict() | {"codes": decimals(each.codes, 0)} for each in columns]
        if len(data := packed({"columns": shown, "places": places})) <= most_bytes or len(kept) <= FIRST_ROWS:
            break
        most = int(MARGIN * len(kept) * most_bytes / len(data))
    limit = (
        f"To keep the page small, it has {len(kept):,} of the {count(len(rows), 'row')}: the first ones, and the "
        "highest and lowest of every column. Write a .csv or .parquet file for them all."
    )
    return PageTable(columns, len(kept), data, limit if len(kept) < len(rows) else "")


def page_columns(table: Table, rows: pd.DataFrame) -> list[PageColumn]:
    formats = table.formats if table.as_named else FORMATS | table.formats
    return [
        _column(str(name) if table.as_named else heading(str(name)), values, formats.get(name))
        for name, values in rows.items()
    ]


def heading(name: str) -> str:
    if name not in HEADINGS and (quantile := re.fullmatch(r"(with_)?q([\d.]+)", name)):
        return f"{quantile[2]}% {'with the event' if quantile[1] else 'quantile'}"
    return HEADINGS.get(name, name.replace("p_above_", "chance above threshold ").replace("_", " "))


def _column(name: str, values: pd.Series, written: Callable[[Any], str] | None) -> PageColumn:
    if values.dtype == object:
        values = values.infer_objects()
    if values.dtype == object and written is None:  # of mixed types, which cannot be sorted
        values = pd.Series(column_texts(values), name=values.name)
    elif values.dtype.kind == "f" and written is None and np.isfinite(top := values.abs().max()):
        values = values.mask(values.abs() < NOISE * min(top, 1), 0)
    ranks, distinct = pd.factorize(values, sort=True)
    texts = list(map(written, distinct)) if written else column_texts(pd.Series(distinct))
    merged, texts = pd.factorize(np.array(["", *texts], dtype=object))
    return PageColumn(name, _kind(values, texts), texts.tolist(), merged[ranks + 1])


def _kind(values: pd.Series, texts: Array) -> str:
    if values.name == "symbol":
        return "symbol"
    if values.dtype.kind == "M":
        return "time"
    is_figures = values.dtype.kind in "fiu" or all(re.fullmatch(r"[-+\d.,%]*", text) for text in texts)
    return "number" if is_figures else "text"


def _kept(rows: pd.DataFrame, most: int) -> Array:
    """The rows that a sort would bring to the top, and then as many of the first rows as fit."""
    figures = rows.reset_index(drop=True).select_dtypes("number")
    each = min(MOST_EXTREMES, most // (4 * max(figures.shape[1], 1)))
    ends = [pick(each).index for _, column in figures.items() for pick in (column.nlargest, column.nsmallest)]
    extremes = np.unique(np.concatenate([np.empty(0, np.int64), *ends]))
    return np.union1d(extremes, np.arange(most - len(extremes)))
