import pickle

import numpy as np
import pandas as pd
import pytest

import foretape as ft
from foretape.audit import laws
from foretape.core.formula_text import USER_FUNCTIONS
from tests.laws.test_features import price_powers

BARS = ft.simulate_market(200, 2)


def on_trial(formula):
    part = ft.Features(formula)
    powers = price_powers(part.formulas)
    return laws.Examinee(part, BARS, BARS["time"][100], price_power=lambda table, name: powers[name])


@pytest.mark.parametrize("law", laws.LAWS)
def test_an_honest_function_gets_every_law_for_free(law):
    @ft.register(lookback=lambda n, share: n - 1, unit_power=1, outputs=["up", "down"])
    def envelope(high, low, n: int, share=0.5):
        return pd.Series(high).rolling(n).quantile(share), pd.Series(low).rolling(n).quantile(1 - share)

    ft.register(lambda x: np.maximum.accumulate(x), name="record", unit_power=1)
    assert law(on_trial(["envelope(9, 0.9)", "rsi(record(close))", "vs_average(close, 5).log"])) is None


@pytest.mark.parametrize("lookback", [None, 4])
@pytest.mark.parametrize(
    "leak",
    [
        lambda x: np.convolve(x, np.ones(5) / 5, "same"),
        lambda x: (x - x.mean()) / x.std(),
        lambda x: pd.Series(x).shift(-1),
    ],
)
def test_a_leak_is_caught(leak, lookback):
    ft.register(leak, name="leak", lookback=lookback)
    assert laws.no_look_ahead(on_trial("leak(close)")).startswith("leak(close) for SIM")


def test_a_false_declaration_is_caught():
    ft.register(lambda x: np.cumsum(x), name="total", lookback=3, unit_power=0)
    assert laws.live_equals_batch(on_trial("total(close)"))
    assert laws.units_do_not_matter(on_trial("total(close)"))


def test_a_function_that_writes_to_its_argument_harms_nothing():
    ft.register(lambda x: np.negative(x, out=x), name="flip")
    table = ft.compute(BARS, ["a = diff(close)", "b = flip(a)"])
    np.testing.assert_array_equal(table["a"], -table["b"])
    assert table["a"][1] == BARS["close"][1] - BARS["close"][0]


def test_mistakes_are_named():
    with pytest.raises(ft.InputError, match="cannot be a name"):
        ft.register(lambda x: x)
    with pytest.raises(ft.InputError, match="one or more series"):
        ft.register(lambda n=3: n, name="nothing")
    ft.register(lambda x: np.diff(x), name="short")
    with pytest.raises(ft.InputError, match=r"got 200 values and gave arrays shaped \[\(199,\)\]"):
        ft.compute(BARS, "short(close)")


def double(x, n=1):
    return 2 * x


@pytest.mark.parametrize("name", ["skew", "lag", "mean"])  # TA-Lib's, ours, and an alias
def test_a_user_s_function_wins_over_a_built_in_one(name):
    ft.register(double, name=name)
    np.testing.assert_array_equal(ft.compute(BARS, f"x = {name}(close, 5)")["x"], 2 * BARS["close"])
    np.testing.assert_allclose(ft.compute(BARS, f"x = vs_average(close, 5, {name}).log")["x"], -np.log(2))


def test_built_in_functions_sets_and_earlier_features_keep_their_meaning():
    formulas = ["close[1]", "range", "rsi(close).avg_gain", "vs_average(close, 5)", *ft.feature_set("default")]
    earlier = ft.Features("sma(close, 5)")
    before = ft.compute(BARS, formulas), earlier.predict(BARS)
    for name in ("lag", "log", "positive", "rma", "sma", "diff", "zscore"):
        ft.register(double, name=name)
    pd.testing.assert_frame_equal(ft.compute(BARS, formulas), before[0])
    pd.testing.assert_frame_equal(earlier.predict(BARS), before[1])


def test_a_worker_that_lacks_the_user_s_function_does_not_take_the_built_in_one():
    ft.register(double, name="skew")
    sent = pickle.dumps(ft.Features("skew(close)"))
    USER_FUNCTIONS.clear()
    with pytest.raises(ft.InputError, match="skew is a function of your own"):
        pickle.loads(sent).predict(BARS)
