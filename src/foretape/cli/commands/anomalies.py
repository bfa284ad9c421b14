from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foretape.cli.detecting import DetectorOptions
from foretape.cli.executing import Device
from foretape.cli.fitting import ModelFile
from foretape.cli.output import Output
from foretape.cli.sources import EventSource, Source
from foretape.cli.terminal import say, show_table, show_text
from foretape.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from foretape.anomaly.finding import Anomalies

MOST_EPISODES_SHOWN = 20


def anomalies(
    source: Source,
    output: Output,
    options: DetectorOptions,
    happenings: EventSource,
    file: ModelFile,
    device: Device,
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
    from foretape.anomaly.detector import Detector
    from foretape.anomaly.finding import anomalies_by_batch, find_anomalies
    from foretape.data.writing import require_table_path, write_table

    if episodes and every_bar:
        raise InputError("--episodes and --all ask for different tables. Give one of them.")
    if losses is not None:
        require_table_path(losses)

    def table_of(found: "Anomalies") -> "pd.DataFrame":
        return found.episodes if episodes else found.scores if every_bar else found.alarms

    saved = options.detector(file, None) if file.load else None
    only_scores = not (output.is_for_a_person or train_until or losses or file.save)
    if isinstance(saved, Detector) and only_scores and not saved.pools_symbols:
        batches = source.batches()
        first, events = next(batches), happenings.read()
        if (second := next(batches, None)) is not None:
            found_by_batch = anomalies_by_batch(chain([first, second], batches), saved, events)
            output.emit(lambda: map(table_of, found_by_batch), show=lambda: None)
            return
        bars = first
    else:
        bars, events = source.read(), happenings.read()
    found = find_anomalies(bars, saved or options.detector(file, bars), train_until=train_until, events=events)
    file.keep(found.fitted)
    if losses is not None:
        write_table(found.losses, losses)
        say(f"Wrote {losses}")
    output.emit(
        lambda: table_of(found),
        show=lambda: _show(found, every_bar and output.out is None),
        result=found,
        bars=found.bars,
    )


def _show(found: "Anomalies", every_bar: bool) -> None:
    show_text(found.summary)
    if every_bar:
        show_table(found.scores.drop(columns=["episode", "event"]))
    elif len(found.episodes):
        worst = found.episodes.nlargest(MOST_EPISODES_SHOWN, "score").sort_values(["start", "symbol"])
        title = "Episodes" if len(worst) == len(found.episodes) else f"The {len(worst)} worst episodes"
        show_table(worst[["symbol", "start", "bars", "score", "reason"]].round({"score": 1}), title)
