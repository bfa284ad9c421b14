"""Multibit codes: one-hot, thermometer, and the calendar's."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from foretape.core.arrays import Array
from foretape.data.clock import DAY, HOUR
from foretape.features.functions.actions import Block, OnBlock, RowByRow
from foretape.features.functions.arithmetic import with_ties
from foretape.features.functions.function import Function, Setting, gives, series
from foretape.features.functions.quantities import FLAG, Quantity, Rule, of_numbers
from foretape.features.functions.transforms import defined

GROUP = "Codes"
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
HOURS = tuple(f"h{hour:02}" for hour in range(24))


def _bit_rule(inputs: Sequence[Quantity]) -> Quantity:
    return replace(FLAG(inputs), unit=of_numbers(inputs).unit)


def _bits(name: str, prefix: str, test: Callable[[Any, float], Any], about: str) -> Function:
    def outputs(levels: tuple[float, ...]) -> dict[str, Rule]:
        spelt = (np.format_float_positional(level, trim="-") for level in levels)
        return {f"{prefix}_{text.replace('-', 'minus_').replace('.', '_')}": _bit_rule for text in spelt}

    return Function(
        name=name,
        about=about,
        group=GROUP,
        series=series("x"),
        settings={"levels": Setting(None, "numbers", -np.inf, np.inf)},
        action=RowByRow(lambda x, levels: tuple(with_ties(test)(x, level) for level in levels)),
        outputs=outputs,
        has_main=False,
    )


def _calendar_bits(position: Callable[[Array], Array], count: int, block: Block) -> tuple[Array, ...]:
    positions = position(block.clock.local(block.time)) % count
    return tuple((positions == bit).astype(np.float64) for bit in range(count))


def _calendar(name: str, labels: tuple[str, ...], position: Callable[[Array], Array]) -> Function:
    return Function(
        name=name,
        about=f"One bit for each {name}, in the bars' local time.",
        group=GROUP,
        series={},
        action=OnBlock(partial(_calendar_bits, position, len(labels))),
        outputs=gives(None, **dict.fromkeys(labels, FLAG)),
        has_main=False,
        reads_time=True,
    )


FUNCTIONS = (
    _bits("thermometer", "above", np.greater, "One bit for each level, which is 1 when x is above it."),
    _bits("one_hot", "is", np.equal, "One bit for each level, which is 1 when x equals it."),
    _calendar("weekday", WEEKDAYS, lambda wall: wall // DAY + 3),  # 1970 began on a Thursday
    _calendar("month", MONTHS, lambda wall: wall.view("datetime64[us]").astype("datetime64[M]").view(np.int64)),
    _calendar("hour", HOURS, lambda wall: wall // HOUR),
    defined(
        GROUP,
        "agree",
        "yes no",
        {"threshold": Setting("0.5", "real", -np.inf, np.inf)},
        "(yes > threshold) - (no > threshold)",
        "For outputs trained on a label and its opposite: 1 where both say yes, -1 where both say no, else 0.",
    ),
)
