"""The models by the names that `--model` takes."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, get_type_hints

from foretape.core.errors import InputError, suggestion
from foretape.forecast.baselines import GARCH, HAR, Linear, Naive, Seasonal
from foretape.forecast.ensemble import Auto
from foretape.forecast.model import Model
from foretape.forecast.networks import LSTM, Dense, WaveNet

MODELS: dict[str, type[Model]] = {
    model.name: model for model in (Auto, WaveNet, LSTM, Dense, Linear, HAR, GARCH, Naive, Seasonal)
}
DEFAULT_MODEL = "auto"


def model_named(name: str) -> type[Model]:
    if name.lower() not in MODELS:
        raise InputError(f"There is no model {name!r}. {suggestion(name, MODELS)}")
    return MODELS[name.lower()]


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
    owner = model if hasattr(model, key) else model.training
    hint = str(get_type_hints(type(owner))[key])
    is_list, kind = "Sequence" in hint, float if "float" in hint else int
    try:
        value = tuple(map(int, text.split(","))) if is_list else bool(int(text)) if "bool" in hint else kind(text)
    except ValueError:
        wanted = "whole numbers separated by commas" if is_list else "a number" if kind is float else "a whole number"
        raise InputError(f"--param {key} is {text!r}; give {wanted}.") from None
    changed = replace(owner, **{key: value})
    return changed if owner is model else replace(model, training=changed)
