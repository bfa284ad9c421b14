"""Hours, trading weeks and holidays are those of each date, and only what was published is foreseen."""

from dataclasses import replace
from functools import cache

import exchange_calendars
import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.data.calendar.markets import learn_calendar
from foretape.data.clock import DAY, HOUR
from foretape.inputs.calendar import CalendarInputs
from foretape.io.reading import as_panel


@cache
def schedule(name, start="2021-01-04", end="2026-06-30"):
    return exchange_calendars.get_calendar(name, start=start, end=end).schedule


def table_at(times):
    return pd.DataFrame({"symbol": "A", "time": times, "close": np.arange(len(times)) % 7 + 9.0})


def learned(times, name=None):
    return learn_calendar(as_panel(table_at(times)), name)


def numbers(dates):
    return pd.DatetimeIndex(dates).to_numpy("datetime64[D]").astype(np.int64)


def session_bars(name, start, end, length="30min"):
    days = schedule(name, start, end)
    bars = [pd.date_range(day.open, day.close, freq=length, inclusive="left") for day in days.itertuples()]
    return bars[0].append(bars[1:]).tz_convert(exchange_calendars.get_calendar(name, start=start, end=end).tz)


def unforeseen(calendar, times):
    """The times at which the calendar expected a bar, but another came next."""
    panel = as_panel(table_at(times))
    expected = calendar.ahead(panel.time[:-1], 1)[:, 0]
    return [panel.clock.text(time) for time in expected[expected != panel.time[1:]]]


@pytest.mark.parametrize(
    ("name", "day", "opens", "closes"),
    [
        ("XTKS", "2024-11-01", 9, 15),
        ("XTKS", "2024-11-05", 9, 15.5),
        ("XKRX", "2016-07-29", 9, 15),
        ("XKRX", "2016-08-01", 9, 15.5),
        ("XKRX", "2019-11-14", 10, 16.5),  # the university entrance exam
        ("BVMF", "2019-01-15", 10, 17),
        ("BVMF", "2024-01-15", 10, 18),
        ("BVMF", "2024-02-14", 13, 18),  # Ash Wednesday
        ("BVMF", "2025-06-17", 10, 17),
        ("XIST", "2016-03-01", 10, 17.5),
        ("XIST", "2024-04-08", 10, 18),
        ("XIST", "2024-04-09", 10, 12.5),  # the eve of a feast
        ("XNYS", "2003-12-26", 9.5, 13),
        ("CMES", "2024-06-03", -7, 16),
    ],
)
def test_hours_are_those_of_the_date(name, day, opens, closes):
    calendar = learned(pd.bdate_range("2026-03-02", periods=5), name)
    assert (calendar.opening(numbers([day]))[0], calendar.closing(numbers([day]))[0]) == (opens * HOUR, closes * HOUR)


@pytest.mark.parametrize("name", ["XTAE", "XHKG", "XSGO", "24/7"])
def test_hours_are_the_packages_own(name):
    days = schedule(name)
    calendar = learned(days.index, name)
    for hours, column in ((calendar.opening, "open"), (calendar.closing, "close")):
        wall = days[column].dt.tz_convert(calendar.zone).dt.tz_localize(None).to_numpy("datetime64[us]").view(np.int64)
        np.testing.assert_array_equal(hours(numbers(days.index)), wall - numbers(days.index) * DAY)


def test_a_calendar_saved_with_one_close_goes_by_date_too():
    saved = replace(learned(pd.bdate_range("2020", periods=9)), exchange="XTKS", closes=int(15.5 * HOUR))
    assert saved.closing(numbers(["2020-01-06"])).tolist() == [15 * HOUR]
    assert replace(saved, exchange="a user's own").closing(numbers(["2020-01-06"])).tolist() == [15.5 * HOUR]


@pytest.mark.parametrize(
    ("name", "surprises"),
    [
        ("XTAE", []),
        ("XSAU", []),
        ("XIDX", []),
        ("XKRX", []),
        ("XIST", ["2023-02-08"]),
        ("XTAI", ["2023-08-03", "2024-07-24", "2024-10-02", "2024-10-31"]),
        ("XHKG", ["2021-10-13", "2023-07-17", "2023-09-01", "2023-09-08", "2024-09-06"]),
        ("XLON", ["2022-09-19"]),
    ],
)
def test_every_published_holiday_is_foreseen_and_no_surprise(name, surprises):
    days = schedule(name).index
    calendar = learned(days[:400])
    assert calendar.exchange == name
    assert unforeseen(calendar, days) == surprises


