"""What a forecast starts from on a short history, and what each symbol's own profiles add on a long one."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.audit.laws import LAWS, Examinee, bars_not_clocks
from foretape.stats.profiles import SeasonalProfile
from foretape.stats.smoothing import FilterBank, Smoother


def sales(count, months=1, seed=0, growth=0.01):
    """Bars with a trend and a busy December, and the values without their noise."""
    times = pd.date_range("2000-12-01", periods=count, freq=f"{months}MS")
    truth = 100 * np.exp(growth * months * np.arange(count) + 0.3 * (times.month == 12))
    noise = np.random.default_rng(seed).normal(0, 0.02, count)
    return pd.DataFrame({"symbol": "shop", "time": times, "close": truth * np.exp(noise)}), truth


def sessions(days, symbols=2):
    """Half-hour bars. Each symbol has a busy time of day of its own."""
    rng = np.random.default_rng(0)
    opens = pd.bdate_range("2021-03-01", periods=days) + pd.Timedelta("9h30min")
    times = pd.DatetimeIndex(
        (opens.to_numpy()[:, None] + pd.to_timedelta(30 * np.arange(13), "min").to_numpy()).ravel()
    )
    return pd.concat(
        pd.DataFrame(
            {"symbol": f"S{at}", "time": times, "close": 50 * np.exp(rng.normal(0, 0.002, len(times)).cumsum())}
        ).assign(volume=1e4 * np.exp(rng.normal(0, 0.3, len(times)) + (np.arange(len(times)) % 13 == 3 + 5 * at)))
        for at in range(symbols)
    ).sort_values(["time", "symbol"], ignore_index=True)


@pytest.mark.parametrize(("months", "count"), [(1, 42), (3, 34)])
def test_auto_carries_on_the_trend_and_season_of_a_short_series(months, count):
    horizon = 12 // months
    bars, truth = sales(count + horizon, months)
    medians = ft.Auto(horizon=horizon).fit(bars[:count]).forecast(bars[:count])["q50"]
    assert np.abs(np.log(medians / truth[count:])).max() < 0.07


def test_a_missing_month_shifts_no_season():
    bars, _ = sales(50, growth=0)
    bars = bars.drop(index=[40, 41])
    table = ft.Smoothing(horizon=12).fit(bars).forecast(bars)
    assert table.loc[table["q50"].idxmax(), "time"].month == 12


def test_a_traded_price_gets_no_trend_on_monthly_bars():
    bars, _ = sales(60)
    bars = bars.assign(high=1.05 * bars["close"], low=0.95 * bars["close"])
    assert not ft.Smoothing(horizon=6).fit(bars).schema.patterns


def test_the_smoother_finds_little_trend_in_random_walks():
    values = np.random.default_rng(0).normal(size=(300, 72)).cumsum(1)
    offsets = 72 * np.arange(301)
    ahead = Smoother(FilterBank(), 300, 12).feed(values.ravel(), np.arange(values.size), offsets, offsets[1:] - 13, 12)
    assert np.abs(ahead - values[:, -12:]).mean() < 1.08 * np.abs(values[:, [-13]] - values[:, -12:]).mean()


def test_forty_early_bars_give_a_band_that_covers():
    bars, inside = ft.simulate_market(600), []
    for start in range(0, 550, 50):
        history, truth = bars[start : start + 40], bars["volume"].to_numpy()[start + 40 : start + 50]
        table = ft.Auto(target="volume").fit(history).forecast(history)
        inside.append((table["q10"] < truth) & (truth < table["q90"]))
    assert np.mean(inside) > 0.68


def test_slot_means_are_plain_means_drawn_towards_zero():
    values, slots = np.random.default_rng(0).normal(size=40), np.arange(40) % 4
    means = SeasonalProfile(1, 4, reach=0, memory=100, doubt=2)
    now, later = means.feed(values, slots, np.array([0, 40]), np.array([39]), np.array([[0, 1]]))
    assert now[37] == pytest.approx(values[1:37:4].sum() / (9 + 2))
    assert later[0] == pytest.approx([values[0::4].sum() / 12, values[1::4].sum() / 12])


def test_each_symbol_is_expected_to_be_busy_at_its_own_time_of_the_quarter():
    rng, times = np.random.default_rng(0), pd.bdate_range("2010-01-01", "2014-12-31")
    week = (times - times.to_period("Q").start_time).days.to_numpy() // 7
    bars = pd.concat(
        pd.DataFrame({"symbol": name, "time": times, "close": 10.0}).assign(
            volume=1e5 * np.exp(rng.normal(0, 0.3, len(times)) + 0.7 * (week == busy))
        )
        for name, busy in (("early", 2), ("late", 5))
    )
    table = ft.Linear(target="volume", horizon=30).fit(bars).forecast(bars)
    medians = table.pivot(index="time", columns="symbol", values="q50")
    ratio = medians["early"] / medians["late"]
    assert ratio["2015-01-16":"2015-01-20"].mean() > 1.4
    assert ratio["2015-02-06":"2015-02-10"].mean() < 1 / 1.4


def test_a_week_of_intraday_bars_gives_each_symbol_its_busy_time():
    bars = sessions(6)
    table = ft.Smoothing(target="volume", horizon=13).fit(bars).forecast(bars)
    assert table.loc[table.groupby("symbol")["q50"].idxmax(), "step"].tolist() == [4, 9]


# That law closes up the nights, and so moves the later bars to before the cut-off.
@pytest.mark.parametrize("law", [law for law in LAWS if law is not bars_not_clocks])
@pytest.mark.parametrize("spacing", ["monthly", "intraday"])
def test_patterns_obey_law(spacing, law):
    bars, target = (sales(120)[0], "price") if spacing == "monthly" else (sessions(20), "volume")
    cutoff = bars["time"][int(0.7 * len(bars))]
    power = lambda table, column: int(target == "price" and column.startswith("q"))  # noqa: E731
    model = ft.Linear(target=target, horizon=4)
    examinee = Examinee(model, bars, cutoff, None, tolerance=1e-4, price_power=power, reads_calendar=True)
    assert examinee.fitted.schema.patterns
    assert law(examinee) is None
