"""Columns of words, such as sectors, as numbers: a panel holds nothing else."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foretape.core.arrays import Array
from foretape.io.readers.table import RawTable


def category_columns(neutral: Any) -> tuple[str, ...]:
    """The column that `--neutral` names, unless it is a list of its own."""
    return (neutral,) if isinstance(neutral, str) and not Path(neutral).is_file() else ()


def category_codes(words: Iterable[Any]) -> Array:
    """A word has the same number in every file and letter case. A blank is NaN."""
    positions, found = pd.factorize(pd.Series(words))
    texts = [str(word).strip().casefold() for word in found]
    codes = [zlib.crc32(text.encode()) if text else np.nan for text in texts]
    return np.asarray(np.append(codes, np.nan)[positions])


def with_category_codes(table: RawTable, names: Sequence[str]) -> RawTable:
    columns = list(table.columns)
    coded = [at for name in names if table.kinds[at := table.find(name, "--neutral")] != "number"]
    for at in coded:
        columns[at] = pa.array(category_codes(columns[at].to_pandas()))
    return replace(table, columns=columns) if coded else table
