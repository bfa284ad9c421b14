"""Result frames built straight from their arrays. On one live bar, pandas' constructor costs more than the model."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from foretape.core.arrays import Array

TEXT = pd.StringDtype("pyarrow", np.nan)


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """As `pd.DataFrame(columns, copy=False)`."""
    values = list(columns.values())
    rows = len(values[0]) if values else 0
    if not all(_is_plain(each) and len(each) == rows for each in values):
        return pd.DataFrame(columns, copy=False)
    places = np.arange(len(values))
    blocks = [(_block(each), places[place : place + 1]) for place, each in enumerate(values)]
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(rows), _labels(tuple(columns)).view())


def words_at(words: tuple[str, ...], positions: Array) -> Any:
    """A column of text: the words at some positions."""
    return pd.arrays.ArrowStringArray(_words(words).take(pa.array(positions)), dtype=TEXT)


def _is_plain(values: Any) -> bool:
    if type(values) is np.ndarray:
        return values.ndim == 1 and (values.dtype.kind in "fiub" or values.dtype == "datetime64[us]")
    return isinstance(values, pd.arrays.ArrowStringArray)


def _block(values: Any) -> Any:
    return values[None] if type(values) is np.ndarray else values


@lru_cache(maxsize=64)
def _labels(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


@lru_cache(maxsize=16)
def _words(words: tuple[str, ...]) -> pa.Array:
    return pa.array(words, pa.large_string())
