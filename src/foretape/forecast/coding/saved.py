"""What a model file may hold from this package."""

from foretape.forecast.coding.classifier import Classifier
from foretape.forecast.coding.fitted import FittedClassifier

SAVED = {"classifier": Classifier, "fitted": FittedClassifier}
