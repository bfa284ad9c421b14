"""A lasting change raises alarms, which then end; and a monitored series gets used to its habits."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft

NOISE, ROWS = np.random.default_rng(0).standard_normal(3000), np.arange(3000)
IS_LATER = ROWS >= 2000
RATE = 3 + 0.01 * NOISE.cumsum() - 3.5 * ((ROWS - 1700) / 300).clip(0, 1)
CHANGES = {
    "a peg breaks": 3.75 * np.exp(np.cumsum(0.01 * NOISE * IS_LATER)),
    "a noisy peg breaks": np.exp(0.0005 * NOISE[::-1] + np.cumsum(0.01 * NOISE * IS_LATER)),
    "a price is pegged": np.exp(np.cumsum(0.01 * NOISE * ~IS_LATER)),
    "a rate goes below zero": RATE,
    "a price jumps below zero": np.where(IS_LATER, -20, 50) + 0.2 * NOISE.cumsum(),
    "a level goes to zero": np.where(IS_LATER, 0, 100 + NOISE),
    "a level moves": np.where(IS_LATER, 1000, 100) + NOISE,
    "zeros come alive": IS_LATER * (5 + NOISE),
    "moves grow tenfold": np.exp(np.cumsum(0.002 * NOISE * np.where(IS_LATER, 10, 1))),
}


def series(values, frequency="D"):
    return pd.DataFrame({"time": pd.date_range("2010-01-04", periods=len(values), freq=frequency), "close": values})


def scored(model, bars):
    """Under the bars' row numbers, from a fit on the first 1,500."""
    return model.fit(bars[:1500]).predict(bars).set_axis(range(1500, len(bars)))


@pytest.mark.parametrize("model", [ft.ZScore(), ft.Autoencoder()], ids=lambda model: model.name)
@pytest.mark.parametrize("change", CHANGES)
def test_alarms_end_after_a_lasting_change(change, model):
    alarms = scored(model, series(CHANGES[change]))["alarm"]
    assert alarms.loc[1850:2010].any()
    assert alarms.loc[2200:].mean() < 0.03


def test_a_fault_below_zero_is_told_in_points_by_a_loaded_detector_and_live(tmp_path):
    values = RATE.copy()
    values[2999] -= 0.5
    ft.ZScore(outputs="rebuilt").fit((bars := series(values))[:1500]).save(tmp_path / "model")
    detector = ft.load(tmp_path / "model")
    assert detector.schema.parts[0].log and values[2999] < 0
    last = detector.predict(bars).tail(1).reset_index(drop=True)
    assert last["reason"][0].startswith(f"close {values[2999] - values[2998]:+.3f}, ")
    assert last["rebuilt_close"][0] == pytest.approx(values[2998], abs=0.01)
    pd.testing.assert_frame_equal(detector.stream(bars[:-1]).update(bars[-1:]), last)


def test_candles_that_go_below_zero_leave_the_other_symbols_as_they_were():
    bars, prices = ft.simulate_market(2500, 2), ["open", "high", "low", "close"]
    detector, sunk = ft.ZScore().fit(bars, until=bars["time"][1500]), bars.copy()
    sunk.loc[1800:2499, prices] -= 2 * bars["high"][1800:2500].max()
    before, after = detector.predict(bars), detector.predict(sunk)
    assert after["reason"][300] == "open is negative"
    assert after["alarm"][450:1000].mean() < 0.03
    assert after["score"][450:1000].median() > 1
    pd.testing.assert_frame_equal(before[1000:], after[1000:])


def test_a_move_after_standing_still_is_given_its_size():
    alarms = ft.find_anomalies(series(np.where(ROWS[:200] == 180, 10.0, 0)), ft.ZScore()).alarms
    assert alarms["reason"][0] == "close +10, after standing still"


def test_a_monitored_series_gets_used_to_a_spike_unless_a_rate_is_given():
    values = 50 + NOISE
    values[1600::100] += 12
    values[2950] += 40
    bars, spikes = series(values, "5min"), np.arange(1600, 3000, 100)
    usual, by_rate = (scored(model, bars)["alarm"] for model in (ft.ZScore(), ft.ZScore(rate=0.005)))
    assert by_rate[spikes].all()
    assert usual[spikes[:2]].all() and not usual[spikes[-5:]].any()
    assert usual[2950]


@pytest.mark.parametrize(
    ("values", "frequency", "monitors"),
    [
        (50 + NOISE, "5min", True),
        (50 + 10 * (ROWS % 288 > 100) + 0.01 * NOISE, "5min", True),
        (50 + NOISE, "D", False),
        (np.exp(0.001 * NOISE.cumsum()), "5min", False),
    ],
)
def test_only_a_frequent_series_that_is_no_price_is_monitored(values, frequency, monitors):
    assert ft.ZScore().fit(series(values, frequency)).monitors == monitors
