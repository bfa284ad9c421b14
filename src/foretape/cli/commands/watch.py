import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from foretape.cli.options.formulas import FormulaOptions
from foretape.cli.options.sources import EventSource, Source
from foretape.cli.render.terminal import say
from foretape.core.errors import InputError, require_between
from foretape.core.files import require_writable
lazy from foretape.cli.watching import Feed, Watcher
lazy from foretape.core.modelfile import load
lazy from foretape.core.protocols import Streams
lazy from foretape.core.registry import public_object
lazy from foretape.live.journal import Journal, journal_at


def _option(metavar: str, help: str) -> Any:
    return typer.Option(help=help, metavar=metavar)


@dataclass(frozen=True, kw_only=True)
class _History(Source):
    files: Annotated[list[Path], typer.Argument(help="Files or folders of the bars so far.", metavar="HISTORY")]


def watch(
    source: _History,
    event_source: EventSource,
    formulas: FormulaOptions,
    load: Annotated[Path | None, _option("FILE", "A saved model of any kind.")] = None,
    follow: Annotated[Path | None, _option("FILE", "Read bars from a growing file, not standard input.")] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", help="Add to a .jsonl file; resume where it ends.")] = None,
    since: Annotated[str | None, _option("DATE", "Give the history's own results too, from this date on.")] = None,
    expect: Annotated[list[str] | None, _option("SYMBOL", "A symbol that lists after the history ends.")] = None,
    wait: Annotated[float | None, _option("SECONDS", "Give up missing symbols after this much silence.")] = None,
    alarms: Annotated[bool, typer.Option("--alarms", help="Of an anomaly model's rows, the alarms only.")] = False,
) -> None:
    """Run a saved model on bars as they come, and print one JSON line for each result.

    Example: my_feed | foretape watch msft.csv --load volume.foretape
    """
    if out and out.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InputError(f"watch writes JSON lines, so end the name of {out} in .jsonl.")
    if out:
        require_writable(out)
    if not follow and Path("-") in source.files:
        raise InputError("Standard input carries the new bars, so the history must be a file.")
    if wait is not None:
        require_between("--wait", wait, 0.001, 1e6)
    feed = Feed(source, follow, expect or ())
    model, clock = _model(load, formulas.chosen(feed.history)), feed.history.clock
    printed = Journal(sys.stdout.buffer, "standard output", clock)
    with journal_at(out, clock) if out else nullcontext(printed) as journal:
        starts = [journal.first_time, None if since is None else clock.instant(since, "--since")]
        watcher = Watcher(source, event_source, feed, journal, alarms)
        watcher.start(model, min((start for start in starts if start is not None), default=None))
        if sys.stderr.isatty():
            say(f"Watching {follow or 'standard input'} for bars after {clock.text(feed.history.time.max())}.")
        watcher.run(wait)


def _model(path: Path | None, formulas: tuple[str, ...]) -> Any:
    if bool(path) == bool(formulas):
        raise InputError("watch runs either a saved model, named with --load, or formulas, given with -f.")
    model = load(path) if path else public_object("Features")(formulas)
    if not isinstance(model, Streams):
        raise InputError(f"{path} holds a {type(model).__name__}, which cannot run on live bars.")
    return model
