"""Every public name documents its parameters, and has an example that runs."""

import doctest
import inspect
import re

import numpy as np
import pandas as pd
import pytest

import foretape as ft

NAMES = [name for name in ft.__all__ if callable(getattr(ft, name))]


def described(name):
    """The entries of a docstring, with those of the names that it refers to for the rest."""
    text = getattr(ft, name).__doc__
    entries = set(re.findall(r"^    \**(\w+):", inspect.cleandoc(text), re.MULTILINE))
    for sentence in re.findall(r"parameters are those of ([^.]+)", text):
        entries = entries.union(*map(described, re.findall(r"`(\w+)`", sentence)))
    return entries


@pytest.mark.parametrize("name", [name for name in NAMES if name != "InputError"])
def test_parameters_are_documented(name):
    public = getattr(ft, name)
    parameters = set(inspect.signature(public).parameters)
    if "Attributes:" in public.__doc__ and "Parameters:" not in public.__doc__:  # users receive it, and never build it
        assert {entry for entry in described(name) if not hasattr(public, entry)} <= parameters
    else:
        assert parameters - described(name) == set()


@pytest.mark.parametrize("name", NAMES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given = {"ft": ft, "np": np, "pd": pd, "bars": ft.simulate_market(), "__name__": "example"}
    example = doctest.DocTestParser().get_doctest(getattr(ft, name).__doc__, given, name, None, 0)
    failed, tried = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example)
    assert tried
    assert not failed
