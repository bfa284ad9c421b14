import json

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.backtest import random_walks
from foretape.backtest.random_walks import random_walk_outcomes, return_hint
from foretape.io.reading import as_panel

FORMULAS = ["log_diff(price, 10)", "rsi(close, 14)", "close - sma(close, 20)", "adx(14)", "ema(close, 10)"]
PRICES = ["open", "high", "low", "close"]


def judged(bars, target, horizon=3):
    result = ft.backtest(ft.Linear(target=target, horizon=horizon), bars, start=bars["time"].iloc[600])
    json.dumps(result.summary(), allow_nan=False)
    return result.verdicts[target]


def classified(bars, target, **settings):
    return ft.classify(bars, ft.Classifier(target=target, members=1, training=ft.Training(steps=150), **settings))


@pytest.mark.parametrize("target", FORMULAS)
def test_a_formula_of_a_random_walk_has_no_edge(target):
    verdicts = [judged(ft.simulate_market(1500, seed=seed), target) for seed in range(10)]
    others = [each for each in verdicts if each.verdict != "no edge"]
    assert len(others) <= 1  # one walk in forty lies beyond its interval by chance
    assert "than it would on a random walk" in verdicts[1].sentence
    assert all(each.band is None for each in verdicts)


@pytest.mark.parametrize("target", ["log_diff(price, 10)", "close - sma(close, 20)", "sma(close, 10)"])
def test_a_planted_edge_in_a_formula_is_found(target):
    verdict = judged(ft.simulate_market(1500, autocorrelation=0.4), target, horizon=1)
    assert verdict.verdict == "edge"
    assert "on a random walk" in verdict.sentence


def test_drift_is_no_edge_in_a_formula():
    bars = ft.simulate_market(1500, seed=1)
    bars[PRICES] = bars[PRICES].mul(1.005 ** np.arange(1500), axis=0)
    verdict = judged(bars, "log_diff(price, 10)", horizon=10)
    assert (verdict.verdict, verdict.headline.against) == ("no edge", "it would on a random walk with drift")


@pytest.mark.parametrize(("clustering", "expected"), [(0, "no edge"), (0.6, "edge")])
def test_a_volatility_has_an_edge_only_if_it_clusters(clustering, expected):
    assert judged(ft.simulate_market(1500, clustering=clustering), "natr(14)").verdict == expected


def test_a_walk_is_known_by_its_moves_and_not_by_its_name():
    bars = ft.simulate_market(1500)
    bars = bars.assign(spread=bars["close"] - bars["close"].median(), close=1.0)
    verdict = judged(bars, "diff(spread, 10)")
    assert verdict.verdict == "no edge"
    assert "may be the formula's arithmetic alone" in verdict.sentence
    assert judged(bars, "sma(volume, 5)").random_walk is None


@pytest.mark.parametrize("formula", ["obv()", "rsi(close, 3)", "cross_rank(roc(close, 5))", "weekday().monday + high"])
def test_the_mirrored_future_is_the_formula_on_mirrored_bars(formula, monkeypatch):
    monkeypatch.setattr(random_walks, "SIZE_ODDS", 1e9)
    bars = ft.simulate_market(300, 3)
    origin, horizon = 250, 4
    mirrored = []
    for _, part in bars.groupby("symbol"):
        part = part.reset_index(drop=True)
        part.loc[origin + 1 :, PRICES] = (
            part["close"][origin] ** 2 / part[["open", "low", "high", "close"]].values[251:]
        )
        mirrored.append(part)
    expected = ft.compute(pd.concat(mirrored), f"x = {formula}")["x"].to_numpy().reshape(3, -1)
    origins = (300 * np.arange(3)[:, None] + np.arange(240, 300)).ravel()
    found = random_walk_outcomes(formula, as_panel(bars), origins, horizon)
    _, at = found.find(300 * np.arange(3) + origin)
    assert found.walks[0, 1, at] == pytest.approx(expected[:, origin + 1 : origin + 1 + horizon])
    assert np.isnan(found.truth[-1]).all()


def test_a_long_test_is_thinned(monkeypatch):
    monkeypatch.setattr(random_walks, "MOST_ORIGINS", 400)
    bars = ft.simulate_market(1500, autocorrelation=0.5)
    assert len(random_walk_outcomes("rsi(close, 14)", as_panel(bars), np.arange(600, 1500), 1).rows) == 400
    assert judged(bars, "log_diff(price, 10)", horizon=1).verdict == "edge"


@pytest.mark.parametrize("formula", ["log_diff(price, 10)", "roc(close, 5)", "close / lag(close, 1)", "diff(close)"])
def test_a_past_return_gets_the_hint(formula):
    assert "--target return" in return_hint(formula, as_panel(ft.simulate_market(300, 2)))


@pytest.mark.parametrize("formula", ["rsi(close, 14)", "close - sma(close, 20)", "log(close)", "diff(volume)"])
def test_other_formulas_get_no_hint(formula):
    assert return_hint(formula, as_panel(ft.simulate_market(300, 2))) is None


def test_the_return_target_is_the_coming_return():
    bars = ft.simulate_market(500)
    coming = (bars["close"].shift(-3) / bars["close"] - 1).to_numpy()[400:]
    start = bars["time"][400]
    forecasts = ft.backtest(ft.Naive(target="return", horizon=3), bars, start=start).forecasts
    model = ft.Classifier(target="return", horizon=3, members=1, training=ft.Training(steps=5))
    for truth in (forecasts.query("step == 3")["truth"], ft.classify(bars, model, start=start).calls["truth"]):
        assert truth.to_numpy() == pytest.approx(coming, abs=1e-6, nan_ok=True)


def test_classify_holds_a_formula_against_a_random_walk():
    result = classified(ft.simulate_market(2500, seed=1), "log_diff(sma(price, 10), 5)", horizon=5)
    found = result.summary()
    assert found["accuracy"] > max(found["persistence"], found["base_rate"]) + 0.05
    assert found["random_walk"] == pytest.approx(found["accuracy"], abs=0.03)
    assert result.verdict == "no edge"


def test_classify_finds_a_planted_edge_in_a_formula_and_gives_the_hint():
    result = classified(ft.simulate_market(2500, autocorrelation=0.6), "log_diff(price, 3)")
    assert result.verdict == "edge"
    assert "On a random walk" in result.explanation
    assert result.explanation.endswith("use --target return.")
