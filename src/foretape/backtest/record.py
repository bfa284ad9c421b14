"""What a walk-forward test leaves behind, for the scores, verdicts and tables to read."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import final

import numpy as np
import pandas as pd

from foretape.backtest.cases import Cases, Truth, Yardstick
from foretape.backtest.metrics import Grouping
from foretape.backtest.scoring import BacktestSpec
from foretape.core.arrays import Array, offsets_of
from foretape.forecast.aggregates import Aggregate
from foretape.forecast.forecasts import Forecasts

TABLE_ROWS = 400_000  # in one block of the forecast table


@final
@dataclass(frozen=True, eq=False)
class Record:
    spec: BacktestSpec
    names: tuple[str, ...]  # of the spec's models, unique
    truth: Truth
    sums: Array  # (model, target, row, measure)
    blocks: list[list[Forecasts]]  # (block of time, tested model)

    @property
    def targets(self) -> tuple[str, ...]:
        return self.spec.models[0].targets

    def sums_by(self, grouping: Grouping, target: str) -> Array:
        """Shaped (model, row, measure)."""
        return self.sums[:, self.targets.index(target), self.spec.groups.rows(grouping)]

    def cases(self, model: int, target: str, steps: slice = slice(None)) -> Iterator[Cases]:
        """A tested model's cases in order of time; `steps` must start at the first."""
        for block in self.blocks:
            whole = block[model]
            yield self.truth.cases(replace(whole, times=whole.times[:, steps], change=whole.change[:, steps]), target)

    def aggregate_of(self, target: str) -> Aggregate | None:
        return self.blocks[0][0].aggregates.get(target)

    def is_walk(self, target: str) -> bool:
        """Whether any fold took the target for a walk, whose centre is a call on direction."""
        return any(block[0].transforms[block[0].output_of(target)].is_walk for block in self.blocks)

    def tables(self) -> Iterator[pd.DataFrame]:
        """The forecast table in blocks of rows, by model, symbol, target, origin and step."""
        panel, most = self.truth.panel, max(TABLE_ROWS // (self.spec.groups.horizon * len(self.targets)), 1)
        first = self.blocks[0][0]
        unlogged = {target: replace(first.transforms[first.output_of(target)], log=False) for target in self.targets}
        raw = {target: self.truth.yardstick(each, first.aggregates.get(target)) for target, each in unlogged.items()}
        counts = sum(np.bincount(block[0].symbol, minlength=len(panel.symbols)) for block in self.blocks)
        offsets = offsets_of(np.asarray(counts))
        # A batch is either one symbol, however long, or several that fit in two blocks.
        is_long = np.diff(offsets) > most
        cuts = np.flatnonzero((np.diff(offsets[:-1] // most) > 0) | is_long[1:] | is_long[:-1]) + 1
        for model in range(self.spec.kept):
            for low, high in pairwise([0, *cuts.tolist(), len(panel.symbols)]):
                wholes = (block[model] for block in self.blocks)
                parts = [whole.take(slice(*np.searchsorted(whole.symbol, [low, high]))) for whole in wholes]
                parts = [part for part in parts if len(part.origin)]
                if is_long[low]:
                    alone = (replace(part, targets=(target,)) for target in self.targets for part in parts)
                    yield from (self._table(part, model, raw) for part in alone)
                elif parts:
                    yield self._in_order([self._table(run, model, raw) for run in _joined_runs(parts)])

    def _table(self, forecasts: Forecasts, model: int, raw: dict[str, Yardstick]) -> pd.DataFrame:
        rows, levels, truth = self.truth.rows_of(forecasts), self.spec.levels, {}
        for target in forecasts.targets:
            truth[target] = values = raw[target].ahead(rows, self.spec.groups.horizon)
            if forecasts.is_return(target):
                truth[target] = forecasts.as_returns(values[..., None])[..., 0]
        if levels.asked != levels.forecast:
            asked = forecasts.change[..., levels.positions(levels.asked)]
            forecasts = replace(forecasts, levels=levels.asked, change=asked)
        table = forecasts.table(self.truth.panel, truth)
        return table.assign(model=self.names[model]) if self.spec.kept > 1 else table

    def _in_order(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        if len(tables) == 1:
            return tables[0]
        table, symbols = pd.concat(tables, ignore_index=True), self.truth.panel.symbols
        keys = pd.Index(self.targets).get_indexer(table["target"]), pd.Index(symbols).get_indexer(table["symbol"])
        return table.take(np.lexsort(keys)).reset_index(drop=True)


def _joined_runs(parts: list[Forecasts]) -> list[Forecasts]:
    """Consecutive blocks as one, for as long as their units stay the same."""
    runs = groupby(parts, lambda part: [transform.log for transform in part.transforms])
    return [Forecasts.joined(list(run)) for _, run in runs]
