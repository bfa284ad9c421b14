from pathlib import Path
from typing import Annotated

import typer

from foretape.cli.options.fitting import ModelFile, Seed
from foretape.cli.options.sources import CalendarName, EventSource, Source
from foretape.cli.render.output import Output
from foretape.cli.render.terminal import show_text
lazy from foretape.cli.render.tables import show_table
lazy from foretape.event_study.study import EventResponse, event_response
lazy from foretape.forecast.catalogue import model_named
lazy from foretape.forecast.model import Forecaster


def events(
    source: Source,
    event_source: EventSource,
    output: Output,
    target: Annotated[
        list[str] | None, typer.Option(help="price (default), volume, range, a column or a formula.", metavar="T")
    ] = None,
    before: Annotated[int, typer.Option(help="Bars before the event.", metavar="N")] = 5,
    after: Annotated[int, typer.Option(help="Bars after the event.", metavar="N")] = 20,
    model: Annotated[
        str, typer.Option(help="The model whose learned response is shown, or none.", metavar="NAME")
    ] = "auto",
    load: Annotated[Path | None, typer.Option(help="Show what this saved model learned.", metavar="FILE")] = None,
    calendar: CalendarName = None,
    seed: Seed = None,
) -> None:
    """Show the average response to events, and what a model learned of it.

    Example: foretape events prices/ --schedule earnings.csv --target volume
    """
    saved = ModelFile(load=load).loaded(Forecaster)
    chosen = saved or (None if model == "none" else model_named(model)(seed=seed or 0))
    targets = target or (saved.model.targets if saved else "price")
    bars = source.read()
    result = event_response(
        bars, event_source.read(), target=targets, before=before, after=after, model=chosen, calendar=calendar
    )

    output.emit(lambda: result.table, show=lambda: _show(result), result=result, bars=bars)


def _show(result: EventResponse) -> None:
    for (kind, name), rows in result.table.groupby(["event", "target"], sort=False):
        curves = rows[["response", "low", "high", "learned"]].dropna(axis=1, how="all")
        if is_share := rows["unit"].iloc[0] == "share":
            curves = (100 * curves).round(2) + 0.0
        table = rows[["offset", "count"]].join(curves)
        show_table(table, f"{name} around {kind}, in {'percent' if is_share else 'points'} above normal")
    for sentence in result.sentences:
        show_text(sentence)
