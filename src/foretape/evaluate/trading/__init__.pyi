from .classifying import Classification as Classification
from .classifying import classify as classify
from .columns import walk_forward as walk_forward
from .result import TradingTest as TradingTest
from .testing import trade as trade
