"""Sample paths, and what is read off them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foretape as ft
from foretape.audit.laws import LAWS
from foretape.forecast.aggregates import Aggregate
from tests.laws import test_models

BARS = ft.simulate_market(600, 4)
DAYS = pd.bdate_range("2015-01-05", periods=1500)


def walks(returns, days=DAYS):
    """Bars from log returns shaped (bar, symbol)."""
    prices = pd.DataFrame(100 * np.exp(returns.cumsum(0)), days[: len(returns)]).add_prefix("S")
    return prices.rename_axis("time").melt(var_name="symbol", value_name="close", ignore_index=False).reset_index()


def correlated(bars, symbols, correlation, seed=0):
    draws = np.random.default_rng(seed).standard_normal((bars, symbols + 1))
    return 0.01 * (np.sqrt(correlation) * draws[:, :1] + np.sqrt(1 - correlation) * draws[:, 1:])


def returns_of(fitted, bars, n=4000):
    """Log returns along the paths, shaped (symbol, path, step)."""
    last = ft.read(bars).groupby("symbol", sort=False)["close"].last().to_numpy()
    return np.diff(np.log(fitted.simulate(bars, n).values() / last[:, None, None]), prepend=0)


@cache
def fitted():
    return ft.HAR(target=["price", "volume", "return"], horizon=5).fit(BARS)


@cache
def normal_walk():
    bars = walks(correlated(1500, 6, 0))
    return bars, ft.HAR().fit(bars)


def forecast_sizes(fitted, bars):
    """The standard deviation of one bar's return that each symbol's 90% band implies, over all the steps."""
    table = asked(fitted, quantiles=(0.05, 0.95), target="return").forecast(bars)
    sizes = np.log((1 + table["q95"]) / (1 + table["q5"])) / (2 * stats.norm.ppf(0.95) * np.sqrt(table["step"]))
    return sizes.groupby(table["symbol"]).mean().to_numpy()


def asked(model, **settings):
    return replace(model, model=replace(model.model, **settings))


def test_paths_have_the_forecasts_quantiles():
    paths, table = fitted().paths(BARS, 2000), fitted().forecast(BARS)
    assert list(paths) == ["symbol", "target", "origin", "path", "step", "time", "value"]
    assert len(paths) == len(table) * 2000
    joined = paths.merge(table, on=["symbol", "target", "origin", "step", "time"])
    for level in (10, 50, 90):
        below = (joined["value"] < joined[f"q{level}"]).groupby([joined[key] for key in ("symbol", "target", "step")])
        assert np.allclose(below.mean(), level / 100, atol=0.002)


def test_paths_are_seeded_and_names_do_not_matter():
    paths = fitted().simulate(BARS, 7)
    renamed = BARS.assign(symbol=BARS["symbol"].map(dict(zip(paths.symbols, "DCBA", strict=True))))
    again = fitted().simulate(renamed.sort_values(["symbol", "time"]), 7)
    assert again.symbols == tuple("ABCD")
    assert np.allclose(again.values()[::-1], paths.values(), rtol=1e-5)
    assert not np.allclose(fitted().simulate(BARS, 7, seed=1).values(), paths.values(), rtol=1e-3)
    table = paths.table()
    assert np.allclose(table["value"][table["target"] == "volume"], paths.values("volume").ravel())


def test_volatility_clusters_and_rises_after_falls():
    bars = ft.simulate_market(1500, 1)
    returns = returns_of(ft.HAR().fit(bars), bars, 20_000)[0]
    earlier, later = returns[:, :5], returns[:, 5:].std(1)
    assert stats.spearmanr(earlier.std(1), later).statistic > 0.1
    total = earlier.sum(1)
    assert later[total < np.quantile(total, 0.1)].mean() > 1.08 * later[total > np.quantile(total, 0.9)].mean()


def test_volume_goes_with_the_size_of_the_move():
    paths = fitted().simulate(BARS, 4000)
    sizes, volumes = np.abs(paths.values("return")[0, :, 0]), paths.values("volume")[0, :, 0]
    own = BARS[BARS["symbol"] == paths.symbols[0]]
    seen = stats.spearmanr(np.log(own["close"]).diff().abs()[1:], np.log(own["volume"]).diff()[1:]).statistic
    assert seen > 0.15
    assert stats.spearmanr(sizes, volumes).statistic > seen / 2


def test_correlation_follows_the_market():
    returns = np.vstack([correlated(700, 5, 0), correlated(150, 5, 0.9, seed=1)])
    model, found = ft.HAR(horizon=2).fit(walks(returns[:700])), []
    for bars in (walks(returns[:end]) for end in (700, 800, 825, 850)):
        found.append(np.corrcoef(returns_of(model, bars)[..., 0])[np.triu_indices(5, 1)].mean())
    assert abs(found[0]) < 0.08
    assert np.mean(found[1:]) > 0.55  # over several dates, as the market's latest moves shift it too


def test_more_symbols_than_bars_with_listings_and_gaps():
    bars = walks(correlated(90, 200, 0.4))
    is_late = (bars["symbol"].str[1:].astype(int) < 50) & (bars["time"] < DAYS[45])
    is_gap = (np.random.default_rng(0).random(len(bars)) < 0.03) & (bars["time"] < DAYS[89])
    bars = bars[~is_late & ~is_gap]
    returns = returns_of(ft.HAR(horizon=2).fit(bars), bars)[..., 0]
    is_young = (bars.groupby("symbol", sort=False).size() < 50).reindex(ft.read(bars)["symbol"].unique()).to_numpy()
    assert np.corrcoef(returns)[np.ix_(is_young, ~is_young)].mean() == pytest.approx(0.4, abs=0.12)


def test_a_scheduled_event_falls_on_its_own_step():
    returns, days = correlated(1500, 4, 0), np.arange(24, 1540, 20)
    returns[days[days < 1500]] *= 5
    events = pd.DataFrame({"date": pd.bdate_range(DAYS[0], periods=1540)[days], "event": "report", "scheduled": True})
    bars = walks(returns)
    sizes = returns_of(ft.HAR().fit(bars, events=events), bars)[0].std(0)
    assert sizes[4] > 2.5 * np.delete(sizes, 4).max()


@pytest.mark.parametrize("kind", ["sum", "min", "max", "volatility"])
def test_aggregates_of_a_normal_walk_follow_its_law(kind):
    bars, model = normal_walk()
    table = asked(model, aggregate=kind, quantiles=(0.1, 0.5, 0.9)).forecast(bars).query("step == 10")
    last = bars.groupby("symbol")["close"].last().to_numpy()[:, None]
    size = forecast_sizes(model, bars).mean()  # the forecaster's own error in it is not that of the paths
    assert size == pytest.approx(0.01, rel=0.12)
    steps = size * np.random.default_rng(0).standard_normal((10, 50_000))
    truth = np.sqrt((steps**2).mean(0)) if kind == "volatility" else getattr(np.exp(steps.cumsum(0)), kind)(0)
    law = np.quantile(truth, [0.1, 0.5, 0.9])
    found = (table[["q10", "q50", "q90"]].to_numpy() / (1 if kind == "volatility" else last)).mean(0)
    assert found[1] == pytest.approx(law[1], abs=0.15 * (law[2] - law[0]))
    assert 0.9 < (found[2] - found[0]) / (law[2] - law[0]) < 1.25  # a forecast must allow for not knowing the law


def test_chances_and_the_mean_agree_with_the_paths():
    model = asked(fitted(), touch=("-3%", "+3%"), mean=True)
    table, paths = model.forecast(BARS).query("step == 5"), model.simulate(BARS, 20_000)
    rows = table[table["target"] == "return"]
    assert np.allclose(rows["touch_-3%"], (paths.values("return").min(2) <= -0.03).mean(1), atol=0.03)
    assert np.allclose(rows["touch_+3%"], (paths.values("return").max(2) >= 0.03).mean(1), atol=0.03)
    volumes = table[table["target"] == "volume"]
    assert np.allclose(volumes["mean"], paths.values("volume")[..., -1].mean(1), rtol=0.02)
    assert (volumes["mean"] > volumes["q50"]).all()


def test_a_level_is_reached_from_the_side_of_the_last_price():
    bars, model = normal_walk()
    bars = bars[bars["symbol"] == "S0"]
    last = bars["close"].iloc[-1]
    table = asked(model, touch=(float(last * 0.98), "-2%", float(last * 1.02), "+2%")).forecast(bars)
    below, fall, above, rise = table.iloc[:, -4:].to_numpy().T
    assert np.allclose([below, above], [fall, rise], atol=1e-4)
    assert (np.diff(below) > 0).all()


def test_the_target_volatility_is_annualised():
    bars, _ = normal_walk()
    table = ft.HAR(target="volatility", horizon=21).fit(bars).forecast(bars)
    assert table.query("step == 21")["q50"].mean() == pytest.approx(0.01 * np.sqrt(252), rel=0.08)


def test_a_column_named_volatility_is_still_a_target():
    bars = BARS.assign(volatility=BARS["volume"])
    assert ft.HAR(target="volatility").fit(bars).forecast(bars)["q50"].min() > 1000


@pytest.mark.parametrize(("target", "kind"), [("volume", "sum"), ("return", "min"), ("price", "volatility")])
def test_an_aggregate_is_backtested_against_its_own_outcome(target, kind):
    result = ft.backtest(ft.HAR(target=target, aggregate=kind, horizon=5), BARS, start=BARS["time"][450])
    own = BARS[BARS["symbol"] == BARS["symbol"][0]]
    close = own["close"].to_numpy()[450:456]
    wanted = {
        "sum": own["volume"][451:456].sum(),
        "min": close[1:].min() / close[0] - 1,
        "volatility": np.sqrt(np.mean(np.diff(np.log(close)) ** 2)),
    }
    table = result.forecasts
    assert table["truth"][4] == pytest.approx(wanted[kind])
    table = table.dropna(subset="truth")
    inside = table["truth"].between(table["q10"], table["q90"]).mean()
    assert result.scores["coverage"][0] == pytest.approx(inside, abs=0.002)
    assert 0.72 < inside < 0.88
    assert not result.verdicts[target].on_direction


def test_a_gap_leaves_the_later_aggregates_unknown():
    values = np.array([3.0, 1, np.nan, 2]).reshape(1, 4, 1)
    found = Aggregate("min", "price").of(values, values[:, :1])
    assert np.array_equal(found.ravel(), [3, 1, np.nan, np.nan], equal_nan=True)


def test_a_horizon_to_the_close_gives_each_bars_share():
    times = (
        DAYS[:80].to_numpy()[:, None] + pd.timedelta_range("09:30:00", periods=13, freq="30min").to_numpy()
    ).ravel()
    rng, usual = np.random.default_rng(0), np.tile([3, *[1] * 11, 4], 80)
    close = 100 * np.exp(rng.normal(0, 0.002, len(times)).cumsum())
    bars = pd.DataFrame({"time": times, "close": close, "volume": 1e5 * usual * rng.lognormal(0, 0.2, len(times))})
    model = ft.HAR(target="volume").to_close(bars).fit(bars[:-26])
    assert len(model.forecast(bars)) == 13
    table = model.forecast(bars[:-4])
    assert table["time"].tolist() == list(times[-4:])
    assert table["share"].sum() == pytest.approx(1)
    assert np.allclose(table["share"], np.array([1, 1, 1, 4]) / 7, atol=0.04)
    assert len(model.paths(bars[:-4], 10)) == 40
    with pytest.raises(ft.InputError, match="intraday"):
        ft.HAR().to_close(BARS)


@pytest.mark.parametrize("law", LAWS)
def test_what_is_read_off_paths_obeys_law(law):
    assert law(summarising()) is None


@cache
def summarising():
    model = ft.HAR(target=("volume", "return", "volatility"), horizon=3, aggregate="max", touch="+2%", mean=True)
    return replace(test_models.subject(ft.HAR), part=model)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"aggregate": "total"}, "Choose from: sum"),
        ({"aggregate": "sum", "target": "return"}, "a total already"),
        ({"touch": "5%"}, "with its sign"),
        ({"touch": "low"}, "give a level"),
    ],
)
def test_bad_requests(settings, message):
    with pytest.raises(ft.InputError, match=message):
        ft.HAR(**settings)


def test_too_many_paths_are_refused():
    with pytest.raises(ft.InputError, match="number of paths"):
        fitted().paths(BARS, 10**9)
    with pytest.raises(ft.InputError, match="blocks"):
        fitted().paths(BARS, 4_000_000)
