from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from foretape.cli.commands.report import publish
from foretape.core.errors import InputError, WriteError
lazy from foretape.data.reprints import simulate_reprints
lazy from foretape.event_study.expiries import option_expiries
lazy from foretape.event_study.study import event_response
lazy from foretape.forecast.baselines import Linear
lazy from foretape.io.reading import as_panel
lazy from foretape.io.samples import demo_bars
lazy from foretape.report.curves import response_blocks
lazy from foretape.report.overview import survey_document
lazy from foretape.report.parts import Section, Text
lazy from foretape.report.prices import Prices, marked
lazy from foretape.report.subject import Subject
lazy from foretape.report.survey import survey

REPRINTS = (
    "Apart from the indices: a simulated trading card, whose price falls for 200 bars after each reprint. "
    "By its true rule a reprint costs 0.012 a bar up to bar 19, and then 0.007 a bar."
)


def demo(
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder to write to.", metavar="FOLDER")] = Path("demo"),
) -> None:
    """Write a report on built-in S&P 500 and NASDAQ bars.

    It shows events on the real quarterly option expiries, and on a simulated card market with reprints.

    Example: foretape demo -o demo
    """
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        kind = InputError if isinstance(error, FileExistsError | NotADirectoryError) else WriteError
        raise kind(f"Cannot make the folder {out}: {error.strerror}. Name another with -o.") from None

    bars, card = as_panel(demo_bars()), simulate_reprints(12_000)
    document = survey_document(survey(bars, events=option_expiries(bars), train_until="2011-01-01"))
    responses = event_response(card.bars, card.events, after=200, model=Linear())
    reprints = marked(card.events.assign(symbol="CARD"), "event", "date")
    prices = Prices(Subject(as_panel(card.bars.head(2500))), marks={"event": reprints}, zoom="card")
    blocks = [Text(REPRINTS), *prices.charts("CARD"), *response_blocks(responses)]
    sections = list(document.sections())
    after_events = [section.title for section in sections].index("Events") + 1
    sections.insert(after_events, Section("Reprints", blocks))
    publish(replace(document, sections=lambda: sections), out / "report.html")
