import io

import pandas as pd
import pytest

import foretape as ft


def table(ran):
    assert ran.code == 0, ran.err
    return pd.read_csv(io.StringIO(ran.out), parse_dates=False)


@pytest.fixture
def faulty(market, tmp_path):
    bars = market.copy()
    bars.loc[500:501, "volume"] *= 200
    bars.to_csv(tmp_path / "faulty.csv", index=False)
    return tmp_path / "faulty.csv"


def test_it_says_which_split_it_chose_and_scores_only_later_bars(cli, faulty, tmp_path):
    ran = cli("anomalies", faulty, "--all", "--losses", tmp_path / "losses.csv")
    scores = table(ran)
    assert list(scores)[:5] == ["symbol", "time", "score", "alarm", "reason"]
    assert scores["alarm"].dtype == bool
    assert f"60% of the bars before {scores['time'].min()}" in ran.err
    assert len(scores) == 2 * 240
    losses = pd.read_csv(tmp_path / "losses.csv")
    assert losses["validation"].min() < losses["validation"][0]


def test_alarms_only_by_default_and_episodes_on_request(cli, faulty, market):
    options = "anomalies", faulty, "--model", "zscore", "--threshold", 8
    days = market["time"][500:502].dt.strftime("%F").tolist()
    assert table(cli(*options))["time"].tolist() == days
    assert table(cli(*options, "--episodes"))[["start", "end", "bars"]].to_numpy().tolist() == [[*days, 2]]


def test_a_saved_detector_gives_the_same_table_and_takes_another_rate(cli, faulty, tmp_path):
    model = tmp_path / "detector.foretape"
    first = cli("anomalies", faulty, "--train-until", "2011-06-01", "--save", model, "--add", "code")
    assert cli("anomalies", faulty, "--load", model).out == first.out
    assert len(table(cli("anomalies", faulty, "--load", model, "--rate", 0.1))) > 3 * len(table(first))
    cli("anomalies", faulty, "--load", model, "--layers", "8").refused("--layers", "saved model")
    cli("anomalies", faulty, "--load", model, "--train-until", "2011-01-01").refused("ended already")


def test_formulas_take_the_place_of_the_bars(cli, faulty):
    found = table(cli("anomalies", faulty, "--model", "zscore", "-f", "turnover = close * volume"))
    assert found["reason"][found["score"].idxmax()].startswith("turnover ")


def test_a_short_file_works_and_a_shorter_one_is_refused(cli, tmp_path):
    ft.simulate_market(60).to_csv(tmp_path / "short.csv", index=False)
    assert table(cli("anomalies", tmp_path / "short.csv", "--all"))["score"].notna().sum() == 24
    ft.simulate_market(20).to_csv(tmp_path / "short.csv", index=False)
    cli("anomalies", tmp_path / "short.csv").refused("20 bars", "35")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--train-until", "2030-01-01"], ["never scored"]),
        (["--train-until", "2000-01-01"], ["0 bars to train on"]),
        (["--rate", "5"], ["rate", "0.2"]),
        (["--rate", "0.01", "--threshold", "4"], ["one of them"]),
        (["--rate", "0.01", "--novel"], ["no steady rate"]),
        (["--code", "18"], ["no bottleneck"]),
        (["--layers", "1.5"], ["whole numbers"]),
        (["--model", "zscor"], ["Did you mean zscore"]),
        (["--model", "pca", "--layers", "8"], ["--layers", "pca"]),
        (["--add", "cod"], ["Did you mean code"]),
    ],
)
def test_bad_options_get_one_clear_error(cli, market_file, options, words):
    cli("anomalies", market_file, *options).refused(*words)
