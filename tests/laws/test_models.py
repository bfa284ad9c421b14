"""The contract suite for models. A model is tested because it is exported."""

import dataclasses
import inspect
from functools import cache

import pandas as pd
import pytest

import foretape as ft
from foretape.audit.laws import LAWS, Examinee

BARS = ft.simulate_market(420, 5)
CUTOFF = BARS["time"][340]
EVENTS = pd.DataFrame({"date": BARS["time"][20:420:23], "event": "report", "value": 1.5, "scheduled": True})
EVENTS = pd.concat([EVENTS, pd.DataFrame({"date": BARS["time"][9:420:31], "event": "shock", "scheduled": False})])
QUICK = {"training": ft.Training(steps=12, checks=2), "members": 1, "horizon": 3, "level": (0.9, 0.95)}


def exported_models():
    parts = [getattr(ft, name) for name in dir(ft)]
    models = [part for part in parts if dataclasses.is_dataclass(part) and hasattr(part, "fit")]
    # An adapter needs something to wrap, so its own tests put it through the laws.
    return [
        model
        for model in models
        if not inspect.isabstract(model)
        and all(p.default is not p.empty for p in inspect.signature(model).parameters.values())
    ]


def price_power(table, column):
    return (table["target"] == "price").astype(int) if "target" in table and column.startswith("q") else 0


def delay_for(model):
    """The pretrained net may be fitted only from its cut-off on, so it gets the same bars seven years later."""
    return pd.Timedelta(weeks=365 if model is ft.Pretrained else 0)


@cache
def subject(model, delay=None):
    settings = QUICK | ({"target": ("price", "volume", "return")} if issubclass(model, ft.Model) else {})
    names = {field.name for field in dataclasses.fields(model)}
    part = model(**{name: value for name, value in settings.items() if name in names})
    delay = delay or delay_for(model)
    bars, events = BARS.assign(time=BARS["time"] + delay), EVENTS.assign(date=EVENTS["date"] + delay)
    return Examinee(part, bars, CUTOFF + delay, events, tolerance=1e-5, price_power=price_power, reads_calendar=True)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("model", exported_models())
def test_model_obeys_law(model, law):
    assert len(subject(model).expected) >= 5 * 80
    assert law(subject(model)) is None


@pytest.mark.parametrize("law", LAWS)
def test_auto_obeys_law_when_it_starts_from_the_pretrained_net(law):
    later = subject(ft.Auto, delay_for(ft.Pretrained))
    assert "pretrained" in set(later.fitted.summary()["weights"]["model"])
    assert law(later) is None


def test_discovery_finds_the_models():
    assert {ft.WaveNet, ft.LSTM, ft.Naive} <= set(exported_models())
