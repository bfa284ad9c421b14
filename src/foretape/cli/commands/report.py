import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from foretape.cli.options.fitting import ModelFile
from foretape.cli.options.forecaster import ForecastOptions
from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.render.provenance import write_command_page
from foretape.cli.render.terminal import say, show_text
from foretape.core.errors import InputError
from foretape.core.files import require_writable
lazy from foretape.report.overview import survey_document
lazy from foretape.report.parts import Document
lazy from foretape.report.survey import WINDOWS, survey, usual_task

LABEL_WIDTH = 19


def report(
    source: Source,
    options: ForecastOptions,
    formulas: FormulaOptions,
    event_source: EventSource,
    out: Annotated[Path, typer.Option("--out", "-o", help="The .html page to write.")] = Path("report.html"),
    start: Annotated[
        str | None, typer.Option(help="The backtest's first origin. Default: the last fifth.", metavar="DATE")
    ] = None,
    train_until: Annotated[
        str | None, typer.Option(help="Where the anomaly detector's training ends. Default: at 60%.", metavar="DATE")
    ] = None,
    window: Annotated[list[int] | None, typer.Option(help="A trend window. Default: 20, 60 and 250.")] = None,
) -> None:
    """Write every analysis as one page that works offline.

    With no --target it forecasts price, volume and range, if the bars have them.

    Example: foretape report prices.csv -o report.html
    """
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"-o is {out}, but a report is a page. End the name in .html.")
    require_writable(out)
    bars, events = source.read(), event_source.read()

    usual = {name: value for name, value in usual_task(bars).items() if getattr(options, name) in (None, [])}
    model = replace(options, **usual).chosen(ModelFile(), bars, formulas.chosen(bars))
    found = survey(bars, model, events=events, start=start, train_until=train_until, windows=window or WINDOWS)  # type: ignore[arg-type]
    publish(survey_document(found), out)


def publish(document: Document, out: Path) -> None:
    """Write the page; a terminal also gets its opening sentences."""
    write_command_page(document, out)
    if sys.stdout.isatty():
        print()
        for topic, text, verdict in document.findings:
            label = f"{topic[:1].upper()}{topic[1:]} ".ljust(LABEL_WIDTH)
            show_text(f"{verdict.capitalize()}. {text}" if verdict else text, label)
        print()
    say(f"Wrote {out}")
