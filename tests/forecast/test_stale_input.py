import logging

import numpy as np
import pandas as pd
import pytest

import foretape as ft


def weekdays(count):
    days = pd.bdate_range("2015-01-05", periods=count)
    close = 100 * np.exp(np.random.default_rng(0).normal(0, 0.01, count).cumsum())
    return pd.DataFrame({"time": days, "close": close, "volume": 10.0})


@pytest.mark.parametrize("days", [400, 401, 404])
def test_an_unfinished_week_is_left_out(days):
    assert list(ft.read(weekdays(days), resample="1w")["volume"]) == [50] * 80


def test_a_week_that_ends_before_a_holiday_is_finished():
    bars = ft.demo_bars().query("time <= '2016-03-24'")  # the day before Good Friday
    assert str(ft.read(bars, resample="1w")["time"].iloc[-1].date()) == "2016-03-24"


def test_a_symbol_that_misses_the_last_day_does_not_hold_the_week_open():
    bars = pd.concat([weekdays(400).assign(symbol="A"), weekdays(399).assign(symbol="B")])
    assert list(ft.read(bars, resample="1w").groupby("symbol").size()) == [80, 80]


def test_an_unfinished_session_is_left_out():
    times = [day + pd.Timedelta(hours=hour) for day in weekdays(30)["time"] for hour in range(9, 17)]
    bars = weekdays(240).assign(time=times)
    assert [len(ft.read(bars[:count], resample="1d")) for count in (235, 240)] == [29, 30]


def test_a_daily_job_appends_each_week_once(cli, tmp_path):
    prices, log = tmp_path / "prices.csv", tmp_path / "log.csv"
    for days in range(400, 406):
        weekdays(days).to_csv(prices, index=False)
        cli("forecast", prices, "--resample", "1w", "--model", "naive", "--horizon", "1", "-o", log, "--append")
    assert list(pd.read_csv(log)["origin"]) == ["2016-07-15", "2016-07-22"]


@pytest.mark.parametrize("is_clean", [False, True])
def test_a_blank_latest_adjusted_close_follows_the_close(is_clean):
    bars = weekdays(300).assign(adj_close=lambda each: each["close"] / 2)
    bars = ft.read(bars) if is_clean else bars
    bars.loc[250:, "adj_close"] = np.nan
    assert ft.Naive().fit(bars).forecast(bars)["q50"][0] == pytest.approx(bars["close"][299] / 2)


def test_a_blank_latest_target_is_named(caplog):
    bars = weekdays(300)
    bars.loc[290:, "close"] = np.nan
    with caplog.at_level(logging.WARNING):
        ft.Naive().fit(bars).forecast(bars)
    assert f"after {bars['time'][289].date()}" in caplog.text


def test_a_known_column_needs_every_bar_ahead():
    bars = weekdays(303).assign(promotion=np.arange(303) % 3 == 0)
    bars.loc[300:, ["close", "volume"]] = np.nan
    fitted = ft.Linear(known="promotion", horizon=3).fit(bars)
    assert len(fitted.forecast(bars)) == 3
    with pytest.raises(ft.InputError, match=f"1 of the next 3 bars, first for {bars['time'][302].date()}"):
        fitted.forecast(bars[:302])


def test_a_file_of_returns_is_refused_and_told_the_way():
    returns = weekdays(1500).assign(close=np.random.default_rng(0).normal(0, 0.02, 1500))
    with pytest.raises(ft.InputError, match="seem to be returns"):
        ft.GARCH(target="return").fit(returns)
    row = ft.GARCH(horizon=1, quantiles=(0.01,)).fit(returns).forecast(returns).iloc[0]
    assert row["q1"] == pytest.approx(-0.0465, abs=0.007)
