from foretape.cli.executing import Device
from foretape.cli.formulas import FormulaOptions
from foretape.cli.output import Output
from foretape.cli.sources import EventSource, Source
from foretape.cli.walking import Walk
from foretape.core.errors import InputError


def columns(
    source: Source, output: Output, walk: Walk, formulas: FormulaOptions, happenings: EventSource, _device: Device
) -> None:
    """Add models' out-of-sample outputs to the bars, as columns that formulas and other models can read.

    Example: foretape columns prices/ --model trend --model anomaly --start 2010-01-01 -o more.parquet
    """
    from foretape.evaluate.trading.columns import walk_forward

    bars = source.read()
    if not (models := walk.models(formulas.chosen(bars))):
        raise InputError("Name a model, such as --model trend.")
    table = walk_forward(models, bars, start=walk.start, refit=walk.every(), events=happenings.read())
    output.emit(lambda: table)
