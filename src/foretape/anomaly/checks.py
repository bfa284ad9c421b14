"""The checks that a bar goes through, and their results."""

from typing import Literal, NamedTuple

from foretape.core.arrays import Array

type ColumnCheck = Literal["market", "frozen", "thawed", "not positive", "outside", "record", "season"]


class Criterion(NamedTuple):
    """`subject` is a part for the first five kinds, and a column for the rest; -1 is the whole bar."""

    kind: Literal["bar", "miss", "shock", "shift", "noise"] | ColumnCheck
    subject: int
    bars: int = 1


class Scores(NamedTuple):
    score: Array
    values: Array  # (row, check), signed

    def take(self, rows: Array) -> Scores:
        return Scores(self.score[rows], self.values[rows])
