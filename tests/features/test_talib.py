import numpy as np
import pandas as pd
import pytest
import talib
from talib import abstract

import foretape as ft
from foretape.features.functions import catalogue

BARS = ft.simulate_market(400).assign(periods=5.0 + np.arange(400) % 9)
H, L, C = (BARS[name].to_numpy() for name in ("high", "low", "close"))
POSITIONS = {"MAXINDEX": [0], "MININDEX": [0], "MINMAXINDEX": [0, 1], "ZIGZAG": [2]}


def values(*formulas):
    return ft.compute(BARS, formulas).iloc[:, 2:].to_numpy().T


@pytest.mark.parametrize("group", talib.get_function_groups())
@pytest.mark.parametrize("shift", [0, 2])
def test_every_function_matches_talib(group, shift):
    bars = BARS.assign(close=BARS["close"] / 200) if group == "Math Transform" else BARS
    for name in talib.get_function_groups()[group]:
        function = abstract.Function(name)
        function.set_parameters({key: n + shift for key, n in function.parameters.items() if key.endswith("period")})
        columns = [column for each in function.input_names.values() for column in np.atleast_1d(each)]
        expected = np.atleast_2d(getattr(talib, name)(*(bars[c].to_numpy() for c in columns), **function.parameters))
        expected = expected.astype(float)
        expected[:, : function.lookback] = np.nan
        for output in POSITIONS.get(name, []):
            expected[output] = np.arange(len(bars)) - expected[output]
        formula = f"{name}({', '.join([*columns, *map(str, function.parameters.values())])})"
        np.testing.assert_array_equal(ft.compute(bars, formula).iloc[:, 2:].T, expected, formula)
        assert catalogue.find(name.lower()).group.startswith("TA-Lib")


def test_rsi_is_made_of_its_parts():
    rsi, gain, loss, rs = values("rsi(9)", "rsi(9).avg_gain", "rsi(9).avg_loss", "rsi(9).rs")
    np.testing.assert_allclose(100 - 100 / (1 + gain / loss), rsi)
    np.testing.assert_allclose(rs, gain / loss)
    assert gain[9] == pytest.approx(np.maximum(np.diff(C[:10]), 0).mean())


def test_macd_is_made_of_its_legs():
    macd, fast, slow = values("macd(5, 11).macd", "macd(5, 11).fast", "macd(5, 11).slow")
    np.testing.assert_allclose(fast - slow, macd, atol=1e-12)
    np.testing.assert_allclose([fast[100:], slow[100:]], [talib.EMA(C, 5)[100:], talib.EMA(C, 11)[100:]])


def test_stochastics_are_made_of_their_parts():
    k, d, raw, top, bottom = values(*(f"stoch(9).{part}" for part in ("k", "d", "raw_k", "highest", "lowest")))
    np.testing.assert_allclose(100 * (C - bottom) / (top - bottom), raw)
    np.testing.assert_allclose([talib.SMA(raw, 3)[20:], talib.SMA(k, 3)[20:]], [k[20:], d[20:]])


def test_adx_is_made_of_its_parts():
    parts = ("value", "plus_di", "minus_di", "dx", "plus_dm", "minus_dm", "true_range")
    adx, plus, minus, dx, plus_dm, minus_dm, true_range = values(*(f"adx(9).{part}" for part in parts))
    np.testing.assert_allclose(100 * np.abs(plus - minus) / (plus + minus), dx)
    np.testing.assert_allclose(talib.RMA(dx, 9), adx)
    np.testing.assert_allclose((plus_dm / minus_dm)[9:], (plus / minus)[9:])
    np.testing.assert_allclose(true_range[1:], np.maximum(H[1:], C[:-1]) - np.minimum(L[1:], C[:-1]))


def test_flat_prices_have_stated_values():
    flat = pd.DataFrame({"close": np.full(40, 0.1)})
    assert ft.compute(flat, "rsi(14)").iloc[-1, 2] == 50
    stale = pd.DataFrame({"close": np.r_[C, flat["close"]], "volume": np.arange(440.0)})
    formulas = ["zscore(20)", "range_norm(20)", "range_norm(20).signed", "corr(close, volume, 20)", "stddev(20)"]
    assert ft.compute(stale, formulas).iloc[-1, 2:].tolist() == [0, 0.5, 0, 0, 0]
