from functools import partial
from typing import Annotated, Any

import typer

from foretape.cli.batching import Batches
from foretape.cli.options.execution import Cluster
from foretape.cli.options.fitting import ModelFile, Seed
from foretape.cli.options.groups import options_under
from foretape.cli.options.sources import Source
from foretape.cli.render.output import Output
from foretape.cli.render.terminal import show_text
from foretape.core.errors import InputError
lazy from foretape.cli.render.tables import show_table
lazy from foretape.data.panel import Panel
lazy from foretape.trend.model import Trend, TrendDetector
lazy from foretape.trend.training import train_trend

LATEST_SEGMENTS = 8


_model = options_under("Model", show_default=False)


def trend(
    source: Source,
    output: Output,
    file: ModelFile,
    where: Cluster,
    window: Annotated[list[str] | None, _model("Bars in a window, or all. Repeatable. Default: 60.", "N|all")] = None,
    rate: Annotated[float | None, _model("How often chance may be called a trend. Default: 0.05.")] = None,
    target: Annotated[str | None, _model("The column to judge. Default: price.")] = None,
    learn: Annotated[list[str] | None, _model("Train on your own shapes: up=rises/. Repeatable.", "LABEL=FILE")] = None,
    seed: Seed = None,
    last: Annotated[bool, typer.Option("--last", help="Each symbol's last window, ranked.")] = False,
    segments: Annotated[bool, typer.Option("--segments", help="Each trend's start, end and size.")] = False,
    followed: Annotated[bool, typer.Option("--followed", help="What followed each label, with an interval.")] = False,
    horizon: Annotated[int, typer.Option(help="The bars over which what followed is measured.")] = 20,
) -> None:
    """Label each bar's window up, down or none, without calling chance a trend.

    Example: foretape trend prices/ --window 20 --window 250 --last
    """
    if last + segments + followed > 1:
        raise InputError("--last, --segments and --followed each choose a table; give one of them.")
    options = {"window": window, "rate": rate, "target": target, "learn": learn}
    detector = file.loaded(TrendDetector)
    if detector is not None and (given := [name for name, value in options.items() if value is not None]):
        raise InputError(f"--{given[0]} cannot change a saved model. Leave it out, or run again without --load.")
    settings: dict[str, Any] = {"window": window and ",".join(window).split(","), "rate": rate, "column": target}
    settings = {name: value for name, value in settings.items() if value is not None}
    batches = Batches(source, output, where, together=last or segments or followed)
    detector, bars = detector or Trend(**settings).fit(), batches.first
    detector.require_bars(bars)
    if learn:
        detector = Trend(**settings, net=train_trend(_shape_files(learn), seed=seed or 0)).fit()

    def table() -> Any:
        if last or segments:
            return detector.screen(bars) if last else detector.segments(bars)
        return detector.followed(bars, horizon=horizon) if followed else detector.predict(bars)

    if batches.are_split:
        batches.emit(detector.predict)
    else:
        show = partial(_show_screen, detector, bars) if last else partial(_show_summary, detector, bars, horizon)
        output.emit(table, show=None if segments or followed else show, bars=bars)
    file.keep(detector)


def _shape_files(options: list[str]) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for option in options:
        label, _, path = option.partition("=")
        if not path:
            raise InputError(f"--learn is {option!r}; give a label and a file or folder, such as up=rises.csv.")
        files.setdefault(label, []).append(path)
    return files


def _show_screen(detector: TrendDetector, bars: Panel) -> None:
    show_table(
        detector.screen(bars).drop(columns="p_none").round({"p_up": 2, "p_down": 2, "chance": 4, "change": 3}), "Now"
    )


def _show_summary(detector: TrendDetector, bars: Panel, horizon: int) -> None:
    _show_screen(detector, bars)
    if len(found := detector.segments(bars)):
        latest = found.sort_values("end", kind="stable").tail(LATEST_SEGMENTS).drop(columns=["detected", "size"])
        show_table(latest.round({"change": 3}), f"The latest of {len(found):,} trends (--segments lists them all)")
    if "all" not in detector.model.windows:
        after = detector.followed(bars, horizon=horizon)
        figures = after.drop(columns=["horizon", "unit", "bars"]).round(4)
        show_table(figures, f"The next {horizon} bars after such labels ({after['unit'][0]})")
        show_text("A trend describes the past. Low and high bound the excess over all bars' mean, at 95%.")
