"""Result frames built straight from their arrays. pandas' constructor would add up to 40% to a live update."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from foretape.core.arrays import Array

TEXT = pd.StringDtype("pyarrow", np.nan)
MOST_COPIED_ROWS, MOST_REMEMBERED_ROWS = 1000, 100


def frame_of(columns: Mapping[str, Any]) -> pd.DataFrame:
    """As `pd.DataFrame(columns, copy=False)`."""
    values = list(columns.values())
    rows = len(values[0]) if values else 0
    if not all(_is_plain(each) and len(each) == rows for each in values):
        return pd.DataFrame(columns, copy=False)
    # A block costs more than copying a short column, so short ones of one type share theirs.
    together: dict[Any, list[int]] = {}
    for place, each in enumerate(values):
        is_short = type(each) is np.ndarray and rows <= MOST_COPIED_ROWS
        together.setdefault(each.dtype.str if is_short else place, []).append(place)
    blocks = [(_block([values[place] for place in places]), np.array(places)) for places in together.values()]
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(rows), _labels(tuple(columns)).view())


def words_at(words: tuple[str, ...], positions: Array) -> Any:
    """A column of text: the words at some positions."""
    if len(positions) <= MOST_REMEMBERED_ROWS:  # one live update's are the next one's
        return pd.arrays.ArrowStringArray(_few_words(words, tuple(positions.tolist())), dtype=TEXT)
    return pd.arrays.ArrowStringArray(_words(words).take(pa.array(positions)), dtype=TEXT)


@lru_cache(maxsize=64)
def _few_words(words: tuple[str, ...], positions: tuple[int, ...]) -> pa.ChunkedArray:
    return pa.chunked_array([[words[at] for at in positions]], pa.large_string())


def _is_plain(values: Any) -> bool:
    if type(values) is np.ndarray:
        return values.ndim == 1 and (values.dtype.kind in "fiub" or values.dtype == "datetime64[us]")
    return isinstance(values, pd.arrays.ArrowStringArray)


def _block(columns: list[Any]) -> Any:
    if len(columns) > 1:
        return np.array(columns)
    return columns[0][None] if type(columns[0]) is np.ndarray else columns[0]


@lru_cache(maxsize=64)
def _labels(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


@lru_cache(maxsize=16)
def _words(words: tuple[str, ...]) -> pa.Array:
    return pa.array(words, pa.large_string())
