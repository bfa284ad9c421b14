import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import foretape as ft
from foretape.backtest.tuning import spaces as search_spaces
from foretape.backtest.tuning import trials

BARS = ft.simulate_market(700, 5)
START = BARS["time"][500]
UNTUNED = ft.Naive(target="volume", horizon=2)


def space(trial):
    kind = trial.suggest_categorical("kind", ["Naive", "Seasonal", "HAR"])
    return UNTUNED.same_task(getattr(ft, kind), seed=trial.suggest_int("seed", 1, 1000))


def search(bars=BARS, **options):
    return ft.tune(UNTUNED, bars, **{"start": START, "trials": 10, "space": space} | options)


@pytest.fixture(scope="module")
def searched():
    return search()


def test_the_best_trial_is_reported_on_unseen_bars(searched):
    assert (type(searched.best), len(searched.trials), searched.trials["loss"][0]) == (ft.HAR, 11, 1)
    assert searched.backtest.forecasts["origin"].min() == START
    assert (searched.gains["volume"].verdict, searched.gains["volume"].against) == ("edge", "untuned naive")


def test_bars_from_the_start_on_and_the_executor_change_no_trial(searched):
    changed = BARS.assign(volume=BARS["volume"].mask(BARS["time"] >= START, BARS["volume"] ** 2))
    with ThreadPoolExecutor(3) as executor:
        pd.testing.assert_frame_equal(search(changed, executor=executor).trials, searched.trials, check_exact=True)


def test_a_search_goes_on_from_its_finished_trials(searched, tmp_path, monkeypatch):
    search(trials=8, resume=tmp_path)
    tried, walk = [], trials.walk
    monkeypatch.setattr(trials, "walk", lambda *arguments: tried.append(1) or walk(*arguments))
    pd.testing.assert_frame_equal(search(resume=tmp_path).trials, searched.trials, check_exact=True)
    assert len(tried) == 2


def test_a_trial_that_fails_does_not_end_the_search(caplog):
    result = search(BARS[300:700], trials=1, space=lambda trial: UNTUNED.same_task(ft.WaveNet))
    assert (result.best, list(result.trials["loss"])) == (UNTUNED, [1, float("inf")])
    assert "A trial failed" in caplog.text
    assert json.loads(json.dumps(result.summary(), allow_nan=False))["best"] == {}


@pytest.mark.parametrize("kind", [ft.Auto, ft.WaveNet, ft.LSTM, ft.Dense])
def test_each_built_in_space_varies_its_model_and_keeps_the_task(kind):
    import optuna

    model = kind(target="volume", horizon=7)
    tried = search_spaces.space_of(model)(optuna.create_study().ask())
    assert (type(tried), tried.same_task(ft.Naive)) == (kind, model.same_task(ft.Naive))
    assert {"learning_rate", "weight_decay", "steps"} <= set(search_spaces.changes(model, tried))


def test_the_command_writes_the_trials_and_saves_the_best(cli, market_file, tmp_path):
    options = "--start", "2011-10-01", "--target", "volume", "--model", "auto", "--param", "steps=5"
    saving = "--resume", tmp_path / "kept", "--save", tmp_path / "best.foretape", "-o", tmp_path / "trials.csv"
    ran = cli("tune", market_file, *options, *saving, "--trials", 2, "--json")
    summary = json.loads(ran.out)
    assert len(summary["trials"]) == len(pd.read_csv(tmp_path / "trials.csv")) == 3
    assert summary["targets"]["volume"]["tuning"]["verdict"] == "no edge"
    assert ft.load(tmp_path / "best.foretape").model.training.steps == 5


def test_a_hopeless_search_is_refused(cli, market_file, monkeypatch):
    cli("tune", market_file, "--start", "2011-10-01", "--model", "har").refused("har has no settings")
    cli("tune", market_file, "--start", "2011-10-01", "--trials", 0).refused("--trials is 0")
    cli("tune", market_file, "--start", "2010-03-01").refused("a search needs 150")
    monkeypatch.setitem(sys.modules, "optuna", None)
    cli("tune", market_file, "--start", "2011-10-01").refused("foretape[tune]")
