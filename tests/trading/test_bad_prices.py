"""Crashes, splits, bad prints and halts: nothing is repaired on suspicion, and nothing fills where nothing traded."""

import re

import numpy as np
import pandas as pd
import pytest

import foretape as ft

PRICES = ["open", "high", "low", "close"]
TREND = "price - sma(price, 20)"


@pytest.fixture
def stock():
    return ft.simulate_market(400).assign(volume=1e6)


@pytest.fixture
def panel():
    return ft.simulate_market(300, 3).assign(volume=1e6)


def scaled(bars, rows, factor):
    bars = bars.copy()
    bars.loc[rows, PRICES] *= factor
    return bars


def held(bars, **options):
    """What one unit of money, bought at the second open, is worth at the end."""
    return ft.trade(bars.assign(s=1), "s", cost_bps=0, **options).equity["strategy"].iloc[-1]


def as_written(bars):
    return pytest.approx(bars["close"].iloc[-1] / bars["open"].iloc[1])


def day(bars, row):
    return f"{bars['time'].iloc[row]:%F}"


@pytest.mark.parametrize("factor", [0.5, 0.1, 0.01, 0.001, 5, 100])
@pytest.mark.parametrize("sign", ["a burst of volume", "volume that stays", "inside the bar"])
def test_a_jump_with_a_sign_of_trading_is_real(stock, factor, sign):
    bars = scaled(stock, slice(200, None), factor)
    if sign == "inside the bar":
        bars.loc[200, "open"] = stock.loc[200, "open"]
        bars.loc[200, ["high", "low"]] = bars.loc[200, PRICES].max(), bars.loc[200, PRICES].min()
    elif sign == "a burst of volume":
        bars.loc[200, "volume"] *= 8
    else:
        bars.loc[200:, "volume"] *= 5 * max(1 / factor, 1)
    assert held(bars) == as_written(bars)
    assert not ft.check(bars).faults["serious"].any()


@pytest.mark.parametrize("factor", [0.5, 0.1, 4, 100])
def test_a_quiet_jump_is_refused_and_both_readings_work(stock, factor):
    bars = scaled(stock, slice(200, None), factor)
    with pytest.raises(ft.InputError, match=f"SIM0 .* on {day(bars, 200)}.*jumps='split'.*jumps='real'"):
        held(bars)
    assert held(bars, jumps="real") == as_written(bars)
    assert held(bars, jumps="split") == as_written(stock)


def test_a_split_with_its_rise_in_volume_is_not_taken_for_a_crash(stock):
    bars = scaled(stock, slice(200, None), 0.1)
    bars.loc[200:, "volume"] *= 10
    with pytest.raises(ft.InputError, match="jumps"):
        held(bars)


def test_every_option_that_the_refusal_advises_works(cli, stock, tmp_path):
    scaled(scaled(stock, slice(100, None), 0.5), slice(300, None), 0.2).to_csv(tmp_path / "bars.csv", index=False)
    command = ["trade", tmp_path / "bars.csv", "--signal", "price > 0", "--cost-bps", "0", "-o", tmp_path / "out.csv"]
    refused = cli(*command)
    assert refused.code
    one = re.search(r"'(SIM0@\S+=real)'", refused.err)[1]
    for readings, factor in ((["split"], 1), (["real"], 0.1), (["split", one], 0.5)):
        assert not cli(*command, *(word for reading in readings for word in ("--jumps", reading))).code
        assert pd.read_csv(tmp_path / "out.csv")["equity"].iloc[-1] / factor == as_written(stock)
    assert f"on {day(stock, 300)}" in cli(*command, "--jumps", one).err


@pytest.mark.parametrize(
    ("jumps", "message"),
    [("crash", "give real, split"), (["real", "split"], "both"), ("SIM0@2001-01-01=real", "no jump")],
)
def test_a_reading_that_fits_nothing_is_refused(stock, jumps, message):
    with pytest.raises(ft.InputError, match=message):
        held(stock, jumps=jumps)


def test_an_earlier_jump_matters_only_if_it_reaches_the_signal(stock):
    bars, start = scaled(stock, slice(100, None), 4), day(stock, 200)
    assert ft.trade(bars, TREND, start=start).sharpe == pytest.approx(ft.trade(stock, TREND, start=start).sharpe)
    with pytest.raises(ft.InputError, match="jumps"):
        ft.trade(bars, "price - sma(price, 190)", start=start)


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_wrong_unit_that_comes_back_needs_no_option(stock, factor):
    bars = scaled(stock, slice(150, 320), factor)
    bars.loc[150, "volume"] *= 4
    assert np.allclose(ft.trade(bars, TREND).returns, ft.trade(stock, TREND).returns)


def test_a_crash_is_not_undone_by_a_later_reverse_split(stock):
    bars = scaled(stock, slice(150, 320), 0.01)
    bars.loc[150, "volume"] *= 50
    with pytest.raises(ft.InputError, match=day(bars, 321)):
        held(bars)
    assert 100 * held(bars, jumps="split") == as_written(stock)


def test_a_crash_near_a_listed_split_of_its_size_is_real(stock):
    bars = scaled(stock, slice(200, None), 0.5).assign(splits=2.0 * (stock.index == 180))
    bars.loc[200, "volume"] *= 8
    assert held(bars) == as_written(bars)


