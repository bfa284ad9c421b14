"""What a model is asked to read off its paths."""

import re
from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError, require_between, suggestion
from foretape.forecast.aggregates import KINDS, VOLATILITY, Aggregate
from foretape.forecast.forecasts import MEAN
from foretape.forecast.sessions import bars_a_year
from foretape.inputs.schema import InputSchema
from foretape.inputs.task import series_name

LEVEL = re.compile(r"(?P<sign>[+-]?)(?P<size>(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?)\s*(?P<percent>%?)")
MOST_TOUCHES = 100
SHARE = "share"


class Touch(NamedTuple):
    column: str
    value: float
    is_relative: bool  # whether the value is a share of the last one, to be added to it

    @staticmethod
    def of(level: str | float) -> Touch:
        text = f"{level:.12g}" if isinstance(level, float) else str(level).strip().replace("−", "-")
        if not (found := LEVEL.fullmatch(text)) or (found["percent"] and not found["sign"]):
            raise InputError(f"--touch is {level!r}; give a level, such as 95, or a move with its sign, such as -5%.")
        value = float(found["sign"] + found["size"])
        return Touch(f"touch_{text}", value / 100 if found["percent"] else value, bool(found["percent"]))

    def distance(self, last: Array) -> Array:
        return np.asarray(self.value * np.abs(last) if self.is_relative else self.value - last)


class PathRequest(NamedTuple):
    aggregate: str | None
    touch: tuple[str | float, ...]
    mean: bool
    until_close: bool
    share: bool  # whether each bar's share of the session's remaining volume is wanted
    seed: int

    def check(self, targets: tuple[str, ...]) -> None:
        if self.aggregate not in (None, *KINDS):
            raise InputError(f"--aggregate is {self.aggregate!r}. {suggestion(str(self.aggregate), KINDS)}")
        if self.aggregate == "sum" and "return" in targets:
            raise InputError("A return runs from the origin, so it is a total already. Leave out --aggregate.")
        require_between("The number of levels to touch", len(self.touches), 0, MOST_TOUCHES)

    @property
    def columns(self) -> list[str]:
        """Those that follow the quantiles."""
        return [MEAN] * self.mean + [SHARE] * self.share + [touch.column for touch in self.touches]

    @property
    def touches(self) -> tuple[Touch, ...]:
        return tuple(dict.fromkeys(map(Touch.of, self.touch)))

    def aggregates(self, targets: tuple[str, ...], schema: InputSchema) -> dict[str, Aggregate]:
        """Those of the targets that have one. A column that is named `volatility` is a target like any other."""
        transforms, found = {transform.name: transform for transform in schema.targets}, {}
        for target in targets:
            if (name := series_name(target)) not in transforms:
                factor = float(np.sqrt(bars_a_year(schema.calendar)))
                found[target] = Aggregate(VOLATILITY, "price", transforms["price"].log, factor)
            elif self.aggregate:
                found[target] = Aggregate(self.aggregate, name, transforms[name].log)
        return found
