"""The language as a whole: names, arguments, sharing, sets and descriptions."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.features.language import running
from foretape.features.language.program import columns_read, unsmoothed
from foretape.features.language.running import FormulaRun
from foretape.io.reading import as_panel


def test_outputs_are_named_as_typed(market):
    table = ft.compute(
        market, ["rsi(close,14)", "x = close[1]", "m = macd(close)", "bbands(20)", "`a b` = m.fast", "2"]
    )
    assert list(table) == [
        *("symbol", "time", "rsi(close,14)", "x", "m", "m.signal", "m.hist"),
        *("bbands(20).upper", "bbands(20).middle", "bbands(20).lower", "a b", "2"),
    ]


@pytest.mark.parametrize(
    "spellings",
    [
        ["adx(14)", "ADX(High, Low, Close, 14)", "adx()", "adx(n=14)", "adx(low=low, timeperiod=2 * 7)"],
        ["stoch(close, 9).k", "stoch(close, close, close, 9).slowk"],
        ["ma(close, 9, ema)", "ma(9, matype=1)", "ma(9, 'EMA')"],
        ["stoch(14, 3, 5)", "stoch(14, 3, 0, 5, 0)", "stoch(14, 3, sma, 5)", "stoch(n=14, slowd_period=5)"],
        ["bbands(close, 9, 3)", "bbands(real=close, length=9, nbdevup=3, nbdevdn=3, matype=talib.MA_Type.SMA)"],
        ["macd(5, 11, 4)", "macd(close, fast=5, slow=11, signal=4)"],
        ["atr(9)", "atr(Close, High, Low, window=9)"],
        ["volume != 1e6", "“Volume” <> 1_000_000"],
        ["macd(close).hist", "macd(close).macdhist"],
        ["close[2]", "lag(close, 2)"],
        ["thermometer(close, [90, 100]).above_90", "thermometer(close, 90, 100).above_90"],
    ],
)
def test_spellings_of_one_thing_are_one_step(market, spellings):
    assert len(FormulaRun(spellings, as_panel(market)).steps) == 1


def test_shared_subformulas_are_computed_once(market):
    calls = []

    @ft.register(lookback=0)
    def counted(x):
        calls.append(len(x))
        return x

    ft.compute(market, ["a = counted(close)", "zscore(a, 20) + counted(close)", "range_norm(counted(close)).signed"])
    assert calls == [600, 600]  # once for each symbol
    steps = FormulaRun(["zscore(close, 20)", "close / sma(close, 20)", "vs_average(close, 20)"], as_panel(market)).steps
    assert sorted(step.function.name for step in steps) == ["-", "/", "ratio", "sma", "stddev"]


def test_a_chain_of_names_does_not_multiply_the_work(market):
    doublings = ["a0 = close", *(f"a{n + 1} = (a{n} + a{n}) / 2" for n in range(400))]
    np.testing.assert_array_equal(ft.compute(market, doublings)["a400"], market["close"])


def test_columns_by_any_name(market):
    panel = as_panel(market).with_columns({"yield.close": market["open"].to_numpy(), "P/E ratio": np.ones(1200)})
    panel = panel.with_columns({"adj_close": panel.columns["close"] / 2, "range": np.zeros(1200)})
    formulas = ["yield.close", "`p/e Ratio`", "price", "range", "`range`"]
    expected = [
        market["open"],
        np.ones(1200),
        market["close"] / 2,
        np.log(market["high"] / market["low"]),
        np.zeros(1200),
    ]
    np.testing.assert_allclose(ft.compute(panel, formulas).iloc[:, 2:].T, expected)
    assert columns_read([*formulas, "a = obv()", "a + trend.p_up", "weekday()"]) == (
        *("yield.close", "p/e Ratio", "price", "high", "low", "range", "close", "volume", "trend.p_up"),
    )


def test_a_formula_may_replace_a_column_for_later_ones(market):
    table = ft.compute(market, ["both = rsi(kalman(close))", "Close = kalman(close)", "a = rsi(14)", "b = rsi(CLOSE)"])
    np.testing.assert_array_equal([table["a"], table["b"]], [table["both"]] * 2)


def test_results_share_no_memory_with_the_bars_or_each_other(market):
    panel = as_panel(market.copy())
    table = ft.compute(panel, ["a = close", "b = positive(close)", "c = sma(5)", "d = sma(5)"])
    table.loc[10, ["a", "b", "c"]] = -1
    assert panel.columns["close"][10] > 0
    assert table["d"][10] > 0


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("zscor(close, 20)", "Did you mean zscore?"),
        ("rsi(clsoe, 14)", "Did you mean close?"),
        ("rsi(close).avg_gian", "Did you mean avg_gain?"),
        ("ma(close, 5, emma)", "Did you mean ema?"),
        ("qqqqqq(close)", "--list"),
        ("pct_change(close)", "Did you mean pct_diff?"),
        ("close.rolling(20).mean()", "Write sma(close, 20)"),
        ("log(close).diff()", "nothing before its name"),
        ("close > open ? 1 : 0", "where(condition, a, b)"),
        ("crossover(rsi(close), 30)", "crosses_above"),
        ("vs_average(close, 20, kalman)", "a series and a length"),
        ("obv(oil.close)", "another market's prices"),
        ("rsi", "rsi is a function"),
        ("corr(close, oil.close)", "Join that market with ft.join"),
        ("lag(close, -1)", "would read the future"),
        ("close[-1]", "would read the future"),
        ("diff(close, -1)", "at least 1"),
        ("block_average(close, 2, 3)", "would read the future"),
        ("sma(close, 2.5)", "whole number"),
        ("sma(close, 1e7)", "at most 100,000"),
        ("sma(close, volume)", "must be a number"),
        ("rsi(close, 1)", "cannot take timeperiod=1"),
        ("max(open, close)", "maximum"),
        ("corr(close, 20)", "needs a series for y"),
        ("adx(high, low, 14)", "needs a series for close"),
        ("rsi(close, 14, 3)", "too many arguments"),
        ("rsi(close, 14, n=3)", "twice"),
        ("rsi(close, size=3)", "no argument 'size'"),
        ("bbands(close) + 1", "choose one of .upper, .middle, .lower"),
        ("thermometer(close)", "needs levels"),
        ("close + 1 / 0", "is not a number"),
        ("mem(close, 20, 15)", "at most half"),
        ("time = close", "its own time column"),
        (["a = close", "a = open"], "already named 'a'"),
        ([], "no formula"),
        ([3], "A formula is text"),
    ],
)
def test_a_mistake_gets_its_cause_and_the_way_out(market, formula, words):
    with pytest.raises(ft.InputError) as refusal:
        ft.compute(market, formula)
    assert words in str(refusal.value)


def test_unknowns_stay_unknown_and_nothing_is_infinite(caplog):
    bars = pd.DataFrame({"time": range(5), "close": [1, np.nan, 0, -2, 4], "volume": 1.0})
    table = ft.compute(bars, ["close > 0", "close or 1", "close ^ 0", "1 / close", "log_diff(close)", "ln(close) > 9"])
    nan = np.nan
    expected = [[1, nan, 0, 0, 1], [1, nan, 1, 1, 1], [1, nan, 1, 1, 1], [1, nan, nan, -0.5, 0.25]]
    np.testing.assert_allclose(table.iloc[:, 2:].T, [*expected, [nan] * 4 + [np.log(4)], [0, nan, nan, nan, 0]])
    assert "no logarithm" in caplog.text


def test_rounding_in_an_average_makes_no_flat_price_cross_it_or_move(market):
    stale = pd.DataFrame({"close": np.r_[market["close"][:600], np.full(200, 0.1)]})
    still = ["close > sma(close, 20)", "close < wma(close, 20)", "realised_vol(close, 20)", "yang_zhang_vol(close, 20)"]
    table = ft.compute(stale, ["residue = close - sma(close, 20)", *still])[-100:]
    assert table["residue"].any()
    assert not table[still].any(axis=None)


def test_a_column_that_is_all_warm_up_gets_a_note(market, caplog):
    ft.compute(market, "sma(close, 600)")
    assert not caplog.text
    ft.compute(market, ["rsi(14)", "slow = sma(close, 601)"])
    assert "slow needs 601 bars" in caplog.text


def test_a_new_listing_warms_up_while_the_others_go_on(market):
    table = ft.compute(market[:603], ["zscore(rsi(ema(close, 20), 14), 60)", "mem(close).strength", "cdldoji()"])
    assert table.iloc[200:600, 2:].notna().all(axis=None)
    assert table.iloc[600:, 2:].isna().all(axis=None)


def test_blocks_of_symbols_and_executors_change_nothing(monkeypatch):
    bars, formulas = ft.simulate_market(90, 7).drop(range(95, 170)), ["rsi(5)", "kalman()", "close", "4"]
    for extra in ([], ["cross_rank(close)"]):
        expected = ft.compute(bars, formulas + extra)
        with monkeypatch.context() as patch, ThreadPoolExecutor(2) as executor:
            patch.setattr(running, "BLOCK_ROWS", 50)
            pd.testing.assert_frame_equal(ft.compute(bars, formulas + extra), expected)
            pd.testing.assert_frame_equal(ft.compute(bars, formulas + extra, executor=executor), expected)


@pytest.mark.parametrize(
    ("formula", "raw"),
    [
        ("ema(close, 5)", "close"),
        ("smooth = kalman(lowlag(log(volume))).level", "log(volume)"),
        ("sma(5)", "close"),
        ("sma(n=5, x=`my column`)", "`my column`"),
        ("kalman(close).slope", None),
        ("rsi(close)", None),
        ("ema(close, 5) - close", None),
        ("close", None),
    ],
)
def test_the_raw_series_of_a_smoothing(formula, raw):
    assert unsmoothed(formula) == raw


def test_sets_go_together_and_leave_out_what_the_bars_lack(market, caplog):
    panel = as_panel(market).with_columns({"oil.close": market["open"].to_numpy()})
    whole = ft.compute(panel, ft.feature_set("Ruggiero", "oil") + ft.feature_set("default", ["oil"]))
    assert whole.groupby("symbol").tail(400).notna().all(axis=None)
    assert "oil_divergence" in whole
    assert not caplog.text
    lone = ft.compute(pd.DataFrame({"close": market["close"][:600]}), ft.feature_set("ruggiero"))
    assert "cycle_period" in lone
    assert not {"adx_14", "day_of_week.monday"} & set(lone)
    assert "left out" in caplog.text


def test_each_feature_knows_its_unit_warm_up_and_settling():
    formulas = ["x = close / sma(lag(close, 5), 20)", "var(close, 9) / volume", "close + 1", "obv()", "diff(oil.close)"]
    rows = ft.Features(formulas).describe().fillna("none").to_numpy().tolist()
    assert rows == [
        ["x", "close / sma(lag(close, 5), 20)", "number", 24, 24],
        [formulas[1], formulas[1], "price^2 × volume^-1", 8, 8],
        [formulas[2], formulas[2], "none", 0, 0],
        [formulas[3], formulas[3], "volume", 0, np.inf],
        [formulas[4], formulas[4], "oil.close", 1, 1],
    ]


@pytest.mark.parametrize("formula", ["rsi(14)", "adx(14)", "macd().hist", "kalman(close, 0.001)", "lowlag(400)"])
def test_after_settling_the_start_of_history_hardly_matters(formula):
    settling = int(ft.Features(formula).describe()["settling"][0])
    bars = ft.simulate_market(settling + 700, seed=5)
    whole, late = (ft.compute(bars[start:], formula)[formula].to_numpy() for start in (0, 500))
    gaps = np.abs(whole[500:] - late) / np.nanmean(np.abs(np.diff(whole)))
    assert gaps[settling:].max() < 0.01 < np.nanmax(gaps)
