"""Each kernel against a slow twin, and against the property that it is used for."""

import numpy as np
import pandas as pd
import pytest
import talib

import foretape as ft

BARS = ft.simulate_market(400)
HIGH, LOW, CLOSE = (BARS[name].to_numpy() for name in ("high", "low", "close"))
NOISE = np.random.default_rng(0).normal(size=5000)


def on(x, *formulas):
    return np.squeeze(ft.compute(pd.DataFrame({"close": np.asarray(x, float)}), formulas).iloc[:, 2:].to_numpy().T)


def test_kalman_twin():
    r = (4 + 0.3 - np.sqrt(8 * 0.3 + 0.3**2)) / 4
    level, slope, expected = CLOSE[0], 0, []
    for x in CLOSE:
        error = x - (level + slope)
        level, slope = level + slope + (1 - r**2) * error, slope + 2 * (1 - r) ** 2 * error
        expected.append((level, slope))
    np.testing.assert_allclose(on(CLOSE, "kalman(close, 0.3)", "kalman(close, 0.3).slope").T, expected, atol=1e-10)
    assert on(np.arange(200), "kalman(close)")[-1] == pytest.approx(199)


def test_lowlag_twin():
    level, slope, usual, expected = CLOSE[0], 0, 0, [CLOSE[0]]
    gain = 1 / (1 + 1.5 * (7 - 1) / 2)
    for count, x in enumerate(CLOSE[1:], 1):
        error = x - level - slope / 3
        jump = error**6 / (error**6 + (5 * usual) ** 6)
        move = slope / 3 + (gain + (1 - gain) * jump) * error
        level, slope = level + move, slope + gain * (1 - jump) * (move - slope)
        usual += (abs(error) - usual) / min(count, 50)
        expected.append(level)
    np.testing.assert_allclose(on(CLOSE, "lowlag(close, 7)"), expected)


@pytest.mark.parametrize("n", [3, 9])
def test_lowlag_has_the_lag_of_an_ema_but_is_smoother_and_quicker(n):
    both = f"lowlag(close, {n})", f"ema(close, {n})"
    assert 499 - on(np.arange(500), *both)[:, -1] == pytest.approx([(n - 1) / 2] * 2, rel=0.01)
    noise = on(NOISE, *both)[:, 100:]
    assert noise[0].std() < noise[1].std()
    assert np.diff(noise[0]).std() < 0.9 * np.diff(noise[1]).std()
    left = np.abs(20 - on(np.r_[NOISE[:200], np.full(9, 20)], *both)[:, 200:]).sum(axis=1)
    assert left[0] < 0.1 * left[1]


def held(buy, sell, exit_long=None, exit_short=None, *, first=0):
    position, codes = 0, [np.nan] * first
    for t in range(first, len(buy)):
        before = position
        if buy[t] != sell[t]:
            position = 1 if buy[t] else -1
        elif exit_long is not None and {1: exit_long[t], -1: exit_short[t], 0: False}[position]:
            position = 0
        codes.append(position * (1 if position == before else 2))
    return codes


def test_signal_twin():
    conditions = np.random.default_rng(1).random((4, 500)) < 0.2
    bars = pd.DataFrame(dict(zip(["close", "b", "c", "d"], conditions.astype(float), strict=True)))
    found = ft.compute(bars, "signal(close, b, c, d)").iloc[:, 2]
    np.testing.assert_array_equal(found, held(*conditions))
    assert on([0, 1, 1, 0, -1, 0, 1], "signal(close > 0, close < 0)").tolist() == [0, 2, 1, 1, -2, -1, 2]


def test_systems_follow_their_rules():
    top, bottom = ({n: np.roll(f(x, n), 1) for n in (5, 20)} for f, x in ((talib.MAX, HIGH), (talib.MIN, LOW)))
    up, down = top[20] < CLOSE, bottom[20] > CLOSE
    gap, hist = talib.EMA(CLOSE, 5) - talib.EMA(CLOSE, 20), talib.MACD(CLOSE)[2]
    k, d = talib.STOCH(HIGH, LOW, CLOSE, 14)
    k1, d1 = np.roll(k, 1), np.roll(d, 1)
    a, b = (x - talib.SMA(x, n) for x, n in ((CLOSE, 20), (BARS["volume"].to_numpy(), 9)))
    expected = {
        "breakout(20)": held(up, down, first=20),
        "breakout(20, 5)": held(up, down, bottom[5] > CLOSE, top[5] < CLOSE, first=20),
        "crossover(close, 5, 20, ema)": held(gap > 0, gap < 0, first=19),
        "macd_system()": held(hist > 0, hist < 0, first=33),
        "stoch_system()": held((k > d) & (k1 <= d1) & (k1 < 20), (k < d) & (k1 >= d1) & (k1 > 80), first=18),
        "divergence(close, volume, 20, 9)": held((a < 0) & (b > 0), (a > 0) & (b < 0), first=19),
        "divergence(close, volume, 20, 9, negative)": held((a < 0) & (b < 0), (a > 0) & (b > 0), first=19),
    }
    table = ft.compute(BARS, list(expected))
    for formula, codes in expected.items():
        assert {-2, -1, 1, 2} <= set(codes)
        np.testing.assert_array_equal(table[formula], codes, formula)


