"""Running aggregates. The same arithmetic is applied to sample paths and to what really happened."""

from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array

KINDS = {"sum": "total", "min": "lowest", "max": "highest", "volatility": "realised volatility of the"}
VOLATILITY = "volatility"  # the target: the price's realised volatility, annualised
LARGEST_FALL = -0.99  # that a volatility counts, since there is no log of zero or less
OPERATIONS = {"sum": np.add, "min": np.minimum, "max": np.maximum, "volatility": np.add}


class Aggregate(NamedTuple):
    kind: str
    series: str  # what it is taken of
    relative: bool = True  # whether a volatility is that of log returns, or of changes in points
    factor: float = 1  # what annualises a volatility

    @property
    def words(self) -> str:
        return f"the {KINDS[self.kind]} {self.series}"

    def of(self, values: Array, last: Array) -> Array:
        """The aggregate up to each step. Both are shaped (origin, step, path); `last` has one step."""
        if self.kind != "volatility":
            return running(self.kind, values.copy())
        return self.of_changes(values - last, last)

    def of_changes(self, changes: Array, last: Array) -> Array:
        """A volatility from the changes since the origin, which keep their digits in single precision."""
        with np.errstate(all="ignore"):
            moves = changes / (np.abs(last).astype(changes.dtype) if self.relative else 1)
        if self.relative:
            np.log1p(np.maximum(moves, LARGEST_FALL, out=moves), out=moves)
        for step in reversed(range(1, moves.shape[1])):
            moves[:, step] -= moves[:, step - 1]
        squares = running(self.kind, np.square(moves, out=moves))
        squares *= (self.factor**2 / np.arange(1, moves.shape[1] + 1))[:, None].astype(moves.dtype)
        return np.sqrt(squares, out=squares)


def running(kind: str, values: Array) -> Array:
    """Accumulate along the steps, in place. NumPy's own `accumulate` is many times slower on a middle axis."""
    for step in range(1, values.shape[1]):
        OPERATIONS[kind](values[:, step - 1], values[:, step], out=values[:, step])
    return values
