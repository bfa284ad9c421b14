from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.core import registry
from foretape.nets.encoders import DenseEncoder


@dataclass(frozen=True, eq=False)
class Level(ft.Predictor):
    centres: np.ndarray

    def start(self, run):
        return lambda inputs: ft.as_bands(np.broadcast_to(self.centres, inputs.scale.shape), 1.0)


@dataclass(frozen=True, kw_only=True)
class Quantile(ft.Model):
    name = "quantile"
    level: float = 0.5

    def learn(self, data, fits):
        return Level(np.nanquantile(data.labels[data.train], self.level, axis=0))


class Shallow(ft.Network):
    name = "shallow"
    memory = 0

    def encoder(self, inputs, rng):
        return DenseEncoder(inputs, (4,), rng)


def forget(monkeypatch):
    monkeypatch.setattr(registry, "_user_models", {})
    monkeypatch.setattr(registry, "_user_kinds", {})


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    forget(monkeypatch)


@pytest.mark.parametrize("model", [Quantile(level=0.4), Shallow(members=1, training=ft.Training(steps=5))])
def test_a_registered_model_is_saved_and_needs_registering_to_load(model, market, tmp_path, monkeypatch):
    fitted, path = model.fit(market), tmp_path / "own.foretape"
    with pytest.raises(ft.InputError, match="registered models"):
        fitted.save(path)
    ft.register_model(type(model), parts=[Level])
    fitted.save(path)
    pd.testing.assert_frame_equal(ft.load(path).forecast(market), fitted.forecast(market))
    forget(monkeypatch)
    with pytest.raises(ft.InputError, match=f"your own model '{model.name}'; register"):
        ft.load(path)


def test_the_command_line_knows_a_registered_model(cli, market_file):
    ft.register_model(Quantile, parts=[Level])
    assert cli("forecast", market_file, "--model", "quantile", "--param", "level=0.6").code == 0


def test_an_event_may_be_named_like_anything(market):
    dates = pd.DataFrame({"date": market["time"][10:600:21], "scheduled": True})
    tables = [
        ft.HAR(target="volume").fit(market, events=dates.assign(event=name)).forecast(market)
        for name in ("earnings", "calendar", "volume", "constant", "up 20")
    ]
    for table in tables[1:]:
        pd.testing.assert_frame_equal(table, tables[0], check_exact=True)


def test_a_formula_may_be_named_like_anything(market):
    models = [ft.HAR(target="range", inputs=f"{name} = rsi(close, 14)") for name in ("x", "calendar", "range")]
    first, *others = (model.fit(market).forecast(market) for model in models)
    for table in others:
        pd.testing.assert_frame_equal(table, first, check_exact=True)
