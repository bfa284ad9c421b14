"""Calendars, the placing of events, and joins."""

from datetime import time

import exchange_calendars
import numpy as np
import pandas as pd
import pytest
import typer

import foretape as ft
from foretape.cli.options.groups import flattened
from foretape.cli.options.sources import EventSource, Source
from foretape.core.encoding import decode, encode
from foretape.core.migration import migrated
from foretape.data.calendar.markets import learn_calendar
from foretape.data.events import Timeline
from foretape.io.events import place_events
from foretape.io.reading import as_panel

NEW_YORK = "America/New_York"


def panel_at(times):
    return as_panel(pd.DataFrame({"symbol": "A", "time": times, "close": 1.0}))


def schedule(name="XNYS", start="2021-01-04", end="2023-12-29"):
    return exchange_calendars.get_calendar(name, start=start, end=end).schedule


def session_bars(length="30min", start="2023-01-03", inclusive="left"):
    days = schedule().loc[start:]
    bars = [pd.date_range(day.open, day.close, freq=length, inclusive=inclusive) for day in days.itertuples()]
    return bars[0].append(bars[1:]).tz_convert(NEW_YORK)


def currency_bars():
    hours = pd.date_range("2023-01-08 17:00", "2023-12-01", freq="h", tz=NEW_YORK)
    week = hours.day_of_week * 24 + hours.hour
    return hours[(week < 4 * 24 + 17) | (week >= 6 * 24 + 17)]


def minutes_at_end():
    times = pd.date_range("2023-06-05", "2023-07-29", freq="5min")
    return times[(times.day_of_week < 5) & (times.hour * 60 + times.minute > 8 * 60) & (times.time <= time(13))]


def last_days(period):
    days = schedule(start="2013-01-02").index
    return pd.DatetimeIndex(days.to_series().groupby(days.to_period(period)).last())


EASTERS = pd.date_range("2018", periods=6, freq=pd.offsets.Easter())
TIMES = {
    "new york": lambda: schedule().index,
    "weekdays": lambda: pd.bdate_range("2020", periods=300),
    "every day": lambda: pd.date_range("2020", periods=300),
    "session": session_bars,
    "session, stamped at the end": lambda: session_bars(inclusive="right"),
    "session in no zone": lambda: session_bars("h").tz_localize(None),
    "session in UTC": lambda: session_bars().tz_convert("UTC"),
    "session in unnamed UTC": lambda: session_bars().tz_convert(None),
    "session in Chicago's time": lambda: session_bars().tz_convert("America/Chicago").tz_localize(None),
    "currency": currency_bars,
    "currency in UTC": lambda: currency_bars().tz_convert("UTC"),
    "round the clock": lambda: pd.date_range("2023-10-01", periods=400, freq="4h", tz="UTC").tz_convert(NEW_YORK),
    "futures, stamped at the end": minutes_at_end,
    "closed on Ascension Day": lambda: pd.bdate_range(
        "2018", "2024", freq="C", holidays=EASTERS + pd.Timedelta(days=39)
    ),
    "last trading days of weeks": lambda: last_days("W"),
    "last trading days of months": lambda: last_days("M"),
    "fortnights": lambda: pd.date_range("2020", periods=100, freq="2W-FRI"),
    "weekly, at the close": lambda: pd.date_range("2020-01-03 16:00", periods=99, freq="W-FRI", tz=NEW_YORK),
    "monthly, at noon": lambda: pd.date_range("2020-01-31 12:00", periods=60, freq="ME"),
    "weekly": lambda: pd.date_range("2020", periods=100, freq="W-FRI"),
    "month starts": lambda: pd.date_range("2020", periods=60, freq="MS"),
    "month ends": lambda: pd.date_range("2020", periods=60, freq="ME"),
    "last weekdays": lambda: pd.date_range("2020", periods=60, freq="BME"),
    "quarters": lambda: pd.date_range("2000", periods=40, freq="QE"),
    "years": lambda: pd.date_range("1950", periods=40, freq="YS"),
    "undated": lambda: np.arange(50),
}


