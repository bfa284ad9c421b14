"""pandas, Polars, Arrow and NumPy objects, as a `RawTable`."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foretape.core.errors import InputError
from foretape.data.names import role_of
from foretape.io.readers.table import RawTable, require_few_columns
from foretape.io.readers.zones import has_a_name, in_a_named_zone

SOURCE, NAME = "The table", "series"


def from_object(data: Any, source: str = SOURCE, name: str = NAME) -> RawTable:
    if hasattr(data, "collect") and not isinstance(data, pd.DataFrame | pd.Series):
        data = data.collect()  # a lazy Polars frame
    if hasattr(data, "to_arrow") and not isinstance(data, pd.DataFrame | pd.Series):
        data = data.to_arrow()
    if isinstance(data, pa.Array | pa.ChunkedArray):
        data = pa.table({"": data})
    elif not isinstance(data, pd.DataFrame | pd.Series | pa.Table) and hasattr(data, "__arrow_c_stream__"):
        data = pa.table(data)
    if isinstance(data, pa.Table):
        if not any(label.startswith("(") for label in data.column_names) or not data.schema.pandas_metadata:
            require_few_columns(data.num_columns, source)
            indexes = {field.name: field.type for field in data.schema if field.name.startswith("__index_level_")}
            data = data.drop_columns([label for label, kind in indexes.items() if pa.types.is_integer(kind)])
            labels = ["" if label in indexes else label for label in data.column_names]
            return RawTable(source=source, name=name, labels=labels, columns=list(map(_flat, data.columns)), typed=True)
        data = data.to_pandas()  # restores column names of two levels
    if isinstance(data, pd.Series):
        is_symbol = name == NAME and isinstance(data.name, str) and role_of(data.name) is None
        data, name = data.to_frame("" if data.name is None else data.name), data.name if is_symbol else name
    return _from_frame(data if isinstance(data, pd.DataFrame) else _frame(data, source), source, name)


def _frame(data: Any, source: str) -> pd.DataFrame:
    is_one_bar = isinstance(data, dict) and all(np.ndim(value) == 0 for value in data.values())
    try:
        return pd.DataFrame([data] if is_one_bar else data)
    except ValueError, TypeError:
        wanted = "a path, a frame, or an array of one or two dimensions"
        raise InputError(f"{source} is a {type(data).__name__} that cannot be read; give {wanted}.") from None


def _from_frame(frame: pd.DataFrame, source: str, name: str) -> RawTable:
    require_few_columns(frame.shape[1], source)
    tickers = None
    if frame.columns.nlevels == 2:
        levels = [[str(label) for label in frame.columns.get_level_values(level)] for level in (0, 1)]
        tickers, labels = sorted(levels, key=lambda level: sum(role_of(label) is not None for label in level))
        labels = [label or ticker for label, ticker in zip(labels, tickers, strict=True)]
    elif isinstance(frame.columns, pd.RangeIndex):
        labels = [""] * frame.shape[1]
    else:
        labels = [str(label).strip() for label in frame.columns]
    columns = [_arrow(values) for _, values in frame.items()]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        label = "" if index.name is None else str(index.name)
        # An index of row numbers, such as a filter leaves, says nothing.
        if (index.dtype.kind not in "iuf" or role_of(label)) and not (label and label in labels):
            is_symbol = not label and frame.index.nlevels > 1 and pd.api.types.is_string_dtype(index)
            labels, columns = ["symbol" if is_symbol else label, *labels], [_arrow(index), *columns]
            tickers = tickers and ["", *tickers]
    return RawTable(source=source, name=name, labels=labels, tickers=tickers, columns=columns, typed=True)


def _arrow(values: Any) -> Any:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = pd.PeriodIndex(values).to_timestamp()
    if isinstance(values.dtype, pd.DatetimeTZDtype) and not has_a_name(values.dtype.tz):
        values = in_a_named_zone(pd.DatetimeIndex(values))
    try:
        return _flat(pa.array(values, from_pandas=True))
    except pa.ArrowException, OverflowError, TypeError:  # values of several types
        return pa.array([None if value is None else str(value) for value in values], pa.string())


def _flat(column: Any) -> Any:
    """Lists, records, bytes and spans of time are no values of a bar. As text, they are passed over."""
    tests = (pa.types.is_nested, pa.types.is_binary, pa.types.is_large_binary, pa.types.is_duration)
    is_odd = any(test(column.type) for test in tests) or isinstance(column.type, pa.BaseExtensionType)
    return pa.repeat(f"a {column.type}"[:20], len(column)) if is_odd else column
