import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.render.output import Json, Output
from foretape.cli.render.terminal import plain
from foretape.core.errors import InputError
lazy from foretape.audit import inspection
lazy from foretape.core import modelfile
lazy from foretape.forecast.catalogue import DEFAULT_MODEL, model_named
lazy from foretape.io.writing import json_lines, with_iso_times


def audit(
    source: Source,
    output: Output,
    formulas: FormulaOptions,
    event_source: EventSource,
    load: Annotated[Path | None, typer.Option(help="A saved model of any kind.", rich_help_panel="Model")] = None,
    model: Annotated[str | None, typer.Option(help="A forecasting model to fit.", rich_help_panel="Model")] = None,
    target: Annotated[list[str] | None, typer.Option(help="What --model forecasts.", rich_help_panel="Model")] = None,
    as_json: Json = False,
) -> None:
    """Check that your formulas, functions, model and columns cannot see the future. Exits 1 if one can.

    Example: foretape audit msft.csv --import mine.py -f 'my_average(close, 20)'
    """
    if load and (model or target):
        raise InputError("--model and --target cannot change a saved model. Leave them out, or leave out --load.")
    bars = source.read()
    chosen, part = formulas.chosen(bars), load and modelfile.load(load)
    if model or target:
        part = model_named(model or DEFAULT_MODEL)(target=target or "price", inputs=chosen)
    result = inspection.audit(bars, chosen, model=part, events=event_source.read())
    output.write(lambda: result.findings, result, bars)
    if as_json:
        findings = list(map(json.loads, json_lines(with_iso_times(result.findings)).splitlines()))
        print(json.dumps({"passed": result.passed, "checked": result.checked, "findings": findings}, indent=2))
    else:
        print("\n".join(map(plain, str(result).split("\n"))))
    sys.stdout.flush()
    raise typer.Exit(0 if result.passed else 1)
