"""Forecasting models by name: those that `--model` takes, and a user's own."""

import re
from collections.abc import Callable, Sequence
from configparser import ConfigParser
from dataclasses import fields, replace
from functools import partial
from typing import Any, get_type_hints

from foretape.core.errors import InputError, suggestion
from foretape.core.registry import add_user_model, model_class
from foretape.forecast.model import Model

DEFAULT_MODEL = "auto"
# How `--param` reads a setting, by the first of these words that its type holds; and what it asks for.
SETTING_READERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "Sequence": (lambda text: tuple(map(int, text.split(","))), "whole numbers separated by commas"),
    "bool": (lambda text: ConfigParser.BOOLEAN_STATES[text.lower()], "true or false"),
    "str": (str, "text"),
    "float": (float, "a number"),
    "": (int, "a whole number"),
}


def register_model(model: type[Model] | None = None, *, parts: Sequence[type] = ()) -> Any:
    """Let a model of your own be saved, loaded and named by `--model`. It works as a decorator too.

    A file holds the model's `name` and its fields, but not its code, so register it again before loading.

    Parameters:
        model: A frozen dataclass that subclasses `Model` or `Network`, and has a `name`.
        parts: Your own dataclasses that a fitted one holds, such as its `Predictor`. Keep their order.

    Example:
        >>> @ft.register_model
        ... class PriceOnly(ft.Model):
        ...     name = "price-only"
        ...
        ...     def learn(self, data, fits):
        ...         return ft.fit_regression(fits.design, lambda each, target: each.name == "price")
        >>> PriceOnly(target="volume").fit(bars).save("price-only.foretape")
    """
    if model is None:
        return partial(register_model, parts=parts)
    if not (isinstance(model, type) and issubclass(model, Model)):
        raise InputError(f"{model!r} is no subclass of Model. For a function, use register.")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", str(vars(model).get("name", ""))):
        raise InputError(f'{model.__name__} needs a name of its own in small letters, such as name = "my-model".')
    add_user_model(model.name, model, tuple(parts))
    return model


def model_named(name: str) -> type[Model]:
    model: type[Model] = model_class("forecast", name)
    return model


def models_named(names: Sequence[str], task: dict[str, Any], settings: Sequence[str]) -> list[Model]:
    """Models of one task. Each takes those of the `key=value` settings that it has, its training's among them."""
    models = [model_named(name)(**task) for name in dict.fromkeys(names)]
    for setting in settings:
        key, _, text = setting.partition("=")
        if key not in (choices := {name: None for model in models for name in _adjustable(model)}):
            way_out = suggestion(key, choices) if choices else "It has no settings."
            raise InputError(f"--param {key} is no setting of {' or '.join(names)}. {way_out}")
        models = [_with_setting(model, key, text) if key in _adjustable(model) else model for model in models]
    return models


def _adjustable(model: Model) -> dict[str, Any]:
    own = {key: value for key, value in vars(model).items() if key not in {field.name for field in fields(Model)}}
    training = own.pop("training", None)
    return own | (vars(training) if training else {})


def _with_setting(model: Any, key: str, text: str) -> Any:
    owner = model if key in vars(model) else model.training
    hint = str(get_type_hints(type(owner))[key])
    parse, wanted = next(reader for word, reader in SETTING_READERS.items() if word in hint)
    try:
        value = parse(text)
    except ValueError, KeyError:
        raise InputError(f"--param {key} is {text!r}; give {wanted}.") from None
    changed = replace(owner, **{key: value})
    return changed if owner is model else replace(model, training=changed)
