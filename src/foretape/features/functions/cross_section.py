"""Statistics across the symbols that have a value at the same time, in bars of the same length."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.features.functions.actions import Block, OnBlock
from foretape.features.functions.function import Function, gives, series
from foretape.features.functions.quantities import STANDARD, Rule, level, number

ROUNDING = 1e-13  # what is left, relative to their level, when the mean of equal values is taken from them


def _mean(block: Block, x: Array) -> Array:
    known = ~np.isnan(x)
    means = np.bincount(block.moments, np.where(known, x, 0)) / np.bincount(block.moments, known)
    return np.where(known, means[block.moments], np.nan)


def _zscore(block: Block, x: Array) -> Array:
    mean = _mean(block, x)
    deviation = np.sqrt(_mean(block, (x - mean) ** 2))
    return np.where(deviation <= ROUNDING * np.abs(mean), 0, (x - mean) / deviation)


def _rank(block: Block, x: Array) -> Array:
    ranks = pd.Series(x, copy=False).groupby(block.moments, sort=False).rank().to_numpy()
    others = np.bincount(block.moments, ~np.isnan(x))[block.moments] - 1
    return np.asarray(np.where(others > 0, (ranks - 1) / others, ranks / 2))


def _across(name: str, function: Callable[[Block, Array], Array], rule: Rule, about: str) -> Function:
    return Function(
        name=name,
        about=about,
        group="Across symbols",
        series=series("x"),
        action=OnBlock(function),
        outputs=gives(rule),
        pools_symbols=True,
    )


FUNCTIONS = (
    _across("cross_rank", _rank, number(0, 1), "From 0 for the lowest to 1 for the highest. Ties share; alone: 0.5."),
    _across("cross_zscore", _zscore, STANDARD, "x less the symbols' mean, in their standard deviations. All equal: 0."),
    _across("cross_mean", _mean, level, "The mean over the symbols."),
)
