import numpy as np
import pytest

import foretape as ft
from foretape.inputs.formulas import ScaledFormulaRun
from foretape.io.reading import as_panel

BARS = ft.simulate_market(500, 2)
FORMULAS = [*ft.feature_set("ruggiero"), "close", "log(close)", "obv()", "cross_mean(close)"]


def scaled(bars, formulas):
    panel = as_panel(bars)
    return ScaledFormulaRun(formulas, panel).values(panel)


def test_flags_and_codes_stay_and_oscillators_are_centred():
    kept = ["close > open", "(close > open) - (close < open)", "breakout()", "weekday().friday", "zscore(20)"]
    formulas = [*kept, "rsi(14)", "ema(rsi(14), 3) - 50", "willr(14)", "cdlengulfing()"]
    raw = ft.compute(BARS, formulas).iloc[:, 2:].to_numpy()
    expected = (raw - [0, 0, 0, 0, 0, 50, 0, -50, 0]) / [1, 1, 1, 1, 1, 50, 50, 50, 100]
    np.testing.assert_allclose(scaled(BARS, formulas), expected, atol=1e-6)


def test_other_inputs_are_of_about_unit_size():
    values = scaled(BARS, ["diff(close)", "volume", "atr()", "sma(20)"])
    assert values.dtype == np.float32
    assert np.nanstd(values, axis=0) == pytest.approx([1] * 4, abs=0.35)
    assert np.isnan(values[:9]).all()


@pytest.mark.parametrize("factor", [2.0**30, 2.0**-30])
def test_the_unit_of_prices_does_not_matter(factor):
    bars = BARS.assign(**{name: BARS[name] * factor for name in ("open", "high", "low", "close")})
    np.testing.assert_allclose(scaled(bars, FORMULAS), scaled(BARS, FORMULAS), atol=1e-5)


def test_bars_fed_in_turn_give_the_batch_values():
    panel = as_panel(BARS)
    run, expected = ScaledFormulaRun(FORMULAS, panel), scaled(BARS, FORMULAS)
    for block in panel.blocks(130):
        np.testing.assert_allclose(run.values(block), expected[np.isin(panel.time, block.time)], atol=1e-6)


def test_stale_prices_give_calm_inputs():
    values = scaled(BARS[:500].assign(close=np.r_[np.full(499, 0.1), 0.2]), ["wma(7)", "diff(close)"])
    assert np.nanmax(np.abs(values[:-1])) < 1e-3
    assert values[-1].tolist() == [6, 6]


def test_other_symbols_prices_arrive_a_bar_late_but_not_their_volumes_or_ranges():
    formulas = ["cross_rank(diff(close))", "cross_rank(volume)", "cross_rank(range)"]
    expected = 2 * ft.compute(BARS, [f"{formulas[0]}[1]", *formulas[1:]]).iloc[:, 2:] - 1
    np.testing.assert_array_equal(scaled(BARS, formulas), expected)


def test_names_do_not_depend_on_the_bars():
    lone = as_panel(BARS[["symbol", "time", "close"]])
    run = ScaledFormulaRun(ft.feature_set("default"), lone)
    assert run.names == ScaledFormulaRun(ft.feature_set("default"), as_panel(BARS)).names
    assert np.isnan(run.values(lone)[:, run.names.index("adx_14")]).all()
    assert scaled(BARS, []).shape == (1000, 0)
