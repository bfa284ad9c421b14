"""The functions that a formula may call: ours, the user's, and TA-Lib's."""

from foretape.core.errors import InputError, suggestion
from foretape.features import arithmetic, codes, cross_section, filters, signals, transforms
from foretape.features.function import Function

_MODULES = (arithmetic, transforms, filters, signals, codes, cross_section)
OURS = {function.name: function for module in _MODULES for function in module.FUNCTIONS}
USERS: dict[str, Function] = {}
ALIASES = {"realized_vol": "realised_vol", "if": "where", "std": "stddev", "mean": "sma", "shift": "lag"}


def find(name: str) -> Function | None:
    name = ALIASES.get(name, name)
    if function := OURS.get(name) or USERS.get(name):
        return function
    from foretape.features import talib_adapter  # only now, since it loads TA-Lib

    return talib_adapter.adapted(name) if name in talib_adapter.NAMES else None


def function_named(name: str) -> Function:
    if (function := find(name)) is None:
        hint = suggestion(name, names())
        hint = hint if hint.startswith("Did") else "`foretape features --list` shows them all."
        raise InputError(f"there is no function {name!r}. {hint}")
    return function


def names() -> list[str]:
    """Every function that is called by name."""
    from foretape.features import talib_adapter

    ours = [name for name, function in OURS.items() if function.group != arithmetic.OPERATORS]
    return [*ours, *USERS, *sorted(talib_adapter.NAMES)]
