"""`compute` and `Features`: formulas in, the features table out."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, final

import pandas as pd

from foretape.core.errors import InputError, note
from foretape.core.executors import map_symbols
from foretape.core.modelfile import Savable
from foretape.core.plotting import with_plot
from foretape.data.panel import Panel
from foretape.features.describing import describe
from foretape.features.language.program import Program, listed
from foretape.features.language.running import FormulaRun
from foretape.io.reading import as_panel
from foretape.live.stream import Stream
lazy from foretape.features.transformer import FormulaTransformer


def compute(bars: Any, formulas: str | Iterable[str], *, executor: Executor | None = None) -> pd.DataFrame:
    """The features table: `symbol`, `time`, and a column for each output, named `x` for `x = …`.

    An `executor` gets batches of symbols, unless a formula looks across them.

    Parameters:
        bars: A table of bars, or anything that `read` takes.
        formulas: One formula or several.
        executor: A `concurrent.futures` executor to spread the work over.

    Example:
        >>> ft.compute(bars, ["fast = sma(close, 10)", "strength = rsi(close, 14)"]).columns.tolist()
        ['symbol', 'time', 'fast', 'strength']
    """
    if not (formulas := listed(formulas)):
        raise InputError("There is no formula to compute. Give one, such as 'rsi(close, 14)'.")
    panel = as_panel(bars)
    run = FormulaRun(formulas, panel, resumable=False)
    _note_empty_columns(run, panel)
    if executor is None or run.pools_symbols:
        return with_plot(run.feed(panel), panel)
    return with_plot(pd.concat(map_symbols(partial(_table, formulas), panel, executor), ignore_index=True), panel)


def _note_empty_columns(run: FormulaRun, panel: Panel) -> None:
    most = panel.lengths.max(initial=0)
    if most and (cold := [output for output in run.outputs if output.series.warmup >= most]):
        needs, longest = f"{cold[0].name} needs {cold[0].series.warmup + 1:,} bars", panel.lengths.argmax()
        others = f" So are {len(cold) - 1} more columns." * (len(cold) > 1)
        note(f"{needs} and {panel.symbols[longest]} has {most:,}, so it is empty.{others}")


def _table(formulas: tuple[str, ...], panel: Panel) -> pd.DataFrame:
    return FormulaRun(formulas, panel, resumable=False).feed(panel)


@final
@dataclass(frozen=True, init=False)
class Features(Savable):
    """Formulas, checked, that can be computed, streamed, saved and audited as a fitted model can.

    Parameters:
        formulas: One formula or several.

    Example:
        >>> stream = ft.Features("fast = sma(close, 10)").stream(bars.iloc[:-1])
        >>> len(stream.update(bars.iloc[-1:]))
        1
    """

    formulas: tuple[str, ...]

    def __init__(self, formulas: str | Iterable[str]) -> None:
        object.__setattr__(self, "formulas", Program(formulas).formulas)

    def predict(self, bars: Any, *, events: Any = None, executor: Executor | None = None) -> pd.DataFrame:
        """The features table. Formulas read no events."""
        return compute(bars, self.formulas, executor=executor)

    def stream(self, history: Any, *, events: Any = None) -> Stream:
        """Carry on from these bars, one time at a time."""
        return Stream(partial(FormulaRun, self.formulas), history)

    def describe(self) -> pd.DataFrame:
        """A row for each output: `name, formula, unit, warmup, settling`."""
        return describe(self.formulas)

    def transformer(self) -> Any:
        """These formulas as a scikit-learn transformer. It needs `foretape[sklearn]`."""
        return FormulaTransformer(self.formulas)

    @property
    def pools_symbols(self) -> bool:
        program = Program(self.formulas)
        return any(step.function.pools_symbols for step in program.steps_for(program.outputs))

    @property
    def reads_calendar(self) -> bool:
        return any("time" in output.series.columns for output in Program(self.formulas).outputs)
