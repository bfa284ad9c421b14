"""What a model file may hold from this package."""

from foretape.forecast.baselines import LastValue
from foretape.forecast.calibration import Calibrator
from foretape.forecast.catalogue import MODELS
from foretape.forecast.channels import Channel
from foretape.forecast.ensemble import Ensemble
from foretape.forecast.event_inputs import EventKind
from foretape.forecast.forecaster import Forecaster
from foretape.forecast.network_predictor import Members
from foretape.forecast.plans import Plan
from foretape.forecast.recipe import Recipe
from foretape.forecast.regression import Regression

SAVED = MODELS | {
    "forecaster": Forecaster,
    "recipe": Recipe,
    "channel": Channel,
    "calibrator": Calibrator,
    "last_value": LastValue,
    "members": Members,
    "regression": Regression,
    "ensemble": Ensemble,
    "event_kind": EventKind,
    "plan": Plan,
}
