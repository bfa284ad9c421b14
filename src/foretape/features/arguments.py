"""Matches a call's arguments with a function's series and settings."""

from collections.abc import Callable
from typing import Any

from foretape.core.errors import InputError, suggestion
from foretape.features.function import Function, Setting
from foretape.features.syntax import Call, Name, Tree, parse, written

MOST_LEVELS = 100
PRICE_ROLES = ("open", "high", "low", "close")


def assign(function: Function, call: Call, is_number: Callable[[Tree], bool]) -> dict[str, Tree]:
    """What the call gives for each series and setting. Series come first, and may be left to their defaults."""
    roles, given = list(function.series), list(call.arguments)
    leading = 0
    while leading < min(len(roles), len(given)) and (function.takes_numbers or not is_number(given[leading])):
        leading += 1
    assigned, rest = dict(zip(roles, given[:leading], strict=False)), given[leading:]
    for name, setting in function.settings.items():
        if rest and setting.kind == "numbers" and not _is_list(rest[0]):
            rest = [Call("[]", tuple(rest))]
        if rest:
            assigned[name] = rest.pop(0)
    if rest:
        raise InputError(f"{function.name} has too many arguments. Write {function.signature}.")
    for name, value in call.keywords:
        name = "timeperiod" if name == "n" and "timeperiod" in function.settings else name
        if name not in function.series and name not in function.settings:
            raise InputError(f"{function.name} has no argument {name!r}. Write {function.signature}.")
        if name in assigned:
            raise InputError(f"{function.name} is given {name} twice. Write {function.signature}.")
        assigned[name] = value
    prices = [role for role in roles if role in PRICE_ROLES]
    if leading == 1 and roles[0] in prices and not set(prices[1:]) & set(assigned):
        assigned |= dict.fromkeys(prices, given[0])  # one series stands for the whole bar
    for role, default in function.series.items():
        if role not in assigned and (default is None or (leading and role in prices)):
            raise InputError(f"{function.name} needs a series for {role}. Write {function.signature}.")
    return assigned


def setting_tree(function: Function, name: str) -> Tree:
    if (default := function.settings[name].default) is None:
        raise InputError(f"{function.name} needs {name}. Write {function.signature}.")
    return parse(default).tree


def setting_value(label: str, setting: Setting, tree: Tree, number_of: Callable[[Tree], float | None]) -> Any:
    """A number or a list of them, checked."""
    if setting.kind == "numbers":
        items = tree.arguments if isinstance(tree, Call) and _is_list(tree) else (tree,)
        if not 1 <= len(items) <= MOST_LEVELS:
            raise InputError(f"{label} number {len(items)}; give 1 to {MOST_LEVELS}.")
        return tuple(dict.fromkeys(_number(label, setting, item, number_of) for item in items))
    return _number(label, setting, tree, number_of)


def _number(label: str, setting: Setting, tree: Tree, number_of: Callable[[Tree], float | None]) -> float:
    if isinstance(tree, Name) and tree.text.lower() in setting.words:
        return setting.words[tree.text.lower()]
    if (value := number_of(tree)) is None:
        hint = suggestion(written(tree), setting.words) if setting.words else "It must be a number, not a series."
        hint += " For two series, use maximum or minimum." if label.startswith(("max's", "min's")) else ""
        raise InputError(f"{label} is {written(tree)}. {hint}")
    if setting.kind == "whole" and not value.is_integer():
        raise InputError(f"{label} is {value:g}; it must be a whole number.")
    if not setting.low <= value <= setting.high:
        limit = f"at least {setting.low:,g}" if value < setting.low else f"at most {setting.high:,g}"
        raise InputError(f"{label} is {value:g}; it must be {limit}.")
    return int(value) if setting.kind == "whole" else value


def _is_list(tree: Tree) -> bool:
    return isinstance(tree, Call) and tree.function == "[]"
