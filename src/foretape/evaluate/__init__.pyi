from .backtesting import Backtest as Backtest
from .backtesting import backtest as backtest
