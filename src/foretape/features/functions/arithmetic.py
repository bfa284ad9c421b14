"""Operators, and the other functions that look at one row at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foretape.core.errors import note
from foretape.features.functions import quantities
from foretape.features.functions.actions import RowByRow, without_infinities
from foretape.features.functions.function import Function, gives, series
from foretape.features.functions.quantities import FLAG, SIGN, Quantity, Rule

OPERATORS = "Operators"
TIE = 1e-12  # of their size; an average of flat prices is this near to them, but seldom equal


def row_by_row(name: str, inputs: str, function: Callable[..., Any], rule: Rule, about: str = "") -> Function:
    group = "Arithmetic" if about else OPERATORS
    return Function(
        name=name,
        about=about,
        group=group,
        series=series(inputs),
        action=RowByRow(function),
        outputs=gives(rule),
        takes_numbers=True,
    )


def flag(truth: Any, *inputs: Any) -> Any:
    """1 or 0, but unknown where an input is."""
    return np.where(sum(map(np.isnan, inputs)), np.nan, truth)


def _test(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: flag(function(*inputs), *inputs)


def with_ties(test: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """A test of a against b, for which values that differ by rounding alone are equal."""

    def compared(a: Any, b: Any) -> Any:
        gap = np.subtract(a, b)
        return flag(test(gap * (np.abs(gap) > TIE * np.abs(b)), 0), gap)

    return compared


def _finite(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *inputs: without_infinities(function(*inputs))


def _power(base: Any, exponent: Any) -> Any:
    return without_infinities(flag(np.power(base, exponent), base, exponent))  # NumPy makes NaN ^ 0 one


def _positive(x: Any) -> Any:
    stray = np.less_equal(x, 0)
    if not stray.any():
        return x
    note("Zero and negative values have no logarithm, so formulas that take one treat them as missing.")
    return np.where(stray, np.nan, x)


def _ratio(a: Any, b: Any, flat: Any) -> Any:
    zero = np.equal(b, 0)
    return np.where(zero & ~np.isnan(a), flat, np.divide(a, b)) if zero.any() else np.divide(a, b)


def _where(condition: Any, a: Any, b: Any) -> Any:
    return flag(np.where(condition, a, b), condition)


def _where_rule(inputs: Sequence[Quantity]) -> Quantity:
    chosen = quantities.level(inputs[1:])
    return replace(chosen, unit=quantities.product((chosen.unit, 1), (inputs[0].unit, 0)))


def _ratio_rule(inputs: Sequence[Quantity]) -> Quantity:
    return Quantity(quantities.common_unit([quantities.quotient(inputs), inputs[2]]))


def _size_rule(inputs: Sequence[Quantity]) -> Quantity:
    return quantities.spanning(inputs[0].unit, (0, max(-inputs[0].low, inputs[0].high)), inputs)


COMPARISONS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}

FUNCTIONS = (
    row_by_row("+", "a b", np.add, quantities.total),
    row_by_row("-", "a b", np.subtract, quantities.difference),
    row_by_row("*", "a b", _finite(np.multiply), quantities.multiple),
    row_by_row("/", "a b", _finite(np.divide), quantities.quotient),
    row_by_row("^", "a b", _power, quantities.raised),
    row_by_row("0-", "x", np.negative, quantities.negation),
    row_by_row("and", "a b", _test(np.logical_and), FLAG),
    row_by_row("or", "a b", _test(np.logical_or), FLAG),
    row_by_row("not", "x", _test(np.logical_not), FLAG),
    *(row_by_row(sign, "a b", with_ties(test), quantities.comparison) for sign, test in COMPARISONS.items()),
    row_by_row("abs", "x", np.abs, _size_rule, "The size of x."),
    row_by_row("sign", "x", np.sign, SIGN, "1, 0 or -1."),
    row_by_row("log", "x", lambda x: np.log(_positive(x)), quantities.of_numbers, "The natural logarithm."),
    row_by_row("positive", "x", _positive, quantities.level, "x where it is above zero, else missing, with a note."),
    row_by_row("maximum", "a b", np.maximum, quantities.level, "The larger of two. For a window, see `highest`."),
    row_by_row("minimum", "a b", np.minimum, quantities.level, "The smaller of two. For a window, see `lowest`."),
    row_by_row("clip", "x floor ceiling", np.clip, quantities.level, "x held between two limits."),
    row_by_row("where", "condition a b", _where, _where_rule, "a where the condition is not 0, else b."),
    row_by_row("ratio", "a b flat=0", _ratio, _ratio_rule, "a / b, or `flat` where b is 0."),
)
