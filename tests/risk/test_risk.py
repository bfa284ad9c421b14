from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foretape as ft
from foretape.risk.judging import historical_simulation, judged, traffic_light
from foretape.risk.weights import read_weights
from tests.forecast.test_paths import DAYS, correlated, forecast_sizes, walks

BARS = walks(correlated(500, 3, 0.5))
WEIGHTS = {"S0": 0.6, "S1": 0.5, "S2": -0.4}


@cache
def backtested():
    return ft.risk(BARS, WEIGHTS, level=[0.9, 0.975], horizon=3, start=DAYS[350], capital=1000)


def test_the_figures_of_a_normal_market_match_its_law():
    """At the sizes that the forecaster finds, whose own error is not that of the paths."""
    weights, edge = np.array(list(WEIGHTS.values())), stats.norm.ppf(0.975)
    law = np.outer(np.sqrt([1, 2, 3, 4]), [edge, stats.norm.pdf(edge) / 0.025, 1])
    ratios, errors = [], []
    for seed in range(4):
        result = ft.risk(walks(correlated(1500, 3, 0.5, seed) * [1, 2, 1.5]), WEIGHTS, level=0.975, horizon=4)
        sizes = forecast_sizes(result.fitted.forecaster, result.panel)
        variances = weights * (((0.5 + 0.5 * np.eye(3)) * np.outer(sizes, sizes)) @ weights)
        figures = result.table[["var", "es", "volatility"]].to_numpy()
        parts = result.contributions[["var", "es", "volatility"]].to_numpy().reshape(3, 4, 3)
        assert np.allclose(parts.sum(0), figures)
        ratios.append(figures / (law * np.sqrt(variances.sum())))
        errors.append(parts / figures - (variances / variances.sum())[:, None, None])
    assert np.allclose(np.mean(ratios, 0), 1, atol=0.08)
    assert np.allclose(np.mean(errors, 0), 0, atol=0.06)


def test_a_perfect_hedge_has_no_risk_and_a_double_position_twice_as_much():
    twins = walks(np.repeat(correlated(300, 1, 0), 2, 1))
    alone, hedged, doubled = (ft.risk(twins, {"S0": 1, "S1": other}).table["es"] for other in (0, -1, 1))
    assert (hedged < 0.001 * alone).all()
    assert np.allclose(doubled, 2 * alone, rtol=1e-3)


def test_one_holdings_risk_is_its_forecasts_quantile():
    result = ft.risk(BARS, {"S1": -2}, level=0.9)
    table = result.fitted.forecaster.forecast(result.panel)
    assert np.allclose(result.table["var"], 2 * table["q90"], rtol=1e-3)


def test_the_backtest_holds_the_weights_from_each_origin():
    table, prices = backtested().table, BARS.pivot(index="time", columns="symbol", values="close")
    assert list(table)[:7] == ["origin", "step", "time", "level", "var", "es", "volatility"]
    assert table["origin"].unique().tolist() == DAYS[350:500].tolist()
    row = table.query("step == 3").iloc[0]
    assert row["truth"] == pytest.approx((prices.iloc[353] / prices.iloc[350] - 1) @ pd.Series(WEIGHTS))
    assert np.allclose(table["es_amount"], 1000 * table["es"])
    assert (table["es"] > table["var"]).all()
    pd.testing.assert_frame_equal(backtested().fitted.forecast(BARS), backtested().latest, rtol=1e-5)


def test_the_tests_count_windows_that_do_not_overlap():
    tests, table = backtested().tests, backtested().table.dropna()
    assert tests[["step", "level", "windows"]].to_numpy().tolist() == [
        [1, 0.9, 149],
        [1, 0.975, 149],
        [3, 0.9, 49],
        [3, 0.975, 49],
    ]
    rows = table.query("step == 3 and level == 0.9")[::3]
    assert tests["breaches"][2] == (-rows["truth"] > rows["var"]).sum()
    assert backtested().verdict == "no edge"
    assert repr(backtested()).startswith("Over 1 bar, there is a 2.5% chance of losing more than")


