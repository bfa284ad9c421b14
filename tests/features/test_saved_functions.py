"""A saved model means the functions that it was made with, whatever is built in or registered later."""

import json

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.core.formula_text import USER_FUNCTIONS
from foretape.core.modelfile import packed

BARS = ft.simulate_market(300, 1)
FORMULA = "skew(close, 9)"
MAKERS = {
    "features": lambda: ft.Features(FORMULA),
    "input": lambda: ft.Linear(target="volume", horizon=1, inputs=FORMULA).fit(BARS[:250]),
    "target": lambda: ft.Linear(target=FORMULA, horizon=1).fit(BARS[:250]),
    "anomaly": lambda: ft.ZScore(inputs=[FORMULA]).fit(BARS[:250]),
}


def skew(x, n=20):
    return np.sin(x)


@pytest.mark.parametrize("kind", MAKERS)
def test_a_model_of_the_built_in_function_keeps_it(kind, tmp_path):
    (model := MAKERS[kind]()).save(tmp_path / "m.foretape")
    before = model.predict(BARS)
    ft.register(skew)
    ft.load(tmp_path / "m.foretape").save(tmp_path / "again.foretape")
    pd.testing.assert_frame_equal(ft.load(tmp_path / "again.foretape").predict(BARS), before)


@pytest.mark.parametrize("kind", MAKERS)
def test_a_model_of_the_user_s_function_never_falls_back_on_the_built_in_one(kind, tmp_path):
    ft.register(skew)
    (model := MAKERS[kind]()).save(tmp_path / "m.foretape")
    pd.testing.assert_frame_equal(ft.load(tmp_path / "m.foretape").predict(BARS), model.predict(BARS))
    USER_FUNCTIONS.clear()
    with pytest.raises(ft.InputError, match="skew is a function of your own"):
        ft.load(tmp_path / "m.foretape").predict(BARS)


def test_in_format_1_skew_is_the_user_s_and_sma_is_built_in(tmp_path):
    header = {"format": 1, "kind": "features.features", "fields": {"formulas": ["x = sma(skew(close), 2)"]}}
    (tmp_path / "m.foretape").write_bytes(packed(json.dumps(header), {}))
    with pytest.raises(ft.InputError, match="skew is a function of your own"):
        ft.load(tmp_path / "m.foretape")
    ft.register(skew)
    ft.register(skew, name="sma")
    found = ft.load(tmp_path / "m.foretape").predict(BARS)["x"]
    np.testing.assert_allclose(found, np.sin(BARS["close"]).rolling(2).mean(), atol=1e-12)
