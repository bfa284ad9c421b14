"""Lags, differences, normalisations, correlations and volatility. All but the lag are written in the language."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from foretape.core.arrays import Array
from foretape.core.errors import InputError
from foretape.features.functions.actions import EachSymbol, Feeder, Replay
from foretape.features.functions.function import VALUE, Function, Setting, gives, length, series
from foretape.features.functions.quantities import SIGN, STANDARD, Rule, level, number

AVERAGE = Setting("sma", "average")
DIFFERENCES, SCALES, BETWEEN, VOLATILITY = "Differences", "Normalisation", "Between markets", "Volatility"


def defined(
    group: str,
    name: str,
    inputs: str,
    settings: Mapping[str, Setting],
    formula: str | Mapping[str, str],
    about: str,
    rule: Rule | None = None,
    **more: Any,
) -> Function:
    """A function that is a formula, or a mapping of them whose `value` is the main one."""
    return Function(
        name=name,
        about=about,
        group=group,
        series=series(inputs),
        settings=settings,
        parts={VALUE: formula} if isinstance(formula, str) else formula,
        **{"part_rules": {VALUE: rule} if rule else {}, **more},
    )


def _forms(a: str, b: str) -> dict[str, str]:
    """The three ways to set a against b, where `{x}` stands for the series."""
    (plain_a, plain_b), (log_a, log_b) = ((a.format(x=x), b.format(x=x)) for x in ("x", "positive(x)"))
    return {
        VALUE: f"{plain_a} - {plain_b}",
        "raw": VALUE,
        "percent": f"({plain_a} - {plain_b}) / {plain_b}",
        "log": f"log({log_a} / {log_b})",
    }


def _lagged(x: Array, n: int) -> Array:
    out = np.empty(len(x))
    out[:n] = np.nan
    out[n:] = x[: max(len(x) - n, 0)]
    return out


def _lag_feeder(n: int) -> Feeder:
    return Replay(partial(_lagged, n=n), n)


def _refuse_the_future(n: int) -> int:
    if n < 0:
        raise InputError(f"a lag of {n} would read the future; lags are 0 or more.")
    return n


def _refuse_a_late_block(n: int, m: int) -> int:
    if m > n:
        raise InputError(f"a block of {m} bars each side, centred {n} ago, would read the future; m can be at most n.")
    return 0


def _mean_square(squares: str, average: str = "sma") -> str:
    """Exactly 0 on flat prices, where a running sum would keep a hair of what it has dropped."""
    return f"maximum({average}({squares}, n), 0) * ({average}({squares} != 0, n) != 0)"


def _root_mean(squares: str, average: str = "sma") -> str:
    return f"({_mean_square(squares, average)}) ^ 0.5"


_difference, _scale, _between = (partial(defined, group) for group in (DIFFERENCES, SCALES, BETWEEN))
_volatility = partial(defined, VOLATILITY, takes_logs=True)
_ONE, _WINDOW, _BLOCK = {"n": length(1)}, {"n": length(20, 2)}, {"n": length(10, 0), "m": length(2, 0)}

FUNCTIONS = (
    Function(
        name="lag",
        about="x as it was n bars ago. `x[n]` is the same.",
        group=DIFFERENCES,
        series=series("x=close"),
        settings={"n": Setting("1", low=-np.inf)},
        action=EachSymbol(_lag_feeder, lambda n: lambda x: (_lagged(x, n),)),
        outputs=gives(level),
        lookback=_refuse_the_future,
    ),
    _difference("diff", "x=close", _ONE, _forms("{x}", "lag({x}, n)"), "x less its value n bars ago."),
    _difference("pct_diff", "x=close", _ONE, "diff(x, n).percent", "The change over n bars, as a fraction."),
    _difference("log_diff", "x=close", _ONE, "diff(x, n).log", "The log return over n bars."),
    _difference(
        "vs_average",
        "x=close",
        {"n": length(20), "average": AVERAGE},
        _forms("{x}", "average({x}, n)"),
        "x against its average.",
    ),
    _difference(
        "average_gap",
        "x=close",
        {"fast": length(10), "slow": length(40), "average": AVERAGE},
        _forms("average({x}, fast)", "average({x}, slow)"),
        "A fast average against a slow one.",
    ),
    _difference(
        "average_change",
        "x=close",
        {"n": length(20), "k": length(5), "average": AVERAGE},
        _forms("average({x}, n)", "lag(average({x}, n), k)"),
        "An average against itself k bars ago.",
    ),
    _difference(
        "block_average",
        "x=close",
        _BLOCK,
        "lag(sma(x, 2 * m + 1), n - m)",
        "The mean of the 2m + 1 bars centred n bars ago. m can be at most n.",
        lookback=_refuse_a_late_block,
        smooths=True,
    ),
    _difference("vs_block", "x=close", _BLOCK, _forms("{x}", "block_average({x}, n, m)"), "x against a block average."),
    _scale("highest", "x=high", _WINDOW, "max(x, n)", "The highest of the last n values."),
    _scale("lowest", "x=low", _WINDOW, "min(x, n)", "The lowest of the last n values."),
    _scale(
        "range_norm",
        "x=close",
        _WINDOW,
        {VALUE: "ratio(x - min(x, n), max(x, n) - min(x, n), 0.5)", "signed": "2 * value - 1"},
        "Where x lies in its range over n bars, from 0 to 1, or `signed` from -1 to 1. Flat window: 0.5.",
        number(0, 1),
    ),
    _scale(
        "zscore",
        "x=close",
        _WINDOW,
        "ratio(x - sma(x, n), stddev(x, n))",
        "x less its mean over n bars, in population standard deviations. Flat window: 0.",
        STANDARD,
    ),
    _between("corr", "x y", _WINDOW, "correl(x, y, n)", "Pearson's correlation over n bars. Flat window: 0.", SIGN),
    _between(
        "predictive_corr",
        "feature x",
        {"h": length(5), "n": length(60, 2)},
        "corr(lag(feature, h), diff(x, h), n)",
        "The correlation, over n bars, of a feature with the change in x over the h bars that followed it.",
    ),
    _volatility(
        "realised_vol",
        "x=close",
        {"n": length(20), "average": AVERAGE},
        _root_mean("log_diff(x) ^ 2", "average"),
        "The root mean square of log returns. Like the next three, it is for one bar, not annualised.",
    ),
    _volatility(
        "parkinson_vol",
        "high low",
        {"n": length(20)},
        _root_mean("log(high / low) ^ 2 / (4 * log(2))"),
        "Parkinson's volatility, from the range.",
    ),
    _volatility(
        "garman_klass_vol",
        "open high low close",
        {"n": length(20)},
        _root_mean("log(high / low) ^ 2 / 2 - (2 * log(2) - 1) * log(close / open) ^ 2"),
        "Garman and Klass's volatility, from the range and the body.",
    ),
    _volatility(
        "yang_zhang_vol",
        "open high low close",
        _WINDOW,
        {
            VALUE: "maximum(_overnight + _k * _body + (1 - _k) * _drift_free, 0) ^ 0.5",
            "_k": "0.34 / (1.34 + (n + 1) / (n - 1))",
            "_overnight": "var(log(open / lag(close)), n) * n / (n - 1)",
            "_body": "var(log(close / open), n) * n / (n - 1)",
            "_drift_free": _mean_square("log(high / close) * log(high / open) + log(low / close) * log(low / open)"),
        },
        "Yang and Zhang's volatility, which allows for drift and opening gaps.",
    ),
)
