"""`register`: a user's own function becomes one of the language."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.formula_text import USER_FUNCTIONS
from foretape.features.functions.actions import EachSymbol, Feeder, Replay, as_tuple, without_infinities
from foretape.features.functions.function import LONGEST_WINDOW, VALUE, Function, Setting, gives, series
from foretape.features.functions.quantities import Quantity, number, power


def register(
    function: Callable[..., Any] | None = None,
    *,
    name: str | None = None,
    lookback: int | Callable[..., int] | None = None,
    unit_power: float | None = None,
    bounds: tuple[float, float] | None = None,
    outputs: Sequence[str] | None = None,
) -> Any:
    """Make a function callable in formulas. It works as a decorator too, with or without options.

    The function gets one symbol's series as arrays with no gaps, and returns an array of that length, or a tuple of
    them for several `outputs`. A parameter with a number as its default, or annotated `int` or `float`, is a setting.

    In your formulas it takes the place of any built-in function of its name. Named sets, other built-in functions and
    saved models go on using the built-in one.

    Parameters:
        function: The function.
        name: What formulas call it; by default its own name.
        lookback: How many earlier bars an output needs, or a function of the settings that says so. Without it, a
            stream keeps every bar.
        unit_power: 1 for a result in the inputs' unit, and 0 for a pure number.
        bounds: An oscillator's range.
        outputs: The name of each array, if it returns several.

    Example:
        >>> @ft.register(lookback=0, unit_power=1)
        ... def midpoint_of(high, low):
        ...     return (high + low) / 2
        >>> table = ft.compute(bars, "midpoint_of(high, low)")
    """
    if function is None:
        return partial(register, name=name, lookback=lookback, unit_power=unit_power, bounds=bounds, outputs=outputs)
    label = (name or getattr(function, "__name__", "")).lower()
    labels = [output.lower() for output in outputs or (VALUE,)]
    if odd := [
        word for word in (label, *labels) if not re.fullmatch(r"[a-z]\w*", word) or word in ("and", "or", "not")
    ]:
        raise InputError(
            f"{odd[0]!r} cannot be a name in a formula. Use letters, digits and _, as in name='my_average'."
        )
    inputs, settings = _parameters(function, label)

    def bars_needed(**values: float) -> int | None:
        bars = lookback(**values) if callable(lookback) else lookback
        if bars is not None and not (isinstance(bars, int | np.integer) and 0 <= bars <= LONGEST_WINDOW):
            raise InputError(f"{label}'s lookback is {bars!r}; it must be a whole number from 0 to {LONGEST_WINDOW:,}.")
        return bars

    def feeder(**values: float) -> Feeder:
        bars = bars_needed(**values)
        return Replay(partial(_checked, partial(function, **values), label, len(labels), bars or 0), bars)

    def rule(measures: Sequence[Quantity]) -> Quantity:
        quantity = Quantity(None) if unit_power is None else (power(unit_power) if unit_power else number())(measures)
        return quantity if bounds is None else replace(quantity, low=min(bounds), high=max(bounds))

    USER_FUNCTIONS[label] = Function(
        name=label,
        about=(inspect.getdoc(function) or "").partition("\n")[0],
        group="Yours",
        series=series(" ".join(inputs)),
        settings=settings,
        action=EachSymbol(feeder),
        outputs=gives(None, **dict.fromkeys(labels, rule)),
        lookback=lambda **values: bars_needed(**values) or 0,
    )
    return function


def _parameters(function: Callable[..., Any], label: str) -> tuple[list[str], dict[str, Setting]]:
    inputs: list[str] = []
    settings: dict[str, Setting] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        default = None if parameter.default is parameter.empty else parameter.default
        kind = getattr(parameter.annotation, "__name__", parameter.annotation)
        kind = kind if kind in ("int", "float") else type(default).__name__
        if kind in ("int", "float"):
            text = None if default is None else repr(default)
            settings[name] = Setting(text, "whole" if kind == "int" else "real", -np.inf, np.inf)
        elif parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD:
            inputs.append(name if not settings else "")
    if not inputs or "" in inputs:
        raise InputError(f"{label} must take one or more series and then its settings, as in def {label}(x, n=20).")
    return inputs, settings


def _checked(
    function: Callable[..., Any], label: str, outputs: int, lookback: int, *inputs: Array
) -> tuple[Array, ...]:
    rows = len(inputs[0])
    if rows <= lookback:
        return tuple(np.full((outputs, rows), np.nan))
    # Copies both ways: the function may write to its arguments, or reuse its result.
    results = [np.array(values, np.float64) for values in as_tuple(function(*(each.copy() for each in inputs)))]
    if (shapes := [values.shape for values in results]) != [(rows,)] * outputs:
        raise InputError(
            f"{label} got {rows} values and gave arrays shaped {shapes}; it must give {outputs} of {rows}."
        )
    for values in results:
        values[:lookback] = np.nan
    return tuple(map(without_infinities, results))
