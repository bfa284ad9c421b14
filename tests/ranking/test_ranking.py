"""A ranking's figures beside slow, obvious twins, and its verdicts."""

import json

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from tests.trading.test_sizes import two_markets


def later(bars, column, steps):
    return bars.groupby("symbol")[column].shift(-steps)


def spearman(table, x, y):
    pairs = table.dropna(subset=[x, y]).groupby("time")
    return pairs.apply(lambda rows: rows[x].corr(rows[y], method="spearman") if len(rows) >= 5 else np.nan).dropna()


@pytest.fixture(scope="module")
def universe():
    bars = ft.simulate_market(300, 12)
    rng = np.random.default_rng(0)
    ahead = later(bars, "close", 5) / later(bars, "open", 1) - 1
    return bars.assign(noise=rng.normal(size=len(bars)), told=ahead.fillna(0) + 0.15 * rng.normal(size=len(bars)))


@pytest.mark.filterwarnings("ignore:An input array is constant")
def test_the_coefficients_are_spearmans_with_ties_gaps_and_listings(universe):
    bars = universe[(universe["symbol"] != "SIM3") | (universe["time"] > "2010-06-01")]
    bars = bars.assign(s=bars["noise"].round().where(bars["told"] > -0.03))
    table = bars.assign(a=later(bars, "close", 3) / bars["close"], b=later(bars, "open", 4) / later(bars, "open", 1))
    found = ft.rank(bars, "s", horizon=3)
    for column, returns in (("ic", "a"), ("open_ic", "b")):
        assert found.by_date[column].dropna().tolist() == pytest.approx(spearman(table, "s", returns).tolist())
    assert found.ic == pytest.approx(spearman(table, "s", "a").mean())
    assert found.by_year["ic"].iloc[0] == pytest.approx(spearman(table, "s", "a")["2010"].mean())
    assert found.decay.set_index("horizon")["ic"][10] == pytest.approx(ft.rank(bars, "s", horizon=10).ic)


def test_groups_turnover_and_spread_by_hand(universe):
    table = universe.assign(
        gain=later(universe, "close", 5) / universe["close"],
        traded=later(universe, "open", 6) / later(universe, "open", 1),
        group=universe.groupby("time")["told"].transform(pd.qcut, 3, labels=False),
    )
    table["gain"] -= table.groupby("time")["gain"].transform("mean")
    means = table.groupby(["time", "group"])[["gain", "traded"]].mean().unstack()
    found = ft.rank(universe, "told", groups=3, cost_bps=10)
    assert found.groups["return"].tolist() == pytest.approx(means["gain"].mean().tolist())
    members = table.pivot(index="time", columns="symbol", values="group")
    new = [((members == group) & (members.shift(5) != group)).sum(axis=1) / 4 for group in (0, 2)]
    assert found.table["turnover"][0] == pytest.approx((new[0] + new[1]).iloc[5:-5].mean() / 2)
    assert found.spread.estimate == pytest.approx((means["traded"][2] - means["traded"][0] - 0.002 * sum(new)).mean())


def test_tied_symbols_share_their_groups_so_names_do_not_matter(universe):
    bars = universe.assign(flag=universe.groupby("time")["told"].rank() > 6)
    found = ft.rank(bars, "flag", groups=4).groups["return"]
    assert found.tolist() == pytest.approx(np.repeat(ft.rank(bars, "told", groups=2).groups["return"], 2).tolist())
    renamed = bars.assign(symbol=bars["symbol"].map(lambda name: f"X{99 - int(name[3:])}"))
    pd.testing.assert_frame_equal(ft.rank(renamed, "flag").table, ft.rank(bars, "flag").table)


@pytest.mark.parametrize("last_price", [0, 1])
def test_a_delisted_symbols_fall_counts(last_price):
    bars = ft.simulate_market(30, 5)[["symbol", "time", "close"]].assign(close=100.0)
    bars = bars.assign(s=bars["symbol"].str[3].astype(float)).drop(range(11, 30))
    bars.loc[10, "close"] = last_price
    falls = ft.rank(bars, "s").by_date
    assert falls["time"].tolist() == bars["time"][5:10].tolist()
    assert falls["ic"].tolist() == pytest.approx([0.5**0.5] * 5)


def test_verdicts_in_one_sorted_table(universe, caplog):
    found = ft.rank(universe, ["noise", "close * 0", "-told", "told"])
    assert found.table["signal"].tolist() == ["told", "-told", "noise", "close * 0"]
    assert found.table["verdict"].tolist() == ["edge", "worse", "no edge", "no edge"]
    assert "Nothing can be ranked by close * 0" in caplog.text
    assert any("survivorship" in caution for caution in found.cautions)
    assert "luckiest" in ft.rank(universe, "told", trials=10**12).explanation
    assert "too few" in ft.rank(universe, "told", start="2011-01-01").explanation


def test_foretelling_the_overnight_gap_is_no_edge(universe):
    found = ft.rank(universe.assign(gap=later(universe, "open", 1) / universe["close"]), "gap", horizon=1)
    assert found.table["low"][0] > 0.1
    assert found.verdict == "no edge"


def test_the_best_of_many_worthless_signals_has_no_edge(universe):
    noise = np.random.default_rng(1).normal(size=(len(universe), 100))
    bars = pd.concat([universe, pd.DataFrame(noise).add_prefix("n")], axis=1)
    table = ft.rank(bars, [f"n{number}" for number in range(100)]).table
    assert ((table["open_low"] > 0) | (table["open_high"] < 0)).any()
    assert (table["verdict"] == "no edge").all()


