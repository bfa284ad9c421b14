"""The functions that a formula may call: ours, the user's, and TA-Lib's."""

from collections.abc import Collection
from difflib import get_close_matches

from foretape.core.errors import InputError
from foretape.core.formula_text import USER_FUNCTIONS
from foretape.features.functions import arithmetic, codes, cross_section, filters, sessions, signals, transforms
from foretape.features.functions.function import Function
lazy from foretape.features.functions import talib_adapter

_MODULES = (arithmetic, transforms, filters, sessions, signals, codes, cross_section)
OURS: dict[str, Function] = {function.name: function for module in _MODULES for function in module.FUNCTIONS}
ALIASES = {"realized_vol": "realised_vol", "if": "where", "std": "stddev", "mean": "sma", "shift": "lag"}
# What other libraries call some functions. Their arguments differ, so these are only suggested.
KNOWN_AS = {
    "bbands": "bb bollinger",
    "cross_rank or percentrank": "rank",
    "crosses_above": "cross crossup",
    "crosses_below": "crossunder crossdown",
    "ema": "ewm ewma",
    "lag": "ref delay",
    "log_diff": "log_return log_returns",
    "lowlag or kama": "ama jma",
    "pct_diff": "pct_change ret return returns",
    "stoch": "stochastic stochastics",
    "the operator ^": "pow power",
    "weekday": "dayofweek day_of_week",
    "where": "iff iif",
}
LEAST_LIKENESS = 0.75  # among hundreds of short names, some name is a little like any word


def find(name: str, user_functions: Collection[str] = ()) -> Function | None:
    """The user's function if the name is among `user_functions`, else the built-in one."""
    if name in user_functions:
        return USER_FUNCTIONS.get(name)
    name = ALIASES.get(name, name)
    if function := OURS.get(name):
        return function
    return talib_adapter.adapted(name) if name in talib_adapter.NAMES else None


def function_named(name: str, user_functions: Collection[str] = ()) -> Function:
    if (function := find(name, user_functions)) is None:
        if name in user_functions:
            raise InputError(f"{name} is a function of your own. Register it first, with ft.register or --import.")
        meant = [ours for ours, theirs in KNOWN_AS.items() if name in theirs.split()]
        meant = meant or get_close_matches(name, names(), 1, LEAST_LIKENESS)
        hint = f"Did you mean {meant[0]}?" if meant else "`foretape features --list` shows them all."
        raise InputError(f"there is no function {name!r}. {hint}")
    return function


def names() -> list[str]:
    """Every function that is called by name."""
    ours = [name for name, function in OURS.items() if function.group != arithmetic.OPERATORS]
    return list(dict.fromkeys([*ours, *USER_FUNCTIONS, *sorted(talib_adapter.NAMES)]))
