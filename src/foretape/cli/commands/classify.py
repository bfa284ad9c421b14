import sys
from dataclasses import dataclass
from typing import Annotated, Any

import typer

from foretape.cli.options.fitting import ModelFile, Seed, numbers
from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.groups import options_under
from foretape.cli.options.sources import CalendarName, EventSource, Source
from foretape.cli.options.walk_forward import FoldsToRun
from foretape.cli.render.output import Json, Output
from foretape.cli.render.terminal import say, show_text
from foretape.core.errors import InputError
lazy from foretape.classify.classifier import Classifier
lazy from foretape.classify.fitted import FittedClassifier
lazy from foretape.cli.render.tables import show_table
lazy from foretape.trading import classifying
lazy from foretape.trading.classifying import Classification

_option = options_under("Model", show_default=False)


@dataclass(frozen=True, kw_only=True)
class Question:
    target: Annotated[str | None, _option("direction (default), a column or a formula.", "T")] = None
    thresholds: Annotated[str | None, _option("Such as 20,30,40. Default: 0.", "X,X")] = None
    horizon: Annotated[int | None, _option("How many bars ahead. Default: 1.", "H")] = None
    code: Annotated[str | None, _option("opposite (default for one threshold) or thermometer.")] = None
    confidence: Annotated[float | None, _option("How sure each output must be to act. Default: 0.55.")] = None
    network: Annotated[str | None, _option("dense (default), wavenet or lstm.", "NAME")] = None
    known: Annotated[list[str] | None, _option("A column whose values are known ahead.", "COLUMN")] = None
    calendar: CalendarName = None
    seed: Seed = None

    def chosen(self, file: ModelFile, inputs: tuple[str, ...]) -> Any:
        given = {name: value for name, value in vars(self).items() if value is not None}
        if (fitted := file.loaded(FittedClassifier)) is None:
            if self.thresholds is not None:
                given["thresholds"] = numbers(self.thresholds, "--thresholds")
            return Classifier(**given, inputs=inputs)
        if options := [f"--{name}" for name in given] + ["-f"] * len(inputs):
            raise InputError(f"{options[0]} cannot change a saved model. Leave it out, or fit again without --load.")
        return fitted


def classify(
    source: Source,
    output: Output,
    question: Question,
    formulas: FormulaOptions,
    folds: FoldsToRun,
    event_source: EventSource,
    file: ModelFile,
    last: Annotated[bool, typer.Option("--last", help="Fit on all the bars, and give the latest call alone.")] = False,
    as_json: Json = False,
) -> None:
    """Call the direction, or the level of any formula, and abstain where unsure; scored out of sample.

    Example: foretape classify msft.csv --target 'adx(14)' --thresholds 20,30,40 --horizon 5
    """
    if last and (as_json or folds.start or folds.every()):
        raise InputError("--last scores nothing, so it cannot go with --json, --start or --refit.")
    bars, events = source.read(), event_source.read()
    model = question.chosen(file, formulas.chosen(bars))
    if last:
        fitted = model if file.load else model.fit(bars, events=events)
        calls = fitted.predict(bars, events=events).drop_duplicates("symbol", keep="last")
        if calls.empty:
            raise InputError(
                f"The bars end before the model's cut-off, {bars.clock.text(fitted.cutoff)}. Add newer ones."
            )
        file.keep(fitted)
        output.emit(lambda: calls, bars=bars)
        return
    with folds.running(source, question) as walking:
        result = classifying.classify(bars, model, events=events, **walking)
    file.keep(result.fitted)
    summary = result.summary() if as_json else None
    output.emit(lambda: result.calls, show=lambda: _show(result), summary=summary, result=result, bars=bars)
    if not (as_json or sys.stdout.isatty()):
        say(result.explanation)


def _show(result: Classification) -> None:
    show_table(result.calls.drop_duplicates("symbol", keep="last").drop(columns="truth"), "Latest calls")
    show_table(result.calibration.round(3), "Calibration")
    show_text(result.explanation)
