"""The one way in which a command goes through more bars than memory holds, here or on a cluster."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import final

lazy import pandas as pd

from foretape.cli.options.execution import Cluster
from foretape.cli.options.sources import Source
from foretape.cli.render.output import Output
from foretape.core.errors import note
lazy from foretape.core import executors
lazy from foretape.core.executors import run_all
lazy from foretape.data.panel import Panel
lazy from foretape.io import batches

BATCH_CELLS = 40_000_000


@final
class Batches:
    """A command's bars. If they `are_split`, `first` is some whole symbols, and `emit` does the command's work.

    Otherwise `first` is all of them: they are few, or the result is for a person, or the command needs the symbols
    `together`, to fit a model or because they inform each other. `columns` is the width of a result that may be wide.
    """

    def __init__(self, source: Source, output: Output, where: Cluster, *, together: bool, columns: int = 1) -> None:
        self._output, self._where = output, where
        self._rest: Iterator[Panel] = iter(())
        is_remote = where.cluster is not None
        if together or output.is_for_a_person:
            self.first, self.are_split = source.read(), False
            if is_remote:
                reason = "this work needs all the symbols together" if together else "it serves a file or a pipe"
                note(f"--cluster is not used, as {reason}.")
            return
        panels = source.batches(min(executors.BATCH_ROWS if is_remote else batches.BATCH_ROWS, BATCH_CELLS // columns))
        self.first, *second = islice(panels, 2)
        self._rest, self.are_split = chain(second, panels), bool(second) or is_remote

    def emit(self, table_of: Callable[[Panel], pd.DataFrame]) -> None:
        """Write each batch's table. `table_of` must be picklable, and give its columns even where it has no rows."""
        with self._where.executor() as executor:
            tables = run_all(table_of, chain([self.first], self._rest), executor, threads=1)
            self._output.emit(lambda: tables, show=lambda: None)
