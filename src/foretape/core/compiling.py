"""What Numba and JAX compile is kept on disk. A cache that is damaged or cannot be written costs time, and no more."""

import glob
import os
import re
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

lazy import jax

from foretape.core.errors import note
from foretape.core.files import cache_folder
from foretape.core.progress import Activity

COMPILING = Activity("Compiling, for this run and later ones")
JAX_STAGES = "/jax/core/compile/"
JAX_DELAY_SECONDS = 0.25  # JAX announces the loading of a cached program too, which is over sooner
JAX_CACHE_WARNING = r"Error (reading|writing) persistent compilation cache entry for '(.*?)'"


@cache
def announce_jax_compiles() -> None:
    """JAX records a scalar as each stage of compiling starts, and a duration as it ends."""
    jax.monitoring.register_scalar_listener(_on_stage(lambda: COMPILING.begin(JAX_DELAY_SECONDS)))
    jax.monitoring.register_event_duration_secs_listener(_on_stage(COMPILING.end))


def use_jax_cache() -> None:
    """For a process of our own, before JAX is imported. JAX itself only warns of a bad entry, and never replaces it."""
    if (usual := cache_folder("jax")) is not None:
        os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(usual))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    show_others = warnings.showwarning

    def show(message: Warning | str, *details: Any, **keywords: Any) -> None:
        if failure := re.match(JAX_CACHE_WARNING, str(message)):
            _repair(Path(os.environ["JAX_COMPILATION_CACHE_DIR"]), *failure.groups())
        else:
            show_others(message, *details, **keywords)

    warnings.filterwarnings("always", JAX_CACHE_WARNING)
    warnings.showwarning = show


@cache
def note_uncached(what: str, variable: str) -> None:
    """Said once in a process."""
    note(f"Compiled {what} cannot be kept, so each run compiles them again. Set {variable} to a writable folder.")


def _repair(folder: Path, action: str, program: str) -> None:
    """JAX warns before it compiles, so the entry that goes now is written afresh in the same run."""
    with suppress(OSError):
        for entry in folder.glob(f"{glob.escape(program)}-*-cache"):
            entry.unlink(missing_ok=True)
        if action == "reading" and folder.is_dir():
            return
    note_uncached("networks", "JAX_COMPILATION_CACHE_DIR")


def _on_stage(action: Callable[[], None]) -> Any:
    def listener(event: str, *_: Any, **__: Any) -> None:
        if event.startswith(JAX_STAGES):
            action()

    return listener
