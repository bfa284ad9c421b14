"""The models that a signal can name, as in `--signal wavenet` or `trend.p_up > 0.8`."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from foretape.core.errors import InputError, suggestion
from foretape.core.protocols import Fittable, Fitted, description_of
from foretape.core.registry import FAMILIES, family_of, model_class, model_names
from foretape.features.language.program import columns_read

HORIZON = 5  # with closes alone a fill is a bar late, so a forecast of one bar would be spent before it is traded
MODEL_FILE_SUFFIX = ".foretape"


def signal_names() -> dict[str, tuple[str, str]]:
    """Each name, as a formula spells it, with the family and the registry's name of the model that it stands for."""
    families = {family.word: (name, family.default) for name, family in FAMILIES.items()}
    return families | {spelled(name): ("forecast", name) for name in model_names("forecast")}


def spelled(name: str) -> str:
    """A formula would read the hyphen in a model's name as a minus."""
    return name.strip().lower().replace("-", "_")


def kind_of(model: Any) -> str:
    """What a model's columns start with, unless the user names it."""
    if isinstance(model, type) or not isinstance(model, Fittable | Fitted):
        raise InputError(f"{model!r:.60} is not a formula or a model. Give text, or a model such as ft.WaveNet().")
    family = family_of(type(description_of(model)))
    return "model" if family is None else FAMILIES[family].word


def named_model(name: str, **settings: Any) -> Any:
    """A model with those of the settings that it has, and that are not None."""
    if name not in (names := signal_names()):
        raise InputError(f"There is no model or model file {name!r}. {suggestion(name, names)}")
    family, key = names[name]
    kind = model_class(family, key)
    given = {"horizon": HORIZON} | {key: value for key, value in settings.items() if value is not None}
    if family != "forecast":
        given.pop("target", None)  # theirs is another thing than a forecaster's
    return kind(**{field.name: given[field.name] for field in dataclasses.fields(kind) if field.name in given})


def models_named_in(formulas: Iterable[str], columns: Iterable[str]) -> list[str]:
    """The models whose outputs the formulas read, and the bars do not hold yet."""
    held = {column.partition(".")[0] for column in columns if "." in column}
    found = (name.partition(".")[0].lower() for name in columns_read(formulas) if "." in name)
    return [name for name in dict.fromkeys(found) if name in signal_names() and name not in held]


def is_model_file(request: Any) -> bool:
    if not isinstance(request, str):
        return isinstance(request, Path)
    try:
        return request.endswith(MODEL_FILE_SUFFIX) or ("." in request and Path(request).is_file())
    except OSError, ValueError:  # a long formula is no file name
        return False
