import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.inputs.running import InputRun
from foretape.io.events import place_events
from foretape.io.reading import as_panel

QUANTILES = [f"q{level}" for level in range(10, 100, 10)]
QUICK = {"training": ft.Training(steps=20, checks=2), "members": 1}


def series(values, freq="D", **more):
    return pd.DataFrame({"time": pd.date_range("2015-01-01", periods=len(values), freq=freq), "close": values, **more})


def with_truth(fitted, bars, column="close"):
    table = fitted.predict(bars)
    return table.merge(ft.read(bars)[["symbol", "time", column]].rename(columns={column: "truth"}))


def test_forecasts_are_ordered_and_dated_on_trading_days():
    bars = ft.demo_bars().query("symbol == 'SP500' and '2016' < time <= '2018-12-20'")
    table = ft.WaveNet(target=["volume", "price"], horizon=4, **QUICK).fit(bars).forecast(bars)
    assert list(table) == ["symbol", "target", "origin", "step", "time", *QUANTILES]
    assert list(table["time"][:4].astype(str)) == ["2018-12-21", "2018-12-24", "2018-12-26", "2018-12-27"]
    assert (np.diff(table[QUANTILES]) > 0).all()
    assert table["q50"][0] > 1.2 * table["q50"][3] > 1.2 * table["q50"][1]  # a quarterly expiry, then a half day


@pytest.mark.parametrize("model", [ft.Naive, ft.HAR, ft.GARCH])
def test_bands_cover_what_they_claim(model):
    bars = ft.simulate_market(1500, 6, seed=1)
    table = with_truth(model(horizon=3, quantiles=[0.01, 0.1, 0.9]).fit(bars, until="2013-01-01"), bars)
    assert table["truth"].between(table["q10"], table["q90"]).mean() == pytest.approx(0.8, abs=0.03)
    assert 0.004 < (table["truth"] < table["q1"]).mean() < 0.02


def test_calibration_follows_a_change_in_the_errors_shape():
    rng = np.random.default_rng(0)
    steps = np.concatenate([rng.standard_t(2, 1000), rng.choice([-1, 1], 4000) * rng.uniform(0.2, 1.8, 4000)])
    bars = series(1000 + steps.cumsum())
    table = with_truth(ft.Naive(horizon=1, quantiles=[0.2, 0.8]).fit(bars, until=bars["time"][1000]), bars)[-2000:]
    assert table["truth"].between(table["q20"], table["q80"]).mean() == pytest.approx(0.6, abs=0.02)


def test_a_random_walks_median_is_no_change_and_momentum_is_followed():
    def call(autocorrelation, seed):
        bars = ft.simulate_market(1200, autocorrelation=autocorrelation, seed=seed)
        table = ft.Linear(target="return", horizon=1).fit(bars, until=bars["time"][1000]).predict(bars)
        return table["q50"].to_numpy(), bars["close"].pct_change()[999:].to_numpy()

    assert sum(not call(0, seed)[0].any() for seed in range(6)) >= 4
    assert np.corrcoef(*call(0.3, 0))[0, 1] > 0.5


def test_other_symbols_inform_volume_and_width_but_never_direction():
    bars = ft.simulate_market(500, 6, autocorrelation=0.4)
    fitted = ft.WaveNet(target=["price", "volume"], inputs=["cross_rank(volume)"], **QUICK).fit(
        bars, until="2011-06-01"
    )
    others = (bars["symbol"] != "SIM0") & (bars["time"] == bars["time"].max())
    moved = bars.assign(**{name: bars[name].mask(others, 1.1 * bars[name]) for name in ("close", "high", "volume")})
    before, after = (fitted.forecast(case).query("symbol == 'SIM0'").set_index("target") for case in (bars, moved))
    assert fitted.calibrator.shrinkage[0] > 0
    assert list(before["q50"]["price"]) == list(after["q50"]["price"])
    assert (before["q90"]["price"] != after["q90"]["price"]).all()
    assert (before["q50"]["volume"] != after["q50"]["volume"]).all()


@pytest.mark.parametrize("values", [np.full(300, 5.0), np.zeros(300), np.full(300, -2.0)])
def test_a_constant_series_is_forecast_as_itself(values):
    table = ft.Auto().fit(series(values)).forecast(series(values))
    np.testing.assert_allclose(table[QUANTILES], values[0], atol=1e-6)


@pytest.mark.parametrize("columns", [["close"], ["high", "low", "close"]])
def test_a_short_walk_is_not_taken_for_a_series_that_reverts(columns):
    def is_walk(bars):
        return ft.Naive().fit(bars).schema.transforms[0].is_walk

    assert all(is_walk(ft.simulate_market(60, seed=seed)[["time", *columns]]) for seed in range(30))
    assert not is_walk(series(100 + np.random.default_rng(0).normal(size=60)))


