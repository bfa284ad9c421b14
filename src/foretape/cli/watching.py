"""The loop behind `watch`: lines in, a stream in the middle, JSON lines out."""

import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.cli.sources import EventSource, Source
from foretape.core.errors import InputError, note
from foretape.data.live import Stream
from foretape.data.live_bars import Bar
from foretape.data.live_feeds import followed, whole_lines
from foretape.data.live_journal import Journal
from foretape.data.panel import Panel
from foretape.data.readers.lines import LineReader


def history_and_tail(source: Source, path: Path) -> tuple[Panel, LineReader, Iterator[bytes]]:
    """The history, the reader of its lines, and the bytes of the followed file, which may be the history itself."""
    if not path.is_file():
        raise InputError(f"{path}: no such file to follow.")
    if not (len(source.files) == 1 and source.files[0].exists() and source.files[0].samefile(path)):
        return *source.read_live(), followed(path)
    content = whole_lines(path.read_bytes())  # half a line would pass for a bar with a wrong last number
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder) / path.name).write_bytes(content)
        try:
            return *replace(source, files=[copy]).read_live(), followed(path, content)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None


@final
class Watcher:
    def __init__(self, source: Source, happenings: EventSource, reader: LineReader, journal: Journal, alarms: bool):
        self._source, self._happenings, self._reader, self._journal = source, happenings, reader, journal
        self._alarms = alarms
        self._stream: Stream
        self._event_files = _Files([*(happenings.events or ()), *(happenings.schedule or ())])

    def start(self, model: Any, history: Panel, since: int | None) -> None:
        """Take in the history, and write its rows from `since` on."""
        earlier, whole = (history, None) if since is None else _split(history, since, model)
        self._stream = model.stream(earlier, events=self._happenings.read())
        self._columns = list(history.columns)
        if self._source.other_files:
            prefixes = tuple(f"{name}." for name in self._source.other_files)
            joined = [name for name in history.columns if name.startswith(prefixes)]
            self._columns = [name for name in history.columns if name not in joined]
            self._stream.derive(joined, _Joiner(self._source, joined))
        nothing = self._stream.update()
        self._journal.require_columns(nothing)
        if self._alarms and "alarm" not in nothing:
            raise InputError("--alarms needs a model that raises alarms. Save one with `foretape anomalies --save`.")
        for table in self._stream.catch_up(whole) if whole else ():
            self._write(table)

    def take(self, lines: list[str]) -> None:
        bars = [bar for line in lines for bar in self._bars_on(line)]
        if bars:
            self._learn_events()
            self._write(self._stream.update(bars))

    def flush(self, *, leaps: bool) -> None:
        self._write(self._stream.flush(leaps=leaps))

    def _write(self, table: pd.DataFrame) -> None:
        self._journal.write(table[table["alarm"]] if self._alarms else table)

    def _bars_on(self, line: str) -> list[Bar]:
        try:
            found = self._reader.parse(line)
            return [Bar(symbol, time, tuple(map(values.__getitem__, self._columns))) for symbol, time, values in found]
        except InputError as error:
            note(f"Ignored a line. {error}")
        except KeyError as error:
            note(f"Ignored a line: its header has no {error.args[0]}, as the history does.")
        return []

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

    def __init__(self, source: Source, columns: list[str]) -> None:
        self._source, self._columns = source, columns
        self._files, self._join = _Files(source.other_files.values()), source.joiner()

    def __call__(self, panel: Panel) -> Panel:
        panel = panel.with_columns(dict.fromkeys(self._columns, np.full(len(panel), np.nan)))
        if self._files.have_changed():
            try:
                join = self._source.joiner()
                panel, self._join = join(panel), join
                return panel
            except InputError as error:
                note(f"Kept the earlier --with series. {error}")
        return self._join(panel)


def _split(history: Panel, since: int, model: Any) -> tuple[Panel, Panel]:
    """The history as it was before a time, with its columns that are known ahead; and all its bars."""
    if not (known := getattr(getattr(model, "model", None), "known", ())):
        return history.between(stop=since), history
    from foretape.forecast.plans import without_future_rows

    unknown = {name: values for name, values in history.columns.items() if name not in known}
    hidden = {name: np.where(history.time < since, values, np.nan) for name, values in unknown.items()}
    return history.with_columns(hidden), without_future_rows(history, known)
