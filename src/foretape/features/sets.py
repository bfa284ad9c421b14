"""Named sets of formulas. Each is written with `?=`, so a set works on bars that lack some columns."""

from collections.abc import Iterable

from foretape.core.errors import InputError, suggestion
from foretape.core.formula_text import FormulaText

DEFAULT = {
    "return_1": "log_diff(price)",
    "return_5": "log_diff(price, 5)",
    "return_20": "log_diff(price, 20)",
    "vs_sma_50": "vs_average(price, 50).log",
    "rsi_14": "rsi(price, 14)",
    "range_norm_20": "range_norm(price, 20)",
    "macd_hist_share": "macd(price).hist / abs(price)",
    "adx_14": "adx(14)",
    "volatility_20": "realised_vol(price, 20)",
    "volatility_ratio": "ratio(realised_vol(price, 5), realised_vol(price, 60), 1)",
    "parkinson_10": "parkinson_vol(10)",
    "volume_z_60": "zscore(log(volume), 60)",
}

RUGGIERO = {
    # Indicators, and their intermediate values
    **{f"macd_{part}": f"macd(price).{part}" for part in ("signal", "hist", "fast", "slow")},
    "macd_line": "macd(price).macd",
    **{f"stoch_{part}": f"stoch(14).{part}" for part in ("k", "d", "raw_k")},
    "adx_14": "adx(14)",
    **{f"adx_{part}": f"adx(14).{part}" for part in ("plus_di", "minus_di", "plus_dm", "minus_dm", "dx", "true_range")},
    "rsi_14": "rsi(price, 14)",
    **{f"rsi_{part}": f"rsi(price, 14).{part}" for part in ("avg_gain", "avg_loss")},
    # Normalisations
    "range_norm_20": "range_norm(price, 20)",
    "range_signed_60": "range_norm(price, 60).signed",
    "zscore_20": "zscore(price, 20)",
    # Differences, plain and relative to averages
    **{
        f"{name}_{form}": f"{formula}.{form}"
        for name, formula in {
            "diff_1": "diff(price)",
            "diff_5": "diff(price, 5)",
            "vs_sma_20": "vs_average(price, 20)",
            "ema_gap_10_40": "average_gap(price, 10, 40, ema)",
            "sma_change_20_5": "average_change(price, 20, 5)",
            "vs_block_10_2": "vs_block(price, 10, 2)",
        }.items()
        for form in ("raw", "percent", "log")
    },
    # Codes
    "day_of_week": "weekday()",
    "month_of_year": "month()",
    "adx_level": "thermometer(adx(14), 10, 20, 30, 40, 50)",
    # Filtered first, then transformed
    "kalman_return": "log_diff(kalman(price))",
    "kalman_rsi_14": "rsi(kalman(price), 14)",
    "lowlag_return": "log_diff(lowlag(price, 3))",
    "lowlag_zscore_20": "zscore(lowlag(price, 3), 20)",
    # Trading systems
    "breakout_20_10": "breakout(20, 10)",
    "crossover_10_40": "crossover(price, 10, 40)",
    "macd_position": "macd_system(price)",
    "stoch_position": "stoch_system(14)",
    # Correlations
    "volume_corr_40": "corr(diff(price), volume, 40)",
    "rsi_predicts_5": "predictive_corr(rsi(price, 14), price, 5, 60)",
    # The dominant cycle
    **{f"cycle_{part}": f"mem(price).{part}" for part in ("period", "change", "strength", "phase")},
    "cycle_prediction": "mem(price).prediction - price",
}

SETS = {"default": DEFAULT, "ruggiero": RUGGIERO}
FOR_EACH_MARKET = {
    "default": {"change_1": "diff({other})", "corr_40": "corr(diff(price), diff({other}), 40)"},
    "ruggiero": {
        "corr_40": "corr(diff(price), diff({other}), 40)",
        "predicts_5": "predictive_corr(diff({other}, 5), price, 5, 60)",
        "divergence": "divergence(price, {other}, 20)",
        "inverse_divergence": "divergence(price, {other}, 20, relation=negative)",
    },
}


def feature_set(name: str, markets: Iterable[str] = ()) -> tuple[str, ...]:
    """The formulas of `default` or `ruggiero`, with their intermarket ones for each joined market, such as `oil`.

    Parameters:
        name: `default` or `ruggiero`.
        markets: The names of the joined markets.

    Example:
        >>> table = ft.compute(bars, ft.feature_set("default"))
    """
    if (key := name.strip().lower()) not in SETS:
        raise InputError(f"There is no feature set {name!r}. {suggestion(name, SETS)}")
    formulas = [f"{label} ?= {formula}" for label, formula in SETS[key].items()]
    for market in [markets] if isinstance(markets, str) else markets:
        other = f"`{market}.close`"
        formulas += [
            f"`{market}_{label}` ?= {text.format(other=other)}" for label, text in FOR_EACH_MARKET[key].items()
        ]
    return tuple(map(FormulaText, formulas))  # of built-in functions, whatever the user has registered
