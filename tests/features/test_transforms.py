"""Each transform against its definition, written with pandas."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft

BARS = ft.simulate_market(300)
opening, high, low, close, volume = (BARS[name] for name in ("open", "high", "low", "close", "volume"))


def mean(x, n):
    return x.rolling(n).mean()


def weighted(x, n):
    return x.rolling(n).apply(lambda window: np.average(window, weights=np.arange(1, n + 1)), raw=True)


def position(x, n):
    return (x - x.rolling(n).min()) / (x.rolling(n).max() - x.rolling(n).min())


def yang_zhang(n):
    k = 0.34 / (1.34 + (n + 1) / (n - 1))
    up, down, body = np.log(high / opening), np.log(low / opening), np.log(close / opening)
    satchell = mean(up * (up - body) + down * (down - body), n)
    return (np.log(opening / close.shift()).rolling(n).var() + k * body.rolling(n).var() + (1 - k) * satchell) ** 0.5


DEFINITIONS = {
    "close[3]": close.shift(3),
    "close[0]": close,
    "close[500]": close * np.nan,
    "pct_diff(close, 3)": close.pct_change(3),
    "log_diff(close)": np.log(close).diff(),
    "block_average(close, 6, 2)": close.rolling(5, center=True).mean().shift(6),
    "block_average(close, 2, 2)": mean(close, 5),
    "highest(9) - lowest(9)": high.rolling(9).max() - low.rolling(9).min(),
    "range_norm(close, 9)": position(close, 9),
    "range_norm(volume, 9).signed": 2 * (position(volume, 9) - 0.5),
    "zscore(volume, 9)": (volume - mean(volume, 9)) / volume.rolling(9).std(ddof=0),
    "corr(diff(close), volume, 9)": close.diff().rolling(9).corr(volume),
    "predictive_corr(volume, close, 3, 9)": volume.shift(3).rolling(9).corr(close.diff(3)),
    "realised_vol(close, 9)": mean(np.log(close).diff() ** 2, 9) ** 0.5,
    "parkinson_vol(9)": (mean(np.log(high / low) ** 2, 9) / np.log(16)) ** 0.5,
    "garman_klass_vol(9)": mean(np.log(high / low) ** 2 / 2 - np.log(4 / np.e) * np.log(close / opening) ** 2, 9)
    ** 0.5,
    "yang_zhang_vol(9)": yang_zhang(9),
    "clip(close, 95, 99) + abs(open - close) * sign(open - close)": close.clip(95, 99) + opening - close,
    "crosses_above(close, 99)[0]": ((close > 99) & (close.shift() <= 99)).where(close.index > 0).astype(float),
    "crosses_below(close, open)": ((close < opening) & (close >= opening).shift()).where(close.index > 0).astype(float),
}
PAIRS = {
    "diff(close, 4)": (close, close.shift(4)),
    "vs_average(close, 9)": (close, mean(close, 9)),
    "vs_average(close, 9, wma)": (close, weighted(close, 9)),
    "average_gap(close, 3, 9, average=wma)": (weighted(close, 3), weighted(close, 9)),
    "average_change(close, 9, 2)": (mean(close, 9), mean(close, 9).shift(2)),
    "vs_block(close, 6, 1)": (close, mean(close, 3).shift(5)),
}
for call, (a, b) in PAIRS.items():
    DEFINITIONS |= {call: a - b, f"{call}.percent": (a - b) / b, f"{call}.log": np.log(a / b)}


@pytest.mark.parametrize("formula", DEFINITIONS)
def test_a_transform_is_its_definition(formula):
    np.testing.assert_allclose(ft.compute(BARS, formula)[formula], DEFINITIONS[formula], rtol=1e-7, atol=1e-10)


def test_negative_prices_work():
    formulas = ["zscore(9)", "rsi(9)", "diff(kalman())", "diff(lowlag())", "mem().period", "crossover(5, 9)"]
    shifted = ft.compute(BARS.assign(close=close - 1000), formulas)
    pd.testing.assert_frame_equal(shifted, ft.compute(BARS, formulas), atol=1e-6)


def test_codes():
    bars = pd.DataFrame({"time": range(3), "close": [35, 10, np.nan], "volume": [0, 1, 1]})
    table = ft.compute(bars, ["t = thermometer(close, 10, 20, 30, 40, 50)", "h = one_hot(close, 10, -0.5)"])
    assert list(table)[2:] == [*(f"t.above_{n}0" for n in range(1, 6)), "h.is_10", "h.is_minus_0_5"]
    np.testing.assert_array_equal(table.iloc[:, 2:], [[1, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0], [np.nan] * 7])
    opposites = pd.DataFrame({"close": [0.9, 0.9, 0.1, 0.1], "no": [0.1, 0.9, 0.9, 0.1]})
    assert ft.compute(opposites, "agree(close, no)").iloc[:, 2].tolist() == [1, 0, -1, 0]


def test_calendar_bits_are_in_local_time():
    times = pd.to_datetime(["1969-12-31 23:30", "2021-11-30 22:00"]).tz_localize("America/New_York")
    table = ft.compute(pd.DataFrame({"time": times, "close": 1.0}), ["d = weekday()", "m = month()", "h = hour()"])
    lit = [list(row.index[row == 1]) for _, row in table.iloc[:, 2:].iterrows()]
    assert lit == [["d.wednesday", "m.dec", "h.h23"], ["d.tuesday", "m.nov", "h.h22"]]
    with pytest.raises(ft.InputError, match="needs dates"):
        ft.compute(pd.DataFrame({"close": [1.0, 2.0]}), "weekday()")


def test_statistics_across_symbols():
    closes = {"A": [1, 0.1, 5], "B": [2, 0.1, np.nan], "C": [2, 0.1, np.nan], "D": [7, np.nan, np.nan]}
    bars = pd.DataFrame(closes).rename_axis("time").reset_index().melt("time", var_name="symbol", value_name="close")
    table = ft.compute(
        bars.assign(volume=1.0), ["r = cross_rank(close)", "z = cross_zscore(close)", "m = cross_mean(close)"]
    )
    rank, z, means = (table.pivot(index="time", columns="symbol", values=name).to_numpy() for name in "rzm")
    nan = np.nan
    np.testing.assert_allclose(rank, [[0, 0.5, 0.5, 1], [0.5, 0.5, 0.5, nan], [0.5, nan, nan, nan]])
    np.testing.assert_allclose(z, [np.array([-2, -1, -1, 4]) / 5.5**0.5, [0, 0, 0, nan], [0, nan, nan, nan]])
    np.testing.assert_allclose(means, [[3] * 4, [0.1, 0.1, 0.1, nan], [5, nan, nan, nan]])
