"""The detectors by name."""

from foretape.anomaly.autoencoder import Autoencoder
from foretape.anomaly.baselines import PCA, ZScore
from foretape.anomaly.model import AnomalyModel

MODELS: dict[str, type[AnomalyModel]] = {model.name: model for model in (Autoencoder, ZScore, PCA)}
