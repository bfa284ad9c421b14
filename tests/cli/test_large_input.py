"""Input that does not fit in memory goes through in batches of symbols, with the same results."""

import io

import pandas as pd
import pytest
from distributed import LocalCluster

import foretape as ft
from foretape.cli.options.sources import Source
from foretape.core import executors
from foretape.io import batches

BARS = ft.simulate_market(200, 6)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "bars").mkdir()
    for symbol, rows in BARS.groupby("symbol"):
        rows.to_parquet(tmp_path / "bars" / f"{symbol}.parquet")
    return tmp_path / "bars"


def test_trend_in_batches_equals_trend_at_once(cli, folder, monkeypatch):
    whole = pd.read_csv(io.StringIO(cli("trend", folder).out))
    monkeypatch.setattr(batches, "BATCH_ROWS", 450)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(cli("trend", folder).out)), whole, atol=1e-5, rtol=0)
    assert len(whole) == 6 * 141


def test_a_saved_detector_scores_in_batches(cli, folder, tmp_path, monkeypatch):
    saved = tmp_path / "detector.foretape"
    whole = cli("anomalies", folder, "--model", "pca", "--all", "--save", saved).out
    monkeypatch.setattr(batches, "BATCH_ROWS", 450)
    monkeypatch.delattr(Source, "read")
    tables = (
        pd.read_csv(io.StringIO(text)) for text in (whole, cli("anomalies", folder, "--load", saved, "--all").out)
    )
    pd.testing.assert_frame_equal(*tables, atol=1e-5, rtol=0)


def test_latest_trains_on_each_symbols_last_bars(cli, folder, tmp_path, monkeypatch):
    BARS.groupby("symbol").tail(90).to_parquet(tmp_path / "tails.parquet")
    monkeypatch.setattr(batches, "BATCH_ROWS", 450)
    expected = cli("forecast", tmp_path / "tails.parquet", "--model", "har").out
    assert cli("forecast", folder, "--model", "har", "--latest", 90).out == expected != ""
    cli("forecast", folder, "--latest", 0).refused("--latest")


def test_a_cluster_gives_the_local_tables_and_says_when_it_is_not_used(cli, folder, tmp_path, monkeypatch):
    saved = tmp_path / "detector.foretape"
    assert cli("anomalies", folder, "--model", "pca", "--save", saved).code == 0
    monkeypatch.setattr(executors, "BATCH_ROWS", 450)
    commands = ["features", "-f", "rsi(close, 14)"], ["trend"], ["anomalies", "--load", saved, "--all"]
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **loopback) as own:
        for name, *options in commands:
            ran = cli(name, folder, *options), cli(name, folder, *options, "--cluster", own.scheduler_address)
            pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(each.out)) for each in ran), atol=1e-5, rtol=0)
        assert own.workers[0].state.executed_count == 3 * 3
        assert "not used" in cli("features", folder, "-f", "cross_rank(close)", "--cluster", own.scheduler_address).err
