from .baselines import Naive as Naive
from .forecaster import Forecaster as Forecaster
from .model import Model as Model
from .networks import LSTM as LSTM
from .networks import Dense as Dense
from .networks import WaveNet as WaveNet
