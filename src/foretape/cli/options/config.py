"""Options from a TOML file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any
lazy import tomllib

from foretape.cli.catalogue import command_names
from foretape.cli.render.help import long_name
from foretape.core.errors import InputError, suggestion


def defaults_from(path: Path, name: str, command_named: Callable[[str], Any]) -> dict[str, Any]:
    """A command's defaults. Keys at the top serve each command that has the option; a [command] table serves one."""
    try:
        settings = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path after --config.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    names = command_names()
    tables = {key: value for key, value in settings.items() if key in names and isinstance(value, dict)}
    shared = {key: value for key, value in settings.items() if key not in tables}
    for table, keys in tables.items():
        _require_known(keys, _options(command_named(table)), f"{path}: [{table}] has no option")
    options = _options(command_named(name))
    if any(_spelled(key) not in options for key in shared):
        everyones = {key: each for other in names for key, each in _options(command_named(other)).items()}
        _require_known(shared, everyones, f"{path}: there is no command or option")
    chosen = [(_spelled(key), value) for table in (shared, tables.get(name, {})) for key, value in table.items()]
    return {options[key].name: _as_typed(value, options[key], path) for key, value in chosen if key in options}


def _spelled(key: str) -> str:
    return key.lower().replace("_", "-")


def _options(command: Any) -> dict[str, Any]:
    return {_spelled(long_name(each).lstrip("-")): each for each in command.params if each.name != "config"}


def _require_known(keys: dict[str, Any], options: dict[str, Any], complaint: str) -> None:
    for key in keys:
        if _spelled(key) not in options:
            raise InputError(f"{complaint} {key!r}. {suggestion(key, [*options, *command_names()])}")


def _as_typed(value: Any, option: Any, path: Path) -> Any:
    """A TOML value as the text that a user would have typed, so that it passes the same checks."""
    is_flag = getattr(option, "is_flag", False)
    if isinstance(value, bool) != is_flag:
        wanted = "true or false" if is_flag else "a value, not true or false"
        raise InputError(f"{path}: {long_name(option).lstrip('-')} takes {wanted}.")
    if is_flag:
        return value
    if isinstance(value, dict):
        value = [f"{key}={_text(each)}" for key, each in value.items()]
    if option.multiple or option.nargs != 1:
        return list(map(_text, value if isinstance(value, list) else [value]))
    return _text(value)


def _text(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