def test_each_test_finds_its_own_fault():
    edge, losses = stats.norm.ppf(0.975), np.random.default_rng(0).standard_normal(3000)
    right = np.array([edge, stats.norm.pdf(edge) / 0.025])

    def found(losses, figures):
        rows = pd.DataFrame({"truth": -losses, "var": figures[0], "es": figures[1]})
        row = judged(rows, np.tile(right[:, None], len(losses)), 1, 0.975)
        return [name for name in ("p_rate", "p_independence", "p_shortfall") if row[name] < 0.01], row["verdict"]

    assert found(losses, right) == ([], "no edge")
    assert found(losses, right * [0.7, 0.8]) == (["p_rate"], "worse")
    assert found(np.where(losses > edge, 1.5 * losses, losses), right)[0] == ["p_shortfall"]
    assert found(losses.repeat(2)[:3000], right)[0] == ["p_independence"]


def test_the_traffic_light_is_basels():
    lights = [traffic_light(np.arange(250) < breaches, 0.99) for breaches in (0, 4, 5, 9, 10)]
    assert lights == ["green", "green", "yellow", "yellow", "red"]


def test_historical_simulation_uses_only_returns_that_have_ended():
    returns = np.where(np.arange(100) == 50, -1.0, 0)
    assert historical_simulation(returns, 5, np.array([54, 55]), 0.99)[1].tolist() == [0, 1]


def test_holdings_on_different_calendars():
    every_day = pd.date_range(DAYS[0], DAYS[299])
    coin = walks(correlated(len(every_day), 1, 0, 1), every_day).assign(symbol="COIN")
    bars = pd.concat([BARS[BARS["time"] <= DAYS[299]], coin])
    table = ft.risk(bars, {"S0": 1, "COIN": 1e-6}, horizon=4).table
    assert table["time"].dt.day_name().tolist() == ["Saturday", "Sunday", "Monday", "Tuesday"]
    assert table["volatility"][1] < 1e-6 < 0.007 < table["volatility"][2] < 0.013


def test_a_holding_that_lists_late_delays_the_test(caplog):
    bars = BARS[(BARS["symbol"] != "S2") | (BARS["time"] >= DAYS[440])]
    assert ft.risk(bars, WEIGHTS, horizon=1, start=DAYS[400]).table["origin"][0] > DAYS[440]
    assert "when every holding has enough prices" in caplog.text


@pytest.mark.parametrize(
    ("bars", "weights", "message"),
    [
        (BARS, "S0=1,S9=1", "holds 'S9', but the bars have no such symbol"),
        (BARS, "S0=1,S1=half", "weight of 'S1' is 'half'"),
        (BARS, {"S0": np.nan}, "give a number"),
        (BARS, "S0=1,s0=1", "twice"),
        (BARS, "S0=60,S1=40", "0.6 or 60%"),
        (BARS, "S0=0", "holds nothing"),
        (BARS, "weights.csv", "no file"),
        (BARS[:-10], None, r"S2 \(2016-11-18\) stop early"),
        (BARS.assign(close=BARS["close"].mask(BARS.index >= 1490)), None, "stop early"),
        (BARS.drop(range(1000, 1495)), None, "S2 has fewer"),
    ],
)
def test_bad_input(bars, weights, message):
    with pytest.raises(ft.InputError, match=message):
        ft.risk(bars, weights)


@pytest.mark.parametrize(
    "text",
    [
        "symbol,weight\nA,0.6\nB,-0.4\n",
        "A,0.6\nB,-0.4\n",
        "Ticker;Weight\nA;0,6\n\nB;-0,4\n",
        "My portfolio\nName,Ticker,Shares,Weight (%)\nAlpha,A,100,60\nBeta,B,-50,-40\n",
        "A\t60%\nB\t-40%\n",
    ],
)
def test_weights_as_people_save_them(text, tmp_path):
    (path := tmp_path / "weights.csv").write_text(text)
    assert read_weights(path) == pytest.approx({"A": 0.6, "B": -0.4})


@pytest.mark.parametrize("text", ["symbol,weight\nA,0.6\nB,\n", "symbol,weight\nA,0.6\nB,x\n", "symbol,shares\nA,6\n"])
def test_a_file_never_loses_a_holding(text, tmp_path):
    (path := tmp_path / "weights.csv").write_text(text)
    with pytest.raises(ft.InputError, match=r"row 3|share of the capital"):
        read_weights(path)
