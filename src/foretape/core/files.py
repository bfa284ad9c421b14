"""Writing a file whole, or not at all."""

import glob
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

lazy import filelock

from foretape.core.errors import InputError, WriteError

PathLike = str | os.PathLike[str]
LOCK_SECONDS = 600
_GUARD: ContextVar[Callable[[Path], None] | None] = ContextVar("guard", default=None)


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{path!r:.60} is not the name of a file. Give a string or a Path.")
    return Path(path)


def cache_folder(name: str) -> Path | None:
    """Where the command line keeps things between runs. None for a user without a home, as in some containers."""
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foretape" / name
    except RuntimeError:
        return None


@contextmanager
def guarded_by(guard: Callable[[Path], None] | None) -> Iterator[None]:
    """Within the block, `guard` sees every destination before it is written, and refuses one by raising."""
    with _GUARD.set(guard):
        yield


def require_writable(path: PathLike) -> None:
    """Refuse a hopeless destination before any long work is done for it."""
    target = as_path(path)
    if target.is_dir():
        raise InputError(f"{target} is a folder; name a file to write.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: the folder {target.parent} does not exist. Create it first.")
    if guard := _GUARD.get():
        guard(target)


@contextmanager
def atomic_writer(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    require_writable(path)
    target = Path(path).resolve()  # through a link, so that the link survives
    draft = _beside(target, f"{uuid.uuid4().hex[:8]}.part")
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
        _sync_folder(target.parent)
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged.") from None
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def locked(path: PathLike, seconds: float = LOCK_SECONDS) -> Iterator[None]:
    """Keep out other processes that lock this path. The lock ends with its process, however that ends."""
    require_writable(path)
    target = Path(path).resolve()
    lock = filelock.FileLock(_beside(target, "lock"), timeout=seconds)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError(f"Another process is writing {path}. Let it finish, or name another file.") from None
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {error.strerror or error}. Any earlier file is unchanged.") from None
    try:
        for draft in target.parent.glob(glob.escape(f".{target.name}.") + "[0-9a-f]" * 8 + ".part"):
            with suppress(OSError):
                draft.unlink()  # left by a process that was killed
        yield
    finally:
        lock.release()


def _beside(target: Path, ending: str) -> Path:
    return target.with_name(f".{target.name[:100]}.{ending}")


def _sync_folder(folder: Path) -> None:
    """Make a rename outlast a power cut, on systems that can open a folder."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
