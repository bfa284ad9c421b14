"""Folds, warm starts, saved models, and the forecast table."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.backtest import record, scoring
from foretape.backtest.folds import folds, warm_starts
from foretape.data.clock import EARLIEST
from foretape.io.reading import as_panel

BARS = ft.simulate_market(420, 3)
DAYS = BARS["time"][:420]
HAR = ft.HAR(target=("price", "volume", "return"), horizon=3)


def day_of(panel, instant):
    return int(np.searchsorted(np.unique(panel.time), instant))


def test_windows_expand_or_slide():
    panel = as_panel(BARS)
    assert [(day_of(panel, fold.start), fold.since) for fold in folds(panel, DAYS[300], 50)] == [
        (start, EARLIEST) for start in (300, 350, 400)
    ]
    assert [day_of(panel, fold.since) for fold in folds(panel, DAYS[300], 50, window=320)] == [0, 30, 80]


def test_a_fit_starts_cold_once_a_third_of_its_bars_are_new():
    panel = as_panel(BARS)
    bases = warm_starts(panel, folds(panel, DAYS[200], 50))
    found = {day_of(panel, fold.start): day_of(panel, base.start) for fold, base in bases.items()}
    assert found == {250: 200, 300: 200, 400: 350}


def test_a_sliding_window_fits_on_its_own_bars_alone():
    tested = ft.backtest(HAR, BARS, start=DAYS[300], refit=60, window=150, warm=False)
    alone = HAR.fit(BARS[BARS["time"].between(DAYS[210], DAYS[359])])
    pd.testing.assert_frame_equal(tested.fitted.predict(BARS), alone.predict(BARS))


@pytest.mark.parametrize("model", [HAR, ft.Dense(horizon=3, members=1, training=ft.Training(steps=12, checks=2))])
def test_a_longer_or_different_future_never_changes_earlier_weeks(model):
    later = BARS["time"] > DAYS[370]
    changed = BARS.assign(**{name: BARS[name].mask(later, 2 * BARS[name]) for name in ("close", "volume")})
    tables = [ft.backtest(model, bars, start=DAYS[300], refit=30).forecasts for bars in (BARS[~later], changed)]
    short, long = (table[table["origin"] <= DAYS[370]].drop(columns="truth").reset_index(drop=True) for table in tables)
    assert short["origin"].nunique() == 71
    pd.testing.assert_frame_equal(short, long, rtol=1e-6, atol=1e-8)


def test_the_table_is_the_fitted_models_own_forecasts_beside_the_truth():
    model = ft.HAR(target=HAR.target, horizon=3, quantiles=(0.01, 0.05))
    table = ft.backtest(model, BARS, start=DAYS[300]).forecasts
    expected = model.fit(BARS, until=DAYS[300]).predict(BARS)
    expected = expected[expected["origin"] >= DAYS[300]].reset_index(drop=True)
    pd.testing.assert_frame_equal(table.drop(columns="truth"), expected, rtol=1e-5)
    truth = table[(table["symbol"] == "SIM1") & (table["origin"] == DAYS[310]) & (table["step"] == 2)]["truth"]
    now, then = BARS.iloc[420 + 310], BARS.iloc[420 + 312]
    assert list(truth) == pytest.approx([then["close"], then["volume"], then["close"] / now["close"] - 1])
    assert table[table["origin"] == DAYS[419]]["truth"].isna().all()


@pytest.mark.parametrize("table_rows", [200, 1125])
def test_working_in_small_blocks_changes_nothing(monkeypatch, table_rows):
    bars = BARS[(BARS["symbol"] != "SIM1") | (BARS["time"] < DAYS[310])]
    whole = ft.backtest(HAR, bars, start=DAYS[300], refit=70)
    table = whole.forecasts
    monkeypatch.setattr(scoring, "BLOCK_CELLS", 500)
    monkeypatch.setattr(record, "TABLE_ROWS", table_rows)
    pieces = ft.backtest(HAR, bars, start=DAYS[300], refit=70)
    assert len(list(pieces.forecast_blocks())) > 1
    pd.testing.assert_frame_equal(pieces.forecasts, table, rtol=1e-5, atol=1e-7)
    pd.testing.assert_frame_equal(pieces.scores, whole.scores, rtol=1e-4, atol=2e-5)


def test_a_saved_model_is_used_as_it_is_and_never_before_its_cut_off():
    fitted = HAR.fit(BARS, until=DAYS[250])
    tested = ft.backtest(fitted, BARS, start=DAYS[300])
    expected = fitted.predict(BARS)
    assert tested.fitted is fitted
    assert np.allclose(tested.forecasts["q90"], expected[expected["origin"] >= DAYS[300]]["q90"], rtol=1e-5)
    assert ft.backtest(fitted, BARS, start=DAYS[300], refit=100).fitted.cutoff > fitted.cutoff
    with pytest.raises(ft.InputError, match=f"has seen the bars up to {DAYS[249].date()}"):
        ft.backtest(fitted, BARS, start=DAYS[249])


def test_late_listings_join_and_delistings_leave():
    gone = ((BARS["symbol"] == "SIM0") & (BARS["time"] > DAYS[200])) | (
        (BARS["symbol"] == "SIM2") & (BARS["time"] < DAYS[350])
    )
    tested = ft.backtest(ft.HAR(horizon=1), BARS[~gone], start=DAYS[300])
    cases = tested.scores_by("symbol").query("model == 'har'").set_index("symbol")["cases"]
    assert list(cases.index) == ["SIM1", "SIM2"]
    assert cases["SIM1"] == 119
    assert 55 < cases["SIM2"] < 69


def test_several_models_share_one_table_and_need_one_task():
    tested = ft.backtest([ft.HAR(), ft.HAR(seed=1), ft.Naive()], BARS, start=DAYS[400])
    assert list(tested.scores["model"]) == ["har", "har 2", "naive", "seasonal", "linear", "garch"]
    assert list(tested.scores["verdict"].notna()) == [True] * 3 + [False] * 3
    assert list(tested.forecasts["model"].unique()) == ["har", "har 2", "naive"]
    with pytest.raises(ft.InputError, match="same targets, horizon"):
        ft.backtest([ft.HAR(), ft.Naive(horizon=2)], BARS, start=DAYS[400])
