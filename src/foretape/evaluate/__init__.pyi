from .backtesting import backtest as backtest
from .results import Backtest as Backtest
from .tuning import Tuning as Tuning
from .tuning import tune as tune
