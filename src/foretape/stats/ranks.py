"""Ranks within cells, such as the symbols of one date. Cell c has the rows `starts[c]:starts[c + 1]`.

Sorting is the costly step, so it is done once, and ranks among any of the rows are read off that order.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from foretape.core.arrays import Array, kernel, plain

BOTTOM, TOP = 0, 1


class Sorted(NamedTuple):
    values: Array
    order: Array  # each cell's rows by rising value
    starts: Array

    @staticmethod
    def of(values: Array, starts: Array) -> Sorted:
        values = plain(values)
        # NumPy sorts with vector instructions, several times as fast as Numba, but not if it meets a NaN.
        keys, order = np.where(np.isnan(values), np.inf, values), np.empty(len(values), np.int64)
        for first, stop in pairwise(starts.tolist()):
            order[first:stop] = keys[first:stop].argsort()
        return Sorted(values, order + starts[:-1].repeat(np.diff(starts)), starts)

    def ranks(self, beside: Sorted | None = None) -> Array:
        """Centred ranks from −0.5 to 0.5, with ties at their mean. NaN where a value is missing here or `beside`."""
        return _ranks(self.values, self.order, self.starts, (beside or self).values)

    def group_sums(self, outcomes: Array, period: Array, groups: int) -> tuple[Array, Array, Array]:
        """Cut each cell into equal groups, from the lowest values up. Tied rows share the places that they cover.

        Gives the sums of `outcomes` less their cell's mean, and their weights, both by each row's `period` and by
        group; then each row's share in the `BOTTOM` and `TOP` groups.
        """
        return _group_sums(self.values, self.order, self.starts, plain(outcomes), period, groups)


@kernel
def _tie_end(values: Array, rows: Array, first: int, count: int) -> int:
    stop = first + 1
    while stop < count and values[rows[stop]] == values[rows[first]]:
        stop += 1
    return stop


@kernel
def _known_rows(values: Array, beside: Array, order: Array, rows: Array) -> int:
    """Put the rows that have both values into `rows`, and count them."""
    count = 0
    for row in order:
        rows[count] = row
        count += not (np.isnan(values[row]) or np.isnan(beside[row]))
    return count


@kernel
def _ranks(values: Array, order: Array, starts: Array, beside: Array) -> Array:
    ranks, rows = np.full(len(values), np.nan), np.empty(len(values), np.int64)
    for cell in range(len(starts) - 1):
        count, first = _known_rows(values, beside, order[starts[cell] : starts[cell + 1]], rows), 0
        while first < count:
            stop = _tie_end(values, rows, first, count)
            for place in range(first, stop):
                ranks[rows[place]] = (first + stop - count) / (2 * count)
            first = stop
    return ranks


@kernel
def _group_sums(
    values: Array, order: Array, starts: Array, outcomes: Array, period: Array, groups: int
) -> tuple[Array, Array, Array]:
    sums, weights = np.zeros((period.max() + 1, groups)), np.zeros((period.max() + 1, groups))
    ends, rows = np.zeros((2, len(values))), np.empty(len(values), np.int64)
    for cell in range(len(starts) - 1):
        count = _known_rows(values, values, order[starts[cell] : starts[cell + 1]], rows)
        if count < 2:
            continue
        mean = np.nanmean(outcomes[rows[:count]])
        first = stop = place = 0  # rows from `first` to `stop` are tied
        for group in range(groups):
            group_stop = (group + 1) * (count - 1) // groups + 1  # a row on a quantile belongs to the lower group
            while place < group_stop:
                if place == stop:
                    first, stop = place, _tie_end(values, rows, place, count)
                share = (min(stop, group_stop) - place) / (stop - first)
                for at in range(first, stop):
                    row = rows[at]
                    if group in (0, groups - 1):
                        ends[TOP if group else BOTTOM, row] = share
                    if not np.isnan(outcomes[row]):
                        sums[period[row], group] += share * (outcomes[row] - mean)
                        weights[period[row], group] += share
                place = min(stop, group_stop)
    return sums, weights, ends
