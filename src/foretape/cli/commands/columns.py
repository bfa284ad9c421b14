from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.options.walk_forward import WalkForward
from foretape.cli.render.output import Output
from foretape.core.errors import InputError
lazy from foretape.trading.columns import walk_forward


def columns(
    source: Source,
    output: Output,
    walk: WalkForward,
    formulas: FormulaOptions,
    event_source: EventSource,
) -> None:
    """Add models' out-of-sample outputs to the bars, as columns that formulas and other models can read.

    Example: foretape columns prices/ --model trend --model anomaly --start 2010-01-01 -o more.parquet
    """
    bars = source.read()
    if not (models := walk.models(formulas.chosen(bars))):
        raise InputError("Name a model, such as --model trend.")
    with walk.running(source) as folds:
        table = walk_forward(models, bars, events=event_source.read(), warm=not walk.cold, **folds)
    output.emit(lambda: table)
