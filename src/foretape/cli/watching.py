"""The loop behind `watch`: lines in, a stream in the middle, JSON lines out."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.cli.options.sources import EventSource, Source
from foretape.core.errors import InputError, note
from foretape.core.protocols import known_columns
from foretape.data.panel import Panel
from foretape.io.readers.lines import LineReader
from foretape.live.bars import Bar
from foretape.live.feeds import followed, lines_of, piped, whole_lines
from foretape.live.journal import Journal
from foretape.live.repeats import RULES
from foretape.live.resampling import LiveResampler
from foretape.live.stream import Stream, with_symbols


@final
class Feed:
    """The history as the batch commands read it, and later lines as bars like its own, less any `--with` columns."""

    def __init__(self, source: Source, follow: Path | None, expected: Iterable[str]) -> None:
        plain = replace(source, resample=None, others=None, closes=None, stamps=None, latest=None)
        if follow:
            written, self._reader, self.chunks = _history_and_tail(plain, follow)
        else:
            (written, self._reader), self.chunks = plain.read_live(), piped(sys.stdin.fileno())
        written, self._columns = with_symbols(written, expected), list(written.columns)
        source = replace(source, repeats=self._reader.repeats)  # trades may share a time with no option
        self._repeats = RULES[source.repeats](written)
        self._resampler, own = _resampled(self._repeats.settled, source)
        is_reopened = len(self._repeats.settled) < len(written)
        self._reopened_until = int(_resampled(written, source)[1].time.max()) if is_reopened else None
        self.history = source.trimmed(source.joined(own))
        self.joined_columns = [name for name in self.history.columns if name not in own.columns]

    @property
    def old_until(self) -> int | None:
        """Up to this time, the bars given are the history's own, which were held in case the feed replaced them."""
        return None if self._repeats.has_revised_history else self._reopened_until

    def bars(self, lines: list[str]) -> list[Bar]:
        return self._longer(self._repeats.update(list(self._bars_on(lines))))

    def held_bars(self) -> list[Bar]:
        return self._longer(self._repeats.flush())

    def last_bars(self) -> list[Bar]:
        return self.held_bars() + (self._resampler.finish() if self._resampler else [])

    def _longer(self, bars: list[Bar]) -> list[Bar]:
        return self._resampler.update(bars) if self._resampler else bars

    def _bars_on(self, lines: list[str]) -> Iterator[Bar]:
        for found in self._reader.parse(lines):
            if isinstance(found, InputError):
                note(f"Ignored a line. {found}")
                continue
            for symbol, time, values in found:
                try:
                    yield Bar(symbol, time, tuple(map(values.__getitem__, self._columns)))
                except KeyError as error:
                    note(f"Ignored a line: its header has no {error.args[0]}, as the history does.")


@final
class Watcher:
    def __init__(self, source: Source, happenings: EventSource, feed: Feed, journal: Journal, alarms: bool) -> None:
        self._source, self._happenings, self._feed, self._journal = source, happenings, feed, journal
        self._alarms = alarms
        self._stream: Stream
        self._since: int | None = None
        self._event_files = _Files([*(happenings.events or ()), *(happenings.schedule or ())])

    def start(self, model: Any, since: int | None) -> None:
        """Take in the history, and write its rows from `since` on."""
        history, joined, self._since = self._feed.history, self._feed.joined_columns, since
        earlier, whole = (history, None) if since is None else _split(history, since, model)
        self._stream = model.stream(earlier, events=self._happenings.read())
        if joined:
            self._stream.derive(joined, _Joiner(self._source, history, joined))
        nothing = self._stream.update()
        self._journal.require_columns(nothing)
        if self._alarms and "alarm" not in nothing:
            raise InputError("--alarms needs a model that raises alarms. Save one with `foretape anomalies --save`.")
        for table in self._stream.catch_up(whole) if whole else ():
            self._write(table)

    def run(self, patience: float | None) -> None:
        """Until the input ends. After `patience` seconds of silence, missing symbols are given up."""
        for lines in lines_of(self._feed.chunks, patience):
            if lines is None:
                self._take(self._feed.held_bars())
                self._write(self._stream.flush(leaps=False))
            else:
                self._take(self._feed.bars(lines))
        self._take(self._feed.last_bars())
        self._write(self._stream.flush())

    def _take(self, bars: list[Bar]) -> None:
        if bars:
            self._learn_events()
            self._write(self._stream.update(bars))

    def _write(self, table: pd.DataFrame) -> None:
        after = self._feed.old_until
        if after is not None and self._since is not None:
            after = min(after, self._since - 1)
        self._journal.write(table[table["alarm"]] if self._alarms else table, after)

    def _learn_events(self) -> None:
        try:
            if self._event_files.have_changed():
                self._stream.update(events=self._happenings.read())
        except InputError as error:
            note(f"Kept the earlier events. {error}")


@final
class _Files:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._paths = list(paths)
        self._stamps = self._look()

    def have_changed(self) -> bool:
        """Since this was last asked."""
        before, self._stamps = self._stamps, self._look()
        return before != self._stamps

    def _look(self) -> list[tuple[int, int]]:
        try:
            files = [file for path in self._paths for file in (sorted(path.iterdir()) if path.is_dir() else [path])]
            return [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, files)]
        except OSError:
            return []


@final
class _Joiner:
    """Gives new bars their `--with` columns, from the files as they last were when they could be read."""

    def __init__(self, source: Source, history: Panel, columns: list[str]) -> None:
        self._source, self._history, self._columns = source, history, columns
        self._files, self._join = _Files(source.other_files.values()), source.joiner(history)

    def __call__(self, panel: Panel) -> Panel:
        panel = panel.with_columns(dict.fromkeys(self._columns, np.full(len(panel), np.nan)))
        if self._files.have_changed():
            try:
                join = self._source.joiner(self._history)
                panel, self._join = join(panel), join
                return panel
            except InputError as error:
                note(f"Kept the earlier --with series. {error}")
        return self._join(panel)


def _resampled(short: Panel, source: Source) -> tuple[LiveResampler | None, Panel]:
    """What makes the longer bars, if any are asked for, and the history's finished ones."""
    if not source.resample:
        return None, short
    resampler = LiveResampler(short, source.resample, times_repeat=source.repeats == "keep")
    return resampler, resampler.history


def _history_and_tail(source: Source, path: Path) -> tuple[Panel, LineReader, Iterator[bytes]]:
    """The history, the reader of its lines, and the bytes of the followed file, which may be the history itself."""
    if not path.is_file():
        raise InputError(f"{path}: no such file to follow.")
    if not (len(source.files) == 1 and source.files[0].exists() and source.files[0].samefile(path)):
        chunks = followed(path)  # first, since it may be rotated while the history is read
        return *source.read_live(), chunks
    content = whole_lines(path.read_bytes())  # half a line would pass for a bar with a wrong last number
    chunks = followed(path, content)
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder) / path.name).write_bytes(content)
        try:
            return *replace(source, files=[copy]).read_live(), chunks
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None


def _split(history: Panel, since: int, model: Any) -> tuple[Panel, Panel]:
    """The history as it was before a time, with its columns that are known ahead; and all its bars."""
    if not (known := known_columns(model)):
        return history.between(stop=since), history
    from foretape.inputs.known import without_future_rows

    unknown = {name: values for name, values in history.columns.items() if name not in known}
    hidden = {name: np.where(history.time < since, values, np.nan) for name, values in unknown.items()}
    return history.with_columns(hidden), without_future_rows(history, known)