def test_a_survey_describes_bars_that_trade_refuses(stock):
    found = ft.survey(scaled(stock, slice(200, None), 0.5), model=ft.Naive())
    assert found.faults["kind"].tolist() == ["split"]


@pytest.mark.parametrize("zeros", [1, 100])
@pytest.mark.parametrize("opens_as_usual", [False, True])
def test_a_fall_to_zero_is_a_total_loss(stock, zeros, opens_as_usual):
    bars, fall = scaled(stock, slice(400 - zeros, None), 0), 400 - zeros
    if opens_as_usual:
        bars.loc[fall, ["open", "high"]] = stock.loc[fall, "open"]
    long = ft.trade(bars.assign(s=1), "s")
    assert (long.verdict, long.in_points, long.summary()["total_return"]) == ("worse", False, -1)
    short = ft.trade(bars.assign(s=-1), "s", cost_bps=0, drift=np.inf)
    assert short.equity["strategy"].iloc[-1] == pytest.approx(2)


def test_a_worthless_symbol_costs_a_panel_its_share(panel):
    result = ft.trade(scaled(panel, slice(200, 299), 0).assign(s=1), "s", cost_bps=0)
    weights = result.positions.set_index(["time", "symbol"])["weight"]
    assert result.returns[day(panel, 200)] == pytest.approx(-weights[day(panel, 199), "SIM0"], abs=0.03)
    assert np.isfinite(result.figures).all(axis=None) and np.isfinite(result.timing_sharpe)


@pytest.mark.parametrize("row", [150, 299])
@pytest.mark.parametrize(("columns", "value"), [(["close"], -1), (["close"], 0), (["close"], 1e7), (PRICES, -999)])
def test_a_bad_print_is_a_missing_price(panel, row, columns, value):
    bad, blank = panel.copy(), panel.copy()
    bad.loc[row, columns], blank.loc[row, "close"] = value, np.nan
    returns = ft.trade(bad, TREND).returns
    assert returns.equals(ft.trade(blank, TREND).returns)
    assert np.allclose(
        returns[: day(panel, row - 1)], ft.trade(panel, TREND).returns[: day(panel, row - 1)], atol=1e-14
    )


def test_a_long_halt_written_as_zeros_is_no_loss(stock):
    assert held(scaled(stock, slice(100, 199), 0)) == as_written(stock)


def test_a_spread_that_dips_below_zero_once_is_counted_in_points():
    spread = np.tile([3.0, 2, 1, 2], 30)
    spread[62] = -0.5
    assert ft.trade(spread, "close").in_points


@pytest.mark.parametrize("halt", ["no volume", "no volume column", "copied bars", "moving quotes"])
@pytest.mark.parametrize("fill", ["open", "close"])
def test_an_order_waits_until_trading_resumes(stock, halt, fill):
    bars = stock.assign(s=np.where(stock.index < 103, 1, -1))
    bars.loc[100:109, "volume"] = 0
    if halt != "moving quotes":
        bars.loc[100:109, PRICES] = bars.loc[99, PRICES if halt == "copied bars" else ["close"] * 4].to_numpy(float)
    trades = ft.trade(bars.drop(columns="volume") if halt == "no volume column" else bars, "s", fill=fill).trades
    assert trades["entry_time"].tolist() == bars["time"][[1, 110]].tolist()
    assert trades["exit_price"][0] == pytest.approx(bars.loc[110, fill])


def test_a_halted_position_is_not_resized(panel):
    panel.loc[100:109, "volume"] = 0
    units = ft.trade(panel.assign(s=1), "s", drift=0).positions.query("symbol == 'SIM0'").set_index("time")["units"]
    assert units[day(panel, 99) : day(panel, 110)].nunique() == 2


@pytest.mark.parametrize("silent", [slice(None), slice(0, 200)])
def test_a_source_that_reports_no_volume_still_trades(stock, silent):
    bars = stock.copy()
    bars.loc[silent, "volume"] = 0
    assert ft.trade(bars, TREND).returns.equals(ft.trade(stock, TREND).returns)


@pytest.mark.parametrize("ratio", [1.25, 3, 0.1])
@pytest.mark.parametrize("declared_by", ["adj_close", "splits"])
@pytest.mark.parametrize("length", ["1w", "1mo"])
def test_a_split_inside_a_resampled_bar_reaches_no_fill(stock, ratio, declared_by, length):
    declared = {"adj_close": stock["close"], "splits": np.where(stock.index == 202, ratio, 0)}[declared_by]
    raw, right = (
        ft.read(bars, resample=length)
        for bars in (scaled(stock, slice(201), ratio).assign(**{declared_by: declared}), stock)
    )
    assert np.allclose(raw[PRICES].div(raw["close"], axis=0), right[PRICES].div(right["close"], axis=0))
    for bars in (raw, right):
        bars["s"] = (-1) ** bars.index
    assert np.allclose(ft.trade(raw, "s").returns, ft.trade(right, "s").returns)


def test_an_undeclared_split_inside_a_week_is_not_taken_for_a_crash(stock):
    raw, right = (ft.read(bars, resample="1w") for bars in (scaled(stock, slice(201), 4), stock))
    signal = "lag(price, 1) - price"
    with pytest.raises(ft.InputError, match="jumps"):
        ft.trade(raw, signal)
    assert np.allclose(ft.trade(raw, signal, jumps="split").returns, ft.trade(right, signal).returns)
