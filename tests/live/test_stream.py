"""The stream's rules, on a run so plain that any bar lost, doubled or out of order shows in its output."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.io.reading import as_panel
from foretape.live.stream import Stream

BARS = ft.simulate_market(70, 3)
TIMES = BARS["time"].unique()


class Totals:
    def __init__(self, like, pools_symbols):
        self.pools_symbols, self.totals, self.events = pools_symbols, np.zeros(len(like.symbols)), []

    def feed(self, panel):
        close, total = np.nan_to_num(panel.column("close")), np.empty(len(panel))
        for symbol, rows in panel.segments():
            total[rows] = self.totals[symbol] + close[rows].cumsum()
            self.totals[symbol] = total[rows][-1]
        pooled = pd.Series(close).groupby(panel.time).transform("sum").to_numpy() * self.pools_symbols
        return panel.table({"total": total, "pooled": pooled, "events": np.full(len(panel), len(self.events))})

    skip = feed

    def add_events(self, events):
        self.events.append(events)


def stream(history, pooled=False):
    return Stream(lambda like: Totals(like, pooled), history)


def assert_batch(parts, bars, pooled=False, since=TIMES[30]):
    panel = as_panel(bars)
    expected = Totals(panel, pooled).feed(panel)
    found = pd.concat(parts).sort_values(["symbol", "time"], ignore_index=True)
    pd.testing.assert_frame_equal(found, expected[expected["time"] >= since].reset_index(drop=True), rtol=1e-12)


def split(bars):
    later = bars["time"] >= bars["time"].unique()[30]
    return bars[~later], bars[later].sort_values("time", kind="stable")


FORMS = {
    "dicts": lambda later: later.to_dict("records"),
    "text": lambda later: later.astype(str).to_dict("records"),
    "vendor names": lambda later: later.rename(columns={"time": "date"}).rename(columns=str.title).to_dict("records"),
    "series": lambda later: [row for _, row in later.iterrows()],
    "series named by time": lambda later: [row for _, row in later.set_index("time").iterrows()],
    "named tuples": lambda later: later.itertuples(),
    "one-row frames": lambda later: [later.iloc[[row]] for row in range(len(later))],
    "indexed frames": lambda later: [rows.set_index("time") for _, rows in later.groupby("time")],
    "one frame by symbol": lambda later: [later.sort_index()],
    "one list": lambda later: [later.to_dict("records")],
    "one panel": lambda later: [as_panel(later)],
}


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_bar_gives_the_batch_rows(form, pooled):
    history, later = split(BARS)
    live = stream(history, pooled)
    assert_batch([live.update(bar) for bar in FORMS[form](later)], BARS, pooled)


def test_a_lone_series_needs_no_symbol_and_an_undated_one_no_time():
    live = stream(pd.DataFrame({"time": TIMES[:2], "close": [1.0, 2.0]}))
    assert live.update({"ds": TIMES[2], "y": 4})["total"].tolist() == [7]
    live = stream(pd.DataFrame({"close": [1.0, 2.0]}))
    assert live.update([4, 8.0])[["time", "total"]].to_numpy().tolist() == [[2, 7], [3, 15]]


def test_the_repeated_autumn_hour_is_two_hours_and_other_zones_convert():
    times = pd.date_range("2020-10-30 20:00", periods=45, freq="h", tz="America/New_York", unit="us")
    bars = pd.DataFrame({"symbol": "A", "time": times, "close": np.arange(45.0)})
    live = stream(bars[:25])
    parts = [live.update(bar | {"time": bar["time"].tz_convert("UTC")}) for bar in bars[25:].to_dict("records")]
    assert_batch(parts, bars, since=times[25])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"close": "abc"}, "close is 'abc'"),
        ({"close": [1]}, "close is"),
        ({"close": ...}, "has no close"),
        ({"symbol": ...}, "has no symbol"),
        ({"time": ...}, "has no time"),
        ({"time": pd.NaT}, "time"),
        ({"time": None}, "time"),
        ({"time": 1.5e9}, "time"),
        ({"time": "03/04/2010"}, "time"),
        ({"time": "2010-03-04 10:30"}, "plain dates"),
    ],
)
def test_a_malformed_bar_refuses_its_whole_update_and_changes_nothing(change, words):
    history, later = split(BARS)
    live, good = stream(history), later.to_dict("records")
    bad = {name: value for name, value in (good[1] | change).items() if value is not ...}
    with pytest.raises(ft.InputError, match=words):
        live.update([good[0], bad], events="news")
    assert_batch([live.update(good)], BARS)


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize(
    ("row", "change", "said"),
    [
        (40, {}, None),
        (5, {}, None),
        (5, {"time": "2001-01-02"}, None),
        (40, {"close": 1.0}, "revised SIM0 at 2010-03-01"),
        (5, {"close": 1.0}, "revised SIM0 at 2010-01-11"),
        (35, {}, "SIM0 at 2010-02-22: it is late"),
        (5, {"time": "2010-01-09"}, "it is late"),
        (40, {"symbol": "ELSE"}, "ELSE: the history has no such symbol"),
        (40, {"time": "2100-03-01"}, "Ignored SIM0 at 2100-03-01"),
    ],
)
def test_an_odd_bar_follows_its_rule_and_leaves_no_trace(row, change, said, pooled, caplog):
    history, later = split(BARS)
    bars = later.to_dict("records")
    bars.insert(31, BARS.iloc[row].to_dict() | change)
    live = stream(history, pooled)
    caplog.clear()
    assert_batch([live.update(bar) for bar in bars], BARS, pooled)
    assert said in caplog.text if said else not caplog.text


@pytest.mark.parametrize("pooled", [False, True])
def test_a_real_leap_in_time_only_delays_one_bar(pooled):
    bars = BARS.assign(time=BARS["time"].mask(BARS["time"] >= TIMES[50], BARS["time"] + pd.Timedelta(days=400)))
    history, later = split(bars)
    live = stream(history, pooled)
    assert_batch([live.update(bar) for bar in later.itertuples()], bars, pooled)


def test_halts_listings_and_delistings_equal_batch():
    position = BARS["time"].map({time: place for place, time in enumerate(TIMES)})
    absent = {"SIM0": position >= 40, "SIM1": position.isin([28, 29, 33, 34, 45]), "SIM2": position < 36}
    bars = BARS[~pd.concat(absent, axis=1).to_numpy()[np.arange(210), np.arange(210) // 70]]
    history, later = bars[bars["time"] < TIMES[30]], bars[bars["time"] >= TIMES[30]].sort_values(["time", "symbol"])
    live = stream(history, pooled=True).expect("SIM2")
    parts = [live.update(bar) for bar in later.itertuples()]
    assert len(parts[-1]) == 2  # SIM0 stopped long ago, and is no longer waited for
    assert_batch(parts, bars, pooled=True)
    with pytest.raises(ft.InputError, match="before the first update"):
        live.expect("SIM9")


def test_a_time_is_held_until_it_is_complete_or_flushed(caplog):
    history, later = split(BARS)
    live, bars = stream(history, pooled=True), later.to_dict("records")
    assert [len(live.update(bar)) for bar in bars[:5]] == [0, 0, 3, 0, 0]
    assert list(live.update()) == list(flushed := live.flush())
    assert flushed["symbol"].tolist() == ["SIM0", "SIM1"]
    assert live.update(bars[5]).empty
    assert "SIM2 at 2010-02-16: it is late" in caplog.text


def test_a_history_that_ends_partway_through_a_time_is_completed():
    history, later = split(BARS)
    live = stream(pd.concat([history, later[:1]]), pooled=True)
    first = stream(history, pooled=True).update(later[:3])[:1]
    assert_batch([first, *(live.update(bar) for bar in later[1:].itertuples())], BARS, pooled=True)


def test_events_reach_the_run_before_their_bar():
    history, later = split(BARS)
    live = stream(history)
    assert live.update(events="first").empty
    assert live.update(later[:1], events="second")["events"].tolist() == [2]


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", np.inf])
def test_a_missing_value_is_nan(blank):
    live = stream(pd.DataFrame({"time": TIMES[:2], "close": [1.0, 2.0]}))
    assert live.update({"time": TIMES[2], "close": blank})["total"].tolist() == [3]


@pytest.mark.parametrize(("missing", "caught_up"), [(0, 0), (0, 1), (1, 7), (1, 9)])
def test_catching_up_gives_a_longer_historys_rows_once(missing, caught_up, caplog):
    bars = BARS.drop(index=[29] * missing)
    history, later = bars[bars["time"] < TIMES[30]], split(BARS)[1]
    live = stream(history, pooled=True)
    parts = list(live.catch_up(as_panel(pd.concat([history, later[:caught_up]]))))
    assert_batch([*parts, *(live.update(bar) for bar in later.itertuples())], bars, pooled=True)
    assert not caplog.text
