import io
import json
import sys

import pandas as pd
import pytest

from foretape.backtest import importance


@pytest.fixture
def backtest(cli, market_file):
    return lambda *options: cli("backtest", market_file, "--start", "2011-06-01", "--horizon", 2, *options)


def test_a_pipe_gets_the_forecasts_and_the_verdict_goes_beside_it(backtest, monkeypatch):
    monkeypatch.delattr(importance, "importance")
    ran = backtest("--model", "har", "--target", "volume", "--quantiles", "0.2,0.7")
    table = pd.read_csv(io.StringIO(ran.out))
    assert list(table) == ["symbol", "target", "origin", "step", "time", "q20", "q70", "truth"]
    assert table["origin"].min() == "2011-06-01"
    assert ran.err.splitlines()[-1].startswith("volume: edge. ")


def test_json_is_the_summary_alone(backtest):
    ran = backtest("--model", "har", "--model", "naive", "--target", "return", "--target", "volume", "--json")
    targets = json.loads(ran.out)["targets"]
    assert {target: found["verdict"] for target, found in targets.items()} == {"return": "no edge", "volume": "edge"}
    assert 0 < targets["volume"]["low"] < targets["volume"]["gain"] < targets["volume"]["high"]
    assert targets["volume"]["models"]["naive"]["gain"] <= 0
    assert len(targets["return"]["breaches"]) == 2 * 9


@pytest.mark.parametrize("by", ["step", "symbol", "period", "level", "input"])
def test_by_gives_another_table(backtest, tmp_path, by):
    ran = backtest("--model", "har", "--by", by, "--json", "-o", tmp_path / "by.csv")
    table = pd.read_csv(tmp_path / "by.csv")
    assert list(table)[:3] == ["target", "model", by]
    assert len(json.loads(ran.out)["targets"]["price"][f"by_{by}"]) == len(table) > 1


def test_a_terminal_gets_the_scores_and_the_sentences(backtest, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    shown = backtest("--model", "har", "--target", "return").out
    assert all(words in shown for words in ("seasonal", "Breaches", "no edge on direction", "A lagged copy"))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--start", "2030-01-01"), "Start between them"),
        (("--start", "2010-01-12"), "bars to train on"),
        (("--refit", "often"), "--refit"),
        (("--refit", "0"), "--refit is 0"),
        (("--window", "0"), "--window is 0"),
        (("--by", "colour"), "--by"),
        (("--device", "cpu", "--cluster", "tcp://127.0.0.1:1"), "each worker picks its own"),
    ],
)
def test_bad_options_get_one_line(backtest, options, words):
    backtest("--model", "har", *options).refused(words)


def test_a_gpu_that_is_absent_is_an_error(backtest, monkeypatch):
    monkeypatch.setattr("jax.default_backend", lambda: "cpu")
    backtest("--device", "gpu").refused("JAX sees none")
