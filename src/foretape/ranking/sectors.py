"""The groups that `--neutral` ranks within: a column of the bars, or a list of each symbol's group."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.errors import InputError, note, some_of
from foretape.data.names import column_name
from foretape.data.panel import Panel
from foretape.io.readers.categories import category_codes, category_columns
from foretape.io.readers.options import ReadOptions
from foretape.io.reading import tables_of


def sectors_of(neutral: Any, panel: Panel) -> Array:
    """A number for each bar's group; NaN where it has none."""
    if category_columns(neutral):
        sectors = panel.column(neutral if neutral in panel.columns else column_name(neutral))
    else:
        listed = neutral.items() if isinstance(neutral, Mapping | pd.Series) else _listed_in(neutral)
        by_symbol = {str(symbol).strip().casefold(): sector for symbol, sector in listed}
        sectors = category_codes([by_symbol.get(symbol.casefold()) for symbol in panel.symbols])[panel.symbol_index]
    known = np.bincount(panel.symbol_index, np.isfinite(sectors), len(panel.symbols))
    if not known.any():
        raise InputError(f"--neutral gives a group to none of the symbols, such as {panel.symbols[0]}.")
    if missing := [panel.symbols[symbol] for symbol in np.flatnonzero((known == 0) & (panel.lengths > 0))]:
        note(f"--neutral gives no group to {some_of(missing)}, which the ranking leaves out.")
    return sectors


def _listed_in(source: Any) -> list[tuple[Any, Any]]:
    """The first column has the symbols, and the second their groups."""
    table = next(iter(tables_of(source, ReadOptions())))
    if len(table.columns) != 2:
        raise InputError(f"{table.source} has {len(table.columns)} columns; --neutral needs two: symbol, then group.")
    symbols, sectors = (column.to_pylist() for column in table.columns)
    return [(table.labels[0], table.labels[1]), *zip(symbols, sectors, strict=True)]  # it may have no header
