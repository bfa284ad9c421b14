import sys
from typing import Annotated, Any, Literal

import typer

from foretape.cli.options.fitting import ModelFile, Seed
from foretape.cli.options.sources import CalendarName, EventSource, Source
from foretape.cli.options.walk_forward import Folds
from foretape.cli.render.output import Json, Output
from foretape.cli.render.terminal import say, show_text
from foretape.core.errors import InputError
lazy from foretape.cli.render.tables import show_table
lazy from foretape.forecast.catalogue import model_named
lazy from foretape.risk import assessing
lazy from foretape.risk.portfolio import DEFAULT_MODEL, RiskModel
lazy from foretape.risk.result import Risk

MOST_HOLDINGS_SHOWN = 20
SHARES = ("weight", "var", "es", "volatility")
TESTS_SHOWN = ["step", "level", "windows", "breaches", "p_rate", "p_independence", "p_shortfall", "light", "verdict"]


def _option(text: str, metavar: str, panel: str = "Portfolio") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, show_default=False)


def risk(
    source: Source,
    output: Output,
    happenings: EventSource,
    file: ModelFile,
    walk: Folds,
    weights: Annotated[
        str | None, _option("Shares of the capital, negative if short. Default: equal.", "A=0.6,B=-0.4|FILE")
    ] = None,
    level: Annotated[list[float] | None, _option("A confidence level. Default: 0.99.", "P")] = None,
    horizon: Annotated[int | None, _option("How many bars ahead. Default: 10.", "H")] = None,
    capital: Annotated[float | None, _option("Give amounts of money too.", "AMOUNT")] = None,
    model: Annotated[str | None, _option("The forecaster of each price. Default: linear.", "NAME", "Model")] = None,
    paths: Annotated[int | None, _option("How many paths to draw. Default: 50 in the tail.", "N", "Model")] = None,
    calendar: CalendarName = None,
    seed: Seed = None,
    by: Annotated[
        Literal["holding", "test"] | None,
        typer.Option(help="Give the holdings' contributions, or the backtest's tests."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Give a portfolio's value-at-risk, expected shortfall and volatility.

    Example: foretape risk prices/ --weights AAPL=0.6,XOM=-0.4 --start 2017-01-01
    """
    if by == "test" and walk.start is None:
        raise InputError("--by test needs a backtest. Give its first date with --start.")
    if (saved := file.loaded(RiskModel)) and (model or calendar):
        option = "--model" if model else "--calendar"
        raise InputError(f"{option} cannot change a saved model. Leave it out, or fit again without --load.")
    result = assessing.risk(
        source.read(),
        weights,
        level=level or None,
        horizon=horizon,
        capital=capital,
        start=walk.start,
        refit=walk.every(),
        events=happenings.read(),
        model=saved or model_named(model or DEFAULT_MODEL)(calendar=calendar, seed=seed or 0),
        paths=paths,
        seed=seed,
    )
    file.keep(result.fitted)

    def table() -> Any:
        return result.contributions if by == "holding" else result.tests if by == "test" else result.table

    output.emit(
        table,
        show=lambda: show_table(table()) if by else _show(result),
        summary=result.summary() if as_json else None,
        result=result,
        bars=result.panel,
    )
    if not (as_json or sys.stdout.isatty()):
        for line in repr(result).splitlines():
            say(line)


def _show(result: Risk) -> None:
    for sentence in result.risk_sentences():
        show_text(sentence)
    show_table(_in_percent(result.latest.drop(columns="origin")), f"From {result.summary()['origin']}")
    model, parts = result.fitted.model, result.main_contributions
    if len(parts) > 1:
        largest = parts.head(MOST_HOLDINGS_SHOWN)
        which = "Contributions" if len(largest) == len(parts) else f"The {len(largest)} largest contributions"
        title = f"{which} at step {model.horizon} and level {model.levels[-1]:g}"
        show_table(_in_percent(largest), title)
    if result.tests is not None:
        show_table(result.tests[TESTS_SHOWN].round(3), "Backtest")
    for sentence in result.test_sentences():
        show_text(sentence)


def _in_percent(table: Any) -> Any:
    return table.assign(**{name: table[name].map("{:.2%}".format) for name in SHARES if name in table})
