import io

import numpy as np
import pandas as pd
import pytest

import foretape as ft


def test_segments_run_from_low_to_high(as_bars):
    path = np.interp(np.arange(400), [0, 100, 200, 300, 400], [100, 100, 150, 120, 120])
    found = ft.Trend(window=40).fit().segments(as_bars(path, path))
    assert found[["label", "start", "end"]].to_numpy().tolist() == [["up", 100, 200], ["down", 200, 300]] * 2
    assert found["size"].tolist() == pytest.approx([50, -30] * 2)
    assert found["change"].tolist() == pytest.approx([0.5, -0.2] * 2)
    assert found["detected"].between(found["start"] + 1, found["start"] + 40).all()


def test_the_screen_is_ranked_and_matches_the_last_rolling_rows(as_bars):
    noise, time = np.random.default_rng(0).normal(size=(3, 90)), np.linspace(0, 1, 90)
    bars = as_bars(100 - 20 * time + noise[0], 100 + noise[1, :70], 100 + 20 * time + noise[2])
    screen = ft.detect_trend(bars, last=True)
    assert screen["symbol"].tolist() == ["S00002", "S00001", "S00000"]
    last = ft.detect_trend(bars).drop_duplicates("symbol", keep="last")[::-1]
    assert screen["p_up"].tolist() == pytest.approx(last["p_up"].tolist(), abs=1e-6)
    assert screen["change"][0] == pytest.approx(bars["close"].iloc[-1] / bars["close"].iloc[-60] - 1)


def test_what_followed_finds_lasting_drifts(as_bars):
    rng = np.random.default_rng(0)
    drift = np.repeat(rng.choice([-0.5, 0, 0.5], 40), 200)
    bars = as_bars(np.exp(0.01 * (drift + rng.normal(size=8000)).cumsum()))
    after = ft.Trend(window=40).fit().followed(bars, horizon=10).set_index("label")
    assert after["verdict"][["up", "down"]].tolist() == ["continued"] * 2
    rose = ft.detect_trend(bars, 40).query("label == 'up'")["time"]
    assert after["mean"]["up"] == pytest.approx(np.log(bars["close"].shift(-10) / bars["close"])[rose].mean())


def test_what_followed_seldom_finds_an_edge_in_random_walks(as_bars):
    detector, rng = ft.Trend(window=20).fit(), np.random.default_rng(0)
    tables = [detector.followed(as_bars(rng.normal(size=4000).cumsum()), horizon=5) for _ in range(40)]
    assert (pd.concat(tables)["verdict"] == "no edge").mean() > 0.88


def test_what_followed_admits_too_few_episodes(market):
    after = ft.Trend(window=250).fit().followed(market)
    assert (after["verdict"] == "too few").all()
    assert after["low"].isna().all()


def test_a_saved_detector_gives_the_same_table(cli, market_file, tmp_path):
    first = cli("trend", market_file, "--window", 20, "--window", 60, "--rate", 0.1, "--save", tmp_path / "m")
    table = pd.read_csv(io.StringIO(first.out))
    assert list(table)[:7] == ["symbol", "time", "window", "p_up", "p_down", "p_none", "label"]
    assert len(table) == 2 * (581 + 541)
    assert cli("trend", market_file, "--load", tmp_path / "m").out == first.out
    cli("trend", market_file, "--load", tmp_path / "m", "--rate", 0.2).refused("--rate", "saved model")


@pytest.mark.parametrize(
    ("option", "column"), [("--last", "change"), ("--segments", "detected"), ("--followed", "verdict")]
)
def test_each_table_through_the_command(cli, market_file, option, column):
    assert pd.read_csv(io.StringIO(cli("trend", market_file, option).out))[column].notna().sum() >= 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--window", 601], ["600 values", "--window 600"]),
        (["--last", "--segments"], ["one of them"]),
        (["--window", "all", "--followed"], ["rolling"]),
        (["--target", "volum"], ["volume"]),
        (["--learn", "rises.csv"], ["up=rises.csv"]),
    ],
)
def test_bad_options_are_refused(cli, market_file, options, words):
    cli("trend", market_file, *options).refused(*words)


def test_the_column_may_be_spelt_as_in_the_file(market):
    assert ft.detect_trend(market, column="Volume").equals(ft.detect_trend(market, column="volume"))
