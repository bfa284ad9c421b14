"""Array helpers for tables that hold several symbols, one after another."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

lazy from foretape.core.kernels import compiled

type Array = NDArray[Any]


def offsets_of(lengths: Array | list[int]) -> Array:
    """Where each segment starts, then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def segment_of(offsets: Array) -> Array:
    """The segment that each row belongs to."""
    return np.repeat(np.arange(len(offsets) - 1), offsets[1:] - offsets[:-1])


def distinct(values: Array) -> Array:
    """As `np.unique`, which hashes unless it is asked for counts, and then takes seconds on a million bar times."""
    return np.unique(values, return_counts=True)[0]


def numbered(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and each value's place among them. One symbol's times need no sorting."""
    if len(values) < 2 or (values[1:] > values[:-1]).all():
        return values, np.arange(len(values))
    return np.unique(values, return_inverse=True)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop with Numba: cached on disk, free of the GIL, and dividing by zero as NumPy does."""
    return compiled(function)  # type: ignore[no-any-return]


def plain(values: Array) -> Array:
    """The one kind of array that kernels get, since Numba compiles again for each type, layout and read-only flag."""
    values = np.ascontiguousarray(values, np.float64)
    return values if values.flags.writeable else values.copy()