def test_a_spread_that_crosses_zero_is_forecast_in_points():
    bars = series(np.random.default_rng(0).normal(size=600).cumsum() - 3)
    fitted = ft.Auto(horizon=2).fit(bars)
    first = fitted.forecast(bars).iloc[0]
    assert not fitted.schema.transforms[0].log
    assert first["q10"] < bars["close"].iloc[-1] < first["q90"]
    assert first["q90"] - first["q10"] == pytest.approx(2.56, rel=0.3)


def test_a_stray_zero_is_missing_under_logs_with_a_note(market, caplog):
    model, row = ft.HAR(target="volume"), market.index == 100
    zero, blank = (market.assign(volume=market["volume"].mask(row, value)) for value in (0, np.nan))
    pd.testing.assert_frame_equal(model.fit(zero).forecast(zero), model.fit(blank).forecast(blank))
    assert "count as missing" in caplog.text


@pytest.mark.parametrize("dated", [True, False])
def test_an_hourly_cycle_is_found_and_followed(dated):
    hours, rng = np.arange(1000), np.random.default_rng(0)
    pattern = 100 + 30 * rng.random(24)[hours % 24] + 0.02 * hours
    bars = series((pattern + rng.normal(0, 0.5, 1000))[:-30], "h")
    bars = bars if dated else bars.assign(time=hours[:-30])
    table = ft.Auto(horizon=30).fit(bars).forecast(bars)
    assert np.abs(table["q50"] - pattern[-30:]).mean() < 0.6


def test_a_model_refuses_bars_of_another_length(market):
    weekly = ft.Naive().fit(ft.read(market, resample="1w"))
    for use in (weekly.forecast, weekly.stream, weekly.refit):
        with pytest.raises(ft.InputError, match="resample="):
            use(market)


def band_of(bars, target):
    """The first step's 80% band, as the log of its edges' ratio."""
    table = ft.Linear(target=["price", target]).fit(bars).forecast(bars)
    first = table[table["target"] == target].iloc[0]
    return np.log(first["q90"] / first["q10"])


@pytest.mark.parametrize("empty", [slice(0, 600), slice(100, 700)])
def test_years_without_volume_leave_its_band_as_it_was(empty):
    ratios = []
    for seed in range(5):  # one band from 300 bars is too noisy to tell
        bars = ft.simulate_market(900, seed=seed)
        old_index = bars.copy()
        old_index.loc[empty, "volume"] = 0
        ratios.append(band_of(old_index, "volume") / band_of(bars, "volume"))
    assert np.abs(np.subtract(ratios, 1)).mean() < 0.1


def test_one_bad_print_does_not_blow_up_the_band_a_month_later():
    prices = 100 * np.exp(0.01 * np.random.default_rng(0).normal(size=900).cumsum())
    misprinted = prices * np.where(np.arange(900) == 880, 100, 1)
    assert band_of(series(misprinted), "price") < 2 * band_of(series(prices), "price")


def periods_of(values, frequency):
    bars = pd.DataFrame({"ds": pd.date_range("2010-01-01", periods=len(values), freq=frequency), "y": values})
    return ft.Naive(horizon=6).fit(bars).schema.transforms[0].periods


def test_four_years_of_growing_sales_show_their_season_and_a_drifting_walk_shows_none():
    months, noises = np.arange(48), np.random.default_rng(0).normal(size=(20, 48))
    sales = 100 + 1.5 * months + 20 * np.sin(months * np.pi / 6) + 4 * noises
    walks = 100 * np.exp((0.02 + 0.01 * noises).cumsum(1))
    assert [periods_of(values, "MS") for values in sales].count((12,)) >= 19
    assert [periods_of(values, "MS") for values in walks].count(()) >= 19


def test_a_cycle_that_the_calendar_lacks_is_found():
    wave = np.sin(np.arange(700) * 2 * np.pi / 23) + 0.2 * np.random.default_rng(0).normal(size=700)
    assert periods_of(wave, "D") == (23,)


def test_a_panels_model_does_not_take_one_symbol_for_the_whole_market():
    bars = ft.simulate_market(300, 6)
    schema = ft.Naive(target="range").fit(bars).schema
    alone = as_panel(bars[bars["symbol"] == bars["symbol"][0]])
    inputs = InputRun(schema, alone, place_events(None, schema.calendar)).feed(alone, np.arange(len(alone)))
    own = inputs.past[:, schema.layout.past.index(ft.Input("series", "range", "mean", 8))]
    others = inputs.shared[:, schema.layout.shared.index(ft.Input("panel", "range", "mean", 8))]
    assert 0.2 < others.std() / own.std() < 0.5


