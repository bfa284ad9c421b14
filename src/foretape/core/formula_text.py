"""Formula text that remembers which of its functions are the user's, so that later built-in ones change nothing."""

import re
from collections.abc import Iterable
from typing import Any, Self, final

USER_FUNCTIONS: dict[str, Any] = {}  # filled by `register`


@final
class FormulaText(str):
    """A call of a name in `user_functions` means the user's function, and a call of any other the built-in one."""

    user_functions: frozenset[str]

    def __new__(cls, text: str, user_functions: Iterable[str] = ()) -> Self:
        formula = super().__new__(cls, text)
        formula.user_functions = frozenset(user_functions)
        return formula


def pinned(text: str) -> FormulaText:
    """Text with the meaning that it has now, unless it already remembers one. A registered function wins."""
    return text if isinstance(text, FormulaText) else FormulaText(text, _words(text) & USER_FUNCTIONS.keys())


def from_format_1(text: str) -> FormulaText:
    """Format 1 let no user's function take a built-in name, so any name that was not built in then is the user's."""
    return FormulaText(text, _words(text) - FORMAT_1_BUILT_IN)


def may_call_functions(text: str) -> bool:
    return "(" in text


def _words(text: str) -> set[str]:
    """Not only those before a bracket, since an average is passed by its name."""
    return set(re.findall(r"\b[a-z]\w*", text.lower()))


# Part of the file format: this list never changes.
FORMAT_1_BUILT_IN = frozenset(
    """
    abs ac accbands acos ad add adosc adr adx adxr agree alma and ao apo aroon aroonosc asi asin atan atr
    average_change average_gap avgdev avgprice bbands bbw beta block_average bop breakout cci cdl2crows
    cdl3blackcrows cdl3inside cdl3linestrike cdl3outside cdl3starsinsouth cdl3whitesoldiers cdlabandonedbaby
    cdladvanceblock cdlbelthold cdlbreakaway cdlclosingmarubozu cdlconcealbabyswall cdlcounterattack
    cdldarkcloudcover cdldoji cdldojistar cdldragonflydoji cdlengulfing cdleveningdojistar cdleveningstar
    cdlgapsidesidewhite cdlgravestonedoji cdlhammer cdlhangingman cdlharami cdlharamicross cdlhighwave cdlhikkake
    cdlhikkakemod cdlhomingpigeon cdlidentical3crows cdlinneck cdlinvertedhammer cdlkicking cdlkickingbylength
    cdlladderbottom cdllongleggeddoji cdllongline cdlmarubozu cdlmatchinglow cdlmathold cdlmorningdojistar
    cdlmorningstar cdlonneck cdlpiercing cdlrickshawman cdlrisefall3methods cdlseparatinglines cdlshootingstar
    cdlshortline cdlspinningtop cdlstalledpattern cdlsticksandwich cdltakuri cdltasukigap cdlthrusting cdltristar
    cdlunique3river cdlupsidegap2crows cdlxsidegap3methods ceil cg chop choptr cksp clip cmf cmo cmou coppock corr
    correl cos cosh cross_mean cross_rank cross_zscore crosses_above crosses_below crossover crsi cti cumsum cvi
    dema diff div divergence donchian dosc dpo dx efi ema emv er eri exp fisher floor fosc fractal frama
    garman_klass_vol ha highest hma hour ht_dcperiod ht_dcphase ht_phasor ht_sine ht_trendline ht_trendmode ibs
    ichimoku if imi kalman kama kc kdj kst kstext kurtosis kvo lag linearreg linearreg_angle linearreg_intercept
    linearreg_slope ln log log10 log_diff lowest lowlag ma macd macd_system macdext macdfix mama marketfi massi mavp
    max maximum maxindex mcgd mean median medprice mem mfi midpoint midprice min minimum minindex minmax minmaxindex
    minus_di minus_dm mom month mult natr not nvi obv one_hot or parkinson_vol pct_diff percentb percentile
    percentrank plus_di plus_dm positive ppo predictive_corr pso pvi pvo pvt qstick range_norm ratio realised_vol
    realized_vol rma roc rocp rocr rocr100 rogerssatchell rsi rvi rvir rvol sar sarext shift si sign signal sin sinh
    sma smi sqrt sqzmom stc std stddev stoch stoch_system stochf stochrsi sub sum supertrend swak_2php swak_bp
    swak_butter swak_gauss swak_hp t3 tan tanh tema thermometer trange trima trix tsf tsi typprice ultosc var vhf
    vidya vortex vs_average vs_block vwap vwma wad wavetrend wclprice weekday where willr wma yang_zhang_vol zigzag
    zlema zscore
    """.split()  # noqa: SIM905
)