@pytest.mark.parametrize("name", TIMES)
def test_future_times_are_those_that_came(name):
    panel = panel_at(TIMES[name]())
    calendar = learn_calendar(panel.take(np.arange(len(panel) * 2 // 3)))
    came = np.lib.stride_tricks.sliding_window_view(panel.time[1:], 5)
    np.testing.assert_array_equal(calendar.ahead(panel.time[:-5], 5), came)
    for row in (0, len(came) // 2, len(came) - 1):
        np.testing.assert_array_equal(calendar.ahead(panel.time[[row]], 5), came[[row]])


@pytest.mark.parametrize(
    ("frequency", "today", "expected"),
    [
        ("QE", "2024-02-14", "2024-06-30"),
        ("QS", "2024-02-14", "2024-04-01"),
        ("YE", "2024-02-14", "2025-12-31"),
        ("ME", "2024-02-02", "2024-03-31"),
        ("W-FRI", "2024-02-12", "2024-02-23"),
        ("W-MON", "2024-02-16", "2024-02-19"),
    ],
)
def test_an_unfinished_last_bar_shifts_no_dates(frequency, today, expected):
    panel = panel_at(pd.date_range("2000", today, freq=frequency).append(pd.DatetimeIndex([today])))
    assert panel.clock.text(learn_calendar(panel).ahead(panel.time[-1:], 1)[0, 0]) == expected


@pytest.fixture(scope="module")
def mixed():
    new_york, london = (schedule(name, end="2023-12-22").index for name in ("XNYS", "XLON"))
    times = {"BP": london, "BTC": pd.date_range("2021", "2023-12-22"), "IBM": new_york, "KO": new_york}
    times |= {
        "NEW": new_york[-9:],
        "THIN": new_york[np.random.default_rng(0).random(len(new_york)) < 0.8].union(new_york[-1:]),
    }
    bars = ft.read(
        {name: pd.DataFrame({"time": its, "close": np.arange(len(its)) % 7 + 9.0}) for name, its in times.items()}
    )
    return bars, learn_calendar(as_panel(bars))


def test_each_symbol_follows_its_own_market(mixed):
    panel = as_panel(mixed[0])
    grid, index = mixed[1].after(panel, panel.last_rows(), 2)
    days = pd.DatetimeIndex(grid[index].ravel().view("datetime64[us]")).day.to_numpy().reshape(-1, 2)
    assert panel.symbols == ("BP", "BTC", "IBM", "KO", "NEW", "THIN")
    assert days.tolist() == [[27, 28], [23, 24], *[[26, 27]] * 4]


def test_a_saved_model_keeps_each_markets_dates(mixed, tmp_path):
    ft.Naive(horizon=1).fit(mixed[0]).save(tmp_path / "model")
    assert ft.load(tmp_path / "model").forecast(mixed[0])["time"].dt.day.tolist() == [27, 23, 26, 26, 26, 26]


def test_an_event_is_placed_by_the_close_of_each_market(mixed):
    events = pd.DataFrame(
        {"date": ["2023-06-14"] * 3, "event": ["fed", "news", "news"], "symbol": [None, "ibm", "btc"]}
    )
    timeline = place_events(events.assign(timing=["14:00 ET", "16:05", "16:05"]), mixed[1])
    for kind, expected in (("fed", [[15], [14], [14]]), ("news", [[], [14], [15]])):
        rows = timeline.rows_by_symbol(kind, ("BP", "BTC", "IBM"))
        assert [pd.to_datetime(timeline.at[its], unit="us").day.tolist() for its in rows] == expected


def test_a_calendar_and_its_events_survive_a_model_file(tmp_path):
    bars = ft.simulate_market(900).assign(time=session_bars().tz_convert(None)[:900])
    fitted = ft.Naive(horizon=20).fit(bars, events=pd.DataFrame({"date": ["2023-02-01 19:00"]}))
    fitted.save(tmp_path / "model")
    assert ft.load(tmp_path / "model").forecast(bars).equals(fitted.forecast(bars))


def test_exchanges_are_recognised_or_named():
    assert learn_calendar(panel_at(schedule("XLON").index)).exchange == "XLON"
    assert learn_calendar(panel_at(pd.bdate_range("2020", periods=300))).exchange is None
    short = panel_at(pd.bdate_range("2023-12-11", "2023-12-22"))
    assert short.clock.text(learn_calendar(short, "xlon").ahead(short.time[-1:], 1)[0, 0]) == "2023-12-27"
    with pytest.raises(ft.InputError, match="XNYS"):
        learn_calendar(short, "Wall Street")


def test_bars_of_another_length_are_refused(learned):
    panel, calendar = learned("session")
    calendar.require_like(panel.take(np.flatnonzero(np.random.default_rng(0).random(len(panel)) < 0.4)))
    with pytest.raises(ft.InputError, match=r"these are 5min\. Add ft\.read\(resample='30min'\)"):
        calendar.require_like(panel_at(session_bars("5min", "2023-12-20")))
    with pytest.raises(ft.InputError, match="on 1d bars, but these are 1w"):
        learned("new york")[1].require_like(learned("weekly")[0])


def test_a_surprise_closure_is_not_foreseen():
    panel = panel_at(schedule(start="2011-01-03", end="2013-12-31").index)  # a storm closed 29 and 30 October 2012
    friday = np.array([panel.clock.instant("2012-10-26")])
    assert panel.clock.text(learn_calendar(panel).ahead(friday, 1)[0, 0]) == "2012-10-29"


def test_irregular_bars_follow_their_usual_gap():
    panel = panel_at(
        pd.Timestamp("2020") + pd.to_timedelta(np.random.default_rng(0).exponential(60, 500).cumsum(), "s")
    )
    assert (np.diff(learn_calendar(panel).ahead(panel.time[-1:], 3)) == np.median(np.diff(panel.time))).all()


@pytest.mark.parametrize(
    ("bars", "date", "timing", "expected"),
    [
        ("new york", "2023-06-30", None, "2023-06-30"),
        ("new york", "2023-06-30", "Before Market Open", "2023-06-30"),
        ("new york", "2023-06-30", "AMC", "2023-07-03"),
        ("new york", "2023-07-03", "2:00 pm", "2023-07-05"),  # after an early close
        ("new york", "2023-06-29 19:00Z", None, "2023-06-29"),
        ("new york", "2023-06-29 20:30Z", None, "2023-06-30"),
        ("every day", "2020-06-01 20:00", None, "2020-06-01"),
        ("session", "2023-06-30", None, "2023-06-30T09:30"),
        ("session", "2023-06-30", "08:30", "2023-06-30T09:30"),
        ("session", "2023-06-30", "14:00", "2023-06-30T14:00"),
        ("session", "2023-06-30 14:29", None, "2023-06-30T14:00"),
        ("session", "2023-06-30", "intraday", "2023-06-30T15:30"),
        ("session", "2023-06-30", "amc", "2023-07-03T09:30"),
        ("session, stamped at the end", "2023-06-30", "14:00", "2023-06-30T14:30"),
        ("session in no zone", "2023-06-30 16:05", None, "2023-07-03T09:30"),
        ("session in UTC", "2023-06-30", "14:00 ET", "2023-06-30T18:00"),
        ("session in UTC", "2023-06-30", "amc", "2023-07-03T13:30"),
        ("session in Chicago's time", "2023-06-30", "14:00 ET", "2023-06-30T13:00"),
        ("session in unnamed UTC", "2023-06-30 18:00", None, "2023-06-30T18:00"),
        ("futures, stamped at the end", "2023-06-30", "10:00", "2023-06-30T10:05"),
        ("every day", "2020-06-01", "20:30 ET", "2020-06-02"),
        ("currency", "2023-06-29", "17:10", "2023-06-29T17:00"),
        ("weekly", "2020-06-03", None, "2020-06-05"),
        ("weekly", "2020-06-05", "amc", "2020-06-12"),
        ("mondays", "2020-06-05", None, "2020-06-01"),
        ("mondays", "2020-06-05", "amc", "2020-06-08"),
        ("month starts", "2020-06-17", None, "2020-06-01"),
        ("month ends", "2020-06-17", None, "2020-06-30"),
        ("month ends", "2020-05-30", None, "2020-06-30"),  # a Saturday, after May's last close
    ],
)
def test_an_event_belongs_to_the_first_bar_that_ends_after_it(bars, date, timing, expected, learned):
    panel, calendar = learned(bars)
    events = place_events(pd.DataFrame({"date": [date], "timing": [timing]}), calendar)
    assert panel.clock.text(panel.time[np.searchsorted(panel.time, events.at[0])]).startswith(expected)


@pytest.fixture(scope="module")
def learned():
    known = {}

    def get(name):
        if name not in known:
            panel = panel_at(TIMES[name]() if name in TIMES else pd.date_range("2020", periods=99, freq="W-MON"))
            known[name] = panel, learn_calendar(panel)
        return known[name]

    return get


def test_event_files(tmp_path):
    (tmp_path / "payrolls.csv").write_text("Date\tActualValue\tForecastValue\n2022.08.05\t528K\t250\n2022.07.08\t\t1\n")
    (tmp_path / "reports.csv").write_text(
        "ticker,report_date,filing_date,timing\naapl,2022-07-28,2022-07-29,After close\n"
    )
    events = ft.read_events([tmp_path / "payrolls.csv", tmp_path / "reports.csv"], scheduled=True)
    assert events[["event", "symbol", "value", "timing"]].astype(object).fillna("").to_numpy().tolist() == [
        ["payrolls", "", "", ""],
        ["reports", "aapl", "", "amc"],
        ["payrolls", "", 528_000, ""],
    ]
    assert events["date"].dt.day.tolist() == [8, 28, 5] and events["scheduled"].all()
    with pytest.raises(ft.InputError, match=r"row 1: timing is 'late'.*amc"):
        ft.read_events(pd.DataFrame({"date": ["2022-07-28"], "timing": ["late"]}))


def test_events_that_share_a_bar_are_all_kept_live_too(learned):
    _, calendar = learned("new york")
    events = pd.DataFrame({"date": ["2023-06-29 08:00", "2023-06-29 11:00"], "value": [1, 2]})
    early, late, both = (place_events(part, calendar) for part in (events[:1], events[1:], events))
    assert both.value.tolist() == early.joined(late).joined(late).value.tolist() == [1, 2]


def test_when_events_are_known_and_whom_they_touch(learned, caplog):
    panel, calendar = learned("new york")
    events = pd.DataFrame({"date": ["2023-06-29"], "announced": ["2023-06-01 17:00"], "symbol": ["aapl"]})
    timeline = place_events(events, calendar)
    assert panel.clock.text(timeline.known[0]) == "2023-06-02"
    assert [len(rows) for rows in timeline.rows_by_symbol("event", ("AAPL", "B"))] == [1, 0] and not caplog.text
    timeline.rows_by_symbol("event", ("prices",))
    assert "No event event applies" in caplog.text


def test_undated_bars_take_events_by_number():
    events = ft.read_events(pd.DataFrame({"date": [30, 4]}))
    assert place_events(events, learn_calendar(panel_at(np.arange(50)))).at.tolist() == [4, 30]


def test_the_reading_options_reach_event_files(tmp_path):
    (tmp_path / "talks.csv").write_text("date\n01/02/2020 09:00\n")
    seen, app = [], typer.Typer()

    def command(source: Source, happenings: EventSource):
        seen.append(happenings.read())

    app.command()(flattened(command))
    options = ["--events", str(tmp_path / "talks.csv"), "--date-order", "dmy", "--tz", "Asia/Tokyo"]
    app(["bars.csv", *options], standalone_mode=False)
    assert seen[0].loc[0, ["date", "zone"]].tolist() == [pd.Timestamp("2020-02-01 09:00"), "Asia/Tokyo"]


def series(times):
    return pd.DataFrame({"time": times, "close": np.arange(len(times), dtype=float)})


@pytest.mark.parametrize(
    ("closes", "lag"),
    [
        (None, 1),
        ({"oil": "14:30"}, 1),
        ({"oil": "14:30", "bars": "16:00"}, 0),
        ({"oil": "14:30", "bars": "12:00"}, 1),
        ({"oil": "14:30 America/New_York", "bars": "16:30 Europe/London"}, 1),
    ],
)
def test_a_joined_series_is_late_unless_it_closes_first(closes, lag):
    bars = series(pd.bdate_range("2024-01-01", periods=10))
    joined = ft.join(bars, {"oil": bars}, closes=closes)
    np.testing.assert_array_equal(joined["oil.close"], bars["close"].shift(lag))


def test_joins_across_lengths_of_bar():
    days, hours = (
        series(pd.bdate_range("2024-01-01", periods=60)),
        series(pd.date_range("2024-01-02", periods=48, freq="h")),
    )
    assert ft.join(hours, {"x": hours})["x.close"].equals(hours["close"].shift())
    assert ft.join(hours, {"x": days})["x.close"].tolist() == [0] * 24 + [1] * 24
    monthly = ft.join(days, {"x": series(pd.date_range("2024-01", periods=3, freq="MS"))}).dropna()
    assert monthly.iloc[0][["time", "x.close"]].tolist() == [pd.Timestamp("2024-02-01"), 0]


def test_a_day_is_not_over_at_midnight_in_tokyo():
    hours = series(pd.date_range("2024-01-03", periods=12, freq="h", tz="Asia/Tokyo"))
    joined = ft.join(hours, {"x": series(pd.bdate_range("2024-01-01", periods=5))})
    assert joined["x.close"].tolist() == [0] * 9 + [1] * 3


def test_resampling_follows_sessions():
    days = ft.read(series(currency_bars()), resample="1d")["time"]
    assert days.dt.day_of_week.max() == 4 and ft.read(series(currency_bars()), resample="1w")["close"][0] == 119
    hours = ft.read(series(minutes_at_end()).assign(high=1.0), resample="1h")
    assert hours["time"].dt.hour[:6].tolist() == [8, 9, 10, 11, 12, 8] and hours["close"][0] == 11


def test_a_joined_value_grows_too_old(cli, tmp_path):
    series(pd.bdate_range("2024-01-01", periods=20)).to_csv(tmp_path / "a.csv", index=False)
    series(pd.bdate_range("2024-01-01", periods=2)).to_csv(tmp_path / "b.csv", index=False)
    lines = cli("check", tmp_path / "a.csv", "--with", f"oil={tmp_path / 'b.csv'}").out.split()
    assert lines[0].endswith("oil.close") and [line.split(",")[-1] for line in lines[1:11]] == [
        "",
        "0",
        *"111111",
        "",
        "",
    ]
    cli("check", tmp_path / "a.csv", "--closes", "gas=14:30").refused("'gas'", "--with")


def first_seen(joined, column="x.close", value=1):
    return str(joined["time"][joined[column] == value].iloc[0].date())


@pytest.mark.parametrize(
    ("frequency", "stamps", "expected"),
    [
        ("3D", None, "2024-01-07"),
        ("W-MON", None, "2024-01-15"),
        ("W-FRI", None, "2024-01-19"),
        ("W-FRI", "end", "2024-01-13"),
        ("MS", None, "2024-03-01"),
        ("BMS", None, "2024-03-01"),
        ("ME", None, "2024-03-01"),
        ("ME", "start", "2024-03-31"),
        ("QS", None, "2024-07-01"),
    ],
)
def test_a_long_bar_comes_as_soon_as_it_has_surely_ended(frequency, stamps, expected, caplog):
    days, other = series(pd.date_range("2024", periods=300)), series(pd.date_range("2024", periods=20, freq=frequency))
    assert first_seen(ft.join(days, {"x": other}, stamps=stamps and {"x": stamps})) == expected
    assert ("stamps={'x': 'end'}" in caplog.text) == (stamps is None and frequency != "ME")


def test_a_column_may_change_its_spacing():
    days = pd.date_range("2023", "2024-06-01")
    stamps = days[(days.day == 1) | (days < "2023-03") | (days >= "2024")]
    joined = ft.join(series(days), {"x": series(stamps)})
    seen = [first_seen(joined, value=stamps.get_loc(day)) for day in ("2023-02-20", "2023-03-01", "2024-05-01")]
    assert seen == ["2023-02-21", "2023-04-01", "2024-05-02"]


def test_a_week_dated_sunday_does_not_see_fridays_other_close():
    days = series(pd.bdate_range("2024-01-01", periods=50))
    weeks = days.resample("W", on="time").last().reset_index()
    assert (ft.join(weeks, {"x": days})["x.close"] == weeks["close"] - 1).all()


def test_stamps_on_the_command_line(cli, tmp_path):
    series(pd.date_range("2024", periods=40)).to_csv(tmp_path / "a.csv", index=False)
    series(pd.date_range("2024", periods=5, freq="W-FRI")).to_csv(tmp_path / "b.csv", index=False)
    command = "check", tmp_path / "a.csv", "--with", f"x={tmp_path / 'b.csv'}", "--stamps"
    assert cli(*command, "x.close=end").out.split()[6] == "a,2024-01-06,5,0"
    cli(*command, "x=middle").refused("start or end")
    cli(*command, "y=end").refused("'y'", "--with")


@pytest.mark.parametrize(
    ("bars", "told", "its_bar", "its_values_bar"),
    [
        ("new york", {}, "2023-06-29", "2023-06-30"),
        ("new york", {"timing": "bmo"}, "2023-06-29", "2023-06-29"),
        ("new york", {"timing": "bmo", "announced": "2023-07-06 09:00"}, "2023-07-06", "2023-07-06"),
        ("session", {}, "2023-06-29T09:30", "2023-06-30T09:30"),
        ("session", {"timing": "14:10"}, "2023-06-29T14:00", "2023-06-29T14:00"),
        ("currency", {"timing": "14:10"}, "2023-06-29T14:00", "2023-06-29T15:00"),  # 14:00 may be a bar's end
    ],
)
def test_an_events_value_may_come_after_its_bar(bars, told, its_bar, its_values_bar, learned):
    panel, calendar = learned(bars)
    events = place_events(pd.DataFrame([{"date": "2023-06-29", "value": 2.0, **told}]), calendar)
    found = [
        panel.clock.text(panel.time[np.searchsorted(panel.time, times[0])]) for times in (events.at, events.published)
    ]
    assert found[0].startswith(its_bar) and found[1].startswith(its_values_bar)


def test_bmo_is_on_its_own_day_where_the_session_opens_the_evening_before():
    panel = panel_at(schedule("CMES").index)
    events = place_events(pd.DataFrame({"date": ["2023-06-29"], "timing": "bmo"}), learn_calendar(panel, "CMES"))
    assert panel.clock.text(events.at[0]) == panel.clock.text(events.published[0]) == "2023-06-29"


def test_a_timeline_saved_without_times_of_publication_gets_them(learned):
    told = pd.DataFrame({"date": ["2023-06-28", "2023-06-29"], "timing": [None, "08:30"], "value": [1.0, 2.0]})
    new = place_events(told, learned("new york")[1])
    arrays = {}
    saved = encode(new, arrays)
    del saved["fields"]["published"]
    old = decode(migrated({"format": 1, **saved}, arrays), arrays)
    assert old.published.tolist() == new.published.tolist() != new.at.tolist()


def test_an_event_passed_again_takes_its_new_bar(learned):
    new = place_events(pd.DataFrame({"date": ["2023-06-28 16:00"]}), learned("new york")[1])
    day_early = new.at - 86_400_000_000
    both = Timeline(new.kinds, new.symbols, day_early, day_early, new.value, new.when, day_early).joined(new)
    assert both.at.tolist() == both.known.tolist() == new.at.tolist()


def test_daily_values_with_a_date_alone_reach_the_next_bar():
    rng = np.random.default_rng(0)
    bars, mood = ft.simulate_market(600), rng.standard_normal(600)
    bars["volume"] = np.exp(9 + np.roll(mood, 2) + 0.1 * rng.standard_normal(600))
    events = pd.DataFrame({"date": bars["time"], "event": "mood", "value": mood})
    table = ft.Linear(target="volume", horizon=1).fit(bars, events=events, until=bars["time"][500]).predict(bars)
    assert np.corrcoef(np.log(table["q50"][-90:]), mood[-91:-1])[0, 1] > 0.9