def test_a_planned_column_is_read_from_future_rows():
    rng = np.random.default_rng(0)
    promotion = (rng.random(505) < 0.2).astype(float)
    promotion[-5:] = [0, 1, 0, 0, 1]
    sales = 100 * np.exp(0.5 * promotion + rng.normal(0, 0.05, 505))
    bars = series(np.where(np.arange(505) < 500, sales, np.nan), promotion=promotion)
    table = ft.Linear(horizon=5, known="promotion").fit(bars).forecast(bars)
    assert list(table["time"]) == list(bars["time"][-5:])
    np.testing.assert_allclose(table["q50"], 100 * np.exp(0.5 * promotion[-5:]), rtol=0.06)


def test_a_formula_feeds_the_model_and_can_be_its_target():
    rng = np.random.default_rng(0)
    hint = rng.normal(size=900)
    bars = series(100 * np.exp(0.01 * (np.roll(hint, 1) + 0.5 * rng.normal(size=900)).cumsum()), hint=hint)

    def error(**settings):
        table = with_truth(ft.Linear(horizon=1, **settings).fit(bars, until=bars["time"][700]), bars)
        return np.log(table["q50"] / table["truth"]).abs().mean()

    assert error(inputs=["hint"]) < 0.6 * error()
    smooth = ft.Naive(target="sma(close, 5)").fit(bars).forecast(bars)
    assert smooth["q50"][0] == pytest.approx(bars["close"][-5:].mean())


def test_a_new_listing_is_left_out_with_a_note_and_the_others_go_on(market, caplog):
    bars = pd.concat([market, market[-3:].assign(symbol="NEW")])
    assert set(ft.HAR().fit(bars).forecast(bars)["symbol"]) == {"SIM0", "SIM1"}
    assert "NEW" in caplog.text


def test_any_scikit_learn_regressor_is_a_lawful_predictor(market, tmp_path):
    from sklearn.ensemble import ExtraTreesRegressor

    from foretape.audit import laws

    model = ft.Regressor(estimator=ExtraTreesRegressor(5, max_depth=4), target="volume", horizon=2)
    subject = laws.Examinee(model, market, market["time"][500], tolerance=1e-5)
    assert laws.no_look_ahead(subject) is None
    assert laws.live_equals_batch(subject) is None
    table = with_truth(subject.fitted, market, "volume")
    assert np.corrcoef(np.log(table["q50"]), np.log(table["truth"]))[0, 1] > 0.4
    with pytest.raises(ft.InputError, match="data only"):
        subject.fitted.save(tmp_path / "model")


def test_a_refit_goes_on_from_the_saved_weights(market):
    model = ft.WaveNet(target="volume", **QUICK)
    first = model.fit(market, until="2012-01-01")
    second = first.refit(market)
    assert second.cutoff > first.cutoff
    assert second.predictor.curves[0].steps[-1] == 2
    old, new = (fitted.predictor.weights[0][-5] for fitted in (first, second))
    assert 0 < np.abs(new - old).max() < 0.05
    with pytest.raises(ft.InputError, match="later bars"):
        second.refit(market[market["time"] < "2011-06-01"])


def test_a_backtest_is_a_few_passes_and_not_a_call_for_each_origin(market, monkeypatch):
    from foretape.nets.running import BandRun

    calls, encode = [], BandRun.encode
    monkeypatch.setattr(
        BandRun, "encode", lambda run, past, offsets: calls.append(len(past)) or encode(run, past, offsets)
    )
    result = ft.backtest(ft.WaveNet(target="volume", **QUICK), market, start="2011-01-01")
    assert result.forecasts["origin"].nunique() > 300
    assert len(calls) <= 3
    assert sum(calls) <= 2 * len(market)


def test_a_lasting_shift_becomes_the_new_level():
    bars = series(100 + np.random.default_rng(0).normal(size=1000) + 10 * (np.arange(1000) >= 960))
    table = ft.HAR().fit(bars[:900]).forecast(bars)
    assert table["q50"].to_numpy() == pytest.approx(110, abs=0.7)


def test_a_band_grows_with_the_last_bars_that_have_no_price():
    bars = ft.simulate_market(600)
    fitted = ft.Naive(horizon=9).fit(bars[:500])
    blank = bars.assign(close=bars["close"].where(bars.index < 592))
    seen, unseen = (np.log(table["q90"] / table["q10"]) for table in map(fitted.forecast, (bars[:592], blank)))
    assert unseen[0] == pytest.approx(seen[8], rel=0.2)