def test_a_makeup_saturday_is_a_trading_day():
    days = schedule("XTAI", "2017-11-01", "2019-06-28").index
    assert (days.day_of_week == 5).any()
    assert unforeseen(learned(days[:20], "XTAI"), days) == []


def test_a_few_bars_take_the_exchanges_week():
    days = schedule("XSAU").index
    assert unforeseen(learned(days[:3], "XSAU"), days) == []


def test_a_moved_weekend_is_learned_from_the_bars_alone():
    former = pd.bdate_range("2019", "2022-01-02", freq="C", weekmask="Sun Mon Tue Wed Thu")
    days = former.append(pd.bdate_range("2022-01-03", "2022-12-30"))
    assert unforeseen(learned(days[: len(former) + 27]), days) == []


def test_missing_bars_move_no_weekend():
    days, rng = pd.bdate_range("2020", periods=500), np.random.default_rng(0)
    for kept in (0.7, 0.8, 0.9, 0.97):
        assert not len(learned(days[rng.random(500) < kept]).changes)
    assert not len(learned(days[:440].append(days[-3:])).changes)


def test_a_former_weekend_is_no_holiday():
    inputs = CalendarInputs(learned(schedule("XTAE").index, "XTAE"))
    flags = inputs.at(numbers(["2025-11-06", "2026-02-06", "2026-03-02"]) * DAY)  # the last is before Purim
    assert flags[:, inputs.names.index("before a holiday")].tolist() == [0, 0, 1]


@pytest.mark.parametrize("share", [0.3, 0.6, 1])
@pytest.mark.parametrize(
    ("name", "start", "end"), [("XTKS", "2024-09-02", "2024-12-27"), ("XTAE", "2025-11-02", "2026-02-27")]
)
def test_sessions_move_on_the_day_that_the_exchange_moved_them(name, start, end, share):
    times = session_bars(name, start, end)
    assert unforeseen(learned(times[: int(share * len(times))], name), times) == []


def test_the_evening_before_shares_its_sessions_holidays():
    times = session_bars("CMES", "2023-09-05", "2025-01-07", "h")
    assert unforeseen(learned(times[:1000], "CMES"), times) == []


def twice_a_month(day, roll=0):
    dates = pd.date_range("2020", periods=90, freq=pd.offsets.SemiMonthEnd(day_of_month=day))
    return dates.map(pd.offsets.BDay().rollback if roll < 0 else pd.offsets.BDay().rollforward) if roll else dates


SPARSE = {
    "three weekdays": pd.bdate_range("2020", periods=90, freq="C", weekmask="Tue Thu Sat"),
    "two weekdays": pd.bdate_range("2020", periods=90, freq="C", weekmask="Mon Thu"),
    "two weekdays in a row": pd.bdate_range("2020-01-07", periods=90, freq="C", weekmask="Mon Tue"),
    "two weekdays at ten": pd.bdate_range("2020", periods=90, freq="C", weekmask="Mon Thu") + pd.Timedelta(hours=10),
    "every third day": pd.date_range("2020", periods=90, freq="3D"),
    "1st and 15th": pd.date_range("2020", periods=90, freq="SMS"),
    "5th and 20th": pd.date_range("2020", periods=90, freq=pd.offsets.SemiMonthBegin(day_of_month=16)).shift(4, "D"),
    "15th and last": twice_a_month(15),
    "15th and last, or the weekday before": twice_a_month(15, -1),
    "15th and last, or the weekday after": twice_a_month(15, 1),
}


@pytest.mark.parametrize("name", SPARSE)
def test_sparse_bars_keep_their_days(name):
    table = table_at(SPARSE[name])
    forecast = ft.Naive(horizon=30).fit(table[:60]).forecast(table[:60])
    assert forecast["time"].tolist() == table["time"][60:].tolist()


def test_eras_survive_a_model_file(tmp_path):
    table = table_at(schedule("XTAE").loc["2025":"2025-12-31"].index)
    ft.Naive(horizon=7, calendar="XTAE").fit(table).save(tmp_path / "model")
    assert ft.load(tmp_path / "model").forecast(table)["time"].dt.day.tolist() == [1, 4, 5, 6, 7, 8, 9]
