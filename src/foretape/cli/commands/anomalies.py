from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from foretape.cli.batching import Batches
from foretape.cli.options.detector import DetectorOptions
from foretape.cli.options.execution import Executing
from foretape.cli.options.fitting import ModelFile
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.render.output import Output
from foretape.cli.render.terminal import say, show_text
from foretape.core.errors import InputError
lazy from foretape.anomaly.detector import Detector
lazy from foretape.anomaly.finding import Anomalies, find_anomalies, table_of_batch
lazy from foretape.cli.render.tables import show_table
lazy from foretape.io.writing import require_table_path, write_table

MOST_EPISODES_SHOWN = 20


def anomalies(
    source: Source,
    output: Output,
    options: DetectorOptions,
    happenings: EventSource,
    file: ModelFile,
    where: Executing,
    train_until: Annotated[
        str | None, typer.Option(help="Train on the bars before this. Default: the first 60%.", metavar="DATE")
    ] = None,
    every_bar: Annotated[bool, typer.Option("--all", help="Write every scored bar, not only the alarms.")] = False,
    episodes: Annotated[bool, typer.Option("--episodes", help="Write one row for each episode of alarms.")] = False,
    losses: Annotated[Path | None, typer.Option(help="Write the training and validation loss curves here.")] = None,
) -> None:
    """Find abnormal bars, and say what is wrong with each.

    Example: foretape anomalies prices/ --train-until 2017-01-01 --rate 0.005
    """
    if episodes and every_bar:
        raise InputError("--episodes and --all ask for different tables. Give one of them.")
    if losses is not None:
        require_table_path(losses)
    table = "episodes" if episodes else "scores" if every_bar else "alarms"
    saved, events = options.detector(file, None) if file.load else None, happenings.read()
    is_apart = isinstance(saved, Detector) and not (saved.pools_symbols or train_until or losses or file.save)
    batches = Batches(source, output, where, together=not is_apart)
    if isinstance(saved, Detector) and batches.are_split:
        batches.emit(partial(table_of_batch, saved, events, table))
        return
    bars = batches.first
    found = find_anomalies(bars, saved or options.detector(file, bars), train_until=train_until, events=events)
    file.keep(found.fitted)
    if losses is not None:
        write_table(found.losses, losses)
        say(f"Wrote {losses}")
    output.emit(
        lambda: getattr(found, table),
        show=lambda: _show(found, every_bar and output.out is None),
        result=found,
        bars=found.bars,
    )


def _show(found: Anomalies, every_bar: bool) -> None:
    show_text(found.summary)
    if every_bar:
        show_table(found.scores.drop(columns=["episode", "event", "scope"]))
    elif len(found.episodes):
        worst = found.episodes.nlargest(MOST_EPISODES_SHOWN, "score").sort_values(["peak", "symbol"])
        title = "Episodes" if len(worst) == len(found.episodes) else f"The {len(worst)} worst episodes"
        show_table(worst[["symbol", "peak", "bars", "score", "reason"]].round({"score": 1}), title)
