"""Moves against the long run, for one symbol and for the market."""

import re

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.io.samples import demo_bars

PRICES = ["open", "high", "low", "close"]
BARS = ft.simulate_market(1200, 12, seed=5)
DAYS = BARS["time"][:1200]


def moved(bars, rows, factor):
    """From each row on, its symbol's prices are higher by the factor."""
    bars = bars.copy()
    for row in rows:
        bars.loc[row : row // 1200 * 1200 + 1199, PRICES] *= factor
    return bars


def walk(moves, frequency="D"):
    times = pd.date_range("2020-01-06", periods=len(moves), freq=frequency)
    return pd.DataFrame({"time": times, "close": 100 * np.exp(np.cumsum(moves))})


@pytest.fixture(scope="module")
def detector():
    return ft.Autoencoder().fit(BARS, until=DAYS[900])


def test_the_worst_day_of_a_crisis_alarms_although_the_days_before_were_wild():
    moves = np.random.default_rng(0).normal(0, 0.01, 1500)
    moves[1300:1315], moves[1315] = 0.045 * (-1) ** np.arange(15), -0.12
    found = ft.find_anomalies(walk(moves), ft.ZScore())
    worst = found.episodes.loc[found.episodes["score"].idxmax()]
    size = 0.12 / np.sqrt(np.mean(moves[1065:1315] ** 2))
    assert worst["peak"] == walk(moves)["time"][1315]
    assert worst["reason"] == f"close -11.3%, {size:.1f} standard deviations of the last 250 bars"
    assert worst["score"] == pytest.approx(size)


def test_a_slide_over_three_bars_is_one_move_and_the_calm_after_a_jump_is_none():
    moves = np.random.default_rng(0).normal(0, 0.01, 1500)
    moves[1000:1003], moves[1400:1403] = -0.042, [0.15, 0.001, 0.001]
    found = ft.find_anomalies(walk(moves), ft.ZScore()).scores.set_axis(range(900, 1500))
    assert found["reason"][1002].startswith("close -11.8% in 3 bars, ")
    assert found["alarm"].loc[1400:1402].tolist() == [True, False, False]


def test_the_first_bar_of_a_day_is_judged_against_other_first_bars():
    moves = np.random.default_rng(0).normal(0, 0.001, 96 * 60)
    moves[::96] *= 12
    scores = ft.find_anomalies(walk(moves, "15min"), ft.Autoencoder(rate=0.005)).scores
    assert scores["alarm"][scores["time"] == scores["time"].dt.normalize()].mean() < 0.3


def test_the_sp500s_best_known_days_rank_above_its_quiet_holidays():
    bars = demo_bars().query("symbol == 'SP500'")
    peaks = ft.find_anomalies(bars, train_until="2007-01-01").episodes.nlargest(20, "score")["peak"]
    assert {"2008-09", "2010-05", "2011-08", "2015-08", "2018-02"} <= set(peaks.dt.strftime("%Y-%m"))
    assert "12-24" not in set(peaks.dt.strftime("%m-%d"))


def test_a_crash_of_the_whole_market_is_reported_once(detector):
    found = ft.find_anomalies(moved(BARS, 1000 + 1200 * np.arange(12), 0.85), detector)
    that_day = found.alarms[found.alarms["time"] == DAYS[1000]]
    assert that_day["scope"].tolist().count("market") == 1
    assert len(that_day) <= 2
    episode = found.episodes.iloc[found.episodes["score"].idxmax()]
    assert (episode["symbol"], episode["scope"], episode["peak"]) == ("(market)", "market", DAYS[1000])
    assert re.match(r"the whole market: the median symbol's close -1\d\.\d%, ", episode["reason"])


def test_a_spike_and_return_in_every_symbol_is_the_markets_too(detector):
    bars = BARS.copy()
    bars.loc[bars["time"] == DAYS[1000], "low"] *= 0.8
    alarms = ft.find_anomalies(bars, detector).alarms.query("time == @DAYS[1000]")
    assert len(alarms) <= 2
    assert alarms["reason"].str.match("the whole market: .*(?:lower wick|range) 2").any()


def test_a_feed_that_freezes_for_every_symbol_is_one_episode_whatever_their_order(detector):
    bars = BARS.copy()
    bars.loc[bars["time"].between(DAYS[1000], DAYS[1005]), [*PRICES, "volume"]] = np.nan
    bars = bars.ffill()
    found, backwards = (ft.find_anomalies(given, detector) for given in (bars, bars.sort_values("symbol")[::-1]))
    frozen = [each.alarms.query("@DAYS[1000] <= time <= @DAYS[1005]") for each in (found, backwards)]
    assert frozen[0]["scope"].tolist() == ["market"] * 6
    assert frozen[0]["reason"].str.contains("frozen: every value").all()
    assert set(frozen[0]["symbol"]) == set(frozen[1]["symbol"])


def test_a_symbol_that_falls_far_beyond_the_market_keeps_its_own_alarm(detector):
    bars = moved(moved(BARS, 1000 + 1200 * np.arange(12), 0.85), [1000], 0.6)
    own = detector.predict(bars).iloc[100]
    assert own["scope"] == "symbol"
    assert re.search(r"while the median symbol moved -1\d\.\d%", own["reason"])


def test_the_markets_episodes_span_symbols_and_are_the_same_live(detector):
    bars = moved(BARS, np.add.outer(1200 * np.arange(12), [1100, 1102, 1198]).ravel(), 0.85)
    found = ft.find_anomalies(bars, detector)
    market = found.episodes.query("scope == 'market' and start >= @DAYS[1100]")
    assert market[["start", "end"]].to_numpy().tolist() == [[DAYS[1100], DAYS[1102]], [DAYS[1198], DAYS[1198]]]
    live = detector.stream(bars[bars["time"] < DAYS[1198]]).update(bars[bars["time"] == DAYS[1198]])
    batch = found.scores[found.scores["time"] == DAYS[1198]].reset_index(drop=True)
    pd.testing.assert_frame_equal(live, batch, rtol=1e-4)


def test_a_reason_says_when_it_depends_on_the_other_symbols(detector):
    bars = BARS.copy()
    bars.loc[1000, "volume"] *= 8
    among, alone = (detector.predict(given)["reason"][100] for given in (bars, bars[:1200]))
    assert "given the other symbols" in among
    assert alone.startswith("volume ") and "other symbols" not in alone


def test_a_steady_volume_that_is_mildly_low_is_no_alarm():
    bars = BARS[:1200].assign(volume=1e6 * np.exp(np.random.default_rng(0).normal(0, 0.02, 1200)))
    bars.loc[[1000, 1100], "volume"] *= [0.7, 0.2]
    alarms = ft.ZScore().fit(bars, until=DAYS[900]).predict(bars)["alarm"]
    assert alarms[[100, 200]].tolist() == [False, True]
