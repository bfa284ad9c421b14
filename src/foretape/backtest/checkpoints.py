"""Finished fits and trials on disk, as data alone, under a digest of everything that went into them."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, final

import numpy as np
import pandas as pd

from foretape.core.errors import InputError, note
from foretape.core.files import PathLike, atomic_writer
from foretape.core.modelfile import Savable, load
from foretape.core.protocols import HasCutoff
from foretape.data.panel import Panel


def digest_of(panel: Panel, events: pd.DataFrame | None, *settings: object) -> str:
    """Changes with any bar, event or setting, and with foretape's own code."""
    digest = hashlib.sha256(repr((_code(), panel.symbols, panel.clock, list(panel.columns), settings)).encode())
    for array in (panel.offsets, panel.time, *panel.columns.values()):
        digest.update(np.ascontiguousarray(array).data)
    if events is not None:
        digest.update(repr(events.dtypes).encode() + pd.util.hash_pandas_object(events).to_numpy().tobytes())
    return digest.hexdigest()[:32]


@cache
def _code() -> str:
    sources = sorted(Path(__file__).parent.parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()


@final
class Checkpoints:
    """What is missing or damaged is worked out again, and a failure to write never ends the run."""

    def __init__(self, folder: PathLike) -> None:
        self._folder, self._failed = Path(folder), False
        if self._folder.exists() and not self._folder.is_dir():
            raise InputError(f"--resume is {folder}, which is a file. Name a folder.")

    def fits(self, key: str, count: int) -> list[Any] | None:
        """Models that were fitted together. Several are forecasters, which get to share their inputs again."""
        try:
            found = [load(self._folder / f"{key}-{number}.foretape") for number in range(count)]
        except InputError:
            return None
        if not all(isinstance(each, HasCutoff) for each in found):
            return None
        return [found[0], *(replace(each, schema=found[0].schema) for each in found[1:])]

    def keep_fits(self, key: str, fitted: Sequence[Savable]) -> None:
        with self._writing():
            for number, each in enumerate(fitted):
                each.save(self._folder / f"{key}-{number}.foretape")

    def losses(self, key: str) -> list[float] | None:
        try:
            return [float(loss) for loss in json.loads((self._folder / f"{key}.json").read_bytes())]
        except OSError, ValueError, TypeError:
            return None

    def keep_losses(self, key: str, losses: Sequence[float]) -> None:
        with self._writing(), atomic_writer(self._folder / f"{key}.json") as file:
            file.write(json.dumps(losses).encode())

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with suppress(OSError):  # the write that follows then says what is wrong
            self._folder.mkdir(parents=True, exist_ok=True)
        try:
            yield
        except InputError as error:
            if not self._failed:
                note(f"This run cannot be resumed if it is interrupted. {error}")
            self._failed = True
