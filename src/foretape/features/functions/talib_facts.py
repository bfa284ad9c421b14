"""What TA-Lib does not say about its functions: their outputs' units and ranges, and their intermediate values."""

from foretape.features.functions import quantities
from foretape.features.functions.quantities import (
    FLAG,
    SIGN,
    Quantity,
    Rule,
    level,
    number,
    of_numbers,
    power,
    with_volume,
)

_RULES: dict[Rule, str] = {
    number(0, 100): """adx adxr aroon chop choptr crsi dx fractal imi kdj mfi minus_di plus_di rsi rvi rvir stc stoch
        stochf stochrsi ultosc percentrank psy""",
    number(-100, 100): "aroonosc cmo cmou smi tsi wavetrend",
    number(-100, 0): "willr",
    number(-1, 1): "bop cti pso cmf correl ht_sine",
    number(0, 1): "er ibs vhf",
    number(): """ht_dcperiod ht_dcphase cci cg coppock dosc fisher fosc kst kstext ppo roc rocp rocr rocr100 trix vortex
        beta kurtosis bbw cvi massi natr percentb rogerssatchell nvi pvi pvo rvol maxindex minindex minmaxindex
        macdv sharpe skew sortino ulcer ulcer_roll sqzmom.squeeze zigzag.pivotidx""",
    FLAG: "ht_trendmode",
    SIGN: "supertrend.trend zigzag.trend",
    power(1): """ht_phasor swak_2php swak_bp swak_hp cumsum sum ac ao apo asi si dpo eri macd macdext macdfix minus_dm
        plus_dm mom qstick sqzmom wad sarext avgdev linearreg_slope stddev adr atr trange gator""",
    power(2): "var",
    power(0.5): "sqrt",
    with_volume(0, 1): "ad adosc kvo obv pvt",
    with_volume(1, 1): "efi",
    with_volume(2, -1): "emv",
    with_volume(1, -1): "marketfi",
    lambda inputs: level(inputs[:-1]): "vwma vwap mavp",
    quantities.total: "add",
    quantities.difference: "sub",
    quantities.multiple: "mult",
    quantities.quotient: "div",
    of_numbers: "linearreg_angle",
}
RULES = {name: rule for rule, names in _RULES.items() for name in names.split()}

# TA-Lib counts these from the first bar it was given. We give bars ago, which does not depend on where history starts.
POSITIONS = ("maxindex", "minindex", "minmaxindex", "zigzag.pivotidx")
LOGARITHMS = ("ln", "log10", "rogerssatchell")
MAIN_FIRST = ("macdext", "macdfix", "kstext", "stoch", "stochf", "stochrsi", "kdj")
SMOOTHERS = """alma dema ema hma ht_trendline kama ma mama mavp mcgd midpoint rma sma ssf swak_butter swak_gauss t3
    tema trima vidya vwma wma zlema linearreg median tsf""".split()  # noqa: SIM905
MISTAKEN_FOR = {name: f"It looks along a window; for two values, use {name}imum(a, b)." for name in ("max", "min")}

_MOVEMENT = {
    "plus_di": "plus_di(high, low, close, timeperiod)",
    "minus_di": "minus_di(high, low, close, timeperiod)",
    "plus_dm": "plus_dm(high, low, timeperiod)",
    "minus_dm": "minus_dm(high, low, timeperiod)",
    "dx": "dx(high, low, close, timeperiod)",
    "true_range": "trange(high, low, close)",
}
_CHANNEL = {"highest": "max(high, fastk_period)", "lowest": "min(low, fastk_period)"}
PARTS = {
    "rsi": {
        "avg_gain": "rma(maximum(diff(x), 0), timeperiod)",
        "avg_loss": "rma(maximum(-diff(x), 0), timeperiod)",
        "rs": "avg_gain / avg_loss",
    },
    "adx": _MOVEMENT,
    "adxr": _MOVEMENT | {"adx": "adx(high, low, close, timeperiod)"},
    # TA-Lib seeds MACD's fast leg later than it seeds a lone EMA, so only this way do the legs differ by the MACD.
    "macd": {"fast": "slow + macd", "slow": "ema(x, maximum(fastperiod, slowperiod))"},
    "stoch": {"k": "slowk", "d": "slowd", "raw_k": "stochf(high, low, close, fastk_period, 1).fastk"} | _CHANNEL,
    "stochf": {"k": "fastk", "d": "fastd"} | _CHANNEL,
    "stochrsi": {"k": "fastk", "d": "fastd"},
}


def rule_of(function: str, output: str, group: str, flags: list[str]) -> Rule:
    """A function from a later TA-Lib, of which nothing is known, declares no unit."""
    if rule := RULES.get(f"{function}.{output}") or RULES.get(function):
        return rule
    if group == "Pattern Recognition":
        return number(-100, 100)
    if group == "Math Transform":
        return of_numbers
    return level if "Output scale same as input" in flags else lambda inputs: Quantity(None)