def test_a_market_that_closes_later_gives_nothing_away(caplog):
    found = ft.rank(two_markets(holidays=False), "-roc(price, 1)", horizon=1)
    assert found.table["low"][0] > 0
    assert found.verdict == "no edge"
    assert "start at the next close" in caplog.text


def test_neutral_removes_a_bet_on_sectors(universe, cli, tmp_path):
    sectors = {symbol: ("Oil", "Banks")[int(symbol[3:]) % 2] for symbol in universe["symbol"].unique()}
    bars = universe.assign(Sector=universe["symbol"].map(sectors))
    ahead = (later(bars, "close", 5) / later(bars, "open", 1)).groupby([bars["time"], bars["Sector"]])
    bars["s"] = 1e4 * ahead.transform("mean") + bars["noise"]
    assert ft.rank(bars, "s").verdict == "edge"
    found = ft.rank(bars, "s", neutral="Sector")
    assert found.verdict == "no edge"
    table = bars.assign(gain=later(bars, "close", 5) / bars["close"])
    assert found.ic == pytest.approx(np.mean([spearman(rows, "s", "gain") for _, rows in table.groupby("Sector")]))
    assert ft.rank(bars, "s", neutral=sectors).ic == pytest.approx(found.ic)
    bars.to_csv(tmp_path / "bars.csv", index=False)
    pd.Series(sectors, name="sector").rename_axis("ticker").to_csv(tmp_path / "sectors.csv")
    for neutral in ("sector", tmp_path / "sectors.csv"):
        ran = cli("rank", tmp_path / "bars.csv", "--signal", "s", "--neutral", neutral, "--json")
        assert json.loads(ran.out)["ic"] == pytest.approx(found.ic)


def test_one_symbol_is_ranked_over_time():
    bars = ft.simulate_market(1500, autocorrelation=0.25)
    found = ft.rank(bars, "roc(price, 1)", horizon=1)
    change = bars["close"].pct_change()
    assert found.ic == pytest.approx(change.corr(change.shift(-1), method="spearman"))
    assert found.verdict == "edge"
    assert found.groups["return"].is_monotonic_increasing


def test_a_random_walks_own_level_is_no_edge():
    found = [ft.rank(ft.simulate_market(1000, seed=seed), "-price") for seed in range(20)]
    assert sum(each.table["open_low"][0] > 0 for each in found) >= 3
    assert sum(each.verdict == "edge" for each in found) <= 1


def test_a_model_is_ranked_by_its_forecast_return():
    bars = ft.simulate_market(500, 6, autocorrelation=0.4)
    found = ft.rank(bars, "linear", horizon=1, start="2011-01-01")
    columns = ft.walk_forward(ft.Linear(horizon=1), bars, start="2011-01-01")
    assert found.ic == pytest.approx(ft.rank(columns, "forecast.return", horizon=1).ic)
    assert found.verdict == "edge"


@pytest.mark.parametrize(
    ("model", "formula"),
    [
        ("trend", "trend.p_up - trend.p_down"),
        (
            ft.Classifier(thresholds=(-0.01, 0.01), members=1, training=ft.Training(steps=4)),
            "classifier.p_above_1 + classifier.p_above_2 - 1",
        ),
    ],
)
def test_other_models_are_ranked_by_their_probabilities(model, formula):
    found = ft.rank(ft.simulate_market(400, 5, autocorrelation=0.4), model)
    assert found.signal == formula
    assert found.table["dates"][0] > 150


@pytest.mark.parametrize(
    ("symbols", "options", "message"),
    [
        (4, {}, "needs 5 symbols"),
        (6, {"signal": "close * 0"}, "constant or unknown"),
        (6, {"signal": []}, "nothing to rank"),
        (6, {"groups": 7}, "there are 6 symbols"),
        (6, {"horizon": 100}, "too few for a horizon of 100"),
        (6, {"horizon": 2.5}, "whole numbers"),
        (6, {"start": "2030-01-01"}, "the bars end at"),
        (6, {"neutral": "volume"}, "alone in their groups"),
        (6, {"neutral": {"ABC": "oil"}}, "none of the symbols"),
        (1, {"neutral": "volume"}, "one symbol"),
    ],
)
def test_what_cannot_be_ranked_gets_one_message(symbols, options, message):
    with pytest.raises(ft.InputError, match=message):
        ft.rank(ft.simulate_market(100, symbols), **{"signal": "close"} | options)


def test_prices_that_never_move_are_named_as_the_cause(universe):
    with pytest.raises(ft.InputError, match="never move"):
        ft.rank(universe[["symbol", "time", "noise"]].assign(close=7.0), "noise")


def test_the_command_ranks_a_set(cli, universe, tmp_path):
    universe.to_csv(file := tmp_path / "bars.csv", index=False)
    ran = cli("rank", file, "--set", "default", "--signal", "told", "--horizon", 3, "--json", "-o", tmp_path / "t.csv")
    found, table = json.loads(ran.out), pd.read_csv(tmp_path / "t.csv")
    assert (found["signal"], found["verdict"], found["horizon"]) == ("told", "edge", 3)
    assert found["ic"] == pytest.approx(ft.rank(universe, "told", horizon=3).ic)
    assert found["trials"] == len(table) == len(ft.feature_set("default")) + 1
    assert "rsi_14" in table["signal"].tolist()
