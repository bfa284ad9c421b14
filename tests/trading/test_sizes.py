"""Positions by the signal's size or rank, and when other symbols' prices are known."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft

EXACT = {"cost_bps": 0, "drift": 0, "fill": "close"}
REVERSAL = "0.5 - cross_rank(roc(price, 1))"


def weights(result):
    return result.positions.pivot(index="time", columns="symbol", values="weight").iloc[1:]


def test_a_position_is_in_proportion_to_the_signal_whatever_its_unit():
    bars = ft.simulate_market(6).assign(s=[4, 2, -1, 8, np.nan, 1])
    for signal in ("s", "s * 1000"):
        found = weights(ft.trade(bars, signal, size="signal", **EXACT))
        assert found.iloc[:, 0].tolist() == pytest.approx([1, 0.5, -0.25, 1, 0])


def test_a_long_only_signal_that_times_by_size_has_an_edge():
    bars = ft.simulate_market(1500, autocorrelation=0.3)
    signal = "0.2 + (roc(price, 1) > 0)"
    assert ft.trade(bars, signal, size="signal", cost_bps=0).timing_sharpe > 1.5
    assert ft.trade(bars, signal, cost_bps=0).timing_sharpe == pytest.approx(0, abs=1e-9)


def test_a_ranked_book_is_market_neutral():
    bars = ft.simulate_market(60, 5)
    bars["s"] = bars["symbol"].map({"SIM0": 10, "SIM1": 11, "SIM2": 12, "SIM3": 500, "SIM4": 500})
    found = weights(ft.trade(bars, "s", size="rank", **EXACT))
    assert np.allclose(found, [-1 / 3, -1 / 6, 0, 1 / 4, 1 / 4])
    assert np.allclose(weights(ft.trade(bars, "s", size="rank", risk=0.1, **EXACT)).sum(axis=1), 0)
    assert not ft.trade(bars, "s * 0", size="rank").positions["units"].any()


def test_a_ranked_book_follows_listings_and_delistings():
    bars = ft.simulate_market(200, 8)
    number = bars.groupby("symbol").cumcount()
    bars = bars[~((bars["symbol"] == "SIM0") & (number < 80)) & ~((bars["symbol"] == "SIM1") & (number > 120))]
    found = weights(ft.trade(bars, "roc(price, 5)", size="rank", **EXACT))
    assert np.allclose(found.sum(axis=1), 0, atol=0.3)
    assert np.allclose(found.iloc[-10:].sum(axis=1), 0)
    assert np.allclose(found.iloc[-10:].abs().sum(axis=1), 1)
    assert found["SIM0"].abs().max() > 0.1


def test_a_ranked_book_needs_five_symbols():
    with pytest.raises(ft.InputError, match="needs 5 symbols on one date, and these bars have 4"):
        ft.trade(ft.simulate_market(100, 4), "close", size="rank")
    with pytest.raises(ft.InputError, match="sign, signal or rank"):
        ft.trade(ft.simulate_market(100), "close", size="big")


def test_a_series_is_a_signal():
    bars = ft.simulate_market(300, 2)
    change = bars.groupby("symbol")["close"].diff()
    expected = ft.trade(bars, "diff(close)").returns
    for signal in (change, change.dropna()[::-1], change.to_numpy()):
        assert ft.trade(bars, signal).returns.equals(expected)
    with pytest.raises(ft.InputError, match="add it to the bars as a column"):
        ft.trade(bars, change.set_axis(bars["time"]))


def test_on_one_exchange_a_statistic_across_symbols_is_on_time(caplog):
    bars = ft.simulate_market(600, 6, autocorrelation=-0.2)
    ready = bars.assign(s=ft.compute(bars, f"s = {REVERSAL}")["s"])
    assert ft.trade(bars, REVERSAL).returns.equals(ft.trade(ready, "s").returns)
    assert "late" not in caplog.text


def two_markets(holidays):
    """The east closes first, so it gets the west's news a day later. Each open copies the close before."""
    rng, days = np.random.default_rng(0), pd.bdate_range("2015-01-01", periods=900)
    news, frames = rng.normal(size=len(days)), []
    for number in range(8):
        is_east = number < 4
        close = pd.Series(100 * np.exp(0.01 * np.cumsum(np.roll(news, is_east) + rng.normal(size=len(days)))))
        frame = pd.DataFrame({"symbol": f"S{number}", "time": days, "open": close.shift(), "close": close})
        frames.append(frame[days.day_of_week != 4] if is_east and holidays else frame)
    return pd.concat(frames, ignore_index=True)


@pytest.mark.parametrize(("holidays", "cause"), [(True, "the calendar of S"), (False, "S0, S1, S2, S3 follow")])
def test_a_market_that_closes_later_gives_nothing_away(holidays, cause, caplog):
    bars = two_markets(holidays)
    assert ft.trade(bars, "cross_mean(roc(price, 1))", cost_bps=0).verdict == "no edge"
    assert "arrive a bar late" in caplog.text
    assert cause in caplog.text
    assert ft.trade(bars, "-roc(price, 1)", size="rank", cost_bps=0).verdict == "no edge"


def test_naming_the_exchange_declares_that_its_symbols_close_together():
    settings = {"calendar": "24/5"}
    assert ft.trade(two_markets(False), "cross_mean(roc(price, 1))", settings=settings).verdict == "edge"
