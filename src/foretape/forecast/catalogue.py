"""The models by the names that `--model` takes."""

from foretape.core.errors import InputError, suggestion
from foretape.forecast.baselines import Naive
from foretape.forecast.model import Model
from foretape.forecast.networks import LSTM, Dense, WaveNet

MODELS: dict[str, type[Model]] = {model.name: model for model in (WaveNet, LSTM, Dense, Naive)}
DEFAULT_MODEL = "wavenet"


def model_named(name: str) -> type[Model]:
    if name.lower() not in MODELS:
        raise InputError(f"There is no model {name!r}. {suggestion(name, MODELS)}")
    return MODELS[name.lower()]
