import io

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import foretape as ft
from foretape.io.reading import as_panel

BARS = ft.simulate_market(1200, 8, seed=3)


def random_events(seed, count=120):
    rows = np.random.default_rng(seed).choice(len(BARS), count, replace=False)
    return pd.DataFrame({"date": BARS["time"][rows], "symbol": BARS["symbol"][rows], "event": "news"})


def planted(events):
    """Volume doubles on the event's bar and the price jumps 5% for good, on top of a drift and of market-wide days."""
    hit = pd.Series(BARS.index.isin(events.index))
    market = np.tile(np.random.default_rng(0).normal(0.002, 0.03, 1200).cumsum(), 8)
    close = BARS["close"] * np.exp(market) * 1.05 ** hit.groupby(BARS["symbol"]).cumsum()
    return BARS[["symbol", "time"]].assign(close=close, volume=BARS["volume"] * (1 + hit))


def test_a_planted_response_is_measured_and_learned():
    events = random_events(0)
    model = ft.Linear()
    result = ft.event_response(planted(events), events, target=["price", "volume"], before=2, after=4, model=model)
    table = result.table.set_index(["target", "offset"])
    np.testing.assert_allclose(table["response"]["price"], [0, 0, *[0.05] * 5], atol=0.01)
    np.testing.assert_allclose(table["response"]["volume"], [0, 0, 1, 0, 0, 0, 0], atol=0.15)
    assert table["learned"]["volume"][0] == pytest.approx(1, abs=0.3)
    assert table["learned"]["price"][2] == pytest.approx(0.05, abs=0.02)
    assert table["count"]["price"][0] == 120
    assert "at offset +0" in result.sentences[1]


@pytest.mark.parametrize(("count", "columns"), [(120, ["date", "symbol"]), (25, ["date"]), (150, ["date"])])
def test_intervals_of_random_dates_are_as_wide_as_their_responses_scatter(count, columns):
    panel, dates = as_panel(BARS), (random_events(seed, count)[columns] for seed in range(40))
    table = pd.concat(ft.event_response(panel, each, target=["price", "volume"], after=10).table for each in dates)
    sizes = table["response"] / (table["high"] - table["low"]) * 2 * 1.96
    assert sizes.groupby(table["target"]).std().between(0.8, 1.15).all()


def test_far_apart_events_get_students_interval():
    rng, rows = np.random.default_rng(0), np.arange(50, 1200, 100)
    volume = np.ones(1200)
    volume[rows] = np.exp(sizes := rng.normal(1, 0.3, len(rows)))
    bars = BARS[:1200].assign(volume=volume)
    found = ft.event_response(bars, pd.DataFrame({"date": bars["time"][rows]}), target="volume", before=0, after=0)
    expected = np.expm1(ttest_1samp(sizes, 0).confidence_interval())
    np.testing.assert_allclose(found.table[["low", "high"]].iloc[0], expected)


def test_events_that_share_a_date_are_not_counted_as_independent():
    one = BARS[BARS["symbol"] == "SIM0"]
    copies = pd.concat(one.assign(symbol=f"COPY{number}") for number in range(9))
    events = pd.DataFrame({"date": one["time"][30::40]})
    alone, together = (ft.event_response(bars, events).table for bars in (one, copies))
    assert (together["count"] == 9 * alone["count"]).all()
    np.testing.assert_allclose(together["high"] - together["low"], alone["high"] - alone["low"], rtol=1e-6)


def test_a_late_response_of_all_symbols_is_kept_when_events_are_frequent():
    day = np.tile(np.arange(1200), 8)
    bars = BARS.assign(volume=BARS["volume"] * (1 + (day % 21 == 3)))
    table = ft.event_response(bars, pd.DataFrame({"date": BARS["time"][:1200:21]}), target="volume").table
    assert table.set_index("offset")["response"][3] == pytest.approx(1, abs=0.15)


def test_an_after_close_report_moves_the_next_bar():
    events = random_events(1)
    dated_early = events.assign(date=BARS["time"][events.index - 1].to_numpy())

    def peak(given):
        table = ft.event_response(planted(events), given, target="volume").table
        return table["offset"][table["response"].idxmax()]

    assert (peak(dated_early), peak(dated_early.assign(timing="amc"))) == (1, 0)


@pytest.mark.parametrize("after", [20, 60, 220])
def test_a_reprint_lowers_the_price_however_long_the_window(after):
    market = ft.simulate_reprints()
    response = ft.event_response(market.bars, market.events, after=after).table.set_index("offset")["response"]
    assert -0.3 < response[20] < -0.12


def test_the_timing_option_times_events_that_have_dates_alone(cli, market, market_file, tmp_path):
    market["time"][20:600:30].rename("date").to_csv(tmp_path / "dated.csv", index=False)
    market["time"][21:600:30].rename("date").to_csv(tmp_path / "later.csv", index=False)
    study = ["events", market_file, "--model", "none", "--events"]
    timed, later = cli(*study, tmp_path / "dated.csv", "--timing", "amc"), cli(*study, tmp_path / "later.csv")
    assert timed.out.replace("dated", "later") == later.out != ""
    cli(*study, tmp_path / "dated.csv", "--timing", "teatime").refused("teatime")


def test_few_events_get_no_interval(cli, market_file, tmp_path):
    (tmp_path / "cuts.csv").write_text("date\n2010-06-01\n2011-03-01\n2011-09-01\n")
    table = pd.read_csv(
        io.StringIO(cli("events", market_file, "--events", tmp_path / "cuts.csv", "--model", "none").out)
    )
    assert table["low"].isna().all()
    assert set(table["note"]) == {"too few events"}
    assert list(table["offset"]) == list(range(-5, 21))
    cli("events", market_file).refused("--events")


def test_what_if_shows_a_reprints_fall_beside_the_rise_without_it():
    market = ft.simulate_reprints(6000, seed=2)
    end = np.flatnonzero(market.age == 280)[-1]
    bars = market.bars[: end + 1]
    fitted = ft.Linear(horizon=20).fit(bars, events=market.events)
    table = ft.what_if(fitted, bars, f"reprint@{bars['time'][end] + pd.Timedelta(days=5):%Y-%m-%d}")
    assert (table["effect"][:3] == 0).all()
    assert table["effect"].iloc[-1] == pytest.approx(15 * -0.012, abs=0.05)
    assert table["with_q50"].iloc[-1] < bars["close"][end] < table["q50"].iloc[-1]
    for text, words in [
        ("reprint@2099-01-01", "horizon"),
        ("reprnt@2020-01-01", "reprint"),
        ("reprint", "EVENT@DATE"),
    ]:
        with pytest.raises(ft.InputError, match=words):
            ft.what_if(fitted, bars, text)


def test_option_expiries_move_back_from_a_holiday():
    dates = ft.option_expiries(ft.demo_bars())["date"].astype(str)
    assert list(dates[dates.str.startswith("2008")]) == ["2008-03-20", "2008-06-20", "2008-09-19", "2008-12-19"]
