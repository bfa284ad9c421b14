"""What every model's description has in common: it takes its settings as callers write them, and it must be fitted."""

from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from foretape.core.encoding import has_type
from foretape.core.errors import InputError

USES_OF_A_FIT = ("forecast", "predict", "stream", "refit", "paths", "screen", "segments", "save", "summary")


class NotFittedError(InputError, AttributeError):
    """An AttributeError too, so that `hasattr` still answers."""


@dataclass(frozen=True)
class Unfitted:
    """A frozen description, whose `fit` returns another object."""

    def __post_init__(self) -> None:
        conform(self)

    if not TYPE_CHECKING:  # or type checkers would accept any attribute

        def __getattr__(self, name: str) -> NoReturn:
            kind = type(self).__name__
            if name in USES_OF_A_FIT:
                raise NotFittedError(f"This {kind} is not fitted. `fit` returns the model to use: model.fit(bars).")
            raise AttributeError(f"{kind!r} object has no attribute {name!r}", name=name, obj=self)


def conform(settings: Any) -> None:
    """Bring a frozen dataclass's fields to their declared types: lists to tuples, one value to a tuple of one."""
    for field in fields(settings):
        with suppress(TypeError):  # a user's annotation that cannot be checked
            value = _plain(getattr(settings, field.name))
            object.__setattr__(settings, field.name, value)
            object.__setattr__(settings, field.name, _of_type(field.name, value, field.type))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's and pandas' arrays and scalars
        value = np.asarray(value).tolist()
    value = sorted(value) if isinstance(value, Set) else value
    return tuple(map(_plain, value)) if type(value) in (list, tuple, range) or isinstance(value, Iterator) else value


def _of_type(name: str, value: Any, hint: Any) -> Any:
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    switch = bool(whole) if type(whole) is int and whole in (0, 1) else value
    for reading in (value, whole, (value,), switch):
        if has_type(reading, hint):
            return reading
    wanted = hint.__name__ if isinstance(hint, type) else str(hint).replace("collections.abc.", "")
    raise InputError(f"{name} is {value!r:.60}; it must be of type {wanted}.")
