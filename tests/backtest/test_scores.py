"""Scores against a slow, obvious twin; calibration, breach tests and importance."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.backtest import breaches

BARS = ft.simulate_market(1000, 2)
START = BARS["time"][350]


@pytest.fixture(scope="module")
def tested():
    return ft.backtest(ft.Linear(target="volume", horizon=4), BARS, start=START, refit=400)


def slow_scores(table):
    levels = np.arange(1, 10) / 10
    errors = np.log(table[["truth"]].to_numpy() / table[[f"q{10 * n}" for n in range(1, 10)]].to_numpy())
    return {
        "pinball": np.maximum(levels * errors, (levels - 1) * errors).mean(),
        "mae": np.abs(errors[:, 4]).mean(),
        "rmse": np.sqrt(np.square(errors[:, 4]).mean()),
        "mase": (np.abs(errors[:, 4]) / table["usual"]).mean(),
        "coverage": table["truth"].between(table["q10"], table["q90"]).mean(),
        "direction": ((table["truth"] > table["volume"]) == (table["q50"] > table["volume"])).mean(),
        "cases": len(table),
    }


@pytest.mark.parametrize("grouping", ["step", "symbol", "period"])
def test_scores_match_the_forecast_table(tested, grouping):
    usual = BARS.groupby("symbol")["volume"].transform(lambda volume: np.log(volume).diff().abs().expanding().mean())
    past = BARS.assign(usual=usual, origin=BARS["time"], period=BARS["time"].dt.year.astype(str))
    table = tested.forecasts.dropna().merge(past, on=["symbol", "origin"])
    expected = pd.DataFrame({key: slow_scores(rows) for key, rows in table.groupby(grouping)}).T
    found = tested.scores_by(grouping).query("model == 'linear'").set_index(grouping)
    assert list(found.index) == list(expected.index)
    np.testing.assert_allclose(found[expected.columns], expected, rtol=1e-5)


def test_the_gain_is_the_share_of_the_better_simple_baselines_loss_that_is_saved(tested):
    pinball, headline = tested.scores.set_index("model")["pinball"], tested.verdicts["volume"].headline
    assert headline.against == pinball[["naive", "seasonal"]].idxmin()
    assert headline.gain == pytest.approx(1 - pinball["linear"] / pinball[headline.against], abs=1e-5)
    assert tested.verdicts["volume"].baseline.against == pinball[["har", "garch"]].idxmin()
    assert tested.compare("naive", "linear")["volume"].verdict == "worse"


def test_calibration_is_the_share_of_outcomes_below_each_level(tested):
    table, found = tested.forecasts.dropna(), tested.calibration
    expected = [(table["truth"] < table[f"q{10 * n}"]).mean() for n in range(1, 10)]
    np.testing.assert_allclose(found["observed"], expected, atol=1e-3)
    assert ((found["low"] < found["observed"]) & (found["observed"] < found["high"])).all()


def test_a_large_symbol_does_not_swamp_a_small_one_outside_logs():
    rng = np.random.default_rng(0)
    spread = BARS[["symbol", "time"]].assign(close=rng.normal(size=len(BARS)))
    scaled = spread.assign(close=spread["close"] * np.where(spread["symbol"] == "SIM0", 2.0**30, 1))
    even, uneven = (ft.backtest(ft.HAR(horizon=2), bars, start=START) for bars in (spread, scaled))
    pd.testing.assert_frame_equal(uneven.scores, even.scores, rtol=1e-3)


def test_breaches_are_counted_on_windows_that_do_not_overlap():
    result = ft.backtest(ft.GARCH(target="return", horizon=5, quantiles=(0.05, 0.9)), BARS, start=START)
    last = result.forecasts.query("step == 5 and symbol == 'SIM1'")
    apart = last[::5].dropna()
    found = result.breaches(by_symbol=True).query("symbol == 'SIM1'")
    assert list(found["windows"]) == [len(apart)] * 2 == [129] * 2
    assert list(found["breaches"]) == [(apart["truth"] < apart["q5"]).sum(), (apart["truth"] > apart["q90"]).sum()]
    assert found["rate_all_origins"].iloc[0] == pytest.approx(
        (last["truth"] < last["q5"]).sum() / last["truth"].count()
    )
    assert list(result.breaches()["windows"]) == [258] * 2


def breach_test(hits, level, copies=1):
    breached = np.tile(np.stack([hits, np.arange(len(hits)) % 2 == 0], 1), (copies, 1))
    window, symbol = np.tile(np.arange(len(hits)), copies), np.repeat(np.arange(copies), len(hits))
    return breaches.coverage_tests(np.array([level, 0.5]), breached, window, np.diff(window) == 1, symbol).iloc[0]


def test_breach_tests_give_the_textbook_values_and_see_through_copied_symbols():
    spread, bunched = np.arange(250) % 25 == 12, (np.arange(250) >= 100) & (np.arange(250) < 110)
    # 10 breaches in 250 at 1%: a likelihood ratio of 2 (10 ln 4 + 240 ln (0.96 / 0.99)) = 12.96.
    assert breach_test(spread, 0.01)["p_rate"] == pytest.approx(0.000319, rel=0.01)
    assert breach_test(spread, 0.04)["p_rate"] == pytest.approx(1)
    assert breach_test(spread, 0.04)["p_independence"] > 0.3
    assert breach_test(bunched, 0.04)["p_independence"] < 1e-9
    for hits in (spread, np.zeros(250, bool)):
        assert breach_test(hits, 0.01, copies=30)["p_rate"] == pytest.approx(breach_test(hits, 0.01)["p_rate"])


def test_importance_finds_the_input_that_drives_the_target():
    rng = np.random.default_rng(0)
    driver = rng.normal(size=len(BARS))
    bars = BARS[["symbol", "time"]].assign(driver=driver, noise=rng.normal(size=len(BARS)))
    bars["sales"] = np.exp(3 + 0.3 * np.roll(driver, 1) + 0.1 * rng.normal(size=len(BARS)))
    model = ft.Linear(target="sales", horizon=1, inputs=("driver", "noise"))
    found = ft.backtest(model, bars, start=START).importance.set_index("input")
    assert found.index[0] == "driver"
    assert found["low"]["driver"] > 1
    assert abs(found["importance"]["noise"]) < 0.03
