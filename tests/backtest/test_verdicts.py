import json

import numpy as np
import pandas as pd
import pytest

import foretape as ft

DAYS = pd.bdate_range("2010-01-04", periods=900)


def series(values, name="close"):
    return pd.DataFrame({"time": DAYS[: len(values)], name: values})


def noise(count=900, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def judged(bars, kind=ft.HAR, start=500, refit=None, **task):
    result = ft.backtest(kind(**{"horizon": 2} | task), bars, start=bars["time"].iloc[start], refit=refit)
    json.dumps(result.summary(), allow_nan=False)
    return result


def test_clustered_volatility_is_an_edge_on_width_and_none_on_direction():
    result = judged(ft.simulate_market(1200, 3, clustering=0.7), ft.GARCH, target=("price", "volume"))
    assert result.verdict == {"price": "no edge", "volume": "edge"}
    price = result.verdicts["price"]
    assert (price.on_direction, price.band.verdict, result.verdicts["volume"].band) == (True, "edge", None)
    assert price.sentence.startswith("price: no edge on direction.")
    assert price.lagged_copy.is_copy
    assert not result.verdicts["volume"].lagged_copy.is_copy


@pytest.mark.parametrize("quantiles", [(0.1, 0.5, 0.9), (0.01, 0.05), (0.5,), (0.95,)])
def test_planted_autocorrelation_is_an_edge_with_any_quantiles(quantiles):
    result = judged(ft.simulate_market(1200, autocorrelation=0.5), horizon=1, quantiles=quantiles)
    assert result.verdict == "edge"
    assert not result.verdicts["price"].lagged_copy.is_copy
    assert result.scores["coverage"][0] == pytest.approx(0.8, abs=0.05)
    assert [name for name in result.forecasts if name.startswith("q")] == [f"q{100 * q:g}" for q in quantiles]


def test_a_pattern_that_reverses_is_worse():
    returns = 0.01 * noise()
    for day in range(1, 900):
        returns[day] += (0.6 if day < 500 else -0.6) * returns[day - 1]
    assert judged(series(np.exp(returns.cumsum())), horizon=1).verdict == "worse"


def test_drift_alone_is_no_edge_even_where_pooling_measures_it_better_than_past_drift():
    # Most days rise and a few fall far, so the median change beats both no change and the mean change.
    returns = 0.012 - 0.01 * np.random.default_rng(0).exponential(size=(8, 700))
    bars = pd.concat([series(np.exp(row.cumsum())).assign(symbol=f"S{n}") for n, row in enumerate(returns)])
    result = judged(bars, ft.Seasonal, start=300, horizon=1)
    assert result.verdict == "no edge"
    assert "is drift alone" in result.verdicts["price"].sentence
    assert result.verdicts["price"].lagged_copy.gain.verdict == "no edge"


def test_a_drift_counts_neither_in_a_bands_width_nor_against_a_call_of_no_change():
    bars = ft.simulate_market(1500, 3, clustering=0.7)[["symbol", "time", "close"]]
    rising = bars.assign(close=bars["close"] * 1.004 ** np.tile(np.arange(1500), 3))
    flat, steep = (judged(each, ft.GARCH, horizon=10).verdicts["price"].band for each in (bars, rising))
    assert (flat.verdict, steep.verdict) == ("edge", "edge")
    missed = judged(rising, ft.Naive, horizon=10).verdicts["price"]
    assert (missed.verdict, missed.headline.against) == ("no edge", "past drift")
    assert missed.headline.high < 0
    assert "that is drift alone" in missed.sentence


def test_a_price_that_is_no_walk_is_judged_like_any_other_series():
    views = 1000 * np.exp(0.5 * (np.arange(900) % 5 == 0) + 0.1 * noise())
    verdict = judged(series(views)).verdicts["price"]
    assert (verdict.on_direction, verdict.headline.against, verdict.band) == (False, "seasonal", None)


@pytest.mark.parametrize("target", ["price", "volume"])
@pytest.mark.parametrize("value", [0.0, 5.0, -5.0])
def test_a_constant_series_has_no_edge(target, value):
    result = judged(series(np.full(600, value), "close" if target == "price" else target), target=target)
    verdict = result.verdicts[target]
    assert {verdict.verdict, verdict.baseline.verdict} == {"no edge"}
    assert "never moved" in verdict.sentence


def test_stale_and_negative_walks_get_finite_scores_and_no_edge():
    stale = np.exp((0.05 * noise() * (noise(seed=1) > 1.5)).cumsum())
    for values in (stale, noise().cumsum() - 100):
        result = judged(series(values))
        assert result.verdict == "no edge"
        assert np.isfinite(result.scores[["pinball", "mae", "rmse", "mase", "coverage"]]).all(axis=None)


def test_folds_in_and_out_of_logs_are_scored_on_one_scale():
    sales = 1000 * np.exp(0.1 * noise())
    sales[1:13] = [-1, *[0] * 11]  # too many for logs at first, and few enough later
    bars = series(sales)
    result = judged(bars, start=200, refit=350)
    assert [ft.HAR().fit(bars[:200]).schema.transforms[0].log, result.fitted.schema.transforms[0].log] == [False, True]
    assert result.scores_by("period").query("model == 'har'")["mae"].between(0.05, 0.16).all()
    assert result.forecasts["q50"].between(500, 2000).all()


@pytest.mark.parametrize("saved_in_logs", [True, False])
def test_a_saved_model_and_its_baselines_may_differ_on_logs(saved_in_logs):
    clean = 1000 * np.exp(0.1 * noise())
    zeros = np.where(np.isin(np.arange(900), range(1, 30)), 0, clean)
    fitted = ft.HAR(horizon=2).fit(series((clean if saved_in_logs else zeros)[:400]))
    result = ft.backtest(fitted, series(zeros if saved_in_logs else clean), start=DAYS[500])
    last_value_error = np.mean([np.abs(np.log(clean[500 + step :] / clean[500:-step])).mean() for step in (1, 2)])
    assert result.scores.set_index("model")["mae"]["naive"] == pytest.approx(last_value_error, rel=0.03)


def test_a_short_test_says_that_it_cannot_tell():
    bars = ft.simulate_market(530, 4)
    verdict = judged(bars, target="volume", horizon=10).verdicts["volume"]
    assert (verdict.verdict, verdict.headline.gain > 0) == ("no edge", True)
    assert "an interval needs 90 dates" in verdict.sentence
    assert "no forecast's outcome is known" in judged(bars, start=529).verdicts["price"].sentence


def test_skill_on_a_smoothed_random_walk_vanishes_on_the_raw_series():
    verdict = judged(ft.simulate_market(900), target="sma(close, 10)").verdicts["sma(close, 10)"]
    assert (verdict.verdict, verdict.raw.verdict, verdict.raw.against) == ("no edge", "worse", "no change in close")
    assert "On the raw series: worse" in verdict.sentence
