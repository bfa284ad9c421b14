import numpy as np
import pandas as pd
import pytest

import foretape as ft

PRICES = ["open", "high", "low", "close"]


@pytest.fixture
def bars():
    return ft.simulate_market(300)


def faults(bars):
    """Each as its kind, first row, last row and factor."""
    found = ft.check(bars).faults
    rows = pd.Index(bars["time"])
    return [
        (f.kind, rows.get_loc(f.start), rows.get_loc(f.end), f.factor if f.factor > 0 else None)
        for f in found.itertuples()
    ]


def test_sound_bars_have_no_faults():
    assert ft.check(ft.simulate_market(2000, 20, clustering=0.7)).faults.empty


@pytest.mark.parametrize(
    ("first", "last", "factor", "kind"),
    [
        (0, 99, 2, "split"),
        (0, 99, 0.1, "split"),
        (50, 50, 100, "100x"),
        (50, 80, 0.01, "100x"),
        (280, 299, 100, "100x"),
    ],
)
def test_the_whole_wrong_run_is_given_with_its_factor(bars, first, last, factor, kind):
    bars.loc[first:last, PRICES] *= factor
    bars.loc[70, "close"] = np.nan
    assert faults(bars) == [(kind, first, last, factor)]
    assert ft.check(bars).bars.equals(bars)  # nothing is repaired


def test_two_splits_multiply(bars):
    bars.loc[:99, PRICES] *= 3
    bars.loc[:199, PRICES] *= 2
    assert faults(bars) == [("split", 0, 99, 6), ("split", 100, 199, 2)]


def test_an_adjusted_split_is_no_fault(bars):
    bars["adj_close"] = bars["close"]
    bars.loc[:99, PRICES] *= 4
    assert faults(bars) == []


def test_a_crash_on_heavy_volume_is_no_split(bars):
    bars.loc[:99, PRICES] *= 2
    bars.loc[100, "volume"] *= 30
    assert faults(bars) == []


def test_a_small_split_is_found_where_the_file_declares_it(bars):
    bars.loc[100, PRICES] *= 0.8
    assert faults(bars) == []
    bars["stock_splits"] = np.where(bars.index == 100, 0.8, 0)
    assert faults(bars) == [("split", 100, 100, 0.8)]


def test_a_count_that_leaps_about_has_no_splits():
    assert not ft.check(np.random.default_rng(0).choice([1.0, 2, 100, 101], 500)).faults["serious"].any()


def test_the_other_kinds(bars):
    bars.loc[10:11, ["high", "low"]] = bars.loc[10:11, ["low", "high"]].to_numpy(copy=True)
    bars.loc[20, "open"] = bars.loc[20, "high"] * 1.01
    bars.loc[31:36, PRICES] = bars.loc[30, "close"]
    bars.loc[50:52, "volume"], bars.loc[60, "volume"] = 0, np.nan
    bars.loc[70, PRICES] = 0
    bars.loc[200:, "time"] += pd.Timedelta(weeks=3)
    assert [fault[:3] for fault in faults(bars)] == [
        ("high_below_low", 10, 11),
        ("outside_range", 20, 20),
        ("stale", 31, 36),
        ("zero_volume", 50, 52),
        ("missing_volume", 60, 60),
        ("not_positive", 70, 70),
        ("hole", 199, 200),
    ]


def test_strict_and_the_mention_in_other_commands(cli, bars, tmp_path):
    bars.to_csv(tmp_path / "good.csv", index=False)
    bars.loc[:99, PRICES] *= 2
    bars.to_csv(tmp_path / "bad.csv", index=False)
    assert cli("check", tmp_path / "good.csv", "--strict").code == cli("check", tmp_path / "bad.csv").code == 0
    assert cli("check", tmp_path / "bad.csv", "--strict", "--faults", tmp_path / "faults.csv").code == 1
    lines = (tmp_path / "faults.csv").read_text().split()
    assert lines[0].startswith("symbol,start,end,kind,factor") and lines[1].startswith(
        "SIM0,2010-01-04,2010-05-21,split,2"
    )
    assert (
        "SIM0 has a likely unadjusted split up to 2010-05-21"
        in cli("features", tmp_path / "bad.csv", "-f", "close").err
    )


@pytest.mark.parametrize("factor", [2, 10, 100])
def test_a_crash_of_any_size_on_heavy_volume_is_no_fault(bars, factor):
    bars.loc[:99, PRICES] *= factor
    bars.loc[100, "volume"] *= 30
    assert faults(bars) == []


@pytest.mark.parametrize("columns", [["close"], [*PRICES, "volume"]])
def test_a_thin_market_is_not_splitting(bars, columns):
    bars.loc[:99, PRICES] *= 3
    idle = bars.index % 4 > 0
    bars.loc[idle, PRICES], bars.loc[idle, "volume"] = np.nan, 0
    assert not ft.check(bars.ffill()[["time", *columns]]).faults["serious"].any()


def test_a_lone_price_that_triples_and_comes_back_is_not_splitting():
    prices = ft.simulate_market(1000)[["time", "close"]]
    prices.loc[100:103, "close"] *= 3
    assert faults(prices) == []
