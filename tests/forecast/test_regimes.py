"""Forecasts of series that change their ways, with a small version of benchmarks/regimes.py."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from benchmarks.regime_worlds import REGIMES
from benchmarks.regimes import HIGHEST, LOWEST, coverage
from foretape.audit import laws

FORMAT_1 = Path(__file__).parents[1] / "formats/format1"
QUANTILES = [f"q{level}" for level in range(10, 100, 10)]


def series(values, freq="D", **more):
    return pd.DataFrame({"time": pd.date_range("2015-01-01", periods=len(values), freq=freq), "close": values, **more})


def noise(count, seed=0):
    return np.random.default_rng(seed).normal(size=count)


@pytest.mark.parametrize(
    ("name", "refitted"),
    [
        ("walk, size × 4", False),
        ("walk, size / 4", True),
        ("walk, size / 100", False),
        ("yield crosses zero", False),
        ("profit turns to loss", False),
        ("peg breaks", True),
        ("noisy peg breaks", True),
        ("walks among constants", False),
        ("coins among stablecoins", True),
        ("stale among liquid", False),
        ("zeros set in", False),
        ("load, noisy by day", False),
    ],
)
def test_the_band_holds_what_it_claims_after_a_change(name, refitted):
    assert len(REGIMES) >= 30
    found = coverage(name, 10, ft.Linear, refitted=refitted, seeds=range(3), futures=2)
    assert found.between(LOWEST, HIGHEST).all(), found


def test_each_symbol_has_its_own_busy_hours():
    found = coverage("markets busy at other hours", 1, ft.Linear, refitted=False, seeds=range(3), futures=2)
    assert found.between(0.7, 0.9).all(), found


def test_a_walks_band_widens_as_the_root_of_the_step_on_a_short_history():
    def far_band(seed):
        bars = series(100 * np.exp(0.01 * noise(250, seed).cumsum()))
        row = ft.Linear(horizon=60).fit(bars).forecast(bars).iloc[-1]
        return np.log(row[["q10", "q90"]].astype(float) / row["q50"]) / (0.01 * np.sqrt(60))

    bands = np.abs([far_band(seed) for seed in range(8)])
    assert np.median(bands) == pytest.approx(1.28, rel=0.2)
    assert bands.min() > 0.7


def test_a_model_of_format_1_follows_a_price_below_zero():
    bars = pd.read_parquet(FORMAT_1 / "bars.parquet").query("symbol == 'SIM0'")
    fall = bars["close"].iloc[-1] - np.linspace(0, bars["close"].iloc[-1] + 20, 300) + noise(300)
    later = bars[-300:].assign(time=pd.bdate_range(bars["time"].iloc[-1], periods=301)[1:], close=fall)
    first = ft.load(FORMAT_1 / "har.foretape").forecast(pd.concat([bars, later])).query("target == 'price'").iloc[0]
    assert fall[-1] - 5 < first["q10"] < fall[-1] < first["q90"] < fall[-1] + 5


def test_a_series_that_turns_negative_is_scored_and_its_returns_keep_their_sign():
    bars = series(np.linspace(3, -1, 800) + 0.01 * noise(800).cumsum())
    result = ft.backtest(ft.Naive(target=["price", "return"], horizon=1), bars, start=bars["time"][400])
    table = result.forecasts.dropna(subset="truth")
    assert set(result.scores["cases"]) == {len(table) / 2}
    assert list(np.sign(table.query("target == 'return'")["truth"])) == list(np.sign(np.diff(bars["close"][400:])))


def test_zero_outcomes_are_scored():
    for share in (0.02, 0.4):
        bars = series(100 * np.exp(0.2 * noise(900)) * (np.random.default_rng(1).random(900) > share))
        result = ft.backtest(ft.HAR(horizon=2), bars, start=bars["time"][500])
        table, scores = result.forecasts.dropna(subset="truth"), result.scores.iloc[0]
        assert scores["cases"] == len(table)
        assert scores["coverage"] == pytest.approx(table["truth"].between(table["q10"], table["q90"]).mean())


def test_closing_days_are_forecast_as_zero_and_the_others_are_not():
    is_shut = np.isin(np.arange(703), [*range(40, 700, 53), 701])
    sales = np.round(200 * np.exp(0.1 * noise(703))) * ~is_shut
    bars = series(np.where(np.arange(703) < 700, sales, np.nan), open=np.nan, trading=1.0 * ~is_shut)
    events = pd.DataFrame({"date": bars["time"][is_shut], "event": "closed", "scheduled": True})
    past = bars[["time", "close"]][:700]
    by_events = ft.Linear(horizon=3).fit(past, events=events).forecast(past)
    planned = bars.drop(columns="open")
    for table in (by_events, ft.Linear(horizon=3, known="trading").fit(planned).forecast(planned)):
        assert not table.loc[1, QUANTILES[:-1]].any()
        assert table.loc[[0, 2], QUANTILES].stack().between(150, 260).all()


def test_the_years_after_an_outage_are_not_forecast_as_zero():
    bars = ft.simulate_market(700)
    bars.loc[100:550, "volume"] = 0
    table = ft.HAR(target="volume").fit(bars[:400]).predict(bars).set_index("origin")
    assert not table.loc[bars["time"][500], "q90"].any()
    assert table.loc[bars["time"][620] :, "q10"].all()


def test_bounds_hold_until_a_value_passes_them():
    rising = series(100 * np.exp((np.where(np.arange(400) < 385, 0, 0.04) + 0.01 * noise(400)).cumsum()))
    assert ft.Naive(target="rsi(close, 14)").fit(rising).forecast(rising)["q90"].max() == 100
    demand = 97 + 5 * noise(600)
    rooms = series(np.where(np.arange(600) < 500, np.minimum(demand, 100), demand))
    table = ft.HAR(horizon=1).fit(rooms[:400]).predict(rooms)
    assert table["q90"][:100].max() == 100
    assert table["q90"][-50:].min() > 100


@pytest.mark.parametrize("law", [laws.no_look_ahead, laws.live_equals_batch, laws.units_do_not_matter, laws.repeatable])
def test_the_laws_hold_through_changes(law):
    hour, late = np.arange(400) % 24, np.arange(400) >= 375
    worlds = {
        "shop": 50 * np.exp(0.1 * noise(400)) * (hour > 5),
        "peg": 3 * np.exp((0.01 * late * noise(400, 1)).cumsum()),
        "spread": 5 - 7 * late + 0.3 * noise(400, 2),
    }
    bars = pd.concat([series(values, "h", symbol=name) for name, values in worlds.items()], ignore_index=True)
    subject = laws.Examinee(
        ft.Linear(horizon=3), bars, bars["time"][330], tolerance=1e-5, price_power=lambda table, column: 1
    )
    assert law(subject) is None
