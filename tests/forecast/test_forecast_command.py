import io

import pandas as pd
import pytest


def test_a_forecast_goes_into_a_pipe_as_csv_and_is_the_same_from_a_saved_model(cli, market_file, tmp_path):
    saved = tmp_path / "m.foretape"
    options = "--target volume --horizon 3 --quantiles 0.025,0.5 --model wavenet --param steps=5 --param members=1"
    first = cli("forecast", market_file, *options.split(), "-f", "rsi(close, 14)", "--save", saved)
    table = pd.read_csv(io.StringIO(first.out))
    assert list(table) == ["symbol", "target", "origin", "step", "time", "q2.5", "q50"]
    assert list(table["time"][:3]) == ["2012-04-23", "2012-04-24", "2012-04-25"]
    assert cli("forecast", market_file, "--load", saved).out == first.out
    assert cli("forecast", market_file, "--load", saved, "--refresh").out not in ("", first.out)
    cli("forecast", market_file, "--load", saved, "--horizon", 9).refused("--horizon", "saved model")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--target volum", ["volum"]),
        ("--horizon 0", ["horizon is 0"]),
        ("--horizon ten", ["--horizon"]),
        ("--horizon 590", ["600 bars", "Supply more history"]),
        ("--quantiles 0.5,1.5", ["quantile is 1.5"]),
        ("--quantiles nan", ["quantile is nan"]),
        ("--quantiles half", ["--quantiles", "numbers"]),
        ("--model wavnet", ["Did you mean wavenet?"]),
        ("--model har --model naive", ["backtest"]),
        ("--param pretrained=perhaps", ["true or false"]),
        ("--model wavenet --param chanels=3", ["Did you mean channels?"]),
        ("--model wavenet --param dropout=lots", ["dropout"]),
        ("--calendar MOON", ["MOON"]),
        ("--known promotion", ["promotion"]),
        ("--refresh", ["--load"]),
        ("--model har --what-if storm@2012-04-24", ["storm", "--events"]),
        ("--colour red", ["--colour"]),
    ],
)
def test_a_bad_option_gets_one_line_and_no_output(cli, market_file, tmp_path, options, words):
    cli("forecast", market_file, *options.split(), "-o", tmp_path / "out.csv").refused(*words)
    assert not (tmp_path / "out.csv").exists()


def test_a_missing_or_empty_file_is_named(cli, tmp_path):
    (tmp_path / "empty.csv").touch()
    for name in ("missing.csv", "empty.csv"):
        cli("forecast", tmp_path / name).refused(name)
