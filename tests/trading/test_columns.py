"""Models' outputs as columns, and as signals."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.core import registry
from foretape.trading.catalogue import kind_of, named_model, signal_names

START = "2011-06-01"


@pytest.fixture(scope="module")
def trending():
    return ft.simulate_market(900, 2, autocorrelation=0.4)


def test_a_forecast_lands_on_the_bar_that_it_was_made_on(market):
    model = ft.HAR(target=["price", "volume"], horizon=3)
    found = ft.walk_forward(model, market, start=START)
    table = model.fit(market, until=START).predict(market).query("step == 3 and origin >= @START")
    later = found[found["time"] >= START]
    for target in ("price", "volume"):
        assert later[f"forecast.q90_{target}"].tolist() == table["q90"][table["target"] == target].tolist()
    assert later["forecast.q90"].equals(later["forecast.q90_price"])
    assert found[found["time"] < START].filter(like="forecast.").isna().all().all()
    pd.testing.assert_frame_equal(found[list(market)], market)


def test_a_forecast_of_no_change_is_no_signal(market):
    found = ft.walk_forward({"flat": ft.Naive()}, market, start=START).dropna()
    assert not found["flat.signal"].any()
    assert found["flat.volatility"].median() == pytest.approx(0.012, rel=0.4)


def test_more_bars_change_no_earlier_output(trending):
    def walked(bars):
        return ft.walk_forward(ft.Linear(horizon=1), bars, start=START, refit=150)

    whole = walked(trending)
    early = whole[whole["time"] < "2012-06-01"].reset_index(drop=True)
    pd.testing.assert_frame_equal(walked(early[list(trending)]), early, rtol=1e-5)
    assert not whole["forecast.q50"].equals(
        ft.walk_forward(ft.Linear(horizon=1), trending, start=START)["forecast.q50"]
    )


def test_a_model_its_name_its_file_and_its_column_are_one_signal(trending, tmp_path):
    model = ft.Linear(horizon=1)
    model.fit(trending, until=START).save(tmp_path / "m.foretape")
    expected = ft.trade(trending, model, start=START)
    assert expected.verdict == "edge"
    for result in (
        ft.trade(trending, "linear", start=START, settings={"horizon": 1}),
        ft.trade(trending, str(tmp_path / "m.foretape")),
        ft.trade(trending, "forecast.return", models=model, start=START),
        ft.trade(trending, "forecast.return", models={"mine": model}, start=START),
        ft.trade(ft.walk_forward(model, trending, start=START), "forecast.signal"),
    ):
        assert result.returns.equals(expected.returns)


def test_every_model_can_be_named():
    for name, (family, _) in signal_names().items():
        assert kind_of(named_model(name)) == ("forecast" if family == "forecast" else name)
    assert {"wavenet", "garch", "classifier", "trend", "anomaly"} <= set(signal_names())


def test_a_registered_model_can_be_named(trending, monkeypatch):
    monkeypatch.setattr(registry, "_user_models", {})
    monkeypatch.setattr(registry, "_user_kinds", {})

    @ft.register_model
    class Copy(ft.Model):
        name = "my-copy"

        def learn(self, data, fits):
            return fits.predictor(self.same_task(ft.Linear))

    expected = ft.trade(trending, "linear", start=START).returns
    assert expected.any()
    for signal in ("my-copy", "my_copy.return"):
        assert ft.trade(trending, signal, start=START).returns.equals(expected)


class CountsItsBars:
    """Fitted in place, as scikit-learn's models are."""

    def fit(self, bars, events=None):
        self.seen = len(bars)
        return self

    def predict(self, bars, events=None):
        return ft.compute(bars, "close")[["symbol", "time"]].assign(seen=self.seen)


def test_any_object_with_the_methods_is_a_model(market, tmp_path):
    found = ft.walk_forward(CountsItsBars(), market, start=START, refit=50, resume=tmp_path).dropna()
    first = found.groupby("model.seen")["time"].min()
    assert len(first) > 3
    assert first.index.tolist() == [(market["time"] < time).sum() for time in first]
    ready = SimpleNamespace(predict=CountsItsBars().fit(market).predict)
    assert (ft.walk_forward(ready, market, refit=50)["model.seen"].dropna() == len(market)).all()


@pytest.mark.parametrize("model", [ft.Linear(horizon=1), ft.ZScore()])
def test_folds_run_on_an_executor_and_are_resumed(model, trending, tmp_path, caplog):
    expected = ft.walk_forward(model, trending, start=START, refit=200)
    with ThreadPoolExecutor(2) as executor:
        for _ in range(2):
            found = ft.walk_forward(model, trending, start=START, refit=200, executor=executor, resume=tmp_path)
            pd.testing.assert_frame_equal(found, expected)
    assert "Resumed: 3 of the 3" in caplog.text


def test_a_forecaster_refits_as_in_a_backtest(trending):
    model, found = ft.Dense(horizon=1, members=1, training=ft.Training(steps=20)), {}
    for warm in (True, False):
        options = {"start": "2012-06-01", "refit": 150, "warm": warm}
        found[warm] = ft.walk_forward(model, trending, **options)["forecast.q90"].dropna().to_numpy()
        assert found[warm] == pytest.approx(ft.backtest(model, trending, **options).forecasts["q90"].to_numpy())
    assert (found[True] != found[False]).any()


def test_a_saved_model_may_not_trade_on_bars_that_it_has_seen(trending):
    fitted = ft.Naive().fit(trending, until=START)
    with pytest.raises(ft.InputError, match="up to 2011-05-31"):
        ft.trade(trending, fitted, start="2011-05-31")
    with pytest.raises(ft.InputError, match="seen them all"):
        ft.trade(trending, ft.Naive().fit(trending))


def test_trend_and_anomaly_combine_in_a_formula(market):
    models = [ft.Trend(window=(20, 60)), ft.ZScore()]
    found = ft.walk_forward(models, market, start=START)
    assert found["trend.p_up"].equals(found["trend.p_up_20"])
    by_hand = found.assign(s=(found["trend.p_up_60"] - found["trend.p_down_60"]) * (1 - found["anomaly.alarm"]))
    combined = ft.trade(market, "(trend.p_up_60 - trend.p_down_60) * anomaly.signal", models=models, start=START)
    assert combined.returns.equals(ft.trade(by_hand, "s").returns)


def test_a_forecaster_can_size_positions(market):
    result = ft.trade(market, "close", risk=0.1, volatility="garch", start=START)
    assert result.summary()["start"] == START
    assert 0.05 < result.summary()["annual_volatility"] < 0.12


def test_outputs_feed_another_model_through_a_file(cli, market_file, tmp_path):
    more = tmp_path / "more.csv"
    assert (
        cli("columns", market_file, "--model", "trend", "--model", "slow=har", "--model", "naive", "-o", more).code == 0
    )
    written = ft.read(more)
    assert np.isfinite(written[["trend.p_up", "slow.q10", "naive.q10"]].tail(1)).all().all()
    ran = cli("forecast", more, "--model", "linear", "-f", "trend.p_up", "--save", tmp_path / "m.foretape")
    assert ran.code == 0
    assert any("trend.p_up" in each.name for each in ft.load(tmp_path / "m.foretape").schema.layout.past)
    cli("columns", more, "--model", "trend").refused("trend", "another name")
    cli("columns", market_file).refused("--model")
