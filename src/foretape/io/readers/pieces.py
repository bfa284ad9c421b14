"""A large text parsed a piece at a time, on every core. Fresh memory costs as much as parsing, so little is held."""

import mmap
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import Any, final

import numpy as np
import pyarrow as pa

from foretape.core.threads import core_count

Content = bytes | mmap.mmap
PIECE = 1 << 20  # with its parsed form, about what a core's cache holds
FEWEST_ROWS = 1000  # in a piece, however wide they are


def parse_in_pieces(data: Content, start: int, parse: Callable[[Any], pa.Table]) -> list[Any]:
    """The columns of `data[start:]`, which must have no line break inside a cell."""
    size = max(PIECE, FEWEST_ROWS * (data.find(b"\n", start) - start))
    ends = {data.find(b"\n", at) + 1 or len(data) for at in range(start + size, len(data), size)}
    spans, whole = list(pairwise(sorted({start, *ends, len(data)}))), pa.py_buffer(data)

    def parsed(span: tuple[int, int]) -> pa.Table:
        table = parse(whole[span[0] : span[1]])
        let_go(data, *span)
        return table

    if len(spans) < 2:
        return list(parse(whole[start:]).columns)
    pool = ThreadPoolExecutor(core_count())
    try:
        tables: Iterator[pa.Table] = pool.map(parsed, spans)
        first = next(tables)
        columns = [_Growing(column.type, len(first) * (len(spans) + 1)) for column in first.columns]
        for table in chain([first], tables):
            for column, part in zip(columns, table.columns, strict=True):
                column.add(part)
    finally:
        pool.shutdown(cancel_futures=True)
    return [column.whole() for column in columns]


def let_go(data: Content, start: int, stop: int) -> None:
    """Hand a mapped file's pages back. They are read again if they are wanted."""
    if isinstance(data, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        start -= start % mmap.PAGESIZE
        data.madvise(mmap.MADV_DONTNEED, start, stop - start)


@final
class _Growing:
    """Numbers and times go straight into the array that the bars will keep; text stays in its pieces."""

    def __init__(self, kind: Any, rows: int) -> None:
        self._kind, self._filled, self._has_nulls = kind, 0, False
        self._chunks: list[Any] = []
        self._values = np.empty(rows, kind.to_pandas_dtype()) if pa.types.is_primitive(kind) else None

    def add(self, part: Any) -> None:
        if self._values is None:
            self._chunks += part.chunks
            return
        start, self._filled = self._filled, self._filled + len(part)
        if self._filled > len(self._values):
            self._values = np.concatenate([self._values, np.empty(self._filled // 2 + len(part), self._values.dtype)])
        self._values[start : self._filled] = part.to_numpy()
        self._has_nulls |= part.null_count > 0

    def whole(self) -> Any:
        if self._values is None:
            return pa.chunked_array(self._chunks, self._kind)
        return pa.array(self._values[: self._filled], self._kind, from_pandas=self._has_nulls)
