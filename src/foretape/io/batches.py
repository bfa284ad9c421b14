"""Reading more bars than memory holds, whole symbols at a time."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from foretape.core.arrays import Array, offsets_of
from foretape.core.errors import InputError, WriteError, note, require_between
from foretape.data.clock import Clock
from foretape.data.panel import Panel
from foretape.data.resampling import resample
from foretape.data.unfinished import with_latest_adjusted
from foretape.io.readers.files import are_paths, list_files
from foretape.io.readers.options import ReadOptions
from foretape.io.readers.ordering import common_clock, filled_column, in_bar_order, merged
from foretape.io.readers.partitions import Span, joined_names
from foretape.io.reading import bars_table, load, notes_of, read_source

BATCH_ROWS = 2_000_000


class Piece(NamedTuple):
    """Part of the input, already parsed. A symbol may be spread over many."""

    span: Span
    panel: Panel  # without its rows, once they are on disk
    file: Path | None = None

    def rows(self, first: int, last: int) -> Panel:
        """Its symbols at these positions."""
        panel, offsets = self.panel, self.panel.offsets[first : last + 1]
        start, count = int(offsets[0]), int(offsets[-1] - offsets[0])
        arrays = [panel.time, *panel.columns.values()]
        if self.file is None:
            time, *values = (array[start : start + count] for array in arrays)
        else:
            starts = (8 * (place * int(panel.offsets[-1]) + start) for place in range(len(arrays)))
            time, *values = (
                np.fromfile(self.file, a.dtype, count, offset=at) for a, at in zip(arrays, starts, strict=True)
            )
        columns = dict(zip(panel.columns, values, strict=True))
        return Panel(panel.symbols[first:last], offsets - start, time, panel.clock, columns)

    def on_disk(self, file: Path) -> Piece:
        panel = self.panel
        try:
            with file.open("wb") as out:
                out.writelines(np.ascontiguousarray(array).data for array in (panel.time, *panel.columns.values()))
        except OSError as error:
            raise WriteError(f"Cannot write {file}: {error.strerror}. Set TMPDIR to a disk with more room.") from None
        empty = {name: np.empty(0) for name in panel.columns}
        return Piece(self.span, Panel(panel.symbols, panel.offsets, np.empty(0, np.int64), panel.clock, empty), file)


def read_batches(source: Any, *, rows: int = BATCH_ROWS, **options: Any) -> Iterator[pd.DataFrame]:
    """What `read` returns, in tables of whole symbols and at most `rows` bars, unless one symbol has more.

    Parameters:
        source: A file, a folder, a pattern, a DataFrame or an array; or a list of them.
        rows: The most bars in a table.
        options: Any keywords of `read`.

    Example:
        >>> bars.to_csv("prices.csv", index=False)
        >>> [len(batch) for batch in ft.read_batches("prices.csv")]
        [1000]
    """
    return map(bars_table, panel_batches(source, ReadOptions(**options), rows))


def panel_batches(
    source: Any, options: ReadOptions, rows: int = BATCH_ROWS, vet: Callable[[Clock, int], None] | None = None
) -> Iterator[Panel]:
    """Panels with one clock and the same columns, in order of symbol.

    Each file is parsed once, before the first panel. Whatever exceeds a batch waits in a temporary folder.
    `vet` sees the clock and the latest time first, and may refuse them.
    """
    require_between("rows", rows, 1, 1 << 40)
    with tempfile.TemporaryDirectory(prefix="foretape-") as folder:
        if are_paths(source):
            pieces = _pieces(list_files(source), options, rows, Path(folder))
        else:
            panel = load(source, options).panel
            pieces = [Piece(Span.of("The table", panel), panel)]
        notes: list[str] = []
        panels = joined_names([piece.panel for piece in pieces], [piece.span for piece in pieces], notes)
        pieces = [piece._replace(panel=panel) for piece, panel in zip(pieces, panels, strict=True)]
        clock = common_clock({piece.panel.clock: piece.span.source for piece in reversed(pieces)}, notes)
        if vet:
            vet(clock, max(piece.span.last for piece in pieces))
        names = in_bar_order(name for piece in pieces for name in piece.panel.columns)
        for parts in _groups(pieces, rows):
            panel = with_latest_adjusted(_whole(parts, names, clock, options, notes))
            while notes:
                note(notes.pop(0))
            yield resample(panel, options.resample) if options.resample and are_paths(source) else panel


def _pieces(files: list[Path], options: ReadOptions, rows: int, folder: Path) -> list[Piece]:
    pieces: list[Piece] = []
    readings, held = [], 0
    for file in files:
        for found in read_source(file, options, None, max(rows, 100_000)):
            if isinstance(found, str):
                note(f"Skipped a file. {found}")
                continue
            panel, reading = found
            readings.append(reading)
            held += len(panel)
            piece = Piece(reading.span, panel)
            pieces.append(piece if held <= rows else piece.on_disk(folder / str(len(pieces))))
    if not pieces:
        raise InputError("No file could be read.")
    for text in notes_of(readings):
        note(text)
    return pieces


def _groups(pieces: list[Piece], rows: int) -> Iterator[list[tuple[str, Panel]]]:
    symbols = sorted({symbol for piece in pieces for symbol in piece.panel.symbols})
    rank = {symbol: place for place, symbol in enumerate(symbols)}
    ranks: list[Array] = [np.array([rank[symbol] for symbol in piece.panel.symbols]) for piece in pieces]
    lengths = np.bincount(np.concatenate(ranks), np.concatenate([piece.panel.lengths for piece in pieces]))
    offsets, start = offsets_of(lengths.astype(np.int64)), 0
    lowest, highest = (np.array([its[end] for its in ranks]) for end in (0, -1))
    while start < len(symbols):
        stop = max(start + 1, int(np.searchsorted(offsets, offsets[start] + rows, "right")) - 1)
        near = np.flatnonzero((lowest < stop) & (highest >= start)).tolist()
        spans = {number: np.searchsorted(ranks[number], [start, stop]).tolist() for number in near}
        yield [(pieces[n].span.source, pieces[n].rows(*span)) for n, span in spans.items() if span[0] < span[1]]
        start = stop


def _whole(
    parts: list[tuple[str, Panel]], names: list[str], clock: Clock, options: ReadOptions, notes: list[str]
) -> Panel:
    panel = merged(parts, clock, options.repeats, notes)
    return Panel(panel.symbols, panel.offsets, panel.time, panel.clock, {n: filled_column(panel, n) for n in names})
