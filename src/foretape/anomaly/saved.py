"""What a model file may hold from this package."""

from foretape.anomaly.autoencoder import FittedNetwork
from foretape.anomaly.baselines import Projection
from foretape.anomaly.catalogue import MODELS
from foretape.anomaly.detector import Detector
from foretape.anomaly.recipe import Part, Recipe

SAVED = MODELS | {
    "detector": Detector,
    "recipe": Recipe,
    "part": Part,
    "network": FittedNetwork,
    "projection": Projection,
}
