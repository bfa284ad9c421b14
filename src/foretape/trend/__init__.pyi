from .model import Trend as Trend
from .model import TrendDetector as TrendDetector
from .model import detect_trend as detect_trend
from .network import TrendNet as TrendNet
from .training import train_trend as train_trend
