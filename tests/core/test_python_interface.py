"""What a library's users type, and what they see at the prompt."""

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.backtest.folds import folds
from foretape.io.reading import as_panel

QUICK = ft.Training(steps=10)
MODELS = [ft.GARCH(), ft.PCA(), ft.Trend(), ft.Classifier(members=1, training=QUICK)]


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ({"quantiles": 0.01}, {"quantiles": (0.01,)}),
        ({"quantiles": pd.Series([0.1, 0.9])}, {"quantiles": (0.1, 0.9)}),
        ({"quantiles": {0.9, 0.1}}, {"quantiles": (0.1, 0.9)}),
        ({"horizon": np.int64(3), "members": 2.0}, {"horizon": 3, "members": 2}),
        ({"inputs": "rsi(close, 14)", "linear_skip": 0}, {"inputs": ("rsi(close, 14)",), "linear_skip": False}),
        ({"dilations": (2**power for power in range(3))}, {"dilations": (1, 2, 4)}),
    ],
)
def test_settings_are_taken_as_people_write_them(written, plain):
    model = ft.WaveNet(**written)
    assert repr({name: getattr(model, name) for name in plain}) == repr(plain)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (ft.HAR, "horizon", "5"),
        (ft.HAR, "horizon", 2.5),
        (ft.WaveNet, "training", {"steps": 3}),
        (ft.PCA, "merge", None),
        (ft.Classifier, "confidence", "0.6"),
        (ft.Trend, "column", 3),
    ],
)
def test_a_setting_of_the_wrong_type_is_named(kind, name, value):
    with pytest.raises(ft.InputError, match=f"^{name} is .*; it must be (of type|a number)"):
        kind(**{name: value})


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_a_model_says_that_it_needs_fitting_and_a_fit_describes_itself(model, market):
    with pytest.raises(ft.InputError, match=r"not fitted.*model\.fit\(bars\)"):
        model.predict(market)
    assert not hasattr(model, "predict")
    fitted = model.fit(market)
    assert len(repr(fitted)) < 100
    assert fitted.summary().tables
    assert all(name in str(fitted.summary()) for name in fitted.summary().tables)


def test_the_summary_of_an_ensemble_has_its_weights_garch_and_losses():
    fitted = ft.Auto(horizon=2, training=QUICK).fit(ft.simulate_market(1200, 2))
    summary = fitted.summary()
    weights = summary["weights"].set_index("model")
    assert {"wavenet", "lstm", "garch"} <= set(weights.index)
    assert weights[["centre", "width"]].sum().tolist() == pytest.approx([1, 1], abs=1e-4)
    assert 0.8 < summary["garch"]["persistence"].item() < 1  # the simulated volatility clusters
    assert summary["losses"].groupby("model")["steps"].max().between(1, QUICK.steps).to_dict() == {
        "lstm": True,
        "wavenet": True,
    }


def test_counts_of_bars_may_be_written_as_floats_if_they_are_whole(market):
    panel = as_panel(market)
    assert folds(panel, "2011-06-01", 60.0, np.float64(200)) == folds(panel, "2011-06-01", 60, 200)
    with pytest.raises(ft.InputError, match=r"refit` is 60\.5; it must be a whole number"):
        ft.backtest(ft.Naive(), market, start="2011-06-01", refit=60.5)


@pytest.mark.parametrize("path", [3, None, b"har.foretape"])
def test_what_is_no_file_name_is_refused(path, market):
    for use in (ft.load, ft.Naive().fit(market).save):
        with pytest.raises(ft.InputError, match="not the name of a file"):
            use(path)
