import numpy as np
import pandas as pd
import pytest

import foretape as ft
from benchmarks.trend_families import families, labels
from examples.natural_trend_net import curves
from foretape.audit.laws import LAWS, Examinee


@pytest.mark.parametrize("level", [0, 100])
@pytest.mark.parametrize("points", [30, 100, 1000])
def test_the_shipped_net_sorts_the_twelve_curves(as_bars, points, level):
    kept = [curve for name, curve in curves(points).items() if points > 30 or "oscillating" not in name]
    table = ft.detect_trend(as_bars(*(values + level for values, _ in kept)), "all")
    assert table["label"].tolist() == [direction for _, direction in kept]


@pytest.mark.parametrize(("bars", "rate"), [(10, 0.05), (33, 0.05), (120, 0.05), (900, 0.05), (60, 0.01), (60, 0.2)])
def test_random_walks_are_labelled_at_about_the_rate(bars, rate):
    walks = np.random.default_rng(bars).normal(size=(3000, bars)).cumsum(1)
    assert 0.35 * rate < (labels(walks, rate) != "none").mean() < 1.3 * rate


def test_families_it_was_not_trained_on():
    flat, rising = families(np.random.default_rng(0), 1000, 90)
    assert max((labels(paths, 0.05) != "none").mean() for paths in flat.values()) < 0.075
    assert np.mean([(labels(paths, 0.05) == "up").mean() for paths in rising.values()]) > 0.8


def test_a_window_of_a_million_bars(as_bars):
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 1_000_050)
    noise = rng.normal(size=len(time))
    bridge = noise.cumsum() - time * noise.sum()
    table = ft.detect_trend(as_bars(3 * time + noise, bridge), 1_000_000)
    assert table["label"].tolist() == ["up"] * 51 + ["none"] * 51


@pytest.mark.parametrize(
    ("shift", "mirror", "error"), [(0, np.negative, 0), (-100, np.negative, 0), (0, np.reciprocal, 1e-5)]
)
def test_mirroring_swaps_up_and_down(market, shift, mirror, error):
    bars = market[["symbol", "time"]].assign(close=market["close"] + shift)
    table, mirrored = (ft.detect_trend(each, (15, 60)) for each in (bars, bars.assign(close=mirror(bars["close"]))))
    assert set(table["label"]) == {"up", "down", "none"}
    assert table["label"].replace({"up": "down", "down": "up"}).tolist() == mirrored["label"].tolist()
    np.testing.assert_allclose(table[["p_up", "p_down"]], mirrored[["p_down", "p_up"]], rtol=0, atol=error)


def test_probabilities_are_bounded_and_agree_with_the_label(market, as_bars):
    table = pd.concat([ft.detect_trend(market, 20), ft.detect_trend(as_bars(np.arange(1, 500)), 400)])
    np.testing.assert_allclose(table[["p_up", "p_down", "p_none"]].sum(axis=1), 1)
    assert table[["p_up", "p_down", "p_none", "chance"]].stack().between(0, 1).all()
    assert ((table["p_none"] < 0.5) == (table["label"] != "none")).all()


def test_a_short_rise_inside_a_long_fall(as_bars):
    path = np.r_[np.linspace(100, 50, 280), np.linspace(50, 56, 20)] + np.random.default_rng(0).normal(0, 0.3, 300)
    table = ft.detect_trend(as_bars(path), (250, 20), last=True)
    assert list(zip(table["window"], table["label"], strict=True)) == [(20, "up"), (250, "down")]


def test_stale_prices_are_no_trend(as_bars):
    jitter = 0.1 * (1 + 2e-16 * np.arange(80))
    table = ft.detect_trend(as_bars(np.zeros(80), np.full(80, 0.25), jitter, np.repeat([0.25, 0.3], 40)))
    assert (table["label"] == "none").all()
    assert (table["p_none"][:63] == 1).all()


def test_a_stray_zero_is_missing_but_a_fall_through_zero_is_not(as_bars, caplog):
    rise = np.linspace(50, 60, 100)
    table = ft.detect_trend(as_bars(np.where(np.arange(100) == 70, 0, rise)))
    assert table["time"].tolist() == [time for time in range(59, 100) if time != 70]
    assert (table["label"] == "up").all()
    assert "count as missing" in caplog.text
    assert ft.detect_trend(as_bars(np.linspace(8, -2, 101)))["label"].tolist() == ["down"] * 42


def test_a_new_listing_has_no_rows_and_the_others_go_on(as_bars, caplog):
    table = ft.detect_trend(as_bars(np.arange(1, 30), np.arange(1, 62)))
    assert table["symbol"].tolist() == ["S00001"] * 2
    assert "S00000" in caplog.text


@pytest.mark.parametrize("law", LAWS)
def test_several_windows_obey_the_strict_laws_on_awkward_prices(law):
    bars = ft.simulate_market(260, 3)[["symbol", "time", "close"]]
    bars.loc[bars["symbol"] == "SIM1", "close"] -= bars["close"][260 + 240]  # a spread that crosses zero live
    bars.loc[[100, 245, 246], "close"] = 0.0
    bars["close"] = bars["close"].mask(bars["symbol"] == "SIM2", bars["close"].round())
    assert law(Examinee(ft.Trend(window=(10, 45)), bars, bars["time"][150], tolerance=1e-5)) is None


@pytest.mark.parametrize(
    "settings", [{"window": 9}, {"window": 20.5}, {"window": "long"}, {"window": ()}, {"window": 10**9}, {"rate": 5}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ft.InputError, match=next(iter(settings))):
        ft.Trend(**settings)


@pytest.mark.parametrize("bars", [100, 1000])
def test_clean_cycles_of_any_period_are_no_trend(as_bars, bars):
    cycles, phases = np.arange(3, 40, 0.1)[:, None], np.random.default_rng(0).random((370, 1))
    waves = 5 + np.sin(2 * np.pi * (cycles * np.linspace(0, 1, bars) + phases))
    assert (ft.detect_trend(as_bars(*waves), bars)["label"] == "none").all()
