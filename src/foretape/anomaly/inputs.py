"""From bars to what a rebuilder takes."""

from typing import final

import numpy as np

from foretape.anomaly.parts import PartRun, Parts
from foretape.anomaly.recipe import Recipe
from foretape.anomaly.surroundings import Inputs, Surroundings
from foretape.data.panel import Panel

BLOCK_CELLS = 4_000_000


@final
class FormulaColumns:
    """Adds the outputs of some formulas, or of none, to consecutive blocks of bars."""

    def __init__(self, formulas: tuple[str, ...], like: Panel) -> None:
        self._run = None
        if formulas:
            from foretape.features.running import FormulaRun  # loads TA-Lib

            self._run = FormulaRun(formulas, like, late_pools=True)
        self.names = self._run.names if self._run else ()
        self.pools_symbols = bool(self._run and self._run.pools_symbols)

    def feed(self, panel: Panel) -> Panel:
        if self._run is None:
            return panel
        return panel.with_columns(dict(zip(self.names, self._run.values(panel).T, strict=True)))


@final
class InputRun:
    def __init__(self, recipe: Recipe, like: Panel, window: int) -> None:
        self._formulas = FormulaColumns(recipe.formulas, like)
        self.pools_symbols = recipe.pools_symbols or self._formulas.pools_symbols
        self._parts = PartRun(recipe, len(like.symbols))
        self._surroundings = Surroundings(recipe, len(like.symbols), window)
        self.block_rows = max(BLOCK_CELLS // (len(recipe.parts) * (window + 15 + len(recipe.columns))), 1000)

    def feed(self, panel: Panel) -> tuple[Parts, Inputs]:
        parts = self._parts.feed(self._formulas.feed(panel))
        return parts, self._surroundings.feed(panel, parts)


def no_inputs(recipe: Recipe, window: int) -> Inputs:
    """Inputs of the right widths, for no bars."""
    columns = {name: np.empty(0) for name in recipe.columns}
    panel = Panel(("",), np.zeros(2, np.int64), np.empty(0, np.int64), recipe.calendar.clock, columns)
    return Surroundings(recipe, 1, window).feed(panel, PartRun(recipe, 1).feed(panel))
