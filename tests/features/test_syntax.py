import contextlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foretape as ft
from foretape.features.functions import catalogue
from foretape.features.language.syntax import BINDING, Call, Name, OutputOf, parse, written

QUICK = settings(max_examples=200, derandomize=True, deadline=None, database=None)
BARS = ft.simulate_market(40)

WORDS = st.from_regex(r"[b-m][a-z_0-9]{0,4}", fullmatch=True)
LEAVES = (
    st.floats(0, 1e300).map(abs)
    | st.builds(Name, st.lists(WORDS, min_size=1, max_size=2).map(".".join))
    | st.builds(Name, st.text(st.characters(exclude_characters="`"), min_size=1, max_size=6), st.just(True))
)
TREES = st.recursive(
    LEAVES,
    lambda inner: (
        st.builds(Call, st.sampled_from(sorted(BINDING)), st.tuples(inner, inner))
        | st.builds(Call, st.sampled_from(["not", "0-"]), st.tuples(inner))
        | st.builds(Call, WORDS, st.lists(inner, max_size=3).map(tuple), st.tuples(st.tuples(WORDS, inner)))
        | st.builds(OutputOf, inner, WORDS)
    ),
    max_leaves=8,
)
ARGUMENTS = st.sampled_from(
    ["close", "volume", "-close", "0", "1", "2", "3", "-1", "2.5", "1e9", "ema", "[1, 2]", "n=2"]
)
PIECES = st.sampled_from([*"()[],.=+-*/^<>`'\"?! 1é\0\n", "rsi(", "macd(", "close", "and", "not", "signal", "1e999"])


@QUICK
@given(TREES)
def test_a_written_tree_parses_back(tree):
    assert parse(written(tree)).tree == tree


@QUICK
@given(st.text(max_size=20) | st.lists(PIECES, max_size=12).map("".join))
def test_any_text_computes_or_is_refused_in_words(text):
    with contextlib.suppress(ft.InputError):
        assert len(ft.compute(BARS, text)) == len(BARS)


@settings(QUICK, max_examples=600)
@given(st.sampled_from([n for n in catalogue.names() if not n.startswith("cdl")]), st.lists(ARGUMENTS, max_size=5))
def test_any_call_computes_finite_values_or_is_refused_in_words(name, arguments):
    with contextlib.suppress(ft.InputError):
        assert not np.isinf(ft.compute(BARS, f"{name}({', '.join(arguments)})").iloc[:, 2:].to_numpy()).any()


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("1 + close * 3 - 4 / 2", 5),
        ("10 - close - 3", 5),
        ("12 / close / 3", 2),
        ("-close ^ 2", -4),
        ("close ** 3 ** 2", 512),
        ("close ^ -1 * 4", 2),
        ("close > 1 & close < 3", 1),
        ("close > 5 and close > 0 or close == 2", 1),
        ("not close > 5 AND close != 2", 0),
        ("+close × .5e1 − 1.", 9),
        ("IF(Close >= 2, 7, 8)", 7),
        ("x = close <= 2", 1),
    ],
)
def test_operators_bind_as_in_arithmetic(formula, expected):
    assert ft.compute(pd.DataFrame({"close": [2.0, 2.0]}), formula).iloc[0, 2] == expected


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("", "it ends where a number, a column or a function should come"),
        ("rsi(close, 14", "it ends where ',' or ')' should come"),
        ("adj close", "backticks"),
        ("where(close + 1 = 2, 1, 0)", "To compare, write =="),
        ("1 < close < 3", "do not chain"),
        ("rsi(n=3, close)", "name=value"),
        ("1e999", "too large"),
        ("close + " * 300 + "1", "limit is 2,000"),
        ("(" * 100 + "close" + ")" * 100, "nested more than 64"),
        ("close" + "+1" * 100, "nested more than 64"),
        ("close" + "[1]" * 100, "nested more than 64"),
        ("__import__('os')", "no function '__import__'"),
        ("rsi(close).__class__", "no output '__class__'"),
        ("[x for x in close]", "character 4 is 'for'"),
        ("lambda: 1", "character 7 is ':'"),
    ],
)
def test_bad_syntax_is_named(formula, words):
    with pytest.raises(ft.InputError) as refusal:
        ft.Features(formula)
    assert words in str(refusal.value)
    assert len(str(refusal.value)) < 250
