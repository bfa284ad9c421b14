"""The models that a signal can name, as in `--signal wavenet` or `trend.p_up > 0.8`."""

import dataclasses
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from foretape.core.errors import InputError, suggestion
from foretape.core.registry import MODELS, public_object
from foretape.features.language.program import columns_read

OTHERS = {"classifier": "Classifier", "trend": "Trend", "anomaly": "Autoencoder"}
NAMES = ("forecast", *OTHERS, *MODELS["forecast"])
HORIZON = 5  # with closes alone a fill is a bar late, so a forecast of one bar would be spent before it is traded
MODEL_FILE_SUFFIX = ".foretape"


def named_model(name: str, **settings: Any) -> Any:
    """A model with those of the settings that it has, and that are not None."""
    from foretape.forecast.catalogue import DEFAULT_MODEL, model_named

    if name not in NAMES:
        raise InputError(f"There is no model or model file {name!r}. {suggestion(name, NAMES)}")
    kind: Any = (
        public_object(OTHERS[name]) if name in OTHERS else model_named(DEFAULT_MODEL if name == "forecast" else name)
    )
    given = {"horizon": HORIZON} | {key: value for key, value in settings.items() if value is not None}
    if name in OTHERS:
        given.pop("target", None)  # theirs is another thing than a forecaster's
    return kind(**{field.name: given[field.name] for field in dataclasses.fields(kind) if field.name in given})


def models_named_in(formulas: Iterable[str], columns: Iterable[str]) -> list[str]:
    """The models whose outputs the formulas read, and the bars do not hold yet."""
    held = {column.partition(".")[0] for column in columns if "." in column}
    found = (name.partition(".")[0].lower() for name in columns_read(formulas) if "." in name)
    return [name for name in dict.fromkeys(found) if name in NAMES and name not in held]


def is_model_file(request: Any) -> bool:
    if not isinstance(request, str):
        return isinstance(request, Path)
    try:
        return request.endswith(MODEL_FILE_SUFFIX) or ("." in request and Path(request).is_file())
    except OSError, ValueError:  # a long formula is no file name
        return False
