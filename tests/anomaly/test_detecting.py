"""What detectors find, and what they say about it."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.io.samples import demo_bars

PRICES = ["open", "high", "low", "close"]
BARS = ft.simulate_market(2000, 6, seed=3)
CUTOFF = BARS["time"][1400]
ROW = 1700  # of the first symbol


@pytest.fixture(scope="module")
def detector():
    return ft.Autoencoder().fit(BARS, until=CUTOFF)


def scaled(rows, columns, factor, bars=BARS):
    bars = bars.copy()
    bars.loc[rows, columns] *= factor
    return bars


def scored(detector, bars, **options):
    """The first symbol's results, under the row numbers of its bars."""
    table = detector.predict(bars, **options)
    table = table[table["symbol"] == "SIM0"]
    return table.set_axis(range(2000 - len(table), 2000))


def series(values, frequency="D"):
    return pd.DataFrame({"time": pd.date_range("2020-01-06", periods=len(values), freq=frequency), "close": values})


@pytest.mark.parametrize("rate", [0.005, 0.05])
def test_clean_bars_alarm_at_the_stated_rate(rate):
    bars = ft.simulate_market(5000, 6)  # enough for some 50 alarms, both held out and later
    assert 0.6 * rate < ft.find_anomalies(bars, ft.Autoencoder(rate=rate)).scores["alarm"].mean() < 1.5 * rate


@pytest.mark.parametrize(
    ("columns", "factor", "words"),
    [
        ("volume", 5, r"volume \d\.\d× expected"),
        ("volume", 0.2, r"volume 0\.\d+× expected"),
        ("high", 1.1, r"upper wick 1\d\.\d+% against 0\.\d+% expected"),
        (PRICES, 100, r"\+\d+,\d\d\d\.\d+%, \d+ standard deviations"),
        ("high", 0.97, "outside the high and low"),
        (["high", "low"], [0.9, 1.1], "outside the high and low"),
        ("low", 0, "low is zero"),
        ("close", -1, "close is negative"),
    ],
)
def test_a_fault_raises_an_alarm_that_names_it(detector, columns, factor, words):
    found = scored(detector, scaled(ROW, columns, factor))
    assert found["alarm"][ROW]
    assert found["reason"][[ROW]].str.contains(words).all(), found["reason"][ROW]
    assert found["alarm"].loc[ROW + 4 : ROW + 60].sum() <= 2


def test_heavy_volume_does_not_excuse_a_crash_in_a_panel(detector):
    bars = scaled(ROW, "volume", 8, scaled(slice(ROW, 1999), PRICES, 0.75))
    found = scored(detector, bars)
    assert found["reason"][[ROW]].str.contains(r"(?:close|move of) -2\d\.\d%").all()
    assert found["score"][ROW] > 1.2 * detector.threshold


def test_fitting_and_scoring_in_one_pass_gives_what_predict_does(monkeypatch):
    whole = ft.PCA().fit(BARS, until=CUTOFF).predict(BARS)
    monkeypatch.setattr("foretape.anomaly.inputs.BLOCK_CELLS", 1)
    pd.testing.assert_frame_equal(ft.find_anomalies(BARS, ft.PCA(), train_until=CUTOFF).scores, whole)


def test_a_count_that_is_sometimes_zero_does_not_alarm_each_time():
    counts = np.random.default_rng(0).poisson(4, 4000).astype(float)
    found = ft.find_anomalies(series(counts), ft.ZScore()).scores
    assert found["alarm"][counts[2400:] == 0].mean() < 0.5


@pytest.mark.parametrize(
    ("value", "words"), [(0, "close is zero"), (1012, "close 1,012.0 against a recent mean of 1,000.")]
)
def test_a_steady_level_names_its_fault(value, words):
    values = 1000 + np.random.default_rng(0).normal(size=100)
    values[70] = value
    assert ft.find_anomalies(series(values), ft.ZScore()).alarms["reason"][0].startswith(words)


def test_a_model_of_another_kind_is_refused():
    with pytest.raises(ft.InputError, match="no anomaly model"):
        ft.find_anomalies(BARS, ft.Naive())


def test_a_thin_markets_volume_is_judged_in_logs():
    bars = scaled(ROW, "volume", 8, scaled(np.arange(3, 2000, 10), "volume", 0, BARS[:2000]))
    assert "× expected" in scored(ft.ZScore().fit(bars, until=CUTOFF), bars)["reason"][ROW]


def test_a_wild_bar_does_not_hide_the_next_fault(detector):
    bars = scaled(ROW + 8, "high", 1.1, scaled(ROW, [*PRICES, "volume"], 100))
    assert scored(detector, bars)["alarm"][ROW + 8]


def test_an_impossible_price_alarms_whatever_the_threshold(detector):
    found = scored(detector.adjusted(threshold=1e6), scaled(ROW, PRICES, 0))
    assert found.index[found["alarm"]].tolist() == [ROW]


