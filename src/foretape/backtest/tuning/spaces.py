"""The settings that `tune` tries for each kind of model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

lazy from optuna import Trial

from foretape.core.errors import InputError
from foretape.forecast.ensemble import Auto
from foretape.forecast.model import Model
from foretape.forecast.networks import LSTM, Dense, Network, WaveNet

type Space = Callable[[Trial], Model]

# Few sizes, since each new shape of network is compiled anew.
WIDTHS = (8, 16, 32)


def space_of(model: Model) -> Space:
    if not isinstance(model, Network | Auto):
        raise InputError(f"{model.name} has no settings to search. Tune wavenet, lstm, dense or auto.")

    def suggest(trial: Trial) -> Model:
        training = replace(
            model.training,
            learning_rate=round(trial.suggest_float("learning_rate", 1e-3, 3e-2, log=True), 4),
            weight_decay=round(trial.suggest_float("weight_decay", 1e-3, 1.0, log=True), 4),
            steps=model.training.steps or trial.suggest_int("steps", 100, 1600, log=True),
        )
        return replace(model, training=training, **_design(model, trial))

    return suggest


def _design(model: Model, trial: Trial) -> dict[str, Any]:
    if not isinstance(model, Network):
        return {}
    design: dict[str, Any] = {"dropout": round(trial.suggest_float("dropout", 0, 0.4, step=0.05), 2)}
    if isinstance(model, WaveNet):
        design["channels"] = trial.suggest_categorical("channels", WIDTHS)
        design["dilations"] = tuple(2**power for power in range(trial.suggest_int("depth", 3, 7, step=2)))
    elif isinstance(model, LSTM):
        design["size"] = trial.suggest_categorical("size", WIDTHS)
        design["layers"] = trial.suggest_int("layers", 1, 2)
    elif isinstance(model, Dense):
        design["sizes"] = (2 * trial.suggest_categorical("width", WIDTHS),) * trial.suggest_int("layers", 1, 3)
    return design


def changes(model: Model, tried: Model) -> dict[str, Any]:
    """The settings in which a tried model differs from the given one, named as `--param` takes them."""
    before, after = (_settings(each) for each in (model, tried))
    return {name: value for name, value in after.items() if name not in before or before[name] != value}


def _settings(model: Model) -> dict[str, Any]:
    own = dict(vars(model))
    training = vars(own.pop("training")) if "training" in own else {}
    if "loss" in own:  # in the table of trials, that word is the score
        own["centre_loss"] = own.pop("loss")
    return own | training