def test_rounding_on_stale_prices_makes_no_trades():
    codes = on(np.r_[CLOSE, np.full(2000, 0.1)], "crossover(10, 40)", "macd_system()", "divergence(close, close * 3)")
    assert np.abs(codes[:, 1000:]).max() <= 1


def slow_mem(x, order, shortest, longest, ahead):
    t = np.arange(len(x))
    line = np.polyfit(t, x, 1)
    rest = x - np.polyval(line, t)
    forward, backward, weights, floor = rest, rest, np.ones(1), None
    for _ in range(order):
        f, b = forward[1:], backward[:-1]
        taper = np.arange(1, len(f) + 1) * np.arange(len(f), 0, -1)
        energy = taper @ (f**2 + b**2)
        floor = floor or 1e-4 * energy
        k = -2 * (taper @ (f * b)) / (energy + floor)
        forward, backward, weights = f + k * b, b + k * f, np.r_[weights, 0] + k * np.r_[0, weights[::-1]]
    frequencies = np.linspace(1 / longest, 1 / shortest, 20_000)
    power = 1 / np.abs(np.polyval(weights, np.exp(2j * np.pi * frequencies))) ** 2
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] > power[2:]))
    frequency = frequencies[max(peaks if len(peaks) else [0, -1], key=power.__getitem__)]
    angles = 2 * np.pi * frequency * (t - t[-1])
    (sine, cosine), (left,), *_ = np.linalg.lstsq(np.c_[np.sin(angles), np.cos(angles)], rest)
    path = list(rest)
    for _ in range(ahead):
        path.append(-weights[1:] @ path[: -order - 1 : -1])
    phase = np.degrees(np.arctan2(cosine, sine)) % 360
    return 1 / frequency, 1 - left / (rest @ rest), phase, path[-1] + np.polyval(line, t[-1] + ahead)


def test_mem_twin():
    found = on(CLOSE, "mem(close, 80, 15, 5, 40, 3)")[:, 79::8]
    expected = np.transpose([slow_mem(CLOSE[end - 80 : end], 15, 5, 40, 3) for end in range(80, 401, 8)])
    np.testing.assert_allclose(found[0], expected[0], rtol=2e-3)
    np.testing.assert_allclose(found[1], expected[1], atol=5e-3)
    clear = expected[1] > 0.05  # the phase of next to nothing is touchy
    np.testing.assert_allclose(found[2, clear], expected[2, clear], atol=2)
    np.testing.assert_allclose(found[3], expected[3], rtol=1e-10)


@pytest.mark.parametrize("period", [8, 13, 20, 33, 45])
def test_mem_finds_a_planted_period_in_noise(period):
    t = np.arange(900)
    wave = np.sin(2 * np.pi * t / period)
    found, strength, phase, prediction = on(100 + 0.05 * t + wave + 0.5 * NOISE[:900], "mem(close, 200)")[:, 199:]
    assert np.abs(found / period - 1).max() < 0.05
    assert np.median(strength) > 0.5 > 5 * np.nanmedian(on(NOISE[:900], "mem(close, 200).strength"))
    assert np.median(np.abs((phase - 360 * t[199:] / period + 180) % 360 - 180)) < 15
    assert np.corrcoef((prediction - 0.05 * t[199:])[:-1], wave[200:])[0, 1] > 0.85


def test_mem_follows_a_lengthening_cycle():
    periods = np.linspace(15, 30, 1500)
    found, change = on(np.sin(np.cumsum(2 * np.pi / periods)) + 0.05 * NOISE[:1500], "mem().period", "mem().change")
    np.testing.assert_allclose(found[99:], periods[49:-50], rtol=0.08)
    np.testing.assert_allclose(change[100:], found[100:] / found[99:-1] - 1, atol=1e-12)


def test_mem_on_a_pure_wave_and_on_a_straight_line():
    assert on(np.sin(np.arange(300) / 3), "mem().period")[99:] == pytest.approx(6 * np.pi, rel=0.03)
    np.testing.assert_allclose(on(0.1 * np.arange(100), "mem()")[:, -1], [np.nan, 0, np.nan, 10])
