import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.forecast.pretrained.net import SHIPPED

TARGETS = ("volume", "range", "price")
DECILES = [f"q{level}" for level in range(10, 100, 10)]


def recent(bars, symbols=1, seed=0):
    """A simulated market that starts in 2018."""
    market = ft.simulate_market(bars, symbols, seed=seed)
    return market.assign(time=market["time"] + pd.Timedelta(weeks=418))


def weight_of_the_net(fitted, target="volume"):
    return fitted.summary()["weights"].query("model == 'pretrained' and target == @target")["centre"].sum()


def volume_score(table, bars):
    """The pinball loss of the logs, and the 80% band's coverage."""
    cases = table.query("target == 'volume'").merge(bars[["symbol", "time", "volume"]].astype({"symbol": "str"}))
    errors, levels = np.log(cases[["volume"]].to_numpy() / cases[DECILES].to_numpy()), np.arange(1, 10) / 10
    return np.maximum(levels * errors, (levels - 1) * errors).mean(), np.mean((errors[:, 0] > 0) & (errors[:, -1] < 0))


def test_the_net_that_ships_is_small_and_records_its_cut_off():
    assert SHIPPED.stat().st_size < 1_000_000
    assert ft.PretrainedNet.shipped().cutoff == "2017-01-01"


def test_from_forty_bars_it_beats_a_fitted_model_and_its_band_holds():
    tables = {ft.Auto: [], ft.HAR: []}
    market = recent(60, 30)
    for _, bars in market.groupby("symbol"):
        for model, found in tables.items():
            found.append(model(target="volume").fit(bars[:40]).predict(bars))
    (loss, coverage), (har_loss, _) = (volume_score(pd.concat(found), market) for found in tables.values())
    assert loss < 0.93 * har_loss
    assert 0.72 < coverage < 0.9


@pytest.mark.parametrize("model", [ft.Pretrained, ft.Auto])
@pytest.mark.parametrize("dropped", [[], ["volume"], ["open"], ["open", "high", "low", "volume"]])
def test_twenty_bars_are_enough_with_any_columns_and_at_any_horizon(model, dropped):
    bars = recent(20).drop(columns=dropped)
    targets = ["price", *["volume"] * ("volume" in bars), *["range"] * ("high" in bars)]
    table = model(target=targets, horizon=300).fit(bars).forecast(bars)
    assert len(table) == 300 * len(targets) and (np.diff(table[DECILES]) > 0).all()
    price = table.query("target == 'price'")
    np.testing.assert_allclose(price["q50"], bars["close"].iloc[-1], rtol=1e-6)
    widths = np.log(price["q90"] / price["q10"]).to_numpy()
    assert widths[299] / widths[74] == pytest.approx(2, rel=0.15)
    assert 0.5 < widths[0] / (2.3 * np.log(bars["close"]).diff().std()) < 2


@pytest.mark.parametrize(
    ("bars", "settings", "words"),
    [
        (recent(19), {}, "19 bars; pretrained needs 20"),
        (recent(300)[::5], {}, "needs daily bars"),
        (recent(60), {"target": "open"}, "but not open"),
        (ft.simulate_market(300), {}, "cut-off, 2017-01-01"),
    ],
)
def test_what_it_cannot_forecast_is_refused(bars, settings, words):
    with pytest.raises(ft.InputError, match=words):
        ft.Pretrained(**settings).fit(bars)


def test_no_fit_that_would_forecast_a_bar_before_the_cut_off_uses_it():
    bars = ft.simulate_market(1900)[-200:]
    assert weight_of_the_net(ft.Auto(target="volume").fit(bars, until="2016-12-30")) == 0
    assert weight_of_the_net(ft.Auto(target="volume").fit(bars, until="2017-01-01")) > 0.5
    with pytest.raises(ft.InputError, match="needs 38"):
        ft.Auto().fit(ft.simulate_market(25))


