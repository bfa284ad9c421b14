"""What a model file may hold from this package."""

from foretape.forecast.baselines import LastValue
from foretape.forecast.calibration import Calibrator
from foretape.forecast.catalogue import MODELS
from foretape.forecast.channels import Channel
from foretape.forecast.forecaster import Forecaster
from foretape.forecast.inputs import Recipe
from foretape.forecast.network_predictor import Members

SAVED = MODELS | {
    "forecaster": Forecaster,
    "recipe": Recipe,
    "channel": Channel,
    "calibrator": Calibrator,
    "last_value": LastValue,
    "members": Members,
}
