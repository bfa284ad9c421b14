"""What the drivers ask of a model: the walk-forward test, `audit` and `watch` tell models apart by these alone.

A user's object takes part by having the methods; it need not inherit from anything.
"""

from collections.abc import Sequence
from typing import Any, Protocol, TypeIs, runtime_checkable

import pandas as pd


@runtime_checkable
class Fittable(Protocol):
    """A description of a model. Fitting leaves it as it is."""

    def fit(self, bars: Any, *, events: Any = None, until: Any = None) -> Fitted: ...


@runtime_checkable
class Fitted(Protocol):
    """Gives a table with `symbol`, and `time` or `origin`. The protocols below are what it may offer besides."""

    def predict(self, bars: Any, *, events: Any = None) -> pd.DataFrame: ...


@runtime_checkable
class Streams(Protocol):
    def stream(self, history: Any, *, events: Any = None) -> Any: ...


@runtime_checkable
class HasCutoff(Protocol):
    cutoff: int | None  # the time of the last bar that it has seen


@runtime_checkable
class HasDescription(Protocol):
    model: Any  # what it was fitted from


@runtime_checkable
class HasEvents(Protocol):
    events: Any  # those that it was fitted with


@runtime_checkable
class ReadsFormulas(Protocol):
    inputs: Sequence[str]


@runtime_checkable
class ReadsAhead(Protocol):
    known: Sequence[str]  # columns whose values are known in advance, and so are read from later rows


def is_fitted(model: object) -> TypeIs[Fitted]:
    """An object that has both `fit` and `predict`, as in scikit-learn, is fitted only if it says up to when."""
    return isinstance(model, Fitted) and (isinstance(model, HasCutoff) or not isinstance(model, Fittable))


def description_of(model: object) -> Any:
    """What a fitted model was fitted from. Anything else is its own description."""
    return model.model if is_fitted(model) and isinstance(model, HasDescription) else model


def cutoff_of(model: object) -> int | None:
    return model.cutoff if isinstance(model, HasCutoff) else None


def known_columns(model: object) -> Sequence[str]:
    described = description_of(model)
    return described.known if isinstance(described, ReadsAhead) else ()