def test_a_frozen_feed_is_one_episode(detector):
    bars = BARS.copy()
    bars.loc[ROW : ROW + 19, [*PRICES, "volume"]] = bars.loc[ROW - 1, [*PRICES, "volume"]].to_numpy(float)
    frozen = scored(detector, bars).loc[ROW : ROW + 19]
    assert frozen["alarm"].all()
    assert frozen["episode"].nunique() == 1
    assert frozen["reason"].iloc[-1] == "frozen: every value the same for 21 bars"


def test_a_shift_too_small_for_one_bar_is_found_over_several():
    values = np.random.default_rng(0).normal(0, 1, 2000)
    values[1700:] += np.linspace(1.5, 60, 300)
    values[1700:1730] = values[1700:1730].clip(None, 3)
    found = ft.ZScore().fit(series(values), until="2024-01-01").predict(series(values)).tail(300).head(30)
    assert found["reason"].str.contains("above expected for about").any()


def test_a_broken_daily_pattern_is_found_though_its_values_are_usual():
    hours = np.arange(24 * 80) % 24
    values = 100 + 40 * ((hours >= 9) & (hours < 17)) + np.random.default_rng(0).normal(0, 2, len(hours))
    values[24 * 70 + 9 : 24 * 70 + 17] -= 40
    found = ft.find_anomalies(series(values, "h")).scores.set_index("time")
    assert found["alarm"]["2020-03-16 09:00"]
    assert found["alarm"][found.index.hour == 9].sum() <= 3


def test_it_beats_the_baselines_on_bars_whose_parts_disagree(detector):
    rows = np.arange(1420, 1980, 20) + 2003 * np.arange(6)[:, None]
    bars = scaled(rows.ravel(), "volume", 0.45)
    faulty = bars.index[bars["time"] >= CUTOFF].isin(rows.ravel())

    def found(fitted):
        scores = fitted.predict(bars)["score"]
        return (scores[faulty] > scores[~faulty].quantile(0.995)).mean()

    assert found(detector) > max(found(model.fit(bars, until=CUTOFF)) for model in (ft.ZScore(), ft.PCA())) + 0.1


def test_faults_in_training_or_later_do_not_raise_the_threshold(detector):
    rows = np.arange(17, len(BARS), 37)
    bars = scaled(rows, "volume", 6)
    fitted = ft.Autoencoder().fit(bars, until=CUTOFF)
    alarms = fitted.predict(bars)["alarm"]
    assert fitted.threshold < 1.25 * detector.threshold
    assert alarms[bars.index[bars["time"] >= CUTOFF].isin(rows)].mean() > 0.9


def test_slow_drift_does_not_flood_it_with_alarms(detector):
    growth = ((BARS.index % 2000 - 1400) / 600).to_numpy().clip(0)
    noise = np.exp(0.5 * growth * np.random.default_rng(0).normal(size=len(BARS)))
    assert detector.predict(BARS.assign(volume=BARS["volume"] * noise * 9**growth))["alarm"].mean() < 0.015


def test_the_crashes_of_the_sp500_alarm_and_2008_does_not_alarm_throughout():
    bars = demo_bars().query("symbol == 'SP500'")
    alarms = ft.find_anomalies(bars, train_until="2007-01-01").scores.set_index("time")["alarm"]
    assert alarms["2007-02-27"] and alarms["2010-05-06"]
    assert alarms["2008-09":"2008-12"].mean() < 0.2


def test_an_alarm_on_an_event_says_so(detector):
    events = pd.DataFrame(
        {"date": BARS["time"][[ROW, ROW + 49, ROW + 100]], "event": "earnings", "symbol": ["sim0", "SIM0", "SIM1"]}
    )
    found = scored(detector, scaled([ROW, ROW + 50, ROW + 100], "volume", 8), events=events)
    assert found["reason"][ROW].endswith("(on earnings)")
    assert found["reason"][ROW + 50].endswith("(the bar after earnings)")
    assert found["event"][[ROW, ROW + 50, ROW + 100]].tolist() == ["earnings", "earnings", ""]


def test_the_rebuilt_bar_is_nearer_the_truth_than_a_faulty_one(detector):
    rows = np.arange(1420, 2000, 20)
    found = scored(detector.adjusted(outputs=("code", "rebuilt")), scaled(rows, "volume", 6))
    assert np.abs(np.log(found["rebuilt_volume"] / BARS["volume"])[rows]).mean() < 0.7 * np.log(6)
    assert (found["rebuilt_high"] >= found["rebuilt_close"]).all()
    assert np.abs(found["rebuilt_close"] / BARS["close"][found.index] - 1).median() < 0.005
    assert found.filter(like="code_").shape[1] == 6


