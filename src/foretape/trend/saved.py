"""What a model file may hold from this package."""

from foretape.trend.model import Trend, TrendDetector
from foretape.trend.network import TrendNet

SAVED = {"trend": Trend, "detector": TrendDetector, "net": TrendNet}
