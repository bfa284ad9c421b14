"""The checks that a bar goes through, and their results."""

from typing import Literal, NamedTuple

from foretape.core.arrays import Array


class Criterion(NamedTuple):
    """`subject` is a part for the first three kinds, and a column for the rest; -1 is the whole bar."""

    kind: Literal["bar", "shift", "noise", "frozen", "not positive", "outside", "record", "season"]
    subject: int
    bars: int = 1


class Scores(NamedTuple):
    score: Array
    values: Array  # (row, check), signed
