"""Matches a call's arguments with a function's series and settings."""

from collections.abc import Callable
from itertools import takewhile
from typing import Any

from foretape.core.errors import InputError, suggestion
from foretape.features.functions.function import Function
from foretape.features.language.syntax import Call, Name, Tree, parse, written

MOST_LEVELS = 100
PRICE_ROLES = ("open", "high", "low", "close")
LENGTH_NAMES = ("n", "timeperiod", "period", "length", "window", "span")
TALIB_ROLES = {"real": "x", "price": "x", "close": "x", "real0": "x", "real1": "y"}


def assign(function: Function, call: Call, is_number: Callable[[Tree], bool]) -> dict[str, Tree]:
    """What the call gives for each series and setting. Series come first, and may be left to their defaults."""
    roles = list(function.series)
    leading = list(takewhile(lambda tree: function.takes_numbers or not is_number(tree), call.arguments[: len(roles)]))
    assigned = _series(roles, leading) | _settings(function, list(call.arguments[len(leading) :]), is_number)
    for keyword, value in call.keywords:
        if (name := _meant_by(keyword, function)) in assigned:
            raise InputError(f"{function.name} is given {name} twice. {function.usage}")
        assigned[name] = value
    prices = [role for role in roles if role in PRICE_ROLES]
    if len(leading) == 1 and roles[0] in prices and not set(prices[1:]) & set(assigned):
        assigned |= dict.fromkeys(prices, leading[0])  # one series stands for the whole bar
    for role, default in function.series.items():
        if role not in assigned and (default is None or (leading and role in prices)):
            raise InputError(f"{function.name} needs a series for {role}. {function.usage}")
    return assigned


def _series(roles: list[str], given: list[Tree]) -> dict[str, Tree]:
    """By position; but the bar's own columns take their own places, in whatever order another library has them."""
    by_name: dict[str, Tree] = {tree.text.lower(): tree for tree in given if isinstance(tree, Name)}
    is_bar = set(by_name) == set(roles) and set(roles) <= {*PRICE_ROLES, "volume"}
    return by_name if is_bar else dict(zip(roles, given, strict=False))


def _settings(function: Function, given: list[Tree], is_number: Callable[[Tree], bool]) -> dict[str, Tree]:
    """By position. A few plain numbers pass over kinds of average: `stoch(14, 3, 3)` is three lengths, as on charts."""
    settings = dict(function.settings)
    lengths = {name: setting for name, setting in settings.items() if not name.endswith("matype")}
    if len(given) <= len(lengths) < len(settings) and all(map(is_number, given)):
        settings = lengths
    assigned = {}
    for name, setting in settings.items():
        if given and setting.kind == "numbers" and not _is_list(given[0]):
            given = [Call("[]", tuple(given))]
        if given:
            assigned[name] = given.pop(0)
    if given:
        raise InputError(f"{function.name} has too many arguments. {function.usage}")
    return assigned


def _meant_by(keyword: str, function: Function) -> str:
    """Libraries have many words for a length, and TA-Lib calls a series `real`."""
    names = [*function.series, *function.settings]
    spellings = [keyword, f"{keyword}period", TALIB_ROLES.get(keyword)]
    if keyword in LENGTH_NAMES:
        spellings += [*LENGTH_NAMES, "fastk_period"]
    if (name := next((each for each in spellings if each in names), None)) is None:
        raise InputError(f"{function.name} has no argument {keyword!r}. {function.usage}")
    return name


def setting_tree(function: Function, name: str) -> Tree:
    if (default := function.settings[name].default) is None:
        raise InputError(f"{function.name} needs {name}. {function.usage}")
    return parse(default).tree


def setting_value(function: Function, name: str, tree: Tree, number_of: Callable[[Tree], float | None]) -> Any:
    """A number or a list of them, checked."""
    if function.settings[name].kind != "numbers":
        return _number(function, name, tree, number_of)
    items = tree.arguments if isinstance(tree, Call) and _is_list(tree) else (tree,)
    if not 1 <= len(items) <= MOST_LEVELS:
        raise InputError(f"{function.name} has {len(items)} {name}; give 1 to {MOST_LEVELS}.")
    return tuple(dict.fromkeys(_number(function, name, item, number_of) for item in items))


def _number(function: Function, name: str, tree: Tree, number_of: Callable[[Tree], float | None]) -> float:
    setting, label = function.settings[name], f"{function.name}'s {name}"
    if isinstance(tree, Name) and (word := tree.text.lower().rpartition("ma_type.")[2]) in setting.words:
        return setting.words[word]
    if (value := number_of(tree)) is None:
        hint = suggestion(written(tree), setting.words) if setting.words else f"It must be a number. {function.usage}"
        raise InputError(f"{label} is {written(tree)}. {hint}")
    if setting.kind == "whole" and not value.is_integer():
        raise InputError(f"{label} is {value:g}; it must be a whole number.")
    if not setting.low <= value <= setting.high:
        limit = f"at least {setting.low:,g}" if value < setting.low else f"at most {setting.high:,g}"
        raise InputError(f"{label} is {value:g}; it must be {limit}.")
    return int(value) if setting.kind == "whole" else value


def _is_list(tree: Tree) -> bool:
    return isinstance(tree, Call) and tree.function == "[]"
