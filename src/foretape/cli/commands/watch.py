import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from foretape.cli.formulas import FormulaOptions
from foretape.cli.sources import EventSource, Source
from foretape.cli.terminal import say
from foretape.core.errors import InputError, require_between


def _option(*names: str, help: str) -> Any:
    return typer.Option(*names, help=help, show_default=False)


def watch(
    source: Source,
    happenings: EventSource,
    formulas: FormulaOptions,
    load: Annotated[Path | None, _option(help="A saved model of any kind.")] = None,
    follow: Annotated[Path | None, _option(help="Read bars from a growing file, not standard input.")] = None,
    out: Annotated[Path | None, _option("--out", "-o", help="Add to a .jsonl file, and resume where it ends.")] = None,
    since: Annotated[str | None, _option(help="Give the history's own results too, from this date on.")] = None,
    expect: Annotated[list[str] | None, _option(help="A symbol that the history lacks, and that lists later.")] = None,
    wait: Annotated[float | None, _option(help="Seconds of silence after which missing symbols are given up.")] = None,
    alarms: Annotated[bool, _option("--alarms", help="Of an anomaly model's rows, give the alarms only.")] = False,
) -> None:
    """Run a saved model on bars as they come, and print one JSON line for each result.

    Example: my_feed | foretape watch msft.csv --load volume.foretape
    """
    from foretape.cli.watching import Watcher, history_and_tail
    from foretape.data.live import with_symbols
    from foretape.data.live_feeds import lines_of, piped
    from foretape.data.live_journal import Journal, journal_at

    if out and out.suffix.lower() not in (".jsonl", ".ndjson"):
        raise InputError(f"watch writes JSON lines, so end the name of {out} in .jsonl.")
    if source.resample:
        raise InputError("watch cannot --resample, as it cannot tell when a longer bar ends. Send it the longer bars.")
    if not follow and Path("-") in source.files:
        raise InputError("Standard input carries the new bars, so the history must be a file.")
    if wait is not None:
        require_between("--wait", wait, 0.001, 1e6)
    if follow:
        history, reader, chunks = history_and_tail(source, follow)
    else:
        (history, reader), chunks = source.read_live(), piped(sys.stdin.fileno())
    model, clock = _model(load, formulas.chosen(history)), history.clock
    printed = Journal(sys.stdout.buffer, "standard output", clock)
    with journal_at(out, clock) if out else nullcontext(printed) as journal:
        starts = {journal.first_time, None if since is None else clock.instant(since, "--since")} - {None}
        watcher = Watcher(source, happenings, reader, journal, alarms)
        watcher.start(model, with_symbols(history, expect or ()), min(starts, default=None))  # type: ignore[type-var]
        if sys.stderr.isatty():
            say(f"Watching {follow or 'standard input'} for bars after {clock.text(history.time.max())}.")
        for lines in lines_of(chunks, wait):
            watcher.flush(leaps=False) if lines is None else watcher.take(lines)
        watcher.flush(leaps=True)


def _model(path: Path | None, formulas: tuple[str, ...]) -> Any:
    from foretape.core.modelfile import load
    from foretape.core.registry import public_object

    if bool(path) == bool(formulas):
        raise InputError("watch runs either a saved model, named with --load, or formulas, given with -f.")
    model = load(path) if path else public_object("Features")(formulas)
    if not hasattr(model, "stream"):
        raise InputError(f"{path} holds a {type(model).__name__}, which cannot run on live bars.")
    return model
