"""Each law's check must be able to fail."""

import itertools
from types import SimpleNamespace

import pandas as pd
import pytest

import foretape as ft
from foretape.audit import laws
from foretape.data.calendar.markets import learn_calendar
from foretape.io.events import place_events
from foretape.io.reading import as_panel

BARS = ft.simulate_market(200)
CALLS = itertools.count()


class Part:
    def __init__(self, function):
        self.function = function

    def predict(self, bars):
        return bars[["symbol", "time"]].assign(x=self.function(bars))

    def stream(self, history):
        return SimpleNamespace(update=self.predict, flush=lambda: self.predict(history[:0]))  # forgets its history


def returns(bars):
    return bars["close"].dropna().pct_change()


@pytest.mark.parametrize(
    ("law", "function"),
    [
        (laws.no_look_ahead, lambda bars: returns(bars).rolling(5, center=True).mean()),
        (laws.no_look_ahead, lambda bars: returns(bars) / returns(bars).std()),
        (laws.no_look_ahead, lambda bars: returns(bars).shift(-1)),
        (laws.live_equals_batch, returns),
        (laws.bars_not_clocks, lambda bars: bars.assign(r=returns(bars)).rolling("7D", on="time")["r"].mean()),
        (laws.gaps_heal, lambda bars: bars["close"].cumsum(skipna=False)),
        (laws.units_do_not_matter, lambda bars: bars["close"].diff() / (bars["close"] + 1e-8)),
        (laws.repeatable, lambda bars: returns(bars) + 1e-12 * next(CALLS)),
    ],
)
def test_a_lawbreaker_is_caught_and_named(law, function):
    assert law(laws.Examinee(Part(function), BARS, BARS["time"][100])).startswith("x for SIM0 at 2010-")


@pytest.mark.parametrize("law", [law for law in laws.LAWS if law is not laws.live_equals_batch])
def test_an_honest_part_passes(law):
    assert law(laws.Examinee(Part(returns), BARS, BARS["time"][100])) is None


class EventPeeker:
    """Gives the sum of the values of all the events that it has been told of, whenever they happen."""

    def __init__(self, events=None):
        self.total = pd.Series(place_events(events, learn_calendar(as_panel(BARS))).value).sum()

    def fit(self, bars, *, events, until):
        return EventPeeker(events)

    def predict(self, bars, *, events):
        return bars[["symbol", "time"]].assign(x=self.total)

    def stream(self, history, *, events):
        return SimpleNamespace(update=self.predict, flush=lambda: self.predict(history[:0], events=None))


@pytest.mark.parametrize("scheduled", [False, True])
@pytest.mark.parametrize("law", [laws.no_look_ahead, laws.live_equals_batch])
def test_reading_an_events_value_before_it_happens_is_caught(law, scheduled):
    events = pd.DataFrame({"date": BARS["time"][[50, 195]], "value": 1.0, "scheduled": scheduled})
    assert "is 1.0, not 2.0" in law(laws.Examinee(EventPeeker(), BARS, BARS["time"][100], events))


def test_a_bar_that_loses_its_row_is_named():
    table = Part(returns).predict(BARS)
    assert laws.first_difference(table, table.drop(index=2), 0) == "SIM0 at 2010-01-06 has 0 rows, not 1,"
