import numpy as np
import pandas as pd
import pytest

import foretape as ft

CARDS, DAYS = 200, pd.date_range("2024-01-01", periods=96)
NAMES = [f"card{number}" for number in range(CARDS)]
FALL, JUMP = [0, *[np.log(0.98)] * 15], [-0.3]


def market(seed, dates, response, sector=0.0):
    """Stale prices with a market move. The first 40 cards have an event, and share a `sector` move of this size."""
    rng = np.random.default_rng(seed)
    moves = 0.02 * rng.standard_t(3, (CARDS, 96)) * (rng.random((CARDS, 96)) < 0.3) + rng.normal(0, 0.003, 96)
    moves[:40] += sector * rng.standard_normal(96)
    starts = np.resize(rng.choice(np.arange(5, 78), dates, replace=False), 40)
    for card, start in enumerate(starts):
        moves[card, start : start + len(response)] += response
    close = 5 * np.exp(moves.cumsum(1)).ravel()
    bars = pd.DataFrame({"symbol": np.repeat(NAMES, 96), "time": np.tile(DAYS, CARDS), "close": close})
    return bars, pd.DataFrame({"symbol": NAMES[:40], "date": DAYS[starts], "event": "reprint"})


def supposed(fitted, bars, day):
    both = ft.what_if(fitted, bars, f"reprint@{day.date()}").query("step == 15")
    return (both["with_q50"] / both["q50"] - 1).median()


@pytest.mark.parametrize("dates", [40, 3, 1])
def test_a_slow_fall_is_forecast_from_a_short_wide_panel(dates, caplog):
    bars, events = market(0, dates, FALL)
    fitted = ft.HAR(horizon=15).fit(bars, events=events)
    assert supposed(fitted, bars, DAYS[-1]) == pytest.approx(-0.26, abs=0.03)
    assert "schedule" not in caplog.text


def test_a_jump_on_two_dates_is_forecast_and_saved(tmp_path):
    bars, events = market(1, 2, JUMP)
    ft.HAR(horizon=15).fit(bars, events=events).save(tmp_path / "cards.foretape")
    fitted = ft.load(tmp_path / "cards.foretape")
    assert supposed(fitted, bars, DAYS[-1] + pd.Timedelta(days=3)) == pytest.approx(-0.26, abs=0.03)
    assert supposed(fitted, bars, DAYS[-1]) == pytest.approx(0, abs=0.02)  # the last close holds it already


def test_naive_ignores_the_fall():
    bars, events = market(0, 40, FALL)
    assert supposed(ft.Naive(horizon=15).fit(bars, events=events), bars, DAYS[-1]) == pytest.approx(0, abs=1e-6)


def test_two_kinds_on_the_same_dates_count_once():
    bars, events = market(0, 40, FALL)
    fitted = ft.Naive().fit(bars, events=pd.concat([events, events.assign(event="ban")]))
    assert sum(kind.moves.sum() for kind in fitted.schema.kinds) == pytest.approx(sum(FALL), abs=0.04)


@pytest.mark.parametrize("dates", [40, 3, 1])
def test_a_sectors_own_moves_are_no_effect(dates):
    for seed in range(5):
        bars, events = market(seed, dates, [0], sector=0.02)
        assert not ft.Naive().fit(bars, events=events).schema.kinds[0].moves.size


def test_a_drift_of_the_events_symbols_is_no_effect():
    bars, events = market(0, 40, [0])
    bars["close"] *= np.exp(0.01 * np.tile(np.arange(96), CARDS) * bars["symbol"].isin(events["symbol"]))
    assert not ft.Naive().fit(bars, events=events).schema.kinds[0].moves.size


@pytest.mark.parametrize("dates", [40, 3])
def test_the_study_of_a_short_wide_panel_gives_the_whole_fall(dates):
    study = ft.event_response(*market(0, dates, FALL))
    assert study.peaks["response"].item() == pytest.approx(-0.26, abs=0.02)


@pytest.mark.parametrize("dates", [40, 3])
def test_the_studys_intervals_allow_for_a_sectors_moves(dates):
    table = pd.concat(ft.event_response(*market(seed, dates, [0], sector=0.01)).table for seed in range(30))
    assert ((table["low"] <= 0) & (table["high"] >= 0)).mean() > 0.85  # 30 draws leave five points of noise


@pytest.mark.parametrize("after", [10, 40, 200])
def test_the_study_keeps_its_events_at_any_window_length(after):
    bars = ft.simulate_market(3000, seed=0)
    bars.loc[1000::30, "volume"] *= 3
    events = pd.DataFrame({"date": bars["time"][1000::30]})
    row = ft.event_response(bars, events, target="volume", after=after).table.query("offset == 0").iloc[0]
    assert (row["count"], row["response"]) == (len(events), pytest.approx(2, abs=0.35))


def test_a_model_of_the_wrong_sort_is_refused():
    bars, events = market(0, 3, FALL)
    with pytest.raises(ft.InputError, match="fitted"):
        ft.what_if(ft.HAR(), bars, "reprint@2024-04-05")
    with pytest.raises(ft.InputError, match="'har'"):
        ft.event_response(bars, events, model="har")
