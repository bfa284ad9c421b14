import numpy as np
import pandas as pd
import pytest

import foretape as ft

BARS = ft.simulate_market(900, 2)
DAYS = BARS["time"][:900]
ROWS = np.arange(30, 900, 41)
SIZES = np.random.default_rng(0).uniform(0.5, 2, len(ROWS))
# SIM0 responds on the event's bar and SIM1, like a firm that reports after the close, on the next.
BARS.loc[np.concatenate([ROWS, 901 + ROWS]), "volume"] *= 3
EVENTS = pd.DataFrame({"date": DAYS[ROWS].to_numpy(), "event": "report", "value": SIZES})
CUT, LATE = DAYS[700], DAYS[ROWS[-2]]


def forecasts(events, model=ft.Linear, **settings):
    return model(target="volume", horizon=5, **settings).fit(BARS, events=events, until=CUT).predict(BARS)


@pytest.mark.parametrize("model", [ft.Linear, ft.LSTM])
@pytest.mark.parametrize("change", ["dropped", "moved", "revalued"])
def test_an_unscheduled_event_reaches_no_forecast_made_before_it(model, change):
    settings = {"members": 1, "training": ft.Training(steps=10, checks=1)} if model is ft.LSTM else {}
    late = EVENTS["date"] >= LATE
    other = {
        "dropped": EVENTS[~late],
        "moved": EVENTS.assign(date=EVENTS["date"].mask(late, EVENTS["date"] + pd.Timedelta(days=7))),
        "revalued": EVENTS.assign(value=EVENTS["value"].mask(late, -9)),
    }[change]
    first, second = forecasts(EVENTS, model, **settings), forecasts(other, model, **settings)
    known = DAYS[ROWS[-2] + (change == "revalued")]  # a value with a date alone is known after that day
    before = first["origin"] < known
    pd.testing.assert_frame_equal(first[before], second[before], check_exact=True)
    assert not first[first["origin"] == known].equals(second[second["origin"] == known])


def test_a_scheduled_events_date_is_seen_ahead_but_not_its_value():
    events = EVENTS.assign(scheduled=True)
    late = events["date"] >= LATE
    first, revalued, dropped = map(
        forecasts, (events, events.assign(value=events["value"].mask(late, -9)), events[~late])
    )
    before = first["origin"] < LATE
    pd.testing.assert_frame_equal(first[before], revalued[before], check_exact=True)
    ahead = before & (first["time"] == LATE) & (first["symbol"] == "SIM0")
    assert (first["q50"][ahead] > 2 * dropped["q50"][ahead]).all()


def test_an_announced_event_is_seen_from_its_announcement():
    told = forecasts(EVENTS.assign(announced=DAYS[ROWS - 3].to_numpy()))
    medians = told[(told["time"] == LATE) & (told["symbol"] == "SIM0")].set_index("step")["q50"]
    assert medians[[1, 2]].min() > 1.8 * medians[[4, 5]].max()


def test_each_symbol_keeps_its_own_timing():
    table = forecasts(EVENTS.assign(scheduled=True))
    medians = table[table["origin"] == DAYS[ROWS[-2] - 2]].pivot(index="step", columns="symbol", values="q50")
    assert medians.idxmax().to_dict() == {"SIM0": 2, "SIM1": 3}


def test_a_schedule_that_has_run_out_is_mentioned(caplog):
    ft.HAR().fit(BARS, events=EVENTS.assign(scheduled=True)).forecast(BARS)
    assert "no future report dates" in caplog.text


def test_events_under_another_name_are_not_ignored_silently(caplog):
    ft.HAR().fit(BARS, events=EVENTS).forecast(BARS, events=EVENTS.assign(event="reports_2027"))
    assert "nothing about reports_2027 events" in caplog.text


def test_the_lstm_nearly_matches_the_true_rule_of_a_noisy_reprint_market():
    market, origins = ft.simulate_reprints(seed=21), np.arange(3001, 3981)
    bars = market.bars
    table = ft.LSTM(horizon=20, members=1).fit(bars, events=market.events, until=bars["time"][3002]).predict(bars)
    truth = bars["close"].to_numpy()[origins[:, None] + np.arange(1, 21)]
    paths = table["q50"].to_numpy().reshape(-1, 20)[:980], market.expected_path(20)[origins]
    found, best = (np.sqrt(np.mean((path - truth) ** 2)) for path in paths)
    assert found < 1.15 * best
