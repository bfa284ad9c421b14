"""The contract suite for features. A function, and each of its outputs, is tested because it is registered."""

import tracemalloc
from functools import cache

import numpy as np
import pytest

import foretape as ft
from foretape.audit.laws import LAWS, Examinee
from foretape.features.functions import catalogue
from foretape.features.language.program import Program
from foretape.features.language.running import FormulaRun
from foretape.features.reference import example, output_names
from foretape.io.reading import as_panel

SMOOTH = ft.simulate_market(330, 3)
# Whole-number prices tie, and a suspension leaves them flat with no volume. One symbol lists late.
PRICES = ["open", "high", "low", "close"]
ROUGH = SMOOTH.assign(**{name: SMOOTH[name].round() for name in PRICES})
ROUGH.loc[250:315, PRICES], ROUGH.loc[250:315, "volume"] = ROUGH["close"][249], 0
ROUGH = ROUGH.drop(range(330, 600)).reset_index(drop=True)
MARKETS = {"smooth": SMOOTH, "rough": ROUGH}

BUILT_IN = [catalogue.function_named(name) for name in catalogue.names() if catalogue.find(name)]
OPERATORS = [f"close {sign} open" for sign in ("+", "-", "*", "/", "<", "<=", ">", ">=", "==", "!=", "and", "or")]
OTHERS = [*OPERATORS, "close ^ 2", "-close", "not close", "range", "price", "acos(ibs())", "asin(ibs())"]
OTHERS += ["zscore(rsi(kalman(close), 14).avg_gain, 60)", "cross_rank(diff(close)[2])", "sma(cross_mean(range), 5)"]


def formulas_of(function):
    call = example(function)
    return [call, *(f"{call}.{part}" for part in function.parts if part in output_names(function))]


GROUPS = {
    "bars": [text for each in BUILT_IN if not each.reads_time for text in formulas_of(each)] + OTHERS,
    "calendar": [example(each) for each in BUILT_IN if each.reads_time],
}


@cache
def subject(group, market):
    part, bars = ft.Features(GROUPS[group]), MARKETS[market]
    powers = price_powers(part.formulas)
    return Examinee(
        part, bars, bars["time"][200], price_power=lambda table, name: powers[name], reads_calendar=part.reads_calendar
    )


def price_powers(formulas):
    """For each output, the power of the prices' unit that it has; None where it declares no unit."""
    units = {output.name: output.series.quantity.unit for output in Program(formulas).outputs}
    return {name: None if unit is None else dict(unit).get("price", 0) for name, unit in units.items()}


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(("group", "market"), [("bars", "smooth"), ("bars", "rough"), ("calendar", "smooth")])
def test_every_feature_obeys_law(group, market, law):
    assert law(subject(group, market)) is None


def test_discovery_covers_all_of_talib_and_most_declare_a_unit():
    import talib

    assert {name.lower() for name in talib.get_functions()} < {function.name for function in BUILT_IN}
    undeclared = {name.partition("(")[0] for name, p in price_powers(GROUPS["bars"]).items() if p is None}
    mathematics = {name.lower() for name in talib.get_function_groups()["Math Transform"]} - {"sqrt"}
    assert undeclared == mathematics | {"log", "linearreg_angle", "thermometer", "one_hot", "agree"}


def test_warm_up_is_as_declared_and_never_zero():
    run = FormulaRun(GROUPS["bars"], panel := as_panel(SMOOTH))
    values = run.values(panel)[:330]
    declared = {output.name: output.series.warmup for output in run.outputs}
    found = dict(zip(run.names, np.isfinite(values).argmax(axis=0).tolist(), strict=True))
    assert found == declared
    assert {name for name, column in zip(run.names, values.T, strict=True) if np.isnan(column[150:]).any()} == {
        "acos(x=close)",
        "asin(x=close)",
    }


def test_bounded_outputs_are_as_declared():
    run = FormulaRun(GROUPS["bars"], panel := as_panel(SMOOTH))
    overshooting = ("cdl", "kdj", "wavetrend")  # their range is the usual one
    for output, column in zip(run.outputs, run.values(panel).T, strict=True):
        quantity = output.series.quantity
        if quantity.is_bounded and not output.name.startswith(overshooting):
            assert quantity.low - 1e-9 <= np.nanmin(column) <= np.nanmax(column) <= quantity.high + 1e-9, output.name


def test_any_cut_in_time_gives_the_batch_values_from_the_first_bar():
    bars = ROUGH.assign(
        volume=ROUGH["volume"].mask(ROUGH.index % 17 == 3), low=ROUGH["low"].mask(ROUGH.index % 29 == 5)
    )
    panel = as_panel(bars)
    expected = ft.compute(panel, GROUPS["bars"]).iloc[:, 2:].to_numpy()
    run, found = FormulaRun(GROUPS["bars"], panel), np.empty_like(expected)
    times = np.unique(panel.time)
    for stretch in np.split(times, [0, 1, 2, 5, 13, 14, 15, 29, 30, 31, 64, 65, 99, 100, 101, 102, 260, 311, 312]):
        rows = np.flatnonzero(np.isin(panel.time, stretch))
        found[rows] = run.values(panel.take(rows))
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_a_gap_in_one_input_is_an_absent_row_for_every_function():
    bars = SMOOTH[:330]
    # `where` needs only the branch that it takes.
    formulas = [text for each in BUILT_IN if each.name != "where" for text in formulas_of(each)]
    for column in ("high", "close", "volume"):
        run = FormulaRun(formulas, as_panel(bars))
        names = [output.name for output in run.outputs if column in output.series.columns]
        gone = bars.index.isin([0, 120, 121, 200])
        blank = run.feed(as_panel(bars.assign(**{column: bars[column].mask(gone)})))[names]
        absent = ft.compute(bars[~gone], formulas)[names]
        differing = ~np.isclose(blank[~gone], absent, equal_nan=True).all(axis=0) | blank[gone].notna().any()
        assert list(blank.columns[differing]) == []


def test_live_memory_is_flat():
    panel = as_panel(ft.simulate_market(2000))
    blocks, run = list(panel.blocks(200)), FormulaRun(GROUPS["bars"], panel)
    tracemalloc.start()
    try:
        sizes = []
        for block in blocks:
            run.skip(block)
            arrays = tracemalloc.take_snapshot().filter_traces(
                [tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)]
            )
            sizes.append(sum(trace.size for trace in arrays.traces))
    finally:
        tracemalloc.stop()
    assert sizes[-1] <= sizes[1] + 1000
