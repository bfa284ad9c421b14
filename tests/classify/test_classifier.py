import json

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from benchmarks.trading_cases import sometimes_predictable
from foretape.audit.laws import Examinee, live_equals_batch
from foretape.classify.codes import decoded


def test_a_thermometer_abstains_where_a_one_follows_a_zero_or_a_bit_is_unsure():
    model = ft.Classifier(target="x", thresholds=(30, 10, 20))
    above = np.array([[0.9, 0.8, 0.1], [0.9, 0.2, 0.8], [0.9, 0.52, 0.1], [0.1, 0.1, 0.1]])[:, None]
    found = decoded(model, above)
    assert list(found["code"]) == ["110", "101", "1?0", "000"]
    assert list(found["label"]) == ["20 to 30", "abstain", "abstain", "up to 10"]
    assert list(found["signal"]) == [1, 0, 0, -1]


def test_opposite_outputs_act_only_where_they_agree():
    found = decoded(ft.Classifier(), np.array([[0.7, 0.6], [0.3, 0.4], [0.9, 0.3], [0.9, 0.5]])[..., None])
    assert list(found["code"]) == ["1", "0", "x", "?"]
    assert list(found["label"]) == ["up", "down", "abstain", "abstain"]


@pytest.fixture(scope="module")
def sometimes():
    bars = sometimes_predictable(4500, 0)
    return bars, ft.classify(bars, ft.Classifier(members=1), start=bars["time"][3000])


def test_it_is_more_accurate_where_it_acts(sometimes):
    bars, result = sometimes
    found = result.summary()
    assert 0.15 < found["acts"] < 0.75
    assert found["accuracy"] > found["accuracy_all"] + 0.05
    assert found["verdict"] == "edge"
    assert found["calibration_error"] < 0.08
    busy = bars["volume"][3000:].to_numpy() > np.exp(14.5)
    assert result.calls["acts"][busy].mean() > result.calls["acts"][~busy].mean() + 0.3


def test_the_scores_are_those_of_the_calls(sometimes):
    bars, result = sometimes
    calls, found = result.calls, result.summary()
    assert np.allclose(calls["truth"], bars["close"].pct_change().shift(-1)[3000:], equal_nan=True)
    acted = calls[calls["acts"]].dropna()
    assert found["accuracy"] == pytest.approx(((acted["label"] == "up") == (acted["truth"] > 0)).mean())
    assert found["base_rate"] == pytest.approx((acted["truth"] > 0).value_counts(normalize=True).max())
    assert result.calibration["cases"].sum() == found["bars"] == len(calls) - 1


def test_it_finds_no_edge_in_noise_and_ignores_stale_prices():
    bars = sometimes_predictable(3000, 1, pull=0)
    bars["close"] = bars["close"].mask(np.random.default_rng(0).random(3000) < 0.3).ffill()
    result = ft.classify(bars, ft.Classifier(members=1))
    assert result.verdict == "no edge"
    assert result.summary()["acts"] < 0.3
    assert result.calls["p_above"].mean() == pytest.approx(0.5, abs=0.05)


def test_a_smooth_target_is_judged_against_its_own_past_and_on_the_raw_price():
    model = ft.Classifier(target="sma(close, 20) - lag(sma(close, 20), 5)", members=1)
    found = ft.classify(ft.simulate_market(2000), model).summary()
    assert min(found["accuracy"], found["persistence"]) > 0.85 > 0.7 > found["base_rate"]
    assert found["price_accuracy"] == pytest.approx(0.5, abs=0.05)


def test_other_symbols_never_inform_direction():
    market = ft.simulate_market(500, 5, autocorrelation=0.5)
    fitted = ft.Classifier(members=1, training=ft.Training(steps=40)).fit(market, until="2011-07-01")
    others = (market["symbol"] != "SIM0") * np.random.default_rng(0).normal(0, 0.1, len(market))
    changed = market.assign(**{name: market[name] * np.exp(others) for name in ("close", "high", "volume")})
    first, second = (fitted.predict(bars).query("symbol == 'SIM0'")["p_above"] for bars in (market, changed))
    assert first.std() > 0.01
    assert np.allclose(first, second, atol=1e-6)


