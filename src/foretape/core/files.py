"""Writing a file whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from foretape.core.errors import InputError

PathLike = str | os.PathLike[str]


def require_writable(path: PathLike) -> None:
    """Refuse a hopeless destination before any long work is done for it."""
    target = Path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist. Create it first.")


@contextmanager
def atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    require_writable(path)
    target = Path(path).resolve()  # through a link, so that the link survives
    draft = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.part")
    try:
        if target.exists() and not target.is_file():  # a device or a pipe cannot be replaced
            with target.open("wb") as file:
                yield file
            return
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
