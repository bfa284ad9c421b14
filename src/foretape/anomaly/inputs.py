"""From bars to all that is known of them before a model looks."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import starmap
from typing import NamedTuple, TypeVar, final

import numpy as np

from foretape.anomaly.context import BarContext, ContextRun
from foretape.anomaly.flags import FlagRun, Flags
from foretape.anomaly.parts import PartRun, Parts
from foretape.anomaly.schema import PartSchema
from foretape.anomaly.shocks import ShockRun, Shocks
from foretape.core.arrays import Array
from foretape.data.panel import Panel
from foretape.stats.trailing import Previous

BLOCK_CELLS = 3_000_000
Rows = TypeVar("Rows", Parts, BarContext, Flags, Shocks)


class Prepared(NamedTuple):
    bars: Panel  # their symbols and times alone
    earlier_times: Array  # (row, 2): of the symbol's two bars before
    parts: Parts
    inputs: BarContext
    flags: Flags
    shocks: Shocks

    def rows_from(self, start: int) -> Array:
        return np.flatnonzero(self.bars.time >= start)

    def take(self, rows: Array) -> Prepared:
        def taken(arrays: Rows) -> Rows:
            return type(arrays)(*(array.take(rows, 0) for array in arrays))

        if len(rows) == len(self.bars):
            return self
        tables = taken(self.parts), taken(self.inputs), taken(self.flags), taken(self.shocks)
        return Prepared(self.bars.take(rows), self.earlier_times[rows], *tables)


@final
class FormulaColumns:
    """Adds the outputs of some formulas, or of none, to consecutive blocks of bars."""

    def __init__(self, formulas: tuple[str, ...], like: Panel) -> None:
        self._run = None
        if formulas:
            from foretape.features.language.running import FormulaRun  # loads TA-Lib

            self._run = FormulaRun(formulas, like, late_pools=True)
        self.names = self._run.names if self._run else ()
        self.pools_symbols = bool(self._run and self._run.pools_symbols)

    def feed(self, panel: Panel) -> Panel:
        if self._run is None:
            return panel
        return panel.with_columns(dict(zip(self.names, self._run.values(panel).T, strict=True)))


@final
class PreparationRun:
    def __init__(self, schema: PartSchema, like: Panel, window: int) -> None:
        self._formulas = FormulaColumns(schema.formulas, like)
        self.pools_symbols = schema.pools_symbols or self._formulas.pools_symbols
        self._parts = PartRun(schema, len(like.symbols))
        self._context = ContextRun(schema, like, window)
        self._flags = FlagRun(schema, len(like.symbols))
        self._shocks = ShockRun(schema, like)
        self._earlier = Previous(len(like.symbols), 1), Previous(len(like.symbols), 1)
        self._block_rows = max(BLOCK_CELLS // (len(schema.parts) * (window + 15 + len(schema.columns))), 1000)

    def blocks(self, panel: Panel) -> Iterator[Prepared]:
        """The next bars, in stretches of time that are small enough for memory."""
        if len(panel) <= self._block_rows:
            return iter([self._prepared(*self._broken_up(panel))])
        stages = _made_ahead(map(self._broken_up, panel.blocks(self._block_rows)))
        return _made_ahead(starmap(self._prepared, stages))

    def _broken_up(self, panel: Panel) -> tuple[Panel, Parts, Flags]:
        parts = self._parts.feed(self._formulas.feed(panel))
        return replace(panel, columns={}), parts, self._flags.feed(panel, parts)

    def _prepared(self, panel: Panel, parts: Parts, flags: Flags) -> Prepared:
        before = self._earlier[0].feed(panel.time[:, None].astype(np.float64), panel.offsets)
        earlier = np.concatenate([before, self._earlier[1].feed(before, panel.offsets)], 1)
        return Prepared(panel, earlier, parts, self._context.feed(panel, parts), flags, self._shocks.feed(panel, parts))


def _made_ahead[Item](items: Iterator[Item]) -> Iterator[Item]:
    """A thread makes the next item while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def no_inputs(schema: PartSchema, window: int) -> BarContext:
    """Inputs of the right widths, for no bars."""
    columns = {name: np.empty(0) for name in schema.columns}
    panel = Panel(("",), np.zeros(2, np.int64), np.empty(0, np.int64), schema.calendar.clock, columns)
    return ContextRun(schema, panel, window).feed(panel, PartRun(schema, 1).feed(panel))
