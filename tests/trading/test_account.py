"""Fills, costs, adjustments, sizes and exports, against figures worked by hand and a slow twin."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.trading import books


def bars(**columns):
    days = pd.bdate_range("2020-01-06", periods=len(next(iter(columns.values()))))
    return pd.DataFrame({"date": days, **{name: np.array(values, float) for name, values in columns.items()}})


def curve(frame, **options):
    return ft.trade(frame, "s", **{"cost_bps": 0} | options).equity["strategy"].tolist()


def with_signal(market, every=7, seed=0):
    sides = np.random.default_rng(seed).integers(-1, 2, len(market) // every + 1)
    return market.assign(s=np.repeat(sides, every)[: len(market)].astype(float))


def test_an_order_fills_at_the_next_open_and_misses_the_gap():
    frame = bars(open=[10, 20, 30, 60], close=[10, 25, 40, 90], s=[1, 1, 0, 0])
    assert curve(frame) == pytest.approx([1, 1.25, 2, 3])


def test_an_order_fills_at_the_next_close_where_there_is_no_open():
    closes, signal = [10, 25, 50, 75], [1, 1, 0, 0]
    assert curve(bars(close=closes, s=signal)) == pytest.approx([1, 1, 2, 3])
    assert curve(bars(open=[10, np.nan, 30, 0], close=closes, s=signal)) == pytest.approx([1, 1, 2, 3])
    assert curve(bars(open=[10, 20, 30, 60], close=closes, s=signal), fill="close") == pytest.approx([1, 1, 2, 3])


def test_costs_are_on_by_default_and_paid_both_ways():
    result = ft.trade(bars(open=[10] * 4, close=[10] * 4, s=[1, 0, 0, 0]), "s")
    assert result.equity["strategy"].tolist() == pytest.approx([1, 1 / 1.0005, *[0.9995 / 1.0005] * 2], rel=1e-12)


def test_only_the_sign_of_a_signal_counts_and_unknown_is_flat():
    prices = {"open": [10, 10, 8, 4], "close": [10, 8, 4, 2]}
    assert curve(bars(**prices, s=[-1e-9, np.nan, 250, 0])) == pytest.approx([1, 1.2, 1.2, 0.6])


def test_a_split_and_a_dividend_are_no_gain_or_loss(market):
    adjusted = with_signal(market[market["symbol"] == "SIM0"])
    factor = np.where(np.arange(len(adjusted)) < 200, 4, 1) * np.where(np.arange(len(adjusted)) < 400, 1.03, 1)
    raw = adjusted.assign(adj_close=adjusted["close"], **{n: adjusted[n] * factor for n in ("open", "close")})
    assert curve(raw, cost_bps=5) == pytest.approx(curve(adjusted, cost_bps=5), rel=1e-12)


def test_a_split_column_is_applied_only_if_the_prices_lack_it():
    rest = {"Stock Splits": [0, 0, 2, 0], "s": [1] * 4}
    raw = bars(open=[100, 100, 52, 56], close=[100, 102, 55, 60], **rest)
    adjusted = bars(open=[50, 50, 52, 56], close=[50, 51, 55, 60], **rest)
    assert curve(raw) == pytest.approx(curve(adjusted)) == [1, 1.02, 1.1, 1.2]


@pytest.mark.parametrize(("rows", "factor"), [(slice(0, 199), 4), (slice(300, 302), 100)])
def test_a_named_split_or_a_wrong_unit_is_no_gain_or_loss(market, rows, factor):
    right = with_signal(market[market["symbol"] == "SIM0"])
    wrong = right.copy()
    wrong.loc[rows, ["open", "high", "low", "close"]] *= factor
    assert curve(wrong, cost_bps=5, jumps="split") == pytest.approx(curve(right, cost_bps=5), rel=1e-12)


def test_an_open_in_another_unit_is_not_filled_at():
    assert curve(bars(open=[10, 0.1, 11], close=[10, 10, 11], s=[1] * 3)) == pytest.approx([1, 1, 1.1])


def test_a_split_column_reaches_the_signal_too():
    frame = bars(close=[100, 102, 55, 60, 62], **{"Stock Splits": [0, 0, 2, 0, 0]})
    assert ft.trade(frame, "price - lag(price, 1)").positions["side"].tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("names", [["dividend"], ["Dividends", "Stock Splits"]])
@pytest.mark.parametrize("in_the_prices", [False, True])
def test_dividends_count_once_whether_or_not_the_prices_have_them(names, in_the_prices):
    whole = with_signal(ft.simulate_market(2000))[["time", "open", "close", "s"]]
    share = 0.01 * (whole.index % 63 == 30)
    left = np.cumprod(1 - share)
    raw = whole.assign(open=whole["open"] * left, close=whole["close"] * left)
    actions = dict(zip(names, [share * raw["close"].shift(), 0.0], strict=False))
    given = (whole if in_the_prices else raw).assign(**actions)
    assert curve(given, cost_bps=5) == pytest.approx(curve(whole, cost_bps=5), rel=1e-10)


def test_a_long_position_gets_a_dividend_and_a_short_one_pays_it():
    prices = {"open": [100, 100, 98, 98], "close": [100, 100, 98, 98], "dividend": [0, 0, 2, 0]}
    assert curve(bars(**prices, s=[1] * 4)) == curve(bars(**prices, s=[-1] * 4)) == pytest.approx([1] * 4)
    assert curve(bars(close=[100, 100, 98, 98], dividend=[2] * 4, s=[1] * 4))[-1] == pytest.approx(0.98)
    with pytest.raises(ft.InputError, match="on 2020-01-08 is more than the price"):
        curve(bars(close=[100, 100, 98, 98], dividend=[0, 0, 200, 0], s=[1] * 4))


def test_a_short_position_pays_for_borrowing_by_the_calendar():
    frame = bars(open=[10] * 8, close=[10] * 8, s=[-1] * 5 + [1] * 3)  # short from a Tuesday to the next
    assert curve(frame, borrow_bps=365.25)[-1] == pytest.approx(1 - 7e-4, rel=1e-12)
    assert ft.trade(frame, "s", cost_bps=0, borrow_bps=365.25).trades["fees"].tolist() == pytest.approx([7e-4, 0])
    assert [ft.trade(frame, "s", cost_bps=cost).summary()["borrow_bps"] for cost in (5, 0)] == [50, 0]


def test_a_cost_in_points_is_for_each_quoted_share():
    frame = bars(open=[100] * 3, close=[100] * 3, adj_close=[25] * 3, s=[1] * 3)
    assert curve(frame, cost_points=1)[-1] == pytest.approx(100 / 101)


def test_a_series_that_goes_negative_is_counted_in_points():
    frame = bars(open=[20, 18, -14, 12], close=[18, -37, 10, 14], s=[1, -1, -1, 0])
    result = ft.trade(frame, "s", cost_bps=0, cost_points=0.5)
    assert result.in_points
    assert result.equity["strategy"].tolist() == [0, -55.5, -57.5, -61.5]
    assert result.summary()["max_drawdown"] == 61.5
    with pytest.raises(ft.InputError, match="vectorbt"):
        result.to_vectorbt()


def test_a_back_adjusted_future_moves_its_open_by_the_same_points():
    frame = bars(open=[50, 51, 54], close=[50, 53, 55], adj_close=[-5, -2, 0], s=[1, 1, 1])
    assert curve(frame) == [0, 2, 4]


def test_a_blank_or_zero_price_acts_as_an_absent_row(market):
    frame = with_signal(market[market["symbol"] == "SIM0"])
    expected = curve(frame.drop(index=[100, 101]), cost_bps=5)
    for stray in (np.nan, 0):
        assert (
            curve(frame.assign(close=frame["close"].mask(frame.index.isin([100, 101]), stray)), cost_bps=5) == expected
        )


def test_a_constant_series_works():
    summary = ft.trade(bars(close=[5] * 80, s=[1] * 80), "s", cost_bps=0).summary()
    assert (summary["sharpe"], summary["verdict"], summary["total_return"]) == (0, "no edge", 0)


def test_a_ruined_account_stays_ruined():
    result = ft.trade(bars(open=[10, 10, 30, 5], close=[10, 10, 30, 1], s=[-1] * 4), "s", cost_bps=0)
    assert result.returns.tolist() == [0, 0, -1, 0]
    assert (result.verdict, result.summary()["max_drawdown"]) == ("worse", 1)


def test_a_short_position_is_traded_back_once_it_drifts():
    prices = [100, 100, 105, 120, 120]
    frame = bars(open=prices, close=prices, s=[-1] * 5)
    assert ft.trade(frame, "s", cost_bps=0).positions["weight"].tolist() == pytest.approx([0, -1, -105 / 95, -1, -1])
    assert ft.trade(frame, "s", cost_bps=0, drift=np.inf).positions["weight"].iloc[-1] == pytest.approx(-1.5)


@pytest.fixture(scope="module")
def ragged():
    """One symbol lists late, one is delisted, and each has holidays of its own."""
    market = with_signal(ft.simulate_market(400, 4))
    number = market.groupby("symbol").cumcount()
    gone = ((market["symbol"] == "SIM0") & (number < 150)) | ((market["symbol"] == "SIM1") & (number > 250))
    return market[~gone & (np.random.default_rng(0).random(len(market)) > 0.03)]


@pytest.mark.parametrize("options", [{}, {"risk": 0.3, "cost_points": 0.05}])
def test_a_cash_ledger_of_the_exported_orders_gives_the_same_equity(ragged, options):
    result = ft.trade(ragged, "s", cost_bps=10, borrow_bps=0, **options)
    orders = result.to_vectorbt()
    held = orders["size"].ffill().fillna(0)
    spent = (held.diff().fillna(0) * orders["price"]).fillna(0)
    cash = 1 - (spent + spent.abs() * orders["fees"]).sum(axis=1).cumsum()
    assert np.allclose(cash + (held * orders["close"]).sum(axis=1), result.equity["strategy"], rtol=1e-10)
    assert orders["init_cash"] == pytest.approx(1 - min(cash.min(), 0))
    assert np.allclose((1 + result.returns).cumprod(), result.equity["strategy"])
    assert result.trades["pnl"].sum() == pytest.approx(result.summary()["total_return"])
    assert len(result.trades) == result.summary()["trades"]


def test_the_compiled_books_equal_the_plain_ones(ragged, monkeypatch):
    curves = []
    for most in (0, np.inf):
        monkeypatch.setattr(books, "MOST_PLAIN_ROWS", most)
        curves.append(curve(ragged, cost_bps=5))
    assert curves[0] == pytest.approx(curves[1], rel=1e-13)


def test_trades_list_entries_and_exits():
    frame = bars(open=[10, 10, 20, 10, 10], close=[10, 15, 20, 10, 12], s=[1, -1, 0, 1, 1])
    trades = ft.trade(frame, "s", cost_bps=0).trades
    assert trades[["direction", "entry_price", "exit_price", "status"]].to_numpy().tolist() == [
        ["long", 10, 20, "closed"],
        ["short", 20, 10, "closed"],
        ["long", 10, 12, "open"],
    ]
    assert trades["return"].tolist() == pytest.approx([1, 0.5, 0.2])
    assert trades["exit_time"].tolist() == frame["date"][2:].tolist()


def test_a_panel_shares_risk_equally_among_listed_symbols(ragged):
    wild = ragged["symbol"] == "SIM3"
    frame = ragged.assign(s=1.0, **{n: ragged[n].mask(wild, ragged[n] ** 4) for n in ("open", "close")})
    positions = ft.trade(frame, "s", drift=0).positions
    risk = positions.groupby("symbol").apply(lambda p: (p["weight"].shift() * p["close"].pct_change()).tail(100).std())
    assert 0.7 < risk["SIM3"] / risk["SIM2"] < 1.4
    invested = positions.groupby("time")["weight"].sum()
    assert invested.max() < 1.1
    assert invested.tail(100).median() == pytest.approx(1, abs=0.01)


def test_a_stale_price_does_not_take_the_whole_panel(market):
    still = market[market["symbol"] == "SIM0"].assign(symbol="STILL", open=5.0, close=5.0)
    positions = ft.trade(pd.concat([market, still]).assign(s=1.0), "s").positions
    assert not positions["units"][positions["symbol"] == "STILL"].any()


def test_sizing_meets_the_target_volatility():
    frame = with_signal(ft.simulate_market(3000)).assign(s=1.0)
    assert ft.trade(frame, "s", risk=0.08).summary()["annual_volatility"] == pytest.approx(0.08, rel=0.1)
    sized = ft.trade(frame.assign(v=0.01), "s", risk=0.1, volatility="v", drift=0, cost_bps=0, fill="close")
    assert sized.positions["weight"].iloc[-1] == pytest.approx(0.1 / (0.01 * np.sqrt(261)))


def test_later_bars_change_no_earlier_equity(ragged):
    whole = ft.trade(ragged, "s", risk=0.1, bars_a_year=252).equity
    early = ft.trade(ragged[ragged["time"] < "2011-01-01"], "s", risk=0.1, bars_a_year=252).equity
    assert np.allclose(early, whole[: len(early)], rtol=1e-12)


@pytest.mark.parametrize("factor", [2.0**30, 2.0**-30])
def test_units_do_not_matter(ragged, factor):
    scaled = ragged.assign(open=ragged["open"] * factor, close=ragged["close"] * factor)
    assert ft.trade(scaled, "s").summary() == ft.trade(ragged, "s").summary()


def test_nothing_is_left_at_the_break_even_cost():
    frame = ft.simulate_market(1000, autocorrelation=0.2)
    even = ft.trade(frame, "close - lag(close, 1)").summary()["break_even_bps"]
    assert even > 2
    assert abs(ft.trade(frame, "close - lag(close, 1)", cost_bps=even).sharpe) < 0.01


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (pd.bdate_range("2020-01-01", periods=300), 261),
        (pd.bdate_range("2020-01-01", periods=300).delete(slice(10, None, 29)), 252),
        (pd.date_range("2020-01-01", periods=300), 365),
        (pd.date_range("2020-01-01", periods=300, freq="W"), 52),
        (pd.date_range("2000-01-01", periods=300, freq="MS"), 12),
        (pd.date_range("2020-01-06 09:30", periods=390, freq="min"), 252 * 390),
        (pd.date_range("2020-01-05", periods=6 * 24, freq="h"), 313 * 24),
    ],
)
def test_the_bars_in_a_year_are_counted(times, expected):
    assert ft.trade(pd.DataFrame({"date": times, "close": 5.0}), "close").bars_a_year == expected
