"""Lines of text as they arrive: from standard input, or from a file that grows."""

import os
import queue
import threading
import time
from collections.abc import Iterator
from pathlib import Path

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
    """A file's whole lines, for ever. If it no longer holds what was last read of it, it is read from the top."""
    position, last = len(skipped), skipped[-BYTES_REMEMBERED:]
    del skipped
    while True:
        try:
            with path.open("rb") as file:  # afresh each time, since it may have been replaced
                file.seek(position - len(last))
                chunk = file.read(len(last) + CHUNK_BYTES)
                chunk += file.readline(LONGEST_LINE)
        except OSError:
            chunk = last
        if not chunk.startswith(last):
            position, last = 0, b""
            continue
        chunk = chunk[len(last) :]
        if chunk := chunk if len(chunk) > LONGEST_LINE else whole_lines(chunk):
            position, last = position + len(chunk), (last + chunk)[-BYTES_REMEMBERED:]
            yield chunk
        else:
            time.sleep(POLL_SECONDS)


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
