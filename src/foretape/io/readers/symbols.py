"""Each row's symbol, from one column or several."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foretape.core.arrays import Array
from foretape.io.readers.table import RawTable, cell_text


def tidy_name(text: str) -> str:
    """Without padding, or the apostrophe and ="…" with which spreadsheets keep a code as text."""
    text = unicodedata.normalize("NFKC", text).replace("\0", "").strip()
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


def name_key(name: str) -> str:
    """Equal for the spellings of one name."""
    return name.casefold().rstrip(".")


def coded(column: Any) -> tuple[list[str], Array]:
    """A column's distinct names, and each row's position among them. A blank cell has the name ""."""
    column = pa.chunked_array(column)
    if not pa.types.is_dictionary(column.type):
        column = pc.dictionary_encode(column.cast(pa.string()) if pa.types.is_string_view(column.type) else column)
    column = column.unify_dictionaries().combine_chunks()
    names = [tidy_name(cell_text(name)) for name in column.dictionary.to_pylist()]
    indices = column.indices.cast(pa.int32())
    codes = np.asarray(indices.fill_null(len(names)) if column.null_count else indices)
    return _merging(names + [""] * (column.null_count > 0), codes)


def _merging(names: list[str], codes: Array) -> tuple[list[str], Array]:
    places: dict[str, int] = {}
    moves = np.array([places.setdefault(name, len(places)) for name in names], np.int32)
    return list(places), codes if len(places) == len(names) else moves[codes]


def read_symbols(table: RawTable, columns: tuple[int, ...]) -> tuple[list[str], Array]:
    """Several columns make one name, with `_` between their values."""
    if not columns:
        return [table.name], np.zeros(len(table), np.int32)
    names, codes = coded(table.columns[columns[0]])
    for column in columns[1:]:
        parts, more = coded(table.columns[column])
        codes, pairs = pd.factorize(codes.astype(np.int64) * len(parts) + more)
        names = [f"{names[pair // len(parts)]}_{parts[pair % len(parts)]}" for pair in pairs.tolist()]
    return _merging(names, codes)


def one_spelling(names: list[str], codes: Array, time: Array, notes: list[str]) -> tuple[list[str], Array]:
    """`aapl` is `AAPL`, unless both have a bar at one time: letter case tells some preferred shares apart."""
    if len({name_key(name) for name in names}) == len(names):
        return names, codes
    rows = pd.Series(time).groupby(codes).indices
    commonest: dict[str, int] = {}
    spelled = list(names)
    for code in sorted(rows, key=lambda code: -len(rows[code])):
        usual = commonest.setdefault(name_key(names[code]), code)
        if usual != code and not np.isin(time[rows[code]], time[rows[usual]]).any():
            spelled[code] = names[usual]
            notes.append(f"read the symbol {names[code]} as {names[usual]}.")
    return _merging(spelled, codes)
