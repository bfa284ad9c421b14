"""Every TA-Lib function as a function of the language."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from inspect import unwrap
from typing import Any, final

import numpy as np
import talib
from talib import abstract

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.features.functions import talib_facts as facts
from foretape.features.functions.actions import EachSymbol, Feeder, as_tuple, without_infinities
from foretape.features.functions.function import VALUE, Function, Setting, gives, series

_TALIB: Any = talib  # its stubs leave out the tables and classes used here
_ABSTRACT: Any = abstract
NAMES = frozenset(name.lower() for name in _TALIB.get_functions())
AVERAGES = {name.lower(): code for name, code in vars(type(_TALIB.MA_Type)).items() if name.isupper()}
INPUTS = {"price": "x=close", "price0": "x", "price1": "y", "periods": "periods"}
LARGEST_SETTING = 1e30


@cache
def adapted(name: str) -> Function:
    info = _ABSTRACT.Function(name).info
    indicator = _Indicator(name, info)
    inputs = [INPUTS.get(role) or " ".join(columns) for role, columns in info["input_names"].items()]
    spelt, flags = info["output_names"], info["function_flags"] or []
    outputs = [VALUE] if len(spelt) == 1 else [_short(name, output) for output in spelt]
    rules = {output: facts.rule_of(name, output, info["group"], flags) for output in outputs}
    aliases = {long: short for long, short in zip(spelt, outputs, strict=True) if short not in (long, VALUE)}
    plain_arithmetic = info["group"] == "Math Transform" or name in ("add", "sub", "mult", "div")
    return Function(
        name=name,
        about=f"{info['display_name']}.",
        group=f"TA-Lib: {info['group'].lower()}",
        series=series(" ".join(inputs).replace("=close", "") if plain_arithmetic else " ".join(inputs)),
        settings={setting: _setting(setting, default) for setting, default in info["parameters"].items()},
        action=EachSymbol(partial(_Handle, indicator), indicator.once),
        outputs=gives(None, **rules),
        parts=aliases | facts.PARTS.get(name, {}),
        lookback=indicator.lookback,
        has_main=outputs[0] in (VALUE, name) or name in facts.MAIN_FIRST,
        takes_numbers=plain_arithmetic,
        takes_logs=name in facts.LOGARITHMS,
        smooths=name in facts.SMOOTHERS,
        mistaken_for=facts.MISTAKEN_FOR.get(name, ""),
    )


def _short(function: str, output: str) -> str:
    """`macdsignal` is `signal`, and `upperband` is `upper`."""
    stem = function.removesuffix("ext").removesuffix("fix")
    return output.removesuffix("band") if output.endswith("band") else output.removeprefix(stem) or output


def _setting(name: str, default: float) -> Setting:
    if name.endswith("matype"):
        return Setting(next(word for word, code in AVERAGES.items() if code == default), words=AVERAGES)
    if isinstance(default, int):
        return Setting(str(default))
    text = "nbdevup" if name == "nbdevdn" else f"{default:g}"  # so that bbands(close, 20, 3) is 3 on both sides
    return Setting(text, "real", -LARGEST_SETTING, LARGEST_SETTING)


@final
class _Indicator:
    def __init__(self, name: str, info: dict[str, Any]) -> None:
        self.name = name
        self.handle = getattr(_TALIB.stream, name.upper())
        self.outputs = len(info["output_names"])
        self._batch = unwrap(getattr(_TALIB, name.upper()))  # past the wrapper that looks for pandas and Polars
        self._positions = [name in facts.POSITIONS or f"{name}.{o}" in facts.POSITIONS for o in info["output_names"]]
        self._may_overflow = any(flag.startswith("Output can be") for flag in info["function_flags"] or [])
        self.lookback = cache(self._lookback)

    def _lookback(self, **settings: float) -> int:
        function = _ABSTRACT.Function(self.name)
        function.set_parameters(settings)
        if function.lookback < 0:
            given = ", ".join(f"{name}={value:g}" for name, value in settings.items())
            hint = facts.MISTAKEN_FOR.get(self.name, "Most lengths start at 2, and few settings go below 0.")
            raise InputError(f"{self.name} cannot take {given}. {hint}")
        return int(function.lookback)

    def once(self, **settings: float) -> Feeder:
        lookback, values = self.lookback(**settings), tuple(settings.values())
        return lambda *inputs: self.tidy(as_tuple(self._batch(*inputs, *values)), 0, lookback)

    def tidy(self, results: Sequence[Array], seen: int, lookback: int) -> list[Array]:
        """The outputs for the bars after the first `seen`, as floats, with NaN where TA-Lib warms up with zeros."""
        tidied = []
        for values, is_position in zip(results, self._positions, strict=True):
            if values.dtype.kind != "f":
                values = values.astype(np.float64)
                values[: max(lookback - seen, 0)] = np.nan
            if is_position:
                values = np.arange(seen, seen + len(values)) - values
            tidied.append(without_infinities(values) if self._may_overflow else values)
        return tidied


@final
class _Handle:
    """One symbol's indicator. Bars wait until there are enough to open TA-Lib's stream, which then holds all state."""

    def __init__(self, indicator: _Indicator, **settings: float) -> None:
        self._indicator, self._settings = indicator, settings
        self._lookback = indicator.lookback(**settings)
        self._waiting: Sequence[Array] = ()
        self._stream: Any = None
        self._seen = 0

    def __call__(self, *inputs: Array) -> list[Array]:
        count, results = len(inputs[0]), self._open(inputs) if self._stream is None else self._update(inputs)
        self._seen += count
        return self._indicator.tidy(results, self._seen - count, self._lookback)

    def _update(self, inputs: Sequence[Array]) -> Sequence[Array]:
        rows = np.array(
            list(map(self._stream.update, *[values.tolist() for values in inputs], strict=True)), np.float64
        )
        return (rows,) if rows.ndim == 1 else tuple(rows.T.copy())

    def _open(self, inputs: Sequence[Array]) -> Sequence[Array]:
        count = len(inputs[0])
        if self._waiting:
            inputs = [np.concatenate(pair) for pair in zip(self._waiting, inputs, strict=True)]
        if len(inputs[0]) > self._lookback:  # on fewer bars, STOCH can blame its settings
            with suppress(_TALIB.InsufficientHistory):
                self._stream, results = self._indicator.handle.open_and_fill(*inputs, **self._settings)
                self._waiting = ()
                return [values[-count:] for values in as_tuple(results)]
        self._waiting = [values.copy() for values in inputs]
        return tuple(np.full((self._indicator.outputs, count), np.nan))
