"""Longer bars follow the session, in batch and live; and so does the session's average price."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.io.reading import as_panel
from foretape.live.bars import Bar
from foretape.live.resampling import LiveResampler

DAYS = pd.bdate_range("2024-02-26", "2024-03-22")  # New York's clocks change on 10 March


def sessions(opens, length, freq, zone, shown=None, symbol="A"):
    """Bars whose `turn` is the number of their session."""
    parts = [pd.date_range(day + pd.Timedelta(opens), periods=length, freq=freq) for day in DAYS]
    time = parts[0].append(parts[1:]).tz_localize(zone)
    time = time.tz_localize(None) if shown == "none" else time.tz_convert(shown or zone)
    close = 100 + np.random.default_rng(0).standard_normal(len(time)).cumsum() / 10
    prices = dict.fromkeys(("open", "high", "low", "close"), close)
    return pd.DataFrame(
        {"symbol": symbol, "time": time, **prices, "volume": 1.0, "turn": np.arange(len(time)) // length}
    )


@pytest.mark.parametrize("shown", [None, "none", "UTC", "America/Chicago", "Europe/Berlin"])
@pytest.mark.parametrize(("opens", "hours"), [("-7h", 24), ("-6h", 23)])
def test_a_futures_day_starts_the_evening_before(opens, hours, shown):
    days = ft.read(sessions(opens, hours, "h", "America/New_York", shown), resample="1d")
    assert days["time"][:19].tolist() == DAYS[:19].tolist() and set(days["volume"]) == {hours}


@pytest.mark.parametrize(
    ("opens", "zone", "shown", "length", "volumes"),
    [
        ("09:15:00", "Asia/Kolkata", None, "30min", [6] * 12 + [3]),
        ("09:15:00", "Asia/Kolkata", "UTC", "1h", [12] * 6 + [3]),
        ("09:30:00", "America/New_York", "none", "1h", [12] * 6 + [3]),
        ("09:30:00", "America/New_York", "UTC", "4h", [48, 27]),
    ],
)
def test_short_periods_count_from_the_open(opens, zone, shown, length, volumes):
    bars = sessions(opens, 75, "5min", zone, shown)
    for days in (1, len(DAYS))[shown == "UTC" :]:
        longer = ft.read(bars[: 75 * days], resample=length)
        expected = (volumes * days)[:-1]  # the last may be left out as unfinished
        assert longer["volume"][: len(expected)].tolist() == expected and longer["time"][0] == bars["time"][0]


def test_a_market_that_never_closes_follows_the_clock():
    bars = pd.DataFrame({"time": pd.date_range("2024-03-03 18:15", periods=2000, freq="15min"), "close": 1.0})
    assert set(ft.read(bars, resample="1h")["time"].dt.minute) == {0}
    assert ft.read(bars.assign(volume=1.0), resample="1d")["volume"][:2].tolist() == [23, 96]


@pytest.mark.parametrize("length", ["4h", "1d", "1w"])
def test_a_feed_of_futures_and_coins_gives_the_batch_s_bars(length):
    futures = sessions("-6h", 23, "h", "America/New_York", "UTC")
    coins = pd.DataFrame({"symbol": "B", "time": pd.date_range(*futures["time"].iloc[[0, -1]], freq="h")})
    bars = pd.concat([futures, coins]).fillna(1.0).sort_values("time", kind="stable")
    live = LiveResampler(as_panel(bars[:400]), length)
    rows = zip(
        bars["symbol"][400:], bars["time"][400:].dt.as_unit("us").array.asi8, bars.iloc[400:, 2:].values, strict=True
    )
    given = [bar for symbol, time, values in rows for bar in live.update([Bar(symbol, int(time), tuple(values))])]
    batch = as_panel(ft.read(bars, resample=length))
    symbols, values = np.array(batch.symbols)[batch.symbol_index], np.column_stack(list(batch.columns.values()))
    expected = set(map(Bar, symbols.tolist(), batch.time.tolist(), map(tuple, values.tolist()), strict=True))
    assert set(given) <= expected and len(live.history) + len(given) >= len(batch) - 2


def test_only_true_amounts_are_summed():
    summed = ["dividends", "quote_volume", "taker_buy_base_asset_volume", "number_of_trades", "turnover", "tickvol"]
    kept = ["implied_vol", "dividend_yield", "discount_rate", "average_volume", "turnover_rate", "split_adjusted"]
    bars = ft.simulate_market(5).assign(
        **dict.fromkeys(summed + kept, 2.0), volume=[0, 0, 0, 1, 3.0], vwap=[0, 0, 0, 8, 4]
    )
    week = ft.read(bars, resample="1w").iloc[0]
    assert (set(week[summed]), set(week[kept]), week["vwap"]) == ({10}, {2}, 5)


@pytest.mark.parametrize(("opens", "hours", "shown"), [("10h", 6, None), ("-6h", 23, "none"), ("-7h", 24, "UTC")])
def test_the_session_s_average_starts_again(opens, hours, shown):
    bars = sessions(opens, hours, "h", "America/New_York", shown)
    bars["volume"] = np.random.default_rng(1).uniform(1, 9, len(bars))
    totals = bars.assign(worth=bars["close"] * bars["volume"]).groupby("turn")[["worth", "volume"]].cumsum()
    found = ft.compute(bars, "x = session_vwap()")["x"]
    settled = 5 * hours * (shown == "UTC")  # a first bar at 22:00 may be any market's, until a weekend shows it
    np.testing.assert_allclose(found[settled:], (totals["worth"] / totals["volume"])[settled:])
