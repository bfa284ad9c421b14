"""The networks' own layers must do the work here: no straight line in the inputs helps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import foretape as ft

BARS = 3000
TASK = {"target": "load", "horizon": 1, "inputs": ["a", "b"]}
DESIGN = {"members": 1, "training": ft.Training(steps=300, learning_rate=0.02, weight_decay=0.1)}
NETWORKS = pytest.mark.parametrize("network", [ft.WaveNet, ft.LSTM, ft.Dense])


@pytest.fixture(scope="module")
def bars():
    """The next load is the product of two signs."""
    rng = np.random.default_rng(0)
    a, b = rng.choice([-1.0, 1.0], (2, BARS))
    load = np.r_[0, (a * b)[:-1]] + 0.3 * rng.standard_normal(BARS)
    return pd.DataFrame({"time": np.arange(BARS), "close": 1.0, "load": load, "a": a, "b": b})


def error_of(model, bars):
    table = model.fit(bars, until=2500).predict(bars)[:-1]
    return np.abs(table["q50"].to_numpy() - bars["load"][table["time"]].to_numpy()).mean()


def beats_linear(model, bars):
    return error_of(model, bars) < 0.5 * error_of(ft.Linear(**TASK), bars)


@NETWORKS
def test_a_network_beats_linear_on_a_nonlinear_task(network, bars):
    assert beats_linear(network(**TASK, **DESIGN), bars)


@NETWORKS
def test_it_does_not_with_shuffled_labels(network, bars, monkeypatch):
    honest = ft.TrainingSet.of

    def shuffled(*arguments):
        data = honest(*arguments)
        labels = data.labels.copy()
        labels[data.train] = np.random.default_rng(1).permutation(labels[data.train])
        return replace(data, labels=labels)

    monkeypatch.setattr(ft.TrainingSet, "of", shuffled)
    assert not beats_linear(network(**TASK, **DESIGN), bars)


def test_the_loss_decides_what_the_centre_learns(bars):
    assert beats_linear(ft.Dense(**TASK, **DESIGN, loss="mse"), bars)
    assert not beats_linear(ft.Dense(**TASK, **DESIGN, loss=lambda error: 0 * error), bars)
    with pytest.raises(ft.InputError, match="Did you mean huber"):
        ft.Dense(loss="hubber")
