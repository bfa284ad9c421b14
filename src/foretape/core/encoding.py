"""Models as JSON and bare arrays, and back. Every field is checked against its type as it is rebuilt."""

import dataclasses
import types
import typing
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.core.formula_text import FormulaText, may_call_functions, pinned
from foretape.core.registry import class_of, kind_of

ARRAY_KINDS = "biuf"


@typing.runtime_checkable
class Checked(typing.Protocol):
    """A saved type whose fields must agree with each other."""

    def check_saved(self) -> None: ...


def encode(value: Any, arrays: dict[str, Array]) -> Any:
    """A value as JSON data. Its arrays move into `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": repr(value)}
    if isinstance(value, str) and may_call_functions(value):
        return {"formula": str(value), "user_functions": sorted(pinned(value).user_functions)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
        name = str(len(arrays))
        arrays[name] = np.array(value, order="C")
        return {"array": name}
    if isinstance(value, tuple | list):
        return [encode(item, arrays) for item in value]
    if isinstance(value, dict):
        return {"map": {key: encode(item, arrays) for key, item in value.items()}}
    if (kind := kind_of(type(value))) is None:
        raise InputError(
            f"it has a {type(value).__name__} in it, and a model file holds data only, of registered models"
        )
    fields = [field.name for field in dataclasses.fields(value) if field.init]
    return {"kind": kind, "fields": {name: encode(getattr(value, name), arrays) for name in fields}}


def decode(value: Any, arrays: dict[str, Array]) -> Any:
    """The inverse of `encode`. It empties `arrays`, so that no array serves twice."""
    if isinstance(value, list):
        return tuple(decode(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "formula" in value:
        return FormulaText(value["formula"], value["user_functions"])
    if "float" in value:
        return float(value["float"])
    if "array" in value:
        return arrays.pop(value["array"])
    if "map" in value:
        return {key: decode(item, arrays) for key, item in value["map"].items()}
    return _build(value["kind"], {name: decode(item, arrays) for name, item in value["fields"].items()})


def _build(kind: str, values: dict[str, Any]) -> Any:
    cls = class_of(kind)
    hints = _hints(cls)
    for name, value in values.items():
        if name not in hints:
            raise InputError(f"its {kind} has a {name!r}, which this release does not know; upgrade foretape")
        if not has_type(value, hints[name]):
            raise InputError(f"the {name} of its {kind} has the wrong type; fit the model again")
    try:
        built = cls(**values)
        if isinstance(built, Checked):
            built.check_saved()
    except InputError as error:
        raise InputError(f"its {kind} is not valid: {error}") from None
    return built


@cache
def _hints(cls: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}


def has_type(value: Any, hint: Any) -> bool:
    origin, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
    if isinstance(origin, typing.TypeAliasType):
        return has_type(value, origin.__value__)
    if origin is Any:
        return True
    if origin in (typing.Union, types.UnionType):
        return any(has_type(value, part) for part in parts)
    if origin is typing.Literal:
        return any(type(value) is type(part) and value == part for part in parts)
    if origin is tuple and parts and parts[-1] is not ...:
        return isinstance(value, tuple) and len(value) == len(parts) and all(map(has_type, value, parts, strict=True))
    if origin in (tuple, list, Sequence):
        return isinstance(value, tuple) and (not parts or all(has_type(item, parts[0]) for item in value))
    if origin in (dict, Mapping):
        return isinstance(value, dict) and (not parts or all(has_type(item, tuple[parts]) for item in value.items()))  # type: ignore[valid-type]
    if origin is np.ndarray:
        return isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS
    return isinstance(value, int | float if origin is float else origin)
