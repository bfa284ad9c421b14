from .classifier import Classifier as Classifier
from .fitted import FittedClassifier as FittedClassifier