def test_a_known_column_is_read_ahead_in_every_fold_and_from_future_rows():
    bars = ft.simulate_market(900)[["time", "close"]]
    planned = (np.random.default_rng(0).random(900) < 0.4).astype(float)
    sales = 100 * np.exp(planned + 0.2 * np.random.default_rng(1).normal(size=900))
    bars = bars.assign(promotion=planned, sales=sales)
    bars.loc[899, ["close", "sales"]] = np.nan
    model = ft.Classifier(target="sales", thresholds=165, known="promotion", members=1, code="thermometer")
    calls = ft.classify(bars, model, start=bars["time"][840], refit=20).calls
    assert calls["level"].tolist() == planned[841:].tolist()


@pytest.mark.parametrize(("target", "formula", "late"), [("direction", "close", 1), ("volume", "volume", 0)])
def test_other_symbols_inform_volume_at_once_and_direction_a_bar_late(target, formula, late):
    shocks = np.random.default_rng(0).normal(size=(5, 900))
    shocks[1:] += 1.5 * np.roll(shocks[0], 1 + late)  # the others follow SIM0
    bars = ft.simulate_market(900, 5)[["symbol", "time"]].assign(
        close=np.exp(0.01 * shocks.cumsum(1)).ravel(), volume=np.exp(0.2 * shocks).ravel()
    )
    task = {"target": target, "thresholds": 1 - late, "inputs": f"cross_mean({formula} / lag({formula}, 1))"}
    fitted = ft.Classifier(members=1, code="thermometer", **task).fit(bars, until=(cutoff := bars["time"][700]))
    changed = bars.assign(**{formula: bars[formula] * (1 + (bars.index == 800))})
    first, second = (fitted.predict(each).query("symbol == 'SIM1'") for each in (bars, changed))
    assert first["time"][(first["p_above"] - second["p_above"]).abs() > 1e-6].min() == bars["time"][800 + late]
    assert live_equals_batch(Examinee(fitted, bars, cutoff, tolerance=1e-5, live_bars=4)) is None


def test_other_symbols_volume_of_the_same_date_may_not_tell_a_direction(market):
    with pytest.raises(ft.InputError, match=r"write lag\(cross_rank"):
        ft.Classifier(inputs="sma(cross_rank(volume), 3)").fit(market)
    late = ft.Classifier(inputs="sma(lag(cross_rank(volume), 1), 3)", members=1, training=ft.Training(steps=2))
    assert [each.source for each in late.fit(market).schema.layout.shared].count("formula") == 1


def test_the_command_scores_saves_and_loads(cli, tmp_path):
    prices, model = tmp_path / "p.csv", tmp_path / "m.foretape"
    ft.simulate_market(900).to_csv(prices, index=False)
    question = "--target", "rsi(close, 14)", "--thresholds", "40,50,60"
    first = json.loads(cli("classify", prices, *question, "--save", model, "--json").out)
    assert first["accuracy"] > first["base_rate"] + 0.2
    assert json.loads(cli("classify", prices, "--load", model, "--json").out) == first
    assert len(cli("classify", prices, "--load", model, "--last").out.splitlines()) == 2
    cli("classify", prices, "--load", model, "--horizon", 3).refused("--horizon", "saved")
    cli("classify", prices, "--load", model, "--start", "2010-06-01").refused("has seen")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--thresholds", "5"], ["direction runs from", "--thresholds"]),
        (["--thresholds", "nan"], ["finite"]),
        (["--code", "oposite"], ["Did you mean opposite"]),
        (["--network", "har"], ["dense"]),
        (["--confidence", "0.2"], ["0.5"]),
        (["--last", "--json"], ["--last"]),
        (["--start", "2010-02-01"], ["Supply more history"]),
    ],
)
def test_bad_questions_are_refused(cli, market_file, options, words):
    cli("classify", market_file, *options).refused(*words)


def test_an_update_with_no_bars_gives_the_empty_table(sometimes):
    bars, result = sometimes
    empty = result.fitted.stream(bars[:3100]).update([])
    pd.testing.assert_frame_equal(empty, result.fitted.predict(bars[:3100])[:0])


def test_too_few_bars_get_a_way_out_that_a_classifier_has():
    with pytest.raises(ft.InputError, match=r"has 150\. Supply more history, or start the test later"):
        ft.Classifier().fit(ft.simulate_market(150))
