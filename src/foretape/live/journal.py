"""Live results as JSON lines. A file of them is its own record of how far a process got before it stopped."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, final

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, WriteError, note
from foretape.core.files import locked
from foretape.data.clock import Clock
from foretape.io.writing import ROWS_A_WRITE, json_lines
from foretape.live.stream import PORTFOLIO, bar_time_column, symbols_of

OPENINGS = (b'{"symbol"', b'{"origin"')  # of a line


@final
class Journal:
    """Writes rows in order of time, and flushes them."""

    def __init__(self, file: BinaryIO, name: str, clock: Clock) -> None:
        self._file, self._name, self._clock = file, name, clock
        self._columns: list[str] | None = None
        self._written: dict[str, tuple[int, int]] = {}  # each symbol's last bar, and how many lines it has
        self._replayed: set[str] = set()
        self.first_time: int | None = None

    def resume(self) -> None:
        """Learn which rows the file has, so that they are not written again. A line cut short is removed."""
        last: dict[str, tuple[Any, int]] = {}
        self._file.seek(end := 0)
        try:
            for line in self._file:
                if not line.endswith(b"\n") and any(opening.startswith(line[:9]) for opening in OPENINGS):
                    self._file.truncate(end)
                    break
                row, end = json.loads(line), end + len(line)
                symbol = PORTFOLIO if "symbol" not in row and "level" in row else row["symbol"]
                time, (before, count) = row[bar_time_column(row)], last.get(symbol, (None, 0))
                last[symbol] = time, count + 1 if time == before else 1
                if self._columns is None:
                    self._columns, self.first_time = list(row), self._clock.instant(time)
            self._written = {symbol: (self._clock.instant(time), count) for symbol, (time, count) in last.items()}
        except ValueError, LookupError, TypeError:
            raise InputError(f"{self._name} holds something other than lines of watch. Name another file.") from None

    def require_columns(self, table: pd.DataFrame) -> None:
        if self._columns not in (None, list(table)):
            raise InputError(f"{self._name} holds the results of another kind of model. Name another file.")

    def write(self, table: pd.DataFrame, after: int | None = None) -> None:
        """The rows that the file lacks; with `after`, those of later bars only."""
        if table.empty:
            return
        when = table[bar_time_column(table)].array
        times = np.asarray(when if self._clock.kind == "count" else when.as_unit("us").asi8)
        order = np.argsort(times, kind="stable")
        if after is not None:
            order = order[times[order] > after]
        if self._written:
            symbols = symbols_of(table).tolist()
            order = order[[self._is_new(symbols[row], int(times[row])) for row in order.tolist()]]
        if not np.array_equal(order, np.arange(len(table))):
            table = table.take(order)
        try:
            for start in range(0, len(table), ROWS_A_WRITE):
                self._file.write(json_lines(table.iloc[start : start + ROWS_A_WRITE], self._clock))
            self._file.flush()
        except BrokenPipeError:
            raise BrokenPipeError from None  # with its errno, Typer would turn it into exit code 1
        except OSError as error:
            raise WriteError(f"Cannot write {self._name}: {error.strerror or error}.") from None

    def _is_new(self, symbol: str, time: int) -> bool:
        if symbol not in self._written:
            return True
        last, count = self._written[symbol]
        if time == last and count:
            self._written[symbol] = last, count - 1
            self._replayed.add(symbol)
        if time < last or (time == last and count):
            return False
        if symbol not in self._replayed:
            note(
                f"{self._name} has {symbol} up to {self._clock.text(last)}, but neither the history nor the feed has "
                "that bar. The results go on as if it had never been."
            )
        del self._written[symbol]
        return True


@contextmanager
def journal_at(path: Path, clock: Clock) -> Iterator[Journal]:
    """The journal in a file, resumed, and kept from other processes."""
    with locked(path, seconds=0):
        try:
            file = path.open("a+b")
        except OSError as error:
            raise WriteError(f"Cannot write {path}: {error.strerror or error}.") from None
        try:
            journal = Journal(file, str(path), clock)
            journal.resume()
            yield journal
        finally:
            with suppress(OSError):  # a write that failed has been reported
                file.close()
