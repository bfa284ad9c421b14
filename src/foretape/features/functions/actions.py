"""The three ways in which a function meets the bars: row by row, symbol by symbol, or across the panel."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
from itertools import pairwise
from typing import Any, Protocol, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.data.clock import Clock
from foretape.data.known_at import pool_keys

type Feeder = Callable[..., Sequence[Array]]  # one symbol's next known values in, an array for each output out


@final
@dataclass(eq=False)
class Block:
    """The bars of some neighbouring symbols, while formulas run on them."""

    first_symbol: int
    offsets: Array
    time: Array
    clock: Clock
    complete: set[int] = field(default_factory=set)  # the ids of columns that have no gap
    cohorts: Array | None = None  # by symbol: only those whose bars of one time end together are pooled

    @cached_property
    def moments(self) -> Array:
        """A small number for each row, equal where the bars end together."""
        keys = self.time if self.cohorts is None else pool_keys(self.time, self.offsets, self.cohorts)
        return np.asarray(pd.factorize(keys)[0])

    def known(self, inputs: Sequence[Array]) -> Array | None:
        """The rows at which all inputs are known; None if that is all of them."""
        masks = [np.isfinite(values) for values in inputs if id(values) not in self.complete]
        if not masks:
            return None
        mask: Array = reduce(np.logical_and, masks)
        return None if mask.all() else mask


type Worker = Callable[[Block, Sequence[Any]], Sequence[Array]]


class Action(Protocol):
    def start(self, settings: Mapping[str, Any], outputs: int, resumable: bool) -> Worker:
        """A fresh worker. Unless it must be `resumable`, it sees each symbol once and need keep no state."""


@final
@dataclass(frozen=True)
class RowByRow:
    """No memory. The function gets arrays or numbers, and must give NaN where an input is NaN."""

    function: Callable[..., Any]

    def start(self, settings: Mapping[str, Any], outputs: int, resumable: bool) -> Worker:
        return lambda block, inputs: as_tuple(self.function(*inputs, **settings))


@final
@dataclass(frozen=True)
class OnBlock:
    """No memory, but the function gets the block first, for its times or its other symbols."""

    function: Callable[..., Any]

    def start(self, settings: Mapping[str, Any], outputs: int, resumable: bool) -> Worker:
        return lambda block, inputs: as_tuple(self.function(block, *inputs, **settings))


@final
@dataclass(frozen=True)
class EachSymbol:
    """A feeder for each symbol, which never sees a gap: this is law 4 for every function with a memory.

    `once` may make a quicker feeder that keeps no state.
    """

    feeder: Callable[..., Feeder]
    once: Callable[..., Feeder] | None = None

    def start(self, settings: Mapping[str, Any], outputs: int, resumable: bool) -> Worker:
        feeders: dict[int, Feeder] = {}
        stateless = None if resumable or self.once is None else self.once(**settings)

        def feeder_of(symbol: int) -> Feeder:
            feeder = stateless or feeders.get(symbol) or self.feeder(**settings)
            if resumable:
                feeders[symbol] = feeder
            return feeder

        return partial(_by_symbol, feeder_of, outputs)


def _by_symbol(feeder_of: Callable[[int], Feeder], outputs: int, block: Block, inputs: Sequence[Any]) -> list[Array]:
    rows, offsets = len(block.time), block.offsets
    inputs = [np.full(rows, values) if isinstance(values, float) else values for values in inputs]
    if (known := block.known(inputs)) is not None:
        inputs = [values[known] for values in inputs]
        offsets = offsets - np.searchsorted(np.flatnonzero(~known), offsets)
    pieces = [
        feeder_of(symbol)(*[values[start:stop] for values in inputs])
        for symbol, (start, stop) in enumerate(pairwise(offsets.tolist()), block.first_symbol)
        if stop > start
    ]
    results = list(pieces[0]) if len(pieces) == 1 else [np.concatenate(each) for each in zip(*pieces, strict=True)]
    if known is None:
        return results
    spread = [np.full(rows, np.nan) for _ in range(outputs)]
    for target, values in zip(spread, results, strict=False):
        target[known] = values
    return spread


@final
class Replay:
    """Law 2 for a finite window: the last bars are kept, and go through the batch code again with the new ones."""

    def __init__(self, function: Callable[..., Any], lookback: int | None) -> None:
        """With no `lookback`, every bar is kept."""
        self._function, self._lookback = function, lookback
        self._tails: list[Array] = []

    def __call__(self, *inputs: Array) -> list[Array]:
        new = len(inputs[0])
        whole = [np.concatenate(pair) for pair in zip(self._tails, inputs, strict=True)] if self._tails else inputs
        first = 0 if self._lookback is None else max(len(whole[0]) - self._lookback, 0)
        self._tails = [values[first:].copy() for values in whole]
        return [values[-new:] for values in as_tuple(self._function(*whole))]


def as_tuple(results: Any) -> tuple[Array, ...]:
    return results if isinstance(results, tuple) else (results,)


def without_infinities(values: Any) -> Any:
    """A division by zero or an overflow is a missing value."""
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values
