"""Runs formulas on bars, carrying their state from one call to the next."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.arrays import Array
from foretape.core.threads import thread_map
from foretape.data.known_at import symbol_cohorts
from foretape.data.panel import Panel
from foretape.features.functions.actions import Block, without_infinities
from foretape.features.language.columns import column_for, feedable
from foretape.features.language.graph import Slot, Step
from foretape.features.language.program import Program

BLOCK_ROWS = 40_000  # few enough that a block's intermediate series stay in the processor's cache


@final
class FormulaRun:
    """The formulas' outputs for the symbols and columns of `like`. However the bars are cut in time, they are equal.

    With `late_pools`, a statistic across symbols arrives one bar late unless it is of volumes and ranges alone: markets
    close at different hours, so one's move on a date can give away another's. With `blanks`, an optional formula that
    these bars cannot feed stays, as NaN. A run that is not `resumable` takes one call, and keeps no state.
    """

    def __init__(
        self,
        formulas: str | Iterable[str] | Program,
        like: Panel,
        *,
        late_pools: bool = False,
        blanks: bool = False,
        resumable: bool = True,
    ) -> None:
        program = formulas if isinstance(formulas, Program) else Program(formulas, late_pools=late_pools)
        read = {name for output in program.outputs for name in output.series.columns}
        self._columns = {name: found for name in read if (found := column_for(name, like))}
        fed = feedable(program.outputs, self._columns, like)
        self.outputs = program.outputs if blanks else fed
        self.names = tuple(output.name for output in self.outputs)
        slots = {output.name: output.series.slot for output in fed}
        self._slots = [slots.get(name, Slot(np.nan)) for name in self.names]
        self.steps = program.steps_for(fed)
        self.pools_symbols = any(step.function.pools_symbols for step in self.steps)
        self._cohorts = symbol_cohorts(like) if self.pools_symbols else None
        actions = [(step.function.action, step) for step in self.steps]
        self._workers = [action.start(step.settings, step.outputs, resumable) for action, step in actions if action]
        last_use = {slot.source: step for step in self.steps for slot in step.inputs}
        kept = {slot.source for slot in self._slots}
        self._read = [source for source in {*last_use, *kept} if isinstance(source, str)]
        self._spent: dict[Step, list[Step]] = {step: [] for step in self.steps}
        for source, step in last_use.items():
            if isinstance(source, Step) and source not in kept:
                self._spent[step].append(source)

    def values(self, panel: Panel) -> Array:
        """Take in the next bars, and give their outputs, shaped (row, output)."""
        table = np.empty((len(self._slots), len(panel)))

        def fill(symbols: tuple[int, int]) -> None:
            rows = slice(panel.offsets[symbols[0]], panel.offsets[symbols[1]])
            for column, values in zip(table, self._run(panel, *symbols), strict=True):
                column[rows] = values

        thread_map(fill, self._groups(panel))
        return table.T

    def columns(self, panel: Panel) -> list[Array]:
        """As `values`, as separate arrays. This spares one long series a copy, which can cost as much as the work."""
        if len(groups := self._groups(panel)) != 1:
            return list(self.values(panel).T)
        results = self._run(panel, *groups[0])
        taken = {id(_owner(values)) for values in panel.columns.values()}
        for index, values in enumerate(results):
            if isinstance(values, float) or id(_owner(values)) in taken:
                results[index] = np.full(len(panel), values)
            taken.add(id(_owner(results[index])))
        return results

    def feed(self, panel: Panel) -> pd.DataFrame:
        """As `values`, as rows of the features table."""
        return panel.table(dict(zip(self.names, self.columns(panel), strict=True)))

    def skip(self, panel: Panel) -> None:
        thread_map(lambda symbols: self._run(panel, *symbols) and None, self._groups(panel))

    def add_events(self, events: Any) -> None:
        """Formulas read none."""

    def _groups(self, panel: Panel) -> list[tuple[int, int]]:
        """Runs of symbols that can be worked on apart."""
        if self.pools_symbols or len(panel) <= BLOCK_ROWS:
            return [(0, len(panel.symbols))] if len(panel) else []
        edges = np.searchsorted(panel.offsets, np.arange(0, len(panel), BLOCK_ROWS))
        groups = pairwise([*edges.tolist(), len(panel.symbols)])
        return [(first, last) for first, last in groups if panel.offsets[last] > panel.offsets[first]]

    def _run(self, panel: Panel, first: int, last: int) -> list[Any]:
        rows = slice(panel.offsets[first], panel.offsets[last])
        offsets = panel.offsets[first : last + 1] - rows.start
        block = Block(first, offsets, panel.time[rows], panel.clock, cohorts=self._cohorts)
        held: dict[Any, Any] = {}

        def values_of(slots: Iterable[Slot]) -> list[Any]:
            return [source if isinstance(source, float) else held[source][output] for source, output in slots]

        with np.errstate(all="ignore"):
            for name in self._read:
                column = np.ascontiguousarray(panel.column(self._columns[name])[rows], np.float64)
                if np.isfinite(column.sum()):  # twice as quick as testing each value
                    block.complete.add(id(column))
                else:
                    column = without_infinities(column)
                held[name] = (column,)
            for step, worker in zip(self.steps, self._workers, strict=True):
                held[step] = worker(block, values_of(step.inputs))
                for source in self._spent[step]:
                    del held[source]
        return values_of(self._slots)


def _owner(values: Array) -> Array:
    """The array whose memory this one views."""
    return values.base if isinstance(values.base, np.ndarray) else values
