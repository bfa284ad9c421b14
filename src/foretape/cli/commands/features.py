from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
lazy import pandas as pd

from foretape.cli.batching import Batches
from foretape.cli.options.execution import Cluster
from foretape.cli.options.fitting import ModelFile
from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import Source
from foretape.cli.render.output import Output
from foretape.cli.render.terminal import MOST_ROWS
from foretape.core.errors import InputError
lazy from foretape.cli.render.tables import show_table
lazy from foretape.features.computing import Features
lazy from foretape.features.reference import function_table

MOST_COLUMNS = 6
Listing = Annotated[
    bool, typer.Option("--list", help="List the functions; with -f or --set, each feature's unit and warm-up.")
]


@dataclass(frozen=True, kw_only=True)
class _Source(Source):
    files: Annotated[
        list[Path], typer.Argument(help="Files or folders of bars, or - for standard input.", show_default=False)
    ] = ()  # type: ignore[assignment]


def features(
    source: _Source,
    output: Output,
    options: FormulaOptions,
    file: ModelFile,
    where: Cluster,
    listing: Listing = False,
) -> None:
    """Compute indicators and other formulas for every bar.

    Example: foretape features msft.csv -f 'rsi(close, 14)' -f 'z = zscore(volume, 60)'
    """
    if (saved := file.loaded(Features)) and options.chosen():
        raise InputError("-f and --set cannot change saved features. Leave them out, or leave out --load.")
    chosen = saved or Features(options.chosen())
    if listing:
        table = chosen.describe() if chosen.formulas else function_table()
        output.emit(lambda: table, show=partial(_show_whole, table))
        return
    if not source.files:
        raise InputError("Name a file or folder of bars, or use --list to see the functions.")
    if not chosen.formulas:
        raise InputError("Give a formula, such as -f 'rsi(close, 14)', or a set, such as --set default.")
    batches = Batches(source, output, where, together=chosen.pools_symbols, columns=len(chosen.formulas))
    chosen = saved or Features(options.chosen(batches.first))
    if batches.are_split:
        batches.emit(chosen.predict)
    else:
        table = chosen.predict(batches.first)
        output.emit(lambda: table, show=partial(_show, table), bars=batches.first)
    file.keep(chosen)


def _show(table: pd.DataFrame) -> None:
    """A table too wide for a terminal is turned on its side."""
    values = table.iloc[:, 2:]
    if values.shape[1] <= MOST_COLUMNS:
        show_table(table)
        return
    summary = values.agg(["mean", "min", "max"]).T.rename_axis("feature")
    summary.insert(0, f"latest for {table['symbol'].iloc[-1]}", values.iloc[-1])
    _show_whole(summary.reset_index(), f"A summary of {len(table):,} bars; -o writes them all")


def _show_whole(table: pd.DataFrame, title: str | None = None) -> None:
    groups = table.drop(columns="name").groupby("group", sort=False) if "group" in table else [(title, table)]
    for heading, rows in groups:
        for first in range(0, len(rows), MOST_ROWS):
            show_table(rows.drop(columns="group", errors="ignore")[first : first + MOST_ROWS], heading)
