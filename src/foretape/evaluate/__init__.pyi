from .backtesting import backtest as backtest
from .results import Backtest as Backtest
from .surveying import Survey as Survey
from .surveying import survey as survey
from .tuning import Tuning as Tuning
from .tuning import tune as tune