def test_a_long_panel_does_without_it_while_the_holdout_lies_in_the_years_that_it_has_seen(monkeypatch):
    monkeypatch.setattr("foretape.forecast.pretrained.model.LONG_PANEL", 100)
    bars = ft.simulate_market(1900)
    assert weight_of_the_net(ft.Auto(target="volume").fit(bars[1530:1830])) == 0
    assert weight_of_the_net(ft.Auto(target="volume").fit(bars[1600:])) > 0.5


def test_auto_moves_towards_the_users_bars_as_they_grow_and_as_they_show_more():
    bars = recent(1200)
    weights = [weight_of_the_net(ft.Auto(target="volume").fit(bars[:length])) for length in (60, 1200)]
    assert weights[0] > 0.95 and weights[1] < weights[0] - 0.05
    bars["promotion"] = np.random.default_rng(0).random(len(bars)) < 0.3
    bars["volume"] *= np.where(bars["promotion"], 8, 1)
    assert weight_of_the_net(ft.Auto(target="volume", known="promotion").fit(bars)) < 0.2
    assert weight_of_the_net(ft.Auto(target="volume", pretrained=False).fit(bars)) == 0


def test_auto_gives_it_no_part_in_a_target_that_it_does_not_know():
    fitted = ft.Auto(target=["volume", "open"]).fit(recent(200))
    assert weight_of_the_net(fitted, "open") == 0 < weight_of_the_net(fitted)


def with_reports(bars):
    reported = np.arange(len(bars)) % 65 == 20
    bars = bars.assign(volume=bars["volume"] * np.where(reported, 4, 1))
    return bars, pd.DataFrame({"date": bars["time"][reported], "event": "report", "scheduled": True})


def test_it_expects_a_report_from_the_schedule_and_else_from_earlier_quarters():
    bars, events = with_reports(recent(680))
    idle = pd.DataFrame({"date": bars["time"][5::9], "event": "meeting", "scheduled": True})
    rises = []
    for given in (pd.concat([idle, events]), None):
        medians = ft.Pretrained(target="volume").fit(bars[:666], events=given).forecast(bars[:666])["q50"]
        rises.append(medians[4] / medians.median())
    assert rises[0] > 1.5 and rises[1] > 1.3


def test_a_saved_model_keeps_its_weights_through_a_refit(tmp_path):
    shipped, bars, path = ft.PretrainedNet.shipped(), recent(100), tmp_path / "ours.foretape"
    replace(shipped, layers={name: layer / 2 for name, layer in shipped.layers.items()}).save(path)
    fitted = ft.Auto(target="volume", weights=path).fit(bars)
    fitted.save(tmp_path / "model.foretape")
    path.unlink()
    expected, loaded = fitted.forecast(bars), ft.load(tmp_path / "model.foretape")
    pd.testing.assert_frame_equal(loaded.forecast(bars), expected)
    pd.testing.assert_frame_equal(loaded.refit(bars).forecast(bars), expected, rtol=1e-3)
    assert not np.allclose(ft.Auto(target="volume").fit(bars).forecast(bars)["q90"], expected["q90"], rtol=1e-3)


def test_a_halt_a_bad_print_and_a_negative_price_leave_finite_bands():
    bars = recent(200)
    prices = ["open", "high", "low", "close"]
    bars.loc[110:130, prices], bars.loc[110:130, "volume"] = bars.loc[109, "close"], 0
    bars.loc[150, prices] *= 100
    bars.loc[190:, prices] -= 500
    table = ft.Pretrained(target=TARGETS).fit(bars[:100]).predict(bars)
    assert len(table) == 101 * 3 * 10 and np.isfinite(table[DECILES]).all(axis=None)


def test_a_forecast_imports_no_jax():
    code = "import sys, foretape as ft; bars = ft.simulate_market(4000)[-2000:]; ft.Auto().fit(bars).forecast(bars)"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'jax' not in sys.modules"], check=True)
