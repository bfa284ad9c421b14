"""Trading systems as inputs: +2 or -2 on the entry bar, +1 or -1 while the position is held, and 0 when flat."""

from functools import partial

import numpy as np

from foretape.core.arrays import plain
from foretape.core.errors import InputError
from foretape.features.functions.actions import EachSymbol, Feeder
from foretape.features.functions.function import VALUE, Function, Setting, gives, length, series
from foretape.features.functions.quantities import SIGNAL
from foretape.features.functions.transforms import AVERAGE, defined
lazy from foretape.features.functions.recursions import system_signal

GROUP = "Trading signals"
_system = partial(defined, GROUP)


def _signal() -> Feeder:
    position = np.zeros(1)
    return lambda *conditions: (system_signal(position, *map(plain, conditions)),)


def _require_a_relation(relation: int, **lengths: object) -> int:
    if relation == 0:
        raise InputError("divergence's relation is 0; give positive (1) or negative (-1).")
    return 0


FUNCTIONS = (
    Function(
        name="signal",
        about="A system from any conditions. A buy and a sell on one bar cancel, and an entry overrides an exit.",
        group=GROUP,
        series=series("buy sell exit_long=0 exit_short=0"),
        action=EachSymbol(_signal),
        outputs=gives(SIGNAL),
        takes_numbers=True,
    ),
    _system("crosses_above", "a b", {}, "a > b and lag(a <= b)", "1 on the bar when a passes b.", takes_numbers=True),
    _system("crosses_below", "a b", {}, "crosses_above(b, a)", "1 on the bar when b passes a.", takes_numbers=True),
    _system(
        "breakout",
        "high low close",
        {"n": length(20, 2), "exit": length("n", 2)},
        {
            VALUE: "signal(close > upper, close < lower, close < lag(min(low, exit)), close > lag(max(high, exit)))",
            "upper": "lag(max(high, n))",
            "lower": "lag(min(low, n))",
        },
        "Long on a close above the previous n highs, short below their lows. A shorter `exit` channel goes flat.",
    ),
    _system(
        "crossover",
        "x=close",
        {"fast": length(None), "slow": length(None), "average": AVERAGE},
        {
            VALUE: "signal(average(x, fast) > average(x, slow), average(x, fast) < average(x, slow))",
            "gap": "average_gap(x, fast, slow, average)",
        },
        "Long while the fast average is above the slow one, short while it is below.",
        mistaken_for="For the bar on which one value passes another, use crosses_above(a, b).",
    ),
    _system(
        "macd_system",
        "x=close",
        {"fast": length(12, 2), "slow": length(26, 2), "smoothing": length(9)},
        # Added to x, a gap that is mere rounding of x counts as a tie.
        {VALUE: "signal(x + gap > x, x + gap < x)", "gap": "macd(x, fast, slow, smoothing).hist"},
        "Long while MACD is above its signal line, short while it is below.",
    ),
    _system(
        "stoch_system",
        "high low close",
        {"n": length(14), "oversold": Setting("20", "real", 0, 100), "overbought": Setting("80", "real", 0, 100)},
        {
            VALUE: "signal(crosses_above(k, d) and lag(k) < oversold, crosses_below(k, d) and lag(k) > overbought)",
            "k": "stoch(high, low, close, n).slowk",
            "d": "stoch(high, low, close, n).slowd",
        },
        "Long when slow %K crosses above %D from below `oversold`; short on the opposite from above `overbought`.",
    ),
    _system(
        "divergence",
        "x other",
        {
            "n": length(20),
            "other_n": length("n"),
            "relation": Setting("positive", low=-1, high=1, words={"positive": 1, "negative": -1}),
            "average": AVERAGE,
        },
        {
            VALUE: "signal(_x < 0 and _other > 0, _x > 0 and _other < 0)",
            "gap": "vs_average(x, n, average)",
            "other_gap": "vs_average(other, other_n, average)",
            "_x": "sign(gap) * (x != average(x, n))",
            "_other": "relation * sign(other_gap) * (other != average(other, other_n))",
        },
        "Long when x is below its average and the other market above its own (below, if `negative`). Short likewise.",
        lookback=_require_a_relation,
    ),
)
