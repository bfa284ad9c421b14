"""What is measured of one signal on each date: its information coefficients, its groups' returns and their turnover."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.ranking.universe import ForwardReturns, Universe
from foretape.stats.ranks import BOTTOM, TOP, Sorted
from foretape.trading.sizing import FEWEST_RANKED

FEWEST_EARLIER_VALUES = 20  # among which a lone symbol's signal is ranked as it goes


class Measures(NamedTuple):
    """Each array has a row for each date, which is NaN where nothing could be measured."""

    ic: Array
    open_ic: Array
    group_returns: Array  # (date, group): from the close, less the mean of those that it is ranked with
    turnover: Array  # (date, bottom or top): the share of the group that was not in it a horizon before
    spread: Array  # the top group's return from the next open, less the bottom one's and the costs
    foreseen: Array | None  # for a lone symbol: see `_without_hindsight`


def measure(
    universe: Universe, signal: Sorted, outcomes: ForwardReturns, earlier: Array, groups: int, cost: float
) -> Measures:
    """`earlier` is the universe's, for the horizon. `cost` is a share of each purchase and sale."""
    ic, open_ic = (coefficients(universe, signal, each) for each in (outcomes.from_close, outcomes.from_open))
    returns, _ = _group_returns(universe, signal, outcomes.from_close, groups, np.isfinite(ic))
    if universe.is_one_symbol:
        unknown = np.full((len(ic), 2), np.nan)
        return Measures(ic, open_ic, returns, unknown, unknown[:, 0], _without_hindsight(signal, outcomes.from_open))
    traded, ends = _group_returns(universe, signal, outcomes.from_open, groups, np.isfinite(open_ic))
    turnover, held = np.empty((2, len(ic), 2))
    for side in (BOTTOM, TOP):
        before = np.append(ends[side], 0)[earlier]
        held[:, side] = universe.date_sums(ends[side])
        turnover[:, side] = universe.date_sums((ends[side] - before).clip(0)) / held[:, side].clip(1e-300)
    spread = traded[:, -1] - traded[:, 0] - 2 * cost * turnover.sum(1)  # each newcomer is a purchase and a sale
    has_predecessor = np.pad(held[:, TOP] > 0, (outcomes.horizon, 0))[: len(ic)]
    turnover[~(has_predecessor & np.isfinite(ic))] = np.nan
    return Measures(ic, open_ic, returns, turnover, spread, None)


def coefficients(universe: Universe, signal: Sorted, returns: Sorted) -> Array:
    """Spearman's correlation on each date. For a lone symbol, terms whose mean is that correlation over time."""
    x, y = signal.ranks(returns), returns.ranks(signal)
    missing = np.isnan(x)
    x[missing] = y[missing] = 0
    products, cases = universe.date_sums(x * y), universe.date_sums(~missing)
    if universe.is_one_symbol:
        scale, is_enough = np.sqrt(np.sum(x**2) * np.sum(y**2)) / max(cases.sum(), 1), cases > 0
    else:
        scale, is_enough = np.sqrt(universe.date_sums(x**2) * universe.date_sums(y**2)), cases >= FEWEST_RANKED
    return np.asarray(np.divide(products, scale, out=np.full(len(cases), np.nan), where=is_enough & (scale > 0)))


def _group_returns(
    universe: Universe, signal: Sorted, returns: Sorted, groups: int, is_ranked: Array
) -> tuple[Array, Array]:
    sums, weights, ends = signal.group_sums(returns.values, universe.date, groups)
    means, dates = np.full((len(is_ranked), groups), np.nan), len(sums)
    np.divide(sums, weights, out=means[:dates], where=(weights > 0) & is_ranked[:dates, None])
    return means, ends


def _without_hindsight(signal: Sorted, returns: Sorted) -> Array:
    """Each value's rank among the earlier ones, times the signed rank of the return that followed.

    Over a whole series, a slow signal such as the price is lowest before its rises, even on a random walk
    (Stambaugh's bias). These terms use nothing that was unknown about the signal, so on such a walk their mean is zero.
    """
    past = pd.Series(signal.values).expanding(FEWEST_EARLIER_VALUES)
    so_far = ((past.rank() - 0.5) / past.count() - 0.5).to_numpy()
    size = Sorted.of(np.abs(returns.values), returns.starts).ranks() + 0.5
    return np.asarray(so_far * np.sign(returns.values) * size)