def test_outputs_with_a_direction_ignore_other_symbols(detector):
    detector = detector.adjusted(outputs=("code", "rebuilt"))
    before, after = (scored(detector, bars) for bars in (BARS, scaled(slice(2000 + ROW, 3999), PRICES, 1.05)))
    assert before["score"][ROW] != after["score"][ROW]
    pd.testing.assert_frame_equal(before.filter(regex="code|rebuilt"), after.filter(regex="code|rebuilt"))


def test_a_panels_model_scores_one_symbol_alone(detector):
    assert detector.predict(BARS[:2000])["alarm"].mean() < 0.02


def test_novelty_scores_the_first_spike_far_above_its_repeats():
    values = 50 + np.random.default_rng(0).normal(0, 1, 3000)
    values[2000::200] = 70
    usual, novel = (
        ft.ZScore(novel=novel).fit(series(values)[:1500]).predict(series(values))[500::200] for novel in (False, True)
    )
    assert usual["alarm"].all()
    assert novel["alarm"].iloc[0]
    assert novel["score"].iloc[0] > 10 * novel["score"].iloc[1:].max()


def test_two_columns_that_part_ways_raise_an_alarm():
    rng = np.random.default_rng(0)
    steps = rng.normal(0, 0.01, 3000)
    other = steps + rng.normal(0, 0.001, 3000)
    steps[2500], other[2500] = 0.01, -0.01
    bars = series(np.exp(steps.cumsum())).assign(twin=np.exp(other.cumsum()))
    assert ft.find_anomalies(bars).scores.set_index("time")["score"].idxmax() == bars["time"][2500]


def test_stale_series_are_quiet_until_one_jumps():
    rng = np.random.default_rng(0)
    moves = rng.normal(0, 0.03, (40, 100)) * (rng.random((40, 100)) < np.linspace(0, 0.6, 40)[:, None])
    moves[0, 90] = 1.5
    bars = pd.concat([series(np.exp(row.cumsum())).assign(symbol=f"C{n:02}") for n, row in enumerate(moves)])
    found = ft.find_anomalies(bars, ft.ZScore())
    assert found.scores["alarm"].mean() < 0.015
    assert found.alarms.query("symbol == 'C00'")["time"].tolist() == [bars["time"].iloc[90]]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("level", [0.0, 5.0, -3.0])
@pytest.mark.parametrize("model", [ft.ZScore(), ft.PCA(), ft.ZScore(novel=True)])
def test_a_constant_series_alarms_only_when_it_moves(level, model):
    values = np.full(200, level)
    values[180] += 2
    alarms = ft.find_anomalies(series(values), model).alarms
    assert alarms["time"].min() == series(values)["time"][180]


def test_blocks_and_live_bars_give_the_batch_table_with_formulas_and_novelty(monkeypatch):
    bars = pd.concat([series(BARS["close"][n : n + 1500].to_numpy(), "h").assign(symbol=f"S{n}") for n in (0, 2000)])
    model = ft.PCA(inputs=("close", "rsi(close, 14)"), novel=True, threshold=0.1, outputs=("code", "rebuilt"))
    fitted = model.fit(bars, until="2020-02-01")
    whole, last = fitted.predict(bars), bars["time"].max()
    live = fitted.stream(bars[bars["time"] < last]).update(bars[bars["time"] == last])
    pd.testing.assert_frame_equal(live, whole[whole["time"] == last].reset_index(drop=True))
    monkeypatch.setattr("foretape.anomaly.inputs.BLOCK_CELLS", 1)
    pd.testing.assert_frame_equal(fitted.predict(bars), whole)
    assert whole["episode"].max() > 3


def test_bars_of_one_trade_do_not_make_every_range_an_anomaly():
    bars, thin = ft.simulate_market(4000, seed=1), np.arange(4000) // 30 % 2 == 1
    flat = thin & (np.random.default_rng(0).random(4000) < 0.9)
    bars.loc[flat, PRICES] = np.tile(bars.loc[flat, ["close"]], 4)
    bars.loc[thin, "volume"] /= 30
    scores = ft.find_anomalies(bars).scores["score"]
    assert scores[(thin & ~flat)[-len(scores) :]].median() < 3


def test_a_bar_of_one_trade_alarms_in_a_liquid_market(detector):
    bars = BARS.copy()
    bars.loc[ROW, PRICES] = bars["close"][ROW]
    assert scored(detector, bars)["alarm"][ROW]


def test_an_event_with_a_date_alone_is_named_all_day():
    bars = series(100 + np.random.default_rng(0).normal(size=2400), "h")
    spikes = [80 * 24 + 14, 81 * 24 + 14, 90 * 24 + 14]
    bars.loc[spikes, "close"] += 30
    events = pd.DataFrame({"date": bars["time"][[80 * 24, 90 * 24 + 3]], "event": ["rates", "jobs"]})
    alarms = ft.find_anomalies(bars, ft.ZScore(), events=events).alarms.set_index("time").loc[bars["time"][spikes]]
    assert alarms["event"].tolist() == ["rates", "", ""]
    assert alarms["reason"].iloc[0].endswith("(on the day of rates)")
