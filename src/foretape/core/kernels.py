"""Numba's compiler, with a disk cache whose failure fails nothing else."""

# mypy: disable-error-code="no-untyped-call"

from collections.abc import Callable
from typing import Any, final

import numba
from numba.core import event
from numba.core.caching import FunctionCache, NullCache
from numba.core.runtime.nrt import rtsys

from foretape.core.compiling import COMPILING, note_uncached


def compiled(function: Callable[..., Any]) -> Any:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    try:
        dispatcher._cache = _DiskCache(function)  # which is all that `cache=True` does
    except RuntimeError:  # Numba has found no folder that it may write to
        dispatcher._cache = _NoCache()
    return dispatcher


@final
class _DiskCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            # Numba's own method first imports all that compiling needs, SciPy too, which takes 0.4 s.
            rtsys.initialize(target_context)
            return self._load_overload(sig, target_context)
        except Exception:  # a damaged pickle can raise anything
            try:
                self.flush()
            except OSError:
                self.disable()
                _note_uncached()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:
            _note_uncached()


@final
class _NoCache(NullCache):
    def save_overload(self, sig: Any, cres: Any) -> None:
        _note_uncached()


@final
class _Announcer(event.Listener):
    def on_start(self, event: Any) -> None:
        COMPILING.begin()

    def on_end(self, event: Any) -> None:
        COMPILING.end()


def _note_uncached() -> None:
    note_uncached("kernels", "NUMBA_CACHE_DIR")


event.register("numba:compile", _Announcer())
