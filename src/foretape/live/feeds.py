"""Lines of text as they arrive: from standard input, or from a file that grows."""

import glob
import io
import os
import queue
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import final

from foretape.core.errors import InputError, note

CHUNK_BYTES = 1 << 16
LONGEST_LINE = 1 << 20
POLL_SECONDS = 0.02
BYTES_REMEMBERED = 256


def piped(descriptor: int) -> Iterator[bytes]:
    """Whatever has arrived, without waiting for a buffer to fill."""
    while chunk := os.read(descriptor, CHUNK_BYTES):
        yield chunk
    yield b"\n"


def followed(path: Path, skipped: bytes = b"") -> Iterator[bytes]:
    """A file's whole lines, for ever. If it no longer holds what was last read of it, it is read from the top.

    It is opened now and kept open, so that what it gains just before it is renamed or deleted can still be read.
    """
    return _Follower(path, skipped).chunks()


@final
class _Follower:
    def __init__(self, path: Path, skipped: bytes) -> None:
        self._path, self._file = path, path.open("rb", buffering=0)
        self._position, self._last = len(skipped), skipped[-BYTES_REMEMBERED:]
        self._read_at = os.fstat(self._file.fileno()).st_mtime_ns  # the file's own time, which its copies share
        self._close = weakref.finalize(self, self._file.close)

    def chunks(self) -> Iterator[bytes]:
        while True:
            successor = self._successor()  # looked for first, so that the old file's last lines are written by now
            yield from self._rest_of(self._file)
            if successor:
                has_half_line = os.fstat(self._file.fileno()).st_size > self._position
                self._close()
                self._file, self._close = successor, weakref.finalize(self, successor.close)
                if not self._goes_on_in(successor):
                    self._position, self._last = 0, b""
                    if has_half_line:
                        note(f"Ignored the last line of {self._path} before it was replaced: it had no line end.")
            elif not self._goes_on_in(self._file):
                yield from self._rest_of_copy()
                self._position, self._last = 0, b""
            else:
                time.sleep(POLL_SECONDS)

    def _successor(self) -> io.FileIO | None:
        """The file that has taken the name. While it is empty, the writer may still be using the old one."""
        with suppress(OSError):
            status = self._path.stat()
            if status.st_size and not os.path.samestat(status, os.fstat(self._file.fileno())):
                return self._path.open("rb", buffering=0)
        return None

    def _goes_on_in(self, file: io.FileIO) -> bool:
        file.seek(self._position - len(self._last))
        return file.read(len(self._last)) == self._last

    def _rest_of(self, file: io.FileIO) -> Iterator[bytes]:
        """The whole lines that follow those already read, if the file still holds those."""
        while True:
            changed_at = os.fstat(file.fileno()).st_mtime_ns
            file.seek(self._position - len(self._last))
            content = file.read(len(self._last) + CHUNK_BYTES)
            if b"\n" not in content[len(self._last) :]:
                content += file.read(LONGEST_LINE)
            chunk = content[len(self._last) :] if content.startswith(self._last) else b""
            if not (chunk := chunk if len(chunk) > LONGEST_LINE else whole_lines(chunk)):
                return
            self._position, self._last = self._position + len(chunk), (self._last + chunk)[-BYTES_REMEMBERED:]
            self._read_at = changed_at
            yield chunk

    def _rest_of_copy(self) -> Iterator[bytes]:
        """Rotation by copying and emptying leaves the last lines only in a fresh copy, such as feed.csv.1."""
        for copy in self._path.parent.glob(f"{glob.escape(self._path.name)}?*"):
            with suppress(OSError):
                if copy.is_file() and copy.stat().st_mtime_ns >= self._read_at:
                    with copy.open("rb", buffering=0) as file:
                        yield from self._rest_of(file)


def whole_lines(content: bytes) -> bytes:
    """Without a last line that is still being written."""
    return content[: content.rfind(b"\n") + 1]


def lines_of(chunks: Iterator[bytes], patience: float | None) -> Iterator[list[str] | None]:
    """The whole lines of each chunk; and None whenever `patience` seconds pass without a chunk."""
    arrived: queue.Queue[bytes | OSError | None] = queue.Queue(4)

    def listen() -> None:
        try:
            for chunk in chunks:
                arrived.put(chunk)
            arrived.put(None)
        except OSError as error:
            arrived.put(error)

    threading.Thread(target=listen, daemon=True).start()
    rest, is_overlong = b"", False
    while True:
        try:
            chunk = arrived.get(timeout=patience)
        except queue.Empty:
            yield None
            continue
        if chunk is None:
            return
        if isinstance(chunk, OSError):
            raise InputError(f"Cannot read the bars: {chunk.strerror or chunk}.")
        *lines, rest = (rest + chunk).split(b"\n")
        if is_overlong and lines:
            lines, is_overlong = lines[1:], False
        if len(rest) > LONGEST_LINE:
            note(f"Ignored a line of more than {LONGEST_LINE:,} bytes.")
            rest, is_overlong = b"", True
        yield [line.decode(errors="replace") for line in lines]
