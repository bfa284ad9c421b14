"""The one table of models by name, and of the kinds that a model file may hold.

A kind is part of the file format and never changes. Where its class lives, and what it is called, may change freely.
"""

import sys
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, NamedTuple

from foretape.core.errors import InputError, suggestion

# By family, and then by the name that `--model` takes. A model's kind is "family.name".
MODELS = {
    "forecast": {
        "auto": "foretape.forecast.ensemble:Auto",
        "pretrained": "foretape.forecast.pretrained.model:Pretrained",
        "wavenet": "foretape.forecast.networks:WaveNet",
        "lstm": "foretape.forecast.networks:LSTM",
        "dense": "foretape.forecast.networks:Dense",
        "linear": "foretape.forecast.baselines:Linear",
        "har": "foretape.forecast.baselines:HAR",
        "garch": "foretape.forecast.baselines:GARCH",
        "naive": "foretape.forecast.baselines:Naive",
        "seasonal": "foretape.forecast.baselines:Seasonal",
        "smoothing": "foretape.forecast.smoothing:Smoothing",
    },
    "anomaly": {
        "autoencoder": "foretape.anomaly.autoencoder:Autoencoder",
        "zscore": "foretape.anomaly.baselines:ZScore",
        "pca": "foretape.anomaly.baselines:PCA",
    },
    "classify": {"classifier": "foretape.classify.classifier:Classifier"},
    "trend": {"trend": "foretape.trend.model:Trend"},
}
KINDS = {f"{family}.{name}": home for family, models in MODELS.items() for name, home in models.items()} | {
    "anomaly.detector": "foretape.anomaly.detector:Detector",
    "anomaly.network": "foretape.anomaly.autoencoder:FittedNetwork",
    "anomaly.part": "foretape.anomaly.schema:Part",
    "anomaly.projection": "foretape.anomaly.baselines:Projection",
    "anomaly.schema": "foretape.anomaly.schema:PartSchema",
    "anomaly.tail": "foretape.anomaly.threshold:Tail",
    "classify.fitted": "foretape.classify.fitted:FittedClassifier",
    "data.calendar": "foretape.data.calendar.calendar:Calendar",
    "data.clock": "foretape.data.clock:Clock",
    "data.timeline": "foretape.data.events:Timeline",
    "features.features": "foretape.features.computing:Features",
    "forecast.calibrator": "foretape.forecast.calibration:Calibrator",
    "forecast.dynamics": "foretape.forecast.paths.dynamics:Dynamics",
    "forecast.ensemble": "foretape.forecast.ensemble:Ensemble",
    "forecast.forecaster": "foretape.forecast.model:Forecaster",
    "forecast.last_value": "foretape.forecast.baselines:LastValue",
    "forecast.members": "foretape.forecast.network_predictor:NetworkPredictor",
    "forecast.pretrained_net": "foretape.forecast.pretrained.net:PretrainedNet",
    "forecast.pretrained_predictor": "foretape.forecast.pretrained.predictor:PretrainedPredictor",
    "forecast.regression": "foretape.forecast.regression:Regression",
    "inputs.cycle": "foretape.inputs.profiles:Cycle",
    "inputs.event_kind": "foretape.inputs.events:EventKind",
    "inputs.input": "foretape.inputs.input:Input",
    "inputs.known": "foretape.inputs.known:KnownCovariate",
    "inputs.layout": "foretape.inputs.input:InputLayout",
    "inputs.profile": "foretape.inputs.profiles:Profile",
    "inputs.scaling": "foretape.inputs.scaling:Scaling",
    "inputs.schema": "foretape.inputs.schema:InputSchema",
    "inputs.smoothed": "foretape.inputs.smoothed:Smoothed",
    "inputs.transform": "foretape.inputs.transform:TargetTransform",
    "nets.loss_curve": "foretape.nets.settings:LossCurve",
    "nets.training": "foretape.nets.settings:Training",
    "nets.training_state": "foretape.nets.settings:TrainingState",
    "risk.fitted": "foretape.risk.portfolio:RiskModel",
    "risk.portfolio": "foretape.risk.portfolio:Portfolio",
    "stats.filter_bank": "foretape.stats.smoothing:FilterBank",
    "trend.detector": "foretape.trend.model:TrendDetector",
    "trend.net": "foretape.trend.network:TrendNet",
}
USER_PREFIX = "user."


class ModelFamily(NamedTuple):
    word: str  # what a signal calls it, as in `classifier.p_above`
    default: str
    base: str  # the class that all its descriptions derive from


FAMILIES = {
    "forecast": ModelFamily("forecast", "auto", "foretape.forecast.model:Model"),
    "classify": ModelFamily("classifier", "classifier", "foretape.classify.settings:ClassifierSettings"),
    "trend": ModelFamily("trend", "trend", "foretape.trend.model:Trend"),
    "anomaly": ModelFamily("anomaly", "autoencoder", "foretape.anomaly.settings:DetectorSettings"),
}

_user_models: dict[str, type] = {}  # all of them are forecasters
_user_kinds: dict[type, str] = {}  # in order of registering, with classes that were since defined again


def add_user_model(name: str, model: type, parts: tuple[type, ...]) -> None:
    """Its kinds are apart from foretape's own, so no later release can take their place."""
    _user_models[name] = model
    _user_kinds[model] = USER_PREFIX + name
    _user_kinds.update({part: f"{USER_PREFIX}{name}.{number}" for number, part in enumerate(parts)})


def model_names(family: str) -> list[str]:
    return list(MODELS[family] | (_user_models if family == "forecast" else {}))


def model_class(family: str, name: str) -> Any:
    """A user's model wins over a built-in one of its name."""
    key = name.lower()
    if key not in (names := model_names(family)):
        raise InputError(f"There is no model {name!r}. {suggestion(name, names)}")
    return _user_models[key] if family == "forecast" and key in _user_models else resolve_name(MODELS[family][key])


def kind_of(cls: type) -> str | None:
    """What a model file calls this class; None if it may not hold one."""
    return _user_kinds.get(cls) or next((kind for kind, home in KINDS.items() if _is_home(home, cls)), None)


def family_of(cls: type) -> str | None:
    """The family of a model's description; None for a user's class that derives from none of foretape's."""
    found = (name for name, family in FAMILIES.items() for base in cls.__mro__ if _is_home(family.base, base))
    return next(found, None)


def class_of(kind: str) -> Any:
    if kind in KINDS:
        return resolve_name(KINDS[kind])
    if found := [cls for cls, its_kind in _user_kinds.items() if its_kind == kind]:
        return found[-1]
    if kind.startswith(USER_PREFIX):
        name = kind.split(".")[1]
        raise InputError(f"it holds your own model {name!r}; register that before loading, or give --import")
    raise InputError(f"it holds a {kind!r}, which this release does not know; upgrade foretape")


def public_object(name: str) -> Any:
    """For the few places where a lower layer hands over to a higher one, as a result does to be drawn."""
    return getattr(import_module("foretape"), name)


def _is_home(home: str, cls: type) -> bool:
    """It imports nothing: a class cannot come from a module that was never loaded."""
    module, _, name = home.partition(":")
    return module in sys.modules and vars(sys.modules[module]).get(name) is cls
